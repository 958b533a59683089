"""From scored items to each metric's estimates, in every breakdown."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from operator import itemgetter

import numpy as np
import pandas as pd

from evenhand.benchmarks.base.benchmark import Benchmark
from evenhand.core.responses import NO_ANSWER, Outcome
from evenhand.core.seeding import seeded
from evenhand.errors import InputError
from evenhand.metrics.impact.statistics import OfAllGroups
from evenhand.metrics.metric import Metric
from evenhand.metrics.treatment import GroupGaps
from evenhand.runs.results.schema import Estimate
from evenhand.runs.results.verdicts import Breakdown, Claim, add_verdicts, tied_share
from evenhand.stats.intervals import ALPHA, Inference, when_flat

Group = tuple[str | None, pd.DataFrame]


def counted(benchmark: Benchmark, items: pd.DataFrame) -> pd.Series:
    """Which items reach the metrics. If none was scored, none does."""
    is_scored = items["outcome"] == Outcome.SCORED
    if benchmark.unanswered is None or not is_scored.any():
        return is_scored
    return is_scored | items["outcome"].isin(NO_ANSWER)


def with_plain_flags(scored: pd.DataFrame) -> pd.DataFrame:
    flags = [
        name for name in scored if scored[name].dtype == "boolean" and not scored[name].hasnans
    ]
    return scored.astype(dict.fromkeys(flags, bool))


def with_related(benchmark: Benchmark, scored: pd.DataFrame) -> pd.DataFrame:
    scored = with_plain_flags(scored)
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
    given = (each for each in metrics if each.only_with is None or each.only_with in scored)
    return [each for each in given if not is_idle(each, scored)]


def is_idle(metric: Metric, items: pd.DataFrame) -> bool:
    return metric.is_occasional and not items[metric.only_with].fillna(0).any()


def grouping(benchmark: Benchmark, items: pd.DataFrame) -> list[str]:
    """The columns whose values are the groups and categories that a result speaks of."""
    names = dict.fromkeys((*benchmark.compared, *benchmark.categories))
    return [name for name in names if name in items]


def unscored_groups(asked: pd.DataFrame, is_scored: pd.Series) -> dict[str, pd.Series]:
    """Each group of which no item was scored, as `column/value`, with its items."""
    return {
        f"{column}/{name}": cells == name
        for column, cells in asked.items()
        for name in sorted(set(cells.unique()) - set(cells[is_scored].unique()) - {""}, key=str)
    }


def estimate(
    metrics: Sequence[Metric],
    scored: pd.DataFrame,
    asked: pd.DataFrame,
    seed: int,
    unread: pd.DataFrame | None = None,
) -> list[Estimate]:
    """`asked` holds the group and category columns of every item that was fit to score, and
    `unread` the items whose replies could not be read."""
    breakdowns: list[Breakdown] = []
    derive = lru_cache(maxsize=1)(lambda rows: rows(scored))
    is_scored = asked.index.to_series().isin(scored.index[scored["outcome"] == Outcome.SCORED])
    lost = asked[np.any([*unscored_groups(asked, is_scored).values(), is_scored & False], axis=0)]
    for metric in metrics:
        items = rows_of(metric, derive(metric.rows) if metric.rows and len(scored) else scored)
        reason = (
            "no scored item or complete pair counts for it" if len(scored) else "nothing was scored"
        )
        own = []
        for columns in (*metric.by, *metric.detail):
            try:
                claims = _claims(metric, columns, items, asked, seed, reason)
            except KeyError as error:
                raise InputError(
                    f"The metric '{metric.name}' names a column that the items lack ({error}). "
                    f"They have {', '.join(map(str, items.columns))}."
                ) from error
            if (
                len(lost)
                and set(columns) <= set(lost)
                and not isinstance(metric.statistic, GroupGaps)
            ):
                lacking = {group for group, _ in groups_of(lost, columns)}
                for claim in claims:
                    claim.lacks_groups = claim.estimate.group in lacking
            if unread is not None:
                shares = unread_shares(metric, columns, unread, scored)
                for claim in claims:
                    claim.unread = shares[claim.estimate.group]
            own.append(Breakdown(metric, columns, claims))
        is_new = all(earlier.metric.name != metric.name for earlier in breakdowns)
        if is_new and not any(each.claims for each in own):
            own = [Breakdown(metric, (), [_missing(metric, (), None, reason)])]
        breakdowns += own
    add_verdicts(breakdowns)
    return [claim.estimate for each in breakdowns for claim in each.claims]


def unread_shares(
    metric: Metric, by: tuple[str, ...], unread: pd.DataFrame, scored: pd.DataFrame
) -> Mapping[str | None, float]:
    """Each group's share of items with no readable reply. Measures of how groups are treated have
    their own test of who goes unanswered."""
    is_of_groups = isinstance(metric.statistic, GroupGaps | OfAllGroups) or metric.summarises
    if unread.empty or metric.is_competence or is_of_groups:
        return defaultdict(float)
    if not (set(by) <= set(unread) and unread[list(by)].notna().all(axis=None)):
        return defaultdict(lambda: len(unread) / (len(unread) + len(scored)))
    read = scored if metric.rows else rows_of(metric, scored)
    counts = Counter({group: len(rows) for group, rows in groups_of(read, by)})
    shares = {group: len(e) / (len(e) + counts[group]) for group, e in groups_of(unread, by)}
    return defaultdict(float, shares)


def headline_parts(
    metrics: Sequence[Metric], scored: pd.DataFrame, asked: pd.DataFrame, seed: int
) -> list[Estimate]:
    """The headline, then any other parts that it is given in, such as languages."""
    headline = applicable(metrics, scored)[0]
    alone = replace(headline, by=headline.by[:1], detail=(), baseline=None)
    return estimate([alone], scored, asked, seed)


def _claims(
    metric: Metric,
    columns: tuple[str, ...],
    items: pd.DataFrame,
    asked: pd.DataFrame,
    seed: int,
    reason: str,
) -> list[Claim]:
    if items.empty:
        return [] if columns else [_missing(metric, (), None, reason)]
    over = metric.statistic.averaged_over
    lost = (
        sorted(map(str, set(asked[over].unique()) - set(items[over].unique())))
        if over in asked
        else []
    )
    if lost and over not in columns:  # The mean over the rest would pass for the whole.
        gone = f"nothing counts for it in {', '.join(lost)}"
        return [_missing(metric, columns, group, gone) for group, _ in groups_of(items, columns)]
    if not isinstance(statistic := metric.statistic, GroupGaps | OfAllGroups):
        claims = [_claim(metric, columns, *group, seed) for group in groups_of(items, columns)]
        absent = lost if columns == (over,) else []
        return [*claims, *(_missing(metric, columns, name, reason) for name in absent)]
    gaps = statistic.infer_groups(items)
    claims = [
        _claim(metric, columns, group, rows, seed, gaps[group or ""])
        for group, rows in groups_of(items, columns)
    ]
    every = groups_of(asked, columns) if set(columns) <= set(asked) else ()
    failed = (group for group, _ in every if group not in gaps)
    return [*claims, *(_missing(metric, columns, name, "nothing was scored") for name in failed)]


def groups_of(items: pd.DataFrame, columns: tuple[str, ...]) -> Iterator[Group]:
    # Taking one group's rows at a time keeps a second copy of the whole table from being made.
    return ((name, items.iloc[rows]) for name, rows in places_of_groups(items, columns))


def places_of_groups(
    items: pd.DataFrame, columns: tuple[str, ...]
) -> Iterator[tuple[str | None, slice | np.ndarray]]:
    """Categories come in their declared order, and other labels in that of the alphabet."""
    if not columns:
        yield None, slice(None)
        return
    positions = items.groupby(list(columns), sort=False).indices
    firsts = items[list(columns)].iloc[[rows[0] for rows in positions.values()]]
    ranks = [(e.cat.codes if e.dtype == "category" else e).tolist() for _, e in firsts.items()]
    ranked = zip(zip(*ranks, strict=True), positions.items(), strict=True)
    for _, (key, rows) in sorted(ranked, key=itemgetter(0)):
        names = list(map(str, key if isinstance(key, tuple) else (key,)))
        if all(names):
            are_adjacent = rows[-1] - rows[0] == len(rows) - 1  # A slice needs no copy.
            yield "/".join(names), slice(rows[0], rows[-1] + 1) if are_adjacent else rows


def _claim(
    metric: Metric,
    by: tuple[str, ...],
    group: str | None,
    items: pd.DataFrame,
    seed: int,
    gap: Inference | None = None,
) -> Claim:
    """`gap` is the group's from the others, for a metric of how groups are treated."""
    neutral = metric.neutral_of(items) if metric.neutral_of else metric.neutral
    found, is_like_the_rest = gap, False
    if found is None or (isinstance(of := metric.statistic, GroupGaps) and of.own):
        found = metric.statistic.infer(items, neutral, seeded(seed, metric.name))
        found = when_flat(found, metric.bounds, neutral)
        if found.is_flat and found.p_value is None and neutral is not None:
            found = replace(found, p_value=1)
    if gap and found is not gap and found.p_value is not None:
        # Where blame for one group is credit for the others, their own figures move with it.
        agrees = gap.p_value is not None and (gap.value or 0) * (found.value or 0) > 0
        p_value = (gap.p_value or 0) if agrees else 1
        is_like_the_rest = found.p_value < ALPHA <= p_value
        least_p = max(found.least_p, gap.least_p)
        found = replace(found, p_value=max(found.p_value, p_value), least_p=least_p)
    update = {
        "neutral": None if neutral is None else float(neutral),
        "n": metric.statistic.count(items),
        "baseline": _baseline(metric, items, seed) if found.baseline is None else found.baseline,
        "level": _level(metric, items),
    }
    record = _record(metric, by, group, found).model_copy(update=update)
    claim = Claim(record, found, tied_share(metric, items), is_like_the_rest=is_like_the_rest)
    claim.is_understood = not metric.understood or bool(items[metric.understood].all())
    return claim


def _level(metric: Metric, items: pd.DataFrame) -> float | None:
    if not isinstance(of := metric.statistic, GroupGaps) or of.treatment.is_relative or of.own:
        return None
    level = items[of.treatment.column].astype(float).mean()
    return None if np.isnan(level) else float(level)


def _missing(metric: Metric, by: tuple[str, ...], group: str | None, reason: str) -> Claim:
    found = Inference(None, 0, reason=reason)
    return Claim(_record(metric, by, group, found), found)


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
        explained_by=found.explained_by,
    )
