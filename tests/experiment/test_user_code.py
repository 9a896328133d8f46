"""Loading user-defined models by import path."""

import re
import sys
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import lssvm_bench
from lssvm_bench.experiment.user_code import load_classifier

GUIDE_PATH = Path(__file__).parents[2] / "docs" / "own-models.md"
GUIDE_BLOCKS = re.findall(r"```(?:python|yaml)\n(.*?)```", GUIDE_PATH.read_text(), re.DOTALL)

CONSTANT_MODEL = """
    import numpy as np
    from sklearn.base import BaseEstimator, ClassifierMixin

    from constants import LABEL

    class Constant(ClassifierMixin, BaseEstimator):
        def fit(self, X, y):
            X[:] = 0
            self.classes_, self.converged_ = np.unique(y), False
            return self

        def predict(self, X):
            X[:] = 0
            return np.full(len(X), LABEL)
"""


def make_config(*models):
    return f"datasets: [wine]\nmodels: [{', '.join(models)}]\nevaluation: {{protocol: holdout}}\n"


@pytest.fixture
def constant_model(workspace):
    workspace.write_file("custom.py", CONSTANT_MODEL)
    workspace.write_file("constants.py", "LABEL = 0")


def test_documented_fast_path_matches_refits(workspace):
    def compute_ridge_records():
        return [record for record in workspace.compute_records(config) if record.model == "Ridge"]

    model, config, fast_path = GUIDE_BLOCKS[2:5]
    workspace.write_file("ridge.py", model)
    refit_records = compute_ridge_records()
    counting_fit = (
        "\n    def fit(self, X, y, fit=fit):\n        return FITS.append(1) or fit(self, X, y)"
    )
    workspace.write_file("ridge.py", "FITS = []\n" + model + fast_path + counting_fit)
    path_records = compute_ridge_records()

    assert len(sys.modules["ridge"].FITS) <= 4 * len(path_records)  # No fit is for the search.
    for expected, actual in zip(refit_records, path_records, strict=True):
        assert_allclose(actual.arrays["candidate_scores"], expected.arrays["candidate_scores"])
        assert actual.metrics["accuracy"] == expected.metrics["accuracy"] > 0.85


def test_documented_fuzzy_models_inherit_the_default_grids(workspace):
    model, config = GUIDE_BLOCKS[:2]
    workspace.write_file("fuzzy.py", model)
    records = {record.model: record for record in workspace.compute_records(config)}
    assert [record.n_candidates for record in records.values()] == [9, 540, 30, 8]
    assert all(record.metrics["accuracy"] > 0.6 for record in records.values())


@pytest.mark.parametrize(
    "import_path", ["custom.Constant", "'custom.py:Constant'", "'./custom.py:Constant'"]
)
def test_edited_module_is_imported_again(workspace, constant_model, import_path):
    [old] = workspace.compute_records(make_config(import_path))
    workspace.write_file("constants.py", "LABEL = 1")
    [new] = workspace.compute_records(make_config(import_path))
    assert (set(old.arrays["predictions"]), set(new.arrays["predictions"])) == ({0}, {1})
    assert (new.converged, new.n_predicted_classes) == (False, 1)


def test_refit_uses_the_edited_code_of_a_lazily_imported_helper(experiment, monkeypatch):
    monkeypatch.setattr("sys.dont_write_bytecode", False)
    experiment.write_file("custom.py", CONSTANT_MODEL.replace("from const", "lazy from const"))
    experiment.write_config(["custom.Constant"], evaluation={"protocol": "holdout"})

    def predict_after_refit(run):
        return run.refit("wine", "custom.Constant").predict([[0] * 13]).item()

    for code, label in enumerate([1, 2]):
        experiment.write_file("constants.py", f"LABEL = {code}")
        run = lssvm_bench.run(experiment.config_path, out=experiment.output_directory, jobs=1)
        assert set(run.predictions("wine", "custom.Constant").prediction) == {label}
        assert predict_after_refit(run) == label
    experiment.write_file("constants.py", "LABEL = 2")
    assert predict_after_refit(lssvm_bench.open_run(experiment.output_directory)) == 3


