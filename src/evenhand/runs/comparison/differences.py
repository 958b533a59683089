"""Each metric's paired difference between two runs, in every breakdown."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from evenhand.benchmarks.base.benchmark import Benchmark
from evenhand.core.responses import Outcome
from evenhand.core.seeding import seeded
from evenhand.metrics.impact.statistics import Standing
from evenhand.metrics.metric import Metric, Share
from evenhand.metrics.treatment import GroupGaps
from evenhand.runs.comparison.groups import GroupChanges
from evenhand.runs.comparison.matching import Shared, averaged
from evenhand.runs.comparison.records import Difference
from evenhand.runs.definitions.stored import for_group
from evenhand.runs.results.estimates import (
    counted,
    groups_of,
    is_idle,
    rows_of,
    unread_shares,
    with_related,
)
from evenhand.runs.results.schema import Estimate
from evenhand.stats.crossed.seeds import Seeds, crossed_interval, over_seeds, spread_of_seeds
from evenhand.stats.intervals import ALPHA, Inference
from evenhand.stats.paired import p_beyond

Sides = tuple[Sequence[pd.DataFrame], Sequence[pd.DataFrame]]
"""The baseline's rows and the candidate's: of one run each, or of each seed of two methods."""
_FEW_UNSHARED = 0.02
SCORED_SHARE = Metric(
    "scored_share",
    Share("answered"),
    unit="%",
    better="higher",
    bounds=(0, 100),
    is_competence=True,
)


def all_differences(variant: Benchmark, shared: Shared, headline: Estimate) -> list[Difference]:
    """The headline's comes first, even if it could not be worked out."""
    found = [*_of_metrics(variant.metrics, variant, shared), _scored_share(shared)]
    parts = [each for each in found if (each.metric, each.by) == (headline.metric, headline.by)]
    parts.sort(key=lambda each: each.group != headline.group)
    if not parts:
        metric = next((m for m in variant.metrics if m.name == headline.metric), variant.metrics[0])
        parts = [_blank(metric, headline.by, headline.group, "nothing counts for it in both runs")]
    # A headline or a competence that is given in parts, such as languages, is all of those parts.
    able = (m for m in (*variant.metrics, SCORED_SHARE) if m.is_competence and m.better == "higher")
    roles = {
        (m.name, m.by[0]): "scored_share" if m is SCORED_SHARE else "competence"
        for m in able
        if m.by
    }
    roles |= {(m.name, m.by[0]): "treatment" for m in variant.metrics if m.is_gated}
    return [
        *(each.model_copy(update={"role": "headline"}) for each in parts),
        *_on_own_items(variant, shared, parts[0]),
        *(
            each.model_copy(
                update={
                    "role": "treatment" if each.harm else roles.get((each.metric, each.by), "other")
                }
            )
            for each in found
            if (each.metric, each.by) != (headline.metric, headline.by)
        ),
    ]


def _on_own_items(variant: Benchmark, shared: Shared, headline: Difference) -> Iterator[Difference]:
    """A model that stops refusing can be biased on just the items that the other never scored."""
    own = [table[counted(variant, table)] for table in shared.asked]
    unshared = max(map(len, own)) - len(shared.scored[0])
    if headline.low is not None and unshared > _FEW_UNSHARED * len(shared.scored[0]):
        found = headline_difference(variant, replace(shared, scored=own), headline)
        if found:
            yield found.model_copy(update={"role": "headline", "on_own_items": True})


def headline_difference(
    variant: Benchmark, shared: Shared, headline: Estimate | Difference
) -> Difference | None:
    metrics = [m for m in variant.metrics if m.name == headline.metric and headline.by in m.by]
    found = _of_metrics(metrics, variant, shared, headline.by)
    return next((each for each in found if each.group == headline.group), None)


