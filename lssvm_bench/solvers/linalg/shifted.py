"""Solvers for (S + shift I) x = v with one positive semi-definite S and many shifts."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg.lapack import dpotrs, dpttrf, dpttrs

from lssvm_bench.backend import lapack
from lssvm_bench.backend.threads import make_slices

# A tridiagonal reduction has an error of eps * trace(S) in every direction. Above this fraction of
# the shift, only Cholesky, whose error scales with each column, reproduces a single fit.
_REDUCTION_RTOL = 1e-3
# One reduction costs about as much as this many Cholesky factorizations.
_MIN_REDUCTION_SHIFTS = 5
# Up to this matrix size, call overhead dominates and a reduction saves nothing.
_MAX_UNREDUCED_SIZE = 64
# Cholesky factors are computed in batches of at most this many elements.
_MAX_BATCH_ELEMENTS = 2**20


class CholeskyShifts:
    """One Cholesky factor per shift. Row i of each argument V belongs to shift i."""

    def __init__(self, S: np.ndarray, shifts: np.ndarray) -> None:
        self.shifts, self._S = shifts, S
        self._factors = np.repeat(S[None], len(shifts), axis=0)
        self._factors.reshape(len(shifts), -1)[:, :: len(S) + 1] += shifts[:, None]
        self.is_factorized = np.array(list(map(lapack.factorize_cholesky, self._factors)))

    def transform(self, V: np.ndarray) -> np.ndarray:
        """Convert rows to the orthonormal basis used by `solve` and `compute_quadratic_form`."""
        return V

    def inverse_transform(self, V: np.ndarray) -> np.ndarray:
        return V

    def solve(self, V: np.ndarray) -> np.ndarray:
        """Return (S + shift I)^-1 v, or zeros where `is_factorized` is False."""
        solutions = np.zeros(V.shape)
        for i in np.flatnonzero(self.is_factorized):
            solutions[i] = dpotrs(self._factors[i].T, V[i])[0]
        return solutions

    def compute_quadratic_form(self, V: np.ndarray) -> np.ndarray:
        """Return v'(S + shift I) v."""
        return np.vecdot(V @ self._S + self.shifts[:, None] * V, V)


class TridiagonalShifts:
    """One tridiagonal reduction of S, then O(m) per shift. Same interface as `CholeskyShifts`."""

    def __init__(self, reduction: lapack.Tridiagonal, shifts: np.ndarray) -> None:
        self.shifts, self._reduction = shifts, reduction
        self._diagonals = reduction.diagonal + shifts[:, None]
        # The subdiagonal ends in a zero, so all shifts form one block-diagonal system.
        subdiagonal = np.tile(reduction.subdiagonal, len(shifts))[:-1]
        self._pivots, self._multipliers, info = dpttrf(self._diagonals.ravel(), subdiagonal)
        self.is_factorized = np.full(len(shifts), info == 0)

    def transform(self, V: np.ndarray) -> np.ndarray:
        return self._reduction.apply_q(V, transpose=True)

    def inverse_transform(self, V: np.ndarray) -> np.ndarray:
        return self._reduction.apply_q(V, transpose=False)

    def solve(self, V: np.ndarray) -> np.ndarray:
        if not self.is_factorized.all():
            return np.zeros(V.shape)
        return dpttrs(self._pivots, self._multipliers, V.ravel())[0].reshape(V.shape)

    def compute_quadratic_form(self, V: np.ndarray) -> np.ndarray:
        off_diagonal = (V[:, 1:] * V[:, :-1]) @ self._reduction.subdiagonal[:-1]
        return np.vecdot(self._diagonals * V, V) + 2 * off_diagonal

    def get_bidiagonal_factors(self) -> tuple[np.ndarray, np.ndarray]:
        """Return diag(D) and L[i, i - 1] (zero for i = 0) of each T + shift I = L D L'."""
        shape = self._diagonals.shape
        return self._pivots.reshape(shape), np.append(0.0, self._multipliers).reshape(shape)


