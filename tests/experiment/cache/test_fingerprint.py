"""Hashes of values: estimators, and the classes and functions of a notebook."""

import os
import subprocess
import sys
import threading

import pytest
from sklearn.ensemble import BaggingClassifier
from sklearn.svm import SVC

from lssvm_bench.errors import UserError
from lssvm_bench.experiment.cache.fingerprint import ValueFingerprint

NOTEBOOK_CELL = '''
import numpy as np
from dataclasses import dataclass
from functools import partial
from sklearn.base import BaseEstimator, ClassifierMixin
lazy from statistics import fmean

WEIGHTS, NAMES, UNUSED = np.array([1.5, 2.5]), {"a", "b", "c"}, 11
MISSING = sentinel("MISSING")
type Vector = list[float]

@dataclass
class Settings:
    depth: int = 12

def make_scaler(factor):
    return lambda X: X * factor

def transform(X, power=13):
    """Function docstring."""
    return [np.abs(row) ** power for row in X] if NAMES else transform(X)

scale, settings = partial(make_scaler(14), 15), Settings()

class Model(ClassifierMixin, BaseEstimator):
    """Class docstring."""

    limit: int = 17

    @property
    def size(self) -> Vector:
        return 16

    def fit(self, X, y):
        super().get_params()
        return transform(X) @ WEIGHTS, scale, settings, fmean, MISSING, Vector
'''


def execute_cell(source):
    namespace = {"__name__": "__main__"}
    exec(compile(source, f"<cell {hash(source)}>", "exec"), namespace)
    return namespace


def hash_model(source):
    return ValueFingerprint(BaggingClassifier(execute_cell(source)["Model"]())).digest


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *((old, "99") for old in ["1.5", '"b"', "12", "13", "14", "15", "16", "17"]),
        ("np.abs", "np.sin"),
        ("X * factor", "X / factor"),
        ("import fmean", "import median as fmean"),
        ('"MISSING"', '"OTHER"'),
        ("list[float]", "list[int]"),
    ],
)
def test_change_to_used_code_or_values_changes_the_digest(old, new):
    assert hash_model(NOTEBOOK_CELL.replace(old, new)) != hash_model(NOTEBOOK_CELL)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("11", "99"),
        ('    """Function docstring."""\n', ""),
        ("Class docstring", "Other text"),
        ("class Model", "# A comment.\n\nclass Model"),
        ("@dataclass", "# A comment.\n\n@dataclass"),
    ],
)
def test_comments_docstrings_and_unused_values_keep_the_digest(old, new):
    assert old in NOTEBOOK_CELL
    assert hash_model(NOTEBOOK_CELL.replace(old, new)) == hash_model(NOTEBOOK_CELL)


def test_digest_is_equal_in_another_process_and_after_use():
    script = f"""{NOTEBOOK_CELL}
import copy
from sklearn.ensemble import BaggingClassifier
from lssvm_bench.experiment import pickling
from lssvm_bench.experiment.cache.fingerprint import ValueFingerprint
pickling.dumps(copy.copy(Model())), repr(Model()), Model.__annotations__
print(ValueFingerprint(BaggingClassifier(Model())).digest)
"""
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    stdout = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert stdout.strip() == hash_model(NOTEBOOK_CELL)


def test_nested_estimator_is_hashed_with_its_parameters_and_becomes_a_root():
    first, second = (ValueFingerprint({"estimator": SVC(C=C)}) for C in (1, 2))
    assert first.digest != second.digest
    assert f"{SVC.__module__}.SVC" in first.roots


def test_names_that_a_notebook_function_takes_from_modules_become_roots():
    source = """
import os
lazy import math

def function():
    from json import loads
    return os.path.join, math.pi, loads
"""
    roots = ValueFingerprint(execute_cell(source)["function"]).roots
    assert roots == {"os.path.join", "math.pi", "json.loads"}


def test_unpicklable_value_is_a_user_error():
    with pytest.raises(UserError, match="lock, which cannot be sent to a worker"):
        ValueFingerprint({"mutex": threading.Lock()})
