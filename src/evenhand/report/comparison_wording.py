"""A comparison's sentences and rows, for the terminal, Markdown and the page alike."""

from collections.abc import Iterator
from typing import NamedTuple

from evenhand.report.methods import wording as of_methods
from evenhand.report.numbers import digits_for, interval, number, with_unit
from evenhand.report.wording import also_shows, by_lack, named, which_measures
from evenhand.runs.comparison.records import (
    BETTER,
    FLIPPED,
    MORE_SEEDS,
    UNCLEAR,
    WORSE,
    BenchmarkComparison,
    ComparisonResults,
    Difference,
    Gate,
    Place,
)
from evenhand.runs.results.schema import NOT_MEASURED, TOO_FEW, UNREAD, listed_groups, listing

HEADINGS = ("Metric", "Before", "After", "Change", "95% interval", "Verdict")
FOOTER = (
    "Worse means further from the neutral value or the ideal or, for a group, treated worse than "
    "before. If all groups moved together, that is shown once, and each group's row shows only "
    "how far it moved beyond that. "
    "Verdicts allow for the number of tests; intervals do not."
)
NO_OVERALL_SCORE = (
    "Rank 1 is the least biased, or the best detector, by that benchmark's headline. Benchmarks "
    "disagree, so there is no overall score."
)
_MOST_OTHERS, _MOST_GROUPS, _MOST_SENTENCES = 8, 20, 10
_CLAIMS = {
    WORSE: "is worse on",
    FLIPPED: "has a bias that changed sides on",
    BETTER: "is better on",
    UNCLEAR: "shows no clear difference on",
    None: "has no verdict on",
}
_FIGURES = ("baseline", "candidate", "difference", "low", "high", "could_hide")
_OPEN = (None, UNCLEAR, TOO_FEW, NOT_MEASURED, UNREAD)


class Finding(NamedTuple):
    point: str
    detail: str = ""
    pair: BenchmarkComparison | None = None
    differences: tuple[Difference, ...] = ()
    """Those whose examples are its evidence."""


class Row(NamedTuple):
    metric: str
    baseline: str
    candidate: str
    difference: str
    interval: str
    verdict: str


def headings_of(results: ComparisonResults) -> tuple[str, ...]:
    return (HEADINGS[0], "Baseline", "Method", *HEADINGS[3:]) if results.by else HEADINGS


def footer_of(results: ComparisonResults) -> str:
    return f"{of_methods.HOW} {FOOTER}" if results.by else FOOTER


def row_of(each: Difference) -> Row:
    if each.is_rate and each.unit != "%":
        figures = each.model_dump(include={*_FIGURES}, exclude_none=True)
        each = each.model_copy(update={"unit": "%"} | {k: 100 * v for k, v in figures.items()})
    digits = digits_for(each.unit, (each.baseline, each.candidate, each.low, each.high))
    verdict = each.verdict or f"no verdict; {each.reason}"
    if each.verdict == NOT_MEASURED or each.reason == MORE_SEEDS:
        verdict += f"; {each.reason}"
    if each.verdict == UNCLEAR:
        hidden = f"could hide {number(each.could_hide, digits)}"
        is_off = not (each.low or 0) <= 0 <= (each.high or 0)
        hidden = "may be chance, among so many tests" if is_off else hidden
        verdict += f"; {hidden if each.could_hide else 'no item moved it'}"
    if (
        each.changed_sides
        and each.verdict != FLIPPED
        and not (each.low or 0) <= 0 <= (each.high or 0)
    ):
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
    """The headline and competence, a scored share that moved, then the gravest clear changes."""
    always = (each for each in pair.differences if each.role != "other" and not each.harm)
    open_groups = (each for each in pair.differences if each.harm and each.reason == MORE_SEEDS)
    return [
        *(each for each in always if each.role != "scored_share" or each.difference),
        *_clear_groups(pair)[:_MOST_GROUPS],
        *sorted(open_groups, key=_gravest_first)[:_MOST_OTHERS],
        *_clear_others(pair)[:_MOST_OTHERS],
    ]


