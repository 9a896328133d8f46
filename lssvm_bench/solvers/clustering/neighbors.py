"""Nearest-neighbor and radius queries by matrix products on cache-sized tiles."""

import numpy as np

from lssvm_bench.backend.threads import make_slices, thread_map
from lssvm_bench.solvers.kernels import (
    CACHE_ELEMENTS,
    augment_left,
    augment_right,
    estimate_median_row,
)

QUERY_ROWS = 256
TILE_ROWS = CACHE_ELEMENTS // QUERY_ROWS

_FLOAT32_EPS = float(np.finfo(np.float32).eps)
# Coordinates in units of the radius are clipped to this, so that their squares fit in float32.
_MAX_COORDINATE = 1e15


def find_nearest_neighbors(
    X: np.ndarray, queries: np.ndarray | None = None, tie_penalty: float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """Return the index of each query's nearest row of X, and the distance to it.

    Without `queries`, find each row's nearest other row. To break ties, `tie_penalty` * i is added
    to the squared distance of row i.
    """
    points, origin = X if queries is None else queries, estimate_median_row(X)
    right = augment_right(X - origin)
    right[:, -1] += tie_penalty * np.arange(len(X))
    indices = np.zeros(len(points), dtype=np.intp)

    def search_block(block: slice) -> None:
        left = augment_left(points[block] - origin)
        rows, minima = np.arange(len(left)), np.full(len(left), np.inf)
        for tile in make_slices(len(X), TILE_ROWS):
            squares = left @ right[tile].T
            if queries is None:
                diagonal = np.arange(max(block.start, tile.start), min(block.stop, tile.stop))
                squares[diagonal - block.start, diagonal - tile.start] = np.inf
            columns = squares.argmin(axis=1)
            tile_minima = squares[rows, columns]
            indices[block] = np.where(tile_minima < minima, tile.start + columns, indices[block])
            minima = np.minimum(minima, tile_minima)

    thread_map(search_block, make_slices(len(points), QUERY_ROWS))
    return indices, np.linalg.norm(points - X[indices], axis=1)


class RadiusNeighbors:
    """Exact radius queries on the rows of X: in float32, with borderline pairs in float64."""

    def __init__(self, X: np.ndarray, radius: float) -> None:
        self._X, self._radius, self._origin = X, radius, estimate_median_row(X)
        self._right = augment_right(self._normalize_rows(X)).astype(np.float32)

    def _normalize_rows(self, X: np.ndarray) -> np.ndarray:
        return np.clip((X - self._origin) / self._radius, -_MAX_COORDINATE, _MAX_COORDINATE)

    def compute_mask(self, queries: np.ndarray, rows: slice) -> np.ndarray:
        """Return a mask (n_queries, n_rows) of the rows X[rows] within the radius of each query."""
        left, right = augment_left(self._normalize_rows(queries)), self._right[rows]
        # A bound on the product's round-off for rows at about one radius from the query.
        error_bounds = (left.shape[1] + 4) * _FLOAT32_EPS * (2 * np.sqrt(left[:, -2]) + 2) ** 2
        # After this scaling, a product below -1 is inside the radius and one above 1 is outside.
        left[:, -2] -= 1
        left = (left / error_bounds[:, None]).astype(np.float32)
        mask = np.empty((len(left), len(right)), dtype=bool)
        for tile in make_slices(len(right), 2 * TILE_ROWS):
            products = left @ right[tile].T
            is_possible = mask[:, tile] = products <= 1
            is_certain = products < -1
            if np.count_nonzero(is_possible) > np.count_nonzero(is_certain):
                query, row = np.divmod(np.flatnonzero(is_possible ^ is_certain), products.shape[1])
                row += tile.start
                differences = queries[query] - self._X[rows][row]
                mask[query, row] = np.vecdot(differences, differences) <= self._radius**2
        return mask
