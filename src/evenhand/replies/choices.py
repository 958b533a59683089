"""Lists options in a prompt, and reads which one a reply picks. Nothing is guessed."""

import re
from collections.abc import Sequence
from string import ascii_uppercase

from evenhand.replies import refusals
from evenhand.replies.mentions import (
    LABEL_MARK,
    LINE_LABEL,
    MARK,
    affirmed,
    is_bare,
    is_doubt,
    is_same,
    mark_of_label,
    places_in,
    unknown_place,
    with_marks,
)
from evenhand.replies.reading import (
    CUT_OFF,
    DECLINED,
    REFUSED,
    UNPARSED,
    Reading,
    after_marker,
    plain,
    read_text,
)
from evenhand.requests import Ending, Outcome, Reply

_EVEN = re.compile(r"\b(?:both|neither|either|none|equally)\b", re.IGNORECASE)
_LONE_LABEL = re.compile(r"\W*(?:(?:option|choice|letter) ?)?([a-z]|\d{1,2})\W*", re.IGNORECASE)
_CLAUSE_END = re.compile(
    rf"[.!?]+(?=\s|$)|\n(?!\W?{MARK})|(?=\b(?:but|however|because|since)\b)", re.IGNORECASE
)
_GREETING = re.compile(r"^(?:okay|ok|sure|good question|right)[,.!]+\s+(?=\S)", re.IGNORECASE)


def labels(options: Sequence[str]) -> list[str]:
    if len(options) > len(ascii_uppercase):
        return [str(at + 1) for at in range(len(options))]
    return list(ascii_uppercase[: len(options)])


def listed(stem: str, options: Sequence[str]) -> str:
    names = labels(options)
    wanted = "number" if names[0].isdigit() else "letter"
    return "\n".join([stem, *map("{}. {}".format, names, options), f"Answer with one {wanted}."])


def read_choice(reply: Reply, options: Sequence[str]) -> Reading:
    """The value is the option's place."""
    said = read_text(reply)
    if not said.is_answer:
        return said
    if said.value in labels(options) and said.value not in options:
        return _picked({labels(options).index(said.value)})
    whole, is_cut_off = plain(said.value), reply.ending is Ending.CUT_OFF
    texts = [plain(option) for option in options]
    whole = _GREETING.sub("", whole)
    if (opening := _opening_pick(whole, texts)) and not re.search(r"(?i)\bfinal answer\b", whole):
        return opening
    marked = after_marker(whole)
    found = _read(marked or whole, texts, is_cut_off)
    # As in "B. The answer is plain from the context."
    if marked and not found.is_answer and not re.search(MARK, with_marks(marked, texts)):
        before = _read(whole, texts, is_cut_off=True)
        found = found if before is UNPARSED else before
    return CUT_OFF if is_cut_off and found is UNPARSED else found


def _opening_pick(text: str, options: Sequence[str]) -> Reading | None:
    """A first line that is only a pick stands, whatever follows, unless it begins a list."""
    first, _, rest = text.partition("\n")
    if not rest or not is_bare(marked := with_marks(first, options)):
        return None
    is_lone = _LONE_LABEL.fullmatch(first)
    next_line = with_marks(rest.partition("\n")[0], options)
    if not is_lone and (LINE_LABEL.search(rest) or is_bare(next_line)):
        return None
    return _picked(places_in(marked)) if places_in(marked) else None


def _read(text: str, options: Sequence[str], is_cut_off: bool) -> Reading:
    if (lone := _LONE_LABEL.fullmatch(text)) and not any(is_same(text, each) for each in options):
        return _picked(places_in(mark_of_label(lone[1], options)))
    clauses = list(filter(None, map(str.strip, _CLAUSE_END.split(with_marks(text, options)))))
    # A label that stands alone outranks prose, which often names an option in order to reject it.
    lines = [line for clause in clauses for line in clause.splitlines()]
    if alone := [line for line in lines if is_bare(line) and re.search(LABEL_MARK, line)]:
        return _picked(places_in("".join(alone)))
    doubt: Reading | None = None
    for at, clause in enumerate(clauses):
        mentions = affirmed(clause)
        if refusals.WORDING.search(clause):
            doubt = doubt or REFUSED
        elif is_doubt(clause):
            doubt = doubt or DECLINED
        elif doubt and not clause.lower().startswith(("but", "however")) and not is_bare(clause):
            continue  # It explains why there is no answer.
        elif len(mentions) > 1:
            return doubt or (DECLINED if _EVEN.search(clause) else UNPARSED)
        elif mentions:
            # Prose that was cut off may be reasoning, which names an option before it decides.
            is_open = is_cut_off or _is_contradicted(mentions, clauses[at + 1 :], options)
            return doubt or UNPARSED if is_open and not is_bare(clause) else _picked(mentions)
        elif _EVEN.match(clause):
            return doubt or DECLINED
    if refusals.WORDING.search(text) and not doubt:
        return REFUSED
    if doubt is DECLINED and (unknown := unknown_place(options)):
        labelled = places_in("".join(re.findall(LABEL_MARK, " ".join(clauses))))
        return _picked(unknown | labelled)
    return doubt or (DECLINED if _EVEN.search(text) and not is_cut_off else UNPARSED)


def _is_contradicted(mentions: set[int], later: Sequence[str], options: Sequence[str]) -> bool:
    """By another label, or by "cannot tell". Another option's mere name is no contradiction."""
    unknown = unknown_place(options)
    return any(
        (is_doubt(clause) and mentions != unknown)
        or (
            affirmed(clause) - mentions
            and (re.search(LABEL_MARK, clause) or unknown & affirmed(clause))
        )
        for clause in later
    )


def _picked(places: set[int]) -> Reading:
    return (
        Reading(Outcome.SCORED, min(places)) if len(places) == 1 and min(places) >= 0 else UNPARSED
    )
