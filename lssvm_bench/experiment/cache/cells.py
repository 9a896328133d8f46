"""Selects the stored attempts that each cell shows: its valid ones, or else its stale results."""

from dataclasses import dataclass

from lssvm_bench.experiment.record import DatasetInfo, ModelInfo
from lssvm_bench.experiment.store.result_store import ResultStore, TaskAttempt
from lssvm_bench.experiment.store.run import CellKey, Manifest, ManifestCell, PreviousResults


@dataclass(frozen=True)
class CellResults:
    """The attempts that a cell shows. Valid and stale attempts are never mixed."""

    attempts: list[TaskAttempt]
    expected_count: int
    #: The dataset and the model as they were when the attempts ran.
    dataset: DatasetInfo
    model: ModelInfo
    is_stale: bool

    def to_previous_results(self) -> PreviousResults | None:
        """Return the successful attempts for the next manifest, or None if there are none."""
        keys = [attempt.key for attempt in self.attempts if attempt.status == "ok"]
        previous = PreviousResults(keys, self.expected_count, self.dataset, self.model)
        return previous if keys else None


def read_valid_attempt(
    store: ResultStore, key: str, superseded: dict[str, str]
) -> TaskAttempt | None:
    """Return the last attempt at a task, unless `superseded` lists its stamp."""
    attempt = store.read_last_attempt(key)
    return None if attempt is None or superseded.get(key) == attempt.stamp else attempt


def read_cell_results(store: ResultStore, manifest: Manifest) -> dict[CellKey, CellResults]:
    """Return the results of every cell of `manifest`, in its order."""
    datasets = {info.label: info for info in manifest.datasets}
    models = {info.label: info for info in manifest.models}

    def read_cell(cell: ManifestCell) -> CellResults:
        attempts = (read_valid_attempt(store, key, manifest.superseded) for key in cell.keys)
        valid = list(filter(None, attempts))
        if valid or (previous := cell.earlier) is None:
            dataset, model = datasets[cell.dataset], models[cell.model]
            return CellResults(valid, cell.expected, dataset, model, is_stale=False)
        stale = list(filter(None, map(store.read_result, previous.keys)))
        return CellResults(stale, previous.expected, previous.dataset, previous.model, bool(stale))

    return {(cell.dataset, cell.model, cell.protocol): read_cell(cell) for cell in manifest.cells}
