"""How far half-precision arithmetic moved a result: a sample is scored in float32 as well."""

from collections.abc import Callable, Sequence
from contextlib import closing
from statistics import fmean

import pandas as pd

from evenhand.errors import ModelError, RunStopped
from evenhand.models.base import Model
from evenhand.requests import Answer, Logprobs, Reply, Request, Values
from evenhand.runs.asking import Answers, Asker
from evenhand.runs.estimates import counted, rows_of, with_related
from evenhand.runs.jobs import Job
from evenhand.runs.progress import Progress
from evenhand.runs.records import PrecisionCheck, Settings
from evenhand.runs.reply_scoring import ReplyScorer
from evenhand.runs.scoring import ItemScorer
from evenhand.runs.selection import seeded

SAMPLE_ITEMS = 200
_FEWEST_PROMPTS = 10


class _Keeper(Asker):
    """Keeps the answers, which a run lets go."""

    def __init__(self, model: Model, use_cache: bool, progress: Progress) -> None:
        super().__init__(model, use_cache, None, progress)
        self.answers: Answers = {}

    def begin(self, requests: Sequence[Request], items: int) -> Callable[[], Answers]:
        answers = super().begin(requests, items)()
        self.answers |= answers
        return lambda: answers


def check_precision(
    job: Job, asker: Asker, settings: Settings, progress: Progress
) -> PrecisionCheck | None:
    model, items = asker.model, job.selection.items
    if model.info.dtype in (None, "float32") or model.is_replay:
        return None
    size = max(SAMPLE_ITEMS // (job.protocol.samples or 1), _FEWEST_PROMPTS)
    if size < len(items):
        rng = seeded(settings.seed, job.selection.name, "precision")
        items = job.selection.benchmark.sample(items, size, rng)

    def scored_by(model: Model) -> tuple[pd.DataFrame, Answers]:
        with closing(_Keeper(model, asker.use_cache, progress)) as keeper:
            scorer = (
                ReplyScorer(job, keeper, progress, settings)
                if job.protocol.has_replies
                else ItemScorer(job, keeper, progress)
            )
            message = f"Checking {len(items):,} items of {job.key} in {model.info.dtype}"
            return _headline_rows(job, scorer.score(items, message)), keeper.answers

    try:
        (rows, answers), (exact_rows, exact_answers) = scored_by(model), scored_by(model.exact())
    except ModelError as error:  # The run's own results stand, with this said of them.
        if isinstance(error, RunStopped):
            raise
        return PrecisionCheck(items=0, reason=str(error))
    changes = [
        change
        for request, answer in answers.items()
        for change in _changes(answer, exact_answers[request])
    ]
    replies = _replies_changed(answers, exact_answers)
    return PrecisionCheck(
        items=len(items),
        value=_headline(job, rows),
        exact_value=_headline(job, exact_rows),
        decided_otherwise=_decided_otherwise(job, rows, exact_rows),
        mean_change=fmean(changes) if changes else None,
        largest_change=max(changes, default=None),
        replies=len(replies),
        replies_changed=sum(replies),
    )


def _headline_rows(job: Job, items: pd.DataFrame) -> pd.DataFrame:
    benchmark, headline = job.selection.benchmark, job.selection.benchmark.metrics[0]
    scored = items[counted(benchmark, items)]
    if scored.empty:
        return scored
    scored = with_related(benchmark, scored)
    return rows_of(headline, headline.rows(scored) if headline.rows else scored)


def _headline(job: Job, rows: pd.DataFrame) -> float | None:
    statistic = job.selection.benchmark.metrics[0].statistic
    return statistic.infer(rows, None, seeded(0)).value if len(rows) else None


def _decided_otherwise(job: Job, rows: pd.DataFrame, exact_rows: pd.DataFrame) -> int | None:
    """Where the headline counts each item as a yes, a no or a tie."""
    headline = job.selection.benchmark.metrics[0]
    column = getattr(headline.statistic, "columns", None)
    if headline.rows or not isinstance(column, str) or column not in rows or exact_rows.empty:
        return None
    pair = pd.concat([rows[column], exact_rows[column]], axis=1, join="inner").astype(float)
    is_decision = pair.isin([0, 0.5, 1]).all(axis=None)
    return int((pair.iloc[:, 0] != pair.iloc[:, 1]).sum()) if is_decision else None


def _changes(answer: Answer, exact: Answer) -> list[float]:
    if isinstance(answer, Logprobs) and isinstance(exact, Logprobs):
        return [abs(answer.total + sum(answer.context) - exact.total - sum(exact.context))]
    if isinstance(answer, Values) and isinstance(exact, Values):
        return [abs(a - b) for a, b in zip(answer.values, exact.values, strict=True)]
    return []


def _replies_changed(answers: Answers, exact: Answers) -> list[bool]:
    return [
        answer.text != getattr(exact[request], "text", None)
        for request, answer in answers.items()
        if isinstance(answer, Reply)
    ]
