import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from lssvm_bench.solvers.clustering.neighbors import RadiusNeighbors, find_nearest_neighbors


@given(st.integers(2, 600), st.integers(1, 5))
def test_nearest_neighbors_equal_brute_force(n_rows, n_features):
    X = np.random.default_rng(n_rows).normal(size=(n_rows, n_features))
    expected = cdist(X, X) + np.diag(np.full(n_rows, np.inf))
    indices, distances = find_nearest_neighbors(X)
    assert_allclose(distances, expected.min(axis=1), atol=1e-7)
    assert_allclose(distances, expected[np.arange(n_rows), indices])


@given(st.integers(2, 600), st.integers(1, 5), st.integers(1, 4))
def test_radius_query_is_exact_for_rows_on_the_boundary(n_rows, n_features, radius):
    X = np.random.default_rng(n_rows).integers(-4, 5, (n_rows, n_features)).astype(float)
    mask = RadiusNeighbors(X, radius).compute_mask(X[:20], slice(None))
    assert_array_equal(mask, cdist(X[:20], X, "sqeuclidean") <= radius**2)
