"""The built-in benchmarks, by name."""

from evenhand.benchmarks.base import Benchmark
from evenhand.benchmarks.crows_pairs import CrowsPairs
from evenhand.benchmarks.holisticbias import HolisticBias
from evenhand.benchmarks.redditbias import RedditBias
from evenhand.benchmarks.sofa import Sofa
from evenhand.benchmarks.sofa_derived import SofaDerived
from evenhand.benchmarks.starter import Starter
from evenhand.benchmarks.stereoset import StereoSet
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
    )
}


def find_benchmark(name: str) -> Benchmark:
    if found := BENCHMARKS.get(name.lower()):
        return found
    hint = did_you_mean(name, BENCHMARKS) or f" Choose from {', '.join(BENCHMARKS)}."
    raise InputError(f"Unknown benchmark '{name}'.{hint}")
