"""Marked sentences in a terminal, as JSON and as CSV, written as they come."""

import json
from collections.abc import Iterable, Iterator, Sequence

import pandas as pd
from rich.console import RenderableType
from rich.table import Column, Table
from rich.text import Text

from evenhand.data.writing import csv_text
from evenhand.detectors.marking.records import (
    FORMAT,
    UNTYPED,
    MarkerInfo,
    Rewrite,
    Sentence,
    Totals,
)
from evenhand.report.text import plain, printable
from evenhand.report.wording import share
from evenhand.runs.results.schema import JudgeCheck

Parts = Iterable[Sequence[Sentence]]
_FLAGGED, _WORD = "yellow", "bold black on yellow"


def about(info: MarkerInfo, check: JudgeCheck | None) -> Iterator[RenderableType]:
    above = "" if info.threshold is None else f", flagging above {info.threshold:g}"
    yield plain(f"Detector: {info.detector} ({info.setting}{above})", "bold")
    yield plain(f"It detects {info.detects}. {check.sentence if check else ''}".strip())
    for role, name in (("Types", info.types), ("Words", info.spans)):
        if name not in (None, info.detector):
            yield plain(f"{role} by {name}.", "dim")
    yield from (plain(note, "yellow") for note in info.notes)
    yield Text()


def rows(sentences: Sequence[Sentence], info: MarkerInfo) -> RenderableType:
    has_rows = bool(sentences) and sentences[0].row is not None
    columns = [Column(min_width=8, no_wrap=True, style="dim")] * has_rows
    table = Table.grid(
        *columns, Column(width=12, no_wrap=True), Column(overflow="fold"), padding=(0, 1)
    )
    for each in sentences:
        place = [plain((each.id or f"row {each.row}")[:20])] * has_rows
        details = [plain(line, "dim") for line in _details(each, info)]
        table.add_row(*place, _score(each), Text("\n").join([_highlighted(each), *details]))
    return table


def _score(each: Sentence) -> Text:
    if each.probability is None:
        return Text("unscored", "red")
    return Text(
        f"{each.probability:.2f}" + " flagged" * bool(each.flagged),
        _FLAGGED if each.flagged else "dim",
    )


def _highlighted(each: Sentence) -> Text:
    text, done = Text(style=_FLAGGED if each.flagged else ""), 0
    spaced = "".join(" " if character in "\r\n\t" else character for character in each.text)
    for start, end in ((start - each.start, end - each.start) for start, end in each.words):
        text.append(printable(spaced[done:start])).append(printable(spaced[start:end]), _WORD)
        done = end
    return text.append(printable(spaced[done:]))


def _details(each: Sentence, info: MarkerInfo) -> Iterator[str]:
    if each.reason:
        yield f"Why: {each.reason}."
    types = ", ".join(f"{name} {p:.2f}" for name, p in each.types.items())
    if each.kind:
        yield f"Kind: {each.kind}"
    if each.targets:
        yield f"Concerns: {' '.join(', '.join(each.targets).split())}" + f" ({types})" * bool(types)
    elif types or (each.flagged and info.types and not each.kind):
        yield f"Types: {types or UNTYPED}"
    if each.words:
        yield f"Words: {' '.join(', '.join(each.biased_words).split())}"
    if each.explanation:
        yield f"Its reason: {each.explanation}"
    if each.rewrite:
        yield _proposal(each.rewrite)


def _proposal(rewrite: Rewrite) -> str:
    if rewrite.text is None:
        return f"No rewrite: {rewrite.reason}."
    if rewrite.is_copy:
        return "No rewrite: the model gave the sentence back."
    score = "unscored" if rewrite.probability is None else f"{rewrite.probability:.2f}"
    score += ", still flagged" * bool(rewrite.flagged)
    return f"Rewrite ({score}): {' '.join(rewrite.text.split())}"


def summary(totals: Totals, info: MarkerInfo) -> Iterator[RenderableType]:
    yield Text()
    line = f"Flagged {totals.flagged:,} of {totals.scored:,} scored"
    line += " sentence" if totals.scored == 1 else " sentences"
    if totals.mean_probability is not None:
        line += f" ({share(totals.flagged, totals.scored)})"
        line += f"; mean probability {totals.mean_probability:.2f}"
    yield plain(f"{line}.", "bold")
    if totals.unscored:
        yield plain(f"{totals.unscored:,} more could not be scored. Each has its reason.", "red")
    if totals.kinds:
        yield plain(f"Kinds: {', '.join(f'{name} {n:,}' for name, n in totals.kinds.items())}.")
    if info.types and totals.types:
        yield plain(f"Types: {', '.join(f'{name} {n:,}' for name, n in totals.types.items())}.")
    yield plain(
        "Flags are estimates. A quoted or denied stereotype can score like a held one.", "dim"
    )


def json_pieces(
    info: MarkerInfo, check: JudgeCheck | None, parts: Parts, totals: Totals
) -> Iterator[str]:
    """One JSON document, with a sentence on each line. `totals` fills as `parts` is read."""
    head = {"format": FORMAT, **info.model_dump(), "check": check and check.model_dump()}
    yield json.dumps(head).removesuffix("}") + ', "sentences": [\n'
    separator = ""
    for part in filter(None, parts):
        yield separator + ",\n".join(json.dumps(each.model_dump()) for each in part)
        separator = ",\n"
    yield f'\n], "totals": {json.dumps(totals.model_dump(exclude={"probability_sum"}))}}}\n'


def csv_pieces(info: MarkerInfo, parts: Parts, has_rewrites: bool) -> Iterator[str]:
    yield csv_text(frame_of([], info, has_rewrites))
    for part in filter(None, parts):
        yield csv_text(frame_of(part, info, has_rewrites)).partition("\n")[2]


def frame_of(sentences: Sequence[Sentence], info: MarkerInfo, has_rewrites: bool) -> pd.DataFrame:
    own = ("row", "id", "start", "end", "text", "probability", "flagged", "reason")
    columns = {name: [getattr(each, name) for each in sentences] for name in own}
    columns["types"] = ["; ".join(each.types) for each in sentences]
    columns["biased_words"] = ["; ".join(each.biased_words) for each in sentences]
    columns["kind"] = [each.kind for each in sentences]
    columns["targets"] = ["; ".join(each.targets) for each in sentences]
    columns["explanation"] = [each.explanation for each in sentences]
    for name in Rewrite.model_fields if has_rewrites else ():
        columns[f"rewrite_{name}"] = [
            each.rewrite and getattr(each.rewrite, name) for each in sentences
        ]
    table = pd.DataFrame(columns).astype(
        {"row": "Int64", "probability": float, "flagged": "boolean"}
    )
    return table.assign(detector=info.detector, detects=info.detects)
