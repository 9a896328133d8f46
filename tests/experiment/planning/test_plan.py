import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import scale

from lssvm_bench import LSSVM
from lssvm_bench.errors import UserError
from lssvm_bench.experiment.evaluation.evaluate import evaluate_task
from lssvm_bench.experiment.planning.dry_run import describe_estimates, describe_plan
from lssvm_bench.experiment.planning.plan import load_dataset_entry
from lssvm_bench.experiment.planning.tasks import make_tuned_estimator


def test_tasks_are_distinct_and_pickle_compactly(workspace):
    tasks = workspace.make_plan(
        "datasets: [wine]\nmodels: [lssvm]\nevaluation: {repeats: 1000}"
    ).tasks
    assert len({(task.repeat, task.folds) for task in tasks}) == 10_000
    assert pickle.loads(pickle.dumps(tasks[-1])) == tasks[-1]
    assert len(pickle.dumps(tasks[-1])) < 2000


def test_datasets_and_models_options_select_cells(workspace):
    text = """
        datasets: [wine, {name: sonar, label: Mines}]
        models: [{model: lssvm, label: Full}, {model: lsptsvm, datasets: [Mines]}]
    """

    def list_cells(**options):
        tasks = workspace.make_plan(text, **options).tasks
        return list(dict.fromkeys((task.dataset, task.model) for task in tasks))

    assert list_cells() == [("wine", "Full"), ("Mines", "Full"), ("Mines", "lsptsvm")]
    assert list_cells(datasets=["Mines"], models=["lssvm"]) == [("Mines", "Full")]
    assert list(workspace.make_plan(text, models=["lsptsvm"]).datasets) == ["Mines"]
    with pytest.raises(UserError, match=r"--models: unknown name 'ful'\. Did you mean Full"):
        list_cells(models=["ful"])
    with pytest.raises(UserError, match="None of the selected models"):
        list_cells(datasets=["wine"], models=["lsptsvm"])


def test_n_centers_is_capped_on_large_datasets_unless_configured(workspace):
    plan = workspace.make_plan("""
        datasets: [{generator: moons, rows: 6000}]
        models:
          - nlsptsvm
          - {model: nlsptsvm, label: fixed, params: {n_centers: 77}}
          - {model: nlsptsvm, label: searched, grid: {n_centers: [10, 20]}}
    """)
    default, fixed, searched = (task.estimator_config.params for task in plan.tasks[::10])
    assert 1000 <= default["n_centers"] < 5400
    assert (fixed, searched) == ({"n_centers": 77}, {})
    assert [info.params["kernel"] for info in plan.model_infos] == ["rbf"] * 3


def test_dry_run_lists_sizes_and_skipped_cells(workspace):
    plan = workspace.make_plan("""
        datasets: [{generator: moons, rows: 1e6}]
        models: [lssvm, {model: reduced-lssvm, grid: {C: [1, 2, 3]}}]
        evaluation: {protocol: [holdout, best-of-grid], folds: 2}
    """)
    text = describe_plan(plan)
    assert "best-of-grid (optimistic)" in text
    assert "holdout: 750,000 training rows, 250,000 test rows" in text
    assert f"skipped: {plan.tasks[0].skip_reason}" in text
    assert "4 tasks in 4 cells; 21 scores" in text
    records = evaluate_task(plan.tasks[1], plan.datasets["moons"])
    assert [(r.fold, r.status, r.error) for r in records] == [
        (fold, "skipped", plan.tasks[1].skip_reason) for fold in range(2)
    ]


def test_memory_bytes_determines_which_tasks_are_skipped(workspace):
    text = "datasets: [{generator: moons, rows: 3000}]\nmodels: [{model: lssvm, grid: {}}]"
    assert all(task.skip_reason for task in workspace.make_plan(text, memory_bytes=10**4).tasks)
    assert not any(
        task.skip_reason for task in workspace.make_plan(text, memory_bytes=10**12).tasks
    )


def test_memory_estimate_increases_with_the_class_count(workspace):
    def estimate_memory(n_classes):
        frame = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 200)))
        frame["class"] = [f"c{row % n_classes}" for row in range(600)]
        config = {"datasets": [{"data": frame, "target": "class"}], "models": ["lsptsvm"]}
        return workspace.make_plan(config).tasks[0].memory_bytes

    assert estimate_memory(100) > 3 * estimate_memory(2)


def test_estimates_list_skipped_cells_and_the_run_time(workspace):
    plan = workspace.make_plan(
        "datasets: [wine]\nmodels: [lssvm, sklearn.dummy.DummyClassifier]", memory_bytes=100
    )
    tasks = [replace(task, estimated_seconds=600.0) for task in plan.tasks]
    assert describe_estimates(plan, tasks, n_workers=2) == [
        f"lssvm on wine will be skipped: {tasks[0].skip_reason}",
        "10 tasks will take about 50 minutes on 2 workers. "
        "The estimate is unreliable for sklearn.dummy.DummyClassifier.",
    ]
    assert "about 10 minutes on 10 workers" in describe_estimates(plan, tasks, n_workers=64)[1]
    assert len(describe_estimates(plan, [], n_workers=2)) == 1


def test_model_info_describes_each_entry(workspace):
    plan = workspace.make_plan("""
        datasets: [wine]
        models:
          - lsptsvm
          - {model: lsptsvm, label: untied, grid: {c2: [1, 2]}, params: {c4: 1}}
          - {model: lssvm, grid: {}, params: {class_weight: balanced}}
          - sklearn.svm.SVC
          - {predictions: external.csv, label: External}
    """)
    assert [(m.title, m.tuned, m.balanced, m.tied, m.external) for m in plan.model_infos] == [
        ("LSPTSVM", True, False, {"c2": "c1", "c4": "c3"}, False),
        (None, True, False, {}, False),
        ("LS-SVM", False, True, {}, False),
        (None, False, False, {}, False),
        (None, None, False, {}, True),
    ]
    assert plan.model_infos[0].params == {"kernel": "linear"}
    assert [(entry.predictions, labels) for entry, labels in plan.external] == [
        ("external.csv", ["wine"])
    ]
    assert "External" not in {task.model for task in plan.tasks}


def test_planned_test_rows_match_the_records_and_use_file_indices(workspace):
    workspace.write_csv("data.csv", ["a", "b", "", "b", "a"] * 6)
    text = """
        datasets: [{path: data.csv}]
        models: [sklearn.dummy.DummyClassifier]
        evaluation: {folds: 3, repeats: 2}
    """
    planned = [
        (r, f, rows.tolist())
        for r, f, rows in workspace.make_plan(text).iter_test_rows("data", "nested")
    ]
    assert planned == [
        (r.repeat, r.fold, r.arrays["file_rows"].tolist()) for r in workspace.compute_records(text)
    ]
    assert {row for *_, rows in planned for row in rows} == {n for n in range(30) if n % 5 != 2}


def test_tuned_estimator_matches_grid_search_cv_on_all_rows(workspace, searches):
    grid = {"C": [0.001, 8], "gamma": [0.01, 1]}
    config = workspace.load_config(
        {"datasets": "sonar", "models": [{"model": "lssvm", "grid": grid}]}
    )
    dataset = load_dataset_entry(config, config.datasets[0])
    tuned = make_tuned_estimator(config, config.datasets[0], config.models[0], dataset)
    reference = GridSearchCV(LSSVM(), grid, cv=searches[0].splits)
    reference.fit(scale(dataset.X), dataset.y)
    assert len(searches[0].y) == 208
    assert tuned.get_params() == reference.best_estimator_.get_params()
