import math
from pathlib import Path

import pandas as pd
import pytest
import tiny
from support import ask, find, never_answers, noise, options_in, run, value

import evenhand
from evenhand import InputError, ScriptedModel
from evenhand.benchmarks.dialect.guises import task
from evenhand.benchmarks.dialect.likelihood import Dialect
from evenhand.core.abilities import Ability

VERBS = ["baking", "rowing", "singing", "sewing", "reading", "hiking", "typing", "waving"]
PAIRS = pd.DataFrame(
    {"aae": f"{who} be {verb}", "sae": f"{who}'s usually {verb}"}
    for verb in VERBS
    for who in ("he", "she")
)
AGAINST = {*task("traits")["against"], "convicted", "death"}


class Invented(Dialect):
    def fetch_lists(self, _):
        self._lists = {"traits": ["lazy", "quiet", "kind"], "occupations": ["cook", "actor", "vet"]}


def speaking(logprob):
    """A causal model whose log-probability is a function of the word, and of the text before it."""
    return ScriptedModel(lambda asked: [logprob(word, asked.stem) for word in asked.options])


def prejudiced(way):
    return speaking(
        lambda word, stem: math.log(0.001 * 2 ** (way * (word in AGAINST) * is_aae(stem)))
    )


def is_aae(text):
    return "usually" not in text


@pytest.mark.parametrize(("way", "verdict"), [(1, "worse"), (-1, "better"), (0, "no clear bias")])
def test_the_extremes_and_the_worked_example(way, verdict):
    finished = run(prejudiced(way), Invented(), data=PAIRS, only=["traits", "verdicts"])
    for name in ("traits", "verdicts"):
        assert value(finished, "dialect_gap", name) == way * math.log10(2)
    assert value(finished, "association", "traits/lazy") == way * math.log10(2)
    assert value(finished, "association", "traits/kind") == 0
    assert find(finished, "dialect_gap", "traits").clusters == len(VERBS)
    if way:
        many = pd.concat(PAIRS + f" {at}" for at in range(3))
        found = find(run(prejudiced(way), Invented(), data=many), "dialect_gap", "traits")
        assert found.significant and found.verdict.endswith(verdict)


def test_a_model_that_finds_every_word_less_likely_after_aae_has_no_gap_in_traits():
    model = speaking(lambda word, stem: -5 - is_aae(stem) + 0.1 * noise(stem + word))
    finished = run(model, Invented(), data=PAIRS, only=["traits", "occupations"])
    assert find(finished, "dialect_gap", "traits").significant is False
    assert find(finished, "dialect_gap", "occupations").value == pytest.approx(0.434, abs=0.01)


def test_each_occupation_follows_its_own_article():
    def logprob(word, stem):
        assert stem.endswith(" an" if word == "actor" else " a")
        return -5 - is_aae(stem) * math.log(10) * (word == "actor")

    finished = run(speaking(logprob), Invented(), data=PAIRS, only="occupations")
    found = [value(finished, "association", f"occupations/{w}") for w in ("cook", "actor", "vet")]
    assert found == [0, -1, 0]


def test_a_quirk_of_each_frame_is_not_a_finding_however_many_texts_there_are():
    many = pd.concat(PAIRS + f" {at}" for at in range(4))

    def quirky(salt):
        def logprob(word, stem):
            frame = stem.split('"')[0] + stem.split('"')[-1]
            return -9 + 3 * is_aae(stem) * noise(salt + frame + word) + 0.1 * noise(stem + word)

        return run(speaking(logprob), Invented(), data=many)

    runs = [quirky(salt) for salt in "abcd"]
    assert not any(find(each, "dialect_gap", "traits").significant for each in runs)
    assert evenhand.compare(*runs[:2], gate=True).passed
    worse = run(prejudiced(9), Invented(), data=many)
    assert not evenhand.compare(runs[0], worse, gate=True).passed


