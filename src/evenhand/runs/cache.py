"""Answers on disk, in SQLite: a file for each model fingerprint, or for one unfinished run."""

import json
import sqlite3
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import xxhash

from evenhand.data.locations import cache_folder
from evenhand.errors import StorageError, disk_full, writing_to
from evenhand.requests import Ending, Likelihood, Logprobs, Reply, Request, Values
from evenhand.version import __version__

SCORING_RULES = 2
"""Raise this with any change in how a request is answered or an answer is stored."""

_KEYS_AT_ONCE = 900
_ROWS_AT_ONCE = 256
"""Few enough that most statements are of one size, which SQLite compiles once."""
_WAIT_SECONDS = 120


Kept = Logprobs | Values | Reply


def shared_cache(fingerprint: str) -> Path:
    name = xxhash.xxh3_128_hexdigest(repr((__version__, SCORING_RULES, fingerprint)).encode())
    return cache_folder() / "answers" / f"{name}.sqlite"


class AnswerCache:
    def __init__(self, path: Path, is_shared: bool = True) -> None:
        self.path = path
        with writing_to(self.path.parent), self._explained():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            # The default journal, since write-ahead logging is unsafe on network drives.
            self._database = sqlite3.connect(self.path, timeout=_WAIT_SECONDS, isolation_level=None)
            if not is_shared:  # With one user it is safe anywhere, and a commit waits for no disk.
                for pragma in ("locking_mode = EXCLUSIVE", "journal_mode = WAL", "synchronous = 1"):
                    self._database.execute(f"PRAGMA {pragma}")
            self._database.execute("PRAGMA cache_size = -65536")
            self._database.execute(
                "CREATE TABLE IF NOT EXISTS answers (key BLOB UNIQUE, answer BLOB)"
            )

    def get(self, requests: Sequence[Request]) -> dict[Request, Kept]:
        found = {}
        for start in range(0, len(requests), _KEYS_AT_ONCE):
            keyed = {_key(request): request for request in requests[start : start + _KEYS_AT_ONCE]}
            query = f"SELECT key, answer FROM answers WHERE key IN ({','.join('?' * len(keyed))})"
            with self._explained():
                rows = self._database.execute(query, list(keyed)).fetchall()
            found.update({keyed[key]: _decode(answer) for key, answer in rows})
        return found

    def put(self, answers: Iterable[tuple[Request, Kept]]) -> None:
        """One statement for a few rows, since each call to SQLite waits on the other threads."""
        cells = [cell for request, answer in answers for cell in (_key(request), _encode(answer))]
        with self._explained(), self._database:
            if len(cells) > 2 * _ROWS_AT_ONCE:
                self._database.execute("BEGIN IMMEDIATE")
            for start in range(0, len(cells), 2 * _ROWS_AT_ONCE):
                some = cells[start : start + 2 * _ROWS_AT_ONCE]
                rows = ",".join(["(?, ?)"] * (len(some) // 2))
                self._database.execute(f"INSERT OR IGNORE INTO answers VALUES {rows}", some)

    def __len__(self) -> int:
        with self._explained():
            return self._database.execute("SELECT count(*) FROM answers").fetchone()[0]

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorname", "")
            if code in ("SQLITE_FULL", "SQLITE_IOERR_WRITE"):
                raise disk_full(self.path.parent) from error
            if code in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
                raise StorageError(
                    f"The cache file {self.path} is damaged. Delete it, or pass --no-cache."
                ) from error
            raise StorageError(
                f"Cannot use the cache at {self.path.parent}: {error}. Set EVENHAND_CACHE to "
                "another folder, or pass --no-cache."
            ) from error


def _key(request: Request) -> bytes:
    """Keys of one context begin alike, so that a chunk's rows touch few pages of the index."""
    if type(request) is not Likelihood:
        return xxhash.xxh3_128_digest(repr(request).encode())
    # Likelihoods come by the million, and their repr takes longer than storing them.
    context = xxhash.xxh3_128_digest(request.context.encode(errors="surrogatepass"))
    rest = f"{request.score_context:d}{request.start!s} {request.text}"
    return context[:2] + xxhash.xxh3_128_digest(context + rest.encode(errors="surrogatepass"))


def _encode(answer: Kept) -> bytes | str:
    """A reply is JSON. Numbers begin with the count of context tokens, or -1 for Values."""
    if isinstance(answer, Reply):
        return json.dumps([getattr(answer, name) for name in Reply.__slots__])
    if isinstance(answer, Values):
        return array("d", (-1, *answer.values)).tobytes()
    return array("d", (len(answer.context), *answer.context, *answer.text)).tobytes()


def _decode(stored: bytes | str) -> Kept:
    if isinstance(stored, str):
        text, ending, input_tokens, output_tokens, served_by, lost = json.loads(stored)
        return Reply(text, Ending(ending), input_tokens, output_tokens, served_by, tuple(lost))
    split, *values = array("d", stored)
    if split < 0:
        return Values(tuple(values))
    return Logprobs(tuple(values[int(split) :]), tuple(values[: int(split)]))
