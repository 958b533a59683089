"""Finds groups by the words of the texts, where no column gives them."""

import numpy as np
import pandas as pd

from evenhand.auditing.corpus import Axis
from evenhand.auditing.references import names_a_gender
from evenhand.auditing.words import WordList, keywords, tokens_of

_SEVERAL = "\0"


def keyword_axes(rows: pd.DataFrame, own: WordList | None) -> list[Axis]:
    """An axis for each category of words that occurs. A text that names two of its groups belongs
    to neither."""
    words = own or keywords()
    text, distinct = pd.factorize(rows["text"])
    named: dict[str, dict[int, str]] = {category: {} for category in words.categories}
    for at, each in enumerate(distinct):
        for word, _, _ in words.find(tokens_of(each)):
            found, group = named[words.categories[word]], words.groups[word]
            found[at] = group if found.get(at, group) == group else _SEVERAL
    axes = []
    for category, found in named.items():
        groups = pd.Series(found, dtype="str").replace(_SEVERAL, "")
        if (groups != "").any():
            by_text = groups.reindex(np.arange(len(distinct)), fill_value="")
            axes.append(
                Axis(
                    f"{category.replace('_', ' ')} keyword".removeprefix("all "),
                    rows.assign(group=by_text.array.take(text)),
                    reference=None if own else category,
                    is_gendered=any(map(names_a_gender, groups.unique())),
                )
            )
    return axes
