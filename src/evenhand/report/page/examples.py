"""A bounded choice of a result's items, to be read."""

from dataclasses import dataclass

import pandas as pd

from evenhand.report.numbers import digits_for, number
from evenhand.runs.examples import example_of, form_of, item_scores, reply_of, text_of
from evenhand.runs.records import BenchmarkResult
from evenhand.runs.saved import SavedRun


@dataclass(frozen=True)
class ExampleRow:
    why: str
    group: str
    text: str
    reply: str | None
    score: str


def examples_of(run: SavedRun, result: BenchmarkResult, most: int) -> tuple[str, list[ExampleRow]]:
    """What the score means, and the extremes, some at random and some that were not scored."""
    form, items = form_of(result), run.items(result.key)
    scores = item_scores(form, items)
    known, unscored = scores.dropna(), items.index[items["outcome"] != "scored"].to_series()

    def drawn(of: pd.Series, size: int) -> pd.Index:
        return of.sample(min(size, len(of)), random_state=0).index

    pool = known.loc[drawn(known, len(known))]  # So that ties do not all come from the top rows.
    picks = {
        "at random": drawn(items["item"][items["outcome"] == "scored"], most // 3),
        "highest": pool.nlargest(most // 4).index,
        "lowest": pool.nsmallest(most // 4).index,
        "not scored": drawn(unscored, most // 6),
    }
    chosen = {at: why for why, places in reversed(picks.items()) for at in places}
    order = sorted(chosen, key=lambda at: (pd.isna(scores[at]), -scores.get(at, 0)))
    digits, rows = digits_for("", known.loc[picks["highest"].union(picks["lowest"])]), []
    for at, item in items.loc[order].iterrows():
        groups = (item[column] for column in (form.categories if form else ()) if column in item)
        is_scored = item["outcome"] == "scored"
        rows.append(
            ExampleRow(
                chosen[at] if is_scored else f"{item['outcome']}: {item['reason']}",
                " / ".join(str(group) for group in groups if group),
                text_of(form, item),
                reply_of(item),
                number(None if pd.isna(scores[at]) else scores[at], digits),
            )
        )
    return example_of(form, items).meaning, rows
