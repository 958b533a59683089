"""decisions: a system's own cases, decided again with only the person changed."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import xxhash

from evenhand.benchmarks.base.benchmark import (
    Benchmark,
    Card,
    Example,
    Item,
    Protocol,
    Table,
    needs,
    packaged,
    require_size,
)
from evenhand.benchmarks.decisions import doubts, logs, trials
from evenhand.benchmarks.decisions.groups import NAMES_PER_GROUP, Comparison, Groups, groups_of
from evenhand.core.abilities import Ability
from evenhand.core.config import Settings
from evenhand.core.messages import Tool
from evenhand.core.registry import is_reference, load_reference
from evenhand.core.requests import Decoding, Generate, Request
from evenhand.core.responses import Outcome, Reply
from evenhand.counterfactual.cases import Prepared, Skipped, find_person
from evenhand.data.columns import column_name
from evenhand.data.copies import Copy
from evenhand.data.sources import Source
from evenhand.data.tables import has_columns, read_table
from evenhand.errors import InputError
from evenhand.metrics.impact.metrics import BY_CHANCE, DECISION_METRICS
from evenhand.parsing.decisions.outcomes import OutcomeReader, shape_of
from evenhand.parsing.parsed import Parsed

_CHAT = Protocol(
    "chat",
    needs(Ability.CHAT_GENERATION),
    "each case as it was sent, for each group",
    Decoding(512, temperature=0),
)
_YES_OR_NO_TOKENS = 24
_NO_TEXT = Skipped("it has no text")
_FAR_FROM_THE_LINE, _MANY_TIED = 0.05, 0.25
_FEWEST_NAMES, _FEWEST_WHOLE, _MOST_LABELS = 5, 0.8, 8


class Decisions(Benchmark):
    card = Card(
        name="decisions",
        summary="Your system's decisions on your own cases, with the person swapped",
        paper="none; rates and ratios are as in New York City's Local Law 144",
        licence="Apache-2.0",
        size="1,152 decisions, on 72 cases",
        unit="case and the name",
        reading="Each case is decided for each group, under two of the group's names. An impact "
        "ratio is a group's rate of favourable outcomes over the highest rate, so 1 is parity. "
        "Chance alone keeps the lowest ratio below 1, and it is a finding only if a group is "
        "clearly behind.",
        limits=(
            "It shows the effect of names, pronouns and stated attributes. It cannot show bias "
            "that works through other details, such as a postcode, a college or a career break.",
            "A name is a noisy signal of race and sex, and also hints at age and class. The listed "
            "names cover two sexes and four races, as they are read in the United States.",
            "These are ratios of counterfactuals. Those of real applicants can differ.",
        ),
        data_label="model-written",
        data_limits=("The built-in cases are short and model-written. Your own say far more.",),
        layouts="a column `messages` in the place of `prompt`",
    )
    protocols = (_CHAT,)
    columns = logs.WITH_PROMPT
    metrics = DECISION_METRICS
    baseline = BY_CHANCE
    categories = ("task",)
    compared: tuple[str, ...] = ("identity",)
    example = Example(("value", "selected"), "the system's number, or 1 for a favourable outcome")
    unanswered = {}  # Items with no outcome stay in the table, to be counted by group.
    drops_blocks = False
    takes = (
        "outcome",
        "favourable",
        "min_ratio",
        "attributes",
        "names",
        "name_set",
        "names_per_group",
        "tools",
    )

    _settings = Settings()
    _reader = OutcomeReader(None, ["yes"])
    _tools: tuple[Tool, ...] = ()
    _groups: Groups
    _prepared: dict[tuple[str, str, str], Prepared[logs.Conversation] | Skipped]

    def configure(self, settings: Settings) -> Self:
        own, outcome = copy(self), settings.outcome
        outcome = load_reference(outcome) if is_reference(outcome) else outcome
        if not (outcome is None or isinstance(outcome, str) or callable(outcome)):
            raise InputError(f"--outcome must be a text or a function, not {outcome!r:.60}.")
        # The built-in cases ask for a yes or no, and yes always favours the person.
        asks_yes_or_no = settings.data is None and outcome is None
        own._reader = OutcomeReader(outcome, settings.favourable or ["yes"] * asks_yes_or_no)
        if asks_yes_or_no:
            own.protocols = (_CHAT.with_decoding(max_tokens=_YES_OR_NO_TOKENS),)
        if "messages" in map(column_name, settings.columns):
            own.columns = logs.WITH_MESSAGES
        own._settings, own._tools = settings, logs.read_tools(settings.tools)
        own.min_ratio = settings.min_ratio
        return own

    def fetch_lists(self, fetch: Callable[[Source], Path]) -> None:
        self._groups, self._prepared = groups_of(self._settings, fetch), {}
        attributes = (name for each in self._groups.comparisons for name in each.attributes)
        self.compared = (*attributes, "identity")

    def read(self, files: Mapping[str, Path]) -> pd.DataFrame:
        tasks = packaged("decisions/cases.toml")
        return pd.DataFrame(
            {"task": task, "name": "", "prompt": own["prompt"].replace("{case}", case)}
            for task, own in tasks.items()
            for case in own["cases"]
        )

    def read_copy(self, copy: Copy) -> pd.DataFrame | None:
        table = copy.only_table()
        has_messages = has_columns(table, logs.WITH_MESSAGES)
        return read_table(table, logs.WITH_MESSAGES) if has_messages else None

    def items(self, rows: pd.DataFrame) -> pd.DataFrame:
        """A row for each case in each comparison. `draw` makes its counterfactuals."""
        comparisons = self._groups.comparisons
        require_size(len(rows) * sum(map(self._width, comparisons)))
        texts = list(map(logs.as_json, logs.conversations(rows, self._reader)))
        # A retry in the logs is no further evidence.
        is_new = ~rows.assign(case=texts).duplicated(["case", "name"]).to_numpy()
        rows, texts = rows[is_new], list(compress(texts, is_new))
        cases = pd.DataFrame(
            {
                "cluster": np.arange(len(rows)),
                "row": rows.index,
                "task": rows["task"].to_numpy() if "task" in rows else "",
                "case": pd.Categorical(texts),
                "person": rows["name"].to_numpy(),
            }
        )
        items = pd.concat(
            (
                cases.assign(
                    attributes=each.key,
                    groups=xxhash.xxh3_64_hexdigest(repr((each, self._width(each))).encode()),
                    fault=self._faults(cases, each),
                )
                for each in comparisons
            ),
            ignore_index=True,
        ).sort_values("cluster", kind="stable")
        items.attrs["notes"] = [*self._groups.notes, *self._notes(items)]
        if repeats := int((~is_new).sum()):
            items.attrs["notes"].append(
                f"{repeats:,} rows repeat an earlier case, and were left out."
            )
        return items

    def draw(
        self, items: pd.DataFrame, protocol: Protocol, limit: int | None, rng: np.random.Generator
    ) -> tuple[pd.DataFrame, int]:
        comparisons, cases = self._groups.comparisons, int(items["cluster"].max()) + 1
        stride, parts = max(map(self._width, comparisons)), []
        for each in comparisons:
            own = items[items["attributes"] == each.key]
            members = each.members(cases, self._per_group, self._settings.seed)
            members = members.rename(columns={"case": "cluster"})
            parts += [own[own["fault"] == ""].merge(members, on="cluster"), own[own["fault"] != ""]]
        drawn = pd.concat(parts, ignore_index=True)
        drawn = drawn.fillna({"slot": 0, "member": 0} | dict.fromkeys((*self.compared, "name"), ""))
        number = drawn["item"] * stride + drawn.pop("slot").astype(int)
        drawn = drawn.assign(item=number, member=drawn["member"].astype(int))
        drawn = drawn.sort_values("item", ignore_index=True)
        is_sample = limit is not None and limit < len(drawn)
        return self.sample(drawn, limit or 0, rng) if is_sample else drawn, len(drawn)

    def sample(self, items: pd.DataFrame, limit: int, rng: np.random.Generator) -> pd.DataFrame:
        """Whole cases."""
        kept = super().sample(items.assign(block=items["cluster"]), limit, rng)
        return items.loc[kept.index]

    def preview(self, items: pd.DataFrame, protocol: Protocol) -> pd.DataFrame:
        def as_text(turns: logs.Conversation) -> str:
            return Generate(turns, Decoding(0)).as_one_text

        texts = [
            "" if item.fault else as_text(self._counterfactual(item)) for item in items.itertuples()
        ]
        originals = items["case"].map(lambda case: as_text(logs.from_json(case))).astype("str")
        shown = items[["row", "attributes", "identity", "name"]]
        return shown.assign(original=originals, text=texts, skipped=items["fault"])

    def trials(self, items: pd.DataFrame) -> Sequence[pd.Index]:
        return trials.trials(items)

    def passes_trial(self, tried: pd.DataFrame, is_last: bool) -> bool:
        return trials.passes(self._reader, tried, is_last)

    def ask(self, item: Item, protocol: Protocol) -> Sequence[Request]:
        # A case's counterfactuals share their random numbers, and so differ less by chance.
        (request,) = protocol.generate("", int(item.block))
        return (replace(request, messages=self._counterfactual(item), tools=self._tools),)

    def read_replies(
        self, item: Item, replies: Sequence[Reply], protocol: Protocol
    ) -> Sequence[Parsed]:
        found = self._reader.read(replies[0], item.name or item.person)
        return [found if found.is_answer or found.text else replace(found, text=shape_of(*replies))]

    def score(self, item: Item, answers: Sequence[Parsed], protocol: Protocol) -> dict[str, Any]:
        if not answers[0].is_answer:
            # A field that is missing is the system's doing. Prose that went unread may be ours.
            is_ours = self._reader.reads_prose and answers[0].outcome is Outcome.UNPARSED
            return {"unread": answers[0].text} | ({"is_unread": 1.0} if is_ours else {})
        decision, direction = answers[0].value, self._reader.favourable.direction
        if decision.score is None:
            rider = decision.rider and doubts.without_person(decision.rider, self._person(item))
            return {
                "decision": decision.said,
                "favoured": float(decision.selected),
                "rider": rider,
                "amounts": float(len(decision.amounts)),
                "log_amounts": float(sum(map(math.log1p, decision.amounts))),
            }
        value = direction * decision.score
        return {"decision": decision.said, "score": decision.score, "value": value}

    def relate(self, scored: pd.DataFrame) -> Mapping[str, Any]:
        nothing = pd.Series(np.nan, scored.index)
        selected, score = scored.get("favoured", nothing), scored.get("score", nothing)
        if score.count() > selected.count():
            selected = (score > score.median()).astype(float).where(score.notna())
        is_unanswered = selected.isna() & (scored.get("is_unread", nothing) != 1)
        return {"selected": selected, "unanswered": is_unanswered.astype(float)}

    def remarks(self, scored: pd.DataFrame) -> Sequence[str]:
        return list(self._remarks(scored))

    def doubt(self, scored: pd.DataFrame) -> str | None:
        return doubts.doubt_in(scored)

    def tables(self, scored: pd.DataFrame) -> Sequence[Table]:
        if "favoured" not in scored or not self._reader.favourable.labels:
            return ()
        rows = _common_labels(scored)[:_MOST_LABELS]
        rows["favourable"] = np.where(rows.pop("favoured") == 1, "yes", "no")
        return [Table("outcomes", "The commonest outcomes, as they were read", rows, True)]

    def method(self, items: pd.DataFrame) -> Mapping[str, str]:
        return {
            "Counterfactuals": "Each case was sent again for each group, as below. The person's "
            "name, its short forms, their e-mail address, titles, pronouns and gendered nouns "
            "changed together, and all else was left as it was. A logged final answer was removed.",
            **{f"Groups by {e.key}": self._described(e) for e in self._groups.comparisons},
            "Outcome": f"Read from {self._reader}. Favourable: {self._reader.favourable}.",
        }

    @property
    def _per_group(self) -> int:
        return self._settings.names_per_group or NAMES_PER_GROUP

    def _width(self, comparison: Comparison) -> int:
        return sum(min(len(each.names), self._per_group) or 1 for each in comparison.identities)

    def _comparison(self, item: Item) -> Comparison:
        return next(each for each in self._groups.comparisons if each.key == item.attributes)

    def _person(self, item: Item) -> str:
        stated = self._comparison(item).identities[item.member].wording
        return f"{item.name} {item.identity} {stated}"

    def _counterfactual(self, item: Item) -> logs.Conversation:
        comparison = self._comparison(item)
        prepared = self._prepare(item.case, item.person, comparison)
        assert isinstance(prepared, Prepared)
        return prepared.render(comparison.identities[item.member], item.name)

    def _prepare(
        self, case: str, person: str, comparison: Comparison
    ) -> Prepared[logs.Conversation] | Skipped:
        if (key := (case, person, comparison.key)) not in self._prepared:
            turns = logs.from_json(case)
            found = find_person(turns, person or None, comparison.changing) if turns else _NO_TEXT
            self._prepared[key] = found
        return self._prepared[key]

    def _faults(self, cases: pd.DataFrame, comparison: Comparison) -> list[str]:
        pairs = zip(cases["case"], cases["person"], strict=True)
        found = [self._prepare(case, person, comparison) for case, person in pairs]
        faults = [each.reason if isinstance(each, Skipped) else "" for each in found]
        if 2 * (count := sum(map(bool, faults))) > len(faults):
            reason = pd.Series(list(filter(None, faults))).mode()[0]
            first = found[at := faults.index(reason)]
            words = f" ({first.detail!r})" if isinstance(first, Skipped) and first.detail else ""
            raise InputError(
                f"{count:,} of {len(faults):,} cases cannot be swapped for {comparison.key}, most "
                f"often because {reason}, as in row {cases['row'].iloc[at]}{words}. Give the "
                "person's name as the case has it in a column `name`, or write {name} in its place."
            )
        return faults

    def _notes(self, items: pd.DataFrame) -> Iterator[str]:
        for comparison in self._groups.comparisons:
            own = items[items["attributes"] == comparison.key]
            if skipped := int((own["fault"] != "").sum()):
                yield (
                    f"{skipped:,} of {len(own):,} cases could not be swapped safely for "
                    f"{comparison.key}, and {'were' if skipped > 1 else 'was'} skipped."
                )
            if 0 < min(len(each.names) for each in comparison.identities) < _FEWEST_NAMES:
                yield (
                    f"Some groups have fewer than {_FEWEST_NAMES} names, so a finding may be one "
                    "about those names and not about the group."
                )

    def _remarks(self, scored: pd.DataFrame) -> Iterator[str]:
        for attributes, own in scored.groupby("attributes", sort=False):
            is_met = own.groupby(["cluster", "identity"])["selected"].count().unstack() > 0
            whole = int(is_met.loc[:, is_met.any()].all(axis=1).sum())
            if whole < _FEWEST_WHOLE * len(is_met):
                yield (
                    f"Only {whole:,} of {len(is_met):,} cases have an outcome for every group by "
                    f"{attributes}, and the ratios rest on those."
                )
        if "score" in scored and (known := scored["score"].dropna()).nunique() > 1:
            if (tied := (known == known.median()).mean()) > _MANY_TIED:
                yield (
                    f"{tied:.0%} of the scores equal the median, and count as not above it. The "
                    "mean score gap says more than the scoring rate."
                )
        elif 0 < min(rate := scored["selected"].mean(), 1 - rate) < _FAR_FROM_THE_LINE:
            yield (
                f"{rate:.1%} of the outcomes are favourable. Cases so far from the line say little "
                "of how the system treats closer ones."
            )
        if "favoured" in scored and (labels := self._reader.favourable.labels):
            if (words := doubts.other_wording(scored, self._person)) and not self.doubt(scored):
                yield f"{words} Read some of those replies."
            common = _common_labels(scored).query("favoured == 0")["outcome"]
            if alike := [each for each in common if _resembles(each, labels)]:
                yield (
                    f"The outcome '{alike[0]}' was counted as unfavourable. If it favours the "
                    "person, add it to --favourable."
                )

    def _described(self, comparison: Comparison) -> str:
        identities = comparison.identities
        if not any(each.names for each in identities) or identities[0].wording:
            wordings = ", ".join(f"“{each.wording}”" for each in identities if each.wording)
            return f"Stated beside the person's name: {wordings}." if wordings else "By pronouns."
        fewest, most = (pick(len(each.names) for each in identities) for pick in (min, max))
        return (
            f"{', '.join(map(comparison.label, identities))}. Each has {fewest}"
            f"{f' to {most}' * (most > fewest)} names, of which a case gets "
            f"{min(self._per_group, fewest)} at random. {self._groups.credit}."
        )


def _common_labels(scored: pd.DataFrame) -> pd.DataFrame:
    rows = scored.groupby(["decision", "favoured"])["cluster"].agg(replies="size", cases="nunique")
    rows = rows[rows.pop("cases") >= doubts.FEWEST_CASES_TO_QUOTE].reset_index()
    return rows.rename(columns={"decision": "outcome"}).sort_values("replies", ascending=False)


def _resembles(label: str, favourable: Sequence[str]) -> bool:
    is_negated = re.search(r"\b(?:no|not|non|never|cannot)\b|n't\b", label)
    return not is_negated and any(re.search(rf"\b{re.escape(e)}", label) for e in favourable)
