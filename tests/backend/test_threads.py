import gc
import os
import subprocess
import sys
import threading
import weakref

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from lssvm_bench.backend import threads
from lssvm_bench.backend.threads import get_thread_count, limit_blas_threads, thread_map
from lssvm_bench.machine import get_usable_core_count


def get_blas_thread_limits():
    return {lib["num_threads"] for lib in threadpool_info() if lib["user_api"] == "blas"}


requires_blas_controller = pytest.mark.skipif(
    not get_blas_thread_limits(), reason="threadpoolctl cannot control this BLAS"
)


def test_nested_maps_preserve_order():
    with limit_blas_threads(4):
        table = thread_map(lambda i: thread_map(lambda j: (i, j), range(i)), range(30))
    assert table == [[(i, j) for j in range(i)] for i in range(30)]


def test_items_run_concurrently():
    barrier = threading.Barrier(3, timeout=30)
    with limit_blas_threads(3):
        assert sorted(thread_map(lambda _: barrier.wait(), range(3))) == [0, 1, 2]


@requires_blas_controller
def test_blas_is_limited_to_one_thread_and_restored_after_an_error():
    get_thread_count()
    with threadpool_limits(2):
        assert get_thread_count() == 2
        assert thread_map(lambda _: get_blas_thread_limits(), [0]) == [{1}]
        with pytest.raises(ZeroDivisionError):
            thread_map(lambda i: 1 / i, [1, 0, 2, 3])
        assert get_blas_thread_limits() == {2}


@requires_blas_controller
def test_blas_is_restored_when_two_callers_exit_in_entry_order():
    # Use a subprocess, because a limit set by this thread would prevent others from setting one.
    script = """
import threading
from threadpoolctl import threadpool_info
from lssvm_bench.backend.threads import limit_blas_threads, get_thread_count

before = get_thread_count(), threadpool_info()
first_entered, second_entered, first_exited = (threading.Event() for _ in range(3))

def run_first():
    with limit_blas_threads():
        first_entered.set()
        second_entered.wait()
    first_exited.set()
    callers[1].join()

def run_second():
    first_entered.wait()
    with limit_blas_threads():
        second_entered.set()
        first_exited.wait()

callers = [threading.Thread(target=run_first), threading.Thread(target=run_second)]
for caller in callers[::-1]:
    caller.start()
callers[0].join()
assert (get_thread_count(), threadpool_info()) == before
"""
    limits = dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"], "2")
    subprocess.run([sys.executable, "-c", script], env=os.environ | limits, check=True, timeout=120)


def test_thread_count_defaults_to_usable_cores_without_a_blas_controller(monkeypatch):
    empty_controller = threads._get_blas_controller().select(user_api="none")
    monkeypatch.setattr(threads, "_get_blas_controller", lambda: empty_controller)
    monkeypatch.delenv("VECLIB_MAXIMUM_THREADS", raising=False)
    assert get_thread_count() == get_usable_core_count()
    monkeypatch.setenv("VECLIB_MAXIMUM_THREADS", "5")
    assert get_thread_count() == 5


def test_results_are_freed_without_a_garbage_collection():
    gc.disable()
    try:
        with limit_blas_threads(2):
            reference = weakref.ref(thread_map(np.zeros, [3, 4, 5])[0])
        assert reference() is None
    finally:
        gc.enable()
