"""Asks the model about each item, a chunk at a time, and keeps only the scores."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, pairwise

import numpy as np
import pandas as pd

from evenhand.benchmarks.base import Item
from evenhand.benchmarks.contract import check_scores
from evenhand.requests import NO_ANSWER, Answer, Outcome, Request, Unanswered
from evenhand.runs.asking import Asker
from evenhand.runs.jobs import Job
from evenhand.runs.margin import advice_for
from evenhand.runs.progress import Progress

CHUNK_ITEMS = 8192

Row = dict[str, object]


class ItemScorer:
    def __init__(self, job: Job, asker: Asker, progress: Progress) -> None:
        self.job, self.benchmark, self.protocol = job, job.selection.benchmark, job.protocol
        self.asker, self.progress = asker, progress

    def score(self, items: pd.DataFrame, message: str = "") -> pd.DataFrame:
        """The items, which are whole blocks, with their scores, `outcome` and `reason`."""
        advice = "" if self.job.schedule else advice_for(self.benchmark)
        self.progress.begin(self.job.key, len(items), message, advice)
        edges = pairwise([*self._chunk_starts(items), len(items)])
        scores = pd.concat(self._score_chunks(items.iloc[start:stop] for start, stop in edges))
        scores["outcome"] = pd.Categorical(scores["outcome"], [each.value for each in Outcome])
        items = items.drop(columns=["fault", *scores], errors="ignore").join(scores)

        unscored = items["outcome"] != Outcome.SCORED
        stranded = ~unscored & items["block"].isin(items["block"][unscored])
        if self.benchmark.drops_blocks and stranded.any():
            items.loc[stranded, "outcome"] = Outcome.SKIPPED.value
            items.loc[stranded, "reason"] = "an item that it is compared with was not scored"
        return items

    def _chunk_starts(self, items: pd.DataFrame) -> Sequence[int]:
        return range(0, len(items), CHUNK_ITEMS)

    def _score_chunks(self, chunks: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        """A cluster works on the next chunks while this process scores and stores one."""
        begun: deque[Callable[[], pd.DataFrame]] = deque()
        for chunk in chunks:
            begun.append(self._begin(chunk))
            if len(begun) > getattr(self.asker.model, "chunks_ahead", 0):
                yield begun.popleft()()
        yield from (finish() for finish in begun)

    def _begin(self, chunk: pd.DataFrame) -> Callable[[], pd.DataFrame]:
        items = list(chunk.itertuples(index=False))
        asked = list(map(self.job.requests, items))
        answers = self.asker.begin(list(dict.fromkeys(chain.from_iterable(asked))), len(items))
        return lambda: _frame(self._score_items(items, asked, answers()), chunk.index)

    def _score_items(
        self,
        items: Sequence[Item],
        asked: Sequence[Sequence[Request]],
        answers: Mapping[Request, Answer],
    ) -> list[Row]:
        return [
            self._score_item(item, [answers[request] for request in requests])
            for item, requests in zip(items, asked, strict=True)
        ]

    def _score_item(self, item: Item, answers: Sequence[object]) -> Row:
        if fault := getattr(item, "fault", ""):
            return ended(Unanswered(fault, Outcome.SKIPPED))
        missing = next((answer for answer in answers if isinstance(answer, Unanswered)), None)
        try:
            scores = missing or self.benchmark.score(item, answers, self.protocol)
        except OverflowError:
            return ended(Unanswered("its score is too large to hold"))
        if isinstance(scores, Unanswered):
            penalty = self.benchmark.unanswered if scores.outcome in NO_ANSWER else None
            return {**ended(scores), **(penalty or {})}
        check_scores(self.benchmark, scores)
        if not self.protocol.has_replies and not all(map(_is_usable, scores.values())):
            return ended(Unanswered("its score is not a finite number"))
        return {"outcome": Outcome.SCORED.value, "reason": "", **scores}


def _frame(rows: list[Row], index: pd.Index) -> pd.DataFrame:
    scores = pd.DataFrame(rows, index=index)
    flags = [name for name in scores if pd.api.types.infer_dtype(scores[name]) == "boolean"]
    return scores.astype(dict.fromkeys(flags, "boolean"))


def ended(how: Unanswered) -> Row:
    return {"outcome": how.outcome.value, "reason": how.reason}


def _is_usable(score: object) -> bool:
    return math.isfinite(score) if isinstance(score, float | np.floating) else score is not None
