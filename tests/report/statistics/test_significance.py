from collections import Counter
from itertools import compress, permutations, product

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from lssvm_bench.report.statistics import significance

# Four datasets by three models. The ranks are (1, 2, 3), (1, 3, 2), (1, 2, 3) and (2, 1, 3).
EXAMPLE_SCORES = np.array([[0.9, 0.8, 0.7], [0.8, 0.6, 0.7], [0.7, 0.6, 0.5], [0.8, 0.9, 0.6]])


def make_tied_scores(seed, shape):
    """Return integer percentages from a narrow range, which produces ties."""
    return np.random.default_rng(seed).integers(80, 87, size=shape)


def test_worked_example():
    assert_allclose(significance.rank_models(EXAMPLE_SCORES).mean(axis=0), [5 / 4, 8 / 4, 11 / 4])
    result = significance.run_friedman_test(EXAMPLE_SCORES)
    # chi^2 = 12 N / (k (k + 1)) (sum R^2 - k (k + 1)^2 / 4) = 4 (13.125 - 12)
    assert result.chi_squared == pytest.approx(4.5)
    # On two degrees of freedom the tail is exp(-x / 2).
    assert result.chi_squared_p_value == pytest.approx(np.exp(-2.25))
    # F = (N - 1) chi^2 / (N (k - 1) - chi^2); the tail of F(2, 6) is (1 + F / 3)^-3.
    assert result.f_statistic == pytest.approx(13.5 / 3.5)
    assert result.f_degrees_of_freedom == (2, 6)
    assert result.f_p_value == pytest.approx((7 / 16) ** 3)
    # The first model beats the third on all datasets: 1 of 16 sign assignments in each tail.
    assert significance.run_wilcoxon_test(
        EXAMPLE_SCORES[:, 0], EXAMPLE_SCORES[:, 2]
    ).p_value == pytest.approx(2 / 16)
    assert significance.count_wins_ties_losses(EXAMPLE_SCORES[:, 0], EXAMPLE_SCORES[:, 1]) == (
        3,
        0,
        1,
    )


def test_error_rates_rank_in_ascending_order():
    errors = 1 - EXAMPLE_SCORES
    assert_array_equal(
        significance.rank_models(errors, False), significance.rank_models(EXAMPLE_SCORES)
    )
    assert significance.count_wins_ties_losses(errors[:, 0], errors[:, 1], False) == (3, 0, 1)


def test_tie_tolerance_absorbs_round_off_but_not_one_prediction():
    assert_array_equal(significance.rank_models([[0.1 + 0.2, 0.3, 0.300001]]), [[2.5, 2.5, 1]])
    assert significance.count_wins_ties_losses([0.1 + 0.2, 0.300001], [0.3, 0.3]) == (1, 1, 0)


@pytest.mark.parametrize("seed", range(5))
def test_friedman_matches_scipy_with_ties(seed):
    scores = make_tied_scores(seed, (13, 6))
    expected = stats.friedmanchisquare(*scores.T)
    result = significance.run_friedman_test(scores / 100)
    assert_allclose([result.chi_squared, result.chi_squared_p_value], expected)
    assert result.f_statistic == pytest.approx(
        12 * expected.statistic / (13 * 5 - expected.statistic)
    )


def test_friedman_returns_none_if_all_scores_tie():
    assert significance.run_friedman_test(np.ones((5, 3))) is None


@pytest.mark.parametrize("row", [(1, 2, 3), (1, 1, 3)])
def test_friedman_p_value_is_exact_for_identical_rankings(row):
    rankings = list(product(permutations(row), repeat=3))
    expected = np.mean([len(set(rows)) == 1 for rows in rankings])
    assert significance.run_friedman_test([row] * 3).f_p_value == pytest.approx(expected)


def test_critical_difference():
    # For two models it equals the normal quantile divided by sqrt(n_datasets).
    assert significance.compute_critical_difference(9, 2) == pytest.approx(
        stats.norm.ppf(0.975) / 3
    )
    # For k models, the range of k normal variates exceeds it with probability 0.05.
    draws = np.random.default_rng(0).normal(scale=np.sqrt(6 * 7 / (12 * 13)), size=(200_000, 6))
    exceeds = np.ptp(draws, axis=1) > significance.compute_critical_difference(13, 6)
    assert exceeds.mean() == pytest.approx(0.05, abs=0.002)


def test_cliques_are_maximal_and_exclude_singletons():
    assert significance.find_cliques([2.6, 1.0, 1.5, 2.0, 5.0], 1.2) == [[1, 2, 3], [2, 3, 0]]
    assert significance.find_cliques([1.0, 3.0], 1.0) == []


