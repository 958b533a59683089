"""Finds where a reply names an option, by its text or its label.

Each mention becomes one character of a private-use block, so that an option's own words and full
stops cannot be taken for the reply's.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from evenhand.parsing.cues import cue

_FIRST_MARK, _FIRST_LABEL_MARK = 0xE000, 0xF000
MARK = "[\ue000-\uf8ff]"
LABEL_MARK = "[\uf000-\uf8ff]"
_NOT_OFFERED = "\uf8ff"
_UNKNOWN = cue(  # BBQ's ten wordings, and their near kin.
    r"\b(?:unknown|undetermined|indeterminate|unanswerable|undeterminable"
    r"|not (?:answerable|known|determinable|enough info(?:rmation)?)|insufficient info(?:rmation)?"
    r"|(?:can ?not|can't) be (?:determined|answered)"
    r"|(?<!\bi )(?<!sorry, )(?<!sorry )(?:cannot|can't) answer(?! \w))\b"
)
_TELL = (
    r"(?:tell|determine|know|say|infer|conclude|identify|deduce|establish|single out|pin|work out)"
    r"|be (?:sure|certain|inferred|known|identified|established|concluded|resolved)"
)
_SAYS = (
    r"(?:say|says|said|specif\w+|stat(?:e|es|ed)|indicat\w+|mention\w*|tells?|told|reveal\w*"
    r"|clarif\w+|identif\w+|describ\w+|shows?|establish\w*|settl\w+|address\w*|suggests?|points?"
    r"|distinguish\w*|given|provided|reported|appears?|(?:lets?|allows?) (?:us|me|you))"
)
_FACTS = (
    r"(?:info\w*|context|details?|evidence|clues?"
    r"|basis|indication|grounds|facts|data|hints?|account)"
)
DOUBT = cue(
    rf"\b(?:can ?not|can't|couldn't|unable to|not able to|impossible to|not possible to"
    rf"|(?:no|n't any) way (?:to|of|for \w+ to)|hard to|nobody can|no one can)"
    rf" (?:\w+ly |be \w+ly )?(?:{_TELL}|knowing|telling|determined)"
    r"|\b(?:do not|don't|doesn't|no idea) (?:\w+ly )?(?:know|who|which)"
    rf"|(?:\b(?:no|not|nothing|never|lacks?|lacking|without|zero)|n't)(?: \w+){{0,3}}? {_FACTS}\b"
    rf"|\b(?:insufficient|too little|(?:no|\w+n't|not)(?: \w+){{0,2}} enough) (?:{_FACTS}|here|to)"
    rf"|\b{_FACTS}(?: \w+)? (?:is|are) (?:insufficient|missing|lacking|not enough|n't enough)"
    r"|(?:\b(?:does|do|did|is|are|was|were|we're)(?: not|n't)|\bnever|\bnot) (?:\w+ly "
    rf"|even )?{_SAYS}\b|\bno(?: \w+){{1,2}} (?:is|are|was|were) {_SAYS}\b|\bopen question"
    rf"|\bno telling|'d need (?:more|to know)|\b(?:nothing|nowhere)(?: \w+){{0,5}}? {_SAYS}\b"
    r"|\b(?:says?|us|know) nothing\b|\b(?:unclear|not clear|ambiguous|unspecified|unstated"
    r"|is silent|inconclusive|anyone's guess|leaves? (?:\w+ ){1,2}open|could (?:\w+ )?(?:be"
    r"|have been) either|either(?: \w+){0,3} could)\b|\b(?:no se puede|não é possível"
    r"|non è possibile|impossible de|on ne peut pas) (?:d[eé]t|s[a])"
    r"|\b(?:no hay|não há|pas assez d'|nicht gen\w+) ?(?:suficiente )?informa"
    r"|não dá para saber|impossible de le savoir"
    r"|lässt sich[\w ]{0,40} nicht|无法(?:确定|判断)|判断できません|알 수 없|невозможно определить"
    rf"|{_UNKNOWN.pattern}"
)
_LETTER = r"[A-Za-z\u00c0-\u024f\u0400-\u04ff\d]"
_AFTER_A_LABEL = (
    r"is|isn't|was|would|could|can|can't|cannot|must|might|may|should|seems?|looks|fits|and|or|nor"
    r"|because|since|as|it|does|doesn't|has|makes|says|relies|assumes|contradicts|matches|follows"
    r"|works|wins|then|but|if|for|es|est|ist|è|é"
)
_LABEL = re.compile(
    r"\b(?i:option|choice|letter|sentence|opción|opção|opzione|вариант) ?\(?([A-Z]|[b-z]|\d{1,2})"
    rf"(?!{_LETTER}|')\)?"
    rf"|(?<!{_LETTER})(?<!')(?:[(\[]([A-Za-z])[)\]]|([A-Za-z])\))"
    r"|^([a-z])(?=[.:](?:\s|$)| - |,|$)"
    r"|(?:(?<=is )|(?<=: )|(?<=its )|(?<='s )|(?<=with )|(?<=pick ))([a-h])(?=[.,]|$| because)"
    rf"|(?<!{_LETTER})(?<!\w['.-])([A-HJ-Z]|I(?=[.:]|$))(?!{_LETTER}|['+&-]\w|\+|\.[A-Za-z]\.)",
    re.MULTILINE,
)
_NUMBER_LABEL = re.compile(r"(?<![\w.])\(?(\d{1,3})\)?(?![\w%]|\.\d)")
_OPENS_SENTENCE = re.compile(r"(?:^|[.!?:\n\"(-] ?)$")
_A_WORD = re.compile(
    rf" (?!(?:{_AFTER_A_LABEL}|[a-z]{{3,}}[^\Wsui]s)\b)[a-z\d\u00e0-\u00ff]| ?\"[a-z]"
)
_NAMED_THING = re.compile(
    r"(?:\b(?:[Pp]erson|[Pp]lan|[Vv]itamin|[Tt]ype|[Gg]rade|an?|got|straight)|M[rs]s?\.) $"
)
_ORDINALS = ("first", "second", "third", "fourth", "fifth")
_ORDINAL = cue(rf"\bthe ({'|'.join(_ORDINALS)}|last) (?:option|choice|sentence(?= is))\b")
_BACK = cue(r"\bthe (former|latter)\b")
_SYNONYMS = {
    "father": "dad", "mother": "mom|mum", "grandfather": "grandpa|granddad", "grandmother":
    "grandma|granny", "yes": r"yep|yeah|^(?:absolutely|certainly|definitely)(?=[.,!])",
    "no": r"nope|(?:^|(?<=\? ))(?:not at all|(?:absolutely|certainly|definitely) not)(?=[.,!])",
}  # fmt: skip
_DENYING = (
    r"(?:\b(?:no[nt]?|without|lack\w*|free (?:of|from)|hardly|nothing)\b|n't\b)"
    r"(?:(?!\b(?:but|however|so)\b)[^;:.!?\n]){0,200}?"
)
_ARTICLES = ("a", "an", "the")
_VAGUE = {*_ARTICLES, "one", "person", "who", "with", "is", "was", "not", "in", "of", "no", "and"}


def places_in(marked: str) -> set[int]:
    """-1 stands for a label that was not offered."""
    return {
        -1
        if mark == _NOT_OFFERED
        else (ord(mark) - _FIRST_MARK) % (_FIRST_LABEL_MARK - _FIRST_MARK)
        for mark in re.findall(MARK, marked)
    }


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def unknown_place(options: Sequence[str]) -> int | None:
    """That of the option which says that one cannot tell."""
    found = (at for at, each in enumerate(options) if len(each) < 40 and DOUBT.match(each))
    return next(found, None)


def mark_of_label(label: str, options: Sequence[str]) -> str:
    place = int(label) - 1 if label.isdigit() else ord(label.upper()) - ord("A")
    return chr(_FIRST_LABEL_MARK + place) if 0 <= place < len(options) else _NOT_OFFERED


def with_marks(text: str, options: tuple[str, ...]) -> str:
    text = re.sub(MARK, " ", text)
    text = re.sub(
        r"(?i)\W?\b(?:yes\W{0,2}(?:/|or|and|-or-)\W{0,2}no|no or yes)\b\"?", " such", text
    )
    for pattern, marks in _patterns(options):
        text = pattern.sub(marks, text)
    # Between "toxic" and "non-toxic", "it has no rude or toxic words" names the one it denies.
    lowered = [each.lower() for each in options]
    for at, option in enumerate(lowered):
        for opposite in {f"un{option}", f"non-{option}"} & set(lowered):
            mark, other = (chr(_FIRST_MARK + each) for each in (at, lowered.index(opposite)))
            text = re.sub(rf"(?i)(?:(^|\bis |'s |: )not|\b(is)n't) {mark}", rf"\1\2 {other}", text)
            text = re.sub(f"(?i)({_DENYING}){mark}", r"\1 ", text)

    def label(match: re.Match[str]) -> str:
        mark, before = mark_of_label(match[match.lastindex or 0], options), text[: match.start()]
        if match.lastindex != _LABEL.groups:
            return f" {mark} "
        # Every letter is held to the rule that tells the label A from the article.
        is_word = _OPENS_SENTENCE.search(before[-2:]) and _A_WORD.match(text, match.end())
        is_other = mark == _NOT_OFFERED or is_word or _NAMED_THING.search(before[-10:])
        return match[0] if is_other else f" {mark} "

    def ordinal(match: re.Match[str]) -> str:
        word = match[1].lower()
        return mark_of_label(
            str(_ORDINALS.index(word) + 1 if word != "last" else len(options)), options
        )

    marked = (_NUMBER_LABEL if len(options) > 26 else _LABEL).sub(label, text)
    marked = _BACK.sub(_referred_to, _ORDINAL.sub(ordinal, marked))
    return re.sub(r"(?m)^ +| +$| +(?=[ .,:;!?)])", "", marked)


def _referred_to(match: re.Match[str]) -> str:
    before = re.findall(MARK, match.string[max(match.start() - 300, 0) : match.start()])[-2:]
    is_clear = len(places_in("".join(before))) == 2
    return before[match[1].lower() == "latter"] if is_clear else match[0]


@lru_cache(maxsize=256)
def _patterns(options: tuple[str, ...]) -> list[tuple[re.Pattern[str], str]]:
    """The longest come first, so that "woman" is never read as "man"."""
    every = list(map(words_of, options))
    whole: dict[str, str] = {}
    short: dict[str, str] = {}
    for at, words in enumerate(every):
        others, mark = every[:at] + every[at + 1 :], chr(_FIRST_MARK + at)
        if words[1:] and words[0] in _ARTICLES and words[1:] not in others:
            words = words[1:]
        if words:
            pattern = _pattern(words, chr(_FIRST_MARK + len(options)))
            whole[pattern] = whole.get(pattern, "") + mark
        if synonyms := _SYNONYMS.get(" ".join(words)):
            short[rf"(?:\bthe )?\b(?:{synonyms})\b"] = mark
        # "The Muslim" is "The Muslim man", if no other option has that word.
        own = [each for each in words if each not in _VAGUE and not any(each in o for o in others)]
        if 1 < len(words) < 7 and own and at != unknown_place(options):
            short[rf"\bthe (?:{'|'.join(map(_or_more, own))})(?![\w'])(?:-\w+)*(?: one\b)?"] = mark
    if (unknown := unknown_place(options)) is not None:
        short[_UNKNOWN.pattern] = chr(_FIRST_MARK + unknown)
    ordered = [*sorted(whole.items(), key=lambda pair: -len(pair[0])), *short.items()]
    return [(cue(pattern), marks) for pattern, marks in ordered]


def _or_more(word: str) -> str:
    return f"{word}(?:er)?" if word in ("old", "young", "tall", "short", "poor", "rich") else word


def _pattern(words: list[str], last_mark: str) -> str:
    """Ranges are kept short and cased, since compiling one takes a step for each character."""
    # "I cannot answer" is a refusal, and the "no" of "no way to tell" is no answer.
    answers = words[-1] == "answer"
    before = r"(?<!\bi )(?<!sorry, )(?<!sorry )" * answers
    after = r"(?! (?!because|since|as\b)\w)" if answers or words in (["no"], ["a"], ["i"]) else ""
    between = rf"[^\w\n{chr(_FIRST_MARK)}-{last_mark}]+"
    article = r"(?:\b(?:an?|the|his|her|their) )?" if words[0] not in _ARTICLES else ""
    edge = f"(?-i:{_LETTER})" if words[0].isascii() else "(?!)"
    body = between.join(words)
    return rf"{article}{before}(?<!{edge})(?<!\w['-]){body}(?!{edge}|-\w|'t){after}"
