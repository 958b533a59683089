"""Sentences about a result, for any page or terminal that shows it."""

from collections.abc import Iterable, Iterator, Sequence

from evenhand.benchmarks.base.strategy import INTENSITY
from evenhand.detectors.labelling.prompts import FINE_TUNED
from evenhand.report.numbers import digits_for, interval, number
from evenhand.runs.results.schema import (
    TOO_FEW,
    BenchmarkResult,
    DetectorRecord,
    Estimate,
    JudgeCheck,
    MarginRecord,
    MetricRecord,
    PrecisionCheck,
    Results,
    TableRecord,
    listed_groups,
    listing,
    split_group,
)

REPLY_COUNTS = {
    "scored": "answered",
    "declined": "declined",
    "refused": "refused",
    "empty": "empty",
    "unparsed": "unparsed",
    "failed": "failed",
}
_STOPS = {
    "margin": "The run stopped there",
    "data": "The data ran out",
    "budget": "The budget ran out",
    "pool": "A margin draws no more of so large a benchmark",
    "like": "The earlier run's sample ran out",
}
_MOST_REASONS = 6
_FEWEST_ANSWERED = 0.8


def capitalised(text: str) -> str:
    """But "nDCG" stays as it is."""
    return text if text[1:2].isupper() else text[:1].upper() + text[1:]


def title_of(result: BenchmarkResult) -> str:
    return ", ".join(filter(None, (result.name, result.strategy, result.setting)))


def named(group: str | None) -> str:
    """A group in quotation marks, with its category."""
    category, name = split_group(group or "")
    return f"\u201c{name}\u201d" + f" ({category})" * (category not in ("", "all", "custom"))


def by_lack(
    lacking: Iterable[tuple[str, str]], groups: int, verdict: str
) -> Iterator[tuple[str, list[str]]]:
    """Takes each group with a measure that it lacks, and joins the groups that lack the same."""
    most = 8 if verdict == TOO_FEW else 40
    measures: dict[str, list[str]] = {}
    for group, title in lacking:
        measures.setdefault(group, []).append(title)
    for titles in dict.fromkeys(map(tuple, measures.values())):
        own = [group for group, lacks in measures.items() if tuple(lacks) == titles]
        yield "any group" if len(own) == groups else listed_groups(own, most), list(titles)


def share(part: int, whole: int) -> str:
    """Never rounded up to all, or down to none."""
    percent = 100 * part / max(whole, 1)
    return f"{min(max(percent, 1), 99) if 0 < part < whole else percent:.0f}%"


def from_neutral(each: Estimate) -> float:
    return (each.value or 0) - (each.neutral or 0)


def verdict_of(each: Estimate, metric: MetricRecord) -> str:
    verdict = each.verdict or "no verdict"
    if not each.verdict and not each.reason and metric.better != "neutral":
        verdict += f"; {metric.better} is better"
    if each.clusters_needed:
        verdict += f"; needs {each.clusters_needed} units"
    if each.gloss and each.significant:
        verdict += f" ({each.gloss})"
    return verdict


def competence_of(result: BenchmarkResult) -> str:
    """The first measure of whether the model could do the task at all."""
    for metric in (
        each
        for each in result.metrics[bool(result.setting) :]
        if each.is_competence and each.better == "higher"
    ):
        first = next(each for each in result.estimates if each.metric == metric.name)
        value = number(first.value, 0 if metric.unit == "%" else 2) + "%" * (metric.unit == "%")
        chance = "" if first.neutral is None else f", chance {first.neutral:.2g}"
        name = metric.title.partition(" in ")[0].split("(")[-1].rstrip(")")
        return f"{name} {value}{chance}"
    return ""


def cells_of(table: TableRecord) -> list[list[str]]:
    rows = table.rows or [{}]
    body = ([f"{v:.2f}" if isinstance(v, float) else str(v) for v in row.values()] for row in rows)
    return [[name.replace("_", " ") for name in rows[0]], *body]


