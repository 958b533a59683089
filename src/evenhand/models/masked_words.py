"""The probabilities of single words at a mask."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from torch import Tensor

from evenhand.models.base import Answered
from evenhand.models.batches import answer_batches
from evenhand.models.network import Network
from evenhand.models.tokens import Tokenizer
from evenhand.requests import Answer, MaskedWords, Unanswered, Values


class Vocabulary:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer

    @cached_property
    def spellings(self) -> dict[str, list[int]]:
        """The tokens that spell each word, in any letter case, with or without a space before."""
        found = defaultdict(list)
        for token, number in self.tokenizer.source.get_vocab().items():
            found[token.lstrip("\u0120\u2581").lower()].append(number)
        return dict(found)


def answer_masked_words(
    network: Network, vocabulary: Vocabulary, context: int, requests: Sequence[MaskedWords]
) -> Iterator[Answered]:
    tokenizer = vocabulary.tokenizer
    sides = [(request.before.rstrip(" "), request.after) for request in requests]
    encoded = tokenizer.encode(text for pair in sides for text in pair)
    heads = [tokenizer.opening + encoded[before] for before, _ in sides]
    rows = [
        (*head, tokenizer.source.mask_token_id, *encoded[after], *tokenizer.closing)
        for head, (_, after) in zip(heads, sides, strict=True)
    ]

    def read(request: MaskedWords, probabilities: np.ndarray) -> Answer:
        floor = np.partition(probabilities, -request.top)[-request.top] if request.top else 0
        values = []
        for word in request.words:
            if word.lower() not in vocabulary.spellings:
                return Unanswered(f"'{word}' is not a single token of this model")
            likeliest = float(probabilities[vocabulary.spellings[word.lower()]].max())
            values.append(likeliest if likeliest >= floor else 0.0)
        return Values(tuple(values))

    def run(inputs: dict[str, Tensor], batch: list[int]) -> list[Answer]:
        places = [row * len(rows[at]) + len(heads[at]) for row, at in enumerate(batch)]
        distributions = network.distributions(inputs, places).cpu().numpy()
        return [read(requests[at], each) for at, each in zip(batch, distributions, strict=True)]

    return answer_batches(run, {"input_ids": rows}, network, tokenizer, context)
