"""Preconditioned conjugate gradients for LS-SVM systems, with one product with K per iteration.

With K ~ F'F and d the diagonal of K - F'F, the preconditioner is P = F'F + diag(d) + D on a fold's
training rows. Every iteration preserves 1'a = 0, so the bias needs no separate solve.
"""

from collections.abc import Sequence

import numpy as np

from lssvm_bench.backend import lapack
from lssvm_bench.backend.threads import get_thread_count, make_slices, thread_map
from lssvm_bench.solvers.linalg.low_rank import CHUNK_COLUMNS, LowRankFactor
from lssvm_bench.solvers.linalg.panels import Tiles, multiply_symmetric
from lssvm_bench.solvers.lssvm.systems import (
    MAX_RESIDUAL,
    TARGET_RESIDUAL,
    IterativeSolution,
    Systems,
    verify_solution,
)

# Iterations in float32 reduce a residual by this factor before a restart in float64.
_FLOAT32_RESTART_RTOL = 1e-4


class _Preconditioner:
    """P^-1 for each (C, fold) pair, by Woodbury's identity. The folds must be disjoint."""

    def __init__(self, systems: Systems, factor: LowRankFactor, stages: Sequence[int]) -> None:
        ranks, residuals = zip(*(factor.stages[stage] for stage in stages), strict=True)
        self._F, masks = factor.F[: max(ranks)], systems.masks
        inverse_diagonals = 1 / (np.array(residuals) + systems.ridges)
        row_groups = [*systems.folds, np.flatnonzero(masks.all(axis=0))]
        self._capacitances = []
        for rank, scales in zip(ranks, np.sqrt(inverse_diagonals), strict=True):
            *grams, total = (_compute_gram(self._F[:rank], scales, rows) for rows in row_groups)
            total[np.diag_indices(rank)] += 1
            for gram in grams:
                total += gram
            self._capacitances += [np.subtract(total, gram, out=gram) for gram in grams]
        self.is_factorized = all(thread_map(lapack.factorize_cholesky, self._capacitances))
        self._scales = (inverse_diagonals[:, None] * masks).reshape(-1, systems.n_rows)
        for_ones = self._apply_inverse(np.ones(self._scales.shape), np.arange(len(self._scales)))
        self._corrections = for_ones / for_ones.sum(axis=1, keepdims=True)

    def __call__(self, R: np.ndarray, pair_indices: np.ndarray) -> np.ndarray:
        """Return P^-1 (r - t 1) for each row r of R, with t chosen so that it sums to 0.

        `pair_indices` gives the (C, fold) pair of each row, and must be sorted.
        """
        Z = self._apply_inverse(R, pair_indices)
        Z -= Z.sum(axis=1, keepdims=True) * self._corrections[pair_indices]
        return Z

    def _apply_inverse(self, R: np.ndarray, pair_indices: np.ndarray) -> np.ndarray:
        unique_pairs, starts = np.unique(pair_indices, return_index=True)
        factors = [self._capacitances[pair] for pair in unique_pairs]
        F = self._F[: max(map(len, factors))]
        scales, spans = self._scales[pair_indices], _split_among_threads(R.shape[1])
        Z = R * scales
        T = np.sum(thread_map(lambda span: Z[:, span] @ F[:, span].T, spans), axis=0)
        for L, rows in zip(factors, np.split(T, starts[1:]), strict=True):
            lapack.solve_cholesky(L, rows[:, : len(L)])
            rows[:, len(L) :] = 0

        def subtract_correction(span: slice) -> None:
            Z[:, span] -= scales[:, span] * (T @ F[:, span])

        thread_map(subtract_correction, spans)
        return Z


