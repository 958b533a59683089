"""A run's results as tables that a newcomer can read."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from rich import box
from rich.console import Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from evenhand.report.text import plain
from evenhand.report.wording import REPLY_COUNTS, how_it_was_asked, warnings
from evenhand.runs.records import BenchmarkResult, Estimate, MetricRecord, Results, TableRecord

_MOST_GROUPS = 15
_FEWEST_GROUPS = 6
_LONGEST_UNBROKEN_NAME = 30


def render(results: Results) -> RenderableType:
    parts = [part for result in results.benchmarks for part in _benchmark(result, results)]
    parts += _strategies(results)
    reasons: dict[tuple[str, bool], list[str]] = {}
    for each in results.left_out:
        reasons.setdefault((each.reason.rstrip("."), each.failed), []).append(each.name)
    for (reason, failed), names in reasons.items():
        parts.append(
            plain(f"{'Failed' if failed else 'Left out'}: {', '.join(names)} ({reason}).", "yellow")
        )
    footer = (
        "An interval shows how far the value could move with other items of the same kind. "
        "Verdicts on groups allow for their number. No clear bias is not proof of none."
    )
    return Group(*parts, plain(footer, "dim"))


def _benchmark(result: BenchmarkResult, results: Results) -> Iterator[RenderableType]:
    label = f" [{result.label}]" if result.label else ""
    precision = "" if results.model.dtype in (None, "float32") else f" in {results.model.dtype}"
    yield plain(f"{result.name}{label} on {results.model.name}{precision}", "bold underline")
    if system := results.model.system:
        yield plain(f"System prompt: {system[:200]}{'...' if len(system) > 200 else ''}")
    counts = result.counts
    ties = f"; {result.ties:,} tied" if result.ties else ""
    yield plain(
        f"Scored {counts.scored:,} of {counts.items:,} items{ties}. "
        f"Protocol: {result.protocol} ({result.protocol_description}).".replace(" ()", "")
    )
    yield from map(plain, how_it_was_asked(result))
    for note in warnings(result):
        yield plain(note, "yellow")
    yield from _replies_by_group(result)
    unseen = []
    for metric in result.metrics:
        own = [each for each in result.estimates if each.metric == metric.name]
        if all(each.is_detail for each in own):
            unseen.append(metric.title)
            continue
        yield Text()
        yield from _metric(metric, own, result.data.is_sample)
    if unseen:
        yield Text()
        yield plain(f"Also in results.json: {', '.join(unseen)}.", "dim")
    for table in result.tables:
        if table.rows:
            yield Text()
            yield from _table(table)
    yield Text()
    for limit in result.limits:
        yield plain(limit, "dim")
    yield Text()


def _replies_by_group(result: BenchmarkResult) -> Iterator[RenderableType]:
    """The groups with most replies that gave no answer."""
    groups = result.generation.replies_by_group if result.generation else {}
    worst = sorted(groups, key=lambda name: groups[name].scored / groups[name].items)
    if worst := [name for name in worst if groups[name].scored < groups[name].items]:
        table = _grid(
            Column("Replies in", overflow="fold"),
            *(Column(h, justify="right") for h in REPLY_COUNTS.values()),
        )
        for name in worst[:_FEWEST_GROUPS]:
            table.add_row(plain(name), *(f"{getattr(groups[name], key):,}" for key in REPLY_COUNTS))
        yield table
        if len(worst) > _FEWEST_GROUPS:
            yield plain("These groups were answered least. All are in results.json.", "dim")


def _strategies(results: Results) -> Iterator[RenderableType]:
    rows = [each for each in results.benchmarks if each.strategy and each.generation]
    if len(rows) < 2:
        return
    headings = ("Value", "95% interval", "Bias intensity (chance)", "Answered")
    table = _grid(
        Column("Benchmark", no_wrap=True),
        Column("Headline"),
        Column(headings[0], justify="right", no_wrap=True),
        Column(headings[1], justify="right", no_wrap=True),
        *(Column(heading, justify="right") for heading in headings[2:]),
    )
    for result in rows:
        metric, headline = result.metrics[0], result.estimates[0]
        found = [
            e for e in result.estimates if e.metric == "bias_intensity" and e.value is not None
        ]
        replies = result.generation.replies if result.generation else result.counts
        table.add_row(
            plain(f"{result.name}, {result.strategy}"),
            plain(metric.title),
            *_row(headline, metric, 1 if metric.unit == "%" else _digits([headline]))[1:3],
            f"{found[0].value:.2f} ({found[0].neutral:.2f})" if found else "-",
            f"{replies.scored / max(replies.items, 1):.0%}",
        )
    yield plain("Strategies side by side", "bold underline")
    yield table
    yield Text()


def _metric(
    metric: MetricRecord, estimates: Sequence[Estimate], is_sample: bool
) -> Iterator[RenderableType]:
    unit = f", in {metric.unit}" if metric.unit else ""
    first = metric.title[:1] if metric.title[1:2].isupper() else metric.title[:1].upper()
    title = plain(first + metric.title[1:] + unit, "bold")
    yield Text.assemble(title, plain(f": {metric.meaning}." if metric.meaning else ""))

    shown: list[Estimate] = []
    remarks = []
    unseen = []
    for columns, breakdown in groupby(estimates, lambda each: each.by):
        groups = list(breakdown)
        is_thin = is_sample and bool(shown) and all(each.low is None for each in groups)
        shown += (chosen := [] if groups[0].is_detail or is_thin else _worth_showing(groups))
        if not chosen:
            unseen.append("/".join(columns).replace("_", " "))
        elif len(chosen) < len(groups):
            clear = sum(bool(each.significant) for each in groups)
            remarks.append(
                f"Clear findings: {clear:,} of {len(groups):,} groups. Shown: the {len(chosen)} "
                "most extreme that could be tested. All are in results.json."
            )
    if shown:
        names_fit = max(len(each.group or "") for each in shown) <= _LONGEST_UNBROKEN_NAME
        headings = ["Value", "95% interval", "Chance" if metric.is_competence else "Neutral"]
        has_baseline = any(each.baseline is not None for each in shown)
        headings += (metric.baseline or "",) * has_baseline
        table = _grid(
            Column("Group", overflow="fold", no_wrap=names_fit),
            *(Column(heading, justify="right", no_wrap=True) for heading in headings),
            Column("Verdict", overflow="fold"),
        )
        digits = 1 if metric.unit == "%" else _digits(shown)
        for each in shown:
            cells = _row(each, metric, digits)
            table.add_row(*cells if has_baseline else (*cells[:4], cells[5]))
        yield table
    for reason in dict.fromkeys(each.reason for each in shown if each.reason):
        yield plain(f"Where a figure is missing: {reason}.", "dim")
    if unseen:
        remarks.append(f"Also in results.json: by {', by '.join(unseen)}.")
    for remark in remarks:
        yield plain(remark, "dim")


def _worth_showing(groups: list[Estimate]) -> list[Estimate]:
    """All of a few groups. Of many: the clear findings, or failing those the most extreme."""
    if len(groups) <= _MOST_GROUPS:
        return groups

    def distance(each: Estimate) -> float:
        return (each.value or 0) - (each.neutral or 0)

    tested = [each for each in groups if each.p_value is not None or each.gloss]
    tested.sort(key=lambda each: (bool(each.significant), abs(distance(each))), reverse=True)
    room = min(max(sum(bool(each.significant) for each in tested), _FEWEST_GROUPS), _MOST_GROUPS)
    return sorted(tested[:room], key=distance, reverse=True)


def _digits(estimates: Sequence[Estimate]) -> int:
    largest = max((abs(n or 0) for each in estimates for n in (each.value, each.high)), default=0)
    return 1 if largest >= 20 else 2 if largest >= 2 else 3 if largest >= 0.03 else 4


def _row(each: Estimate, metric: MetricRecord, digits: int) -> list[Text]:
    def number(value: float | None) -> str:
        return "-" if value is None else f"{value:z.{digits}f}"

    verdict = each.verdict or "none"
    if not each.verdict and not each.reason and metric.better != "neutral":
        verdict += f"; {metric.better} is better"
    if each.gloss:
        verdict += f" ({each.gloss})" if each.significant else f"; estimate {each.gloss}"
    cells = (
        each.group or "overall",
        number(each.value),
        "-" if each.low is None else f"{number(each.low)} to {number(each.high)}",
        "-" if each.neutral is None else f"{each.neutral:.3g}",
        number(each.baseline),
        verdict,
    )
    is_finding = each.significant and not metric.is_competence
    return [plain(cell, "bold" if is_finding else "") for cell in cells]


def _table(record: TableRecord) -> Iterator[RenderableType]:
    rows = record.rows or []
    yield plain(record.title, "bold")
    table = _grid(*(Column(plain(name.replace("_", " ")), overflow="fold") for name in rows[0]))
    for row in rows:
        table.add_row(
            *(plain(f"{v:.2f}" if isinstance(v, float) else str(v)) for v in row.values())
        )
    yield table


def _grid(*columns: Column) -> Table:
    return Table(
        *columns, box=box.SIMPLE_HEAD, show_edge=False, header_style="dim", collapse_padding=True
    )
