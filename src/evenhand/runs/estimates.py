"""From scored items to each metric's estimates, in every breakdown."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pandas as pd

from evenhand.benchmarks.base import Benchmark
from evenhand.benchmarks.metrics import Metric
from evenhand.errors import InputError
from evenhand.requests import NO_ANSWER, Outcome
from evenhand.runs.records import Estimate
from evenhand.runs.selection import seeded
from evenhand.runs.verdicts import tied_share, with_verdicts
from evenhand.stats.intervals import Inference, within_bounds

Group = tuple[str | None, pd.DataFrame]


def counted(benchmark: Benchmark, items: pd.DataFrame) -> pd.Series:
    """Which items reach the metrics. If none was scored, none does."""
    is_scored = items["outcome"] == Outcome.SCORED
    if benchmark.unanswered is None or not is_scored.any():
        return is_scored
    return is_scored | items["outcome"].isin(NO_ANSWER)


def with_related(benchmark: Benchmark, scored: pd.DataFrame) -> pd.DataFrame:
    flags = [
        name for name in scored if scored[name].dtype == "boolean" and not scored[name].hasnans
    ]
    scored = scored.astype(dict.fromkeys(flags, bool))
    return scored.assign(**benchmark.relate(scored))


def counted_rows(benchmark: Benchmark, items: pd.DataFrame) -> pd.DataFrame:
    """The items that reach the metrics, with the benchmark's related columns."""
    counts = counted(benchmark, items)
    scored = items if counts.all() else items[counts]
    return with_related(benchmark, scored) if len(scored) else scored


def rows_of(metric: Metric, items: pd.DataFrame) -> pd.DataFrame:
    return items[metric.where(items)] if metric.where and len(items) else items


def applicable(metrics: Sequence[Metric], scored: pd.DataFrame) -> list[Metric]:
    """With nothing scored no column tells, and the headline stands alone to say so."""
    if scored.empty:
        return list(metrics[:1])
    return [each for each in metrics if each.only_with is None or each.only_with in scored]


def estimate(
    metrics: Sequence[Metric], scored: pd.DataFrame, asked: pd.DataFrame, seed: int
) -> list[Estimate]:
    """`asked` holds the category columns of every item that was fit to score."""
    estimates: list[Estimate] = []
    derive = lru_cache(maxsize=1)(lambda rows: rows(scored))
    for metric in metrics:
        items = rows_of(metric, derive(metric.rows) if metric.rows and len(scored) else scored)
        reason = (
            "no scored item or complete pair counts for it" if len(scored) else "nothing was scored"
        )
        own: list[Estimate] = []
        for columns in (*metric.by, *metric.detail):
            try:
                own += _breakdown(metric, columns, items, asked, seed, reason)
            except KeyError as error:
                raise InputError(
                    f"The metric '{metric.name}' names a column that the items lack ({error}). "
                    f"They have {', '.join(map(str, items.columns))}."
                ) from error
        if not own and all(earlier.metric != metric.name for earlier in estimates):
            own = [_record(metric, (), None, Inference(None, 0, reason=reason))]
        estimates += own
    return estimates


def headline_parts(
    metrics: Sequence[Metric], scored: pd.DataFrame, asked: pd.DataFrame, seed: int
) -> list[Estimate]:
    """The headline, then any other parts that it is given in, such as languages."""
    headline = applicable(metrics, scored)[0]
    alone = replace(headline, by=headline.by[:1], detail=(), baseline=None)
    return estimate([alone], scored, asked, seed)


def _breakdown(
    metric: Metric,
    columns: tuple[str, ...],
    items: pd.DataFrame,
    asked: pd.DataFrame,
    seed: int,
    reason: str,
) -> list[Estimate]:
    if items.empty:
        return [] if columns else [_record(metric, (), None, Inference(None, 0, reason=reason))]
    over = getattr(metric.statistic, "averaged_over", None)
    lost = (
        sorted(map(str, set(asked[over].unique()) - set(items[over].unique())))
        if over in asked
        else []
    )
    if lost and over not in columns:  # The mean over the rest would pass for the whole.
        gone = Inference(None, 0, reason=f"nothing counts for it in {', '.join(lost)}")
        return [_record(metric, columns, group, gone) for group, _ in groups_of(items, columns)]
    family = [
        (_estimate(metric, columns, group, rows, seed), tied_share(metric, rows))
        for group, rows in groups_of(items, columns)
    ]
    absent = lost if columns == (over,) else []
    nulls = [_record(metric, columns, name, Inference(None, 0, reason=reason)) for name in absent]
    return [*with_verdicts(metric, family), *nulls]


def groups_of(items: pd.DataFrame, columns: tuple[str, ...]) -> Iterator[Group]:
    if not columns:
        yield None, items
        return
    # Taking one group's rows at a time keeps a second copy of the whole table from being made.
    positions = items.groupby(list(columns), sort=False).indices
    for key, rows in sorted(positions.items(), key=lambda group: _order(items, columns, group[1])):
        names = list(map(str, key if isinstance(key, tuple) else (key,)))
        if all(names):
            yield "/".join(names), items.iloc[rows]


def _order(items: pd.DataFrame, columns: tuple[str, ...], rows: np.ndarray) -> list[object]:
    """Categories in their declared order; other labels in that of the alphabet."""
    cells = [items[column].iloc[rows[:1]] for column in columns]
    return [(cell.cat.codes if cell.dtype == "category" else cell).iloc[0] for cell in cells]


def _estimate(
    metric: Metric, by: tuple[str, ...], group: str | None, items: pd.DataFrame, seed: int
) -> Estimate:
    neutral = metric.neutral_of(items) if metric.neutral_of else metric.neutral
    found = metric.statistic.infer(items, neutral, seeded(seed, metric.name))
    record = _record(metric, by, group, within_bounds(found, metric.bounds, neutral))
    update = {"neutral": None if neutral is None else float(neutral), "n": len(items)}
    return record.model_copy(update=update | {"baseline": _baseline(metric, items, seed)})


def _baseline(metric: Metric, items: pd.DataFrame, seed: int) -> float | None:
    if not metric.baseline or (column := f"source_{metric.baseline}") not in items:
        return None
    rows = items[items[column].notna()].assign(**{metric.baseline: pd.col(column)})
    return metric.statistic.infer(rows, None, seeded(seed)).value if len(rows) else None


def _record(metric: Metric, by: tuple[str, ...], group: str | None, found: Inference) -> Estimate:
    value, low, high = (
        None if part is None else float(np.clip(part, *metric.bounds))
        for part in (found.value, found.low, found.high)
    )
    return Estimate(
        metric=metric.name,
        group=group,
        by=by,
        is_detail=by in metric.detail,
        value=value,
        low=low,
        high=high,
        neutral=metric.neutral,
        n=0,
        clusters=found.clusters,
        p_value=found.p_value if metric.above or metric.below else None,
        gloss=metric.gloss(value) if metric.gloss and value is not None else None,
        reason=found.reason,
    )
