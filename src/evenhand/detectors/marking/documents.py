"""The sentences of a text, a file, standard input or a table's column, read as they are needed."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, TypeAlias

import pandas as pd

from evenhand.data.tables import SUFFIXES, Columns, stream_table
from evenhand.detectors.marking.files import text_of
from evenhand.detectors.marking.marker import unmarked
from evenhand.detectors.marking.records import Sentence
from evenhand.detectors.marking.sentences import split_sentences
from evenhand.errors import InputError

LONGEST_TEXT = 20_000_000
"""Characters of a text, or bytes of a text file. A table may be far larger."""
_ROWS_AT_ONCE = 2000
_MARKUP = (".json", ".html", ".htm", ".xml")
_NO_SENTENCE = "has no sentence to score: it is empty, or holds only code, numbers and signs."

Source: TypeAlias = str | Path | pd.DataFrame | Iterable[str]
Note: TypeAlias = Callable[[str], None]


def sentences_of(
    source: Source, column: str | None, id_column: str | None, note: Note = warnings.warn
) -> Iterator[Sentence]:
    """`note` is told, before the first sentence, of any part of a file that cannot be read."""
    is_table = isinstance(source, Path) and (column or source.suffix.lower() in SUFFIXES)
    if is_table or isinstance(source, pd.DataFrame):
        sentences = _of_table(source, column, id_column)
    elif column or id_column:
        raise InputError("--column and --id are for a table's file, and this is text.")
    elif isinstance(source, Path):
        sentences = _of_text(_read_file(source, note))
    elif isinstance(source, str):
        sentences = _of_text(source)
    elif isinstance(source, Iterable):
        sentences = (each for row, text in enumerate(source, 1) for each in _of_text(text, row=row))
    else:
        raise InputError("Give a text, a list of texts, a file's Path or a data frame.")
    if (first := next(sentences, None)) is None:
        raise InputError(f"{source if isinstance(source, Path) else 'The text'} {_NO_SENTENCE}")
    yield first
    yield from sentences


def read_text(stream: BinaryIO, where: object, note: Note) -> str:
    if len(content := stream.read(LONGEST_TEXT + 1)) > LONGEST_TEXT:
        raise _too_long(where, "bytes")
    return text_of(content, where, note)


def _read_file(path: Path, note: Note) -> str:
    if path.suffix.lower() in _MARKUP:
        raise InputError(
            f"The markup of {path} would be scored with its text. Save it as plain text, or as a "
            "table (.csv or .jsonl)."
        )
    try:
        with path.open("rb") as file:
            return read_text(file, path, note)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error


def _of_text(text: object, row: int | None = None, name: str | None = None) -> Iterator[Sentence]:
    if not isinstance(text, str):
        raise InputError(f"Entry {row} is a {type(text).__name__}, not a text.")
    if len(text) > LONGEST_TEXT:
        raise _too_long(f"Row {row}" if row else "The text", "characters")
    yield from unmarked(text, split_sentences(text), row=row, id=name)


def _of_table(
    table: Path | pd.DataFrame, column: str | None, id_column: str | None
) -> Iterator[Sentence]:
    given = {ours: own for ours, own in (("text", column), ("id", id_column)) if own}
    columns = Columns(("text",), ("id",), verbatim=("text",)).called(given)
    try:
        for part in stream_table(table, columns, _ROWS_AT_ONCE):
            for row, text, name in part.itertuples():
                yield from _of_text(text, row, name or None)
    except InputError as error:
        if column or "has no column 'text'" not in str(error):
            raise
        raise InputError(f"{error} Name the one to read with --column.") from None


def _too_long(where: object, unit: str) -> InputError:
    return InputError(
        f"{where} is over the limit of {LONGEST_TEXT:,} {unit}. Split it, or save it as a table "
        "with a text in each row."
    )