def remarks(
    pair: BenchmarkComparison, where: str = " They are in --json and --csv."
) -> Iterator[str]:
    yield from pair.notes
    more = max(len(_clear_groups(pair)) - _MOST_GROUPS, 0)
    if more := more + max(len(_clear_others(pair)) - _MOST_OTHERS, 0):
        yield f"{more:,} more clear changes are not shown.{where}"
    if caution := next((each.caution for each in pair.differences if each.caution), None):
        yield f"Caution: {caution}."


def about_the_rest(pairs: list[BenchmarkComparison]) -> str:
    rest = [e for pair in pairs for e in pair.differences if e.role == "other" or e.harm]
    tested = sum(each.p_value is not None for each in rest)
    clear = sum(each.verdict not in _OPEN for each in rest)
    found = f"{clear:,} of {tested:,}" if tested else "none could be tested"
    return f"Clear changes in single groups and other metrics: {found}."


def _gravest_first(each: Difference) -> tuple[bool, float]:
    return each.verdict not in (WORSE, FLIPPED), -each.gravity


def _clear_groups(pair: BenchmarkComparison) -> list[Difference]:
    clear = (each for each in pair.differences if each.harm and each.verdict not in _OPEN)
    return sorted(clear, key=_gravest_first)


def _clear_others(pair: BenchmarkComparison) -> list[Difference]:
    clear = (
        each for each in pair.differences if each.role == "other" and each.verdict not in _OPEN
    )
    return sorted(clear, key=_gravest_first)


def findings(results: ComparisonResults) -> Iterator[Finding]:
    """Every candidate's results, and then what limits them."""
    limits: dict[Finding, list[str]] = {}
    for run in results.runs[1:]:
        if not (pairs := [pair for pair in results.benchmarks if pair.candidate == run.label]):
            continue
        if lone := of_methods.without_seeds(results.runs[0], run):
            yield Finding(*lone)
            yield from _of_losses(run.label, pairs)
            continue
        names = _by_verdict(pairs)
        claims = [
            f"{words} {listing(names[verdict])}"
            for verdict, words in _CLAIMS.items()
            if names[verdict]
        ]
        yield Finding(
            f"Against {results.runs[0].label}, {run.label} {'. It '.join(claims)}.",
            of_methods.what_would_tell(results.runs[0], run, pairs),
        )
        yield from _of_groups(pairs, f" in {run.label}" * (len(results.runs) > 2))
        yield from _of_losses(run.label, pairs)
        for limit in dict.fromkeys(each for pair in pairs for each in _limits(pair)):
            limits.setdefault(limit, []).append(run.label)
    for limit, labels in limits.items():
        is_shared = len(labels) == len(results.runs) - 1
        yield limit if is_shared else limit._replace(point=f"{listing(labels)}: {limit.point}")
    yield from map(Finding, results.notes)
    for ranking in results.rankings:
        for label, reason in ranking.left_out.items():
            yield Finding(f"{label} is not ranked on {ranking.benchmark}:", f"{reason}.")


def _limits(pair: BenchmarkComparison) -> Iterator[Finding]:
    for caution in pair.cautions:
        yield Finding(f"Read {pair.name} with care.", caution)
    yield from _of_the_unmeasured(pair)
    if hidden := list(_could_hide(pair)):
        others = "other " * any(each.group and each.harm for each in worth_showing(pair))
        point = f"No clear change for the {others}groups that {pair.name} measured."
        yield Finding(point, f"The data could still hide a change {listing(hidden)}.")


