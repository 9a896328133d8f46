"""A stored run: the `Manifest` of its tasks, and the `Run` from which every output is made."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from lssvm_bench.experiment.record import DatasetInfo, ModelInfo, Record

#: A dataset label, a model label and a protocol name.
type CellKey = tuple[str, str, str]
#: A repeat, a fold, and the indices of its test rows in the user's file.
type FoldRows = tuple[int, int, np.ndarray]


#: The fields of `Manifest`, and of the classes that it holds, are part of this format.
FORMAT_VERSION = 2


@dataclass(frozen=True, kw_only=True)
class RunMetadata:
    """The config of a run and what it resolved to. Datasets and models are in its order."""

    name: str
    #: The config as JSON values with defaults filled in, and the original text of its file.
    config: dict[str, Any]
    config_text: str
    datasets: list[DatasetInfo]
    models: list[ModelInfo]
    protocols: list[str]
    #: The first metric selects the hyperparameters.
    metrics: list[str]
    #: Versions by package name.
    versions: dict[str, str]
    #: The hash of the code under the run's cache keys.
    source_hash: str = ""
    #: The rows of the files in `report.published`.
    published: list[dict[str, Any]] = field(default_factory=list)


@dataclass(frozen=True)
class PreviousResults:
    """The results that a cell shows as stale until it has a valid record."""

    keys: list[str]
    expected: int
    dataset: DatasetInfo
    model: ModelInfo


@dataclass(frozen=True)
class ManifestCell:
    """One model on one dataset under one protocol."""

    dataset: str
    model: str
    protocol: str
    #: The number of records when the cell is complete.
    expected: int = 0
    #: Empty if the cell has only stale results.
    keys: list[str] = field(default_factory=list)
    #: The digest under which its planned splits are stored.
    splits: str | None = None
    earlier: PreviousResults | None = None


@dataclass(frozen=True, kw_only=True)
class Manifest(RunMetadata):
    """`manifest.json`: the latest config, and the cache keys of the tasks in each of its cells."""

    format_version: int
    cells: list[ManifestCell]
    #: By cache key, the stamp of a stored result that is no longer valid.
    superseded: dict[str, str]
    #: The labels and source digests of the datasets that any run in this store has included.
    ever_run: list[str]


@dataclass(frozen=True, kw_only=True)
class Run(RunMetadata):
    """The records of a run, with its metadata."""

    #: The number of records in each cell when it is complete.
    expected: dict[CellKey, int]
    #: The stored records, without their arrays.
    records: list[Record]
    #: Reads the arrays of one of `records`.
    arrays: Callable[[Record], Mapping[str, np.ndarray]]
    #: The stale cells, whose records all come from previous code, settings or data. Their splits
    #: and classes can differ from those of the other cells.
    out_of_date: frozenset[CellKey] = frozenset()
    #: Reads the planned splits of a dataset under a protocol; empty if they are unknown.
    splits: Callable[[str, str], list[FoldRows]] = lambda dataset, protocol: []
    #: For a merged run, the runs that it combines.
    parts: list[Run] = field(default_factory=list)

    def current(self) -> Self:
        """Return the run without the records of the cells in `out_of_date`."""
        if not self.out_of_date:
            return self
        records = [record for record in self.records if record.cell not in self.out_of_date]
        return replace(self, records=records, out_of_date=frozenset())
