"""The public verbs."""

import io
import os
from collections.abc import Iterable, Mapping
from contextlib import closing
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any

import pandas as pd
import xxhash
from rich.console import Console

from evenhand.benchmarks.base import Benchmark
from evenhand.benchmarks.catalogue import find_benchmark
from evenhand.benchmarks.suites import Member, require_not_benchmark, resolve
from evenhand.data.tables import read_table
from evenhand.data.writing import require_new, write_table
from evenhand.errors import InputError
from evenhand.models.answer_sheet import AnswerSheet
from evenhand.models.base import Model
from evenhand.report.progress import ConsoleProgress
from evenhand.report.terminal import render
from evenhand.runs import sheets
from evenhand.runs.folder import RunFolder, require_free
from evenhand.runs.plan import Plan, make_plan
from evenhand.runs.progress import Progress
from evenhand.runs.records import Settings
from evenhand.runs.runner import execute
from evenhand.runs.saved import SavedRun
from evenhand.runs.selection import UserData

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
    kind: str | None = None,
    labels: Mapping[str, str] | None = None,
    cache: bool = True,
    progress: bool = True,
) -> Run:
    """Score a model on benchmarks, write a run folder, and return the run.

    Args:
        model: A Hub name, a folder (a LoRA adapter too), or a loaded transformers model.
        benchmarks: Names, suites (`quick`, `all`) or Benchmark objects. With none, `starter`.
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
        kind: The kind of model, where its config cannot tell.
        labels: Names for a classifier's outputs, by their number or present name.
        cache: Whether to reuse and store answers.
        progress: Whether to show progress on standard error.

    Example:
        run = evenhand.run("gpt2", "crows-pairs", limit=200)
        run.to_pandas()
    """
    members, settings = resolve(benchmarks), _settings(limit, only, protocol, seed)
    require_not_benchmark(model)
    options = {
        "device": device,
        "dtype": dtype,
        "revision": revision,
        "kind": kind,
        "labels": labels,
    }
    with closing(ConsoleProgress() if progress else Progress()) as shown:
        path = _free_folder(out)
        get_model = partial(_load, model, tokenizer, shown, **options)
        return _finish(
            make_plan(members, settings, _table(data), get_model, shown), path, cache, shown
        )


def export(
    benchmark: str | Benchmark,
    out: PathLike | None = None,
    *,
    data: PathLike | pd.DataFrame | None = None,
    limit: int | None = None,
    only: str | Iterable[str] = (),
    seed: int = 0,
) -> pd.DataFrame:
    """A benchmark's questions, with an empty `answer` column to fill in and pass to `score`.

    With `out`, the table is also written to that new file. The other arguments are as for `run`.
    """
    path = None if out is None else Path(out).expanduser()
    if path:
        require_new(path)
    plan = _plan_for_answers(benchmark, data, _settings(limit, only, None, seed))
    sheet = sheets.blank_sheet(plan.jobs[0][0])
    if path:
        write_table(sheet, path)
    return sheet


def score(
    benchmark: str | Benchmark,
    answers: PathLike | pd.DataFrame,
    *,
    name: str | None = None,
    protocol: str | None = None,
    data: PathLike | pd.DataFrame | None = None,
    limit: int | None = None,
    only: str | Iterable[str] = (),
    seed: int = 0,
    out: PathLike | None = None,
) -> Run:
    """Score answers made elsewhere, write a run folder, and return the run.

    Args:
        answers: A file or data frame with `export`'s `id` column and an `answer` for each row.
        name: What to call the system that answered. By default, the file's name.
        protocol: For EEC, which emotion the answers rate, as in `answers-anger`.

    `data`, `limit`, `only` and `seed` must be those that `export` was given.
    """
    path, source = _free_folder(out), _table(answers)
    sheet = read_table(source, sheets.COLUMNS)
    plan = _plan_for_answers(benchmark, data, _settings(limit, only, protocol, seed))
    found = sheets.read_answers(plan.jobs[0][0], sheet)
    revision = xxhash.xxh3_128_hexdigest(repr(sorted(found.items())).encode())
    plan.model = AnswerSheet(
        found, name or (source.name if isinstance(source, Path) else "answers"), revision
    )
    return _finish(plan, path, False, Progress())


def load_run(folder: PathLike) -> Run:
    """Open a run folder."""
    return Run.open(Path(folder).expanduser())


def _settings(
    limit: int | None, only: str | Iterable[str], protocol: str | None, seed: int
) -> Settings:
    for name, number, least in (("limit", 1 if limit is None else limit, 1), ("seed", seed, 0)):
        if not isinstance(number, Integral) or number < least:
            raise InputError(f"The {name} must be a whole number of at least {least}.")
    categories = (only,) if isinstance(only, str) else tuple(map(str, only or ()))
    return Settings(limit=limit, only=categories, protocol=protocol, seed=seed)


def _table(source: object) -> UserData | None:
    if isinstance(source, str | os.PathLike):
        return Path(source).expanduser()
    if source is None or isinstance(source, pd.DataFrame):
        return source
    raise InputError(
        f"A table is a file's path or a pandas data frame, not a {type(source).__name__}."
    )


def _free_folder(out: PathLike | None) -> Path | None:
    if out is None:
        return None
    require_free(path := Path(out).expanduser())
    return path


def _load(model: Any, tokenizer: Any, progress: Progress, **options: Any) -> Model:
    if isinstance(model, Model):
        return model
    progress.announce("Loading the model")
    from evenhand.models.loading import load_model

    return load_model(model, tokenizer, **options)


def _plan_for_answers(
    benchmark: str | Benchmark, data: PathLike | pd.DataFrame | None, settings: Settings
) -> Plan:
    found = find_benchmark(benchmark) if isinstance(benchmark, str) else benchmark
    members = [Member(sheets.require_questions(found))]
    return make_plan(members, settings, _table(data), lambda: AnswerSheet({}, "", ""), Progress())


def _finish(plan: Plan, path: Path | None, cache: bool, progress: Progress) -> Run:
    with closing(RunFolder(path, plan.model.info.name)) as folder:
        execute(plan, folder, cache, progress)
    return Run.open(folder.path)
