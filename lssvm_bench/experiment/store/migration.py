"""Reads store format 1. No other module depends on its differences from the current format."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lssvm_bench.experiment.record import DatasetInfo, Record
from lssvm_bench.experiment.store.run import FORMAT_VERSION, Run
lazy from lssvm_bench.models.registry import MODELS


def upgrade_manifest(
    manifest: dict[str, Any], count_test_rows: Callable[[str], int]
) -> dict[str, Any]:
    """Convert the JSON of a manifest to the current format. Record files need no conversion.

    `count_test_rows(key)` returns `n_test` of a stored result, or 0 if there is none.
    """
    if manifest["format_version"] == FORMAT_VERSION:
        return manifest
    # Format 1 never kept duplicate rows in the same fold.
    entries = {each["label"]: each | {"groups": "none"} for each in manifest["config"]["datasets"]}

    def upgrade_dataset(info: dict[str, Any]) -> dict[str, Any]:
        entry = entries[info["label"]]
        test_row_count = entry.get("test_rows", 0)
        if "test_path" in info["provenance"]:  # Only the holdout records show the file's size.
            keys = [
                *cell["keys"]
                for cell in manifest["cells"]
                if (cell["dataset"], cell["protocol"]) == (info["label"], "holdout")
            ]
            test_row_count = max(map(count_test_rows, keys), default=0)
        return info | {
            "positive_class": _find_positive_class(info["classes"], entry["positive"]),
            "positive_named": bool(entry["positive"]),
            "label_noise": entry["label_noise"],
            "n_own_test": test_row_count,
        }

    return {key: value for key, value in manifest.items() if key != "never_run"} | {
        "format_version": FORMAT_VERSION,
        "config": manifest["config"] | {"datasets": list(entries.values())},
        "datasets": [upgrade_dataset(info) for info in manifest["datasets"]],
        "models": [_upgrade_model(info) for info in manifest["models"]],
        "cells": [cell | {"splits": None, "earlier": None} for cell in manifest["cells"]],
        "superseded": {},
        "ever_run": [info["label"] for info in manifest["datasets"]],
    }


def _upgrade_model(info: dict[str, Any]) -> dict[str, Any]:
    has_default_label = info["label"] == info["name"] and info["name"] in MODELS
    return info | {
        "title": MODELS[info["name"]].title if has_default_label else None,
        "balanced": info["params"].get("class_weight") == "balanced",
    }


def _find_positive_class(class_counts: dict[str, int], positive_names: list[str]) -> str | None:
    if len(class_counts) != 2:
        return None
    first, second = class_counts
    if not positive_names:
        return first if class_counts[first] < class_counts[second] else second
    # Two classes kept their order. If several were merged, the positive ones came second.
    names_first = any(_is_same_label(first, name) for name in positive_names)
    return first if names_first and second not in positive_names else second


def _is_same_label(label: str, name: str) -> bool:
    """Compare labels as numbers if possible, and otherwise ignoring case and whitespace."""
    try:
        return float(label) == float(name)
    except ValueError:
        return label.casefold().split() == name.casefold().split()


def upgrade_arrays(arrays: dict[str, np.ndarray], dataset: DatasetInfo) -> dict[str, np.ndarray]:
    """Add `file_rows` to a record of format 1, unless unlabeled rows were dropped on loading."""
    has_dropped_rows = any(" without a label " in note for note in dataset.notes)
    if "file_rows" in arrays or "test_rows" not in arrays or has_dropped_rows:
        return arrays
    return arrays | {"file_rows": arrays["test_rows"]}


def is_same_split(run: Run, record: Record, other_run: Run, other_record: Record) -> bool:
    """Return whether two records on the same data have the same training and test rows."""
    if record.split_digest and other_record.split_digest:
        return record.split_digest == other_record.split_digest
    # Format 1 has no digest, and none can be computed, since it stored only the test rows. The
    # training rows were either all other rows, or a sample that the seed determined.
    row_count = next(info.rows for info in run.datasets if info.label == record.dataset)
    is_partition = (record.n_train or 0) + (record.n_test or 0) == row_count
    test_rows = run.arrays(record)["test_rows"], other_run.arrays(other_record)["test_rows"]
    return (
        record.n_train == other_record.n_train
        and (is_partition or run.config["seed"] == other_run.config["seed"])
        and np.array_equal(*test_rows)
    )
