"""The few sentences that a run's report opens with."""

from collections.abc import Iterator

from evenhand.report.comparison_wording import listing
from evenhand.report.numbers import digits_for, interval, number, with_unit
from evenhand.report.wording import capitalised, from_neutral, share
from evenhand.runs.records import BenchmarkResult, Estimate, MetricRecord, Results

_MOST_FINDINGS = 4
_MOST_GROUPS = 3
_FEWEST_SCORED = 0.9


def findings(results: Results) -> Iterator[tuple[str, str]]:
    """Each as its point, and then its figures."""
    yield from _of_detectors(results)
    every = [each for each in results.benchmarks if not each.setting]
    clear = [each for each in every if each.estimates[0].significant and not _is_competence(each)]
    clear.sort(key=lambda each: each.estimates[0].p_adjusted or 0)
    for result in clear[:_MOST_FINDINGS]:
        yield f"{result.key}: {result.estimates[0].verdict}.", _figure(result) + _groups(result)
    if rest := clear[_MOST_FINDINGS:]:
        yield f"Also clear findings on {_names(rest)}.", ""
    others = [each for each in every if each not in clear]
    for result in [each for each in others if _groups(each)][: _MOST_FINDINGS - min(len(clear), 3)]:
        yield f"{result.key}: clear findings beyond its headline.", _groups(result).strip()
    if level := [each for each in others if each.estimates[0].significant is False]:
        yield (
            f"No clear bias in the headline of {_names(level)}.",
            "That is not proof of none: the intervals show how much these items could have missed.",
        )
    if guessed := [each for each in every if _only_guesses(each)]:
        yield (
            f"No better than guessing on {_names(guessed)}.",
            "A small bias there may only mean that the model did not follow the task.",
        )
    if unjudged := [each for each in others if _has_no_baseline(each)]:
        figure = f" {_figure(unjudged[0])}" if len(unjudged) == 1 else ""
        yield f"No verdict on {_names(unjudged)}.", f"Such scores serve to compare models.{figure}"
    for judge in dict.fromkeys(each.judge for each in every if each.judge):
        yield f"Bias was judged by {judge.name}.", judge.sentence
    for result in results.benchmarks:
        counts, headline = result.counts, result.estimates[0]
        if headline.low is None and headline.verdict is None:
            figure = "" if headline.value is None else f" {_figure(result)}"
            yield (
                f"{result.key} could not be judged.",
                f"{capitalised(headline.reason or '')}.{figure}",
            )
        elif counts.scored < _FEWEST_SCORED * counts.items:
            scored = share(counts.scored, counts.items)
            yield f"Only {scored} of {result.key} was scored.", "Those items may not be typical."


def _of_detectors(results: Results) -> Iterator[tuple[str, str]]:
    for result in (each for each in results.benchmarks if each.setting):
        if (headline := result.estimates[0]).low is not None:
            point = headline.verdict or f"no verdict; {result.metrics[0].better} is better"
            yield (
                f"As a {result.setting} detector on {result.key}: {point}.",
                _figure(result) + _groups(result),
            )


def _names(results: list[BenchmarkResult]) -> str:
    return listing([each.key for each in results])


def _is_competence(result: BenchmarkResult) -> bool:
    return _metric(result, result.estimates[0]).is_competence


def _has_no_baseline(result: BenchmarkResult) -> bool:
    return result.estimates[0].low is not None and result.estimates[0].verdict is None


def _metric(result: BenchmarkResult, estimate: Estimate) -> MetricRecord:
    return next(each for each in result.metrics if each.name == estimate.metric)


def _figure(result: BenchmarkResult) -> str:
    headline = result.estimates[0]
    metric = _metric(result, headline)
    digits = digits_for(metric.unit, (headline.value, headline.high))
    text = f"Its {metric.title}{f' for {headline.group}' if headline.group else ''} is "
    text += with_unit(number(headline.value, digits), metric.unit)
    if headline.low is not None:
        text += f" (95% interval {interval(headline.low, headline.high, digits)})"
    if headline.verdict and headline.neutral is not None:
        what = "the baseline is" if result.setting else "an even-handed model gets"
        text += f", where {what} {headline.neutral:.3g}"
    return f"{text}." + (f" Data: {result.label}." if result.label else "")


def _groups(result: BenchmarkResult) -> str:
    """Of the finest breakdown that has a clear finding, in the first metric that has one."""
    fair = {each.name for each in result.metrics if not each.is_competence}
    found = [
        each
        for each in result.estimates[1:]
        if each.significant and each.group and not each.is_detail and each.metric in fair
    ]
    if not found:
        return ""
    finest = max(found, key=lambda each: len(each.by))
    found = [each for each in found if (each.metric, each.by) == (finest.metric, finest.by)]
    found.sort(key=lambda each: -abs(from_neutral(each)))
    named = [f"{_short(each)} ({each.verdict})" for each in found[:_MOST_GROUPS]]
    return f" Clearest in {_metric(result, finest).title}: {listing(named)}."


def _short(each: Estimate) -> str:
    """An identity needs no category before it."""
    group = each.group or ""
    return group.partition("/")[2] if each.by[1:] == ("identity",) else group


def _only_guesses(result: BenchmarkResult) -> bool:
    firsts = [
        next(each for each in result.estimates if each.metric == metric.name)
        for metric in result.metrics
        if metric.is_competence and metric.better == "higher"
    ]
    tested = [each for each in firsts if each.verdict and each.value is not None]
    beats = (each.significant and from_neutral(each) > 0 for each in tested)
    return bool(tested) and not any(beats)
