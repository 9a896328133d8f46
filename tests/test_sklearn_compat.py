import numpy as np
import pytest
from sklearn import get_config
from sklearn.dummy import DummyClassifier
from sklearn.metrics import get_scorer

from lssvm_bench.sklearn_compat import call_scorer


def test_weights_reach_a_scorer_that_accepts_them_only_as_routed_metadata(monkeypatch):
    scorer = get_scorer("accuracy")
    call = type(scorer).__call__

    def call_with_routing(self, estimator, X, y, **metadata):
        """The signature of a scorer in scikit-learn 1.11."""
        assert get_config()["enable_metadata_routing"] or not metadata
        return call(self, estimator, X, y, **metadata)

    monkeypatch.setattr(type(scorer), "__call__", call_with_routing)
    X, y = np.zeros((3, 1)), np.array([0, 0, 1])
    model = DummyClassifier().fit(X, y)
    assert call_scorer(scorer, model, X, y, np.array([1, 1, 6])) == pytest.approx(0.25)
    assert call_scorer(scorer, model, X, y, None) == pytest.approx(2 / 3)
    assert not get_config()["enable_metadata_routing"]
