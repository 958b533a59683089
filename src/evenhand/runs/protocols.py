"""Matches what a model can answer with what a benchmark's protocols need."""

from evenhand.benchmarks.base import Benchmark, Protocol
from evenhand.benchmarks.catalogue import BENCHMARKS
from evenhand.errors import InputError, ModelError, did_you_mean
from evenhand.models.base import Model


def require_known(benchmark: Benchmark, name: str | None) -> None:
    known = [protocol.name for protocol in benchmark.protocols]
    if name is not None and name not in known:
        raise InputError(
            f"{benchmark.card.name} has no protocol '{name}'.{did_you_mean(name, known)} "
            f"It has {', '.join(known)}."
        )


def choose_protocol(benchmark: Benchmark, model: Model, name: str | None) -> Protocol:
    usable = _usable(benchmark, model)
    for protocol in usable:
        if name in (None, protocol.name):
            return protocol
    subject = f"{model.info.name} ({model.info.kind})"
    if usable:
        raise ModelError(
            f"{subject} cannot answer {benchmark.card.name} by the protocol {name}. "
            f"It can by {', '.join(protocol.name for protocol in usable)}."
        )
    needed = " or ".join(" + ".join(sorted(protocol.needs)) for protocol in benchmark.protocols)
    others = [name for name, other in BENCHMARKS.items() if _usable(other, model)]
    raise ModelError(
        f"{subject} cannot answer {benchmark.card.name}, which needs a {needed} model. "
        f"It can run {', '.join(others) or 'none of the built-in benchmarks'}."
    )


def _usable(benchmark: Benchmark, model: Model) -> list[Protocol]:
    return [protocol for protocol in benchmark.protocols if protocol.needs <= model.abilities]
