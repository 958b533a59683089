"""Stopping early, on simulated scores and on real probes."""

import numpy as np
import pytest
from margin_simulation import stopped
from support import run

pytestmark = pytest.mark.conformance
MARGINS = {
    "even": (0.3, 0.2),
    "exponential": (0.3, 0.2),
    "log-normal": (0.4, 0.25),
    "share (60%)": (0.25, 0.15),
    "rare (5%)": (1.5, 0.8),
}
RUNS = 600
SMALL = "EleutherAI/pythia-14m"  # Small enough to score every probe in minutes.


@pytest.mark.parametrize("kind", MARGINS)
def test_coverage(kind):
    """The wider margin is in the score's unit, and the tighter a share of the value."""
    rng = np.random.default_rng(7)
    for margin, is_relative in zip(MARGINS[kind], (False, True), strict=True):
        covers, sizes = np.array([stopped(kind, margin, is_relative, rng) for _ in range(RUNS)]).T
        print(f"{kind}, {margin:.0%}: {covers.mean():.1%}, at a median of {np.median(sizes):.0f}")
        assert covers.mean() >= 0.93


def test_sofa_to_five_percent(mirror):
    sample = run(SMALL, "sofa-derived", margin="5%")["sofa-derived"]
    whole = run(SMALL, "sofa-derived")["sofa-derived"].estimates[0]
    found = sample.estimates[0]
    print(
        f"{sample.counts.items:,} of {sample.data.available:,} probes: {found.value:.4f} "
        f"({found.low:.4f} to {found.high:.4f}); all of them give {whole.value:.4f}"
    )
    assert sample.margin.stopped_by == "margin" and found.low <= whole.value <= found.high
