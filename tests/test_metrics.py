import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import gmean
from sklearn import metrics

from lssvm_bench.metrics import METRICS, ClassInfo, compute_confusion_matrix, compute_metrics

REFERENCES = {
    "accuracy": metrics.accuracy_score,
    "error_rate": metrics.zero_one_loss,
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "f1": lambda y, p: metrics.f1_score(y, p, average="macro", zero_division=0),
    "g_mean": lambda y, p: gmean(metrics.recall_score(y, p, average=None)),
    "sensitivity": lambda y, p: metrics.recall_score(y, p, average="macro"),
    "specificity": lambda y, p: np.mean([np.mean(p[y != k] != k) for k in set(y)]),
    "precision": lambda y, p: metrics.precision_score(y, p, average="macro", zero_division=np.nan),
    "mcc": metrics.matthews_corrcoef,
}


@pytest.mark.parametrize("n_classes", [2, 4, 11])
@pytest.mark.parametrize("name", REFERENCES)
def test_stacked_confusion_matrices_match_scikit_learn(name, n_classes):
    rng = np.random.default_rng(0)
    y = rng.choice(n_classes, 300, p=rng.dirichlet([5] * n_classes))
    prediction_sets = [y, np.zeros_like(y), *rng.integers(n_classes, size=(4, 300))]
    counts = compute_confusion_matrix(y, np.array(prediction_sets), n_classes).reshape(
        2, 3, n_classes, n_classes
    )
    expected = [REFERENCES[name](y, predictions) for predictions in prediction_sets]
    assert METRICS[name].from_confusion(counts, ClassInfo(n_classes)).ravel() == pytest.approx(
        expected
    )


@pytest.mark.parametrize("positive", [0, 1])
def test_binary_metrics_score_the_positive_class(positive):
    rng = np.random.default_rng(3)
    y = rng.integers(2, size=70)
    values = rng.integers(-3, 3, size=70) + y * 1.0  # with many ties
    predictions = (values > 0).astype(int)
    scores = compute_metrics(
        METRICS, y, predictions, values, ClassInfo(2, positive, is_positive_explicit=True)
    )
    expected = {
        "f1": metrics.f1_score(y, predictions, pos_label=positive),
        "sensitivity": metrics.recall_score(y, predictions, pos_label=positive),
        "specificity": metrics.recall_score(y, predictions, pos_label=1 - positive),
        "precision": metrics.precision_score(y, predictions, pos_label=positive),
        "pr_auc": metrics.average_precision_score(y == positive, values * (2 * positive - 1)),
        "roc_auc": metrics.roc_auc_score(y, values),
    }
    assert {name: scores[name] for name in expected} == pytest.approx(expected)
    implicit = compute_metrics(["f1"], y, predictions, None, ClassInfo(2, positive))
    assert implicit["f1"] == pytest.approx(metrics.f1_score(y, predictions, average="macro"))


def test_metrics_that_are_undefined_on_one_class_are_nan():
    y, predictions = np.zeros(4, dtype=int), np.array([0, 0, 0, 0])
    scores = compute_metrics(
        METRICS, y, predictions, np.arange(4.0), ClassInfo(2, 1, is_positive_explicit=True)
    )
    defined = {name for name, score in scores.items() if not np.isnan(score)}
    assert defined == {"accuracy", "error_rate", "specificity"}


def test_macro_average_ignores_classes_without_test_rows():
    scores = compute_metrics(
        ["balanced_accuracy", "g_mean"],
        np.array([0, 0, 2, 2]),
        np.array([0, 1, 2, 2]),
        None,
        ClassInfo(3),
    )
    assert scores == pytest.approx(
        {"balanced_accuracy": 0.75, "g_mean": 0.5**0.5, "accuracy": 0.75}
    )


def test_mcc_of_a_million_rows_does_not_overflow():
    counts = np.array([[400_000, 100_000], [100_000, 400_000]])
    assert METRICS["mcc"].from_confusion(counts, ClassInfo(2)) == pytest.approx(0.6)


def test_multiclass_areas_with_ties_match_scikit_learn():
    rng = np.random.default_rng(1)
    y, values = rng.integers(3, size=90), rng.integers(5, size=(90, 3)).astype(float)
    scores = compute_metrics(["roc_auc", "pr_auc"], y, y, values, ClassInfo(3))
    for name, area in [
        ("roc_auc", metrics.roc_auc_score),
        ("pr_auc", metrics.average_precision_score),
    ]:
        assert scores[name] == pytest.approx(
            np.mean([area(y == k, values[:, k]) for k in range(3)])
        )


@st.composite
def draw_labels(draw):
    """Draw labels in which every class occurs, and the number of classes."""
    n_classes = draw(st.integers(2, 10))
    extra = draw(st.lists(st.integers(0, n_classes - 1), max_size=40))
    return np.array(draw(st.permutations([*range(n_classes), *extra]))), n_classes


def draw_integers(data, size, high):
    return np.array(data.draw(st.lists(st.integers(0, high - 1), min_size=size, max_size=size)))


@given(draw_labels(), st.data())
def test_confusion_metrics_match_scikit_learn_for_any_predictions(labels, data):
    y, n_classes = labels
    predictions = draw_integers(data, len(y), n_classes)
    counts = compute_confusion_matrix(y, predictions, n_classes)
    assert counts.tolist() == metrics.confusion_matrix(y, predictions).tolist()
    expected = {name: function(y, predictions) for name, function in REFERENCES.items()}
    scores = compute_metrics(REFERENCES, y, predictions, None, ClassInfo(n_classes))
    assert scores == pytest.approx(expected)


@given(draw_labels(), st.integers(0, 1), st.data())
def test_ranking_metrics_match_scikit_learn_for_any_decision_values(labels, positive, data):
    y = labels[0] % 2
    decisions = draw_integers(data, len(y), 6) - 2.5
    scores = compute_metrics(["roc_auc", "pr_auc"], y, y, decisions, ClassInfo(2, positive))
    assert scores["roc_auc"] == pytest.approx(metrics.roc_auc_score(y, decisions))
    expected = metrics.average_precision_score(y == positive, decisions * (2 * positive - 1))
    assert scores["pr_auc"] == pytest.approx(expected)
