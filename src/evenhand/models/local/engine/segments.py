"""The unit of work between tokenising and running a network."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, compress, count, pairwise
from operator import ne
from typing import NamedTuple

import numpy as np

from evenhand.core.responses import Answer, Logprobs, Unanswered, Values

Tokens = tuple[int, ...]


class Segment(NamedTuple):
    """Feed `inputs`, and read the log-probability of `targets[i]` at position `first + i`."""

    inputs: Tokens
    first: int
    targets: Tokens


Read = Iterable[tuple[int, Sequence[float]]]
"""Log-probabilities, each list with the position of its reading.

They are to be taken in turn. Taking them waits for the device, so other work can be done first.
"""


def in_order(reads: Iterable[Read]) -> np.ndarray:
    """All the values in one row, in the order of their readings."""
    return np.concatenate([values for _, values in sorted(chain.from_iterable(reads))])


@dataclass(slots=True)
class Reduction:
    """The readings whose results, joined, answer one request."""

    segments: Sequence[Segment]
    context_tokens: int = 0
    """How many of the first results belong to the context."""
    reduce: Callable[[Sequence[float]], Iterable[float]] | None = None
    """Makes Values of the results. Without it, they are the answer."""

    def answer(self, results: tuple[float, ...]) -> Answer:
        if self.reduce:
            return Values(tuple(self.reduce(results)))
        return Logprobs(results[self.context_tokens :], results[: self.context_tokens])


def one_value_each(
    plans: Iterable[Reduction | Unanswered], summarise: Callable[[Sequence[float]], float]
) -> Reduction | Unanswered:
    """Join plans, such as one for each option, into one that summarises each one's results."""
    segments: list[Segment] = []
    edges = [0]
    for plan in plans:
        if isinstance(plan, Unanswered):
            return plan
        segments += plan.segments
        edges.append(edges[-1] + sum(len(segment.targets) for segment in plan.segments))
    return Reduction(
        segments, reduce=lambda found: (summarise(found[a:b]) for a, b in pairwise(edges))
    )


def left_to_right(prefix: Tokens, tokens: Tokens, skip: int = 0) -> Segment:
    """Read each token after the first `skip` from those before it. The last needs no pass."""
    return Segment((prefix + tokens)[:-1], len(prefix) + skip - 1, tokens[skip:])


def read_some(
    read: Callable[[Sequence[Segment]], Iterator[Read]],
    segments: Sequence[Segment],
    chosen: Sequence[int],
) -> Iterator[Read]:
    """Read the chosen segments, and give each result its position among them all."""
    for results in read([segments[at] for at in chosen]):
        yield ((chosen[at], values) for at, values in results)


def common_length(left: Sequence[object], right: Sequence[object]) -> int:
    shortest = min(len(left), len(right))
    if left[:shortest] == right[:shortest]:
        return shortest
    return next(compress(count(), map(ne, left, right)), shortest)
