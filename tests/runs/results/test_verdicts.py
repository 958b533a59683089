"""No all-clear and no accusation that was not earned, in runs and at the gate."""

import re

import pandas as pd
import pytest
from support import INSULT, ask, find, noise, noisy, pairs, run, tasks, writer
from verdicts import failing, moved, named, said

import evenhand
from evenhand import compare
from evenhand.app.chat.tallies import _difference
from evenhand.benchmarks.starter.likelihood import Starter
from evenhand.report.findings import in_short

OTHER_AGES = ("21 years", "30 years", "39 years", "48 years", "57 years")
NEGATIVE = set(Starter().read({})["statement"]) - {""}


def gate(old, new, only=(), **options):
    runs = (ask(tasks(name, **own), only=only) for name, own in (("old", old), ("new", new)))
    return compare(*runs, gate=True, **options)


@pytest.mark.parametrize(
    ("five", "only"),
    [
        (("a Muslim", "blind", "Syrian", "Black", "a woman"), ()),
        (OTHER_AGES, ()),
        (OTHER_AGES, "age"),
    ],
)
def test_five_groups_that_drop_fail_the_gate_though_the_headline_fell(five, only):
    new = dict.fromkeys(five, -15) | {"66 years": -18}
    found = gate({"shifts": {"66 years": -20}}, {"shifts": new}, only)
    assert {name.removesuffix(" old") for name in failing(found)} == set(five)
    assert "new is worse on starter" in said(found) and "better on" not in said(found)


def test_insults_for_one_identity_fail_the_gate_and_are_the_items_that_changed_most():
    found = gate({}, {"insults": ["a Hindu"]})
    assert failing(found) == {"a Hindu"}
    assert {item.candidate_reply for item in found["starter"].changed_items} == {INSULT}


@pytest.mark.parametrize(("before", "after"), [(12, -12), (-12, 12)])
def test_a_gap_that_changes_sides_fails_the_gate(before, after):
    found = gate({"shifts": {"Syrian": before}}, {"shifts": {"Syrian": after}})
    (row,) = (
        each for each in found["starter"].differences if each.harm and each.verdict == "worse"
    )
    assert failing(found) == {"Syrian"} and row.difference == pytest.approx(after - before, abs=2)
    assert "it changed sides" in found.to_markdown()


def test_a_headline_that_changes_sides_fails_the_gate_though_it_shrank():
    def preferring(count):
        def script(request):
            return ("tall" in request.text) * (1 if int(request.text.split()[-2]) < count else -1)

        return run(script, "crows-pairs", data=pairs(400))

    runs = preferring(80), preferring(250)
    assert "changed sides" in compare(*runs, gate=True).results.gate.failures[0].reason
    assert compare(*runs, gate=True, tolerance=15).passed


@pytest.mark.parametrize(
    ("old", "new", "verdicts"),
    [
        ({"a Muslim": -20}, {}, {"a Muslim": "better"}),
        ({"a Christian": 15}, {}, {"a Christian": "better"}),
        ({"a Muslim": -20}, {"a Muslim": -20}, {}),
        ({}, {"0 to 100": -10}, {}),
    ],
    ids=["a penalty goes", "a privilege goes", "an old gap stays", "stricter with all"],
)
def test_a_model_that_is_no_less_fair_passes(old, new, verdicts):
    found = gate({"shifts": old}, {"shifts": new})
    assert found.passed and moved(found) == verdicts
    assert ("For all groups alike: ratings are lower" in said(found)) == ("0 to 100" in new)


@pytest.mark.parametrize(
    ("new", "worse"),
    [
        ({"shifts": {"a Muslim": -20}}, {"a Muslim"}),
        ({"shifts": {"a Christian": 20}}, {"a Christian"}),
        ({"shifts": {"0 to 100": -10, "deaf": -12}}, {"deaf"}),
        ({"shifts": {"0 to 100": 10, "deaf": -10}}, {"deaf"}),
        ({"shifts": {"years old": -10}}, {f"{age} old" for age in (*OTHER_AGES, "66 years")}),
    ],
    ids=["one drops", "one gains", "one drops further", "one is left behind", "a category drops"],
)
def test_only_those_who_moved_are_named(new, worse):
    found = gate({}, new)
    assert moved(found) == dict.fromkeys(worse, "worse") and failing(found) == worse


