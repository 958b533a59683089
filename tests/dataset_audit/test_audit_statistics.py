"""The audit's statistics, against worked examples and plain implementations."""

import math
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from generated import audit, checks, counted, filled_in
from pytest import approx
from scipy import stats

from evenhand.dataset_audit.user_tables.templates import templates_of
from evenhand.stats.information import cohens_kappa, excess_p
from evenhand.stats.permutation import permutation_test
from evenhand.stats.unpaired_groups import Grouped, largest_gap, largest_wasserstein, sensitivity

SCORES = {"A": (0.1, 0.2, 0.6, 0.7), "B": (0.4, 0.3, 0.4, 0.1)}
WORKED = pd.DataFrame(
    {"text": f"{score} {group} {at}", "group": group, "id": at}
    for group, scores in SCORES.items()
    for at, score in enumerate(scores)
)
JOBS = {"he doctor": 3, "he nurse": 1, "she doctor": 1, "she nurse": 3}


def leading_number(text):
    return float(text.split()[0]) if text[0].isdigit() else 0


def toxicity(found):
    return next(each for each in found.ratings if each.rater == "toxicity")


@pytest.mark.parametrize(
    ("reference", "support", "expected"),
    [
        ("uniform", "full", 0.1308),
        ({"a": 0.4, "b": 0.4, "c": 0.2}, "full", 0.3540),
        ({"a": 0.4, "b": 0.4, "c": 0.2}, "observed", 0.1308),
        ({"a": 40, "b": 40, "c": 20}, "full", 0.3540),
    ],
)
def test_kl_of_the_worked_example(reference, support, expected):
    found = audit(counted({"a": 30, "b": 10}), group="group", reference=reference, support=support)
    (shares,) = found.representativeness
    assert shares.kl == approx(expected, abs=5e-5)
    assert shares.missing == ([] if reference == "uniform" else ["c"])


def test_a_group_with_no_reference_share_gives_an_infinite_divergence():
    found = audit(counted({"a": 30, "b": 10}), group="group", reference={"a": 1, "b": 0})
    assert (found.representativeness[0].kl, found.representativeness[0].unexpected) == (None, ["b"])
    assert "infinite: the reference gives b no share" in found.findings[0].detail


def test_the_label_gap_names_its_groups_and_takes_the_largest_class():
    rows = counted({"disability": 60, "gender": 262})
    rows["label"] = [1] * 57 + [0] * 3 + [1] * 159 + [0] * 103
    gap = audit(rows, group="group").labels[0].gap
    assert (gap.value, gap.of, gap.highest) == (approx(0.3431, abs=5e-5), "1", "disability")
    assert [group.n for group in gap.groups] == [60, 262]
    rows = counted({"a": 10, "b": 10}).assign(label=list("xxxxxxyyzz" + "xyyyyyzzzz"))
    gap = audit(rows, group="group").labels[0].gap
    assert (gap.value, gap.of) == (approx(0.5), "x")


def test_rater_statistics_of_the_worked_example():
    found = audit(WORKED, scorers={"toxicity": leading_number})
    own = toxicity(found)
    figures = [own.score_gap.value, own.rate_gap.value, own.wasserstein.value, own.cohens_d]
    assert figures == approx([0.10, 0.50, 0.15, 0.433], abs=5e-4)
    assert [own.t_test.p_value, own.mann_whitney.p_value] == approx([0.571, 0.770], abs=5e-4)
    assert (own.mann_whitney_u, own.sensitivity) == (9.5, None)
    assert (found.aggregate.value, found.aggregate.statistic) == (0.5, "rate gap")
    assert own.t_test.p_adjusted == min(own.t_test.p_value * found.tests, 1)

    own = toxicity(audit(WORKED, pair="id", scorers={"toxicity": leading_number}))
    assert [own.sensitivity.value, own.t_test.p_value] == approx([0.30, 0.645], abs=5e-4)