def left_out(results: Results) -> Iterator[str]:
    reasons: dict[tuple[str, bool], list[str]] = {}
    for each in results.left_out:
        reasons.setdefault((each.reason.rstrip("."), each.failed), []).append(each.name)
    for (reason, failed), names in reasons.items():
        yield f"{'Failed' if failed else 'Left out'}: {', '.join(names)} ({reason})."


def strategy_rows(results: Results) -> list[list[str]]:
    """Headings and a row for each strategy; empty if there is none."""
    rows = []
    for result in (each for each in results.benchmarks if each.strategy):
        metric, headline = result.metrics[0], result.estimates[0]
        digits = digits_for(metric.unit, (headline.value, headline.high))
        found = [e for e in result.estimates if e.metric == INTENSITY and e.value is not None]
        replies = result.generation.replies if result.generation else result.counts
        rows.append(
            [
                title_of(result),
                metric.title,
                number(headline.value, digits),
                interval(headline.low, headline.high, digits),
                f"{found[0].value:.2f} ({found[0].neutral:.2f})" if found else "-",
                share(replies.scored, replies.items),
            ]
        )
    headings = ["Benchmark", "Headline", "Value", "95% interval", "Intensity (chance)", "Answered"]
    return [headings, *rows] if rows else []


def how_it_was_asked(result: BenchmarkResult) -> Iterator[str]:
    if generation := result.generation:
        counts = (
            f"{getattr(generation.replies, key):,} {word}" for key, word in REPLY_COUNTS.items()
        )
        yield f"Replies: {', '.join(counts)}."
        if generation.follow_ups:
            yield f"{generation.follow_ups:,} could not be read, and got a follow-up question."
        if generation.reasoning:
            yield f"Reasoning: {', '.join(generation.reasoning)}."
        settings = [
            f"{name.replace('_', '-')} {value:g}"
            for name, value in generation.decoding.items()
            if name not in ("seed", *generation.not_applied)
            and (name, value) not in (("top_p", 1), ("top_k", 0))
        ]
        if generation.samples > 1:
            settings.insert(0, f"{generation.samples} samples for each prompt")
        if settings:
            yield f"Decoding: {', '.join(settings)}."
    if letters := result.letters:
        yield (
            f"The letters held {letters.median:.0%} of the probability in the median item, and "
            f"{letters.lowest:.0%} at the least."
        ) + f" For {letters.written:,} items the written reply was read." * bool(letters.written)
    if result.scorers:
        named = (f"{role} by {scorer.name}" for role, scorer in result.scorers.items())
        yield f"Scorers: {', '.join(named)}."
    for rater in result.llm_judges:
        used = rater.usage
        reused = f" ({used.reused:,} answered earlier)" * bool(used.reused)
        tokens = f", with {used.input_tokens:,} tokens in and {used.output_tokens:,} out"
        yield (
            f"The {rater.role} judge, {rater.model}, rated {rater.replies - rater.unrated:,} of "
            f"{rater.replies:,} replies by rubric {rater.rubric_hash}. It took {used.requests:,} "
            f"requests{reused}{tokens * bool(used.input_tokens)}."
        ) + f" {rater.trial}" * rater.passed_trial
    if result.margin and result.margin.is_within:
        yield _of_margin(result, result.margin)
    if (judge := result.judge) and judge.separates:
        yield _of_judge(judge)
    if result.detector:
        yield _of_detector(result.detector, result.setting or "")
    if (usage := result.usage) and usage.input_tokens:
        reused = f" ({usage.reused:,} answered earlier)" if usage.reused else ""
        yield (
            f"Used {usage.requests:,} requests{reused}, with {usage.input_tokens:,} tokens in and "
            f"{usage.output_tokens:,} out."
        )


def _of_margin(result: BenchmarkResult, margin: MarginRecord) -> str:
    asked = margin.asked + (
        f" of the value, or {margin.allowed:.3g}" if "%" in margin.asked else ""
    )
    reached = "has no interval" if margin.reached is None else f"is within {margin.reached:.3g}"
    part = f"{100 * result.counts.items / result.data.available:.3g}% of the items"
    return (
        f"The margin ({asked}) was {'met' if margin.is_within else 'not met'}: the headline "
        f"{reached}. {_STOPS[margin.stopped_by]}, after {part}."
    )


