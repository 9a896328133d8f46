import numpy as np
import pytest
from numpy.testing import assert_allclose

from lssvm_bench.data.inference.duplicates import (
    _estimate_chance_matches,
    compute_row_codes,
    find_duplicates,
)
from lssvm_bench.data.load import load_dataset
from lssvm_bench.data.spec import DatasetSpec


def compare_pairs(codes):
    return codes[:, None] == codes


def draw_discrete_rows(rng):
    """Draw independent rows whose few features are correlated through a latent variable."""
    n_rows, n_features = rng.integers(50, 1500), rng.integers(1, 9)
    values = rng.normal(size=(n_rows, 1)) + rng.normal(size=(n_rows, n_features))
    return np.round(values * rng.uniform(0.3, 1.5, n_features))


def test_equal_rows_share_a_code():
    X = np.array([[0.0, 1], [-0.0, 1], [1, 0], [np.nan, 1], [-np.nan, 1], [1, np.nan]])
    assert (
        compare_pairs(compute_row_codes(X)) == compare_pairs(np.array([0, 0, 1, 2, 2, 3]))
    ).all()


def test_chance_matches_equal_a_row_by_row_count():
    X = np.random.default_rng(0).integers(4, size=(80, 3)).astype(float)
    unique_rows, counts = np.unique(X, axis=0, return_counts=True)
    expected = []
    for row in unique_rows:
        is_equal = (row == X)[(row != X).any(axis=1)]
        fraction = (is_equal.sum(axis=0) + 1) / (len(is_equal) + 1)
        n_near_matches = np.sum(is_equal.sum(axis=1) == 2)
        expected.append(
            max(80 * fraction.prod(), n_near_matches / np.sum((1 - fraction) / fraction))
        )
    assert_allclose(_estimate_chance_matches(unique_rows, counts), expected)


def test_independent_discrete_rows_are_not_duplicates():
    for seed in range(60):
        assert find_duplicates(draw_discrete_rows(np.random.default_rng(seed))) is None, seed


@pytest.mark.parametrize("seed", range(10))
def test_duplicated_continuous_rows_get_matching_codes(seed):
    rng = np.random.default_rng(seed)
    source_rows = rng.permutation([*range(100), *rng.integers(100, size=rng.integers(2, 200))])
    X = rng.normal(size=(100, rng.integers(3, 9))).round(2)[source_rows]
    assert (compare_pairs(find_duplicates(X)) == compare_pairs(source_rows)).all()


@pytest.mark.parametrize("name", ["cmc", "haberman", "votes", "tic-tac-toe"])
def test_discrete_dataset_has_duplicates_only_when_repeated(name):
    X = load_dataset(DatasetSpec(name=name)).X
    assert find_duplicates(X) is None
    codes = find_duplicates(np.vstack([X, X]))
    assert (codes[: len(X)] == codes[len(X) :]).all()


def test_frequent_row_is_not_grouped_with_duplicates():
    rng = np.random.default_rng(0)
    sparse = rng.normal(size=(300, 3)) * (rng.random((300, 3)) < 0.3)
    X = np.vstack([sparse, sparse])
    codes, is_zero = find_duplicates(X), ~X.any(axis=1)
    assert (
        len(set(codes[is_zero])) == is_zero.sum()
        and len(set(codes[~is_zero])) == (~is_zero).sum() / 2
    )
