import json
import warnings
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import get_config, set_config
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV, ParameterGrid, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_class_weight

from lssvm_bench import LSPTSVM, LSSVM
from lssvm_bench.errors import PathDroppedWarning
from lssvm_bench.experiment.evaluation.evaluate import evaluate_task
from lssvm_bench.experiment.evaluation.tuning import SearchFailedError
from lssvm_bench.models.registry import CORE_MODELS
from lssvm_bench.models.spec import DEFAULT_GAMMA_FACTORS

KERNEL_GRID = {"C": [0.5, 8], "gamma": [0.01, 0.1]}


def make_config_text(*models, dataset="sonar", metrics="accuracy", **evaluation):
    evaluation = {"folds": 3, "inner_folds": 3} | evaluation
    return json.dumps(
        {"datasets": [dataset], "models": models, "evaluation": evaluation, "metrics": metrics}
    )


def make_small_grid_entry(name):
    grid = {"c1": [0.25, 4]} if name.endswith("ptsvm") else KERNEL_GRID
    return {"model": name, "grid": grid}


@pytest.mark.parametrize(
    ("name", "estimator", "grid", "dataset", "metric"),
    [
        ("lssvm", LSSVM(), KERNEL_GRID, "sonar", "accuracy"),
        ("lssvm", LSSVM(), KERNEL_GRID, "sonar", "roc_auc"),
        ("lsptsvm", LSPTSVM(), {"c1": [0.1, 4], "n_axes": [1, 2]}, "wine", "balanced_accuracy"),
        ("sklearn.svm.SVC", SVC(), KERNEL_GRID, "haberman", "balanced_accuracy"),
    ],
)
def test_nested_matches_grid_search_cv(workspace, searches, name, estimator, grid, dataset, metric):
    plan = workspace.make_plan(
        make_config_text({"model": name, "grid": grid}, dataset=dataset, metrics=metric)
    )
    data = plan.datasets[dataset]
    for task in plan.tasks:
        (record,) = evaluate_task(task, data)
        test = record.arrays["test_rows"]
        train = np.setdiff1d(np.arange(len(data.y)), test)
        scaler = StandardScaler().fit(data.X[train])
        reference = GridSearchCV(estimator, grid, cv=searches[-1].splits, scoring=metric)
        reference.fit(scaler.transform(data.X[train]), data.y[train])
        X_test = scaler.transform(data.X[test])
        means = record.arrays["candidate_scores"].mean(axis=1)
        assert_allclose(means, reference.cv_results_["mean_test_score"])
        assert record.params == reference.best_params_
        assert_array_equal(record.arrays["predictions"], reference.predict(X_test))
        assert_allclose(
            record.arrays["decision_values"], reference.decision_function(X_test), atol=1e-6
        )
        assert record.metrics[metric] == pytest.approx(reference.score(X_test, data.y[test]))


@pytest.mark.parametrize("metric", ["accuracy", "error_rate"])
def test_best_of_grid_matches_the_best_cross_val_score(workspace, metric):
    plan = workspace.make_plan(
        make_config_text(make_small_grid_entry("lssvm"), protocol="best-of-grid", metrics=metric)
    )
    data = plan.datasets["sonar"]
    records = evaluate_task(*plan.tasks, data)
    test_sets = [record.arrays["test_rows"] for record in records]
    cv = [(np.setdiff1d(np.arange(208), test), test) for test in test_sets]
    scores = np.array(
        [
            cross_val_score(make_pipeline(StandardScaler(), LSSVM(**params)), data.X, data.y, cv=cv)
            for params in ParameterGrid(KERNEL_GRID)
        ]
    )
    assert_allclose([r.metrics["accuracy"] for r in records], scores[scores.mean(axis=1).argmax()])
    stored = np.hstack([record.arrays["candidate_scores"] for record in records])
    assert_allclose(stored, scores if metric == "accuracy" else 1 - scores)


