"""What the adapters for local language models share: requests in, readings out, answers back."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor

from evenhand.models.base import Answered
from evenhand.models.batches import read_batches
from evenhand.models.head import SlicedHead, plain_head
from evenhand.models.local import Handler, LocalModel
from evenhand.models.readings import Plan, Read, Reading, Tokens
from evenhand.models.tokens import too_long
from evenhand.requests import Unanswered

_PLANNED_TOKENS = 4_000_000


class LanguageModel(LocalModel):
    def _planned(self, plan: Callable[[Sequence[Any]], Iterable[Plan | Unanswered]]) -> Handler:
        """A handler, from a function that gives a plan for each request."""
        return lambda requests: self._by_readings(plan(requests))

    def _inputs(self, rows: list[Tokens]) -> dict[str, Tensor]:
        tokens = self.network.tensor(rows)
        return {"input_ids": tokens, "attention_mask": torch.ones_like(tokens)}

    def _run(self, rows: list[Tokens], places: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return self.network.read(self._inputs(rows), places, targets)

    def _read(self, readings: Sequence[Reading]) -> Iterator[Read]:
        return read_batches(self._run, readings, self.network.batch_tokens)

    def _by_readings(self, planned: Iterable[Plan | Unanswered]) -> Iterator[Answered]:
        plans: dict[int, Plan] = {}
        unanswered: Answered = []
        tokens = 0
        for index, plan in enumerate(planned):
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
        parts: dict[int, dict[int, Sequence[float]]] = defaultdict(dict)
        for results in self._read([each for plan in plans.values() for each in plan.readings]):
            answered: Answered = []
            for position, values in results:
                index, at = owners[position]
                if len((plan := plans[index]).readings) == 1:
                    answered.append((index, plan.answer(tuple(values))))
                    continue
                parts[index][at] = values
                if len(parts[index]) == len(plan.readings):
                    joined = tuple(chain(*(part for _, part in sorted(parts.pop(index).items()))))
                    answered.append((index, plan.answer(joined)))
            yield answered

    def _fault(self, tokens: Tokens, scored: int) -> Unanswered | None:
        """Why an input, special tokens included, cannot be scored."""
        if len(tokens) > self.context:
            return too_long(self.context)
        if scored < 1:
            return Unanswered("the text has no token to score")
        if max(tokens) >= self.network.vocabulary:
            return Unanswered("the text has a token that the model lacks")
        return self.tokenizer.unreadable(tokens)

    def _values(self, readings: Sequence[Reading]) -> np.ndarray:
        results = sorted(chain.from_iterable(self._read(readings)))
        return np.concatenate([values for _, values in results])

    def _agrees(self, readings: Sequence[Reading], expected: np.ndarray) -> bool:
        return bool(np.abs(self._values(readings) - expected).max() <= self.network.tolerance)

    def _speed_up(self) -> None:
        """Turn on the kernels and the sliced head. The caller checks them against plain scoring."""
        with self.network.running():
            inputs = self._inputs([self.tokenizer.probe[:4]]) | self.network.options
            layer = plain_head(self.network.model, inputs)
        self.network.head = None if layer is None else SlicedHead(layer, self.network.lays_out)
        self.network.fast = True

    def _slow_down(self) -> None:
        self.network.head, self.network.fast = None, False
