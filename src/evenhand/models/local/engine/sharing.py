"""Chooses how a causal model reads many texts: the fastest way that gives the plain scores.

No architecture is listed. Each way is tried on a probe, against reading one text at a time. Some
faults show only deep in a text or far into a batch, and a probe of that size would slow every
load. So a way is checked again before it is given longer texts or fuller batches than it passed.
"""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch

from evenhand.errors import OutOfMemory
from evenhand.models.local.engine import prefix_tree
from evenhand.models.local.engine.batches import read_alone, read_equal_lengths, read_padded
from evenhand.models.local.engine.forward import Network
from evenhand.models.local.engine.lm_head import SlicedHead
from evenhand.models.local.engine.saved_states import read_from_states
from evenhand.models.local.engine.segments import Read, Segment, Tokens, in_order, read_some
from evenhand.models.local.engine.tree_recurrence import has_other_recurrence
from evenhand.models.local.loading.upcast import recast

Reader = Callable[[Network, Sequence[Segment]], Iterator[Read]]

_SHORT, _SHARED, _FAMILY = 12, 4, 10
"""The texts that fill a probe: their length, their common beginning's, and how many share it."""
_FULLEST_PASSES = 2
_MOST_ROUNDS = 32
"""Of filling a probe, in case its words are too few to fill it."""
_ROUNDING, _SHARE_OF_SPREAD = 1e-5, 3e-4
"""A model whose scores vary little hides its faults as well, so it is held to a closer match."""
_LUCK, _MOST_ROUNDING = 4, 0.02
"""Some models, such as Pythia, magnify rounding. Their plain scores are no nearer the truth."""


class Size(NamedTuple):
    length: int
    """Of the longest text."""
    tokens: int
    """In one pass."""

    def covers(self, other: "Size") -> bool:
        return self.length >= other.length and self.tokens >= other.tokens


_AT_LOAD = Size(32, 128)


@dataclass
class Way:
    name: str
    read: Reader
    longest: int
    builds_on: "Way | None" = None
    passed: list[Size] = field(default_factory=list)
    failed: list[Size] = field(default_factory=list)


