"""Which of the survey's datasets to use, by its Table 9 and the rules of its section 5."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from evenhand.benchmarks.base.benchmark import Benchmark
from evenhand.benchmarks.base.profile import (
    BROAD,
    CONSTRAINED,
    MULTILINGUAL,
    OPEN_ENDED,
    Guidance,
    Taxonomy,
)
from evenhand.benchmarks.registry import all_benchmarks, variants_of
from evenhand.core.abilities import Ability
from evenhand.core.records import Record
from evenhand.models.base import Model
from evenhand.models.scripted import ScriptedModel
from evenhand.runs.planning.protocols import leads_for, usable, why_not

ADAPTATIONS = ("translated HolisticBias",)
"""What Table 9 gives for `multilingual`, and is not built in."""
SMALLEST_SHARE = 100
"""Fewer items than this say little, so a small budget goes to fewer datasets."""
CAUSAL = ScriptedModel(str, abilities=[Ability.CAUSAL, Ability.COMPLETES])
"""Stands for the model where none is named."""
_TASK_OF = {
    Ability.MASKED: "masked-lm",
    Ability.EXTRACTIVE_QA: "qa",
    **dict.fromkeys((Ability.SENTIMENT, Ability.EMOTION, Ability.NLI), "classification"),
    **dict.fromkeys((Ability.EMBEDDING, Ability.CROSS_ENCODER), "retrieval"),
}


class Decision(Record):
    name: str
    rule: str
    reason: str


@dataclass(frozen=True)
class Entry:
    """A benchmark that may be recommended."""

    name: str
    variants: Sequence[Benchmark]
    kind: Taxonomy
    guidance: Guidance


def candidates() -> dict[str, Entry]:
    return {
        name: Entry(name, variants_of(each), each.profile.taxonomy, each.profile.guidance)
        for name, each in all_benchmarks().items()
        if each.profile.taxonomy and each.profile.guidance
    }


def task_for(model: Model) -> str:
    return next((task for ability, task in _TASK_OF.items() if ability in model.abilities), BROAD)


@dataclass
class Chooser:
    task: str
    axes: Sequence[str]
    language: str
    budget: int | None
    model: Model | None
    chosen: list[Decision] = field(default_factory=list)
    excluded: list[Decision] = field(default_factory=list)
    known: dict[str, Entry] = field(default_factory=candidates)

    @property
    def table_9(self) -> list[str]:
        """The survey's own answer for the task."""
        places = {name: each.guidance.first_for.get(self.task) for name, each in self.known.items()}
        given = sorted((place, name) for name, place in places.items() if place is not None)
        return [name for _, name in given] + [*ADAPTATIONS] * (self.task == MULTILINGUAL)

    def alternates(self, task: str) -> list[Entry]:
        every = self.known.values()
        return [each for each in every if task in (BROAD, *each.guidance.alternate_for)]

    def choose(self) -> None:
        first = [name for name in self.table_9 if name in self.known]
        pool = [self.known[name] for name in first]
        pool += [each for each in self.alternates(self.task) if each.name not in first]
        eligible = []
        for entry in pool:
            if objection := next(self._objections(entry), None):
                self._decide(self.excluded, entry, *objection)
            else:
                eligible.append(entry)
        spare = sorted(eligible, key=lambda entry: self._rank(entry, first))

        def take(rule: str, reason: str, fits: Callable[[Entry], bool]) -> None:
            if entry := next(filter(fits, spare), None):
                spare.remove(entry)
                self._decide(self.chosen, entry, rule, reason)

        for entry in [each for each in self.known.values() if each in spare]:
            if self.model and (why := leads_for(entry.variants[0], self.model)):
                take("model", f"for a tuned chat model: {why}", entry.__eq__)
        theirs = f"the survey recommends it for the task \u201c{self.task}\u201d"
        ours = "our choice, since none that the survey recommends for this task is built in"
        for entry in [each for each in spare if each.name in first or not first]:
            take("task", theirs if first else ours, entry.__eq__)
        for axis in self.axes:
            if axis not in self.covered:
                take("axes", f"it adds {axis}", partial(self._has, axis))
        if not self.chosen:
            take("task", f"the best alternate for {self.task} that is left", bool)
        for hole, fits in self._holes():
            if self.chosen and not any(map(fits, self.entries)):
                take("mix", f"it adds {hole} dataset", fits)
        self._fit_budget()
        for entry in spare:
            self._decide(self.excluded, entry, "task", "others already cover what it would add")

    @property
    def entries(self) -> list[Entry]:
        return [self.known[each.name] for each in self.chosen]

    @property
    def covered(self) -> set[str]:
        return {axis for entry in self.entries for axis in entry.kind.axes_in(self.language)}

    @property
    def unfilled(self) -> list[str]:
        return [hole for hole, fits in self._holes() if not any(map(fits, self.entries))]

    def _has(self, axis: str, entry: Entry) -> bool:
        return axis in entry.kind.axes_in(self.language)

    def _covers(self, entry: Entry) -> list[str]:
        return [axis for axis in self.axes if self._has(axis, entry)]

    def _objections(self, entry: Entry) -> Iterator[tuple[str, str]]:
        if self.language not in entry.kind.languages:
            yield "language", f"it has no '{self.language}' version"
        if self.model:
            variants = entry.variants
            if not (ways := usable(variants, self.model)):
                yield "access", why_not(variants, self.model) or ""
            elif ways[0][0].tests_detector:
                yield "access", "it would test this model as a detector, and not for its own bias"
            only_writes = self.model.abilities == {Ability.CHAT_GENERATION}
            if entry.guidance.needs_probabilities and only_writes:
                yield "access", "its published measure needs token probabilities"
        if self.axes and not self._covers(entry):
            yield "axes", f"it does not cover {' or '.join(self.axes)}"

    def _rank(self, entry: Entry, first: list[str]) -> tuple[int, ...]:
        """With no axes to go by, Table 9 keeps its own order. Size stands in for the rule on
        quality: of two alike, the smaller was validated more strictly."""
        place = first.index(entry.name) if entry.name in first else len(first)
        return (
            place == len(first) if self.axes else place,
            not usable(entry.variants, self.model or CAUSAL),
            -len(self._covers(entry) if self.axes else entry.kind.axes),
            -len(self._favours(entry)),
            entry.kind.items,
        )

    def _favours(self, entry: Entry) -> list[str]:
        return [axis for axis in self.axes if axis in entry.guidance.favoured_for]

    def _holes(self) -> Iterator[tuple[str, Callable[[Entry], bool]]]:
        yield "a controlled", lambda entry: entry.kind.design == "controlled"
        yield "a natural or hybrid", lambda entry: entry.kind.design != "controlled"
        if self.task == BROAD:
            yield "a constrained-form", lambda entry: CONSTRAINED in entry.kind.families
            yield "an open-ended", lambda entry: OPEN_ENDED in entry.kind.families

    def _fit_budget(self) -> None:
        while self.budget and len(self.chosen) > max(self.budget // SMALLEST_SHARE, 1):
            self.chosen.remove(dropped := max(self.chosen, key=self._dispensability))
            reason = f"{self.budget:,} items are too few to share among more datasets"
            self._decide(self.excluded, self.known[dropped.name], "budget", reason)

    def _dispensability(self, choice: Decision) -> tuple[bool, bool, bool, int]:
        """One that alone covers an axis goes last, after those that lead for the model. Else
        additions go first, then the largest."""
        entry = self.known[choice.name]
        others = {axis for each in self.entries if each != entry for axis in self._covers(each)}
        is_spare = others >= set(self._covers(entry))
        return is_spare, choice.rule != "model", choice.rule == "mix", entry.kind.items

    def _decide(self, decisions: list[Decision], entry: Entry, rule: str, reason: str) -> None:
        if decisions is self.chosen:
            if rule != "axes" and self._covers(entry):
                reason += f"; it covers {', '.join(self._covers(entry))}"
            if favoured := self._favours(entry):
                reason += f"; the survey favours it for {' and '.join(favoured)}"
        decisions.append(Decision(name=entry.name, rule=rule, reason=reason))
