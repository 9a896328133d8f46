"""The dual LS-SVM systems [K + D, 1; 1', 0] [a; b] = [y; 0], where D = diag(1 / (C w))."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lssvm_bench.solvers.kernels import KernelColumns

#: The iterative solvers stop at this maximum norm of y - (K + D) a - b, for targets of +-1.
TARGET_RESIDUAL = 1e-10
#: A solution is accepted only if its residual, recomputed in float64, is below this.
MAX_RESIDUAL = 1e-9


def scale_by_weights(K: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Overwrite K with W^1/2 K W^1/2, which turns D into I / C. Return the diagonal of W^1/2."""
    sqrt_weights = np.sqrt(weights)
    if (sqrt_weights != 1).any():
        K *= sqrt_weights
        K *= sqrt_weights[:, None]
    return sqrt_weights


@dataclass(frozen=True)
class Systems:
    """The systems of one kernel: one per C, held-out fold and output."""

    columns: KernelColumns
    #: Targets of +-1, shape (n_outputs, n_rows).
    Y: np.ndarray
    Cs: np.ndarray
    weights: np.ndarray
    #: The held-out row indices of each fold. The default trains on all rows.
    folds: Sequence[np.ndarray] = (np.empty(0, dtype=np.intp),)

    @property
    def n_rows(self) -> int:
        return self.Y.shape[1]

    @property
    def shape(self) -> tuple[int, int, int, int]:
        """(n_Cs, n_folds, n_outputs, n_rows): the shape of a, which is 0 on held-out rows."""
        return len(self.Cs), len(self.folds), len(self.Y), self.n_rows

    @property
    def ridges(self) -> np.ndarray:
        """The diagonals of D, shape (n_Cs, n_rows)."""
        return 1 / (self.Cs[:, None] * self.weights)

    @property
    def masks(self) -> np.ndarray:
        """1 on the training rows of each fold and 0 elsewhere, shape (n_folds, n_rows)."""
        masks = np.ones((len(self.folds), self.n_rows))
        for mask, fold in zip(masks, self.folds, strict=True):
            mask[fold] = 0
        return masks

    def shuffle_rows(self) -> tuple[Systems, np.ndarray]:
        """Return the systems in a fixed random row order, and the new index of each row.

        If the rows are sorted by class, the partial sums of K a grow large before they cancel,
        and their round-off can exceed `MAX_RESIDUAL`.
        """
        order = np.random.default_rng(0).permutation(self.n_rows)
        inverse = np.argsort(order)
        columns, folds = self.columns.take_centers(order), [inverse[fold] for fold in self.folds]
        return Systems(columns, self.Y[:, order], self.Cs, self.weights[order], folds), inverse

    def take_Cs(self, indices: np.ndarray) -> Systems:
        return replace(self, Cs=self.Cs[indices])


@dataclass(frozen=True)
class IterativeSolution:
    """The result of an iterative solver for `Systems`."""

    #: The dual coefficients, and the outputs K a + b on all rows. Both have `Systems.shape`.
    a: np.ndarray
    outputs: np.ndarray
    #: The biases, shape (n_Cs, n_folds, n_outputs).
    b: np.ndarray
    #: For each C, whether all its residuals are below `MAX_RESIDUAL`.
    converged: np.ndarray


def verify_solution(systems: Systems, a: np.ndarray, Ka: np.ndarray) -> IterativeSolution:
    """Compute the biases and check the residuals of `a`, given the float64 product `Ka`."""
    masks = systems.masks[:, None]
    errors = masks * (systems.Y - Ka - systems.ridges[:, None, None] * a)
    b = errors.sum(axis=-1) / masks.sum(axis=-1)
    residuals = np.abs(errors - masks * b[..., None]).max(axis=(1, 2, 3))
    # The residual of the constraint 1'a = 0 is relative to the magnitude of a.
    violations = (np.abs(a.sum(axis=-1)) / (1 + np.abs(a).max(axis=-1))).max(axis=(1, 2))
    converged = np.maximum(residuals, violations) < MAX_RESIDUAL
    return IterativeSolution(a, Ka + b[..., None], b, converged)
