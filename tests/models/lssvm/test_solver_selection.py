"""Which solvers run, in which order, and that their combined result equals a dense solve."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics.pairwise import rbf_kernel

from lssvm_bench import LSSVM
from lssvm_bench.errors import TooLargeError
from lssvm_bench.models import resources
from lssvm_bench.models.lssvm import full, training
from lssvm_bench.models.lssvm.solver_selection import LSSVMProblem, Method, select_solver
from lssvm_bench.solvers.kernels import Kernel
from lssvm_bench.solvers.lssvm import cost_model, lanczos
from lssvm_bench.training_set import TrainingSet
from tests.models import reference_implementations as reference
from tests.solvers.lssvm.helpers import make_systems, solve_dense

CS = 2.0 ** np.arange(-4, 13, 2)
ITERATIVE_METHODS = {Method.CONJUGATE_GRADIENT, Method.LANCZOS}


@pytest.fixture
def methods(monkeypatch):
    """The method of each solver that is selected during the test."""
    selected = []

    def record_selection(*args):
        solver = select_solver(*args)
        selected.append(solver.method)
        return solver

    for module in (full, training):
        monkeypatch.setattr(module, "select_solver", record_selection)
    return selected


@pytest.fixture
def slow_direct_solver(monkeypatch):
    """Favor the iterative solvers, which are otherwise selected only for large problems."""
    monkeypatch.setattr(cost_model, "_estimate_direct_seconds", lambda systems, n_Cs: 1e3)
    monkeypatch.setattr(cost_model, "can_iterate", lambda systems: True)


def make_data(n_rows):
    systems = make_systems(n_rows, 1.0, [1.0])
    return systems.columns.centers, systems.Y[0]


def assert_search_equals_dense_solves(systems, use_folds):
    X, kernel = systems.columns.centers, systems.columns.kernel
    data = TrainingSet.from_labels(X, systems.Y[0], systems.weights)
    problem = LSSVMProblem(data, kernel, systems.Cs, np.ones(2))
    if use_folds:
        fold = systems.folds[1]
        outputs = training.compute_held_out_outputs(replace(problem, folds=systems.folds))[1]
        expected = [solve_dense(systems, C, fold)[0][:, fold] for C in systems.Cs]
        assert_allclose(outputs, expected, atol=1e-6)
    else:
        _, readout, _ = training.solve_problem(problem, training.select_solver(problem))
        for a, C in zip(readout.weights, systems.Cs, strict=True):
            assert_allclose(a, solve_dense(systems, C)[1], atol=1e-6 * C)


@pytest.mark.parametrize(
    ("gamma", "memory_limit", "route"),
    [
        (0.02, 10**9, "conjugate gradients"),
        (5.0, 10**9, "Cholesky"),
        (0.2, 25 * 10**6, "conjugate gradients, kernel recomputed"),
    ],
)
def test_fit_runs_one_solver_to_a_small_residual(gamma, memory_limit, route, methods, monkeypatch):
    monkeypatch.setattr(resources, "get_memory_limit", lambda: memory_limit)
    X, y = make_data(2200)
    model = LSSVM(8.0, gamma=gamma).fit(X, y)
    assert methods == [route]
    assert model.route_ == route
    assert type(model.route_) is str  # saved models must not depend on `Method`
    a, b = model.dual_coef_, model.intercept_
    assert np.abs(y - a @ rbf_kernel(X, gamma=gamma) - a / 8 - b).max() < 1e-9
    assert abs(a.sum()) < 1e-9


@pytest.mark.parametrize(("n_features", "route"), [(10, "primal"), (11, "Cholesky")])
def test_linear_fit_solves_the_smaller_system(n_features, route):
    X = np.random.default_rng(0).normal(size=(10, n_features))
    assert LSSVM(kernel="linear").fit(X, np.arange(10) % 2).route_ == route


def test_matrix_free_fit_raises_when_iteration_limit_is_exceeded(monkeypatch):
    monkeypatch.setattr(resources, "get_memory_limit", lambda: 3 * 10**6)
    with pytest.raises(TooLargeError, match=r"C=1e\+07. Lower C or gamma"):
        LSSVM(1e7, gamma=3.0).fit(*make_data(800))


@pytest.fixture
def underestimated_iterations(monkeypatch):
    monkeypatch.setattr(cost_model, "_estimate_iterations", lambda t, n: np.full(np.shape(t), 0.1))


def test_matrix_free_fit_raises_when_it_does_not_converge(
    methods, underestimated_iterations, monkeypatch
):
    monkeypatch.setattr(resources, "get_memory_limit", lambda: 3 * 10**6)
    with pytest.raises(TooLargeError, match="Lower C or gamma"):
        LSSVM(1000.0, gamma=3.0).fit(*make_data(800))
    assert methods == [Method.MATRIX_FREE]


def test_fit_falls_back_to_cholesky_after_non_convergence(methods, underestimated_iterations):
    X, y = make_data(1600)
    model = LSSVM(1000.0, gamma=3.0).fit(X, y)
    assert methods == [Method.CONJUGATE_GRADIENT, Method.CHOLESKY]
    assert model.route_ == "Cholesky"
    expected, _ = reference.solve_bordered_system(rbf_kernel(X, gamma=3.0), y, 1000.0)
    assert_allclose(model.dual_coef_[0], expected, atol=1e-4)


@pytest.mark.parametrize("use_folds", [True, False])
@pytest.mark.parametrize(
    ("gamma", "method"),
    [(0.01, Method.CONJUGATE_GRADIENT), (0.3, Method.LANCZOS), (5.0, Method.LANCZOS)],
)
def test_iterative_search_needs_no_fallback(gamma, method, use_folds, methods, slow_direct_solver):
    systems = make_systems(400, gamma, CS, n_folds=3, is_weighted=True)
    assert_search_equals_dense_solves(systems, use_folds)
    assert method in methods
    assert set(methods) <= ITERATIVE_METHODS


@pytest.mark.parametrize("use_folds", [True, False])
def test_search_tries_each_lanczos_window_once_before_the_direct_solver(
    use_folds, methods, slow_direct_solver, monkeypatch
):
    monkeypatch.setattr(cost_model, "plan_conjugate_gradient", lambda systems: None)
    monkeypatch.setattr(lanczos, "_MAX_ITER", 1)
    assert_search_equals_dense_solves(make_systems(100, 1.0, CS, n_folds=3), use_folds)
    assert methods == [Method.LANCZOS, Method.LANCZOS, Method.REDUCTION]


@pytest.mark.parametrize(
    ("Cs", "use_folds", "expected"),
    [
        (CS, True, [Method.REDUCTION]),
        (CS, False, [Method.REDUCTION]),
        (CS[:3], True, [Method.CHOLESKY]),
        (CS[:2], False, [Method.SEPARATE_FITS, Method.CHOLESKY, Method.CHOLESKY]),
        ([*CS, 1e8], False, [Method.REDUCTION, Method.SEPARATE_FITS, Method.CHOLESKY]),
    ],
)
def test_small_search_uses_direct_solvers(Cs, use_folds, expected, methods):
    assert_search_equals_dense_solves(make_systems(100, 1.0, Cs, n_folds=3), use_folds)
    assert methods == expected


def test_held_out_outputs_are_nan_for_ill_conditioned_c():
    data, folds = TrainingSet.from_labels(*make_data(60)), [np.arange(30), np.arange(30, 60)]
    problem = LSSVMProblem(data, Kernel("rbf"), np.array([1e12, 1.0]), np.ones(2), folds)
    for outputs in training.compute_held_out_outputs(problem):
        assert np.isnan(outputs[0]).all()
        assert np.isfinite(outputs[1]).all()
