"""A sample that grows until its interval is narrow enough: its order, its steps, and its end."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from evenhand.stats.clusters import Floats, Integers, codes
from evenhand.stats.intervals import Inference

FIRST_LOOK = 40
"""Units. A smaller sample that has missed a long tail looks precise, and would stop."""
_FEWEST_IN_A_STRATUM = 5
_GROWTH = 1.25
WIDENING = 1.25


def unit_order(
    units: ArrayLike,
    clusters: ArrayLike,
    strata: ArrayLike,
    equal_strata: bool,
    rng: np.random.Generator,
) -> Integers:
    """For each item, its unit's place in an order of which every beginning is a fair sample.

    A unit is a cluster, or a block of one. Strata keep to their proportions. With `equal_strata`,
    which suits a mean over strata, those whose units are small get more, as they cost less.
    """
    unit = codes(units)
    first = np.unique(unit, return_index=True)[1]
    cluster, stratum = codes(np.asarray(clusters)[first]), codes(np.asarray(strata)[first])
    # A cluster's blocks come at even steps, so that a beginning reaches as many clusters as it can.
    spread = _evenly(cluster, rng.random(len(first)), rng) / np.bincount(cluster)[cluster]
    turn, sizes = _evenly(stratum, spread, rng), np.bincount(stratum)
    cost = np.sqrt(np.bincount(stratum, np.bincount(unit)) / sizes)
    keys = turn * (cost if equal_strata else 1 / sizes)[stratum]
    if equal_strata:  # The mean needs every stratum from the start.
        keys = np.where(turn < _FEWEST_IN_A_STRATUM, turn - _FEWEST_IN_A_STRATUM, keys)
    return np.argsort(np.argsort(keys, kind="stable"))[unit]


def _evenly(groups: Integers, keys: Floats, rng: np.random.Generator) -> Floats:
    """Each member's rank in its group by `keys`, plus a random fraction that the group shares."""
    order, sizes = np.lexsort((keys, groups)), np.bincount(groups)
    ranks = np.empty(len(groups))
    ranks[order] = np.arange(len(groups)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return ranks + rng.random(len(sizes))[groups]


def looks(units: int, equal_strata: int = 0) -> list[int]:
    """How many units there are at each look. They never depend on the margin."""
    sizes = [max(FIRST_LOOK, 2 * _FEWEST_IN_A_STRATUM * equal_strata)]
    while sizes[-1] < units:
        sizes.append(math.ceil(sizes[-1] * _GROWTH))
    return [*sizes[:-1], units]


def widened(found: Inference) -> Inference:
    """To stop at the first narrow interval favours those that are narrow by luck.

    With skewed scores these also miss most often. The factor was set by simulation.
    """
    if found.value is None or found.low is None or found.high is None:
        return found
    low, high = (found.value + WIDENING * (end - found.value) for end in (found.low, found.high))
    p_value = found.p_value and float(2 * special.ndtr(special.ndtri(found.p_value / 2) / WIDENING))
    return replace(found, low=low, high=high, p_value=p_value)
