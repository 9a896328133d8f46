import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from lssvm_bench import LSSVM, SparseLSSVM
from tests.models import reference_implementations as reference
from tests.models.helpers import load_bundled, make_problem


@pytest.mark.parametrize("name", ["wdbc", "cmc", "kr-vs-kp"])
@pytest.mark.parametrize("selector", ["meanshift", "kmeans", "random"])
def test_defaults_fit_an_lssvm_on_40_to_50_percent_of_the_rows(name, selector):
    X, y = load_bundled(name)
    model = SparseLSSVM(selector).fit(X, y)
    assert 0.4 <= len(model.support_) / len(X) <= 0.5
    full_model = LSSVM().fit(X[model.support_], y[model.support_])
    assert_allclose(
        model.decision_function(X[:50]), full_model.decision_function(X[:50]), atol=1e-10
    )


@pytest.mark.parametrize("selector", ["meanshift", "kmeans", "random", "prune"])
def test_keeping_all_rows_equals_the_full_model(selector):
    X, y = make_problem(classes=3)
    model = SparseLSSVM(selector, near=1.0, far=0.0).fit(X, y)
    assert_allclose(model.decision_function(X), LSSVM().fit(X, y).decision_function(X), atol=1e-10)


@pytest.mark.parametrize("distance", ["centers", "margin"])
@pytest.mark.parametrize("options", [{"bandwidth": 1.0}, {"selector": "kmeans", "n_clusters": 5}])
def test_integer_near_and_far_count_clusters(distance, options):
    positions = np.repeat([-50, -40, -30, -20, -10, 10, 20, 30, 40, 50], 4)
    X = positions[:, None] + np.random.default_rng(0).uniform(-0.1, 0.1, (40, 2))
    model = SparseLSSVM(near=2, far=1, distance=distance, kernel="linear", **options)
    model.fit(X, positions > 0)
    assert sorted(set(positions[model.support_])) == [-50, -20, -10, 10, 20, 50]
    assert list(model.n_clusters_) == [5, 5]


def test_kmeans_can_use_the_cluster_count_of_mean_shift():
    X, y = make_problem()
    expected = SparseLSSVM().fit(X, y).n_clusters_
    assert_array_equal(
        SparseLSSVM("kmeans", n_clusters="meanshift").fit(X, y).n_clusters_, expected
    )


def test_pruning_drops_the_smallest_5_percent_of_dual_coefficients_per_round():
    X, y = make_problem(100)
    model = SparseLSSVM("prune", near=0.5, far=0.0, gamma=0.2).fit(X, y)
    assert model.n_support_ in (49, 50, 51)
    rows = np.arange(100)
    while len(rows) > model.n_support_:
        a, _ = reference.solve_bordered_system(
            reference.compute_kernel(X[rows], X[rows], gamma=0.2), y[rows], 1.0
        )
        n_dropped = min(math.ceil(len(rows) / 20), len(rows) - model.n_support_)
        rows = np.sort(rows[np.argsort(np.abs(a))[n_dropped:]])
    assert_array_equal(model.support_, rows)


def test_zero_near_and_far_raises():
    with pytest.raises(ValueError, match="no row would be kept"):
        SparseLSSVM(near=0, far=0).fit(*make_problem())
