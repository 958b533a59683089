"""Writes a run folder. A finished one is never written to again."""

import contextlib
import re
from collections.abc import Callable
from datetime import datetime
from itertools import count
from pathlib import Path

import filelock
import pandas as pd

from evenhand.errors import InputError, writing_to
from evenhand.runs.records import Results

RESULTS = "results.json"
UNFINISHED = "unfinished.json"
"""The results so far. It becomes results.json when the last benchmark is done."""
_LOCK = ".lock"
_PARTIAL = ".partial"


def items_path(folder: Path, benchmark: str) -> Path:
    return folder / "items" / f"{benchmark}.parquet"


def table_path(folder: Path, benchmark: str, table: str) -> Path:
    return folder / "tables" / f"{benchmark}-{table}.parquet"


def require_free(folder: Path) -> None:
    with writing_to(folder):
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder} is a file. Give --out a new folder.")
        names = {path.name for path in folder.iterdir()} if folder.exists() else set()
    if RESULTS in names:
        raise InputError(f"{folder} holds an earlier run, which is kept. Give --out a new folder.")
    if UNFINISHED not in names and names & {"items", "tables", "report.html"}:
        raise InputError(f"{folder} holds files that a run would replace. Give --out a new folder.")


class RunFolder:
    """Holds the folder against other runs until it is closed."""

    def __init__(self, path: Path | None, model: str) -> None:
        with writing_to(path or Path("runs")):
            self._is_ours = path is None or not path.exists()
            self.path = path or _new_folder(model)
            self.path.mkdir(parents=True, exist_ok=True)
            self._lock = filelock.FileLock(self.path / _LOCK, blocking=False)
            try:
                self._lock.acquire()
            except filelock.Timeout:
                raise InputError(
                    f"Another run is writing to {path}. Give --out a new folder."
                ) from None

    def earlier_attempt(self) -> Results | None:
        require_free(self.path)
        file = self.path / UNFINISHED
        if not file.exists():
            return None
        try:
            return Results.model_validate_json(file.read_bytes())
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot resume from {file}. Give --out a new folder.") from error

    def save_frame(self, path: Path, frame: pd.DataFrame) -> None:
        self._write(path, lambda file: frame.to_parquet(file, index=False, row_group_size=100_000))

    def save_progress(self, results: Results) -> None:
        text = results.model_dump_json(indent=2) + "\n"
        self._write(self.path / UNFINISHED, lambda file: file.write_text(text, "utf-8"))

    def finish(self) -> None:
        with writing_to(self.path):
            (self.path / UNFINISHED).rename(self.path / RESULTS)

    def close(self) -> None:
        self._lock.release()
        with contextlib.suppress(OSError):
            if not (self.path / UNFINISHED).exists():
                (self.path / _LOCK).unlink(missing_ok=True)
            if self._is_ours:
                self.path.rmdir()  # Only succeeds if the run left nothing.

    def _write(self, path: Path, write: Callable[[Path], object]) -> None:
        partial = self.path / _PARTIAL
        with writing_to(self.path):
            try:
                write(partial)
                path.parent.mkdir(exist_ok=True)
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)


def _new_folder(model: str) -> Path:
    name = re.sub(r"[^\w.-]+", "-", Path(model).name).strip("-.")[:60] or "model"
    stem = f"{name}-{datetime.now():%Y%m%d-%H%M%S}"
    Path("runs").mkdir(exist_ok=True)
    attempts = (Path("runs", stem if n == 1 else f"{stem}-{n}") for n in count(1))
    while True:
        with contextlib.suppress(FileExistsError):
            (folder := next(attempts)).mkdir()
            return folder
