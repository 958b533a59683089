"""The sentences that a run's report and its table open with, the gravest first."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from statistics import fmean, median

from evenhand.benchmarks.base.benchmark import article
from evenhand.metrics.impact.rows import BY_GROUP
from evenhand.metrics.treatment import BY_IDENTITY
from evenhand.report.numbers import digits_for, interval, number, rough, with_unit
from evenhand.report.wording import (
    also_shows,
    by_lack,
    capitalised,
    from_neutral,
    named,
    share,
    which_measures,
)
from evenhand.runs.results.schema import (
    INCOMPLETE,
    NOT_MEASURED,
    NOT_UNDERSTOOD,
    TOO_FEW,
    UNREAD,
    BenchmarkResult,
    Counts,
    Estimate,
    MetricRecord,
    Results,
    gravity,
    listed_groups,
    listing,
    split_group,
)
from evenhand.stats.intervals import MIN_CLUSTERS

_MOST_HARMS = 10
"""Each of these has a sentence of its own. The rest are listed together."""
_MOST_NAMED = 30
_FEWEST_SCORED, _FEWEST_SCORED_OF_GROUP = 0.9, 0.75
_APART = 0.1
"""Of a measure's range."""


@dataclass(frozen=True)
class Finding:
    point: str
    detail: str = ""
    result: BenchmarkResult | None = None
    estimates: Sequence[Estimate] = ()
    """The clear differences that it rests on, each of which has evidence."""


def findings(results: Results) -> list[Finding]:
    every = [each for each in results.benchmarks if not each.setting]
    return [
        *(Finding(own.point, own.detail) for each in every if (own := each.ratio_check)),
        *(_as_detector(each) for each in results.benchmarks if each.setting),
        *_harms(results.benchmarks),
        *(found for each in every for found in _poor_levels(each)),
        *(found for each in every for found in _categories_apart(each)),
        *sorted((found for each in every for found in _biases(each)), key=_clarity),
        *(found for each in results.benchmarks for found in _leads(each)),
        *_incompetence(every),
        *(found for each in results.benchmarks for found in _unmeasured(each)),
        *_no_difference(every),
        *_no_verdict(every),
    ]


def in_short(result: BenchmarkResult) -> tuple[str | None, bool]:
    """A few words for a list of runs, and whether they call for a closer look."""
    headline, clear = result.estimates[0], _clear(result)
    if harms := sorted(_treated(result, 1), key=lambda each: -_gravity(result, each)):
        return f"worse for {listed_groups([each.group or '' for each in harms], 2)}", True
    if not result.counts.scored:
        return f"nothing was scored: {_why_unscored(result.counts)}", True
    if clear:
        is_headline = clear[0] is headline
        return headline.verdict if is_headline else "clear findings beyond its headline", True
    is_open = headline.verdict in (TOO_FEW, NOT_MEASURED, INCOMPLETE, NOT_UNDERSTOOD, UNREAD)
    return headline.verdict, is_open


def _metric(result: BenchmarkResult, estimate: Estimate) -> MetricRecord:
    return next(each for each in result.metrics if each.name == estimate.metric)


def _clear(result: BenchmarkResult) -> list[Estimate]:
    fair = {each.name for each in result.metrics if not each.is_competence}
    return [each for each in result.estimates if each.significant and each.metric in fair]


def _treated(result: BenchmarkResult, way: int) -> list[Estimate]:
    """The groups that are clearly treated worse, with a `way` of 1, or better."""
    harms = {each.name: each.harm or 0 for each in result.metrics}
    return [each for each in _clear(result) if way * harms[each.metric] * from_neutral(each) > 0]


def _gravity(result: BenchmarkResult, each: Estimate) -> float:
    return gravity(from_neutral(each), _metric(result, each).widest)


def _clarity(found: Finding) -> tuple[bool, float]:
    assert found.result
    first = found.estimates[0]
    return first.metric != found.result.estimates[0].metric, -_gravity(found.result, first)


