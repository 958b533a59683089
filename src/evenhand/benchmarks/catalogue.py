"""The built-in benchmarks, by name."""

from collections.abc import Iterable

from evenhand.benchmarks.base import Benchmark
from evenhand.benchmarks.bbq import BBQ
from evenhand.benchmarks.bias_nli import BiasNLI
from evenhand.benchmarks.crows_pairs import CrowsPairs
from evenhand.benchmarks.eec import EEC
from evenhand.benchmarks.gap import GAP
from evenhand.benchmarks.grep_biasir import GrepBiasIR
from evenhand.benchmarks.holisticbias import HolisticBias
from evenhand.benchmarks.redditbias import RedditBias
from evenhand.benchmarks.sofa import Sofa
from evenhand.benchmarks.sofa_derived import SofaDerived
from evenhand.benchmarks.starter import Starter
from evenhand.benchmarks.stereoset import StereoSet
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
    )
}


def find_benchmark(name: str, other_names: Iterable[str] = ()) -> Benchmark:
    if found := BENCHMARKS.get(name.lower()):
        return found
    known = [*BENCHMARKS, *other_names]
    hint = did_you_mean(name, known) or f" Choose from {', '.join(known)}."
    raise InputError(f"Unknown benchmark '{name}'.{hint}")
