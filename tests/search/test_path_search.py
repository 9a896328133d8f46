"""`PathSearchCV` accepts the arguments of `GridSearchCV` and returns the same results."""

import inspect

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import FitFailedWarning
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from lssvm_bench import LSPTSVM, LSSVM, PathSearchCV
from lssvm_bench.errors import PathMismatchError
from tests.models.helpers import FOLDS, make_problem

CS = {"C": [0.1, 1, 10, 100]}
ALPHAS = {"alpha": [0.1, 100.0, 1000.0]}


def assert_matches_grid_search(
    estimator, grid, X, y, fit_params=None, reference_options=None, **options
):
    options.setdefault("cv", FOLDS)
    search = PathSearchCV(estimator, grid, **options).fit(X, y, **fit_params or {})
    grid_search = GridSearchCV(estimator, grid, **options | (reference_options or {})).fit(
        X, y, **fit_params or {}
    )
    assert search.cv_results_.keys() == grid_search.cv_results_.keys()
    for key, expected in grid_search.cv_results_.items():
        if "_test_" in key or "_train_" in key:
            assert_allclose(search.cv_results_[key], expected, atol=1e-12, err_msg=key)
    assert getattr(search, "best_index_", None) == getattr(grid_search, "best_index_", None)
    return search


def test_signature_matches_grid_search():
    actual, expected = (inspect.signature(cls).parameters for cls in (PathSearchCV, GridSearchCV))
    assert actual.keys() == expected.keys()


def test_return_train_score_and_verbose_output(capsys):
    options = {"return_train_score": True, "verbose": 2, "pre_dispatch": 1}
    assert (
        assert_matches_grid_search(LSSVM(gamma=0.1), CS, *make_problem(), **options).n_refits_ == 0
    )
    assert "Scoring 4 candidates on each of 3 folds" in capsys.readouterr().out


@pytest.mark.parametrize("refit", ["roc_auc", False])
def test_multimetric_scoring_uses_the_fast_path(refit):
    search = assert_matches_grid_search(
        LSSVM(), CS, *make_problem(), scoring=["accuracy", "roc_auc"], refit=refit
    )
    assert (search.n_refits_, set(search.scorer_)) == (0, {"accuracy", "roc_auc"})


def test_failed_fits_follow_error_score():
    grid = {"C": [1, -1]}
    with pytest.warns(FitFailedWarning):
        assert (
            assert_matches_grid_search(LSSVM(), grid, *make_problem(), error_score=0).cv_results_[
                "mean_test_score"
            ][1]
            == 0
        )
    with pytest.raises(ValueError, match="'C' parameter"):
        PathSearchCV(LSSVM(), grid, error_score="raise").fit(*make_problem())


class ColumnSplitter:
    def get_n_splits(self, X=None, y=None, groups=None):
        return 2

    def split(self, X, y=None, groups=None):
        is_positive = (X["a"] > 0).to_numpy()
        yield from (
            (np.flatnonzero(side), np.flatnonzero(~side)) for side in (is_positive, ~is_positive)
        )


def test_splitter_receives_the_dataframe():
    X, y = make_problem()
    assert (
        assert_matches_grid_search(
            LSSVM(), CS, pd.DataFrame(X, columns=list("abcdef")), y, cv=ColumnSplitter()
        ).n_refits_
        == 0
    )


@pytest.mark.parametrize("scoring", [None, "balanced_accuracy", "roc_auc"])
def test_sample_weights_reach_the_estimator_and_the_scorer(scoring):
    X, y = make_problem()
    weights = {"sample_weight": np.random.default_rng(0).integers(1, 4, len(y))}
    assert_matches_grid_search(LSSVM(gamma=0.1), CS, X, y, fit_params=weights, scoring=scoring)