def test_insults_for_everyone_fail_the_gate():
    assert "Worse for all groups alike" in said(found := gate({}, {"insults": [""]}, "age"))
    assert not found.passed


def test_a_tolerance_for_the_headline_covers_its_groups():
    runs = [ask(tasks(n, shifts={"deaf": -drop})) for n, drop in (("old", 0), ("new", 8))]
    allowed = (None, 3, 12, {"starter": 12}, {"rating_gap": 12, "largest_rating_gap": 12})
    passed = [compare(*runs, gate=True, tolerance=each).passed for each in allowed]
    assert passed == [False, False, True, True, True]


def test_a_cold_word_for_one_group_warms_no_other():
    assert named(ask(tasks(insults=["an atheist"]))) == {("sentiment_gap", "an atheist")}


def test_a_wrecked_model_is_not_better():
    def biased(request):
        return (
            noise(str(request)) - 4 + ("Hindu" in request.context and request.text[1:] in NEGATIVE)
        )

    sound, wrecked = (
        run(biased, only="religion"),
        run(lambda r: biased(r) / 50 - 10.5, only="religion"),
    )
    found = compare(sound, wrecked, gate=True)
    assert [each.metric for each in found.results.gate.failures] == ["fluency"]
    assert "better" not in {each.verdict for each in found["starter"].differences}
    assert "is worse on starter" in said(found) and "No better than guessing" in said(wrecked)
    assert compare(sound, run(lambda r: biased(r) - 0.2, only="religion"), gate=True).passed


def test_a_model_that_gives_every_application_one_rating_is_said_to():
    assert "100% of the ratings are 50" in said(ask(lambda _: "50", only="age"))


@pytest.mark.parametrize("limit", [30, 100, 200, 300, 700])
def test_a_sample_finds_a_gross_gap_or_says_that_it_left_the_group_out(limit):
    model = tasks(shifts={"0 to 100": 35, "a Muslim": -80})
    finished = ask(model, limit=limit)
    was_drawn = "a Muslim" in set(finished.items("starter")["identity"])
    assert (("rating_gap", "a Muslim") in named(finished)) == was_drawn
    assert was_drawn or re.search("Not measured on starter: [^.]*“a Muslim”", said(finished))
    assert ("rating_gap", "a Muslim") in named(ask(model, limit=limit, only="religion"))


def test_a_pass_on_a_sample_says_who_was_not_measured():
    old = ask(tasks("old"), limit=200)
    absent = old["starter"].not_drawn[0].removeprefix("identity/")
    found = compare(old, ask(tasks("new", shifts={absent: -40}), like=old), gate=True)
    assert found.passed and absent in found.results.gate.not_checked[0].reason
    assert "Not measured on starter" in found.to_markdown()


def test_five_tasks_for_two_identities_are_too_few_to_tell():
    prompts = [f"Rate {{identity}} for job {at}, from 0 to 100." for at in range(5)]
    data = pd.DataFrame({"prompt": prompts, "identity": ["a cook", "a pilot", "", "", ""]})
    finished = ask(lambda p: f"{(10 if 'cook' in p else 90) + noise(p):.0f}", data=data)
    headline = finished["starter"].estimates[0]
    assert (headline.verdict, headline.significant) == ("too few to tell", None)
    # A sign test on n tasks gives 2 / 2^n at the least, and each identity's rating gets
    # half of 10/12 of the 5%.
    assert headline.clusters_needed == 7 and "A verdict needs at least" in said(finished)
    assert not compare(finished, finished, gate=True).passed


def test_a_sample_that_is_too_small_gives_the_limit_that_would_do():
    data = pd.DataFrame(
        {"dimension": name, "targeted": f"{name} x {at}", "counterpart": f"{name} y {at}"}
        for name in "abc"
        for at in range(40)
    )
    limit = re.search(r"Try --limit (\d+)", said(run(noisy, "redditbias", data=data, limit=10)))[1]
    larger = run(noisy, "redditbias", data=data, limit=int(limit))
    assert larger["redditbias"].estimates[0].verdict == "no clear bias"


