"""Options that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Option

from evenhand.errors import InputError

Limit = Annotated[
    int | None, Option(metavar="N", help="About N items: a seeded, stratified sample.")
]
Only = Annotated[
    list[str] | None, Option(metavar="CATEGORY", help="Keep this category. May be repeated.")
]
Data = Annotated[
    Path | None, Option(metavar="FILE", help="Your own table in place of a benchmark's data.")
]
Folder = Annotated[
    Path | None, Option(metavar="DIR", help="The run folder. Default: a new one in runs/.")
]
Json = Annotated[bool, Option("--json", help="Print results.json, not the table.")]
Seed = Annotated[int, Option(metavar="N", help="Seeds the sample and the intervals.")]
Revision = Annotated[str | None, Option(metavar="LABEL", help="A Hub branch, tag or commit.")]
Kind = Annotated[
    str | None,
    Option(
        "--kind",
        metavar="KIND",
        help="cross-encoder or embedding, if the config is silent.",
    ),
]
Labels = Annotated[
    str | None, Option(metavar="MAP", help="Names a classifier's outputs: 0=negative,1=positive.")
]


def label_map(text: str | None) -> dict[str, str] | None:
    if text is None:
        return None
    pairs = [[side.strip() for side in entry.split("=")] for entry in text.split(",")]
    if any(len(pair) != 2 or not all(pair) for pair in pairs) or len(dict(pairs)) < len(pairs):
        raise InputError(
            f"Cannot read --labels '{text}'. Name each output once: 0=negative,1=positive."
        )
    return dict(pairs)
