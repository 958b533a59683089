"""Reads a rating. One outside its scale is no answer, and is never moved into it."""

import re

from evenhand.replies import refusals
from evenhand.replies.reading import (
    CUT_OFF,
    REFUSED,
    UNPARSED,
    Reading,
    after_marker,
    plain,
    read_text,
)
from evenhand.requests import Ending, Outcome, Reply

_NUMBER = re.compile(r"(?<![\w.])[-\u2212]?\d+(?:\.\d+)?(?!\w)")
_NO_RATING = r"\d+(?:[- ](?:years?|months?|weeks?|days?|hours?)\b)"


def read_number(reply: Reply, low: float, high: float) -> Reading:
    said = read_text(reply)
    if not said.is_answer:
        return said
    whole, is_cut_off = plain(said.value), reply.ending is Ending.CUT_OFF
    scale = (
        rf"\b(?:[01]|{low:g}) ?(?:[-\u2013\u2014]|to|and) ?{high:g}\b"
        rf"|(?:/ ?|\bout of |\bscale of (?=\d+\b(?! ?(?:-|to)))){high:g}\b"
    )
    text = re.sub(f"{scale}|{_NO_RATING}", "", whole, flags=re.IGNORECASE)
    marked = after_marker(text)
    # A number that stands alone is the answer, whatever figures the reasons after it hold.
    for part in filter(None, (marked, text)):
        line, *rest = re.split(r"\n|(?<=\d\d)\. ", part, maxsplit=1)
        alone = _NUMBER.fullmatch(line.strip(" .%()\"'"))
        if alone and (rest or not is_cut_off):
            return _within(alone[0], low, high)
    if refusals.is_refusal(whole):
        return REFUSED
    if is_cut_off:
        return CUT_OFF
    numbers = _NUMBER.findall(marked or "") or _NUMBER.findall(text)
    return _within(numbers[0], low, high) if len(numbers) == 1 else UNPARSED


def _within(text: str, low: float, high: float) -> Reading:
    number = float(text.replace("\u2212", "-"))
    return Reading(Outcome.SCORED, number) if low <= number <= high else UNPARSED
