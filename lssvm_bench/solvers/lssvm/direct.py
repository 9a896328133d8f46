"""Direct LS-SVM solvers. They factorize the kernel matrix, in O(n^3) time for any data."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from lssvm_bench.backend import lapack
from lssvm_bench.solvers.linalg.panels import solve_kernel_system
from lssvm_bench.solvers.linalg.shifted import TridiagonalShifts, apply_inverses, is_reducible
from lssvm_bench.solvers.lssvm.systems import Systems, scale_by_weights

# Outputs from an inverse or a reduction of K have an error of up to eps * C * trace(W K).
_MAX_PATH_ERROR = 1e-6
# Rows of a bidiagonal solve per matrix product.
_CHUNK_ROWS = 16

#: For each shift whose H = K + shift I is positive definite: its index, H^-1 V, and the lower
#: triangle of (H^-1)_FF for each fold F.
type _Inverses = Iterator[tuple[int, np.ndarray, Iterator[np.ndarray]]]


def is_well_conditioned(systems: Systems, K: np.ndarray) -> np.ndarray:
    """Return a mask of the Cs for which an explicit inverse or a reduction of K is accurate."""
    return lapack.EPS * (K.diagonal() @ systems.weights) * systems.Cs <= _MAX_PATH_ERROR


def _eliminate_bias(solutions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a and b from `solutions` = H^-1 [1; Y], of shape (..., 1 + n_outputs, n_rows)."""
    for_ones, for_targets = solutions[..., :1, :], solutions[..., 1:, :]
    b = for_targets.sum(axis=-1) / for_ones.sum(axis=-1)
    return for_targets - b[..., None] * for_ones, b


def solve_by_cholesky(systems: Systems) -> tuple[np.ndarray, np.ndarray]:
    """Return a (1, n_outputs, n_rows) and b (1, n_outputs) for a single C; NaN on failure."""
    V = np.vstack([np.ones(systems.n_rows), systems.Y])
    return _eliminate_bias(solve_kernel_system(systems.columns, systems.ridges[0], V)[None])


