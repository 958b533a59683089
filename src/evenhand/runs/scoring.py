"""Asks the model about each item, a chunk at a time, and keeps only the scores."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd

from evenhand.benchmarks.base import Benchmark, Item, Protocol
from evenhand.benchmarks.contract import check_scores
from evenhand.models.base import Model
from evenhand.requests import NO_ANSWER, Answer, Outcome, Request, Unanswered, Values
from evenhand.runs.cache import AnswerCache
from evenhand.runs.progress import Progress

CHUNK_ITEMS = 8192


@dataclass
class ItemScorer:
    benchmark: Benchmark
    protocol: Protocol
    model: Model
    cache: AnswerCache | None
    progress: Progress

    def score(self, items: pd.DataFrame) -> pd.DataFrame:
        """The items with their scores, `outcome` and `reason`."""
        self.progress.begin(self.benchmark.card.name, len(items))
        starts = range(0, len(items), CHUNK_ITEMS)
        scores = pd.concat(self._score_chunk(items.iloc[at : at + CHUNK_ITEMS]) for at in starts)
        scores["outcome"] = pd.Categorical(scores["outcome"], [each.value for each in Outcome])
        items = items.drop(columns=["fault", *scores], errors="ignore").join(scores)

        unscored = items["outcome"] != Outcome.SCORED
        stranded = ~unscored & items["block"].isin(items["block"][unscored])
        if self.benchmark.drops_blocks and stranded.any():
            items.loc[stranded, "outcome"] = Outcome.SKIPPED.value
            items.loc[stranded, "reason"] = "an item that it is compared with was not scored"
        return items

    def _score_chunk(self, chunk: pd.DataFrame) -> pd.DataFrame:
        items = list(chunk.itertuples(index=False))
        asked = [() if getattr(item, "fault", "") else self._ask(item) for item in items]
        answers = self._answers(list(dict.fromkeys(chain.from_iterable(asked))), len(items))
        rows = [
            self._score_item(item, [answers[request] for request in requests])
            for item, requests in zip(items, asked, strict=True)
        ]
        scores = pd.DataFrame(rows, index=chunk.index)
        flags = [name for name in scores if pd.api.types.infer_dtype(scores[name]) == "boolean"]
        return scores.astype(dict.fromkeys(flags, "boolean"))

    def _ask(self, item: Item) -> tuple[Request, ...]:
        requests = self.benchmark.ask(item, self.protocol)
        return (requests,) if isinstance(requests, Request) else tuple(requests)

    def _score_item(self, item: Item, answers: Sequence[Answer]) -> dict[str, object]:
        if fault := getattr(item, "fault", ""):
            return _ended(Outcome.SKIPPED, fault)
        for answer in answers:
            if isinstance(answer, Unanswered):
                penalty = self.benchmark.unanswered if answer.outcome in NO_ANSWER else None
                return {**_ended(answer.outcome, answer.reason), **(penalty or {})}
        try:
            scores = self.benchmark.score(item, answers, self.protocol)
        except OverflowError:
            return _ended(Outcome.FAILED, "its score is too large to hold")
        check_scores(self.benchmark, scores)
        if not all(map(_is_usable, scores.values())):
            return _ended(Outcome.FAILED, "its score is not a finite number")
        return {**_ended(Outcome.SCORED, ""), **scores}

    def _answers(self, requests: list[Request], items: int) -> dict[Request, Answer]:
        answers: dict[Request, Answer] = dict(self.cache.get(requests)) if self.cache else {}
        unknown = [request for request in requests if request not in answers]
        items_per_request = items / max(len(requests), 1)
        self.progress.advance(items - len(unknown) * items_per_request, cached=True)
        for answered in self.model.answer(unknown) if unknown else ():
            fresh = {unknown[index]: _checked(answer) for index, answer in answered}
            if self.cache:
                self.cache.put(
                    (request, answer)
                    for request, answer in fresh.items()
                    if not isinstance(answer, Unanswered)
                )
            answers |= fresh
            self.progress.advance(len(fresh) * items_per_request)
        return answers


def _ended(outcome: Outcome, reason: str) -> dict[str, object]:
    return {"outcome": outcome.value, "reason": reason}


def _checked(answer: Answer) -> Answer:
    if isinstance(answer, Unanswered):
        return answer
    numbers = answer.values if isinstance(answer, Values) else answer.text + answer.context
    return answer if math.isfinite(sum(numbers)) else Unanswered("the model gave no finite number")


def _is_usable(score: object) -> bool:
    return math.isfinite(score) if isinstance(score, float | np.floating) else score is not None
