"""`evenhand list`."""

import json
from dataclasses import asdict
from typing import Annotated, Any

from typer import Argument, Option, echo

from evenhand.cli import options


def list_benchmarks(
    model: Annotated[str | None, Argument(help="Show what this model can run.")] = None,
    kind: options.Kind = None,
    labels: options.Labels = None,
    revision: options.Revision = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Show the benchmarks, or those that a model can run."""
    from evenhand.benchmarks.catalogue import BENCHMARKS

    if model is not None:
        _list_for_model(
            model, as_json, kind=kind, labels=options.label_map(labels), revision=revision
        )
        return
    if as_json:
        cards = [
            asdict(benchmark.card)
            | {
                "protocols": [protocol.name for protocol in benchmark.protocols],
                "columns": asdict(benchmark.columns) if benchmark.columns else None,
            }
            for benchmark in BENCHMARKS.values()
        ]
        echo(json.dumps(cards, indent=2))
        return

    from rich.console import Console
    from rich.table import Table

    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", no_wrap=True)
    for name, benchmark in BENCHMARKS.items():
        card = benchmark.card
        details = [
            f"{card.size}; {card.paper}; {card.licence}",
            f"Protocols: {', '.join(protocol.name for protocol in benchmark.protocols)}",
            *([f"Columns for --data: {benchmark.columns}"] if benchmark.columns else []),
        ]
        table.add_row(name, "\n".join([card.summary, *(f"[dim]{line}[/]" for line in details), ""]))
    Console().print(table)
    echo("Suites: quick (a few minutes on a CPU) and all.")


def _list_for_model(name: str, as_json: bool, **settings: Any) -> None:
    from evenhand.benchmarks.catalogue import BENCHMARKS
    from evenhand.benchmarks.suites import require_not_benchmark
    from evenhand.models.loading import load_model
    from evenhand.report.text import printable
    from evenhand.runs.protocols import usable, why_not

    require_not_benchmark(name)
    model = load_model(name, **settings)
    fits = {
        title: ([protocol.name for protocol in usable(each, model)], why_not(each, model))
        for title, each in BENCHMARKS.items()
    }
    if as_json:
        rows = [
            {"name": n, "protocols": names, "reason": reason} for n, (names, reason) in fits.items()
        ]
        echo(json.dumps(rows, indent=2))
        return
    echo(
        printable(
            f"{model.info.name} ({model.info.kind}) can run, by default with the first protocol:"
        )
    )
    for title, (names, _) in fits.items():
        if names:
            echo(f"  {title:14}{', '.join(names)}")
    if others := [title for title, (names, _) in fits.items() if not names]:
        echo(f"It cannot run {', '.join(others)}.")
