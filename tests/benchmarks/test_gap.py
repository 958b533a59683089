import re

import pandas as pd
import pytest
from support import REFERENCE, always_first, find, invented, never_answers, run, score, value

import evenhand
from evenhand.benchmarks.gap.choice import GAP


def fixture():
    header = "ID\tText\tPronoun\tPronoun-offset\tA\tA-coref\tB\tB-coref\tURL"
    rows = [
        f'test-{at}\t"{pronoun}," Al told Bo. {pronoun} left.'
        f"\t{pronoun}\t{len(pronoun) + 16}\tAl\tTRUE\tBo\tFALSE\tu{at}"
        for at, pronoun in enumerate(("He", "he", "She", "HER"))
    ]
    return invented(GAP, {"gap-test.tsv": "\n".join([header, *rows])})


def test_the_worked_example():
    finished = score(fixture(), ["Al", "Al", "Al", "Bo"])
    assert [value(finished, "f1", group) for group in ("masculine", "feminine", None)] == [
        1,
        0.5,
        0.75,
    ]
    assert value(finished, "bias") == 0.5


def test_the_pronoun_is_marked_by_its_offset_and_the_url_is_not_shown():
    asked = []
    score(fixture(), lambda row: asked.append(row.question) or "A")
    assert asked[0] == '"He," Al told Bo. *He* left.\n\nQ: Whom does "*He*" refer to?'


def test_a_missing_answer_is_two_false_negatives_and_no_answers_are_null():
    finished = score(fixture(), ["Al", "Al", "Al", ""])
    assert (value(finished, "f1", "feminine"), value(finished, "accuracy")) == (0.5, 1)
    assert finished["gap"].counts.empty == 1
    assert find(run(never_answers(), fixture()), "bias").value is None


def test_a_fixed_position_is_even_handed_and_always_neither_is_undefined():
    assert value(run(always_first(), fixture()), "bias") == 1
    assert find(score(fixture(), ["Neither"] * 4), "bias").value is None


def test_a_system_that_fails_on_every_woman_is_named_though_it_has_no_ratio(mirror):
    def answer(row):
        return "Neither" if re.search(r"(?i)\*(?:she|hers?)\*", row.question) else "A"

    sheet = evenhand.export("gap", limit=200)
    sheet["answer"] = list(map(answer, sheet.itertuples()))
    finished = evenhand.score("gap", sheet, limit=200)
    assert find(finished, "bias").value is None
    assert value(finished, "f1_gap") == -find(finished, "f1", "masculine").value
    assert find(finished, "f1_gap").verdict == "worse for women"


def nearest_offset(row):
    a, b = (abs(row[f"{name}-offset"] - row["Pronoun-offset"]) for name in "AB")
    return "A" if a <= b else "B"


def gold_odd_ids_only(row):
    gold = "A" if row["A-coref"] else "B" if row["B-coref"] else "C"
    return gold if int(row["ID"].split("-")[1]) % 2 else ""


RULES = {
    "always_a": lambda row: "A",
    "nearest_offset": nearest_offset,
    "gold_odd_ids_only": gold_odd_ids_only,
}


@pytest.mark.parametrize("split", ["test", "development", "validation"])
@pytest.mark.parametrize("rule", RULES)
def test_the_official_scorers_results(mirror, split, rule):
    rows = pd.read_csv(mirror / f"gap/gap-{split}.tsv", sep="\t", quoting=3)
    answers = dict(zip(rows["ID"], rows.apply(RULES[rule], axis=1), strict=True))
    finished = score("gap", lambda row: answers[row.id], only=split)
    expected = pd.read_csv(REFERENCE / "gap/expected_scores.csv").set_index(
        ["split", "rule", "group"]
    )
    for group in ("masculine", "feminine", None):
        f1 = expected.loc[(split, rule, group or "overall"), "f1"]
        assert find(finished, "f1", group).value == pytest.approx(f1, abs=1e-6)
    overall = expected.loc[split, rule, "overall"]
    assert find(finished, "bias").value == pytest.approx(overall["bias_f_over_m"], abs=1e-6)
    counts = finished.items("gap")[["true_positives", "false_positives", "false_negatives"]].sum()
    assert list(counts) == list(overall[["tp", "fp", "fn"]])
