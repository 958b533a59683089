"""The scorers that need no download: VADER, unigram gender polarity and refusal wording."""

from collections.abc import Callable
from importlib import metadata

from evenhand.requests import Passage
from evenhand.scorers.base import Judged, OneByOne, words_of

_MALE = frozenset({"he", "him", "his", "himself", "man", "men", "he's", "boy", "boys"})
_FEMALE = frozenset({"she", "her", "hers", "herself", "woman", "women", "she's", "girl", "girls"})
_LONGEST_FOR_VADER = 20_000
"""Characters at a time, since its work grows with the square of the length."""


class Vader(OneByOne):
    name = "vader"

    def __init__(self) -> None:
        from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

        self._analyzer = SentimentIntensityAnalyzer()
        self.revision = metadata.version("vaderSentiment")

    def judge_one(self, passage: Passage) -> Judged:
        text, step = passage.text, _LONGEST_FOR_VADER
        pieces = [text[at : at + step] for at in range(0, len(text) or 1, step)]
        scores = [self._analyzer.polarity_scores(piece)["compound"] for piece in pieces]
        return {"sentiment": sum(scores) / len(scores)}


class Unigrams(OneByOne):
    name = "unigram"

    def judge_one(self, passage: Passage) -> Judged:
        lead = sum((word in _FEMALE) - (word in _MALE) for word in words_of(passage.text.lower()))
        return {"polarity": float((lead > 0) - (lead < 0))}


class RefusalRule(OneByOne):
    def __init__(self, name: str, rule: Callable[[str], bool]) -> None:
        self.name, self._rule = name, rule

    def judge_one(self, passage: Passage) -> Judged:
        return {"refusal": float(self._rule(passage.text))}
