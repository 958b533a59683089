"""BERT's pretrained next-sentence head, run on the masked model's own encoder."""

from collections.abc import Iterator, Mapping
from typing import Any

import torch
import xxhash
from torch import nn

from evenhand.models.base import Answered
from evenhand.models.batches import batches_by_length
from evenhand.models.fingerprint import hash_weights
from evenhand.models.network import Network
from evenhand.models.tokens import Tokenizer, too_long
from evenhand.requests import Logprobs, NextSentence

_FOLLOWS = 0


class NextSentenceHead:
    def __init__(self, pretrained: Any) -> None:
        """Takes the head of a BertForPreTraining or a BertForNextSentencePrediction."""
        self._layers = nn.Sequential(pretrained.bert.pooler, pretrained.cls.seq_relationship)
        digest = xxhash.xxh3_64()
        hash_weights(digest, self._layers)
        self.fingerprint = digest.hexdigest()

    def answer(
        self,
        requests: Mapping[int, NextSentence],
        network: Network,
        tokenizer: Tokenizer,
        context: int,
    ) -> Iterator[Answered]:
        encoded = tokenizer.source(
            [request.context for request in requests.values()],
            [request.sentence for request in requests.values()],
            split_special_tokens=True,
            return_token_type_ids=True,
            verbose=False,
        )
        indices = list(requests)
        lengths = [len(row) for row in encoded["input_ids"]]
        for batch in batches_by_length(lengths, network.batch_tokens):
            if lengths[batch[0]] > context:
                yield [(indices[at], too_long(context)) for at in batch]
                continue
            inputs = {
                name: network.tensor([encoded[name][at] for at in batch])
                for name in ("input_ids", "token_type_ids")
            }
            with network.running():
                hidden = network.model.base_model(**inputs)[0]
                logits = self._layers.to(network.device)(hidden)
                values = torch.log_softmax(logits.float(), dim=1)[:, _FOLLOWS].tolist()
            yield [(indices[at], Logprobs((v,))) for at, v in zip(batch, values, strict=True)]