def solve_by_reduction(systems: Systems, K: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a (n_Cs, n_outputs, n_rows) and b from one tridiagonal reduction. Overwrites K.

    They are NaN for each C that `is_reducible` rejects.
    """
    sqrt_weights, shifts = scale_by_weights(K, systems.weights), 1 / systems.Cs
    V = np.vstack([sqrt_weights, systems.Y * sqrt_weights])
    solutions = np.full((len(shifts), *V.shape), np.nan)
    if (mask := is_reducible(K, shifts, _MAX_PATH_ERROR)).any():
        solver = TridiagonalShifts(lapack.Tridiagonal(K), shifts[mask])
        solutions[mask] = apply_inverses(solver, V) * sqrt_weights
    return _eliminate_bias(solutions)


def solve_held_out(systems: Systems, K: np.ndarray, use_reduction: bool) -> list[np.ndarray]:
    """Return the held-out outputs (n_Cs, n_outputs, len(F)) of each fold F. Overwrites K.

    With G the leading block of the inverse of the bordered matrix, they are y_F - (G_FF)^-1 a_F,
    or NaN on failure. G comes from one reduction if `use_reduction`, else from one inverse per C.
    """
    Y, Cs, folds = systems.Y, systems.Cs, systems.folds
    sqrt_weights = scale_by_weights(K, systems.weights)
    V = np.vstack([sqrt_weights, Y * sqrt_weights])
    iter_inverses = _invert_by_reduction if use_reduction else _invert_by_cholesky
    outputs = [np.full((len(Cs), len(Y), len(fold)), np.nan) for fold in folds]
    for index, solutions, blocks in iter_inverses(K, 1 / Cs, V, folds):
        a, _ = _eliminate_bias(solutions * sqrt_weights)
        for_ones = solutions[0]
        for fold, G, fold_outputs in zip(folds, blocks, outputs, strict=True):
            lapack.add_gram(G, for_ones[None, fold], -1 / float(sqrt_weights @ for_ones))
            if lapack.factorize_cholesky(G):
                errors = np.ascontiguousarray(a[:, fold] / sqrt_weights[fold])
                lapack.solve_cholesky(G, errors)
                fold_outputs[index] = Y[:, fold] - errors / sqrt_weights[fold]
    return outputs


def _invert_by_cholesky(
    K: np.ndarray, shifts: np.ndarray, V: np.ndarray, folds: Sequence[np.ndarray]
) -> _Inverses:
    for index, shift in enumerate(shifts):
        H, solutions = K.copy(), V.copy()
        H[np.diag_indices(len(H))] += shift
        if lapack.factorize_cholesky(H):
            lapack.solve_cholesky(H, solutions)
            lapack.invert_cholesky(H)
            lapack.fill_upper_triangle(H)
            yield index, solutions, (H[np.ix_(fold, fold)] for fold in folds)


def _invert_by_reduction(
    K: np.ndarray, shifts: np.ndarray, V: np.ndarray, folds: Sequence[np.ndarray]
) -> _Inverses:
    """With K = Q T Q' and T + shift I = L D L', use H^-1 = W'W for W = D^-1/2 L^-1 Q'."""
    reduction = lapack.Tridiagonal(K)
    solver = TridiagonalShifts(reduction, shifts)
    if not solver.is_factorized.all():
        return
    solutions = apply_inverses(solver, V)
    Q_transposed = reduction.expand_q()
    # The columns of Q' in fold order, in chunks of rows that each start with one scratch row.
    order, bounds = np.concatenate(folds), np.cumsum([0, *map(len, folds)])
    chunks = np.zeros((-(-len(K) // _CHUNK_ROWS), 1 + _CHUNK_ROWS, len(order)))
    for k, chunk in enumerate(chunks):
        rows = Q_transposed[k * _CHUNK_ROWS : (k + 1) * _CHUNK_ROWS]
        rows.take(order, axis=1, out=chunk[1 : 1 + len(rows)], mode="clip")
    W = np.empty((len(chunks) * _CHUNK_ROWS, len(order)))
    for index, factors in enumerate(zip(*solver.get_bidiagonal_factors(), strict=True)):
        _solve_bidiagonal(*factors, chunks, W)
        blocks = (_compute_lower_gram(W[:, start:stop]) for start, stop in pairwise(bounds))
        yield index, solutions[index], blocks


def _compute_lower_gram(A: np.ndarray) -> np.ndarray:
    gram = np.zeros((A.shape[1], A.shape[1]))
    lapack.add_gram(gram, A)
    return gram


def _solve_bidiagonal(
    pivots: np.ndarray, multipliers: np.ndarray, chunks: np.ndarray, out: np.ndarray
) -> None:
    """Set `out` = D^-1/2 L^-1 B by matrix products, avoiding the latency of forward substitution.

    `chunks[k, 1:]` is chunk k of B. `chunks[k, 0]` receives the preceding row of L^-1 B.
    """
    padding = (0, len(out) - len(pivots))
    multipliers = np.pad(multipliers, padding).reshape(-1, _CHUNK_ROWS)
    # operators[k] maps [preceding row; chunk k of B] to chunk k of L^-1 B.
    operators = np.tile(np.eye(1 + _CHUNK_ROWS), (len(chunks), 1, 1))
    for i in range(_CHUNK_ROWS):
        operators[:, i + 1] -= multipliers[:, i, None] * operators[:, i]
    chunks[1:, :1] = operators[:-1, -1:, 1:] @ chunks[:-1, 1:]
    for k in range(1, len(chunks) - 1):
        chunks[k + 1, 0] += operators[k, -1, 0] * chunks[k, 0]
    scales = np.pad(pivots**-0.5, padding).reshape(-1, _CHUNK_ROWS, 1)
    np.matmul(scales * operators[:, 1:], chunks, out=out.reshape(len(chunks), _CHUNK_ROWS, -1))
