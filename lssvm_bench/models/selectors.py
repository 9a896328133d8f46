"""Selection of rows and kernel centers, by clustering or sampling each class."""

from collections.abc import Sequence
from numbers import Integral

import numpy as np
from sklearn.cluster import KMeans

from lssvm_bench.solvers.clustering.mean_shift import Clusters, find_unique_rows
from lssvm_bench.solvers.clustering.neighbors import find_nearest_neighbors
from lssvm_bench.training_set import TrainingSet


def run_k_means(X: np.ndarray, n_clusters: int, random_state: np.random.RandomState) -> Clusters:
    """Return `n_clusters` clusters, or one per unique row if there are no more than that."""
    unique_rows, _ = find_unique_rows(X)
    if len(unique_rows) <= n_clusters:
        return Clusters(unique_rows, find_nearest_neighbors(unique_rows, X)[0])
    k_means = KMeans(n_clusters, n_init=1, random_state=random_state).fit(X)
    return Clusters(k_means.cluster_centers_, k_means.labels_)


def compute_center_distances(class_clusters: Sequence[Clusters]) -> list[np.ndarray]:
    """Return, for each class, the distance from each center to the nearest of another class."""
    distances = []
    for clusters in class_clusters:
        others = np.vstack([other.centers for other in class_clusters if other is not clusters])
        distances.append(find_nearest_neighbors(others, clusters.centers)[1])
    return distances


def _count_leading_clusters(sizes: np.ndarray, count_or_fraction: float, n_rows: float) -> int:
    """Return an integer count as is; for a fraction, the count closest to `n_rows` rows."""
    if isinstance(count_or_fraction, Integral) or not count_or_fraction or not sizes.size:
        return min(int(count_or_fraction), len(sizes))
    return int(np.abs(np.cumsum(sizes) - n_rows).argmin()) + 1


def select_near_and_far(
    clusters: Clusters, distances: np.ndarray, near: float, far: float
) -> np.ndarray:
    """Return a mask of the rows in the `near` nearest and the `far` farthest clusters.

    Clusters are kept whole, so a fraction is approximate. If both are fractions, `far`
    compensates for the rounding of `near`.
    """
    # Discrete data has many equal distances, whose order must not depend on round-off.
    scale = np.median(np.abs(distances)) or 1.0
    order = np.argsort(np.round(distances / scale, 9), kind="stable")
    sizes, n_rows = clusters.sizes[order], len(clusters.labels)
    n_near = _count_leading_clusters(sizes, near, near * n_rows)
    deficit = 0 if isinstance(near, Integral) else near * n_rows - sizes[:n_near].sum()
    n_far = _count_leading_clusters(sizes[n_near:][::-1], far, far * n_rows + deficit)
    is_kept = np.ones(len(order), dtype=bool)
    is_kept[order[n_near : len(order) - n_far]] = False
    return is_kept[clusters.labels]


def allocate_centers(limits: Sequence[int], weights: Sequence[int], n_centers: int) -> np.ndarray:
    """Return each center's class index: one per class first, then in proportion to `weights`.

    Class k gets at most `limits[k]` centers. A smaller allocation is a prefix of a larger one.
    """
    priorities = [np.arange(min(n, n_centers)) / w for n, w in zip(limits, weights, strict=True)]
    class_indices = np.repeat(np.arange(len(priorities)), list(map(len, priorities)))
    return class_indices[np.argsort(np.concatenate(priorities), kind="stable")[:n_centers]]


def sample_center_indices(
    training_set: TrainingSet, n_centers: int, random_state: np.random.RandomState
) -> np.ndarray:
    """Return a stratified sample of row indices. A smaller sample is a prefix of a larger one."""
    sizes = list(map(len, training_set.class_indices))
    center_classes = allocate_centers(sizes, sizes, n_centers)
    indices = np.empty(len(center_classes), dtype=np.intp)
    for k, rows in enumerate(training_set.class_indices):
        mask = center_classes == k
        indices[mask] = random_state.permutation(rows)[: np.count_nonzero(mask)]
    return indices
