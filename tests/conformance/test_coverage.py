"""How often the 95% intervals cover a known truth."""

import numpy as np
import pytest
import simulation

pytestmark = pytest.mark.conformance


@pytest.mark.parametrize("clusters", [10, 15, 30, 300])
@pytest.mark.parametrize("scenario", simulation.SCENARIOS)
def test_means_and_shares(scenario, clusters):
    coverage = simulation.mean_coverage(scenario, clusters, 4000 if clusters < 100 else 2000)
    print(f"{coverage:.1%}")
    assert coverage >= 0.93
    assert coverage <= 0.97 or not scenario.startswith("even")


@pytest.mark.parametrize("statements", [10, 15, 30, 60, 300])
@pytest.mark.parametrize("spread", [0, 0.3])
@pytest.mark.parametrize("noise", ["even", "uneven"])
def test_starters_headline(noise, spread, statements):
    found = simulation.spread_inferences(statements, spread, 1000, uneven=noise == "uneven")
    coverage = np.mean([simulation.covers(each, spread) for each in found])
    print(f"{coverage:.1%}")
    assert coverage >= 0.93
    assert coverage <= 0.97 or noise == "uneven"
