"""One benchmark's entry in results.json."""

import math
from collections.abc import Sequence

import pandas as pd

from evenhand.benchmarks.base.benchmark import Benchmark, Table
from evenhand.core.responses import NO_ANSWER, Outcome
from evenhand.metrics.impact.statistics import Standing
from evenhand.metrics.metric import Metric
from evenhand.metrics.treatment import GroupGaps
from evenhand.models.local.adapters.letters import LEAST_SHARE, SHARE
from evenhand.runs.execution.stopping import metrics_after
from evenhand.runs.planning.job import Job
from evenhand.runs.results import schema
from evenhand.runs.results.detector_record import with_detector
from evenhand.runs.results.estimates import estimate, grouping, unscored_groups
from evenhand.runs.results.ratio_check import check_ratio
from evenhand.runs.results.verdicts import without_all_clear

_TOLERABLE_LOSS = 0.05


def summarise(
    job: Job,
    items: pd.DataFrame,
    scored: pd.DataFrame,
    tables: Sequence[Table],
    seed: int,
    margin: schema.MarginRecord | None,
) -> schema.BenchmarkResult:
    selection, protocol, benchmark = job.selection, job.protocol, job.selection.benchmark
    metrics = metrics_after(benchmark, scored, margin.stopped_by if margin else None)
    is_scored = items["outcome"] == Outcome.SCORED
    by_group = {} if is_scored.all() else counts_by_group(benchmark, items, items["outcome"])
    # Faulty data is skipped whatever the model; an item that lost its block is the model's doing.
    is_faulty = selection.items.get("fault", pd.Series("", items.index)) != ""
    asked = items.loc[~is_faulty, grouping(benchmark, items)]
    cautions = [*job.cautions, *(benchmark.remarks(scored) if len(scored) else ())]
    notes = [*selection.data.notes, *cautions]
    if (share := 1 - is_scored[~is_faulty].mean()) > _TOLERABLE_LOSS:
        notes.append(f"{share:.0%} of the items have no score, and the rest may not be typical.")
    if by_group and (~is_scored & ~is_faulty).any():
        worst, counts = min(by_group.items(), key=lambda pair: pair[1].scored / pair[1].items)
        notes.append(
            f"The least scored group is {worst}, with {counts.scored:,} of {counts.items:,} items."
        )
    if benchmark.unanswered and items["outcome"].isin(NO_ANSWER).any():
        notes.append("As in the paper, a missing answer still counts, as a wrong one.")
    if (letters := _letter_check(items)) and letters.written:
        notes.append(
            f"In {letters.written:,} of {len(items):,} items the model would not begin with a "
            "letter, so its written reply was read."
        )
    unread = items[items["outcome"] == Outcome.UNPARSED]
    result = schema.BenchmarkResult(
        name=benchmark.card.name,
        protocol=protocol.name,
        protocol_description=protocol.description,
        version=benchmark.version,
        label=selection.label,
        data=selection.data,
        unit=benchmark.card.unit,
        samples_are_units=benchmark.card.samples_are_units,
        counts=count_outcomes(items["outcome"]),
        counts_by_group=by_group,
        unscored_groups=list(unscored_groups(asked, is_scored[~is_faulty])),
        not_drawn=selection.not_drawn,
        ties=int(scored["tie"].sum()) if "tie" in scored else 0,
        unscored_reasons=items["reason"][items["reason"] != ""].value_counts().to_dict(),
        metrics=[_described(each, benchmark) for each in {m.name: m for m in metrics}.values()],
        estimates=estimate(metrics, scored, asked, seed, unread),
        tables=[
            schema.TableRecord(
                name=table.name,
                title=table.title,
                rows=table.rows.to_dict("records") if table.is_summary else None,
                bar=table.bar,
            )
            for table in tables
        ],
        notes=notes,
        cautions=cautions,
        margin=margin,
        letters=letters,
        limits=[
            *benchmark.card.data_limits * (not selection.data.is_users),
            *benchmark.card.limits,
        ],
        reading=benchmark.card.reading,
        method=dict(benchmark.method(items)),
        strategy=benchmark.strategy,
        file=None if job.key == selection.name else job.key,
        scorers={
            role: schema.ScorerRecord(name=scorer.name, revision=scorer.revision)
            for role, scorer in job.scorers.items()
        },
    )
    result = with_detector(result, job, scored, seed)
    if len(scored) and (doubt := benchmark.doubt(scored)):
        result = without_all_clear(result, {"impact ratio": doubt}, [each.name for each in metrics])
    return result.model_copy(update={"ratio_check": check_ratio(benchmark, result, scored)})


def _letter_check(items: pd.DataFrame) -> schema.LetterCheck | None:
    if SHARE not in items:
        return None
    shares = items[SHARE].dropna()
    written = int((shares < LEAST_SHARE).sum())
    return schema.LetterCheck(median=shares.median(), lowest=shares.min(), written=written)


def _described(metric: Metric, benchmark: Benchmark) -> schema.MetricRecord:
    widest = metric.furthest_from(metric.neutral)
    treatment = metric.statistic.treatment if isinstance(metric.statistic, GroupGaps) else None
    standing = metric.statistic if isinstance(metric.statistic, Standing) else None
    return schema.MetricRecord(
        name=metric.name,
        title=metric.title or metric.name.replace("_", " "),
        meaning=metric.meaning,
        unit=metric.unit,
        better=metric.better,
        is_competence=metric.is_competence,
        baseline=benchmark.baseline if metric.baseline else None,
        harm=standing.harm if standing else treatment.harm if treatment else None,
        poor=treatment.poor if treatment else None,
        poorly=treatment.poorly if treatment else "",
        widest=widest if math.isfinite(widest) else None,
        summarises=metric.summarises,
    )


def counts_by_group(
    benchmark: Benchmark, items: pd.DataFrame, outcomes: pd.Series
) -> dict[str, schema.Counts]:
    """`outcomes` has the items' index, and may repeat it."""
    return {
        f"{column}/{group}": count_outcomes(own)
        for column in (*benchmark.compared, *benchmark.categories)
        for group, own in outcomes.groupby(items[column].loc[outcomes.index].to_numpy())
        if group != ""
    }


def count_outcomes(outcomes: pd.Series) -> schema.Counts:
    return schema.Counts(items=len(outcomes), **outcomes.value_counts())
