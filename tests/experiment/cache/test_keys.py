"""Which changes give a task another cache key, and which do not."""

import json
import shutil
import subprocess
import sys

import pytest

from lssvm_bench.experiment.cache.dependencies import ImportGraph
from lssvm_bench.experiment.cache.keys import KeyBuilder
from lssvm_bench.experiment.cache.modules import PACKAGE_DIRECTORY
from lssvm_bench.experiment.evaluation.evaluate import evaluate_task
from lssvm_bench.models.registry import MODELS
from lssvm_bench.paths import DATASET_DIRECTORY
from tests.experiment.harness import HOLDOUT

TUNED_MODEL = {"model": "lssvm", "grid": {"C": [1, 2]}}


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"scale": "minmax"},
        {"encoding": "codes"},
        {"threads": 2},
        {"metrics": ["f1"]},
        {"evaluation": {"folds": 4}},
        {"evaluation": {"inner_folds": 3}},
        {"evaluation": {"protocol": "best-of-grid"}},
        {"datasets": ["sonar"]},
        {"datasets": [{"name": "wine", "label_noise": 0.1}]},
        {"datasets": [{"name": "wine", "feature_noise": 0.1}]},
        {"models": ["lssvm"]},
        {"models": [TUNED_MODEL | {"grid": {"C": [1, 3]}}]},
        {"models": [TUNED_MODEL | {"params": {"gamma": 1}}]},
        {"models": [TUNED_MODEL | {"search_rows": 50}]},
    ],
    ids=str,
)
def test_setting_that_affects_results_changes_every_key(experiment, change):
    experiment.write_config([TUNED_MODEL])
    before = experiment.compute_keys()
    experiment.write_config(**{"models": [TUNED_MODEL]} | change)
    assert before.isdisjoint(experiment.compute_keys())


def test_labels_order_repeats_and_timeout_keep_the_keys(experiment):
    experiment.write_config([TUNED_MODEL])
    before = experiment.compute_keys()
    assert len(before) == 3
    experiment.write_config(
        ["lsptsvm", TUNED_MODEL | {"label": "Renamed", "series": "s"}],
        ["sonar", {"name": "wine", "label": "Renamed"}],
        {"repeats": 2, "protocol": ["holdout", "nested"]},
        name="other",
        timeout_seconds=5,
    )
    assert before < experiment.compute_keys()


@pytest.mark.parametrize(
    ("model", "metrics"),
    [(TUNED_MODEL, ["accuracy", "f1", "roc_auc"]), ({"model": "lssvm", "grid": {}}, ["f1"])],
)
def test_metrics_that_select_no_hyperparameters_keep_the_keys(experiment, model, metrics):
    experiment.write_config([model])
    before = experiment.compute_keys()
    experiment.write_config([model], metrics=metrics)
    assert experiment.compute_keys() == before


def test_editing_a_user_model_changes_only_its_keys(experiment):
    experiment.write_config(["lssvm", experiment.make_model("custom")])
    before = experiment.load_state().keys
    experiment.edit_file("fault_injection.py", "argmin", "argmax")
    after = experiment.load_state().keys
    assert [old == new for old, new in zip(before, after, strict=True)] == [True] * 3 + [False] * 3


def test_editing_a_function_parameter_changes_the_keys(experiment):
    experiment.write_file("weights.py", "def uniform(X, y):\n    return 0 * y + 1.0\n")
    experiment.write_config([{"model": "twsvm", "params": {"membership": "weights.uniform"}}])
    before = experiment.compute_keys()
    experiment.edit_file("weights.py", "1.0", "0.5")
    assert before.isdisjoint(experiment.compute_keys())


