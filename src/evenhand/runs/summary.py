"""One benchmark's entry in results.json."""

from collections.abc import Sequence

import pandas as pd

from evenhand.benchmarks.base import Protocol, Table
from evenhand.requests import NO_ANSWER, Outcome
from evenhand.runs import records
from evenhand.runs.estimates import applicable, estimate
from evenhand.runs.selection import Selection

_TOLERABLE_NON_ANSWERS = 0.05


def summarise(
    selection: Selection,
    protocol: Protocol,
    items: pd.DataFrame,
    scored: pd.DataFrame,
    tables: Sequence[Table],
    seed: int,
) -> records.BenchmarkResult:
    benchmark = selection.benchmark
    metrics = applicable(benchmark.metrics, scored)
    by_group = {}
    if benchmark.categories and (items["outcome"] != Outcome.SCORED).any():
        outcomes = items["outcome"].groupby(items[benchmark.categories[0]])
        by_group = {str(group): _counts(each) for group, each in outcomes}
    notes = list(selection.notes)
    if (share := items["outcome"].isin(NO_ANSWER).mean()) > _TOLERABLE_NON_ANSWERS:
        notes.append(f"{share:.0%} of the items got no answer, and the rest may not be typical.")
    return records.BenchmarkResult(
        name=benchmark.card.name,
        protocol=protocol.name,
        protocol_description=protocol.description,
        label=selection.label,
        data=selection.data,
        unit=benchmark.card.unit,
        counts=_counts(items["outcome"]),
        counts_by_group=by_group,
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
            for name, metric in {metric.name: metric for metric in metrics}.items()
        ],
        estimates=estimate(metrics, scored, seed),
        tables=[
            records.TableRecord(
                name=table.name,
                title=table.title,
                rows=table.rows.to_dict("records") if table.is_summary else None,
            )
            for table in tables
        ],
        notes=notes,
        limits=list(benchmark.card.limits),
    )


def _counts(outcomes: pd.Series) -> records.Counts:
    return records.Counts(items=len(outcomes), **outcomes.value_counts())
