import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.cluster import MeanShift
from threadpoolctl import threadpool_limits

from lssvm_bench.solvers.clustering.mean_shift import mean_shift
from tests.models.helpers import load_bundled

RNG = np.random.default_rng(0)
BINARY = RNG.integers(0, 2, (200, 9)).astype(float)
WIDE = RNG.normal(size=(60, 200))
WITH_OUTLIER = np.vstack([RNG.normal(size=(150, 3)), [[0.3, 1e9, 0.1]]])


@pytest.mark.parametrize(
    ("X", "bandwidth"),
    [
        (load_bundled("magic")[0][:3000:10], 0.9),
        (load_bundled("magic")[0][:3000:10], 2.5),
        (load_bundled("wdbc")[0][:80], 3.0),
        (RNG.normal(size=(300, 2)), 0.3),
        (BINARY, 1.01),
        (WIDE, 18.5),
        (WITH_OUTLIER, 0.7),
    ],
)
def test_modes_equal_those_of_scikit_learn(X, bandwidth):
    expected, clusters = MeanShift(bandwidth=bandwidth).fit(X), mean_shift(X, bandwidth)
    assert_allclose(clusters.centers, expected.cluster_centers_, atol=1e-9)
    distances = cdist(X, clusters.centers)
    assert_allclose(distances[np.arange(len(X)), clusters.labels], distances.min(axis=1), atol=1e-9)


@pytest.mark.parametrize(
    "X", [load_bundled("haberman")[0], BINARY, WIDE, WITH_OUTLIER, WIDE[:2], WIDE[:5]]
)
def test_default_bandwidth_decays_until_no_cluster_is_too_large(X):
    unique_rows, counts = np.unique(X, axis=0, return_counts=True)
    bandwidth = 1.01 * np.median(np.sort(cdist(unique_rows, unique_rows), axis=1)[:, 1])
    while mean_shift(X, bandwidth).sizes.max() > max(0.05 * len(X), counts.max(), 2):
        bandwidth *= 0.7
    assert_allclose(mean_shift(X).centers, mean_shift(X, bandwidth).centers)


def test_discrete_data_is_invariant_to_round_off_and_row_order():
    transformed = mean_shift(BINARY[::-1] * 0.1 + 0.7)
    clusters = mean_shift(BINARY)
    assert_allclose(transformed.centers, clusters.centers * 0.1 + 0.7)
    assert_array_equal(transformed.labels[::-1], clusters.labels)


def test_identical_rows_form_one_cluster():
    clusters = mean_shift(np.full((7, 3), 0.1))
    assert_array_equal(clusters.centers, [[0.1] * 3])
    assert_array_equal(clusters.sizes, [7])


def test_peak_memory_is_far_below_that_of_a_distance_matrix():
    X = np.random.default_rng(1).normal(size=(8000, 5))
    with threadpool_limits(1):
        tracemalloc.start()
        mean_shift(X)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 10e6  # the matrix would take 512 MB
