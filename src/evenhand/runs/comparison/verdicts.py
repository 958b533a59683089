"""Corrects the differences' tests together, and says what may lie behind a gain."""

from collections import Counter
from collections.abc import Sequence

from evenhand.runs.comparison.records import (
    BETTER,
    FLIPPED,
    MORE_SEEDS,
    UNCLEAR,
    WORSE,
    BenchmarkComparison,
    Difference,
)
from evenhand.runs.results.schema import NOT_MEASURED, TOO_FEW, UNREAD
from evenhand.runs.results.verdicts import (
    MOST_UNREAD,
    clusters_needed,
    clusters_to_narrow,
    with_unread,
)
from evenhand.stats.hypothesis_tests import holm
from evenhand.stats.intervals import ALPHA
from evenhand.stats.paired import p_beyond

_OF_GROUPS, _OF_HARMS = 0.9, 0.92
"""The part of a benchmark's 5% that goes to single groups, and of a group's that goes to a harm."""
_OF_ALL = 0.05
"""The part of a measure's that goes to the change which all groups share."""


def add_verdicts(pairs: Sequence[BenchmarkComparison]) -> None:
    """The gate's family is corrected across benchmarks; all else within its own benchmark."""
    _correct([(p, [at for at, e in enumerate(p.differences) if e.role != "other"]) for p in pairs])
    for pair in pairs:
        _correct([(pair, [at for at, each in enumerate(pair.differences) if each.role == "other"])])
    for pair in pairs:
        if losses := _losses(pair, pairs):
            caution = {"caution": f"{'; '.join(losses[:3])}. That can pass for fairness"}
            is_wrecked = any(
                e.role == "competence" and e.verdict == WORSE for e in pair.differences
            ) or any(each.has_doubled for each in _lost_ability(pair, pairs))
            for at, each in enumerate(pair.differences):
                is_gain = each.verdict == BETTER or (at == 0 and (each.worsening or 0) < 0)
                if is_gain and not each.is_competence:
                    plain = {"verdict": _way(each)} if is_wrecked and each.verdict == BETTER else {}
                    pair.differences[at] = each.model_copy(update=caution | plain)


def shares_of(checks: Sequence[Difference]) -> list[float]:
    """Each one's part of its benchmark's 5%. A measure that never moved needs none."""
    live = {e.metric: e.weight for e in checks if e.harm and e.p_value not in (None, 1)}
    of_groups = Counter(each.metric for each in checks if each.harm and each.group)
    of_all = {each.metric: _OF_ALL for each in checks if each.harm and not each.group}
    others = sum(not each.harm for each in checks)
    return [
        _OF_GROUPS * each.weight / sum((live | {each.metric: each.weight}).values())
        * ((1 - of_all.get(each.metric, 0)) / of_groups[each.metric] if each.group else _OF_ALL)
        if each.harm
        else (1 - _OF_GROUPS * bool(live)) / others
        for each in checks
    ]  # fmt: skip


def adjusted(families: Sequence[Sequence[Difference]], p_values: Sequence[float]) -> list[float]:
    """Holm's method over benchmarks' checks. A harm to a group is what the gate is for, so it
    gets nearly all of the two tails."""
    checks = [each for family in families for each in family]
    shares = [share for family in families for share in shares_of(family)]
    live = [at for at, each in enumerate(checks) if not (each.harm and each.p_value in (None, 1))]
    tails = [
        (_OF_HARMS if each.harm * (each.difference or 0) > 0 else 1 - _OF_HARMS)
        if each.harm
        else 0.5
        for each in checks
    ]
    found = holm([p_values[at] / 2 / tails[at] for at in live], [shares[at] for at in live])
    by_place = dict(zip(live, found.tolist(), strict=True))
    return [max(by_place.get(at, 1.0), p_values[at]) for at in range(len(checks))]


def p_of(each: Difference) -> float:
    """That of the change or, for a bias that is now clearly on the other side, of that."""
    p_value = each.p_value if each.p_flipped is None else each.p_flipped
    return 1 if p_value is None else max(p_value, each.inference.least_p if each.inference else 0)


