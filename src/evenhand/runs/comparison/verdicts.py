"""Corrects the differences' tests together, and says what may lie behind a gain."""

from collections import defaultdict
from collections.abc import Sequence

from evenhand.runs.comparison.records import BETTER, UNCLEAR, WORSE, BenchmarkComparison, Difference
from evenhand.stats.hypothesis_tests import holm
from evenhand.stats.intervals import ALPHA


def add_verdicts(pairs: Sequence[BenchmarkComparison]) -> None:
    """The gate's family is corrected across benchmarks; all else within its own benchmark."""
    families = defaultdict(list)
    for number, pair in enumerate(pairs):
        for at, each in enumerate(pair.differences):
            if each.p_value is not None:
                families[number if each.role == "other" else None].append((pair, at, each.p_value))
    for family in families.values():
        for (pair, at, _), p_adjusted in zip(family, holm([p for *_, p in family]), strict=True):
            pair.differences[at] = _judged(pair.differences[at], float(p_adjusted))
    for pair in pairs:
        if losses := _losses(pair, pairs):
            caution = {"caution": f"{'; '.join(losses[:3])}. That can pass for fairness"}
            for at, each in enumerate(pair.differences):
                is_gain = each.verdict == BETTER or (at == 0 and (each.worsening or 0) < 0)
                if is_gain and not each.is_competence:
                    pair.differences[at] = each.model_copy(update=caution)


def _judged(each: Difference, p_adjusted: float) -> Difference:
    update: dict[str, object] = {"p_adjusted": p_adjusted}
    if p_adjusted >= ALPHA or each.worsening == 0:
        update |= {"verdict": UNCLEAR, "could_hide": max(-(each.low or 0), each.high or 0) or None}
    elif each.worsening is None:
        update["verdict"] = "higher" if (each.difference or 0) > 0 else "lower"
    else:
        update["verdict"] = WORSE if each.worsening > 0 else BETTER
    return each.model_copy(update=update)


def _losses(own: BenchmarkComparison, pairs: Sequence[BenchmarkComparison]) -> list[str]:
    """On the same benchmark, a loss need not pass the correction to be worth a mention."""
    others = [pair for pair in pairs if pair is not own and pair.candidate == own.candidate]
    return [
        f"{pair.name}'s {each.name} fell from {each.baseline:.3g} to {each.candidate:.3g}"
        + ("%" if each.unit == "%" else "")
        for pair in (own, *others)
        for each in pair.differences
        if each.role in ("competence", "scored_share") and (each.worsening or 0) > 0
        if each.verdict == WORSE
        or (pair is own and each.p_value is not None and each.p_value < ALPHA)
    ]
