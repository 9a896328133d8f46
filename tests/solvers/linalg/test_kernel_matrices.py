"""The low-rank factor and the tiled products of a kernel matrix, against the dense matrix."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics.pairwise import rbf_kernel

from lssvm_bench.backend.threads import limit_blas_threads
from lssvm_bench.solvers.linalg.low_rank import LowRankFactor
from lssvm_bench.solvers.linalg.panels import make_kernel_tiles, multiply_symmetric
from tests.solvers.lssvm.helpers import make_systems


def test_low_rank_residual_is_positive_semidefinite_with_the_reported_diagonal():
    columns = make_systems(300, 0.3, [1.0]).columns
    factor = LowRankFactor(columns, 150)
    while factor.add_block():
        pass
    residual = rbf_kernel(columns.centers, gamma=0.3) - factor.F.T @ factor.F
    assert_allclose(residual.diagonal(), factor.stages[-1][1], atol=1e-9)
    assert np.linalg.eigvalsh(residual).min() > -1e-9
    assert np.trace(residual) < 3


@pytest.mark.parametrize("n_vectors", [1, 5])
@pytest.mark.parametrize("is_stored", [True, False])
def test_tiled_product_equals_dense_product(is_stored, n_vectors):
    columns = make_systems(1400, 0.3, [1.0]).columns
    V = np.random.default_rng(0).normal(size=(n_vectors, 1400))
    expected = V @ rbf_kernel(columns.centers, gamma=0.3)
    tiles, tiles32 = make_kernel_tiles(columns, is_stored, use_float32=True)
    with limit_blas_threads(3):
        assert_allclose(multiply_symmetric(tiles, V), expected, atol=1e-10)
        assert_allclose(multiply_symmetric(tiles32, V.astype(np.float32)), expected, atol=1e-2)
