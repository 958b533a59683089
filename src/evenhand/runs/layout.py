"""Reads a table as the user says that it is laid out: its columns' names, and its labels'."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from evenhand.benchmarks.base import Benchmark
from evenhand.benchmarks.detectors.rows import relabelled
from evenhand.data import store
from evenhand.data.tables import read_table
from evenhand.errors import InputError
from evenhand.runs.progress import Progress

UserData: TypeAlias = Path | pd.DataFrame


@dataclass(frozen=True)
class Layout:
    columns: Mapping[str, str] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)

    def rows(self, benchmark: Benchmark, data: UserData) -> pd.DataFrame:
        if benchmark.columns is None:
            raise InputError(f"{benchmark.card.name} does not take --data.")
        return self.labelled(benchmark, read_table(data, benchmark.columns.called(self.columns)))

    def labelled(self, benchmark: Benchmark, rows: pd.DataFrame) -> pd.DataFrame:
        if not self.labels:
            return rows
        if (task := getattr(benchmark, "task", None)) is None:
            raise InputError(f"--data-labels would have no effect on {benchmark.card.name}.")
        return rows.assign(label=relabelled(rows["label"], self.labels, task))


def training_items(
    benchmark: Benchmark, data: UserData | None, layout: Layout, progress: Progress
) -> pd.DataFrame:
    """The usable rows of the user's table or, without one, of the official training split."""
    if data is None:
        (source,) = benchmark.training_sources
        file = store.fetch(source, progress.announce)
        items = benchmark.items(layout.labelled(benchmark, benchmark.read({file.name: file})))
    else:
        items = benchmark.items(layout.rows(benchmark, data))
    usable = items[items["fault"] == ""]
    if left_out := items["fault"][items["fault"] != ""].value_counts().to_dict():
        notes = [f"{rows:,} rows were left out: {why}." for why, rows in left_out.items()]
        usable.attrs["notes"] = [*items.attrs.get("notes", ()), *notes]
    return usable
