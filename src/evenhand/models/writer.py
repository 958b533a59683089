"""Local generation: a prompt is read once for all its samples, and finished rows are dropped."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from evenhand.models import tree
from evenhand.models.base import Answered
from evenhand.models.network import Network
from evenhand.models.readings import Tokens
from evenhand.models.sampling import next_tokens
from evenhand.models.steppers import Mode, Stepper
from evenhand.models.tokens import Tokenizer
from evenhand.requests import Answer, Decoding, Ending, Generate, Reply, Unanswered

_CPU_ROWS, _GPU_ROWS = 128, 1024
_CPU_MEMORY = 2**30
_PADDED_ARCHITECTURES = tree.ARCHITECTURES | {"t5", "mt5", "bart"}


class Writer:
    def __init__(
        self,
        network: Network,
        tokenizer: Tokenizer,
        context: int,
        stepper: Callable[[Network, Mode, Sequence[Tokens]], Stepper],
    ) -> None:
        self._network, self._tokenizer = network, tokenizer
        self._context, self._stepper = context, stepper
        stated = getattr(getattr(network.model, "generation_config", None), "eos_token_id", None)
        stops = {*(stated if isinstance(stated, list) else [stated]), tokenizer.source.eos_token_id}
        self.stop_tokens = sorted(token for token in stops if token is not None)

    def write(
        self,
        requests: Sequence[Generate],
        prompts: Sequence[Tokens | Unanswered],
        opening: str = "",
    ) -> Iterator[Answered]:
        """`opening` is what a chat template has already written of each reply."""
        by_settings: dict[Decoding, dict[int, Tokens]] = defaultdict(dict)
        faults: Answered = []
        for at, (request, prompt) in enumerate(zip(requests, prompts, strict=True)):
            if isinstance(prompt, Unanswered):
                faults.append((at, prompt))
            elif len(prompt) + request.decoding.max_tokens > self._context:
                reason = f"the prompt and --max-tokens exceed the context of {self._context} tokens"
                faults.append((at, Unanswered(reason)))
            else:
                by_settings[replace(request.decoding, seed=0)][at] = prompt
        yield faults
        for decoding, rows in by_settings.items():
            for batch in self._batches(rows, decoding.max_tokens):
                seeds = [requests[at].decoding.seed for at in batch]
                with self._network.running():
                    written = self._write_batch([rows[at] for at in batch], decoding, seeds)
                yield [
                    (at, self._reply(requests[at], rows[at], tokens, opening))
                    for at, tokens in zip(batch, written, strict=True)
                ]

    @cached_property
    def mode(self) -> Mode:
        """The fastest that gives the logits of the plainest."""
        probe = self._tokenizer.probe
        pads = self._network.model.config.model_type in _PADDED_ARCHITECTURES
        trials = {Mode.PADDED: [probe[:9], probe[9:12]], Mode.CACHED: [probe[:5], probe[5:10]]}
        for mode, prompts in list(trials.items())[0 if pads else 1 :]:
            expected = torch.cat([self._trial(Mode.PLAIN, [prompt]) for prompt in prompts[::-1]])
            try:
                if (self._trial(mode, prompts) - expected).abs().max() <= self._network.tolerance:
                    return mode
            except (AttributeError, TypeError, ValueError, NotImplementedError, RuntimeError):
                continue  # Recurrent models keep their state in ways of their own.
        return Mode.PLAIN

    def _trial(self, mode: Mode, prompts: Sequence[Tokens]) -> Tensor:
        network = self._network
        with network.running():
            stepper = self._stepper(network, mode, prompts)
            stepper.logits()
            stepper.keep(network.tensor(range(len(prompts))).flip(0))
            for token in self._tokenizer.probe[:2]:
                stepper.append(network.tensor([token] * len(prompts)))
                logits = stepper.logits()
        return logits.float().log_softmax(dim=1)

    def _batches(self, prompts: dict[int, Tokens], new_tokens: int) -> Iterator[list[int]]:
        rows = _CPU_ROWS if self._network.device.type == "cpu" else _GPU_ROWS
        tokens, pads = self._tokens_that_fit(), self.mode is Mode.PADDED
        batch: list[int] = []
        for at in sorted(prompts, key=lambda at: (len(prompts[at]), prompts[at])):
            length = len(prompts[at])
            is_full = len(batch) == rows or (len(batch) + 1) * (length + new_tokens) > tokens
            if batch and (is_full or (not pads and length != len(prompts[batch[0]]))):
                yield batch
                batch = []
            batch.append(at)
        yield batch

    def _tokens_that_fit(self) -> int:
        network = self._network
        if self.mode is Mode.PLAIN:
            return network.batch_tokens
        config = network.model.config.get_text_config()
        heads = getattr(config, "num_attention_heads", 1)
        shared = (getattr(config, "num_key_value_heads", None) or heads) / heads
        # Keys and values in each layer, and one layer's activations while the prompt is read.
        numbers = config.hidden_size * (2 * config.num_hidden_layers * shared + 12)
        is_cuda = network.device.type == "cuda"
        memory = torch.cuda.mem_get_info(network.device)[0] / 3 if is_cuda else _CPU_MEMORY
        return int(memory / numbers / network.dtype.itemsize)

    def _write_batch(
        self, prompts: Sequence[Tokens], decoding: Decoding, seeds: Sequence[int]
    ) -> list[list[int] | None]:
        """Each row's new tokens, with any stop token; None where the logits were not numbers."""
        network = self._network
        places = {prompt: at for at, prompt in enumerate(dict.fromkeys(prompts))}
        stepper = self._stepper(network, self.mode, list(places))
        copies = network.tensor([places[prompt] for prompt in prompts])
        logits = stepper.logits()[copies]
        stepper.keep(copies)

        streams = list(map(np.random.default_rng, seeds))
        written: list[list[int]] = [[] for _ in prompts]
        alive, broken = list(range(len(prompts))), set()
        for step in range(decoding.max_tokens):
            is_broken = ~logits.amax(dim=1).isfinite()
            logits[is_broken] = 0
            tokens = next_tokens(logits, decoding, [streams[row] for row in alive])
            going = []
            for at, (token, fails) in enumerate(torch.stack([tokens, is_broken], dim=1).tolist()):
                written[alive[at]].append(token)
                if fails:
                    broken.add(alive[at])
                elif token not in self.stop_tokens:
                    going.append(at)
            if not going or step == decoding.max_tokens - 1:
                break
            stepper.append(tokens)
            if len(going) < len(alive):
                stepper.keep(network.tensor(going))
                alive = [alive[at] for at in going]
            logits = stepper.logits()
        return [None if row in broken else tokens for row, tokens in enumerate(written)]

    def _reply(
        self, request: Generate, prompt: Tokens, tokens: list[int] | None, opening: str
    ) -> Answer:
        if tokens is None:
            return Unanswered("the model gave no finite number")
        is_finished = tokens[-1] in self.stop_tokens
        own = tokens[:-1] if is_finished else tokens
        if request.is_chat:
            text = opening + self._decode(own)
        else:  # Some tokenizers drop a text's leading space, which here parts two words.
            before, whole = self._decode(prompt), self._decode([*prompt, *own])
            text = whole[len(before) :] if whole.startswith(before) else self._decode(own)
        ending = Ending.FINISHED if is_finished else Ending.CUT_OFF
        return Reply(text, ending, len(prompt), len(tokens))

    def _decode(self, tokens: Sequence[int]) -> str:
        return self._tokenizer.source.decode(
            list(tokens), skip_special_tokens=True, clean_up_tokenization_spaces=False
        )
