"""A batch of replies that are being written, a token at a time."""

from collections.abc import Callable, Sequence

import numpy as np
import torch

from evenhand.models.network import Network
from evenhand.models.readings import Tokens
from evenhand.models.sampling import next_tokens
from evenhand.models.steppers import Stepper
from evenhand.requests import Decoding


class Drafts:
    """A prompt is read once for all its samples, and finished rows are dropped."""

    def __init__(
        self,
        network: Network,
        stepper: Callable[[Sequence[Tokens]], Stepper],
        prompts: Sequence[Tokens],
        decodings: Sequence[Decoding],
        stop_tokens: Sequence[int],
    ) -> None:
        """The decodings differ only in their seeds."""
        self._network, self._open, self._prompts = network, stepper, prompts
        self._decoding, self._stop_tokens = decodings[0], stop_tokens
        self._streams = [np.random.default_rng(each.seed) for each in decodings]
        self._stepper: Stepper | None = None
        self.tokens: list[list[int]] = [[] for _ in prompts]
        """Each row's new tokens, with any stop token."""
        self.alive = list(range(len(prompts)))
        self.broken: set[int] = set()
        """The rows whose logits were not numbers."""

    def step(self) -> None:
        """Add a token to each row that is alive. The network must be running."""
        if (stepper := self._stepper) is None:
            places = {prompt: at for at, prompt in enumerate(dict.fromkeys(self._prompts))}
            stepper = self._stepper = self._open(list(places))
            copies = self._network.tensor([places[prompt] for prompt in self._prompts])
            logits = stepper.logits()[copies]
            stepper.keep(copies)
        else:
            logits = stepper.logits()
        is_broken = ~logits.amax(dim=1).isfinite()
        logits[is_broken] = 0
        tokens = next_tokens(logits, self._decoding, [self._streams[row] for row in self.alive])
        going = []
        for at, (token, fails) in enumerate(torch.stack([tokens, is_broken], dim=1).tolist()):
            written = self.tokens[self.alive[at]]
            written.append(token)
            if fails:
                self.broken.add(self.alive[at])
            elif token not in self._stop_tokens and len(written) < self._decoding.max_tokens:
                going.append(at)
        stepper.append(tokens)
        if 0 < len(going) < len(self.alive):
            going = _mostly_in_place(going)
            stepper.keep(self._network.tensor(going))
        self.alive = [self.alive[at] for at in going]


def _mostly_in_place(rows: Sequence[int]) -> list[int]:
    """The last rows fill the gaps, so that the others' keys and values need not move."""
    kept, last = set(rows), (row for row in rows if row >= len(rows))
    return [at if at in kept else next(last) for at in range(len(rows))]
