"""The order, memory, threads and timeouts of tasks, and CPU contention."""

import json
import os
from copy import replace
from pathlib import Path

import pytest

from lssvm_bench.data.dataset import Dataset
from lssvm_bench.experiment.execution import executors, hardware, workers
from lssvm_bench.experiment.execution.executors import LocalExecutor
from lssvm_bench.experiment.execution.serialization import SerializedTask, WorkerContext
from lssvm_bench.experiment.run import serialize_tasks

GB = 10**9
CONTEXT = WorkerContext({}, {}, threads=1, timeout_seconds=None)
SCHEDSTAT = Path("/proc/self/schedstat")


def patch_machine(monkeypatch, core_count, memory_bytes):
    monkeypatch.setattr(executors, "get_usable_core_count", lambda: core_count)
    monkeypatch.setattr(executors, "get_usable_memory_bytes", lambda: memory_bytes)


@pytest.mark.parametrize(
    ("core_count", "threads", "memory_bytes", "expected"),
    [(8, 1, 64 * GB, 8), (8, 3, 64 * GB, 2), (2, 4, 64 * GB, 1), (64, 1, 2 * GB, 3)],
)
def test_default_worker_count_fits_the_cores_and_memory(
    monkeypatch, core_count, threads, memory_bytes, expected
):
    patch_machine(monkeypatch, core_count, memory_bytes)
    assert LocalExecutor(None).count_workers(replace(CONTEXT, threads=threads)) == expected


def test_longest_tasks_start_first(experiment):
    experiment.write_config(["lssvm"], ["wine", "cmc", "wdbc"])
    state = experiment.load_state()
    tasks, _ = serialize_tasks(state, state.tasks)
    assert [task.cell[0] for task in tasks] == ["cmc"] * 3 + ["wdbc"] * 3 + ["wine"] * 3


def test_concurrent_tasks_fit_in_memory_together(monkeypatch):
    patch_machine(monkeypatch, 3, 10 * GB)
    sizes = {"huge": 20, "large 1": 5, "large 2": 5, "small 1": 1, "small 2": 1}
    tasks = [
        SerializedTask(name, ("data", name, "nested"), 0, (0,), "", "", size * GB, b"")
        for name, size in sizes.items()
    ]
    batches, wait = [], executors.wait

    def record_batch(running, return_when):
        batches.append([task.key for task in running.values()])
        return wait(running)

    monkeypatch.setattr(executors, "wait", record_batch)
    monkeypatch.setattr(workers.WorkerPool, "run_task", lambda pool, task: b"")
    outcomes, _ = LocalExecutor(3).run_tasks(tasks, CONTEXT)
    assert len(list(outcomes)) == 5
    assert batches == [["huge"], ["large 1", "small 1", "small 2"], ["large 2"]]


@pytest.mark.parametrize("threads", [1, 2])
def test_each_task_starts_with_the_configured_threads_and_a_clean_process(
    experiment, monkeypatch, threads
):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "3")
    monkeypatch.setenv("MALLOC_TRIM_THRESHOLD_", "65536")  # As under Dask's nanny.
    model = experiment.make_fault_injecting_model("a", "process_changes")
    experiment.write_config([model], threads=threads)
    experiment.run()
    # Only the first fit of each task finds the initial state, since it then changes it.
    lines = (experiment.path / "process-states").read_text().splitlines()
    assert [json.loads(line) for line in lines].count([[threads], None, os.getcwd()]) == 3
    assert {record.machine["threads"] for record in experiment.open_run().records} == {threads}


def test_each_dataset_is_sent_once_and_a_slow_first_fit_is_not_timed(experiment, monkeypatch):
    sent_row_counts, send_request = [], workers.WorkerPool._send_request

    def record_request(pool, worker, request, *timeout):
        if isinstance(request, tuple) and isinstance(request[1], Dataset):
            sent_row_counts.append(len(request[1].y))
        return send_request(pool, worker, request, *timeout)

    monkeypatch.setattr(workers.WorkerPool, "_send_request", record_request)
    experiment.write_config([experiment.make_model("a", fault="slow_first_fit")], ["wine", "wdbc"])
    experiment.run()
    assert sorted(sent_row_counts) == [178, 569]
    assert max(record.fit_seconds for record in experiment.open_run().records) < 1.0


def test_contended_times_are_marked_and_measured_again_on_idle_cores(experiment, monkeypatch):
    def get_contention_flags():
        return [record.crowded for record in experiment.open_run().records]

    monkeypatch.setattr(hardware, "get_usable_core_count", lambda: 1)
    monkeypatch.setattr(hardware, "measure_idle_cores", lambda: 0.0)
    experiment.write_config([experiment.make_model("a")], evaluation={"folds": 2})
    experiment.run("--jobs", "2")
    predictions = experiment.read_predictions()
    assert get_contention_flags() == [True, True]
    assert "too few idle cores" in experiment.run().stderr
    monkeypatch.setattr(hardware, "measure_idle_cores", lambda: 1.0)
    assert "too few idle cores" in experiment.run("--jobs", "2").stderr

    # Another process uses the core during the second task.
    wait_seconds = iter([0.0, 0.0, 0.0, 1000.0])
    monkeypatch.setattr(workers, "read_cpu_wait_seconds", lambda pid: next(wait_seconds))
    assert "2 tasks had CPU contention. Measuring them again." in experiment.run().stderr
    assert get_contention_flags() == [False, True]
    assert experiment.read_predictions() == predictions


@pytest.mark.skipif(not SCHEDSTAT.exists(), reason="requires Linux scheduler statistics")
def test_cpu_wait_is_converted_to_seconds():
    def read_seconds():
        return int(SCHEDSTAT.read_text().split()[1]) / 1e9

    assert read_seconds() <= hardware.read_cpu_wait_seconds(os.getpid()) <= read_seconds()


def test_timeout_is_multiplied_by_the_folds_of_a_task(experiment, monkeypatch):
    timeouts = []

    def record_timeout(pool, worker, request, timeout=None):
        if isinstance(request, SerializedTask):
            timeouts.append(timeout)
            return request.pack_failure("timeout", "", {})

    monkeypatch.setattr(workers.WorkerPool, "_send_request", record_timeout)
    evaluation = {"protocol": ["nested", "best-of-grid"]}
    experiment.write_config([experiment.make_model("a")], evaluation=evaluation, timeout_seconds=10)
    experiment.run(exit_code=1)
    assert sorted(timeouts) == [10, 10, 10, 30]
