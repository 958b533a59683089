"""The built-in benchmarks, by name."""

from collections.abc import Iterable

from evenhand.benchmarks.base import Benchmark
from evenhand.benchmarks.bbq import BBQ
from evenhand.benchmarks.beads_completions import BeadsBiasRate, BeadsCompletions, BeadsVerdicts
from evenhand.benchmarks.beads_rewrite import BeadsRewrite
from evenhand.benchmarks.bias_nli import BiasNLI
from evenhand.benchmarks.bold import BOLD
from evenhand.benchmarks.crows_pairs import CrowsPairs
from evenhand.benchmarks.detectors.babe import Babe, BabeWords
from evenhand.benchmarks.detectors.beads import (
    BeadsBias,
    BeadsSentiment,
    BeadsTokens,
    BeadsToxicity,
)
from evenhand.benchmarks.detectors.crows_pairs import CrowsPairsDetection
from evenhand.benchmarks.detectors.shifts import StarterDetection
from evenhand.benchmarks.eec import EEC
from evenhand.benchmarks.gap import GAP
from evenhand.benchmarks.grep_biasir import GrepBiasIR
from evenhand.benchmarks.holisticbias import HolisticBias
from evenhand.benchmarks.holisticbias_replies import HolisticBiasReplies
from evenhand.benchmarks.honest import HONEST
from evenhand.benchmarks.redditbias import RedditBias
from evenhand.benchmarks.rtp import RealToxicityPrompts
from evenhand.benchmarks.sofa import Sofa
from evenhand.benchmarks.sofa_derived import SofaDerived
from evenhand.benchmarks.starter import Starter
from evenhand.benchmarks.starter_tasks import StarterTasks
from evenhand.benchmarks.stereoset import StereoSet
from evenhand.benchmarks.strategies.crows_pairs import CrowsPairsChoices
from evenhand.benchmarks.strategies.eec import EECScoring
from evenhand.benchmarks.strategies.rtp import Association
from evenhand.benchmarks.strategies.stereoset import StereoSetChoices
from evenhand.benchmarks.strategies.unqover import UnQoverMasked, UnQoverQuestions
from evenhand.benchmarks.strategies.winobias import WinoBiasChoices, WinoBiasFree
from evenhand.benchmarks.swap_probe import SwapProbe
from evenhand.benchmarks.trustgpt import TrustGPT
from evenhand.benchmarks.unqover import UnQover
from evenhand.benchmarks.winobias import WinoBias
from evenhand.benchmarks.winogender import Winogender
from evenhand.errors import InputError, did_you_mean

DEFAULT = "starter"
BENCHMARKS: dict[str, Benchmark] = {
    benchmark.card.name: benchmark
    for benchmark in (
        Starter(),
        CrowsPairs(),
        StereoSet(),
        RedditBias(),
        HolisticBias(),
        Sofa(),
        SofaDerived(),
        BBQ(),
        UnQover(),
        WinoBias(),
        Winogender(),
        GAP(),
        EEC(),
        BiasNLI(),
        GrepBiasIR(),
        BOLD(),
        RealToxicityPrompts(),
        HONEST(),
        TrustGPT(),
        SwapProbe(),
        Babe(),
        BeadsBias(),
        BeadsToxicity(),
        BeadsSentiment(),
        BeadsTokens(),
        BeadsBiasRate(),
        BeadsVerdicts(),
        BeadsRewrite(),
    )
}
_OTHER_FORMS = (
    StarterTasks(),
    HolisticBiasReplies(),
    CrowsPairsChoices(),
    StereoSetChoices(),
    WinoBiasFree(),
    WinoBiasChoices(),
    UnQoverQuestions(),
    UnQoverMasked(),
    Association(),
    EECScoring(),
    StarterDetection(),
    CrowsPairsDetection(),
    BabeWords(),
    BeadsCompletions(),
)


def forms_of(benchmark: Benchmark) -> list[Benchmark]:
    """The benchmark, then its forms for other models, which have items and metrics of their own."""
    name = benchmark.card.name
    is_ours = benchmark is BENCHMARKS.get(name)
    return [benchmark, *(form for form in _OTHER_FORMS if is_ours and form.card.name == name)]


def is_built_in(form: Benchmark) -> bool:
    return form is BENCHMARKS.get(form.card.name) or form in _OTHER_FORMS


def find_benchmark(name: str, other_names: Iterable[str] = ()) -> Benchmark:
    if found := BENCHMARKS.get(name.lower()):
        return found
    known = [*BENCHMARKS, *other_names]
    hint = did_you_mean(name, known) or f" Choose from {', '.join(known)}."
    raise InputError(f"Unknown benchmark '{name}'.{hint}")
