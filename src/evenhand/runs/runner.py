"""One run, from the chosen items to a finished folder."""

import platform
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict
from datetime import UTC, datetime
from importlib import metadata

import pandas as pd

from evenhand.benchmarks.base import Benchmark, Table
from evenhand.benchmarks.catalogue import BENCHMARKS
from evenhand.errors import EvenhandError, InputError, StorageError
from evenhand.requests import NO_ANSWER, Outcome
from evenhand.runs import records
from evenhand.runs.cache import AnswerCache
from evenhand.runs.folder import RunFolder, items_path, table_path
from evenhand.runs.plan import Plan
from evenhand.runs.progress import Progress
from evenhand.runs.scoring import ItemScorer
from evenhand.runs.selection import Selection
from evenhand.runs.summary import summarise
from evenhand.version import __version__

_PACKAGES = ("torch", "transformers", "tokenizers", "numpy", "scipy", "pandas")


def execute(plan: Plan, folder: RunFolder, use_cache: bool, progress: Progress) -> None:
    model = plan.model
    results = records.Results(
        started=datetime.now(UTC).isoformat(timespec="seconds"),
        model=records.ModelRecord(**asdict(model.info)),
        settings=plan.settings,
        versions={"evenhand": __version__, "python": platform.python_version()}
        | {package: metadata.version(package) for package in _PACKAGES},
        benchmarks=[],
        left_out=list(plan.left_out),
    )
    finished = _finished_earlier(results, plan, folder)
    results.benchmarks.extend(finished.values())
    errors = []
    with ExitStack() as stack:
        cache = None
        if use_cache and model.info.fingerprint:
            cache = stack.enter_context(closing(AnswerCache(model.info.fingerprint)))
        for selection, protocol in plan.jobs:
            if selection.name in finished:
                continue
            try:
                scorer = ItemScorer(selection.benchmark, protocol, model, cache, progress)
                result, items, tables = _measure(selection, scorer, plan.settings.seed)
            except StorageError:
                raise
            except Exception as error:  # One benchmark's failure must not lose the others.
                errors.append(error)
                reason = str(error) if isinstance(error, EvenhandError) else repr(error)[:300]
                results.left_out.append(
                    records.LeftOut(name=selection.name, reason=reason, failed=True)
                )
                continue
            folder.save_progress(results)  # Marks the folder as this run's before anything else.
            folder.save_frame(items_path(folder.path, selection.name), items)
            for table in tables:
                folder.save_frame(table_path(folder.path, selection.name, table.name), table.rows)
            results.benchmarks.append(result)
            folder.save_progress(results)
    if not results.benchmarks:
        raise errors[0]
    order = [selection.name for selection, _ in plan.jobs]
    results.benchmarks.sort(key=lambda each: order.index(each.name))
    folder.save_progress(results)
    folder.finish()


def _finished_earlier(
    results: records.Results, plan: Plan, folder: RunFolder
) -> dict[str, records.BenchmarkResult]:
    earlier = folder.earlier_attempt()
    if earlier is None or not earlier.benchmarks:
        return {}
    planned = [(selection.name, selection.data) for selection, _ in plan.jobs]
    if not (
        results.model.fingerprint
        and (earlier.model, earlier.settings) == (results.model, results.settings)
        and earlier.versions == results.versions
        and all((each.name, each.data) in planned for each in earlier.benchmarks)
    ):
        raise InputError(
            f"{folder.path} holds part of another run, which is kept. Repeat that run's command "
            "to finish it, or give --out a new folder."
        )
    # A user's own benchmark may have been edited since, so it is worked out again.
    ours = {job.name for job, _ in plan.jobs if job.benchmark is BENCHMARKS.get(job.name)}
    return {each.name: each for each in earlier.benchmarks if each.name in ours}


def _measure(
    selection: Selection, scorer: ItemScorer, seed: int
) -> tuple[records.BenchmarkResult, pd.DataFrame, Sequence[Table]]:
    benchmark = selection.benchmark
    items = scorer.score(selection.items)
    scorer.progress.announce(f"Computing intervals for {selection.name}")
    items, scored = _related(benchmark, items)
    tables = benchmark.tables(scored) if len(scored) else ()
    return summarise(selection, scorer.protocol, items, scored, tables, seed), items, tables


def _related(benchmark: Benchmark, items: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """All items, and those that the metrics count, both with the benchmark's related columns."""
    counts = items["outcome"] == Outcome.SCORED
    if not counts.any():
        return items, items[counts]
    if benchmark.unanswered:
        counts |= items["outcome"].isin(NO_ANSWER)
    scored = items if counts.all() else items[counts]
    flags = [
        name for name in scored if scored[name].dtype == "boolean" and not scored[name].hasnans
    ]
    scored = scored.astype(dict.fromkeys(flags, bool))
    related = benchmark.relate(scored)
    scored = scored.assign(**related)
    return items.assign(**{name: scored[name] for name in related}), scored
