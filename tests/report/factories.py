"""Synthetic runs of any size, with the records and arrays that a real run stores."""

from dataclasses import replace

import numpy as np
from sklearn.model_selection import ParameterGrid

from lssvm_bench.experiment.record import DatasetInfo, ModelInfo, Record
from lssvm_bench.experiment.store.run import Run

GRID = {"C": [0.25, 1.0, 4.0, 16.0], "gamma": [0.01, 0.1, 1.0]}
MACHINE = {"cpu": "Test CPU", "cores": 2, "memory_bytes": 2**33, "system": "Linux", "threads": 1}


def make_record_arrays(record):
    """Return search scores that peak at `record.params`, and two classes separated at x = 0."""
    scores = [
        0.9 - 0.02 * sum(value != record.params.get(name) for name, value in candidate.items())
        for candidate in ParameterGrid(record.grid)
    ]
    labels = np.arange(record.n_test) % 2
    values = np.random.default_rng(record.fold).normal(2 * labels - 1)
    points = np.random.default_rng(0).normal(size=(record.n_train, 2))
    mesh = np.linspace(-3, 3, 20)
    return {
        "candidate_scores": np.column_stack([scores, scores]),
        "labels": labels,
        "predictions": (values > 0).astype(int),
        "decision_values": values,
        "support_values": np.abs(points[: record.n_support, 1]),
        "support_rows": np.arange(record.n_support),
        "train_rows": np.arange(record.n_train),
        "train_points": points,
        "train_labels": (points[:, 0] > 0).astype(int),
        "mesh_x": mesh,
        "mesh_y": mesh,
        "mesh_predictions": np.tile(mesh > 0, (20, 1)).astype(int),
    }


def make_balanced_dataset_info(label="one", **fields):
    return replace(DatasetInfo(label, None, 100, 2, {"no": 50, "yes": 50}, label), **fields)


def make_noise_sweep(base, levels=(0, 0.1, 0.2), kind="label_noise"):
    fields = {"digest": base, "base": base, "swept": kind}
    return [
        make_balanced_dataset_info(f"{base} {level}", **fields, **{kind: level}) for level in levels
    ]


def make_noisy_run(
    models=("A", "B"),
    datasets=("one",),
    *,
    protocols=("nested",),
    metrics=("accuracy",),
    folds=5,
    edit=lambda record: {},
    **config,
):
    """Return a run in which each model's noisy accuracy is 0.02 below the previous model's.

    `edit(record)` returns the record fields to override.
    """
    rng = np.random.default_rng(0)
    models = [ModelInfo(m, "lssvm") if isinstance(m, str) else m for m in models]
    datasets = [
        DatasetInfo(d, None, 100, 2, {"no": 50, "yes": 50}, f"{i:064x}")
        if isinstance(d, str)
        else d
        for i, d in enumerate(datasets)
    ]
    records, expected = [], {}
    for info in datasets:
        for j, model in enumerate(models):
            for protocol in protocols:
                key = info.label, model.label, protocol
                expected[key] = folds
                for fold in range(folds):
                    accuracy = 0.9 - 0.02 * j + rng.normal(scale=0.02)
                    n_train = info.rows * 4 // 5
                    record = Record(
                        *key,
                        repeat=0,
                        fold=fold,
                        status="ok",
                        metrics={"accuracy": accuracy, "error_rate": 1 - accuracy},
                        n_train=n_train,
                        n_test=info.rows - n_train,
                        n_support=n_train // (j + 1),
                        n_searched=n_train,
                        n_candidates=12,
                        n_predicted_classes=2,
                        params={"C": 4.0, "gamma": 0.1},
                        grid=GRID,
                        fit_seconds=1e-4 * n_train ** (1 + j % 3 / 4) / (j + 1),
                        predict_seconds=1e-3 / (j + 1),
                        machine=MACHINE,
                    )
                    records.append(replace(record, **edit(record)))
    defaults = {
        "seed": 0,
        "metrics": list(metrics),
        "datasets": [{"label": info.label} for info in datasets],
        "evaluation": {"folds": folds, "inner_folds": 3, "repeats": 1},
        "scale": "standard",
        "encoding": "onehot",
        "threads": 1,
        "report": {},
    }
    return Run(
        name="made-up",
        config=defaults | config,
        config_text="name: made-up\n",
        datasets=datasets,
        models=models,
        protocols=list(protocols),
        metrics=list(metrics),
        expected=expected,
        records=records,
        arrays=make_record_arrays,
        versions={"lssvm-bench": "0.1.0", "numpy": "2.0.0"},
    )
