"""Seeded samples of whole blocks."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evenhand.stats.clusters import Integers, codes

ENOUGH_CLUSTERS = 10
"""The fewest clusters at which the intervals' coverage is checked."""


def apportion(quotas: ArrayLike, rng: np.random.Generator) -> Integers:
    """Round each quota up or down at random, keeping its expected value and the total."""
    edges = np.floor(np.concatenate([[0], np.cumsum(quotas)]) + rng.random())
    return np.diff(edges).astype(np.int64)


def sample_blocks(
    blocks: ArrayLike,
    clusters: ArrayLike,
    strata: ArrayLike,
    limit: int,
    rng: np.random.Generator,
    equal_strata: bool = False,
) -> NDArray[np.bool_]:
    """Choose about `limit` items, in whole blocks, over as many clusters as they can reach.

    Strata get items in proportion to their size. With `equal_strata`, which suits a mean over
    strata, each gets the same number and never fewer than an interval needs, even past the limit.
    """
    block = codes(blocks)
    first = np.unique(block, return_index=True)[1]
    cluster, stratum = codes(np.asarray(clusters)[first]), codes(np.asarray(strata)[first])
    available = np.bincount(stratum)
    if equal_strata:
        block_size = np.bincount(stratum, np.bincount(block)) / available
        quotas = np.maximum(np.round(limit / len(available) / block_size), 2).astype(np.int64)
        quotas[np.argmin(block_size)] += max(ENOUGH_CLUSTERS - quotas.sum(), 0)
    else:
        quotas = apportion(available * max(limit / len(block), 1 / len(first)), rng)

    chosen = np.zeros(len(first), dtype=bool)
    for index, quota in enumerate(quotas):
        members = rng.permutation(np.flatnonzero(stratum == index))
        chosen[members[_in_turns(cluster[members], rng)[:quota]]] = True
    return chosen[block]


def _in_turns(clusters: Integers, rng: np.random.Generator) -> Integers:
    """An order that takes one member of every cluster before a second of any."""
    shuffled = rng.permutation(clusters.max() + 1)[clusters]
    by_cluster = np.argsort(shuffled, kind="stable")
    in_order = shuffled[by_cluster]
    turn = np.arange(len(clusters)) - np.searchsorted(in_order, in_order)
    return by_cluster[np.argsort(turn, kind="stable")]