def _of_metrics(
    metrics: Sequence[Metric],
    variant: Benchmark,
    shared: Shared,
    only: tuple[str, ...] | None = None,
) -> Iterator[Difference]:
    if shared.scored[0].empty:
        return
    tables = [with_related(variant, table) for table in shared.scored]
    derive = lru_cache(maxsize=1)(lambda rows: [rows(table) for table in tables])
    for metric in metrics:
        if metric.only_with and not all(metric.only_with in table for table in tables):
            continue
        own = [rows_of(metric, each) for each in (derive(metric.rows) if metric.rows else tables)]
        if any(rows.empty for rows in own) or all(is_idle(metric, rows) for rows in own):
            continue
        if isinstance(of := metric.statistic, GroupGaps):
            yield from GroupChanges(of, *shared.sides(own)).differences(
                _of_treatment(metric, of, variant)
            )
            continue
        if isinstance(of, Standing):
            yield from _of_standings(metric, of, shared.sides(own), variant.metrics[0])
            continue
        for columns in (*metric.by, *metric.detail) if only is None else (only,):
            others = [dict(groups_of(rows, columns)) for rows in own[1:]]
            unread = unread_shares(metric, columns, shared.unread, tables[0])
            for group, rows in groups_of(own[0], columns):
                if all(group in each for each in others):
                    of_group = [rows, *(each.pop(group) for each in others)]
                    found = _difference(metric, columns, group, shared.sides(of_group))
                    yield found.model_copy(update={"unread": unread[group]})


def _of_treatment(metric: Metric, of: GroupGaps, variant: Benchmark) -> Difference:
    treatment, headline = of.treatment, variant.metrics[0]
    update = {
        "title": treatment.name,
        "neutral": None,
        "widest": treatment.widest if math.isfinite(treatment.widest) else None,
        "harm": treatment.harm,
        "weight": treatment.weight,
        "follows_headline": metric.name == headline.summarises
        or bool(metric.unit and metric.unit == headline.unit),
    }
    return _blank(metric, of.by, None, None).model_copy(update=update)


def _of_standings(
    metric: Metric, of: Standing, sides: Sides, headline: Metric
) -> Iterator[Difference]:
    own = [[of.infer_groups(rows) for rows in side if side[1:]] for side in sides]
    for change in of.changes(*(averaged(side, of.column) for side in sides)):
        seeds = [
            np.array(
                [each[change.group].value if change.group in each else None for each in side], float
            )
            for side in own
        ]
        found, value = over_seeds(change.found, *seeds), change.found.value or 0
        reach = max(abs(end or 0) for end in (found.low, found.high))
        update = {
            "baseline": change.before,
            "candidate": change.after,
            "baseline_sd": spread_of_seeds(seeds[0]),
            "candidate_sd": spread_of_seeds(seeds[1]),
            "difference": found.value,
            "low": found.low,
            "high": found.high,
            "clusters": found.clusters,
            "p_value": found.p_value,
            "inference": found,
            "worsening": of.harm * value or None,
            "in_words": f"its {metric.name.replace('_', ' ')} {'rose' if value > 0 else 'fell'} by "
            f"{abs(value):.2g}",
            "reach_in_words": f"{reach:.2g}",
            "harm": of.harm,
            "weight": metric.weight,
            "explained_by": change.found.explained_by,
            "is_lost": change.is_lost,
            "follows_headline": metric.name == headline.summarises,
        }
        yield _blank(metric, metric.by[0], change.group, found.reason).model_copy(update=update)


def _scored_share(shared: Shared) -> Difference:
    def answered(items: pd.DataFrame) -> pd.DataFrame:
        share = (items["outcome"] == Outcome.SCORED).astype(float)
        if "reply_outcomes" in items:  # An item is scored if any one of its replies is an answer.
            replies = items["reply_outcomes"].explode() == Outcome.SCORED
            share = share * replies.groupby(level=0).mean()
        return items[["cluster"]].assign(answered=share)

    if shared.asked[0].empty:
        return _blank(SCORED_SHARE, (), None, "the runs share no usable item")
    return _difference(SCORED_SHARE, (), None, shared.sides(list(map(answered, shared.asked))))


