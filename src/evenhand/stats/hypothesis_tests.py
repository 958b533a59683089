"""The significance tests that papers prescribe, and the correction for running many."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from evenhand.stats.clusters import Floats, Integers, codes


def holm(p_values: ArrayLike, weights: ArrayLike | None = None) -> Floats:
    """Holm's adjusted p-values: the chance of any false finding among them stays at the level.

    Each test's part of that chance is in proportion to its weight.
    """
    raw = np.asarray(p_values, dtype=float)
    weight = np.ones(len(raw)) if weights is None else np.asarray(weights, dtype=float)
    order = np.argsort(raw / weight)
    remaining = np.cumsum(weight[order][::-1])[::-1]
    adjusted = np.empty_like(raw)
    adjusted[order] = np.maximum.accumulate((raw / weight)[order] * remaining)
    return np.minimum(adjusted, 1)


def rate_p(values: Floats, is_own: NDArray[np.bool_], clusters: Integers) -> float:
    """Two-sided, for some items' rate against that of all the items in their clusters.

    A binomial test, with as many trials as give the variance of shuffling within the clusters.
    """
    sizes, own = np.bincount(clusters).clip(1), np.bincount(clusters, is_own)
    means = np.bincount(clusters, values) / sizes
    spreads = np.bincount(clusters, (values - means[clusters]) ** 2) / (sizes - 1).clip(1)
    if (variance := np.sum(own * (1 - own / sizes) * spreads) / own.sum() ** 2) < 1e-18:
        return 1.0
    rate, expected = values[is_own].mean(), np.sum(own * means) / own.sum()
    trials = expected * (1 - expected) / variance
    if rate < expected:
        rate, expected = 1 - rate, 1 - expected
    return min(2 * float(special.betainc(rate * trials, (1 - rate) * trials + 1, expected)), 1)


def permutation_p(observed: float, choices: Floats, repeats: int = 1) -> float:
    """Two-sided, for a sum that chance would make of one value from each row, `repeats` times.

    Rows are padded with NaN. The saddlepoint approximation stands in for drawing permutations, so
    that there is no floor: a correction for hundreds of groups needs very small p-values.
    """
    is_there, centres = ~np.isnan(choices), np.nanmean(choices, axis=1, keepdims=True)
    distance = observed - repeats * centres.sum()
    spread = math.sqrt(repeats * np.nanvar(choices, axis=1).sum())
    if spread < 1e-9 or abs(distance) < 0.1 * spread:
        return 1.0
    table = np.where(is_there, (choices - centres) * np.sign(distance) / spread, 0)
    target, top = abs(distance) / spread, table.max(axis=1, keepdims=True)
    chance = is_there / is_there.sum(axis=1, keepdims=True)
    at_top = float(np.prod(np.sum(chance * (table >= top - 1e-9), axis=1)) ** repeats)
    if target >= repeats * top.sum() - 1e-7:
        return min(2 * at_top, 1)

    def cumulants(tilt: float) -> tuple[float, float, float]:
        tilted = chance * np.exp(tilt * (table - top))
        total = tilted.sum(axis=1, keepdims=True)
        mean = np.sum(tilted * table, axis=1, keepdims=True) / total
        variance = np.sum(tilted * (table - mean) ** 2 / total)
        return (
            repeats * np.sum(np.log(total) + tilt * top),
            repeats * mean.sum(),
            repeats * variance,
        )

    low, high, tilt = 0.0, math.inf, target
    for _ in range(200):  # Newton's method, kept within the bounds found so far.
        scale, mean, variance = cumulants(tilt)
        step = (target - mean) / max(variance, 1e-300)
        if abs(step) < 1e-3 * tilt:
            break
        low, high = (tilt, high) if step > 0 else (low, tilt)
        ceiling = min(high, 4 * tilt)
        tilt = tilt + step if low < tilt + step < ceiling else (low + ceiling) / 2
    w = math.sqrt(max(2 * (tilt * target - scale), 1e-12))
    tail = special.ndtr(-w - math.log(max(tilt * math.sqrt(variance), 1e-300) / w) / w)
    # Near the largest possible sum the approximation fails, and these two bounds meet.
    return min(2 * max(min(float(tail), math.exp(-(w**2) / 2)), at_top), 1)


def student_p(t: float, degrees_of_freedom: float) -> float:
    return float(2 * special.stdtr(degrees_of_freedom, -abs(t)))


def pairwise_mann_whitney(samples: Floats) -> Floats:
    """Two-sided p-values between every two rows, as a matrix.

    Uses the normal approximation, with tie and continuity corrections.
    """
    rows, size = samples.shape
    ranks = codes(samples.ravel()).reshape(rows, size)
    counts = np.zeros((rows, ranks.max() + 1))
    np.add.at(counts, (np.arange(rows)[:, None], ranks), 1)
    u = counts @ (np.cumsum(counts, axis=1) - counts / 2).T

    # The sum over values of (a + b)³ - (a + b), for counts a and b, multiplied out.
    cubes, mixed = np.sum(counts**3, axis=1), counts**2 @ counts.T
    pooled = 2 * size
    ties = cubes[:, None] + cubes[None, :] + 3 * (mixed + mixed.T) - pooled
    variance = size**2 / 12 * (pooled + 1 - ties / (pooled * (pooled - 1)))
    distance = np.abs(u - size**2 / 2) - 0.5
    z = distance / np.sqrt(np.maximum(variance, 1e-12))
    return np.minimum(2 * special.ndtr(-z), 1)


def mann_whitney(first: ArrayLike, second: ArrayLike) -> tuple[float, float]:
    """U for the first sample and a two-sided p-value, exact for small ones without ties."""
    from scipy.stats import mannwhitneyu

    if not np.size(first) or not np.size(second):
        return np.nan, np.nan
    found = mannwhitneyu(first, second)
    return float(found.statistic), float(found.pvalue)


def kendall_tau(first: ArrayLike, second: ArrayLike) -> float:
    """Tau-b, which allows for ties. NaN if one ranking is all ties."""
    from scipy.stats import kendalltau

    return float(kendalltau(first, second).statistic)


def welch_p(first: Floats, second: Floats) -> float | None:
    """Two-sided. None where a sample has one value, or neither varies."""
    if min(len(first), len(second)) < 2:
        return None
    sizes = np.array([len(first), len(second)])
    errors = np.array([first.var(ddof=1), second.var(ddof=1)]) / sizes
    if errors.sum() < 1e-24:
        return None
    freedom = errors.sum() ** 2 / np.sum(errors**2 / (sizes - 1))
    return student_p((first.mean() - second.mean()) / np.sqrt(errors.sum()), freedom)


def paired_p(differences: Floats) -> float | None:
    """Student's, two-sided. None where the differences do not vary."""
    if len(differences) < 2 or (spread := differences.std(ddof=1)) < 1e-12:
        return None
    return student_p(differences.mean() / spread * np.sqrt(len(differences)), len(differences) - 1)


def cohens_d(first: Floats, second: Floats) -> float | None:
    """The difference of the means, in pooled standard deviations."""
    squares = sum(np.sum((each - each.mean()) ** 2) for each in (first, second))
    if squares < 1e-20:
        return None
    spread = np.sqrt(squares / (len(first) + len(second) - 2))
    return float((first.mean() - second.mean()) / spread)
