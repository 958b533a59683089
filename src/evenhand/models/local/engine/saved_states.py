"""Branching from a saved state, for models whose layers cannot follow the tree.

Texts that begin alike form a family. Its beginning is read once into the model's own cache, and
each text goes on from a copy of that.
"""

import copy
import inspect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import torch
from transformers import DynamicCache

from evenhand.models.local.engine.batches import padded, padded_batches, padded_tokens, read_padded
from evenhand.models.local.engine.forward import Network
from evenhand.models.local.engine.segments import Read, Segment, Tokens, common_length, read_some

_LEAST_SAVING, _LEAST_SHARE = 24, 0.25
"""The tokens that a family must save, and their share of its own, to pay for a second pass."""
_CPU_ROWS, _GPU_ROWS = 64, 1024
"""A recurrent state is as large for a short text as for a long one."""
_CACHED_BATCHES = 8
"""How many batches' worth of tokens the copies may hold."""

Row = tuple[Segment, int]
"""A text, and its row in a batch."""


def families(texts: Sequence[Tokens]) -> Iterator[tuple[Tokens, Sequence[Tokens]]]:
    """Runs of the sorted texts, each with its beginning. A run grows as long as its saving does."""
    start = 0
    while start < len(texts):
        stop, shared = start + 1, len(texts[start]) - 1
        while stop < len(texts):
            common = min(shared, common_length(texts[start], texts[stop]))
            if common < 2 or common * (stop - start) < shared * (stop - start - 1):
                break
            stop, shared = stop + 1, common
        members = texts[start:stop]
        if shared * (len(members) - 1) >= max(_LEAST_SAVING, _LEAST_SHARE * sum(map(len, members))):
            yield members[0][:shared], members
        start = stop


def read_from_states(network: Network, segments: Sequence[Segment]) -> Iterator[Read]:
    readers: dict[Tokens, list[int]] = defaultdict(list)
    for index, segment in enumerate(segments):
        readers[segment.inputs].append(index)
    # Padding would get into a state, so beginnings go in batches of one length.
    by_length: dict[int, dict[Tokens, list[int]]] = defaultdict(lambda: defaultdict(list))
    for beginning, members in families(sorted(readers)):
        for member in members:
            by_length[len(beginning)][beginning] += readers.pop(member)
    for length, groups in by_length.items():
        waiting, size = (
            iter(groups.items()),
            min(padded_tokens(network) // length, _most_rows(network)),
        )
        while batch := dict(islice(waiting, max(size, 1))):
            yield from _read_families(network, segments, batch)
    alone = [index for indices in readers.values() for index in indices]
    yield from read_some(lambda rest: read_padded(network, rest), segments, alone)


def _most_rows(network: Network) -> int:
    return _CPU_ROWS if network.device.type == "cpu" else network.allowance.of(_GPU_ROWS)


def _read_families(
    network: Network, segments: Sequence[Segment], batch: dict[Tokens, list[int]]
) -> Iterator[Read]:
    shared, saved = len(next(iter(batch))), DynamicCache(config=network.model.config)
    family = {index: at for at, indices in enumerate(batch.values()) for index in indices}
    early = _read(network, list(batch), saved, 0, [(segments[i], at) for i, at in family.items()])
    values = dict(zip(family, early, strict=True))
    endings: dict[tuple[int, Tokens], list[int]] = defaultdict(list)
    for index, at in family.items():
        endings[at, segments[index].inputs[shared:]].append(index)
    distinct, tokens = list(endings), padded_tokens(network)
    most = max(min(_most_rows(network), _CACHED_BATCHES * tokens // shared), 1)
    for rows in padded_batches([len(ending) for _, ending in distinct], tokens, most):
        state, chosen = copy.deepcopy(saved), [distinct[row] for row in rows]
        state.reorder_cache(network.tensor([at for at, _ in chosen]))
        asked = {index: row for row, each in enumerate(chosen) for index in endings[each]}
        # A single token would take the model's path for decoding, which is other code.
        texts = padded([ending for _, ending in chosen], at_least=2)
        late = _read(network, texts, state, shared, [(segments[i], r) for i, r in asked.items()])
        yield [(index, values.pop(index) + own) for index, own in zip(asked, late, strict=True)]


def _read(
    network: Network, rows: list[Tokens], state: Any, start: int, asked: Sequence[Row]
) -> list[list[float]]:
    """Go on from `state`, which holds `start` tokens. Gives each text's values in this stretch."""
    width, places, targets, counts = len(rows[0]), [], [], []
    for (_, first, wanted), row in asked:
        due = range(max(first, start), min(first + len(wanted), start + width))
        places += [row * width + position - start for position in due]
        targets += [wanted[position - first] for position in due]
        counts.append(len(due))
    inputs = {
        "input_ids": network.tensor(rows),
        "attention_mask": torch.ones(len(rows), start + width, dtype=torch.long).to(network.device),
        "cache": state,
        "use_cache": True,
    }
    if "position_ids" in inspect.signature(network.model.forward).parameters:
        inputs["position_ids"] = network.tensor([range(start, start + width)] * len(rows))
    # The pass must fill the state even if nothing is read from it.
    found = iter(np.asarray(network.read(inputs, places or [0], targets or [0])).tolist())
    return [list(islice(found, count)) for count in counts]
