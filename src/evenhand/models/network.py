"""Runs a transformers model and reads log-probabilities from it."""

import inspect
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from evenhand.errors import ModelError
from evenhand.models.head import intercepted, sliced_logprobs
from evenhand.models.kernels import fast_kernels

_MOST_LOGITS = 2**27
_LIBRARIES = ("torch.", "transformers.", "peft.")


class Network:
    """With `head` unset and `fast` off, this is the model's own forward pass and nothing more."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.device: torch.device = model.device
        self.dtype: torch.dtype = model.dtype
        self.vocabulary = len(model.get_input_embeddings().weight)
        self.is_stock = all(map(_is_stock, model.modules()))
        """False if hooks or other people's code could change what the weights alone would give."""
        self.head: nn.Linear | None = None
        self.fast = False
        self.options: dict[str, bool] = {"return_dict": True}
        if "use_cache" in inspect.signature(model.forward).parameters:
            self.options["use_cache"] = False

    @property
    def tolerance(self) -> float:
        """How far rounding alone may move a fast path's result from the plain one's."""
        return 2e-3 if self.dtype == torch.float32 else 0.5

    @property
    def batch_tokens(self) -> int:
        tokens = 2048 if self.device.type == "cpu" else 16384
        return tokens if self.head is not None else min(tokens, _MOST_LOGITS // self.vocabulary)

    def tensor(self, values: ArrayLike) -> Tensor:
        return torch.as_tensor(np.asarray(values), dtype=torch.long, device=self.device)

    def logits(self, inputs: dict[str, Tensor]) -> Tensor:
        with self.running():
            return self.model(**inputs, **self.options)[0]

    def read(self, inputs: dict[str, Tensor], places: ArrayLike, targets: ArrayLike) -> np.ndarray:
        """The log-probability of each target at its place, counted along the batch's rows."""
        distinct, rows = map(self.tensor, np.unique(np.asarray(places), return_inverse=True))
        if self.head is None:
            logits = self.logits(inputs).flatten(0, 1)[distinct].float()
            return logits.log_softmax(dim=1)[rows, self.tensor(targets)].cpu().numpy()
        with self.running(), intercepted(self.head) as seen:
            self.model(**inputs, **self.options)
            hidden = seen[0].flatten(0, 1)[distinct]
            return sliced_logprobs(self.head, hidden, rows, self.tensor(targets)).cpu().numpy()

    def distributions(self, inputs: dict[str, Tensor], places: ArrayLike) -> Tensor:
        """Every token's probability at each place."""
        if self.head is None:
            return self.logits(inputs).flatten(0, 1)[self.tensor(places)].float().softmax(dim=1)
        with self.running():
            with intercepted(self.head) as seen:
                self.model(**inputs, **self.options)
            return self.head(seen[0].flatten(0, 1)[self.tensor(places)]).float().softmax(dim=1)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Set the model up for exact scoring, and put a user's object back as it was."""
        with ExitStack() as stack:
            for module in self.model.modules():
                if module.training:
                    module.training = False
                    stack.callback(setattr, module, "training", True)
            attention = self.model.config._attn_implementation
            # Only eager attention applies a cap on attention scores.
            if getattr(self.model.config, "attn_logit_softcapping", None) and attention != "eager":
                self.model.set_attn_implementation("eager")
                stack.callback(self.model.set_attn_implementation, attention)
            # Training code often trades float32's last digits for speed, process-wide.
            for backend in (torch.backends.cuda, torch.backends.mkldnn):
                matmul = backend.matmul
                if matmul.fp32_precision not in ("ieee", "none"):
                    stack.callback(setattr, matmul, "fp32_precision", matmul.fp32_precision)
                    matmul.fp32_precision = "ieee"
            stack.enter_context(torch.autocast(self.device.type, enabled=False))
            stack.enter_context(torch.no_grad())
            if self.fast:
                stack.enter_context(fast_kernels(self.model))
            try:
                yield
            except torch.OutOfMemoryError as error:
                raise out_of_memory(self.device) from error


def out_of_memory(device: torch.device) -> ModelError:
    return ModelError(f"The model does not fit on {device}. Try --dtype bfloat16 or --device cpu.")


def _is_stock(module: nn.Module) -> bool:
    hooks = [*module._forward_hooks.values(), *module._forward_pre_hooks.values()]
    return "forward" not in vars(module) and all(
        getattr(code, "__module__", "").startswith(_LIBRARIES) for code in (type(module), *hooks)
    )
