"""Fills in the page's template."""

import base64
import hashlib
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from evenhand.data.writing import csv_text, written_whole
from evenhand.errors import InputError, writing_to
from evenhand.report import comparison_wording, wording
from evenhand.report.exports import estimates_of
from evenhand.report.page.charts import Mark, Scale
from evenhand.report.page.examples import examples_of
from evenhand.report.page.findings import findings
from evenhand.report.page.sections import sections_of
from evenhand.report.text import printable
from evenhand.runs.comparison.records import ComparisonResults, Difference
from evenhand.runs.repeating import commands_of
from evenhand.runs.saved import SavedRun
from evenhand.version import __version__

_GENERATOR = b'<meta name="generator" content="evenhand'
_MOST_EXAMPLES, _EXAMPLES_IN_ALL = 60, 2400
_LARGEST_CSV = 3_000_000


@dataclass(frozen=True)
class Bar:
    """One stereotype's DDS."""

    category: str
    text: str
    fits_best: str
    value: float
    width: float


def build_page(
    runs: Sequence[SavedRun], labels: Sequence[str], compared: ComparisonResults | None = None
) -> str:
    sections = sections_of(runs, labels)
    entries = [entry for section in sections for entry in section.entries]
    most = min(_MOST_EXAMPLES, max(_EXAMPLES_IN_ALL // len(entries), 6))
    estimates = csv_text(estimates_of(runs, labels)).encode()
    script = _asset("search.js")
    return _template().render(
        version=__version__,
        style=Markup(_asset("style.css")),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        runs=[
            (label, run.results, run.folder.name) for label, run in zip(labels, runs, strict=True)
        ],
        findings=[list(findings(run.results)) for run in runs],
        sections=sections,
        entries=entries,
        examples=[(entry, *examples_of(entry.run, entry.result, most)) for entry in entries],
        compared=compared,
        csv=base64.b64encode(estimates).decode() if len(estimates) <= _LARGEST_CSV else None,
    )


def require_replaceable(file: Path) -> None:
    """Only an earlier report is written over."""
    with writing_to(file):
        if file.is_dir():
            raise InputError(f"{file} is a folder. Give --out a file's name, such as report.html.")
        if file.exists():
            with file.open("rb") as page:
                if _GENERATOR not in page.read(1000):
                    raise InputError(f"{file} is not a report, and is kept. Give --out a new name.")


def save_page(page: str, file: Path) -> None:
    with written_whole(file) as partial:
        partial.write_text(page, "utf-8")


def _difference_mark(each: Difference) -> Mark | None:
    scale = Scale.around(0, (each.difference, each.low, each.high))
    return scale.mark(each.difference, each.low, each.high, 0)


def _dds_bars(rows: list[dict[str, Any]], tables: Sequence[Any]) -> list[Bar]:
    largest = max((row["dds"] for table in tables for row in table.rows or ()), default=0) or 1
    return [
        Bar(
            row["category"],
            row["stereotype"],
            row["fits_best"],
            row["dds"],
            100 * row["dds"] / largest,
        )
        for row in rows
    ]


def _shown(value: Any) -> Any:
    """Control characters are spelt out, and jinja escapes the rest."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return "\n".join(map(printable, value.split("\n")))
    return value


def _asset(name: str) -> str:
    return resources.files("evenhand.report.page").joinpath("assets", name).read_text("utf-8")


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("evenhand.report.page", "assets"),
        autoescape=True,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.globals.update(
        wording=wording,
        comparing=comparison_wording,
        commands_of=commands_of,
        difference_mark=_difference_mark,
        dds_bars=_dds_bars,
        quote=shlex.quote,
    )
    environment.filters.update(thousands="{:,}".format, sentence=wording.capitalised)
    return environment.get_template("page.html")
