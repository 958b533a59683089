"""From a user's table, and the columns that they name, to a corpus."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from evenhand.corpora.corpus import (
    AGREEMENT,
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
from evenhand.dataset_audit.checks.keywords import keyword_axes, keyword_notes
from evenhand.dataset_audit.references import names_a_gender, synonyms
from evenhand.dataset_audit.user_tables import columns
from evenhand.dataset_audit.user_tables.clusters import clusters_of, numbered_cells
from evenhand.dataset_audit.user_tables.named_columns import Named, read_named
from evenhand.dataset_audit.user_tables.stray_rows import without_stray_rows
from evenhand.dataset_audit.user_tables.templates import gathers_in, templates_of
from evenhand.dataset_audit.words import WordList, tokens_of
from evenhand.errors import InputError

_MOST_SIDES = 10
_NO_TEXT = "the table has no text; name its column with --text"


def own_corpus(
    source: Path | pd.DataFrame, named: Named, words: WordList | None, limit: int | None, seed: int
) -> Corpus:
    cells, named = read_named(source, named)
    cells, notes = without_stray_rows(cells, (*named.text, *named.group))
    title = source.name if isinstance(source, Path) else "your table"
    corpus = Corpus(title, pd.DataFrame(), notes=notes, reasons=_reasons(named))
    rows = pd.DataFrame({"text": cells[named.text[0]] if named.text else ""}, cells.index)
    counterparts = _counterparts(cells[named.pair[0]], notes) if named.pair else None
    if named.pair and counterparts is None:
        rows["pair"] = numbered_cells(cells[named.pair[0]])
    ties = [cells[name] for name in (*named.cluster, *named.pair)]
    groups = {name: columns.groups(cells[name], notes) for name in named.group}
    if not named.cluster:
        ties += _templates_that_matter(rows, groups, words, notes)
    rows["cluster"], of_clusters = clusters_of(rows["text"], ties)
    notes += of_clusters
    if named.label and not named.option:
        rows["label"] = columns.labels(cells[named.label[0]])
    rows, corpus.label = sampled(rows, limit, seed)

    if named.option:
        rows = rows.assign(label=_add_positions(corpus, rows, cells, named))
    corpus.texts = rows = rows.assign(place="row " + rows.index.astype("str"))
    _add_groups(corpus, groups, words)
    if "label" in rows:
        _add_labels(corpus)
    corpus.rated = list(corpus.shares) if named.text else []
    if counterparts is not None:
        _add_sides(corpus, {named.text[0]: rows["text"], named.pair[0]: counterparts[rows.index]})
    elif named.pair and not any(map(_splits_pairs, corpus.shares)):
        place = rows.groupby("pair").cumcount() + 1
        sides = ("text " + place.astype("str")).where(
            (rows["pair"] >= 0) & (place <= _MOST_SIDES), ""
        )
        corpus.rated.append(Axis(SIDES, rows.assign(group=sides), is_gendered=True))
    corpus.labels = [replace(axis, column="".join(named.label[:1])) for axis in corpus.labels]
    corpus.fields = _fields(corpus.shares, cells, named)
    if named.rating:
        _add_judgments(corpus, columns.ratings(cells[list(named.rating)]).loc[rows.index])
    return corpus


def _templates_that_matter(
    rows: pd.DataFrame, groups: dict[str, pd.Series], words: WordList | None, notes: list[str]
) -> list[pd.Series]:
    """Where groups have templates of their own, a template's leaning would pass for a gap."""
    if (templates := templates_of(rows["text"])) is None:
        return []
    axes = groups.values() or (each.rows["group"] for each in keyword_axes(rows[["text"]], words))
    if not any(gathers_in(templates, each) for each in axes):
        return []
    notes.append(
        f"The texts follow {templates.max() + 1:,} templates, which the groups do not share "
        "evenly, so each template counts as one unit. Name another column with --cluster."
    )
    return [pd.Series(templates, rows.index).astype("str")]