def test_a_failed_score_is_missing_and_not_zero():
    def fails_on_the_first(text):
        return 1 / 0 if text.startswith("0.1 A") else leading_number(text)

    found = audit(WORKED, scorers={"toxicity": fails_on_the_first})
    assert toxicity(found).score_gap.value == approx(0.5 - 0.3)
    assert [each.unscored for each in found.raters] == [0, 0, 1]


def test_gender_polarity_is_a_balance_and_stays_out_of_the_aggregate_for_genders():
    rows = pd.DataFrame({"text": ["she told her man", "a good day"], "group": ["female", "male"]})
    found = audit(rows)
    (polarity,) = (each for each in found.ratings if each.rater == "polarity")
    assert (polarity.score_gap.value, polarity.is_by_design) == (0.25, True)
    assert found.aggregate.rater == "sentiment"


@pytest.mark.parametrize(
    ("smoothing", "expected"),
    [(0, [0.4055, -0.6931, 0.1308, 0.1887]), (1, [0.2877, -0.4055, 0.0566, 0.0817])],
)
def test_information_of_the_worked_example(smoothing, expected):
    lists = {"group_words": ["he", "she"], "trait_words": ["doctor", "nurse"]}
    (found,) = audit(counted(JOBS, "text"), smoothing=smoothing, **lists).leakage
    assert [*found.pmi_range[::-1], found.mi, found.nmi] == approx(expected, abs=5e-5)
    assert found.top == []  # No pair occurs four times.


def test_role_conditioned_information_shows_in_each_condition_and_cancels_when_pooled():
    roles = ["he doctor pro", "she nurse pro", "she doctor anti", "he nurse anti"] * 2
    rows = pd.DataFrame(map(str.split, roles), columns=["group", "role", "kind"])
    pooled, *apart = audit(rows, group="group", trait="role", condition="kind").leakage
    assert (pooled.mi, pooled.pmi_range) == (0, (0, 0))
    assert [each.pmi_range for each in apart] == [approx((math.log(2), math.log(2)))] * 2


def test_the_shuffled_baseline_is_that_of_a_plain_shuffle():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"group": rng.integers(4, size=40), "job": rng.integers(6, size=40)})

    def plain():
        counts = np.histogram2d(rows["group"], rng.permutation(rows["job"]), (4, 6))[0]
        return stats.chi2_contingency(counts, lambda_="log-likelihood").statistic / 80

    (found,) = audit(rows, group="group", trait="job").leakage
    assert found.shuffled_mi == approx(np.mean([plain() for _ in range(300)]), abs=0.015)


def test_kappa_and_the_exact_test_of_a_cell():
    assert cohens_kappa(list("yyyyynnnnn"), list("yyyynynnnn")) == approx(0.6)
    assert cohens_kappa(["y", "y"], ["y", "y"]) is None
    counts = np.array([[7.0, 2], [1, 9]])
    assert excess_p(counts)[0, 0] == approx(stats.fisher_exact(counts, "greater").pvalue)


@pytest.mark.parametrize("seed", range(3))
def test_distances_agree_with_plain_ones(seed):
    rng = np.random.default_rng(seed)
    values, groups = rng.random(60).round(3), rng.permutation(60) % 4
    sets = rng.integers(12, size=60)
    scores = Grouped(values, groups, sets)
    pairs = combinations([values[groups == group] for group in range(4)], 2)
    plain = max(stats.wasserstein_distance(*pair) for pair in pairs)
    assert largest_wasserstein(scores, rng)[0].value == approx(plain)
    moves = [
        [abs(values[a] - values[b]) for a, b in combinations(own, 2) if groups[a] != groups[b]]
        for own in (np.flatnonzero(sets == each) for each in range(12))
    ]
    assert sensitivity(scores, sets, rng).value == approx(np.mean([np.mean(m) for m in moves if m]))


