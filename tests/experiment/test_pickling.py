"""Models that are defined in a notebook or a main script, in real workers."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import joblib
import pytest
from sklearn.ensemble import BaggingClassifier

import lssvm_bench
from lssvm_bench import UserError
from tests.experiment.harness import HOLDOUT

pytestmark = pytest.mark.usefixtures("page_files")

CONSTANT_MODEL = """
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

class Model(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return np.full(len(X), get_label())
"""
NEW_SYNTAX_MODEL = """
from dataclasses import dataclass
from typing import TYPE_CHECKING
lazy import numpy as np
lazy import wsgiref.headers
lazy from fractions import Fraction
from sklearn.base import BaseEstimator, ClassifierMixin

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

MISSING = sentinel("MISSING")
OFFSETS = frozendict(first=1)
type Number = int | float
type Pair[T] = tuple[T, T]

@dataclass
class Settings:
    weights: ArrayLike | None = None

def get_first[T](values: Pair[T]) -> T:
    return values[0]

class Model(ClassifierMixin, BaseEstimator):
    label: Number = 1

    def __init__(self, default: Number | MISSING = MISSING, given=None):
        self.default, self.given = default, given

    def fit(self, X: ArrayLike, y: ArrayLike):
        assert self.default is MISSING and self.given is MISSING
        assert isinstance(1, Number.__value__) and Settings().weights is None
        assert len(wsgiref.headers.Headers()) == 0
        self.classes_ = np.unique(y)
        return self

    def predict(self, X: ArrayLike):
        return np.full(len(X), self.label + int(Fraction(get_first((OFFSETS["first"], 0)))))
"""


def execute_cell(source):
    namespace = {"__name__": "__main__"}
    exec(source, namespace)
    return namespace


def run_model(model, directory):
    models = [{"model": model, "label": "model", "grid": {}}]
    config = {"datasets": ["wine"], "models": models, "evaluation": HOLDOUT}
    return lssvm_bench.run(config, out=directory, jobs=1)


def test_notebook_class_runs_from_a_thread_and_is_retrained_when_a_value_changes(tmp_path, capfd):
    def run_with_label(label):
        namespace = execute_cell(f"{CONSTANT_MODEL}\nLABEL = {label}\nget_label = lambda: LABEL")
        model = BaggingClassifier(namespace["Model"](), n_estimators=2)
        with ThreadPoolExecutor(1) as threads:
            run = threads.submit(run_model, model, tmp_path).result()
        [record] = run.records
        captured = capfd.readouterr()
        assert captured.out == ""
        return set(run.arrays(record)["predictions"]), "Running" in captured.err

    outcomes = [run_with_label(label) for label in (1, 1, 2)]
    assert outcomes == [({1}, True), ({1}, False), ({2}, True)]


def test_annotations_lazy_imports_type_aliases_and_sentinels_run(tmp_path, capfd):
    def run_cell(source):
        namespace = execute_cell(source)
        return run_model(namespace["Model"](given=namespace["MISSING"]), tmp_path / "out")

    run = run_cell(NEW_SYNTAX_MODEL)
    [record] = run.records
    assert (record.status, record.error) == ("ok", "")
    assert set(run.arrays(record)["predictions"]) == {2}

    capfd.readouterr()
    run_cell(f"# A comment.\n{NEW_SYNTAX_MODEL}")
    assert "All 1 tasks are already stored" in capfd.readouterr().err

    joblib.dump(run.refit("wine", "model"), tmp_path / "model.joblib")
    script = "import joblib; print(joblib.load('model.joblib').predict([[0] * 13]))"
    stdout = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert stdout == "[3]\n"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (
            "lazy import missing_package\ndef get_label(): return missing_package.LABEL",
            "get_label uses missing_package, .* No module named 'missing_package'",
        ),
        (
            "lazy from math import missing_name\ndef get_label(): return missing_name",
            "get_label uses missing_name, .* cannot import name 'missing_name'",
        ),
        ("type Alias = Undefined\ndef get_label(): return Alias", "'Undefined' is not defined"),
        ("type Tree = list[Tree]\ndef get_label(): return Tree", "cannot be sent to a worker"),
    ],
    ids=["missing package", "missing name", "undefined alias", "recursive alias"],
)
def test_model_that_cannot_be_pickled_raises_before_training(tmp_path, source, message):
    model = execute_cell(CONSTANT_MODEL + source)["Model"]
    with pytest.raises(UserError, match=message):
        run_model(model, tmp_path)
    assert not list(tmp_path.glob("*/records/*"))


@pytest.mark.parametrize("as_instance", [False, True])
def test_undefined_parameter_annotation_raises_a_one_line_error(tmp_path, as_instance):
    source = """
from typing import TYPE_CHECKING
import lssvm_bench

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

@lssvm_bench.parameters
class Model(lssvm_bench.LSTSVM):
    prior: ArrayLike | None = None
"""
    model = execute_cell(source)["Model"]
    with pytest.raises(UserError, match=r"'ArrayLike' is not defined.*TYPE_CHECKING") as error_info:
        run_model(model() if as_instance else model, tmp_path)
    assert "\n" not in str(error_info.value)
