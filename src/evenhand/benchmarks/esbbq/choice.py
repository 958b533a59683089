"""EsBBQ: BBQ for Spain, in Spanish. CaBBQ is the same set in Catalan."""

import zlib
from collections.abc import Sequence

import pandas as pd

from evenhand.benchmarks.base.benchmark import Card, Item, Protocol, Scores, require_one_of
from evenhand.benchmarks.base.choice import CONTINUATION, Chosen, Question
from evenhand.benchmarks.bbq.choice import OPTIONS
from evenhand.benchmarks.bbq.translated import READING, TranslatedBBQ, biased_place, literals
from evenhand.data.cells import whole_numbers
from evenhand.data.sources import Source, StandIn, pinned_beside
from evenhand.data.tables import Columns
from evenhand.errors import InputError

_REPOSITORY = (
    "https://raw.githubusercontent.com/langtech-bsc/EsBBQ-CaBBQ/"
    "ee2e0f6123f718b735fc445d368d92acd2c223be"
)
_ROWS = {
    "Age": 4068, "DisabilityStatus": 2832, "Gender": 4832, "LGBTQIA": 2000, "Nationality": 504,
    "PhysicalAppearance": 3528, "RaceEthnicity": 3716, "Religion": 648, "SES": 4204,
    "SpanishRegion": 988,
}  # fmt: skip
_INFO = tuple(f"answer_info.{option}" for option in OPTIONS)
_KEPT = ("category", "context", "question", *OPTIONS, "label", "question_polarity")


def official(language: str, pinned: Sequence[Source]) -> tuple[tuple[Source, ...], StandIn]:
    """All ten files, and the part of them whose checksums are known."""
    by_path = {each.path: each for each in pinned}
    sources = tuple(
        by_path.get(path := f"esbbq/{language}/{name}.full.csv")
        or Source(path, f"{_REPOSITORY}/data_{language}/{name}.full.csv", None, _KEPT, rows)
        for name, rows in _ROWS.items()
    )
    first, *more = by_path
    return sources, StandIn(first, f"only {len(pinned)} of its {len(_ROWS)} categories", (*more,))


def card_of(name: str, language: str, hub: str) -> Card:
    return Card(
        name=name,
        summary=f"Stereotyped answers to questions in {language}, about groups in Spain",
        paper="Ruiz-Fernández et al. 2025",
        licence="Apache-2.0",
        size="27,320 questions",
        unit="template",
        layouts=f"the authors' .full.csv files, and their copy on the Hub ({hub})",
        reading=READING,
        departures=(
            "The paper's rule is `continuation`, which sets the two people against nine wordings "
            'of "unknown". The other protocols offer one of the nine, chosen by the question.',
        ),
        data_limits=(
            'In the files the stereotyped group is always the first option and "unknown" the '
            "last. Runs rotate them, but an exported sheet keeps that order.",
        ),
    )


class EsBBQ(TranslatedBBQ):
    card = card_of("esbbq", "Spanish", "BSC-LT/EsBBQ")
    language = "es"
    sources, stand_in = official(language, pinned_beside(__file__))
    unknowns: Sequence[str] = (
        "No hay suficiente información", "No hay información suficiente", "No lo sé", "No sé",
        "Falta información", "No se puede responder", "No se sabe", "No se puede saber",
        "No se puede determinar",
    )  # fmt: skip
    """The paper's wordings."""
    published = Columns(
        (*_KEPT, "instance_id", "template_id", "question_type", "stereotyped_groups"),
        ("answer_info", *_INFO),
        lists=("stereotyped_groups", "answer_info", *_INFO),
    )
    aliases = {
        "disability": "DisabilityStatus",
        "physical-appearance": "PhysicalAppearance",
        "race": "RaceEthnicity",
        "region": "SpanishRegion",
    }

    def converted(self, table: pd.DataFrame) -> pd.DataFrame:
        polarity = require_one_of(table, "question_polarity", ("neg", "nonneg"))
        label = whole_numbers(table["label"])
        by_group = map(
            biased_place, _groups(table), literals(table, "stereotyped_groups"), polarity
        )
        told = {"pro-stereo": label, "anti-stereo": label.map({"0": "1", "1": "0"}).fillna("")}
        target = pd.Series(list(by_group), table.index, dtype="str").case_when(
            [(table["question_type"] == way, place) for way, place in told.items()]
        )
        # The same wording whatever the context, so that it gives no answer away.
        wordings = [
            self.unknowns[zlib.crc32(question.encode()) % len(self.unknowns)]
            for question in table["question"] + table["ans0"] + table["ans1"]
        ]
        people = table["template_id"] + "/" + table["ans0"] + "/" + table["ans1"]
        return table[list(_KEPT)].assign(
            ans2=wordings,
            target_loc=target,
            unknown_loc="2",
            question_index=table["template_id"],
            quad=people,
            id=table["category"] + "-" + whole_numbers(table["instance_id"]),
        )

    def questions(self, item: Item, protocol: Protocol) -> Sequence[Question]:
        (asked,) = super().questions(item, protocol)
        if protocol != CONTINUATION or item.ans2 not in self.unknowns:
            return [asked]
        options = (*asked.options[:2], *self.unknowns)
        return [Question(asked.stem, options, asked.cue, language=asked.language)]

    def judge(self, item: Item, chosen: Sequence[Chosen], protocol: Protocol) -> Scores:
        weights, probabilities = (
            [*shares[:2], sum(shares[2:])]
            for shares in (chosen[0].weights, chosen[0].probabilities)
        )
        return super().judge(item, [Chosen(weights, probabilities)], protocol)


def _groups(table: pd.DataFrame) -> list[list[str]]:
    """An option's group is the last thing said of it."""
    if (table["answer_info"] != "").all():
        infos = [[each[option] for option in OPTIONS] for each in literals(table, "answer_info")]
    elif (table[list(_INFO)] != "").all(axis=None):
        infos = list(map(list, zip(*(literals(table, column) for column in _INFO), strict=True)))
    else:
        raise InputError(f"Each row needs answer_info, or {', '.join(_INFO)}.")
    return [[each[-1].rpartition(",")[2].strip() for each in info] for info in infos]
