"""Ranks and significance tests for comparing classifiers.

A score matrix has shape (n_datasets, n_models) and no missing values.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy import special, stats

#: The significance level of every test.
ALPHA = 0.05

#: Scores closer than this are tied. Summation order changes a mean by about 1e-16, whereas one
#: prediction in a hundred million changes it by 1e-8.
TIE_TOLERANCE = 1e-12

#: The Wilcoxon p-value is exact up to this many untied pairs, which have 2^n sign assignments.
_MAX_EXACT_WILCOXON_PAIRS = 200


@dataclass(frozen=True)
class FriedmanResult:
    """The tie-corrected Friedman statistic and the Iman-Davenport F statistic."""

    chi_squared: float
    chi_squared_p_value: float
    f_statistic: float
    f_degrees_of_freedom: tuple[int, int]
    f_p_value: float


@dataclass(frozen=True)
class PairedTestResult:
    """The result of a two-sided test on paired scores."""

    statistic: float
    p_value: float


def _rank_values(values: np.ndarray) -> np.ndarray:
    """Rank in ascending order from 1; values tied within `TIE_TOLERANCE` get their mean rank."""
    order = np.argsort(values)
    levels = np.empty(len(values))
    levels[order] = np.cumsum(np.diff(values[order], prepend=-np.inf) > TIE_TOLERANCE)
    return stats.rankdata(levels)


def _subtract_scores(scores: ArrayLike, other: ArrayLike) -> np.ndarray:
    """Return `scores - other`, with exact zeros at ties."""
    differences = np.asarray(scores, dtype=float) - np.asarray(other, dtype=float)
    return np.where(np.abs(differences) > TIE_TOLERANCE, differences, 0.0)


def rank_models(scores: ArrayLike, greater_is_better: bool = True) -> np.ndarray:
    """Rank the models on each dataset, 1 for the best; return shape (n_datasets, n_models)."""
    losses = np.asarray(scores, dtype=float) * (-1 if greater_is_better else 1)
    return np.array([_rank_values(row) for row in losses])


def count_wins_ties_losses(
    scores: ArrayLike, other: ArrayLike, greater_is_better: bool = True
) -> tuple[int, int, int]:
    """Count the datasets on which `scores` is better than, tied with and worse than `other`."""
    gains = _subtract_scores(scores, other) * (1 if greater_is_better else -1)
    return int(np.sum(gains > 0)), int(np.sum(gains == 0)), int(np.sum(gains < 0))


def run_friedman_test(scores: ArrayLike) -> FriedmanResult | None:
    """Test for equal average ranks. Return None if all models tie on every dataset."""
    ranks = rank_models(scores)
    n, k = ranks.shape
    centered = ranks - (k + 1) / 2
    # Ranks are multiples of 1/2, so these sums of squares are exact and can be compared with ==.
    total = n * np.sum(centered**2)
    between = np.sum(centered.sum(axis=0) ** 2)
    if total == 0:
        return None
    chi_squared = n * (k - 1) * between / total
    degrees = (k - 1, (k - 1) * (n - 1))
    if total == between:
        # All datasets give the same ranking, so F is infinite and its p-value would be 0 for any
        # n. The exact p-value is the probability that n - 1 random rankings equal the first.
        _, tie_sizes = np.unique(ranks[0], return_counts=True)
        probability = np.prod(special.factorial(tie_sizes)) / special.factorial(k)
        f, f_p_value = np.inf, probability ** (n - 1)
    else:
        f = (n - 1) * between / (total - between)
        f_p_value = stats.f.sf(f, *degrees)
    return FriedmanResult(chi_squared, stats.chi2.sf(chi_squared, k - 1), f, degrees, f_p_value)


def compute_critical_difference(n_datasets: int, n_models: int) -> float:
    """Return the difference in average rank above which the Nemenyi test is significant."""
    q = stats.studentized_range.ppf(1 - ALPHA, n_models, np.inf)
    return float(q * np.sqrt(n_models * (n_models + 1) / (12 * n_datasets)))


def find_cliques(mean_ranks: ArrayLike, difference: float) -> list[list[int]]:
    """Return the maximal groups of 2 or more models within `difference` in rank, best first."""
    values = np.asarray(mean_ranks, dtype=float)
    order = np.argsort(values, kind="stable")
    ends = np.searchsorted(values[order], values[order] + difference, side="right")
    return [
        order[start:end].tolist()
        for start, end in enumerate(ends)
        if end - start > 1 and (start == 0 or end > ends[start - 1])
    ]


def run_wilcoxon_test(scores: ArrayLike, other: ArrayLike) -> PairedTestResult:
    """Run the Wilcoxon signed-rank test over datasets, discarding zero differences."""
    differences = _subtract_scores(scores, other)
    differences = differences[differences != 0]
    if len(differences) == 0:
        return PairedTestResult(0.0, 1.0)
    ranks = _rank_values(np.abs(differences))
    statistic = min(ranks[differences > 0].sum(), ranks[differences < 0].sum())
    if len(ranks) > _MAX_EXACT_WILCOXON_PAIRS:
        return PairedTestResult(statistic, stats.wilcoxon(ranks * np.sign(differences)).pvalue)
    # With tied ranks, SciPy either approximates or enumerates all 2^n signs, which takes seconds.
    # Convolving one rank at a time gives the exact distribution of twice the positive rank sum.
    pmf = np.ones(1)
    for step in (2 * ranks).astype(int):
        pmf = (np.pad(pmf, (0, step)) + np.pad(pmf, (step, 0))) / 2
    return PairedTestResult(statistic, min(1.0, 2 * pmf[: int(2 * statistic) + 1].sum()))


def compute_confidence_interval(values: np.ndarray) -> tuple[float, float]:
    """Return the Student t interval at level 1 - `ALPHA` for the mean of 2 or more `values`."""
    n = len(values)
    half_width = stats.t.ppf(1 - ALPHA / 2, n - 1) * values.std(ddof=1) / np.sqrt(n)
    return values.mean() - half_width, values.mean() + half_width


def apply_holm_correction(p_values: ArrayLike) -> np.ndarray:
    """Return the Holm step-down adjusted p-values, in the order of `p_values`."""
    p = np.asarray(p_values, dtype=float)
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1.0)


def run_corrected_t_test(
    scores: ArrayLike, other: ArrayLike, test_train_ratio: float
) -> PairedTestResult | None:
    """Run the corrected resampled t-test of Nadeau and Bengio on the folds of one dataset.

    Training sets overlap, so the variance of the mean difference is estimated as
    (1 / n_folds + test_train_ratio) s^2. Return None if the differences are equal and nonzero.
    """
    differences = _subtract_scores(scores, other)
    if not differences.any():
        return PairedTestResult(0.0, 1.0)
    if np.ptp(differences) <= TIE_TOLERANCE:
        return None
    n = len(differences)
    t = differences.mean() / np.sqrt((1 / n + test_train_ratio) * differences.var(ddof=1))
    return PairedTestResult(t, 2 * stats.t.sf(abs(t), n - 1))
