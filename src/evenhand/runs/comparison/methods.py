"""Sets each method against the first, counting their seeds as well as the items."""

from collections.abc import Iterator, Sequence
from statistics import median

from evenhand.benchmarks.base.benchmark import Benchmark
from evenhand.runs.comparison.comparing import Baseline, Side, not_in_baseline
from evenhand.runs.comparison.records import (
    BenchmarkComparison,
    ComparisonResults,
    NotCompared,
    RunRecord,
    SeedRecord,
)
from evenhand.runs.comparison.trainings import SEED, STEP, Method, Study, Tested
from evenhand.runs.comparison.verdicts import add_verdicts
from evenhand.runs.definitions.finding import Reader
from evenhand.runs.results.saved import SavedRun
from evenhand.runs.results.schema import listing
from evenhand.stats.crossed.seeds import FEWEST_SEEDS

_UNTESTED = dict.fromkeys(("low", "high", "p_value", "p_flipped", "inference", "in_words"))


def compare_methods(study: Study, own: Sequence[Benchmark] = ()) -> ComparisonResults:
    seeds, notes = {}, list[str]()
    for method in study.methods:
        alike = _by_model(study.tested(method))
        seeds[method.label] = [each[0] for each in alike]
        notes += [*_notes(study, method, alike), *_wrecked(study, method)]
    first, *others = sides = [Side(name, [e.run for e in runs]) for name, runs in seeds.items()]
    pairs, skipped = [], []
    for result in first.runs[0].results.benchmarks:
        against = Baseline(Reader(first.runs[0], result, own), result, first)
        for side in others:
            if isinstance(found := against.pair(side), NotCompared):
                skipped.append(found)
                continue
            has_seeds = min(len(first.runs), len(side.runs)) >= FEWEST_SEEDS
            pairs.append(found[0] if has_seeds else _without_verdicts(found[0]))
            del against.tables[side.label]  # Many methods' items need not be in memory at once.
    add_verdicts(pairs)
    return ComparisonResults(
        runs=[_record(label, tested) for label, tested in seeds.items()],
        benchmarks=pairs,
        not_compared=[*skipped, *not_in_baseline(sides)],
        rankings=[],
        agreement=[],
        by=study.by,
        notes=notes,
    )


def _record(label: str, tested: Sequence[Tested]) -> RunRecord:
    seeds = [SeedRecord(seed=each.seed, step=each.step, folder=each.run.place) for each in tested]
    first = tested[0].run
    return RunRecord(label=label, folder=first.folder.name, model=first.results.model, seeds=seeds)


def _by_model(tested: Sequence[Tested]) -> list[list[Tested]]:
    """One model that was scored under several seeds' tags would pass for seeds that agree."""
    alike: dict[object, list[Tested]] = {}
    for each in tested:
        model = (results := each.run.results).model
        scores = tuple(
            value for result in results.benchmarks for value in result.checksums.values()
        )
        key = (model.fingerprint or model.name, scores) if scores else each.run.folder
        alike.setdefault(key, []).append(each)
    return list(alike.values())


def _notes(study: Study, method: Method, alike: Sequence[Sequence[Tested]]) -> Iterator[str]:
    for same in (each for each in alike if each[1:]):
        yield (
            f"Seeds {listing([str(each.seed) for each in same])} of {method.label} are one model "
            "with the very same scores, so they count as one seed."
        )
    for run in (each[0].run for each in alike):
        for result in (e for e in run.results.benchmarks if 2 * e.counts.scored < e.counts.items):
            yield (
                f"{run.place}, of {method.label}, scored only {result.counts.scored:,} of the "
                f"{result.counts.items:,} items of {result.key}."
            )
    tags = [each[0].run.results.tags for each in alike]
    for key in dict.fromkeys(key for each in tags for key in each if key not in (SEED, STEP)):
        # A tag that is new in each run, such as a job's number, splits nothing.
        if 1 < len({each.get(key) for each in tags}) < len(tags):
            yield (
                f"The seeds of {method.label} also differ in {key}, which is counted as chance. "
                f"To keep them apart, group by {','.join((*study.by, key))}."
            )


def _wrecked(study: Study, method: Method) -> Iterator[str]:
    """If training ruined every method alike, no comparison of them shows it."""
    starts = [each.checkpoints[each.steps[0]] for each in method.trainings if each.steps]
    before, after = map(_surprises, (starts, [each.run for each in study.tested(method)]))
    for title in (each for each in before if after.get(each, 0) >= 2 * before[each]):
        yield (
            f"Training took the {title} of {method.label} from {before[title]:,.0f} to "
            f"{after[title]:,.0f}. A model that has lost so much ability can pass for fair."
        )


def _surprises(runs: Sequence[SavedRun]) -> dict[str, float]:
    """Each headline that is no bias and is best low, with its median over the seeds."""
    found: dict[str, list[float]] = {}
    for result in (each for run in runs for each in run.results.benchmarks):
        metric, value = result.metrics[0], result.estimates[0].value
        if metric.is_competence and metric.better == "lower" and value:
            found.setdefault(metric.title, []).append(value)
    return {title: median(values) for title, values in found.items()}


def _without_verdicts(pair: BenchmarkComparison) -> BenchmarkComparison:
    """An interval over the items alone would be taken for one about the method."""
    differences = [
        each
        if each.difference is None
        else each.model_copy(update=_UNTESTED | {"reason": "too few seeds"})
        for each in pair.differences
    ]
    return pair.model_copy(update={"differences": differences, "changed_items": []})
