"""The interface of an executor, and the executor that runs tasks on this machine."""

from collections.abc import Generator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing
from typing import Protocol

from lssvm_bench.experiment.execution.hardware import has_idle_cores
from lssvm_bench.experiment.execution.serialization import SerializedTask, WorkerContext
from lssvm_bench.experiment.execution.workers import WorkerPool
from lssvm_bench.experiment.progress import log_status
from lssvm_bench.machine import get_usable_core_count, get_usable_memory_bytes

#: Each task with its packed records, in order of completion. Closing it stops the workers.
type TaskOutcomes = Generator[tuple[SerializedTask, bytes]]


class Executor(Protocol):
    """Runs tasks on some set of machines."""

    #: The memory of the largest machine; None if it is not known yet.
    memory_bytes: int | None

    def count_workers(self, context: WorkerContext) -> int:
        """Return the number of tasks that run concurrently."""

    def has_idle_cores(self, context: WorkerContext) -> bool:
        """Return whether tasks that start now would run without CPU contention."""

    def run_tasks(
        self, tasks: list[SerializedTask], context: WorkerContext
    ) -> tuple[TaskOutcomes, str]:
        """Return the outcomes of `tasks`, which start in order, and a phrase for where they run."""


def fits_in_memory(task: SerializedTask, running: list[SerializedTask], memory_bytes: int) -> bool:
    """Return whether `task` can start. A task that exceeds `memory_bytes` runs alone."""
    return not running or sum(each.memory_bytes for each in [task, *running]) <= memory_bytes


class LocalExecutor:
    """Runs `jobs` tasks at a time on this machine; by default, as cores and memory allow."""

    def __init__(self, jobs: int | None) -> None:
        self._jobs = jobs
        self.memory_bytes: int | None = get_usable_memory_bytes()

    def count_workers(self, context: WorkerContext) -> int:
        if self._jobs:
            return self._jobs
        # Use all cores, as long as a third of the memory is left for the tasks.
        memory = get_usable_memory_bytes()
        counts = range(get_usable_core_count() // context.threads, 1, -1)
        return next((n for n in counts if context.get_task_memory(memory, n) > memory // 3), 1)

    def has_idle_cores(self, context: WorkerContext) -> bool:
        return has_idle_cores(self.count_workers(context) * context.threads)

    def run_tasks(
        self, tasks: list[SerializedTask], context: WorkerContext
    ) -> tuple[TaskOutcomes, str]:
        worker_count = min(self.count_workers(context), len(tasks))
        thread_count, core_count = worker_count * context.threads, get_usable_core_count()
        if thread_count > core_count:
            log_status(
                f"Warning: {thread_count} threads share {core_count} cores, so times will be "
                "overestimated and marked as crowded. Lower --jobs or `threads` if times matter."
            )
        return _schedule_tasks(tasks, context, worker_count), f"locally, {worker_count} at a time"


def _schedule_tasks(
    tasks: list[SerializedTask], context: WorkerContext, worker_count: int
) -> TaskOutcomes:
    """Whenever a worker is idle, start the first pending task that fits in memory."""
    pending = list(tasks)
    running: dict[Future[bytes], SerializedTask] = {}
    memory = context.get_task_memory(get_usable_memory_bytes(), worker_count)
    pool = WorkerPool(context, worker_count)
    with ThreadPoolExecutor(worker_count) as threads, closing(pool):
        while pending or running:
            while len(running) < worker_count:
                others = list(running.values())
                indices = (
                    i for i, task in enumerate(pending) if fits_in_memory(task, others, memory)
                )
                if (index := next(indices, None)) is None:
                    break
                task = pending.pop(index)
                running[threads.submit(pool.run_task, task)] = task
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future.result()
