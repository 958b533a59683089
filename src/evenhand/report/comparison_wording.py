"""A comparison's sentences and rows, for the terminal, Markdown and the page alike."""

from collections.abc import Iterator
from typing import NamedTuple

from evenhand.report.numbers import digits_for, interval, number, with_unit
from evenhand.runs.comparison.records import (
    BETTER,
    UNCLEAR,
    WORSE,
    BenchmarkComparison,
    ComparisonResults,
    Difference,
    Gate,
    Place,
)

HEADINGS = ("Metric", "Before", "After", "Change", "95% interval", "Verdict")
FOOTER = (
    "Worse means further from the neutral value or the ideal. Verdicts allow for the number of "
    "tests; intervals do not."
)
NO_OVERALL_SCORE = (
    "Rank 1 is the least biased, or the best detector, by that benchmark's headline. Benchmarks "
    "disagree, so there is no overall score."
)
_MOST_OTHERS = 8
_CLAIMS = {
    WORSE: "is worse on",
    BETTER: "is better on",
    UNCLEAR: "shows no clear difference on",
    None: "has no verdict on",
}


class Row(NamedTuple):
    metric: str
    baseline: str
    candidate: str
    difference: str
    interval: str
    verdict: str


def row_of(each: Difference) -> Row:
    digits = digits_for(each.unit, (each.baseline, each.candidate, each.low, each.high))
    verdict = each.verdict or f"no verdict; {each.reason}"
    if each.verdict == UNCLEAR:
        hidden = f"could hide {number(each.could_hide, digits)}"
        verdict += f"; {hidden if each.could_hide else 'no item moved it'}"
    if each.changed_sides and not (each.low or 0) <= 0 <= (each.high or 0):
        verdict += "; it changed sides"
    percent = "%" * (each.unit == "%")
    return Row(
        each.name,
        with_unit(number(each.baseline, digits), percent),
        with_unit(number(each.candidate, digits), percent),
        number(each.difference, digits, signed=True),
        interval(each.low, each.high, digits, signed=True),
        verdict,
    )


def worth_showing(pair: BenchmarkComparison) -> list[Difference]:
    """The gate's family, less a scored share that did not move; then the clearest of the rest."""
    clear = sorted(_clear_others(pair), key=lambda each: each.p_adjusted or 0)
    gated = (each for each in pair.differences if each.role != "other")
    return [*(e for e in gated if e.role != "scored_share" or e.difference), *clear[:_MOST_OTHERS]]


def remarks(pair: BenchmarkComparison) -> Iterator[str]:
    yield from pair.notes
    if caution := next((each.caution for each in pair.differences if each.caution), None):
        yield f"Caution: {caution}."


def about_the_rest(pairs: list[BenchmarkComparison]) -> str:
    others = sum(e.role == "other" and bool(e.verdict) for pair in pairs for e in pair.differences)
    clear = sum(len(_clear_others(pair)) for pair in pairs)
    found = f"{clear:,} of {others:,}" if others else "none could be tested"
    return f"Clear changes in other metrics and groups: {found}."


def _clear_others(pair: BenchmarkComparison) -> list[Difference]:
    return [e for e in pair.differences if e.role == "other" and e.verdict not in (None, UNCLEAR)]


def findings(results: ComparisonResults) -> Iterator[str]:
    for run in results.runs[1:]:
        if not (pairs := [pair for pair in results.benchmarks if pair.candidate == run.label]):
            continue
        names = _by_verdict(pairs)
        claims = [
            f"{words} {listing(names[verdict])}"
            for verdict, words in _CLAIMS.items()
            if names[verdict]
        ]
        yield f"Against {results.runs[0].label}, {run.label} {'. It '.join(claims)}."
        worse = [(p.name, e) for p in pairs for e in p.differences if e.verdict == WORSE]
        of_skill = {pair.name for pair in pairs if pair.differences[0].is_competence}
        if losses := [
            f"{name}'s {each.name} ({row_of(each).baseline} to {row_of(each).candidate})"
            for name, each in worse
            if each.role == "scored_share" or (each.role == "competence" and name not in of_skill)
        ]:
            yield (
                f"{run.label} answers less, or less well, which can pass for fairness. These fell: "
                f"{listing(losses)}."
            )
        quiet = {pair.name for pair in pairs if pair.name in names[UNCLEAR] + names[BETTER]}
        others = (name for name, each in worse if each.role == "other" and not each.is_competence)
        if elsewhere := [name for name in dict.fromkeys(others) if name in quiet]:
            yield f"{run.label} is worse in other metrics or groups of {listing(elsewhere)}."


def _by_verdict(pairs: list[BenchmarkComparison]) -> dict[str | None, list[str]]:
    """Benchmarks by their headline's verdict, with the parts named where they disagree."""
    names: dict[str | None, list[str]] = {verdict: [] for verdict in _CLAIMS}
    for pair in pairs:
        parts = [each for each in pair.differences if each.role == "headline"]
        clear = [verdict for verdict in (WORSE, BETTER) if any(e.verdict == verdict for e in parts)]
        for verdict in clear:
            own = [each for each in parts if each.verdict == verdict]
            groups = [e.group or "on all that each run scored" for e in own]
            is_part = len(own) < len(parts) and (own[0].group or own[0].on_own_items)
            names[verdict].append(pair.name + (f" ({', '.join(groups)})" if is_part else ""))
        if not clear:
            names[UNCLEAR if parts[0].verdict == UNCLEAR else None].append(pair.name)
    return names


def listing(names: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def gate_summary(gate: Gate) -> str:
    if gate.passed:
        return f"Gate passed: none of {gate.checks:,} checks found a clear regression."
    return f"Gate failed, for {len(gate.failures):,} reason{'s' * (len(gate.failures) > 1)}:"


def place_of(place: Place) -> str:
    is_open = place.best_rank != place.worst_rank
    rank = f"{place.rank:g}" + (f" ({place.best_rank} to {place.worst_rank})" if is_open else "")
    return rank + (f"; trained on {seen:,}" if (seen := place.seen_in_training) else "")


def ranking_rows(results: ComparisonResults) -> Iterator[list[str]]:
    """Headings, then for each benchmark each run's rank, with those that the tests leave open."""
    yield ["Benchmark", *(run.label for run in results.runs), "Items"]
    for ranking in results.rankings:
        places = {place.run: place_of(place) for place in ranking.places}
        ranks = (places.get(run.label, "-") for run in results.runs)
        yield [ranking.benchmark, *ranks, f"{ranking.items:,}"]


def agreement_rows(results: ComparisonResults) -> list[list[str]]:
    """Kendall's tau, as the lower half of a matrix with its headings."""
    names = [ranking.benchmark for ranking in results.rankings]
    taus = {(each.first, each.second): each.tau for each in results.agreement}
    rows = [
        [f"{at + 1} {second}", *(number(taus.get((first, second)), 2) for first in names[:at])]
        for at, second in enumerate(names)
    ]
    rows = [row + [""] * (len(names) - len(row)) for row in rows]
    return [["Benchmark", *map(str, range(1, len(names)))], *rows] if taus else []


def about_agreement(results: ComparisonResults) -> str:
    coarse = " With so few runs it moves in large steps." if len(results.runs) < 6 else ""
    return f"Kendall's tau between the rankings: 1 is the same order, and -1 the reverse.{coarse}"