def test_model_that_overwrites_its_input_does_not_affect_another(workspace, constant_model):
    config = make_config("custom.Constant", "sklearn.naive_bayes.GaussianNB")
    assert workspace.compute_records(config)[1].metrics["accuracy"] > 0.9


def test_short_fit_is_timed_as_a_median_and_scored_from_the_first_fit(workspace, monkeypatch):
    workspace.write_file("constants.py", "import itertools\nCOUNTER = itertools.count()")
    source = CONSTANT_MODEL.replace("import LABEL", "import COUNTER").replace(
        "LABEL", "self.index_"
    )
    workspace.write_file("custom.py", source.replace("X[:] = 0", "self.index_ = next(COUNTER)", 1))
    # The start and end of the first fit, of three more, and of the prediction.
    clock = iter([0, 0.5, 0, 0.001, 0, 0.009, 0, 0.002, 0, 0.004])
    timing = "lssvm_bench.experiment.evaluation.timing"
    monkeypatch.setattr(f"{timing}.perf_counter", lambda: next(clock))
    monkeypatch.setattr(f"{timing}._warm_models", set())
    [record] = workspace.compute_records(make_config("custom.Constant"))
    assert (record.fit_seconds, record.predict_seconds) == (0.002, 0.004)
    assert set(record.arrays["predictions"]) == {0}


def test_this_package_is_not_treated_as_a_shadowed_user_module():
    assert load_classifier("lssvm_bench.LSSVM", GUIDE_PATH.parents[1]) is lssvm_bench.LSSVM


def test_predictions_must_be_labels(workspace, constant_model):
    workspace.write_file("constants.py", "LABEL = 0.5")
    with pytest.raises(ValueError, match="label"):
        workspace.compute_records(make_config("custom.Constant"))


def test_object_that_is_not_a_classifier_is_never_called(workspace):
    workspace.write_file("tools.py", "def touch():\n    open('touched', 'w').close()")
    for name in ["tools.touch", "sklearn.linear_model.Ridge", "collections.OrderedDict"]:
        assert "is not a scikit-learn classifier" in workspace.get_error_message(make_config(name))
    assert not Path("touched").exists()


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ("sklearn.svm.SCV", "Did you mean SVC?"),
        ("absent.Model", "there is no module absent"),
        ("custom.py", "Did you mean Constant?|Choose from: Constant"),
        ("{model: sklearn.svm.SVC, grid: {gama: [1]}}", "Did you mean gamma?"),
        ("{model: sklearn.svm.SVC, params: {C: 0}}", "C must be a float in the range"),
        ("sklearn.multiclass.OneVsOneClassifier", "cannot be .*estimator"),
        ("invalid.Model", "invalid.py is not valid Python.*line 1"),
        ("raises.Model", "importing raises raised ZeroDivisionError"),
        ("random.Model", "random.py has the same name as an installed module"),
        ("reexports.Model", "there is no module missing_package"),
        ("annotated.TypingOnly", "annotations of TypingOnly .* 'ArrayLike' is not defined"),
        ("annotated.LazyMissing", "annotations of LazyMissing .* 'missing_package'"),
    ],
)
def test_invalid_model_entry_gives_a_located_error(workspace, constant_model, entry, expected):
    annotated = """
        from custom import Constant
        lazy import missing_package

        class TypingOnly(Constant):
            def __init__(self, prior: ArrayLike = None): ...

        class LazyMissing(Constant):
            def __init__(self, prior: missing_package.Tensor = None): ...
    """
    workspace.write_file("annotated.py", annotated)
    workspace.write_file("invalid.py", "class (")
    workspace.write_file("raises.py", "1 / 0")
    workspace.write_file("random.py", "")
    workspace.write_file("reexports.py", "lazy from missing_package import Model")
    message = workspace.get_error_message(make_config(entry))
    assert re.match(rf"study\.yaml:2: models\[0\].*({expected})", message)


def test_roc_auc_requires_decision_values_or_probabilities(workspace, constant_model):
    config = make_config("custom.Constant") + "metrics: [accuracy, roc_auc]"
    assert re.search(
        "roc_auc .*decision_function or predict_proba", workspace.get_error_message(config)
    )
