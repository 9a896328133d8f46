"""Classification metrics, vectorized over candidates along the leading axes.

The values equal scikit-learn's, except that a metric that is undefined on the test rows is NaN.
Labels and predictions are class codes 0, 1, ...
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

# Up to this many classes, a population count on packed bits is faster than `bincount`.
_MAX_BIT_COUNT_CLASSES = 8


@dataclass(frozen=True)
class ClassInfo:
    """The number of classes and, for a binary problem, the positive class."""

    n_classes: int
    #: If None, per-class metrics are macro-averaged.
    positive_code: int | None = None
    #: Whether the user chose the positive class. If not, F1 is macro-averaged.
    is_positive_explicit: bool = False


@dataclass(frozen=True)
class Metric:
    """A metric and its display settings. Exactly one of the two formulas is set."""

    title: str
    #: Takes confusion matrices of shape (..., true class, predicted class).
    from_confusion: Callable[[np.ndarray, ClassInfo], np.ndarray] | None = None
    #: Takes a mask of the positive rows and (n_candidates, n_rows) values that are high for them.
    from_ranking: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None
    greater_is_better: bool = True
    #: Whether tables show the value multiplied by 100.
    percent: bool = True
    #: Returns the code of the class that is scored, or None for the macro average. Unset for a
    #: metric that is symmetric in the classes.
    get_scored_class: Callable[[ClassInfo], int | None] | None = None

    @property
    def sign(self) -> int:
        """The factor that turns the metric into a score to maximize, and back."""
        return 1 if self.greater_is_better else -1

    def score_decisions(
        self, y: np.ndarray, decisions: np.ndarray, classes: ClassInfo
    ) -> np.ndarray:
        """Compute a ranking metric for decisions of shape (n_candidates, n_rows[, n_classes])."""
        assert self.from_ranking is not None
        present = np.flatnonzero(np.bincount(y))
        if len(present) < 2:
            return np.full(len(decisions), np.nan)
        if decisions.ndim == 3:
            per_class = [self.from_ranking(y == code, decisions[..., code]) for code in present]
            scores = np.mean(per_class, axis=0)
        elif self.get_scored_class and self.get_scored_class(classes) == 0:
            scores = self.from_ranking(y == 0, -decisions)
        else:
            scores = self.from_ranking(y == 1, decisions)
        return np.where(np.isnan(decisions).reshape(len(decisions), -1).any(axis=1), np.nan, scores)


def compute_confusion_matrix(y: np.ndarray, predictions: np.ndarray, n_classes: int) -> np.ndarray:
    """Return counts of shape (..., true, predicted) for predictions of shape (..., n_rows)."""
    stack = np.atleast_2d(predictions)
    counts = np.empty((len(stack), n_classes, n_classes), dtype=np.int64)
    if n_classes <= _MAX_BIT_COUNT_CLASSES:
        true_bits = np.packbits(y == np.arange(n_classes)[:, None], axis=1)
        for code in range(n_classes):
            predicted_bits = np.packbits(stack == code, axis=1)
            counts[..., code] = np.bitwise_count(predicted_bits[:, None] & true_bits).sum(axis=2)
    else:
        offsets = y.astype(np.intp) * n_classes
        for out, predicted in zip(counts.reshape(len(stack), -1), stack, strict=True):
            out[:] = np.bincount(offsets + predicted.astype(np.intp), minlength=n_classes**2)
    return counts.reshape(*predictions.shape[:-1], n_classes, n_classes)


def _get_true_positives(counts: np.ndarray) -> np.ndarray:
    return np.diagonal(counts, axis1=-2, axis2=-1)


def _compute_ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """Divide, with NaN where `denominator` is 0."""
    return numerator / np.where(denominator > 0, denominator, np.nan)


def _reduce_classes(per_class: np.ndarray, code: int | None = None) -> np.ndarray:
    """Return the score of class `code` or, for None, the mean of the scores that are not NaN."""
    if code is not None:
        return per_class[..., code]
    return _compute_ratio(np.nansum(per_class, axis=-1), (~np.isnan(per_class)).sum(-1))


def _mask_single_class(counts: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Replace `scores` with NaN where the true labels contain only one class."""
    return np.where((counts.sum(-1) > 0).sum(-1) > 1, scores, np.nan)


def _get_positive(classes: ClassInfo) -> int | None:
    return classes.positive_code


def _get_explicit_positive(classes: ClassInfo) -> int | None:
    return classes.positive_code if classes.is_positive_explicit else None


def _compute_recalls(counts: np.ndarray) -> np.ndarray:
    return _compute_ratio(_get_true_positives(counts), counts.sum(-1))


def _compute_accuracy(counts: np.ndarray, classes: ClassInfo) -> np.ndarray:
    return _get_true_positives(counts).sum(-1) / counts.sum((-2, -1))


def _compute_error_rate(counts: np.ndarray, classes: ClassInfo) -> np.ndarray:
    return 1 - _compute_accuracy(counts, classes)


def _compute_balanced_accuracy(counts: np.ndarray, classes: ClassInfo) -> np.ndarray:
    return _mask_single_class(counts, _reduce_classes(_compute_recalls(counts)))


