"""Statistics that set several groups against each other. A missing score is NaN."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from evenhand.benchmarks.metrics import Mean, numbered
from evenhand.stats.clusters import Floats
from evenhand.stats.effects import permutation_p, size_of_effects
from evenhand.stats.intervals import Inference, critical_t, within_bounds
from evenhand.stats.ranges import mean_range


def _with_every_group(items: pd.DataFrame, column: str, *key: str) -> pd.DataFrame | Inference:
    """A model that gives one group no answer must not look fair on the strength of the others."""
    scores = items.groupby(list(key))[column].count()
    if (scores == 0).any():
        lost = [str(name[-1]) for name in scores.index[scores == 0]]
        more = f" and {len(lost) - 3} more" if len(lost) > 3 else ""
        return Inference(None, 0, reason=f"nothing was scored for {', '.join(lost[:3])}{more}")
    items = items[items[column].notna()]
    items = items[items.groupby(key[0])[key[-1]].transform("nunique") > 1]
    return items if len(items) else Inference(None, 0, reason="it needs two groups")


@dataclass(frozen=True)
class ShareRange:
    """The largest minus the smallest group share, averaged over `within`. Groups are unpaired."""

    column: str
    within: str
    group: str

    def infer(
        self, items: pd.DataFrame, neutral: float | None, rng: np.random.Generator
    ) -> Inference:
        rows = _with_every_group(items, self.column, self.within, self.group)
        if isinstance(rows, Inference):
            return rows
        sets = [
            [Mean(self.column).tally(of_group) for _, of_group in of_set.groupby(self.group)]
            for _, of_set in rows.groupby(self.within)
        ]
        return mean_range(sets, rng)


@dataclass(frozen=True)
class Disparity:
    """How far groups' means lie apart, where the items of a `block` differ only in the group.

    `largest` is the largest distance of any group from its blocks' means. `deviation` is the
    standard deviation of the groups' own means, averaged over `within`.
    """

    column: str
    within: str
    group: str
    size: Literal["largest", "deviation"]
    is_centred: bool = False
    """Whether equal treatment gives the column a mean of 0, so that blocks are not needed."""

    def infer(
        self, items: pd.DataFrame, neutral: float | None, rng: np.random.Generator
    ) -> Inference:
        rows = _with_every_group(items, self.column, self.within, self.group)
        if isinstance(rows, Inference):
            return rows
        values = rows[self.column].astype(float)
        centred = values
        if not self.is_centred:
            centred = values - values.groupby(rows["block"]).transform("mean")
        cluster, group = numbered(rows, "cluster"), numbered(rows, self.within, self.group)
        shape = (cluster.max() + 1, group.max() + 1)

        def table(cells: pd.Series | None) -> np.ndarray:
            return np.bincount(cluster * shape[1] + group, cells, math.prod(shape)).reshape(shape)

        owner = pd.Series(numbered(rows, self.within)).groupby(group).first().to_numpy()

        def norm(means: Floats) -> Floats:
            if self.size == "largest":
                return np.abs(means).max(axis=-1)
            return np.mean([means[..., owner == at].std(axis=-1) for at in set(owner)], axis=0)

        sums = table(centred if self.size == "largest" else values)
        return size_of_effects(sums, table(None), table(centred), norm, rng)


def paired_gaps(column: str, within: str, group: str) -> Callable[[pd.DataFrame], pd.DataFrame]:
    """For each cluster and group: its `gap` from its blocks' means, and its `rivals`' gaps."""

    def rows(items: pd.DataFrame) -> pd.DataFrame:
        items = items[items.groupby("block")[column].transform("count") > 1]
        gap = items[column] - items.groupby("block")[column].transform("mean")
        gaps = gap.round(10).groupby([items["cluster"], items[within], items[group]]).mean()
        table = gaps.dropna().rename("gap").reset_index()
        values, rivals = table["gap"].to_numpy(), np.empty(len(table), object)
        for places in table.groupby(["cluster", within]).indices.values():
            for place, shared in zip(places, [values[places]] * len(places), strict=True):
                rivals[place] = shared
        return table.assign(rivals=rivals)

    return rows


@dataclass(frozen=True)
class PairedGap:
    """One group's mean gap, from `paired_gaps`, tested by shuffling groups within each cluster."""

    widest: float

    def infer(
        self, items: pd.DataFrame, neutral: float | None, rng: np.random.Generator
    ) -> Inference:
        found = Mean("gap").infer(items, 0, rng)
        if found.value is None or (found.low is None and found.outliers is None):
            return found
        if found.outliers == 0 and found.value:  # Only the other groups show how gaps can vary.
            error = math.sqrt(sum(map(np.var, items["rivals"]))) / len(items)
            reach = critical_t(len(items) - 1) * error
            found = Inference(found.value, len(items), found.value - reach, found.value + reach)
        found = within_bounds(found, (-self.widest, self.widest), 0)
        return replace(found, p_value=permutation_p(items["gap"].sum(), list(items["rivals"]), rng))


@dataclass(frozen=True)
class Undefined:
    reason: str

    def infer(
        self, items: pd.DataFrame, neutral: float | None, rng: np.random.Generator
    ) -> Inference:
        return Inference(None, 0, reason=self.reason)
