"""The base class of the built-in estimators: validation, one-vs-one, prediction, the fast path."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, ClassVar, Self, dataclass_transform

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, assert_all_finite, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from lssvm_bench.backend.threads import limit_blas_threads
from lssvm_bench.errors import TooLargeError
from lssvm_bench.models import resources
from lssvm_bench.search.candidates import CandidateGroup, Candidates, Solution, copy_with_params
from lssvm_bench.search.estimator_protocol import has_path
from lssvm_bench.search.held_out import HeldOutOutput, iter_held_out_outputs
from lssvm_bench.sklearn_compat import Interval, RealNotInt, StrOptions, validate_params
from lssvm_bench.solvers.kernels import Features, Identity, Kernel
from lssvm_bench.solvers.one_vs_one import OneVsOneVotes, list_class_pairs
from lssvm_bench.solvers.readout import (
    Readout,
    compute_decision_signs,
    compute_decision_values,
    predict_class_indices,
)
from lssvm_bench.splits import Split
from lssvm_bench.training_set import DataSize, TrainingSet

POSITIVE = [Interval(Real, 0, None, closed="neither")]
COUNT = [Interval(Integral, 1, None, closed="left")]
COUNT_OR_FRACTION = [*COUNT, Interval(RealNotInt, 0, 1, closed="right")]
GAMMA = [StrOptions({"scale", "auto"}), *POSITIVE]
COMMON_CONSTRAINTS: dict[str, list[Any]] = {
    "kernel": [StrOptions({"linear", "rbf", "poly", "precomputed"}), callable],
    "gamma": GAMMA,
    "degree": COUNT,
    "coef0": [Interval(Real, 0, None, closed="left")],
    "class_weight": [dict, StrOptions({"balanced"}), None],
    "multiclass": [StrOptions({"ovr", "ovo"})],
}
_INPUT_DTYPES = [np.float64, np.float32]

type KernelName = str | Callable[[np.ndarray, np.ndarray], np.ndarray]
type ClassWeight = dict | str | None


@dataclass_transform(eq_default=False)
def parameters[Class: type](cls: Class) -> Class:
    """Append an estimator's annotated attributes to the constructor parameters of its parent.

    Examples
    --------
    >>> from lssvm_bench import LSTSVM, parameters
    >>> @parameters
    ... class PowerLSTSVM(LSTSVM):
    ...     power: float = 2.0
    >>> PowerLSTSVM(c1=4, power=1)
    PowerLSTSVM(c1=4, power=1)
    """
    dataclass(eq=False, repr=False)(cls)
    return cls


class KernelClassifier(ClassifierMixin, BaseEstimator):
    """A classifier whose decision function is a readout of linear or kernel features.

    A subclass implements `_fit` for one candidate and `_solve_path` for many, with the same solver.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]]
    #: Candidates that differ only in these hyperparameters are passed to `_solve_path` together.
    #: A subclass that overrides a method keeps the fast path only if it also sets this.
    path_parameters: ClassVar[tuple[str, ...]] = ()
    #: The key of the model's time and memory estimates in `resources.COST_MODELS`.
    _cost_model: ClassVar[str]
    #: The suggestion that ends a `TooLargeError`.
    _memory_hint: ClassVar[str] = "Set n_centers to a smaller number."
    #: Whether a linear fit detects NaN and infinity in its sums, which saves a pass over X.
    _detects_non_finite_rows: ClassVar[bool] = False

    kernel: KernelName
    gamma: float | str
    degree: int
    coef0: float
    class_weight: ClassWeight
    multiclass: str
    random_state: Any

    def _fit(self, training_set: TrainingSet) -> None:
        """Solve one problem, call `_set_readout` and assign the model's fitted attributes."""
        raise NotImplementedError

    def _solve_path(
        self, training_set: TrainingSet, candidates: CandidateGroup[Self]
    ) -> Iterator[Solution]:
        """Solve `candidates`, which differ from `self` only in `path_parameters`, on one fold."""
        raise NotImplementedError

    def _solve_all_folds(
        self,
        training_set: TrainingSet,
        test_indices: Sequence[np.ndarray],
        groups: Sequence[CandidateGroup[Self]],
    ) -> Iterable[tuple[CandidateGroup[Self], Sequence[np.ndarray]]]:
        """Return the `groups` that can be solved for all folds at once, with each fold's decisions.

        Each fold trains on the complement of its test rows. Other groups go to `_solve_path`.
        """
        return ()

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            With ``kernel="precomputed"``, the kernel matrix of shape (n_samples, n_samples).
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), optional
            A weight of k is equivalent to k copies of the row, and a weight of 0 to omitting it.
        """
        training_set = self._validate_training_data(X, y, sample_weight)
        self._check_memory(training_set)
        for name in [name for name in vars(self) if name.endswith("_") and "_in_" not in name]:
            delattr(self, name)  # the set of fitted attributes depends on the hyperparameters
        with limit_blas_threads():
            if self._uses_one_vs_one(len(training_set.classes)):
                self._fit_one_vs_one(training_set)
            else:
                self._fit(training_set)
        self.classes_ = training_set.classes
        return self

    def _validate_training_data(self, X: Any, y: Any, sample_weight: Any) -> TrainingSet:
        validate_params(self)
        check_finite = (
            self.uses_centers or sample_weight is not None or not self._detects_non_finite_rows
        )
        X, y = validate_data(self, X, y, dtype=_INPUT_DTYPES, ensure_all_finite=check_finite)
        if self.kernel == "precomputed" and X.shape[0] != X.shape[1]:
            raise ValueError(
                f"With kernel='precomputed', X must be a square matrix; got shape {X.shape}."
            )
        training_set = TrainingSet.from_labels(X, y, sample_weight).drop_zero_weight_rows()
        if len(classes := training_set.classes) < 2:
            raise ValueError(
                "y must contain at least 2 classes with sample_weight > 0; "
                f"got {len(classes)}: {classes.tolist()}."
            )
        return training_set

    def _check_memory(self, training_set: TrainingSet) -> None:
        size = training_set.size
        if self._uses_one_vs_one(size.n_classes):
            # The estimate assumes balanced classes, but the two largest determine the peak.
            n_rows = int(np.sort(np.bincount(training_set.y))[-2:].sum())
            size = DataSize(n_rows, size.n_features)
        if message := resources.get_memory_error(self, size):
            raise TooLargeError(message)

    def _fit_one_vs_one(self, training_set: TrainingSet) -> None:
        models = []
        for pair in list_class_pairs(len(training_set.classes)):
            model, pair_set = copy_with_params(self, {}), training_set.select_class_pair(pair)
            model._fit(pair_set)
            model.classes_ = pair_set.classes
            models.append(model)
        self.estimators_: list[Self] = models
        if hasattr(models[0], "support_"):
            self.support_: np.ndarray = np.unique(np.concatenate([m.support_ for m in models]))
            self.n_support_ = len(self.support_)
        if hasattr(models[0], "converged_"):
            self.converged_: bool = all(model.converged_ for model in models)
        if hasattr(models[0], "select_seconds_"):
            self.select_seconds_: float = sum(model.select_seconds_ for model in models)

    def _set_readout(self, features: Features, readout: Readout) -> None:
        """Store the decision function, or raise `LinAlgError` if its solve failed."""
        if not readout.get_finite_mask().all():
            raise np.linalg.LinAlgError(
                f"The system of {type(self).__name__} is not positive definite in float64. "
                "Scale the features or increase the regularization."
            )
        self._features, self._readout = features, readout

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Return the decision values.

        For two classes the shape is (n_samples,), and a positive value predicts ``classes_[1]``.
        Otherwise it is (n_samples, n_classes), and the largest value predicts its class.
        """
        is_ovo = hasattr(self, "estimators_")
        return self._validate_and_apply(X, self._count_votes if is_ovo else self._compute_decisions)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the labels, of shape (n_samples,). A tie goes to the first of `classes_`."""
        is_overridden = type(self).decision_function is not KernelClassifier.decision_function
        if is_overridden or hasattr(self, "estimators_"):
            return self.predict_from(self.decision_function(X))
        return self.predict_from(self._validate_and_apply(X, self._compute_signs))

    def predict_from(self, decisions: np.ndarray) -> np.ndarray:
        """Convert the output of `decision_function` to labels."""
        return self.classes_.take(predict_class_indices(decisions[None])[0])

    def _validate_and_apply(
        self, X: Any, function: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        check_is_fitted(self, "classes_")
        # NaN and infinity propagate to a linear model's output, so X needs no separate check.
        is_linear = not hasattr(self, "estimators_") and isinstance(self._features, Identity)
        X = validate_data(
            self, X, reset=False, dtype=_INPUT_DTYPES, ensure_all_finite=not is_linear
        )
        output = function(X)
        if is_linear and not np.isfinite(output).all():
            assert_all_finite(X, input_name="X", estimator_name=type(self).__name__)
        return output

    def _compute_decisions(self, X: np.ndarray) -> np.ndarray:
        return compute_decision_values(self._features, self._readout, X)[0]

    def _compute_signs(self, X: np.ndarray) -> np.ndarray:
        return compute_decision_signs(self._features, self._readout, X)

    def _count_votes(self, X: np.ndarray) -> np.ndarray:
        votes = OneVsOneVotes(1, len(X), len(self.classes_))
        for pair, model in zip(list_class_pairs(len(self.classes_)), self.estimators_, strict=True):
            votes.add(pair, np.array([0]), model._compute_decisions(X)[None])
        return votes.compute_decisions()[0]

    def held_out_outputs(
        self,
        X: np.ndarray,
        y: np.ndarray,
        splits: Sequence[Split],
        candidates: Candidates,
        sample_weight: ArrayLike | None = None,
    ) -> Iterator[HeldOutOutput]:
        """Run the fast path; see `PathSearchCV`. `sample_weight` has shape (n_samples,)."""
        if has_path(self):
            data = TrainingSet.from_labels(X, y, sample_weight)
            yield from iter_held_out_outputs(self, data, splits, candidates)

    def _count_concurrent_folds(
        self, candidates: CandidateGroup[Self], fold_size: DataSize, n_splits: int
    ) -> int:
        """Return how many folds of the fast path fit in memory at once."""
        return resources.count_concurrent_folds(candidates, fold_size, n_splits)

    @property
    def uses_centers(self) -> bool:
        """Whether the features are kernel values rather than the input columns."""
        return self.kernel != "linear"

    def _uses_one_vs_one(self, n_classes: int) -> bool:
        return self.multiclass == "ovo" and n_classes > 2

    def _make_kernel(self, training_set: TrainingSet) -> Kernel:
        if callable(self.kernel):
            return Kernel("callable", function=self.kernel)
        if self.kernel in ("linear", "precomputed"):
            return Kernel(self.kernel)
        gamma = training_set.resolve_gamma(self.gamma)
        return Kernel(self.kernel, gamma, int(self.degree), float(self.coef0))

    def _has_data_dependent_kernel(self) -> bool:
        return self.gamma == "scale" and self.kernel in ("rbf", "poly")

    def _reject_precomputed_kernel(self, operation: str) -> None:
        if self.kernel == "precomputed":
            raise ValueError(f"{operation} needs feature vectors; got kernel='precomputed'.")

    def _make_random_state(self) -> np.random.RandomState:
        """Return a copy of `random_state`, so that each fold draws the same values as a refit."""
        return check_random_state(deepcopy(self.random_state))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags
