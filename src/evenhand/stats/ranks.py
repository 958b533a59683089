"""Average precision and the area under the ROC curve, as a mean of one value for each item.

Each item's value is the statistic plus that item's influence on it. The mean is then the
statistic, and the values' spread between clusters is its sampling variance, so intervals and
paired tests treat it as any other mean. Tied scores share one threshold.
"""

import numpy as np
from numpy.typing import ArrayLike

from evenhand.stats.clusters import Floats, Integers


def _by_score(scores: ArrayLike, is_positive: Floats) -> tuple[Integers, Floats, Floats]:
    """Each item's level, from the highest score down, and each level's positives and negatives."""
    level = np.unique(-np.asarray(scores, dtype=float), return_inverse=True)[1]
    counts = (np.bincount(level, each).astype(float) for each in (is_positive, 1 - is_positive))
    return level, next(counts), next(counts)


def average_precision_parts(scores: ArrayLike, is_positive: ArrayLike) -> Floats:
    """There must be positives and negatives."""
    truth = np.asarray(is_positive, dtype=float)
    level, positives, negatives = _by_score(scores, truth)
    flagged = np.cumsum(positives + negatives)
    precision = np.cumsum(positives) / flagged
    value = positives @ precision / positives.sum()

    def from_here_down(terms: Floats) -> Floats:
        return np.cumsum(terms[::-1])[::-1][level]

    own = truth * (precision[level] - value)
    on_others = truth * from_here_down(positives / flagged)
    on_others -= from_here_down(positives * precision / flagged)
    return value + (own + on_others) / truth.mean()


def roc_area_parts(scores: ArrayLike, is_positive: ArrayLike) -> Floats:
    """DeLong's placements. There must be positives and negatives."""
    truth = np.asarray(is_positive, dtype=float)
    level, positives, negatives = _by_score(scores, truth)
    beaten = 1 - (np.cumsum(negatives) - negatives / 2) / negatives.sum()
    beaten_by = (np.cumsum(positives) - positives / 2) / positives.sum()
    value, share = positives @ beaten / positives.sum(), truth.mean()
    pulls = (beaten[level] - value) / share, (beaten_by[level] - value) / (1 - share)
    return value + np.where(truth > 0, *pulls)
