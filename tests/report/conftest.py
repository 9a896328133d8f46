import numpy as np
import pytest

from lssvm_bench.experiment.record import DatasetInfo, ModelInfo, Record
from lssvm_bench.experiment.store.run import Run
from tests.report.factories import MACHINE


def _make_run(
    datasets=("d",),
    models=("a", "b"),
    protocols=("nested",),
    folds=3,
    *,
    fold=lambda *_: {},
    **options,
):
    """Return a synthetic run with constant scores.

    `fold(dataset, model, protocol, index)` returns the record fields that override the defaults,
    or None for a fold that has not run.
    """
    models = [ModelInfo(m, "lssvm", {"kernel": "rbf"}) if isinstance(m, str) else m for m in models]
    datasets = [
        DatasetInfo(d, None, 100, 4, {"x": 60, "y": 40}, d) if isinstance(d, str) else d
        for d in datasets
    ]
    cells = [(d.label, m.label, p) for d in datasets for m in models for p in protocols]
    records = []
    for cell in cells:
        for index in range(folds):
            changes = fold(*cell, index)
            if changes is None:
                continue
            fields = {"status": "ok"}
            if changes.get("status", "ok") == "ok":
                fields |= {"metrics": {"accuracy": 0.9}, "n_train": 80, "n_test": 20}
                fields |= {"n_features": 4, "n_predicted_classes": 2, "machine": MACHINE}
                fields |= {"fit_seconds": 0.5, "predict_seconds": 0.01}
                fields |= {"grid": {"C": [1.0, 4.0]}, "params": {"C": 1.0}}
            records.append(Record(*cell, repeat=0, fold=index, **fields | changes))
    settings = {"name": "example", "config": {}, "config_text": "", "metrics": ["accuracy"]}
    return Run(
        datasets=datasets,
        models=models,
        protocols=list(protocols),
        expected=dict.fromkeys(cells, folds),
        records=records,
        arrays=lambda record: dict.fromkeys(("labels", "predictions"), np.repeat([0, 1], [12, 8])),
        versions={},
        **settings | options,
    )


@pytest.fixture
def make_run():
    return _make_run


@pytest.fixture
def special_names():
    """Labels that need escaping or wrapping in at least one format."""
    return [
        "a_b & 50% <b>",
        "x|y",
        "=1+1",
        "[bold]*not*[/bold] `code`",
        r"\input{x} $#~^ --",
        "- 1. <!-- end -->",
        'Müller\'s "γ" Данные 数据 🙂',
        "two\nlines \x1b[2J",
        "W" * 120,
    ]


@pytest.fixture
def wide_run():
    """A run of 12 models on 13 datasets whose cells have many different marks."""

    def get_fields(dataset, model, protocol, fold):
        d, m = int(dataset.split()[-1]), int(model.split()[1])
        if (d, m) == (2, 3) or (d, m, fold) == (4, 5, 1):
            return {"status": "failed", "error": "LinAlgError: the matrix is singular. " * 4}
        if (d, m) == (12, 0):
            return {"status": "skipped", "error": "It needs 80 GB. Try reduced-lssvm."}
        accuracy = 0.7 + (d * 7 + m * 13 + fold * 3) % 29 / 100
        return {
            "metrics": {"accuracy": accuracy},
            "train_metrics": {"accuracy": 0.99} if protocol == "overlap" else {},
            "n_train": 300 * (d + 1),
            "n_searched": min(2000, 300 * (d + 1)),
            "n_centers": min(1000, 300 * (d + 1)) if m % 4 == 1 else None,
            "n_support": 130 * (d + 1) if m % 4 == 2 else None,
            "fit_seconds": 0.0007 * (d + 1) ** 3 * (m + 1),
            "search_seconds": 1.5 * (d + 1),
            "params": {"C": 4.0**m, "gamma": 1 / 30, "normalize": True, "n_axes": 2},
            "grid": {"C": [0.5, 4.0**m], "gamma": [1 / 30], "normalize": [True], "n_axes": [2]},
        }

    datasets = [f"Dataset {d}" for d in range(13)]
    models = [f"Model {m} (mean-shift LS-SVM)" if m % 3 else f"Model {m}" for m in range(12)]
    return _make_run(datasets, models, ("nested", "overlap"), fold=get_fields)
