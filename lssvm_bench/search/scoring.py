"""Scorers for a search: `METRICS` as scikit-learn scorers, and batch scoring of decision values."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer

from lssvm_bench.metrics import METRICS, ClassInfo, Metric, compute_confusion_matrix
from lssvm_bench.sklearn_compat import call_scorer, get_response_methods
from lssvm_bench.solvers.readout import predict_class_indices

#: (test labels, decision values of many candidates, training classes, test weights) -> scores of
#: shape (n_candidates,).
type BatchScorer = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray | None], np.ndarray]


def predict_decision_values(estimator: BaseEstimator, X: Any) -> np.ndarray | None:
    """Return shape (n_rows,) for two classes, else (n_rows, n_classes).

    Falls back to `predict_proba`, and returns None if `estimator` has neither method.
    """
    for method in ("decision_function", "predict_proba"):
        if hasattr(estimator, method):
            values = np.asarray(getattr(estimator, method)(X), dtype=np.float64)
            if values.ndim == 2 and values.shape[1] <= 2:
                return values[:, 1] - values[:, 0] if values.shape[1] == 2 else values[:, 0]
            return values
    return None


def expand_to_all_classes(decisions: np.ndarray, codes: np.ndarray, n_classes: int) -> np.ndarray:
    """Pad the decisions of models trained on the classes `codes` with -inf for other classes."""
    if len(codes) == n_classes:
        return decisions
    expanded = np.full((*decisions.shape[:2], n_classes), -np.inf)
    expanded[..., codes] = np.stack([-decisions, decisions], 2) if len(codes) == 2 else decisions
    return expanded


@dataclass(frozen=True, eq=False)
class MetricScorer:
    """A `Metric` as a scikit-learn scorer, negated if lower is better."""

    metric: Metric
    classes: ClassInfo
    #: The sorted labels, indexed by class code.
    labels: np.ndarray

    def __call__(self, estimator: BaseEstimator, X: Any, y: Any) -> float:
        if self.metric.from_confusion is not None:
            predictions = self._encode_labels(estimator.predict(X)).ravel()
            return float(self._score_predictions(y, predictions))
        decisions = predict_decision_values(estimator, X)
        if decisions is None:
            return float("nan")
        train_classes = getattr(estimator, "classes_", self.labels)
        return float(self.score_batch(y, decisions[None], train_classes, None)[0])

    def score_batch(
        self,
        y: np.ndarray,
        decisions: np.ndarray,
        train_classes: np.ndarray,
        weights: np.ndarray | None,
    ) -> np.ndarray:
        """Implement `BatchScorer`. These metrics are unweighted, so `weights` is ignored."""
        train_codes = self._encode_labels(train_classes)
        decisions = expand_to_all_classes(decisions, train_codes, self.classes.n_classes)
        if self.metric.from_confusion is not None:
            return self._score_predictions(y, predict_class_indices(decisions))
        codes = self._encode_labels(y)
        return self.metric.sign * self.metric.score_decisions(codes, decisions, self.classes)

    def _encode_labels(self, y: ArrayLike) -> np.ndarray:
        return self.labels.searchsorted(np.asarray(y))

    def _score_predictions(self, y: ArrayLike, codes: np.ndarray) -> np.ndarray:
        assert self.metric.from_confusion is not None
        counts = compute_confusion_matrix(self._encode_labels(y), codes, self.classes.n_classes)
        return self.metric.sign * self.metric.from_confusion(counts, self.classes)


def make_scorer(name: str, classes: ClassInfo) -> MetricScorer:
    """Return a scorer of the metric `name` for labels that are class codes."""
    return MetricScorer(METRICS[name], classes, np.arange(classes.n_classes))


def make_scorer_for_labels(name: str, y: ArrayLike) -> MetricScorer:
    """Return a scorer of the metric `name`. If `y` is binary, its minority class is positive."""
    labels, counts = np.unique(y, return_counts=True)
    positive_code = int(counts[1] <= counts[0]) if len(labels) == 2 else None
    return MetricScorer(METRICS[name], ClassInfo(len(labels), positive_code), labels)


def make_batch_scorer(scoring: Any, estimator: BaseEstimator) -> BatchScorer | None:
    """Return `scoring` as a `BatchScorer`, or None if it needs more than decision values."""
    if isinstance(scoring, MetricScorer):
        return scoring.score_batch
    if scoring is None or scoring == "accuracy":
        return _score_accuracy if hasattr(estimator, "predict") else None
    scorer = get_scorer(scoring) if isinstance(scoring, str) else scoring
    method = next((name for name in get_response_methods(scorer) if hasattr(estimator, name)), None)
    if method not in ("predict", "decision_function"):
        return None
    return partial(_score_each_candidate, scorer, method)


class _PrecomputedClassifier(ClassifierMixin, BaseEstimator):
    """A classifier whose input X is its decision values, for calling a scikit-learn scorer."""

    classes_: np.ndarray

    def decision_function(self, decisions: np.ndarray) -> np.ndarray:
        return decisions

    def predict(self, decisions: np.ndarray) -> np.ndarray:
        return self.classes_[predict_class_indices(decisions[None])[0]]


def _score_accuracy(
    y: np.ndarray, decisions: np.ndarray, train_classes: np.ndarray, weights: np.ndarray | None
) -> np.ndarray:
    if weights is None:
        return (predict_class_indices(decisions) == train_classes.searchsorted(y)).mean(axis=1)
    scorer = get_scorer("accuracy")
    return _score_each_candidate(scorer, "predict", y, decisions, train_classes, weights)


def _score_each_candidate(
    scorer: Callable[..., float],
    response_method: str,
    y: np.ndarray,
    decisions: np.ndarray,
    train_classes: np.ndarray,
    weights: np.ndarray | None,
) -> np.ndarray:
    classifier = _PrecomputedClassifier()
    classifier.classes_ = train_classes
    unique = inverse = np.arange(len(decisions))
    if response_method == "predict":  # neighboring candidates often have identical predictions
        codes = predict_class_indices(decisions)
        _, unique, inverse = np.unique(codes, axis=0, return_index=True, return_inverse=True)
    scores = [call_scorer(scorer, classifier, decisions[index], y, weights) for index in unique]
    return np.array(scores)[inverse.ravel()]
