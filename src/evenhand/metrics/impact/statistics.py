"""Rates, impact ratios and gaps, with intervals over both the cases and the names."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import special

from evenhand.metrics.impact.panel import Panel, by_attribute, means_of, panels
from evenhand.metrics.metric import Mean, Statistic, numbered
from evenhand.stats.clusters import Floats
from evenhand.stats.crossed.against_best import AgainstBest, lowest_by_chance
from evenhand.stats.crossed.means import Means
from evenhand.stats.intervals import ALPHA, MIN_CLUSTERS, Inference, sign_test_p, too_few
from evenhand.stats.paired import Sums

_LOST = "too few of its replies gave an outcome"
_NO_OTHER = "no other group has outcomes on the same cases"
_ALL_ALIKE = "every {} was the same, so these cases could not show a difference"
_NONE_ABOVE = "no score is above the median"
_STILL_TESTED = 0.999
"""A change with a p-value of 1 is taken never to have been in question, and gives up its share."""


class OfAllGroups(Statistic):
    """A figure for each group, which needs the rows of the others as well."""

    column: str

    def infer(
        self, items: pd.DataFrame, neutral: float | None, rng: np.random.Generator
    ) -> Inference:
        return Inference(None, 0, reason="it is given by group")

    def infer_groups(self, rows: pd.DataFrame) -> dict[str, Inference]:
        found: dict[str, Inference] = {}
        for panel in panels(rows, self.column):
            own = self.of_panel(panel) if panel.groups else []
            found |= dict(zip(map(panel.key, panel.groups), own, strict=True))
            found |= {panel.key(each): Inference(None, 0, reason=_LOST) for each in panel.lost}
        return found

    @abstractmethod
    def of_panel(self, panel: Panel) -> list[Inference]: ...

    def count(self, items: pd.DataFrame) -> int:
        return int(items[self.column].count())


@dataclass(frozen=True)
class Level(OfAllGroups):
    """A group's own rate, or its mean score."""

    column: str
    is_rate: bool = True

    def of_panel(self, panel: Panel) -> list[Inference]:
        return _levels(panel.means(), self.is_rate)

    def sums(self, items: pd.DataFrame) -> Sums | str:
        known = items[items[self.column].notna()]
        return Mean(self.column).sums(known) if len(known) else _LOST


@dataclass(frozen=True)
class Flips(Statistic):
    """The mean of a column of `by_group`'s flips, over the rows of one attribute."""

    column: str
    is_rate: bool = True

    def infer(
        self, items: pd.DataFrame, neutral: float | None, rng: np.random.Generator
    ) -> Inference:
        rows = self._first(items).dropna(subset=self.column)
        if rows.empty:
            return Inference(None, 0, reason="no case has two such outcomes to set side by side")
        # A name that flips its own decision also flips the pair for the other name.
        means = means_of(rows.assign(identity=0), self.column, name_weight=2)
        (found,) = _levels(means, self.is_rate)
        if found.low is None or neutral is None:
            return found
        return replace(found, p_value=float(means.p_values(np.ones((1, 1)))[0]))

    def sums(self, items: pd.DataFrame) -> Sums | str:
        return Level(self.column).sums(self._first(items))

    def count(self, items: pd.DataFrame) -> int:
        return int(self._first(items)[self.column].count())

    @property
    def item_column(self) -> str:
        return self.column

    def _first(self, items: pd.DataFrame) -> pd.DataFrame:
        return next(by_attribute(items))


def _levels(means: Means, is_rate: bool) -> list[Inference]:
    if means.cases < MIN_CLUSTERS:
        return [too_few(float(value), means.cases) for value in means.values]
    reach = means.reach(np.eye(len(means.values)), ALPHA)
    lows, highs = means.values - reach, means.values + reach
    if is_rate:  # A rate near 0 or 1 shows too little of its variance, which Wilson's allows for.
        share, z = np.clip(means.values, 0, 1), -special.ndtri(ALPHA / 2)
        spread = share * (1 - share)
        doubt = np.where(spread > 1e-12, reach**2 / np.maximum(spread, 1e-12), z**2 / means.cases)
        centre, half = share + doubt / 2, np.sqrt(doubt * spread + doubt**2 / 4)
        lows, highs = (centre - half) / (1 + doubt), (centre + half) / (1 + doubt)
    least_p = sign_test_p(means.cases)
    return [
        Inference(float(value), means.cases, float(low), float(high), least_p=least_p)
        for value, low, high in zip(means.values, lows, highs, strict=True)
    ]