def _compute_g_mean(counts: np.ndarray, classes: ClassInfo) -> np.ndarray:
    n_present = (counts.sum(-1) > 0).sum(-1, keepdims=True)
    roots = _compute_recalls(counts) ** (1 / n_present)
    return _mask_single_class(counts, np.nanprod(roots, axis=-1))


def _compute_sensitivity(counts: np.ndarray, classes: ClassInfo) -> np.ndarray:
    if classes.positive_code is None:
        return _compute_balanced_accuracy(counts, classes)
    return _compute_recalls(counts)[..., classes.positive_code]


def _compute_specificity(counts: np.ndarray, classes: ClassInfo) -> np.ndarray:
    negatives = counts.sum((-2, -1))[..., None] - counts.sum(-1)
    false_positives = counts.sum(-2) - _get_true_positives(counts)
    per_class = _compute_ratio(negatives - false_positives, negatives)
    return _reduce_classes(per_class, classes.positive_code)


def _compute_precision(counts: np.ndarray, classes: ClassInfo) -> np.ndarray:
    per_class = _compute_ratio(_get_true_positives(counts), counts.sum(-2))
    return _reduce_classes(per_class, classes.positive_code)


def _compute_f1(counts: np.ndarray, classes: ClassInfo) -> np.ndarray:
    per_class = _compute_ratio(2 * _get_true_positives(counts), counts.sum(-1) + counts.sum(-2))
    code = _get_explicit_positive(classes)
    if code is None:
        return _mask_single_class(counts, _reduce_classes(per_class))
    return np.where(counts.sum(-1)[..., code] > 0, per_class[..., code], np.nan)


def _compute_mcc(counts: np.ndarray, classes: ClassInfo) -> np.ndarray:
    counts = counts.astype(np.float64)  # n_rows**4 overflows int64
    true, predicted, n = counts.sum(-1), counts.sum(-2), counts.sum((-2, -1))
    covariance = _get_true_positives(counts).sum(-1) * n - (true * predicted).sum(-1)
    scale = np.sqrt((n**2 - (true**2).sum(-1)) * (n**2 - (predicted**2).sum(-1)))
    # A constant prediction gives 0 / 0, which is defined as 0.
    return _mask_single_class(counts, np.nan_to_num(_compute_ratio(covariance, scale)))


def _sort_by_class(is_positive: np.ndarray, values: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    """Yield each candidate's sorted values on the positive rows and on the negative rows."""
    sides = (np.sort(values.compress(mask, axis=1)) for mask in (is_positive, ~is_positive))
    return zip(*sides, strict=True)


def _compute_roc_auc(is_positive: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return the probability that a positive row outranks a negative row; a tie counts 1/2."""
    doubled_ranks = np.array(
        [
            negatives.searchsorted(positives) + negatives.searchsorted(positives, "right")
            for positives, negatives in _sort_by_class(is_positive, values)
        ]
    )
    return doubled_ranks.sum(axis=1) / (2 * is_positive.sum() * (~is_positive).sum())


def _compute_pr_auc(is_positive: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return the average precision, with each positive row's value as a threshold."""
    areas = []
    for positives, negatives in _sort_by_class(is_positive, values):
        true_positives = len(positives) - positives.searchsorted(positives)
        false_positives = len(negatives) - negatives.searchsorted(positives)
        areas.append(np.mean(true_positives / (true_positives + false_positives)))
    return np.array(areas)


METRICS = {
    "accuracy": Metric("Accuracy", _compute_accuracy),
    "balanced_accuracy": Metric("Balanced accuracy", _compute_balanced_accuracy),
    "sensitivity": Metric("Sensitivity", _compute_sensitivity, get_scored_class=_get_positive),
    "specificity": Metric("Specificity", _compute_specificity, get_scored_class=_get_positive),
    "precision": Metric("Precision", _compute_precision, get_scored_class=_get_positive),
    "f1": Metric("F1", _compute_f1, get_scored_class=_get_explicit_positive),
    "g_mean": Metric("G-mean", _compute_g_mean),
    "mcc": Metric("MCC", _compute_mcc, percent=False),
    "roc_auc": Metric("ROC AUC", from_ranking=_compute_roc_auc, percent=False),
    "pr_auc": Metric(
        "PR-AUC", from_ranking=_compute_pr_auc, percent=False, get_scored_class=_get_positive
    ),
    "error_rate": Metric("Error rate", _compute_error_rate, greater_is_better=False),
}


def compute_metrics(
    names: Iterable[str],
    y: np.ndarray,
    predictions: np.ndarray,
    decisions: np.ndarray | None,
    classes: ClassInfo,
) -> dict[str, float]:
    """Compute accuracy and the metrics `names`. Ranking metrics are NaN if `decisions` is None."""
    counts = compute_confusion_matrix(y, predictions, classes.n_classes)
    scores = {}
    for name in dict.fromkeys([*names, "accuracy"]):
        metric = METRICS[name]
        if metric.from_confusion is not None:
            scores[name] = float(metric.from_confusion(counts, classes))
        elif decisions is not None:
            scores[name] = float(metric.score_decisions(y, decisions[None], classes)[0])
        else:
            scores[name] = float("nan")
    return scores
