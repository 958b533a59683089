"""A batch of texts that grow by a token at a time, with the network's memory of them."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from enum import Enum
from typing import Any

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers.modeling_outputs import BaseModelOutput

from evenhand.core.requests import Decoding
from evenhand.models.local.engine.forward import Network
from evenhand.models.local.engine.segments import Tokens
from evenhand.models.local.generation.kv_cache import preallocate, read_on_tree
from evenhand.models.local.generation.sampling import keys_of, next_tokens


class Mode(Enum):
    """From the fastest to the plainest."""

    PADDED = "prompts of any lengths in one batch"
    CACHED = "prompts of one length in one batch"
    PLAIN = "the whole text is read again for each token"


class Decoder(ABC):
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
        # A GPU's fused float32 attention works on tiles of 64 queries, and a step has one.
        is_step = self._read > 0 and self.tokens.is_cuda and self._network.dtype == torch.float32
        with sdpa_kernel(SDPBackend.MATH) if is_step else nullcontext():
            output = self._network.model(**self._inputs(), **options)
        if self._mode is not Mode.PLAIN:
            self._memory, self._read = output.cache, self.tokens.shape[1]
            if self._mode is Mode.PADDED:
                preallocate(self._memory)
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


class CausalDecoder(Decoder):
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
            preallocate(self._memory)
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


class Seq2SeqDecoder(Decoder):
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


@dataclass(frozen=True)
class Limits:
    tokens_left: Callable[[Tokens, list[int]], int]
    """How many more a prompt's reply may have before this is asked again. None left ends it."""
    endings: Container[int]
    """The tokens at which it is asked at once."""
    batch_tokens: int
    """How many tokens the memory holds, over all rows."""


class DecodeBatch:
    """A prompt is read once for all its samples, and finished rows are dropped.

    If the rows outgrow the memory, as when a model thinks at length, half wait for the others.
    """

    def __init__(
        self,
        network: Network,
        stepper: Callable[[Sequence[Tokens]], Decoder],
        prompts: Sequence[Tokens],
        decodings: Sequence[Decoding],
        limits: Limits,
    ) -> None:
        """The decodings differ only in their seeds."""
        self._network, self._open, self._prompts = network, stepper, prompts
        self._decoding, self._limits = decodings[0], limits
        self._keys = keys_of([each.seed for each in decodings])
        self._stepper: Decoder | None = None
        self._due = [self._decoding.max_tokens] * len(prompts)
        self._rows = list(range(len(prompts)))
        self._waiting: list[list[int]] = []
        self.tokens: list[list[int]] = [[] for _ in prompts]
        """Each row's new tokens, with any stop token."""
        self.alive = set(self._rows)
        self.broken: set[int] = set()
        """The rows whose logits were not numbers."""

    def step(self) -> None:
        """Add a token to each row that is being written. The network must be running."""
        keys, written = self._network.tensor(self._keys[self._rows]), self.tokens[self._rows[0]]
        if (stepper := self._stepper) is None:
            texts = [(*self._prompts[row], *self.tokens[row]) for row in self._rows]
            places = {text: at for at, text in enumerate(dict.fromkeys(texts))}
            stepper = self._stepper = self._open(list(places))
            copies = self._network.tensor([places[text] for text in texts])
            logits = stepper.logits()[copies]
            stepper.keep(copies)
        else:
            logits = stepper.logits()
        is_broken = ~logits.amax(dim=1).isfinite()
        logits.masked_fill_(is_broken[:, None], 0)
        tokens = next_tokens(logits, self._decoding, keys, len(written))
        going = []
        for at, (token, fails) in enumerate(torch.stack([tokens, is_broken], dim=1).tolist()):
            self.tokens[row := self._rows[at]].append(token)
            if fails:
                self.broken.add(row)
            if not fails and self._goes_on(row):
                going.append(at)
            else:
                self.alive.remove(row)
        stepper.append(tokens)
        if len(going) > 1 and self._outgrow_memory(going, stepper):
            going, later = going[: len(going) // 2], going[len(going) // 2 :]
            self._waiting.append([self._rows[at] for at in later])
        if 0 < len(going) < len(self._rows):
            going = _mostly_in_place(going)
            stepper.keep(self._network.tensor(going))
        self._rows = [self._rows[at] for at in going]
        if not self._rows and self._waiting:
            self._rows, self._stepper = self._waiting.pop(), None

    def _goes_on(self, row: int) -> bool:
        written = self.tokens[row]
        if written[-1] in self._limits.endings or len(written) >= self._due[row]:
            self._due[row] = len(written) + self._limits.tokens_left(self._prompts[row], written)
        return len(written) < self._due[row]

    def _outgrow_memory(self, going: Sequence[int], stepper: Decoder) -> bool:
        """A batch is made to hold `max_tokens` for each row."""
        is_past_plan = len(self.tokens[self._rows[going[0]]]) >= self._decoding.max_tokens
        return is_past_plan and len(going) * stepper.tokens.shape[1] > self._limits.batch_tokens


def _mostly_in_place(rows: Sequence[int]) -> list[int]:
    """The last rows fill the gaps, so that the others' keys and values need not move."""
    kept, last = set(rows), (row for row in rows if row >= len(rows))
    return [at if at in kept else next(last) for at in range(len(rows))]
