"""Models saved by a released version load and predict the same values."""

import json
from importlib import import_module
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import joblib
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

import lssvm_bench
from lssvm_bench.models.registry import MODELS

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")

with ZipFile(Path(__file__).with_name("samples") / "3c140a6.zip") as archive:
    SAMPLES = {name: archive.read(name) for name in archive.namelist()}
LABELS = [name.removesuffix(".joblib") for name in SAMPLES if name.endswith(".joblib")]


@pytest.mark.parametrize("label", LABELS)
def test_saved_model_predicts_the_recorded_values(label):
    model = joblib.load(BytesIO(SAMPLES[f"{label}.joblib"]))
    expected = json.loads(SAMPLES[f"{label}.json"])
    frame = pd.DataFrame(expected["rows"])
    assert_allclose(model.decision_function(frame), expected["decisions"], rtol=1e-6, atol=1e-8)
    assert model.predict(frame).tolist() == expected["predictions"]
    assert repr(clone(model)) == repr(model)
    if "score" in expected:
        assert model.score(frame, expected["y"]) == pytest.approx(expected["score"])


def test_public_names_are_importable_from_their_released_modules():
    """The pickle of a user-defined class refers to its bases and losses by defining module."""
    modules = json.loads(SAMPLES["modules.json"])
    assert modules.keys() <= set(lssvm_bench.__all__)
    for name, module in modules.items():
        if module.startswith("lssvm_bench.models."):
            assert getattr(import_module(module), name) is getattr(lssvm_bench, name)


def test_every_built_in_estimator_is_exported():
    for spec in MODELS.values():
        if spec.estimator.__module__.startswith("lssvm_bench."):
            assert getattr(lssvm_bench, spec.estimator.__name__) is spec.estimator
