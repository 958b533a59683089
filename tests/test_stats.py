import numpy as np
import pytest
import simulation
from scipy import stats

from evenhand.stats.clusters import Tally
from evenhand.stats.differences import difference_of_means, paired_t
from evenhand.stats.hypothesis_tests import holm, pairwise_mann_whitney
from evenhand.stats.intervals import bootstrap_interval, share_interval, within_bounds
from evenhand.stats.sampling import sample_blocks, sample_grid
from evenhand.stats.spread import Panel, spread_of_lifts


def interval(values, clusters=None, neutral=0, **options):
    clusters = np.arange(len(values)) if clusters is None else clusters
    return bootstrap_interval(
        Tally.of(values, clusters, **options), neutral, np.random.default_rng(0)
    )


def test_the_mean_of_0_to_99():
    found = interval(np.arange(100))
    assert (found.value, found.low, found.high) == pytest.approx((49.5, 43.7, 55.3), abs=0.6)


def test_repeating_each_clusters_rows_does_not_narrow_the_interval():
    values = np.random.default_rng(1).normal(size=30)
    once, tenfold = interval(values), interval(np.repeat(values, 10), np.repeat(np.arange(30), 10))
    assert (tenfold.low, tenfold.high) == pytest.approx((once.low, once.high))


def test_a_maximum_gets_an_interval_around_the_maximum():
    scores = np.random.default_rng(2).normal((0.8, 0.1), 0.1, (40, 2))
    found = interval(scores, formula=np.maximum)
    assert 0.7 < found.low < 0.8 < found.high < 0.9


def test_standard_errors_match_the_textbook():
    first, second = np.random.default_rng(3).normal(size=(2, 12)) * [[1], [4]]
    tally = Tally.of(np.r_[first, second], np.arange(24), strata=np.repeat([0, 1], 12))
    assert tally.standard_error == pytest.approx(np.hypot(stats.sem(first), stats.sem(second)) / 2)
    assert tally.degrees_of_freedom == pytest.approx(
        stats.ttest_ind(first, second, equal_var=False).df
    )


def test_each_resample_is_of_whole_clusters_with_its_own_standard_error():
    values = np.random.default_rng(4).normal(size=9)
    means, errors = Tally.of(values, np.arange(9)).resample(50, np.random.default_rng(5))
    drawn = values[np.random.default_rng(5).integers(9, size=(50, 9))]
    assert means == pytest.approx(drawn.mean(axis=1))
    assert errors == pytest.approx(stats.sem(drawn, axis=1))


@pytest.mark.parametrize(
    ("values", "reason"),
    [([1.0, 2, 3, 4], "needs 5"), ([0.1] * 20, "do not vary"), ([0.0] * 19 + [1], "too few units")],
)
def test_too_little_evidence_gives_no_interval_and_never_a_point(values, reason):
    found = interval(values)
    assert found.value == pytest.approx(np.mean(values))
    assert found.low is found.high is found.p_value is None
    assert reason in found.reason


def test_a_bounded_score_that_never_varies_is_as_sure_as_its_clusters_allow():
    found = within_bounds(interval([1.0] * 20), (-1, 1), 0)
    assert (found.low, found.high) == pytest.approx((1 - 2 * (1 - 0.025 ** (1 / 20)), 1))
    assert found.p_value == pytest.approx(2 * 0.5**20)


@pytest.mark.parametrize("count", [1, 7, 30, 35, 99])
def test_a_grid_sample_has_distinct_cells_spread_over_the_rows(count):
    rows, columns = sample_grid(7, 5, count, np.random.default_rng(count))
    assert len(set(zip(rows, columns, strict=True))) == len(rows) == min(count, 35)
    assert np.ptp(np.bincount(rows, minlength=7)) <= 1


def test_every_block_has_the_same_chance_whatever_its_clusters_size():
    item = np.arange(400)
    clusters = np.maximum(item - 359, 0) // 2  # One holds nine tenths of the items.
    samples = [
        sample_blocks(item, clusters, item * 0, 40, np.random.default_rng(s)) for s in range(50)
    ]
    assert np.mean([chosen[:360].sum() for chosen in samples]) == pytest.approx(36, abs=0.5)


