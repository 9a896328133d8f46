"""The output directory: when files are written, and that the user's files are preserved."""

import json
import socket

from click.testing import CliRunner

from lssvm_bench.cli import main
from lssvm_bench.experiment.store.outputs import STORE_DIRECTORY, OutputDirectory
from lssvm_bench.experiment.store.run import FORMAT_VERSION
from tests.experiment.harness import ExperimentDirectory


def test_user_files_at_output_paths_are_renamed(experiment):
    directory = experiment.output_directory
    experiment.write_config([experiment.make_model("a")])
    experiment.write_file("out/run.json", "user content")
    experiment.write_file("out/tables", "not a directory")
    experiment.run()
    assert (directory / "run.yours.json").read_text() == "user content"
    assert (directory / "tables.yours").read_text() == "not a directory"

    summary = directory / "summary.csv"
    generated = summary.read_bytes()
    edited = [generated.replace(b",", b";"), generated.replace(b"\n", b"\r\n")]
    summary.write_bytes(edited[0])
    experiment.run("--dry-run")
    assert "kept as summary.yours.csv" in experiment.run().stderr
    summary.write_bytes(edited[1])
    assert CliRunner().invoke(main, ["report", str(directory)]).exit_code == 0
    backups = [directory / f"summary.{tag}.csv" for tag in ("yours", "yours-2")]
    assert [path.read_bytes() for path in [summary, *backups]] == [generated, *edited]


def test_symlink_is_not_followed(tmp_path):
    (tmp_path / "a.txt").symlink_to(tmp_path / "target")
    OutputDirectory(tmp_path).write("a.txt", "generated")
    assert (tmp_path / "a.yours.txt").is_symlink()
    assert not (tmp_path / "target").exists()


def test_truncated_log_line_is_ignored(tmp_path):
    outputs = OutputDirectory(tmp_path)
    outputs.write("a.txt", "one")
    with (tmp_path / STORE_DIRECTORY / "outputs.jsonl").open("a") as log:
        log.write('\n["a.txt", "12')
    outputs.write("a.txt", "two")
    outputs.write("a.txt", "three")
    assert [path.read_text() for path in tmp_path.glob("*.txt")] == ["three"]


def test_outputs_are_rewritten_only_when_needed_and_stale_ones_are_deleted(
    experiment, page_files, monkeypatch
):
    directory = experiment.output_directory
    page_files.update({"figures/old.png": b"old", "figures/edited.png": b"old"})
    experiment.write_config([experiment.make_model("a")])
    first_result = experiment.run()

    # No task may run from here on.
    monkeypatch.delattr("lssvm_bench.experiment.execution.workers.WorkerPool.run_task")
    page_files["report.html"] = b"rewritten"
    assert experiment.run().stdout == first_result.stdout
    assert (directory / "report.html").read_bytes() == b"page"
    (directory / "figures/old.png").unlink()
    experiment.run()
    assert (directory / "report.html").read_bytes() == b"rewritten"

    user_files = [directory / name for name in ("notes.txt", "figures/a.png", "figures/edited.png")]
    for path in user_files:
        path.write_text("user content")
    del page_files["figures/old.png"], page_files["figures/edited.png"]
    experiment.write_config([experiment.make_model("renamed")])
    experiment.run()
    assert "renamed" in (directory / "tables.md").read_text()
    assert not (directory / "figures/old.png").exists()
    assert [path.read_text() for path in user_files] == ["user content"] * 3


def test_full_run_writes_figures_and_a_publishable_run_json(tmp_path):
    experiment = ExperimentDirectory(tmp_path)  # Without the fixture, the real page is drawn.
    rows = "".join(f"{i},{i % 7},{i % 5},{'xy'[i % 2]}\n" for i in range(40))
    experiment.write_file("sample.csv", f"id,a,b,kind\n{rows}")
    grid = {"C": [1, 4], "gamma": [0.5, 2]}
    experiment.write_config(
        [{"model": "lssvm", "grid": grid}, {"model": "random-lssvm", "grid": {}}],
        [{"path": str(tmp_path / "sample.csv"), "target": "kind"}],
        report={"figures": ["support-values", "kept-rows", "boundaries", "sparsity", "scaling"]},
    )
    result = experiment.run()
    assert "sample: " in result.stderr  # The note on the id column.
    assert "Random LS-SVM" in result.stdout
    assert "Running" not in result.stdout
    assert list(experiment.output_directory.glob("figures/*"))

    text = (experiment.output_directory / "run.json").read_text()
    assert str(tmp_path) not in text
    assert f'"{socket.gethostname()}"' not in text
    content = json.loads(text)
    assert (content["format_version"], content["threads"]) == (FORMAT_VERSION, 1)
    assert content["config"]["datasets"][0]["path"] == "sample.csv"
    assert len(content["datasets"][0]["digest"]) == 64
    assert content["hardware"][0]["cores"] >= 1
    assert "scikit-learn" in content["versions"]
