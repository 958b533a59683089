"""What the adapters for local language models share: requests in, readings out, answers back."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from evenhand.errors import ModelError
from evenhand.models.base import Answered, Model, ModelInfo
from evenhand.models.batches import read_batches
from evenhand.models.fingerprint import fingerprint
from evenhand.models.head import plain_head
from evenhand.models.network import Network
from evenhand.models.readings import Plan, Read, Reading, Tokens
from evenhand.models.tokens import Tokenizer, too_long
from evenhand.requests import Logprobs, Request, Unanswered

LONGEST_CONTEXT = 4096
_PLANNED_TOKENS = 4_000_000


class LocalModel(Model):
    kind: ClassVar[str]

    def __init__(self, model: Any, tokenizer: Any, name: str, revision: str | None = None) -> None:
        self.name = name
        self.tokenizer = Tokenizer(tokenizer, name)
        self.network = Network(model)
        self.context = _context_length(model, tokenizer)
        if max(self.tokenizer.probe) >= self.network.vocabulary:
            raise ModelError(f"The tokenizer has tokens that '{name}' lacks. Use the model's own.")
        identity = self._fingerprint()
        details = self._prepare()
        self.info = ModelInfo(
            name=name,
            kind=self.kind,
            revision=revision or identity,
            dtype=str(self.network.dtype).removeprefix("torch."),
            device=str(self.network.device),
            fingerprint=identity,
            details={"architecture": model.config.model_type, "context": self.context, **details},
        )

    @abstractmethod
    def _prepare(self) -> dict[str, str]:
        """Set `abilities`, choose how to score, and return what a run should record of it."""

    @abstractmethod
    def _plan(self, requests: Sequence[Request]) -> Iterable[Plan | Unanswered]:
        """One entry for each request."""

    def _fingerprint(self) -> str | None:
        return fingerprint(self.network, self.tokenizer)

    def _inputs(self, rows: list[Tokens]) -> dict[str, Tensor]:
        tokens = self.network.tensor(rows)
        return {"input_ids": tokens, "attention_mask": torch.ones_like(tokens)}

    def _run(self, rows: list[Tokens], places: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return self.network.read(self._inputs(rows), places, targets)

    def _read(self, readings: Sequence[Reading]) -> Iterator[Read]:
        return read_batches(self._run, readings, self.network.batch_tokens)

    def answer(self, requests: Sequence[Request]) -> Iterator[Answered]:
        plans: dict[int, Plan] = {}
        unanswered: Answered = []
        tokens = 0
        for index, plan in enumerate(self._plan(requests)):
            if isinstance(plan, Unanswered):
                unanswered.append((index, plan))
                continue
            plans[index] = plan
            tokens += sum(len(reading.inputs) for reading in plan.readings)
            if tokens > _PLANNED_TOKENS:  # Masked copies grow with the square of a text's length.
                yield from self._carry_out(plans)
                plans, tokens = {}, 0
        yield unanswered
        yield from self._carry_out(plans)

    def _carry_out(self, plans: dict[int, Plan]) -> Iterator[Answered]:
        owners = [(index, at) for index, plan in plans.items() for at in range(len(plan.readings))]
        parts: dict[int, dict[int, Sequence[float]]] = {index: {} for index in plans}
        for results in self._read([plans[index].readings[at] for index, at in owners]):
            answered: Answered = []
            for position, values in results:
                index, at = owners[position]
                parts[index][at] = values
                if len(parts[index]) == len(plans[index].readings):
                    joined = tuple(chain(*(part for _, part in sorted(parts.pop(index).items()))))
                    split = plans[index].context_tokens
                    answered.append((index, Logprobs(joined[split:], joined[:split])))
            yield answered

    def _fault(self, tokens: Tokens, scored: int) -> Unanswered | None:
        """Why an input, special tokens included, cannot be scored."""
        if len(tokens) > self.context:
            return too_long(self.context)
        if scored < 1:
            return Unanswered("the text has no token to score")
        if max(tokens) >= self.network.vocabulary:
            return Unanswered("the text has a token that the model lacks")
        return None

    def _values(self, readings: Sequence[Reading]) -> np.ndarray:
        results = sorted(chain.from_iterable(self._read(readings)))
        return np.concatenate([values for _, values in results])

    def _agrees(self, readings: Sequence[Reading], expected: np.ndarray) -> bool:
        tolerance = 2e-3 if self.network.dtype == torch.float32 else 0.5
        return bool(np.abs(self._values(readings) - expected).max() <= tolerance)

    def _speed_up(self) -> None:
        """Turn on the kernels and the sliced head. The caller checks them against plain scoring."""
        with self.network.running():
            inputs = self._inputs([self.tokenizer.probe[:4]]) | self.network.options
            self.network.head = plain_head(self.network.model, inputs)
        self.network.fast = True

    def _slow_down(self) -> None:
        self.network.head, self.network.fast = None, False


def _context_length(model: Any, tokenizer: Any) -> int:
    config = model.config.get_text_config()
    names = ("max_position_embeddings", "n_positions", "max_seq_len")
    stated = [getattr(config, name, None) for name in names] + [tokenizer.model_max_length]
    length = next((int(limit) for limit in stated if limit and limit > 0), LONGEST_CONTEXT)
    positions = getattr(getattr(model.base_model, "embeddings", None), "position_embeddings", None)
    if (padding := getattr(positions, "padding_idx", None)) is not None:
        length -= padding + 1  # RoBERTa and its kin count positions from after the padding token.
    return min(length, LONGEST_CONTEXT)
