"""Passes a candidate unless it is clearly worse, or cannot be checked."""

import math
from collections.abc import Iterator, Mapping, Sequence
from numbers import Real

from evenhand.errors import InputError, did_you_mean
from evenhand.runs.comparison.records import (
    BenchmarkComparison,
    ComparisonResults,
    Difference,
    Failure,
    Gate,
)
from evenhand.stats.hypothesis_tests import holm
from evenhand.stats.intervals import ALPHA
from evenhand.stats.paired import p_beyond

ANY = "*"
Check = tuple[BenchmarkComparison, Difference]


def checked_tolerance(given: float | Mapping[str, float]) -> dict[str, float]:
    named = dict(given) if isinstance(given, Mapping) else {ANY: given}
    for amount in named.values():
        if not isinstance(amount, Real) or not 0 <= amount < math.inf:
            raise InputError("A tolerance is a number of 0 or more, in its metric's unit.")
    return {name.lower(): float(amount) for name, amount in named.items()}


def run_gate(results: ComparisonResults, tolerance: dict[str, float], groups: bool) -> Gate:
    checks = [
        (pair, each)
        for pair in results.benchmarks
        for each in pair.differences
        if each.p_value is not None and each.worsening is not None
        if each.role != "other" or (groups and not each.is_detail)
    ]
    _require_known(tolerance, results.benchmarks)
    _require_one_unit(tolerance, results.benchmarks)
    p_values = holm([_p_value(each, _allowed(pair, each, tolerance)) for pair, each in checks])
    failures = [
        _failure(pair, each, _went(each))
        for (pair, each), p_value in zip(checks, p_values, strict=True)
        if p_value < ALPHA
    ]
    failures += _unchecked(results)
    return Gate(
        passed=not failures,
        checks=len(checks),
        tolerance=tolerance,
        groups=groups,
        failures=failures,
    )


def _names(pair: BenchmarkComparison, each: Difference) -> list[str]:
    """From the most particular. A benchmark's name, or none, stands for the headline metric."""
    own, is_headline = f"{pair.name}.{each.metric}", each.metric == pair.differences[0].metric
    return [own, pair.name, each.metric, ANY] if is_headline else [own, each.metric]


def _require_one_unit(tolerance: Mapping[str, float], pairs: Sequence[BenchmarkComparison]) -> None:
    """Two points of a percentage would switch off the check of a share, or of a figure in nats."""
    if not tolerance.get(ANY):
        return
    heads = {pair.name: pair.differences[0] for pair in pairs if pair.name not in tolerance}
    scales = {(each.unit, each.widest or name) for name, each in heads.items()}
    if len(scales) > 1 or any(tolerance[ANY] >= (e.widest or math.inf) for e in heads.values()):
        raise InputError(
            f"A tolerance of {tolerance[ANY]:g} does not fit the units of the headlines of "
            f"{', '.join(heads)}. Name what it is for, as in --tolerance {next(iter(heads))}=X."
        )


def _require_known(tolerance: Mapping[str, float], pairs: Sequence[BenchmarkComparison]) -> None:
    known = {name for pair in pairs for each in pair.differences for name in _names(pair, each)}
    if unknown := [name for name in tolerance if name not in known]:
        raise InputError(
            f"--tolerance names '{unknown[0]}', which is no benchmark or metric of these runs."
            + did_you_mean(unknown[0], known)
        )


def _allowed(pair: BenchmarkComparison, each: Difference, tolerance: Mapping[str, float]) -> float:
    return next((tolerance[name] for name in _names(pair, each) if name in tolerance), 0)


def _p_value(each: Difference, allowed: float) -> float:
    assert each.p_value is not None and each.worsening is not None
    if each.worsening <= allowed:
        return 1
    if not allowed:
        return each.p_value
    value = each.difference or 0
    reach = value - (each.low or 0) if value > 0 else (each.high or 0) - value
    return max(each.p_value, p_beyond(each.worsening - allowed, reach, each.clusters))


def _went(each: Difference) -> str:
    unit = "%" if each.unit == "%" else ""
    return f"{each.name} went from {each.baseline:.3g}{unit} to {each.candidate:.3g}{unit}"


def _failure(pair: BenchmarkComparison, each: Difference, reason: str) -> Failure:
    place = {"benchmark": pair.name, "candidate": pair.candidate}
    return Failure(**place, metric=each.metric, group=each.group, reason=reason)


def _unchecked(results: ComparisonResults) -> Iterator[Failure]:
    for pair in results.benchmarks:
        if (headline := pair.differences[0]).low is None:
            yield _failure(pair, headline, f"its headline has no interval: {headline.reason}")
        if pair.lacks_categories:
            reason = "it was run on only some of the baseline's categories"
            yield Failure(benchmark=pair.name, candidate=pair.candidate, reason=reason)
    for each in (each for each in results.not_compared if each.is_in_baseline):
        reason = f"it could not be compared: {each.reason}"
        yield Failure(benchmark=each.name, candidate=each.candidate, reason=reason)
