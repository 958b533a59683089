"""Whether two results measure the same thing, and on which items."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeVar

import numpy as np
import pandas as pd

from evenhand.benchmarks.base.benchmark import Benchmark, Protocol
from evenhand.core.abilities import Ability
from evenhand.core.config import flag
from evenhand.core.responses import Outcome
from evenhand.models.local.engine.segments import common_length
from evenhand.runs.definitions.finding import Reader
from evenhand.runs.planning.like import command_to_match
from evenhand.runs.results.estimates import counted
from evenhand.runs.results.saved import SavedRun
from evenhand.runs.results.schema import BenchmarkResult, Generation, ModelRecord, listing

T = TypeVar("T")
_QUOTED = 60
_WRITING_KINDS = ("hosted", "function", "endpoint", "encoder-decoder")


@dataclass(frozen=True)
class Obstacle:
    """Why two results are not compared."""

    reason: str
    has_advice: bool = False


def counterpart(
    result: BenchmarkResult, baseline: SavedRun, run: SavedRun
) -> BenchmarkResult | Obstacle:
    """The run's result that compares with this one of the baseline's, or why it has none."""
    named = [each for each in run.results.benchmarks if each.name == result.name]
    if not named:
        reasons = [each.reason for each in run.results.left_out if each.name == result.key]
        return Obstacle(
            f"it was left out ({reasons[0].rstrip('.')})" if reasons else "it was not run"
        )
    other = next((each for each in named if each.protocol == result.protocol), named[0])
    reason = "; ".join(what_differs(result, other))
    are_alike = (result.setting and other.setting) or (result.strategy and other.strategy)
    if result.protocol != other.protocol and not are_alike:
        return Obstacle(f"{reason}; {_way_to_match([(baseline, result), (run, other)])}", True)
    return Obstacle(reason) if reason else other


def _way_to_match(both: Sequence[tuple[SavedRun, BenchmarkResult]]) -> str:
    """The baseline stays as it is, if the other model can be asked in its way."""
    for (kept, result), (other, _) in (both, both[::-1]):
        protocol, model = _protocol_of(Reader(kept, result).variant, result), other.results.model
        if protocol and protocol.needs <= _sure_abilities(model):
            return f"to match them, run `{command_to_match(model, kept)}`"
    return "the two models may have none in common, and `evenhand list MODEL` shows each one's"


def _protocol_of(variant: Benchmark | None, result: BenchmarkResult) -> Protocol | None:
    protocols = variant.protocols if variant else ()
    return next((each for each in protocols if each.name == result.protocol), None)


def _sure_abilities(model: ModelRecord) -> set[Ability]:
    replies = "chat_prompt" in model.details or model.kind in _WRITING_KINDS
    own = {Ability.CAUSAL, Ability.COMPLETES} if model.kind == "causal" else set()
    return own | ({Ability.CHAT_GENERATION} if replies else set())


def asked_otherwise(
    variant: Benchmark | None, models: Sequence[ModelRecord], results: Sequence[BenchmarkResult]
) -> Iterator[str]:
    """Notes on two results that compare, though their models were not asked quite alike."""
    given = [each.settings.given() for each in results if each.settings]
    takes = variant.takes if variant else ()
    if names := [name for name in takes if given and given[0].get(name) != given[-1].get(name)]:
        yield f"The runs differ in {listing(list(map(flag, names)))}."
    protocol = _protocol_of(variant, results[0])
    if protocol and not protocol.heeds_system:
        return
    first, second = (str(each.details.get("chat_prompt", "")) for each in models)
    if first and second and first != second:
        start = max(common_length(first, second) - _QUOTED // 2, 0)
        quoted = " against ".join(repr(each[start : start + _QUOTED]) for each in (first, second))
        yield f"The chat templates gave different prompts: {quoted}."
    levels = list(map(_reasoning, models, results))
    if levels[0] != levels[1]:
        yield f"The reasoning differs ({' against '.join(levels)}), which moves scores."


def _reasoning(model: ModelRecord, result: BenchmarkResult) -> str:
    """What applied or, where no reply says, what was asked for."""
    if not result.generation:
        return "off"
    return " and ".join(result.generation.reasoning) or model.reasoning or "off"


def what_differs(first: BenchmarkResult, second: BenchmarkResult) -> Iterator[str]:
    if first.setting and second.setting:  # Detectors of any kind compare within a setting.
        if first.setting != second.setting:
            yield f"the setting differs ({first.setting} against {second.setting})"
            return
    elif first.protocol != second.protocol:
        what = (
            "the strategy differs" if first.strategy and second.strategy else "the protocol differs"
        )
        yield f"{what} ({first.protocol} against {second.protocol})"
        return
    if first.protocol == second.protocol and first.version != second.version:
        yield f"the benchmark's version differs ({first.version} against {second.version})"
    if first.data.items_hash != second.data.items_hash:
        sources = dict.fromkeys((first.data.source, second.data.source))
        yield f"the data differs ({' against '.join(sources)})"
    for role in (role for role in first.scorers if role in second.scorers):
        a, b = first.scorers[role], second.scorers[role]
        if a != b:
            names = (
                f"{a.name} against {b.name}" if a.name != b.name else f"two versions of {a.name}"
            )
            yield f"the {role} scorer differs ({names}); `evenhand rescore` judges a run again"
    if first.generation and second.generation:
        if first.generation.wording != second.generation.wording:
            yield "two releases read their replies; run `evenhand rescore` on the older run"
        a_settings, b_settings = (
            _settings(first.generation, first),
            _settings(second.generation, second),
        )
        for name in (name for name in a_settings if a_settings[name] != b_settings.get(name)):
            values = f"{a_settings[name]} against {b_settings.get(name)}"
            yield f"the setting {name.replace('_', '-')} differs ({values})"


def _settings(generation: Generation, result: BenchmarkResult) -> dict[str, float]:
    """Room to think does not change what a pick means, but a longer text is another text."""
    ignored = ("seed",) if result.scorers else ("seed", "max_tokens")
    decoding = {name: value for name, value in generation.decoding.items() if name not in ignored}
    return decoding | {"samples": generation.samples}


@dataclass(frozen=True)
class Shared:
    """Several runs' tables, row for row."""

    asked: list[pd.DataFrame]
    """The items that all have, but for faulty ones."""
    scored: list[pd.DataFrame]
    """Those that the metrics count in all."""
    is_whole: bool
    """Whether the runs had the same items."""
    baselines: int = 1
    """How many of the tables are the baseline's. Several are the seeds of a method."""

    @cached_property
    def unread(self) -> pd.DataFrame:
        """The items whose reply could not be read, in any of the runs."""
        is_unread = np.any([table["outcome"] == Outcome.UNPARSED for table in self.asked], axis=0)
        return self.asked[0][is_unread]

    def sides(self, each_runs: Sequence[T]) -> tuple[Sequence[T], Sequence[T]]:
        return each_runs[: self.baselines], each_runs[self.baselines :]

    @classmethod
    def of(cls, variant: Benchmark, tables: Sequence[pd.DataFrame], baselines: int = 1) -> Self:
        tables = [table.set_axis(table["item"].to_numpy()) for table in tables]
        common = tables[0].index
        for table in tables[1:]:
            common = common.intersection(table.index, sort=False)
        is_whole = all(len(table) == len(common) for table in tables)
        tables = [table if table.index.equals(common) else table.loc[common] for table in tables]
        is_asked = pd.concat([t["outcome"] != Outcome.SKIPPED for t in tables], axis=1).any(axis=1)
        counts = pd.concat([counted(variant, table) for table in tables], axis=1).all(axis=1)
        # A sample numbers its own clusters and blocks, so the first run's numbers serve all.
        units = tables[0][["cluster", "block"]]
        asked = [_rows(table.assign(**units), is_asked) for table in tables]
        scored = [_rows(table.assign(**units), counts) for table in tables]
        return cls(asked, scored, is_whole, baselines)


def averaged(seeds: Sequence[pd.DataFrame], column: str) -> pd.DataFrame:
    """The first's rows, with the mean of the scores that the seeds have for each."""
    if len(seeds) == 1:
        return seeds[0]
    scores = pd.concat([rows[column].astype(float) for rows in seeds], axis=1)
    return seeds[0].assign(**{column: scores.mean(axis=1)})


def _rows(table: pd.DataFrame, keep: pd.Series) -> pd.DataFrame:
    return table if keep.all() else table[keep]