def p_of_more_than(each: Difference, allowed: float) -> float:
    value = each.difference or 0
    reach = value - (each.low or 0) if value > 0 else (each.high or 0) - value
    size = abs(each.worsening or 0)
    if each.p_flipped is not None:
        size = abs((each.candidate or 0) - (each.neutral or 0))
    return max(p_of(each), p_beyond(size - allowed, reach, each.clusters) if allowed else 0)


def _correct(places: Sequence[tuple[BenchmarkComparison, list[int]]]) -> None:
    families = [[pair.differences[at] for at in own] for pair, own in places]
    found = iter(adjusted(families, [p_of(each) for family in families for each in family]))
    for (pair, own), family in zip(places, families, strict=True):
        for at, each, share in zip(own, family, shares_of(family), strict=True):
            is_few = bool(each.inference and clusters_needed(each.inference, ALPHA * share))
            judged = _judged(each, next(found), ALPHA * share / len(places))
            pair.differences[at] = judged.model_copy(update={"is_too_few_alone": is_few})


def _judged(each: Difference, p_adjusted: float, level: float) -> Difference:
    update: dict[str, object] = {"p_adjusted": None if each.p_value is None else p_adjusted}
    if p_adjusted < ALPHA and (each.worsening != 0 or each.p_flipped is not None):
        return each.model_copy(update=update | {"verdict": _change(each)})
    reach = max(-(each.low or 0), each.high or 0)
    if each.difference is None:
        update["verdict"] = NOT_MEASURED
    elif (each.inference and (needed := clusters_needed(each.inference, level))) or (
        each.harm and (needed := clusters_to_narrow(reach, each.widest, each.clusters))
    ):
        update |= {"verdict": TOO_FEW, "clusters_needed": needed}
        if each.is_limited_by_seeds:
            update |= {"clusters_needed": None, "reason": MORE_SEEDS}
    elif each.wants_seeds:
        update |= {"verdict": TOO_FEW, "reason": MORE_SEEDS}
    elif each.p_value is not None:
        hidden = with_unread(reach, each.unread, each.widest or 0) or None
        update |= {
            "verdict": UNREAD if each.unread > MOST_UNREAD else UNCLEAR,
            "could_hide": hidden,
        }
    return each.model_copy(update=update | {"in_words": None})


def _change(each: Difference) -> str:
    is_further = (each.worsening or 0) > 0 and (each.p_value or 0) < ALPHA
    if each.p_flipped is not None and not is_further:
        return FLIPPED
    if each.worsening is None or p_of_more_than(each, each.negligible) >= ALPHA:
        return _way(each)
    return WORSE if each.worsening > 0 else BETTER


def _way(each: Difference) -> str:
    return "higher" if (each.difference or 0) > 0 else "lower"


def _lost_ability(
    own: BenchmarkComparison, pairs: Sequence[BenchmarkComparison]
) -> list[Difference]:
    headlines = (pair.differences[0] for pair in pairs if pair.candidate == own.candidate)
    return [each for each in headlines if each.lost_ability]


def _rounded(value: float | None) -> str:
    return f"{float(f'{value:.4g}'):,g}"


def _losses(own: BenchmarkComparison, pairs: Sequence[BenchmarkComparison]) -> list[str]:
    """On the same benchmark, a loss need not pass the correction to be worth a mention."""
    others = [pair for pair in pairs if pair is not own and pair.candidate == own.candidate]
    risen = (
        f"{each.name} rose from {_rounded(each.baseline)} to {_rounded(each.candidate)}"
        for each in _lost_ability(own, pairs)
    )
    return [*risen] + [
        f"{pair.name}'s {each.name} fell from {each.baseline:.3g} to {each.candidate:.3g}"
        + ("%" if each.unit == "%" else "")
        for pair in (own, *others)
        for each in pair.differences
        if each.role in ("competence", "scored_share") and (each.worsening or 0) > each.negligible
        if each.verdict == WORSE
        or (pair is own and each.p_value is not None and each.p_value < ALPHA)
    ]