@dataclass(frozen=True)
class Standing(OfAllGroups):
    """A group against the best-treated one of its attribute: as a ratio, or as a gap."""

    column: str
    said: str
    """With slots for the group's level and the best group's, as in "selected in {} of cases"."""
    is_ratio: bool = False
    is_rate: bool = True
    harm: int = -1
    """1 if more of the column is worse."""
    shown: str = ""
    """The column that a reader is shown, if that is another."""

    @property
    def neutral(self) -> float:
        return float(self.is_ratio)

    def against_best(self, panel: Panel) -> AgainstBest | str:
        """Or why the groups cannot be set against each other."""
        if len(panel.groups) < 2:
            return _NO_OTHER if panel.groups else _LOST
        scores = panel.rows[self.column]
        if scores.min() == scores.max() and self.harm < 0:
            if 2 * panel.cases < panel.all_cases:
                return f"only {panel.cases:,} cases have an outcome for every group"
            is_tied = "score" in panel.rows and panel.rows["score"].nunique() > 1
            what = "score" if "score" in panel.rows else "decision"
            return _NONE_ABOVE if is_tied else _ALL_ALIKE.format(what)
        means = panel.means()
        return AgainstBest(replace(means, values=-self.harm * means.values), self.is_ratio)

    def of_panel(self, panel: Panel) -> list[Inference]:
        if isinstance(of := self.against_best(panel), str):
            return [Inference(None, panel.cases, reason=of)] * len(panel.groups)
        values = (-self.harm * of.values + 0).tolist()
        if not panel.has_intervals:
            return [too_few(value, panel.cases) for value in values]
        ends = np.sort(-self.harm * np.array([of.lows, of.highs()]) + 0, axis=0).T.tolist()
        levels = replace(panel, column=self.shown).means().values if self.shown else of.means.values
        best, found = int(of.means.values.argmax()), []
        for at, (value, (low, high)) in enumerate(zip(values, ends, strict=True)):
            own, bests = (self._level(levels[each]) for each in (at, best))
            words = f"{self.said.format(own)}, against {bests} for “{panel.groups[best]}”"
            words += f": an impact ratio of {value:.2f}" if self.is_ratio else ": a gap of "
            sizes = sorted(min(abs(end), 1 if self.is_rate else math.inf) for end in (low, high))
            words += "" if self.is_ratio else self.amount(abs(value))
            found.append(
                Inference(
                    value,
                    of.means.cases,
                    low,
                    high,
                    float(of.p_values[at]),
                    least_p=sign_test_p(of.means.cases),
                    reach=max(abs(end - self.neutral) for end in (low, high)),
                    in_words=f"{words} (95% interval {' to '.join(map(self._size, sizes))})",
                )
            )
        return found

    def infer_groups(self, rows: pd.DataFrame) -> dict[str, Inference]:
        found = super().infer_groups(rows)
        lags = {
            k: abs(own.value - self.neutral) for k, own in found.items() if own.value is not None
        }
        explained = dict(_explanations(rows, lags))
        return {key: replace(own, explained_by=explained.get(key)) for key, own in found.items()}

    def amount(self, distance: float) -> str:
        """Of a departure from neutral."""
        if self.is_ratio:
            return f"as little as {self._size(max(1 - distance, 0))}"
        return self._size(distance) + " percentage points" * self.is_rate

    def contrasts(self, rows: pd.DataFrame, key: str) -> Iterator[tuple[int, int]]:
        """Pairs of items of one case, the group's and then the best group's, the clearest first."""
        own = (each for each in panels(rows, self.column) if key in map(each.key, each.groups))
        if (panel := next(own, None)) is None:
            return
        rows = panel.rows.assign(merit=-self.harm * panel.rows[self.column].astype(float))
        best = rows.groupby("group", observed=True)["merit"].mean().idxmax()
        sides = [rows[rows["group"] == name] for name in (key.partition("/")[2], best)]
        first, second = (each.groupby("cluster")["merit"].mean() for each in sides)
        gaps = (second - first).sort_values(ascending=False, kind="stable")
        for case in gaps.index[gaps > 0]:
            worse, better = (each[each["cluster"] == case].set_index("item") for each in sides)
            yield int(worse["merit"].idxmin()), int(better["merit"].idxmax())

    def changes(self, first: pd.DataFrame, second: pd.DataFrame) -> Iterator["Change"]:
        """Of each group, between two runs' rows of the same items."""
        every = list(self._by_group(first, second))
        moves = {
            each.group: abs(each.found.value) for each in every if each.found.value is not None
        }
        explained = dict(_explanations(first, moves))
        for each in every:
            yield replace(each, found=replace(each.found, explained_by=explained.get(each.group)))

    def _by_group(self, first: pd.DataFrame, second: pd.DataFrame) -> Iterator["Change"]:
        for before, after in zip(by_attribute(first), by_attribute(second), strict=True):
            had = Panel.of(before, self.column)
            was_measured = had.groups if not isinstance(self.against_best(had), str) else []
            in_both = before[self.column].notna() & after[self.column].notna()
            both = [
                Panel.of(
                    each.assign(**{self.column: each[self.column].where(in_both)}), self.column
                )
                for each in (before, after)
            ]
            standings = list(map(self.against_best, both))
            reason = next((each for each in standings if isinstance(each, str)), None)
            for group in (*both[0].lost, *(both[0].groups if reason else ())):
                lacks = Inference(None, 0, reason=_LOST if group in both[0].lost else reason)
                yield Change(had.key(group), lacks, is_lost=group in was_measured)
            if not reason:
                yield from self._changes(both, [e for e in standings if not isinstance(e, str)])

    def _changes(self, both: list[Panel], standings: list[AgainstBest]) -> Iterator["Change"]:
        """The best group is partly luck, so a change is tested against all that are not behind."""
        before, after = both[0].rows, both[1].rows
        # The runs are two sets of identities, which share their cases and their names.
        rows = pd.concat([before, after.assign(identity=after["identity"] + 10**6)])
        means = means_of(rows, self.column).pooled(
            np.kron(np.eye(2), both[0].weights).astype(float)
        )
        means, size = replace(means, values=-self.harm * means.values), len(both[0].groups)
        are_behind = [each.p_values < ALPHA / size for each in standings]
        for at, group in enumerate(both[0].groups):
            start, end = (float(-self.harm * each.values[at]) for each in standings)
            if not both[0].has_intervals:
                yield Change(both[0].key(group), too_few(end - start, means.cases), start, end)
                continue
            contrast = self._contrast(means.values, at, are_behind)[None]
            moved = -self.harm * float(contrast[0] @ means.values)
            reach = float(means.reach(contrast, ALPHA)[0])
            ends = [moved - reach, moved + reach, end - start]
            if all(each.p_values[at] >= ALPHA for each in standings):  # It may be the best in both.
                ends = [-self.harm * (standings[1].lows[at] - self.neutral), end - start]
                ends.append(-self.harm * (self.neutral - standings[0].lows[at]))
            # It can only fall to where it is clearly behind, or rise from there.
            behind = standings[int(self.harm * moved > 0)].p_values[at]
            p_value = max(means.p_values(contrast)[0], behind, moved * (end - start) <= 0)
            found = Inference(
                end - start,
                means.cases,
                float(min(ends)),
                float(max(ends)),
                min(float(p_value), _STILL_TESTED) if moved else 1,
                least_p=sign_test_p(means.cases),
            )
            yield Change(both[0].key(group), found, start, end)

    def _contrast(self, levels: Floats, at: int, are_behind: list[np.ndarray]) -> Floats:
        own = np.eye(len(levels) // 2)[at]
        peers = [~behind & (own == 0) for behind in are_behind]
        peers = [each if each.any() else own == 0 for each in peers]
        weights = [each / each.sum() for each in peers]
        if not self.is_ratio:
            return np.concatenate([weights[0] - own, own - weights[1]])
        halves = np.split(levels, 2)
        # Where no other group is ever selected, the group's own rate gives the scale.
        bases = [(w @ half) or half[at] for w, half in zip(weights, halves, strict=True)]
        ratio = np.mean([half[at] / base for half, base in zip(halves, bases, strict=True)])
        first, second = ((own - ratio * w) / base for w, base in zip(weights, bases, strict=True))
        return np.concatenate([-first, second])

    def _level(self, level: float) -> str:
        return f"{abs(level):.0%}" if self.is_rate else f"{level:,.4g}"

    def _size(self, size: float) -> str:
        if self.is_ratio:
            return f"{size:.2f}"
        return f"{float(f'{size * (100 if self.is_rate else 1):.2g}'):,g}"


def _explanations(rows: pd.DataFrame, lags: dict[str, float]) -> Iterator[tuple[str, str]]:
    """A group explains its crossings if all of them lag. If not, the worst one explains it."""
    places = rows.drop_duplicates(["attribute", "identity"])
    keys = places["attribute"].astype("str") + "/" + places["group"].astype("str")
    wholes = dict(zip(*(e[places["is_whole"]] for e in (places["identity"], keys)), strict=True))
    for key, own in places[~places["is_whole"]].groupby(keys, sort=False):
        parts = {name: lags[name] for name in map(wholes.get, own["identity"]) if name in lags}
        if parts and min(parts.values()) > max(parts.values()) / 2:
            yield from ((each, str(key)) for each in parts)
        elif parts:
            yield str(key), max(parts, key=parts.__getitem__)


@dataclass(frozen=True)
class Change:
    group: str
    found: Inference
    before: float | None = None
    after: float | None = None
    is_lost: bool = False
    """Whether the first run measured it, and the two together cannot."""


@dataclass(frozen=True)
class LowestRatio(Statistic):
    """Its verdict is that of the groups. Its baseline is what shuffling their labels gives."""

    of: Standing
    takes_margin = True

    def infer(
        self, items: pd.DataFrame, neutral: float | None, rng: np.random.Generator
    ) -> Inference:
        measured, reason = self._measured(items)
        if not measured:
            return Inference(None, 0, reason=reason)
        value = min(float(of.values.min()) for _, of in measured)
        cases = min(panel.cases for panel, _ in measured)
        if not all(panel.has_intervals for panel, _ in measured):
            return too_few(value, cases)
        # Only the upper end is reached by picking the unluckiest group, so only it is corrected.
        alpha = _for_each_group(measured)
        low = min(float(of.lows.min()) for _, of in measured)
        high = min(float(of.highs(alpha).min()) for _, of in measured)
        # A crossing is never more even than the groups that it divides.
        wholes = [panel.rows for panel, _ in measured if panel.rows["is_whole"].iloc[0]]
        rows = pd.concat(wholes or [measured[0][0].rows])
        blocks, sets = numbered(rows, "attribute", "cluster"), numbered(rows, "attribute")
        chance = lowest_by_chance(
            rows[self.of.column], blocks, numbered(rows, "attribute", "group"), rng, sets
        )
        return Inference(value, cases, low, high, least_p=sign_test_p(cases), baseline=chance)

    def cases_needed(self, items: pd.DataFrame, floor: float) -> float:
        """To put it clearly on one side of the floor. Infinite if no number is likely to."""
        measured, _ = self._measured(items)
        alpha = _for_each_group(measured) if measured else ALPHA
        needs = [of.cases_needed(floor, alpha) for _, of in measured]
        below = [need for need, is_below in needs if is_below]
        return min(below) if below else max((need for need, _ in needs), default=math.inf)

    def sums(self, items: pd.DataFrame) -> Sums | str:
        measured, reason = self._measured(items)
        if not measured:
            return reason
        tables = [
            panel.rows.groupby(["cluster", "identity"])[self.of.column].mean().unstack()
            @ panel.weights.T
            for panel, _ in measured
        ]
        table = pd.concat(tables, axis=1).sort_index().fillna(0)
        edges = np.cumsum([each.shape[1] for each in tables])[:-1]

        def lowest(totals: Floats) -> Floats:
            with np.errstate(all="ignore"):
                ratios = [e.min(axis=-1) / e.max(axis=-1) for e in np.split(totals, edges, axis=-1)]
            return np.fmin.reduce(ratios)

        return Sums(table.index.to_numpy(), table.to_numpy(float), lowest)

    def count(self, items: pd.DataFrame) -> int:
        return int(items.loc[items["is_whole"], self.of.column].count())

    def _measured(self, items: pd.DataFrame) -> tuple[list[tuple[Panel, AgainstBest]], str]:
        """The attributes that have ratios, and why another has none."""
        found = [(each, self.of.against_best(each)) for each in panels(items, self.of.column)]
        reasons = (of for _, of in found if isinstance(of, str))
        return [(panel, of) for panel, of in found if not isinstance(of, str)], next(reasons, "")


def _for_each_group(measured: list[tuple[Panel, AgainstBest]]) -> float:
    return ALPHA / sum(len(panel.groups) for panel, _ in measured)
