"""A real Dask scheduler and two worker processes, on the loopback interface."""

import json
import socket
import subprocess
import sys

import psutil
import pytest

from tests.experiment.harness import HOLDOUT, TIMEOUT_SECONDS, wait_for_exit, wait_until

pytest.importorskip("distributed")

LOOPBACK_OPTIONS = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def cluster(tmp_path):
    """The scheduler's address, and the processes of the scheduler and its two workers."""
    scheduler_file, processes = tmp_path / "scheduler.json", []

    def start_dask(*arguments):
        options = ["--scheduler-file", scheduler_file, *LOOPBACK_OPTIONS]
        command = [sys.executable, "-m", "dask", *arguments, *options]
        processes.append(subprocess.Popen(command, cwd=tmp_path))

    try:
        start_dask("scheduler", "--port", "0")
        limits = ["--memory-limit", "1500MB", "--local-directory", tmp_path]
        for _ in range(2):
            start_dask("worker", "--nthreads", "1", "--no-nanny", *limits)
        wait_until(
            lambda: scheduler_file.exists() and scheduler_file.read_text().rstrip().endswith("}")
        )
        yield json.loads(scheduler_file.read_text())["address"], *processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_cluster_matches_local_results_and_survives_failures(experiment, cluster):
    address, scheduler, killed_worker, remaining_worker = cluster
    blocking_model = experiment.make_fault_injecting_model("a", "block", min_stored=2)
    models = [blocking_model, {"model": "lssvm", "grid": {"C": [1, 8]}}]
    experiment.write_config(models, ["wine", "wdbc"], {"repeats": 2})
    process = experiment.start_process("--scheduler", address)
    wait_until(lambda: len(experiment.list_blocked_fits()) == 2)
    orphans = psutil.Process(killed_worker.pid).children(recursive=True)
    assert orphans
    killed_worker.kill()
    wait_for_exit(orphans)
    experiment.fault_flag.unlink()
    experiment.join_process(process, exit_code=0)
    cluster_predictions = experiment.read_predictions()
    wait_until(lambda: not psutil.Process(remaining_worker.pid).children())

    experiment.output_directory = experiment.path / "local"
    experiment.run()
    assert len(cluster_predictions) == 24
    assert cluster_predictions == experiment.read_predictions()

    # The memory of the workers, not of the client, determines what is skipped.
    experiment.write_config(["lssvm"], ["cmc", {"generator": "moons", "rows": 40_000}])
    limit_client_memory = """
from lssvm_bench import machine
from lssvm_bench.experiment.execution import executors
machine.get_usable_memory_bytes = executors.get_usable_memory_bytes = lambda: 10**6
"""
    options = "--scheduler", address, "--dry-run"
    process = experiment.start_process(*options, setup_code=limit_client_memory)
    stderr = experiment.join_process(process, exit_code=0)
    assert "lssvm on moons will be skipped" in stderr
    assert "lssvm on cmc" not in stderr

    # A crash fails its fold, and the Dask worker keeps running.
    experiment.write_config([experiment.make_model("a", fault="segfault")], evaluation=HOLDOUT)
    experiment.join_process(experiment.start_process("--scheduler", address), exit_code=1)
    assert "Segmentation fault" in experiment.open_run().records[0].error
    assert remaining_worker.poll() is None

    # Killing the client or the scheduler leaves no task running on the cluster.
    experiment.write_config([experiment.make_fault_injecting_model("a", "block")])
    for target in ("client", "scheduler"):
        for marker in experiment.list_blocked_fits():
            marker.unlink()
        process = experiment.start_process("--scheduler", address)
        wait_until(experiment.list_blocked_fits)
        task_processes = psutil.Process(remaining_worker.pid).children()
        (process if target == "client" else scheduler).kill()
        process.join(TIMEOUT_SECONDS)
        wait_for_exit(task_processes)
    assert "Lost the connection" in experiment.join_process(process, exit_code=2)


def test_unreachable_scheduler_is_a_user_error(experiment):
    experiment.write_config([experiment.make_model("a")])
    shorten_timeout = """
from lssvm_bench.experiment.execution import cluster
cluster._CONNECT_TIMEOUT_SECONDS = 0.5
"""
    with socket.socket() as bound_socket:  # It reserves a port, but does not listen.
        bound_socket.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{bound_socket.getsockname()[1]}"
        process = experiment.start_process("--scheduler", address, setup_code=shorten_timeout)
        stderr = experiment.join_process(process, exit_code=2)
    assert f"Cannot reach a Dask scheduler at {address}" in stderr


@pytest.mark.parametrize("address", ["", "127.0.0.1", "invalid://127.0.0.1:1"])
def test_malformed_address_is_rejected_without_connecting(experiment, monkeypatch, address):
    monkeypatch.delattr("lssvm_bench.experiment.execution.cluster.Client.__init__")
    experiment.write_config([experiment.make_model("a")])
    assert "such as tcp://" in experiment.run("--scheduler", address, exit_code=2).stderr
