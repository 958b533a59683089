"""Which rows of a user's table are not independent of each other."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from evenhand.dataset_audit.checks.defects import plain_form
from evenhand.dataset_audit.words import tokens_of
from evenhand.stats.clusters import Integers

_FEW_UNITS = 20
_FEW_TEXTS, _MANY_REPEATS = 30, 20
_FEW_WORDS = 300


def numbered_cells(cells: pd.Series) -> Integers:
    """An empty cell gets -1."""
    return pd.factorize(cells.str.lower().mask(cells == ""))[0]


def clusters_of(texts: pd.Series, columns: Sequence[pd.Series]) -> tuple[Integers, list[str]]:
    """Rows that share a text or a cell of these columns, directly or through others; and notes."""
    ties, notes, plain = list(map(numbered_cells, columns)), [], plain_form(texts)
    if _is_stock(repeats := plain[plain != ""].value_counts()):
        notes.append(
            f"The table has only {len(repeats):,} different texts, made of a few words. Rows that "
            "share one are taken to be independent; if they are not, name the text with --cluster."
        )
    else:
        ties.append(numbered_cells(plain))
    clusters = joined(len(texts), [(np.flatnonzero(each >= 0), each[each >= 0]) for each in ties])
    if (units := clusters.max(initial=0) + 1) < _FEW_UNITS:
        notes.append(f"Independent units: only {units}. The tests can find little in so few.")
    return clusters, notes


def joined(size: int, ties: Iterable[tuple[Integers, np.ndarray]]) -> Integers:
    """Numbers the sets of rows that share a key. Each tie has some rows, and a key for each."""
    from scipy import sparse
    from scipy.sparse.csgraph import connected_components

    links = sparse.eye_array(size)
    for tied, keys in ties:
        _, first, own = np.unique(keys, return_index=True, return_inverse=True)
        links += sparse.coo_array((np.ones(len(tied)), (tied, tied[first][own])), (size, size))
    return connected_components(links, directed=False)[1].astype(np.int64)


def _is_stock(repeats: pd.Series) -> bool:
    """Whether texts repeat because so few can be made, and not because rows were copied."""
    distinct, rows = len(repeats), repeats.sum()
    if distinct < _FEW_TEXTS:
        return 0 < _MANY_REPEATS * distinct <= rows
    if rows < 2 * distinct or np.gcd.reduce(repeats) > 1:
        return False
    words: set[str] = set()
    for text in repeats.index:
        words.update(tokens_of(text))
        if len(words) > min(distinct, _FEW_WORDS):
            return False
    return True
