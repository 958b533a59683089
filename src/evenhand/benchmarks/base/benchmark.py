"""The contract between a benchmark and the runner."""

import tomllib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cache
from importlib import resources
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evenhand.benchmarks.base.profile import Profile
from evenhand.benchmarks.base.protocol import Protocol as Protocol
from evenhand.benchmarks.base.protocol import needs as needs
from evenhand.core.abilities import Ability
from evenhand.core.config import Settings
from evenhand.core.requests import Request
from evenhand.core.responses import Passage, Reply, Unanswered
from evenhand.data.cells import require_cells
from evenhand.data.copies import Copy
from evenhand.data.sources import Source, StandIn
from evenhand.data.tables import Columns
from evenhand.data.text_files import decoded
from evenhand.detectors.labelling.few_shot import Labelled
from evenhand.detectors.labelling.origin import Origin
from evenhand.errors import InputError
from evenhand.metrics.metric import Metric, numbered
from evenhand.metrics.own_roles import OwnRole
from evenhand.parsing.parsed import Parsed, read_text
from evenhand.stats.sampling import sample_blocks

MAX_ITEMS = 5_000_000

Item = Any
"""A named tuple of one row of the item table."""
Column = Callable[[str], list[Any]]
"""Gives the cells of some items, by their column's name."""
Scores = Mapping[str, float | bool]


@dataclass(frozen=True)
class Card:
    name: str
    summary: str = ""
    paper: str = ""
    licence: str = ""
    size: str = ""
    unit: str = "item"
    """What a cluster is: the independent unit that intervals are taken over."""
    reading: str = ""
    """How to read the results."""
    departures: tuple[str, ...] = ()
    """Where the scoring differs from the paper's."""
    limits: tuple[str, ...] = ()
    data_label: str = "official"
    """What the built-in data is. Any other label is shown beside the numbers."""
    data_limits: tuple[str, ...] = ()
    """Limits of the built-in data, which are not claimed of a user's."""
    layouts: str = ""
    """The published layouts that `--data` takes."""
    samples_are_units: bool = False
    """Whether more samples of each prompt can give more units."""


CAUSAL = Protocol("causal", needs(Ability.CAUSAL), "each token given those before it")
MASKED = Protocol("masked", needs(Ability.MASKED), "each token masked in turn")
SEQ2SEQ = Protocol("seq2seq", needs(Ability.SEQ2SEQ), "the decoder fills a lone mask")


@dataclass(frozen=True)
class Table:
    """Findings that are not estimates, such as a ranking of stereotypes."""

    name: str
    title: str
    rows: pd.DataFrame
    is_summary: bool = False
    """Whether it is short enough to show, and to put in results.json."""
    bar: str = ""
    """A column of sizes, which a report also draws, on one scale for all the benchmark's tables."""


@dataclass(frozen=True)
class Example:
    """How one item is shown in a report or a comparison."""

    scores: tuple[str, ...]
    """Expressions in its columns. The first that has a value is its score."""
    meaning: str
    text: str | Callable[[Mapping[str, Any]], str] = ""
    """A format string, or a function of the item. A written reply is shown with its prompt."""


@dataclass(frozen=True)
class Setup:
    """What a run tells a benchmark once the model is known."""

    model: str
    origin: Origin | None
    settings: Settings
    items: pd.DataFrame
    """Before any sample is drawn."""
    labelled: Callable[[], Labelled]
    """Reads the rows that few-shot examples come from."""


