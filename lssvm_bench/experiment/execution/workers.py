"""A pool of worker processes that can be killed at any time, and that exit with their parent.

They are plain subprocesses. A Dask worker is a daemon process, in which `multiprocessing` cannot
start children, and this pool has to work both locally and on a cluster.
"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from copy import replace
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

import psutil

from lssvm_bench.errors import UserError
from lssvm_bench.experiment.execution.hardware import describe_machine, read_cpu_wait_seconds
from lssvm_bench.experiment.execution.serialization import CodeBundle, SerializedTask, WorkerContext
from lssvm_bench.experiment.record import Status
from lssvm_bench.experiment.store.packing import replace_fields

#: A worker is killed at this fraction of the memory, before the system swaps or kills the run.
_MAX_MEMORY_FRACTION = 0.95
_POLL_INTERVAL_SECONDS = 0.1
#: A task had CPU contention if its wait for a core exceeds this fraction of its time, and this.
_MAX_CPU_WAIT_FRACTION = 1 / 3
_MAX_CPU_WAIT_SECONDS = 1.0
_THREAD_COUNT_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "LOKY_MAX_CPU_COUNT",
)
#: Waits for the end of its input, deletes the directory `$0`, and kills its process group.
_WATCHDOG_SCRIPT = "trap '' HUP; read _; rm -rf -- \"$0\"; kill -s KILL 0"


class WorkerLostError(Exception):
    """A worker has died, or has to be killed."""

    def __init__(self, status: Status, reason: str) -> None:
        self.status, self.reason = status, reason


class _Worker:
    """A process that runs the tasks of one worker group, in a process group with its children."""

    def __init__(self, threads: int, group: str, bundle: CodeBundle) -> None:
        self.group, self.is_initialized = group, False
        self.dataset_digests: set[str] = set()
        self._directory = tempfile.mkdtemp(prefix="lssvm-bench-")
        self.module_directory = Path(self._directory, "modules")
        bundle.write_modules(self.module_directory)
        # The watchdog's input closes when the parent dies. As a separate process, it can kill
        # the worker even during a LAPACK call.
        self._watchdog = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG_SCRIPT, self._directory],
            stdin=subprocess.PIPE,
            process_group=0,
        )
        environment = os.environ | dict.fromkeys(_THREAD_COUNT_VARIABLES, str(threads))
        environment |= {"PYTHONHASHSEED": "0", "PYTHONPATH": os.pathsep.join(sys.path)}
        # A killed worker cannot delete its temporary files, such as multiprocessing's `pymp-*`.
        environment["TMPDIR"] = self._directory
        # Dask's nanny sets this, which makes every large allocation page-fault again.
        environment.pop("MALLOC_TRIM_THRESHOLD_", None)
        self.connection, child_connection = Pipe()
        module = "lssvm_bench.experiment.execution.worker_process"
        with child_connection:
            self.process = subprocess.Popen(
                [sys.executable, "-u", "-P", "-m", module, str(child_connection.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=2,  # Standard output is reserved for the tables.
                pass_fds=[child_connection.fileno()],
                process_group=self._watchdog.pid,
                env=environment,
            )

    def measure_private_memory(self) -> int:
        try:
            memory = psutil.Process(self.process.pid).memory_info()
        except psutil.Error:
            return 0
        return memory.rss - getattr(memory, "shared", 0)

    def make_exit_error(self) -> WorkerLostError:
        """Explain why the process has exited or closed its connection."""
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(timeout=5)
        code = self.process.returncode
        if code == -signal.SIGKILL:
            reason = "was killed (SIGKILL), probably for lack of memory"
        elif code is not None and code < 0:
            reason = f"crashed: {signal.strsignal(-code)} (signal {-code})"
        else:
            reason = f"exited with code {code}"
        return WorkerLostError("failed", f"the worker {reason}")

    def kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._watchdog.pid, signal.SIGKILL)

    def close(self) -> None:
        self.kill()
        self._watchdog.communicate()
        self.process.wait()
        self.connection.close()
        shutil.rmtree(self._directory, ignore_errors=True)


class WorkerPool:
    """Runs tasks for up to `size` threads that call `run_task`, and starts workers on demand."""

    def __init__(self, context: WorkerContext, size: int, memory_bytes: int | None = None) -> None:
        self._context, self._size = context, size
        self._machine = describe_machine(context.threads)
        if memory_bytes:
            self._machine["memory_bytes"] = memory_bytes
        self._lock = threading.Lock()
        self._idle: list[_Worker] = []
        self._busy: list[_Worker] = []
        self.is_closed = False

    def run_task(self, task: SerializedTask) -> bytes:
        """Return the packed records of `task`. A crash or a timeout gives failure records."""
        worker, is_reusable = self._acquire_worker(task), False
        try:
            self._prepare_worker(worker, task)
            packed = self._execute_task(worker, task)
            is_reusable = True
            return packed
        except WorkerLostError as error:
            return task.pack_failure(error.status, error.reason, self._machine)
        finally:
            with self._lock:
                self._busy.remove(worker)
                if is_reusable and not self.is_closed:
                    self._idle.append(worker)
                else:
                    worker.close()

    def close(self) -> None:
        """Kill every worker. Pending calls of `run_task` return immediately."""
        with self._lock:
            self.is_closed = True
            for worker in self._busy:
                worker.kill()
            while self._idle:
                self._idle.pop().close()

    def _acquire_worker(self, task: SerializedTask) -> _Worker:
        """Reuse an idle worker of the task's group, preferably one that has its dataset."""
        with self._lock:
            if self.is_closed:
                raise RuntimeError("the worker pool is closed")
            for worker in [each for each in self._idle if each.process.poll() is not None]:
                self._idle.remove(worker)
                worker.close()
            group, digest = task.worker_group, task.dataset_digest
            self._idle.sort(key=lambda each: (each.group == group, digest in each.dataset_digests))
            if self._idle and self._idle[-1].group == group:
                worker = self._idle.pop()
            else:
                if self._idle and len(self._idle) + len(self._busy) >= self._size:
                    self._idle.pop(0).close()
                worker = _Worker(self._context.threads, group, self._context.bundles[group])
            self._busy.append(worker)
            return worker

    def _prepare_worker(self, worker: _Worker, task: SerializedTask) -> None:
        """Send the code and the dataset. The timeout does not include this."""
        if not worker.is_initialized:
            settings = replace(self._context, datasets={}, bundles={})
            bundle = self._context.bundles[worker.group]
            request = settings, bundle, worker.module_directory, self._machine
            if mismatches := self._send_request(worker, request):
                raise UserError(
                    f"A worker's code differs from the code at the start of this run "
                    f"({', '.join(mismatches)}). If it was just edited, run again. On a cluster, "
                    "install the same versions on every machine."
                )
            worker.is_initialized = True
        if (digest := task.dataset_digest) not in worker.dataset_digests:
            self._send_request(worker, (digest, self._context.datasets[digest]))
            worker.dataset_digests.add(digest)

    def _execute_task(self, worker: _Worker, task: SerializedTask) -> bytes:
        fold_timeout, pid = self._context.timeout_seconds, worker.process.pid
        start_time, initial_wait = time.monotonic(), read_cpu_wait_seconds(pid)
        packed = self._send_request(worker, task, fold_timeout and fold_timeout * len(task.folds))
        elapsed, cpu_wait = time.monotonic() - start_time, read_cpu_wait_seconds(pid) - initial_wait
        is_oversubscribed = self._size * self._context.threads > self._machine["cores"]
        max_cpu_wait = max(_MAX_CPU_WAIT_SECONDS, _MAX_CPU_WAIT_FRACTION * elapsed)
        if is_oversubscribed or cpu_wait > max_cpu_wait:
            return replace_fields(packed, crowded=True)
        return packed

    def _send_request(self, worker: _Worker, request: object, timeout: float | None = None) -> Any:
        """Return the worker's reply, and enforce `timeout` and the memory limit meanwhile."""
        try:
            worker.connection.send(request)
            start_time = time.monotonic()
            while not worker.connection.poll(_POLL_INTERVAL_SECONDS):
                if worker.process.poll() is not None:  # One of its children holds the pipe open.
                    raise worker.make_exit_error()
                if timeout and time.monotonic() - start_time > timeout:
                    reason = f"stopped after {timeout:g} s (timeout_seconds)"
                    raise WorkerLostError("timeout", reason)
                self._check_memory(worker)
            return worker.connection.recv()
        except EOFError, OSError:
            raise worker.make_exit_error() from None

    def _check_memory(self, worker: _Worker) -> None:
        """Raise `WorkerLostError` if memory is nearly exhausted and `worker` uses the most."""
        with self._lock:
            usage = {each: each.measure_private_memory() for each in self._busy + self._idle}
            largest = max(self._busy, key=usage.__getitem__)
        total = sum(usage.values()) + psutil.Process().memory_info().rss
        limit = self._machine["memory_bytes"]
        if worker is largest and total > _MAX_MEMORY_FRACTION * limit:
            raise WorkerLostError(
                "failed",
                f"out of memory: the worker used {usage[worker] / 1e9:.1f} GB of "
                f"{limit / 1e9:.1f} GB; try fewer --jobs or a smaller model",
            )
