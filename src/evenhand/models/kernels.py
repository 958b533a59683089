"""Faster CPU kernels for the same float32 arithmetic."""

import platform
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

# PyTorch multiplies float32 matrices with MKL, which leaves AMD's widest instructions unused.
_HAS_ONEDNN = (
    platform.machine().lower() in ("x86_64", "amd64")
    and torch.backends.mkldnn.is_available()
    and hasattr(torch.ops.mkldnn, "_linear_pointwise")
)


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if not (_HAS_ONEDNN and inputs.is_cpu and inputs.dtype == weight.dtype == torch.float32):
        return nn.functional.linear(inputs, weight, bias)
    if torch.is_grad_enabled():
        return _LinearWithGradient.apply(inputs, weight, bias)
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")


class _LinearWithGradient(torch.autograd.Function):
    """oneDNN's product has no gradient of its own, but the gradient is two more such products."""

    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.save_for_backward(inputs, weight)
        return linear(inputs, weight, bias)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        (inputs, weight), (gradient,) = context.saved_tensors, gradients
        rows = gradient.reshape(-1, len(weight))
        of_weight = linear(rows.T.contiguous(), inputs.reshape(len(rows), -1).T)
        of_bias = rows.sum(dim=0) if context.needs_input_grad[2] else None
        return linear(rows, weight.T).reshape(inputs.shape), of_weight, of_bias


@contextmanager
def fast_kernels(model: Any) -> Iterator[None]:
    """Swap the kernels in for the duration, leaving the model as it was."""
    swapped = []
    try:
        for module in model.modules():
            if type(module) is nn.Linear:
                forward = partial(linear, weight=module.weight, bias=module.bias)
            elif type(module) is Conv1D:
                forward = partial(linear, weight=module.weight.T, bias=module.bias)
            elif type(module) is NewGELUActivation:  # The same formula, in one step and not eight.
                forward = partial(nn.functional.gelu, approximate="tanh")
            else:
                continue
            swapped.append(module)
            vars(module)["forward"] = forward
        yield
    finally:
        for module in swapped:
            vars(module).pop("forward", None)
