"""Behavior common to all built-in models."""

import pickle
from unittest import SkipTest

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.multiclass import OneVsOneClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import check_classifiers_train, estimator_checks_generator

from lssvm_bench import (
    LSPTSVM,
    LSSVM,
    LSTSVM,
    NLSPTSVM,
    TBSVM,
    PathSearchCV,
    ReducedLSSVM,
    SparseLSSVM,
)
from tests.models import reference_implementations as reference
from tests.models.helpers import DEFAULT_MODELS, MODEL_VARIANTS, make_problem

NON_DEFAULT_MODELS = [
    SparseLSSVM(distance="margin"),
    *(ReducedLSSVM(30, centers=name) for name in ("random", "kmeans", "meanshift", "greedy")),
    NLSPTSVM(n_axes=2, n_centers=30),
    TBSVM(kernel="rbf", n_centers=0.5),
]
RBF_MODELS = [model for model in MODEL_VARIANTS if model.kernel == "rbf"]


def is_order_dependent(model):
    """Return whether the model's random sample depends on the order of the rows."""
    params = model.get_params()
    return params.get("selector") == "random" or params.get("n_centers") in (30, 0.5)


@pytest.mark.filterwarnings("ignore:A class has the same mean")
@pytest.mark.parametrize(
    "estimator",
    [
        *DEFAULT_MODELS,
        *NON_DEFAULT_MODELS,
        LSSVM(kernel="linear"),
        LSSVM(multiclass="ovo"),
        LSTSVM(kernel="rbf", multiclass="ovo"),
        PathSearchCV(LSSVM(gamma=0.5), {"C": [1.0, 4.0]}, cv=2),
    ],
    ids=repr,
)
def test_estimator_passes_scikit_learn_checks(estimator):
    failures = {}
    for instance, check in estimator_checks_generator(estimator):
        name = check.func.__name__
        # This check also shuffles the rows; the weight tests below cover these models.
        if name.startswith("check_sample_weight_equivalence") and is_order_dependent(estimator):
            continue
        try:
            check(instance)
        except SkipTest:
            continue
        except Exception as error:
            failures[name] = repr(error)[:300]
    assert not failures


@pytest.mark.parametrize(
    "estimator",
    [model for model in DEFAULT_MODELS if get_tags(model).classifier_tags.poor_score],
    ids=repr,
)
def test_models_tagged_poor_score_still_pass_the_accuracy_check(estimator, monkeypatch):
    monkeypatch.setattr(type(estimator), "_weights_favor_classes", True)
    check_classifiers_train(type(estimator).__name__, estimator)


@pytest.mark.parametrize("estimator", DEFAULT_MODELS, ids=repr)
@pytest.mark.parametrize("labels", [["no", "yes"], [False, True], [-1.0, 1.0], [7, 3]])
def test_pickled_pipeline_preserves_label_values_and_dtype(estimator, labels):
    X, codes = make_blobs(80, centers=[[0, 0], [6, 3]], random_state=0, shuffle=False)
    y = np.array(labels)[codes]
    model = make_pipeline(StandardScaler(), clone(estimator)).fit(X, y)
    predicted = pickle.loads(pickle.dumps(model)).predict(X)
    assert predicted.dtype == y.dtype
    assert (predicted == y).mean() > 0.85


@pytest.mark.parametrize("estimator", MODEL_VARIANTS + NON_DEFAULT_MODELS, ids=repr)
def test_degenerate_data_gives_a_model_that_predicts_both_classes(estimator):
    for case in ["constant in a class", "class of one", "class of two", "wide", "duplicates"]:
        X = np.random.default_rng(0).normal(size=(24, 200 if case == "wide" else 3))
        y = np.arange(24) >= {"class of one": 23, "class of two": 22}.get(case, 12)
        X[y] += 8
        if case == "constant in a class":
            X[y, 0] = 8.1
        if case == "duplicates":
            X[y] = X[-1]
        # Without class weights, a regularized fit can legitimately ignore a one-row class.
        model = clone(estimator).set_params(class_weight="balanced").fit(X, y)
        assert np.isfinite(clone(estimator).fit(X, y).decision_function(X)).all(), case
        predicted = model.predict(X)
        assert predicted[y].mean() > 0.7 and predicted[~y].mean() < 0.3, case


@pytest.mark.parametrize("estimator", MODEL_VARIANTS + NON_DEFAULT_MODELS, ids=repr)
@pytest.mark.parametrize(("classes", "multiclass"), [(2, "ovr"), (3, "ovr"), (3, "ovo")])
def test_integer_weights_equal_repeated_rows_with_balanced_classes(estimator, classes, multiclass):
    X, y = make_problem(60, classes=classes)
    weights = np.random.default_rng(0).integers(0, 4, 60)
    model = clone(estimator).set_params(multiclass=multiclass, class_weight="balanced")
    expected = model.fit(X.repeat(weights, axis=0), y.repeat(weights)).decision_function(X)
    assert_allclose(model.fit(X, y, weights).decision_function(X), expected, atol=1e-6)
    assert weights[getattr(model, "support_", weights > 0)].all()


