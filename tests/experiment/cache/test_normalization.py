"""Equivalent model entries have the same cache key."""

import pytest

from lssvm_bench.experiment.cache.keys import KeyBuilder
from lssvm_bench.models.registry import MODELS


def compute_key(workspace, model, entry):
    config = {
        "datasets": ["wine"],
        "models": [{"model": model} | entry],
        "evaluation": {"folds": 3},
    }
    return KeyBuilder().compute_key(workspace.make_plan(config).tasks[0])


@pytest.mark.parametrize(
    ("model", "first", "second"),
    [
        ("lssvm", {"grid": {"C": [1, 2]}}, {"grid": {"C": [1.0, 2.0]}}),
        ("lssvm", {"params": {"gamma": 1}}, {"params": {"gamma": 1.0}}),
        ("lssvm", {}, {"params": {"kernel": "rbf", "class_weight": None, "coef0": 1}}),
        ("lssvm", {}, {"grid": MODELS["lssvm"].get_default_grid({}, 13)}),
        ("lssvm", {}, {"search_rows": 5000}),
        ("lssvm", {"grid": {}}, {"grid": {"C": 1}}),
        ("lssvm", {"grid": {"gamma": [1, 2]}}, {"grid": {"gamma": [1, 2]}, "params": {"C": 1}}),
        (
            "lssvm",
            {"grid": {"C": [1, 2], "gamma": 3}},
            {"grid": {"C": [1, 2]}, "params": {"gamma": 3}},
        ),
        (
            "lssvm",
            {"grid": {"gamma": [1 / 13, 2 / 13]}},
            {"grid": {"gamma": {"values": [1, 2], "per_feature": True}}},
        ),
        (
            "lssvm",
            {"params": {"class_weight": {"1": 2}}},
            {"params": {"class_weight": {"1": 2.0, "2": 1}}},
        ),
        ("kmeans-lssvm", {}, {"params": {"selector": "kmeans"}}),
        ("sklearn.svm.SVC", {}, {"params": {"C": 1}}),
    ],
    ids=str,
)
def test_equivalent_entries_have_the_same_key(workspace, model, first, second):
    assert compute_key(workspace, model, first) == compute_key(workspace, model, second)


DEFAULT_SEED = MODELS["random-lssvm"].build_estimator({}).random_state


@pytest.mark.parametrize(
    ("model", "first", "second"),
    [
        ("reduced-lssvm", {"n_centers": 1}, {"n_centers": 1.0}),
        ("sklearn.ensemble.BaggingClassifier", {"max_features": 1}, {}),
        ("random-lssvm", {"random_state": DEFAULT_SEED}, {}),
    ],
    ids=str,
)
def test_equal_values_with_different_meanings_have_different_keys(workspace, model, first, second):
    keys = {compute_key(workspace, model, {"params": params}) for params in (first, second)}
    assert len(keys) == 2
