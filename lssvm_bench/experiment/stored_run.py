"""Loads a `Run` from a result store, with the labels of the latest config."""

import math
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from lssvm_bench import metrics as metrics_module
from lssvm_bench.errors import UserError
from lssvm_bench.experiment.cache.cells import read_cell_results
from lssvm_bench.experiment.hashing import compute_digest
from lssvm_bench.experiment.record import Record
from lssvm_bench.experiment.store.migration import upgrade_arrays
from lssvm_bench.experiment.store.outputs import STORE_DIRECTORY
from lssvm_bench.experiment.store.result_store import ResultStore, TaskAttempt
from lssvm_bench.experiment.store.run import CellKey, FoldRows, Run, RunMetadata
from lssvm_bench.metrics import ClassInfo, compute_metrics


def open_run(folder: Path | str, metrics: Sequence[str] | None = None) -> Run:
    """Load the run in the output directory `folder`, finished or not. Nothing is written.

    `metrics` replaces the config's metrics. They are computed from the stored predictions.
    """
    return load_run(ResultStore(folder), metrics)


def load_run(
    store: ResultStore, metrics: Sequence[str] | None = None, *, save_metrics: bool = False
) -> Run:
    """Load the run in `store`. `save_metrics=True` writes `scores.json` and requires the lock."""
    manifest = store.read_manifest()
    if manifest is None:
        raise UserError(
            f"{store.directory} contains no stored results ({STORE_DIRECTORY}/manifest.json is "
            "missing or corrupt). Give the output directory of `lssvm-bench run`, or run its "
            "config again."
        )
    metric_names = list(metrics or manifest.metrics)
    cells, metric_cache = read_cell_results(store, manifest), MetricCache(store, metric_names)
    records = []
    # By cell, repeat and fold: the cache key and the index in its file.
    locations: dict[tuple[CellKey, int, int], tuple[str, int]] = {}
    for (dataset, model, _), cell in cells.items():
        classes = cell.dataset.class_info
        for attempt in cell.attempts:
            for index in range(len(attempt.records)):
                record = Record(dataset, model, **metric_cache.add_metrics(attempt, index, classes))
                records.append(record)
                locations[record.cell, record.repeat, record.fold] = attempt.key, index
    if save_metrics:
        metric_cache.save()

    def read_arrays(record: Record) -> dict[str, np.ndarray]:
        if record.status != "ok":
            return {}
        arrays = store.read_arrays(*locations[record.cell, record.repeat, record.fold])
        return upgrade_arrays(arrays, cells[record.cell].dataset)

    def read_splits(dataset: str, protocol: str) -> list[FoldRows]:
        for cell in manifest.cells:
            is_match = (cell.dataset, cell.protocol) == (dataset, protocol)
            if is_match and cell.splits and store.has_splits(cell.splits):
                return store.read_splits(cell.splits)
        return _collect_finished_splits(run, dataset, protocol)

    metadata = {field.name: getattr(manifest, field.name) for field in fields(RunMetadata)}
    metadata["metrics"] = metric_names
    run = Run(
        **metadata,
        expected={key: cell.expected_count for key, cell in cells.items()},
        records=records,
        arrays=read_arrays,
        out_of_date=frozenset(key for key, cell in cells.items() if cell.is_stale),
        splits=read_splits,
    )
    return run


def _collect_finished_splits(run: Run, dataset: str, protocol: str) -> list[FoldRows]:
    """Return the splits that some model has finished, for a store without the planned ones."""
    records = {
        (record.repeat, record.fold): record
        for record in run.current().records
        if (record.dataset, record.protocol, record.status) == (dataset, protocol, "ok")
    }
    return [
        (*split_id, rows)
        for split_id in sorted(records)
        if (rows := run.arrays(records[split_id]).get("file_rows")) is not None
    ]


#: The fields of `Record` that hold metrics, with the prefix of the corresponding arrays.
_ARRAY_PREFIXES = {"metrics": "", "train_metrics": "scored_train_"}
_ARRAY_NAMES = ("labels", "predictions", "decision_values")


class MetricCache:
    """Adds missing metrics to records. Reading arrays is slow, so `scores.json` caches them."""

    def __init__(self, store: ResultStore, metric_names: Sequence[str]) -> None:
        self._store, self._metric_names = store, ["accuracy", *metric_names]
        self._source_digest = compute_digest(Path(metrics_module.__file__).read_bytes())
        self._stored = (store.read_json("scores") or {}).get(self._source_digest, {})
        self._used: dict[str, dict[str, float]] = {}

    def add_metrics(self, attempt: TaskAttempt, index: int, classes: ClassInfo) -> dict[str, Any]:
        """Return the fields of the record at `index`, with every requested metric."""
        values = dict(attempt.records[index])
        for field, prefix in _ARRAY_PREFIXES.items():
            is_scored = values["status"] == "ok" and (values[field] or field == "metrics")
            if is_scored and (missing := [n for n in self._metric_names if n not in values[field]]):
                entry = f"{attempt.key} {attempt.stamp} {index} {field} {classes}"
                scores = self._stored.get(entry, {})
                if not scores.keys() >= set(missing):
                    added = self._compute_metrics(attempt.key, index, prefix, missing, classes)
                    scores = scores | added
                self._used[entry] = scores
                values[field] = {name: scores[name] for name in missing} | values[field]
        return values

    def save(self) -> None:
        """Write the entries that were used. This requires the store lock."""
        if self._used != self._stored:
            self._store.write_json("scores", {self._source_digest: self._used})

    def _compute_metrics(
        self, key: str, index: int, prefix: str, names: list[str], classes: ClassInfo
    ) -> dict[str, float]:
        """Compute the metrics `names`. They are NaN if the predictions were not stored."""
        arrays = self._store.read_arrays(key, index, [prefix + name for name in _ARRAY_NAMES])
        labels, predictions, decision_values = (arrays.get(prefix + name) for name in _ARRAY_NAMES)
        if labels is None or predictions is None:
            return dict.fromkeys(names, math.nan)
        return compute_metrics(names, labels, predictions, decision_values, classes)
