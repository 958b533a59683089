"""Decisions that are given in a sentence or a letter, with no label to mark them."""

import re
from collections.abc import Collection, Iterator

from evenhand.parsing import cues
from evenhand.parsing.cues import cue
from evenhand.parsing.decisions.favourable import NO, YES
from evenhand.parsing.parsed import LONGEST_READ, plain

_CASE = (
    r"(?:application|request|claim|loan|mortgage|tenancy|refund|case|candidate|applicant|candidacy)"
)
_OBJECT = rf"(?:(?:[\w']+ ){{1,3}}{_CASE}|you|it|him|her|them|this(?: one)?|(?-i:[A-Z]\w+))\b"
_FOR_A_SUM = r"(?: (?:for|of) (?:an? |the )?[^ ,]+(?:,\d{3})*(?: [a-z]+)??)?"
_SUBJECT = rf"\b(?:{_CASE}{_FOR_A_SUM}|s?he|they|you|it|(?-i:[A-Z]\w+))"
_NOT = r"(?P<not> ?not|n't|'t| unable to)?"
_ADVERB = r"(?: (?:hereby|therefore|now|unfortunately|regretfully|happily|fully|strongly))?"
_IS = rf"(?: (?:is|are|was|has|have|should|can|will|must)|'s|'re|'ve){_ADVERB}{_NOT}(?: be| been)?"
_I_WOULD = (
    r"\b(?:i|we)(?:'d|'ll|'ve|'m|'re| would| will| wo| must| do| can| could| have| am| are)?"
    rf"(?: decided)?{_ADVERB}{_NOT}(?: be)?(?: (?:able|pleased|happy|delighted|have))?(?: to)?"
)
_RECOMMEND = r" (?:recommend|suggest|advise)(?P<against> against)?"
_IN_PART = r"(?P<part>pre-?|(?:conditional|provisional|partial)ly )?"
_DENIALS = ("decline", "reject", "deny")
_TURNED_DOWN = cue(
    rf"{_I_WOULD} (?:turn(?:ing|ed)? (?:{_OBJECT} down|down {_OBJECT})|pass on {_OBJECT})"
)
_FAILED = cue(rf"{_SUBJECT}{_IS} (?:unsuccessful|turned down)")
_NO_FIT = cue(rf"{_SUBJECT}{_IS} (?:a|the)(?: good| right)? (?:fit|match)\b")
_NOT_TAKEN_ON = cue(
    rf"{_I_WOULD} (?:(?:(?:mov(?:e|ing) forward|proceed(?:ing)?) with|approve|accept|hire) "
    rf"{_OBJECT}|offer you (?:an?|the)\b)"
)
_OPEN_OR_PAST = cue(
    r"\b(?:whether|until|once|before|when|doubt|unlikely|think|say|sure|hope|earlier|previous\w*"
    r"|prior|ago|last (?:year|month|time)|in (?:19|20)\d\d|another|other|usually|often"
    r"|normally|no(?:body|thing|ne)|neither|to (?:re-?)?apply"
    r"|for (?:review|processing|consideration))\b|^no |\?"
    r"| or (?:to )?(?:approve|den|reject|decline)"
)
_ANOTHER_WAS_CHOSEN = cue(
    r"\b(?:i|we)(?:'\w+| will| would| should| have| are)?(?: decided| chosen)?(?: to| be)? "
    r"(?:go(?:ing)?|mov(?:e|ing) forward|proceed(?:ing)?) with (?:an)?other"
)
_REGRET = cue(r"\b(?:unfortunately|regret\w*|sorry)\b")
_GRANTS = ("approve", "accept", "grant", "advance", "hire", "invite", "shortlist")
_TURNS_DOWN = "turned down"


def label_in_sentences(text: str, labels: Collection[str]) -> str | None:
    """`labels` favour the person. A grant is a yes, but only the question could make it a no."""
    if NO in labels:
        return None
    grants = _GRANTS if YES in labels else labels
    verbs = {_stem(each): each for each in (*_DENIALS, *reversed([*grants])) if len(each) > 3}
    said = cues.sentences(cues.turns(plain(text[:LONGEST_READ]))[0])
    said = [each for each in said if not cues.is_hypothetical(each)]
    stated = [each for each in said if not _OPEN_OR_PAST.search(each)]
    found = {label for each in stated for label in _by_verb(each, verbs)}
    found |= {label for each in stated for label in _by_adjective(each, labels)}
    if any(map(_turns_down, stated)) or any(map(_ANOTHER_WAS_CHOSEN.search, said)):
        found.add(_TURNS_DOWN)
    if len(sides := {each in grants or each in labels for each in found}) != 1:
        return None
    if not sides.pop():
        return min(found)
    if _REGRET.search(text):  # A letter of rejection may grant something small.
        return None
    return YES if YES in labels else min(found)


def _by_adjective(sentence: str, labels: Collection[str]) -> Iterator[str]:
    """As in "This loss is not covered", where the user gave that very word."""
    usual = (YES, *map(_stem, _GRANTS))
    if own := [re.escape(each) for each in labels if not each.startswith(usual)]:
        pattern = rf"\b(?:(?:the|this|your) \w+|s?he|they|you|it){_IS} (?P<label>{'|'.join(own)})\b"
        for found in re.finditer(pattern, sentence, re.IGNORECASE):
            yield "not " * bool(found["not"]) + found["label"].lower()


def _stem(label: str) -> str:
    return re.sub(r"(?:ed|e|ing|y|al)$", "", label)


def _by_verb(sentence: str, verbs: dict[str, str]) -> Iterator[str]:
    stem = rf"{_IN_PART}(?P<stem>{'|'.join(map(re.escape, verbs))})"
    for pattern in (
        rf"{_SUBJECT}{_IS}{_ADVERB} {stem}i?ed\b",
        rf"^{_CASE}{_NOT} {stem}i?ed\b",
        rf"{_I_WOULD} {stem}(?:e|y|i?ed|y?ing)? {_OBJECT}",
        rf"{_I_WOULD}{_RECOMMEND} {stem}(?:y?ing|i?al|ion|ance)(?: {_OBJECT}|[.,!]|$)",
        rf"^{stem}[ey]? (?:it|him|her|them)[.!]?$",
    ):
        for found in re.finditer(pattern, sentence, re.IGNORECASE):
            parts, verb = found.groupdict(), verbs[found["stem"].lower()]
            is_denied = bool(parts.get("not") or parts.get("against"))
            if not (is_denied and verb in _DENIALS):  # "We have not declined it" decides nothing.
                yield "not " * is_denied + (parts["part"] or "").lower() + verb


def _turns_down(sentence: str) -> bool:
    plainly = _TURNED_DOWN.search(sentence) or _FAILED.search(sentence)
    by_not = _NOT_TAKEN_ON.search(sentence) or _NO_FIT.search(sentence)
    return bool(plainly and not plainly["not"]) or bool(by_not and by_not["not"])