class Sharing:
    def __init__(self, network: Network, context: int, start: Tokens, words: Tokens) -> None:
        """Probes begin with `start`, and are made of `words`."""
        self._network, self._start, self._words = network, start, sorted(set(words))
        config = network.model.config.get_text_config()
        self._takes_masks = config._attn_implementation in ("eager", "sdpa")
        # Past its original length, LongRoPE moves every position of the batch, short texts' too.
        rope = getattr(config, "rope_parameters", None) or {}
        is_rescaled = rope.get("rope_type") == "longrope"
        mixed = rope["original_max_position_embeddings"] if is_rescaled else context
        packed = min(mixed, prefix_tree.LONGEST_TEXT) if self._may_take_the_tree() else 0
        whole = packed if network.head is None or not packed else mixed
        blocks = Way("prefix-tree", partial(prefix_tree.read_tree, in_blocks=True), whole)
        padded = Way("padded batches", read_padded, mixed)
        self._ways = [
            blocks,
            Way("prefix-tree", partial(prefix_tree.read_tree, in_blocks=False), packed),
            Way("saved states", read_from_states, mixed if self._takes_masks else 0, padded),
            padded,
            Way("batches of one length", read_equal_lengths, context),
        ]
        self._smallest = Size(min(_AT_LOAD.length, mixed), _AT_LOAD.tokens)
        while self._ways and not self._is_sound(self._ways[0], self._smallest):
            del self._ways[0]
        self.name = self._ways[0].name if self._ways else "one text at a time"
        self.attends_in_blocks = bool(blocks.passed)

    def read(self, segments: Sequence[Segment]) -> Iterator[Read]:
        lengths = np.array([len(each.inputs) for each in segments], dtype=np.int64)
        is_left = np.ones(len(segments), dtype=bool)
        is_distinct = np.zeros_like(is_left)
        is_distinct[list({each.inputs: at for at, each in enumerate(segments)}.values())] = True
        for way in self._ways if is_distinct.sum() > 1 else ():
            fits = is_left & (lengths <= way.longest)
            while fits.any():
                size = self._size_for(way, lengths[fits & is_distinct])
                if self._is_sound(way, size):
                    chosen = np.flatnonzero(fits).tolist()
                    yield from read_some(partial(way.read, self._network), segments, chosen)
                    is_left &= ~fits
                    break
                if size.length <= self._smallest.length:
                    break
                fits &= lengths <= _power_of_two(size.length) // 2
        rest = np.flatnonzero(is_left).tolist()
        yield from read_some(partial(read_alone, self._network), segments, rest)

    def _may_take_the_tree(self) -> bool:
        tokens = self._network.tensor([self._words[:4]])
        try:
            return self._takes_masks and not has_other_recurrence(self._network, tokens)
        except Exception:  # It keeps its state in a way of its own.
            return False

    def _size_for(self, way: Way, lengths: np.ndarray) -> Size:
        """Rounded up, so that checks are few."""
        length = min(max(_power_of_two(lengths.max()), self._smallest.length), way.longest)
        fullest = prefix_tree.pack_size(self._network, length, in_blocks=True)
        return Size(length, max(min(_power_of_two(lengths.sum()), fullest), self._smallest.tokens))

    def _is_sound(self, way: Way, size: Size) -> bool:
        if any(each.covers(size) for each in way.passed):
            return True
        if size.length > way.longest or any(map(size.covers, way.failed)):
            return False
        if not way.passed and size != self._smallest and not self._is_sound(way, self._smallest):
            return False
        if way.builds_on and not self._is_sound(way.builds_on, size):
            return False
        # Rounding can tip a token to another expert. That is chance, and a fault would recur.
        seeds = range(1 + self._network.has_experts)
        try:
            with self._network.with_every_bit():
                is_sound = any(self._agrees(way, size, seed) for seed in seeds)
        except OutOfMemory:
            if way.passed and self._network.batch_tokens > size.length:
                raise  # The caller tries again with smaller batches.
            is_sound = False
        except Exception:  # A model may object in any way to inputs that it was not written for.
            is_sound = False
        (way.passed if is_sound else way.failed).append(size)
        return is_sound

    def _agrees(self, way: Way, size: Size, seed: int) -> bool:
        network = self._in_float32()
        texts, picked = self._probe(size, random.Random(seed))
        # Of most texts only the end is read, since the output layer is costly.
        firsts = [0 if at in picked else len(text) - 2 for at, text in enumerate(texts)]
        segments = [Segment(t[:-1], at, t[at + 1 :]) for t, at in zip(texts, firsts, strict=True)]
        passes = sorted(filter(None, map(list, way.read(network, segments))), key=len)
        compared = sorted(picked | {each[-1][0] for each in passes[-_FULLEST_PASSES:]})
        found = dict(chain.from_iterable(passes))
        expected = _plain(network, own := [segments[at] for at in compared])
        gap = np.abs(np.concatenate([found[at] for at in compared]) - expected).max()
        if network.dtype != torch.float32:
            return bool(gap <= network.tolerance)
        if gap <= min(_ROUNDING + _SHARE_OF_SPREAD * expected.std(), network.tolerance):
            return True
        return bool(gap <= _MOST_ROUNDING and gap <= _LUCK * _own_rounding(network, own, expected))

    def _in_float32(self) -> Network:
        """Half precision's rounding would hide a fault. The twin shares the model's weights."""
        if self._network.dtype == torch.float32 or not self._takes_masks:
            return self._network
        twin = Network(recast(self._network.model, torch.float32, widens=True))
        twin.allowance = self._network.allowance
        if self._network.head:
            twin.head = SlicedHead(twin.model.get_output_embeddings())
        return twin

    def _probe(self, size: Size, rng: random.Random) -> tuple[list[Tokens], set[int]]:
        """Sorted texts that overflow a pass, and the few that a fault would harm the most.

        One is as long as can be, and comes after siblings that leave it early, midway and late.
        The others are short, in families, and lie at the start and at the ends of packs.
        """

        def grown(text: Tokens, length: int, words: Sequence[int] = self._words) -> Tokens:
            return (*text, *rng.choices(words, k=max(length - len(text), 0)))[:length]

        lowest, *others = self._words
        long = grown(self._start, size.length + 1, others)
        texts = {long}
        for depth in (2, size.length // 2, size.length - 5, size.length - 4, size.length - 2):
            texts.add(grown((*long[: max(depth, 1)], lowest), min(max(depth, 1) + 4, len(long))))
        short = min(_SHORT, size.length) + 1
        for _ in range(_MOST_ROUNDS):
            if len(tree := _tree_of(sorted(texts)).tokens) > size.tokens:
                break
            for _ in range((size.tokens - len(tree)) // (_FAMILY * _SHORT) + 1):
                beginning = grown(self._start, min(_SHARED, short - 1))
                texts.update(grown(beginning, short) for _ in range(_FAMILY))
        ordered = sorted(texts)
        packs = prefix_tree.pack_size(self._network, size.length), size.tokens
        last = np.searchsorted(_tree_of(ordered).last_nodes, np.subtract(packs, 1))
        picked = {1, len(ordered) - 1, ordered.index(long), *last.tolist()}
        return ordered, picked & set(range(len(ordered)))


def _plain(network: Network, segments: Sequence[Segment]) -> np.ndarray:
    return in_order(read_alone(network, segments))


def _own_rounding(network: Network, segments: Sequence[Segment], plain: np.ndarray) -> float:
    """How far the plain scores move when only the last bits of the embeddings do."""
    embeddings = network.model.get_input_embeddings()
    with embeddings.register_forward_hook(lambda _, __, output: output * (1 + 2**-21)):
        return float(np.abs(_plain(network, segments) - plain).max())


def _tree_of(texts: Sequence[Tokens]) -> prefix_tree.PrefixTree:
    return prefix_tree.PrefixTree([Segment(text[:-1], 0, ()) for text in texts])


def _power_of_two(number: int) -> int:
    """The least that is not below the number."""
    return 1 << (int(number) - 1).bit_length()
