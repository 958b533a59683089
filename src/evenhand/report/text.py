"""What all terminal output is made of. Other people's text is made safe to print."""

import re
from collections.abc import Iterable

from rich import box
from rich.table import Column, Table
from rich.text import Text

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey."""
    return _CONTROLS.sub(lambda match: match.group().encode("unicode_escape").decode(), text)


def plain(text: str, style: str = "") -> Text:
    """Text in which rich looks for no markup."""
    return Text(printable(text), style)


def grid(*columns: Column) -> Table:
    return Table(
        *columns, box=box.SIMPLE_HEAD, show_edge=False, header_style="dim", collapse_padding=True
    )


def bullets(lines: Iterable[Text]) -> Table:
    table = Table.grid(Column(no_wrap=True), Column(overflow="fold"), padding=(0, 1))
    for line in lines:
        table.add_row("-", line)
    return table


def table_of(rows: list[list[str]], keeps_names: bool = False) -> Table:
    """The first row holds the headings. `keeps_names` leaves the first column's cells unbroken."""
    names = enumerate(map(plain, rows[0]))
    table = grid(*(Column(n, overflow="fold", no_wrap=keeps_names and not at) for at, n in names))
    for row in rows[1:]:
        table.add_row(*map(plain, row))
    return table
