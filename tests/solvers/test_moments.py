import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from lssvm_bench.solvers.kernels import Identity
from lssvm_bench.solvers.moments import ComplementMoments, compute_group_moments


def assert_equals_two_pass_moments(moments, X, weights):
    mean = np.average(X, axis=0, weights=weights)
    assert_allclose(moments.count, weights.sum())
    assert_allclose(moments.mean, mean, atol=1e-12)
    assert_allclose(moments.scatter, (weights[:, None] * (X - mean)).T @ (X - mean), atol=1e-6)


@given(
    n_rows=st.integers(10, 60),
    n_features=st.integers(1, 6),
    n_groups=st.integers(2, 10),
    offset=st.floats(-1e6, 1e6),
)
@example(n_rows=1500, n_features=260, n_groups=2, offset=3.0)  # several blocks per group
def test_group_and_complement_moments_equal_two_pass_formulas(n_rows, n_features, n_groups, offset):
    rng = np.random.default_rng(n_rows)
    X, weights = rng.normal(offset, size=(n_rows, n_features)), rng.uniform(0.5, 2, n_rows)
    groups = np.array_split(rng.permutation(n_rows), n_groups)
    moments = compute_group_moments(X, groups, Identity(n_features), [weights[g] for g in groups])
    complements = ComplementMoments(moments)
    for k, rows in enumerate(groups):
        others = np.delete(np.arange(n_rows), rows)
        assert_equals_two_pass_moments(moments[k], X[rows], weights[rows])
        assert_equals_two_pass_moments(complements[k], X[others], weights[others])
