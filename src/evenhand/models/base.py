"""What the runner needs from a model."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from evenhand.requests import Ability, Answer, Request

Answered = list[tuple[int, Answer]]
"""Answers, each with the position of its request."""


@dataclass(frozen=True)
class ModelInfo:
    name: str
    kind: str
    revision: str | None = None
    dtype: str | None = None
    device: str | None = None
    fingerprint: str | None = None
    """Changes whenever an answer could. Without one, answers are never cached."""
    details: Mapping[str, str | int] = field(default_factory=dict)
    system: str | None = None


class Model(ABC):
    info: ModelInfo
    abilities: frozenset[Ability]
    address: str | None = None
    """For a model that can change unseen: where it is, by which an unfinished run knows it."""
    is_paid = False
    is_replay = False
    """Whether it only repeats what a finished run holds."""
    scored_tokens = 0
    """How many tokens a service has read to give likelihoods."""

    @abstractmethod
    def answer(self, requests: Sequence[Request]) -> Iterator[Answered]:
        """Answer every request once, in any order, yielding answers as soon as they are known."""

    def calls(self, request: Request) -> int:
        """How many calls to a service the request takes."""
        return 1
