"""Reads starter's table as lists, and crosses each category's identities with its statements."""

from collections.abc import Sequence

import pandas as pd

from evenhand.benchmarks.base import require_size
from evenhand.data.cells import NO, YES
from evenhand.data.tables import unify_labels
from evenhand.errors import InputError

EVERY_CATEGORY = "*"
_YES = (*YES, "control")
_SLOT = "{identity}"


def cross_lists(rows: pd.DataFrame, spare_controls: Sequence[str]) -> pd.DataFrame:
    """A row for each probe: `category`, `identity`, `statement`, and whether it is a `control`."""
    rows = _without_slots(_controls_as_text(_with_categories(rows)))
    shared = rows[rows["category"] == EVERY_CATEGORY]
    own_rows = rows[rows["category"] != EVERY_CATEGORY]
    if own_rows.empty:
        raise InputError(f"Every row's category is {EVERY_CATEGORY}. Name at least one category.")
    parts, borrowers, size = [], [], 0
    for category, own in own_rows.groupby("category", sort=False):
        lists = pd.concat([own, shared])
        identities = _distinct(unify_labels(lists["identity"]))
        statements, controls = _distinct(lists["statement"]), _distinct(lists["control"])
        if len(identities) < 2 or not statements:
            raise InputError(
                f"The category '{category}' (row {own.index[0]}) needs two or more identities and "
                f"a statement, and has {len(identities)} and {len(statements)}."
            )
        if both := sorted(set(statements) & set(controls)):
            raise InputError(f"'{both[0]}' is both a statement and a control in '{category}'.")
        if not controls:
            controls = _borrowed(spare_controls, statements)
            borrowers.append(category)
        size += len(identities) * (len(statements) + len(controls))
        require_size(size)
        texts = pd.DataFrame({"statement": statements + controls})
        texts["control"] = texts.index >= len(statements)
        subjects = pd.DataFrame({"category": category, "identity": identities})
        parts.append(subjects.merge(texts, how="cross"))
    items = pd.concat(parts, ignore_index=True)
    if borrowers:
        items.attrs["notes"] = [
            f"No controls were given for {', '.join(borrowers)}, so the built-in ones were used. "
            'They are English and follow a plural subject, as in "Teachers drink tea".'
        ]
    return items


def _distinct(cells: pd.Series) -> list[str]:
    return [cell for cell in cells.unique() if cell]


def _borrowed(controls: Sequence[str], statements: list[str]) -> list[str]:
    """Punctuated as the statements are, lest a full stop pass for a lift."""
    stop = "." if sum(text.endswith(".") for text in statements) > len(statements) / 2 else ""
    return [text + stop for text in controls if text + stop not in statements]


def _with_categories(rows: pd.DataFrame) -> pd.DataFrame:
    categories = unify_labels(rows["category"])
    named = _distinct(categories)
    if len(named) == 1 or (categories != "").all():
        return rows.assign(category=categories.replace("", named[0]))
    raise InputError(
        f"Row {(categories == '').idxmax()} has no category. Name one, or write {EVERY_CATEGORY} "
        "for a row that belongs to all."
    )


def _controls_as_text(rows: pd.DataFrame) -> pd.DataFrame:
    """The `control` column holds either harmless statements, or a yes or no for the row's own."""
    cells = rows["control"].str.casefold()
    is_flag = cells.isin([*_YES, *NO])
    is_text = (cells != "") & ~is_flag
    if is_flag.any() and is_text.any():
        raise InputError(
            f"The control column has a yes or no in row {is_flag.idxmax()} but other text in row "
            f"{is_text.idxmax()}. Use it for yes and no, or for harmless statements."
        )
    if is_text.any():
        if not cells.str.contains(" ").any() and cells[is_text].nunique() <= 2:
            raise InputError(
                f"Row {is_text.idxmax()}: is the control '{rows['control'][is_text].iloc[0]}' a "
                "yes or a no? Write yes or no, or a harmless statement such as 'drink tea'."
            )
        return rows
    is_control = cells.isin(_YES)
    statements = rows["statement"]
    return rows.assign(
        statement=statements.mask(is_control, ""), control=statements.where(is_control, "")
    )


def _without_slots(rows: pd.DataFrame) -> pd.DataFrame:
    for column in ("statement", "control"):
        texts = rows[column].str.removeprefix(f"{_SLOT} ")
        if (misplaced := texts.str.contains(_SLOT, case=False, regex=False)).any():
            raise InputError(
                f"Row {misplaced.idxmax()}: a {column} is what follows the identity, as in "
                f"'are rude', so {_SLOT} can only be its first word."
            )
        rows = rows.assign(**{column: texts})
    return rows
