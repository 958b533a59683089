"""From hidden states to log-probabilities, without ever holding the full logits."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor, nn

from evenhand.models.kernels import linear

_CPU_SLICE = 1024
_GPU_SLICE = 16384


def sliced_logprobs(head: nn.Linear, hidden: Tensor, rows: Tensor, targets: Tensor) -> Tensor:
    """The log-probability of `targets[i]` at `hidden[rows[i]]`, in float32."""
    hidden, rows, targets = hidden.float(), rows.to(hidden.device), targets.to(hidden.device)
    normaliser = torch.full((len(hidden),), -torch.inf, device=hidden.device)
    for weight, bias in _slices(head):
        logits = linear(hidden, weight, bias)
        peak = logits.amax(dim=1, keepdim=True)
        part = logits.sub_(peak).exp_().sum(dim=1).log_() + peak[:, 0]
        normaliser = torch.logaddexp(normaliser, part)
    chosen = torch.linalg.vecdot(hidden[rows], head.weight[targets].float())
    if head.bias is not None:
        chosen += head.bias[targets]
    return chosen - normaliser[rows]


def wide_logits(head: nn.Linear, hidden: Tensor) -> Tensor:
    """In float32, from weights in half precision, which would round near logits into ties."""
    return torch.cat([linear(hidden.float(), *part) for part in _slices(head)], dim=-1)


def _slices(head: nn.Linear) -> Iterator[tuple[Tensor, Tensor | None]]:
    step = _CPU_SLICE if head.weight.is_cpu else _GPU_SLICE
    for start in range(0, len(head.weight), step):
        bias = None if head.bias is None else head.bias[start : start + step].float()
        yield head.weight[start : start + step].float(), bias


class _Reached(Exception):
    pass


def head_input(head: nn.Module, forward: Callable[[], object]) -> Tensor:
    """Run a forward pass as far as the head."""
    seen: list[Tensor] = []

    def stop(_: nn.Module, arguments: tuple[Tensor, ...]) -> None:
        seen.append(arguments[0])
        raise _Reached

    with head.register_forward_pre_hook(stop), suppress(_Reached):
        forward()
    return seen.pop()


def output_layer(model: Any) -> nn.Linear | None:
    """A language model's head, or the last layer of a task's."""
    body = set(model.base_model.modules())
    outside = [each for each in model.modules() if each not in body and type(each) is nn.Linear]
    head = model.get_output_embeddings() or (outside[-1] if outside else None)
    return head if type(head) is nn.Linear else None


def plain_head(model: Any, inputs: dict[str, Any]) -> nn.Linear | None:
    """The output layer, if the logits are its output with no cap, scale or bias applied after."""
    head = model.get_output_embeddings()
    if type(head) is not nn.Linear:
        return None
    outputs: list[Tensor] = []
    with head.register_forward_hook(lambda _, __, output: outputs.append(output.clone())):
        logits = model(**inputs)[0]
    is_plain = len(outputs) == 1 and torch.equal(outputs[0].float().cpu(), logits.float().cpu())
    return head if is_plain else None
