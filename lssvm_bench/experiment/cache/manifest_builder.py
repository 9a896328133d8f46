"""Builds the manifest of a run: which stored tasks belong to each cell of the config.

A cell that `--datasets` or `--models` excludes stays in the manifest. If its results no longer
match the config, the data or the code, they are kept as stale.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from copy import replace
from itertools import product

from lssvm_bench.data.spec import SOURCES
from lssvm_bench.errors import UserError
from lssvm_bench.experiment.cache.cells import read_cell_results
from lssvm_bench.experiment.cache.run_state import RunState
from lssvm_bench.experiment.config.datasets import DatasetEntry
from lssvm_bench.experiment.external.records import read_external_records
from lssvm_bench.experiment.hashing import compute_digest
from lssvm_bench.experiment.planning.plan import Plan
from lssvm_bench.experiment.progress import log_status
from lssvm_bench.experiment.record import DatasetInfo, ModelInfo
from lssvm_bench.experiment.store.packing import compute_content_key, pack_records
from lssvm_bench.experiment.store.provenance import get_package_versions
from lssvm_bench.experiment.store.run import (
    FORMAT_VERSION,
    CellKey,
    Manifest,
    ManifestCell,
    PreviousResults,
)


class ManifestBuilder:
    """Determines the cells of a run. The store of `state` must be locked.

    `plan_dataset(label)` returns the plan of all models on one dataset.
    """

    def __init__(self, state: RunState, plan_dataset: Callable[[str], Plan]) -> None:
        self._state, self._store, self._config = state, state.store, state.plan.config
        self._dataset_infos: dict[str, DatasetInfo] = {}
        self._model_infos: dict[str, ModelInfo] = {}
        manifest = state.previous_manifest
        self._ever_run = set(manifest.ever_run if manifest else ())
        results = read_cell_results(self._store, manifest) if manifest else {}
        self._previous = {key: cell.to_previous_results() for key, cell in results.items()}
        self._cells = {
            key: replace(cell, earlier=self._previous.get(key))
            for key, cell in self._register_plan(state.plan, state.keys).items()
        }
        for entry in self._config.datasets:
            self._add_excluded_cells(entry, plan_dataset)

    def begin_run(self) -> None:
        """Write the manifest, which makes the store open as this config's run."""
        self._write_manifest()
        for key in self._state.tasks if self._state.fresh else ():
            self._store.delete_failure(key)

    def finish_run(self) -> None:
        """Drop the previous results of the planned cells, whose tasks have all been attempted."""
        for key, cell in self._cells.items():
            if cell.keys:
                self._cells[key] = replace(cell, earlier=None)
        self._write_manifest()

    def _iter_cell_keys(self, datasets: Sequence[DatasetEntry]) -> Iterator[CellKey]:
        for dataset, model in product(datasets, self._config.models):
            if model.applies_to(dataset):
                for protocol in self._config.protocols:
                    yield dataset.display_label, model.display_label, protocol

    def _register_plan(self, plan: Plan, task_keys: list[str]) -> dict[CellKey, ManifestCell]:
        """Store the splits and the external predictions of `plan`, and return its cells."""
        self._dataset_infos |= {info.label: info for info in plan.dataset_infos}
        self._model_infos |= {info.label: info for info in plan.model_infos}
        split_digests = {key: split_plan.digest for key, split_plan in plan.splits.items()}
        for (dataset, protocol), digest in split_digests.items():
            if not self._store.has_splits(digest):
                self._store.write_splits(digest, plan.iter_test_rows(dataset, protocol))

        keys: dict[CellKey, list[str]] = defaultdict(list)
        record_counts: Counter[CellKey] = Counter()
        for key, task in zip(task_keys, plan.tasks, strict=True):
            keys[task.cell].append(key)
            record_counts[task.cell] += len(task.folds)
        for records in read_external_records(plan):
            key = compute_content_key(records)
            if not self._store.read_result(key):
                self._store.write_attempt(key, pack_records(records))
            keys[records[0].cell].append(key)
            record_counts[records[0].cell] += len(records)
        return {
            cell: ManifestCell(*cell, count, keys[cell], split_digests[cell[0], cell[2]])
            for cell, count in record_counts.items()
        }

    def _add_excluded_cells(self, entry: DatasetEntry, plan_dataset: Callable[[str], Plan]) -> None:
        excluded = [key for key in self._iter_cell_keys([entry]) if key not in self._cells]
        # Checking results requires the data. A dataset that never ran is not loaded, since it may
        # have been excluded for being large or unavailable.
        if not excluded or self._ever_run.isdisjoint(_get_dataset_ids(entry)):
            return
        try:
            plan = plan_dataset(entry.display_label)
            cells = self._register_plan(plan, self._state.check_tasks(plan.tasks))
        except UserError as error:
            label = entry.display_label
            log_status(f"Previous results on {label} are kept, but cannot be checked: {error}")
            cells = {}
        for key in excluded:
            previous = self._previous.get(key)
            if key in cells and self._can_replace(cells[key], previous):
                self._cells[key] = cells[key]
            elif previous:
                self._cells[key] = ManifestCell(*key, earlier=previous)

    def _can_replace(self, cell: ManifestCell, previous: PreviousResults | None) -> bool:
        """Return whether `cell` has valid attempts, and showing them loses none of `previous`."""
        valid_keys = set(filter(self._state.read_valid_attempt, cell.keys))
        if not valid_keys:
            return False
        if previous is None or len(valid_keys) == len(cell.keys):
            return True
        return valid_keys >= set(previous.keys) and cell.expected == previous.expected

    def _write_manifest(self) -> None:
        config, state = self._config, self._state
        cell_keys = self._iter_cell_keys(config.datasets)
        cells = [self._cells[key] for key in cell_keys if key in self._cells]
        # A dataset or model has its current description, unless all of its cells are stale.
        datasets = {cell.dataset: cell.earlier.dataset for cell in cells if cell.earlier}
        datasets |= {cell.dataset: self._dataset_infos[cell.dataset] for cell in cells if cell.keys}
        models = {cell.model: cell.earlier.model for cell in cells if cell.earlier}
        models |= {cell.model: self._model_infos[cell.model] for cell in cells if cell.keys}
        dataset_entries = [entry for entry in config.datasets if entry.display_label in datasets]
        model_entries = [entry for entry in config.models if entry.display_label in models]
        manifest = Manifest(
            format_version=FORMAT_VERSION,
            name=config.name,
            config=config.to_json_dict(),
            config_text=config.text,
            datasets=[datasets[entry.display_label] for entry in dataset_entries],
            models=[models[entry.display_label] for entry in model_entries],
            protocols=config.protocols,
            metrics=config.metrics,
            versions=get_package_versions(),
            source_hash=state.source_hash,
            published=state.plan.published,
            cells=cells,
            superseded={
                key: stamp
                for key, stamp in state.superseded.items()
                if (result := self._store.read_result(key)) and result.stamp == stamp
            },
            ever_run=sorted(self._ever_run.union(*map(_get_dataset_ids, dataset_entries))),
        )
        self._store.write_manifest(manifest)


def _get_dataset_ids(entry: DatasetEntry) -> set[str]:
    """Return what identifies a dataset without loading it: its label, and a hash of its source."""
    source = entry.model_dump_json(include=set(SOURCES))
    return {entry.display_label, compute_digest(source.encode())}
