"""The projection axes of LSPTSVM and PTSVM.

As in Ding and Hua, S1 is the scatter of one class, S2 that of the other rows, m2 their count and
delta the difference of the means. Axes are the orthogonal rows of an (n_axes, m) array, padded
with zero rows if the data has fewer axes.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from lssvm_bench.backend import lapack
from lssvm_bench.backend.threads import choose_max_threads, thread_map
from lssvm_bench.solvers.linalg.shifted import ShiftedSolver
from lssvm_bench.solvers.linalg.subspace import Subspace, factorize_scatter
from lssvm_bench.solvers.moments import ComplementMoments, Moments, pool_moments
from lssvm_bench.solvers.twin.hinge import HingePath
from lssvm_bench.solvers.twin.pencils import LOW_RANK_RATIO, Pencil, TotalScatter, group_by_pencil
from lssvm_bench.solvers.twin.planes import factorize_with_ridge
from lssvm_bench.solvers.twin.problems import (
    Problem,
    RidgeSolver,
    WeightedSamples,
    solve_ridge_groups,
)

# A component orthogonal to the earlier axes is round-off below this fraction of the vector's norm.
_ORTHOGONAL_RTOL = 1e-10
# A difference of means is round-off below this fraction of the magnitude of the summed values.
_MEAN_RTOL = 128 * lapack.EPS


class ProjectedClassMoments:
    """Class moments projected onto the range of the total scatter matrix.

    `slacks` are the class moments under the slack weights; pass `classes` itself for unit weights.
    """

    def __init__(self, classes: Sequence[Moments], slacks: Sequence[Moments]) -> None:
        total = pool_moments(classes)
        self.subspace = Subspace(total.scatter)
        self.max_threads = choose_max_threads(self.subspace.rank, self.subspace.rank)
        self.is_symmetric = len(classes) == 2 and slacks is classes
        self.means = np.array([moments.mean for moments in classes])
        weights = (1 - np.eye(len(classes))) * [moments.count for moments in slacks]
        self.complement_counts = counts = weights.sum(axis=1)
        weights /= np.where(counts, counts, 1)[:, None]
        deltas = weights @ (np.array([moments.mean for moments in slacks]) - total.mean)
        deltas -= self.means - total.mean
        magnitudes = np.abs(total.mean) + np.sqrt(total.scatter.diagonal() / total.count)
        deltas[(np.abs(deltas) <= _MEAN_RTOL * magnitudes).all(axis=1) | (counts == 0)] = 0
        self.deltas = self.subspace.transform(deltas)
        self._classes, self._complements = classes, ComplementMoments(slacks)
        self._total = None
        if slacks is classes and len(classes) >= LOW_RANK_RATIO:
            self._total = TotalScatter(self.subspace.restrict_matrix(total.scatter))

    def project_scatter(self, class_index: int) -> np.ndarray:
        """Return S1 in the subspace."""
        return self.subspace.restrict_matrix(self._classes[class_index].scatter)

    def make_pencil(self, class_index: int) -> Pencil:
        subspace, moments = self.subspace, self._classes[class_index]

        def compute_matrices() -> tuple[np.ndarray, np.ndarray]:
            S2 = subspace.restrict_matrix(self._complements[class_index].scatter)
            return self.project_scatter(class_index), S2

        def compute_factors() -> tuple[np.ndarray, np.ndarray]:
            m1, m2 = moments.count, self.complement_counts[class_index]
            between = np.sqrt(m1 * m2 / (m1 + m2)) * self.deltas[class_index][None]
            return subspace.transform(factorize_scatter(moments.scatter)), between

        return Pencil(compute_matrices, compute_factors, self._total)


def solve_least_squares_axes(
    moments: ProjectedClassMoments, problems: Sequence[Problem], n_axes: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return LSPTSVM's unit axes (n_problems, n_axes, m), NaN on failure, and their lengths.

    With M = S1 + c S2 + ridge I and s = c m2, the recursive axes are the Gram-Schmidt basis of
    M^-1 delta, M^-2 delta, ..., and the length along q is s delta'q / (q'Mq + s (delta'q)^2).
    """
    rank = moments.subspace.rank
    axes, lengths = np.zeros((len(problems), n_axes, rank)), np.zeros((len(problems), n_axes))
    loss_weights = np.array([c * moments.complement_counts[k] for k, c, _ in problems])
    groups = group_by_pencil(problems, moments.is_symmetric)

    def solve_class(k: int) -> None:
        thread_map(partial(solve_group, k, moments.make_pencil(k)), groups[k], moments.max_threads)

    def solve_group(k: int, pencil: Pencil, c: float) -> None:
        indices, scales = map(np.array, zip(*groups[k][c], strict=True))
        ridges = np.array([problems[index].ridge for index in indices])
        # Symmetric problems with the same shift have the same axes and differ only in length.
        shifts, inverse = np.unique(ridges / scales, return_inverse=True)
        bases = np.empty((len(shifts), n_axes, rank))
        projections, quadratic_forms = np.empty((2, len(shifts), n_axes))
        for batch, solver in pencil.iter_solvers(c, shifts):
            delta = solver.transform(moments.deltas[k][None])[0]
            Q = _compute_krylov_basis(solver, delta, n_axes)
            projections[batch] = np.abs(Q @ delta)
            for j in range(n_axes):
                quadratic_forms[batch, j] = solver.compute_quadratic_form(Q[:, j])
            bases[batch] = solver.inverse_transform(Q.reshape(-1, rank)).reshape(Q.shape)
            bases[batch[~solver.is_factorized]] = np.nan
        s, projections = (loss_weights[indices] / scales)[:, None], projections[inverse]
        denominators = np.where(projections, quadratic_forms[inverse] + s * projections**2, 1)
        axes[indices], lengths[indices] = bases[inverse], s * projections / denominators

    if rank:
        thread_map(solve_class, groups, moments.max_threads)
    return moments.subspace.inverse_transform(axes), lengths


