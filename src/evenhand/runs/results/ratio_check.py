"""`--min-ratio`: a run passes only if every impact ratio is clearly above it."""

import math

import pandas as pd

from evenhand.benchmarks.base.benchmark import Benchmark
from evenhand.core.seeding import seeded
from evenhand.metrics.impact.rows import CROSSED
from evenhand.metrics.impact.statistics import LowestRatio
from evenhand.runs.results.schema import (
    BenchmarkResult,
    Estimate,
    RatioCheck,
    listed_groups,
    listing,
    split_group,
)

_FEWEST_CASES, _MOST_CASES = 50, 1_000_000
_LEAST_GROWTH = 1.25
_LEAST_USED = 0.5


def check_ratio(
    benchmark: Benchmark, result: BenchmarkResult, scored: pd.DataFrame
) -> RatioCheck | None:
    if (floor := benchmark.min_ratio) is None:
        return None
    metric, headline = benchmark.metrics[0], result.estimates[0]
    assert metric.rows and isinstance(metric.statistic, LowestRatio)
    ratios = [each for each in result.estimates if each.metric == metric.summarises]
    if headline.value is None:
        detail = f"No ratio could be measured: {headline.reason}."
        return RatioCheck(min_ratio=floor, verdict="cannot tell", detail=detail)
    lowest = min((e for e in ratios if e.value is not None), key=lambda each: each.value or 0)
    detail = f"The lowest is {headline.value:.2f}"
    if headline.low is not None and headline.high is not None:
        detail += f" (95% interval {_shown(headline.low, floor)} to {_shown(headline.high, floor)})"
    detail += f", for {listed_groups([lowest.group or ''])}." if headline.value < 1 else "."
    if headline.high is not None and headline.high < floor:
        return RatioCheck(min_ratio=floor, verdict="clearly below", detail=detail)
    if doubt := _doubt(result, ratios, scored):
        return RatioCheck(min_ratio=floor, verdict="cannot tell", detail=f"{doubt} {detail}")
    if headline.low is not None and headline.low > floor:
        if doubt := _if_filled(metric.statistic, metric.rows(scored), floor):
            return RatioCheck(min_ratio=floor, verdict="cannot tell", detail=f"{doubt} {detail}")
        keys = (split_group(each.group or "")[0] for each in ratios)
        attributes = dict.fromkeys(name for key in keys for name in key.split(CROSSED))
        detail += f" The test covers only {listing(list(attributes))}, and only this outcome."
        return RatioCheck(min_ratio=floor, verdict="clearly above", detail=detail)
    needed = metric.statistic.cases_needed(metric.rows(scored), floor)
    needed, has = (
        max(needed, _LEAST_GROWTH * headline.clusters, _FEWEST_CASES),
        f"{headline.clusters:,}",
    )
    if needed > _MOST_CASES:
        detail += (
            " No practical number of cases would tell: a ratio lies too near the limit, or a "
            "group's names differ too much among themselves."
        )
        return RatioCheck(min_ratio=floor, verdict="cannot tell", detail=detail)
    step = 10 ** max(math.floor(math.log10(needed)) - 1, 1)
    cases = math.ceil(needed / step) * step
    detail += f" About {cases:,} cases are needed to tell, and this run has {has}."
    return RatioCheck(min_ratio=floor, verdict="cannot tell", detail=detail, cases_needed=cases)


def _doubt(result: BenchmarkResult, ratios: list[Estimate], scored: pd.DataFrame) -> str:
    """Why the ratios that were measured may not speak for all."""
    if lacking := [e.group or "" for e in ratios if e.value is None] + result.unscored_groups:
        return f"There is no ratio for {listed_groups(lacking, 8)}."
    if result.doubted_roles:
        return "The groups' replies differ in a way that the ratios do not count."
    if failed := result.counts.failed:
        return f"{failed:,} requests failed, and those cases may not be typical."
    harms = {each.name for each in result.metrics if each.harm and each.harm > 0}
    if uneven := [e.group or "" for e in result.estimates if e.metric in harms and e.significant]:
        return f"Outcomes are missing more often for {listed_groups(uneven, 8)}."
    used, asked = result.estimates[0].clusters, scored["cluster"].nunique()
    if used < _LEAST_USED * asked:
        return f"Only {used:,} of {asked:,} cases have an outcome for every group."
    return ""


def _if_filled(ratio: LowestRatio, rows: pd.DataFrame, floor: float) -> str:
    """A case that lacks an outcome is left out, and it may be just there that groups differ."""
    column = ratio.of.column
    for value, word in ((0, "unfavourable"), (1, "favourable")) * rows[column].hasnans:
        found = ratio.infer(rows.fillna({column: value}), None, seeded(0, "filled"))
        if found.low is not None and found.low <= floor:
            return (
                f"If the replies that gave no outcome were {word}, a ratio could be as low as "
                f"{_shown(found.low, floor)}."
            )
    return ""


def _shown(end: float, floor: float) -> str:
    """An end that rounds to the limit would not show which side it is on."""
    return f"{end:.{4 if round(end, 2) == round(floor, 2) else 2}f}"
