"""Ridge regression on +-1 targets from class moments: the primal and the reduced LS-SVM."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from lssvm_bench.backend import lapack
from lssvm_bench.solvers.kernels import KernelColumns
from lssvm_bench.solvers.linalg.shifted import solve_shifted
from lssvm_bench.solvers.linalg.subspace import Subspace
from lssvm_bench.solvers.moments import Moments, pool_moments
from lssvm_bench.solvers.readout import make_class_targets

# Whitening the normal equations amplifies their round-off by |K_ZZ^-1|. If that may exceed this
# fraction of the ridge, the features are whitened before they are summed, at twice the cost.
_MAX_WHITENING_ERROR = 1e-4
# A center whose Schur complement is below this fraction of its diagonal is linearly dependent.
_DEPENDENCE_RTOL = 1e-11


@dataclass(frozen=True)
class NormalEquations:
    """Centered least squares: `scatter` w = `products`, and b = `target_mean` - `mean`'w."""

    scatter: np.ndarray
    products: np.ndarray
    mean: np.ndarray
    target_mean: np.ndarray

    @classmethod
    def from_moments(cls, classes: Sequence[Moments], class_weights: np.ndarray) -> Self:
        classes = list(map(Moments.scale_weights, classes, class_weights, strict=True))
        total = pool_moments(classes)
        targets = make_class_targets(len(classes)) * [moments.count for moments in classes]
        products = targets @ (np.array([moments.mean for moments in classes]) - total.mean)
        return cls(total.scatter, products, total.mean, targets.sum(axis=1) / total.count)

    def take_features(self, indices: np.ndarray) -> NormalEquations:
        scatter = self.scatter.take(indices, axis=0).take(indices, axis=1)
        products = self.products[:, indices]
        return NormalEquations(scatter, products, self.mean[indices], self.target_mean)

    def solve(
        self, Cs: np.ndarray, subspace: Subspace | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return w (n_Cs, n_outputs, m) and b for the penalty |w|^2 / C; NaN on failure."""
        if subspace is None:
            w = solve_shifted(self.scatter, 1 / Cs, self.products)
        else:
            S, V = subspace.restrict_matrix(self.scatter), subspace.transform(self.products)
            w = subspace.inverse_transform(solve_shifted(S, 1 / Cs, V))
        return w, self.target_mean - w @ self.mean


class WhitenedFeatures:
    """The feature map L^-1 k(Z, x) with K_ZZ = L L', in which the penalty a'K_ZZ a is |w|^2.

    Linearly dependent centers, such as duplicates, are dropped.
    """

    def __init__(self, columns: KernelColumns) -> None:
        K = columns.compute_gram()
        self._max_diagonal = float(K.diagonal().max())
        if not np.isfinite(self._max_diagonal):
            raise np.linalg.LinAlgError("The kernel matrix overflows float64. Scale the features.")
        L, order = lapack.factorize_pivoted_cholesky(K, len(K) * lapack.EPS * self._max_diagonal)
        self.width, self._n_centers = L.shape[1], columns.width
        self._pivots, self._L = order[: self.width], L[: self.width]
        self._columns = columns.take_centers(self._pivots)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return lapack.solve_triangular(self._L, self._columns(X))

    def can_whiten_equations(self, total_weight: float, C: float) -> bool:
        """Return whether `whiten_equations` is accurate for this total row weight and `C`."""
        round_off = lapack.EPS * total_weight * self._max_diagonal**2 * np.sqrt(self.width)
        return bool(round_off * C * lapack.estimate_inverse_norm(self._L) <= _MAX_WHITENING_ERROR)

    def whiten_equations(self, equations: NormalEquations) -> NormalEquations:
        """Convert the normal equations of k(x, Z) to those of the whitened features."""

        def whiten_rows(V: np.ndarray) -> np.ndarray:
            return lapack.solve_triangular(self._L, V.take(self._pivots, axis=1))

        scatter = whiten_rows(np.ascontiguousarray(whiten_rows(equations.scatter).T))
        products, mean = whiten_rows(equations.products), whiten_rows(equations.mean[None])[0]
        return NormalEquations(scatter, products, mean, equations.target_mean)

    def to_dual_coef(self, w: np.ndarray) -> np.ndarray:
        """Convert w (n_Cs, n_outputs, width) to the coefficients a of all centers."""
        rows = np.array(w.reshape(w.shape[0] * w.shape[1], self.width))
        a = np.zeros((len(rows), self._n_centers))
        a[:, self._pivots] = lapack.solve_triangular(self._L, rows, transpose=True)
        return a.reshape(*w.shape[:-1], self._n_centers)


def select_forward(
    equations: NormalEquations, K: np.ndarray, C: float, n_centers: int
) -> np.ndarray:
    """Select `n_centers` indices greedily, each giving the largest decrease in the objective.

    This is a Cholesky factorization of scatter + K / C that pivots on the decrease, in
    O(len(K) n_centers^2) time.
    """
    A = equations.scatter + K / C
    residual, schur_diagonal = equations.products.copy(), A.diagonal().copy()
    tolerances = _DEPENDENCE_RTOL * schur_diagonal
    factor, selected = np.empty((n_centers, len(A))), []
    for step in range(n_centers):
        eligible = np.flatnonzero(schur_diagonal > tolerances)
        if not eligible.size:
            break
        decreases = (residual[:, eligible] ** 2).sum(axis=0) / schur_diagonal[eligible]
        best = eligible[np.argmax(decreases)]
        pivot = np.sqrt(schur_diagonal[best])
        column = factor[step] = (A[best] - factor[:step, best] @ factor[:step]) / pivot
        residual -= np.outer(residual[:, best] / pivot, column)
        schur_diagonal -= column**2
        schur_diagonal[best] = 0
        selected.append(best)
    # If only dependent centers remain, they follow in index order.
    unselected = np.setdiff1d(np.arange(len(A)), selected)
    return np.append(selected, unselected)[:n_centers].astype(np.intp)
