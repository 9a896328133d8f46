import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from lssvm_bench import LSSVM
from lssvm_bench.experiment.protocols.base import ProtocolUsage
from lssvm_bench.experiment.protocols.registry import PROTOCOLS

GRID = {"C": [0.01, 1, 100], "gamma": [0.003, 0.03]}


def make_settings(protocol, **evaluation):
    return {
        "datasets": ["sonar"],
        "models": [{"model": "lssvm", "grid": GRID}],
        "evaluation": {"protocol": protocol} | evaluation,
    }


def make_random_split(seed, n_train, n_rows=208):
    rows = np.random.default_rng(seed).permutation(n_rows)
    return np.sort(rows[:n_train]), np.sort(rows[n_train:])


PREDEFINED_SPLITS = tuple(make_random_split(seed, 156) for seed in range(3))


@pytest.mark.parametrize("protocol", ["nested", "best-of-grid", "fixed-tuning"])
def test_predefined_splits_are_evaluated_once(workspace, monkeypatch, protocol):
    workspace.patch_datasets(
        monkeypatch, given_splits=PREDEFINED_SPLITS, tuning_split=make_random_split(9, 104)
    )
    settings = make_settings(protocol, repeats=2)
    records, plan = workspace.compute_records(settings), workspace.make_plan(settings)
    assert [r.arrays["test_rows"].tolist() for r in records] == [
        t.tolist() for _, t in PREDEFINED_SPLITS
    ]
    assert "evaluated once" in plan.dataset_infos[0].notes[-1]
    usage = ProtocolUsage(
        plan.config.to_json_dict()["evaluation"], records, {"sonar": plan.dataset_infos[0]}
    )
    assert (
        PROTOCOLS[protocol]
        .describe_method(usage)
        .startswith("evaluated on the 3 predefined splits")
    )


@pytest.mark.parametrize(
    "dataset_fields",
    [
        {"given_splits": PREDEFINED_SPLITS, "tuning_split": make_random_split(9, 104)},
        {
            "given_splits": ((np.arange(170), np.arange(170, 208)),),
            "tuning_split": make_random_split(9, 85, n_rows=170),
            "n_test": 38,
        },
    ],
    ids=["folds", "test file"],
)
def test_fixed_tuning_matches_grid_search_cv_and_refits(workspace, monkeypatch, dataset_fields):
    workspace.patch_datasets(monkeypatch, **dataset_fields)
    data = workspace.make_plan(make_settings("fixed-tuning")).datasets["sonar"]
    pipeline = Pipeline([("scale", StandardScaler()), ("model", LSSVM())])
    grid = {f"model__{name}": values for name, values in GRID.items()}
    reference = GridSearchCV(pipeline, grid, cv=[data.tuning_split]).fit(data.X, data.y)
    means = reference.cv_results_["mean_test_score"]
    records = workspace.compute_records(make_settings("fixed-tuning"))
    for record, (train, test) in zip(records, data.given_splits, strict=True):
        assert_allclose(record.arrays["candidate_scores"].ravel(), means)
        selected = {f"model__{name}": value for name, value in records[0].params.items()}
        assert means[reference.cv_results_["params"].index(selected)] == means.max()
        pipeline.set_params(**selected).fit(data.X[train], data.y[train])
        assert_array_equal(record.arrays["predictions"], pipeline.predict(data.X[test]))


def test_fixed_tuning_requires_a_tuning_split(workspace):
    assert "in sonar, there is no predefined tuning split" in workspace.get_error_message(
        make_settings("fixed-tuning")
    )


def test_file_with_a_test_set_defaults_to_holdout(workspace, monkeypatch):
    workspace.patch_datasets(monkeypatch, n_test=38)
    plan = workspace.make_plan("datasets: [sonar]\nmodels: [lssvm]")
    assert plan.config.protocols == [task.protocol for task in plan.tasks] == ["holdout"]


def test_each_row_is_tested_once_per_repeat_on_the_same_folds(workspace):
    records = workspace.compute_records(
        "models: [sklearn.dummy.DummyClassifier]\n"
        "datasets: [wine]\nevaluation: {protocol: [nested, best-of-grid], folds: 4, repeats: 2}"
    )
    rows = {(r.protocol, r.repeat, r.fold): r.arrays["test_rows"].tolist() for r in records}
    for repeat in range(2):
        folds = [rows["nested", repeat, fold] for fold in range(4)]
        assert sorted(np.concatenate(folds)) == list(range(178))
        assert folds == [rows["best-of-grid", repeat, fold] for fold in range(4)]
    assert rows["nested", 0, 0] != rows["nested", 1, 0]
