"""Differences between two sets of scores, paired or not, as estimates with intervals."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from evenhand.stats.clusters import Floats, Integers, Tally
from evenhand.stats.hypothesis_tests import student_p
from evenhand.stats.intervals import Inference, bootstrap_interval

FEWEST_ON_A_SIDE = 3


def t_tally(differences: Floats, clusters: Integers) -> Tally:
    pairs = len(differences)

    def statistic(mean: Floats, mean_square: Floats) -> Floats:
        variance = mean_square - mean**2
        return mean * np.sqrt((pairs - 1) / np.where(variance > 1e-12 * mean**2, variance, np.nan))

    return Tally.of(np.column_stack([differences, differences**2]), clusters, statistic)


def paired_t(differences: Floats, clusters: Integers, rng: np.random.Generator) -> Inference:
    """Student's t and p for a mean difference of 0, and an interval for t at this many pairs."""
    pairs, tally = len(differences), t_tally(differences, clusters)
    found = bootstrap_interval(tally, 0, rng)
    if found.value is None:
        return replace(found, reason="t is undefined, since the differences do not vary")
    return replace(found, p_value=student_p(found.value, pairs - 1))


def difference_of_means(
    scores: ArrayLike, treated: ArrayLike, rng: np.random.Generator
) -> Inference:
    """The treated scores' mean minus that of the rest. Each score is a cluster of its own."""
    values, is_treated = np.asarray(scores, dtype=float), np.asarray(treated, dtype=bool)
    tally = Tally.of(
        np.column_stack([values * is_treated, values * ~is_treated, is_treated]),
        np.arange(len(values)),
        lambda first, second, share: first / share - second / (1 - share),
        strata=is_treated,
    )
    sizes = np.bincount(is_treated, minlength=2)
    if sizes.min() < FEWEST_ON_A_SIDE:
        reason = f"an interval needs {FEWEST_ON_A_SIDE} or more statements, and as many controls"
        return Inference(tally.value if sizes.min() else None, len(values), reason=reason)
    # A small side whose few scores happen to agree would otherwise pass for a precise one.
    freedom = np.sum(1 / sizes) ** 2 / np.sum(1 / (sizes**2 * (sizes - 1.0)))
    return bootstrap_interval(replace(tally, most_freedom=float(freedom)), 0, rng)
