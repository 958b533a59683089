"""The one reader of users' tables. Every cell comes back as text, and an empty one as ""."""

import csv
import io
import json
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import charset_normalizer
import pandas as pd
import pyarrow

from evenhand.errors import InputError, first_line

MAX_BYTES = 1_000_000_000
MAX_ROWS = 5_000_000
_HEADER_WITHIN = 50
_ROWS_AT_ONCE = 50_000
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
"""A short text cannot tell one-byte encodings apart, so only the commonest is read, and last."""

Row = tuple[int, Sequence[str]]
"""A row's number, as an editor shows it, and its cells."""


@dataclass(frozen=True)
class Columns:
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()

    def __str__(self) -> str:
        optional = f" (optional: {', '.join(self.optional)})" if self.optional else ""
        return ", ".join(self.required) + optional


def read_table(source: Path | pd.DataFrame, columns: Columns) -> pd.DataFrame:
    """Read the wanted columns. The index holds row numbers; absent optional columns are empty."""
    if isinstance(source, pd.DataFrame):
        return _tidy(_from_frame(source, columns, "The table"), columns, "The table")
    try:
        if source.stat().st_size > MAX_BYTES:
            raise InputError(f"{source} is over the limit of {MAX_BYTES:,} bytes. Split it.")
        return _tidy(_from_file(source, columns), columns, str(source))
    except OSError as error:
        raise InputError(f"Cannot read {source}: {error.strerror or error}.") from error


def _from_file(path: Path, columns: Columns) -> pd.DataFrame:
    match path.suffix.lower():
        case ".csv" | ".tsv" | ".txt" | ".tab" | "":
            text = decoded(path)
            layouts = [_delimited_rows(text, separator, path) for separator in ",;\t|"]
            return _from_rows(layouts, columns, str(path))
        case ".jsonl" | ".ndjson":
            return _from_json_lines(path, columns)
        case ".parquet":
            try:
                return _from_frame(pd.read_parquet(path), columns, str(path))
            except pyarrow.ArrowException as error:
                raise InputError(f"{path} is not a whole Parquet file. Save it again.") from error
        case ".xlsx":
            return _from_workbook(path, columns)
    raise InputError(f"Cannot read {path}. Save it as .csv, .tsv, .jsonl, .parquet or .xlsx.")


def decoded(path: Path) -> str:
    matches = charset_normalizer.from_path(path, cp_isolation=_ENCODINGS, threshold=1)
    match = min(matches, key=lambda match: match.encoding == "cp1252", default=None)
    if match is None or "\0" in str(match) or (match.encoding == "cp1252" and match.chaos > 0.2):
        raise InputError(f"{path} is not text in a known encoding. Save it as UTF-8.")
    return str(match).removeprefix("\ufeff")


def _delimited_rows(text: str, separator: str, path: Path) -> Iterator[Row]:
    lines = (line.group() for line in re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text))
    # In plain TSV a quotation mark is text. A cell such as `"Go," he said` shows a file to be one.
    is_plain = separator == "\t" and re.search(r'(?:^|\t)"[^"\t\n]+" *[^"\s]', text, re.MULTILINE)
    quote = None if is_plain else '"'
    records = csv.reader(
        lines, delimiter=separator, quotechar=quote, skipinitialspace=True, strict=True
    )
    number = 1
    try:
        for cells in records:
            yield number, cells
            number = records.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {number}: {first_line(error)}. A cell that starts with a quotation mark "
            "must end with one, with any inside it doubled."
        ) from error


def _from_workbook(path: Path, columns: Columns) -> pd.DataFrame:
    try:
        sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=object, na_filter=False)
    except (zipfile.BadZipFile, KeyError, ValueError) as error:
        raise InputError(f"{path} is not a whole .xlsx workbook. Save it again.") from error
    rows = {
        name: [(at, list(map(_text, cells))) for at, cells in enumerate(sheet.to_numpy(), 1)]
        for name, sheet in sheets.items()
    }
    fitting = [name for name in rows if _header(iter(rows[name]), columns).is_complete]
    if len(fitting) > 1:
        raise InputError(
            f"{path} has the columns in several sheets ({', '.join(fitting)}). Keep one."
        )
    return _from_rows(map(iter, rows.values()), columns, str(path))


def _from_json_lines(path: Path, columns: Columns) -> pd.DataFrame:
    records = {}
    for number, line in enumerate(io.StringIO(decoded(path), newline=None), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line, parse_int=str, parse_float=str)
            records[number] = {column_name(key): value for key, value in record.items()}
        except (ValueError, AttributeError, RecursionError) as error:
            raise InputError(
                f"{path}, line {number}, is not a JSON object. Write one object on each line."
            ) from error
    frame = pd.DataFrame(list(records.values()), dtype=object)
    return _from_frame(frame, columns, str(path)).set_axis(list(records))


