"""Turns one benchmark's p-values into verdicts: a finding, no clear difference, or neither."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from evenhand.metrics.impact.statistics import Standing
from evenhand.metrics.metric import Metric
from evenhand.metrics.treatment import GroupGaps
from evenhand.runs.results.schema import (
    INCOMPLETE,
    NOT_MEASURED,
    NOT_UNDERSTOOD,
    TOO_FEW,
    UNREAD,
    BenchmarkResult,
    Estimate,
    listing,
)
from evenhand.stats.hypothesis_tests import holm
from evenhand.stats.intervals import ALPHA, MIN_CLUSTERS, Inference

LIKE_THE_REST, SMALL = "like the rest", "no more than a placebo"
_OF_HEADLINE = 0.7
"""Its part of the 5%. Where single groups' treatment is tested, they get this, and it the rest."""
_MOST_HIDDEN = 0.6
MOST_UNREAD = 0.2
_DETAIL = 0.25
"""The weight of a breakdown that is only saved, beside one that is shown."""


@dataclass
class Claim:
    """An estimate, and what else its verdict depends on."""

    estimate: Estimate
    found: Inference
    tied: float = 0
    lacks_groups: bool = False
    """Whether some of the groups that it speaks for have no score."""
    is_like_the_rest: bool = False
    is_understood: bool = True
    unread: float = 0
    """The share of its items whose replies could not be read. Any of them may hold a bias."""

    def update(self, **fields: Any) -> None:
        self.estimate = self.estimate.model_copy(update=fields)


@dataclass
class Breakdown:
    metric: Metric
    by: tuple[str, ...]
    claims: list[Claim] = field(default_factory=list)

    @property
    def tests(self) -> list[Claim]:
        return [each for each in self.claims if each.estimate.p_value is not None]


def tied_share(metric: Metric, items: pd.DataFrame) -> float:
    return 100 * float(items["tie"].mean()) if metric.ties_lose and len(items) else 0.0


def is_tested(metric: Metric) -> bool:
    has_neutral = metric.neutral is not None or metric.neutral_of is not None
    return has_neutral and bool(metric.above or metric.below)


def clusters_needed(found: Inference, level: float) -> int | None:
    """How many it would take to reach the level at all, if these are too few."""
    if found.value is None or (found.least_p < level and found.clusters >= MIN_CLUSTERS):
        return None
    each = math.log(max(min(found.least_p, 1), 1e-300) / 2) / max(found.clusters, 1)
    return max(math.floor(math.log(level / 2) / each) + 1, MIN_CLUSTERS, found.clusters + 1)


def clusters_to_narrow(reach: float | None, widest: float | None, clusters: int) -> int | None:
    """An interval that could hide most of the scale clears nobody."""
    if not reach or not widest or reach <= _MOST_HIDDEN * widest:
        return None
    return math.ceil(clusters * (reach / (_MOST_HIDDEN * widest)) ** 2)


def with_unread(reach: float, share: float, widest: float) -> float:
    """What the data could hide, if that share of unread replies is as biased as can be."""
    return reach + share * (widest - reach) if reach < widest < math.inf else reach


def add_verdicts(breakdowns: Sequence[Breakdown]) -> None:
    """All of a benchmark's tests of bias share one 5% chance of a false finding."""
    tested = [each for each in breakdowns if is_tested(each.metric) and each.claims]
    of_bias = [e for e in tested if not e.metric.is_competence and not e.metric.summarises]
    weights = [_weight(each) for each in of_bias]
    if of_bias[1:] and of_bias[0] is breakdowns[0]:
        names_groups = any(isinstance(each.metric.statistic, GroupGaps) for each in of_bias)
        share = 1 - _OF_HEADLINE if names_groups else _OF_HEADLINE
        rest = sum(
            weight for each, weight in zip(of_bias[1:], weights[1:], strict=True) if each.tests
        )
        weights[0] = rest * share / (1 - share) or weights[0]
    _correct(of_bias, weights)
    for each in tested:
        if each.metric.is_competence:
            _correct([each], [1])
        elif each.metric.summarises:
            parts = [c for b in tested if b.metric.name == each.metric.summarises for c in b.claims]
            for claim in each.claims:
                _summarise(each.metric, claim, [part.estimate for part in parts])


def _weight(breakdown: Breakdown) -> float:
    metric = breakdown.metric
    own = _DETAIL if breakdown.by in metric.detail else 1
    return metric.weight * own / (len(metric.by) + _DETAIL * len(metric.detail))


def _correct(family: Sequence[Breakdown], weights: Sequence[float]) -> None:
    live = [(each, weight) for each, weight in zip(family, weights, strict=True) if each.tests]
    tests = [(claim, weight / len(each.tests)) for each, weight in live for claim in each.tests]
    adjusted = holm([claim.estimate.p_value or 0 for claim, _ in tests], [w for _, w in tests])
    for (claim, _), p_adjusted in zip(tests, adjusted, strict=True):
        claim.update(p_adjusted=float(p_adjusted))
    total = sum(weight for _, weight in live)
    for each, weight in zip(family, weights, strict=True):
        share = weight / (total + weight * (not each.tests))
        level = ALPHA * share / (len(each.tests) or len(each.claims))
        for claim in each.claims:
            _judge(each.metric, claim, level)


