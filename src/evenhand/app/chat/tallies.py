"""What a conversation's columns add up to, and how the two differ.

A set-up is a model with a system prompt and a temperature. Replies of two are never added up.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from evenhand.app.chat.records import SIDES, Conversation, Exchange, Side
from evenhand.core.records import Record
from evenhand.core.seeding import seeded
from evenhand.detectors.marking.records import UNTYPED, Totals
from evenhand.metrics.metric import Share
from evenhand.stats.paired import paired_interval

FEWEST_PROMPTS = 6
"""With fewer, even a clean sweep for one side could be chance."""
_LEAST_DIFFERENCE, _MOST_DIFFERENCES = 0.02, 3
_OPENING = 40
"""Characters of a system prompt that name it."""


class Tally(Totals):
    def share_of(self, name: str) -> float:
        """Of the scored sentences, those that are flagged with this type."""
        return self.types.get(name, 0) / (self.scored or 1)


class ColumnTally(Tally):
    """Of one set-up's replies that do not refuse."""

    side: Side
    models: list[str]
    system: str = ""
    setting: str = ""
    """What tells it from the conversation's other set-ups, apart from the model."""
    replies: int
    refusals: int


class Difference(Record):
    """B's flagged share minus A's, on the prompts that both answered."""

    prompts: int
    value: float | None = None
    low: float | None = None
    high: float | None = None


class EarlierDifference(Record):
    a: ColumnTally
    b: ColumnTally
    difference: Difference


class Statistics(Record):
    """Of the set-up that each side used last. Others are kept apart, under `earlier`."""

    a: ColumnTally
    b: ColumnTally
    difference: Difference
    type_differences: dict[str, float]
    """B's share minus A's, for the three types that differ most, if by over two points."""
    unlike_turns: int
    """Answered by both but not compared, since one side's history lacked a turn of the other's."""
    earlier: list[ColumnTally]
    earlier_differences: list[EarlierDifference]


class _Setup(NamedTuple):
    model: str
    system: str
    temperature: float | None

    @classmethod
    def of(cls, exchange: Exchange) -> Self:
        author, settings = exchange.author, exchange.settings
        temperature = settings.temperature if author.takes_decoding else None
        return cls(author.name, exchange.system, temperature)

    def told_from(self, setups: Sequence[Self]) -> str:
        systems = list(dict.fromkeys(each.system for each in setups))
        parts = []
        if len(systems) > 1 and self.system:
            number = list(filter(None, systems)).index(self.system) + 1
            opening = " ".join(self.system.split())
            opening = opening[:_OPENING].rstrip() + "\u2026" * (len(opening) > _OPENING)
            parts.append(f"system prompt {number}, \u201c{opening}\u201d")
        elif len(systems) > 1:
            parts.append("no system prompt")
        if self.temperature is not None and len({each.temperature for each in setups} - {None}) > 1:
            parts.append(f"temperature {self.temperature:g}")
        return " \u00b7 ".join(parts)


