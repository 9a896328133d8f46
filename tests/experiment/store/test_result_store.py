"""Reading stores. `samples/` has the unmodified store of a real run in each format."""

import json
import shutil
from copy import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import matthews_corrcoef, recall_score, roc_auc_score

from lssvm_bench.errors import UserError
from lssvm_bench.experiment.store import open_run
from lssvm_bench.experiment.store.migration import is_same_split
from lssvm_bench.experiment.store.outputs import STORE_DIRECTORY
from lssvm_bench.experiment.store.packing import unpack_fields
from lssvm_bench.experiment.store.result_store import ResultStore
from lssvm_bench.experiment.store.run import FORMAT_VERSION
from lssvm_bench.report.write import write_report

SAMPLE_DIRECTORY = Path(__file__).with_name("samples")
MANIFEST_PATH = Path(STORE_DIRECTORY, "manifest.json")


@pytest.fixture
def format_1(experiment):
    return shutil.copytree(SAMPLE_DIRECTORY / "format-1", experiment.output_directory)


@pytest.fixture
def format_2(experiment):
    return shutil.copytree(SAMPLE_DIRECTORY / "format-2", experiment.output_directory)


def read_manifest_json(directory):
    return json.loads((directory / MANIFEST_PATH).read_text())


def open_with_manifest(directory, manifest):
    (directory / MANIFEST_PATH).write_text(json.dumps(manifest))
    return open_run(directory)


def test_format_1_opens_and_reports(format_1):
    run = open_run(format_1)
    assert [model.label for model in run.models] == ["lssvm", "broken"]
    assert run.protocols == ["nested", "best-of-grid"]
    assert len(run.records) == sum(run.expected.values()) == 8
    for protocol in run.protocols:
        records = [r for r in run.records if (r.model, r.protocol) == ("lssvm", protocol)]
        for name in ("test_rows", "file_rows"):
            rows = np.concatenate([run.arrays(record)[name] for record in records])
            assert sorted(rows) == list(range(178))
        for record in records:
            arrays = run.arrays(record)
            is_correct = arrays["predictions"] == arrays["labels"]
            assert record.metrics["accuracy"] == pytest.approx(is_correct.mean())
            assert len(arrays["candidate_scores"]) == record.n_candidates == 2
    assert {record.status for record in run.records if record.model == "broken"} == {"failed"}
    assert run.config["datasets"][0]["groups"] == "none"

    write_report(run, format_1)
    assert len((format_1 / "folds.csv").read_text().splitlines()) == 9


def test_format_1_keeps_its_values_and_gains_metrics_and_splits(format_1):
    files = {path: path.read_bytes() for path in format_1.rglob("*.*")}
    stored = [
        *unpack_fields(content) for path, content in files.items() if path.suffix == ".result"
    ]
    run = open_run(format_1, ["accuracy", "mcc"])
    records = [record for record in run.records if record.status == "ok"]
    expected = {(fields["metrics"]["accuracy"], fields["fit_seconds"]) for fields in stored}
    assert {(record.metrics["accuracy"], record.fit_seconds) for record in records} == expected
    for record in records:
        arrays = run.arrays(record)
        mcc = matthews_corrcoef(arrays["labels"], arrays["predictions"])
        assert record.metrics["mcc"] == pytest.approx(mcc)
    rows = np.concatenate([rows for _, _, rows in run.splits("wine", "nested")])
    assert sorted(rows) == list(range(178))
    assert (run.out_of_date, run.models[0].title) == (frozenset(), "LS-SVM")
    assert {path: path.read_bytes() for path in format_1.rglob("*.*")} == files


@pytest.mark.parametrize(
    ("classes", "positive_names", "expected"),
    [
        ({"died": 9, "lived": 5}, ["Died"], "died"),
        ({"died": 5, "lived": 9}, [], "died"),
        ({"1": 9, "2": 5}, ["1.0"], "1"),
        ({"rest": 5, "a or b": 9}, ["a", "b"], "a or b"),
        ({"a": 1, "b": 2, "c": 3}, [], None),
    ],
)
def test_format_1_positive_class_comes_from_its_config(format_1, classes, positive_names, expected):
    manifest = read_manifest_json(format_1)
    manifest["datasets"][0]["classes"] = classes
    manifest["config"]["datasets"][0]["positive"] = positive_names
    [info] = open_with_manifest(format_1, manifest).datasets
    assert (info.positive_class, info.positive_named) == (expected, bool(positive_names))


def test_format_1_test_file_size_comes_from_its_holdout_records(format_1):
    manifest = read_manifest_json(format_1)
    manifest["cells"][0]["protocol"] = "holdout"
    assert open_with_manifest(format_1, manifest).datasets[0].n_own_test == 0
    manifest["datasets"][0]["provenance"]["test_path"] = "test.csv"
    assert open_with_manifest(format_1, manifest).datasets[0].n_own_test == 89