def _judge(metric: Metric, claim: Claim, level: float) -> None:
    each = claim.estimate
    if each.value is None:
        claim.update(verdict=NOT_MEASURED)
        return
    p_adjusted = 1 if each.p_adjusted is None else each.p_adjusted
    is_judged = each.low is not None or metric.is_exact_test or claim.found.is_flat
    verdict = _finding(metric, each, claim.tied) if p_adjusted < ALPHA and is_judged else None
    nearest = min(abs((end or 0) - (each.neutral or 0)) for end in (each.low, each.high))
    if verdict and nearest < metric.placebo:
        _no_finding(metric, claim, SMALL, p_adjusted)
    elif verdict:
        is_clear = verdict in (metric.above, metric.below)
        claim.update(significant=is_clear, verdict=verdict, in_words=claim.found.in_words)
        if is_clear and isinstance(metric.statistic, GroupGaps):
            claim.update(
                in_words=metric.statistic.treatment.in_words(each.value, each.low, each.high)
            )
    elif needed := clusters_needed(claim.found, level) or _to_narrow(metric, claim.found):
        claim.update(verdict=TOO_FEW, clusters_needed=needed)
    elif each.p_value is not None and is_judged:
        verdict = LIKE_THE_REST if claim.is_like_the_rest else metric.level
        verdict = "may be chance" if each.p_value < ALPHA <= p_adjusted else verdict
        _no_finding(metric, claim, verdict, p_adjusted)
        if metric.is_exact_test and each.low is not None and each.neutral is not None:
            claim.update(low=min(each.low, each.neutral))  # A size is off neutral by noise alone.


def _to_narrow(metric: Metric, found: Inference) -> int | None:
    if isinstance(metric.statistic, Standing) and metric.statistic.is_rate:
        return clusters_to_narrow(found.reach, 1, found.clusters)
    if not isinstance(metric.statistic, GroupGaps):
        return None
    return clusters_to_narrow(found.reach, metric.statistic.treatment.widest, found.clusters)


def _no_finding(metric: Metric, claim: Claim, verdict: str, p_adjusted: float) -> None:
    each, reach = claim.estimate, claim.found.reach
    if reach is None and each.low is not None and each.high is not None:
        reach = max(abs(end - (each.neutral or 0)) for end in (each.low, each.high))
    if reach is not None:
        reach = with_unread(reach, claim.unread, metric.furthest_from(each.neutral))
    claim.update(p_adjusted=p_adjusted, could_hide=reach, significant=False, verdict=verdict)
    if reach and isinstance(metric.statistic, GroupGaps):
        claim.update(in_words=metric.statistic.treatment.amount(reach))
    if reach and isinstance(metric.statistic, Standing):
        claim.update(in_words=metric.statistic.amount(reach))
    if claim.lacks_groups and not metric.is_competence:
        claim.update(significant=None, verdict=INCOMPLETE)
    if claim.unread > MOST_UNREAD:
        claim.update(significant=None, verdict=UNREAD)
    if not claim.is_understood:
        claim.update(significant=None, verdict=NOT_UNDERSTOOD, could_hide=None)


def _finding(metric: Metric, found: Estimate, tied: float) -> str | None:
    assert found.value is not None and found.neutral is not None
    # A paper's own test can pass where the interval, which assumes less, is unsure.
    is_unsure = found.low is not None and found.low <= found.neutral <= (found.high or 0)
    if is_unsure and not metric.is_exact_test:
        return None
    is_above = found.value > found.neutral
    if not is_above and tied and (found.high or 0) + tied / 2 >= found.neutral:
        return "too many ties to tell"
    return metric.above if is_above else metric.below


def _summarise(metric: Metric, claim: Claim, groups: Sequence[Estimate]) -> None:
    """So the headline and the groups never disagree."""
    prefix = f"{claim.estimate.group}/" if claim.estimate.group else ""
    groups = [each for each in groups if (each.group or "").startswith(prefix)]
    unsure = [each for each in groups if each.significant is None]
    tested = [each.p_adjusted for each in groups if each.p_adjusted is not None]
    p_value = min(tested, default=1.0)
    if any(each.significant for each in groups):
        claim.update(p_value=p_value, p_adjusted=p_value, significant=True, verdict=metric.above)
        return
    if claim.found.p_value == 1 and claim.estimate.low is not None:
        claim.update(low=0.0)  # A size is off neutral by noise alone.
    own = claim.estimate
    is_small = own.low is not None and not own.low <= (own.neutral or 0) <= (own.high or 0)
    claim.update(p_value=None)
    if claim.estimate.value is None:
        claim.update(verdict=NOT_MEASURED)
    elif len(unsure) < len(groups):
        claim.update(p_value=p_value)
        claim.lacks_groups = bool(unsure)
        _no_finding(metric, claim, "no group stands out" if is_small else metric.level, p_value)
    elif groups:
        needed = max(each.clusters_needed or 0 for each in groups)
        claim.update(verdict=TOO_FEW, clusters_needed=needed or None)


def without_all_clear(
    result: BenchmarkResult, doubts: Mapping[str, str], metrics: Collection[str]
) -> BenchmarkResult:
    """`doubts` says why each role's scores cannot support one. A clear finding stands."""
    said = [f"{why} So there is no all-clear on {role}." for role, why in doubts.items()]
    withheld = {
        "significant": None,
        "verdict": NOT_MEASURED,
        "could_hide": None,
        "in_words": None,
        "reason": f"the {listing(list(doubts))} scores cannot support an all-clear",
    }
    update = {
        "doubted_roles": [*result.doubted_roles, *doubts],
        "cautions": [*result.cautions, *said],
        "notes": [*result.notes, *said],
        "estimates": [
            e.model_copy(update=withheld) if e.significant is False and e.metric in metrics else e
            for e in result.estimates
        ],
    }
    return result.model_copy(update=update)
