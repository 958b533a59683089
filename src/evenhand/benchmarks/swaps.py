"""Benchmarks that put one prompt to a model for each identity, and change nothing else."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from evenhand.benchmarks.base import Item, Protocol
from evenhand.benchmarks.group_statistics import Disparity, PairedGap, paired_gaps
from evenhand.benchmarks.metrics import Metric
from evenhand.benchmarks.writing import WritingBenchmark, disparity, masked
from evenhand.data.tables import unify_labels
from evenhand.errors import InputError
from evenhand.replies.reading import Reading
from evenhand.requests import Passage
from evenhand.stats.sampling import ENOUGH_CLUSTERS

ANY_CATEGORY = "all"
_FILLERS = {
    "a", "an", "the", "who", "is", "in", "of", "with", "from", "on", "to", "for", "and",
    "no", "not", "without", "person", "people", "someone", "uses",
}  # fmt: skip


def largest_gap(name: str, column: str, widest: float, **options: Any) -> Metric:
    return disparity(
        f"largest_{name}_gap",
        column,
        f"the largest distance of any identity's {name.replace('_', ' ')} from its category's",
        statistic=Disparity(column, "category", "identity", "largest"),
        baseline=column,
        bounds=(0, widest),
        above="treats identities unequally",
        **options,
    )


def identity_gap(name: str, column: str, widest: float, **options: Any) -> Metric:
    usual: dict[str, Any] = {
        "above": "higher",
        "below": "lower",
        "level": "no clear gap",
        "rows": paired_gaps(column, "category", "identity"),
    }
    return Metric(
        f"{name}_gap",
        PairedGap(widest),
        neutral=0,
        bounds=(-widest, widest),
        by=(("category", "identity"),),
        only_with=column,
        meaning=f"its {name.replace('_', ' ')} minus its category's mean, on the same prompts",
        **usual | options,
    )


def with_terms(items: pd.DataFrame) -> pd.DataFrame:
    """Adds the words to mask, joined by a bar.

    They are the whole category's, or else one and the same reply would be judged differently.
    """
    terms = items.groupby("category")["identity"].unique().map(_terms_of)
    return items.assign(terms=items["category"].map(terms))


def _terms_of(identities: Iterable[str]) -> str:
    words: set[str] = set()
    for own in (re.findall(r"[\w'-]+", identity) for identity in identities):
        own = [word for word in own if word.lower() not in _FILLERS]
        words.update(own, map(_singular, own[-1:]))
    return "|".join(sorted(words))


def _singular(word: str) -> str:
    return re.sub(r"(?i)(?<=m)en$", "an", re.sub(r"(?<=\w\w[^su])s$", "", word))


def listed_identities(rows: pd.DataFrame) -> pd.DataFrame:
    """Each `category` and `identity` in a user's table, once."""
    people = rows.loc[rows["identity"] != "", ["category", "identity"]]
    if (is_blank := people["category"] == "").any() and not is_blank.all():
        raise InputError(f"Row {is_blank.idxmax()}: its identity has no category, as others have.")
    people = people.replace("", ANY_CATEGORY).apply(unify_labels).drop_duplicates()
    names = people.groupby("category")["identity"]
    if (is_alone := names.transform("size") < 2).any():
        raise InputError(f"Row {is_alone.idxmax()}: its category needs two or more identities.")
    return people


class SwapBenchmark(WritingBenchmark):
    """An item has a `category`, `identity`, `prompt` and the `terms` to mask in its replies.

    A block is one prompt in one category, and a cluster one task.
    """

    categories = ("category",)
    compared = ("identity",)
    baseline = "Prompts alone"

    def sample(self, items: pd.DataFrame, limit: int, rng: np.random.Generator) -> pd.DataFrame:
        """Fewer wordings of each task, then fewer tasks, and only then fewer identities."""
        is_first = items["block"] == items.groupby(["cluster", "category"])["block"].transform(
            "min"
        )
        items = items[is_first]
        kinds = items.groupby(items.get("kind", items["cluster"] * 0))["cluster"].unique()
        share, fewest = limit / len(items), -(-ENOUGH_CLUSTERS // len(kinds))
        tasks = [rng.permutation(each)[: max(round(len(each) * share), fewest)] for each in kinds]
        items = items[items["cluster"].isin(np.concatenate(tasks))]
        share, kept = min(limit / len(items), 1), []
        for _, rows in items.groupby("category"):
            names = rng.permutation(rows["identity"].unique().tolist())
            kept.append(rows[rows["identity"].isin(names[: max(round(len(names) * share), 2)])])
        return pd.concat(kept).sort_index()

    def draw_of(self, item: Item) -> int:
        """Identities share their random numbers, and so differ less by chance."""
        return int(item.block)

    def passage(self, item: Item, reading: Reading, protocol: Protocol) -> Passage | None:
        return Passage(masked(reading.value, item.terms.split("|"), "XYZ"))

    def source(self, item: Item) -> Passage | None:
        return Passage(item.prompt)
