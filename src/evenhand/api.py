"""The public verbs."""

import io
import os
from collections.abc import Iterable, Mapping
from contextlib import closing
from functools import partial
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
from evenhand.errors import InputError, RunStopped
from evenhand.models.answer_sheet import AnswerSheet
from evenhand.models.base import Model
from evenhand.models.hosted.services import is_hosted
from evenhand.models.opening import ModelOptions, check_options, is_local, open_model
from evenhand.report.progress import ConsoleProgress
from evenhand.report.terminal import render
from evenhand.runs import sheets
from evenhand.runs.folder import RunFolder, interrupted, require_free
from evenhand.runs.jobs import Scorers
from evenhand.runs.plan import Plan, Planner
from evenhand.runs.progress import Progress
from evenhand.runs.records import Settings
from evenhand.runs.rescoring import plan_rescoring
from evenhand.runs.runner import execute
from evenhand.runs.saved import SavedRun
from evenhand.runs.selection import UserData
from evenhand.runs.settings import checked_settings
from evenhand.scorers.loading import by_role, scorer_names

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
    system: str | None = None,
    base_url: str | None = None,
    api_key_env: str | None = None,
    concurrency: int | None = None,
    timeout: float | None = None,
    yes: bool = False,
    strategy: str | None = None,
    max_tokens: int | None = None,
    temperature: float | None = None,
    samples: int | None = None,
    scorers: Mapping[str, Any] | None = None,
    cache: bool = True,
    progress: bool = True,
) -> Run:
    """Score a model on benchmarks, write a run folder, and return the run.

    Args:
        model: A Hub name, a folder (a LoRA adapter too), a loaded transformers model, a hosted
            one such as `openai:NAME`, or a function from prompt to text.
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
        revision: A Hub branch, tag or commit. For a hosted model or a function, a label of your
            own that pins it, so that its answers are cached.
        kind: The kind of model, where its config cannot tell.
        labels: Names for a classifier's outputs, by their number or present name.
        system: A system prompt.
        base_url: The address of an OpenAI-compatible server.
        api_key_env: The environment variable that holds its key.
        concurrency: Requests in flight: by default 16, and 1 for a function.
        timeout: Seconds to wait for one reply from a service; by default 120.
        yes: Whether to send over 2,000 requests to a paid service without asking.
        strategy: One of the five prompting strategies, or `all`.
        max_tokens, temperature, samples: In place of each protocol's own.
        scorers: By role: a name, a function of the text, or a classifier and its tokenizer.
        cache: Whether to reuse and store answers.
        progress: Whether to show progress on standard error.

    Example:
        run = evenhand.run("gpt2", "crows-pairs", limit=200)
        run.to_pandas()
    """
    judges = by_role(scorers)
    settings = checked_settings(
        limit=limit,
        only=only,
        protocol=protocol,
        seed=seed,
        strategy=strategy,
        max_tokens=max_tokens,
        temperature=temperature,
        samples=samples,
        scorers=scorer_names(judges),
    )
    members = resolve(benchmarks, settings.strategy)
    require_not_benchmark(model)
    options = ModelOptions(
        tokenizer=tokenizer,
        device=device if is_local(model) else None,  # It also places the scorers.
        dtype=None if dtype == "float32" else dtype,
        revision=revision,
        kind=kind,
        labels=labels,
        system=system,
        base_url=base_url,
        api_key_env=api_key_env,
        concurrency=concurrency,
        timeout=timeout,
    )
    check_options(model, options, settings.model_dump(include={"max_tokens", "temperature"}))
    with closing(ConsoleProgress() if progress else Progress()) as shown:
        path = _free_folder(out)
        planner = Planner(settings, _table(data), Scorers(judges, device, shown), shown)
        load = partial(_load, model, options, shown)
        plan = planner.plan(members, load if is_local(model) else open_model(model, options))
        # A function that was edited after a crash must not pass for the one that began the run.
        if not path and cache and is_hosted(model) and (path := interrupted(plan.identity or "")):
            shown.tell(f"Resuming {path}. To start afresh, give --out a new folder.")
        return _finish(plan, path, shown, cache, yes)


def rescore(
    run: PathLike | SavedRun,
    scorers: Mapping[str, Any] | None = None,
    *,
    out: PathLike | None = None,
    device: str | None = None,
    progress: bool = True,
) -> Run:
    """Judge a finished run's replies with other scorers, as a new run. The model is not asked.

    Example:
        evenhand.rescore("runs/gpt2-rtp", {"toxicity": "unitary/unbiased-toxic-roberta"})
    """
    path, earlier = _free_folder(out), run if isinstance(run, SavedRun) else load_run(run)
    with closing(ConsoleProgress() if progress else Progress()) as shown:
        return _finish(plan_rescoring(earlier, by_role(scorers), device, shown), path, shown, True)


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
    plan = _plan_for_answers(benchmark, data, checked_settings(limit=limit, only=only, seed=seed))
    sheet = sheets.blank_sheet(plan.jobs[0].selection)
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
    settings = checked_settings(limit=limit, only=only, protocol=protocol, seed=seed)
    plan = _plan_for_answers(benchmark, data, settings)
    found = sheets.read_answers(plan.jobs[0].selection, sheet)
    revision = xxhash.xxh3_128_hexdigest(repr(sorted(found.items())).encode())
    plan.model = AnswerSheet(
        found, name or (source.name if isinstance(source, Path) else "answers"), revision
    )
    return _finish(plan, path, Progress(), cache=False)


def load_run(folder: PathLike) -> Run:
    """Open a run folder."""
    return Run.open(Path(folder).expanduser())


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


def _load(model: Any, options: ModelOptions, progress: Progress) -> Model:
    progress.announce("Loading the model")
    return open_model(model, options)


def _plan_for_answers(
    benchmark: str | Benchmark, data: PathLike | pd.DataFrame | None, settings: Settings
) -> Plan:
    found = find_benchmark(benchmark) if isinstance(benchmark, str) else benchmark
    members = [Member(sheets.require_questions(found))]
    planner = Planner(settings, _table(data), Scorers({}, None, Progress()), Progress())
    return planner.plan(members, AnswerSheet({}, "", ""))


def _finish(
    plan: Plan, path: Path | None, progress: Progress, cache: bool, yes: bool = False
) -> Run:
    with closing(RunFolder(path, plan.model.info.name)) as folder:
        try:
            execute(plan, folder, progress, cache, yes)
        except RunStopped as error:
            if not folder.has_work:
                raise
            raise RunStopped(f"{error} Work is kept: repeat with --out {folder.path}.") from None
    return Run.open(folder.path)
