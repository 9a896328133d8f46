"""The run loop: options, and resuming after a kill, an interrupt or a full disk."""

import os
import random
import signal
import time

import psutil
import pytest

from tests.experiment.harness import wait_for_exit, wait_until


def test_dry_run_writes_nothing(experiment):
    experiment.write_config(["lssvm"])
    assert "3 tasks" in experiment.run("--dry-run").stdout
    assert not experiment.output_directory.exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--models", "lsvm"], "lssvm"),
        (["--datasets", ""], "--datasets"),
        (["--jobs", "0"], "--jobs"),
        (["--jobs", "2", "--scheduler", ""], "--jobs is for local runs"),
    ],
)
def test_invalid_options_are_rejected(experiment, options, message):
    experiment.write_config(["lssvm"])
    assert message in experiment.run(*options, exit_code=2).stderr
    assert not experiment.output_directory.exists()


def test_missing_dask_error_gives_the_install_command_for_a_clone(experiment, monkeypatch):
    monkeypatch.setattr("lssvm_bench.experiment.run.find_spec", lambda name: None)
    experiment.write_config(["lssvm"])
    assert "pip install '.[cluster]'" in experiment.run("--scheduler", "", exit_code=2).stderr


def test_kills_at_random_times_lose_no_stored_result(experiment):
    models = [
        experiment.make_model("slow", fault="delay"),
        {"model": "lssvm", "grid": {"C": [1, 8]}},
    ]
    experiment.write_config(models, evaluation={"repeats": 40})
    rng = random.Random(0)
    stored = {}
    for index in range(20):
        process = experiment.start_process()
        if index % 2:  # Kill it while results are being stored; otherwise during start-up.
            wait_until(lambda old=stored: len(experiment.read_result_files()) > len(old))
        time.sleep(rng.uniform(0, 0.05 if index % 2 else 0.3))
        before_kill = experiment.read_result_files()
        process.kill()
        process.join()
        assert process.exitcode == -signal.SIGKILL
        assert stored.items() <= before_kill.items() <= experiment.read_result_files().items()
        stored = experiment.read_result_files()
        if stored:
            assert len(experiment.open_run().records) == len(stored)

    assert 10 <= len(stored) < 240
    assert f"Running {240 - len(stored)} tasks" in experiment.run().stderr
    assert stored.items() <= experiment.read_result_files().items()
    assert not list(experiment.output_directory.rglob("*.partial"))
    resumed = experiment.read_predictions()

    experiment.output_directory = experiment.path / "uninterrupted"
    experiment.run("--jobs", "2")
    assert len(resumed) == 240
    assert resumed == experiment.read_predictions()


def test_sigint_stops_the_workers_and_explains_how_to_resume(experiment):
    experiment.write_config([experiment.make_fault_injecting_model("a", "block", min_stored=1)])
    process = experiment.start_process()
    wait_until(experiment.list_blocked_fits)
    workers = psutil.Process(process.pid).children(recursive=True)

    assert "Another run is using" in experiment.run(exit_code=2).stderr

    os.kill(process.pid, signal.SIGINT)
    stderr = experiment.join_process(process, exit_code=130)
    assert "To resume, run the same command again." in stderr
    assert "Traceback" not in stderr
    wait_for_exit(workers)
    assert [record.status for record in experiment.open_run().records] == ["ok"]

    experiment.fault_flag.unlink()
    assert "Running 2 tasks" in experiment.run().stderr


def test_sigint_in_a_weakref_callback_stops_the_run(experiment):
    experiment.write_config([experiment.make_fault_injecting_model("a", "block")])
    setup_code = """
import weakref
from lssvm_bench.experiment.cache.manifest_builder import ManifestBuilder

def begin_run(builder, begin_run=ManifestBuilder.begin_run):
    begin_run(builder)
    weakref.finalize(set(), signal.raise_signal, signal.SIGINT)

ManifestBuilder.begin_run = begin_run
"""
    process = experiment.start_process(setup_code=setup_code)
    assert "Traceback" not in experiment.join_process(process, exit_code=130)


def test_full_disk_is_reported_and_loses_no_result(experiment):
    models = [experiment.make_model("a")]
    experiment.write_config(models)
    experiment.run()
    stored = experiment.read_result_files()
    experiment.write_config(models, ["wine", {"generator": "moons", "rows": 90_000}])
    # The kernel truncates every file at this size, in the middle of a write, like a full disk.
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))"
    stderr = experiment.join_process(experiment.start_process(setup_code=limit), exit_code=2)
    assert "Cannot write" in stderr
    assert "Traceback" not in stderr
    assert experiment.read_result_files() == stored
    assert not list(experiment.output_directory.rglob("*.partial"))
    assert "Running 3 tasks" in experiment.run().stderr


def test_interrupted_fresh_run_resumes_without_mixing_old_and_new_folds(experiment):
    experiment.write_config([experiment.make_fault_injecting_model("a", "block")])
    experiment.fault_flag.unlink()
    experiment.run()
    old_files = experiment.read_result_files()

    experiment.fault_flag.touch()
    interrupt_after_first_write = """
from lssvm_bench.experiment.store.result_store import ResultStore

def write_attempt(*arguments, write_attempt=ResultStore.write_attempt):
    write_attempt(*arguments)
    os.kill(os.getpid(), signal.SIGINT)

ResultStore.write_attempt = write_attempt
"""
    process = experiment.start_process("--fresh", setup_code=interrupt_after_first_write)
    wait_until(experiment.list_blocked_fits)
    assert len(experiment.open_run().out_of_date) == 1
    experiment.fault_flag.unlink()
    assert "run it without --fresh" in experiment.join_process(process, exit_code=130)
    assert len(experiment.open_run().records) == 1

    assert "Running 2 tasks" in experiment.run().stderr
    assert not old_files.items() & experiment.read_result_files().items()  # The times differ.


def test_failures_of_a_fresh_run_stay_visible_until_retried(experiment):
    experiment.write_config([experiment.make_fault_injecting_model("a", "exception")])
    experiment.fault_flag.unlink()
    experiment.run()
    predictions = experiment.read_predictions()

    experiment.fault_flag.touch()
    for options in ["--fresh"], []:
        experiment.run(*options, exit_code=1)
        assert {record.status for record in experiment.open_run().records} == {"failed"}
    experiment.fault_flag.unlink()
    assert "Running 3 tasks" in experiment.run().stderr
    assert experiment.read_predictions() == predictions
