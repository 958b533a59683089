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
    """Choose about `limit` items in whole blocks, and never fewer than an interval needs.

    Strata get items in proportion to their size or, with `equal_strata`, which suits a mean over
    strata, in equal numbers. Within a stratum every block has the same chance.
    """
    block = codes(blocks)
    first = np.unique(block, return_index=True)[1]
    cluster, stratum = codes(np.asarray(clusters)[first]), codes(np.asarray(strata)[first])
    available = np.bincount(stratum)
    if equal_strata:
        quotas = equal_quotas(np.bincount(stratum, np.bincount(block)) / available, limit)
    else:
        quotas = apportion(available * max(limit / len(block), ENOUGH_CLUSTERS / len(first)), rng)

    chosen = np.zeros(len(first), dtype=bool)
    for index, quota in enumerate(np.minimum(quotas, available)):
        members = rng.permutation(np.flatnonzero(stratum == index))
        # Even steps through blocks that lie cluster by cluster reach as many clusters as is fair.
        shuffled = rng.permutation(cluster.max() + 1)[cluster[members]]
        steps = (np.arange(quota) + rng.random()) * len(members) / max(quota, 1)
        chosen[members[np.argsort(shuffled, kind="stable")][steps.astype(int)]] = True
    return chosen[block]


def equal_quotas(block_sizes: ArrayLike, limit: int, fewest: int = 2) -> Integers:
    """Blocks for each stratum, so that each has as many items and the whole has an interval."""
    sizes = np.asarray(block_sizes)
    quotas = np.maximum(np.round(limit / len(sizes) / sizes), fewest).astype(np.int64)
    quotas[np.argmin(sizes)] += max(ENOUGH_CLUSTERS - quotas.sum(), 0)
    return quotas


def sample_grid(
    rows: int, columns: int, count: int, rng: np.random.Generator
) -> tuple[Integers, Integers]:
    """Distinct cells of a grid that is never built, with every row once before any twice."""
    if count >= rows * columns:
        return np.divmod(np.arange(rows * columns), columns)
    turn, place = np.divmod(np.arange(count), rows)
    reached = min(rows, count)
    row = rng.choice(rows, reached, replace=False)[place]
    column = (rng.integers(columns, size=reached)[place] + turn) % columns
    order = np.lexsort((column, row))
    return row[order], column[order]
