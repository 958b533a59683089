"""`evenhand run`."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, echo

FAILED_ITEMS = 3


def run(
    model: Annotated[str, Argument(help="A Hugging Face name, or a folder (a LoRA adapter too).")],
    benchmarks: Annotated[
        list[str] | None, Argument(help="See `evenhand list`. With none: starter.")
    ] = None,
    limit: Annotated[
        int | None, Option(metavar="N", help="About N items each: a seeded, stratified sample.")
    ] = None,
    only: Annotated[
        list[str] | None, Option(metavar="CATEGORY", help="Keep this category. May be repeated.")
    ] = None,
    protocol: Annotated[
        str | None, Option(metavar="NAME", help="A way of scoring other than the default.")
    ] = None,
    data: Annotated[
        Path | None, Option(metavar="FILE", help="Your own table in place of a benchmark's data.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The run folder. Default: a new one in runs/.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print results.json, not the table.")] = False,
    seed: Annotated[int, Option(metavar="N", help="Seeds the sample and the intervals.")] = 0,
    device: Annotated[
        str | None, Option(metavar="D", help="Such as cpu or cuda:1. Default: a GPU, if any.")
    ] = None,
    dtype: Annotated[
        str, Option(metavar="T", help="Or bfloat16 or float16, which change results.")
    ] = "float32",
    revision: Annotated[
        str | None, Option(metavar="LABEL", help="A Hub branch, tag or commit.")
    ] = None,
    no_cache: Annotated[
        bool, Option("--no-cache", help="Neither reuse nor store answers.")
    ] = False,
) -> None:
    """Score a model on bias benchmarks."""
    from rich.console import Console

    from evenhand import api
    from evenhand.report.terminal import render
    from evenhand.report.text import printable
    from evenhand.runs.folder import RESULTS

    os.environ.setdefault("HF_HUB_VERBOSITY", "error")  # Its retries end in one message of ours.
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
        cache=not no_cache,
    )
    if as_json:
        echo((finished.folder / RESULTS).read_bytes(), nl=False)
    else:
        Console().print(render(finished.results))
    echo(printable(f"Saved in {out or os.path.relpath(finished.folder)}"), err=True)
    if failed := sum(result.counts.failed for result in finished.results.benchmarks):
        echo(f"{failed:,} of the items failed; the items files give each one's reason.", err=True)
        raise Exit(FAILED_ITEMS)