class WoodburyShifts:
    """S = diag(eigenvalues) + U' diag(weights) U in the basis of the columns of `eigenvectors`.

    Woodbury's identity leaves one system of size len(U) per shift. Same interface as
    `CholeskyShifts`.
    """

    def __init__(
        self,
        eigenvalues: np.ndarray,
        eigenvectors: np.ndarray,
        U: np.ndarray,
        weights: np.ndarray,
        shifts: np.ndarray,
    ) -> None:
        self.shifts, self.is_factorized = shifts, np.full(len(shifts), True)
        self._eigenvectors, self._U, self._weights = eigenvectors, U, weights
        self._diagonals = eigenvalues + shifts[:, None]
        projected_inverses = U / self._diagonals[:, None] @ U.T
        self._capacitances = np.eye(len(U)) + weights[:, None] * projected_inverses

    def transform(self, V: np.ndarray) -> np.ndarray:
        return V @ self._eigenvectors

    def inverse_transform(self, V: np.ndarray) -> np.ndarray:
        return V @ self._eigenvectors.T

    def solve(self, V: np.ndarray) -> np.ndarray:
        projections = self._weights * (V / self._diagonals @ self._U.T)
        coefficients = np.linalg.solve(self._capacitances, projections[..., None])[..., 0]
        return (V - coefficients @ self._U) / self._diagonals

    def compute_quadratic_form(self, V: np.ndarray) -> np.ndarray:
        return np.vecdot(self._diagonals * V, V) + (V @ self._U.T) ** 2 @ self._weights


type ShiftedSolver = CholeskyShifts | TridiagonalShifts | WoodburyShifts


def is_reducible(S: np.ndarray, shifts: np.ndarray, rtol: float = _REDUCTION_RTOL) -> np.ndarray:
    """Return a mask of the shifts for which reducing S is accurate and faster than Cholesky."""
    is_accurate = lapack.EPS * np.trace(S) <= rtol * shifts
    is_faster = is_accurate.sum() >= _MIN_REDUCTION_SHIFTS and len(S) > _MAX_UNREDUCED_SIZE
    return is_accurate & is_faster


def iter_shifted_solvers(
    S: np.ndarray, shifts: np.ndarray
) -> Iterator[tuple[np.ndarray, ShiftedSolver]]:
    """Yield (indices into `shifts`, solver) pairs that cover all shifts. May overwrite S."""
    mask = is_reducible(S, shifts)
    if mask.any():
        reduction = lapack.Tridiagonal(S if mask.all() else S.copy())
        yield np.flatnonzero(mask), TridiagonalShifts(reduction, shifts[mask])
    remaining = np.flatnonzero(~mask)
    for batch in make_slices(len(remaining), _MAX_BATCH_ELEMENTS // max(S.size, 1)):
        yield remaining[batch], CholeskyShifts(S, shifts[remaining[batch]])


def apply_inverses(solver: ShiftedSolver, V: np.ndarray) -> np.ndarray:
    """Solve for every shift and row of V: shape (n_shifts, *V.shape), NaN for a failed shift."""
    repeats = len(solver.shifts), 1
    X = np.stack([solver.solve(np.tile(v, repeats)) for v in solver.transform(V)], axis=1)
    X = solver.inverse_transform(X.reshape(-1, V.shape[1])).reshape(X.shape)
    X[~solver.is_factorized] = np.nan
    return X


def solve_shifted(S: np.ndarray, shifts: np.ndarray, V: np.ndarray) -> np.ndarray:
    """Return (S + shift I)^-1 v for every shift and row v of V, as in `apply_inverses`."""
    solutions = np.empty((len(shifts), *V.shape))
    if V.size:
        for indices, solver in iter_shifted_solvers(S.copy(), shifts):
            solutions[indices] = apply_inverses(solver, V)
    return solutions
