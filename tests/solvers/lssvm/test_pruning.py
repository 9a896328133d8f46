import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from lssvm_bench.solvers.lssvm.pruning import prune_by_updates
from tests.solvers.lssvm.helpers import make_systems, solve_dense


@pytest.mark.parametrize("n_outputs", [1, 3])
def test_updates_keep_the_same_rows_as_dense_refits(n_outputs):
    systems = make_systems(120, 0.3, [0.5, 30, 1e12], n_outputs, is_weighted=True)
    supports = prune_by_updates(systems, (systems.Y[0] > 0).astype(int), 50)
    assert supports.keys() == {0, 1}  # C=1e12 is ill-conditioned
    for index, support in supports.items():
        expected = np.arange(120)
        while len(expected) > 50:
            _, a, _ = solve_dense(systems, systems.Cs[index], np.setdiff1d(range(120), expected))
            n_dropped = min(math.ceil(0.05 * len(expected)), len(expected) - 50)
            expected = np.delete(expected, np.linalg.norm(a, axis=0).argsort()[:n_dropped])
        assert_array_equal(support, expected)