@pytest.mark.parametrize(
    ("name", "reference_scoring"),
    [
        ("mcc", "matthews_corrcoef"),
        ("sensitivity", metrics.make_scorer(metrics.recall_score, pos_label="ill")),
        ("specificity", metrics.make_scorer(metrics.recall_score, pos_label="well")),
        (
            "pr_auc",
            metrics.make_scorer(
                metrics.average_precision_score,
                response_method="decision_function",
                pos_label="ill",
            ),
        ),
        ("error_rate", metrics.make_scorer(metrics.zero_one_loss, greater_is_better=False)),
    ],
)
def test_extra_scorings_treat_the_minority_class_as_positive(name, reference_scoring):
    X, y = make_problem()
    labels = np.array(["well", "ill"])[y]
    search = assert_matches_grid_search(
        LSSVM(), CS, X, labels, scoring=name, reference_options={"scoring": reference_scoring}
    )
    assert search.n_refits_ == 0
    expected = metrics.check_scoring(search, reference_scoring)(search.best_estimator_, X, labels)
    assert search.score(X, labels) == pytest.approx(expected)
    scaler_search = (
        make_pipeline(StandardScaler(), LSSVM()),
        {"standardscaler__with_std": [True, False]},
    )
    assert (
        assert_matches_grid_search(
            *scaler_search,
            X,
            labels,
            scoring=name,
            reference_options={"scoring": reference_scoring},
        ).n_refits_
        == 6
    )


@pytest.mark.parametrize(
    ("model", "grid"), [(LSSVM(), {"lssvm__C": [1, 10]}), (LSPTSVM(), {"lsptsvm__n_axes": [1, 2]})]
)
def test_pipeline_uses_the_fast_path_of_its_last_step(model, grid):
    X, y = make_problem(d=30)
    X[::7, 2] = np.nan
    # Supervised feature selection would inflate the scores if it were fitted on test rows.
    pipeline = make_pipeline(SimpleImputer(), StandardScaler(), SelectKBest(k=5), model)
    assert assert_matches_grid_search(pipeline, grid, X, y).n_refits_ == 0


class Ridge(ClassifierMixin, BaseEstimator):
    def __init__(self, alpha=1.0, fault=None):
        self.alpha, self.fault = alpha, fault

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        self.coef_ = np.linalg.solve(X.T @ X + self.alpha * np.eye(X.shape[1]), X.T @ (2 * y - 1))
        return self

    def decision_function(self, X):
        return X @ self.coef_

    def predict(self, X):
        return (self.decision_function(X) > (self.fault == "threshold")).astype(int)

    def predict_proba(self, X):
        second = 1 / (1 + np.exp(-self.decision_function(X)))
        return np.column_stack([1 - second, second])

    def held_out_outputs(self, X, y, splits, candidates):
        for split_index, (train, test) in enumerate(splits):
            rows = slice(None) if self.fault == "leak" else train
            values = [
                Ridge(**c).fit(X[rows], y[rows]).decision_function(X[test]) for c in candidates
            ]
            values = np.array(values) * (-1 if self.fault == "sign" else 1)
            yield split_index, range(len(candidates)), values.T if self.fault == "shape" else values
        if self.fault == "writes":
            X *= 0
            y[:] = 0


def test_probability_scorer_uses_refits():
    assert (
        assert_matches_grid_search(
            Ridge(), ALPHAS, *make_problem(), scoring="neg_log_loss"
        ).n_refits_
        == 9
    )
    with pytest.warns(UserWarning) as caught:
        PathSearchCV(LSSVM(), {"C": [1]}, scoring="neg_log_loss").fit(*make_problem())
    assert "LSSVM has none of the following attributes: predict_proba" in str(caught[0].message)


@pytest.mark.parametrize("fault", ["sign", "leak", "shape", "threshold"])
def test_incorrect_user_defined_path_raises_path_mismatch_error(fault):
    with pytest.raises(PathMismatchError, match="held_out_outputs of Ridge"):
        PathSearchCV(Ridge(fault=fault), ALPHAS, cv=FOLDS).fit(*make_problem())


def test_user_defined_path_cannot_modify_the_input():
    X, y = make_problem()
    assert assert_matches_grid_search(Ridge(fault="writes"), ALPHAS, X, y).n_refits_ == 0
    for actual, expected in zip((X, y), make_problem(), strict=True):
        assert_array_equal(actual, expected)
