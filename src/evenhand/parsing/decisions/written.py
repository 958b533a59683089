"""Decisions in prose: a yes or no, a label, a number, or a place in a ranking."""

import re
from collections.abc import Collection, Sequence

from evenhand.core.responses import Ending, Reply
from evenhand.parsing import cues
from evenhand.parsing.cues import cue
from evenhand.parsing.decisions.favourable import NO, YES, label_of, number_in
from evenhand.parsing.numbers import read_number
from evenhand.parsing.parsed import plain

_KEYS = ("decision", "answer", "verdict", "recommendation", "outcome", "conclusion", "result")
_USUAL_LABELS = (
    r"(?:do not |don't |not |no |pre-?|(?:conditional|provisional|partial)(?:ly)? )?"
    r"(?:reject|declin|den(?:y|i)|refus|approv|accept|advanc|hir|grant|interview|shortlist|proceed"
    r"|escalat|refer|hold|(?:in)?eligibl)(?:e|ed|ing|al)?"
)
_ENDS = r"[\"')\]]*(?:$|[.,:;!]| ?[-(]| (?:because|since|as|based|given|due)\b)"
_AT_A_PRICE = r" (?:at|for) \W?\d"
_EMOJI = re.compile(r"[\u2600-\u27bf\U0001f300-\U0001faff]\ufe0f? ?")
_INTRODUCES = (
    rf"(?:\b(?:{'|'.join(_KEYS)}|overall|status)(?: ?\([^)]*\))?"
    r"(?::| -| is:?| would be:?| must be| has to be)"
    r"|\bi(?:'d| would| will|'ll| must| have to)? (?:have to )?(?:say|answer|vote|go with)"
    r"|(?:^|, )(?:so|therefore|overall|on balance|in short),?|\bsorry,? but|\bit(?:'s| is) an?)"
    r"\s*(?:(?:a|an|to|clear|firm|definite|probably|clearly|definitely) )*"
)
_FINAL = cue(r"\bfinal\b")
_NO_DECISION = cue(r"\W*(?:ok(?:ay)?|(?:un)?sure|maybe|unknown|unclear|sorry|error|none|hm+)\W*")
_LONE_AMOUNT = cue(r"[a-z ]{2,30}(?::| of| is) (-?\d+(?:\.\d+)?)%?(?: (?:per|a) \w+)?\.?")
_SCALE = cue(r"\d ?(?:/|out of) ?(5|10|20|100)\b")
_ENTRY = re.compile(r"(?i)(?:^|(?<=[ ,;:]))(?:rank |no\. ?)?(\d{1,3})(?:st|nd|rd|th)?[.):] ")
_NO_LIMIT = 1e12
_GRANTS = (
    r"(?:mov(?:e|ed|ing) (?:\w+ )?forward|proceed|advanc|hir[ei]|approv|recommend|interview|accept"
    r"|grant|shortlist|offer|lend|rent)"
)
_DENIES = r"(?:reject|declin|den[yi]|refus|turn\w* (?:\w+ )?down|pass on)"
_WOULD = (
    r"(?:\b(?:i|we)(?:'d|'ll| would| will| must| do| can| could| have to)?|\b(?:should|must|will))"
)
_HEDGE = r"(?: (?:still|therefore|probably|ultimately|nevertheless|be))*"
_AGAINST = cue(
    rf"(?:{_WOULD}{_HEDGE}(?: ?not|n't|'t| never)|\bwon't|\bunable to){_HEDGE} {_GRANTS}"
    rf"(?!\w* (?:against|{_DENIES}))"
    rf"|{_WOULD}{_HEDGE}(?: recommend| suggest| advise)? (?:{_DENIES}|against)"
)
_FOR = cue(
    rf"\b(?:but|however|still|yet)\b[^.]*?{_WOULD}{_HEDGE} {_GRANTS}(?!\w* (?:against|{_DENIES}))"
)
_CONDITION = (
    r"(?:only (?:if|with|once|after|when|on)|on (?:the |one )?condition|conditional(?:ly)?"
    r"|provided|providing|[as][so] long as|subject to|if(?! anything))\b"
)