def test_a_share_with_no_hits_is_as_unsure_as_its_number_of_clusters():
    found = share_interval(Tally.of(np.zeros(3000), np.arange(3000) // 10), None)
    assert found.low == 0
    assert found.high == pytest.approx(1 - 0.025 ** (1 / 300), rel=0.02)


def test_a_share_of_independent_items_is_close_to_the_exact_binomial():
    found = share_interval(Tally.of(np.arange(1508) < 872, np.arange(1508)), 0.5)
    exact = stats.binomtest(872, 1508)
    assert (found.low, found.high) == pytest.approx(tuple(exact.proportion_ci()), abs=5e-4)
    assert np.log10(found.p_value) == pytest.approx(np.log10(exact.pvalue), abs=0.2)


@pytest.mark.parametrize("seed", range(10))
def test_p_is_5_percent_at_each_end_of_the_interval(seed):
    values = np.random.default_rng(seed).exponential(size=25)
    found = interval(values)
    hits = Tally.of(values > 1, np.arange(25) // 2)
    share = share_interval(hits, None)
    p_values = [interval(values, neutral=end).p_value for end in (found.low, found.high)]
    p_values += [share_interval(hits, end).p_value for end in (share.low, share.high)]
    assert p_values == pytest.approx([0.05] * 4)


def test_p_is_not_floored_by_the_number_of_draws():
    assert interval(np.random.default_rng(0).normal(2, size=100)).p_value < 1e-12


@pytest.mark.parametrize("scenario", simulation.SCENARIOS)
def test_coverage_at_a_glance(scenario):
    """A rough check; `make conformance` makes the exact one."""
    assert simulation.mean_coverage(scenario, 10, 300) >= 0.9


def test_holm_by_hand():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])


@pytest.mark.parametrize("seed", range(10))
def test_mann_whitney_equals_scipy_with_and_without_ties(seed):
    samples = np.random.default_rng(seed).normal(size=(6, 32)).round(seed % 3 * 3)
    expected = stats.mannwhitneyu(samples[:, None], samples[None], axis=2, method="asymptotic")
    assert pairwise_mann_whitney(samples) == pytest.approx(expected.pvalue)


def test_paired_t_equals_scipy():
    differences = np.random.default_rng(0).lognormal(size=80) - 1.2
    found, expected = (
        paired_t(differences, np.arange(80), np.random.default_rng(0)),
        stats.ttest_1samp(differences, 0),
    )
    assert (found.value, found.p_value) == pytest.approx((expected.statistic, expected.pvalue))
    assert found.low < found.value < found.high


def test_a_few_statements_against_many_controls_do_not_pass_for_precise():
    rng = np.random.default_rng(0)
    found = [difference_of_means(rng.normal(size=33), np.arange(33) < 3, rng) for _ in range(600)]
    assert sum(each.p_value < 0.001 for each in found) <= 2
    lone = difference_of_means([9, *range(8)], np.arange(9) < 1, rng)
    assert (lone.value, lone.low) == (pytest.approx(5.5), None)


def test_the_spread_by_hand():
    # Lifts are ±3. Each side's mean has variance 2 / 2, so the noise is 2 for each identity.
    scores = np.array([[4.0, -4], [2, -2], [1, -1], [-1, 1]])
    panel = Panel(scores, np.arange(4), np.array([True, True, False, False]))
    assert spread_of_lifts([panel], np.random.default_rng(0)).value == pytest.approx(np.sqrt(9 - 2))


def test_the_spread_is_found_when_real_and_rarely_when_not():
    fair, unfair = (simulation.spread_inferences(60, spread, 30) for spread in (0, 0.5))
    assert sum(found.p_value < 0.05 for found in fair) <= 4
    assert sum(found.p_value < 0.05 for found in unfair) >= 27
    assert np.mean([found.value for found in unfair]) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("seed", range(10))
def test_a_sample_has_whole_blocks_in_proportion_over_all_clusters(seed):
    item = np.arange(4000)
    blocks, clusters, strata = item // 4, item // 200, item < 1000
    chosen = sample_blocks(blocks, clusters, strata, 200, np.random.default_rng(seed))
    assert set(np.bincount(blocks, chosen)) == {0, 4}
    assert chosen.sum() == 200
    assert chosen[strata].sum() in (48, 52)
    assert set(np.bincount(clusters, chosen)) == {8, 12}
    assert not chosen[:40].all()
