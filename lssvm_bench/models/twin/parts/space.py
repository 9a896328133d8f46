"""The feature space of a twin model: linear or kernel features of the weighted training rows."""

import inspect
from collections.abc import Callable
from typing import ClassVar

import numpy as np

from lssvm_bench.models.base import COMMON_CONSTRAINTS, COUNT_OR_FRACTION, KernelClassifier
from lssvm_bench.models.resources import MAX_CACHED_ROWS
from lssvm_bench.models.selectors import sample_center_indices
from lssvm_bench.solvers.clustering.mean_shift import find_unique_row_indices
from lssvm_bench.solvers.kernels import Features, Identity, KernelColumns, Rotated, Scaled, map_rows
from lssvm_bench.solvers.linalg.subspace import compute_row_basis
from lssvm_bench.solvers.moments import Moments
from lssvm_bench.solvers.twin.problems import WeightedSamples
from lssvm_bench.training_set import TrainingSet, resolve_count

#: A function (X, y) -> (n_rows,) of the training rows, whose values multiply the slacks.
type Membership = Callable[..., np.ndarray]


class FeatureSpace:
    """The features in which a model's problems are linear, and each class's moments in them.

    A linear model with more features than rows works in the span of its rows, which contains
    every solution. A kernel center of weight w is equivalent to w copies of that center, so its
    column is scaled by sqrt(w).

    Attributes
    ----------
    classes : list of Moments
        The weighted moments of each class.
    y, weights : ndarray of shape (n_rows,)
        Each row's class code, and its sample weight times its class weight.
    columns : KernelColumns or None
        The unscaled kernel features; None for a linear model.
    """

    def __init__(
        self, model: FeatureSpaceClassifier, training_set: TrainingSet, centered: bool = False
    ) -> None:
        """Set `centered` if the model depends only on differences between rows."""
        self.training_set, self.y = training_set, training_set.y
        self._class_weights = training_set.compute_class_weights(model.class_weight)
        self.features: Features = Identity(training_set.n_features)
        self.columns: KernelColumns | None = None
        self._column_scales: np.ndarray | float = 1.0
        if model.uses_centers:
            self.centers = model._select_centers(training_set)
            kernel = model._make_kernel(training_set)
            self.features = self.columns = self.centers.make_kernel_columns(kernel)
            if self.centers.sample_weight is not None:
                self._column_scales = scales = np.sqrt(self.centers.sample_weight)
                self.features = Scaled(self.columns, scales)
        elif training_set.n_features > len(training_set):
            X = training_set.X
            self.features = Rotated(compute_row_basis(X - X[0] if centered else X))

        # The training features are `_map` applied to the rows of `_source`.
        self._source, self._map, self._gram = training_set, self.features, None
        is_small = len(training_set) <= MAX_CACHED_ROWS
        if self.columns is not None and self.centers is training_set and is_small:
            self._gram = K = self.columns.compute_gram()
            if not np.isfinite(K).all():
                raise np.linalg.LinAlgError("The kernel overflows float64. Scale the features.")
            weights = training_set.sample_weight
            Phi = K if weights is None else K * self._column_scales
            self._source = TrainingSet(Phi, self.y, training_set.classes, None, weights)
            self._map = Identity(len(K))
        key = "rows" if isinstance(self._map, Identity) else None
        moments = self._source.compute_class_moments(self._map, key)
        self.classes = list(map(Moments.scale_weights, moments, self._class_weights, strict=True))

    @property
    def weights(self) -> np.ndarray:
        return self.training_set.compute_row_weights(self._class_weights)

    def moments(self, factors: np.ndarray | None) -> list[Moments]:
        """Return each class's moments, with the row weights multiplied by `factors` (n_rows,)."""
        if factors is None:
            return self.classes
        class_indices = self.training_set.class_indices
        return self._source.compute_group_moments(self._map, class_indices, self.weights * factors)

    def examples(self, factors: np.ndarray | None) -> WeightedSamples:
        """Return the features of all rows. Duplicate rows of a class may be merged into one."""
        weights = self.weights if factors is None else self.weights * factors
        indices = np.arange(len(weights))
        if len(indices) <= MAX_CACHED_ROWS:
            # Duplicate rows would make the systems of block pivoting singular.
            labeled_rows = np.column_stack([self.training_set.X, self.y])
            indices, inverse = find_unique_row_indices(labeled_rows)
            weights = np.bincount(inverse, weights)
        Phi, width = self._source.take_rows(indices), self._map.width
        if not isinstance(self._map, Identity):
            Phi = map_rows(self._map, Phi, width, np.empty((1, len(indices), width)))[0]
        return WeightedSamples(Phi, self.y[indices], weights)

    def to_coefficients(self, W: np.ndarray) -> np.ndarray:
        """Convert vectors of shape (..., width) to coefficients of x, or of k(x, Z)."""
        if isinstance(self.features, Rotated):
            return W @ self.features.basis
        return W * self._column_scales

    def compute_class_means(self) -> np.ndarray:
        """Return each class's mean of x, or of k(x, Z)."""
        if not isinstance(self.features, Rotated):
            return np.array([moments.mean for moments in self.classes]) / self._column_scales
        data, weights = self.training_set, self.weights
        means = [np.average(data.take_rows(i), 0, weights[i]) for i in data.class_indices]
        return np.array(means)

    def compute_kernel_norms(self, W: np.ndarray) -> np.ndarray:
        """Return the RKHS norm of each row of W."""
        if self.columns is None:
            return np.linalg.norm(W, axis=1)
        A = self.to_coefficients(W)
        K = self.columns.compute_gram() if self._gram is None else self._gram
        return np.sqrt(np.maximum(np.vecdot(A @ K, A), 0))