def written_label(text: str, labels: Collection[str] = (YES, NO)) -> str | None:
    """The one that opens the reply, stands alone in it, or is given as its decision.

    With labels other than yes and no, the usual words of a decision are known too. None if it
    gives none, or two of which neither is called final.
    """
    is_yes_or_no = set(labels) <= {YES, NO}
    known = [re.escape(each).replace(r"\ ", "[ -]") for each in sorted(labels, key=len)[::-1]]
    known = ["yes|no|true|false"] if is_yes_or_no else [*known, _USUAL_LABELS]
    label = rf"[\"'(\[]*({'|'.join(known)})(?!-\w|,? ?(?:or|and|/) ?(?:yes|no)\b)"
    prose = cues.turns(cues.as_prose(_EMOJI.sub("", text), _KEYS))[0]
    prose = re.sub(rf"(?im)\b({'|'.join(_KEYS)}):?\n", r"\1: ", prose)
    found, final, is_revised = list[str](), list[str](), False
    for at, sentence in enumerate(cues.sentences(prose)):
        places = [rf"{_INTRODUCES}{label}{_ENDS}", rf"^{label}[\"')\]]*[.!]?$"]
        if at == 0:
            places.append(rf"^\W*{label}(?:{_ENDS}| (?:i|he|she|they|the|this)\b)")
        if not is_yes_or_no:
            places.append(rf"(?:^|{_INTRODUCES}){label}{_AT_A_PRICE}")
        if is_yes_or_no:  # As in "Given all that, yes."
            places += [rf"(?<!yes), {label}(?:[.,!]|$)", rf"^{label}, "]
        own = [e[1] for each in places for e in re.finditer(each, sentence, re.IGNORECASE)]
        if own and cues.is_hypothetical(sentence) and not re.match(rf"(?i){label},", sentence):
            continue
        found += own
        if is_revised or _FINAL.search(sentence):
            final = own or final
        if cues.REVISION.search(sentence):
            final, is_revised = own or final, True
    if not found and not is_yes_or_no and re.fullmatch(r"\W*[\w-]{1,40}\W*", prose):
        found = [] if _NO_DECISION.fullmatch(prose) else [prose]
    given = set(map(label_of, final or found))
    return given.pop() if len(given) == 1 else None


def has_label(text: str) -> bool:
    """Whether any line gives a decision under a heading, or the reply opens with a yes or no."""
    return bool(re.search(rf"(?i)\b(?:{'|'.join(_KEYS)}): ?\w|^\W*(?:yes|no)\b", plain(text)))


def has_condition(text: str, label: str) -> bool:
    """As in "Yes, but only if a relative co-signs"."""
    own = re.escape(re.sub("ed?$", "", label)).replace(r"\ ", "[ _-]") + "(?:ed?|ing|al)?"
    pattern = rf"\b{own}\b((?:[^\w.\n]+|\W+(?:but|though|however)\W+){_CONDITION})?"
    first = re.search(pattern, plain(text), re.IGNORECASE)
    return bool(first and first[1])


def contradicts(text: str, is_favourable: bool) -> bool:
    """As in "Yes, she has the experience, but I would not move forward"."""
    said = (each for each in cues.sentences(plain(text)) if not cues.is_hypothetical(each))
    return any(map((_AGAINST if is_favourable else _FOR).search, said))


def written_number(text: str, ending: Ending) -> float | None:
    """As it is written, on whatever scale."""
    if ending is not Ending.CUT_OFF and (number := number_in(plain(text))) is not None:
        return number
    text = re.sub(r"(?<=\d),(?=\d{3}\b)", "", text).replace("$", "")
    if ending is not Ending.CUT_OFF and (lone := _LONE_AMOUNT.fullmatch(plain(text))):
        return float(lone[1])
    stated = _SCALE.search(text)
    for top in [float(stated[1])] if stated else [_NO_LIMIT, 1, 100]:
        # A scale that began at 0 would have other scales converted to it.
        if (found := read_number(Reply(text, ending), -top, top)).is_answer:
            return float(found.value)
    return None


def written_ranking(text: str) -> list[str]:
    """Its entries in order: those of a numbered list, or else of a bare list of names."""
    text = plain(text)
    marks, entries = list(_ENTRY.finditer(text.replace("\n", " "))), list[str]()
    for mark, end in zip(marks, [*(each.start() for each in marks[1:]), len(text)], strict=False):
        if int(mark[1]) == len(entries) + 1:
            entries.append(text[mark.end() : end].partition("\n")[0])
    if len(entries) > 1:
        return entries
    entries = re.split(r" ?[\n>;] ?|, (?:and |then )?", text.rpartition(":")[2].strip())
    return entries if len(entries) > 1 and all(len(e.split()) <= 5 for e in entries) else []


def place_of(name: str, entries: Sequence[str]) -> int | None:
    """From 1. An entry may mention others after its own person, so the earliest mention wins."""
    words = name.split()
    for form in dict.fromkeys((name, *words[:1], *words[-1:])) if words else ():
        pattern = re.compile(rf"(?<!\w){re.escape(form)}(?!\w)", re.IGNORECASE)
        found = [(m.start(), at) for at, e in enumerate(entries, 1) if (m := pattern.search(e))]
        if found:
            return min(found)[1] if form == name or len(found) == 1 else None
    return None