# One process plans once and then edits its copy of the package, since a start takes a second.
EDIT_SCRIPT = """
import json, sys
from pathlib import Path
from lssvm_bench.experiment.cache.keys import KeyBuilder
from lssvm_bench.experiment.config.loading import load_config
from lssvm_bench.experiment.planning.plan import make_plan

plan = make_plan(load_config("study.yaml"))

def compute_keys():
    builder = KeyBuilder()
    return {task.model: builder.compute_key(task) for task in plan.tasks}

before = compute_keys()
for filename, appended_text, expected in json.loads(sys.argv[1]):
    path = Path("lssvm_bench", filename)
    source = path.read_text()
    path.write_text(source + appended_text)
    changed = [model for model, key in compute_keys().items() if key != before[model]]
    assert changed == expected, (filename, appended_text, changed)
    path.write_text(source)
"""


def test_editing_the_package_invalidates_only_the_models_that_import_the_file(experiment):
    source = "import lssvm_bench\nclass Model(lssvm_bench.LSTSVM): pass"
    experiment.write_file("custom.py", source)
    models = ["lssvm", "lstsvm", "lsptsvm", "custom.Model", "sklearn.svm.SVC"]
    experiment.write_config(models, evaluation=HOLDOUT)
    ignore = shutil.ignore_patterns("bundled")
    shutil.copytree(PACKAGE_DIRECTORY, experiment.path / PACKAGE_DIRECTORY.name, ignore=ignore)
    (experiment.path / "datasets").symlink_to(DATASET_DIRECTORY)
    code = "EDITED = 1\n"
    edits = [
        ("solvers/kernels.py", '# A comment.\n"""A docstring."""\n', []),
        ("__init__.py", code, []),
        ("models/registry.py", code, []),
        ("experiment/config/loading.py", code, []),
        ("experiment/protocols/registry.py", code, []),
        ("experiment/execution/executors.py", code, []),
        ("report/tables/registry.py", code, []),
        ("models/lssvm/sparse.py", code, []),
        ("models/lssvm/full.py", code, ["lssvm"]),
        ("solvers/lssvm/conjugate_gradient.py", code, ["lssvm"]),
        ("models/twin/twsvm.py", code, ["lstsvm", "custom.Model"]),
        ("models/twin/lsptsvm.py", code, ["lsptsvm"]),
        ("metrics.py", code, models),
        ("data/encoding.py", code, models),
    ]
    command = [sys.executable, "-B", "-c", EDIT_SCRIPT, json.dumps(edits)]
    result = subprocess.run(command, cwd=experiment.path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_builtin_models_import_neither_the_registry_nor_the_report():
    roots = [evaluate_task.__module__, *(spec.estimator.__module__ for spec in MODELS.values())]
    names = [module.location.name for module in ImportGraph().compute_closure(roots).modules]
    excluded = ("api", "report", "models.registry", "experiment.config", "experiment.planning")
    assert [name for name in names if name.removeprefix("lssvm_bench.").startswith(excluded)] == []


def trace_executed_modules(task, dataset):
    """Return the modules of this package whose functions `evaluate_task` calls."""
    names = set()

    def record_call(frame, event, argument):
        if event == "call":
            names.add(frame.f_globals.get("__name__", ""))

    sys.setprofile(record_call)
    try:
        evaluate_task(task, dataset)
    finally:
        sys.setprofile(None)
    return {name for name in names if name.startswith("lssvm_bench.")}


def test_key_covers_every_module_that_a_builtin_model_executes(workspace):
    workspace.write_csv("data.csv", ["a", "b", "c"] * 10)
    models = []
    for name, spec in MODELS.items():
        grid = {key: values[:2] for key, values in list(spec.get_default_grid({}, 3).items())[:1]}
        models.append({"model": name, "grid": grid})
    plan = workspace.make_plan(
        f"datasets: [{{path: data.csv}}]\nmodels: {models}\nmetrics: [f1]\n"
        "evaluation: {protocol: holdout, inner_folds: 2}"
    )
    for task in plan.tasks:
        builder = KeyBuilder()
        [closure] = builder.closures[builder.worker_groups[builder.compute_key(task)]]
        executed = trace_executed_modules(task, plan.datasets[task.dataset])
        assert evaluate_task.__module__ in executed
        assert executed - {module.location.name for module in closure.modules} == set(), task.model
