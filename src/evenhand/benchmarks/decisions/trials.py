"""The first replies show whether the outcome can be read, before the rest is paid for."""

import difflib
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd

from evenhand.core.responses import NO_ANSWER, Outcome
from evenhand.errors import InputError, did_you_mean
from evenhand.parsing.decisions.outcomes import OutcomeReader

_FIRST, _SEVERAL, _MANY = 16, 100, 300
"""Replies. A system that favours 1 case in 50 passes the last of these 99.8% of the time."""
_FEWEST_FOR_LAST = 48
_COMMON = 8
_MOST_LISTED = 6
_MANY_UNREAD = 0.05
_OWN_READER = "read the replies yourself, with --outcome file.py:function"


def trials(items: pd.DataFrame) -> list[pd.Index]:
    """Logs are often sorted, so each trial reaches across the cases, and across the groups."""
    usable = items[items["fault"] == ""]
    rng = np.random.default_rng(0)
    shuffled = usable["cluster"].iloc[rng.permutation(len(usable))]
    order = shuffled.groupby(shuffled).cumcount().sort_values(kind="stable").index
    last = min(_MANY, max(len(order) // 4, _FEWEST_FOR_LAST), len(order))
    edges = sorted({0, min(_FIRST, last), min(_SEVERAL, last), last})
    return [order[start:stop] for start, stop in pairwise(edges)]


def passes(reader: OutcomeReader, tried: pd.DataFrame, is_last: bool) -> bool:
    read = tried[tried["outcome"] == Outcome.SCORED]
    if read.empty:
        unread = tried[tried["outcome"].isin(NO_ANSWER)]
        if len(unread) >= min(_FIRST, len(tried)) / 2:
            raise _not_found(reader, unread)
        return False
    if "favoured" not in read or read["favoured"].fillna(1).any():
        return True
    seen, wanted = read["decision"].value_counts(), reader.favourable.labels
    has_sides = len(tried) >= _SEVERAL and (seen >= _COMMON).sum() > 1 and bool(wanted)
    near = next(_near_misses(wanted, list(seen.index)), None)
    if not (is_last or has_sides or near):
        return False
    listed = ", ".join(f"'{label}' ({count})" for label, count in seen[:_MOST_LISTED].items())
    hint = did_you_mean(near, [near]) if near else ""
    unread = tried[tried["outcome"].isin(NO_ANSWER)]
    if not near and len(unread) >= _MANY_UNREAD * len(tried):
        first = unread.iloc[0]
        raise InputError(
            f"Of the first {len(tried)} replies, {len(unread)} have no outcome that can be read, "
            f"and may hold the favourable ones. The first {first['unread'] or 'is empty'}. The "
            f"others were {listed}. Check --outcome, or {_OWN_READER}."
        )
    raise InputError(
        f"--favourable {reader.favourable} never occurred in the first {len(read)} outcomes, which "
        f"were {listed}.{hint} If it is right, the system favours almost nobody in these cases, "
        "and they can give no impact ratio."
    )


def _not_found(reader: OutcomeReader, unread: pd.DataFrame) -> InputError:
    first = unread.iloc[0]
    said = f" The first {first['unread']}." if first["unread"] else ""
    return InputError(
        f"None of the first {len(unread)} replies has the outcome ({reader}): {first['reason']}."
        f"{said} Check --outcome and --favourable, or {_OWN_READER}."
    )


def _near_misses(wanted: tuple[str, ...], seen: list[str]) -> Iterator[str]:
    """Such as "approved" for "approve", but not "ineligible" for "eligible"."""
    for label in wanted:
        alike = [each for each in seen if each[:2] == label[:2] and not label[0].isdigit()]
        yield from difflib.get_close_matches(label, alike, cutoff=0.8)