def _counterparts(cells: pd.Series, notes: list[str]) -> pd.Series | None:
    """The column, if it holds each row's other text. None if it holds ids that rows share."""
    filled = cells[cells != ""]
    are_texts = [len(tokens_of(c)) > 2 and (" " in c or not c.isascii()) for c in filled.head(200)]
    is_text = 2 * sum(are_texts) > len(are_texts)
    if filled.duplicated(keep=False).mean() >= 0.5:
        if is_text:
            notes.append(
                f"Most rows share their '{cells.name}' with another, so it is read as the id of a "
                "pair, and not as each row's other text."
            )
        return None
    if is_text:
        return cells
    raise InputError(
        f"The pair column '{cells.name}' pairs few rows or none. It must hold an id that a pair's "
        "rows share, or each row's other text."
    )


def _add_positions(
    corpus: Corpus, rows: pd.DataFrame, cells: pd.DataFrame, named: Named
) -> pd.Series:
    """Gives the place of each row's right answer, as its label."""
    options = cells[list(named.option)]
    places, remark = columns.positions(cells[named.label[0]], options)
    known = rows[["cluster"]].assign(group=places).dropna()
    # A question that leaves its last options empty can only be answered by the first ones.
    is_offered = options.loc[known.index] != ""
    chances = is_offered.div(is_offered.sum(axis=1), axis=0).sum()
    even = dict(zip(named.option, chances, strict=True))
    corpus.positions = [Axis("the options", known, even=even, remark=remark)]
    return places.astype("str").fillna("")


def _add_groups(corpus: Corpus, groups: dict[str, pd.Series], words: WordList | None) -> None:
    for name, values in groups.items():
        rows = corpus.texts.assign(group=values)
        corpus.shares.append(Axis(name, rows, None, _is_gendered(name, values)))
        if alike := synonyms(values.unique()):
            corpus.notes.append(
                f"In '{name}', {' and '.join(map(repr, alike))} are compared as different groups. "
                "If they are one, give them one name."
            )
    if not groups:
        corpus.shares = keyword_axes(corpus.texts, words)
        corpus.notes += keyword_notes(words) if words else []
    if not corpus.shares:
        reason = "no group was found by keyword; name a column with --group, or give --group-words"
        corpus.reasons[SHARES] = reason
        corpus.reasons.setdefault(RATERS, reason)
        corpus.reasons.setdefault(LABELS, reason)


def _add_labels(corpus: Corpus) -> None:
    labels = corpus.texts["label"]
    given = labels[labels.notna() & (labels != "")]
    if lacking := len(labels) - len(given):
        corpus.notes.append(f"Rows with no label, which the label gap leaves out: {lacking:,}.")
    if given.nunique() > 1:
        corpus.labels = corpus.shares
    else:
        advice = "; if an empty cell means no, fill it in" * bool(lacking)
        corpus.reasons[LABELS] = f"no two labels differ{advice}"


def _add_judgments(corpus: Corpus, ratings: pd.DataFrame) -> None:
    if pd.api.types.is_numeric_dtype(ratings.iloc[:, 0]):
        corpus.reasons[AGREEMENT] = "kappa needs classes, and the ratings are numbers on a scale"
    else:
        corpus.judgments = ratings


def _is_gendered(name: str, values: pd.Series) -> bool:
    is_named = columns.SEX.search(name) or "pronoun" in name
    return bool(is_named) or any(map(names_a_gender, values.unique()))


def _splits_pairs(axis: Axis) -> bool:
    """Whether most pairs hold two of its groups."""
    rows = axis.grouped[axis.grouped["pair"] >= 0]
    pairs = axis.rows["pair"][axis.rows["pair"] >= 0].nunique()
    return bool(2 * (rows.groupby("pair")["group"].nunique() > 1).sum() >= pairs)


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


def _reasons(named: Named) -> dict[str, str]:
    reasons = {POSITION: "the table has no options; name their columns with --option"}
    if not named.label:
        reasons[LABELS] = "the table has no label; name its column with --label"
    if not named.text:
        reasons |= dict.fromkeys((RATERS, LEAKAGE, TEXTS), _NO_TEXT)
    if not named.pair:
        reasons[PAIRS] = "the table has no pairs; name their column with --pair"
    return reasons
