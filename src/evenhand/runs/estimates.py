"""From scored items to each metric's estimates, in every breakdown, with verdicts."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
import pandas as pd

from evenhand.benchmarks.metrics import Metric
from evenhand.errors import InputError
from evenhand.runs.records import Estimate
from evenhand.runs.selection import seeded
from evenhand.stats.hypothesis_tests import holm
from evenhand.stats.intervals import ALPHA, Inference, within_bounds

Group = tuple[str | None, pd.DataFrame]


def applicable(metrics: Sequence[Metric], scored: pd.DataFrame) -> list[Metric]:
    """With nothing scored no column tells, and the headline stands alone to say so."""
    if scored.empty:
        return list(metrics[:1])
    return [each for each in metrics if each.only_with is None or each.only_with in scored]


def estimate(metrics: Sequence[Metric], scored: pd.DataFrame, seed: int) -> list[Estimate]:
    estimates: list[Estimate] = []
    derive = lru_cache(maxsize=1)(lambda rows: rows(scored))
    for metric in metrics:
        items = derive(metric.rows) if metric.rows and len(scored) else scored
        items = items[metric.where(items)] if metric.where and len(items) else items
        own: list[Estimate] = []
        for columns in (*metric.by, *metric.detail):
            try:
                family = [
                    (_estimate(metric, columns, group, rows, seed), _tied_share(metric, rows))
                    for group, rows in _groups(items, columns)
                ]
            except KeyError as error:
                raise InputError(
                    f"The metric '{metric.name}' names a column that the items lack ({error}). "
                    f"They have {', '.join(map(str, items.columns))}."
                ) from error
            own += _with_verdicts(metric, family)
        if not own and all(earlier.metric != metric.name for earlier in estimates):
            own = [_estimate(metric, (), None, items.iloc[:0], seed)]
        estimates += own
    return estimates


def _groups(items: pd.DataFrame, columns: tuple[str, ...]) -> Iterator[Group]:
    if not columns:
        yield None, items
        return
    if items.empty:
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
    neutral = metric.neutral
    if items.empty:
        found = Inference(None, 0, reason="nothing was scored")
    else:
        neutral = metric.neutral_of(items) if metric.neutral_of else neutral
        found = metric.statistic.infer(items, neutral, seeded(seed, metric.name))
        found = within_bounds(found, metric.bounds, neutral)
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
        neutral=neutral,
        n=len(items),
        clusters=found.clusters,
        p_value=found.p_value if metric.above or metric.below else None,
        gloss=metric.gloss(value) if metric.gloss and value is not None else None,
        reason=found.reason,
    )


def _tied_share(metric: Metric, items: pd.DataFrame) -> float:
    return 100 * float(items["tie"].mean()) if metric.ties_lose and len(items) else 0.0


def _with_verdicts(metric: Metric, family: Sequence[tuple[Estimate, float]]) -> Iterator[Estimate]:
    """The groups of one breakdown are corrected together."""
    adjusted = iter(holm([each.p_value for each, _ in family if each.p_value is not None]))
    for each, tied in family:
        if each.p_value is None:
            yield each
            continue
        p_adjusted = float(next(adjusted))
        if each.low is None and not metric.is_exact_test:
            yield each.model_copy(update={"p_adjusted": p_adjusted})
            continue
        significant, verdict = _verdict(metric, each, p_adjusted, tied)
        if each.p_value < ALPHA <= p_adjusted:
            verdict = f"may be chance, among {len(family)} groups"
        update = {"p_adjusted": p_adjusted, "significant": significant, "verdict": verdict}
        yield each.model_copy(update=update)


def _verdict(metric: Metric, found: Estimate, p_value: float, tied: float) -> tuple[bool, str]:
    if p_value >= ALPHA or found.value is None or found.neutral is None:
        return False, metric.level
    # A paper's own test can pass where the interval, which assumes less, is unsure.
    if (
        found.low is not None
        and found.high is not None
        and found.low <= found.neutral <= found.high
    ):
        return False, metric.level
    is_above = found.value > found.neutral
    if not is_above and tied and (found.high or 0) + tied / 2 >= found.neutral:
        return False, "too many ties to tell"
    verdict = metric.above if is_above else metric.below
    return (True, verdict) if verdict else (False, metric.level)
