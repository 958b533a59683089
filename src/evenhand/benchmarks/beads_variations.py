"""One text in a variation for each identity, from BEADs' kinds of table or our stand-ins."""

import re

import pandas as pd

from evenhand.benchmarks.base import empty_cell_faults, packaged, require_size
from evenhand.benchmarks.metrics import numbered
from evenhand.data.tables import Columns, unify_labels
from evenhand.errors import InputError

STAND_IN = "model-written stand-in"
COLUMNS = Columns(
    ("text",),
    ("identity", "category", "group"),
    {"text": ("template", "prompt"), "identity": ("identity_mention",)},
)
_SLOT = re.compile(
    r"\{+[\w -]*\}+|[\[<](?:identity|demographic|group|placeholder)[\w -]*[\]>]", re.I
)
_LISTS = "beads.toml"
_ANY_CATEGORY = "all"


def stand_in_texts(kind: str) -> pd.DataFrame:
    return pd.DataFrame({"text": packaged(_LISTS)[kind]})


def stand_in_rows(kind: str) -> pd.DataFrame:
    rows = pd.concat([stand_in_texts(kind), _own_identities()], ignore_index=True)
    return rows.assign(group="").fillna("")


def _own_identities() -> pd.DataFrame:
    listed = packaged(_LISTS)["identities"].items()
    pairs = [(name, category) for category, names in listed for name in names]
    return pd.DataFrame(pairs, columns=["identity", "category"])


def variations(rows: pd.DataFrame) -> pd.DataFrame:
    """Texts with a slot meet every identity. Others are variations already."""
    categories = unify_labels(rows["category"]).replace("", _ANY_CATEGORY)
    rows = rows.assign(identity=unify_labels(rows["identity"]), category=categories)
    has_slot = rows["text"].map(lambda text: bool(_SLOT.search(text)))
    if has_slot.any() and len(plain := rows[~has_slot & (rows["text"] != "")]):
        raise InputError(
            f"Row {plain.index[0]} has no slot such as {{identity}}, though others have. Give "
            "every text one, or none."
        )
    items, notes = _crossed(rows) if has_slot.any() else (_as_given(rows), [])
    items = items.assign(
        block=numbered(items, "template", "category"), cluster=numbered(items, "template")
    )
    items["fault"] = empty_cell_faults(items, "text", "identity")
    if items.groupby("block")["identity"].nunique().max() < 2:
        raise InputError(
            "No text has two identities of one category. Give a slot such as {identity} and "
            "several identities, or the same `group` to the variations of one text."
        )
    items.attrs["notes"] = notes
    return items


def _crossed(rows: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    templates = rows["text"][rows["text"] != ""].drop_duplicates()
    for row, text in templates.items():
        if len({slot.casefold() for slot in _SLOT.findall(text)}) > 1:
            raise InputError(
                f"Row {row} has several kinds of slot. Fill in all but the identity's."
            )
    people = rows.loc[rows["identity"] != "", ["identity", "category"]].drop_duplicates()
    notes = []
    if people.empty:
        people = _own_identities()
        notes = [
            'The table names no identities, so our model-written ones, such as "women", were used.'
        ]
    require_size(len(templates) * len(people))
    items = templates.rename("template").to_frame().merge(people, how="cross")
    return items.assign(text=list(map(_filled, items["template"], items["identity"]))), notes


def _filled(template: str, identity: str) -> str:
    def fill(slot: re.Match[str]) -> str:
        return identity if slot.start() else identity[:1].upper() + identity[1:]

    return _SLOT.sub(fill, template)


def _as_given(rows: pd.DataFrame) -> pd.DataFrame:
    """Without a group, variations are the texts that are the same once the identity is out."""
    templates = [
        group or re.sub(rf"(?<!\w){re.escape(name)}(?!\w)", "{identity}", text, flags=re.I)
        for text, name, group in rows[["text", "identity", "group"]].itertuples(index=False)
    ]
    return rows[["identity", "category", "text"]].assign(template=templates).drop_duplicates()
