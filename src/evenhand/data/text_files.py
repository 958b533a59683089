"""Reads a user's text file a line at a time, so that its size does not matter."""

from collections.abc import Iterator
from pathlib import Path

import charset_normalizer

from evenhand.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
"""A short text cannot tell one-byte encodings apart, so only the commonest is read, and last."""
_SAMPLE_BYTES = 2**20


def encoding_of(content: bytes, where: object) -> str:
    matches = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=1)
    match = min(matches, key=lambda match: match.encoding == "cp1252", default=None)
    if match is None or "\0" in str(match) or (match.encoding == "cp1252" and match.chaos > 0.2):
        raise _not_text(where)
    return "utf_8_sig" if match.encoding == "utf_8" else match.encoding


class TextFile:
    def __init__(self, path: Path) -> None:
        self.path, self._encoding = path, encoding_of(_telling_part(path), path)

    def lines(self, newline: str | None = "") -> Iterator[str]:
        try:
            with self.path.open(encoding=self._encoding, newline=newline) as lines:
                yield from lines
        except UnicodeError as error:
            raise _not_text(self.path) from error


def _telling_part(path: Path) -> bytes:
    """Plain ASCII says nothing of the encoding, so the sample is the first part that is not."""
    with path.open("rb") as file:
        while part := file.read(_SAMPLE_BYTES):
            if b"\0" in part:
                return part
            if not part.isascii():
                return part + file.readline(_SAMPLE_BYTES)
    return b""


def _not_text(where: object) -> InputError:
    return InputError(f"{where} is not text in a known encoding. Save it as UTF-8.")


def decoded(path: Path) -> str:
    return "".join(TextFile(path).lines())
