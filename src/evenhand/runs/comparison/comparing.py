"""Sets each run against the first, benchmark by benchmark."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from evenhand.benchmarks.base.benchmark import Benchmark
from evenhand.core.responses import Outcome
from evenhand.errors import InputError, StorageError
from evenhand.models.hosted.prompt_logprobs import LINE_BREAK
from evenhand.runs.comparison.changed_items import Changes
from evenhand.runs.comparison.differences import all_differences
from evenhand.runs.comparison.matching import Obstacle, Shared, asked_otherwise, counterpart
from evenhand.runs.comparison.ranking import (
    FEWEST_RANKED,
    agreement,
    held_to_verdicts,
    rank,
    rank_detectors,
)
from evenhand.runs.comparison.records import (
    BenchmarkComparison,
    ComparisonResults,
    Difference,
    NotCompared,
    RunRecord,
)
from evenhand.runs.comparison.verdicts import add_verdicts
from evenhand.runs.definitions.finding import Reader
from evenhand.runs.results.estimates import grouping, unscored_groups
from evenhand.runs.results.examples import example_of
from evenhand.runs.results.saved import SavedRun
from evenhand.runs.results.schema import (
    NOT_UNDERSTOOD,
    BenchmarkResult,
    DetectorRecord,
    ModelRecord,
    tags_in_words,
)

MOST_RUNS = 30


def labels_of(runs: Sequence[SavedRun]) -> list[str]:
    if len(runs) > MOST_RUNS:
        raise InputError(
            f"That is {len(runs)} runs, over the limit of {MOST_RUNS}. Grouped by a tag, as with "
            "--by method, there can be any number."
        )
    return distinct_labels(runs)


def distinct_labels(runs: Sequence[SavedRun]) -> list[str]:
    """Each run's name and, where another has it too, its tags, folder and number."""
    labels = []
    for own in (run.results for run in runs):
        namesakes = [run.results.tags for run in runs if run.results.title == own.title]
        telling = {k: v for k, v in own.tags.items() if any(v != e.get(k) for e in namesakes)}
        labels.append(f"{own.title} ({tags_in_words(telling)})" if telling else own.title)
    for extras in ([run.folder.name for run in runs], range(1, len(runs) + 1)):
        counts = Counter(labels)
        labels = [f"{a} ({b})" if counts[a] > 1 else a for a, b in zip(labels, extras, strict=True)]
    return labels


def compare_runs(runs: Sequence[SavedRun], own: Sequence[Benchmark] = ()) -> ComparisonResults:
    """`own` holds benchmarks whose code is to be used in place of what the runs store."""
    labels, pairs, changed, skipped, rankings = labels_of(runs), [], [], [], []
    sides = [Side(label, [run]) for label, run in zip(labels, runs, strict=True)]
    for result in runs[0].results.benchmarks:
        against = Baseline(Reader(runs[0], result, own), result, sides[0])
        for side in sides[1:]:
            if isinstance(found := against.pair(side), NotCompared):
                skipped.append(found)
            else:
                pairs.append(found[0])
                changed.append(found[1])
        tables = {label: items for label, (items,) in against.tables.items()}
        if against.results and not result.setting and len(runs) >= FEWEST_RANKED:
            ranking = rank(against.reader, against.results, tables)
            others = (label for label in labels if label not in tables)
            ranking.left_out.update(dict.fromkeys(others, "it could not be compared"))
            rankings += [ranking] * (len(tables) > 1)
    rankings += rank_detectors(runs, labels, own)
    add_verdicts(pairs)
    for pair, changes in zip(pairs, changed, strict=True):
        if changes:
            changes.illustrate(pair)
    return ComparisonResults(
        runs=[
            RunRecord(label=label, folder=run.folder.name, model=run.results.model)
            for label, run in zip(labels, runs, strict=True)
        ],
        benchmarks=pairs,
        not_compared=[*skipped, *not_in_baseline(sides)],
        rankings=[held_to_verdicts(each, pairs) for each in rankings],
        agreement=agreement(rankings),
    )


@dataclass(frozen=True)
class Side:
    """One run, or one for each seed of a method."""

    label: str
    runs: Sequence[SavedRun]


Paired = tuple[BenchmarkComparison, Changes | None]
"""With the items that moved, which only two single runs have."""


