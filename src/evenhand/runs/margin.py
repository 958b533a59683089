"""`--margin`: which benchmarks take one, and the order in which their items are then drawn."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from evenhand.benchmarks.base import Benchmark, Protocol
from evenhand.benchmarks.metrics import numbered
from evenhand.errors import InputError
from evenhand.runs.selection import Selection, seeded
from evenhand.stats.sampling import ENOUGH_CLUSTERS
from evenhand.stats.sequential import looks, unit_order

POOL = 250_000
"""The most items that a margin draws from a benchmark which is too large to build whole."""


@dataclass(frozen=True)
class Margin:
    amount: float
    is_relative: bool

    @classmethod
    def of(cls, given: object) -> Self:
        match = re.fullmatch(
            r"(?:\u00b1|\+/?-)?\s*(\d*\.?\d+(?:e-?\d+)?)\s*(%?)", str(given).strip()
        )
        if not match or not 0 < float(match[1]) < (100 if match[2] else math.inf):
            raise InputError(
                f"Cannot read --margin '{given}'. Give a number above 0 in the headline's unit, "
                "such as 0.02, or a share of its value, such as 5%."
            )
        return cls(float(match[1]), bool(match[2]))

    def around(self, value: float) -> float:
        return abs(value) * self.amount / 100 if self.is_relative else self.amount

    def __str__(self) -> str:
        return f"{self.amount:g}" + "%" * self.is_relative


@dataclass(frozen=True)
class Schedule:
    margin: Margin
    places: pd.Series
    """For each item, its unit's place in the order."""
    looks: list[int]
    ends_by: str
    """What stops it at the last look, as in `MarginRecord.stopped_by`."""


def why_no_margin(benchmark: Benchmark) -> str | None:
    headline = benchmark.metrics[0]
    if benchmark.no_margin or getattr(headline.statistic, "takes_margin", False):
        return benchmark.no_margin or None
    title = headline.title or headline.name.replace("_", " ")
    return f"its headline, {title}, depends on the size of the sample"


def require_one_unit(margin: Margin, benchmarks: Sequence[Benchmark]) -> None:
    """Two points of a percentage would be the whole range of a share."""
    heads = {each.card.name: each.metrics[0] for each in benchmarks}
    scales = {(each.unit, each.bounds[1] - each.bounds[0]) for each in heads.values()}
    is_mixed = len({(unit, width <= 2) for unit, width in scales}) > 1
    if not margin.is_relative and (
        is_mixed or any(margin.amount >= width / 2 for _, width in scales)
    ):
        ranges = (
            f"{name} ({each.bounds[0]:g} to {each.bounds[1]:g})" for name, each in heads.items()
        )
        raise InputError(
            f"--margin {margin} does not fit the headline of {', '.join(ranges)}. Give one in its "
            "own unit, to one benchmark at a time, or a share of the value such as 5%."
        )


def advice_for(benchmark: Benchmark) -> str:
    """How to finish sooner. A share of a value that may be 0 would never be reached."""
    if why_no_margin(benchmark):
        return "For a quicker answer, take a sample with --limit."
    low, high = benchmark.metrics[0].bounds
    margin = (
        f"{(high - low) / 100:g}" if math.isfinite(high - low) else "5%" if low >= 0 else "0.02"
    )
    return f"With --margin {margin} it stops once the headline is known that closely."


def schedule(
    selection: Selection,
    protocol: Protocol,
    margin: Margin,
    budget: int | None,
    units: int | None,
    seed: int,
) -> Schedule:
    """Leaves in the selection all that may be drawn. `units` repeats an earlier run's sample."""
    benchmark = selection.benchmark
    selection.draw(protocol, POOL if benchmark.has_huge_clusters else None, seed)
    items = selection.items
    if items.empty:
        return Schedule(margin, items["item"], [], "data")
    unit = numbered(items, "block" if benchmark.has_huge_clusters else "cluster")
    # A cluster that spans categories belongs to none of them.
    columns = [c for c in benchmark.categories if items[c].groupby(unit).nunique().max() <= 1]
    over = getattr(benchmark.metrics[0].statistic, "averaged_over", None)
    strata = numbered(items, *([over] if (is_equal := over in columns) else columns))
    rng = seeded(seed, selection.name, "margin")
    places = pd.Series(unit_order(unit, items["cluster"], strata, is_equal, rng), items.index)
    kinds, total = (int(strata.max()) + 1) * is_equal, int(places.max()) + 1
    affordable = int(np.sum(np.bincount(places).cumsum() <= (budget or len(items))))
    kept = units or min(max(affordable, ENOUGH_CLUSTERS, 2 * kinds), total)
    is_cut = kept < total or selection.data.is_sample
    selection.narrow(places < kept)
    if units:
        return Schedule(margin, places[places < kept], [kept], "like")
    return Schedule(
        margin, places[places < kept], looks(kept, kinds), "budget" if is_cut else "data"
    )