def _compute_krylov_basis(solver: ShiftedSolver, delta: np.ndarray, n_axes: int) -> np.ndarray:
    Q = np.zeros((len(solver.shifts), n_axes, len(delta)))
    previous = np.tile(delta, (len(Q), 1))
    for j in range(min(n_axes, len(delta))):
        previous = Q[:, j] = _orthonormalize_against(solver.solve(previous), Q[:, :j])
    return Q


def _orthonormalize_against(U: np.ndarray, Q: np.ndarray) -> np.ndarray:
    """Return the unit component of each u (..., m) orthogonal to Q (..., j, m), or zeros."""
    initial_norms = np.linalg.norm(U, axis=-1, keepdims=True)
    for _ in range(2):  # one pass can leave round-off along Q as large as the remainder
        U = U - ((Q @ U[..., None]).mT @ Q)[..., 0, :]
    norms = np.linalg.norm(U, axis=-1, keepdims=True)
    return U / np.where(norms > _ORTHOGONAL_RTOL * initial_norms, norms, np.inf)


def solve_hinge_axes(
    moments: ProjectedClassMoments,
    samples: WeightedSamples,
    problems: Sequence[Problem],
    n_axes: int,
    tau: float,
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Return PTSVM's unit axes, their lengths, and whether every solve converged.

    With S1 + ridge I = L L' and v = L'w, deflating by an axis q restricts v to the orthogonal
    complement of L^-1 q, so one factorization covers all axes and every c.
    """
    rank = moments.subspace.rank
    axes, lengths = np.zeros((len(problems), n_axes, rank)), np.zeros((len(problems), n_axes))

    def prepare_class(k: int) -> RidgeSolver:
        B, weights = samples.select_other_classes(k)
        B = moments.subspace.transform(B - moments.means[k])
        return partial(solve_ridge, k, moments.project_scatter(k), B, weights)

    def solve_ridge(
        k: int, S1: np.ndarray, B: np.ndarray, weights: np.ndarray, ridge: float, indices: list[int]
    ) -> bool:
        if (L := factorize_with_ridge(S1, ridge)) is None:
            axes[indices] = np.nan
            return True
        path = HingePath(lapack.solve_triangular(L, B.copy()), weights, tau)
        whitened_delta = lapack.solve_triangular(L, moments.deltas[k][None].copy())[0]
        for i in indices:
            deflation_basis = np.zeros((0, rank))
            for j in range(min(n_axes, rank)):
                if not _orthonormalize_against(whitened_delta, deflation_basis).any():
                    break  # the means coincide after deflation, so the solution is w = 0
                v = path.solve(problems[i].c, deflation_basis)
                w = lapack.solve_triangular(L, v[None], transpose=True)[0]
                axes[i, j] = _orthonormalize_against(w, axes[i, :j])
                lengths[i, j] = np.linalg.norm(w)
                if j + 1 < n_axes:
                    whitened_axis = lapack.solve_triangular(L, axes[i, j][None].copy())[0]
                    direction = _orthonormalize_against(whitened_axis, deflation_basis)
                    deflation_basis = np.vstack([deflation_basis, direction])
        return path.converged

    max_threads = choose_max_threads(len(samples.y), rank)
    converged = not rank or solve_ridge_groups(problems, prepare_class, max_threads)
    return moments.subspace.inverse_transform(axes), lengths, converged
