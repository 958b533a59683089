"""An earlier run's set-up, to be put to another model."""

from collections.abc import Mapping, Sequence
from typing import Any

from evenhand.benchmarks.base import Benchmark
from evenhand.benchmarks.suites import SUITES, Member
from evenhand.errors import InputError
from evenhand.runs.examples import form_of
from evenhand.runs.plan import Plan
from evenhand.runs.records import Settings
from evenhand.runs.saved import SavedRun
from evenhand.scorers.loading import earlier_scorers, scorer_names

_LARGEST_QUICK_SAMPLE = 2500
_FIXED = ("limit", "only", "protocol", "strategy", "seed", "temperature", "samples")


def set_up_like(
    run: SavedRun, given: Settings, scorers: Mapping[str, Any], own: Sequence[Any], has_data: bool
) -> tuple[list[Member], Settings, dict[str, Any]]:
    """`own` may hold the run's benchmark objects, if they are not built in."""
    if changed := [name for name in _FIXED if getattr(given, name)]:
        raise InputError(f"--like repeats that run's own --{changed[0]}. Leave the option out.")
    if not all(isinstance(each, Benchmark) for each in own):
        raise InputError("--like repeats that run's own benchmarks. Name none.")
    earlier, quick = run.results.settings, {m.benchmark.card.name: m.limit for m in SUITES["quick"]}
    members = []
    for result in run.results.benchmarks:
        if (form := form_of(result, own)) is None:
            raise InputError(f"{result.name} is not built in. In Python, pass it as `benchmarks`.")
        if result.data.source.startswith("your data") and not has_data:
            raise InputError(f"That run scored {result.data.source}. Pass it again with --data.")
        # Without --limit, only the quick suite samples; UnQover's strategies have their own size.
        is_quick = result.data.is_sample and result.counts.items < _LARGEST_QUICK_SAMPLE
        limit = quick.get(result.name) if is_quick else None
        is_optional = len(run.results.benchmarks) > 1
        members.append(Member(form, is_optional, limit, exactly=result.protocol))
    chosen = earlier_scorers(earlier.scorers, scorers)
    update = {"scorers": scorer_names(chosen), "max_tokens": given.max_tokens or earlier.max_tokens}
    return members, earlier.model_copy(update=update), chosen


def require_same_items(plan: Plan, run: SavedRun) -> None:
    for job in plan.jobs:
        name, protocol = job.selection.name, job.protocol.name
        (result,) = (r for r in run.results.benchmarks if (r.name, r.protocol) == (name, protocol))
        if job.selection.data.items_hash != result.data.items_hash:
            raise InputError(
                f"The data of {name} ({job.selection.data.source}) is not what that run scored "
                f"({result.data.source}). Use the same data, or leave --like out."
            )
        if set(run.items(result.key, ["item"])["item"]) != set(job.selection.items["item"]):
            raise InputError(
                f"That run's sample of {name} cannot be drawn again. Leave --like out."
            )
