"""Running the selected LS-SVM solver, and its fallbacks for the Cs that it leaves unsolved."""

from dataclasses import replace

import numpy as np

from lssvm_bench.models.lssvm.solver_selection import LSSVMProblem, Method, Solver, select_solver
from lssvm_bench.solvers.kernels import Identity, KernelColumns, map_rows
from lssvm_bench.solvers.linalg.panels import make_kernel_tiles
from lssvm_bench.solvers.linalg.subspace import Subspace
from lssvm_bench.solvers.lssvm import direct
from lssvm_bench.solvers.lssvm.conjugate_gradient import solve_by_conjugate_gradient
from lssvm_bench.solvers.lssvm.lanczos import solve_by_lanczos
from lssvm_bench.solvers.lssvm.ridge import NormalEquations
from lssvm_bench.solvers.lssvm.systems import IterativeSolution
from lssvm_bench.solvers.readout import Scores

# `max_iter` as a multiple of the estimate. The matrix-free solver has no fallback, so it gets more.
_MAX_ITER_FACTORS = {Method.CONJUGATE_GRADIENT: 3, Method.MATRIX_FREE: 5}


def solve_problem(
    problem: LSSVMProblem, solver: Solver
) -> tuple[Identity | KernelColumns, Scores, Method]:
    """Return the features, the readout for every C (NaN on failure) and the last method used."""
    if solver.method is Method.PRIMAL:
        features = Identity(problem.training_set.n_features)
        moments = problem.training_set.compute_class_moments(features, key="rows")
        equations = NormalEquations.from_moments(moments, problem.class_weights)
        w, b = equations.solve(problem.Cs, Subspace(equations.scatter))
        return features, Scores(w, b), solver.method

    systems, tried = problem.systems, []
    n_Cs, _, n_outputs, n_rows = systems.shape
    a, b = np.full((n_Cs, n_outputs, n_rows), np.nan), np.full((n_Cs, n_outputs), np.nan)
    while True:
        indices = solver.C_indices
        match solver.method:
            case Method.CHOLESKY:
                a, b = direct.solve_by_cholesky(systems)
                break
            case Method.SEPARATE_FITS:
                problem.release_kernel_matrix()
                for i in indices:
                    single = replace(problem, Cs=problem.Cs[[i]])
                    _, readout, _ = solve_problem(single, select_solver(single))
                    a[i], b[i] = readout.weights[0], readout.biases[0]
                break
            case Method.REDUCTION:
                subset = systems.take_Cs(indices)
                a[indices], b[indices] = direct.solve_by_reduction(subset, problem.K)
            case _ if problem.is_single_fit:
                if (solution := _run_iterative_solver(problem, solver)).converged[0]:
                    a, b = solution.a[:, 0], solution.b[:, 0]
            case _:
                solution = _run_iterative_solver(problem, solver)
                mask = solution.converged
                a[indices[mask]], b[indices[mask]] = solution.a[mask, 0], solution.b[mask, 0]
        if not len(pending := np.flatnonzero(np.isnan(b[:, 0]))):
            break
        tried.append(replace(solver, plan=None))  # frees the preconditioner's factor
        solver = select_solver(problem, pending, tried)
    problem.release_kernel_matrix()
    return systems.columns, Scores(a, b), solver.method


def compute_held_out_outputs(problem: LSSVMProblem) -> list[np.ndarray]:
    """Return the outputs (n_Cs, n_outputs, len(fold)) on each fold when it is held out.

    They are NaN for a C that no solver can solve accurately without refitting.
    """
    systems, pending = problem.systems, np.arange(len(problem.Cs))
    outputs = [np.full((len(pending), len(systems.Y), len(fold)), np.nan) for fold in systems.folds]
    tried: list[Solver] = []
    while len(pending):
        solver = select_solver(problem, pending, tried)
        if solver.method in (Method.CHOLESKY, Method.REDUCTION):
            subset = systems.take_Cs(solver.C_indices)
            results = direct.solve_held_out(subset, problem.K, solver.method is Method.REDUCTION)
            for fold_outputs, result in zip(outputs, results, strict=True):
                fold_outputs[solver.C_indices] = result
            break
        solution = _run_iterative_solver(problem, solver)
        solved = solver.C_indices[solution.converged]
        for index, fold in enumerate(systems.folds):
            outputs[index][solved] = solution.outputs[solution.converged, index][..., fold]
        pending = np.setdiff1d(pending, solved)
        tried.append(replace(solver, plan=None))
    return outputs


def _run_iterative_solver(problem: LSSVMProblem, solver: Solver) -> IterativeSolution:
    if (plan := solver.plan) is None:
        return solve_by_lanczos(problem.systems.take_Cs(solver.C_indices), problem.K)
    max_iter = int(_MAX_ITER_FACTORS[solver.method] * (plan.n_iter + 10))
    if not problem.is_single_fit:
        systems, K = problem.systems.take_Cs(solver.C_indices), problem.K
        return solve_by_conjugate_gradient(
            systems, plan.factor, plan.stages, lambda rows, span: K[rows, span], None, max_iter
        )
    systems, inverse = problem.shuffled
    is_stored = solver.method is not Method.MATRIX_FREE
    tiles = make_kernel_tiles(systems.columns, is_stored, plan.use_float32)
    solution = solve_by_conjugate_gradient(systems, plan.factor, plan.stages, *tiles, max_iter)
    return replace(solution, a=solution.a[..., inverse], outputs=solution.outputs[..., inverse])


def compute_dual_coef(
    problem: LSSVMProblem, features: Identity | KernelColumns, readout: Scores
) -> np.ndarray:
    """Return the dual coefficients of a single fit. The primal gives them as C w (y - f(x))."""
    weights, biases = readout.weights[0], readout.biases[0]
    if not isinstance(features, Identity):
        return weights
    Y, X = problem.targets, problem.training_set.X
    outputs = map_rows(lambda block: weights @ block.T, X, features.width, np.empty(Y.shape))
    return problem.Cs[0] * problem.row_weights * (Y - outputs - biases[:, None])
