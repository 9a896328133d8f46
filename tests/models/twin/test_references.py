"""Comparisons with published code. Each reference file names its source and any deviations."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from lssvm_bench.models.registry import MODELS

FILES = [
    json.loads(path.read_text())
    for path in sorted(Path(__file__).with_name("references").glob("*.json"))
    if path.stem in MODELS
]
DATASETS = Path(__file__).parents[3] / "datasets"


def test_all_reference_files_are_loaded():
    assert len(FILES) == 8


@pytest.mark.parametrize("case_index", [0, 1])
@pytest.mark.parametrize("file", FILES, ids=lambda file: file["variant"])
def test_model_matches_the_published_code(file, case_index):
    case = file["cases"][case_index]
    table = pd.read_csv(DATASETS / f"{case['dataset']}.gz")
    X, labels = table.iloc[:, :-1].to_numpy(float), table.iloc[:, -1].astype(str)
    y = labels.map(case["classes"].index).to_numpy()
    train, test = case["train_rows"], case["test_rows"]
    X = (X - X[train].mean(axis=0)) / X[train].std(axis=0)

    def fit_model(rule):
        return (
            MODELS[file["variant"]]
            .build_estimator(case["params"] | {"rule": rule})
            .fit(X[train], y[train])
        )

    assert case.keys() & {"f", "distances"}
    if "f" in case:
        assert_allclose(fit_model("raw").distances(X[test]), np.abs(case["f"]), rtol=0, atol=1e-6)
    model = fit_model(file["prediction_rule"])
    assert_array_equal(np.take(case["classes"], model.predict(X[test])), case["predictions"])
    if "distances" in case:
        assert_allclose(model.distances(X[test]), case["distances"], rtol=0, atol=1e-6)
    if "scores" in case:
        assert_allclose(model.memberships_, case["scores"], rtol=0, atol=1e-6)