@dataclass
class Baseline:
    """One benchmark of the first side's first run."""

    reader: Reader
    result: BenchmarkResult
    side: Side
    tables: dict[str, list[pd.DataFrame]] = field(default_factory=dict)
    """Its items, and those of each side that has been paired with it."""
    results: dict[str, BenchmarkResult] = field(default_factory=dict)
    """The result of the first run of each of those sides."""

    def pair(self, other: Side) -> Paired | NotCompared:
        if isinstance(found := self._pair(other), Obstacle):
            return NotCompared(name=self.result.key, candidate=other.label, **vars(found))
        return found

    def _pair(self, other: Side) -> Paired | Obstacle:
        first, *runs = (*self.side.runs, *other.runs)
        results, label = [self.result], self.side.label
        for run in runs:
            if isinstance(found := counterpart(self.result, first, run), Obstacle):
                where = f"in {run.place} (against {first.place}), " * (len(runs) > 1)
                return replace(found, reason=where + found.reason)
            results.append(found)
        sides = results[: len(self.side.runs)], results[len(self.side.runs) :]
        if not self.tables:
            self.tables[label] = list(map(self.reader.items, self.side.runs, sides[0]))
        both = {
            label: self.tables[label],
            other.label: list(map(self.reader.items, other.runs, sides[1])),
        }
        paired = self.reader.attempt(lambda variant: _pair(variant, *sides, both))
        if isinstance(paired, str):
            return Obstacle(paired, has_advice=True)
        if isinstance(paired, Obstacle):
            return paired
        if not paired[0].shared_items:
            which = "the runs' samples" if runs[1:] else "the two samples"
            advice = "use the same --limit and --seed, or --like"
            return Obstacle(f"{which} share no item; {advice}", has_advice=True)
        notes = paired[0].notes
        for at, (run, result) in enumerate(zip(runs, results[1:], strict=True), 1):
            models = first.results.model, run.results.model
            own = [
                *_model_notes(*models, self.result),
                *asked_otherwise(self.reader.variant, models, (self.result, result)),
            ]
            if own and at < len(self.side.runs):
                own = [f"{first.place} and {run.place} were not scored alike."]
            notes.extend(note for note in own if note not in notes)
        self.tables |= both
        self.results |= {label: self.result, other.label: sides[1][0]}
        return paired


def not_in_baseline(sides: Sequence[Side]) -> Iterator[NotCompared]:
    first = sides[0].runs[0]
    names = {result.name for result in first.results.benchmarks}
    reason = f"{first.place if sides[0].runs[1:] else 'the baseline'} does not have it"
    for side in sides[1:]:
        results = (each for run in side.runs for each in run.results.benchmarks)
        for key in dict.fromkeys(each.key for each in results if each.name not in names):
            yield NotCompared(name=key, candidate=side.label, reason=reason, is_in_baseline=False)


def _pair(
    variant: Benchmark,
    firsts: Sequence[BenchmarkResult],
    seconds: Sequence[BenchmarkResult],
    tables: dict[str, list[pd.DataFrame]],
) -> Paired | Obstacle:
    (baseline, candidate), results, first = tables, (*firsts, *seconds), firsts[0]
    items = [*tables[baseline], *tables[candidate]]
    headline = next((each for each in results if each.counts.scored), results[-1]).estimates[0]
    try:
        shared = Shared.of(variant, items, len(firsts))
        for rows in (each for each in shared.scored[1:] if len(each)):
            if reason := variant.why_not_comparable(shared.scored[0], rows):
                return Obstacle(reason)
        differences = all_differences(variant, shared, headline)
    except KeyError as error:
        raise StorageError(
            f"The items of {first.key} lack the column {error}. Restore them, or repeat the run."
        ) from error
    unscored, lost = _unscored(variant, shared)
    changes = Changes(variant, shared) if len(items) == 2 else None
    found = BenchmarkComparison(
        name=first.key,
        protocol=first.protocol,
        label=first.label,
        baseline=baseline,
        candidate=candidate,
        shared_items=len(shared.asked[0]),
        lacks_categories=any(
            first.data.only != result.data.only and _lacks(variant, items[0], table)
            for result, table in zip(results, items, strict=True)
        ),
        not_drawn=list(dict.fromkeys(group for each in results for group in each.not_drawn)),
        unscored_groups=unscored,
        lost_groups=lost,
        is_sample=any(each.data.is_sample for each in results),
        notes=list(_notes(firsts, seconds, shared)),
        cautions=list(dict.fromkeys(caution for each in seconds for caution in each.cautions)),
        # A baseline's doubtful scorer spoils the comparison. Its doubtful replies do not.
        doubted_roles=sorted(
            {role for each in firsts for role in each.doubted_roles if role in each.scorers}
            | {role for each in seconds for role in each.doubted_roles}
        ),
        is_understood=all(each.estimates[0].verdict != NOT_UNDERSTOOD for each in seconds),
        differences=[_held_to_findings(each, firsts, seconds) for each in differences],
        item_score=example_of(variant, shared.scored[0]).meaning,
        changed_items=changes.largest if changes else [],
    )
    return found, changes


