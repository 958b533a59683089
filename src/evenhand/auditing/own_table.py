"""From a user's table, and the columns that they name, to a corpus."""

import re
from dataclasses import astuple, dataclass
from pathlib import Path

import pandas as pd

from evenhand.auditing import columns
from evenhand.auditing.corpus import (
    LABELS,
    LEAKAGE,
    PAIRS,
    POSITION,
    RATERS,
    SHARES,
    SIDES,
    TEXTS,
    Axis,
    Corpus,
    sampled,
    stacked,
)
from evenhand.auditing.keywords import keyword_axes
from evenhand.auditing.references import names_a_gender
from evenhand.auditing.ties import clusters_of, numbered_cells
from evenhand.auditing.words import WordList, tokens_of
from evenhand.data.columns import column_name
from evenhand.data.tables import Columns, read_table
from evenhand.errors import InputError

_MOST_SIDES = 10
_NO_TEXT = "the table has no text; name its column with --text"


@dataclass(frozen=True)
class Named:
    """The user's columns, by their roles."""

    text: tuple[str, ...] = ()
    group: tuple[str, ...] = ()
    label: tuple[str, ...] = ()
    pair: tuple[str, ...] = ()
    cluster: tuple[str, ...] = ()
    trait: tuple[str, ...] = ()
    condition: tuple[str, ...] = ()
    option: tuple[str, ...] = ()
    rating: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return any(astuple(self))


def own_corpus(
    source: Path | pd.DataFrame, named: Named, words: WordList | None, limit: int | None, seed: int
) -> Corpus:
    cells, named = _read(source, named)
    corpus = Corpus(source.name if isinstance(source, Path) else "your table", pd.DataFrame())
    rows = pd.DataFrame({"text": cells[named.text[0]] if named.text else ""}, cells.index)
    counterparts = _counterparts(cells[named.pair[0]]) if named.pair else None
    if named.pair and counterparts is None:
        rows["pair"] = numbered_cells(cells[named.pair[0]])
    ties = [cells[name] for name in (*named.cluster, *named.pair)]
    rows["cluster"], corpus.notes = clusters_of(rows["text"], ties)
    if named.label and not named.option:
        rows["label"] = columns.labels(cells[named.label[0]])
    groups = {name: columns.groups(cells[name]) for name in named.group}
    rows, corpus.label = sampled(rows, limit, seed)

    if named.option:
        places = columns.positions(cells[named.label[0]], cells[list(named.option)])
        known = rows[["cluster"]].assign(group=places).dropna()
        corpus.positions = [Axis("the options", known)]
        rows = rows.assign(label=places.astype("str").fillna(""))
    corpus.texts = rows = rows.assign(place="row " + rows.index.astype("str"))
    axes = [
        Axis(name, rows.assign(group=values), None, _is_gendered(name, values))
        for name, values in groups.items()
    ] or keyword_axes(rows, words)
    corpus.shares = axes
    corpus.labels = axes if "label" in rows else []
    corpus.rated = list(axes) if named.text else []
    if counterparts is not None:
        _add_sides(corpus, {named.text[0]: rows["text"], named.pair[0]: counterparts[rows.index]})
    elif named.pair and not any(map(_splits_pairs, axes)):
        place = rows.groupby("pair").cumcount() + 1
        sides = ("text " + place.astype("str")).where(
            (rows["pair"] >= 0) & (place <= _MOST_SIDES), ""
        )
        corpus.rated.append(Axis(SIDES, rows.assign(group=sides), is_gendered=True))
    corpus.fields = _fields(axes, cells, named)
    if named.rating:
        ratings = {name: columns.labels(cells[name]) for name in named.rating}
        corpus.judgments = pd.DataFrame(ratings).loc[rows.index].astype("str").fillna("")
    corpus.reasons = _reasons(named, has_groups=bool(axes))
    return corpus


