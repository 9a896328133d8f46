"""The planes z = [w; b] of the twin SVMs.

P = [A 1] holds the rows of one class and Q = [B 1] those of the others. A failed solve gives NaN.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from lssvm_bench.backend import lapack
from lssvm_bench.backend.threads import choose_max_threads, thread_map
from lssvm_bench.solvers.linalg.shifted import apply_inverses
from lssvm_bench.solvers.linalg.subspace import factorize_scatter
from lssvm_bench.solvers.moments import ComplementMoments, Moments, pool_moments
from lssvm_bench.solvers.twin.hinge import HingePath
from lssvm_bench.solvers.twin.pencils import LOW_RANK_RATIO, Pencil, TotalScatter, group_by_pencil
from lssvm_bench.solvers.twin.problems import (
    Problem,
    RidgeSolver,
    WeightedSamples,
    solve_ridge_groups,
)


def factorize_with_ridge(S: np.ndarray, ridge: float) -> np.ndarray | None:
    """Return L with S + ridge I = L L', or None if the sum is numerically indefinite."""
    L = S.copy()
    L.flat[:: len(L) + 1] += ridge
    return L if lapack.factorize_cholesky(L) else None


def factorize_gram(moments: Moments) -> np.ndarray:
    """Return R with R'R = P'P and one row more than the rank of the scatter matrix."""
    scatter_factor = np.pad(factorize_scatter(moments.scatter), ((0, 0), (0, 1)))
    return np.vstack([scatter_factor, moments.total() / moments.count**0.5])


def solve_least_squares_planes(
    classes: Sequence[Moments], slacks: Sequence[Moments], problems: Sequence[Problem]
) -> np.ndarray:
    """Return z = -c (P'P + c Q'DQ + ridge I)^-1 Q'D1 for each problem.

    `slacks` are the class moments under the slack weights D; pass `classes` itself for D = I.
    """
    width = len(classes[0].mean) + 1
    planes, max_threads = np.empty((len(problems), width)), choose_max_threads(width, width)
    groups = group_by_pencil(problems, is_symmetric=len(classes) == 2 and slacks is classes)
    complements = ComplementMoments(slacks)
    uses_total = slacks is classes and len(classes) >= LOW_RANK_RATIO
    total = TotalScatter(pool_moments(classes).gram()) if uses_total else None
    right_hand_sides = (1 - np.eye(len(classes))) @ [moments.total() for moments in slacks]

    def solve_class(k: int) -> None:
        pencil = Pencil(
            lambda: (classes[k].gram(), complements[k].gram()),
            lambda: (factorize_gram(classes[k]), np.empty((0, width))),
            total,
        )
        thread_map(partial(solve_group, k, pencil), groups[k], max_threads)

    def solve_group(k: int, pencil: Pencil, c: float) -> None:
        group = groups[k][c]
        class_indices = sorted({problems[index].class_index for index, _ in group})
        shifts = np.array([problems[index].ridge / scale for index, scale in group])
        for shift_indices, solver in pencil.iter_solvers(c, shifts):
            solutions = apply_inverses(solver, right_hand_sides[class_indices])
            for i, solution in zip(shift_indices, solutions, strict=True):
                index, scale = group[i]
                row = class_indices.index(problems[index].class_index)
                planes[index] = -problems[index].c / scale * solution[row]

    thread_map(solve_class, groups, max_threads)
    return planes


def solve_hinge_planes(
    classes: Sequence[Moments], samples: WeightedSamples, problems: Sequence[Problem], tau: float
) -> tuple[np.ndarray, bool]:
    """Minimize |Pz|^2 / 2 + ridge |z|^2 / 2 + c sum(weights max(u, -tau u)) for u = 1 + Qz.

    Return the planes and whether every solve converged.
    """
    planes = np.full((len(problems), samples.Phi.shape[1] + 1), np.nan)

    def prepare_class(class_index: int) -> RidgeSolver:
        B, weights = samples.select_other_classes(class_index)
        Q = np.column_stack([B, np.ones(len(B))])
        return partial(solve_ridge, classes[class_index].gram(), Q, weights)

    def solve_ridge(
        gram: np.ndarray, Q: np.ndarray, weights: np.ndarray, ridge: float, indices: list[int]
    ) -> bool:
        if (L := factorize_with_ridge(gram, ridge)) is None:
            return True
        path = HingePath(lapack.solve_triangular(L, -Q), weights, tau)
        V = np.array([path.solve(problems[index].c) for index in indices])
        planes[indices] = lapack.solve_triangular(L, V, transpose=True)
        return path.converged

    max_threads = choose_max_threads(*samples.Phi.shape)
    return planes, solve_ridge_groups(problems, prepare_class, max_threads)
