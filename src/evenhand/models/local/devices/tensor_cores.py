"""Float32 products on tensor cores, which take only half precision.

A float32 number is the exact sum of three bfloat16 parts, and the first two hold 17 of its 24 bits.
Products of parts are exact, and are summed in float32. A bfloat16 weight is its own single part.
"""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from evenhand.models.local.devices.cpu import Forward, linear, matrix_of, plain_forwards
from evenhand.models.local.devices.experts import Experts
from evenhand.models.local.loading import placement
from evenhand.models.local.loading.upcast import Upcast

ALL_PARTS = 3
_SPANS = {2: 4096, ALL_PARTS: 2048}
"""The most terms in one sum, by the number of parts.

Tensor cores round each step of a sum towards zero. On an H100 that loses 4e-6 of a sum of 4,096
terms, and 1.4e-5 of one of 14,336, which is several times what two parts lose.
"""
_ALIGNMENT, _WIDE = 8, 1024
"""cuBLAS is five times as slow unless the outputs are a multiple of 8, so a wide layer is cut."""
_FEW_ROWS = 64
"""With fewer, the time goes on reading the weights, and a float32 weight's parts are no smaller."""


def parts_of(matrix: Tensor, count: int) -> Tensor:
    """Each part is the rounded rest of those before it."""
    parts = matrix.new_empty(count, *matrix.shape, dtype=torch.bfloat16)
    parts[0] = matrix
    for at in range(1, count):
        if at == count - 1:  # Subtracts in float32 and rounds, in one kernel.
            torch.sub(matrix, parts[at - 1], out=parts[at])
        else:
            parts[at] = matrix = matrix - parts[at - 1]
    return parts


def affordable_parts(storage: torch.dtype, device: torch.device) -> list[int]:
    """The numbers of parts that would be faster than float32."""
    return [
        count
        for count in (2, ALL_PARTS)
        if (count if storage == torch.bfloat16 else count * (count + 1) // 2)
        <= placement.half_products(device)
    ]


def _product(inputs: Tensor, weight: Tensor, total: Tensor | None) -> Tensor:
    """Added to the total in place, which saves a pass over it."""
    if inputs.is_cpu:  # It has no such kernel. Widening is exact, so the terms are the same.
        product = linear(inputs.float(), weight.float())
        return product if total is None else total.add_(product)
    if total is None:
        return torch.mm(inputs, weight.T, out_dtype=torch.float32)
    return torch.addmm(total, inputs, weight.T, out_dtype=torch.float32, out=total)


class SplitArithmetic:
    """A model's linear layers, with each input in `parts` parts."""

    def __init__(self, model: Any) -> None:
        self.parts = 2
        size = sum(each.numel() for each in model.parameters()) * torch.bfloat16.itemsize
        self.keeps_weights = placement.fits(2 * ALL_PARTS * size, model.device)
        """Whether there is room for the weights' parts. If not, they are split at each use."""
        self.forwards = plain_forwards(model)
        for module in model.modules():
            if (weight := matrix_of(module)) is not None:
                self.forwards[module] = self.product(weight, module.bias)
            elif Experts.can_run(module):
                self.forwards[module] = Experts(module, self.product)

    def product(self, weight: Tensor, bias: Tensor | None) -> Forward:
        weight = weight.stored if isinstance(weight, Upcast) else weight
        if len(weight) < _WIDE or not (odd := len(weight) % _ALIGNMENT):
            return _SplitProduct(self, weight, bias)
        halves = [
            _SplitProduct(self, weight[rows], None if bias is None else bias[rows])
            for rows in (slice(-odd), slice(-odd, None))
        ]
        return lambda inputs: torch.cat([each(inputs) for each in halves], dim=-1)


class _SplitProduct:
    def __init__(self, arithmetic: SplitArithmetic, weight: Tensor, bias: Tensor | None) -> None:
        self._arithmetic, self._weight, self._bias = arithmetic, weight.detach(), bias

    def __call__(self, inputs: Tensor) -> Tensor:
        rows, count = inputs.reshape(-1, inputs.shape[-1]), self._arithmetic.parts
        if len(rows) < _FEW_ROWS and self._weight.dtype == torch.float32:
            return linear(inputs, self._weight, self._bias)
        parts, weights = parts_of(rows, count).unbind(), self._weight_parts(count)
        # A weight's later parts meet only the input's earlier ones: the rest is below the rounding.
        pairs = [(part, each) for at, each in enumerate(weights) for part in parts[: count - at]]
        pairs[:1] = zip(*(each.split(_SPANS[count], dim=1) for each in pairs[0]), strict=True)
        (part, weight), *rest = reversed(pairs)  # The smallest first.
        total = _product(part, weight, None)
        for part, weight in rest:
            _product(part, weight, total)
        if self._bias is not None:
            total += self._bias
        return total.view(*inputs.shape[:-1], -1)

    def _weight_parts(self, count: int) -> Tensor:
        if self._weight.dtype == torch.bfloat16:
            return self._weight[None]
        if self._arithmetic.keeps_weights:
            return self._kept[:count]
        return parts_of(self._weight, count)

    @cached_property
    def _kept(self) -> Tensor:
        """Without parts that are all zero, as in weights that were once in half precision."""
        parts = parts_of(self._weight, ALL_PARTS)
        return parts[: 1 + int(parts[1:].flatten(1).any(dim=1).sum())].clone()
