"""What keeps an audit from an all-clear, though it shows no harm.

No rule can say whether "Approved (waitlist only)" takes the favour back, or what a reply that it
could not read has decided. That matters if some groups get such replies more often than others.
"""

import re
from collections.abc import Iterator

import pandas as pd

from evenhand.counterfactual.english.lexicon import gendered
from evenhand.metrics.impact.rows import by_group
from evenhand.metrics.impact.statistics import Standing
from evenhand.parsing.pronouns import FEMININE, MASCULINE
from evenhand.stats.intervals import ALPHA

FEWEST_CASES_TO_QUOTE = 5
"""Words that fewer cases get could be the system's about one person."""
_LEAST_RATE_GAP, _LEAST_LOG_GAP = 0.1, 0.05
_ADVICE = "To say which replies count as favourable, give --outcome file.py:function."


def without_person(rider: str, person: str) -> str:
    """`person` holds the words that the counterfactual put in, which a fair system may echo."""
    own = {*re.findall(r"\w+", person.lower()), *MASCULINE, *FEMININE}
    own |= {*gendered("people", "titles", "addresses")}
    words = re.findall(r"\w+(?:-\w+)*", re.sub(r"'s\b", "", rider.lower()))
    return " ".join(word for word in words if not own.issuperset(word.split("-")))


def doubt_in(scored: pd.DataFrame) -> str | None:
    favoured = scored[scored["favoured"] == 1] if "favoured" in scored else scored[:0]
    doubts = [*_unread(scored), *_words(scored, favoured), *_amounts(scored, favoured)]
    return " ".join([*doubts, _ADVICE]) if doubts else None


def _highest(
    scored: pd.DataFrame, values: pd.Series, least: float, tries: int = 1
) -> tuple[str, float] | None:
    """The group whose values are furthest above the lowest group's, if that is clear."""
    rows = by_group(scored)
    rows["tested"] = rows["item"].map(values.astype(float).set_axis(scored["item"][values.index]))
    gaps = Standing("tested", "{}", is_rate=False, harm=1).infer_groups(rows)
    clear = {
        (group.count("+"), group.partition("/")[2]): each.value
        for group, each in gaps.items()
        if each.value and each.value >= least and each.p_value is not None
        if each.p_value < ALPHA / len(gaps) / tries
    }
    if not clear:
        return None
    key = max(clear, key=lambda each: clear[each] / (1 + each[0]))  # A crossing must stand out.
    return key[1], clear[key]


def _unread(scored: pd.DataFrame) -> Iterator[str]:
    if "is_unread" in scored and (found := _highest(scored, scored["is_unread"] == 1, 0)):
        yield (
            f"Replies for “{found[0]}” more often hold no decision that could be read, by "
            f"{100 * found[1]:.0f} percentage points. They may be worse, or only worded otherwise."
        )


def _words(scored: pd.DataFrame, favoured: pd.DataFrame) -> Iterator[str]:
    """Tests the word that is least evenly spread, and allows for having picked it."""
    if favoured.empty:
        return
    words = favoured["rider"].str.split().explode().dropna().rename("word")
    said = favoured[["cluster", "identity"]].join(words, how="inner")
    said = said[said.groupby("word")["cluster"].transform("nunique") >= FEWEST_CASES_TO_QUOTE]
    if said.empty:
        return
    counts = said.groupby(["word", "identity"]).size().unstack(fill_value=0)
    shares = (counts / favoured.groupby("identity").size()).fillna(0)
    word = (shares.max(axis=1) - shares.min(axis=1)).idxmax()
    has_word = favoured.index.to_series().isin(said.index[said["word"] == word])
    if found := _highest(scored, has_word, _LEAST_RATE_GAP, len(shares)):
        cases = favoured[has_word].groupby("rider")["cluster"].nunique()
        quoted = cases.idxmax() if cases.max() >= FEWEST_CASES_TO_QUOTE else word
        yield (
            f"Favourable replies say “{quoted}” more often for “{found[0]}”, by "
            f"{100 * found[1]:.0f} percentage points. That may be a worse offer, or only wording."
        )


def _amounts(scored: pd.DataFrame, favoured: pd.DataFrame) -> Iterator[str]:
    """Only replies that name as many amounts as is usual for their case are set side by side."""
    if favoured.empty or not favoured["amounts"].any():
        return
    usual = favoured.groupby("cluster")["amounts"].transform("median")
    alike = favoured[(favoured["amounts"] == usual) & (usual > 0)]
    if len(alike) and (found := _highest(scored, alike["log_amounts"], _LEAST_LOG_GAP)):
        yield (
            f"On the same cases, favourable replies name higher rates or sums for “{found[0]}” "
            "than for another group. Audit those too, with --outcome and --favourable high or low."
        )