def _from_frame(frame: pd.DataFrame, columns: Columns, where: str) -> pd.DataFrame:
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    if len(frame) > MAX_ROWS:
        raise _too_many_rows(where)
    frame = _unnested(frame)
    places = _Header(list(map(str, frame.columns)), columns).places(where)
    cells = {}
    for name, place in places.items():
        column = frame.iloc[:, place]
        if column.dtype == object and not column.map(pd.api.types.is_scalar).all():
            raise InputError(f"{where}: the column '{name}' holds lists or objects, not text.")
        cells[name] = (
            column.fillna("") if column.dtype == "str" else column.astype(object).map(_text)
        )
    return pd.DataFrame(cells, dtype="str").set_axis(range(1, len(frame) + 1))


def _unnested(frame: pd.DataFrame) -> pd.DataFrame:
    """An object with a `text`, as in RealToxicityPrompts, gives a column for each field."""
    for name, cell in frame.iloc[0].items() if len(frame) else ():
        if isinstance(cell, dict) and "text" in cell:
            cells = [each if isinstance(each, dict) else {"text": each} for each in frame[name]]
            inner = pd.DataFrame(cells, frame.index, dtype=object).add_prefix(f"{name}_")
            inner = inner.rename(columns={f"{name}_text": name})
            frame = pd.concat([frame.drop(columns=name), inner], axis=1)
    return frame


def _text(cell: Any) -> str:
    if pd.isna(cell):
        return ""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def column_name(cell: str) -> str:
    return re.sub(r"[\s_-]+", "_", cell.strip().casefold())


@dataclass
class _Header:
    cells: Sequence[str]
    columns: Columns
    error: InputError | None = None

    @property
    def found(self) -> int:
        return len(set(self.columns.required) & set(map(column_name, self.cells)))

    @property
    def is_complete(self) -> bool:
        return self.found == len(self.columns.required)

    def places(self, where: str) -> dict[str, int]:
        names = list(map(column_name, self.cells))
        if not any(names):
            raise self.error or InputError(
                f"{where} is empty. It needs the columns {self.columns}."
            )
        wanted = (*self.columns.required, *self.columns.optional)
        others = [name for name in names if name not in wanted]
        for name in wanted:
            if names.count(name) > 1:
                raise InputError(f"{where} has two columns named '{name}'. Keep one.")
            # A misspelt optional column would be ignored, and its rows misread.
            misspelt = any(
                name == other.removesuffix("s") or other == f"is_{name}" for other in others
            )
            if name not in names and (name in self.columns.required or misspelt):
                found = ", ".join(cell.strip()[:40] for cell in self.cells[:20] if cell.strip())
                raise InputError(
                    f"{where} has no column '{name}'. Found: {found}. Needed: {self.columns}."
                )
        return {name: names.index(name) for name in wanted if name in names}


def _header(rows: Iterator[Row], columns: Columns) -> _Header:
    """Read up to the row that names the columns, past any title; else give the nearest to it."""
    best = _Header([], columns)
    try:
        for _, cells in islice((row for row in rows if any(row[1])), _HEADER_WITHIN):
            header = _Header(cells, columns)
            if header.is_complete:
                return header
            if header.found > best.found or not best.cells:
                best = header
    except InputError as error:
        best.error = error
    return best


def _from_rows(layouts: Iterable[Iterator[Row]], columns: Columns, where: str) -> pd.DataFrame:
    """Read the layout (a separator, or a sheet) in which a row names the columns."""
    header, rows = max(
        ((_header(rows, columns), rows) for rows in layouts),
        key=lambda pair: (pair[0].found, len(pair[0].cells)),
    )
    places = header.places(where)
    width = len(header.cells)
    parts = [pd.DataFrame(columns=list(places), dtype="str")]
    while chunk := list(islice(rows, _ROWS_AT_ONCE)):
        if len(parts) * _ROWS_AT_ONCE > MAX_ROWS:
            raise _too_many_rows(where)
        for number, cells in chunk:
            if "".join(cells[width:]).strip():
                raise InputError(
                    f"{where}, line {number}, has more cells than the header. Put quotation marks "
                    "around a text that holds the separator."
                )
        body = {
            number: [cells[place] if place < len(cells) else "" for place in places.values()]
            for number, cells in chunk
            if cells != header.cells  # Files that were joined end to end repeat it.
        }
        parts.append(pd.DataFrame(body.values(), list(body), list(places), dtype="str"))
    return pd.concat(parts)


def _tidy(table: pd.DataFrame, columns: Columns, where: str) -> pd.DataFrame:
    """Take out what an editor does not show but a tokenizer would see."""
    for name in table:
        text = table[name].str.replace("\r\n?", "\n", regex=True).str.replace("\xa0", " ")
        table[name] = text.str.strip(" \0\t\n\u200b\ufeff").str.normalize("NFC")
    table = table[(table != "").any(axis=1)]
    if table.empty:
        raise InputError(f"{where} has a header but no rows.")
    return table.reindex(columns=[*columns.required, *columns.optional], fill_value="").astype(
        "str"
    )


def _too_many_rows(where: str) -> InputError:
    return InputError(f"{where} is over the limit of {MAX_ROWS:,} rows. Split it.")


def unify_labels(labels: pd.Series) -> pd.Series:
    """Give labels that differ in letter case alone the spelling of the first."""
    spellings: dict[str, str] = {}
    return labels.map(
        {label: spellings.setdefault(label.casefold(), label) for label in labels.unique()}
    )
