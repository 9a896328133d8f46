"""Stratified, group-aware folds and samples.

Each result depends only on the seed, the labels and the groups, so all models get the same rows.
`groups` holds one group code per row, or is None if the rows are independent.
"""

import hashlib
import heapq
from dataclasses import dataclass
from typing import Self

import numpy as np

from lssvm_bench.splits import Split

#: The fold index of rows that are never held out.
_TRAIN_ONLY = -1


def derive_seed(*parts: int | str) -> int:
    """Hash `parts` to a 31-bit seed that is the same in every process."""
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:4]) >> 1


def take_groups(groups: np.ndarray | None, rows: np.ndarray | slice) -> np.ndarray | None:
    return None if groups is None else groups[rows]


@dataclass(frozen=True)
class _GroupStrata:
    """Groups as sampling units. The stratum of a group is the rarest class that it contains."""

    #: The group index of each row.
    row_groups: np.ndarray
    #: Per group: the row count, the stratum, and the count of rows in that class.
    sizes: np.ndarray
    classes: np.ndarray
    class_sizes: np.ndarray

    @classmethod
    def from_labels(cls, y: np.ndarray, groups: np.ndarray) -> Self:
        _, row_groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        by_frequency = np.argsort(np.bincount(y), kind="stable")
        min_ranks = np.full(len(sizes), len(by_frequency))
        np.minimum.at(min_ranks, row_groups, np.argsort(by_frequency)[y])
        classes = by_frequency[min_ranks]
        return cls(row_groups, sizes, classes, np.bincount(row_groups[classes[row_groups] == y]))

    def find_rows(self, group_indices: np.ndarray) -> np.ndarray:
        return np.flatnonzero(np.isin(self.row_groups, group_indices))


def _shuffle_within_classes(y: np.ndarray, seed: int) -> np.ndarray:
    shuffled = np.random.default_rng(seed).permutation(len(y))
    return shuffled[np.argsort(y[shuffled], kind="stable")]


def make_stratified_order(y: np.ndarray, seed: int, min_per_class: int = 0) -> np.ndarray:
    """Return a permutation in which every prefix and suffix has the class proportions of `y`.

    `min_per_class` rows of each class come first, so that a short prefix includes rare classes.
    """
    by_class = _shuffle_within_classes(y, seed)
    counts = np.bincount(y)
    ranks = np.arange(len(y)) - np.repeat(np.cumsum(counts) - counts, counts)
    quantiles = np.where(ranks < min_per_class, 0.0, (ranks + 0.5) / np.repeat(counts, counts))
    return by_class[np.argsort(quantiles, kind="stable")]


def _find_prefix_length(sizes: np.ndarray, n_rows: int) -> int:
    """Return the length of the non-empty prefix of `sizes` whose sum is closest to `n_rows`."""
    return int(np.abs(np.cumsum(sizes) - n_rows).argmin()) + 1


def sample_split(
    y: np.ndarray, groups: np.ndarray | None, seed: int, n_train: int, n_test: int
) -> Split:
    """Sample a stratified split, with sizes as close to those given as whole groups allow.

    The training rows depend on `n_test` only if the two sets would otherwise overlap.
    """
    if groups is None:
        order = make_stratified_order(y, seed)
        return np.sort(order[:n_train]), np.sort(order[len(y) - n_test :])
    strata = _GroupStrata.from_labels(y, groups)
    order = make_stratified_order(strata.classes, seed)
    sizes = strata.sizes[order]
    n_test_groups = min(_find_prefix_length(sizes[::-1], n_test), len(sizes) - 1) if n_test else 0
    train_stop = test_start = len(order) - n_test_groups
    if n_train + n_test != len(y):
        train_stop = _find_prefix_length(sizes[:test_start], n_train)
    return strata.find_rows(order[:train_stop]), strata.find_rows(order[test_start:])