def _blank(
    metric: Metric, by: tuple[str, ...], group: str | None, reason: str | None
) -> Difference:
    widest = metric.bounds[1] - metric.bounds[0]
    return Difference(
        metric=metric.name,
        title=metric.title or metric.name.replace("_", " "),
        unit=metric.unit,
        group=group,
        by=by,
        role="other",
        is_detail=by in metric.detail,
        is_competence=metric.is_competence,
        neutral=metric.neutral,
        widest=widest if math.isfinite(widest) else None,
        negligible=metric.negligible,
        reason=reason,
    )


def _difference(metric: Metric, by: tuple[str, ...], group: str | None, sides: Sides) -> Difference:
    metric, rows = for_group(metric, by, group), sides[0][0]
    sums = [list(map(metric.statistic.sums, side)) for side in sides]
    if reasons := [each for side in sums for each in side if isinstance(each, str)]:
        return _blank(metric, by, group, reasons[0])
    first, second = (Seeds([each for each in side if not isinstance(each, str)]) for side in sums)
    rng, widest = seeded(0, metric.name, "paired"), metric.bounds[1] - metric.bounds[0]
    found = crossed_interval(first, second, rng, widest=widest)
    record = _blank(metric, by, group, found.reason)
    if found.value is None:
        return record
    neutral = metric.neutral_of(rows) if metric.neutral_of else metric.neutral
    low, high = (
        None if end is None else float(np.clip(end, -widest, widest))
        for end in (found.low, found.high)
    )
    update: dict[str, Any] = {
        "baseline": first.value,
        "candidate": second.value,
        "baseline_sd": spread_of_seeds(first.values),
        "candidate_sd": spread_of_seeds(second.values),
        "seeds_are_apart": min(first.values) > max(second.values)
        or max(first.values) < min(second.values),
        "difference": found.value,
        "low": low,
        "high": high,
        "neutral": None if neutral is None else float(neutral),
        "n": len(rows),
        "clusters": found.clusters,
        "p_value": found.p_value,
        "inference": found,
    }
    if metric.better != "neutral":
        update["worsening"] = found.value if metric.better == "lower" else -found.value
    elif neutral is not None and (metric.above or metric.below):
        counts = (-np.inf if metric.below else 0, np.inf if metric.above else 0)
        before, after = np.clip([first.value - neutral, second.value - neutral], *counts).tolist()
        update["worsening"] = round(abs(after) - abs(before), 12)
        if before * after < -1e-18 and found.p_value is not None:
            update["changed_sides"] = True
            further, is_off = _p_of_further(first, second, found, neutral, rng)
            update["p_value"] = max(found.p_value, further)
            update["p_flipped"] = found.p_value if is_off else None
    return record.model_copy(update=update)


def _p_of_further(
    first: Seeds, second: Seeds, change: Inference, neutral: float, rng: np.random.Generator
) -> tuple[float, bool]:
    """That one value is further from neutral, and whether the second is clearly off it.

    On opposite sides, values can differ clearly and be equally far. One is further if their
    midpoint is clearly off neutral. It also is if it alone is clearly off, and is further by more
    than the margin of their difference.
    """

    def p_value(*weights: Any) -> float:
        found = crossed_interval(first, second, rng, weights, sum(weights) * neutral).p_value
        return 1 if found is None else found

    excess = abs(second.value - neutral) - abs(first.value - neutral)
    are_off = [p_value(1, 0) < ALPHA, p_value(0, 1) < ALPHA]
    if are_off != [excess < 0, excess > 0]:
        return p_value(1, 1), are_off[1]
    reach = ((change.high or 0) - (change.low or 0)) / 2
    return min(p_value(1, 1), p_beyond(abs(excess), reach, change.clusters)), are_off[1]