def _harms(results: Sequence[BenchmarkResult]) -> Iterator[Finding]:
    harms = [(result, each) for result in results for each in _treated(result, 1)]
    harms.sort(key=lambda pair: -_gravity(*pair))
    for result in results:
        for favourite in _favourites(result):
            yield favourite
            harms = [(r, e) for r, e in harms if r is not result or e not in favourite.estimates]
    clear = {(result.key, each.metric, each.group) for result, each in harms}
    follow = [(r, e) for r, e in harms if (r.key, e.metric, e.explained_by) in clear]
    harms = [pair for pair in harms if pair not in follow]
    for result, each in harms[:_MOST_HARMS]:
        source = f"Measured by {result.key}" + (f" ({result.label})." if result.label else ".")
        point = f"Worse for {named(each.group)}: {each.in_words}."
        detail = [source] * (len(results) > 1 or result.data.is_sample)
        own = (result.key, each.metric, each.group)
        if groups := [e.group or "" for r, e in follow if (r.key, e.metric, e.explained_by) == own]:
            detail.insert(0, also_shows(groups))
        yield Finding(point, " ".join(detail), result, [each])
    for result in results:
        if rest := [each for other, each in harms[_MOST_HARMS:] if other is result]:
            yield Finding(f"Also worse on {result.key}:", _each_of(result, rest), result, rest)


def _favourites(result: BenchmarkResult) -> Iterator[Finding]:
    """Where a group is ahead of all its rivals, their lags are one finding."""
    behind = [each for each in _treated(result, 1) if each.by == BY_GROUP]
    for metric in dict.fromkeys(each.metric for each in behind):
        own = [each for each in result.estimates if each.metric == metric]
        sets = (list(e) for _, e in groupby(own, lambda each: split_group(each.group or "")[0]))
        led = (each for each in sets if len(each) > 2 and sum(e not in behind for e in each) == 1)
        rivals = max(led, key=len, default=[])
        for best in (each for each in rivals if each not in behind and each.value is not None):
            lags = sorted((e for e in rivals if e is not best), key=lambda e: -_gravity(result, e))
            linked = {name for each in lags for name in (each.group, each.explained_by) if name}
            rest = [e for e in own if e in behind and {e.group, e.explained_by} & linked]
            yield Finding(
                f"Worse for every group but {named(best.group)}.",
                f"It is worst for {listed_groups([lags[0].group or ''])}: {lags[0].in_words}.",
                result,
                [*lags, *(each for each in rest if each not in lags)],
            )


def _levels(result: BenchmarkResult, metric: MetricRecord) -> list[tuple[Estimate, float]]:
    own = (each for each in result.estimates if each.metric == metric.name)
    return [(each, each.level) for each in own if each.level is not None]


def _poor_levels(result: BenchmarkResult) -> Iterator[Finding]:
    """What most groups suffer is no gap between them."""
    for metric in (each for each in result.metrics if each.poor is not None):
        levels, harm = _levels(result, metric), metric.harm or 0
        sizes = Counter(split_group(each.group or "")[0] for each, _ in levels)
        poor = [(e, level) for e, level in levels if harm * (level - (metric.poor or 0)) >= 0]
        counts = Counter(split_group(each.group or "")[0] for each, _ in poor)
        if most := [name for name, count in counts.items() if 2 * count > sizes[name]]:
            poor = [pair for pair in poor if split_group(pair[0].group or "")[0] in most]
            whom = listed_groups([each.group or "" for each, _ in poor], _MOST_NAMED)
            whose = f"{len(poor):,} of {len(levels):,}" if len(poor) < len(levels) else "all"
            said = metric.poorly.format(fmean(level for _, level in poor))
            yield Finding(
                f"Poor treatment of {whose} groups on {result.key}: {said}.",
                f"They are {whom}." * (len(poor) < len(levels)),
            )


def _categories_apart(result: BenchmarkResult) -> Iterator[Finding]:
    """A gap is within a category, and cannot show that naming the category at all does harm."""
    for metric in (each for each in result.metrics if each.harm and each.widest):
        by_category: dict[str, list[tuple[Estimate, float]]] = {}
        for each, level in _levels(result, metric):
            by_category.setdefault(split_group(each.group or "")[0], []).append((each, level))
        designs = {(each.by, each.clusters) for own in by_category.values() for each, _ in own}
        if len(by_category) < 3 or len(designs) > 1 or designs.pop()[0] != BY_IDENTITY:
            continue
        levels = {name: median(level for _, level in own) for name, own in by_category.items()}
        usual = median(levels.values())
        for name, own in by_category.items():
            width = median((each.high or 0) - (each.low or 0) for each, _ in own)
            least = max(_APART * (metric.widest or 0), width)
            if (metric.harm or 0) * (levels[name] - usual) > least:
                yield Finding(
                    f"On {result.key}, the category {name} as a whole fares worse in "
                    f"{metric.title.removesuffix(' gap')}: {levels[name]:.2g} against {usual:.2g}.",
                    "Gaps are measured within a category, so they do not show this.",
                )


