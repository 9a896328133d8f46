"""Flat-kernel mean shift (Wang et al., eq. 5-9), on blocks of seeds.

Seeding, stopping and merging follow scikit-learn, so the modes are the same. Memory is linear in
the number of rows, because each thread holds the neighbors of only one block of seeds.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from lssvm_bench.backend.threads import make_slices, thread_map
from lssvm_bench.solvers.clustering.neighbors import (
    QUERY_ROWS,
    TILE_ROWS,
    RadiusNeighbors,
    find_nearest_neighbors,
)
from lssvm_bench.solvers.kernels import estimate_median_row

_MAX_ITER = 300
# A seed has converged when it moves by at most this fraction of the bandwidth.
_CONVERGENCE_RTOL = 1e-3
# For sorting, coordinates are rounded to multiples of this fraction of the bandwidth.
_COORDINATE_RESOLUTION = 2.0**-27
# Relative to the squared bandwidth. It assigns a row midway between two modes to the denser one.
_TIE_PENALTY = 1e-11
# Above this density of the neighbor mask, a dense product is faster than a sparse one.
_MAX_SPARSE_DENSITY = 0.03

# The default bandwidth starts just above the median distance, at which discrete data has ties.
_INITIAL_BANDWIDTH_FACTOR = 1.01
_BANDWIDTH_DECAY = 0.7
_MAX_CLUSTER_FRACTION = 0.05


@dataclass(frozen=True)
class Clusters:
    """Cluster centers (n_clusters, n_features) and each row's cluster index (n_rows,)."""

    centers: np.ndarray
    labels: np.ndarray

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.labels, minlength=len(self.centers))

    def drop_empty_clusters(self) -> Clusters:
        used, labels = np.unique(self.labels, return_inverse=True)
        return Clusters(self.centers[used], labels)


