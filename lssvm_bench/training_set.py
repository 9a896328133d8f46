"""The training data of one fit or one fold, and its per-class moments."""

import threading
from collections.abc import Hashable, Sequence
from numbers import Integral
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import assert_all_finite
from sklearn.utils.multiclass import check_classification_targets

from lssvm_bench.sklearn_compat import check_sample_weight
from lssvm_bench.solvers.kernels import Features, Kernel, KernelColumns, resolve_gamma
from lssvm_bench.solvers.moments import Moments, compute_group_moments, pool_moments, take_rows

#: Folds share at most this many scatter matrix elements (256 MB); beyond it, each sums its rows.
MAX_SHARED_ELEMENTS = 2**25
# Integer weights are expanded into repeated rows only if that adds at most this many rows.
_MAX_REPEATED_ROWS = 10**6


class DataSize(NamedTuple):
    """The dimensions of a training set."""

    n_rows: int
    n_features: int
    n_classes: int = 2


def resolve_count(count_or_fraction: float, total: int) -> int:
    """Interpret an int as a count and a float as a fraction of `total`; clip to [1, total]."""
    is_count = isinstance(count_or_fraction, Integral)
    count = count_or_fraction if is_count else int(count_or_fraction * total + 1e-9)
    return int(min(max(count, 1), total))


