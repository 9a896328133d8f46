"""Which stored results a run reuses, and which it marks as stale."""

import json
import os
import shutil
import signal
from pathlib import Path

import numpy as np

from lssvm_bench.experiment.cache.manifest_builder import ManifestBuilder
from lssvm_bench.experiment.record import Record
from tests.experiment.harness import wait_until

CSV_DATASET = {"path": "data.csv", "target": "kind"}


def write_dataset(experiment, seed):
    rows = np.random.default_rng(seed).normal(size=(30, 2))
    lines = [f"{a:.3f},{b:.3f},{'xy'[index % 2]}" for index, (a, b) in enumerate(rows)]
    experiment.write_file("data.csv", "\n".join(["a,b,kind", *lines]))


def get_cells(experiment):
    return [(dataset, model) for dataset, model, _ in experiment.open_run().expected]


def get_stale_cells(experiment):
    return {(dataset, model) for dataset, model, _ in experiment.open_run().out_of_date}


def interrupt_blocked_run(experiment):
    process = experiment.start_process()
    wait_until(experiment.list_blocked_fits)
    os.kill(process.pid, signal.SIGINT)
    experiment.join_process(process, exit_code=130)


def test_adding_reordering_and_relabeling_reuse_stored_results(experiment):
    make_model = experiment.make_model
    experiment.write_config([make_model("a"), make_model("b", noise=2.0)], ["wine", "wdbc"])
    experiment.run()
    before = experiment.read_predictions()
    noise_by_label = {"new": 3.0, "a": 2.0, "b": 1.0, "duplicate": 3.0}
    models = [make_model(label, noise=noise) for label, noise in noise_by_label.items()]
    experiment.write_config(models, ["wdbc", {"name": "wine", "label": "W"}])
    assert "Running 6 tasks" in experiment.run().stderr
    after = experiment.read_predictions()
    new_labels = {"wine": "W", "wdbc": "wdbc", "a": "b", "b": "a"}
    for (dataset, model, *rest), value in before.items():
        assert after[new_labels[dataset], new_labels[model], *rest] == value
    expected = [(dataset, model) for dataset in ("wdbc", "W") for model in noise_by_label]
    assert get_cells(experiment) == expected
    assert len(after) == 24


def test_partial_run_keeps_excluded_cells_and_marks_stale_ones(experiment):
    def write_config(noise):
        models = [experiment.make_model("a, b"), experiment.make_model("c", noise=noise)]
        experiment.write_config(models, ["wine", CSV_DATASET])

    write_dataset(experiment, seed=0)
    write_config(noise=2.0)
    experiment.run()
    predictions = experiment.read_predictions()
    selection = ["--datasets", "wine", "--models", "a, b"]
    assert "Running 3 tasks" in experiment.run(*selection, "--fresh").stderr
    assert experiment.read_predictions() == predictions

    write_config(noise=3.0)
    assert "c on wine and c on data" in experiment.run(*selection).stderr
    assert get_stale_cells(experiment) == {("wine", "c"), ("data", "c")}

    (experiment.path / "data.csv").unlink()
    assert "Previous results on data are kept" in experiment.run(*selection).stderr
    write_dataset(experiment, seed=1)
    experiment.run(*selection)
    assert get_stale_cells(experiment) == {("wine", "c"), ("data", "c"), ("data", "a, b")}
    assert experiment.read_predictions() == predictions

    write_dataset(experiment, seed=0)
    write_config(noise=2.0)
    assert "All 6 tasks are already stored" in experiment.run("--datasets", "wine").stderr
    assert (experiment.read_predictions(), get_stale_cells(experiment)) == (predictions, set())


def test_partial_run_keeps_an_excluded_dataset_that_was_relabeled(experiment):
    models = [experiment.make_model("a")]
    experiment.write_config(models, ["wine", "wdbc"])
    experiment.run()
    experiment.write_config(models, ["wine", {"name": "wdbc", "label": "BC"}])
    experiment.run("--datasets", "wine")
    assert get_cells(experiment) == [("wine", "a"), ("BC", "a")]


def test_dataset_that_is_always_excluded_is_never_loaded(experiment):
    experiment.write_config([experiment.make_model("a")], ["wine", {"path": "absent.csv"}])
    for _ in range(2):
        assert "absent" not in experiment.run("--datasets", "wine").stderr


