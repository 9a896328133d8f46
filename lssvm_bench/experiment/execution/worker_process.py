"""The main module of a worker process. It sends one reply to each request from the parent."""

import os
import pickle
import sys
import traceback
from collections.abc import Iterator
from contextlib import chdir, contextmanager, suppress
from copy import replace
from functools import cache
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from threadpoolctl import ThreadpoolController

from lssvm_bench.data.dataset import Dataset
from lssvm_bench.experiment.cache.file_tracker import FileAccessTracker
from lssvm_bench.experiment.evaluation.evaluate import evaluate_task
from lssvm_bench.experiment.execution.serialization import (
    CodeBundle,
    SerializedTask,
    TaskUnpickler,
    WorkerContext,
)
from lssvm_bench.experiment.store.packing import pack_records

_MAX_ERROR_LENGTH = 500


class _TaskServer:
    def __init__(
        self,
        context: WorkerContext,
        bundle: CodeBundle,
        module_directory: Path,
        machine: dict[str, Any],
    ) -> None:
        self._context, self._machine = context, machine
        self.mismatches = bundle.install(module_directory)
        self._datasets: dict[str, Dataset] = {}
        self._load_definition = cache(lambda index: pickle.loads(context.definitions[index]))
        self._thread_pools = ThreadpoolController()
        # Temporary files are not inputs, and the cache key already covers the bundled modules.
        ignored = [module_directory.parent, *(m.file for m in bundle.user_sources if m.file)]
        self._tracker = FileAccessTracker(ignored) if bundle.has_user_code else None

    def add_dataset(self, digest: str, dataset: Dataset) -> None:
        # A task must not modify the data of later tasks.
        dataset.X.flags.writeable = dataset.y.flags.writeable = False
        self._datasets[digest] = dataset

    def run_task(self, serialized: SerializedTask) -> bytes:
        try:
            # Outside `_isolate_task`, so that what user modules set on import persists.
            task = TaskUnpickler(serialized.payload, self._load_definition).load()
            with self._isolate_task():
                records = evaluate_task(task, self._datasets[serialized.dataset_digest])
            digests = self._tracker.get_digests(self._context.base_dir) if self._tracker else None
            return pack_records([replace(each, machine=self._machine) for each in records], digests)
        except Exception as error:
            if self._context.debug:
                traceback.print_exc()
            kind = "out of memory" if isinstance(error, MemoryError) else type(error).__name__
            message = " ".join(f"{kind}: {error}".split()).removesuffix(":")
            return serialized.pack_failure("failed", message[:_MAX_ERROR_LENGTH], self._machine)

    @contextmanager
    def _isolate_task(self) -> Iterator[None]:
        """Set the thread count, and restore the working directory and the environment on exit."""
        environment = dict(os.environ)
        self._thread_pools.limit(limits=self._context.threads)
        try:
            with chdir("."):
                yield
        finally:
            if os.environ != environment:
                os.environ.clear()
                os.environ.update(environment)


def serve_requests(connection: Connection) -> None:
    """Reply to the context with code mismatches, to a dataset with None, to a task with bytes."""
    server = _TaskServer(*connection.recv())
    connection.send(server.mismatches)
    while True:
        if isinstance(request := connection.recv(), SerializedTask):
            connection.send(server.run_task(request))
        else:
            server.add_dataset(*request)
            connection.send(None)


if __name__ == "__main__":
    with suppress(OSError):  # On Linux, the OOM killer should pick this process and not the parent.
        Path("/proc/self/oom_score_adj").write_text("1000")
    descriptor = int(sys.argv[1])
    os.set_inheritable(descriptor, False)
    with suppress(EOFError, ConnectionError):
        serve_requests(Connection(descriptor))