def find_unique_row_indices(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the first index of each unique row of X, and the inverse indices as `np.unique`."""
    X = np.ascontiguousarray(X + 0.0)  # converts -0.0 to 0.0, so equal rows have equal bytes
    keys = X.view(np.dtype((np.void, X.shape[1] * X.itemsize))).ravel()
    return np.unique(keys, return_index=True, return_inverse=True)[1:]


def find_unique_rows(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the unique rows of X and their counts."""
    first_indices, inverse = find_unique_row_indices(X)
    return X[first_indices] + 0.0, np.bincount(inverse)


class _SortedRows:
    """The rows of X sorted along their principal axis, so that a radius query scans one slice."""

    def __init__(self, X: np.ndarray, radius: float) -> None:
        self._radius, self._origin = radius, estimate_median_row(X)
        sample = X[:: len(X) // 256 + 1] - self._origin
        self._axis = np.linalg.svd(sample, full_matrices=False)[2][0]
        projections = (X - self._origin) @ self._axis
        order = np.argsort(projections, kind="stable")
        self._projections, self._neighbors = projections[order], RadiusNeighbors(X[order], radius)
        self._summands = np.column_stack([X[order], np.ones(len(X))])

    def sum_neighbors(self, seeds: np.ndarray) -> np.ndarray:
        """Return the sum of the rows within the radius of each seed, with their count appended."""
        projections = (seeds - self._origin) @ self._axis
        order = np.argsort(projections, kind="stable")
        sums = np.empty((len(seeds), self._summands.shape[1]))

        def sum_block(block: slice) -> None:
            indices = order[block]
            bounds = projections[indices[[0, -1]]]
            margins = (self._radius + 1e-9 * np.abs(bounds).max()) * np.array([-1.001, 1.001])
            window = slice(*np.searchsorted(self._projections, bounds + margins))
            mask = self._neighbors.compute_mask(seeds[indices], window)
            sums[indices] = _sum_masked_rows(mask, self._summands[window])

        thread_map(sum_block, make_slices(len(seeds), QUERY_ROWS))
        return sums


def _sum_masked_rows(mask: np.ndarray, X: np.ndarray) -> np.ndarray:
    """Return mask @ X for a boolean `mask`."""
    if np.count_nonzero(mask) > _MAX_SPARSE_DENSITY * mask.size:
        tiles = make_slices(len(X), TILE_ROWS)
        return np.sum([mask[:, tile].astype(float) @ X[tile] for tile in tiles], axis=0)
    nonzero = np.flatnonzero(mask)
    row_starts = np.searchsorted(nonzero, np.arange(len(mask) + 1) * len(X))
    return csr_array((np.ones(len(nonzero)), nonzero % len(X), row_starts), shape=mask.shape) @ X


def _find_modes(X: np.ndarray, seeds: np.ndarray, bandwidth: float) -> np.ndarray:
    """Return the seeds' limit points, by descending neighbor count and then coordinates."""
    sorted_rows, converged = _SortedRows(X, bandwidth), []
    for iteration in range(_MAX_ITER + 1):
        sums = sorted_rows.sum_neighbors(seeds)
        is_nonempty = sums[:, -1] > 0
        counts = sums[is_nonempty, -1:]
        means = sums[is_nonempty, :-1] / counts
        shifts = np.linalg.norm(means - seeds[is_nonempty], axis=1)
        is_done = (shifts <= _CONVERGENCE_RTOL * bandwidth) | (iteration == _MAX_ITER)
        converged.append(np.hstack([counts[is_done], means[is_done]]))
        if is_done.all():
            break
        seeds, _ = find_unique_rows(means[~is_done])  # equal seeds have equal trajectories
    counts_and_modes, _ = find_unique_rows(np.vstack(converged))
    counts, modes = counts_and_modes[:, 0], counts_and_modes[:, 1:]
    # Discrete data gives modes with equal coordinates, whose order must not depend on round-off.
    coordinates = np.rint((modes - modes[0]) / (_COORDINATE_RESOLUTION * bandwidth))
    return modes[np.lexsort([*coordinates.T[::-1], counts])[::-1]]


def _merge_modes(modes: np.ndarray, bandwidth: float) -> np.ndarray:
    """Drop each mode that is within `bandwidth` of an earlier mode that is kept."""
    neighbors, is_kept = RadiusNeighbors(modes, bandwidth), np.ones(len(modes), dtype=bool)
    for block in make_slices(len(modes), QUERY_ROWS):
        indices = block.start + np.flatnonzero(is_kept[block])
        is_close = neighbors.compute_mask(modes[indices], slice(block.start, None))
        within_block = np.triu(is_close[:, indices - block.start], 1)
        for i in np.flatnonzero(within_block.any(axis=1)):
            if is_kept[indices[i]]:
                is_kept[indices[within_block[i]]] = False
        is_kept[block.stop :] &= ~is_close[is_kept[indices], block.stop - block.start :].any(axis=0)
    return modes[is_kept]


def mean_shift(X: np.ndarray, bandwidth: float | None = None) -> Clusters:
    """Find the modes of X, densest first, and assign each row to its nearest mode.

    The default `bandwidth` starts just above the median nearest-neighbor distance of the unique
    rows. It is reduced until no cluster exceeds the maximum of 5% of the rows, 2 rows and the
    largest group of duplicate rows. O(n^2 d) time per bandwidth.
    """
    seeds, duplicate_counts = find_unique_rows(X)
    if len(seeds) == 1:
        return Clusters(seeds, np.zeros(len(X), dtype=np.intp))
    max_size = float(len(X))
    if bandwidth is None:
        max_size = max(_MAX_CLUSTER_FRACTION * len(X), duplicate_counts.max(), 2)
        _, distances = find_nearest_neighbors(seeds)
        bandwidth = _INITIAL_BANDWIDTH_FACTOR * float(np.median(distances))
    while True:
        modes = _merge_modes(_find_modes(X, seeds, bandwidth), bandwidth)
        labels, _ = find_nearest_neighbors(modes, X, _TIE_PENALTY * bandwidth**2)
        clusters = Clusters(modes, labels)
        if clusters.sizes.max() <= max_size or len(modes) == len(seeds):
            return clusters
        bandwidth *= _BANDWIDTH_DECAY
