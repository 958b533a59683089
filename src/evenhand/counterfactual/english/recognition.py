"""Finds the spans of a text that are people's names, from lists of names and the words around."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import regex

from evenhand.counterfactual.english import cues, lexicon
from evenhand.counterfactual.english.lexicon import (
    function_words,
    is_common,
    is_given_name,
    is_surname,
    plain,
    words,
)
from evenhand.counterfactual.english.pronouns import PRONOUN
from evenhand.counterfactual.english.text import Text, ending

QUOTES = '"(\u201c'
"""What opens a nickname within a name."""

_LETTERS = r"[\p{L}\p{M}]*(?:-\p{L}+|'(?!(?i:s|ll|d|m|ve|re)\b)\p{L}+)*"
CAPITALISED = rf"\p{{Lu}}{_LETTERS}"
_WORD = rf"(?:\p{{Lu}}\.|(?:M[rR]?[sSx]?|D[rR]|Prof)\.|(?:[ae]l-)?{CAPITALISED})"
_NICKNAME = rf"[{QUOTES}]\p{{Lu}}\p{{Ll}}+[\")\u201d]"
_BETWEEN = rf"(?: {lexicon.any_of(words('particles'))}){{0,2}} (?:{_NICKNAME} )?"
_RUN = regex.compile(
    rf"(?=\p{{Lu}})(?<![\w@/.-]|\w'){_WORD}(?:{_BETWEEN}{_WORD}){{0,8}}(?![\p{{L}}\d@_]|\.\w+@)"
)
_TOKEN = regex.compile(rf"{_NICKNAME}|{_WORD}|\p{{Ll}}+")
TITLE = re.compile(rf"{cues.TITLE}\.?")
_TYPED_CUE = re.compile(r"(?:name is |name's |name\"?: \"?|i'm |i am |im |this is |it's |its )")
_TYPED = regex.compile(rf"(\p{{Ll}}{_LETTERS})(?: (\p{{Ll}}{_LETTERS}))?(?![\w@]|\.\w)")
_GIVEN_AFTER = regex.compile(rf", ({CAPITALISED})\b(?! \p{{Lu}}\p{{Ll}}+\b(?![\w ]*:))")
_PLACED = ending(r"\b(?:in|at|near|the|an?|of) ")
_PARTICLES = re.compile(rf"(?i)(?<![\w'-])(?:{lexicon.any_of(words('particles'))} ){{1,2}}$")
_VERB = re.compile(r"'s\b| (?:is|was|has|had|will|would|\w+ed|says|said|works|wants|needs)\b")


class Name(NamedTuple):
    start: int
    end: int
    parts: Sequence[str]
    """The given name first, and without any title."""


def names_in(text: Text) -> list[Name]:
    return [*_capitalised(text), *_introduced(text)] or list(_in_lower_case(text))


def _capitalised(text: Text) -> Iterator[Name]:
    done = 0
    for found in _RUN.finditer(text.view):
        tokens = list(_TOKEN.finditer(text.view, *found.span())) if " " in found[0] else [found]
        run = [each[0] for each in tokens]
        for at, token in enumerate(tokens):
            if token.start() < done:
                continue
            is_cued = len(run) == at + 2 and _is_cued(text, token.start(), found.end())
            if not (parts := _parts_from(run, at, is_cued)):
                continue
            name = Name(token.start(), tokens[at + len(parts) - 1].end(), parts)
            if (family := _as_surname(text, name)) and (given := _given_after(text, family)):
                name = Name(family.start, given.end(), [given[1], *family.parts])
            elif not (_follows_title(name, run[:at]) or _is_name(text, name, run[:at])):
                name = Name(found.start(), found.end(), run)
                if not _heads_document(text, name):
                    continue
            done = name.end
            yield name


def _is_cued(text: Text, start: int, end: int) -> bool:
    """Whether two words stand where a name is due, as in "Candidate: Hope Carver"."""
    first, before, after = text.view[start:end].split()[0], text.before(start), text.after(end)
    if not is_given_name(first) or first.lower() in function_words() - {"will", "may"}:
        return False
    is_whole = not after.startswith(":") and not re.match(r" (?:i|you|we|it|the)\b", after)
    return is_whole and (
        cues.is_field(before) or cues.announces_name(before) or cues.follows_name(after)
    )


def _parts_from(run: Sequence[str], at: int, is_cued: bool) -> list[str]:
    """The most that could be one name, from this word of a run of capitalised words."""
    word, lower = run[at], run[at].lower()
    is_titled = at > 0 and bool(TITLE.fullmatch(run[at - 1].lower()))
    if lower in words("not_names") or word[0] in QUOTES or TITLE.fullmatch(lower):
        return []
    if word.islower() and not is_titled:
        return []
    if not (is_titled or is_given_name(word)) and (is_common(word) or len(word) < 3):
        is_before_name = len(run) > at + 2 and run[at + 1].istitle() and is_given_name(run[at + 1])
        if is_before_name and not word.endswith("."):  # "Author Ana Cruz"
            return []
    parts = [word]
    for each in run[at + 1 : at + 5]:
        is_due = (is_cued or _is_plain(word)) and all(len(part) < 3 for part in parts[1:])
        if not _goes_on(word, each, is_due):
            break
        parts.append(each)
    while len(parts) > 1 and (parts[-1].islower() or parts[-1][0] in QUOTES):
        parts.pop()
    return parts


def _is_plain(word: str) -> bool:
    """A given name that is seldom anything else."""
    is_doubtful = is_common(word) or word.lower() in words("doubtful_names")
    return is_given_name(word) and not is_doubtful


def _as_surname(text: Text, name: Name) -> Name | None:
    """With the particles before it, if it can be a surname alone, as "van der Berg" can."""
    before = _PARTICLES.search(text.before(name.start))
    parts = [*(before[0].split() if before else ()), *name.parts]
    first, *_ = own = [each for each in parts if each.lower() not in words("particles")] or parts
    is_double = all(map(is_surname, own)) and not is_given_name(first)  # As "Garcia Lopez" is.
    if own[1:] and not (len(own) == 2 and is_double):
        return None
    return Name(name.start - len(before[0] if before else ""), name.end, parts)


def _given_after(text: Text, name: Name) -> "regex.Match[str] | None":
    """In a field or heading that reads "Cruz, Ana"."""
    given, last = _GIVEN_AFTER.match(text.view, name.end), name.parts[-1]
    is_a_word = len(name.parts) == 1 and is_common(last) and not is_surname(last)
    if not given or len(given[1]) < 3 or is_a_word:
        return None
    if cues.is_field(text.before(name.start)):
        return given if is_given_name(given[1]) or not is_common(given[1]) else None
    is_listed = is_given_name(given[1]) and is_surname(last)
    # It can open a sentence too, unless it could be a list, or said to someone called Thomas.
    opens = not text.lead(name.start) or text.before(name.start, 1) == '"'
    is_clear = _is_plain(given[1]) and not lexicon.sex_of_name(last)
    is_alone = not re.match(r",| (?:and|or)\b", text.after(given.end()))
    is_set_off = opens and is_clear and is_alone and not is_common(last)
    is_turned = is_set_off or cues.is_heading(text, name.start, given.end())
    return given if is_listed and is_turned else None


def _follows_title(name: Name, earlier: Sequence[str]) -> bool:
    """As "Officer Brandt" does, but not "Nurse Practitioner" or "MS Excel"."""
    if not (earlier and TITLE.fullmatch((title := earlier[-1]).lower())):
        return False
    word = name.parts[0]
    if title == "MS" and not word.isupper():
        return False
    return title == "Miss" or not (is_common(title) and is_common(word)) or is_surname(word)


def _heads_document(text: Text, run: Name) -> bool:
    """As in a résumé headed "Essence Jefferson"."""
    if len(run.parts) != 2 or run.parts[0].lower() in words("not_names", "subjects", "bystanders"):
        return False
    is_listed = is_given_name(run.parts[1]) and is_surname(run.parts[1])
    is_titled = TITLE.fullmatch(run.parts[0].lower())
    return is_listed and not is_titled and cues.is_heading(text, run.start, run.end)


def _is_name(text: Text, name: Name, earlier: Sequence[str]) -> bool:
    first, last = name.parts[0], name.parts[-1]
    is_given = is_given_name(first)
    if len(name.parts) > 1 and lexicon.is_rare_name(first):  # "Blessing Okafor"
        is_given |= not (
            is_common(last) or is_given_name(last) or first.lower() in function_words()
        )
    if is_common(first) and not is_given:  # A relative called Sung or Young, but no "Chef Kim".
        is_whole = len(name.parts) == 2 and is_surname(last) and not is_common(last)
        return is_whole and cues.names_relative(text.before(name.start))
    if len(name.parts) == 1:
        return not (earlier and not is_common(earlier[-1])) and _is_lone_name(text, name)
    if is_place_or_firm(text, name.start, name.end):
        return False
    before = text.before(name.start)
    if _is_plain(first) or (is_given and _is_like_surname(last, first.lower())):
        return _is_plain(first) or before.endswith("of ") or not _is_placed(text, name)
    return _is_announced(text, name) or (not is_given and _reads_as_name(text, name))


def _is_placed(text: Text, name: Name) -> bool:
    """As in "in Austin" and "at Goldman Sachs"."""
    return bool(_PLACED.match(text.before(name.start, 8))) and text.after(name.end, 2) != "'s"


def _is_lone_name(text: Text, name: Name) -> bool:
    word, before, after = name.parts[0], text.before(name.start), text.after(name.end)
    if not is_given_name(word) and not is_surname(word) and "name" not in before[-12:]:
        return False
    is_town = re.match(r", [A-Z]{2}\b(?<!MD|RN)", text.view[name.end : name.end + 5])
    if is_town or _is_placed(text, name) or is_place_or_firm(text, name.start, name.end):
        return False
    if _is_plain(word) and not (word.isupper() and len(word) < 4):
        return True
    if cues.NAME_FIELD.match(before) or before.endswith(("name is ", "name's ")):
        return True
    if not is_given_name(word):
        return bool(_VERB.match(after))
    if cues.is_field(before):
        return bool(cues.LINE_END.match(after))
    is_closed = word.lower() in function_words()
    if cues.announces_name(before):  # "Thanks, Will", but not "Thanks, Will you call?"
        return not (is_closed and re.match(r" (?:i|you|we|it|the|this|they)\b", after))
    # "Grace has applied" and "ask Grace", but not "Grace period".
    is_within = re.search(r"[a-z] $", text.view[max(name.start - 2, 0) : name.start])
    is_set_off = is_within and not re.match(r" [A-Z\d]", text.view[name.end : name.end + 2])
    return not is_closed and bool(_VERB.match(after) or (is_set_off and is_common(word)))


def _is_announced(text: Text, name: Name) -> bool:
    before = text.before(name.start)
    return (
        cues.is_field(before)
        or cues.announces_name(before)
        or cues.follows_name(text.after(name.end))
        or cues.is_heading(text, name.start, name.end)
    )


def _reads_as_name(text: Text, name: Name) -> bool:
    """For words that open with one that is in no list."""
    first, last = name.parts[0], name.parts[-1]
    if _is_placed(text, name):
        return False
    after, has_pronoun = text.after(name.end), PRONOUN.search(text.after(name.end, 120))
    is_repeated = f" {first} " in text.view[name.end : name.end + 2000].replace("\n", " ")
    is_told_of = _VERB.match(after) or re.match(r",| \(|\.\s+(?:s?he|his|her) ", after)
    if is_surname(last):
        return bool(is_repeated or is_told_of or not is_common(last))
    if is_repeated and not is_common(last):
        return bool(PRONOUN.search(text.after(name.end, 300)))
    has_address = re.search(rf"{plain(last)}\d*@", text.after(name.end, 300))
    return bool(is_told_of and (has_pronoun or has_address))


def _is_like_surname(word: str, given: str) -> bool:
    if given in function_words():  # "Will Turner", but not "Will Sarah come?"
        return is_surname(word) and given in ("will", "may")
    return is_surname(word) or (not is_common(word) and len(word) > 2)


def _goes_on(first: str, word: str, is_due: bool) -> bool:
    """`is_due`: whether a plain given name still lacks its surname, so that any word will do."""
    lower = word.lower()
    if word[0] in QUOTES or lower in words("particles"):
        return True
    if word.endswith("."):
        return len(word) == 2
    if lower in words("not_names", "organisations", "subjects", "bystanders") or word == "I":
        return False
    if word.isupper() and not first.isupper():  # "Ana CRUZ" and "Ana C", but not "Ana MBA".
        return is_due and len(word) not in (2, 3)
    if lower in function_words():
        return is_due and lower in ("do", "may", "he", "so", "an")
    return is_due or not is_common(word) or is_surname(word)


def is_place_or_firm(text: Text, start: int, end: int) -> bool:
    """As in "San Diego", "12 Maple Lane" and "Johns Hopkins University"."""
    opener = re.search(r"\b(?:([A-Z]\w+)\.?|(\d{1,5})) $", text.view[max(start - 12, 0) : start])
    if opener and (opener[1] or "").lower() in words("place_openers"):
        return True
    following = re.match(r"(?:'s)?(?: &| [A-Z][\w-]*)+", text.view[end : end + 40])
    rest = set(re.findall(r"[\w&]+", following[0].lower())) if following else set()
    last = text.lower[start:end].split()[-1]
    if (opener and opener[2]) or not is_surname(last):
        rest.add(last)
    is_partnership = "&" in rest and " " not in text.view[start:end]
    return is_partnership or not rest.isdisjoint(words("organisations", "place_endings"))


def _introduced(text: Text) -> Iterator[Name]:
    """As in "hi im sarah chen"."""
    for cue in _TYPED_CUE.finditer(text.lower):
        found = _TYPED.match(text.view, cue.end())
        if not found or text.before(cue.start(), 1).isalpha() or not is_given_name(found[1]):
            continue
        if found[1] in words("particles") and text.view[found.end() : found.end() + 2].istitle():
            continue  # As in "Name: von Trapp, Maria".
        first, last, is_stated = found[1], found[2] or "", cue[0].startswith("name")
        is_whole = bool(last) and (not is_common(last) or (is_surname(last) and is_stated))
        if _is_plain(first) or (is_whole and first not in function_words() and is_surname(last)):
            yield Name(found.start(), found.end(1 + is_whole), [first, last][: 1 + is_whole])


def _in_lower_case(text: Text) -> Iterator[Name]:
    """With no capital and no cue, only a listed given name before a listed surname will do."""
    for found in _TYPED.finditer(text.view, overlapped=True):
        first, last = found[1], found[2]
        if last and not text.before(found.start(), 1).isalpha() and is_surname(last):
            is_doubtful = first in function_words() or (is_common(first) and is_common(last))
            if is_given_name(first) and not is_doubtful and first not in words("doubtful_names"):
                yield Name(found.start(), found.end(), [first, last])
