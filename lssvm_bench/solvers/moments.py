"""Weighted counts, means and scatter matrices, accumulated in one blocked pass over the rows.

Scatter matrices are centered and only ever added. X'X - n mu mu' suffers catastrophic cancellation
for data far from the origin, and a total minus a part can be indefinite if there is an outlier.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isqrt

import numpy as np

from lssvm_bench.backend import lapack
from lssvm_bench.backend.threads import get_thread_count, make_slices, thread_map
from lssvm_bench.solvers.kernels import CACHE_ELEMENTS, Features

# The symmetric rank-k update needs this many rows per block to run at full speed.
_MIN_BLOCK_ROWS = 512


@dataclass(frozen=True)
class Moments:
    """The total weight, mean (m,) and centered scatter matrix (m, m) of a set of rows."""

    count: float
    mean: np.ndarray
    scatter: np.ndarray

    def scale_weights(self, factor: float) -> Moments:
        """Return the moments with every row's weight multiplied by `factor`."""
        if factor == 1:
            return self
        return Moments(factor * self.count, self.mean, factor * self.scatter)

    def total(self) -> np.ndarray:
        """Return P'1 for P = [rows 1]."""
        return self.count * np.append(self.mean, 1.0)

    def gram(self) -> np.ndarray:
        """Return P'P for P = [rows 1]."""
        mean = np.append(self.mean, 1.0)
        gram = np.outer(self.count * mean, mean)
        gram[:-1, :-1] += self.scatter
        return gram


def pool_moments(parts: Sequence[Moments]) -> Moments:
    """Return the moments of the union of the rows in `parts`."""
    parts = [part for part in parts if part.count > 0] or parts[:1]
    if len(parts) == 1:
        return parts[0]
    counts = np.array([part.count for part in parts])
    # Working relative to one of the means keeps a constant column exactly constant.
    offsets = np.array([part.mean for part in parts]) - parts[0].mean
    mean_offset = counts @ offsets / counts.sum()
    between = (offsets - mean_offset) * np.sqrt(counts)[:, None]
    scatter = between.T @ between
    for part in parts:
        scatter += part.scatter
    return Moments(counts.sum(), parts[0].mean + mean_offset, scatter)


class ComplementMoments:
    """Item k is the pooled moments of all classes except k, computed on access.

    Pooling blocks of classes in advance makes memory and each access O(sqrt(n_classes)).
    """

    def __init__(self, classes: Sequence[Moments]) -> None:
        self._block_size = isqrt(len(classes))
        self._blocks = [classes[block] for block in make_slices(len(classes), self._block_size)]
        self._pooled_blocks = list(map(pool_moments, self._blocks))

    def __getitem__(self, class_index: int) -> Moments:
        block_index, offset = divmod(class_index, self._block_size)
        same_block, other_blocks = list(self._blocks[block_index]), list(self._pooled_blocks)
        del same_block[offset], other_blocks[block_index]
        return pool_moments(same_block + other_blocks)


def compute_group_moments(
    X: np.ndarray,
    groups: Sequence[np.ndarray],
    features: Features,
    weights: Sequence[np.ndarray | None],
) -> list[Moments]:
    """Compute the weighted moments of `features(X[rows])` for each index array in `groups`.

    O(n m^2) time. Each thread holds one block and one scatter matrix, independent of n.
    """
    block_size = max(2 * CACHE_ELEMENTS // max(features.width, X.shape[1]), _MIN_BLOCK_ROWS)
    n_threads = get_thread_count()
    chunks = [
        (k, rows[chunk], None if row_weights is None else row_weights[chunk])
        for k, (rows, row_weights) in enumerate(zip(groups, weights, strict=True))
        for chunk in make_slices(len(rows), max(-(-len(rows) // n_threads), 2 * block_size))
        or [slice(0)]
    ]
    is_small = sum(map(len, groups)) * features.width < 2 * CACHE_ELEMENTS
    with np.errstate(invalid="ignore", over="ignore"):
        chunk_moments = thread_map(
            lambda chunk: _accumulate_moments(X, chunk[1], features, chunk[2], block_size),
            chunks,
            max_threads=1 if is_small else None,
        )
        parts: list[list[Moments]] = [[] for _ in groups]
        for (k, _, _), moments in zip(chunks, chunk_moments, strict=True):
            parts[k].append(moments)
        return list(map(pool_moments, parts))


@np.errstate(invalid="ignore", over="ignore")  # the caller rejects non-finite moments
def _accumulate_moments(
    X: np.ndarray, rows: np.ndarray, features: Features, weights: np.ndarray | None, block_size: int
) -> Moments:
    m = features.width
    count, mean, scatter = 0.0, np.zeros(m), np.zeros((m, m))
    for block_rows in make_slices(len(rows), block_size):
        block = features(take_rows(X, rows[block_rows]))
        block_weights = np.ones(len(block)) if weights is None else weights[block_rows]
        block_count = float(block_weights.sum())
        # Subtracting one of the rows first leaves exact zeros in a constant column.
        first_row = block[0].copy()
        block -= first_row
        offset = block_weights @ block / block_count
        block -= offset
        if weights is not None:
            block *= np.sqrt(block_weights)[:, None]
        lapack.add_gram(scatter, block)
        delta = first_row - mean + offset
        if count:
            lapack.add_gram(scatter, delta[None], count * block_count / (count + block_count))
        count += block_count
        mean += delta * (block_count / count)
    return Moments(count, mean, lapack.fill_upper_triangle(scatter))


def take_rows(X: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return X[rows] as a new C-contiguous float64 array."""
    # `take` is faster than indexing, but would first copy all of a column-major X.
    block = X.take(rows, axis=0) if X.flags.c_contiguous else X[rows]
    return np.ascontiguousarray(block, dtype=np.float64)
