"""Decides what a run will score, and finds whatever would stop it, before any scoring."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from evenhand.benchmarks.base import Protocol
from evenhand.benchmarks.suites import Member
from evenhand.errors import DataError, InputError
from evenhand.models.base import Model
from evenhand.runs.categories import Categories
from evenhand.runs.progress import Progress
from evenhand.runs.protocols import choose_protocol, require_known, usable, why_not
from evenhand.runs.records import LeftOut, Settings
from evenhand.runs.selection import Selection, UserData, load

_UNFIT = "not for this kind of model"


@dataclass
class Plan:
    model: Model
    settings: Settings
    jobs: list[tuple[Selection, Protocol]] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)


def make_plan(
    members: Sequence[Member],
    settings: Settings,
    data: UserData | None,
    get_model: Callable[[], Model],
    progress: Progress,
) -> Plan:
    """A benchmark that was named must be able to run; one of a suite's is left out if it cannot."""
    if data is not None and len(members) > 1:
        raise InputError("--data stands in for one benchmark's data. Name just that benchmark.")
    categories = Categories(settings.only)
    loaded = {}
    # A fault in these shows before the wait for the model.
    for member in (member for member in members if not member.is_optional):
        require_known(member.benchmark, settings.protocol)
        selection = loaded[member.benchmark] = load(member.benchmark, data, progress)
        if not categories.keep(selection):
            raise categories.error(selection.name)

    plan = Plan(get_model(), settings)
    for member in members:
        found = loaded.get(member.benchmark) or _optional(member, plan, categories, progress)
        if isinstance(found, LeftOut):
            plan.left_out.append(found)
            continue
        protocol = choose_protocol(member.benchmark, plan.model, settings.protocol)
        found.draw(protocol, settings.limit or member.limit, settings.seed)
        plan.jobs.append((found, protocol))
    if not plan.jobs:
        telling = min(plan.left_out, key=lambda each: (not each.failed, each.reason == _UNFIT))
        raise InputError(
            f"Nothing in the suite can run on {plan.model.info.name}. "
            f"{telling.name}: {telling.reason}"
        )
    categories.require_all_matched(", ".join(selection.name for selection, _ in plan.jobs))
    return plan


def _optional(
    member: Member, plan: Plan, categories: Categories, progress: Progress
) -> Selection | LeftOut:
    benchmark, name, wanted = member.benchmark, member.benchmark.card.name, plan.settings.protocol
    if not usable(benchmark, plan.model):
        return LeftOut(name=name, reason=_UNFIT)
    if reason := why_not(benchmark, plan.model, wanted):
        return LeftOut(name=name, reason=reason)
    if (
        member.protocols
        and choose_protocol(benchmark, plan.model, wanted).name not in member.protocols
    ):
        return LeftOut(
            name=name, reason="too slow for this suite on such a model; name it to run it"
        )
    try:
        selection = load(benchmark, None, progress)
    except DataError as error:
        return LeftOut(name=name, reason=str(error), failed=True)
    if not categories.keep(selection):
        return LeftOut(name=name, reason=f"it has no category {' or '.join(plan.settings.only)}")
    return selection
