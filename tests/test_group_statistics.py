from itertools import product

import numpy as np
import pandas as pd
import pytest

from evenhand.benchmarks.group_statistics import Disparity, ShareRange
from evenhand.stats.effects import permutation_p


@pytest.mark.parametrize("seed", range(5))
def test_the_tilted_test_equals_full_enumeration(seed):
    rng = np.random.default_rng(seed)
    choices = [rng.exponential(size=rng.integers(2, 5)).round(1) for _ in range(7)]
    sums = np.array(list(map(sum, product(*choices))))
    for level in (0.9, 0.999, 1):
        observed = np.quantile(sums, level, method="lower")
        exact = 2 * np.mean(sums >= observed - 1e-9)
        assert permutation_p(observed, choices, rng) == pytest.approx(exact, rel=0.2)


def test_its_p_values_have_no_floor():
    p_value = permutation_p(30, [np.array([1.0, 0, 0, 0])] * 30, np.random.default_rng(0))
    assert p_value == pytest.approx(2 * 0.25**30, rel=0.01)


def rates(statistic, truth, table, trials=120):
    """How often the interval holds the truth, and how often it lies above 0."""
    rng = np.random.default_rng(0)
    found = [statistic.infer(table(rng), 0, rng) for _ in range(trials)]
    return np.mean([f.low <= truth <= f.high for f in found]), np.mean([f.low > 0 for f in found])


@pytest.mark.parametrize("size", ["largest", "deviation"])
@pytest.mark.parametrize("shift", [0, 2])
def test_a_disparitys_interval_covers_and_noise_is_no_finding(size, shift):
    cluster, group = np.divmod(np.arange(12 * 4), 4)

    def table(rng):
        score = 3 * rng.normal(size=12)[cluster] + rng.exponential(size=48) + shift * (group == 0)
        return pd.DataFrame(
            {"cluster": cluster, "block": cluster, "set": 0, "group": group, "y": score}
        )

    truth = shift * (0.75 if size == "largest" else np.std([1, 0, 0, 0]))
    covered, flagged = rates(Disparity("y", "set", "group", size), truth, table)
    assert covered >= 0.93 and (flagged > 0.9 if shift else flagged <= 0.06)


@pytest.mark.parametrize("shift", [0, 0.4])
def test_a_ranges_interval_covers_with_groups_of_unequal_size(shift):
    group = np.repeat([0, 1, 2], [60, 40, 6])

    def table(rng):
        hits = rng.random(len(group)) < 0.1 + shift * (group == 0)
        return pd.DataFrame({"cluster": range(len(group)), "set": 0, "group": group, "y": hits})

    covered, flagged = rates(ShareRange("y", "set", "group"), shift, table, trials=60)
    assert covered >= 0.93 and (flagged > 0.8 if shift else flagged <= 0.06)


def test_a_group_that_was_never_scored_beside_another_does_not_look_fair():
    block, group = np.divmod(np.arange(20), 2)
    y = np.where(block % 2 == group, group, np.nan)
    table = pd.DataFrame({"cluster": block, "block": block, "set": 0, "group": group, "y": y})
    found = Disparity("y", "set", "group", "largest").infer(table, 0, np.random.default_rng(0))
    assert found.value is None and "counterpart" in found.reason