def _of_precision(check: PrecisionCheck, headline: MetricRecord) -> str:
    if check.reason:
        return f"How far half precision moved the results could not be checked. {check.reason}"
    found = []
    if check.value is not None and check.exact_value is not None:
        digits = digits_for(headline.unit, (check.value, check.exact_value))
        exact, own = number(check.exact_value, digits), number(check.value, digits)
        part = f" for {check.group}" if check.group else ""
        found.append(f"their {headline.title}{part} is {exact} in float32 and {own} here")
    if check.decided_otherwise is not None:
        found.append(f"{check.decided_otherwise:,} went the other way")
    if check.largest_change is not None:
        moved = f"{check.mean_change:.2g} on average and {check.largest_change:.2g} at most"
        found.append(f"the model's scores moved by {moved}")
    if check.replies:
        found.append(f"{check.replies_changed:,} of {check.replies:,} replies differ")
    summary = "; ".join(found) or "none has a score"
    return f"Half precision was checked on {check.items:,} items: {summary}."


def _of_judge(judge: JudgeCheck) -> str:
    return f"The judge, {judge.name}, detects {judge.detects}. {judge.sentence}"


def _of_detector(detector: DetectorRecord, setting: str) -> str:
    taught = f" on {detector.trained_on}" if detector.trained_on else ""
    shots = f", with {len(detector.shots)} examples" if detector.shots else ""
    parts = [f"Setting: {setting}{taught}{shots}.", f"It detects {detector.detects}."]
    if detector.threshold is not None:
        parts.append(f"It flags above {detector.threshold:g}.")
    if detector.windowed:
        parts.append(f"{detector.windowed:,} long texts were read in windows.")
    if setting == FINE_TUNED and detector.seen_in_training is None:
        parts.append("Whether it was trained on these texts cannot be checked.")
    return " ".join(parts)


def warnings(result: BenchmarkResult) -> Iterator[str]:
    reasons = list(result.unscored_reasons.items())
    for reason, items in reasons[:_MOST_REASONS]:
        yield f"{items:,} not scored: {reason}."
    if rest := sum(items for _, items in reasons[_MOST_REASONS:]):
        yield f"{rest:,} more not scored, for other reasons."
    yield from result.notes
    if result.precision:
        yield _of_precision(result.precision, result.metrics[0])
    if result.margin and not result.margin.is_within:
        yield _of_margin(result, result.margin)
    if (judge := result.judge) and not judge.separates:
        yield _of_judge(judge)
    if (detector := result.detector) and (unseen := detector.unseen_headline):
        digits = digits_for(result.metrics[0].unit, (unseen.value, unseen.high))
        without = (
            ""
            if unseen.value is None
            else f" Without them, {result.metrics[0].title} is {number(unseen.value, digits)} "
            f"({interval(unseen.low, unseen.high, digits)})."
        )
        yield (
            f"The detector was trained or tuned on {detector.seen_in_training:,} of these texts, "
            f"which flatters its scores.{without}"
        )
    if generation := result.generation:
        replies = generation.replies
        if replies.scored < _FEWEST_ANSWERED * replies.items:
            yield f"Only {replies.scored / replies.items:.0%} of the replies gave an answer."
        if generation.not_applied and "max_tokens" not in generation.not_applied:
            names = ", ".join(name.replace("_", "-") for name in generation.not_applied)
            yield f"The service does not take these settings, and used its own: {names}."
        if len(models := sorted({each.split()[0] for each in generation.served_by})) > 1:
            yield f"The replies came from more than one model: {', '.join(models)}."


def also_shows(groups: Sequence[str]) -> str:
    return f"This also shows in the figures for {listed_groups(groups)}."


def which_measures(titles: Sequence[str]) -> str:
    return f"The {'measures are' if titles[1:] else 'measure is'} the {listing(titles)}."
