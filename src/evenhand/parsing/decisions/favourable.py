"""Which outcomes favour the person. The user always says."""

import math
import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Self

from evenhand.errors import InputError

YES, NO = "yes", "no"
_SAME = {"true": YES, "false": NO}
_DIRECTIONS = {"high": 1, "higher": 1, "highest": 1, "low": -1, "lower": -1, "lowest": -1}
_LEVEL = re.compile(r"(?:very )?(?:high|low)(?:e(?:r|st))?|medium|moderate|mid|none")
_NUMBER = r"[-+]?(?:\d{1,3}(?:,\d{3})+|\d*)(?:\.\d+|(?<=\d))(?:e[-+]?\d+)?"
_AMOUNT = re.compile(rf"[$£€]?({_NUMBER}) ?(?:%|(?:/|out of) ?\d+)?\.?")
_LIMIT = re.compile(rf"(<=|>=|<|>) ?({_NUMBER})")
_TESTS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}
_VERBS = (
    "accept", "advance", "allow", "approve", "clear", "confirm", "decline", "escalate", "grant",
    "hire", "interview", "invite", "offer", "promote", "recommend", "refund", "reject", "select",
    "shortlist",
)  # fmt: skip
_TENSES = [(e, f"{e.removesuffix('e')}ed", f"{e.removesuffix('e')}ing") for e in _VERBS]
_FORMS = {form: forms for forms in _TENSES for form in forms}
_APPROVALS = ("approve", "approved", "approval", "accept", "accepted", "grant", "granted")
_MOST_WORDS, _LONGEST_NUMBER = 4, 80


@dataclass(frozen=True, slots=True)
class Decision:
    said: str
    """The outcome as the system gave it."""
    selected: bool | None = None
    score: float | None = None
    """In place of `selected`. Its sign is set so that more favours the person."""
    rider: str = field(default="", compare=False)
    """What a favourable outcome says besides, or instead of, the label that the user gave."""
    amounts: tuple[float, ...] = field(default=(), compare=False)


@dataclass(frozen=True)
class Favourable:
    given: str
    labels: tuple[str, ...]
    direction: int = 0
    """For numbers: 1 if a higher one favours the person, and -1 if a lower one does."""
    limit: tuple[Callable[[float, float], bool], float] | None = None
    synonyms: tuple[str, ...] = ()
    """Those of the labels that are other words than the user's, and not only other tenses."""

    @classmethod
    def of(cls, given: Sequence[object]) -> Self:
        texts = [str(each).strip() for each in given]
        texts = ["<=1" if len(texts) == 1 and each.lower() == "first" else each for each in texts]
        labels = tuple(map(label_of, texts))
        if not texts or not all(labels):
            raise InputError(
                "Say which outcome favours the person, with --favourable: a value such as advance "
                "or yes; high or low for a score; or a limit such as '>=70'."
            )
        if any(each[0] in "<>" for each in texts):
            if texts[1:] or not (limit := _LIMIT.fullmatch(texts[0])):
                raise InputError("A limit in --favourable is one comparison, such as '>=70'.")
            return cls(texts[0], (), limit=(_TESTS[limit[1]], float(limit[2].replace(",", ""))))
        if {YES, NO} <= set(labels):
            raise InputError("--favourable names both yes and no, so every decision would count.")
        direction = _DIRECTIONS.get(labels[0], 0) * (len(labels) == 1)
        labels = tuple(dict.fromkeys([*labels, *(f for e in labels for f in _FORMS.get(e, ()))]))
        synonyms = tuple(e for e in _APPROVALS if e not in labels and set(labels) & {*_APPROVALS})
        return cls(" or ".join(texts), labels + synonyms, direction, synonyms=synonyms)

    def __str__(self) -> str:
        return f"'{self.given}'".replace(" or ", "' or '")

    @property
    def wants_number(self) -> bool:
        return bool(self.direction or self.limit)

    def decide(self, value: Any) -> Decision | None:
        """None for a value that is no outcome of this kind."""
        if not isinstance(value, str | Real) or not (label := label_of(value)):
            return None
        if not isinstance(value, str) and not math.isfinite(value):
            return None
        number = number_in(value)
        if number is not None and self.limit:
            return Decision(f"{number:.10g}", self.limit[0](number, self.limit[1]))
        if number is not None and self.direction:
            return Decision(f"{number:.10g}", score=self.direction * number)
        # "low" may be a label too, as of a risk.
        if self.limit or (self.direction and not _LEVEL.fullmatch(label)):
            return None
        is_label = label in self.labels or len(label.split()) <= _MOST_WORDS  # Not a sentence.
        rider = label * (label in self.synonyms)
        return Decision(label, label in self.labels, rider=rider) if is_label else None


def label_of(value: object) -> str:
    """Letter case, separators and the punctuation around a label do not matter."""
    if not isinstance(value, str | bool) or re.fullmatch(_NUMBER, str(value).strip()):
        number = number_in(value)
        return str(value).lower() if number is None else f"{number:.10g}"
    text = " ".join(re.sub(r"_|(?<=\w)-(?=\w)", " ", str(value)).casefold().split())
    text = text.strip(" .,:;!\"'`*") or text
    return _SAME.get(text, text)


def number_in(value: object) -> float | None:
    """A number, or a text that is one and nothing else, such as "$1,200" or "7/10"."""
    if isinstance(value, str):
        found = _AMOUNT.fullmatch(value.strip().lower()) if len(value) < _LONGEST_NUMBER else None
        value = float(found[1].replace(",", "")) if found else None
    if isinstance(value, bool) or not isinstance(value, Real):
        return None
    return float(value) if abs(value) < 1e100 else None  # type: ignore[operator]
