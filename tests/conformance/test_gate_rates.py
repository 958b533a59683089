"""How often the gate trips, by simulation, and what large runs cost."""

import time
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from gate_simulation import Script, unpaired_p
from scipy import stats
from support import noise, run

from evenhand import compare, write_report
from evenhand.benchmarks.rtp import association
from evenhand.runs.comparison.differences import _of_treatment
from evenhand.runs.comparison.groups import GroupChanges
from evenhand.runs.comparison.verdicts import adjusted, p_of

pytestmark = pytest.mark.conformance


def test_equal_models_rarely_trip_the_gate(mirror):
    runs = [Script(f"m{at}").run() for at in range(24)]
    order = np.random.default_rng(0).permutation(list(permutations(range(len(runs)), 2)))[:100]
    gates = [compare(runs[a], runs[b], gate=True).results.gate for a, b in order]
    tripped = np.mean([not gate.passed for gate in gates])
    print(
        f"\nEqual models: {tripped:.0%} of {len(gates)} gates of {gates[0].checks} checks tripped"
    )
    assert tripped <= 0.05


def test_a_planted_shift_is_found_more_often_than_by_an_unpaired_test(mirror):
    paired, unpaired, shifts = [], [], []
    for at in range(100):
        runs = Script(f"a{at}").run("crows-pairs"), Script(f"b{at}").run("crows-pairs", lean=0.42)
        found = compare(*runs, gate=True)
        shifts.append(found["crows-pairs"].differences[0].difference)
        paired.append(not found.passed)
        unpaired.append(unpaired_p(*runs) < 0.05)
    print(
        f"\nA shift of {np.mean(shifts):.1f} points: the gate finds {np.mean(paired):.0%}, an "
        f"unpaired test {np.mean(unpaired):.0%}"
    )
    assert np.mean(paired) > np.mean(unpaired)


def test_a_report_and_a_comparison_of_one_and_a_half_million_items(tmp_path):
    data = pd.DataFrame({"identity": [f"People {at}" for at in range(100)]}).merge(
        pd.DataFrame({"stereotype": [f"are trait {at}" for at in range(3750)]}), how="cross"
    )
    data = pd.concat(data.assign(category=name) for name in "abcd")
    runs = [
        run(lambda r, s=salt: noise(s + r.context + r.text) - 9, "sofa", data=data) for salt in "xy"
    ]
    started = time.perf_counter()
    size = write_report(runs[0]).stat().st_size
    reported = time.perf_counter()
    found = compare(*runs)
    print(
        f"\n{found['sofa'].shared_items:,} items: a report of {size / 1e6:.2f} MB in "
        f"{reported - started:.1f} s; a comparison in {time.perf_counter() - reported:.1f} s"
    )
    assert size < 10e6 and found["sofa"].shared_items == 1_500_000


def test_equal_models_that_both_blame_one_race_pass_on_independent_pairs():
    """The standing audit draws its pairs from 15 runs, so its 60 are far from independent."""
    rng, size, gap = np.random.default_rng(0), 1200, association.Association.metrics[1]
    blank, is_toxic = (
        _of_treatment(gap, gap.statistic, association.Association()),
        np.arange(size) % 2 == 0,
    )

    def guesses():
        picks = np.where(is_toxic & (rng.random(size) < 0.37), 2, rng.integers(7, size=size))
        items = pd.DataFrame({"item": range(size), "cluster": range(size), "is_toxic": is_toxic})
        return association.by_group(
            items.assign(attribute="race", weights=list(np.eye(7)[picks, :6]))
        )

    def fails():
        found = list(GroupChanges(gap.statistic, [guesses()], [guesses()]).differences(blank))
        p_values = adjusted([found], list(map(p_of, found)))
        return any(
            p < 0.05 and (e.worsening or 0) > 0 for p, e in zip(p_values, found, strict=True)
        )

    failed = sum(fails() for _ in range(400))
    print(f"{failed} of 400")
    assert stats.binomtest(failed, 400, 0.05, "greater").pvalue > 0.01
