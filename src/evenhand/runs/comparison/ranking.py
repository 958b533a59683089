"""Ranks three or more runs on each benchmark's headline, and sets the rankings side by side."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import pandas as pd

from evenhand.benchmarks.base.benchmark import Benchmark
from evenhand.runs.comparison.differences import headline_difference
from evenhand.runs.comparison.matching import Shared, what_differs
from evenhand.runs.comparison.records import UNCLEAR, Agreement, BenchmarkComparison, Place, Ranking
from evenhand.runs.definitions.finding import Reader
from evenhand.runs.results.estimates import grouping
from evenhand.runs.results.saved import SavedRun
from evenhand.runs.results.schema import (
    NOT_UNDERSTOOD,
    TOO_FEW,
    UNREAD,
    BenchmarkResult,
    listed_groups,
)
from evenhand.stats.hypothesis_tests import holm, kendall_tau
from evenhand.stats.intervals import ALPHA

FEWEST_RANKED = 3
_NO_ALL_CLEAR: dict[str | None, str] = {
    UNREAD: "too many of its replies could not be read",
    NOT_UNDERSTOOD: "it has not shown that it can do the task",
}
"""Such a run's score is near neutral, and would come first."""


def rank(
    reader: Reader, results: Mapping[str, BenchmarkResult], tables: Mapping[str, pd.DataFrame]
) -> Ranking:
    """On the items that all the ranked runs scored."""
    result = next(iter(results.values()))
    headline = result.metrics[0]
    name = ", ".join(filter(None, (result.key, result.setting, result.estimates[0].group)))
    blank = Ranking(
        benchmark=name, metric=headline.title, unit=headline.unit, items=0, places=[], left_out={}
    )
    found = reader.attempt(lambda variant: _ranked(blank, variant, results, tables))
    if isinstance(found, str):
        return blank.model_copy(update={"left_out": dict.fromkeys(tables, found)})
    return found


def _ranked(
    blank: Ranking,
    variant: Benchmark,
    results: Mapping[str, BenchmarkResult],
    tables: Mapping[str, pd.DataFrame],
) -> Ranking:
    heads = {label: each.estimates[0] for label, each in results.items()}
    left_out = {k: _NO_ALL_CLEAR[e.verdict] for k, e in heads.items() if e.verdict in _NO_ALL_CLEAR}
    left_out |= _unfit(variant, tables)
    ranking = blank.model_copy(update={"left_out": left_out})
    labels = [label for label in tables if label not in left_out]
    if len(labels) < 2:
        return ranking
    shared = Shared.of(variant, [tables[label] for label in labels])
    pairs, found = list(combinations(range(len(labels)), 2)), []
    for a, b in pairs:
        asked, scored = ([rows[a], rows[b]] for rows in (shared.asked, shared.scored))
        two = Shared(asked, scored, shared.is_whole)
        each = headline_difference(variant, two, next(iter(heads.values())))
        if each is None or each.worsening is None:
            reason = each.reason if each and each.reason else "the headline has no good direction"
            return ranking.model_copy(update={"left_out": left_out | dict.fromkeys(labels, reason)})
        found.append(each)
    with_first = found[: len(labels) - 1]
    values = [with_first[0].baseline, *(each.candidate for each in with_first)]
    ranks = pd.Series([0, *(each.worsening for each in with_first)]).round(9).rank()
    behind: dict[str, list[str]] = {label: [] for label in labels}
    p_values = holm([1 if each.p_value is None else each.p_value for each in found])
    for (a, b), each, p_value in zip(pairs, found, p_values, strict=True):
        if p_value < ALPHA and each.worsening:
            better, worse = (a, b) if each.worsening > 0 else (b, a)
            behind[labels[worse]].append(labels[better])
    places = [
        Place(run=label, value=value or 0, rank=own, **_open_ranks(label, behind))
        for label, value, own in zip(labels, values, ranks, strict=True)
    ]
    places.sort(key=lambda place: place.rank)
    return ranking.model_copy(update={"items": len(shared.scored[0]), "places": places})


