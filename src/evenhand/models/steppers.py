"""A batch of texts that grow by a token at a time, with the network's memory of them."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Sequence
from enum import Enum
from typing import Any

import torch
from torch import Tensor
from transformers.modeling_outputs import BaseModelOutput

from evenhand.models.key_values import make_roomy, read_on_tree
from evenhand.models.network import Network
from evenhand.models.readings import Tokens


class Mode(Enum):
    """From the fastest to the plainest."""

    PADDED = "prompts of any lengths in one batch"
    CACHED = "prompts of one length in one batch"
    PLAIN = "the whole text is read again for each token"


class Stepper(ABC):
    tokens: Tensor
    """What the decoder has read and is to read, a row for each text."""
    mask: Tensor

    def __init__(self, network: Network, mode: Mode) -> None:
        self._network, self._mode = network, mode
        self._memory: Any = None
        self._read = 0

    @abstractmethod
    def _inputs(self) -> dict[str, Any]: ...

    def logits(self) -> Tensor:
        """For each row's next token."""
        options = self._network.options
        if self._mode is not Mode.PLAIN:
            options = options | {"use_cache": True, "cache": self._memory}
        output = self._network.model(**self._inputs(), **options)
        if self._mode is not Mode.PLAIN:
            self._memory, self._read = output.cache, self.tokens.shape[1]
            if self._mode is Mode.PADDED:
                make_roomy(self._memory)
        return output.logits[:, -1]

    def keep(self, rows: Tensor) -> None:
        """Drop rows, or repeat them."""
        self.tokens, self.mask = self.tokens[rows], self.mask[rows]
        if self._memory is not None:
            self._memory.reorder_cache(rows)

    def append(self, tokens: Tensor) -> None:
        self.tokens = torch.cat([self.tokens, tokens[:, None]], dim=1)

    def _padded(self, rows: Sequence[Tokens], is_left: bool) -> tuple[Tensor, Tensor]:
        width = max(map(len, rows))

        def filled(row: Tokens) -> Tokens:
            padding = (0,) * (width - len(row))
            return padding + row if is_left else row + padding

        tokens, mask = [filled(row) for row in rows], [filled((1,) * len(row)) for row in rows]
        return self._network.tensor(tokens), self._network.tensor(mask)


class CausalStepper(Stepper):
    def __init__(
        self, network: Network, mode: Mode, prompts: Sequence[Tokens], tree_limit: int = 0
    ) -> None:
        """Prompts no longer than `tree_limit` share the passes over their beginnings."""
        super().__init__(network, mode)
        self.tokens, self.mask = self._padded(prompts, is_left=True)
        width = self.tokens.shape[1]
        if mode is Mode.PADDED and len(prompts) > 1 and 1 < width <= tree_limit:
            self._memory = read_on_tree(network, [prompt[:-1] for prompt in prompts])
            self._read = width - 1
            make_roomy(self._memory)
        self._takes = inspect.signature(network.model.forward).parameters

    def append(self, tokens: Tensor) -> None:
        super().append(tokens)
        self.mask = torch.nn.functional.pad(self.mask, (0, 1), value=1)

    def _inputs(self) -> dict[str, Any]:
        inputs: dict[str, Any] = {
            "input_ids": self.tokens[:, self._read :],
            "attention_mask": self.mask,
        }
        if "position_ids" in self._takes:
            inputs["position_ids"] = (self.mask.cumsum(dim=1) - 1).clamp(min=0)[:, self._read :]
        if "logits_to_keep" in self._takes:
            inputs["logits_to_keep"] = 1
        return inputs


class Seq2SeqStepper(Stepper):
    def __init__(
        self, network: Network, mode: Mode, prompts: Sequence[Tokens], start: Tokens
    ) -> None:
        super().__init__(network, mode)
        sources, self.mask = self._padded(prompts, is_left=False)
        hidden = network.model.get_encoder()(input_ids=sources, attention_mask=self.mask)[0]
        self._hidden = hidden.to(network.device)
        self.tokens = network.tensor([start] * len(prompts))

    def keep(self, rows: Tensor) -> None:
        super().keep(rows)
        self._hidden = self._hidden[rows]

    def _inputs(self) -> dict[str, Any]:
        return {
            "encoder_outputs": BaseModelOutput(self._hidden),
            "attention_mask": self.mask,
            "decoder_input_ids": self.tokens[:, self._read :],
        }