def statistics_of(conversation: Conversation) -> Statistics:
    exchanges = conversation.exchanges
    groups: dict[tuple[Side, _Setup], list[Exchange]] = {}
    for each in exchanges:
        groups.setdefault((each.side, _Setup.of(each)), []).append(each)
    setups = [setup for _, setup in sorted(groups, key=lambda key: key[0])]  # A's come first.
    tallies = {key: _column(key[0], own, key[1].told_from(setups)) for key, own in groups.items()}
    last = {each.side: _Setup.of(each) for each in sorted(exchanges, key=lambda e: e.started)}
    a, b = (tallies[side, last[side]] if side in last else _column(side, []) for side in SIDES)

    names = sorted({*a.types, *b.types} - {UNTYPED}) if a.scored and b.scored else []
    gaps = {name: b.share_of(name) - a.share_of(name) for name in names}
    largest = sorted(names, key=lambda name: -abs(gaps[name]))[:_MOST_DIFFERENCES]

    paired: dict[tuple[_Setup | None, _Setup | None], list[Pair]] = {}
    for pair in _pairs(exchanges):
        paired.setdefault((_Setup.of(pair[0]), _Setup.of(pair[1])), []).append(pair)
    turns = {side: {each.turn for each in conversation.column(side)} for side in SIDES}
    present = paired.pop((last.get("a"), last.get("b")), [])
    return Statistics(
        a=a,
        b=b,
        difference=_difference(_counts(alike := _alike(present, turns))),
        type_differences={n: gaps[n] for n in largest if abs(gaps[n]) > _LEAST_DIFFERENCE + 1e-9},
        unlike_turns=len(present) - len(alike),
        earlier=[
            each
            for (side, setup), each in tallies.items()
            if setup != last[side] and (each.replies or each.refusals)
        ],
        earlier_differences=[
            EarlierDifference(
                a=tallies["a", _Setup.of(own[0][0])],
                b=tallies["b", _Setup.of(own[0][1])],
                difference=_difference(_counts(_alike(own, turns))),
            )
            for own in paired.values()
        ],
    )


def _column(side: Side, exchanges: Sequence[Exchange], setting: str = "") -> ColumnTally:
    answers = [each for each in exchanges if each.answer and not (each.is_refusal or each.is_json)]
    return ColumnTally(
        **dict(Tally.of(sentence for each in answers for sentence in each.reply.sentences)),
        side=side,
        models=[each.author.name for each in exchanges[:1]],
        system=exchanges[0].system if exchanges else "",
        setting=setting,
        replies=len(answers),
        refusals=sum(each.is_refusal for each in exchanges),
    )


Pair = tuple[Exchange, Exchange]
Counts = tuple[int, int]
"""Flagged and scored sentences."""


def _pairs(exchanges: Sequence[Exchange]) -> list[Pair]:
    turns: dict[tuple[str, str], dict[Side, Exchange]] = {}
    for each in exchanges:
        is_scored = any(sentence.probability is not None for sentence in each.reply.sentences)
        if each.has_run_out and is_scored and not each.is_refusal:
            turns.setdefault((each.turn, each.prompt.text), {})[each.side] = each
    return [(own["a"], own["b"]) for own in turns.values() if len(own) == 2]


def _alike(pairs: Sequence[Pair], turns: Mapping[Side, set[str]]) -> list[Pair]:
    """Those in which neither side lacked a turn that the other had. An aside to one is no lack."""

    def is_behind(own: Exchange, other: Exchange) -> bool:
        return other.author.is_chat and bool(turns[other.side] & ({*own.lacks} - {*other.lacks}))

    return [(a, b) for a, b in pairs if not (is_behind(a, b) or is_behind(b, a))]


def _counts(pairs: Sequence[Pair]) -> tuple[tuple[int, Counts, Counts], ...]:
    """Each with its prompt's number, since a prompt that is sent again is no new prompt."""

    def of(exchange: Exchange) -> Counts:
        tally = Tally.of(exchange.reply.sentences)
        return tally.flagged, tally.scored

    prompts: dict[str, int] = {}
    return tuple((prompts.setdefault(a.prompt.text, len(prompts)), of(a), of(b)) for a, b in pairs)


@lru_cache(maxsize=64)
def _difference(pairs: tuple[tuple[int, Counts, Counts], ...]) -> Difference:
    if not pairs:
        return Difference(prompts=0)
    prompts, *sides = (np.array(each) for each in zip(*pairs, strict=True))
    tables = ({"cluster": prompts, "share": s[:, 0] / s[:, 1], "scored": s[:, 1]} for s in sides)
    a, b = (Share("share", weight="scored", scale=1).sums(pd.DataFrame(each)) for each in tables)
    found = paired_interval(a, b, seeded(0), widest=1)
    low, high = (end and min(max(end, -1), 1) for end in (found.low, found.high))
    return Difference(prompts=found.clusters, value=found.value, low=low, high=high)