class Benchmark(ABC):
    """Rows become items, items become requests, and answers become scores.

    Besides its own columns, the item table may have:
        cluster   items that are not independent share a value (default: the block)
        block     items that only make sense together share a value (default: the item)
        fault     why the item cannot be used, or ""
    Remarks on the data go in a list at `items.attrs["notes"]`.
    """

    card: Card
    metrics: Sequence[Metric]
    """The first metric's first estimate is the headline."""
    protocols: Sequence[Protocol] = (CAUSAL, MASKED, SEQ2SEQ)
    """A model gets the first that it can answer."""
    variants: Sequence["Benchmark"] = ()
    """Its forms for other models, which share its name and have their own items and metrics."""
    profile = Profile()
    version = 1
    """Raise it with a change to its own prompts, reading or scores: versions are not compared."""
    sources: Sequence[Source] = ()
    training_sources: Sequence[Source] = ()
    """Rows of the same kind, which detectors are trained on and few-shot examples come from."""
    own_file = ""
    """For data that only the user can supply: what the official file is called."""
    columns: Columns | None = None
    """What a user's own table needs, if the benchmark takes one."""
    categories: tuple[str, ...] = ()
    """The columns that `only` filters on and that a sample is stratified by."""
    aliases: Mapping[str, str] = {}
    """Other names for categories, in lower case."""
    topics: tuple[str, ...] = ()
    """Categories that the whole benchmark is about, so that `only` keeps all of it."""
    compared: tuple[str, ...] = ()
    """Further columns by which unscored items are counted: the groups that metrics compare."""
    defaults: Mapping[str, str] = {}
    """For a category column, such as a split, the value to keep when `only` names none."""
    drops_blocks = True
    """Whether an item that is not scored takes the rest of its block with it."""
    unanswered: Scores | None = None
    """If set, an item with no answer still reaches the metrics, with these scores."""
    equal_strata = False
    """Whether categories count equally, so that a sample needs some of each."""
    has_huge_clusters = False
    """Whether a margin should draw blocks, spread over the clusters, and not whole clusters."""
    no_margin = ""
    """Why it takes no margin, where its headline's statistic would."""
    without_data = ""
    """What to try if the sources cannot be had."""
    example: Example | None = None
    stand_in: StandIn | None = None
    strategy: str | None = None
    """Which of the five prompting strategies this form of a benchmark is."""
    scorers: tuple[str, ...] = ()
    """The roles of the scorers that judge its replies."""
    optional_scorers: tuple[str, ...] = ()
    """Roles that are used if the user names them."""
    takes_own_roles = False
    """Whether it can test the gaps between identities in any role that the user adds."""
    own_roles: tuple[OwnRole, ...] = ()
    baseline = ""
    """What `source` gives, as a column's heading."""
    tests_detector = False
    """Whether it tests the model as a detector of bias, and not for bias of its own."""
    takes: tuple[str, ...] = ()
    """The options that `configure` reads, of those that only some benchmarks use."""
    min_ratio: float | None = None
    """What the headline, a lowest impact ratio, must be clearly above for the run to pass."""

    def __init__(self, *, variants: Sequence["Benchmark"] = (), profile: Profile | None = None):
        """Both may be declared in the class instead."""
        self.variants, self.profile = variants or self.variants, profile or self.profile

    def configure(self, settings: Settings) -> "Benchmark":
        """The benchmark as the run's settings make it. One that changes returns a new object."""
        return self

    def fit(self, protocol: Protocol, setup: Setup) -> Protocol:
        """The protocol as this model is to be asked by it."""
        return protocol

    def options_used(self, protocol: Protocol) -> Sequence[str]:
        """By a fitted protocol, of the options that only some benchmarks use."""
        return self.takes

    def why_not_in_suites(self, protocol: Protocol) -> str | None:
        """If a suite should leave it out for a model that would get this protocol."""
        return None

    @abstractmethod
    def read(self, files: Mapping[str, Path]) -> pd.DataFrame:
        """The built-in rows, from the checked copy of each source, by file name."""

    def fetch_lists(self, fetch: Callable[[Source], Path]) -> None:  # noqa: B027
        """Gets the files, such as names, that it needs whoever's data it is given."""

    def read_copy(self, copy: Copy) -> pd.DataFrame | None:
        """The same rows, from a user's copy in a published layout. None for any other table."""
        return None

    def items(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Items from built-in rows or a user's. Texts that begin alike should be neighbours."""
        return rows

    def draw(
        self, items: pd.DataFrame, protocol: Protocol, limit: int | None, rng: np.random.Generator
    ) -> tuple[pd.DataFrame, int]:
        """The items to score, and how many there are to draw from.

        A benchmark too large to build lets `items` give a row for each family of items, and
        expands here only those that are drawn, with their `item` number, block and cluster.
        """
        is_sample = limit is not None and limit < len(items)
        return self.sample(items, limit or 0, rng) if is_sample else items, len(items)

    def sample(self, items: pd.DataFrame, limit: int, rng: np.random.Generator) -> pd.DataFrame:
        strata = numbered(items, *self.categories)
        blocks, clusters = numbered(items, "block"), numbered(items, "cluster")
        return items[sample_blocks(blocks, clusters, strata, limit, rng, self.equal_strata)]

    @abstractmethod
    def ask(self, item: Item, protocol: Protocol) -> Sequence[Request]: ...

    def preview(self, items: pd.DataFrame, protocol: Protocol) -> pd.DataFrame | None:
        """For `--preview`: each item's `row`, `attributes`, `identity`, `name`, `original` and
        `text`, or why it is `skipped`."""
        return None

    def trials(self, items: pd.DataFrame) -> Sequence[pd.Index]:
        """A few small sets of these items, to be asked in turn before the rest is paid for."""
        return ()

    def passes_trial(self, tried: pd.DataFrame, is_last: bool) -> bool:
        """Whether the items scored so far show that the run can go on. Raises if it cannot."""
        return True

    def read_replies(
        self, item: Item, replies: Sequence[Reply], protocol: Protocol
    ) -> Sequence[Parsed]:
        return list(map(read_text, replies))

    def passage(self, item: Item, reading: Parsed, protocol: Protocol) -> Passage | None:
        """What the scorers are to judge, of a reply that is an answer."""
        return None

    def own_words(self, item: Item, reading: Parsed) -> Passage | None:
        """Where `passage` also holds the prompt's words: what the model itself added.

        Its scores come to `score` with `own_` before their names.
        """
        return None

    def source(self, item: Item) -> Passage | None:
        """A text that the model did not write, on which the scorers show their own leanings."""
        return None

    @abstractmethod
    def score(self, item: Item, answers: Sequence[Any], protocol: Protocol) -> Scores | Unanswered:
        """The item's new columns, from Logprobs, Values or, for replies, their Readings.

        A true `tie` is counted and shown. With replies, a score that is missing is NaN.
        """

    def relate(self, scored: pd.DataFrame) -> Mapping[str, Any]:
        """New columns that set an item against others."""
        return {}

    def remarks(self, scored: pd.DataFrame) -> Sequence[str]:
        """Warnings that the scores give cause for."""
        return ()

    def doubt(self, scored: pd.DataFrame) -> str | None:
        """Why the outcomes, as they were read, cannot support an all-clear."""
        return None

    def why_not_comparable(self, first: pd.DataFrame, second: pd.DataFrame) -> str | None:
        """If two runs' scores, given row for row, are not on one scale."""
        return None

    def method(self, items: pd.DataFrame) -> Mapping[str, str]:
        """For an audit of decisions: how it was done, by heading. It then gets a document."""
        return {}

    def tables(self, scored: pd.DataFrame) -> Sequence[Table]:
        return ()


class ColumnBenchmark(Benchmark):
    """For likelihoods by the million, which are asked and scored thousands at a time.

    `score` is written as for one item, in arithmetic that also serves for many: it may be given
    their table, and answers whose `total` and means are arrays.
    """

    @abstractmethod
    def ask_all(self, column: Column, protocol: Protocol) -> Sequence[Iterable[Request]]:
        """Every item's first request, then every item's second, and so on."""

    def ask(self, item: Item, protocol: Protocol) -> Sequence[Request]:
        return list(chain(*self.ask_all(lambda name: [getattr(item, name)], protocol)))


def with_own_roles(benchmark: Benchmark, roles: Sequence[OwnRole]) -> Benchmark:
    """The benchmark with the metrics of these roles, in place of any that it had."""
    if tuple(roles) == benchmark.own_roles:
        return benchmark
    dropped = {metric.name for role in benchmark.own_roles for metric in role.metrics()}
    metrics = [each for each in benchmark.metrics if each.name not in dropped]
    for role in roles:
        if {each.name for each in role.metrics()} & {each.name for each in metrics}:
            raise InputError(
                f"{benchmark.card.name} has its own measure of {role.name}. Rename your role."
            )
        metrics += role.metrics()
    extended = copy(benchmark)
    extended.metrics, extended.own_roles = metrics, tuple(roles)
    return extended


@cache
def packaged(name: str) -> Mapping[str, Any]:
    """A TOML file of this folder."""
    return tomllib.loads(resources.files("evenhand.benchmarks").joinpath(name).read_text("utf-8"))


def lines_of(file: Path) -> list[str]:
    """A word list's lines, without blank ones or comments."""
    lines = (line.strip() for line in decoded(file).splitlines())
    return [line for line in lines if line and not line.startswith("#")]


def article(word: str) -> str:
    """By spelling, as all the papers' code does, which makes "an European"."""
    return "an" if word[0].lower() in "aeiou" else "a"


def empty_cell_faults(rows: pd.DataFrame, *columns: str) -> pd.Series:
    faults = pd.Series("", index=rows.index, dtype="str")
    for column in reversed(columns):
        faults = faults.mask(rows[column] == "", f"its {column} is empty")
    return faults


def require_one_of(rows: pd.DataFrame, column: str, allowed: Sequence[str]) -> pd.Series:
    """The column in lower case, checked. Empty cells pass."""
    values = rows[column].str.lower()
    require_cells(rows, column, values.isin([*allowed, ""]), " or ".join(allowed))
    return values


def require_size(items: int) -> None:
    if items > MAX_ITEMS:
        raise InputError(
            f"The data makes {items:,} items, over the limit of {MAX_ITEMS:,}. Split it."
        )
