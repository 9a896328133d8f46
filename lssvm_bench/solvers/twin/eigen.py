"""The eigenvalue problems of GEPSVM and MVSVM.

The eigenvectors of a repeated eigenvalue are determined by round-off, so an eigenvector is used
only if its eigenvalue is separated from the next one.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.linalg import eigh_tridiagonal

from lssvm_bench.backend import lapack
from lssvm_bench.backend.threads import choose_max_threads, thread_map
from lssvm_bench.solvers.moments import ComplementMoments, Moments
from lssvm_bench.solvers.twin.axes import ProjectedClassMoments
from lssvm_bench.solvers.twin.planes import factorize_gram, factorize_with_ridge
from lssvm_bench.solvers.twin.problems import Problem, RidgeSolver, solve_ridge_groups

# Eigenvalues closer than this fraction of the matrix norm count as repeated. An eigenvector's
# error is about eps / gap, so those that are kept are accurate to about six digits.
_MIN_RELATIVE_GAP = 1e-9


def _find_leading_eigenvectors(
    diagonal: np.ndarray, subdiagonal: np.ndarray, count: int
) -> np.ndarray:
    """Return up to `count` leading eigenvectors as rows, stopping at a repeated eigenvalue."""
    index_range = max(len(diagonal) - count - 1, 0), len(diagonal) - 1
    values, vectors = eigh_tridiagonal(diagonal, subdiagonal, select="i", select_range=index_range)
    norm = np.abs(diagonal).max() + 2 * np.abs(subdiagonal).max(initial=0)
    is_separated = -np.diff(values[::-1], append=-np.inf) > _MIN_RELATIVE_GAP * norm
    return vectors.T[::-1][: np.cumprod(is_separated[:count]).sum()]


def solve_eigen_axes(
    moments: ProjectedClassMoments, problems: Sequence[Problem], n_axes: int
) -> np.ndarray:
    """Return MVSVM's axes: the leading eigenvectors of delta delta' - c S1.

    Reducing S1 bordered by delta gives a basis in which S1 is tridiagonal and delta is parallel to
    the first vector, so one reduction covers every c.
    """
    axes = np.zeros((len(problems), n_axes, moments.subspace.rank))

    def solve_class(class_index: int) -> None:
        bordered = np.pad(moments.project_scatter(class_index), (1, 0))
        bordered[0, 1:] = bordered[1:, 0] = moments.deltas[class_index]
        T = lapack.Tridiagonal(bordered)
        for index, (k, c, _) in enumerate(problems):
            if k == class_index:
                diagonal = -c * T.diagonal[1:]
                diagonal[0] += T.subdiagonal[0] ** 2
                vectors = _find_leading_eigenvectors(diagonal, -c * T.subdiagonal[1:-1], n_axes)
                if len(vectors):
                    vectors = T.apply_q(np.pad(vectors, ((0, 0), (1, 0))), transpose=False)
                    axes[index, : len(vectors)] = vectors[:, 1:]

    if moments.subspace.rank:
        thread_map(solve_class, range(len(moments.means)), moments.max_threads)
    return moments.subspace.inverse_transform(axes)


def solve_eigen_planes(classes: Sequence[Moments], problems: Sequence[Problem]) -> np.ndarray:
    """Return GEPSVM's planes: the leading generalized eigenvector of (Q'Q, P'P + ridge I).

    With Q'Q = R'R, P'P + ridge I = L L' and G = R L^-T, it is L^-T G'u for the leading eigenvector
    u of G G', whose size is the rank of Q. If the leading eigenvalue is repeated, w is 0.
    """
    width = len(classes[0].mean) + 1
    planes, complements = np.full((len(problems), width), np.nan), ComplementMoments(classes)

    def prepare_class(k: int) -> RidgeSolver:
        return partial(solve_ridge, classes[k].gram(), factorize_gram(complements[k]))

    def solve_ridge(gram: np.ndarray, R: np.ndarray, ridge: float, indices: list[int]) -> bool:
        if (L := factorize_with_ridge(gram, ridge)) is None:
            return True
        G = lapack.solve_triangular(L, R.copy())
        T = lapack.Tridiagonal(G @ G.T)
        vectors = _find_leading_eigenvectors(T.diagonal, T.subdiagonal[:-1], 1)
        if len(vectors):
            v = T.apply_q(vectors, transpose=False) @ G
            planes[indices] = lapack.solve_triangular(L, v / np.linalg.norm(v), transpose=True)
        else:
            planes[indices] = np.append(np.zeros(width - 1), 1.0)
        return True

    solve_ridge_groups(problems, prepare_class, choose_max_threads(width, width))
    return planes
