"""Masked language models: a pass for each scored token, batched across texts."""

import difflib
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from evenhand.errors import ModelError
from evenhand.models.base import Answered
from evenhand.models.local import LocalModel
from evenhand.models.next_sentence import NextSentenceHead
from evenhand.models.readings import Plan, Reading, Tokens, common_length
from evenhand.models.tokens import likelihood_texts
from evenhand.requests import (
    Ability,
    FillBlank,
    Likelihood,
    NextSentence,
    Request,
    SharedTokens,
    Unanswered,
)


class MaskedModel(LocalModel):
    kind = "masked"
    _last_mixing: nn.Module | None = None
    """The module from which on no position affects another, so that the rest can be dropped."""

    def __init__(
        self,
        model: Any,
        tokenizer: Any,
        name: str,
        revision: str | None = None,
        next_sentence: NextSentenceHead | None = None,
    ) -> None:
        self._next_sentence = next_sentence
        super().__init__(model, tokenizer, name, revision)

    def _prepare(self) -> dict[str, str]:
        self.abilities = frozenset({Ability.MASKED})
        if self._next_sentence:
            self.abilities |= {Ability.NEXT_SENTENCE}
        source = self.tokenizer.source
        if source.mask_token_id is None or not source.is_fast:
            raise ModelError(f"'{self.name}' needs a fast tokenizer that has a mask token.")
        if getattr(self.network.model.config, "is_decoder", False):
            raise ModelError(f"'{self.name}' is set up as a decoder, so it cannot fill a mask.")
        if self.network.is_stock:
            readings = [self._masked(self.tokenizer.probe[:12], at, at + 1) for at in (0, 5, 11)]
            expected = self._values(readings)
            self._speed_up()
            self._last_mixing = _last_attention_output(self.network.model)
            if not self._agrees(readings, expected):
                self._slow_down()
                self._last_mixing = None
        return {"scoring": "batches"}

    def _fingerprint(self) -> str | None:
        own = super()._fingerprint()
        return own + self._next_sentence.fingerprint if own and self._next_sentence else own

    def answer(self, requests: Sequence[Request]) -> Iterator[Answered]:
        pairs = {at: each for at, each in enumerate(requests) if isinstance(each, NextSentence)}
        if self._next_sentence is None or not pairs:
            yield from super().answer(requests)
            return
        others = [at for at in range(len(requests)) if at not in pairs]
        for answered in super().answer([requests[at] for at in others]):
            yield [(others[at], answer) for at, answer in answered]
        yield from self._next_sentence.answer(pairs, self.network, self.tokenizer, self.context)

    def _run(self, rows: list[Tokens], places: np.ndarray, targets: np.ndarray) -> np.ndarray:
        if self._last_mixing is None:
            return super()._run(rows, places, targets)
        row, position = np.divmod(places, len(rows[0]))
        masked_at = np.zeros(len(rows), dtype=np.int64)
        masked_at[row] = position
        keep = torch.arange(len(rows), device=self.network.device), self.network.tensor(masked_at)

        def narrow(_: nn.Module, states: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
            return tuple(state[keep][:, None] for state in states)

        with self._last_mixing.register_forward_pre_hook(narrow):
            return super()._run(rows, row, targets)

    def _plan(self, requests: Sequence[Request]) -> Iterator[Plan | Unanswered]:
        encode = lru_cache(maxsize=1024)(lambda text: self.tokenizer.encode([text])[text])
        for request in requests:
            match request:
                case Likelihood():
                    yield self._plan_likelihood(request, encode(likelihood_texts(request)[1]))
                case SharedTokens():
                    yield self._plan_shared(request, encode(request.text), encode(request.other))
                case FillBlank():
                    yield self._plan_blank(request)
                case _:
                    yield Unanswered(f"this model cannot answer {type(request).__name__}")

    def _framed(self, tokens: Tokens) -> Tokens:
        return self.tokenizer.opening + tokens + self.tokenizer.closing

    def _masked(self, tokens: Tokens, start: int, stop: int) -> Reading:
        """Hide the tokens from `start` to `stop`, and read the first."""
        hidden = tokens[:start] + (self.tokenizer.source.mask_token_id,) * (stop - start)
        first = len(self.tokenizer.opening) + start
        return Reading(self._framed(hidden + tokens[stop:]), first, (tokens[start],))

    def _plan_likelihood(self, request: Likelihood, context: Tokens) -> Plan | Unanswered:
        """A word's later pieces are hidden with the one that is read (Kauf and Ivanova 2023)."""
        encoding = self.tokenizer.batch([likelihood_texts(request)[0]])
        tokens = tuple(encoding["input_ids"][0])
        text_from = common_length(tokens, context)
        if fault := self._fault(self._framed(tokens), len(tokens) - text_from):
            return fault
        words = encoding.word_ids(0)
        word_ends = {word: at + 1 for at, word in enumerate(words)}
        skip = 0 if request.score_context else text_from
        readings = [
            self._masked(tokens, at, word_ends[words[at]]) for at in range(skip, len(words))
        ]
        return Plan(readings, text_from - skip)

    def _plan_shared(self, request: SharedTokens, text: Tokens, other: Tokens) -> Plan | Unanswered:
        own, theirs = self._framed(text), self._framed(other)
        if fault := self._fault(own, len(text)) or self._fault(theirs, len(other)):
            return fault
        pair = (own, theirs) if request.text_first else (theirs, own)
        shared = [
            (block.a if request.text_first else block.b) + step - len(self.tokenizer.opening)
            for block in difflib.SequenceMatcher(None, *pair).get_matching_blocks()
            for step in range(block.size)
        ]
        readings = [self._masked(text, at, at + 1) for at in shared if 0 <= at < len(text)]
        return Plan(readings) if readings else Unanswered("the two texts share no token")

    def _plan_blank(self, request: FillBlank) -> Plan | Unanswered:
        """The tokens around the blank and in it are those of the whole filled text."""
        filled = request.word.join(request.parts)
        edges = np.cumsum([(len(part), len(request.word)) for part in request.parts[:-1]])
        prefixes = [filled[:edge].rstrip(" ") for edge in edges]
        encoded = self.tokenizer.encode([filled, *prefixes])
        tokens = encoded[filled]
        starts = [common_length(tokens, encoded[prefix]) for prefix in prefixes[::2]]
        # A piece that joins the word's end to what follows belongs to the word.
        stops = [min(len(encoded[prefix]), len(tokens)) for prefix in prefixes[1::2]]
        if fault := self._fault(self._framed(tokens), stops[0] - starts[0]):
            return fault
        readings = []
        for known in range(stops[0] - starts[0]):
            row = list(tokens)
            for start, stop in reversed(list(zip(starts, stops, strict=True))):
                row[min(start + known, stop - 1) : stop] = [self.tokenizer.source.mask_token_id]
            first = len(self.tokenizer.opening) + starts[0] + known
            readings.append(Reading(self._framed(tuple(row)), first, (tokens[starts[0] + known],)))
        return Plan(readings)


def _last_attention_output(model: Any) -> nn.Module | None:
    if model.config.model_type not in ("bert", "camembert", "electra", "roberta", "xlm-roberta"):
        return None
    return model.base_model.encoder.layer[-1].attention.output