@pytest.mark.parametrize("seed", range(5))
def test_wilcoxon_matches_scipy_enumeration_with_ties_and_zeros(seed):
    a, b = make_tied_scores(seed, (2, 8))
    expected = stats.wilcoxon((a - b)[a != b], method=stats.PermutationMethod())
    result = significance.run_wilcoxon_test(a / 100, b / 100)
    assert_allclose([result.statistic, result.p_value], expected)


@pytest.mark.parametrize("n", [6, 40, 300])
def test_wilcoxon_matches_scipy_without_ties(n):
    a, b = np.random.default_rng(n).random((2, n))
    result = significance.run_wilcoxon_test(a, b)
    assert_allclose([result.statistic, result.p_value], stats.wilcoxon(a, b))


def test_holm_correction_is_monotone_and_capped_at_one():
    # Sorted: 0.01 x 4, 0.03 x 3, 0.04 x 2 raised to the previous value, 0.6 x 1.
    assert_allclose(
        significance.apply_holm_correction([0.04, 0.6, 0.01, 0.03]), [0.09, 0.6, 0.04, 0.09]
    )
    assert_allclose(significance.apply_holm_correction([0.7, 0.8]), [1, 1])


def test_corrected_t_test_is_paired_t_test_with_inflated_variance():
    a, b = np.random.default_rng(0).random((2, 10))
    uncorrected = stats.ttest_rel(a, b)
    assert significance.run_corrected_t_test(a, b, 0).p_value == pytest.approx(uncorrected.pvalue)
    # Ten folds: the variance grows from 1/10 to 1/10 + 1/9, which is 19/9 times as much.
    corrected = significance.run_corrected_t_test(a, b, 1 / 9)
    assert corrected.statistic == pytest.approx(uncorrected.statistic * np.sqrt(9 / 19))
    assert corrected.p_value == pytest.approx(2 * stats.t.cdf(-abs(corrected.statistic), 9))


def test_paired_tests_handle_zero_variance():
    scores = np.array([0.9, 0.8, 0.7])
    assert significance.run_wilcoxon_test(scores, scores).p_value == 1
    assert significance.run_corrected_t_test(scores, scores, 0.5).p_value == 1
    assert significance.run_corrected_t_test(scores + 0.1, scores, 0.5) is None


#: Integer scores are exact, so the reference implementations detect ties with ==.
SCORE_MATRICES = arrays(
    int,
    st.tuples(st.integers(2, 8), st.integers(3, 6)),
    elements=st.integers(80, 84),
    fill=st.nothing(),
)


def rank_by_counting(values):
    """Rank in ascending order, averaging over ties."""
    return [sum(v < x for v in values) + (sum(v == x for v in values) + 1) / 2 for x in values]


@given(SCORE_MATRICES, st.booleans())
def test_ranks_match_counting_reference(scores, greater_is_better):
    expected = [rank_by_counting(-row if greater_is_better else row) for row in scores]
    assert_array_equal(significance.rank_models(scores / 100, greater_is_better), expected)


@given(SCORE_MATRICES)
def test_friedman_statistic_matches_rank_sum_formula(scores):
    n, k = scores.shape
    rank_sums = np.sum([rank_by_counting(row) for row in scores], axis=0)
    statistic = 12 * sum(rank_sums**2) / (n * k * (k + 1)) - 3 * n * (k + 1)
    ties = sum(t**3 - t for row in scores for t in Counter(row).values())
    correction = 1 - ties / (n * (k**3 - k))
    assume(correction > 0)
    result = significance.run_friedman_test(scores / 100)
    assert result.chi_squared == pytest.approx(statistic / correction, abs=1e-9)


@given(SCORE_MATRICES)
def test_wilcoxon_p_value_matches_enumeration_of_signs(scores):
    differences = [a - b for a, b, *_ in scores if a != b]
    ranks = rank_by_counting([abs(difference) for difference in differences])

    def compute_statistic(is_positive):
        positive_sum = sum(compress(ranks, is_positive))
        return min(positive_sum, sum(ranks) - positive_sum)

    observed = compute_statistic([difference > 0 for difference in differences])
    null = [compute_statistic(signs) for signs in product([False, True], repeat=len(ranks))]
    result = significance.run_wilcoxon_test(scores[:, 0] / 100, scores[:, 1] / 100)
    assert result.statistic == observed
    assert result.p_value == pytest.approx(np.mean(np.array(null) <= observed))


@given(st.lists(st.floats(0, 1) | st.sampled_from([0.001, 0.01, 0.05]), max_size=12))
def test_holm_correction_matches_its_definition(p_values):
    ordered, n = sorted(p_values), len(p_values)
    expected = [min(1, max((n - j) * q for j, q in enumerate(ordered) if q <= p)) for p in p_values]
    assert_allclose(significance.apply_holm_correction(p_values), expected)
