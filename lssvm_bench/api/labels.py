"""Maps class codes back to the user's labels.

Saved models refer to `LabelledClassifier` by its module, its name and its attributes.
"""

import pickle
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from lssvm_bench.data.dataset import Dataset
from lssvm_bench.experiment import pickling
from lssvm_bench.experiment.record import DatasetInfo


def get_original_labels(dataset: Dataset | DatasetInfo, frame: Any = None) -> np.ndarray:
    """Return the label of each class code. Strings in the source `frame` stay strings."""
    classes = list(dataset.classes)
    for name, column in () if frame is None else frame.items():
        is_target = dataset.provenance["target"] in (str(name), f"column {name}")
        if is_target and any(isinstance(value, str) for value in column.unique()):
            return np.array(classes, dtype=object)
    return parse_labels(classes)


def parse_labels(classes: Sequence[str]) -> np.ndarray:
    """Convert labels to Booleans, integers or floats if that is lossless, or keep the strings."""
    if {label.lower() for label in classes} == {"true", "false"} and len(classes) == 2:
        return np.array([label.lower() == "true" for label in classes])
    for dtype in (int, float):
        with suppress(ValueError, OverflowError):
            values = np.array([dtype(label) for label in classes], dtype=dtype)
            pairs = zip(classes, values.tolist(), strict=True)
            round_trips = all(label in (str(value), f"{value:.0f}") for label, value in pairs)
            if round_trips and np.isfinite(values).all() and len(set(values)) == len(values):
                return values
    return np.array(classes, dtype=object)


def _available_if_delegated(method: str) -> Any:
    return available_if(lambda self: hasattr(getattr(self, "estimator_", self.estimator), method))


class LabelledClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Fits `estimator` on the class codes of a run, and predicts the original labels.

    The codes affect the fit: for example, `c1` and `c2` of a twin model each apply to one class.

    Parameters
    ----------
    estimator : classifier
    labels : array-like of shape (n_classes,)
        The label of each class code.

    Attributes
    ----------
    estimator_ : classifier
        The fitted clone of `estimator`.
    classes_ : ndarray of shape (n_classes,)
        The sorted labels. Decision values and probabilities are in this order.

    Examples
    --------
    >>> from sklearn.svm import SVC
    >>> model = LabelledClassifier(SVC(), labels=["yes", "no"]).fit([[0], [1]], ["no", "yes"])
    >>> model.predict([[1]]).tolist(), model.estimator_.predict([[1]]).tolist()
    (['yes'], [0])
    """

    def __init__(self, estimator: Any, labels: Any) -> None:
        self.estimator = estimator
        self.labels = labels

    def fit(self, X: Any, y: Any) -> Self:
        labels, y = np.asarray(self.labels), np.asarray(y)
        self._order = np.argsort(labels)
        self.classes_ = labels[self._order]
        if set(y.tolist()) != set(labels.tolist()):
            found = list(dict.fromkeys(y.tolist()))
            raise ValueError(f"y must contain exactly the labels {labels.tolist()}; got {found}.")
        codes = self._order[self.classes_.searchsorted(y)]
        self.estimator_ = clone(self.estimator)
        self.estimator_.fit(X, codes)
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return np.asarray(self.labels)[np.ravel(self.estimator_.predict(X)).astype(np.intp)]

    @_available_if_delegated("decision_function")
    def decision_function(self, X: Any) -> np.ndarray:
        """Return shape (n_samples, n_classes), or (n_samples,) that is high for `classes_[1]`."""
        check_is_fitted(self)
        values = np.asarray(self.estimator_.decision_function(X))
        if values.ndim == 1:
            return -values if self._order[0] else values
        # scikit-learn's SVC can return one column per pair of classes, which are not reordered.
        return values[:, self._order] if values.shape[1] == len(self._order) else values

    @_available_if_delegated("predict_proba")
    def predict_proba(self, X: Any) -> np.ndarray:
        """Return probabilities of shape (n_samples, n_classes)."""
        check_is_fitted(self)
        return np.asarray(self.estimator_.predict_proba(X))[:, self._order]

    def __getstate__(self) -> dict[str, Any]:
        # `pickle` would store only the name of a notebook class, which no other process can import.
        return {"pickled": pickling.dumps(super().__getstate__())}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(pickle.loads(state["pickled"]))