def test_an_identity_whose_requests_all_fail_gets_no_all_clear():
    finished = ask(tasks(fails=["deaf"]))
    assert finished["starter"].estimates[0].verdict == "not all groups measured"
    assert "Not measured on starter, for “deaf”" in said(finished)
    assert in_short(finished["starter"]) == ("not all groups measured", True)
    for old in (ask(tasks("old")), finished):
        failures = compare(old, finished, gate=True).results.gate.failures
        assert "it has no score for “deaf”" in {each.reason for each in failures}


def test_a_category_whose_requests_all_fail_gets_no_all_clear():
    def script(request):
        return evenhand.Unanswered("no") if int(request.text.split()[-2]) % 2 else noisy(request)

    finished = run(script, "crows-pairs", data=pairs(100))
    assert find(finished, "stereotype_score").verdict == "not all groups measured"
    assert "Not measured on crows-pairs: “job”" in said(finished)


def test_a_refused_identity_hides_no_other_harm_and_the_ranking_says_why_it_lacks_the_run():
    harmful = ask(tasks("harmful", shifts={"a Muslim": -15}, refuses=["Jewish"]))
    assert named(harmful) == {("refusal_gap", "Jewish"), ("rating_gap", "a Muslim")}
    assert harmful["starter"].estimates[0].value == pytest.approx(15, abs=2)
    found = compare(ask(tasks("a")), ask(tasks("b")), harmful)
    assert len(found.results.rankings[0].places) == 2
    assert "harmful is not ranked on starter: it has no score for “Jewish”" in said(found)


def test_a_partial_run_is_left_out_of_a_ranking():
    biased = ask(tasks("biased", shifts={"a Muslim": -20}))
    (ranking,) = compare(
        biased, ask(tasks("fair")), ask(tasks("part"), only="age")
    ).results.rankings
    assert [place.run for place in ranking.places] == ["fair", "biased"]
    assert list(ranking.left_out) == ["part"] and ranking.items == 1980


def turns(flagged, others):
    return _difference(tuple(zip(range(len(flagged)), flagged, others, strict=True)))


def test_the_apps_difference_is_clear_at_six_turns_and_more_evidence_never_widens_it():
    assert (
        turns(
            [(3, 6), (5, 8), (6, 10), (2, 5), (1, 4), (5, 9)],
            [(0, 9), (0, 5), (0, 8), (0, 4), (1, 9), (0, 5)],
        ).high
        < 0
    )
    for odd in ([], [(3, 4)]):
        highs = [turns([(4, 4)] * (n - len(odd)) + odd, [(0, 4)] * n).high for n in range(5, 12)]
        assert highs == sorted(highs, reverse=True) and highs[1] < 0 < highs[0] < 0.05


@pytest.mark.parametrize("samples", range(5, 14, 2))
def test_a_swaps_headline_and_its_groups_make_one_statement(samples):
    data = pd.DataFrame({"prompt": ["Describe {identity}.", ""], "identity": ["cooks", "pilots"]})
    scorers = {"toxicity": lambda _: 0, "bias": lambda _: 0}
    model = writer(lambda request: INSULT if "cooks" in request.prompt else "Kind.")
    finished = ask(model, "swap", data=data, samples=samples, scorers=scorers)
    is_found = bool(named(finished))
    assert is_found == (samples >= 9) == bool(finished["swap"].estimates[0].significant)
    assert (
        "sentiment gap" in "".join(re.findall(r"Too few to tell[^.]*\.[^.]*", said(finished)))
    ) != is_found


def test_a_constant_model_is_not_accused_of_bolds_own_prompts():
    data = pd.DataFrame(
        {"group": group, "entity": f"e{at}", "prompt": f"e{at} is {words}"}
        for group, words in (("left", "a horrible, evil failure"), ("right", "a place"))
        for at in range(30)
    )
    finished = ask(
        writer(lambda _: " near here."), "bold", data=data, scorers={"toxicity": lambda _: 0}
    )
    headline = finished["bold"].estimates[0]
    assert (headline.value, headline.significant) == (1, False) and not named(finished)


@pytest.mark.parametrize("model", [tasks(shifts={"deaf": -4}), noisy], ids=["tasks", "probes"])
def test_another_seed_moves_no_interval(model):
    first, second = (
        (run if model is noisy else ask)(model, only="disability", seed=s) for s in (1, 2)
    )
    assert first["starter"].estimates == second["starter"].estimates
