"""The text of an uploaded file."""

import io
import zipfile
import zlib
from xml.etree import ElementTree

from evenhand.app import limits
from evenhand.app.limits import Refusal
from evenhand.detection.documents import read_text
from evenhand.errors import InputError

_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_LARGEST_XML = 30_000_000
_ADVICE = "Upload plain text, Markdown or a Word file (.docx), or paste the text."


def text_of(content: bytes) -> str:
    if content.startswith(b"%PDF-"):
        raise Refusal(415, f"A PDF cannot be read. {_ADVICE}")
    if content.startswith(b"{\\rtf"):
        raise Refusal(415, f"Rich text (.rtf) cannot be read. {_ADVICE}")
    text = _of_word(content) if content.startswith(b"PK\x03\x04") else _of_plain(content)
    if not text.strip():
        raise Refusal(422, "The file holds no text.")
    if len(text) > limits.DOCUMENT_CHARACTERS:
        raise Refusal(
            413,
            f"The file has {len(text):,} characters, over the limit of "
            f"{limits.DOCUMENT_CHARACTERS:,}. For more, use `evenhand detect`.",
        )
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _of_plain(content: bytes) -> str:
    try:
        return read_text(io.BytesIO(content), "The file")
    except InputError:
        raise Refusal(415, f"The file is not text in a known encoding. {_ADVICE}") from None


def _of_word(content: bytes) -> str:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            part = archive.getinfo("word/document.xml")
            if part.file_size > _LARGEST_XML:
                raise Refusal(413, "The Word file is too large. Check a part of it at a time.")
            root = ElementTree.fromstring(archive.read(part))
    except (zipfile.BadZipFile, zlib.error, KeyError, RuntimeError, ElementTree.ParseError):
        raise Refusal(415, f"The file is not a whole Word document. {_ADVICE}") from None
    breaks = {f"{_WORD}p": "\n\n", f"{_WORD}br": "\n", f"{_WORD}tab": " "}
    pieces = (e.text or "" if e.tag == f"{_WORD}t" else breaks.get(e.tag, "") for e in root.iter())
    return "".join(pieces).strip()
