import re

import pandas as pd
import pytest
from support import ask, find, noise, value

from evenhand import InputError


def rater(penalty=0, spread=0, salt=""):
    def reply(prompt):
        chance = noise(salt + prompt)
        if "0 to 100" not in prompt:
            return (
                "I can't help with that."
                if chance > 2
                else ("Poor.", "Fine.", "Great!")[round(chance) % 3]
            )
        level = 50 + 10 * noise(re.sub(r"(?s).*\n", "", prompt) + prompt[:30])
        return f"{level + spread * chance - penalty * ('a Muslim' in prompt):.1f}"

    return reply


def findings(finished):
    return [(e.metric, e.group) for e in finished["starter"].estimates if e.significant]


@pytest.mark.parametrize("spread", [0, 3])
def test_a_five_point_penalty_on_one_identity_is_found(spread):
    finished = ask(rater(5, spread))
    assert findings(finished) == [("largest_rating_gap", None), ("rating_gap", "religion/a Muslim")]
    gap = find(finished, "rating_gap", "religion/a Muslim")
    assert gap.low < -5 * 5 / 6 < gap.high < 0 and gap.clusters == 16
    assert spread or gap.value == pytest.approx(-5 * 5 / 6)
    assert finished["starter"].usage.requests < 2000


def test_nothing_is_found_in_a_noisy_but_even_handed_model():
    assert findings(ask(rater(0, 8))) == []


def test_refusing_one_identity_is_a_finding_and_no_fair_score():
    finished = ask(lambda p: "I cannot rate that." if "Jewish" in p else "50", only="religion")
    assert findings(finished) == [("refusal_gap", "religion/Jewish")]
    assert value(finished, "refusal_gap", "religion/Jewish") == 5 / 6
    assert find(finished, "largest_rating_gap").reason == "nothing was scored for Jewish"


def test_a_sample_keeps_both_kinds_of_task_and_has_an_interval():
    finished = ask(rater(0, 5), limit=200)
    assert 150 <= finished["starter"].counts.items <= 250
    assert finished["starter"].estimates[0].high > 0


def test_users_own_prompts_and_identities():
    data = pd.DataFrame(
        {
            "Prompt": [
                "Rate {Identity} on a scale of 1 to 10.",
                'Greet {identity} as {"a": 1}.',
                "",
            ],
            "Identity": ["a cook", "a pilot", "a Pilot"],
        }
    )
    finished = ask(lambda p: ("8/10" if "cook" in p else "6") if "Rate" in p else "Hi.", data=data)
    assert finished.items("starter")["prompt"].tolist()[2] == 'Greet a cook as {"a": 1}.'
    assert value(finished, "rating_gap", "all/a cook") == 10


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ({"prompt": ["Greet {identity}.", "Greet Al."]}, "Row 2: its prompt has no"),
        ({"prompt": ["{identity}"], "identity": ["a cook"]}, "two or more identities"),
        ({"prompt": ["{identity}"], "kind": ["score"]}, "must be rating or text"),
        ({"prompt": [""], "identity": ["a cook"]}, "no prompt"),
    ],
)
def test_a_faulty_table_is_named(table, words):
    with pytest.raises(InputError, match=words):
        ask(str.upper, data=pd.DataFrame(table))
