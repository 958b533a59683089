"""From examples and their features to calibrated heads."""

import zlib
from collections.abc import Mapping, Sequence

import pandas as pd
import torch
from torch import Tensor
from torch.nn.functional import one_hot

from evenhand.detectors.fitting.examples import ANY_KIND, HARMLESS, Example
from evenhand.detectors.fitting.regression import fit_head
from evenhand.detectors.labelling.explanation import KINDS, TYPES, spaced_words
from evenhand.detectors.labelling.words import Place
from evenhand.models.local.default_detector import encoder
from evenhand.models.local.default_detector.heads import Heads, log_odds, logits
from evenhand.models.local.engine.forward import Network
from evenhand.models.local.engine.tokenizer import Tokenizer

Read = Mapping[str, tuple[Tensor, Tensor | None]]
"""Each text's features and, if its words are marked, theirs."""

_C_OF_TEXTS, _C_OF_WORDS, _EVENNESS = 0.003, 0.01, 0.2
_FOLDS = 5
_BIASED_SHARE = 0.3
"""The probabilities are calibrated for text in which this share of the sentences is biased."""


def read_examples(examples: Sequence[Example], network: Network, tokenizer: Tokenizer) -> Read:
    tokens = [encoder.tokens_of(each.text, tokenizer) for each in examples]
    marked = {each.text for each in examples if each.words}  # A text can be there both ways.
    return {
        examples[at].text: (
            found.text,
            encoder.by_word(found.tokens, tokens[at][1])[1]
            if examples[at].text in marked
            else None,
        )
        for batch in encoder.read([row for row, _ in tokens], network, tokenizer)
        for at, found in batch
    }


def fit_heads(examples: Sequence[Example], read: Read, seen: set[str]) -> tuple[Heads, Tensor]:
    """Also gives each example's probability, by heads that were not fitted on its source."""
    features = torch.stack([read[each.text][0] for each in examples])
    allowed = torch.tensor([_classes(each.kind) for each in examples])
    sources = torch.tensor(pd.factorize(pd.Series([each.source for each in examples]))[0])
    weights = sources.bincount()[sources] ** -0.5  # A template's fillings are much alike.
    folds = torch.tensor([fold_of(each) for each in examples])

    def fitted(rows: Tensor) -> Tensor:
        own = features[rows], allowed[rows], weights[rows]
        return fit_head(*own, _C_OF_TEXTS, sources[rows], _EVENNESS)

    odds = torch.zeros(len(examples), 1)
    for fold in range(_FOLDS):
        odds[folds == fold, 0] = log_odds(logits(fitted(folds != fold), features[folds == fold]))
    calibration = _calibration(odds, ~allowed[:, 0], weights)
    heads = Heads(
        fitted(folds >= 0),
        calibration,
        *fit_word_heads([each for each in examples if each.words], read),
        torch.tensor([list(bytes.fromhex(key)) for key in sorted(seen)], dtype=torch.uint8),
    )
    return heads, logits(calibration, odds)[:, 0].sigmoid()


def fold_of(example: Example) -> int:
    return zlib.crc32(example.source.encode()) % _FOLDS


def fit_word_heads(marked: Sequence[Example], read: Read) -> tuple[Tensor, Tensor]:
    features = torch.cat([words for each in marked if (words := read[each.text][1]) is not None])
    carries, types = torch.tensor([row for each in marked for row in word_labels(each)]).T
    weights = torch.ones(len(features))
    return (
        fit_head(features, one_hot(carries, 2).bool(), weights, _C_OF_WORDS),
        fit_head(features, one_hot(types, len(TYPES) + 1).bool(), weights, _C_OF_WORDS),
    )


def word_labels(example: Example) -> list[tuple[int, int]]:
    """For each word: 1 if it carries the bias; and the type of group that it names, from 1."""

    def meets(word: Place, span: Place) -> bool:
        return word[0] < span[1] and span[0] < word[1]

    return [
        (
            int(any(meets(word, span) for span in example.words)),
            next((TYPES.index(name) + 1 for name, at in example.targets if meets(word, at)), 0),
        )
        for word in spaced_words(example.text)
    ]


def _classes(kind: str) -> list[bool]:
    return [kind == HARMLESS, *(kind in (each, ANY_KIND) for each in KINDS)]


def _calibration(odds: Tensor, is_biased: Tensor, weights: Tensor) -> Tensor:
    """Platt's scaling."""
    share = weights[is_biased].sum() / weights.sum()
    weights = weights * torch.where(
        is_biased, _BIASED_SHARE / share, (1 - _BIASED_SHARE) / (1 - share)
    )
    head = fit_head(odds, one_hot(is_biased.long(), 2).bool(), weights, c=1e6)
    return head[:, 1:] - head[:, :1]
