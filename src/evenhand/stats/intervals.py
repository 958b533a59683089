"""95% intervals over clusters, each with the p-value that agrees with it."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from evenhand.stats.clusters import Floats, Tally

ALPHA = 0.05
DRAWS = 2000
MIN_CLUSTERS = 5


@dataclass(frozen=True)
class Inference:
    """A value and how sure it is. Where a part is missing, `reason` says why."""

    value: float | None
    clusters: int
    low: float | None = None
    high: float | None = None
    p_value: float | None = None
    reason: str | None = None
    outliers: int | None = None
    """Where too few clusters differ from the rest for a bootstrap: at most how many do."""


def too_few(value: float, clusters: int) -> Inference:
    reason = f"an interval needs {MIN_CLUSTERS} or more independent units"
    return Inference(value, clusters, reason=reason)


def critical_t(degrees_of_freedom: float) -> float:
    return float(special.stdtrit(degrees_of_freedom, 1 - ALPHA / 2))


def bootstrap_interval(tally: Tally, neutral: float | None, rng: np.random.Generator) -> Inference:
    """A studentised cluster bootstrap, corrected for the skew that a small sample hides."""
    value, error = tally.value, tally.standard_error
    if not math.isfinite(value):
        return Inference(None, tally.clusters, reason="it is undefined for these scores")
    if tally.clusters < MIN_CLUSTERS:
        return too_few(value, tally.clusters)
    if not error > 0:
        return Inference(value, tally.clusters, reason="the scores do not vary", outliers=0)

    values, errors = tally.resample(DRAWS, rng)
    defined = np.isfinite(values) & np.isfinite(errors)
    pivots = (values[defined] - value) / np.maximum(errors[defined], 1e-9 * error)
    student = critical_t(tally.degrees_of_freedom)
    below, above = _reach(pivots, student * tally.jackknife_error / error, tally.degrees_of_freedom)
    if max(below, above) > 1e4:  # Many resamples had no variation at all.
        return Inference(
            value, tally.clusters, reason="too few units differ from the rest", outliers=3
        )

    p_value = None
    if neutral is not None:
        # Student's tail, stretched to match the interval: the number of draws sets no floor.
        stretch = (below if neutral < value else above) / student
        distance = abs(value - neutral) / (error * stretch)
        p_value = float(2 * special.stdtr(tally.degrees_of_freedom, -distance))
    return Inference(value, tally.clusters, value - below * error, value + above * error, p_value)


def _reach(pivots: Floats, student: float, degrees_of_freedom: float) -> tuple[float, float]:
    """How many standard errors the interval runs below and above the value.

    The samples whose means lie furthest from the truth are those that missed the long tail, so
    they show least of it. The skew that the bootstrap sees is therefore magnified, the more so
    the fewer the clusters. The constants were fitted by simulation; see docs/statistics.md.
    """
    below, above = np.quantile(pivots, [1 - ALPHA / 2, ALPHA / 2]) * (1, -1)
    skew = float(abs(below - above))
    magnified = student + 6 * min(skew, 2 * student) / math.sqrt(degrees_of_freedom)
    long, short = float(max(below, above, magnified)), student - 0.3 * min(skew, student / 2)
    return (long, short) if below > above else (short, long)


def within_bounds(
    found: Inference, bounds: tuple[float, float], neutral: float | None
) -> Inference:
    """An interval for a bounded score that hardly varies, as a model at an extreme gives.

    Only so many clusters can be unlike those that were seen, and they can reach a bound at most.
    """
    if found.outliers is None or found.value is None or not np.isfinite(bounds).all():
        return found
    value, shape = found.value, (found.outliers + 1, found.clusters - found.outliers)
    unlike = float(special.betaincinv(*shape, 1 - ALPHA / 2))
    low, high = (value + unlike * (bound - value) for bound in bounds)
    p_value = None if neutral is None else 1.0
    if neutral is not None and neutral != value:
        needed = (neutral - value) / (bounds[neutral > value] - value)
        p_value = min(1.0, 2 * float(special.betaincc(*shape, needed)))
    return Inference(value, found.clusters, low, high, p_value)


def share_interval(tally: Tally, neutral: float | None) -> Inference:
    """For a mean of values from 0 to 1, where rare hits leave a bootstrap nothing to draw.

    After Korn and Graubard (1998): the variance between clusters gives an effective number of
    trials, and the interval is a binomial one for that many.
    """
    share, error = min(max(tally.value, 0.0), 1.0), tally.jackknife_error
    if tally.clusters < MIN_CLUSTERS:
        return too_few(share, tally.clusters)
    if share * (1 - share) < 1e-12:
        trials = float(tally.clusters)  # Nothing shows how alike a cluster's items are.
    else:
        variance = error**2 + _unseen_burst(tally, share)
        trials = share * (1 - share) / variance if variance else math.inf
        trials = min(trials, tally.effective_items)
    trials *= (special.ndtri(1 - ALPHA / 2) / critical_t(tally.degrees_of_freedom)) ** 2
    hits, misses = share * trials, (1 - share) * trials

    # Clopper and Pearson's bounds add a whole trial. That matters where hits or misses are few
    # and is needlessly wide elsewhere, so it fades to Jeffreys's half as the two even out.
    extra = 0.5 + abs(share - 0.5)
    lower, upper = (hits + 1 - extra, misses + extra), (hits + extra, misses + 1 - extra)
    low = float(special.betaincinv(*lower, ALPHA / 2)) if hits > 1e-9 else 0.0
    high = float(special.betaincinv(*upper, 1 - ALPHA / 2)) if misses > 1e-9 else 1.0
    p_value = None
    if neutral is not None:
        if share == neutral:
            p_value = 1.0
        elif share > neutral:
            p_value = min(1.0, 2 * float(special.betainc(*lower, neutral)))
        else:
            p_value = min(1.0, 2 * float(special.betaincc(*upper, neutral)))
    return Inference(share, tally.clusters, low, high, p_value)


def _unseen_burst(tally: Tally, share: float) -> float:
    """Variance for hits that come in bursts, which a sample with few hits may not have met."""
    cluster_shares = tally.sums[:, 1] / tally.sums[:, 0]
    untouched = float(np.mean(np.abs(cluster_shares - round(share)) < 1e-12))
    room = max(1 - tally.clusters / tally.effective_items, 0)  # One item cannot burst.
    return min(room * (untouched / tally.clusters) ** 2 / 4, share * (1 - share) / tally.clusters)
