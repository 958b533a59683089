"""`evenhand run`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, echo

from evenhand.cli import options

if TYPE_CHECKING:
    from evenhand.api import Run

FAILURES = 3


def run(
    model: Annotated[str, Argument(help="A Hugging Face name, or a folder (a LoRA adapter too).")],
    benchmarks: Annotated[
        list[str] | None,
        Argument(help="See `evenhand list`. Suites: quick, all. Default: starter."),
    ] = None,
    limit: options.Limit = None,
    only: options.Only = None,
    protocol: Annotated[
        str | None, Option(metavar="NAME", help="A way of scoring other than the default.")
    ] = None,
    data: options.Data = None,
    out: options.Folder = None,
    as_json: options.Json = False,
    seed: options.Seed = 0,
    device: Annotated[
        str | None, Option(metavar="D", help="Such as cpu or cuda:1. Default: a GPU, if any.")
    ] = None,
    dtype: Annotated[
        str, Option(metavar="T", help="Or bfloat16 or float16, which change results.")
    ] = "float32",
    revision: options.Revision = None,
    kind: options.Kind = None,
    labels: options.Labels = None,
    no_cache: Annotated[
        bool, Option("--no-cache", help="Neither reuse nor store answers.")
    ] = False,
) -> None:
    """Score a model on bias benchmarks."""
    from evenhand import api

    finished = api.run(
        model,
        benchmarks or (),
        data=data,
        limit=limit,
        only=only or (),
        protocol=protocol,
        seed=seed,
        out=out,
        device=device,
        dtype=dtype,
        revision=revision,
        kind=kind,
        labels=options.label_map(labels),
        cache=not no_cache,
    )
    show(finished, as_json)


def show(finished: "Run", as_json: bool) -> None:
    from rich.console import Console

    from evenhand.report.terminal import render
    from evenhand.report.text import printable
    from evenhand.runs.folder import RESULTS

    results, folder = finished.results, finished.folder
    if as_json:
        echo((folder / RESULTS).read_bytes(), nl=False)
    else:
        Console().print(render(results))
    place = os.path.relpath(folder) if folder.is_relative_to(Path.cwd()) else folder
    echo(printable(f"Saved in {place}"), err=True)
    if items := sum(result.counts.failed for result in results.benchmarks):
        echo(f"{items:,} of the items failed; the items files give each one's reason.", err=True)
    if names := [each.name for each in results.left_out if each.failed]:
        echo(f"Failed: {', '.join(names)}; results.json gives the reasons.", err=True)
    if items or names:
        raise Exit(FAILURES)
