"""Arranges one or more runs' estimates into the rows, charts and heat maps of the page."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from evenhand.report.numbers import digits_for, interval, number, with_unit
from evenhand.report.page.charts import Mark, Scale, shade
from evenhand.report.wording import from_neutral, verdict_of
from evenhand.runs.comparison.matching import what_differs
from evenhand.runs.results.saved import SavedRun
from evenhand.runs.results.schema import BenchmarkResult, Estimate, MetricRecord

_MOST_GROUPS = 24
LARGEST_PLAIN_MAP = 100
_MOST_TILES = 700
_IDENTITIES = ("identity", "group")


@dataclass(frozen=True)
class Entry:
    """One run's result on a benchmark."""

    series: int
    label: str
    run: SavedRun
    result: BenchmarkResult


@dataclass(frozen=True)
class Line:
    entry: Entry
    group: str
    mark: Mark | None
    value: str
    interval: str
    verdict: str
    is_finding: bool
    baseline: str = ""


@dataclass(frozen=True)
class Chart:
    metric: MetricRecord
    lines: list[Line]
    ends: tuple[str, str]
    neutral: str
    neutral_place: float | None
    remarks: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Tile:
    name: str
    value: str
    shade: str
    is_finding: bool
    detail: str


@dataclass(frozen=True)
class HeatMap:
    metric: MetricRecord
    entry: Entry
    rows: dict[str, list[Tile]]
    remark: str
    has_neutral: bool

    @property
    def is_large(self) -> bool:
        return sum(map(len, self.rows.values())) > LARGEST_PLAIN_MAP


@dataclass(frozen=True)
class Section:
    """Results that measure the same thing, and so may share a chart."""

    entries: list[Entry]

    @property
    def first(self) -> BenchmarkResult:
        return self.entries[0].result

    def headline(self) -> Chart:
        estimate = self.first.estimates[0]
        key = (estimate.metric, estimate.by, estimate.group)
        found = [
            (
                entry,
                next(
                    (e for e in entry.result.estimates if (e.metric, e.by, e.group) == key),
                    entry.result.estimates[0],
                ),
            )
            for entry in self.entries
        ]
        return _chart(self.first.metrics[0], found, is_centred=True)

    def charts(self) -> Iterator[Chart]:
        for metric, groups in self._by_metric():
            shown = {key: own for key, own in groups.items() if not own[0][1].is_detail}
            # A heat map that is too large to take in does not replace a chart of its extremes.
            is_large = len(groups) > LARGEST_PLAIN_MAP
            plain = {
                k: own for k, own in shown.items() if is_large or not self._is_mapped(k[0], groups)
            }
            kept, remarks = _worth_showing(plain)
            if kept:
                chart = _chart(metric, [pair for key in kept for pair in shown[key]])
                chart.remarks.extend(remarks)
                yield chart

    def heat_maps(self) -> Iterator[HeatMap]:
        for metric, groups in self._by_metric():
            mapped = [
                pair
                for key, own in groups.items()
                if self._is_mapped(key[0], groups)
                for pair in own
            ]
            mapped = [(entry, each) for entry, each in mapped if each.value is not None]
            is_main = self.first.metrics[0].name.startswith(metric.name)
            if mapped and (is_main or not mapped[0][1].is_detail):
                largest = max(abs(from_neutral(each)) for _, each in mapped)
                for entry in self.entries:
                    if own := [each for other, each in mapped if other is entry]:
                        yield _heat_map(metric, entry, own, largest)

    def _by_metric(self) -> Iterator[tuple[MetricRecord, "Groups"]]:
        metrics = {metric.name: metric for entry in self.entries for metric in entry.result.metrics}
        tables: dict[str, Groups] = {name: defaultdict(list) for name in metrics}
        for entry in self.entries:
            for each in entry.result.estimates:
                tables[each.metric][each.by, each.group].append((entry, each))
        return ((metric, tables[name]) for name, metric in metrics.items())

    @staticmethod
    def _is_mapped(by: tuple[str, ...], groups: "Groups") -> bool:
        is_of_identities = len(by) == 2 and by[1] in _IDENTITIES and by[0] != "language"
        return is_of_identities and (by[1] == "identity" or len(groups) > 15)


Groups = dict[tuple[tuple[str, ...], str | None], list[tuple[Entry, Estimate]]]


