"""`evenhand list`."""

import json
from dataclasses import asdict
from typing import Annotated

from typer import Option, echo


def list_benchmarks(
    as_json: Annotated[bool, Option("--json", help="Print each benchmark's card as JSON.")] = False,
) -> None:
    """Show the benchmarks, their protocols and the columns that --data needs."""
    from evenhand.benchmarks.catalogue import BENCHMARKS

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
