"""Shift-and-invert Lanczos: LS-SVM systems for many Cs from one Cholesky factor per fold.

In the scaling where D = I / C, let M solve the system of one shift s0 subject to 1'a = 0. The
solution for another shift s is a = M u, where (I + (s - s0) M) u = y. One Krylov space of M covers
every s, and each condition number is at most the ratio between s and s0.
"""

import numpy as np

from lssvm_bench.backend import lapack
from lssvm_bench.backend.threads import thread_map
from lssvm_bench.solvers.linalg.panels import multiply_symmetric
from lssvm_bench.solvers.lssvm.systems import (
    TARGET_RESIDUAL,
    IterativeSolution,
    Systems,
    scale_by_weights,
    verify_solution,
)

# One factor covers Cs within this ratio, in at most about 50 iterations.
_WINDOW_RATIO = 256.0
_MAX_ITER = 80


def is_in_window(Cs: np.ndarray) -> np.ndarray:
    """Return a mask of the Cs that share a factor with the largest one."""
    return Cs * _WINDOW_RATIO >= Cs.max()


def solve_by_lanczos(systems: Systems, K: np.ndarray) -> IterativeSolution:
    """Iterate until the Cs in the window converge. Smaller Cs may converge as well."""
    shifts, is_required, masks = 1 / systems.Cs, is_in_window(systems.Cs), systems.masks
    pole = np.sqrt(shifts.min() * shifts[is_required].max())
    a = np.zeros(systems.shape)

    def solve_fold(fold_index: int) -> None:
        train = np.flatnonzero(masks[fold_index])
        H = K.take(train, axis=0).take(train, axis=1) if len(train) < len(K) else K.copy()
        sqrt_weights = scale_by_weights(H, systems.weights[train])
        H[np.diag_indices(len(H))] += pole
        if lapack.factorize_cholesky(H):
            Y = systems.Y[:, train] * sqrt_weights
            solutions = _run_lanczos(H, sqrt_weights, Y, shifts - pole, is_required)
            a[:, fold_index][..., train] = solutions * sqrt_weights

    thread_map(solve_fold, range(len(systems.folds)))
    Ka = multiply_symmetric(lambda rows, span: K[rows, span], a.reshape(-1, systems.n_rows))
    return verify_solution(systems, a, Ka.reshape(a.shape))


def _run_lanczos(
    L: np.ndarray, border: np.ndarray, Y: np.ndarray, deltas: np.ndarray, is_required: np.ndarray
) -> np.ndarray:
    """Solve with `border`'a = 0 for the shifts s0 + `deltas`, given the factor L for s0.

    The result has shape (n_shifts, n_outputs, n_rows).
    """
    correction = border[None].copy()
    lapack.solve_cholesky(L, correction)
    correction /= correction @ border
    unit_border = border / np.linalg.norm(border)

    # I + delta T = L D L' gains one row per iteration, and its pivots give the residual norms.
    V, previous_V = Y - (Y @ unit_border)[:, None] * unit_border, np.zeros(Y.shape)
    beta, deltas = np.linalg.norm(V, axis=1), deltas[:, None]
    residuals, pivots = np.tile(beta, (len(deltas), 1)), np.full((len(deltas), len(Y)), np.inf)
    # The residuals are 2-norms, which overestimate the maximum norm in `TARGET_RESIDUAL`.
    tolerance = 2 * TARGET_RESIDUAL * border.min()
    history: list[tuple[np.ndarray, ...]] = []
    while len(history) < _MAX_ITER and np.abs(residuals[is_required]).max() > tolerance:
        V /= np.where(beta > 0, beta, 1)[:, None]
        lapack.solve_cholesky(L, MV := V.copy())
        MV -= (MV @ border)[:, None] * correction
        alpha = np.vecdot(MV, V)
        pivots = 1 + deltas * alpha - (deltas * beta) ** 2 / pivots
        V, previous_V = MV - alpha[:, None] * V - beta[:, None] * previous_V, V
        beta = np.linalg.norm(V, axis=1)
        multipliers = -deltas * beta / pivots
        history.append((MV, residuals / pivots, multipliers))
        residuals = residuals * multipliers
    if not history:
        return np.zeros((len(deltas), *Y.shape))

    images, coefficients, multipliers = map(np.array, zip(*history, strict=True))
    for i in range(len(history) - 2, -1, -1):
        coefficients[i] += multipliers[i] * coefficients[i + 1]
    # u combines the Lanczos vectors v, so a = M u is the same combination of their images M v.
    return (coefficients.transpose(2, 1, 0) @ images.swapaxes(0, 1)).swapaxes(0, 1)
