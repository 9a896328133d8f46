import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from lssvm_bench.solvers.twin import hinge
from lssvm_bench.solvers.twin.interior_point import solve_interior_point
from tests.models import reference_implementations as reference
from tests.models.helpers import load_bundled

CS = [2.0**k for k in range(-8, 9, 4)]


def make_whitened_rows(gamma, n_rows=160):
    """Return the matrix G of a TWSVM on WDBC, with an RBF kernel or, without `gamma`, linear."""
    X, y = (array[::3][:n_rows] for array in load_bundled("wdbc"))
    features = reference.compute_kernel(X, X, gamma=gamma) if gamma else X[:, :8]
    P = np.column_stack([features, np.ones(n_rows)])
    L = np.linalg.cholesky(P[y == 0].T @ P[y == 0] + 1e-3 * np.eye(P.shape[1]))
    return np.ascontiguousarray(np.linalg.solve(L, -P[y == 1].T).T)


@pytest.mark.parametrize("tau", [0.0, 0.5])
@pytest.mark.parametrize("gamma", [None, 0.001, 0.03, 0.5])
@pytest.mark.parametrize("max_pivots", [0, hinge._MAX_PIVOTS])
def test_every_solution_on_the_path_is_optimal(gamma, tau, max_pivots, monkeypatch):
    monkeypatch.setattr(hinge, "_MAX_PIVOTS", max_pivots)
    G = make_whitened_rows(gamma)
    G[1] = G[0]  # dependent rows make the system of the free rows singular
    weights = np.random.default_rng(0).uniform(0.1, 2, len(G))
    path, identity = hinge.HingePath(G, weights, tau), np.eye(G.shape[1])
    for c in CS:
        v = path.solve(c)
        assert reference.is_optimal(v, identity, G, c * weights, tau)
        expected, _, _ = solve_interior_point(G, c * weights, tau)
        assert_allclose(v, expected, atol=1e-4 * np.linalg.norm(v))
        basis = v[None] / np.linalg.norm(v)
        deflated = G - G @ basis.T @ basis
        assert reference.is_optimal(path.solve(c, basis), identity, deflated, c * weights, tau)
    assert path.converged


@given(
    shape=st.tuples(st.integers(1, 30), st.integers(1, 30)),
    cs=st.lists(st.floats(0.01, 100), min_size=1, max_size=3).map(sorted),
    tau=st.sampled_from([0.0, 0.3, 1.0]),
    seed=st.integers(0, 1000),
)
def test_path_and_interior_point_solver_reach_the_optimum(shape, cs, tau, seed):
    rng = np.random.default_rng(seed)
    G, weights = rng.normal(size=shape), rng.uniform(0.1, 2, shape[0])
    path = hinge.HingePath(G, weights, tau)
    for c in cs:
        problem, v = (np.eye(shape[1]), G, c * weights, tau), path.solve(c)
        assert reference.is_optimal(v, *problem)
        interior_v, converged, _ = solve_interior_point(G, c * weights, tau)
        assert converged
        optimum = reference.compute_hinge_objective(v, *problem)
        assert reference.compute_hinge_objective(interior_v, *problem) == pytest.approx(optimum)


def test_pivoting_solves_most_kernel_problems_without_the_fallback(monkeypatch):
    calls = []

    def record_call(*args):
        calls.append(args)
        return solve_interior_point(*args)

    monkeypatch.setattr(hinge, "solve_interior_point", record_call)
    for gamma in 2.0 ** np.arange(-6, 5, 2) / 30:
        G = make_whitened_rows(gamma)
        path = hinge.HingePath(G, np.ones(len(G)), 0.0)
        for c in CS:
            path.solve(c)
    assert len(calls) <= 6  # of 30 problems