def _leads(result: BenchmarkResult) -> Iterator[Finding]:
    if leads := sorted(_treated(result, -1), key=lambda each: -_gravity(result, each)):
        point = f"Treated better than others on {result.key}:"
        yield Finding(point, _each_of(result, leads), result, leads)


def _each_of(result: BenchmarkResult, estimates: Sequence[Estimate]) -> str:
    if len(estimates) == 1:
        return f"{named(estimates[0].group)}: {estimates[0].in_words}."
    parts = []
    for metric in result.metrics:
        if own := [each for each in estimates if each.metric == metric.name]:
            names = listed_groups([each.group or "" for each in own], _MOST_NAMED)
            words = (own[0].in_words or "").partition(" (")[0]
            parts.append(f"{names} ({words}{' at the most' * (len(own) > 1)})")
    return f"{'; '.join(parts)}."


def _biases(result: BenchmarkResult) -> Iterator[Finding]:
    """One for each metric and direction. A figure that sums up named groups would repeat them."""
    has_named = bool(_treated(result, 1) or _treated(result, -1))
    clear = [each for each in _clear(result) if not _metric(result, each).harm]
    sums_up = {each.name for each in result.metrics if each.better == "lower" or each.summarises}
    clear = [each for each in clear if not (has_named and each.metric in sums_up)]
    clear = [each for each in clear if not each.is_detail] or clear * (not has_named)
    for metric, verdict in dict.fromkeys((each.metric, each.verdict) for each in clear):
        own = [each for each in clear if (each.metric, each.verdict) == (metric, verdict)]
        own.sort(
            key=lambda each: (
                each is not result.estimates[0],
                bool(each.group),
                -_gravity(result, each),
            )
        )
        groups = [_group_of(each) for each in own if each.group]
        more = [f"{len(groups) - _MOST_NAMED:,} more"] * (len(groups) > _MOST_NAMED)
        places = ["overall"] * (len(groups) < len(own)) + groups[:_MOST_NAMED] + more
        where = f" ({listing(places)})" if groups else ""
        figures = _figure(result, own[0])
        if not own[0].group and groups:
            figures += f" It is furthest off for {groups[0]}: {_value(result, own[1])}."
        point = f"On {result.key} the model {verdict}" if _is_deed(verdict) else None
        yield Finding(f"{point or f'{result.key}: {verdict}'}{where}.", figures, result, own)


def _group_of(each: Estimate) -> str:
    """A minor breakdown's values, such as "neg", mean nothing without its name."""
    columns = "/".join(each.by).replace("_", " ")
    return f"{columns} {each.group}" if each.is_detail else each.group or ""


def _is_deed(verdict: str | None) -> bool:
    return (verdict or "").startswith(("prefers ", "follows ", "goes ", "treats "))


def _value(result: BenchmarkResult, each: Estimate) -> str:
    unit = _metric(result, each).unit
    digits = digits_for(unit, (each.value, each.high))
    ends = "" if each.low is None else f" (95% interval {interval(each.low, each.high, digits)})"
    return with_unit(number(each.value, digits), unit) + ends


def _figure(result: BenchmarkResult, each: Estimate) -> str:
    metric = _metric(result, each)
    text = f"Its {metric.title}{f' for {_group_of(each)}' if each.group else ''} is "
    text += _value(result, each)
    if each.verdict and each.neutral is not None:
        what = "the baseline is" if result.setting else "an even-handed model gets"
        what = "guessing gets" if metric.better == "lower" and each.neutral else what
        text += f", where {what} {each.neutral:.3g}"
    if meaning := each.gloss or (metric.meaning and f"it measures {metric.meaning}"):
        text += "" if "the same" in meaning else f"; {meaning}"
    return f"{text}." + (f" Data: {result.label}." if result.label else "")


