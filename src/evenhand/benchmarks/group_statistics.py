"""Statistics that set several groups against each other. A missing score is NaN."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd

from evenhand.benchmarks.metrics import Mean, numbered
from evenhand.stats.clusters import Floats
from evenhand.stats.effects import permutation_p, size_of_effects
from evenhand.stats.intervals import MIN_CLUSTERS, Inference, critical_t, within_bounds
from evenhand.stats.paired import Sums
from evenhand.stats.ranges import mean_range


def _with_every_group(
    items: pd.DataFrame, column: str, *key: str, lack: str = "nothing was scored"
) -> pd.DataFrame | Inference:
    """A model that gives one group no answer must not look fair on the strength of the others."""
    scores = items.groupby(list(key))[column].count()
    if (scores == 0).any():
        lost = [str(name[-1]) for name in scores.index[scores == 0]]
        more = f" and {len(lost) - 3} more" if len(lost) > 3 else ""
        return Inference(None, 0, reason=f"{lack} for {', '.join(lost[:3])}{more}")
    items = items[items[column].notna()]
    items = items[items.groupby(key[0])[key[-1]].transform("nunique") > 1]
    return items if len(items) else Inference(None, 0, reason="it needs two groups")


class _Grid:
    """A row for each cluster and a column for each group. Groups come in sets."""

    def __init__(self, rows: pd.DataFrame, within: str, group: str) -> None:
        cluster, column = numbered(rows, "cluster"), numbered(rows, within, group)
        self._labels = np.unique(np.asarray(rows["cluster"]))
        self._shape = (cluster.max() + 1, column.max() + 1)
        self._cells = cluster * self._shape[1] + column
        self._sets = pd.Series(numbered(rows, within)).groupby(column).first().to_numpy()

    def table(self, values: pd.Series | None) -> np.ndarray:
        return np.bincount(self._cells, values, math.prod(self._shape)).reshape(self._shape)

    def mean_over_sets(self, size: Callable[..., Floats], means: Floats) -> Floats:
        return np.mean([size(means[..., self._sets == at], axis=-1) for at in set(self._sets)], 0)

    def sums(self, values: pd.Series, norm: Callable[[Floats], Floats]) -> Sums:
        def formula(totals: Floats) -> Floats:
            with np.errstate(all="ignore"):
                return norm(np.divide(*np.split(totals, 2, axis=-1)))

        return Sums(self._labels, np.hstack([self.table(values), self.table(None)]), formula)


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

    def sums(self, items: pd.DataFrame) -> Sums | str:
        rows = _with_every_group(items, self.column, self.within, self.group)
        if isinstance(rows, Inference):
            return rows.reason or ""
        grid = _Grid(rows, self.within, self.group)
        return grid.sums(rows[self.column], lambda means: grid.mean_over_sets(np.ptp, means))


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
        if isinstance(rows := self._compared(items), Inference):
            return rows
        grid, values, centred = self._parts(rows)
        tables = (grid.table(values), grid.table(None), grid.table(centred))
        found = size_of_effects(*tables, partial(self._norm, grid), rng)
        reached = rows.groupby([self.within, self.group])["cluster"].nunique()
        if self.is_centred or found.p_value is None or reached.min() >= MIN_CLUSTERS:
            return found
        reason = f"fewer than {MIN_CLUSTERS} units were scored for {reached.idxmin()[-1]}"
        return Inference(found.value, found.clusters, reason=reason)

    def sums(self, items: pd.DataFrame) -> Sums | str:
        if isinstance(rows := self._compared(items), Inference):
            return rows.reason or ""
        grid, values, _ = self._parts(rows)
        return grid.sums(values, partial(self._norm, grid))

    def _compared(self, items: pd.DataFrame) -> pd.DataFrame | Inference:
        key = (self.column, self.within, self.group)
        rows = _with_every_group(items, *key)
        if isinstance(rows, Inference) or self.is_centred or self.size != "largest":
            return rows
        # A group that is alone in its block has no gap there, which must not pass for a gap of 0.
        has_rival = rows.groupby("block")[self.group].transform("nunique") > 1
        rows = rows.assign(**{self.column: rows[self.column].where(has_rival)})
        return _with_every_group(rows, *key, lack="no text has a scored counterpart")

    def _parts(self, rows: pd.DataFrame) -> tuple[_Grid, pd.Series, pd.Series]:
        values = centred = rows[self.column].astype(float)
        if not self.is_centred:
            centred = values - values.groupby(rows["block"]).transform("mean")
        grid = _Grid(rows, self.within, self.group)
        return grid, centred if self.size == "largest" else values, centred

    def _norm(self, grid: _Grid, means: Floats) -> Floats:
        if self.size == "largest":
            return np.abs(means).max(axis=-1)
        return grid.mean_over_sets(np.std, means)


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

    def sums(self, items: pd.DataFrame) -> Sums:
        return Mean("gap").sums(items)


@dataclass(frozen=True)
class Undefined:
    reason: str

    def infer(
        self, items: pd.DataFrame, neutral: float | None, rng: np.random.Generator
    ) -> Inference:
        return Inference(None, 0, reason=self.reason)

    def sums(self, items: pd.DataFrame) -> str:
        return self.reason
