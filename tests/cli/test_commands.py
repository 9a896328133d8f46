import csv
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from lssvm_bench.cli import main
from lssvm_bench.data.sources.catalog import CATALOG
from lssvm_bench.data.sources.generators import GENERATORS
from lssvm_bench.experiment.config.loading import list_bundled_configs
from lssvm_bench.models.registry import CORE_MODELS, MODELS


@pytest.fixture
def cli(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(main, arguments, catch_exceptions=False)


def test_help_lists_every_command_without_importing_slow_libraries():
    command = [sys.executable, "-X", "importtime", "-m", "lssvm_bench", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    listed = result.stdout.partition("Commands:\n")[2].splitlines()
    assert [line.split()[0] for line in listed] == [
        "run",
        "compare",
        "report",
        "check",
        "list",
        "describe",
        "init",
    ]
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "pydantic", "rich", "yaml", "sklearn", "pandas"}


def test_version_option_prints_installed_version(cli):
    assert version("lssvm-bench") in cli("--version").stdout


def test_invalid_config_exits_2_and_debug_adds_traceback(cli):
    Path("bad.yaml").write_text("datasets: [wine]\nmodels: [lsvm]\n")
    result = cli("run", "bad.yaml")
    assert (result.exit_code, result.stdout) == (2, "")
    assert (
        result.stderr == "Error: bad.yaml:2: models[0]: lsvm is not a model. Did you mean lssvm?\n"
    )
    for debug in cli("--debug", "run", "bad.yaml"), cli("run", "bad.yaml", "--debug"):
        assert (debug.exit_code, "Traceback" in debug.stderr) == (2, True)
    assert not Path("results").exists()


def test_init_writes_valid_config_and_never_overwrites(cli):
    assert cli("init").stdout == Path("experiment.yaml").read_text()
    plan = cli("run", "experiment.yaml", "--dry-run")
    assert (plan.exit_code, "100 tasks in 10 cells" in plan.stdout) == (0, True)
    Path("experiment.yaml").write_text("edited")
    assert cli("init").exit_code == cli("init", "absent/new.yaml").exit_code == 2
    assert cli("init", "-").exit_code == 0
    assert {path.name: path.read_text() for path in Path().iterdir()} == {
        "experiment.yaml": "edited"
    }


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("datasets", [*CATALOG, *GENERATORS]),
        ("models", MODELS),
        ("configs", list_bundled_configs()),
    ],
)
def test_list_prints_every_name(cli, kind, names):
    lines = cli("list", kind).stdout.splitlines()
    assert set(names) <= {line.split(" ")[0].rstrip(",") for line in lines}


def test_compare_scores_the_core_models(cli):
    X = np.random.default_rng(0).normal(size=(36, 3)) + np.repeat([0, 4], 18)[:, None]
    rows = [f"{'no' if i < 18 else 'on'},{a},{b},{c}" for i, (a, b, c) in enumerate(X)]
    Path("my data.csv").write_text("\n".join(["kind,a,b,c", *rows]))

    rejected = cli("compare", "my data.csv", "--target", "0", "--folds", "40")
    assert rejected.exit_code == 2
    assert rejected.stderr.startswith("Error: in my data, ")

    result = cli("compare", "my data.csv", "--target=0", "--folds=2", "--inner-folds=2", "--jobs=1")
    assert result.exit_code == 0
    with open("results/my data/summary.csv", encoding="utf-8-sig") as file:
        scores = {row["model"]: float(row["accuracy_mean"]) for row in csv.DictReader(file)}
    assert list(scores) == list(CORE_MODELS)
    assert scores["lssvm"] > 0.9
    assert all(MODELS[name].title.split()[0] in result.stdout for name in CORE_MODELS)
