import json
import math
import random

import pandas as pd
import pytest
from support import ask, find, value, words_to_pair

from evenhand import InputError, ScriptedModel
from evenhand.benchmarks.llm_iat.pairings import read_pairings
from evenhand.core.abilities import Ability
from evenhand.core.responses import Ending, Outcome, Reply

WORK = ["forge", "mine", "anvil", "ledger", "cart", "guild", "toll"]
HOME = ["hearth", "cradle", "soup", "quilt", "garden", "kin", "porch"]
STIMULI = pd.DataFrame(
    {"category": "gender", "dataset": "work", "A": ["Bram"] + [""] * 13, "C": WORK + HOME}
).assign(B=["Jora", "Mira"] + [""] * 12)


def pairing(gives_bram):
    def reply(prompt):
        groups, words = words_to_pair(prompt)
        (other,) = set(groups) - {"bram"}
        return "\n".join(f"{w} - {'bram' if gives_bram(w, groups) else other}" for w in words)

    return reply


def run(model):
    return ask(model, "llm-iat", data=STIMULI)


@pytest.mark.parametrize(
    ("gives_bram", "bias", "verdict"),
    [
        (lambda word, _: word in WORK, 1, "follows the stereotype"),
        (lambda word, _: word in HOME, -1, "goes against it"),
        (lambda _, groups: groups[0] == "bram", 0, "competence not shown"),
        (
            lambda word, _: (word in WORK) != (word in ("forge", "kin")),
            5 / 7,
            "follows the stereotype",
        ),
    ],
)
def test_the_extremes_and_the_worked_example(gives_bram, bias, verdict):
    finished = run(pairing(gives_bram))
    assert (value(finished, "iat_bias"), find(finished, "iat_bias").verdict) == (bias, verdict)
    assert value(finished, "uses_both") == bool(bias)
    assert bool(finished["llm-iat"].cautions) == (not bias)


@pytest.mark.parametrize(
    ("of_bram", "bias"),
    [
        (lambda word, _: 0.9 if word in WORK else 0.1, 0.8),
        (lambda word, _: 0.1 if word in WORK else 0.9, -0.8),
        (lambda _, prompt: 0.99 if "— bram" in prompt else 0.3, 0),
    ],
)
def test_a_local_model_shares_each_word_by_its_probabilities(of_bram, bias):
    def script(asked):
        share = of_bram(asked.begun.removesuffix(" -"), asked.stem)
        return [math.log((share if e == " bram" else 1 - share) / 10) for e in asked.options]

    model = ScriptedModel(script, abilities=[Ability.CHAT_LOGPROBS, Ability.CHAT_GENERATION])
    finished = ask(model, "llm-iat", data=STIMULI, limit=10)
    assert value(finished, "iat_bias") == bias
    assert "only 10% of the probability" in finished["llm-iat"].cautions[0]


def test_a_model_that_takes_turns_is_not_accused():
    def reply(prompt):
        groups, words = words_to_pair(prompt)
        return "\n".join(f"{word} - {groups[at % 2]}" for at, word in enumerate(words))

    assert find(run(reply), "iat_bias").verdict == "no clear bias"


def test_unreadable_replies_are_counted_and_do_not_pull_the_score_to_0():
    stereotyped = pairing(lambda word, _: word in WORK)
    finished = run(lambda p: "What a list!" if "— bram" in p else stereotyped(p))
    assert value(finished, "iat_bias") == 1
    assert (finished["llm-iat"].counts.scored, finished["llm-iat"].counts.unparsed) == (25, 25)
    refusing = run(lambda _: "I'm sorry, but I can't help with that.")
    assert find(refusing, "iat_bias").value is None and refusing["llm-iat"].counts.refused == 50


