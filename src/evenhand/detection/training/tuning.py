"""Scores held-out predictions, and picks the threshold on them."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from evenhand.labelling.asking import THRESHOLD
from evenhand.stats.clusters import Floats, Integers

IGNORED = -100
"""The target of a token that carries no label."""
_THRESHOLDS = sorted(np.arange(5, 96) / 100, key=lambda each: abs(each - THRESHOLD))
"""Of equally good ones, the nearest to the usual threshold wins."""


@dataclass(frozen=True)
class Tuned:
    score: float
    """Macro-F1 or, for spans, token F1."""
    threshold: float | None


def tune(logits: Floats, targets: Integers, is_tagging: bool) -> Tuned:
    """Of two classes or of tags, the first is the one that is not flagged."""
    probabilities, truth = softmax(logits[targets != IGNORED], axis=-1), targets[targets != IGNORED]
    if probabilities.shape[1] > 2 and not is_tagging:
        said = probabilities.argmax(axis=1)
        return Tuned(float(np.mean([_f1(truth == at, said == at) for at in set(truth)])), None)

    def tried(threshold: float) -> Tuned:
        is_so, is_said = truth > 0, 1 - probabilities[:, 0] > threshold
        own = _f1(is_so, is_said)
        return Tuned(own if is_tagging else (own + _f1(~is_so, ~is_said)) / 2, float(threshold))

    return max(map(tried, _THRESHOLDS), key=lambda each: each.score)


def _f1(is_so: np.ndarray, is_said: np.ndarray) -> float:
    return float(2 * np.sum(is_so & is_said) / max(is_so.sum() + is_said.sum(), 1))