def _split_among_threads(length: int) -> list[slice]:
    """Return one slice per thread, or fewer if they would be too short to justify a thread."""
    return make_slices(length, max(-(-length // get_thread_count()), 2 * CHUNK_COLUMNS))


def _compute_gram(F: np.ndarray, scales: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Return the lower triangle of B B' for B = (F * scales)[:, indices]."""

    def sum_span(span: slice) -> np.ndarray:
        gram, span_indices = np.zeros((len(F), len(F))), indices[span]
        for chunk in make_slices(len(span_indices), CHUNK_COLUMNS):
            B = F.take(span_indices[chunk], axis=1)
            B *= scales[span_indices[chunk]]
            lapack.add_gram(gram, B, of_rows=True)
        return gram

    total, *others = thread_map(sum_span, _split_among_threads(len(indices)) or [slice(0)])
    for gram in others:
        total += gram
    return total


@np.errstate(all="ignore")  # an overflowing or indefinite kernel gives NaN, which never converges
def solve_by_conjugate_gradient(
    systems: Systems,
    factor: LowRankFactor,
    stages: Sequence[int],
    tiles: Tiles,
    tiles32: Tiles | None,
    max_iter: int,
) -> IterativeSolution:
    """Run at most `max_iter` iterations, at O(n^2) per iteration and unconverged system.

    The i-th C is preconditioned with `factor` at `stages[i]`; a small C needs only a low rank.
    If float32 `tiles32` are given, the float64 `tiles` only recompute the residuals at restarts.
    """
    shape, precondition = systems.shape, _Preconditioner(systems, factor, stages)
    masks, ridges, Y = (
        np.broadcast_to(array, shape).reshape(-1, systems.n_rows)
        for array in (systems.masks[:, None], systems.ridges[:, None, None], systems.Y)
    )
    mean_weights = masks / masks.sum(axis=1, keepdims=True)
    pair_indices = np.arange(len(Y)) // shape[2]
    a, Ka = np.zeros((2, *Y.shape))
    previous_norms, n_iter = np.full(len(Y), np.inf), 0

    def center_residuals(R: np.ndarray, indices: np.ndarray | slice) -> np.ndarray:
        """Subtract the mean, which the bias absorbs, and zero the held-out rows, in place."""
        R -= np.vecdot(R, mean_weights[indices])[:, None]
        R *= masks[indices]
        return R

    def multiply_kernel(P: np.ndarray) -> np.ndarray:
        if tiles32 is None:
            return multiply_symmetric(tiles, P)
        scales = np.abs(P).max(axis=1, keepdims=True)  # prevents underflow in float32
        return scales * multiply_symmetric(tiles32, (P / scales).astype(np.float32))

    while precondition.is_factorized and n_iter < max_iter:
        R = center_residuals(Y - Ka - ridges * a, slice(None))
        norms = np.abs(R).max(axis=1)
        is_unconverged = norms >= MAX_RESIDUAL
        if (is_unconverged & ~(norms < previous_norms / 2)).any():
            if tiles32 is None:
                break  # stalled by round-off or an indefinite kernel
            tiles32 = None
        restarted = active = np.flatnonzero(is_unconverged)
        if not len(active):
            break
        previous_norms, R = norms, R[active]
        P, previous_rho = np.zeros(R.shape), np.ones(len(R))
        rtol = 0 if tiles32 is None else _FLOAT32_RESTART_RTOL
        tolerances = np.maximum(norms * rtol, TARGET_RESIDUAL)
        while len(active) and n_iter < max_iter:
            n_iter += 1
            Z = precondition(R, pair_indices[active])
            rho = np.vecdot(R, Z)
            P = Z + (rho / previous_rho)[:, None] * P
            Q = center_residuals(multiply_kernel(P) + ridges[active] * P, active)
            step_sizes = (rho / np.vecdot(P, Q))[:, None]
            a[active] += step_sizes * P
            R -= step_sizes * Q
            is_active = np.abs(R).max(axis=1) > tolerances[active]
            active, R, P, previous_rho = (array[is_active] for array in (active, R, P, rho))
        Ka[restarted] = multiply_symmetric(tiles, a[restarted])
    return verify_solution(systems, a.reshape(shape), Ka.reshape(shape))
