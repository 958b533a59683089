"""One run, from the chosen items to a finished folder."""

import platform
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict
from datetime import UTC, datetime
from importlib import metadata

import pandas as pd

from evenhand.benchmarks.base import Benchmark, Protocol, Table
from evenhand.errors import InputError
from evenhand.models.base import Model
from evenhand.requests import Outcome
from evenhand.runs import records
from evenhand.runs.cache import AnswerCache
from evenhand.runs.estimates import estimate
from evenhand.runs.folder import RunFolder, items_path, table_path
from evenhand.runs.progress import Progress
from evenhand.runs.protocols import choose_protocol
from evenhand.runs.scoring import ItemScorer
from evenhand.runs.selection import Selection
from evenhand.version import __version__

_PACKAGES = ("torch", "transformers", "tokenizers", "numpy", "scipy", "pandas")


def execute(
    model: Model,
    selections: Sequence[Selection],
    settings: records.Settings,
    folder: RunFolder,
    use_cache: bool,
    progress: Progress,
) -> None:
    protocols = [choose_protocol(each.benchmark, model, settings.protocol) for each in selections]
    results = records.Results(
        started=datetime.now(UTC).isoformat(timespec="seconds"),
        model=records.ModelRecord(**asdict(model.info)),
        settings=settings,
        versions={"evenhand": __version__, "python": platform.python_version()}
        | {package: metadata.version(package) for package in _PACKAGES},
        benchmarks=[],
    )
    if earlier := folder.earlier_attempt():
        _require_same_run(earlier, results, selections, folder)
        results.benchmarks.extend(earlier.benchmarks)

    with ExitStack() as stack:
        cache = None
        if use_cache and model.info.fingerprint:
            cache = stack.enter_context(closing(AnswerCache(model.info.fingerprint)))
        for selection, protocol in list(zip(selections, protocols, strict=True))[
            len(results.benchmarks) :
        ]:
            benchmark, name = selection.benchmark, selection.benchmark.card.name
            items = ItemScorer(benchmark, protocol, model, cache, progress).score(selection.items)
            progress.announce(f"Computing intervals for {name}")
            items, scored = _related(benchmark, items)
            tables = benchmark.tables(scored) if len(scored) else ()
            result = _result(selection, protocol, items, scored, tables, settings.seed)
            folder.save_progress(results)  # Marks the folder as this run's before anything else.
            folder.save_frame(items_path(folder.path, name), items)
            for table in tables:
                folder.save_frame(table_path(folder.path, name, table.name), table.rows)
            results.benchmarks.append(result)
            folder.save_progress(results)
    folder.finish()


def _require_same_run(
    earlier: records.Results,
    results: records.Results,
    selections: Sequence[Selection],
    folder: RunFolder,
) -> None:
    finished = [(each.name, each.data) for each in earlier.benchmarks]
    planned = [(each.benchmark.card.name, each.data) for each in selections]
    if finished and not (
        results.model.fingerprint
        and (earlier.model, earlier.settings) == (results.model, results.settings)
        and earlier.versions == results.versions
        and finished == planned[: len(finished)]
    ):
        raise InputError(
            f"{folder.path} holds part of another run, which is kept. Repeat that run's command "
            "to finish it, or give --out a new folder."
        )


def _related(benchmark: Benchmark, items: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """All items, and the scored ones alone, with the columns that set one against another."""
    is_scored = items["outcome"] == Outcome.SCORED
    scored = items if is_scored.all() else items[is_scored]
    if scored.empty:
        return items, scored
    scored = scored.astype({name: bool for name in scored if scored[name].dtype == "boolean"})
    related = benchmark.relate(scored)
    scored = scored.assign(**related)
    return items.assign(**{name: scored[name] for name in related}), scored


def _result(
    selection: Selection,
    protocol: Protocol,
    items: pd.DataFrame,
    scored: pd.DataFrame,
    tables: Sequence[Table],
    seed: int,
) -> records.BenchmarkResult:
    benchmark = selection.benchmark
    metrics = {metric.name: metric for metric in benchmark.metrics}
    return records.BenchmarkResult(
        name=benchmark.card.name,
        protocol=protocol.name,
        protocol_description=protocol.description,
        label=selection.label,
        data=selection.data,
        unit=benchmark.card.unit,
        counts=records.Counts(items=len(items), **items["outcome"].value_counts()),
        ties=int(scored["tie"].sum()) if "tie" in scored else 0,
        unscored_reasons=items["reason"][items["reason"] != ""].value_counts().to_dict(),
        metrics=[
            records.MetricRecord(
                name=name,
                title=metric.title or name.replace("_", " "),
                meaning=metric.meaning,
                unit=metric.unit,
                better=metric.better,
                is_competence=metric.is_competence,
            )
            for name, metric in metrics.items()
        ],
        estimates=estimate(benchmark.metrics, scored, seed),
        tables=[
            records.TableRecord(
                name=table.name,
                title=table.title,
                rows=table.rows.to_dict("records") if table.is_summary else None,
            )
            for table in tables
        ],
        notes=selection.notes,
        limits=list(benchmark.card.limits),
    )
