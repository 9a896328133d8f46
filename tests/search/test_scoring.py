import numpy as np
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

from lssvm_bench.metrics import ClassInfo
from lssvm_bench.search.scoring import make_scorer


def test_scorer_handles_a_class_missing_from_training():
    X, y = np.array([[0.0], [0.1], [5.0], [9.0], [9.1]]), np.array([0, 0, 1, 2, 2])
    model = LogisticRegression().fit(X[y != 1], y[y != 1])
    assert make_scorer("balanced_accuracy", ClassInfo(3))(model, X, y) == pytest.approx(2 / 3)
    assert make_scorer("roc_auc", ClassInfo(3))(model, X, y) == pytest.approx((1 + 0.5 + 1) / 3)


@pytest.mark.parametrize("classifier", [LogisticRegression, GaussianNB])
def test_scorers_negate_losses_and_accept_probabilities(classifier):
    rng = np.random.default_rng(2)
    y = rng.integers(2, size=60)
    X = rng.normal(size=(60, 2)) + y[:, None]
    model = classifier().fit(X, y)
    area = metrics.roc_auc_score(y, model.predict_proba(X)[:, 1])
    assert make_scorer("roc_auc", ClassInfo(2))(model, X, y) == pytest.approx(area)
    assert make_scorer("error_rate", ClassInfo(2))(model, X, y) == pytest.approx(
        model.score(X, y) - 1
    )