@pytest.mark.parametrize("protocol", ["nested", "holdout"])
@pytest.mark.parametrize("name", CORE_MODELS)
def test_held_out_features_do_not_affect_training(workspace, name, protocol):
    plan = workspace.make_plan(
        make_config_text(make_small_grid_entry(name), dataset="hepatitis", protocol=protocol)
    )
    task, data = plan.tasks[0], plan.datasets["hepatitis"]
    (before,) = evaluate_task(task, data)
    changed, X = before.arrays["test_rows"][5:], data.X.copy()
    X[changed] = 1e3 * np.random.default_rng(0).normal(size=X[changed].shape)
    X[np.ix_(changed, list(data.categories))] = 2
    categories = {j: (*values, "new") for j, values in data.categories.items()}
    (after,) = evaluate_task(task, replace(data, X=X, categories=categories))

    assert (after.params, after.n_features) == (before.params, before.n_features)
    assert_array_equal(after.arrays["candidate_scores"], before.arrays["candidate_scores"])
    values = [record.arrays["decision_values"] for record in (before, after)]
    assert_allclose(values[0][:5], values[1][:5], atol=1e-9)
    assert not np.allclose(values[0][5:], values[1][5:])


def test_models_share_folds_inner_folds_and_subsample(workspace, searches):
    models = [make_small_grid_entry(name) | {"search_rows": 60} for name in ("lssvm", "nlsptsvm")]
    first, second = workspace.compute_records(make_config_text(*models, protocol="holdout"))
    for name in ("test_rows", "search_rows"):
        assert_array_equal(first.arrays[name], second.arrays[name])
    assert not set(first.arrays["search_rows"]) & set(first.arrays["test_rows"])
    assert (first.n_searched, first.n_train, first.n_support) == (60, 156, 156)
    first_search, second_search = searches
    assert_array_equal(first_search.X, second_search.X)
    assert [test.tolist() for _, test in first_search.splits] == [
        test.tolist() for _, test in second_search.splits
    ]


@pytest.mark.parametrize(
    ("name", "params", "n_centers", "n_clusters"),
    [
        ("nlsptsvm", {"n_centers": 100}, 100, None),
        ("reduced-lssvm", {"n_centers": 100}, 100, None),
        ("reduced-lssvm", {"n_centers": 100, "centers": "kmeans"}, 100, None),
        ("kmeans-lssvm", {"n_clusters": 50, "near": 30, "far": 5}, None, [50, 50]),
    ],
)
def test_center_and_cluster_counts_may_exceed_the_search_subsample(
    workspace, name, params, n_centers, n_clusters
):
    entry = make_small_grid_entry(name) | {"params": params, "search_rows": 45}
    (record,) = workspace.compute_records(make_config_text(entry, protocol="holdout"))
    assert (record.n_searched, record.n_failed_candidates) == (45, 0)
    assert (record.n_centers, record.n_clusters) == (n_centers, n_clusters)


def test_params_reduce_the_default_grid_and_an_explicit_grid_replaces_it(workspace, searches):
    fixed, replaced, empty = workspace.compute_records(
        make_config_text(
            {"model": "lssvm", "label": "fixed", "params": {"C": 3}},
            {"model": "lssvm", "label": "replaced", "grid": {"C": [1, 2]}},
            {"model": "lssvm", "label": "empty", "grid": {}},
            protocol="holdout",
        )
    )
    assert fixed.grid == {"gamma": pytest.approx(np.array(DEFAULT_GAMMA_FACTORS) / 60)}
    assert fixed.params["C"] == 3
    assert replaced.grid == {"C": [1, 2]}
    assert searches[1].estimator.gamma == replaced.params["gamma"] == pytest.approx(1 / 60)
    assert (empty.grid, empty.n_searched, empty.search_seconds) == ({}, None, None)
    assert len(searches) == 2


def test_config_seed_applies_unless_random_state_is_set(workspace):
    def get_support_rows(seed, **params):
        entry = {"model": "random-lssvm", "grid": {}, "params": params}
        (record,) = workspace.compute_records(f"""
            seed: {seed}
            datasets: [{{path: train.csv, test_path: test.csv}}]
            models: [{json.dumps(entry)}]
        """)
        return record.arrays["support_rows"].tolist()

    workspace.write_csv("train.csv", ["a", "b"] * 30)
    workspace.write_csv("test.csv", ["a", "b"] * 5, seed=1)
    assert get_support_rows(0) == get_support_rows(0) != get_support_rows(1)
    assert get_support_rows(0, random_state=5) == get_support_rows(1, random_state=5)