def test_format_1_has_no_file_rows_if_unlabeled_rows_were_dropped(format_1):
    manifest = read_manifest_json(format_1)
    manifest["datasets"][0]["notes"] = ["1 row without a label was left out."]
    run = open_with_manifest(format_1, manifest)
    assert "file_rows" not in run.arrays(run.records[0])
    assert run.splits("wine", "nested") == []


def test_format_1_splits_are_compared_by_test_rows_and_seed(format_1):
    run = open_run(format_1)
    reseeded = replace(run, config=run.config | {"seed": 1})
    first, second = run.records[:2]
    assert is_same_split(run, first, reseeded, first)
    assert not is_same_split(run, first, run, second)
    subsampled = replace(first, n_train=10)
    assert is_same_split(run, subsampled, run, subsampled)
    assert not is_same_split(run, subsampled, reseeded, subsampled)


def test_format_2_opens_with_its_splits_and_stale_cells(format_2):
    run = open_run(format_2)
    assert run.out_of_date == {("wine", "lstsvm", "nested")}
    statuses = [(record.model, record.status) for record in run.records]
    assert statuses == [("lssvm", "ok")] * 2 + [("lstsvm", "ok")] * 2 + [("broken", "failed")] * 2
    for record, (_, fold, rows) in zip(run.records[:2], run.splits("wine", "nested"), strict=True):
        arrays = run.arrays(record)
        assert (record.fold, list(arrays["file_rows"])) == (fold, list(rows))
        mcc = matthews_corrcoef(arrays["labels"], arrays["predictions"])
        assert record.metrics["mcc"] == pytest.approx(mcc)
    write_report(run, format_2)
    assert len((format_2 / "splits.csv").read_text().splitlines()) == 1 + 178


def test_format_2_manifest_is_written_back_unchanged(format_2):
    expected, store = read_manifest_json(format_2), ResultStore(format_2)
    with store.lock():
        store.write_manifest(store.read_manifest())
    assert read_manifest_json(format_2) == expected


def test_newer_format_is_rejected_and_not_modified(experiment, format_1):
    manifest = {"format_version": FORMAT_VERSION + 1}
    paths = sorted(format_1.rglob("*"))
    with pytest.raises(UserError, match=f"format {FORMAT_VERSION + 1}"):
        open_with_manifest(format_1, manifest)
    experiment.write_config(["lssvm"])
    assert "Upgrade it" in experiment.run("--fresh", exit_code=2).stderr
    assert sorted(format_1.rglob("*")) == paths
    assert read_manifest_json(format_1) == manifest


@pytest.mark.parametrize("length", [0, 50, -1])
def test_truncated_result_counts_as_missing(format_1, length):
    for path in format_1.rglob("*.result"):
        path.write_bytes(path.read_bytes()[:length])
    assert {record.model for record in open_run(format_1).records} == {"broken"}


def test_corrupt_arrays_raise_an_error_that_names_the_file(format_1):
    for path in format_1.rglob("*.result"):
        header, archive = path.read_bytes().split(b"\n", 1)
        path.write_bytes(header + b"\n" + bytes(len(archive)))
    run = open_run(format_1)
    with pytest.raises(UserError, match=r"\.result is corrupt"):
        run.arrays(run.records[0])


def test_directory_without_a_store_is_a_user_error(tmp_path):
    with pytest.raises(UserError, match="no stored results"):
        open_run(tmp_path)


def test_new_metric_is_computed_once_and_without_training(experiment, monkeypatch):
    models = [{"model": "lssvm", "grid": {}}]
    settings = {"datasets": ["wdbc"], "evaluation": {"protocol": "overlap"}}
    experiment.write_config(models, **settings)
    experiment.run()
    experiment.write_config(models, **settings, metrics=["accuracy", "sensitivity", "roc_auc"])
    assert "All 1 tasks are already stored" in experiment.run().stderr
    assert "sensitivity_mean" in (experiment.output_directory / "summary.csv").read_text()

    monkeypatch.delattr("lssvm_bench.metrics.compute_metrics")
    run = experiment.open_run()
    [record], positive_code = run.records, list(run.datasets[0].classes).index("M")
    for scores, prefix in (record.metrics, ""), (record.train_metrics, "scored_train_"):
        y, predictions, decision_values = (
            run.arrays(record)[prefix + name]
            for name in ("labels", "predictions", "decision_values")
        )
        sensitivity = recall_score(y, predictions, pos_label=positive_code)
        assert scores["sensitivity"] == pytest.approx(sensitivity)
        assert scores["roc_auc"] == pytest.approx(roc_auc_score(y, decision_values))
