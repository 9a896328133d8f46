"""Coordinates in the range of a scatter matrix.

Exact solutions lie in that range. Round-off adds null-space components, and each solve with a
small ridge amplifies them until they dominate the later projection axes.
"""

import numpy as np
from scipy.linalg import qr

from lssvm_bench.backend import lapack

# Accumulating a scatter matrix leaves errors of at most a few hundred eps times its diagonal.
_RANK_RTOL = 1e-13


def _factorize_correlations(S: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the non-constant columns, their scales, and the pivoted factor of their correlations.

    Without scaling to a unit diagonal, one large column would dominate the rank tolerance.
    """
    columns = np.flatnonzero(np.diag(S) > 0)
    if not columns.size:
        return columns, np.zeros(0), np.zeros((0, 0))
    scales = np.sqrt(np.diag(S)[columns])
    correlations = _take_submatrix(S, columns) / scales
    correlations /= scales[:, None]
    tolerance = _RANK_RTOL + len(columns) * lapack.EPS
    L, order = lapack.factorize_pivoted_cholesky(correlations, tolerance)
    return columns[order], scales[order], L


def _take_submatrix(S: np.ndarray, indices: np.ndarray) -> np.ndarray:
    is_complete = np.array_equal(indices, np.arange(len(S)))
    return S if is_complete else S.take(indices, axis=0).take(indices, axis=1)


def factorize_scatter(S: np.ndarray) -> np.ndarray:
    """Return R of shape (rank, m) with R'R = S."""
    columns, scales, L = _factorize_correlations(S)
    R = np.zeros((L.shape[1], len(S)))
    R[:, columns] = L.T * scales
    return R


def compute_row_basis(X: np.ndarray) -> np.ndarray:
    """Return an orthonormal basis (at least one row) of the row space of a wide X. Overwrites X."""
    Q, R, _ = qr(X.T, overwrite_a=True, mode="economic", pivoting=True)
    pivots = np.abs(R.diagonal())
    return Q.T[: max(np.count_nonzero(pivots > _RANK_RTOL * pivots[0]), 1)]


class Subspace:
    """An orthonormal basis of the range of S, stored as Householder reflectors."""

    def __init__(self, S: np.ndarray) -> None:
        columns, scales, L = _factorize_correlations(S)
        self.width, self.rank = len(S), L.shape[1]
        self._columns, self._range = np.sort(columns), slice(None)
        self._reflectors: lapack.Reflectors | None = None
        rank, nullity = self.rank, len(columns) - self.rank
        if nullity == 0:
            return
        if nullity <= rank:
            # With the dependent columns first, the reflectors leave unrelated columns unchanged.
            columns = np.roll(columns, nullity)
            combinations = lapack.solve_triangular(L[:rank], L[rank:], transpose=True)
            basis = np.hstack([np.eye(nullity), -combinations]) / np.roll(scales, nullity)
            self._range = slice(nullity, None)
        else:
            basis = L.T * scales
            self._range = slice(rank)
        self._columns = columns
        self._reflectors = lapack.Reflectors(np.ascontiguousarray(basis))

    def _rotate_rows(self, V: np.ndarray) -> np.ndarray:
        if self._reflectors is not None:
            V = self._reflectors.apply_q(np.ascontiguousarray(V), transpose=True)
        return V[:, self._range]

    def transform(self, V: np.ndarray) -> np.ndarray:
        """Return the coordinates of the rows of V, shape (len(V), rank)."""
        return np.ascontiguousarray(self._rotate_rows(V.take(self._columns, axis=1)))

    def restrict_matrix(self, S: np.ndarray) -> np.ndarray:
        """Return the symmetric matrix S in this basis, shape (rank, rank)."""
        S = _take_submatrix(S, self._columns)
        if self._reflectors is None:
            return S
        return np.ascontiguousarray(self._rotate_rows(self._rotate_rows(S).T))

    def inverse_transform(self, V: np.ndarray) -> np.ndarray:
        """Return the vectors (..., width) that have the coordinates V (..., rank)."""
        shape = V.shape[:-1]
        rows = np.zeros((int(np.prod(shape)), len(self._columns)))
        rows[:, self._range] = V.reshape(len(rows), self.rank)
        if self._reflectors is not None:
            self._reflectors.apply_q(rows, transpose=False)
        vectors = np.zeros((len(rows), self.width))
        vectors[:, self._columns] = rows
        return vectors.reshape(*shape, self.width)
