"""Each dual LS-SVM solver is called directly, so no fallback can hide its failure."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from lssvm_bench.solvers.linalg.low_rank import LowRankFactor
from lssvm_bench.solvers.linalg.panels import make_kernel_tiles
from lssvm_bench.solvers.lssvm import direct
from lssvm_bench.solvers.lssvm.conjugate_gradient import solve_by_conjugate_gradient
from lssvm_bench.solvers.lssvm.lanczos import solve_by_lanczos
from tests.solvers.lssvm.helpers import make_systems, solve_dense


def generate_systems(min_Cs=1, max_Cs=3, n_folds=(0, 2, 3)):
    """Return a strategy for systems whose Cs all lie in one Lanczos window."""
    return st.builds(
        make_systems,
        n_rows=st.integers(65, 110),
        gamma=st.floats(0.01, 5),
        Cs=st.lists(st.floats(0.25, 60), min_size=min_Cs, max_size=max_Cs),
        n_outputs=st.sampled_from([1, 3]),
        n_folds=st.sampled_from(n_folds),
        is_weighted=st.booleans(),
        seed=st.integers(0, 1000),
    )


def build_low_rank_factor(systems, max_rank):
    factor = LowRankFactor(systems.columns, max_rank)
    while factor.add_block():
        pass
    return factor


def assert_converged_to_dense_solution(systems, solution, first_index=0):
    assert solution.converged[first_index:].all()
    for i in np.flatnonzero(solution.converged):
        for j, fold in enumerate(systems.folds):
            outputs, a, b = solve_dense(systems, systems.Cs[i], fold)
            assert_allclose(solution.outputs[i, j], outputs, atol=1e-7)
            trained_a = np.delete(solution.a[i, j], fold, axis=1)
            assert_allclose(trained_a, a, atol=1e-7 * systems.Cs[i])
            assert_allclose(solution.b[i, j], b, atol=1e-7)
            assert not solution.a[i, j][:, fold].any()


def assert_equals_dense_solution(systems, a, b):
    for i, C in enumerate(systems.Cs):
        _, expected_a, expected_b = solve_dense(systems, C)
        assert_allclose(a[i], expected_a, atol=1e-8 * C)
        assert_allclose(b[i], expected_b, atol=1e-8)


@given(generate_systems(max_Cs=1, n_folds=[0]))
@example(make_systems(600, 0.3, [4.0], n_outputs=3))  # several panels
def test_cholesky_equals_dense_solve(systems):
    assert_equals_dense_solution(systems, *direct.solve_by_cholesky(systems))


@given(generate_systems(min_Cs=5, max_Cs=6, n_folds=[0]))
def test_tridiagonal_reduction_equals_dense_solve(systems):
    a, b = direct.solve_by_reduction(systems, systems.columns.compute_gram())
    assert_equals_dense_solution(systems, a, b)


def test_tridiagonal_reduction_returns_nan_for_ill_conditioned_c():
    systems = make_systems(80, 0.3, [1, 2, 3, 4, 5, 1e12])
    _, b = direct.solve_by_reduction(systems, systems.columns.compute_gram())
    assert np.isnan(b[:, 0]).tolist() == [False] * 5 + [True]


@pytest.mark.parametrize("use_reduction", [False, True])
@given(systems=generate_systems(n_folds=[2, 3]))
def test_held_out_outputs_equal_dense_refits(systems, use_reduction):
    outputs = direct.solve_held_out(systems, systems.columns.compute_gram(), use_reduction)
    for fold, fold_outputs in zip(systems.folds, outputs, strict=True):
        expected = [solve_dense(systems, C, fold)[0][:, fold] for C in systems.Cs]
        assert_allclose(fold_outputs, expected, atol=1e-8)


@given(generate_systems(), st.integers(1, 40), st.booleans(), st.booleans())
def test_conjugate_gradient_equals_dense_solve(systems, max_rank, is_stored, use_float32):
    factor = build_low_rank_factor(systems, max_rank)
    stages = [len(factor.stages) - 1] * len(systems.Cs)
    tiles = make_kernel_tiles(systems.columns, is_stored, use_float32)
    solution = solve_by_conjugate_gradient(systems, factor, stages, *tiles, max_iter=1000)
    assert_converged_to_dense_solution(systems, solution)


@pytest.mark.parametrize("use_float32", [False, True])
@pytest.mark.parametrize(("n_outputs", "n_folds"), [(1, 0), (3, 3)])
def test_conjugate_gradient_uses_a_separate_rank_for_each_c(n_outputs, n_folds, use_float32):
    systems = make_systems(260, 0.2, [0.1, 4, 50], n_outputs, n_folds, is_weighted=True)
    factor = build_low_rank_factor(systems, 120)
    stages = [0, 1, len(factor.stages) - 1]
    tiles = make_kernel_tiles(systems.columns, True, use_float32)
    solution = solve_by_conjugate_gradient(systems, factor, stages, *tiles, max_iter=200)
    assert_converged_to_dense_solution(systems, solution)


def test_conjugate_gradient_reports_non_convergence_at_max_iter():
    systems = make_systems(260, 1.0, [1e-9, 1000])
    factor = build_low_rank_factor(systems, 10)
    tiles = make_kernel_tiles(systems.columns, is_stored=True, use_float32=False)
    solution = solve_by_conjugate_gradient(systems, factor, [0, 0], *tiles, max_iter=4)
    assert solution.converged.tolist() == [True, False]


@given(generate_systems())
def test_lanczos_equals_dense_solve(systems):
    solution = solve_by_lanczos(systems, systems.columns.compute_gram())
    assert_converged_to_dense_solution(systems, solution)


@pytest.mark.parametrize("gamma", [0.02, 1.0, 1e4])
@pytest.mark.parametrize(("n_outputs", "n_folds"), [(1, 0), (3, 3)])
def test_lanczos_converges_for_every_c_in_its_window(n_outputs, n_folds, gamma):
    systems = make_systems(200, gamma, [0.01, 1, 16, 256], n_outputs, n_folds, is_weighted=True)
    solution = solve_by_lanczos(systems, systems.columns.compute_gram())
    assert_converged_to_dense_solution(systems, solution, first_index=1)
