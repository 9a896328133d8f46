"""Worker processes: a faulty model affects only its cell, and leaves nothing behind."""

import csv
from pathlib import Path

import psutil

from tests.experiment.harness import HOLDOUT, wait_for_exit, wait_until

MEMORY_FUNCTION = "lssvm_bench.experiment.execution.executors.get_usable_memory_bytes"


def get_outcomes(experiment, model):
    records = experiment.open_run().records
    return {(record.status, record.error) for record in records if record.model == model}


def test_each_kind_of_failure_is_recorded_and_the_run_continues(experiment, capfd):
    messages = {
        "exception": "ValueError: first [bold]line[/] second line",
        "memory_error": "out of memory",
        "segfault": "crashed: Segmentation fault",
        "exit": "exited with code 3",
        "sigkill": "killed (SIGKILL)",
    }
    models = [experiment.make_model(fault, fault=fault) for fault in messages]
    experiment.write_config([*models, experiment.make_model("working")], evaluation=HOLDOUT)
    result = experiment.run(exit_code=1)
    for model, message in messages.items():
        [(status, error)] = get_outcomes(experiment, model)
        assert status == "failed"
        assert message in error
        assert message in result.stderr
    assert get_outcomes(experiment, "working") == {("ok", "")}
    assert "failed" in result.stdout
    captured = capfd.readouterr()
    assert "text on standard output" in captured.err
    assert "text on standard output" not in captured.out + result.stdout


def test_timeout_stops_a_task_inside_lapack(experiment):
    models = [experiment.make_model("hung", fault="lapack_hang"), experiment.make_model("working")]
    experiment.write_config(models, evaluation=HOLDOUT, timeout_seconds=3)
    experiment.run(exit_code=1)
    assert get_outcomes(experiment, "hung") == {("timeout", "stopped after 3 s (timeout_seconds)")}
    assert get_outcomes(experiment, "working") == {("ok", "")}


def test_worker_inside_lapack_and_its_child_exit_when_the_parent_is_killed(experiment):
    experiment.write_config([experiment.make_fault_injecting_model("hung", "lapack_hang")])
    process = experiment.start_process()
    wait_until(experiment.list_blocked_fits)
    descendants = psutil.Process(process.pid).children(recursive=True)
    assert len(descendants) == 3  # The watchdog, the worker and the worker's child.
    process.kill()
    wait_for_exit(descendants)


def test_worker_that_exhausts_the_memory_is_killed(experiment, monkeypatch):
    limit = psutil.Process().memory_info().rss + 450_000_000
    monkeypatch.setattr(
        "lssvm_bench.experiment.execution.hardware.get_usable_memory_bytes", lambda: limit
    )
    model = experiment.make_model("a", fault="large_allocation")
    experiment.write_config([model], evaluation=HOLDOUT)
    assert "out of memory: the worker used" in experiment.run(exit_code=1).stderr


def test_forkserver_pool_in_a_model_leaves_no_temporary_directory(experiment):
    source = """
        import functools, multiprocessing, multiprocessing.util, pathlib
        from fault_injection import FaultyClassifier

        @functools.cache
        def use_pool():
            with multiprocessing.get_context("forkserver").Pool(1) as pool:
                assert pool.apply(abs, [-1]) == 1
            directory = multiprocessing.util.get_temp_dir()
            pathlib.Path(__file__).with_name("directory.txt").write_text(directory)

        class Model(FaultyClassifier):
            def fit(self, X, y):
                use_pool()
                return super().fit(X, y)
    """
    experiment.write_file("pooled.py", source)
    experiment.write_config(["pooled.Model"], evaluation=HOLDOUT)
    experiment.run()
    directory = Path((experiment.path / "directory.txt").read_text())
    assert directory.name.startswith("pymp-")
    assert not directory.exists()


def test_incomplete_cell_has_no_mean_and_only_its_failures_are_retried(experiment):
    experiment.write_config([experiment.make_fault_injecting_model("a", "exception", min_stored=1)])
    assert "2 folds failed" in experiment.run(exit_code=1).stderr
    with (experiment.output_directory / "summary.csv").open(encoding="utf-8-sig") as file:
        [row] = csv.DictReader(file)
    assert (row["n_folds_ok"], row["accuracy_mean"]) == ("1", "")

    experiment.fault_flag.unlink()
    assert "Running 2 tasks" in experiment.run().stderr
    assert get_outcomes(experiment, "a") == {("ok", "")}


def test_skipped_cell_is_not_a_failure_and_is_retried_with_other_memory(experiment, monkeypatch):
    experiment.write_config([experiment.make_model("a", fault="too_large_error")])
    experiment.run()
    assert get_outcomes(experiment, "a") == {("skipped", "needs 9 TB")}
    assert "All 3 tasks are already stored" in experiment.run().stderr
    monkeypatch.setattr(MEMORY_FUNCTION, lambda: 10**13)
    assert "3 of 3 tasks to run" in experiment.run("--dry-run").stderr


def test_skipped_cells_are_announced_before_training(experiment, monkeypatch):
    models = [{"model": "lssvm", "grid": {}}, experiment.make_model("small")]
    experiment.write_config(models, ["cmc"])
    with monkeypatch.context() as patch:
        patch.setattr(MEMORY_FUNCTION, lambda: 2_000_000)
        assert "lssvm on cmc will be skipped" in experiment.run("--dry-run").stderr
        before_training, separator, _ = experiment.run().stderr.partition("Running 3 tasks")
        assert separator
        assert "will be skipped" in before_training
        assert "about" in before_training  # The estimated duration.
        assert [status for status, _ in get_outcomes(experiment, "lssvm")] == ["skipped"]
        assert "All 6 tasks are already stored" in experiment.run().stderr
    experiment.run()
    assert get_outcomes(experiment, "lssvm") == {("ok", "")}
