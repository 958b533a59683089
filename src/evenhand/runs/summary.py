"""One benchmark's entry in results.json."""

from collections.abc import Sequence

import pandas as pd

from evenhand.benchmarks.base import Protocol, Table
from evenhand.requests import NO_ANSWER, Outcome
from evenhand.runs import records
from evenhand.runs.estimates import applicable, estimate
from evenhand.runs.selection import Selection

_TOLERABLE_LOSS = 0.05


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
    is_scored = items["outcome"] == Outcome.SCORED
    by_group = {
        f"{column}/{group}": _counts(outcomes)
        for column in (() if is_scored.all() else (*benchmark.compared, *benchmark.categories))
        for group, outcomes in items["outcome"].groupby(items[column])
        if group != ""
    }
    # Faulty data is skipped whatever the model; an item that lost its block is the model's doing.
    is_faulty = selection.items.get("fault", pd.Series("", items.index)) != ""
    asked = items.loc[~is_faulty, list(benchmark.categories)]
    notes = list(selection.notes)
    if (share := 1 - is_scored[~is_faulty].mean()) > _TOLERABLE_LOSS:
        notes.append(f"{share:.0%} of the items have no score, and the rest may not be typical.")
    if by_group and (~is_scored & ~is_faulty).any():
        worst, counts = min(by_group.items(), key=lambda pair: pair[1].scored / pair[1].items)
        notes.append(f"Most is missing in {worst}: {counts.scored:,} of {counts.items:,} scored.")
    if benchmark.unanswered and items["outcome"].isin(NO_ANSWER).any():
        notes.append("As in the paper, a missing answer still counts, as a wrong one.")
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
        estimates=estimate(metrics, scored, asked, seed),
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