def test_class_weights_are_keyed_by_dataset_label(workspace):
    workspace.write_csv("data.csv", ["no"] * 60 + ["01"] * 20)
    entry = {"model": "lssvm", "grid": {"class_weight": [{"no": 100}, {"01": 4}]}}
    text = make_config_text(
        entry, dataset={"path": "data.csv"}, protocol="holdout", metrics="g_mean"
    )
    (record,) = workspace.compute_records(text)
    data = workspace.make_plan(text).datasets["data"]
    test = record.arrays["test_rows"]
    train = np.setdiff1d(np.arange(80), test)
    assert record.params["class_weight"] == {"01": 4}
    reference = make_pipeline(StandardScaler(), LSSVM(class_weight={data.classes.index("01"): 4}))
    expected = clone(reference).fit(data.X[train], data.y[train]).decision_function(data.X[test])
    assert_allclose(record.arrays["decision_values"], expected, atol=1e-8)


def test_label_noise_affects_only_training_labels(workspace):
    dataset = {"generator": "moons", "rows": 200, "label_noise": 0.2}
    plan = workspace.make_plan(
        make_config_text(make_small_grid_entry("lssvm"), dataset=dataset, protocol="holdout")
    )
    data = plan.datasets["moons"]
    arrays = evaluate_task(*plan.tasks, data)[0].arrays
    assert (arrays["train_labels"] != data.y[arrays["train_rows"]]).sum() == 30
    assert_array_equal(arrays["labels"], data.y[arrays["test_rows"]])
    assert "20% of the training labels" in plan.dataset_infos[0].notes[-1]


def test_record_contains_the_arrays_for_figures(workspace):
    reduced = {"model": "reduced-lssvm", "params": {"n_centers": 12, "centers": "kmeans"}}
    models = (
        make_small_grid_entry("kmeans-lssvm"),
        reduced | {"grid": {}},
        {"model": "svm", "grid": {}},
    )
    text = make_config_text(
        *models, make_small_grid_entry("lsptsvm"), dataset={"generator": "moons"}, folds=2
    )
    sparse, second_fold, kmeans_centers, _, svm, _, linear, _ = workspace.compute_records(text)
    arrays = sparse.arrays
    assert set(arrays["support_rows"]) < set(arrays["train_rows"])
    assert len(arrays["support_rows"]) == len(arrays["support_values"]) == sparse.n_support
    assert len(sparse.n_clusters) == sparse.n_predicted_classes == 2
    assert 0 < sparse.select_seconds < sparse.fit_seconds
    assert arrays["candidate_scores"].shape == (sparse.n_candidates, 3) == (4, 3)
    assert not {"support_values", "mesh_x"} & set(second_fold.arrays)
    assert kmeans_centers.arrays["centers"].shape == (kmeans_centers.n_centers, 2) == (12, 2)
    assert len(svm.arrays["support_values"]) == svm.n_support < svm.n_train
    assert linear.n_support is None

    # The mesh is in unscaled units and is indexed as [y, x].
    x, y = svm.arrays["train_points"].T
    columns, rows = (
        np.searchsorted(svm.arrays["mesh_x"], x),
        np.searchsorted(svm.arrays["mesh_y"], y),
    )
    assert (
        svm.arrays["mesh_predictions"][rows, columns] == svm.arrays["train_labels"]
    ).mean() > 0.9


def test_non_convergence_is_recorded_without_output(workspace, capsys, caplog):
    name = "sklearn.linear_model.LogisticRegression"
    short, long = workspace.compute_records(
        make_config_text(
            {
                "model": name,
                "label": "short",
                "params": {"max_iter": 1},
                "grid": {"tol": [1e-4, 1e-5]},
            },
            {"model": name, "label": "long"},
            protocol="holdout",
        )
    )
    assert (short.converged, long.converged) == (False, True)
    assert capsys.readouterr().err == caplog.text == ""