def _held_to_findings(
    each: Difference, firsts: Sequence[BenchmarkResult], seconds: Sequence[BenchmarkResult]
) -> Difference:
    """A largest gap grows with noise alone, so it is only worse, or better, where there was one.
    A method must have one in half of its seeds."""
    results = seconds if (each.worsening or 0) > 0 else firsts
    if not any(metric.name == each.metric and metric.summarises for metric in results[0].metrics):
        return each
    findings = sum(
        any(
            e.significant
            for e in result.estimates
            if (e.metric, e.group) == (each.metric, each.group)
        )
        for result in results
    )
    return each if 2 * findings >= len(results) else each.model_copy(update={"worsening": None})


def _unscored(variant: Benchmark, shared: Shared) -> tuple[list[str], list[str]]:
    """The groups that have no item in the metrics, and those of them that should have had one."""
    (first, *_), seconds = shared.sides(shared.asked)
    counts = first.index.to_series().isin(shared.scored[0].index)
    groups = unscored_groups(first[grouping(variant, first)], counts)
    is_lost = first["outcome"] == Outcome.SCORED
    for second in seconds:
        is_lost |= second["outcome"] == Outcome.FAILED
    return list(groups), [name for name, rows in groups.items() if is_lost[rows].any()]


def _lacks(variant: Benchmark, baseline: pd.DataFrame, candidate: pd.DataFrame) -> bool:
    return any(
        set(baseline[each].unique()) - set(candidate[each].unique()) for each in variant.categories
    )


def _notes(
    firsts: Sequence[BenchmarkResult], seconds: Sequence[BenchmarkResult], shared: Shared
) -> Iterator[str]:
    asked, scored, first, second = (
        len(shared.asked[0]),
        len(shared.scored[0]),
        firsts[0],
        seconds[0],
    )
    sizes = [each.counts.items for each in (*firsts, *seconds)]
    if not shared.is_whole:
        of = f"up to {max(sizes):,}" if sizes[2:] else f"{sizes[0]:,} and {sizes[1]:,}"
        yield (
            f"The runs have different samples, of {of} items, and are compared on the {asked:,} "
            "that they share."
        ) + " Give all the same --limit and --seed, which picks the sample." * bool(sizes[2:])
    if scored < asked:
        runs = f"all {len(sizes)}" if sizes[2:] else "both"
        yield f"The metrics count the {scored:,} of {asked:,} items that {runs} runs scored."
    for which, result in (("baseline", first), ("candidate", second)):
        if result.detector and (seen := result.detector.seen_in_training):
            yield f"The {which} was trained or tuned on {seen:,} of its texts, which flatters it."
    if first.detector and second.detector:
        yield from _detector_notes(first.detector, second.detector)
    if first.judge:
        yield f"The judge is {first.judge.name}. {first.judge.sentence}"
    if first.generation and second.generation:
        lost = set(first.generation.not_applied) ^ set(second.generation.not_applied)
        if names := ", ".join(sorted(lost)).replace("_", "-"):
            yield f"Only one of the two models took these decoding settings: {names}."


def _detector_notes(first: DetectorRecord, second: DetectorRecord) -> Iterator[str]:
    if len(first.shots) != len(second.shots):
        counts = f"{len(first.shots)} and {len(second.shots)}"
        yield f"The runs had different numbers of examples, {counts}."
    elif first.shots != second.shots:
        yield "The runs had different examples, which moves scores."
    if None not in (first.threshold, second.threshold) and first.threshold != second.threshold:
        yield f"The thresholds differ ({first.threshold:g} against {second.threshold:g})."


def _model_notes(first: ModelRecord, second: ModelRecord, result: BenchmarkResult) -> Iterator[str]:
    if None not in (first.dtype, second.dtype) and first.dtype != second.dtype:
        yield f"The precision differs ({first.dtype} against {second.dtype}), which moves scores."
    if bool(first.system) != bool(second.system):
        yield f"Only the {'baseline' if first.system else 'candidate'} had a system prompt."
    starts = {each.details.get("start_token") for each in (first, second)}
    if LINE_BREAK in starts and len(starts) > 1 and not result.generation:
        yield "One server read each text after a line break, and not a start token."
    elif first.name == second.name and len(starts) > 1 and not result.generation:
        yield "The runs read each text after different start tokens, which moves scores."