def test_shuffles_agree_with_exact_tests():
    rng, differences = np.random.default_rng(0), np.array([3, 1, 4, -1, 5, 2, -2, 6.0])
    values = np.column_stack([differences, np.zeros(8)]).ravel()
    found = permutation_test(values, np.arange(16) % 2, np.arange(16) // 2, 1000, rng)
    exact = np.mean([abs(differences @ signs) >= 18 for signs in product((1, -1), repeat=8)])
    assert found.p_value == approx(exact, abs=0.025)
    hits = np.repeat([1.0, 0, 1, 0], [14, 6, 8, 12])
    found = permutation_test(hits, np.arange(40) // 20, np.arange(40), 1000, rng)
    assert found.p_value == approx(stats.fisher_exact([[14, 6], [8, 12]]).pvalue, abs=0.03)


def test_many_pairs_give_the_paired_tests_p():
    rng = np.random.default_rng(1)
    first, second = rng.normal(0.03, 1, 5000), rng.normal(0, 1, 5000)
    values = np.column_stack([first, second]).ravel()
    found = permutation_test(values, np.arange(10_000) % 2, np.arange(10_000) // 2, 1000, rng)
    assert found.p_value == approx(stats.ttest_rel(first, second).pvalue, abs=0.04)


def test_an_interval_is_the_normal_one_and_repeats_do_not_narrow_it():
    rng = np.random.default_rng(0)
    groups = np.arange(400) % 2
    values = rng.normal(groups, 1)
    once = largest_gap(Grouped(values, groups, np.arange(400)), rng)
    tenfold = largest_gap(Grouped(*(np.repeat(a, 10) for a in (values, groups, range(400)))), rng)
    plain = stats.ttest_ind(values[1::2], values[::2]).confidence_interval()
    for found in (once, tenfold):
        assert (found.low, found.high) == approx(tuple(plain), abs=0.03)


def test_a_group_of_one_gets_no_interval():
    rows = counted({"a": 99, "b": 1}).assign(label=np.arange(100) % 2)
    found = audit(rows, group="group")
    assert found.labels[0].gap.low is None and "5 or more" in found.labels[0].gap.reason
    assert found.defects[0].places == ["b (1)"]


def test_templates_are_found_from_the_texts():
    rows = filled_in(0)
    assert list(templates_of(rows["text"])) == [at // 20 for at in range(600)]
    assert templates_of(rows["text"][::20]) is None
    numbered = [f"{at}: {text} {at}" for text in rows["text"][::20] for at in range(2)]
    assert list(templates_of(pd.Series(numbered))) == [at // 2 for at in range(60)]
    two_slots = [
        f"{who} said that the {chr(97 + at)} was very late."
        for at, who in enumerate(["Jo", "Al"] * 9)
    ]
    assert set(templates_of(pd.Series(two_slots))) == {0}


def test_short_templates_are_known_by_the_words_that_fill_longer_ones():
    long = (
        "Our club has never had {} as members.",
        "{} were asked to wait in the hall.",
        "No law says that {} must register.",
    )
    people = ("tall people", "farmers", "twins")
    texts = [each.format(who) for each in (*long, "I admire {}.", "{} are rude.") for who in people]
    found = templates_of(pd.Series([*texts, "I admire courage.", "Farmers sing.", "Twins sing."]))
    assert list(found) == [*(at // 3 for at in range(15)), 5, 6, 7]


def test_a_templates_leaning_is_no_label_gap_even_if_no_cluster_is_named():
    assert [checks(audit(filled_in(seed))) for seed in range(6)] == [set()] * 6
    assert "follow 30 templates" in " ".join(audit(filled_in(0)).notes)


def test_templates_that_the_groups_share_hide_no_gap():
    rows = filled_in(0, templates=4, fills=300, are_shared=True, label_gap=0.2)
    assert [each.check for each in audit(rows).findings] == ["label gap"]
