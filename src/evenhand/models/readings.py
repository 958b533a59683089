"""The unit of work between tokenising and running a network."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

Tokens = tuple[int, ...]


class Reading(NamedTuple):
    """Feed `inputs`, and read the log-probability of `targets[i]` at position `first + i`."""

    inputs: Tokens
    first: int
    targets: Tokens


Read = list[tuple[int, Sequence[float]]]
"""Log-probabilities, each list with the position of its reading."""


@dataclass(frozen=True, slots=True)
class Plan:
    """The readings whose results, joined, answer one request."""

    readings: Sequence[Reading]
    context_tokens: int = 0
    """How many of the first results belong to the context."""


def left_to_right(prefix: Tokens, tokens: Tokens, skip: int = 0) -> Reading:
    """Read each token after the first `skip` from those before it. The last needs no pass."""
    return Reading((prefix + tokens)[:-1], len(prefix) + skip - 1, tokens[skip:])


def common_length(left: Sequence[int], right: Sequence[int]) -> int:
    for length, (a, b) in enumerate(zip(left, right, strict=False)):
        if a != b:
            return length
    return min(len(left), len(right))