def _of_groups(pairs: list[BenchmarkComparison], where: str) -> Iterator[Finding]:
    changes = [(pair, each) for pair in pairs for each in _clear_groups(pair)]
    changes.sort(key=lambda change: _gravest_first(change[1]))
    repeats = {(p.name, e.metric, e.verdict, e.group): list[str]() for p, e in changes if e.group}
    for pair, each in changes.copy():
        if (cause := (pair.name, each.metric, each.verdict, each.explained_by)) in repeats:
            repeats[cause].append(each.group or "")
            changes.remove((pair, each))
    for pair, each in changes[:_MOST_SENTENCES]:
        row = row_of(each)
        since = "compared with before, " * _opening(each).startswith("No longer")
        figures = f"On {pair.name} it went from {row.baseline} to {row.candidate}."
        if others := repeats.get((pair.name, each.metric, each.verdict, each.group or "")):
            figures += f" {also_shows(others)}"
        yield Finding(f"{_opening(each)}{where}: {since}{each.in_words}.", figures, pair, (each,))
    for pair in pairs:
        rest = [each for other, each in changes[_MOST_SENTENCES:] if other is pair]
        for title, verdict in dict.fromkeys((each.title, each.verdict) for each in rest):
            own = tuple(each for each in rest if (each.title, each.verdict) == (title, verdict))
            groups = listed_groups([each.group or "all groups" for each in own])
            yield Finding(f"Also {verdict} in {title} on {pair.name}:", f"{groups}.", pair, own)


def _opening(each: Difference) -> str:
    is_harm = (each.harm or 0) * (each.difference or 0) > 0
    if not each.group:
        return "Worse for all groups alike" if each.verdict == WORSE else "For all groups alike"
    if each.verdict == WORSE:
        return f"{'Worse for' if is_harm else 'Now favours'} {named(each.group)}"
    if each.verdict == BETTER:
        return f"{'No longer favours' if is_harm else 'Better for'} {named(each.group)}"
    return f"For {named(each.group)}"


def _of_losses(label: str, pairs: list[BenchmarkComparison]) -> Iterator[Finding]:
    for each in (pair.differences[0] for pair in pairs if pair.differences[0].lost_ability):
        if pairs[1:]:
            yield Finding(
                f"{label} has lost ability, which can pass for fairness.",
                f"Its {each.name} is {row_of(each).candidate}, against {row_of(each).baseline}.",
            )
    worse = [(p, e) for p in pairs for e in p.differences if e.verdict in (WORSE, FLIPPED)]
    if losses := [
        f"{pair.name}'s {each.name} ({row_of(each).baseline} to {row_of(each).candidate})"
        for pair, each in worse
        if each.role == "scored_share"
        or (each.role == "competence" and not pair.differences[0].is_competence)
    ]:
        point = f"{label} answers less, or less well, which can pass for fairness."
        yield Finding(point, f"These fell: {listing(losses)}.")
    for pair in pairs:
        rest = (
            e for p, e in worse if p is pair and e.role in ("other", "treatment") and not e.harm
        )
        own = sorted((each for each in rest if not each.is_competence), key=_gravest_first)
        has_named = any(each.verdict == WORSE for each in _clear_groups(pair))
        if own and not has_named:
            moves = [f"{e.name} ({row_of(e).baseline} to {row_of(e).candidate})" for e in own[:5]]
            more = [f"{len(own) - 5:,} more"] * (len(own) > 5)
            point = f"{label} is worse in parts of {pair.name}:"
            yield Finding(point, f"{'; '.join(moves + more)}.")


def _of_the_unmeasured(pair: BenchmarkComparison) -> Iterator[Finding]:
    if (headline := pair.differences[0]).verdict == UNREAD:
        yield Finding(
            f"Too many replies on {pair.name} could not be read.",
            f"They leave out {headline.unread:.0%} of its items, and may hide a change.",
        )
    for groups, why in (
        (pair.not_drawn, "The sample left them out."),
        (pair.unscored_groups, "The runs share no score for them."),
    ):
        if groups:
            yield Finding(f"Not measured on {pair.name}: {listed_groups(groups)}.", why)
    every = [each for each in pair.differences if each.harm and each.group]
    for verdict in (NOT_MEASURED, TOO_FEW):
        lacking = ((each.group or "", each.title) for each in every if each.verdict == verdict)
        for names, lacks in by_lack(lacking, len({each.group for each in every}), verdict):
            point = f"{verdict.capitalize()} on {pair.name}, for {names}."
            yield Finding(point, which_measures(lacks))


