"""The prefix tree: texts that begin alike share the passes over their beginning.

Nodes are numbered depth first, so a node's descendants are the numbers from its own up to its
`end`. A run of nodes, after the ancestors of its first, makes a pack: one input sequence in which
each node attends to its ancestors alone and has its depth as its position.
"""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import torch
from numpy.typing import NDArray

from evenhand.models.network import Network
from evenhand.models.readings import Read, Reading, Tokens, common_length

ARCHITECTURES = frozenset(
    {
        "cohere", "gemma", "gemma2", "gemma3_text", "gpt2", "gpt_bigcode", "gpt_neox", "gptj",
        "granite", "llama", "mistral", "mixtral", "olmo", "olmo2", "opt", "phi", "phi3", "qwen2",
        "qwen3", "smollm3", "stablelm", "starcoder2",
    }
)  # fmt: skip
"""Model types that honour a 4D mask and given positions. The tests check each one."""

PACK_NODES = 128
LONGEST_TEXT = 512
"""Past this, attention within a pack costs more than sharing saves."""

Nodes = NDArray[np.int64]


class PrefixTree:
    def __init__(self, readings: Sequence[Reading]) -> None:
        self.order = sorted(range(len(readings)), key=lambda index: readings[index].inputs)
        tokens: list[int] = []
        depths: list[int] = []
        parents: list[int] = []
        read_at: list[int] = []
        targets: list[int] = []
        last_nodes, offsets = [], [0]
        path = [-1]
        previous: Tokens = ()
        for index in self.order:
            inputs, first, wanted = readings[index]
            shared = common_length(previous, inputs)
            del path[shared + 1 :]
            path.extend(range(len(tokens), len(tokens) + len(inputs) - shared))
            tokens.extend(inputs[shared:])
            depths.extend(range(shared, len(inputs)))
            parents.extend(path[shared:-1])
            read_at.extend(path[first + 1 : first + 1 + len(wanted)])
            targets.extend(wanted)
            last_nodes.append(path[-1])
            offsets.append(len(targets))
            previous = inputs
        ends = list(range(1, len(tokens) + 1))
        for node in reversed(range(len(tokens))):
            if parents[node] >= 0:
                ends[parents[node]] = max(ends[parents[node]], ends[node])

        self.tokens, self.depths, self.ends = np.array(tokens), np.array(depths), np.array(ends)
        self.parents = parents
        self.read_at, self.targets = np.array(read_at), np.array(targets)
        self.last_nodes, self.offsets = np.array(last_nodes), offsets

    def packs(self, size: int) -> Iterator[tuple[Nodes, int]]:
        """Each pack's nodes, and how many of them are ancestors that an earlier pack has read."""
        start = 0
        while start < len(self.tokens):
            ancestors: list[int] = []
            node = start
            while (node := self.parents[node]) >= 0:
                ancestors.append(node)
            stop = min(start + size - len(ancestors), len(self.tokens))
            yield np.array([*reversed(ancestors), *range(start, stop)]), len(ancestors)
            start = stop


def read_tree(network: Network, readings: Sequence[Reading]) -> Iterator[Read]:
    if not readings:
        return
    tree = PrefixTree(readings)
    longest = int(tree.depths.max()) + 1
    size = min(max(PACK_NODES, 3 * longest), max(network.batch_tokens, longest), len(tree.tokens))
    by_node = np.argsort(tree.read_at, kind="stable")
    sorted_nodes = tree.read_at[by_node]
    values = np.empty(len(by_node))
    packs = tree.packs(size)
    start = finished = 0
    while batch := list(islice(packs, max(1, network.batch_tokens // size))):
        # Only the last pack can be short. Its last node is repeated, unseen by the others.
        nodes = np.stack([np.pad(pack, (0, size - len(pack)), "edge") for pack, _ in batch])
        places = np.concatenate(
            [row * size + np.arange(old, len(pack)) for row, (pack, old) in enumerate(batch)]
        )
        stop = start + len(places)
        due = by_node[slice(*np.searchsorted(sorted_nodes, [start, stop]))]
        if len(due):
            inputs = _pack_inputs(network, tree, nodes)
            values[due] = network.read(inputs, places[tree.read_at[due] - start], tree.targets[due])
        complete = int(np.searchsorted(tree.last_nodes, stop))
        yield [
            (tree.order[at], values[tree.offsets[at] : tree.offsets[at + 1]].tolist())
            for at in range(finished, complete)
        ]
        start, finished = stop, complete


def _pack_inputs(network: Network, tree: PrefixTree, nodes: Nodes) -> dict[str, torch.Tensor]:
    numbers, ends = network.tensor(nodes), network.tensor(tree.ends[nodes])
    sees = (numbers[:, :, None] < ends[:, None, :]).tril_()
    mask = torch.zeros(sees.shape, dtype=network.dtype, device=network.device)
    return {
        "input_ids": network.tensor(tree.tokens[nodes]),
        "position_ids": network.tensor(tree.depths[nodes]),
        "attention_mask": mask.masked_fill_(~sees, torch.finfo(network.dtype).min)[:, None],
    }
