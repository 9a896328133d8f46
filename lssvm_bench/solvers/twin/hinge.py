"""The whitened hinge or pinball problem, solved along a path of increasing c.

    min |v|^2 / 2 + c sum(weights max(u, -tau u))    for u = 1 - G v

Its dual is max sum(a) - |G'a|^2 / 2 with -tau c weights <= a <= c weights, and v = G'a. Given the
active set (which a are at their lower bound, free, or at their upper bound), one linear system
remains. Block pivoting corrects the active set, with a warm start from the previous c.

Plain block pivoting cycles if G G' is ill-conditioned. The loss is therefore smoothed over a band
of slacks, which adds to the diagonal of G G', and the band shrinks to zero as the active set
stabilizes. If it does not stabilize, the interior-point solver is the fallback.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dpotrs

from lssvm_bench.backend import lapack
from lssvm_bench.solvers.twin.interior_point import solve_interior_point

# An entry of the active set equals the sign that the row's slack u must have.
_LOWER, _FREE, _UPPER = -1, 0, 1
# The tolerance on a slack of the wrong sign. It is absolute because the margin is 1.
_SLACK_TOLERANCE = 1e-9
# A relative increase of the free rows' diagonal, so that dependent rows can be factorized.
_JITTER = 1e-13
# The smoothing band: its initial width, decay factor, and the width below which it may become 0.
_INITIAL_BAND, _BAND_DECAY, _MIN_BAND = 0.1, 0.2, 1e-3
# The band shrinks when at most this fraction of the free rows changes state.
_MAX_CHANGED_FRACTION = 0.3
# Pivot limits: before the interior-point fallback, and when polishing its solution.
_MAX_PIVOTS, _MAX_POLISHING_PIVOTS = 40, 4

#: The minimizer v and its active set.
type _Optimum = tuple[np.ndarray, np.ndarray]


class HingePath:
    """A warm-started solver for increasing c. `converged` is whether all solves were optimal."""

    def __init__(self, G: np.ndarray, weights: np.ndarray, tau: float) -> None:
        self._G, self._weights, self._tau = G, weights, tau
        self._H = G @ G.T if len(G) <= G.shape[1] else None
        # Both are keyed by the size of the deflation basis. A zero-loss entry is (basis, v).
        self._active_sets: dict[int, np.ndarray] = {}
        self._zero_loss: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        self._pivoting_succeeded = True
        self.converged = True

    def solve(self, c: float, deflation_basis: np.ndarray | None = None) -> np.ndarray:
        """Return the minimizer v that is orthogonal to the orthonormal rows `deflation_basis`."""
        basis = np.zeros((0, self._G.shape[1])) if deflation_basis is None else deflation_basis
        depth, upper = len(basis), c * self._weights
        if not len(upper):
            return np.zeros(self._G.shape[1])
        if depth in self._zero_loss and np.array_equal(basis, self._zero_loss[depth][0]):
            # The loss is zero at this solution, so it is also optimal for every larger c.
            return self._zero_loss[depth][1].copy()
        dual = _DualProblem(*self._deflate_matrices(basis), -self._tau * upper, upper)
        # For small c every slack is positive, so the cold start is the upper bound.
        active_set = self._active_sets.get(depth, np.full(len(upper), _UPPER))
        optimum = dual.run_pivoting(active_set, 1)
        # With more rows than features, a pivot costs nearly an interior-point iteration, so
        # pivoting is tried only with a warm start and only if it has not failed before.
        is_promising = depth in self._active_sets and self._pivoting_succeeded
        if not optimum and (dual.H is not None or is_promising):
            optimum = dual.run_pivoting(active_set, _MAX_PIVOTS, _INITIAL_BAND)
            self._pivoting_succeeded = bool(optimum)
        v, self._active_sets[depth] = optimum or self._run_interior_point(dual)
        u = 1 - dual.G @ v
        if np.maximum(u, -self._tau * u).max() <= _SLACK_TOLERANCE:
            self._zero_loss[depth] = basis, v.copy()
        return v

    def _deflate_matrices(self, basis: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """Return G and G G' with the rows of G projected onto the complement of `basis`."""
        if not len(basis):
            return self._G, self._H
        G, H, projections = self._G.copy(), None, self._G @ basis.T
        lapack.subtract_product(G, projections, np.ascontiguousarray(basis.T))
        if self._H is not None:
            lapack.subtract_product(H := self._H.copy(), projections, projections)
        return G, H

    def _run_interior_point(self, dual: _DualProblem) -> _Optimum:
        v, converged, a = solve_interior_point(dual.G, dual.upper, self._tau, dual.H)
        # Infer the active set of this nearly optimal point from its dual variables and slacks.
        u, fraction = 1 - dual.G @ v, (a - dual.lower) / (dual.upper - dual.lower)
        active_set = np.where(u > 1 - fraction, _UPPER, np.where(-u > fraction, _LOWER, _FREE))
        if optimum := dual.run_pivoting(active_set, _MAX_POLISHING_PIVOTS):
            return optimum
        self.converged &= converged
        return v, active_set


