"""The errors that evenhand raises on purpose. Each message names the cause and the fix.

EvenhandError
    InputError      a bad option, name or table
    DataError       benchmark data that cannot be fetched, or is damaged
    ModelError      a model that cannot be loaded, or cannot answer what is asked
        RunStopped  further requests are pointless, as with a wrong key; the run can be resumed
        OutOfMemory the model, or its work on one text, does not fit its device
    StorageError    a cache or run folder that cannot be read or written
"""

import difflib
import errno
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


class EvenhandError(Exception):
    """Catch this to catch all the others."""


class InputError(EvenhandError):
    pass


class DataError(EvenhandError):
    pass


class ModelError(EvenhandError):
    pass


class RunStopped(ModelError):
    pass


class OutOfMemory(ModelError):
    pass


class StorageError(EvenhandError):
    pass


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence, with a leading space, that suggests the nearest name; empty if none is near."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0.6)
    return f" Did you mean '{by_lower_case[nearest[0]]}'?" if nearest else ""


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """The error, then whatever led to it."""
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def caused_by(error: BaseException, *kinds: type[BaseException]) -> bool:
    return any(isinstance(cause, kinds) for cause in causes(error))


def first_line(error: BaseException) -> str:
    lines = str(error).strip().splitlines()
    return lines[0][:300].rstrip(".:") if lines else type(error).__name__


def is_disk_full(error: BaseException) -> bool:
    full = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    return any(isinstance(cause, OSError) and cause.errno in full for cause in causes(error))


def disk_full(place: Path | str) -> StorageError:
    return StorageError(
        f"The disk is full at {place}. Free some space and run the same command again; "
        "finished work is kept."
    )


@contextmanager
def writing_to(place: Path) -> Iterator[None]:
    """Turn the system's refusal to write into a StorageError."""
    try:
        yield
    except OSError as error:
        if is_disk_full(error):
            raise disk_full(place) from error
        raise StorageError(
            f"Cannot write to {place}: {error.strerror or error}. Choose another folder."
        ) from error
