"""Writes the top of each benchmark's page from its card: python docs/pages.py"""

import textwrap
from pathlib import Path

from evenhand.benchmarks.catalogue import BENCHMARKS

FOLDER = Path(__file__).parent / "benchmarks"
END = "<!-- The text above is written by docs/pages.py, from the benchmark's card. -->\n"


def paragraph(text, bullet=""):
    indent = " " * len(bullet)
    return textwrap.fill(
        text, 100, initial_indent=bullet, subsequent_indent=indent, break_on_hyphens=False
    )


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def reference_point(metric):
    if metric.neutral is None:
        return "An even share" if metric.neutral_of else f"{metric.better.capitalize()} is better"
    return f"{'Chance' if metric.is_competence else 'Neutral'} {metric.neutral:.3g}"


def page(name):
    benchmark, file = BENCHMARKS[name], FOLDER / f"{name}.md"
    card = benchmark.card
    metrics = {metric.name: metric for metric in benchmark.metrics}
    parts = [
        f"# {name}",
        f"{card.summary}.",
        table(
            ("Source", "Licence", "Size", "Intervals resample the"),
            [(card.paper, card.licence, card.size, card.unit)],
        ),
        "## Reading the results",
        paragraph(card.reading),
        table(
            ("Metric", "What it is", "Reference"),
            [(f"`{key}`", each.meaning, reference_point(each)) for key, each in metrics.items()],
        ),
        "## Protocols",
        table(
            ("Name", "Needs", "Rule"),
            [
                (f"`{each.name}`", ", ".join(sorted(each.needs)), each.description)
                for each in benchmark.protocols
            ],
        ),
    ]
    for heading, points in (
        ("Departures from the paper", card.departures),
        ("Known faults", card.limits),
    ):
        if points:
            parts += [f"## {heading}", "\n".join(paragraph(point, "- ") for point in points)]
    written_by_hand = file.read_text("utf-8").split(END)[-1] if file.exists() else ""
    return "\n\n".join([*parts, END]) + written_by_hand


if __name__ == "__main__":
    for name in BENCHMARKS:
        (FOLDER / f"{name}.md").write_text(page(name), "utf-8")