@given(
    estimator=st.sampled_from(MODEL_VARIANTS + NON_DEFAULT_MODELS),
    extra_weights=st.lists(st.integers(0, 4), min_size=20, max_size=20),
    n_classes=st.integers(2, 3),
    seed=st.integers(0, 1000),
)
def test_any_integer_weight_equals_that_many_copies(estimator, extra_weights, n_classes, seed):
    X, y = make_problem(50, classes=n_classes, seed=seed)
    weights = np.array([1] * 30 + extra_weights)
    repeated = clone(estimator).fit(X.repeat(weights, axis=0), y.repeat(weights))
    weighted = clone(estimator).fit(X, y, weights)
    assert_allclose(weighted.decision_function(X), repeated.decision_function(X), atol=1e-6)


def test_zero_weights_that_leave_one_class_raise_an_error_that_names_it():
    X, y = make_problem(20)
    with pytest.raises(ValueError, match=r"sample_weight > 0; got 1: \[1\]"):
        LSTSVM().fit(X, y, sample_weight=y)


def test_refit_removes_the_attributes_of_the_previous_fit():
    X, y = make_problem(40, classes=3)
    model = LSTSVM(kernel="rbf", multiclass="ovo").fit(X, y)
    assert model.n_support_ == 40 and model.converged_
    model.set_params(kernel="linear", multiclass="ovr").fit(X, y)
    assert not vars(model).keys() & {"estimators_", "support_", "n_support_"}
    assert_array_equal(model.decision_function(X), LSTSVM().fit(X, y).decision_function(X))


@pytest.mark.parametrize(
    "estimator", [model for model in MODEL_VARIANTS if model.kernel == "linear"], ids=repr
)
def test_class_weight_changes_the_model_and_must_be_positive(estimator):
    X, y = make_problem(60)
    unweighted = clone(estimator).fit(X, y).decision_function(X)
    weighted = clone(estimator).set_params(class_weight={1: 3.0}).fit(X, y)
    assert not np.allclose(weighted.decision_function(X), unweighted, atol=1e-6)
    with pytest.raises(ValueError, match="must be positive"):
        weighted.set_params(class_weight={1: 0}).fit(X, y)


@pytest.mark.parametrize(
    "estimator", [LSSVM(kernel="linear"), LSTSVM(), TBSVM(), LSPTSVM()], ids=repr
)
def test_class_weight_equals_sample_weight_in_linear_models(estimator):
    X, y = make_problem(60)
    expected = clone(estimator).fit(X, y, np.where(y == 1, 2.5, 1)).decision_function(X)
    weighted = clone(estimator).set_params(class_weight={1: 2.5}).fit(X, y)
    assert_allclose(weighted.decision_function(X), expected, atol=1e-8)


@pytest.mark.parametrize("estimator", DEFAULT_MODELS, ids=repr)
def test_one_vs_one_matches_scikit_learn(estimator):
    X, y = make_problem(80, classes=4)
    expected = OneVsOneClassifier(estimator).fit(X, y)
    model = clone(estimator).set_params(multiclass="ovo").fit(X, y)
    assert_allclose(model.decision_function(X), expected.decision_function(X), atol=1e-8)
    assert_array_equal(model.predict(X), expected.predict(X))


def compute_rbf(X, Z):
    return reference.compute_kernel(X, Z, gamma=0.2)


@pytest.mark.parametrize("estimator", RBF_MODELS + NON_DEFAULT_MODELS, ids=repr)
def test_callable_and_precomputed_kernels_equal_the_builtin_rbf(estimator):
    X, y = make_problem(60, classes=3)
    test, weights = make_problem(10, seed=1)[0], np.arange(60) % 5
    model = clone(estimator).set_params(gamma=0.2, multiclass="ovo")
    expected = model.fit(X, y, weights).decision_function(test)
    model.set_params(kernel=compute_rbf).fit(X, y, weights)
    assert_allclose(model.decision_function(test), expected, atol=1e-6)

    model.set_params(kernel="precomputed")
    clusters = {"kmeans", "meanshift"} & {
        getattr(model, name, "") for name in ("selector", "centers")
    }
    if clusters or hasattr(model.estimators_[0], "memberships_"):
        with pytest.raises(ValueError, match="needs feature vectors"):
            model.fit(compute_rbf(X, X), y)
    else:
        model.fit(compute_rbf(X, X), y, weights)
        assert_allclose(model.decision_function(compute_rbf(test, X)), expected, atol=1e-6)


def test_kernel_of_the_wrong_shape_raises_value_error():
    X, y = make_problem(20)
    with pytest.raises(ValueError, match="must be a square matrix"):
        LSSVM(kernel="precomputed").fit(X, y)
    with pytest.raises(ValueError, match=r"kernel\(X, Z\)"):
        LSTSVM(kernel=lambda X, Z: X).fit(X, y)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_linear_predict_rejects_non_finite_values_in_a_zero_weight_column(value):
    X, y = make_problem()
    X[:, 2] = 0
    model = LSPTSVM().fit(X, y)
    X[5, 2] = value
    with pytest.raises(ValueError, match=r"NaN|infinity"):
        model.predict(X)
