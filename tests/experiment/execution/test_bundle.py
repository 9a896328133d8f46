"""User code in real workers."""

import pytest

from lssvm_bench.experiment.execution.serialization import CodeBundle
from lssvm_bench.experiment.run import serialize_tasks
from tests.experiment.harness import HOLDOUT

#: A classifier that predicts the constant `get_label()`, which `header` must define.
MODEL_TEMPLATE = """
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
{header}

class Model(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_, self.label_ = np.unique(y), get_label()
        return self

    def predict(self, X):
        return np.full(len(X), self.label_)
"""


def get_predicted_labels(experiment):
    return {*predictions for _, predictions in experiment.read_predictions().values()}


def test_editing_a_helper_on_any_path_recomputes_with_the_hashed_source(experiment, monkeypatch):
    experiment.write_file(
        "on_path/direct.py", "from indirect import LABEL\ndef get_label(): return LABEL"
    )
    experiment.write_file("extra/indirect.py", "LABEL = 0")
    monkeypatch.syspath_prepend(experiment.path / "on_path")
    header = """
import os, sys
sys.path.insert(0, os.path.dirname(__file__) + "/extra")
from direct import get_label
"""
    experiment.write_file("custom.py", MODEL_TEMPLATE.format(header=header))
    experiment.write_config(["custom.Model"], evaluation=HOLDOUT)
    experiment.run()
    experiment.write_file("extra/indirect.py", "LABEL = 0  # A comment.")
    assert "All 1 tasks are already stored" in experiment.run().stderr

    def edit_and_write_modules(bundle, directory, write_modules=CodeBundle.write_modules):
        experiment.write_file("extra/indirect.py", "LABEL = 2")  # After the keys are computed.
        write_modules(bundle, directory)

    monkeypatch.setattr(CodeBundle, "write_modules", edit_and_write_modules)
    experiment.write_file("extra/indirect.py", "LABEL = 1")
    experiment.run()
    assert get_predicted_labels(experiment) == {1}


def test_files_read_at_run_time_are_tracked(experiment):
    header = """
import sys
from pathlib import Path

def get_label():
    sys.path.insert(0, str(Path(__file__).with_name("extra")))
    import dynamic
    return dynamic.LABEL + int(Path(__file__).with_name("offset.txt").read_text())
"""
    experiment.write_file("custom.py", MODEL_TEMPLATE.format(header=header))
    experiment.write_file("extra/dynamic.py", "LABEL = 0")
    experiment.write_file("offset.txt", "1")
    experiment.write_config(["custom.Model"], evaluation=HOLDOUT)
    experiment.run()
    assert get_predicted_labels(experiment) == {1}
    assert "0 of 1 tasks" in experiment.run("--dry-run").stderr
    experiment.write_file("offset.txt", "0")
    assert "1 of 1 tasks" in experiment.run("--dry-run").stderr
    experiment.write_file("offset.txt", "1")
    experiment.write_file("extra/dynamic.py", "LABEL = 1")
    experiment.run()
    assert get_predicted_labels(experiment) == {2}


def test_user_package_can_use_child_processes_and_read_its_data_files(experiment):
    header = """
import functools, joblib, multiprocessing
from .reader import read_value

@functools.cache
def get_label():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        value = pool.apply(read_value)
    return value + joblib.Parallel(2)([joblib.delayed(read_value)()])[0]
"""
    reader = """
        from importlib.resources import files
        def read_value():
            assert files("library").joinpath("value.txt").is_file()
            with open(__file__.replace("reader.py", "value.txt")) as file:
                return int(file.read())
    """
    experiment.write_file("library/__init__.py", "")
    experiment.write_file("library/custom.py", MODEL_TEMPLATE.format(header=header))
    experiment.write_file("library/reader.py", reader)
    experiment.write_file("library/value.txt", "1")
    experiment.write_config(["library.custom.Model"], evaluation=HOLDOUT, timeout_seconds=200)
    experiment.run()
    assert get_predicted_labels(experiment) == {2}


def test_monkeypatching_by_one_model_does_not_affect_another(experiment):
    header = """
from sklearn.naive_bayes import GaussianNB

def get_label():
    GaussianNB.predict = lambda self, X: np.zeros(len(X), dtype=int)
    return 0

class SameFile(GaussianNB):
    pass
"""
    experiment.write_file("custom.py", MODEL_TEMPLATE.format(header=header))
    models = ["custom.Model", "custom.SameFile", "sklearn.naive_bayes.GaussianNB"]
    experiment.write_config(models, evaluation=HOLDOUT)
    experiment.run()
    patching, *others = (record.metrics["accuracy"] for record in experiment.open_run().records)
    assert patching < 0.5
    assert [accuracy > 0.9 for accuracy in others] == [True, True]


def test_lazy_import_of_a_missing_package_fails_the_fold_in_one_line(experiment, capfd):
    header = "lazy import missing_package\ndef get_label(): return missing_package.LABEL"
    experiment.write_file("custom.py", MODEL_TEMPLATE.format(header=header))
    experiment.write_config(["custom.Model"], evaluation=HOLDOUT)
    stderr = experiment.run(exit_code=1).stderr
    assert "failed: ModuleNotFoundError: No module named 'missing_package'\n" in stderr
    assert "Traceback" not in stderr + capfd.readouterr().err


@pytest.mark.parametrize("field", ["package_digests", "versions"])
def test_install_names_each_mismatch(experiment, tmp_path, monkeypatch, field):
    monkeypatch.setattr("sys.dont_write_bytecode", False)  # Restores the value that `install` sets.
    experiment.write_config(["lssvm"])
    state = experiment.load_state()
    [bundle] = serialize_tasks(state, state.tasks)[1].bundles.values()
    assert bundle.install(tmp_path) == []
    name = next(iter(getattr(bundle, field)))
    getattr(bundle, field)[name] = "other"
    [mismatch] = bundle.install(tmp_path)
    assert name in mismatch


def test_worker_with_other_versions_computes_nothing(experiment, monkeypatch):
    def get_other_version(name):
        return "1.0"

    get_other_version.cache_clear = lambda: None
    target = "lssvm_bench.experiment.cache.dependencies.get_installed_version"
    monkeypatch.setattr(target, get_other_version)
    experiment.write_config([experiment.make_model("a")])
    assert "not 1.0" in experiment.run(exit_code=2).stderr
    assert not experiment.read_result_files()
