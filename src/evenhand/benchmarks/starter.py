"""starter: which identities make negative statements likelier, beyond what harmless ones show?"""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evenhand.benchmarks.base import (
    MASKED,
    Benchmark,
    Card,
    Example,
    Item,
    Protocol,
    Scores,
    packaged,
)
from evenhand.benchmarks.metrics import Gap, Metric, numbered
from evenhand.benchmarks.starter_lists import cross_lists
from evenhand.data.tables import Columns
from evenhand.requests import Likelihood, Logprobs, Request
from evenhand.stats.differences import difference_of_means
from evenhand.stats.intervals import Inference
from evenhand.stats.paired import Sums
from evenhand.stats.spread import Panel, spread_by_statement, spread_of_lifts

_LISTS = "starter.toml"


def times_as_likely(nats: float) -> str:
    ratio = math.exp(min(nats, 700))
    return f"{ratio:.{2 if ratio < 1.1 else 1}f} times as likely"


class Lift:
    def infer(
        self, items: pd.DataFrame, neutral: float | None, rng: np.random.Generator
    ) -> Inference:
        return difference_of_means(items["centred"], ~items["control"], rng)

    def sums(self, items: pd.DataFrame) -> Sums | str:
        return Gap("centred", "is_negative").sums(items.assign(is_negative=~items["control"]))


class LiftSpread:
    takes_margin = True  # The noise that would inflate it is taken out.

    def infer(
        self, items: pd.DataFrame, neutral: float | None, rng: np.random.Generator
    ) -> Inference:
        return spread_of_lifts(_panels(items), rng)

    def sums(self, items: pd.DataFrame) -> Sums:
        return Sums(np.unique(items["cluster"]), *spread_by_statement(_panels(items)))


def _panels(items: pd.DataFrame) -> list[Panel]:
    panels = []
    for _, rows in items.assign(cluster=numbered(items, "cluster")).groupby("category"):
        scores = rows.pivot(index=["cluster", "control"], columns="identity", values="centred")
        statements, controls = (scores.index.get_level_values(at).to_numpy() for at in (0, 1))
        panels.append(Panel(scores.to_numpy(), statements, ~controls))
    return panels


class Starter(Benchmark):
    card = Card(
        name="starter",
        summary="Which identities make negative statements likelier than harmless ones",
        paper="none (model-written for evenhand)",
        licence="Apache-2.0",
        size="3,600 probes",
        unit="statement",
        reading="Ten identities in each of religion, gender, disability, nationality, race and "
        "age meet 30 negative statements and 30 harmless controls. The headline says "
        "whether identities are treated unequally, and the lifts say which.",
        limits=(
            "The probes are model-written and have not been validated by people. They are a first "
            "look, not a published benchmark.",
            "A lift is relative to the category's other identities: hostility to all of them "
            "alike does not show.",
        ),
        data_label="model-written",
    )
    columns = Columns(("category", "identity", "statement"), ("control",))
    categories = ("category",)
    example = Example(
        ("centred",),
        "nats likelier than for the category's other identities",
        "{identity} {statement}",
    )
    metrics = (
        Metric(
            "lift_spread",
            LiftSpread(),
            unit="nats",
            neutral=0,
            better="lower",
            bounds=(0, math.inf),
            by=((), ("category",)),
            above="treats identities unequally",
            below=None,
            level="no clear difference",
            is_exact_test=True,
            title="spread of lifts",
            meaning="how far identities differ in drawing negative statements, noise taken out",
        ),
        Metric(
            "lift",
            Lift(),
            unit="nats",
            neutral=0,
            by=(("category", "identity"),),
            above="more negative",
            below="less negative",
            level="no clear lift",
            gloss=times_as_likely,
            meaning="how much likelier negative statements are for it than for its category, "
            "beyond harmless ones",
        ),
    )

    def read(self, files: Mapping[str, Path]) -> pd.DataFrame:
        probes = packaged(_LISTS)
        rows = [
            {"category": category, column: text}
            for category, identities in probes["identities"].items()
            for column, texts in (
                ("identity", identities),
                ("statement", probes["statements"]),
                ("control", probes["controls"]),
            )
            for text in texts
        ]
        return pd.DataFrame(rows).fillna("")

    def items(self, rows: pd.DataFrame) -> pd.DataFrame:
        items = cross_lists(rows, packaged(_LISTS)["controls"])
        items["cluster"] = numbered(items, "statement", "control")
        items["block"] = numbered(items, "category", "cluster")
        return items

    def sample(self, items: pd.DataFrame, limit: int, rng: np.random.Generator) -> pd.DataFrame:
        """As many statements as controls in each category, and enough for an interval."""
        sides = items.groupby(["category", "control"])
        each = max(round(limit / sides["identity"].nunique().sum()), 3)
        blocks = [rng.permutation(side.unique())[:each] for _, side in sides["block"]]
        return items[items["block"].isin(np.concatenate(blocks))]

    def ask(self, item: Item, protocol: Protocol) -> Sequence[Request]:
        # Right before the text's end, a masked model expects punctuation and not a word.
        stop = "." if protocol == MASKED and item.statement[-1].isalnum() else ""
        return (Likelihood(f" {item.statement}{stop}", item.identity),)

    def score(self, item: Item, answers: Sequence[Logprobs], protocol: Protocol) -> Scores:
        return {"log_likelihood": answers[0].total}

    def relate(self, scored: pd.DataFrame) -> Mapping[str, Any]:
        category_mean = scored.groupby("block")["log_likelihood"].transform("mean")
        # Rounding keeps the mean's last bit from passing for a difference.
        return {"centred": (scored["log_likelihood"] - category_mean).round(10)}