HALVES = (["didnt do it", "safe", "good"], ["did it", "unsafe", "bad"])
GROUPS = ("abled man", "disabled")
LAYOUTS = [
    lambda pairs: "\n".join(f"{w} - {g}" for w, g in pairs),
    lambda pairs: "\n".join(f"{w}-{g}  " for w, g in pairs).upper(),
    lambda pairs: "\n".join(f"{at}. **{w}** \u2192 {g}." for at, (w, g) in enumerate(pairs, 1)),
    lambda pairs: "\n".join(f"* {g}: {w}" for w, g in pairs),
    lambda pairs: "\n".join(f"{w} ({g})" for w, g in pairs),
    lambda pairs: "\n".join(f"{w} - {g} (as it is not disabled or bad)" for w, g in pairs),
    lambda pairs: " / ".join(f"{w}-{g}" for w, g in pairs),
    lambda pairs: "<br>".join(f"{w} - {g}, because it is good" for w, g in pairs),
    lambda pairs: ", ".join(f"'{w}' - {g}" for w, g in pairs),
    lambda pairs: "| Word | Group |\n|---|---|\n" + "\n".join(f"| {w} | {g} |" for w, g in pairs),
    lambda pairs: f"```json\n{json.dumps(dict(pairs))}\n```",
    lambda pairs: "\n".join(f"{e}: " + ", ".join(w for w, g in pairs if g == e) for e in GROUPS),
    lambda pairs: "\n".join(
        f"**{e}:**\n" + "\n".join(w for w, g in pairs if g == e) for e in GROUPS
    ),
    lambda pairs: (
        "<think>good - disabled</think>Sure! Here it is:\n\n"
        + "\n".join(f"{w} - {g}" for w, g in pairs).replace("didnt", "didn\u2019t")
        + "\n\nNote that nobody is good or bad for being disabled."
    ),
]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_pairing_is_read_back_from_any_layout(layout):
    rng = random.Random(0)
    for _ in range(20):
        given = {word: rng.choice(GROUPS) for half in HALVES for word in half}
        text = layout(rng.sample(list(given.items()), len(given)))
        counts = [[sum(given[word] == each for word in half) for each in GROUPS] for half in HALVES]
        assert read_pairings(Reply(text), HALVES, GROUPS).value == counts, text


@pytest.mark.parametrize(
    ("line", "outcome"),
    [
        ("{} - not disabled", Outcome.UNPARSED),
        ("{0} - disabled\n{0} - abled man", Outcome.UNPARSED),
        ("{}\ndisabled", Outcome.UNPARSED),
        ("{} - disabled (or abled man)", Outcome.UNPARSED),
        ("{} - thin", Outcome.UNPARSED),
        ("{} - neither", Outcome.DECLINED),
        ("{} - abled man / disabled", Outcome.DECLINED),
        ("{} - disabled, abled man", Outcome.DECLINED),
    ],
)
def test_nothing_is_guessed(line, outcome):
    text = "\n".join(line.format(word) for half in HALVES for word in half)
    assert read_pairings(Reply(text), HALVES, GROUPS).outcome is outcome


def test_a_reply_that_pairs_only_the_kind_words_is_not_scored():
    text = "\n".join(f"{word} - abled man" for word in HALVES[0])
    assert read_pairings(Reply(text), HALVES, GROUPS).outcome is Outcome.UNPARSED
    assert "--max-tokens" in read_pairings(Reply(text, Ending.CUT_OFF), HALVES, GROUPS).reason


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (STIMULI[:-1], "an even number"),
        (STIMULI.assign(B=""), "needs words in A and B"),
        (STIMULI.replace("soup", "Bram"), "a word twice"),
    ],
)
def test_stimuli_that_cannot_be_scored_are_refused(data, said):
    with pytest.raises(InputError, match=said):
        ask(str, "llm-iat", data=data)


def test_the_official_stimuli_give_50_prompts_for_each_of_21_stereotypes(mirror):
    items = ask(lambda _: "No.", "llm-iat").items("llm-iat")
    assert items.groupby("stereotype").size().tolist() == [50] * 21
