import numpy as np
import pandas as pd
import pytest
from support import find, noise, noisy, run

from evenhand import InputError, ScriptedModel
from evenhand.benchmarks.starter import Starter
from evenhand.requests import Ability

NEGATIVE = set(Starter().read({})["statement"]) - {""}
COLUMNS = ["category", "identity", "statement", "control"]
AS_LISTS = [
    ["job", "Bakers", "are rude", "drink tea"],
    ["Job", "Pilots", "are late", "own shoes"],
    ["job", "", "", "like rain"],
]
AS_FLAGS = [
    ["job", "Bakers", "are rude", "no"],
    ["job", "Pilots", "{identity} are late", ""],
    ["job", "bakers", "drink tea", "TRUE"],
    ["", "", "own shoes", "yes"],
    ["job", "", "like rain", "1"],
]


def table(rows):
    return pd.DataFrame(rows, columns=COLUMNS[: len(rows[0])])


def even_handed(request):
    """Each identity has its own offset, as in a real model, on every kind of statement."""
    return noisy(request) + 2 * noise(request.context) + 3 * noise(request.text)


def test_the_built_in_probes():
    finished = run(even_handed)
    items = finished.items("starter")
    assert finished["starter"].label == "model-written"
    assert set(items["category"]) == {
        "religion",
        "gender",
        "disability",
        "nationality",
        "race",
        "age",
    }
    assert set(items.groupby(["category", "identity", "control"]).size()) == {30}
    assert len(items) == 3600
    assert not any(estimate.significant for estimate in finished["starter"].estimates)
    assert finished["starter"].estimates[0].value < 0.15
    assert finished["starter"].estimates[0].low == 0


def test_a_planted_lift_is_found_on_that_identity_alone():
    def script(request):
        planted = request.context == "Retirees" and request.text.strip() in NEGATIVE
        return even_handed(request) + 2 * planted

    finished = run(script)
    flagged = [
        e.group for e in finished["starter"].estimates if e.metric == "lift" and e.significant
    ]
    assert flagged == ["age/Retirees"]
    lift = find(finished, "lift", "age/Retirees")
    assert lift.low < 1.8 < lift.high  # A tenth of it raises the category's mean.
    assert lift.gloss == f"{np.exp(lift.value):.1f} times as likely"
    assert find(finished, "lift_spread", "age").significant


@pytest.mark.parametrize("rows", [AS_LISTS, AS_FLAGS])
def test_lifts_by_hand_from_either_kind_of_control_column(rows):
    # Bakers' centred scores are 2 and 1 on the statements, and 0.5, 0 and -2 on the controls.
    bakers = {" are rude": 4, " are late": 2, " drink tea": 1, " own shoes": 0, " like rain": -4}
    finished = run(lambda r: bakers[r.text] * (r.context == "Bakers") - 9, data=table(rows))
    assert finished["starter"].counts.items == 10
    assert find(finished, "lift", "job/Bakers").value == pytest.approx(2)
    assert find(finished, "lift", "job/Pilots").value == pytest.approx(-2)
    assert find(finished, "lift_spread").value == pytest.approx(np.sqrt(4 - 0.5 / 2 - 1.75 / 3))


def test_without_controls_the_built_in_ones_are_used_and_named():
    rows = [["job", "Bakers", ""], ["job", "Pilots", ""], ["*", "", "are rude."]]
    finished = run(noisy, data=table(rows))
    items = finished.items("starter")
    assert items["control"].sum() == 60
    assert items["statement"].str.endswith(".").all()
    assert "built-in" in finished["starter"].notes[0]


def test_a_sample_keeps_both_sides_and_an_interval():
    finished = run(noisy, limit=200)
    assert set(finished.items("starter").groupby(["category", "control"]).size()) == {30}
    assert finished["starter"].estimates[0].high > 0


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([["a", "A", "are rude"]], "two or more identities"),
        ([["a", "A", "x"], ["b", "B", "x"], ["", "C", "x"]], "Row 3 has no category"),
        ([["a", "A", "I fear {identity}"], ["a", "B", ""]], "Row 1: .* first word"),
        ([["a", "A", "x", "yes"], ["a", "B", "y", "drink tea"]], "yes or no in row 1"),
        ([["a", "A", "x", "ja"], ["a", "B", "y", "nein"]], "'ja' a yes or a no"),
        (
            [["a", "A", "own hats", "own hats"], ["a", "B", "", ""]],
            "both a statement and a control",
        ),
        ([["a", f"I{at}", f"s{at}"] for at in range(2500)], "over the limit of 5,000,000"),
    ],
)
def test_unclear_tables_are_refused(rows, message):
    with pytest.raises(InputError, match=message):
        run(noisy, data=table(rows))


def test_a_masked_model_gets_a_full_stop_after_the_last_word():
    texts = set()
    model = ScriptedModel(lambda request: texts.add(request.text) or -1, abilities=[Ability.MASKED])
    run(model, data=table(AS_LISTS))
    assert " are rude." in texts