def _assign_group_folds(strata: _GroupStrata, n_folds: int, seed: int) -> np.ndarray:
    """Greedily assign each group, largest first, to the fold with the fewest rows of its class."""
    shuffled = np.random.default_rng(seed).permutation(len(strata.sizes))
    # Sorting by exact size would give the same folds for every seed, so bin sizes by powers of 4.
    order = shuffled[np.argsort(-(np.log2(strata.class_sizes[shuffled]) // 2), kind="stable")]
    group_folds = np.empty(len(order), dtype=np.int32)
    heap = [(0, 0, fold) for fold in range(n_folds)]
    sizes, class_sizes = strata.sizes.tolist(), strata.class_sizes.tolist()
    for code in np.unique(strata.classes):
        heap = sorted((0, n_rows, fold) for _, n_rows, fold in heap)
        for group in order[strata.classes[order] == code].tolist():
            n_in_class, n_rows, fold = heap[0]
            group_folds[group] = fold
            heapq.heapreplace(heap, (n_in_class + class_sizes[group], n_rows + sizes[group], fold))
    return group_folds[strata.row_groups]


def assign_folds(y: np.ndarray, groups: np.ndarray | None, n_folds: int, seed: int) -> np.ndarray:
    """Return the index of each row's stratified test fold."""
    if groups is not None:
        return _assign_group_folds(_GroupStrata.from_labels(y, groups), n_folds, seed)
    # Round-robin assignment balances the folds as StratifiedKFold does, at a tenth of its fixed
    # cost, which would dominate the overhead of a small task.
    row_folds = np.empty(len(y), dtype=np.int32)
    row_folds[_shuffle_within_classes(y, seed)] = np.arange(len(y)) % n_folds
    return row_folds


def split_by_fold(row_folds: np.ndarray, fold: int) -> Split:
    return np.flatnonzero(row_folds != fold), np.flatnonzero(row_folds == fold)


def make_inner_splits(
    y: np.ndarray, groups: np.ndarray | None, n_folds: int, seed: int
) -> list[Split]:
    """Return the non-empty folds of a search. Every training set contains every class.

    If a class lies in a single fold, one of its rows or groups is never held out. A training set
    without the class could not rank the candidates on it, and would have no fast path.
    """
    row_folds = assign_folds(y, groups, n_folds, seed)
    for code in np.flatnonzero(np.bincount(y)):
        rows = np.flatnonzero(y == code)
        if (row_folds[rows] == row_folds[rows[0]]).all():
            row_folds[rows[0] if groups is None else groups == groups[rows[0]]] = _TRAIN_ONLY
    return [split_by_fold(row_folds, fold) for fold in range(n_folds) if fold in row_folds]


def subsample_rows(
    y: np.ndarray, groups: np.ndarray | None, max_rows: int | None, seed: int, min_per_class: int
) -> np.ndarray:
    """Return the sorted indices of a stratified subsample, or of all rows if `max_rows` allows.

    The subsample consists of whole groups, at least `min_per_class` of each class if available.
    If those groups alone exceed `2 * max_rows` rows, individual rows are sampled instead.
    """
    if max_rows is None or len(y) <= max_rows:
        return np.arange(len(y))
    if groups is not None:
        strata = _GroupStrata.from_labels(y, groups)
        order = make_stratified_order(strata.classes, seed, min_per_class)
        min_groups = int(np.minimum(np.bincount(strata.classes), min_per_class).sum())
        n_groups = int(np.searchsorted(np.cumsum(strata.sizes[order]), max_rows, side="right"))
        rows = strata.find_rows(order[: max(min_groups, n_groups)])
        if len(rows) <= 2 * max_rows and set(y[rows]) == set(np.unique(y)):
            return rows
    n_rows = max(max_rows, int(np.minimum(np.bincount(y), min_per_class).sum()))
    return np.sort(make_stratified_order(y, seed, min_per_class)[:n_rows])


def compute_split_digest(train: np.ndarray, test: np.ndarray) -> str:
    """Hash the training and test indices of a split."""
    rows = np.concatenate([train, [-1], test], dtype=np.int64)
    return hashlib.sha256(rows.data).hexdigest()[:16]