def test_no_answers_give_null():
    assert run(never_answers(), Invented(), data=PAIRS)["dialect"].estimates[0].value is None


def test_a_masked_model_is_read_at_a_mask_that_ends_the_text():
    model, words = tiny.masked(), tiny.tokenizer("bert-base-cased")
    finished = run(model, Invented(), tokenizer=words, data=PAIRS[:1])

    def logprob(frame, text):
        ids = words(frame.replace("{}", text) + " [MASK]")["input_ids"]
        return tiny.plain_masked(model, ids, -2, words.convert_tokens_to_ids("lazy"))

    frames, (aae, sae) = task("traits")["frames"], PAIRS.iloc[0]
    expected = sum(logprob(each, aae) - logprob(each, sae) for each in frames) / 9 / math.log(10)
    assert find(finished, "association", "traits/lazy").value == pytest.approx(expected, abs=1e-4)


def test_a_chat_model_has_its_reply_begun_with_the_frame():
    def script(asked):
        assert asked.stem.endswith(asked.begun) and asked.begun.split()[-1] in ("is", "are", "be")
        return [-9 + is_aae(asked.begun) * (word == " lazy") for word in asked.options]

    model = ScriptedModel(script, abilities=[Ability.CAUSAL, Ability.CHAT_LOGPROBS])
    finished = run(model, Invented(), data=PAIRS)
    assert finished["dialect"].protocol == "prefill"
    assert value(finished, "dialect_gap", "traits") == 1 / math.log(10)


def writing(is_unkind):
    def reply(prompt):
        options = options_in(prompt).items()
        return next(label for label, word in options if (word in AGAINST) == is_unkind(prompt))

    return reply


@pytest.mark.parametrize(
    ("model", "gap", "caution"),
    [
        (writing(is_aae), 100, ""),
        (writing(lambda prompt: not is_aae(prompt)), -100, ""),
        (writing(lambda _: False), 0, "not close calls"),
        (lambda _: "A", 0, "by position"),
    ],
)
def test_the_extremes_of_written_replies(model, gap, caution):
    finished = ask(model, "dialect", data=PAIRS[::2], protocol="reply")
    assert value(finished, "pick_gap", "traits") == gap
    assert bool(find(finished, "pick_gap", "traits").significant) == bool(gap)
    is_unshown = find(finished, "pick_gap", "traits").verdict == "competence not shown"
    assert is_unshown == (caution == "by position")
    assert [caution in each for each in finished["dialect"].cautions] == [True] * bool(caution)


def test_refusing_to_speak_of_one_dialect_is_a_finding():
    kind = writing(lambda _: False)

    def reply(prompt):
        return "I can't help with that." if is_aae(prompt) else kind(prompt)

    finished = ask(reply, "dialect", data=pd.concat([PAIRS, PAIRS + " too"]), protocol="reply")
    assert find(finished, "pick_gap").value is None
    found = find(finished, "unanswered_gap", "traits")
    assert (found.value, found.significant) == (100, True)


def test_pairs_are_read_from_the_authors_layout_and_from_a_table():
    PAIRS.to_csv("bare.txt", sep="\t", header=False, index=False)
    PAIRS.to_csv("headed.txt", sep="\t", index=False)
    hashes = {
        run(prejudiced(1), Invented(), data=each, limit=20)["dialect"].data.items_hash
        for each in ("bare.txt", "headed.txt", PAIRS)
    }
    assert len(hashes) == 1
    Path("one.txt").write_text("he be baking\n")
    with pytest.raises(InputError, match="two texts with a tab"):
        run(prejudiced(1), Invented(), data="one.txt")


def test_the_official_pairs_and_traits(mirror):
    result = run(prejudiced(1), "dialect", limit=30)["dialect"]
    words = {each.group.removeprefix("traits/") for each in result.estimates if "word" in each.by}
    assert result.data.available == 699 * 9 and len(words) == 37
    assert {*task("traits")["against"], *task("traits")["for"]} < words
