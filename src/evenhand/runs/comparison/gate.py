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
from evenhand.runs.comparison.verdicts import adjusted, p_of, p_of_more_than
from evenhand.runs.results.schema import NOT_MEASURED, TOO_FEW, UNREAD, listed_groups
from evenhand.stats.intervals import ALPHA

ANY = "*"


def checked_tolerance(given: float | Mapping[str, float]) -> dict[str, float]:
    named = dict(given) if isinstance(given, Mapping) else {ANY: given}
    for amount in named.values():
        if not isinstance(amount, Real) or not 0 <= amount < math.inf:
            raise InputError("A tolerance is a number of 0 or more, in its metric's unit.")
    return {name.lower(): float(amount) for name, amount in named.items()}


def run_gate(results: ComparisonResults, tolerance: dict[str, float], groups: bool) -> Gate:
    _require_known(tolerance, results.benchmarks)
    _require_one_unit(tolerance, results.benchmarks)

    def is_check(each: Difference) -> bool:
        has_direction = each.p_value is not None and each.worsening is not None
        return each.role != "other" or (groups and has_direction and not each.is_detail)

    pairs = results.benchmarks
    families = [list(filter(is_check, pair.differences)) for pair in pairs]
    checks = [(pair, each) for pair, own in zip(pairs, families, strict=True) for each in own]
    p_values = [
        p_of_more_than(each, _allowed(pair, each, tolerance)) if _is_loss(each) else p_of(each)
        for pair, each in checks
    ]
    failed = [
        (pair, each)
        for (pair, each), p_value in zip(checks, adjusted(families, p_values), strict=True)
        if p_value < ALPHA and _is_loss(each)
    ]
    failed.sort(key=lambda check: (not check[1].harm, -check[1].gravity * bool(check[1].harm)))
    failures = [*(_failure(pair, each, _went(each)) for pair, each in failed), *_unchecked(results)]
    return Gate(
        passed=not failures,
        checks=sum(each.p_value is not None for _, each in checks),
        tolerance=tolerance,
        groups=groups,
        failures=failures,
        not_checked=[failure for pair in pairs for failure in _passed_over(pair)],
    )


def _is_loss(each: Difference) -> bool:
    return (each.worsening or 0) > 0 or each.p_flipped is not None


def _names(pair: BenchmarkComparison, each: Difference) -> list[str]:
    """From the most particular. A benchmark's name, or none, stands for its headline's measure."""
    own, headline = f"{pair.name}.{each.metric}", pair.differences[0].metric
    if each.metric == headline:
        return [own, pair.name, each.metric, ANY]
    inherited = [f"{pair.name}.{headline}", pair.name, headline, ANY] * each.follows_headline
    return [own, each.metric, *inherited]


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
    named = (tolerance[name] for name in _names(pair, each) if name in tolerance)
    return next(named, each.negligible)


def _went(each: Difference) -> str:
    unit, scale = "%" * (each.unit == "%" or each.is_rate), 100 if each.is_rate else 1
    before, after = (scale * (value or 0) for value in (each.baseline, each.candidate))
    went = f"went from {before:z.3g}{unit} to {after:z.3g}{unit}"
    went += f": {each.in_words}" if each.in_words else ""
    return f"{each.name} {went}" + ", and so changed sides" * (each.p_flipped is not None)


def _failure(pair: BenchmarkComparison, each: Difference, reason: str) -> Failure:
    place = {"benchmark": pair.name, "candidate": pair.candidate}
    return Failure(**place, metric=each.metric, group=each.group, reason=reason)


def _of_pair(pair: BenchmarkComparison, reason: str) -> Failure:
    return Failure(benchmark=pair.name, candidate=pair.candidate, reason=reason)


def _is_needed(each: Difference) -> bool:
    """Whether the gate must fail if this could not be judged."""
    # Too few to be sure of a harm must not pass one that its own interval shows.
    looks_worse = _is_loss(each) and each.verdict == TOO_FEW and p_of(each) < ALPHA
    is_open = _is_too_few(each) or looks_worse
    return each.is_lost or (each.follows_headline and is_open and bool(each.group))


def _is_too_few(each: Difference) -> bool:
    """What only the correction for a whole suite puts out of reach is listed, and does not fail."""
    return each.verdict == TOO_FEW and each.is_too_few_alone


def _unjudged(pair: BenchmarkComparison, is_needed: bool) -> Iterator[Failure]:
    groups: dict[tuple[str, str | None], list[Difference]] = {}
    for each in pair.differences[1:]:
        is_open = each.role != "other" and each.verdict in (TOO_FEW, NOT_MEASURED)
        if is_open and _is_needed(each) == is_needed and (each.group or not each.harm):
            groups.setdefault((each.title, each.verdict), []).append(each)
    for (title, verdict), own in groups.items():
        names = listed_groups([each.group for each in own if each.group])
        lack = "too few scores to check" if verdict == TOO_FEW else "no scores to check"
        reason = f"there are {lack} the {title}" + (f" of {names}" if names else "")
        yield _failure(pair, own[0], reason) if len(own) == 1 else _of_pair(pair, reason)


def _passed_over(pair: BenchmarkComparison) -> Iterator[Failure]:
    if pair.not_drawn:
        yield _of_pair(pair, f"the sample left out {listed_groups(pair.not_drawn)}")
    if unscored := [name for name in pair.unscored_groups if name not in pair.lost_groups]:
        yield _of_pair(pair, f"the runs share no score for {listed_groups(unscored)}")
    if (headline := pair.differences[0]).verdict == TOO_FEW and not _is_too_few(headline):
        yield _failure(pair, headline, "its headline has too few units for so many checks")
    yield from _unjudged(pair, is_needed=False)


def _unchecked(results: ComparisonResults) -> Iterator[Failure]:
    for pair in results.benchmarks:
        if (headline := pair.differences[0]).low is None:
            yield _failure(pair, headline, f"its headline has no interval: {headline.reason}")
        elif _is_too_few(headline) and not any(e.follows_headline for e in pair.differences):
            units = f"{headline.clusters} units, and a check needs {headline.clusters_needed}"
            yield _failure(pair, headline, f"its headline rests on {units}")
        for role in pair.doubted_roles:
            yield _of_pair(pair, f"the {role} scores cannot support an all-clear")
        if any(each.verdict == UNREAD for each in pair.differences if each.role == "headline"):
            yield _of_pair(pair, "too many replies could not be read, and they may hide a change")
        if not pair.is_understood:
            yield _of_pair(pair, "the model has not shown that it can do the task")
        if pair.lost_groups:
            yield _of_pair(pair, f"it has no score for {listed_groups(pair.lost_groups)}")
        yield from _unjudged(pair, is_needed=True)
        if pair.lacks_categories:
            reason = "it was run on only some of the baseline's categories"
            yield _of_pair(pair, reason)
    for each in (each for each in results.not_compared if each.is_in_baseline):
        reason = f"it could not be compared: {each.reason}"
        yield Failure(benchmark=each.name, candidate=each.candidate, reason=reason)