def compute_memberships(membership: Membership, training_set: TrainingSet) -> np.ndarray:
    """Call `membership` on the training rows and validate its result.

    A function with a `sample_weight` parameter receives the weights, or None. Any other function
    receives integer weights as repeated rows.
    """
    takes_weights = "sample_weight" in inspect.signature(membership).parameters
    data = training_set if takes_weights else training_set.repeat_weighted_rows()
    kwargs = {"sample_weight": data.sample_weight} if takes_weights else {}
    values = np.asarray(membership(data.X, data.classes[data.y], **kwargs), dtype=np.float64)
    if values.shape != (len(data),):
        raise ValueError(
            f"membership(X, y) must return one value per row, shape ({len(data)},); "
            f"got shape {values.shape}."
        )
    if (is_invalid := ~((values >= 0) & (values < np.inf))).any():
        raise ValueError(
            f"membership(X, y) must return finite values >= 0; got {values[is_invalid][0]}."
        )
    if len(data) == len(training_set):
        return values
    return values[np.cumsum(np.asarray(training_set.sample_weight, dtype=np.intp)) - 1]


class FeatureSpaceClassifier(KernelClassifier):
    """A classifier that is fitted in a `FeatureSpace`, optionally on a subset of centers."""

    _parameter_constraints: ClassVar = {
        **COMMON_CONSTRAINTS,
        "n_centers": [*COUNT_OR_FRACTION, None],
        "random_state": ["random_state"],
    }
    _detects_non_finite_rows = True

    n_centers: float | None

    def _select_centers(self, training_set: TrainingSet) -> TrainingSet:
        if self.n_centers is None:
            return training_set
        repeated = training_set.repeat_weighted_rows()
        n_centers = resolve_count(self.n_centers, len(repeated))
        if n_centers == len(repeated):
            return training_set
        indices = sample_center_indices(repeated, n_centers, self._make_random_state())
        return repeated.select_rows(np.sort(indices)).merge_repeated_rows()

    def _set_center_attributes(self, space: FeatureSpace) -> None:
        if space.columns is not None:
            self.support_ = space.centers.get_source_indices()
            self.n_support_, self.centers_ = len(self.support_), space.columns.centers
