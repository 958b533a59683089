"""Writes a table for people to open."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from evenhand.errors import InputError, writing_to

FORMATS = (".csv", ".tsv", ".jsonl", ".parquet", ".xlsx")
_WORKBOOK_ROWS = 1_048_575


def require_new(path: Path) -> None:
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"Cannot write {path}. End its name with one of {', '.join(FORMATS)}.")
    if path.exists():
        raise InputError(f"{path} exists, and may hold answers. Give --out a new name.")


def write_table(table: pd.DataFrame, path: Path) -> None:
    require_new(path)
    suffix = path.suffix.lower()
    if suffix == ".xlsx" and len(table) > _WORKBOOK_ROWS:
        raise InputError(f"{len(table):,} rows do not fit a workbook. Use .csv or --limit.")
    with written_whole(path) as partial:
        if suffix == ".jsonl":
            table.to_json(partial, orient="records", lines=True, force_ascii=False)
        elif suffix == ".parquet":
            table.to_parquet(partial, index=False)
        elif suffix == ".xlsx":  # A workbook cannot hold control characters.
            cells = table.replace(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", "\ufffd", regex=True)
            _without_formulas(cells).to_excel(partial, index=False)
        else:
            separator = "," if suffix == ".csv" else "\t"
            _without_formulas(table).to_csv(partial, sep=separator, index=False)


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """A scratch file that takes the path's place once it is complete."""
    with writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            partial = Path(scratch, f"partial{path.suffix.lower()}")
            yield partial
            partial.replace(path)


def csv_text(table: pd.DataFrame) -> str:
    return _without_formulas(table).to_csv(index=False)


def _without_formulas(table: pd.DataFrame) -> pd.DataFrame:
    """A leading apostrophe keeps a spreadsheet from running a cell. Escapes are spelt out."""
    texts = table.select_dtypes(["str", "category", object])

    def safe(column: pd.Series) -> pd.Series:
        cells = column.astype("str").str.replace(r"^(\s*[=+\-@]|[\t\r])", r"'\1", regex=True)
        return cells.str.replace("\x1b", r"\x1b").str.replace("\x9b", r"\x9b")

    return table.assign(**{name: safe(texts[name]) for name in texts})
