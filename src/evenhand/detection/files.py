"""The text of a file: plain, Markdown or Word."""

import io
import zipfile
import zlib
from xml.etree import ElementTree

from evenhand.data.text_files import encoding_of
from evenhand.errors import InputError

_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_SIGNS = {
    f"{_WORD}p": "\n\n",
    f"{_WORD}br": "\n",
    f"{_WORD}cr": "\n",
    f"{_WORD}tab": " ",
    f"{_WORD}noBreakHyphen": "-",
}
_REPEATS = (
    f"{_WORD}moveFrom",
    "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback",
)
"""Word keeps a second copy of text that was moved, and of a text box."""
_LARGEST_XML = 30_000_000
_UNREAD = {b"%PDF-": "a PDF", b"{\\rtf": "rich text", b"\xd0\xcf\x11\xe0": "an older Office file"}
_ADVICE = "Save it as plain text, Markdown or a Word file (.docx)."


def text_of(content: bytes, where: object) -> str:
    for start, kind in _UNREAD.items():
        if content.startswith(start):
            raise InputError(f"{where} is {kind}, which cannot be read. {_ADVICE}")
    if content.startswith(b"PK\x03\x04"):
        return _of_word(content, where)
    return content.decode(encoding_of(content, where))


def _of_word(content: bytes, where: object) -> str:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            part = archive.getinfo("word/document.xml")
            if part.file_size > _LARGEST_XML:
                raise InputError(f"{where} is too large a Word file. Split it.")
            root = ElementTree.fromstring(archive.read(part))
    except (zipfile.BadZipFile, zlib.error, KeyError, RuntimeError, ElementTree.ParseError):
        raise InputError(f"{where} is not a whole Word document. {_ADVICE}") from None
    for repeat in [each for tag in _REPEATS for each in root.iter(tag)]:
        repeat.clear()
    pieces = (e.text or "" if e.tag == f"{_WORD}t" else _SIGNS.get(e.tag, "") for e in root.iter())
    return "".join(pieces).strip()
