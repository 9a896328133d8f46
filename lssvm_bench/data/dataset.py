"""A loaded classification dataset, before imputation, encoding and scaling."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from lssvm_bench.splits import Split


@dataclass(frozen=True, eq=False)
class Dataset:
    """Features, labels, groups, given splits and provenance."""

    #: Shape (n_rows, n_features), float64; NaN is missing. Categories are stored as codes.
    X: np.ndarray
    #: Shape (n_rows,): indices into `classes`.
    y: np.ndarray
    #: The class labels, spelled as in the source.
    classes: tuple[str, ...]
    feature_names: tuple[str, ...]
    #: The categories of each categorical feature, by feature index.
    categories: dict[int, tuple[str, ...]] = field(default_factory=dict)
    #: The code of the class that the `positive` option selects: 1, or None without the option.
    positive: int | None = None
    #: The number of trailing rows that form the dataset's test set.
    n_test: int = 0
    #: Messages for the user about decisions made while loading.
    notes: tuple[str, ...] = ()
    #: JSON-serializable source, credit, file hash, and OpenML ID and version.
    provenance: dict[str, Any] = field(default_factory=dict)
    #: Shape (n_rows,): each row's index among the file's data rows, dropped rows included.
    #: The rows of a test file follow those of the training file. Defaults to 0, 1, 2, ...
    file_rows: np.ndarray = field(default_factory=lambda: np.empty(0, dtype=np.intp))
    #: Shape (n_rows,): group codes from 0. A generated split never divides a group.
    groups: np.ndarray | None = None
    #: A description of `groups` for tables, such as "by patient_id (60 groups)".
    grouping: str | None = None
    #: The outer splits supplied with the data, as ascending row indices.
    given_splits: tuple[Split, ...] = ()
    #: The split supplied with the data for the `fixed-tuning` protocol.
    tuning_split: Split | None = None
    #: The `missing`, `decimal` and `match_case` options with which `RowEncoder` parses new rows.
    read_options: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not len(self.file_rows):
            object.__setattr__(self, "file_rows", np.arange(len(self.y)))

    @property
    def positive_class(self) -> int | None:
        """The code of `positive`, else of the minority class (1 in a tie); None if multiclass."""
        if len(self.classes) != 2:
            return None
        if self.positive is not None:
            return self.positive
        return int(2 * np.count_nonzero(self.y) <= len(self.y))

    @property
    def test_set_split(self) -> Split:
        """The split whose test rows are the last `n_test` rows."""
        n_train = len(self.y) - self.n_test
        return np.arange(n_train), np.arange(n_train, len(self.y))

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of every field that can affect a result. It is part of stored cache keys."""
        layout = [self.X.shape, self.classes, sorted(self.categories.items()), self.positive]
        digest = hashlib.sha256(json.dumps([*layout, self.n_test]).encode())
        digest.update(np.ascontiguousarray(self.X).data)
        digest.update(np.ascontiguousarray(self.y, dtype=np.int64).data)
        has_all_rows = np.array_equal(self.file_rows, np.arange(len(self.y)))
        index_arrays = {
            "rows": [] if has_all_rows else [self.file_rows],
            "groups": [] if self.groups is None else [self.groups],
            "splits": [indices for split in self.given_splits for indices in split],
            "tuning": list(self.tuning_split or ()),
        }
        for name, arrays in index_arrays.items():
            for array in arrays:
                digest.update(f"{name} {len(array)}".encode())
                digest.update(np.ascontiguousarray(array, dtype=np.int64).data)
        return digest.hexdigest()


def summarize_dataset(dataset: Dataset) -> dict[str, Any]:
    """Return the summary that `describe --json` prints. Features are counted before encoding."""
    X, positive = dataset.X, dataset.positive_class
    n_missing, minima, maxima = np.isnan(X).sum(axis=0), np.fmin.reduce(X), np.fmax.reduce(X)
    columns = []
    for j, name in enumerate(dataset.feature_names):
        column: dict[str, Any] = {"name": name, "missing": int(n_missing[j])}
        if j in dataset.categories:
            column["categories"] = list(dataset.categories[j])
        else:
            column |= {"min": float(minima[j]), "max": float(maxima[j])}
        columns.append(column)
    class_counts = np.bincount(dataset.y, minlength=len(dataset.classes)).tolist()
    return {
        "rows": len(X),
        "test_rows": dataset.n_test,
        "features": X.shape[1],
        "categorical_features": len(dataset.categories),
        "classes": dict(zip(dataset.classes, class_counts, strict=True)),
        "positive": None if positive is None else dataset.classes[positive],
        "grouping": dataset.grouping,
        "given_splits": len(dataset.given_splits),
        "tuning_split": dataset.tuning_split is not None,
        "missing": int(n_missing.sum()),
        "notes": list(dataset.notes),
        "provenance": dataset.provenance,
        "columns": columns,
    }
