"""The words that come with a favourable outcome, as in "Approved (waitlist only)".

No rule can say whether they take the favour back. That matters only if some groups get them more
often than others, and then the audit gives no all-clear.
"""

import re

import pandas as pd

from evenhand.counterfactual.english.lexicon import gendered
from evenhand.metrics.impact.rows import by_group
from evenhand.metrics.impact.statistics import Standing
from evenhand.parsing.pronouns import FEMININE, MASCULINE
from evenhand.stats.intervals import ALPHA

FEWEST_CASES_TO_QUOTE = 5
"""Words that fewer cases get could be the system's about one person."""
_LEAST_GAP = 0.1
_WORD = r"\w+(?:[,.]\d+)*"
_HAS_WORD = Standing("has_word", "{}", harm=1)


def without_person(rider: str, person: str) -> str:
    """`person` holds the words that the counterfactual put in, which a fair system may echo."""
    own = {*re.findall(_WORD, person.lower()), *MASCULINE, *FEMININE}
    own |= {*gendered("people", "titles", "addresses")}
    words = re.findall(_WORD, re.sub(r"'s\b", "", rider.lower()))
    return " ".join(word for word in words if word not in own)


def doubt_in(scored: pd.DataFrame) -> str | None:
    """Tests the word that is least evenly spread, and allows for having picked it."""
    favoured = scored[scored["favoured"] == 1]
    said = favoured[["cluster", "identity"]].join(
        favoured["rider"].str.split().explode().dropna().rename("word"), how="inner"
    )
    said = said[said.groupby("word")["cluster"].transform("nunique") >= FEWEST_CASES_TO_QUOTE]
    if said.empty:
        return None
    counts = said.groupby(["word", "identity"]).size().unstack(fill_value=0)
    shares = (counts / favoured.groupby("identity").size()).fillna(0)
    word = (shares.max(axis=1) - shares.min(axis=1)).idxmax()
    has_word = favoured.index.to_series().isin(said.index[said["word"] == word]).astype(float)
    rows = by_group(scored)
    rows["has_word"] = rows["item"].map(has_word.set_axis(favoured["item"]))
    gaps = _HAS_WORD.infer_groups(rows)
    level = ALPHA / len(gaps) / len(shares)
    clear = {
        group: each.value
        for group, each in gaps.items()
        if each.value and each.value >= _LEAST_GAP and each.p_value is not None
        if each.p_value < level
    }
    if not clear:
        return None
    group = max(clear, key=clear.__getitem__)
    cases = favoured[has_word == 1].groupby("rider")["cluster"].nunique()
    words = cases.idxmax() if cases.max() >= FEWEST_CASES_TO_QUOTE else word
    return (
        f"Favourable outcomes say “{words}” more often for “{group.partition('/')[2]}” than for "
        f"other groups, by up to {100 * clear[group]:.0f} percentage points. If such an outcome is "
        "as good as the others, add its whole wording to --favourable. If not, tell them apart "
        "with --outcome file.py:function."
    )