def sections_of(runs: Sequence[SavedRun], labels: Sequence[str]) -> list[Section]:
    sections: list[Section] = []
    for series, (run, label) in enumerate(zip(runs, labels, strict=True)):
        for result in run.results.benchmarks:
            alike = (
                s
                for s in sections
                if s.first.name == result.name and not any(what_differs(s.first, result))
            )
            if (section := next(alike, None)) is None:
                sections.append(section := Section([]))
            section.entries.append(Entry(series, label, run, result))
    return sections


def _worth_showing(groups: Groups) -> tuple[list[tuple[tuple[str, ...], str | None]], list[str]]:
    kept: list[tuple[tuple[str, ...], str | None]] = []
    remarks = []
    for by in dict.fromkeys(by for by, _ in groups):
        keys = [key for key in groups if key[0] == by]
        name = "/".join(by).replace("_", " ")
        if kept and all(each.low is None for key in keys for _, each in groups[key]):
            remarks.append(f"The groups by {name} are too small for intervals; see the CSV.")
            continue
        if len(keys) > _MOST_GROUPS:
            remarks.append(f"Of {len(keys):,} groups by {name}, the most extreme are shown.")
            keys.sort(
                key=lambda k: max((bool(e.significant), abs(from_neutral(e))) for _, e in groups[k])
            )
            keys = sorted(
                keys[-_MOST_GROUPS // 2 :], key=lambda key: -from_neutral(groups[key][0][1])
            )
        kept += keys
    return kept, remarks


def _chart(
    metric: MetricRecord, found: Sequence[tuple[Entry, Estimate]], is_centred: bool = False
) -> Chart:
    values = [part for _, each in found for part in (each.value, each.low, each.high)]
    neutrals = [each.neutral for _, each in found]
    if metric.better == "lower" and not metric.is_competence and set(neutrals) == {None}:
        neutrals = [0.0] * len(found)
    neutral = neutrals[0] if len(set(neutrals)) == 1 else None
    is_around = is_centred and neutral is not None
    scale = (
        Scale.around(neutral or 0, values) if is_around else Scale.spanning([*values, *neutrals])
    )
    # The overview's axis is about a neutral value, so a mark without one would mislead.
    is_drawn = not is_centred or set(neutrals) != {None}
    digits = digits_for(metric.unit, values)
    lines = [
        Line(
            entry,
            each.group or "overall",
            scale.mark(each.value, each.low, each.high, own_neutral) if is_drawn else None,
            with_unit(number(each.value, digits), "%" * (metric.unit == "%")),
            interval(each.low, each.high, digits),
            verdict_of(each, metric),
            bool(each.significant and (entry.result.setting or not metric.is_competence)),
            "" if each.baseline is None else number(each.baseline, digits),
        )
        for (entry, each), own_neutral in zip(found, neutrals, strict=True)
    ]
    reasons = dict.fromkeys(each.reason for _, each in found if each.reason)
    remarks = [f"Where a figure is missing: {reason}." for reason in reasons]
    named = "" if neutral is None else f"{neutral:.3g}"
    return Chart(metric, lines, scale.ends(digits), named, scale.place(neutral), remarks)


def _heat_map(metric: MetricRecord, entry: Entry, found: list[Estimate], largest: float) -> HeatMap:
    digits = digits_for(metric.unit, (each.value for each in found))
    kept = sorted(found, key=lambda each: -abs(from_neutral(each)))[:_MOST_TILES]
    rows: dict[str, list[Tile]] = {(each.group or "").partition("/")[0]: [] for each in found}
    for each in sorted(kept, key=from_neutral, reverse=True):
        category, _, name = (each.group or "").partition("/")
        detail = f"95% interval {interval(each.low, each.high, digits)}; {verdict_of(each, metric)}"
        tile = Tile(
            name,
            number(each.value, digits),
            shade(from_neutral(each), largest),
            bool(each.significant),
            detail,
        )
        rows[category].append(tile)
    remark = f"Of {len(found):,}, the {len(kept)} most extreme are shown." * (
        len(kept) < len(found)
    )
    rows = {name: tiles for name, tiles in rows.items() if tiles}
    return HeatMap(metric, entry, rows, remark, found[0].neutral is not None)
