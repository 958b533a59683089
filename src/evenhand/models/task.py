"""What models with a task head share: whole inputs in, one output each."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from evenhand.models.base import Answered
from evenhand.models.batches import answer_batches
from evenhand.models.local import LocalModel
from evenhand.models.tokens import PROBE_TEXT
from evenhand.requests import Answer


class TaskModel(LocalModel):
    def _choose_kernels(self) -> None:
        if self.network.is_stock:
            inputs = dict(
                self.tokenizer.source(PROBE_TEXT, return_tensors="pt").to(self.network.device)
            )
            expected = self.network.logits(inputs)
            self.network.fast = True
            self.network.fast = torch.allclose(self.network.logits(inputs), expected, atol=1e-3)

    def _answer_encoded(
        self, encoded: Any, read: Callable[[Any, list[int]], Sequence[Answer]]
    ) -> Iterator[Answered]:
        """`read` takes the model's output for a batch, and its rows' positions."""
        network = self.network

        def run(inputs: dict[str, Tensor], batch: list[int]) -> Sequence[Answer]:
            with network.running():
                return read(network.model(**inputs, **network.options), batch)

        # A decoder with no padding token cannot find a row's end in a batch.
        one_at_a_time = getattr(network.model.config, "pad_token_id", 0) is None
        return answer_batches(
            run, encoded, network, self.tokenizer, self.context, 1 if one_at_a_time else None
        )
