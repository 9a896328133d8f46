"""Suykens' pruning: repeatedly fit and drop the rows with the smallest dual coefficients."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np

from lssvm_bench.backend import lapack
from lssvm_bench.backend.threads import make_slices
from lssvm_bench.solvers.lssvm.direct import is_well_conditioned
from lssvm_bench.solvers.lssvm.limits import MAX_BATCH_ELEMENTS
from lssvm_bench.solvers.lssvm.systems import Systems

_DROP_FRACTION = 0.05
# Relative magnitudes are rounded to this many decimals, so that round-off does not break ties.
_TIE_DECIMALS = 7


def _iter_drop_counts(n_rows: int, n_support: int) -> Iterator[int]:
    """Yield the number of rows to drop in each round, until `n_support` rows remain."""
    while n_rows > n_support:
        n_dropped = min(math.ceil(_DROP_FRACTION * n_rows), n_rows - n_support)
        yield n_dropped
        n_rows -= n_dropped


def _select_rows_to_drop(
    a: np.ndarray, is_kept: np.ndarray, y: np.ndarray, n_dropped: int
) -> np.ndarray:
    """Return (n_Cs, n_dropped) indices for a (n_Cs, n_outputs, n_rows). Each class keeps a row."""
    norms = np.linalg.norm(a, axis=1) * is_kept
    if not np.isfinite(norms).all():
        raise np.linalg.LinAlgError(
            "Pruning failed: the dual coefficients are not finite. Scale the features or lower C."
        )
    scales = norms.max(axis=1, keepdims=True) + np.finfo(float).tiny
    priorities = np.round(norms / scales, _TIE_DECIMALS)
    priorities[~is_kept] = -1
    for class_index in range(y.max() + 1):
        largest = np.where(y == class_index, priorities, -1).argmax(axis=1)
        priorities[np.arange(len(priorities)), largest] = 2
    priorities[~is_kept] = np.inf
    return np.argsort(priorities, axis=1, kind="stable")[:, :n_dropped]


def prune_by_refitting(
    fit_rows: Callable[[np.ndarray], np.ndarray], y: np.ndarray, n_support: int
) -> np.ndarray:
    """Return the `n_support` remaining row indices. `fit_rows(rows)` returns their coefficients."""
    rows = np.arange(len(y))
    for n_dropped in _iter_drop_counts(len(y), n_support):
        a, is_kept = fit_rows(rows)[None], np.ones((1, len(rows)), dtype=bool)
        rows = np.delete(rows, _select_rows_to_drop(a, is_kept, y[rows], n_dropped)[0])
    return rows


def prune_by_updates(systems: Systems, y: np.ndarray, n_support: int) -> dict[int, np.ndarray]:
    """Return the `n_support` remaining row indices by index of C, omitting ill-conditioned Cs.

    With G the leading block of the inverse of the bordered matrix, dropping the rows D subtracts
    G_D' G_DD^-1 G_D from G. All these downdates together cost less than the initial inverse.
    """
    K, ridges = systems.columns.compute_gram(), systems.ridges
    C_indices = np.flatnonzero(is_well_conditioned(systems, K))
    supports: dict[int, np.ndarray] = {}
    for batch in make_slices(len(C_indices), MAX_BATCH_ELEMENTS // K.size):
        indices = C_indices[batch]
        with suppress(np.linalg.LinAlgError):
            masks = _downdate_inverses(
                _invert_bordered(K, ridges[indices]), systems.Y, y, n_support
            )
            supports.update(zip(indices.tolist(), map(np.flatnonzero, masks), strict=True))
    return supports


def _invert_bordered(K: np.ndarray, ridges: np.ndarray) -> np.ndarray:
    inverses = np.repeat(K[None], len(ridges), axis=0)
    inverses.reshape(len(ridges), -1)[:, :: len(K) + 1] += ridges
    for G in inverses:
        if not lapack.factorize_cholesky(G):
            raise np.linalg.LinAlgError("K + diag(ridge) is not positive definite.")
        for_ones = np.ones((1, len(K)))
        lapack.solve_cholesky(G, for_ones)
        lapack.invert_cholesky(G)
        lapack.add_gram(G, for_ones, -1 / float(for_ones.sum()))
        lapack.fill_upper_triangle(G)
    return inverses


def _downdate_inverses(G: np.ndarray, Y: np.ndarray, y: np.ndarray, n_support: int) -> np.ndarray:
    """Run all pruning rounds and return the mask (n_Cs, n_rows) of the remaining rows."""
    n_Cs, n, _ = G.shape
    batch, is_kept, a = np.arange(n_Cs)[:, None], np.ones((n_Cs, n), dtype=bool), Y @ G
    # The current inverse is G - U'U. Only its rows D are ever formed.
    U, rank = np.empty((n_Cs, max(n - n_support, 0), n)), 0
    for n_dropped in _iter_drop_counts(n, n_support):
        D = _select_rows_to_drop(a, is_kept, y, n_dropped)
        rows = G[batch, D] - U[batch, :rank, D] @ U[:, :rank]
        L_inverse = np.linalg.inv(np.linalg.cholesky(rows[batch, :, D]))
        update = np.matmul(L_inverse, rows, out=U[:, rank : rank + n_dropped])
        a -= (L_inverse @ a[batch, :, D]).mT @ update
        is_kept[batch, D] = False
        rank += n_dropped
    return is_kept
