"""What a worker receives: its context, the code bundle and the serialized tasks.

User modules are sent as source text. A remote worker therefore needs no copy of them, and a file
that is edited during a run cannot produce results under its old key. Only the worker that runs a
task unpickles it, so a Dask scheduler needs no user code.
"""

import importlib
import io
import pickle
import sys
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any, Self

from lssvm_bench.data.dataset import Dataset
from lssvm_bench.errors import UserError
from lssvm_bench.experiment import pickling
from lssvm_bench.experiment.cache.dependencies import ImportClosure
from lssvm_bench.experiment.cache.modules import (
    ModuleLocation,
    get_installed_version,
    is_installed,
    locate_module,
)
from lssvm_bench.experiment.evaluation.task import Task
from lssvm_bench.experiment.hashing import compute_digest, compute_file_digest
from lssvm_bench.experiment.record import Record, Status
from lssvm_bench.experiment.store.packing import pack_records
from lssvm_bench.experiment.store.run import CellKey
from lssvm_bench.machine import MEMORY_FRACTION

#: The memory of an interpreter with NumPy, SciPy and scikit-learn loaded.
_IDLE_WORKER_BYTES = 200 * 2**20


@dataclass(frozen=True)
class SerializedTask:
    """A pickled task, with the fields that are needed to schedule it and to record a failure."""

    key: str
    cell: CellKey
    repeat: int
    folds: tuple[int, ...]
    dataset_digest: str
    worker_group: str
    memory_bytes: int
    payload: bytes

    def pack_failure(self, status: Status, error: str, machine: dict[str, Any]) -> bytes:
        """Return the packed records of an attempt that produced no result."""
        return pack_records(
            [
                Record(*self.cell, self.repeat, fold, status, error, machine=machine)
                for fold in self.folds
            ]
        )


@dataclass(frozen=True)
class WorkerContext:
    """The data, code and settings that the tasks of a run share."""

    #: By digest.
    datasets: dict[str, Dataset]
    #: By worker group.
    bundles: dict[str, CodeBundle]
    threads: int
    #: The timeout per fold of a task.
    timeout_seconds: float | None
    #: The config's directory.
    base_dir: str = "."
    debug: bool = False
    #: As `TaskPickler.definitions`.
    definitions: list[bytes] = field(default_factory=list)

    def get_task_memory(self, memory_bytes: int, worker_count: int) -> int:
        """Return the bytes left for tasks when the parent and each worker hold the datasets."""
        process_bytes = _IDLE_WORKER_BYTES + sum(data.X.nbytes for data in self.datasets.values())
        return int(MEMORY_FRACTION * memory_bytes) - (worker_count + 1) * process_bytes


class TaskPickler(pickling.Pickler):
    """Pickles tasks, and each definition that is pickled by value only once for all of them."""

    def __init__(self) -> None:
        self._buffer = io.BytesIO()
        super().__init__(self._buffer)
        #: The pickles of those definitions. A task refers to them by index.
        self.definitions: list[bytes] = []
        self._indices: dict[Any, int] = {}

    def pickle_task(self, task: Task) -> bytes:
        self._buffer.seek(0)
        self._buffer.truncate()
        self.clear_memo()
        try:
            self.dump(task)
        except (TypeError, pickle.PicklingError) as error:
            raise UserError(f"{task.model} cannot be sent to a worker process: {error}") from error
        return self._buffer.getvalue()

    def persistent_id(self, value: Any) -> int | None:
        if not pickling.is_pickled_by_value(value):
            return None
        if value not in self._indices:
            self._indices[value] = len(self.definitions)
            self.definitions.append(pickling.dumps(value))
        return self._indices[value]


class TaskUnpickler(pickle.Unpickler):
    """Reads a pickle from `TaskPickler`. `load_definition(index)` returns one definition."""

    def __init__(self, payload: bytes, load_definition: Callable[[int], Any]) -> None:
        super().__init__(io.BytesIO(payload))
        self._load_definition = load_definition

    def persistent_load(self, index: int) -> Any:
        return self._load_definition(index)


@dataclass(frozen=True)
class CodeBundle:
    """The code of the tasks that share a worker process."""

    has_user_code: bool
    user_sources: dict[ModuleLocation, bytes]
    #: The user's `sys.path` entries, for dynamic imports.
    user_paths: list[str]
    #: What must match on the worker: the file hashes of this package, and installed versions.
    package_digests: dict[str, str]
    versions: dict[str, str]

    @classmethod
    def from_closures(cls, closures: Collection[ImportClosure], has_user_code: bool) -> Self:
        sources = {each.location: each.source for closure in closures for each in closure.modules}
        paths = (Path(entry).absolute() for entry in sys.path)
        return cls(
            has_user_code=has_user_code,
            user_sources={
                module: source
                for module, source in sources.items()
                if module.kind == "user" and (module.file is None or module.file.suffix == ".py")
            },
            user_paths=[str(path) for path in paths if not is_installed(path)],
            package_digests={
                module.name: compute_digest(source)
                for module, source in sources.items()
                if module.kind == "package"
            },
            versions={**closure.versions for closure in closures},
        )

    def write_modules(self, directory: Path) -> None:
        """Make the user modules importable from `directory`, also by a worker's child processes.

        Each stub executes the bundled source under the original `__file__`, so that the module
        finds the files next to it.
        """
        names = [f"{module.name}." for module in self.user_sources if module.file]
        for module, source in self.user_sources.items():
            if not any(name.startswith(f"{module.name}.") for name in names):
                continue  # A namespace package that contains only installed packages.
            path, lines = directory.joinpath(*module.name.split(".")), []
            if module.search_path is not None:
                path = path / "__init__"
                lines.append(f"__path__.extend({list(module.search_path)!a})")
            if module.file:
                lines.append(f"__file__ = __spec__.origin = __loader__.path = {str(module.file)!a}")
                lines.append(f"exec(compile({source!r}, __file__, 'exec'))")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.with_suffix(".py").write_text("\n".join(lines))

    def install(self, directory: Path) -> list[str]:
        """In a worker, import from `directory`. Return the modules and versions that mismatch."""
        if self.has_user_code:
            sys.path[:] = dict.fromkeys([str(directory), *sys.path, *self.user_paths])
            sys.meta_path.insert(0, _BundleFinder(str(directory)))
        mismatches = [
            f"{name} {get_installed_version(name) or 'is missing'}, not {version}"
            for name, version in self.versions.items()
            if get_installed_version(name) != version
        ]
        for name, digest in self.package_digests.items():
            module = locate_module(name)
            if module and module.file:
                # Import it now, so that neither a later edit nor its import time affects a task.
                importlib.import_module(name)
            if not (module and module.file) or compute_file_digest(module.file) != digest:
                mismatches.append(name)
        sys.dont_write_bytecode = True
        return mismatches


@dataclass(frozen=True)
class _BundleFinder:
    """Gives `directory` precedence over entries that user code inserts into `sys.path`."""

    directory: str

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return None if path else PathFinder.find_spec(name, [self.directory])
