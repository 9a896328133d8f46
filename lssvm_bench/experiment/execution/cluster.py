"""The executor for a Dask cluster. Each Dask worker runs tasks through a `WorkerPool`."""

import threading
import uuid
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from itertools import islice
from typing import Any

from distributed import (
    Client,
    Future,
    KilledWorker,
    Reschedule,
    SchedulerPlugin,
    WorkerPlugin,
    as_completed,
    get_worker,
)
from distributed.comm import get_address_host_port

from lssvm_bench.errors import UserError
from lssvm_bench.experiment.execution.executors import TaskOutcomes, fits_in_memory
from lssvm_bench.experiment.execution.hardware import has_idle_cores
from lssvm_bench.experiment.execution.serialization import SerializedTask, WorkerContext
from lssvm_bench.experiment.execution.workers import WorkerPool
from lssvm_bench.experiment.progress import log_status
from lssvm_bench.machine import get_usable_memory_bytes

_CONNECT_TIMEOUT_SECONDS = 10
#: Enough to keep a large cluster busy, while memory does not grow with the size of the run.
_MAX_SUBMITTED_TASKS = 2048


class DaskExecutor:
    """Runs tasks on the cluster at `address`. Its resources are queried once, on creation."""

    def __init__(self, address: str, threads: int) -> None:
        self._address = address
        with _connect_client(address) as client, _translate_import_errors(address):
            resources = list(client.run(_get_worker_resources, threads).values())
        self._slot_count = sum(slot_count for slot_count, _, _ in resources)
        self.memory_bytes: int | None = max((memory for _, memory, _ in resources), default=None)
        self._is_idle = bool(resources) and all(is_idle for _, _, is_idle in resources)

    def count_workers(self, context: WorkerContext) -> int:
        return max(1, self._slot_count)

    def has_idle_cores(self, context: WorkerContext) -> bool:
        return self._is_idle

    def run_tasks(
        self, tasks: list[SerializedTask], context: WorkerContext
    ) -> tuple[TaskOutcomes, str]:
        return _schedule_tasks(tasks, context, self._address), f"on {self._address}"


def _schedule_tasks(
    tasks: list[SerializedTask], context: WorkerContext, address: str
) -> TaskOutcomes:
    """Submit `tasks` in order of priority. Dask reschedules those of a lost worker."""
    plugin_name = f"lssvm-bench-{uuid.uuid4().hex}"
    with _connect_client(address) as client:
        with _translate_import_errors(address):
            client.register_plugin(_CleanupPlugin(plugin_name, client.id))
            client.register_plugin(_PoolPlugin(context), name=plugin_name)
        if not client.nthreads():
            log_status(f"The scheduler at {address} has no workers yet. Waiting for one to join.")

        pending = enumerate(tasks)
        running: dict[Future, SerializedTask] = {}
        completed = as_completed(loop=client.loop)

        def submit_tasks(count: int) -> None:
            for index, task in islice(pending, count):
                key = f"{plugin_name}-{index}"
                future = client.submit(_run_task, plugin_name, task, key=key, priority=-index)
                running[future] = task
                completed.add(future)

        submit_tasks(_MAX_SUBMITTED_TASKS)
        for future in completed:
            task = running.pop(future)
            try:
                packed = future.result()
            except KilledWorker:
                packed = task.pack_failure("failed", "every Dask worker that ran it died", {})
            future.release()
            yield task, packed
            submit_tasks(1)


def _run_task(plugin_name: str, task: SerializedTask) -> bytes:
    plugin: Any = get_worker().plugins[plugin_name]
    return plugin.run_task(task)


def _get_memory_limit(dask_worker: Any) -> int:
    return min(filter(None, [dask_worker.memory_manager.memory_limit, get_usable_memory_bytes()]))


def _get_worker_resources(threads: int, dask_worker: Any) -> tuple[int, int, bool]:
    """Return a Dask worker's task slots and memory, and whether its cores are idle."""
    slot_count = dask_worker.state.nthreads
    return slot_count, _get_memory_limit(dask_worker), has_idle_cores(slot_count * threads)


class _PoolPlugin(WorkerPlugin):
    """Holds the context and the worker pool of one run on a Dask worker.

    The scheduler keeps a plugin and sends it once to each worker, including those that join
    later. Scattered data would be lost with the workers that hold it.
    """

    def __init__(self, context: WorkerContext) -> None:
        self._context = context

    def setup(self, worker: Any) -> None:
        memory = _get_memory_limit(worker)
        self._pool = WorkerPool(self._context, worker.state.nthreads, memory)
        self._task_memory = self._context.get_task_memory(memory, worker.state.nthreads)
        self._running: list[SerializedTask] = []
        self._condition = threading.Condition()

    def teardown(self, worker: Any) -> None:
        self._pool.close()

    def run_task(self, task: SerializedTask) -> bytes:
        with self._condition:
            self._condition.wait_for(lambda: fits_in_memory(task, self._running, self._task_memory))
            self._running.append(task)
        try:
            return self._pool.run_task(task)
        finally:
            with self._condition:
                self._running.remove(task)
                self._condition.notify_all()
            if self._pool.is_closed:  # The Dask worker is shutting down; the task did not fail.
                raise Reschedule


class _CleanupPlugin(SchedulerPlugin):
    """Unregisters a run's `_PoolPlugin` when its client disconnects, even after `kill -9`."""

    def __init__(self, plugin_name: str, client_id: str) -> None:
        self.name, self._client_id = plugin_name, client_id

    def remove_client(self, scheduler: Any, client: str) -> None:
        if client == self._client_id:
            scheduler.loop.add_callback(scheduler.remove_plugin, self.name)
            scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, self.name)


@contextmanager
def _connect_client(address: str) -> Iterator[Client]:
    try:
        get_address_host_port(address)  # A client with a malformed address hangs at exit.
        client = Client(address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(
            f"Cannot reach a Dask scheduler at {address}: {error}. "
            "Give the address that `dask scheduler` prints, such as tcp://127.0.0.1:8786."
        ) from error
    try:
        yield client
    except (OSError, CancelledError) as error:
        raise UserError(
            f"Lost the connection to the Dask scheduler at {address}. "
            "Finished folds are kept. Restart the scheduler and run the same command again."
        ) from error
    finally:
        client.close()


@contextmanager
def _translate_import_errors(address: str) -> Iterator[None]:
    try:
        yield
    except (ImportError, AttributeError, RuntimeError) as error:
        raise UserError(
            f"The cluster at {address} cannot load this run: {error}. Install the same version "
            "of lssvm-bench for the scheduler and every worker."
        ) from error