def encode_labels(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted classes and each label's index among them."""
    if y.dtype.kind not in "biu":  # integers are always valid labels, and the check costs a sort
        check_classification_targets(y)
    elif (low := y.min()) < (high := y.max()) and ((y == low) | (y == high)).all():
        return np.array([low, high]), (y == high).view(np.int8)  # binary labels need no sort
    classes = np.unique(y)
    if len(classes) < 2:
        raise ValueError(f"y must contain at least 2 classes; got 1 class: {classes.tolist()}.")
    return classes, np.searchsorted(classes, y)


class TrainingSet:
    """The rows `indices` of X (by default all), with their class codes `y` and sample weights.

    Subsets refer to the same X, which is copied only when a model asks for the rows.
    """

    def __init__(
        self,
        X: np.ndarray,
        y: np.ndarray,
        classes: np.ndarray,
        indices: np.ndarray | None = None,
        sample_weight: np.ndarray | None = None,
    ) -> None:
        self._X, self._indices, self.y, self.sample_weight = X, indices, y, sample_weight
        self.classes = self._source_classes = classes
        self.n_features = X.shape[1]
        #: If set, these rows are the complement of the given test fold of a `FoldMoments`.
        self.shared_moments: tuple[FoldMoments, int] | None = None
        self._class_indices: list[np.ndarray] = []

    @classmethod
    def from_labels(
        cls, X: np.ndarray, labels: np.ndarray, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Encode `labels` and validate `sample_weight`."""
        classes, y = encode_labels(labels)
        if sample_weight is None:
            return cls(X, y, classes)
        weights = check_sample_weight(sample_weight, y, dtype=np.float64, ensure_non_negative=True)
        return cls(X, y, classes, sample_weight=weights)

    def __len__(self) -> int:
        return len(self.y)

    @property
    def size(self) -> DataSize:
        return DataSize(len(self), self.n_features, len(self.classes))

    @property
    def X(self) -> np.ndarray:
        """A float64 copy of the rows."""
        return take_rows(self._X, self.get_source_indices())

    @property
    def class_indices(self) -> list[np.ndarray]:
        """The row indices of each class."""
        if not self._class_indices:
            self._class_indices = [np.flatnonzero(self.y == k) for k in range(len(self.classes))]
        return self._class_indices

    def get_source_indices(self, indices: np.ndarray | None = None) -> np.ndarray:
        """Map row `indices` of this set (by default all) to indices into the original X."""
        indices = np.arange(len(self)) if indices is None else indices
        return indices if self._indices is None else self._indices[indices]

    def take_rows(self, indices: np.ndarray) -> np.ndarray:
        return take_rows(self._X, self.get_source_indices(indices))

    def select_rows(self, indices: np.ndarray) -> TrainingSet:
        weights = None if self.sample_weight is None else self.sample_weight[indices]
        source_indices = self.get_source_indices(indices)
        subset = TrainingSet(self._X, self.y[indices], self.classes, source_indices, weights)
        subset._source_classes = self._source_classes
        return subset

    def select_class_pair(self, pair: tuple[int, int]) -> TrainingSet:
        indices = np.sort(np.concatenate([self.class_indices[k] for k in pair]))
        return self.select_rows(indices).drop_zero_weight_rows()

    def drop_zero_weight_rows(self) -> TrainingSet:
        """Drop the rows of weight 0 and the empty classes. Return `self` if there are none."""
        nonzero = self
        if self.sample_weight is not None and not self.sample_weight.all():
            nonzero = self.select_rows(np.flatnonzero(self.sample_weight))
        is_present = np.array([len(indices) > 0 for indices in nonzero.class_indices])
        if is_present.all():
            return nonzero
        recoded = nonzero.select_rows(np.arange(len(nonzero)))
        recoded.y = (np.cumsum(is_present) - 1)[nonzero.y]
        recoded.classes = nonzero.classes[is_present]
        return recoded

    def repeat_weighted_rows(self) -> TrainingSet:
        """Expand integer weights into repeated rows, for methods that sample or cluster rows."""
        weights = self.sample_weight
        if weights is None or (weights % 1).any() or weights.sum() > len(self) + _MAX_REPEATED_ROWS:
            return self
        repeated = self.select_rows(np.repeat(np.arange(len(self)), weights.astype(np.intp)))
        repeated.sample_weight = np.ones(len(repeated))
        return repeated

    def merge_repeated_rows(self) -> TrainingSet:
        """Invert `repeat_weighted_rows`: keep each row once, with the sum of its weights."""
        if self.sample_weight is None:
            return self
        source_indices = self.get_source_indices()
        _, first, inverse = np.unique(source_indices, return_index=True, return_inverse=True)
        merged = self.select_rows(first)
        merged.sample_weight = np.bincount(inverse, self.sample_weight)
        return merged

    def resolve_gamma(self, gamma: float | str) -> float:
        """Convert "scale" or "auto" to a number for these rows."""
        X = self.X if gamma == "scale" and self._indices is not None else self._X
        return resolve_gamma(gamma, X, self.sample_weight)

    def make_kernel_columns(self, kernel: Kernel, centered: bool = False) -> KernelColumns:
        """Return the feature map k(x, Z) whose centers Z are these rows."""
        return KernelColumns(kernel, self.X, centered, self.get_source_indices())

    def compute_row_weights(self, class_weights: np.ndarray) -> np.ndarray:
        """Multiply each row's sample weight by its class weight."""
        return class_weights[self.y] * (1 if self.sample_weight is None else self.sample_weight)

    def compute_class_weights(self, class_weight: dict | str | None) -> np.ndarray:
        """Convert scikit-learn's `class_weight` parameter to an array of shape (n_classes,)."""
        if class_weight == "balanced":
            totals = np.bincount(self.y, self.sample_weight)
            return totals.sum() / (len(totals) * totals)
        given = class_weight if isinstance(class_weight, dict) else {}
        labels = self._source_classes.tolist()
        if set(given) - set(labels) and set(labels) - set(given):
            raise ValueError(f"class_weight has the keys {[*given]}, but y has classes {labels}.")
        weights = np.array([given.get(label, 1.0) for label in self.classes.tolist()], dtype=float)
        if not ((weights > 0) & (weights < np.inf)).all():
            raise ValueError(f"class_weight values must be positive and finite; got {given}.")
        return weights

    def compute_class_moments(
        self, features: Features, key: Hashable | None = None
    ) -> list[Moments]:
        """Compute each class's moments of `features`.

        Pass a cache `key` only if `features` is the same in every fold: the folds of a search then
        share one pass over the rows.
        """
        if key is not None and self.shared_moments:
            fold_moments, fold_index = self.shared_moments
            if fold_moments.has_capacity(features):
                return fold_moments.pool_other_folds(fold_index, features, key)
        return self.compute_group_moments(features, self.class_indices, self.sample_weight)

    def compute_group_moments(
        self, features: Features, groups: Sequence[np.ndarray], weights: np.ndarray | None
    ) -> list[Moments]:
        """Compute the moments of each group of row indices. `weights` has shape (n_rows,)."""
        if weights is not None:
            groups = [indices[weights[indices] > 0] for indices in groups]
        group_weights = [None if weights is None else weights[indices] for indices in groups]
        source_groups = list(map(self.get_source_indices, groups))
        moments = compute_group_moments(self._X, source_groups, features, group_weights)
        if not all(np.isfinite(group.scatter.diagonal()).all() for group in moments):
            assert_all_finite(self._X, input_name="X")
            raise np.linalg.LinAlgError("The scatter matrix overflows float64. Scale the features.")
        return moments


class FoldMoments:
    """Per-class moments of test folds that partition the rows, computed once for all folds."""

    def __init__(self, training_set: TrainingSet, test_indices: Sequence[np.ndarray]) -> None:
        self._data, self._n_classes = training_set, len(training_set.classes)
        self._groups = [
            test[training_set.y[test] == k] for test in test_indices for k in range(self._n_classes)
        ]
        self._cache: dict[Hashable, list[Moments]] = {}
        self._lock = threading.Lock()

    def has_capacity(self, features: Features) -> bool:
        n_elements = (len(self._cache) + 1) * len(self._groups) * features.width**2
        return n_elements <= MAX_SHARED_ELEMENTS

    def pool_other_folds(self, fold_index: int, features: Features, key: Hashable) -> list[Moments]:
        """Return each class's moments over all test folds except `fold_index`."""
        with self._lock:
            if key not in self._cache:
                self._cache[key] = self._data.compute_group_moments(
                    features, self._groups, self._data.sample_weight
                )
        per_class = [self._cache[key][k :: self._n_classes] for k in range(self._n_classes)]
        return [pool_moments(folds[:fold_index] + folds[fold_index + 1 :]) for folds in per_class]