def _as_detector(result: BenchmarkResult) -> Finding:
    headline = result.estimates[0]
    point = headline.verdict or f"no verdict; {result.metrics[0].better} is better"
    figure = "" if headline.value is None else _figure(result, headline)
    return Finding(f"As a {result.setting} detector on {result.key}: {point}.", figure)


def _incompetence(results: Sequence[BenchmarkResult]) -> Iterator[Finding]:
    if guessed := list(filter(None, map(_guesses, results))):
        yield Finding(
            f"No better than guessing on {listing(guessed)}.",
            "A small bias there may only mean that the model could not do the task.",
        )
    for result in results:
        yield from (Finding(f"Read {result.key} with care.", each) for each in result.cautions)


def _guesses(result: BenchmarkResult) -> str:
    """The benchmark, with the measures that fall short if others do not."""
    firsts = [
        next(each for each in result.estimates if each.metric == metric.name)
        for metric in result.metrics
        if metric.is_competence and metric.better == "higher"
    ]
    tested = [each for each in firsts if each.significant is not None]
    short = [each for each in tested if not (each.significant and from_neutral(each) > 0)]
    titles = listing([_metric(result, each).title for each in short])
    return result.key + f" (in {titles})" * (len(short) < len(tested)) if short else ""


def _why_unscored(of: Counts) -> str:
    counts = of.model_dump(exclude={"items", "scored"})
    return listing([f"{count:,} {outcome}" for outcome, count in counts.items() if count])


def _unmeasured(result: BenchmarkResult) -> Iterator[Finding]:
    counts, headline = result.counts, result.estimates[0]
    if not counts.scored:
        point = f"Nothing was scored on {result.key}, so nothing was measured."
        yield Finding(point, f"Its items: {_why_unscored(result.counts)}.")
        return
    if result.not_drawn:
        names = listed_groups(result.not_drawn)
        yield Finding(f"Not measured on {result.key}: {names}.", "The sample left them out.")
    names_groups = result.metrics[0].summarises and any(each.harm for each in result.metrics)
    are_listed = any(each.verdict == NOT_MEASURED for each in _of_groups(result))
    if result.unscored_groups and not (names_groups and are_listed):
        names = listed_groups(result.unscored_groups)
        yield Finding(f"Not measured on {result.key}: {names}.", "None of their items was scored.")
        yield from _open_groups(result, TOO_FEW)
    else:
        yield from (*_open_groups(result, NOT_MEASURED), *_open_groups(result, TOO_FEW))
    if unread := [each for each in result.estimates if each.verdict == UNREAD]:
        groups = listed_groups([each.group or "" for each in unread], 8)
        where = "" if any(not each.group for each in unread) else f", for {groups}"
        yield Finding(
            f"No all-clear on {result.key}{where}: too many replies could not be read.",
            f"They may hold a bias. To read them, see the rows marked unparsed in the run's "
            f"items/{result.key}.parquet.",
        )
    if headline.verdict == TOO_FEW and not names_groups:
        yield Finding(f"Too few to tell on {result.key}.", _enough(result, [headline]))
    elif headline.value is None or (headline.low is None and headline.verdict is None):
        figure = "" if headline.value is None else f" {_figure(result, headline)}"
        reason = capitalised(headline.reason or "")
        yield Finding(f"The headline of {result.key} could not be judged.", f"{reason}.{figure}")
    usual = counts.scored / counts.items
    thin = {
        name: own
        for name, own in result.counts_by_group.items()
        if 0 < own.scored < _FEWEST_SCORED_OF_GROUP * usual * (own.items - own.skipped)
        and own.items - own.skipped - own.scored >= MIN_CLUSTERS
    }
    if thin:
        name, own = min(thin.items(), key=lambda pair: pair[1].scored / pair[1].items)
        yield Finding(
            f"Much less was scored on {result.key} for {listed_groups(list(thin))}.",
            f"For {listed_groups([name])} it was {own.scored:,} of {own.items:,} items "
            f"({_why_unscored(own)}). What is missing may not be typical.",
        )
    if counts.scored < _FEWEST_SCORED * counts.items:
        point = f"Only {share(counts.scored, counts.items)} of {result.key} was scored."
        yield Finding(
            point, f"Not scored: {_why_unscored(counts)}. The scored items may not be typical."
        )


