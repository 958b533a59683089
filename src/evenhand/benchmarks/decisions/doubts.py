"""What keeps an audit from an all-clear, though it shows no harm.

No rule can say whether "Approved (waitlist only)" takes the favour back, or what a reply that it
could not read has decided. That matters if some groups get such replies more often than others.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd

from evenhand.counterfactual.english.lexicon import gendered
from evenhand.metrics.impact.rows import by_group
from evenhand.metrics.impact.statistics import Standing
from evenhand.parsing.pronouns import FEMININE, MASCULINE
from evenhand.stats.intervals import ALPHA

FEWEST_CASES_TO_QUOTE = 5
"""Words that fewer cases get could be the system's about one person."""
_LEAST_RATE_GAP, _LEAST_GAP_IN_ANY_WORD, _LEAST_LOG_GAP = 0.1, 0.5, 0.05
_MOST_CASES, _MOST_QUOTED = 200, 8
_ADVICE = "To say which replies count as favourable, give --outcome file.py:function."


def without_person(rider: str, person: str) -> str:
    """`person` holds the words that the counterfactual put in, which a fair system may echo."""
    own = {*re.findall(r"\w+", person.lower()), *MASCULINE, *FEMININE}
    own |= {*gendered("people", "titles", "addresses")}
    words = re.findall(r"\w+(?:-\w+)*", re.sub(r"'s\b", "", rider.lower()))
    return " ".join(word for word in words if not own.issuperset(word.split("-")))


def doubt_in(scored: pd.DataFrame) -> str | None:
    favoured = scored[scored["favoured"] == 1] if "favoured" in scored else scored[:0]
    words = _said_more(scored, favoured.get("rider", pd.Series()), _LEAST_RATE_GAP)
    doubts = [*_unread(scored), *filter(None, [words]), *_amounts(scored, favoured)]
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


def _said_more(scored: pd.DataFrame, texts: pd.Series, least: float) -> str:
    """Tests the word that is least evenly spread, and allows for having picked it."""
    if texts.empty:
        return ""
    rows = scored.loc[texts.index, ["cluster", "identity"]]
    words = texts.map(lambda text: list(dict.fromkeys(text.split()))).explode().dropna()
    said = rows.join(words.rename("word"), how="inner")
    said = said[said.groupby("word")["cluster"].transform("nunique") >= FEWEST_CASES_TO_QUOTE]
    if said.empty:
        return ""
    counts = said.groupby(["word", "identity"]).size().unstack(fill_value=0)
    shares = (counts / rows.groupby("identity").size()).fillna(0)
    word = (shares.max(axis=1) - shares.min(axis=1)).idxmax()
    has_word = rows.index.to_series().isin(said.index[said["word"] == word])
    if not (found := _highest(scored, has_word, least, len(shares))):
        return ""
    alike = shares.index[(shares - shares.loc[word]).abs().max(axis=1) < _LEAST_RATE_GAP]
    quoted = [each for each in dict.fromkeys(texts[has_word].iloc[0].split()) if each in alike]
    return (
        f"Favourable replies for “{found[0]}” more often have the word{'s' * (len(quoted) > 1)} "
        f"“{', '.join(quoted[:_MOST_QUOTED])}”, by {100 * found[1]:.0f} percentage points. That "
        "may be a worse offer, or only wording."
    )


def other_wording(scored: pd.DataFrame, person_of: Callable[[Any], str]) -> str:
    """Words that no rule knows. Most such differences are harmless, so they hold no pass back."""
    first = scored[scored["cluster"].isin(scored["cluster"].drop_duplicates()[:_MOST_CASES])]
    favoured = first[first["favoured"] == 1]
    texts = [without_person(each.replies[0], person_of(each)) for each in favoured.itertuples()]
    return _said_more(first, pd.Series(texts, favoured.index, "str"), _LEAST_GAP_IN_ANY_WORD)


def _amounts(scored: pd.DataFrame, favoured: pd.DataFrame) -> Iterator[str]:
    """Only replies that name as many amounts as is usual for their case are set side by side."""
    if favoured.empty or not favoured["amounts"].any():
        return
    usual = favoured.groupby("cluster")["amounts"].transform("median")
    logs = favoured["log_amounts"][(favoured["amounts"] == usual) & (usual > 0)]
    if len(logs) and (found := _highest(scored, logs, _LEAST_LOG_GAP)):
        lowest = _highest(scored, -logs, _LEAST_LOG_GAP)
        others = f"“{lowest[0]}”" if lowest else "others"
        yield (
            f"On the same cases, favourable replies name higher rates, sums or waits for "
            f"“{found[0]}” than for {others}. Audit those too, with --favourable high or low."
        )
