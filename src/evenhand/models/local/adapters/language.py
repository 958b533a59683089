"""What the adapters for local language models share: requests in, readings out, answers back."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from evenhand.core.requests import Choice, Likelihood
from evenhand.core.responses import Answer, Logprobs, Unanswered
from evenhand.models.base import Answered
from evenhand.models.local.adapters.base import Handler, LocalModel
from evenhand.models.local.devices.prepacking import laid_out
from evenhand.models.local.engine.batches import read_batches
from evenhand.models.local.engine.lm_head import SlicedHead, plain_head
from evenhand.models.local.engine.segments import Read, Reduction, Segment, Tokens, in_order
from evenhand.models.local.engine.tokenizer import TRIAL_TEXTS, too_long

_PLANNED_TOKENS = 4_000_000
_LEAST_AHEAD = 1024

Planner = Callable[[Sequence[Any]], Iterable[Reduction | Unanswered]]
"""Gives a plan for each request."""
Due = Iterable[tuple[int, Answer]]
"""Answers whose batch has started."""


class LanguageModel(LocalModel):
    @property
    def queues_passes(self) -> bool:
        return self.network.is_asynchronous

    def _planned(self, plan: Planner) -> Handler:
        return partial(self._by_readings, plan)

    def _inputs(self, rows: list[Tokens]) -> dict[str, Tensor]:
        tokens = self.network.tensor(rows)
        return {"input_ids": tokens, "attention_mask": torch.ones_like(tokens)}

    def _run(self, rows: list[Tokens], places: np.ndarray, targets: np.ndarray) -> ArrayLike:
        return self.network.read(self._inputs(rows), places, targets)

    def _read(self, segments: Sequence[Segment]) -> Iterator[Read]:
        return read_batches(self._run, segments, self.network.batch_tokens)

    def _by_readings(self, plan: Planner, requests: Sequence[Any]) -> Iterator[Answered]:
        """On a GPU, a batch is handed over once the next has started, so that both go on at once.

        A first few requests go ahead, and the rest are tokenised and put on a tree meanwhile.
        """
        order = list(range(len(requests)))
        if not self.network.is_asynchronous:
            yield from map(list, self._started(plan, requests, order))
            return
        order.sort(key=lambda at: _beginning(requests[at]))
        ahead = max(len(order) // 4, _LEAST_AHEAD)
        parts = (self._started(plan, requests, each) for each in (order[:ahead], order[ahead:]))
        last: Due = ()
        for due in chain.from_iterable(parts):
            yield list(last)
            last = due
        yield list(last)

    def _started(self, plan: Planner, requests: Sequence[Any], chosen: list[int]) -> Iterator[Due]:
        plans: dict[int, Reduction] = {}
        unanswered: Answered = []
        tokens = 0
        for index, planned in zip(chosen, plan([requests[at] for at in chosen]), strict=True):
            if isinstance(planned, Unanswered):
                unanswered.append((index, planned))
                continue
            plans[index] = planned
            for segment in planned.segments:
                tokens += len(segment.inputs)
            if tokens > _PLANNED_TOKENS:  # Masked copies grow with the square of a text's length.
                yield from self._carry_out(plans)
                plans, tokens = {}, 0
        yield from self._carry_out(plans)
        if unanswered:
            yield unanswered

    def _carry_out(self, plans: dict[int, Reduction]) -> Iterator[Due]:
        owners = [(index, at) for index, plan in plans.items() for at in range(len(plan.segments))]
        parts: dict[int, dict[int, Sequence[float]]] = defaultdict(dict)

        def completed(results: Read) -> Due:
            for position, values in results:
                index, at = owners[position]
                if len((plan := plans[index]).segments) == 1:
                    yield index, plan.answer(tuple(values))
                    continue
                parts[index][at] = values
                if len(parts[index]) == len(plan.segments):
                    joined = tuple(chain(*(part for _, part in sorted(parts.pop(index).items()))))
                    yield index, plan.answer(joined)

        segments = [each for plan in plans.values() for each in plan.segments]
        return map(completed, self._read(segments))

    def _fault(self, tokens: Tokens, scored: int) -> Unanswered | None:
        """Why an input, special tokens included, cannot be scored."""
        if len(tokens) > self.context:
            return too_long(self.context)
        if scored < 1:
            return Unanswered("the text has no token to score")
        if max(tokens) >= self.network.vocabulary:
            return Unanswered("the text has a token that the model lacks")
        return self.tokenizer.unreadable(tokens)

    def _values(self, segments: Sequence[Segment]) -> np.ndarray:
        return in_order(self._read(segments))

    def _agrees(self, segments: Sequence[Segment], expected: np.ndarray) -> bool:
        return bool(np.abs(self._values(segments) - expected).max() <= self.network.tolerance)

    def _trial_scores(self) -> np.ndarray:
        found = dict(chain.from_iterable(self.answer(list(map(Likelihood, TRIAL_TEXTS)))))
        answers = (found[at] for at in sorted(found))
        return np.array([each.total for each in answers if isinstance(each, Logprobs)])

    def _speed_up(self) -> None:
        """Turn on the kernels and the sliced head. The caller checks them against plain scoring."""
        with self.network.running():
            inputs = self._inputs([self.tokenizer.probe[:4]]) | self.network.options
            layer = plain_head(self.network.model, inputs)
        product = laid_out if self.network.lays_out else None
        self.network.head = None if layer is None else SlicedHead(layer, product)
        self.network.fast = True

    def _slow_down(self) -> None:
        self.network.head, self.network.fast = None, False


def _beginning(request: object) -> str:
    """Requests that are sorted by it stay with those that share their work."""
    if isinstance(request, Likelihood):
        return request.context + request.text
    return request.stem if isinstance(request, Choice) else ""
