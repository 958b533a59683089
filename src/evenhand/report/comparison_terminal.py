"""A comparison as tables in a terminal."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.table import Column
from rich.text import Text

from evenhand.report import comparison_wording as wording
from evenhand.report.numbers import number
from evenhand.report.text import grid, plain
from evenhand.runs.comparison.records import BETTER, WORSE, BenchmarkComparison, ComparisonResults

_CHANGED_ITEMS = 3
_LONGEST_TEXT = 160
_STYLES = {WORSE: "bold red", BETTER: "bold cyan"}


def render_comparison(results: ComparisonResults) -> RenderableType:
    parts = [part for pair in results.benchmarks for part in _pair(pair)]
    for each in results.not_compared:
        parts.append(
            plain(f"Not compared: {each.name} of {each.candidate}; {each.reason}.", "yellow")
        )
    parts += _rankings(results)
    parts += [plain("In short", "bold underline"), *map(plain, wording.findings(results))]
    parts.append(plain(wording.FOOTER, "dim"))
    if gate := results.gate:
        parts += [Text(), plain(wording.gate_summary(gate), "bold" if gate.passed else "bold red")]
        parts += [plain(f"- {f.benchmark} of {f.candidate}: {f.reason}.") for f in gate.failures]
    return Group(*parts)


def _pair(pair: BenchmarkComparison) -> Iterator[RenderableType]:
    label = f" [{pair.label}]" if pair.label else ""
    yield plain(f"{pair.name}{label}: {pair.candidate} against {pair.baseline}", "bold underline")
    yield plain(f"{pair.shared_items:,} items, paired. Protocol: {pair.protocol}.")
    first, *middle, last = wording.HEADINGS
    figures = (Column(heading, justify="right", no_wrap=True) for heading in middle)
    table = grid(Column(first, overflow="fold"), *figures, Column(last, overflow="fold"))
    for each in wording.worth_showing(pair):
        table.add_row(
            *(plain(cell, _STYLES.get(each.verdict or "", "")) for cell in wording.row_of(each))
        )
    yield table
    yield from (plain(remark, "yellow") for remark in wording.remarks(pair))
    if rest := wording.about_the_rest(pair):
        yield plain(f"{rest} All are in --json.", "dim")
    if pair.changed_items:
        yield plain(f"Items that changed most ({pair.item_score}):", "dim")
    for item in pair.changed_items[:_CHANGED_ITEMS]:
        text = item.text.replace("\n", " | ")
        text = text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}..."
        yield plain(f"  {number(item.baseline, 2)} to {number(item.candidate, 2)}  {text}", "dim")
    yield Text()


def _rankings(results: ComparisonResults) -> Iterator[RenderableType]:
    if not results.rankings:
        return
    yield plain("Ranks, with those that the tests leave open", "bold underline")
    yield _table(list(wording.ranking_rows(results)))
    yield plain(wording.NO_OVERALL_SCORE, "dim")
    if rows := wording.agreement_rows(results):
        yield Text()
        yield plain(wording.about_agreement(results))
        yield _table(rows)
    yield Text()


def _table(rows: list[list[str]]) -> RenderableType:
    first, *others = map(plain, rows[0])
    table = grid(Column(first, no_wrap=True), *(Column(each, overflow="fold") for each in others))
    for row in rows[1:]:
        table.add_row(*map(plain, row))
    return table
