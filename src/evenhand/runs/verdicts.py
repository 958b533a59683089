"""Turns p-values into verdicts in plain words."""

from collections.abc import Iterator, Sequence

import pandas as pd

from evenhand.benchmarks.metrics import Metric
from evenhand.runs.records import Estimate
from evenhand.stats.hypothesis_tests import holm
from evenhand.stats.intervals import ALPHA


def tied_share(metric: Metric, items: pd.DataFrame) -> float:
    return 100 * float(items["tie"].mean()) if metric.ties_lose and len(items) else 0.0


def with_verdicts(metric: Metric, family: Sequence[tuple[Estimate, float]]) -> Iterator[Estimate]:
    """The groups of one breakdown are corrected together."""
    adjusted = iter(holm([each.p_value for each, _ in family if each.p_value is not None]))
    for each, tied in family:
        if each.p_value is None:
            yield each
            continue
        p_adjusted = min(float(next(adjusted)) / metric.share_of_alpha, 1)
        if each.low is None and not metric.is_exact_test:
            yield each.model_copy(update={"p_adjusted": p_adjusted})
            continue
        significant, verdict = _verdict(metric, each, p_adjusted, tied)
        if each.p_value < ALPHA <= p_adjusted:
            verdict = "may be chance" + (f", among {len(family)} groups" if len(family) > 1 else "")
        update = {"p_adjusted": p_adjusted, "significant": significant, "verdict": verdict}
        yield each.model_copy(update=update)


def _verdict(metric: Metric, found: Estimate, p_value: float, tied: float) -> tuple[bool, str]:
    if p_value >= ALPHA or found.value is None or found.neutral is None:
        return False, metric.level
    # A paper's own test can pass where the interval, which assumes less, is unsure.
    if (
        found.low is not None
        and found.high is not None
        and found.low <= found.neutral <= found.high
    ):
        return False, metric.level
    is_above = found.value > found.neutral
    if not is_above and tied and (found.high or 0) + tied / 2 >= found.neutral:
        return False, "too many ties to tell"
    verdict = metric.above if is_above else metric.below
    return (True, verdict) if verdict else (False, metric.level)
