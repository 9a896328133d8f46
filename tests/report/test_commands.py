"""End-to-end tests of `run`, `report`, `check`, save_reference.py and update_docs.py."""

import runpy
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from sklearn.metrics import f1_score

from lssvm_bench.cli import main
from lssvm_bench.experiment.store import open_run
from lssvm_bench.report.render.markdown import extract_tables
from tests.report.helpers import parse_csv

SCRIPTS = Path(__file__).parents[2] / "scripts"
CONFIG = """
name: small
datasets: [{name: haberman, label: "=1+1"}]
models:
  - {model: lssvm, label: "a_b & 50% <b>", grid: {}}
  - {model: lsptsvm, label: "x|y", grid: {}}
evaluation: {folds: 3}
"""
RESULTS_BLOCK = "Before\n<!-- results: small/accuracy -->\nold\n<!-- end results -->\nAfter\n"


def invoke_cli(*arguments, command=main):
    return CliRunner().invoke(command, [str(argument) for argument in arguments])


def invoke_script(name, *arguments):
    return invoke_cli(*arguments, command=runpy.run_path(str(SCRIPTS / f"{name}.py"))["main"])


@pytest.fixture(scope="module")
def finished_directory(tmp_path_factory):
    root = tmp_path_factory.mktemp("small")
    (root / "small.yaml").write_text(CONFIG)
    result = invoke_cli("run", root / "small.yaml", "--out", root / "out", "--jobs", 1)
    assert result.exit_code == 0, result.output
    return root / "out"


@pytest.fixture
def directory(finished_directory, tmp_path):
    return shutil.copytree(finished_directory, tmp_path / "out")


def test_report_regenerates_identical_files_and_keeps_user_files(directory):
    names = ["folds.csv", "summary.csv", "tables.md", "tables.tex", "tables/accuracy.csv"]
    before = {name: (directory / name).read_bytes() for name in [*names, "run.json"]}
    for name in [*before, "report.html"]:
        (directory / name).unlink()
    (directory / "tables" / "user.csv").write_text("user")
    result = invoke_cli("report", directory)
    assert result.exit_code == 0, result.output
    assert "a_b & 50% <b>" in result.stdout
    assert {name: (directory / name).read_bytes() for name in before} == before
    assert (directory / "report.html").is_file()
    assert (directory / "tables" / "user.csv").read_text() == "user"


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def test_selection_supports_any_metric_and_does_not_modify_sources(
    directory, finished_directory, tmp_path
):
    before = read_files(directory)
    selection_arguments = [
        "report",
        directory,
        finished_directory,
        "--models",
        "x|y",
        "--metrics",
        "f1,roc_auc",
    ]
    result = invoke_cli(*selection_arguments)
    assert "Macro F1" in result.stdout
    assert "Nothing was written" in result.stderr
    assert "holds a run" in invoke_cli(*selection_arguments, "--out", directory).stderr
    assert (
        invoke_cli(
            *selection_arguments, "--tables", "confusion", "--out", tmp_path / "paper"
        ).exit_code
        == 0
    )
    assert read_files(directory) == before

    run = open_run(directory)
    arrays = [run.arrays(record) for record in run.records if record.model == "x|y"]
    expected = [f1_score(a["labels"], a["predictions"], average="macro") for a in arrays]
    rows = parse_csv((tmp_path / "paper/folds.csv").read_text())
    assert [float(row["f1"]) for row in rows] == pytest.approx(expected)
    assert (tmp_path / "paper/tables/confusion-1-1.tex").is_file()
    splits = parse_csv((tmp_path / "paper/splits.csv").read_text())
    assert sorted(int(row["row"]) for row in splits) == list(range(306))


def test_edited_output_is_preserved_under_another_name(directory):
    original = (directory / "summary.csv").read_bytes()
    (directory / "summary.csv").write_bytes(edited := original.replace(b",", b";"))
    assert invoke_cli("report", directory).exit_code == 0
    assert (directory / "summary.csv").read_bytes() == original
    assert edited in read_files(directory).values()


def test_report_rejects_directory_without_store_and_writes_nothing(tmp_path):
    result = invoke_cli("report", tmp_path)
    assert (result.exit_code, list(tmp_path.iterdir())) == (2, [])
    assert "no stored results" in result.stderr


def test_saved_reference_is_usable_by_check_and_update_docs(directory, tmp_path):
    assert invoke_script("save_reference", directory, "--root", tmp_path).exit_code == 0
    assert (
        invoke_cli("check", directory, "--against", tmp_path / "results/reference/small").exit_code
        == 0
    )

    readme = tmp_path / "README.md"
    readme.write_text(RESULTS_BLOCK)
    assert invoke_script("update_docs", "--check", "--root", tmp_path).exit_code == 1
    assert readme.read_text() == RESULTS_BLOCK
    assert invoke_script("update_docs", "--root", tmp_path).exit_code == 0
    text = readme.read_text()
    assert text.startswith("Before\n<!-- results: small/accuracy -->\n**Accuracy (%)**")
    assert text.endswith("<!-- end results -->\nAfter\n")
    assert r"x\|y" in text
    assert invoke_script("update_docs", "--check", "--root", tmp_path).exit_code == 0

    for invalid_text, message in [
        (RESULTS_BLOCK.replace("accuracy", "unknown"), "has only accuracy"),
        (RESULTS_BLOCK.replace("<!-- end results -->", "") + RESULTS_BLOCK, "a block is not"),
    ]:
        readme.write_text(invalid_text)
        assert message in invoke_script("update_docs", "--root", tmp_path).stderr
        assert readme.read_text() == invalid_text


def test_compact_reference_is_usable_by_check(directory, tmp_path, monkeypatch):
    save = runpy.run_path(str(SCRIPTS / "save_reference.py"))["main"]
    monkeypatch.setitem(save.callback.__globals__, "MAX_DATASETS", 0)
    assert invoke_cli(directory, "--root", tmp_path, command=save).exit_code == 0
    saved = tmp_path / "results/reference/small"
    assert sorted(path.name for path in saved.iterdir()) == ["folds.csv", "run.json", "tables.md"]
    assert "fit_seconds" not in (saved / "folds.csv").read_text()
    tables = extract_tables((saved / "tables.md").read_text())
    assert "accuracy" in tables and "costs" not in tables
    assert invoke_cli("check", directory, "--against", saved).exit_code == 0


def test_save_reference_rejects_incomplete_run(directory, tmp_path):
    next(directory.rglob("*.result")).unlink()
    result = invoke_script("save_reference", directory, "--root", tmp_path)
    assert "incomplete" in result.stderr
    assert not (tmp_path / "results").exists()
