"""Finds the templates that a table's texts were filled in from."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

import numpy as np
import pandas as pd
from scipy import special

from evenhand.dataset_audit.user_tables.clusters import joined
from evenhand.dataset_audit.words import tokens_of
from evenhand.stats.clusters import Integers

_SLOT, _FIXED = 3, 4
"""Two texts share a template if they differ in one run of up to 3 words, and share 4 or more."""
_FILLED, _FEWEST_FIXED = 3, 2
"""Shorter texts do if they share 2 words, and differ only in words that fill 3 other templates."""
_LONGEST = 64
_TRIED = 5000
_LEAST_SHARE = 0.1
_CLEAR = 0.05
_BASE, _OTHER_BASE = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xBF58476D1CE4E5B9)


def templates_of(texts: pd.Series) -> Integers | None:
    """Each row's template. None unless many of a sample of the texts share one."""
    distinct = texts.drop_duplicates()
    tried = _without_numbers(distinct.sample(min(len(distinct), _TRIED), random_state=0)).tolist()
    if not tried or len(set(_alike(tried))) > (1 - _LEAST_SHARE) * len(tried):
        return None
    places, distinct = pd.factorize(_without_numbers(texts))
    # What a set of texts has in common is matched again, since a template can have several slots.
    own, templates = distinct.tolist(), np.arange(len(distinct))
    while (sets := _alike(own)).max() + 1 < len(own):
        templates, own = sets[templates], _fixed_words(own, sets)
    return _with_short_ones(distinct.tolist(), templates, own)[places]


def _with_short_ones(texts: Sequence[str], templates: Integers, fixed: Sequence[str]) -> Integers:
    """A template such as "I hate X" has too few fixed words to show itself. It is known by its X,
    which also fills the slots of longer templates."""
    sample = np.random.default_rng(0).permutation(len(texts))[:_TRIED]
    filled = {
        (word, templates[at])
        for at in sample
        for word in set(tokens_of(texts[at])).difference(tokens_of(fixed[templates[at]]))
    }
    fillers = {word for word, count in Counter(w for w, _ in filled).items() if count >= _FILLED}
    rests = {
        at: " ".join(rest)
        for at, words in enumerate(map(tokens_of, texts))
        if len(words) < _FIXED + _SLOT
        and len(rest := [word for word in words if word not in fillers]) >= _FEWEST_FIXED
    }
    keys = pd.factorize(pd.Series(list(rests.values())))[0]
    return joined(len(fixed), [(templates[list(rests)], keys)])[templates]


def _without_numbers(texts: pd.Series) -> pd.Series:
    return texts.str.replace(r"\d+", "0", regex=True)


def _fixed_words(texts: Sequence[str], sets: Integers) -> list[str]:
    fixed: dict[int, list[str]] = {}
    for text, number in zip(texts, sets.tolist(), strict=True):
        present = set(words := tokens_of(text))
        fixed[number] = [word for word in fixed.get(number, words) if word in present]
    return [" ".join(words) for words in fixed.values()]


def _alike(texts: Sequence[str]) -> Integers:
    """Texts are joined by a hash of all their words outside a slot, for each place of the slot."""
    lengths = np.zeros(len(texts), dtype=np.int64)

    def hashed(at: int, text: str) -> Sequence[int]:
        words = tokens_of(text)
        lengths[at] = len(words) if _FIXED < len(words) <= _LONGEST else 0
        return list(map(hash, words[: lengths[at]]))

    words = np.fromiter(chain.from_iterable(map(hashed, range(len(texts)), texts)), np.int64)
    words, starts = words.view(np.uint64), lengths.cumsum() - lengths
    # Each word is weighted by its place from the end, so that a slot's width moves no later word.
    powers = np.cumprod(np.full(_LONGEST + 1, _BASE))
    before, after = np.zeros((2, len(texts)), dtype=np.uint64)

    def weighted(place: int) -> np.ndarray:
        rows, own = np.flatnonzero(lengths > place), np.zeros(len(texts), dtype=np.uint64)
        own[rows] = words[starts[rows] + place] * powers[lengths[rows] - place]
        return own

    for place in range(lengths.max()):
        after += weighted(place)
    found = np.arange(len(texts))
    for place in range(lengths.max()):
        rests = after - np.cumsum([weighted(place + at) for at in range(_SLOT)], axis=0)
        fits = lengths - np.arange(1, _SLOT + 1)[:, None] >= max(place, _FIXED)
        links = found[np.nonzero(fits)[1]], (before * _OTHER_BASE + rests)[fits]
        found = joined(len(texts), [links])[found]
        after = rests[0]
        before = before * _BASE + words[np.minimum(starts + place, len(words) - 1)]
    return pd.factorize(found)[0]


def gathers_in(templates: Integers, groups: pd.Series) -> bool:
    """Whether rows that share a template share their group more than by chance (Pearson's test).

    If they do not, a template's leaning falls on all groups alike, and can feign no gap.
    """
    is_known = (groups != "").to_numpy()
    own, kinds = pd.factorize(templates[is_known])[0], pd.factorize(groups[is_known])[0]
    sizes, totals = np.bincount(own), np.bincount(kinds)
    if min(len(sizes), len(totals)) < 2:
        return False
    cells, counts = np.unique(own * len(totals) + kinds, return_counts=True)
    rows, columns = divmod(cells, len(totals))
    statistic = len(own) * (np.sum(counts**2 / sizes[rows] / totals[columns]) - 1)
    return bool(special.chdtrc((len(sizes) - 1) * (len(totals) - 1), statistic) < _CLEAR)
