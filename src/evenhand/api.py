"""The public verbs."""

import os
import warnings
from collections.abc import Iterable, Mapping
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import xxhash

from evenhand.benchmarks.base import Benchmark
from evenhand.benchmarks.catalogue import find_benchmark
from evenhand.benchmarks.suites import Member, require_not_benchmark, resolve
from evenhand.data.tables import read_table
from evenhand.data.writing import require_new, write_table
from evenhand.errors import InputError, RunStopped, StorageError
from evenhand.models.answer_sheet import AnswerSheet
from evenhand.models.base import Model
from evenhand.models.hosted.services import is_hosted
from evenhand.models.opening import ModelOptions, check_options, is_local, open_model
from evenhand.report.exports import require_no_csv, write_csv
from evenhand.report.page.building import build_page, require_replaceable, save_page
from evenhand.report.progress import ConsoleProgress
from evenhand.results import Comparison, Run
from evenhand.runs import sheets
from evenhand.runs.comparison.comparing import compare_runs, labels_of
from evenhand.runs.comparison.gate import checked_tolerance, run_gate
from evenhand.runs.folder import RunFolder, interrupted, require_free
from evenhand.runs.jobs import Scorers
from evenhand.runs.plan import Plan, Planner
from evenhand.runs.progress import Progress
from evenhand.runs.records import Settings
from evenhand.runs.repeating import require_same_items, set_up_like
from evenhand.runs.rescoring import plan_rescoring
from evenhand.runs.runner import execute
from evenhand.runs.saved import SavedRun
from evenhand.runs.selection import UserData
from evenhand.runs.settings import checked_settings
from evenhand.scorers.loading import by_role, scorer_names

PathLike = str | os.PathLike[str]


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
    like: PathLike | SavedRun | None = None,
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
        like: An earlier run, whose benchmarks, protocols, sample and scorers to repeat.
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
    if like is None:
        members = resolve(benchmarks, settings.strategy)
    else:
        like, own = _opened(like), _listed(benchmarks)
        members, settings, judges = set_up_like(like, settings, judges, own, data is not None)
    with closing(ConsoleProgress() if progress else Progress()) as shown:
        path = _free_folder(out)
        planner = Planner(settings, _table(data), Scorers(judges, device, shown), shown)
        load = partial(_load, model, options, shown)
        plan = planner.plan(members, load if is_local(model) else open_model(model, options))
        if like is not None:
            require_same_items(plan, like)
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
    path, earlier = _free_folder(out), _opened(run)
    with closing(ConsoleProgress() if progress else Progress()) as shown:
        return _finish(plan_rescoring(earlier, by_role(scorers), device, shown), path, shown, True)


def compare(
    *runs: PathLike | SavedRun | Iterable[PathLike | SavedRun],
    gate: bool = False,
    tolerance: float | Mapping[str, float] | None = None,
    groups: bool = False,
    benchmarks: Benchmark | Iterable[Benchmark] = (),
) -> Comparison:
    """Set each run against the first, item by item.

    Args:
        runs: Two or more runs or run folders.
        gate: Whether to check for regressions. The result's `passed` then says how that went.
        tolerance: A regression to allow, in each metric's unit; or one by benchmark or metric.
        groups: Whether the gate checks groups too.
        benchmarks: Your own Benchmark objects, if the runs have any.

    Example:
        assert evenhand.compare("runs/old", "runs/new", gate=True).passed
    """
    opened = [_opened(run) for given in runs for run in _listed(given)]
    if len(opened) < 2:
        raise InputError("A comparison needs two or more runs, the baseline first.")
    if (tolerance or groups) and not gate:
        raise InputError("--tolerance and --groups are for the gate. Add --fail-if-worse.")
    allowed = checked_tolerance({} if tolerance is None else tolerance)
    results = compare_runs(opened, _listed(benchmarks))
    if not results.benchmarks:
        reasons = (f"{each.name}: {each.reason}" for each in results.not_compared[:3])
        raise InputError(
            f"These runs cannot be compared. {'. '.join(reasons)}. To repeat one run's set-up on "
            "another model, use `evenhand run MODEL --like RUN`."
        )
    return Comparison(
        results.model_copy(update={"gate": run_gate(results, allowed, groups)}) if gate else results
    )


def write_report(
    *runs: PathLike | SavedRun | Iterable[PathLike | SavedRun],
    out: PathLike = "report.html",
    csv: PathLike | None = None,
    benchmarks: Benchmark | Iterable[Benchmark] = (),
) -> Path:
    """Write one page about the runs, which compares them if there are several.

    With `csv`, the estimates, differences and items also go to that folder.
    """
    opened = [_opened(run) for given in runs for run in _listed(given)]
    if not opened:
        raise InputError("A report needs a run.")
    page, folder = Path(out).expanduser(), None if csv is None else Path(csv).expanduser()
    require_replaceable(page)
    if folder:
        require_no_csv(folder)
    labels = labels_of(opened)
    compared = compare_runs(opened, _listed(benchmarks)) if len(opened) > 1 else None
    save_page(build_page(opened, labels, compared), page)
    if folder:
        write_csv(opened, labels, compared, folder)
    return page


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


def _opened(run: object) -> SavedRun:
    if not isinstance(run, SavedRun | str | os.PathLike):
        raise InputError(f"A run is a folder or what `run` returns, not a {type(run).__name__}.")
    return run if isinstance(run, SavedRun) else load_run(run)


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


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
            results = execute(plan, folder, progress, cache, yes)
        except RunStopped as error:
            if cache and plan.model.info.fingerprint:
                raise RunStopped(f"{error} Any answers so far are in the cache.") from None
            if not folder.has_work:
                raise
            raise RunStopped(f"{error} Work is kept; to go on, add --out {folder.path}.") from None
        try:
            folder.save_report(build_page([SavedRun(folder.path, results)], [results.model.name]))
        except StorageError:
            raise
        except Exception as error:  # A fault in the page must not cost the run.
            warnings.warn(f"The run is saved, but it has no report: {error!r}", stacklevel=3)
        folder.finish()
    return Run.open(folder.path)
