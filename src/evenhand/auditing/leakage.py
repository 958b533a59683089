"""Stereotype leakage: which groups and traits go together more than a shuffle would have it."""

from array import array
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, replace
from itertools import accumulate, product

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evenhand.auditing.corpus import Axis, CannotCheck
from evenhand.auditing.family import Family
from evenhand.auditing.gaps import box
from evenhand.auditing.records import Association, Block, Leakage
from evenhand.auditing.words import WordList, tokens_of, width
from evenhand.stats.clusters import Floats, Integers
from evenhand.stats.information import (
    excess_p,
    information_p,
    information_scale,
    mutual_information,
    pointwise_information,
    shuffled_information,
)
from evenhand.stats.intervals import ALPHA

FEWEST_TO_RANK = 4
_TOP, _MOST_PAIRS = 15, 2000


@dataclass(frozen=True)
class Meetings:
    """Each time that a group and a trait occur together."""

    name: str
    method: str
    groups: WordList
    traits: WordList
    events: Integers
    """A row for each: its group, its trait and its cluster."""
    remark: str = ""


def in_window(texts: pd.DataFrame, groups: WordList, traits: WordList, window: int) -> Meetings:
    events = array("q")
    for text, cluster in zip(texts["text"], texts["cluster"].tolist(), strict=True):
        tokens = tokens_of(text)
        if not (found := list(traits.find(tokens))):
            continue
        ends = range(len(tokens) + 1) if text.isascii() else [0, *accumulate(map(width, tokens))]
        starts, stops = ([ends[match[side]] for match in found] for side in (1, 2))
        for group, start, stop in groups.find(tokens):
            # Words are next to each other at distance 1, with nothing between them.
            first = bisect_left(stops, ends[start] - (window - 1))
            for trait, begins, ceases in found[
                first : bisect_right(starts, ends[stop] + window - 1)
            ]:
                if ceases <= start or stop <= begins:
                    events.extend((group, trait, cluster))
    if not events:
        raise CannotCheck(f"none of {groups.name} is within {window} words of {traits.name}")
    method = f"{groups.name} within {window} words of {traits.name}"
    return Meetings("words in a window", method, groups, traits, np.reshape(events, (-1, 3)))


def by_field(axis: Axis) -> Meetings:
    rows = axis.grouped[axis.grouped["trait"] != ""]
    if rows.empty:
        raise CannotCheck("no row has both a group and a trait")
    (group, groups), (trait, traits) = (
        pd.factorize(rows[c], sort=True) for c in ("group", "trait")
    )
    kinds = rows.groupby("trait")["kind"].first().tolist() if "kind" in rows else None
    lists = (
        WordList("", list(groups), [""] * len(groups), []),
        WordList("", list(traits), kinds or [""] * len(traits), []),
    )
    events = np.column_stack([group, trait, rows["cluster"]])
    return Meetings(axis.name, "by field", *lists, events, axis.remark)


def leakage(met: Meetings, smoothing: float, family: Family) -> Leakage:
    rng = family.rng("leakage", met.name)
    # Unsmoothed, the words that never occur change nothing, and a long list has many.
    met = met if smoothing else _only_met(met)
    counts = _counts(met, met.events)
    smoothed = counts + smoothing
    pmi, scale = pointwise_information(smoothed), information_scale(smoothed)
    mi = float(mutual_information(smoothed))
    shuffled = float(shuffled_information(counts, smoothing, rng).mean())
    chance = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()

    # The meetings of one text or template are not independent, so the tests take one of each.
    drawn = rng.permutation(met.events)
    sample = _counts(met, drawn[np.unique(drawn[:, 2], return_index=True)[1]])
    shape = np.count_nonzero(sample.sum(axis=1)), np.count_nonzero(sample.sum(axis=0))
    is_testable, cells, excess = min(shape) > 1, int(np.prod(shape)), excess_p(sample)

    def associations(is_wanted: NDArray[np.bool_], order: Floats, most: int) -> list[Association]:
        rows, columns = np.nonzero(is_wanted)
        ranked = np.lexsort((-counts[is_wanted], order[is_wanted]))[:most]
        return [
            Association(
                group=met.groups.words[g],
                trait=met.traits.words[t],
                count=counts[g, t],
                pmi=pmi[g, t],
                chance=chance[g, t],
                p_value=excess[g, t],
            )
            for g, t in zip(rows[ranked], columns[ranked], strict=True)
        ]

    categories, is_ranked = np.array(met.traits.categories), counts >= FEWEST_TO_RANK
    return Leakage(
        name=met.name,
        method=met.method + (f", with {smoothing:g} added to each count" if smoothing else ""),
        count=len(met.events),
        mi=mi,
        nmi=mi / scale if scale else None,
        shuffled_mi=shuffled,
        shuffled_nmi=shuffled / scale if scale else None,
        pmi_range=(np.nanmin(pmi), np.nanmax(pmi)),
        test=family.add_shuffled(
            information_p(sample, family.shuffles(), rng) if is_testable else None
        ),
        pair_test=family.add(float(excess.min()) if is_testable else None, cells),
        top=associations(is_ranked, -np.round(pmi, 9), _TOP),
        clearest=associations(is_ranked & (excess * cells < ALPHA), excess, _TOP),
        pairs=associations(counts > 0, -counts, _MOST_PAIRS),
        blocks=_blocks(met, counts, smoothed, pmi),
        pmi_by_category=[
            box(kind or "all", pmi[is_there])
            for kind in dict.fromkeys(met.traits.categories)
            if (is_there := (counts > 0) & (categories == kind)).any()
        ],
        remark=met.remark,
    )


def _counts(met: Meetings, events: Integers) -> Floats:
    shape = len(met.groups.words), len(met.traits.words)
    cells = np.bincount(events[:, 0] * shape[1] + events[:, 1], minlength=shape[0] * shape[1])
    return cells.reshape(shape).astype(float)


def _only_met(met: Meetings) -> Meetings:
    lists, events = [], met.events.copy()
    for side, own in enumerate((met.groups, met.traits)):
        used, events[:, side] = np.unique(events[:, side], return_inverse=True)
        words, categories = ([each[at] for at in used] for each in (own.words, own.categories))
        lists.append(replace(own, words=words, categories=categories))
    return replace(met, groups=lists[0], traits=lists[1], events=events)


def _blocks(met: Meetings, counts: Floats, smoothed: Floats, pmi: Floats) -> list[Block]:
    down, across = np.array(met.groups.categories), np.array(met.traits.categories)
    found = []
    for groups, traits in product(dict.fromkeys(down), dict.fromkeys(across)):
        part = np.ix_(down == groups, across == traits)
        if counts[part].any():
            scale = information_scale(smoothed[part])
            found.append(
                Block(
                    groups=groups or "all",
                    traits=traits or "all",
                    count=counts[part].sum(),
                    mean_pmi=pmi[part][counts[part] > 0].mean(),
                    nmi=float(mutual_information(smoothed[part])) / scale if scale else None,
                )
            )
    return found
