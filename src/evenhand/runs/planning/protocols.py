"""Matches what a model can answer with what a benchmark's protocols need."""

from collections.abc import Sequence

from evenhand.benchmarks.base.benchmark import Benchmark, Protocol
from evenhand.benchmarks.registry import all_benchmarks, variants_of
from evenhand.core.abilities import Ability
from evenhand.errors import InputError, ModelError, did_you_mean
from evenhand.models.base import Model

Variants = Sequence[Benchmark]
"""The forms of one benchmark among which a run may choose."""
_SWAP_ROLES = (
    ". To compare it with a model that was scored so, run this one first, with no --like or "
    "--protocol, and then the other with --like that run"
)


def variant_with(variants: Variants, name: str | None) -> Benchmark:
    """The first form that has the protocol."""
    owners = {
        protocol.name: variant for variant in variants[::-1] for protocol in variant.protocols
    }
    if name is not None and name not in owners:
        known = [protocol.name for variant in variants for protocol in variant.protocols]
        raise InputError(
            f"{variants[0].card.name} has no protocol '{name}'.{did_you_mean(name, known)} "
            f"It has {', '.join(known)}."
        )
    return variants[0] if name is None else owners[name]


def usable(variants: Variants, model: Model) -> list[tuple[Benchmark, Protocol]]:
    """The default comes first. For a choice, a local model's likelihoods go before its replies,
    but replies take the place of letters that it would not begin with."""
    found = [
        (variant, p)
        for variant in variants
        for p in variant.protocols
        if p.needs <= model.abilities
    ]
    is_local = Ability.CAUSAL in model.abilities and not model.is_external

    def is_second_best(pair: tuple[Benchmark, Protocol]) -> bool:
        variant, protocol = pair
        if Ability.PREFACES in model.abilities and any(map(reads_letters, variant.protocols)):
            return reads_letters(protocol)
        return is_local and protocol.is_chat and not protocol.samples

    return sorted(found, key=is_second_best)


def leads_for(benchmark: Benchmark, model: Model) -> str:
    """Why the benchmark goes first for this model, if it does. Any encoder-decoder can write,
    tuned or not."""
    is_tuned = Ability.CHAT_GENERATION in model.abilities and Ability.SEQ2SEQ not in model.abilities
    return benchmark.profile.leads_for_chat if is_tuned else ""


def reads_letters(protocol: Protocol) -> bool:
    return Ability.CHAT_LOGPROBS in protocol.needs


def why_not(variants: Variants, model: Model, name: str | None = None) -> str | None:
    """Why the model cannot answer the benchmark, by that protocol if one is named."""
    if names := [protocol.name for _, protocol in usable(variants, model)]:
        if name in (None, *names):
            return None
        is_letter = any(reads_letters(p) and p.name == name for f in variants for p in f.protocols)
        advice = _SWAP_ROLES if is_letter and Ability.CHAT_GENERATION in model.abilities else ""
        return f"not by {name}, but it can by {', '.join(names)}{advice}"
    needs = [
        each.needs for variant in variants for each in variant.protocols if not each.takes_answers
    ]
    least = [each for each in dict.fromkeys(needs) if not any(other < each for other in needs)]
    kinds = [
        _in_words(each) for each in least if each != {Ability.CHAT_LOGPROBS} or len(least) == 1
    ]
    return f"it needs a model of another kind: {' or '.join(dict.fromkeys(kinds))}"


def _in_words(needs: frozenset[Ability]) -> str:
    names = {
        Ability.COMPLETES: "causal",
        Ability.TOP_WORDS: "masked",
    }
    return " + ".join(sorted(names.get(each, each) for each in needs))


def _others(variants: Variants, model: Model, protocol: Protocol) -> list[Protocol]:
    """Those that test the model in the same role: as a detector, or not."""
    role = variant_with(variants, protocol.name).tests_detector
    return [each for variant, each in usable(variants, model) if variant.tests_detector == role]


def why_no_system(variants: Variants, model: Model, protocol: Protocol) -> str | None:
    if not model.info.system or protocol.heeds_system:
        return None
    others = [each.name for each in _others(variants, model, protocol) if each.heeds_system]
    advice = f"; with --protocol {others[0]} it would" if others else ""
    return f"its protocol {protocol.name} sends no system prompt{advice}"


def require_replies(variants: Sequence[tuple[Benchmark, Protocol]], model: Model) -> None:
    """A model reasons only when it writes a reply."""
    if model.info.reasoning in (None, "off") or any(protocol.is_chat for _, protocol in variants):
        return
    variant, protocol = variants[0]
    others = [each.name for each in _others(variants_of(variant), model, protocol) if each.is_chat]
    advice = f"With --protocol {others[0]} it would." if others else "Leave it out."
    raise InputError(
        f"--reasoning would have no effect on {variant.card.name} by {protocol.name}. {advice}"
    )


def choose_protocol(
    variants: Variants, model: Model, name: str | None
) -> tuple[Benchmark, Protocol]:
    for variant, protocol in usable(variants, model):
        if name in (None, protocol.name):
            return variant, protocol
    labels = model.info.details.get("labels")
    kind = f"{model.info.kind} of {labels}"[:120] if labels else model.info.kind
    others = ", ".join(
        name for name, other in all_benchmarks().items() if usable(variants_of(other), model)
    )
    instead = "" if usable(variants, model) else f" It can run {others or 'no built-in benchmark'}."
    if labels and any(variant.tests_detector for variant in variants):
        instead += " If it detects bias, say which label does: --labels 0=unbiased,1=biased."
    strategy = f" by {variants[0].strategy}" if variants[0].strategy else ""
    raise ModelError(
        f"{model.info.name} ({kind}) cannot answer {variants[0].card.name}{strategy}: "
        f"{why_not(variants, model, name)}.{instead}"
    )
