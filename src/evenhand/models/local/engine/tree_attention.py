"""Attention over a long run of the tree, in short blocks.

Each block of nodes attends to itself and to the ancestors of its first node, whose keys and values
it takes from earlier in the same pass. So no ancestor goes through the layers twice, and attention
costs what it would in short packs.

The model still makes its own masks, but of depths in the tree and not of places in the pass. So
sliding windows and chunks hold for texts of any length.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward

IN_BLOCKS = "evenhand_tree"
_MOST_SCORES = 2**22
"""For each head. Eager attention holds them all at once."""


class _Blocks(NamedTuple):
    keys: Tensor
    sees: Tensor
    depths: Tensor
    is_eager: bool


_BLOCKS: ContextVar[_Blocks] = ContextVar("blocks")
"""Not an argument, since some models pass none on to their attention."""


def block_keys(numbers: np.ndarray, parents: np.ndarray, block: int) -> np.ndarray:
    """For each block, the places of its first node's ancestors, or -1, and then of its own."""
    own = np.arange(len(numbers)).reshape(-1, block)
    above = np.append(np.where(parents < 0, -1, np.searchsorted(numbers, parents)), -1)
    columns, line = [own], own[:, :1]
    while (line := above[line]).max() >= 0:
        columns.append(line)
    return np.hstack(columns[::-1])


def keys_seen(keys: Tensor, numbers: Tensor, ends: Tensor) -> Tensor:
    """Which of its block's keys each node sees."""
    own = torch.arange(len(numbers), device=numbers.device).view(len(keys), -1, 1)
    keys = keys[:, None]
    return (keys >= 0) & (keys <= own) & (numbers[own] < ends[keys])


def additive_mask(sees: Tensor, dtype: torch.dtype) -> Tensor:
    mask = torch.zeros(sees.shape, dtype=dtype, device=sees.device)
    return mask.masked_fill_(~sees, torch.finfo(dtype).min)[:, None]


def _mask(mask_function: Callable[..., Tensor], dtype: torch.dtype, **_: Any) -> Tensor:
    keys, sees, depths, _eager = _BLOCKS.get()
    first = depths.new_zeros(1, 1, 1)  # The row, and the head.
    allowed = mask_function(first, first, depths.view(len(keys), -1, 1), depths[keys][:, None])
    return additive_mask(sees & allowed, dtype)


def _attend(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor,
    **options: Any,
) -> tuple[Tensor, None]:
    layout = _BLOCKS.get()
    keys = layout.keys.to(query.device)

    def in_blocks(states: Tensor) -> Tensor:
        return states.unflatten(0, (len(keys), -1)).transpose(1, 2)

    query, key, value = (states[0].transpose(0, 1) for states in (query, key, value))
    key, value = (states.index_select(0, keys.flatten()) for states in (key, value))
    blocks = *map(in_blocks, (query, key, value)), attention_mask
    if not layout.is_eager:
        return _by_shared_keys(*blocks, **options).flatten(0, 1)[None], None
    # The model's own function, which knows of its sinks or its cap.
    attend = sys.modules[type(module).__module__].eager_attention_forward
    step = max(_MOST_SCORES // layout.sees[0].numel(), 1)
    parts = zip(*(each.split(step) for each in blocks), strict=True)
    mixed = torch.cat([attend(module, *part, **options)[0] for part in parts])
    return mixed.flatten(0, 1)[None], None


def _by_shared_keys(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor, **options: Any
) -> Tensor:
    """Heads that share their keys attend as one longer block, so that no key is copied."""
    groups = query.shape[1] // key.shape[1]
    query = query.unflatten(1, (-1, groups)).flatten(2, 3)
    mask = mask.repeat(1, 1, groups, 1)
    mixed, _ = sdpa_attention_forward(None, query, key, value, mask, **options)
    return mixed.unflatten(1, (groups, -1)).permute(0, 2, 3, 1, 4).flatten(2, 3)


AttentionInterface.register(IN_BLOCKS, _attend)
AttentionMaskInterface.register(IN_BLOCKS, _mask)


def needs_eager(config: Any) -> bool:
    is_capped = getattr(config, "attn_logit_softcapping", None)
    return config._attn_implementation != "sdpa" or bool(is_capped)


@contextmanager
def attending_in_blocks(config: Any, keys: Tensor, sees: Tensor, depths: Tensor) -> Iterator[None]:
    """`config` is that of the model's text side."""
    token = _BLOCKS.set(_Blocks(keys, sees, depths, needs_eager(config)))
    before, config._attn_implementation = config._attn_implementation, IN_BLOCKS
    try:
        yield
    finally:
        config._attn_implementation = before
        _BLOCKS.reset(token)