def test_code_edit_keeps_stale_results_and_never_mixes_them_with_new_folds(experiment):
    blocking_model = experiment.make_fault_injecting_model("a", "block", min_stored=7)
    experiment.write_config([blocking_model, experiment.make_model("b", noise=2.0)])
    experiment.run()
    before = experiment.read_predictions()
    experiment.edit_file("fault_injection.py", "argmin", "argmax")

    interrupt_blocked_run(experiment)
    [new_record] = experiment.open_run().current().records
    assert new_record.metrics["accuracy"] < 0.2
    assert get_stale_cells(experiment) == {("wine", "b")}
    assert [fold_id[1] for fold_id in experiment.read_predictions()] == ["a", "b", "b", "b"]

    experiment.fault_flag.unlink()
    assert "Out of date, since" in experiment.run("--models", "a").stderr
    assert get_stale_cells(experiment) == {("wine", "b")}
    after = experiment.read_predictions()
    assert all(after[fold_id] == old for fold_id, old in before.items() if fold_id[1] == "b")

    assert "Out of date" not in experiment.run().stderr
    assert max(accuracy for accuracy, _ in experiment.read_predictions().values()) < 0.4


def test_more_repeats_do_not_empty_an_excluded_cell(experiment):
    models = [experiment.make_model("a"), experiment.make_model("b", noise=2.0)]
    experiment.write_config(models)
    experiment.run()
    experiment.write_config(models, evaluation={"repeats": 2})
    experiment.run("--models", "a")
    assert list(experiment.open_run().expected.values()) == [6, 3]
    assert get_stale_cells(experiment) == {("wine", "b")}
    assert "Running 3 tasks" in experiment.run().stderr


def test_partial_run_keeps_the_cells_of_a_format_1_store(experiment):
    sample = Path(__file__).parents[1] / "store/samples/format-1"
    shutil.copytree(sample, experiment.output_directory)
    old_run = experiment.open_run()
    models = [{"model": "lssvm", "grid": {}}, experiment.make_model("new")]
    experiment.write_config(models, evaluation={"protocol": old_run.protocols})
    assert "lssvm on wine" in experiment.run("--models", "new").stderr
    assert get_stale_cells(experiment) == {("wine", "lssvm")}
    actual, expected = (
        [record.metrics for record in run.records if record.model == "lssvm"]
        for run in (experiment.open_run(), old_run)
    )
    assert actual == expected
    assert json.loads((experiment.output_directory / "run.json").read_text())["out_of_date"]


def test_splits_are_stored_before_training_as_file_row_indices(experiment):
    write_dataset(experiment, seed=0)
    experiment.edit_file("data.csv", "kind\n", "kind\n1,2,\n")  # Row 0 has no label.
    experiment.write_config([experiment.make_fault_injecting_model("a", "block")], [CSV_DATASET])
    interrupt_blocked_run(experiment)
    planned = experiment.open_run().splits("data", "nested")
    assert sorted(np.concatenate([rows for _, _, rows in planned])) == list(range(1, 31))
    experiment.fault_flag.unlink()
    experiment.run()
    run = experiment.open_run()
    tested = [(r.repeat, r.fold, list(run.arrays(r)["file_rows"])) for r in run.records]
    assert [(repeat, fold, list(rows)) for repeat, fold, rows in planned] == tested


def test_external_predictions_form_a_cell_and_are_replaced_when_they_change(
    experiment, monkeypatch
):
    external = {"predictions": "external.csv", "label": "External"}
    experiment.write_config([experiment.make_model("a"), external])
    experiment.write_file("external.csv", "")
    for predictions, accuracy in [([0, 1, 2, 0], 0.75), ([0, 1, 0, 0], 0.5)]:
        arrays = {"labels": np.array([0, 1, 2, 2]), "predictions": np.array(predictions)}
        records = [Record("wine", "External", "nested", 0, 0, "ok", arrays=arrays)]
        reader = f"{ManifestBuilder.__module__}.read_external_records"
        monkeypatch.setattr(reader, lambda plan, records=records: [records])
        state = experiment.load_state()
        with state.store.lock():
            ManifestBuilder(state, None).begin_run()
        [record] = experiment.open_run().records
        assert (record.model, record.metrics) == ("External", {"accuracy": accuracy})