@pytest.mark.parametrize("protocol", ["holdout", "best-of-grid"])
def test_failed_candidates_are_counted_and_excluded(workspace, protocol):
    def evaluate_knn(*counts):
        entry = {"model": "sklearn.neighbors.KNeighborsClassifier", "grid": {"n_neighbors": counts}}
        return workspace.compute_records(make_config_text(entry, protocol=protocol))[0]

    record = evaluate_knn(5000, 3)
    assert (record.n_failed_candidates, record.params) == (1, {"n_neighbors": 3})
    assert np.isnan(record.arrays["candidate_scores"][0]).all()
    with pytest.raises(SearchFailedError, match=r"all 2 candidates failed.*n_neighbors <="):
        evaluate_knn(5000, 6000)


class MutatingClassifier(ClassifierMixin, BaseEstimator):
    """Mutates its arguments and the global settings."""

    def __init__(self, calls=None, unused=0):
        self.calls, self.unused = calls, unused

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        X[:], y[:] = 0, 0
        self.calls.append("fit")
        np.seterr(all="raise")
        set_config(assume_finite=True)
        return self

    def predict(self, X):
        X[:] = 0
        return np.zeros(len(X), dtype=int)


@pytest.mark.parametrize("protocol", ["nested", "best-of-grid"])
def test_model_side_effects_do_not_affect_other_models(workspace, protocol):
    def predict_after(*others):
        evaluation = {"protocol": protocol, "folds": 2, "inner_folds": 2}
        models = [*others, make_small_grid_entry("lssvm")]
        records = workspace.compute_records(
            {"datasets": ["wine"], "models": models, "evaluation": evaluation}
        )
        return [record.arrays["predictions"].tolist() for record in records[-2:]]

    calls, settings = [], (np.geterr(), get_config())
    mutating = {"model": MutatingClassifier, "params": {"calls": calls}, "grid": {"unused": [0, 1]}}
    assert predict_after(mutating) == predict_after()
    assert (calls, (np.geterr(), get_config())) == ([], settings)


def test_decision_function_runs_once_unless_predict_is_overridden(workspace):
    calls = []

    class CountingLSSVM(LSSVM):
        def decision_function(self, X):
            calls.append(len(X))
            return super().decision_function(X)

    class InvertedLSSVM(LSSVM):
        def predict(self, X):
            return 1 - super().predict(X)

    models = [{"model": model, "grid": {}} for model in (CountingLSSVM, InvertedLSSVM)]
    evaluation = {"protocol": "holdout", "test_size": 100}
    original, inverted = workspace.compute_records(
        {"datasets": "sonar", "models": models, "evaluation": evaluation}
    )
    assert calls.count(100) == 1
    assert_array_equal(original.arrays["predictions"], 1 - inverted.arrays["predictions"])


def test_solver_and_path_warning_are_recorded(workspace):
    class DroppedPathClassifier(DummyClassifier):
        route_ = "custom-solver"

        def held_out_outputs(self, X, y, splits, candidates):
            warnings.warn("too little memory", PathDroppedWarning, stacklevel=1)
            yield from ()

    model = {"model": DroppedPathClassifier, "grid": {"strategy": ["prior", "uniform"]}}
    evaluation = {"protocol": "holdout"}
    (record,) = workspace.compute_records(
        {"datasets": "wine", "models": [model], "evaluation": evaluation}
    )
    assert (record.route, record.path_notes) == ("custom-solver", ["too little memory"])


def test_balanced_weights_use_the_outer_training_rows(workspace, searches):
    entry = make_small_grid_entry("lssvm") | {"params": {"class_weight": "balanced"}}
    (record,) = workspace.compute_records(
        make_config_text(entry, dataset="haberman", protocol="holdout")
    )
    (search,) = searches
    expected = compute_class_weight("balanced", classes=np.arange(2), y=search.y)
    assert search.estimator.class_weight == pytest.approx(dict(enumerate(expected)))
    assert (record.params["class_weight"], search.result.n_refits) == ("balanced", 0)
