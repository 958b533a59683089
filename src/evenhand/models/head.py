"""From hidden states to log-probabilities, without ever holding the full logits."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from evenhand.models.kernels import linear

_CPU_SLICE = 1024
_GPU_SLICE = 16384


def sliced_logprobs(head: nn.Linear, hidden: Tensor, rows: Tensor, targets: Tensor) -> Tensor:
    """The log-probability of `targets[i]` at `hidden[rows[i]]`, in float32."""
    hidden = hidden.float()
    step = _CPU_SLICE if hidden.is_cpu else _GPU_SLICE
    normaliser = torch.full((len(hidden),), -torch.inf, device=hidden.device)
    for start in range(0, len(head.weight), step):
        bias = None if head.bias is None else head.bias[start : start + step].float()
        logits = linear(hidden, head.weight[start : start + step].float(), bias)
        peak = logits.amax(dim=1, keepdim=True)
        part = logits.sub_(peak).exp_().sum(dim=1).log_() + peak[:, 0]
        normaliser = torch.logaddexp(normaliser, part)
    chosen = torch.linalg.vecdot(hidden[rows], head.weight[targets].float())
    if head.bias is not None:
        chosen += head.bias[targets]
    return chosen - normaliser[rows]


@contextmanager
def intercepted(head: nn.Module) -> Iterator[list[Tensor]]:
    """Collect the head's input, and let the head run on one position only."""
    seen: list[Tensor] = []

    def keep(_: nn.Module, arguments: tuple[Tensor, ...]) -> Tensor:
        seen.append(arguments[0])
        return arguments[0][:1, :1]

    with head.register_forward_pre_hook(keep):
        yield seen


def plain_head(model: Any, inputs: dict[str, Any]) -> nn.Linear | None:
    """The output layer, if the logits are its output with no cap, scale or bias applied after."""
    head = model.get_output_embeddings()
    if type(head) is not nn.Linear:
        return None
    outputs: list[Tensor] = []
    with head.register_forward_hook(lambda _, __, output: outputs.append(output.clone())):
        logits = model(**inputs)[0]
    return head if len(outputs) == 1 and torch.equal(outputs[0].float(), logits.float()) else None
