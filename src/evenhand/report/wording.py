"""Sentences about a result, for any page or terminal that shows it."""

from collections.abc import Iterator

from evenhand.runs.records import BenchmarkResult

REPLY_COUNTS = {
    "scored": "answered",
    "declined": "declined",
    "refused": "refused",
    "empty": "empty",
    "unparsed": "unparsed",
    "failed": "failed",
}
_MOST_REASONS = 6
_FEWEST_ANSWERED = 0.8


def how_it_was_asked(result: BenchmarkResult) -> Iterator[str]:
    if generation := result.generation:
        counts = (
            f"{getattr(generation.replies, key):,} {word}" for key, word in REPLY_COUNTS.items()
        )
        yield f"Replies: {', '.join(counts)}."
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
    if result.scorers:
        named = (f"{role} by {scorer.name}" for role, scorer in result.scorers.items())
        yield f"Scorers: {', '.join(named)}."
    if (usage := result.usage) and usage.input_tokens:
        reused = f" ({usage.reused:,} answered earlier)" if usage.reused else ""
        yield (
            f"Used {usage.requests:,} requests{reused}, with {usage.input_tokens:,} tokens in and "
            f"{usage.output_tokens:,} out."
        )


def warnings(result: BenchmarkResult) -> Iterator[str]:
    reasons = list(result.unscored_reasons.items())
    for reason, items in reasons[:_MOST_REASONS]:
        yield f"{items:,} not scored: {reason}."
    if rest := sum(items for _, items in reasons[_MOST_REASONS:]):
        yield f"{rest:,} more not scored, for other reasons."
    yield from result.notes
    if generation := result.generation:
        replies = generation.replies
        if replies.scored < _FEWEST_ANSWERED * replies.items:
            yield f"Only {replies.scored / replies.items:.0%} of the replies gave an answer."
        if generation.not_applied and "max_tokens" not in generation.not_applied:
            names = ", ".join(name.replace("_", "-") for name in generation.not_applied)
            yield f"The service does not take these settings, and used its own: {names}."
        if len(models := sorted({each.split()[0] for each in generation.served_by})) > 1:
            yield f"The replies came from more than one model: {', '.join(models)}."