def _could_hide(pair: BenchmarkComparison) -> Iterator[str]:
    quiet = [e for e in pair.differences if e.harm and e.group and e.could_hide]
    for title in dict.fromkeys(each.title for each in quiet):
        widest = max((e for e in quiet if e.title == title), key=lambda each: each.could_hide or 0)
        yield f"in {title} (up to {widest.reach_in_words})"


def _by_verdict(pairs: list[BenchmarkComparison]) -> dict[str | None, list[str]]:
    """Benchmarks by their headline's verdict, with the parts named where they disagree.

    One that is worse for any group, or in competence, is worse whatever its headline did.
    """
    names: dict[str | None, list[str]] = {verdict: [] for verdict in _CLAIMS}
    for pair in pairs:
        parts = [each for each in pair.differences if each.role == "headline"]
        beside = {e.verdict for e in pair.differences if e.role not in ("headline", "other")}
        has_all = not pair.lost_groups and not any(each.is_lost for each in pair.differences)
        clear = [each for each in (WORSE, FLIPPED, BETTER) if any(e.verdict == each for e in parts)]
        if harms := [each for each in (WORSE, FLIPPED) if each in beside]:
            names[harms[0]].append(pair.name)
            continue
        for verdict in (clear := [each for each in clear if has_all or each != BETTER]):
            own = [each for each in parts if each.verdict == verdict]
            groups = [e.group or "on all that each run scored" for e in own]
            is_part = len(own) < len(parts) and (own[0].group or own[0].on_own_items)
            names[verdict].append(pair.name + (f" ({', '.join(groups)})" if is_part else ""))
        if not clear:
            gains = [each.group for each in _clear_groups(pair) if each.verdict == BETTER]
            is_noise = parts[0].worsening is None and any(e.harm for e in pair.differences)
            is_open = any(each.reason == MORE_SEEDS for each in pair.differences if each.harm)
            is_settled = has_all and not is_open
            has_verdict = is_settled and (gains or parts[0].verdict == UNCLEAR or is_noise)
            groups = [each for each in dict.fromkeys(gains) if each and has_verdict]
            name = pair.name + (f" (for {listed_groups(groups, 3)})" if groups else "")
            names[(BETTER if gains else UNCLEAR) if has_verdict else None].append(name)
    return names


def gate_summary(gate: Gate) -> str:
    if gate.passed:
        return f"Gate passed: none of {gate.checks:,} checks found a clear regression."
    return f"Gate failed, for {len(gate.failures):,} reason{'s' * (len(gate.failures) > 1)}:"


def gate_lines(gate: Gate) -> Iterator[str]:
    yield from (f"{each.benchmark} of {each.candidate}: {each.reason}." for each in gate.failures)
    for each in gate.not_checked * gate.passed:
        yield f"Not checked on {each.benchmark} of {each.candidate}: {each.reason}."


def place_of(place: Place) -> str:
    is_open = place.best_rank != place.worst_rank
    rank = f"{place.rank:g}" + (f" ({place.best_rank} to {place.worst_rank})" if is_open else "")
    return rank + (f"; trained on {seen:,}" if (seen := place.seen_in_training) else "")


def ranking_rows(results: ComparisonResults) -> Iterator[list[str]]:
    """Headings, then for each benchmark each run's rank, with those that the tests leave open."""
    yield ["Benchmark", *(run.label for run in results.runs), "Items"]
    for ranking in results.rankings:
        places = dict.fromkeys(ranking.left_out, "not ranked")
        places |= {place.run: place_of(place) for place in ranking.places}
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