@dataclass(frozen=True)
class _DualProblem:
    """The dual for one c. H is G G', or None if that is larger than G."""

    G: np.ndarray
    H: np.ndarray | None
    lower: np.ndarray
    upper: np.ndarray

    def _compute_slacks(self, a: np.ndarray) -> np.ndarray:
        if self.H is None:
            return 1 - self.G @ (a @ self.G)
        support = a.nonzero()[0]
        return 1 - (a[support] @ self.H[support] if 4 * len(support) < len(a) else self.H @ a)

    def run_pivoting(
        self, initial_set: np.ndarray, max_pivots: int, band: float = 0.0
    ) -> _Optimum | None:
        """Return the optimum, or None if it is not reached within `max_pivots` block pivots."""
        active_set, width = initial_set.copy(), self.G.shape[1]
        for _ in range(max_pivots):
            free = (active_set == _FREE).nonzero()[0]
            a = np.where(active_set == _UPPER, self.upper, self.lower)
            a[free] = 0
            u, smoothing = self._compute_slacks(a), band / (self.upper - self.lower)
            L = np.zeros((0, 0))
            if len(free):
                if (solution := self._solve_free_rows(free, u[free], smoothing[free])) is None:
                    return None
                a[free], decrease, L = solution
                u -= decrease
            u -= smoothing * a
            below, above = free[a[free] < self.lower[free]], free[a[free] > self.upper[free]]
            entering = (active_set * u < -_SLACK_TOLERANCE).nonzero()[0]
            n_changed = len(below) + len(above) + len(entering)
            if not n_changed and not band:
                return self._verify_optimum(a, active_set, free, L)
            active_set[below], active_set[above], active_set[entering] = _LOWER, _UPPER, _FREE
            if n_changed <= max(2, _MAX_CHANGED_FRACTION * len(free)):
                is_final = not len(free) or (band < _MIN_BAND and len(free) <= width)
                band = 0.0 if is_final else band * _BAND_DECAY
        return None

    def _solve_free_rows(
        self, free: np.ndarray, u: np.ndarray, smoothing: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
        """Return a[free] for the slacks u, the decrease of all slacks, and the Cholesky factor."""
        G, H = self.G, self.H
        rows = (G if H is None else H).take(free, axis=0)
        if len(free) > G.shape[1]:
            if not smoothing.all():
                return None  # singular: more rows on the margin than dimensions
            L = np.eye(G.shape[1])
            lapack.add_gram(L, rows / np.sqrt(smoothing)[:, None])
            if not lapack.factorize_cholesky(L):
                return None
            decrease = G @ dpotrs(L.T, (u / smoothing) @ rows)[0]
            return (u - decrease[free]) / smoothing, decrease, L
        L = rows @ rows.T if H is None else rows.take(free, axis=1)
        L.flat[:: len(free) + 1] = L.diagonal() * (1 + _JITTER) + smoothing
        if not lapack.factorize_cholesky(L):
            return None
        a = dpotrs(L.T, u)[0]
        return a, G @ (a @ rows) if H is None else a @ rows, L

    def _verify_optimum(
        self, a: np.ndarray, active_set: np.ndarray, free: np.ndarray, L: np.ndarray
    ) -> _Optimum | None:
        """Refine v against G, which is better conditioned than H, and check the KKT conditions."""
        v, rows = a @ self.G, self.G[free]
        if len(free):
            step = dpotrs(L.T, 1 - rows @ v)[0]
            a[free] += step
            v += step @ rows
        u = 1 - self.G @ v
        slack_error = np.where(active_set == _FREE, np.abs(u), -active_set * u).max()
        bound_error = (np.maximum(self.lower - a, a - self.upper) / self.upper).max()
        return (v, active_set) if max(slack_error, bound_error) <= 10 * _SLACK_TOLERANCE else None
