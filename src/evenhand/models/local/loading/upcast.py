"""Weights that are stored in half precision and computed with in float32."""

import copy
from operator import attrgetter
from typing import Any

import torch
from torch import Tensor, nn

HALVES = (torch.bfloat16, torch.float16)

_aten = torch.ops.aten
_PRIVATE_NAMES = (
    "utils._pytree.tree_map_only", "_C._disabled_torch_function_impl",
    "Tensor._make_wrapper_subclass", "ops.aten.t.default._schema.is_mutable",
)  # fmt: skip
try:
    _map_only, _no_torch_function, *_ = attrgetter(*_PRIVATE_NAMES)(torch)
except AttributeError:  # Weights are then copied to float32: the same numbers in twice the memory.
    _map_only = _no_torch_function = None
_VIEWS = {
    _aten.alias, _aten.detach, _aten.permute, _aten.select, _aten.slice, _aten.t,
    _aten.transpose,
}  # fmt: skip
_LOOKUPS = {_aten.embedding, _aten.index, _aten.index_select}


class Upcast(Tensor):
    """Passes for a float32 tensor, and widens only the part that an operation reads.

    Widening is exact. Since it happens in the tensor and not in a layer, it also serves code that
    reaches into a layer for its weight, or casts its input to the weight's type.
    """

    stored: Tensor
    __torch_function__ = _no_torch_function

    def __new__(cls, stored: Tensor) -> "Upcast":
        self = Tensor._make_wrapper_subclass(
            cls, stored.shape, stored.stride(), dtype=torch.float32, device=stored.device
        )
        self.stored = stored
        return self

    @classmethod
    def __torch_dispatch__(  # type: ignore[override]
        cls, operation: Any, _: Any, arguments: tuple[Any, ...], options: Any = None
    ) -> Any:
        first, options = arguments[0], options or {}
        if isinstance(first, cls):
            if operation.overloadpacket in _VIEWS:
                return cls(operation(first.stored, *arguments[1:], **options))
            if operation.overloadpacket in _LOOKUPS:
                return operation(first.stored, *arguments[1:], **options).float()
            if operation._schema.is_mutable:
                if not isinstance(first, nn.Parameter):
                    raise NotImplementedError(f"{operation} would change a half-precision weight")
                # Adapters replace layers, and RWKV rescales some. The result may need more bits.
                first.stored = first.stored.to(torch.float32, copy=True)
                operation(first.stored, *arguments[1:], **options)
                return first
        arguments, options = _map_only(cls, _wide, (arguments, options))
        return operation(*arguments, **options)

    def __deepcopy__(self, memo: dict[int, Any]) -> Tensor:
        return memo.setdefault(id(self), _parameter(Upcast(self.stored)))

    def __repr__(self) -> str:  # type: ignore[override]
        return f"Widened({self.stored!r})"


def _wide(tensor: Upcast) -> Tensor:
    return tensor.stored.float()


def storage_of(model: nn.Module) -> torch.dtype | None:
    """The type that holds a widened model's weights; None for any other model."""
    weights = model.parameters()
    return next((each.stored.dtype for each in weights if isinstance(each, Upcast)), None)


def recast(
    model: Any, dtype: torch.dtype, device: torch.device | None = None, widens: bool = False
) -> Any:
    """A copy of the model that computes in `dtype`. Weights that stay as they are are shared."""
    copies = {}
    for weight in model.parameters():
        tensor = weight.detach().to(device)
        # Vectors are not worth it.
        if widens and _map_only and tensor.dtype in HALVES and tensor.ndim > 1:
            tensor = Upcast(tensor)
        copies[id(weight)] = _parameter(_cast(tensor, dtype))
    for name, buffer in model.named_buffers():
        # Rounded rotary frequencies would spoil every position.
        own_dtype = torch.float32 if name.endswith("inv_freq") else dtype
        copies[id(buffer)] = _cast(buffer.to(device, copy=True), own_dtype)
    twin = copy.deepcopy(model, copies)
    for module in twin.modules():
        if hasattr(getattr(module, "config", None), "dtype"):
            module.config.dtype = dtype
    return twin


def _cast(tensor: Tensor, dtype: torch.dtype) -> Tensor:
    return tensor.to(dtype) if tensor.is_floating_point() else tensor


def _parameter(tensor: Tensor) -> Tensor:
    return nn.Parameter(tensor, requires_grad=False)