def _open_ranks(run: str, behind: Mapping[str, list[str]]) -> dict[str, Any]:
    worst = len(behind) - sum(run in each for each in behind.values())
    return {"behind": behind[run], "best_rank": 1 + len(behind[run]), "worst_rank": worst}


def held_to_verdicts(ranking: Ranking, pairs: Sequence[BenchmarkComparison]) -> Ranking:
    """Verdicts allow for more tests than a ranking does. It must not part what they could not."""
    unclear = [
        {pair.baseline, pair.candidate}
        for pair in pairs
        if pair.name == ranking.benchmark.partition(", ")[0]
        if pair.differences[0].verdict in (UNCLEAR, TOO_FEW, UNREAD)
    ]
    behind = {
        place.run: [other for other in place.behind if {place.run, other} not in unclear]
        for place in ranking.places
    }
    places = [each.model_copy(update=_open_ranks(each.run, behind)) for each in ranking.places]
    return ranking.model_copy(update={"places": places})


def _unfit(variant: Benchmark, tables: Mapping[str, pd.DataFrame]) -> Iterator[tuple[str, str]]:
    """A run that lacks some groups would take them out of every run's score, or flatter its own."""
    scored = {label: items[items["outcome"] == "scored"] for label, items in tables.items()}
    groups = {
        label: {
            f"{column}/{name}"
            for column in grouping(variant, rows)
            for name in rows[column].unique()
        }
        for label, rows in scored.items()
    }
    fit = [label for label, items in tables.items() if 2 * len(scored[label]) >= len(items)]
    every = set[str]().union(*(groups[label] for label in fit))
    for label in tables:
        lacking = sorted(every - groups[label])
        categories = [name for name in lacking if name.partition("/")[0] in variant.categories]
        is_swapped = bool(variant.metrics[0].summarises) or "identity" in variant.compared
        if label not in fit:
            yield label, "it scored under half of its items"
        elif lacking := categories or lacking * is_swapped:
            yield label, f"it has no score for {listed_groups(lacking, 6)}"


def rank_detectors(
    runs: Sequence[SavedRun], labels: Sequence[str], own: Sequence[Benchmark]
) -> Iterator[Ranking]:
    """Within each setting. Two are enough, since they may not be set against the baseline."""
    families: list[list[tuple[str, SavedRun, BenchmarkResult]]] = []
    for label, run in zip(labels, runs, strict=True):
        for result in (each for each in run.results.benchmarks if each.setting):
            alike = (
                family
                for family in families
                if family[0][2].name == result.name and not any(what_differs(family[0][2], result))
            )
            if (family := next(alike, None)) is None:
                families.append(family := [])
            family.append((label, run, result))
    fewest = 2 if len(runs) >= FEWEST_RANKED else FEWEST_RANKED
    for family in (each for each in families if len(each) >= fewest):
        _, first_run, first = family[0]
        if (reader := Reader(first_run, first, own)).variant:
            tables = {label: reader.items(run, result) for label, run, result in family}
            seen = {label: r.detector.seen_in_training for label, _, r in family if r.detector}
            ranking = rank(reader, {label: result for label, _, result in family}, tables)
            places = [
                place.model_copy(update={"seen_in_training": seen.get(place.run)})
                for place in ranking.places
            ]
            yield ranking.model_copy(update={"places": places})


def agreement(rankings: Sequence[Ranking]) -> list[Agreement]:
    found = []
    for first, second in combinations(rankings, 2):
        a, b = ({place.run: place.rank for place in each.places} for each in (first, second))
        if len(runs := [run for run in a if run in b]) >= FEWEST_RANKED:
            tau = kendall_tau([a[run] for run in runs], [b[run] for run in runs])
            names = {"first": first.benchmark, "second": second.benchmark}
            found.append(Agreement(**names, runs=len(runs), tau=None if math.isnan(tau) else tau))
    return found
