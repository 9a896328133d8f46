import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from lssvm_bench.backend import lapack
from lssvm_bench.solvers.linalg.shifted import (
    CholeskyShifts,
    TridiagonalShifts,
    WoodburyShifts,
    apply_inverses,
    iter_shifted_solvers,
)


def make_woodbury_solver(A, shifts):
    """Represent A'A as the Gram matrix of the other rows plus an update by the first row."""
    eigenvalues, eigenvectors = np.linalg.eigh(A[1:].T @ A[1:])
    return WoodburyShifts(eigenvalues, eigenvectors, A[:1] @ eigenvectors, np.ones(1), shifts)


SOLVER_FACTORIES = {
    "cholesky": lambda A, shifts: CholeskyShifts(A.T @ A, shifts),
    "tridiagonal": lambda A, shifts: TridiagonalShifts(lapack.Tridiagonal(A.T @ A), shifts),
    "woodbury": make_woodbury_solver,
}


@pytest.mark.parametrize("name", SOLVER_FACTORIES)
@given(
    shape=st.tuples(st.integers(2, 20), st.integers(2, 20)),
    shifts=st.lists(st.floats(0.01, 100), min_size=1, max_size=5).map(np.array),
    seed=st.integers(0, 1000),
)
def test_shifted_solver_equals_dense_solve(name, shape, shifts, seed):
    rng = np.random.default_rng(seed)
    A, V = rng.normal(size=shape), rng.normal(size=(len(shifts), shape[1]))
    solver = SOLVER_FACTORIES[name](A, shifts)
    matrices = [A.T @ A + shift * np.eye(shape[1]) for shift in shifts]
    expected = [np.linalg.solve(M, V.T).T for M in matrices]
    assert_allclose(apply_inverses(solver, V), expected, atol=1e-8)
    expected_forms = [v @ M @ v for v, M in zip(V, matrices, strict=True)]
    assert_allclose(solver.compute_quadratic_form(solver.transform(V)), expected_forms)


def test_shift_too_small_for_a_reduction_uses_cholesky():
    shifts = np.array([1, 2, 1e-14, 3, 4, 5])
    solvers = iter_shifted_solvers(np.eye(70), shifts)
    assigned = [(indices.tolist(), type(solver)) for indices, solver in solvers]
    assert assigned == [([0, 1, 3, 4, 5], TridiagonalShifts), ([2], CholeskyShifts)]


def test_indefinite_shift_gives_nan():
    solver = CholeskyShifts(-np.eye(2), np.array([0.5, 3.0]))
    assert_allclose(apply_inverses(solver, np.ones((1, 2)))[:, 0], [[np.nan] * 2, [0.5] * 2])
