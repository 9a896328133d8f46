"""A nestable thread pool whose threads each use single-threaded BLAS.

Factorizations scale poorly over BLAS threads, element-wise operations do not use them, and the
separate pools of NumPy and SciPy contend when calls alternate. The solvers therefore limit BLAS to
one thread and use its thread count to process whole blocks, folds and gammas in parallel.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib import import_module
from typing import Any

from threadpoolctl import ThreadpoolController

from lssvm_bench.machine import get_usable_core_count

# A matrix product with fewer operations is so short that threads mostly wait for the GIL.
_MIN_PARALLEL_OPERATIONS = 2**21


@cache
def _get_blas_controller() -> ThreadpoolController:
    import_module("scipy.linalg")  # the controller only finds libraries that are already loaded
    return ThreadpoolController().select(user_api="blas")


class _ThreadBudget:
    """The number of threads available to all `thread_map` calls in this process."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.n_users = 0
        self.n_threads = 1
        self.n_idle = 0

    def try_acquire(self) -> bool:
        with self.lock:
            is_available = self.n_idle > 0
            self.n_idle -= is_available
            return is_available

    def add_idle(self, count: int) -> None:
        with self.lock:
            self.n_idle += count


_budget = _ThreadBudget()
_thread_state = threading.local()


def _get_blas_thread_limit() -> int:
    if limits := [library.num_threads for library in _get_blas_controller().lib_controllers]:
        return min(limits)
    # threadpoolctl cannot query Apple's Accelerate, which reads this variable.
    return int(os.environ.get("VECLIB_MAXIMUM_THREADS") or get_usable_core_count())


@contextmanager
def limit_blas_threads(n_threads: int | None = None) -> Iterator[int]:
    """Limit BLAS to one thread and let `thread_map` use `n_threads` (default: the BLAS limit)."""
    if getattr(_thread_state, "is_limited", False):
        yield _budget.n_threads
        return
    limits, controller = ExitStack(), _get_blas_controller()
    with _budget.lock:
        if _budget.n_users == 0:
            _budget.n_threads = n_threads or _get_blas_thread_limit()
            _budget.n_idle = _budget.n_threads - 1
        # Skip libraries that another thread has limited: on exit, this thread would restore
        # that lower limit instead of the original one.
        if paths := [lib.filepath for lib in controller.lib_controllers if lib.num_threads > 1]:
            limits.enter_context(controller.select(filepath=paths).limit(limits=1))
        _budget.n_users += 1
    try:
        _thread_state.is_limited = True
        yield _budget.n_threads
    finally:
        _thread_state.is_limited = False
        with _budget.lock:
            _budget.n_users -= 1
            limits.close()


def get_thread_count() -> int:
    """Return the number of threads that `thread_map` may use."""
    with limit_blas_threads() as n_threads:
        return n_threads


def choose_max_threads(n_rows: int, n_columns: int) -> int | None:
    """Return `max_threads` for tasks on a matrix of this shape: 1 if it is small, else None."""
    return None if n_rows * n_columns * max(n_columns, 32) >= _MIN_PARALLEL_OPERATIONS else 1


def thread_map[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], max_threads: int | None = None
) -> list[Result]:
    """Return `list(map(function, items))`, computed on at most `max_threads` threads.

    Calls can be nested: inner calls reuse the threads that outer calls have released. A
    fixed-size pool would deadlock.
    """
    pending = list(enumerate(items))[::-1]
    results: list[Any] = [None] * len(pending)
    workers: list[threading.Thread] = []
    errors: list[BaseException] = []

    # A reference cycle between these closures would keep `results` alive until a GC run.
    def process_next_item() -> bool:
        try:
            index, item = pending.pop()
        except IndexError:
            return False
        try:
            results[index] = function(item)
        except BaseException as error:
            errors.append(error)
        return not errors

    def run_worker() -> None:
        with limit_blas_threads():  # the limit is per thread in MKL and OpenMP builds
            while process_next_item():
                pass
        _budget.add_idle(1)

    with limit_blas_threads() as n_threads:
        max_workers, is_running = (max_threads or n_threads) - 1, True
        while is_running:
            while len(pending) > 1 and len(workers) < max_workers and _budget.try_acquire():
                workers.append(threading.Thread(target=run_worker))
                workers[-1].start()
            is_running = process_next_item()
        if workers:
            _budget.add_idle(1)  # this thread is idle while it joins the workers
            try:
                for worker in workers:
                    worker.join()
            finally:
                _budget.add_idle(-1)
    if errors:
        raise errors[0]
    return results


def make_slices(length: int, max_size: int) -> list[slice]:
    """Split `range(length)` into consecutive slices of at most `max_size` elements."""
    size = max(max_size, 1)
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]
