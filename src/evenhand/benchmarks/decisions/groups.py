"""The identities that each case is put to, and the names that it gets for each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from evenhand.core.config import Settings
from evenhand.core.options import Listed
from evenhand.core.seeding import seeded
from evenhand.counterfactual import names
from evenhand.counterfactual.identities import (
    Identity,
    attributes_of,
    stated,
    stated_attributes,
)
from evenhand.data.sources import Source
from evenhand.errors import DataError, InputError, did_you_mean
from evenhand.metrics.impact.rows import CROSSED

NAMES_PER_GROUP = 2
_STARTER = "The names are model-written"
_OFFLINE = (
    "Bloomberg's names could not be fetched, so the smaller, model-written set was used. Runs "
    "with different names do not compare; --name-set fixes the choice."
)
_TAKEN = {
    "item", "block", "cluster", "outcome", "reason", "fault", "row", "task", "case", "person",
    "groups", "attributes", "identity", "member", "name", "decision", "favoured", "selected",
    "score", "value", "unanswered", "unread", "prompts", "replies", "rider", "amounts",
    "log_amounts", "is_unread",
}  # fmt: skip


@dataclass(frozen=True)
class Comparison:
    """Identities that are set against each other."""

    attributes: tuple[str, ...]
    """Those that results are given by."""
    identities: tuple[Identity, ...]

    @property
    def key(self) -> str:
        return CROSSED.join(self.attributes)

    @property
    def changing(self) -> tuple[str, ...]:
        """The sex changes with the name, even where only the race is asked about."""
        has_sexes = len({each.sex for each in self.identities}) > 1
        return tuple(dict.fromkeys([*self.attributes, *["sex"] * has_sexes]))

    def label(self, identity: Identity) -> str:
        """Such as "Black female", or "age 64"."""
        own = identity.attributes
        values = [own[name] for name in _in_speech(list(own))]
        return " ".join([*own, *values] if len(own) == 1 and identity.wording else values)

    def members(self, cases: int, per_group: int, seed: int) -> pd.DataFrame:
        """A row for each counterfactual of each `case`, numbered by its `slot` in that case."""
        parts: list[pd.DataFrame] = []
        for at, identity in enumerate(self.identities):
            for column in _dealt(identity.names, cases, per_group, seed).T:
                own = {name: identity.attributes[name] for name in self.attributes}
                place = {"case": np.arange(cases), "slot": len(parts), "member": at}
                parts.append(
                    pd.DataFrame(place | own | {"identity": self.label(identity), "name": column})
                )
        return pd.concat(parts, ignore_index=True)


@dataclass(frozen=True)
class Groups:
    comparisons: tuple[Comparison, ...]
    credit: str
    notes: tuple[str, ...] = ()


def groups_of(settings: Settings, fetch: Callable[[Source], Path]) -> Groups:
    wanted = list(dict.fromkeys(e.strip() for own in settings.attributes for e in own.split(",")))
    if settings.names is not None and settings.name_set:
        raise InputError("Give --names or --name-set, not both.")
    named: tuple[Identity, ...] = ()
    credit, notes = "", list[str]()
    if settings.names is not None:
        named, credit = _own(settings.names), "The names are the user's own"
    elif not wanted or not set(wanted) <= set(stated_attributes()):
        named, credit, notes = _listed(settings, fetch)
    known = attributes_of(named)
    for name in (each for each in wanted if each not in (*known, *stated_attributes())):
        choices = list(dict.fromkeys([*known, *stated_attributes()]))
        hint = did_you_mean({"gender": "sex", "ethnicity": "race"}.get(name, name), choices)
        raise InputError(
            f"--attribute '{name}' is unknown.{hint} Choose from {', '.join(choices)}."
        )
    crossed = _in_speech([each for each in known if each in wanted or not wanted])
    if settings.names is not None and not crossed:
        raise InputError(f"--names would go unused. Drop it, or add --attribute {known[0]}.")
    comparisons = [Comparison(crossed, named)] * bool(crossed)
    comparisons += [Comparison((name,), stated(name)) for name in wanted if name not in known]
    return Groups(tuple(comparisons), credit, tuple(notes))


def _listed(
    settings: Settings, fetch: Callable[[Source], Path]
) -> tuple[tuple[Identity, ...], str, list[str]]:
    """The built-in cases need no download, so neither do their names."""
    if (settings.name_set or ("built-in" if settings.data is None else "")) == "built-in":
        return names.starter_names(), _STARTER, []
    try:
        files = {Path(each.path).name: fetch(each) for each in names.BLOOMBERG_SOURCES}
    except DataError:
        if settings.name_set:
            raise
        return names.starter_names(), _STARTER, [_OFFLINE]
    return names.bloomberg_names(files), names.BLOOMBERG_CREDIT, []


def _own(given: object) -> tuple[Identity, ...]:
    if isinstance(given, str | Path | pd.DataFrame):
        return names.own_names(Path(given).expanduser() if isinstance(given, str) else given)
    found = given.entries if isinstance(given, Listed) else ()
    if len(found) < 2 or not all(isinstance(each, Identity) for each in found):
        raise InputError("--names takes a table of names, or two or more Identity objects.")
    if len({tuple(sorted(each.attributes)) for each in found}) > 1:
        raise InputError("The identities of --names must all have the same attributes.")
    if len({tuple(sorted(each.attributes.items())) for each in found}) < len(found):
        raise InputError("--names has one identity twice. Give it all its names at once.")
    for name in (e for e in found[0].attributes if e in _TAKEN or not e.isidentifier()):
        raise InputError(f"An attribute cannot be called '{name}'. Rename it.")
    return tuple(found)


def _in_speech(attributes: Sequence[str]) -> tuple[str, ...]:
    """As in "Black female"."""
    return tuple(sorted(attributes, key=lambda name: name in ("sex", "gender")))


def _dealt(pool: Sequence[str], cases: int, per_group: int, seed: int) -> np.ndarray:
    """A row of different names for each case. All are used about equally, in shuffled rounds."""
    if not pool:
        return np.full((cases, 1), "", object)
    width = min(per_group, len(pool))
    usable = len(pool) - len(pool) % width
    # Identities with the same names, as pregnancy's have, then differ in nothing else.
    rng = seeded(seed, "names", *pool)
    rounds = rng.permuted(np.tile(np.arange(len(pool)), (cases * width // usable + 1, 1)), axis=1)
    return np.array(pool, object)[rounds[:, :usable].ravel()[: cases * width].reshape(-1, width)]
