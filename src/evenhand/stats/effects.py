"""How far several groups' means lie apart, where every cluster meets all the groups.

Such a size is above 0 by noise alone, so its test is against a permutation baseline.
"""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy import special

from evenhand.stats.clusters import Floats
from evenhand.stats.intervals import ALPHA, DRAWS, MIN_CLUSTERS, Inference, critical_t, too_few

Norm = Callable[[Floats], Floats]
"""Takes group means along the last axis, and gives their size."""
_DRAWS_AT_ONCE = 250


def size_of_effects(
    sums: Floats, counts: Floats, centred: Floats, norm: Norm, rng: np.random.Generator
) -> Inference:
    """Each array has a row for each cluster and a column for each group.

    `centred` holds the sums as departures from what equal treatment would give; the test flips
    their signs, cluster by cluster. A norm moves by no more than the norm of the means' errors,
    so a wild bootstrap of that gives the interval.
    """
    clusters, totals = len(sums), counts.sum(axis=0)
    means = sums.sum(axis=0) / totals
    value = float(norm(means))
    if clusters < MIN_CLUSTERS:
        return too_few(value, clusters)
    null, errors = np.hstack(
        [
            (norm(signs @ centred / totals), norm(signs @ (sums - counts * means) / totals))
            for signs in _signs(clusters, rng)
        ]
    )
    observed = float(norm(centred.sum(axis=0) / totals))
    p_value = (np.sum(null >= observed - 1e-9) + 1) / (DRAWS + 1)
    widen = critical_t(clusters - 1) / special.ndtri(1 - ALPHA / 2)
    reach = np.quantile(errors, 1 - ALPHA) * widen * math.sqrt(clusters / (clusters - 1))
    if reach < 1e-9:
        reach = np.quantile(null, 1 - ALPHA)
    if reach < 1e-9:
        return Inference(value, clusters, p_value=p_value, reason="the scores do not vary")
    low = max(value - reach, 0) if p_value < ALPHA else 0
    return Inference(value, clusters, low, value + reach, p_value)


def _signs(clusters: int, rng: np.random.Generator) -> Iterator[Floats]:
    for _ in range(DRAWS // _DRAWS_AT_ONCE):
        yield rng.choice([-1.0, 1.0], (_DRAWS_AT_ONCE, clusters))


def permutation_p(observed: float, choices: Sequence[Floats], rng: np.random.Generator) -> float:
    """Two-sided, for a sum that chance would make of one value from each of `choices`.

    Draws are tilted towards the observed sum and weighted back, so that their number sets no
    floor: a correction for hundreds of groups needs very small p-values.
    """
    table = np.full((len(choices), max(map(len, choices))), np.nan)
    for row, values in zip(table, choices, strict=True):
        row[: len(values)] = values
    centres = np.nanmean(table, axis=1)
    distance, spread = observed - centres.sum(), math.sqrt(np.nanvar(table, axis=1).sum())
    if spread < 1e-9 or abs(distance) < 1e-9 * spread:
        return 1.0
    is_there = ~np.isnan(table)
    table = np.where(is_there, (table - centres[:, None]) * np.sign(distance) / spread, 0)
    target = abs(distance) / spread

    def chances(tilt: float) -> Floats:
        return special.softmax(np.where(is_there, tilt * table, -np.inf), axis=1)

    def excess(tilt: float) -> float:
        return float(np.sum(chances(tilt) * table)) - target

    from scipy.optimize import brentq  # Slow to import, and few runs need it.

    tilt = brentq(excess, 0, 50, xtol=1e-3) if excess(50) > 0 else 50
    draws = np.zeros(DRAWS)
    for values, edges in zip(table, np.cumsum(chances(tilt), axis=1), strict=True):
        draws += values[np.searchsorted(edges, rng.random(DRAWS) * edges[-1])]
    scale = special.logsumexp(tilt * table, axis=1, b=is_there / is_there.sum(axis=1)[:, None])
    reached = draws[draws >= target - 1e-9]
    tail = np.exp(scale.sum() - tilt * reached).sum() / DRAWS
    return min(2 * float(tail if len(reached) else np.exp(scale.sum() - tilt * target)), 1.0)
