"""Selecting among random predictors beats chance only if the selection uses the test rows."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin

from lssvm_bench.experiment.evaluation.tuning import Tuner


class HashClassifier(ClassifierMixin, BaseEstimator):
    """Predicts a deterministic pseudo-random label from each row and `salt`."""

    def __init__(self, salt=0):
        self.salt = salt

    def fit(self, X, y):
        self.classes_ = np.arange(2)
        return self

    def predict(self, X):
        return (np.sin(1000 * (self.salt + 1) * X[:, 1]) > 0).astype(int)


def compute_accuracy_z_score(workspace, **evaluation):
    workspace.write_csv("data.csv", ["a", "b"] * 200)
    records = workspace.compute_records(
        {
            "datasets": [{"path": "data.csv"}],
            "models": [{"model": HashClassifier, "grid": {"salt": range(16)}}],
            "evaluation": {"inner_folds": 2} | evaluation,
        }
    )
    is_correct = np.concatenate([r.arrays["predictions"] == r.arrays["labels"] for r in records])
    return (is_correct.mean() - 0.5) / (0.5 / np.sqrt(len(is_correct)))


# Scaling differs between splits, so their predictions are independent.
UNBIASED_EVALUATIONS = [{"protocol": "nested", "folds": 12}, {"protocol": "holdout", "repeats": 12}]


@pytest.mark.parametrize("evaluation", UNBIASED_EVALUATIONS, ids=str)
def test_tuning_on_random_predictions_scores_at_chance(workspace, evaluation):
    assert abs(compute_accuracy_z_score(workspace, **evaluation)) < 3


@pytest.mark.parametrize("evaluation", UNBIASED_EVALUATIONS, ids=str)
def test_injected_leak_scores_above_chance(workspace, evaluation, monkeypatch):
    monkeypatch.setattr(Tuner, "search_inner_folds", Tuner.search_test_rows)
    assert compute_accuracy_z_score(workspace, **evaluation) > 3


def test_held_out_labels_affect_selection_only_under_best_of_grid(workspace, monkeypatch):
    split = np.arange(100), np.arange(100, 140)
    workspace.patch_datasets(monkeypatch, given_splits=(split,))

    def select_params(test_labels):
        workspace.write_csv("data.csv", ["a", "b"] * 50 + test_labels * 20)
        model = {"model": HashClassifier, "grid": {"salt": range(16)}}
        evaluation = {"protocol": ["nested", "best-of-grid"], "inner_folds": 2}
        config = {"datasets": [{"path": "data.csv"}], "models": [model], "evaluation": evaluation}
        return [record.params for record in workspace.compute_records(config)]

    before, after = select_params(["a", "b"]), select_params(["b", "a"])
    assert before[0] == after[0]
    assert before[1] != after[1]
