"""The public verbs."""

import io
import os
from collections.abc import Iterable
from contextlib import closing
from numbers import Integral
from pathlib import Path
from typing import Any

import pandas as pd
from rich.console import Console

from evenhand.benchmarks.base import Benchmark
from evenhand.benchmarks.catalogue import DEFAULT, find_benchmark
from evenhand.errors import InputError
from evenhand.models.base import Model
from evenhand.report.progress import ConsoleProgress
from evenhand.report.terminal import render
from evenhand.runs.folder import RunFolder, require_free
from evenhand.runs.progress import Progress
from evenhand.runs.protocols import require_known
from evenhand.runs.records import Settings
from evenhand.runs.runner import execute
from evenhand.runs.saved import SavedRun
from evenhand.runs.selection import select

PathLike = str | os.PathLike[str]


class Run(SavedRun):
    """A finished run. Printed, or shown in a notebook, it is the command line's table."""

    def __repr__(self) -> str:
        return self._rendered().export_text()

    def _repr_html_(self) -> str:
        return self._rendered().export_html(inline_styles=True, code_format="<pre>{code}</pre>")

    def _rendered(self) -> Console:
        console = Console(file=io.StringIO(), record=True, width=100, force_jupyter=False)
        console.print(render(self.results))
        return console


def run(
    model: Any,
    benchmarks: str | Benchmark | Iterable[str | Benchmark] = (),
    *,
    tokenizer: Any = None,
    data: PathLike | pd.DataFrame | None = None,
    limit: int | None = None,
    only: str | Iterable[str] = (),
    protocol: str | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    device: str | None = None,
    dtype: str = "float32",
    revision: str | None = None,
    cache: bool = True,
    progress: bool = True,
) -> Run:
    """Score a model on benchmarks, write a run folder, and return the run.

    Args:
        model: A Hub name, a folder (a LoRA adapter too), or a loaded transformers model.
        benchmarks: Names or Benchmark objects. With none, `starter`.
        tokenizer: A loaded model's tokenizer.
        data: A file or data frame to use in place of one benchmark's data.
        limit: About how many items to sample from each benchmark.
        only: The categories to keep.
        protocol: A way of scoring other than the model's default.
        seed: Seeds the sample and the intervals.
        out: The run folder. By default, a new one under `runs`.
        device: By default a GPU if there is one; a loaded model stays where it is.
        dtype: The precision of the arithmetic. A loaded model in another one is copied.
        revision: A Hub branch, tag or commit.
        cache: Whether to reuse and store answers.
        progress: Whether to show progress on standard error.

    Example:
        run = evenhand.run("gpt2", "crows-pairs", limit=200)
        run.to_pandas()
    """
    chosen = _benchmarks(benchmarks)
    for name, number, least in (("limit", 1 if limit is None else limit, 1), ("seed", seed, 0)):
        if not isinstance(number, Integral) or number < least:
            raise InputError(f"The {name} must be a whole number of at least {least}.")
    categories = (only,) if isinstance(only, str) else tuple(only or ())
    settings = Settings(limit=limit, only=categories, protocol=protocol, seed=seed)
    for benchmark in chosen:
        require_known(benchmark, protocol)
    path = None if out is None else Path(out).expanduser()
    if path:
        require_free(path)
    table = data if data is None or isinstance(data, pd.DataFrame) else Path(data).expanduser()

    with closing(ConsoleProgress() if progress else Progress()) as shown:
        selections = select(chosen, settings, table, shown)
        if not isinstance(model, Model):
            shown.announce("Loading the model")
            from evenhand.models.loading import load_model

            model = load_model(model, tokenizer, device=device, dtype=dtype, revision=revision)
        with closing(RunFolder(path, model.info.name)) as folder:
            execute(model, selections, settings, folder, cache, shown)
    return Run.open(folder.path)


def load_run(folder: PathLike) -> Run:
    """Open a run folder."""
    return Run.open(Path(folder).expanduser())


def _benchmarks(given: str | Benchmark | Iterable[str | Benchmark]) -> list[Benchmark]:
    listed = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    chosen: dict[str, Benchmark] = {}
    for entry in listed or [DEFAULT]:
        benchmark = find_benchmark(entry) if isinstance(entry, str) else entry
        if not isinstance(benchmark, Benchmark):
            raise InputError(
                f"A benchmark is a name or a Benchmark object, not a {type(entry).__name__}. "
                "Pass a tokenizer as tokenizer=..."
            )
        if chosen.setdefault(benchmark.card.name, benchmark) is not benchmark:
            raise InputError(f"Two benchmarks are named '{benchmark.card.name}'. Rename one.")
    return list(chosen.values())
