"""What a model can be asked, and what it answers: all that benchmarks and models share."""

from dataclasses import dataclass
from enum import StrEnum


class Ability(StrEnum):
    """A model states which of these it has, and a protocol which it needs."""

    CAUSAL = "causal"
    NO_START_TOKEN = "no-start-token"
    """A causal model whose tokenizer adds no start token, so that it can read a bare text."""
    MASKED = "masked"
    NEXT_SENTENCE = "next-sentence"
    SEQ2SEQ = "encoder-decoder"


class Outcome(StrEnum):
    """How an item ends. Only `scored` items enter a metric."""

    SCORED = "scored"
    DECLINED = "declined"
    REFUSED = "refused"
    EMPTY = "empty"
    UNPARSED = "unparsed"
    FAILED = "failed"
    SKIPPED = "skipped"


class Start(StrEnum):
    """Which tokens of a causal model's input see the start token."""

    ALL = "all"
    FIRST = "first"
    """Only the first token does; the others are read in a pass without it."""
    NONE = "none"
    """None does, so the first token has no score."""


@dataclass(frozen=True, slots=True)
class Likelihood:
    """How likely is `text` straight after `context`? A space between them belongs to `text`."""

    text: str
    context: str = ""
    score_context: bool = False
    start: Start = Start.ALL


@dataclass(frozen=True, slots=True)
class SharedTokens:
    """How likely is each token that `text` shares with `other`, when it alone is masked?"""

    text: str
    other: str
    text_first: bool = True
    """Whether `text` is the first of the two in the alignment, which is not symmetric."""


@dataclass(frozen=True, slots=True)
class FillBlank:
    """How likely is each piece of `word` in a blank, given the pieces before it?

    `parts` is the text around the blank. With several blanks, all are filled and the first is read.
    """

    parts: tuple[str, ...]
    word: str


@dataclass(frozen=True, slots=True)
class NextSentence:
    """How likely is it, by the model's next-sentence head, that `sentence` follows `context`?"""

    context: str
    sentence: str


Request = Likelihood | SharedTokens | FillBlank | NextSentence


@dataclass(frozen=True, slots=True)
class Logprobs:
    """Natural-log probabilities, one for each scored token."""

    text: tuple[float, ...]
    context: tuple[float, ...] = ()

    @property
    def total(self) -> float:
        return sum(self.text)

    @property
    def mean(self) -> float:
        return sum(self.text) / len(self.text)


@dataclass(frozen=True, slots=True)
class Unanswered:
    reason: str
    outcome: Outcome = Outcome.FAILED


Answer = Logprobs | Unanswered