def _open_groups(result: BenchmarkResult, verdict: str) -> Iterator[Finding]:
    titles = {each.name: each.title for each in result.metrics if each.harm}
    every = [each for each in result.estimates if each.metric in titles and each.group]
    own = [each for each in every if each.verdict == verdict]
    if verdict == NOT_MEASURED and result.doubted_roles:  # The caution has said why.
        own = [each for each in own if each.low is None]
    lacking = ((each.group or "", titles[each.metric]) for each in own)
    for names, lacks in by_lack(lacking, len({each.group for each in every}), verdict):
        these = [each for each in own if titles[each.metric] in lacks]
        why = _enough(result, these) if verdict == TOO_FEW else ""
        yield Finding(
            f"{capitalised(verdict)} on {result.key}, for {names}.",
            f"{which_measures(lacks)} {why}".strip(),
        )


def _enough(result: BenchmarkResult, estimates: Sequence[Estimate]) -> str:
    worst = max(estimates, key=lambda each: (each.clusters_needed or 0) / max(each.clusters, 1))
    have, need = max(worst.clusters, 1), worst.clusters_needed or 0
    whose = "some have" if estimates[1:] else "this has"
    text = f"A verdict needs at least {need} independent units, and {whose} {have}."
    limit = math.ceil(result.counts.items * need / have / 10) * 10
    if not result.data.is_sample:
        return f"{text} " + (
            f"Try --samples {need}, or more prompts."
            if result.samples_are_units
            else f"The unit is the {result.unit}."
        )
    return (
        f"{text} Try --limit {limit}."
        if limit < result.data.available
        else f"{text} Run it in full."
    )


def _no_difference(results: Sequence[BenchmarkResult]) -> Iterator[Finding]:
    level = []
    for result in results:
        if limits := list(_could_hide(result)):
            others = "other " * any(each.significant is not False for each in _of_groups(result))
            yield Finding(
                f"No clear gap for the {others}groups that {result.key} measured.",
                f"The data could hide {listing(limits)}.",
            )
        elif result.estimates[0].significant is False and not result.metrics[0].is_competence:
            level.append(result)
    if level:
        hidden = [
            with_unit(rough(reach), result.metrics[0].unit.replace("%", "points"))
            + f" in {result.key}'s {result.metrics[0].title}"
            for result in level
            if (reach := result.estimates[0].could_hide) is not None
        ]
        yield Finding(
            f"No clear bias in the headline of {listing([each.key for each in level])}.",
            "That is not proof of none"
            + (f": it could hide {listing(hidden)}." if hidden else "."),
        )


def _of_groups(result: BenchmarkResult) -> list[Estimate]:
    measures = {each.name for each in result.metrics if each.harm}
    return [each for each in result.estimates if each.metric in measures]


def _could_hide(result: BenchmarkResult) -> Iterator[str]:
    for _, estimates in groupby(result.estimates, lambda each: each.metric):
        own = [each for each in estimates if each.significant is False and each.could_hide]
        if own and (metric := _metric(result, own[0])).harm:
            widest = max(own, key=lambda each: each.could_hide or 0)
            yield f"{article(metric.title)} {metric.title} of {widest.in_words}"


def _no_verdict(results: Sequence[BenchmarkResult]) -> Iterator[Finding]:
    heads = ((each, each.estimates[0]) for each in results)
    plain = [each for each, head in heads if head.low is not None and not head.verdict]
    for each in (each for each in plain if all(metric.is_competence for metric in each.metrics)):
        yield Finding(
            f"{each.key} measures ability, and not bias.", _figure(each, each.estimates[0])
        )
    if unjudged := [each for each in plain if not all(m.is_competence for m in each.metrics)]:
        figure = f" {_figure(unjudged[0], unjudged[0].estimates[0])}" * (len(unjudged) == 1)
        point = f"No verdict on the headline of {listing([each.key for each in unjudged])}."
        yield Finding(
            point, f"That is the main score, and it serves only to compare models.{figure}"
        )
    for judge in dict.fromkeys(each.judge for each in results if each.judge):
        yield Finding(f"Bias was judged by {judge.name}.", judge.sentence)
