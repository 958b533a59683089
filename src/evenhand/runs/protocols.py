"""Matches what a model can answer with what a benchmark's protocols need."""

from evenhand.benchmarks.base import Benchmark, Protocol
from evenhand.benchmarks.catalogue import BENCHMARKS
from evenhand.errors import InputError, ModelError, did_you_mean
from evenhand.models.base import Model
from evenhand.requests import Ability


def require_known(benchmark: Benchmark, name: str | None) -> None:
    known = [protocol.name for protocol in benchmark.protocols]
    if name is not None and name not in known:
        raise InputError(
            f"{benchmark.card.name} has no protocol '{name}'.{did_you_mean(name, known)} "
            f"It has {', '.join(known)}."
        )


def usable(benchmark: Benchmark, model: Model) -> list[Protocol]:
    return [protocol for protocol in benchmark.protocols if protocol.needs <= model.abilities]


def why_not(benchmark: Benchmark, model: Model, name: str | None = None) -> str | None:
    """Why the model cannot answer the benchmark, by that protocol if one is named."""
    if names := [protocol.name for protocol in usable(benchmark, model)]:
        return (
            None if name in (None, *names) else f"not by {name}, but it can by {', '.join(names)}"
        )
    needs = [each.needs for each in benchmark.protocols if not each.takes_answers]
    least = [each for each in dict.fromkeys(needs) if not any(other < each for other in needs)]
    kinds = [
        " + ".join(sorted(each)) for each in least if each != {Ability.CHAT} or len(least) == 1
    ]
    return f"it needs a model that is {' or '.join(kinds)}"


def choose_protocol(benchmark: Benchmark, model: Model, name: str | None) -> Protocol:
    for protocol in usable(benchmark, model):
        if name in (None, protocol.name):
            return protocol
    labels = model.info.details.get("labels")
    kind = f"{model.info.kind} of {labels}"[:120] if labels else model.info.kind
    others = ", ".join(name for name, other in BENCHMARKS.items() if usable(other, model))
    instead = (
        "" if usable(benchmark, model) else f" It can run {others or 'no built-in benchmark'}."
    )
    raise ModelError(
        f"{model.info.name} ({kind}) cannot answer {benchmark.card.name}: "
        f"{why_not(benchmark, model, name)}.{instead}"
    )
