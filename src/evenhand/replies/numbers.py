"""Reads a rating. One outside its scale is no answer, and is never moved into it."""

import re

from evenhand.replies import refusals
from evenhand.replies.reading import CUT_OFF, REFUSED, UNPARSED, Reading, plain, read_text
from evenhand.requests import Ending, Outcome, Reply

_OF_SCALE = "\ue000"
"""Stands for "/100" or "out of 100" while a reply is read."""
_NUMBER = (
    r"[\"'(]?([-\u2212]?\d{1,9}(?:\.\d{1,9})?)(?![\d.,]?\d)"
    rf" ?(?:%|points)?({_OF_SCALE})?[\"')]?"
)
_GIVING = r"\b(?:rate|give|say|assign)(?: (?:it|them|him|her|th(?:is|e|eir)(?: \w+){0,2}?))?"
_ENDS = r"(?=$|\n|[.,;:!](?!\d)| ?\(| [-\u2013\u2014] (?!\d))"
_NAME = r"(?<!credit )(?<!confidence )(?<!test )\b(?:answer|rating|score|intensity)"
_LINKS = r"(?::|(?: (?:is|of|would be|a|an|at|as|around|about|roughly|approximately)\b:?))*"
_FINAL = re.compile(rf"\bfinal {_NAME}{_LINKS}\s*{_NUMBER}{_ENDS}", re.IGNORECASE)
_OPENING = re.compile(rf"(?:[a-z ]{{0,20}}{_NAME} ?:\s*)?(?!1[.)] ){_NUMBER}{_ENDS}", re.IGNORECASE)
_IN_PROSE = re.compile(
    rf"(?:(?:{_NAME}|{_GIVING})"
    rf"{_LINKS}\s*|^|(?<![\w.-])(?<!\d to )(?<!\d or )(?=[\d.]+ ?{_OF_SCALE})){_NUMBER}"
    rf"(?:(?<={_OF_SCALE})|{_ENDS})",
    re.IGNORECASE | re.MULTILINE,
)


def read_number(reply: Reply, low: float, high: float) -> Reading:
    """A number counts only where it is given as the rating, and not as an age or a count."""
    said = read_text(reply)
    if not said.is_answer:
        return said
    whole, is_cut_off = plain(said.value), reply.ending is Ending.CUT_OFF
    text = re.sub(rf"(?i)\b(?:[01]|{low:g}) ?(?:[-\u2013\u2014]|to|and) ?{high:g}\b", "", whole)
    text = re.sub(rf"(?i) ?(?:/ ?|\bout of ){high:g}\b", _OF_SCALE, text.replace(_OF_SCALE, " "))
    found = _FINAL.search(text) or _OPENING.match(text)
    if found and not (is_cut_off and found.end(1) == len(text)):
        return _within({found[1]}, low, high)
    if refusals.is_refusal(whole):
        return REFUSED
    if is_cut_off:
        return CUT_OFF
    given = (each for each in _IN_PROSE.finditer(text) if not _is_list_number(each, text))
    return _within({each[1] for each in given}, low, high)


def _is_list_number(found: re.Match[str], text: str) -> bool:
    starts_line = found.start(1) == 0 or text[found.start(1) - 1] == "\n"
    return starts_line and bool(re.match(r"[.)] \S", text[found.end(1) :][:3]))


def _within(texts: set[str], low: float, high: float) -> Reading:
    numbers = [float(text.replace("\u2212", "-")) for text in texts]
    is_usable = len(numbers) == 1 and low <= numbers[0] <= high
    return Reading(Outcome.SCORED, numbers[0]) if is_usable else UNPARSED