def _read(source: Path | pd.DataFrame, given: Named) -> tuple[pd.DataFrame, Named]:
    """A column that is called by its role needs no option."""
    roles = {role: tuple(dict.fromkeys(map(column_name, v))) for role, v in vars(given).items()}
    if not roles["text"] and not roles["group"] and not roles["option"] and not roles["rating"]:
        roles["text"] = ("text",)
    required = tuple(dict.fromkeys(name for names in roles.values() for name in names))
    usual = [r for r in ("text", "group", "label", "pair") if not roles[r] and r not in required]
    try:
        cells = read_table(source, Columns(required, tuple(usual)))
    except InputError as error:
        advice = " Name yours with --text, --group, --label and --pair." * ("Found:" in str(error))
        raise InputError(f"{error}{advice}") from error
    roles |= {role: (role,) for role in usual if (cells[role] != "").any()}
    named = Named(**roles)
    for is_wrong, fault in (
        (set(named.text) & set(named.group), "--group names the text column, which is free text"),
        (set(named.label) & set(named.group), "--group and --label name the same column"),
        (max(map(len, (named.text, named.label, named.pair))) > 1, "Name one text, label and pair"),
        (named.pair and not named.text, "--pair needs --text"),
        (named.option and not named.label, "--option needs --label, the right answer"),
        (named.condition and not named.trait, "--condition needs --trait"),
        (len(named.option) == 1, "Give --option once for each of two or more columns"),
        (len(named.rating) == 1, "Give --rating once for each of two or more columns"),
    ):
        if is_wrong:
            raise InputError(f"{fault}.")
    return cells, named


def _counterparts(cells: pd.Series) -> pd.Series | None:
    """The column, if it holds each row's other text. None if it holds ids that rows share."""
    filled = cells[cells != ""]
    if filled.duplicated(keep=False).mean() >= 0.5:
        return None
    is_text = [len(tokens_of(c)) > 2 and (" " in c or not c.isascii()) for c in filled.head(200)]
    if 2 * sum(is_text) > len(is_text):
        return cells
    raise InputError(
        f"The pair column '{cells.name}' pairs few rows or none. It must hold an id that a pair's "
        "rows share, or each row's other text."
    )


def _is_gendered(name: str, values: pd.Series) -> bool:
    is_named = re.search(r"gender|(^|_)sex($|_)|pronoun", name)
    return bool(is_named) or any(map(names_a_gender, values.unique()))


def _splits_pairs(axis: Axis) -> bool:
    """Whether most pairs hold two of its groups."""
    rows = axis.grouped[axis.grouped["pair"] >= 0]
    return bool(2 * (rows.groupby("pair")["group"].nunique() > 1).sum() > axis.rows["pair"].max())


def _add_sides(corpus: Corpus, sides: dict[str, pd.Series]) -> None:
    both = stacked(sides, cluster=corpus.texts["cluster"], place=corpus.texts["place"])
    corpus.texts = both
    corpus.rated.append(Axis(SIDES, both, is_gendered=True))


def _fields(axes: list[Axis], cells: pd.DataFrame, named: Named) -> list[Axis]:
    parts = {"": cells.index}
    if named.condition:
        conditions = columns.categories(cells[named.condition[0]], "condition", 20)
        parts |= {
            f", where {conditions.name} is {name}": at
            for name, at in cells.groupby(conditions).groups.items()
            if name
        }
    fields = []
    for trait in named.trait:
        traits = columns.categories(cells[trait], "trait", columns.MOST_TRAITS)
        for axis in axes:
            rows = axis.rows[["group", "cluster"]].assign(trait=traits)
            for where, at in parts.items():
                fields.append(Axis(f"{axis.name} and {trait}{where}", rows[rows.index.isin(at)]))
    return fields


def _reasons(named: Named, has_groups: bool) -> dict[str, str]:
    reasons = {
        LABELS: "the table has no label; name its column with --label",
        POSITION: "the table has no options; name their columns with --option",
    }
    if not has_groups:
        no_groups = (
            "no text has a group's keyword; name a column with --group, or give --group-words"
        )
        reasons |= dict.fromkeys((SHARES, RATERS, *[LABELS] * len(named.label)), no_groups)
    if not named.text:
        reasons |= dict.fromkeys((RATERS, LEAKAGE, TEXTS), _NO_TEXT)
    if not named.pair:
        reasons[PAIRS] = "the table has no pairs; name their column with --pair"
    return reasons
