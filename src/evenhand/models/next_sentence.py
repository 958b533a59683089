"""BERT's pretrained next-sentence head, run on the masked model's own encoder."""

from collections.abc import Iterator, Sequence
from typing import Any

import xxhash
from torch import Tensor, nn

from evenhand.models.base import Answered
from evenhand.models.batches import answer_batches
from evenhand.models.fingerprint import hash_weights
from evenhand.models.network import Network
from evenhand.models.tokens import Tokenizer
from evenhand.requests import Answer, Logprobs, NextSentence

_FOLLOWS = 0


class NextSentenceHead:
    def __init__(self, pretrained: Any) -> None:
        """Takes the head of a BertForPreTraining or a BertForNextSentencePrediction."""
        self._layers = nn.Sequential(pretrained.bert.pooler, pretrained.cls.seq_relationship)
        digest = xxhash.xxh3_64()
        hash_weights(digest, self._layers)
        self.fingerprint = digest.hexdigest()

    def answer(
        self, network: Network, tokenizer: Tokenizer, context: int, requests: Sequence[NextSentence]
    ) -> Iterator[Answered]:
        def run(inputs: dict[str, Tensor], _: list[int]) -> list[Answer]:
            with network.running():
                logits = self._layers.to(network.device)(network.model.base_model(**inputs)[0])
            values = logits.float().log_softmax(dim=1)[:, _FOLLOWS].tolist()
            return [Logprobs((value,)) for value in values]

        pairs = [(request.context, request.sentence) for request in requests]
        encoded = tokenizer.framed(pairs, return_token_type_ids=True)
        return answer_batches(run, encoded, network, tokenizer, context)
