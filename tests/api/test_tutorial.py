"""Runs the code blocks of docs/tutorial.md, with fewer folds."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import joblib
import pytest
from click.testing import CliRunner

from lssvm_bench.cli import main

PAGE = (Path(__file__).parents[2] / "docs/tutorial.md").read_text()
#: For each code block: the file name to save it under, if any, its language and its text.
BLOCKS = re.findall(r"(?:Save this as `(\S+)`[^#]*?)?^```(\w+)\n(.*?)^```", PAGE, re.S | re.M)


def reduce_folds(code):
    code = code.replace("{folds: 5}", "{folds: 2, inner_folds: 2}")
    return code.replace('{"folds": 5}', '{"folds": 2, "inner_folds": 2}')


@pytest.fixture(autouse=True)
def empty_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_tutorial_runs_and_its_manuscript_compiles():
    for name, _, code in BLOCKS:
        if name:
            Path(name).write_text(reduce_folds(code))
    lines = [line for _, language, code in BLOCKS if language == "sh" for line in code.splitlines()]
    (program, *arguments), *compilations = map(shlex.split, lines)
    result = CliRunner().invoke(main, [*arguments, "--jobs", "1"], catch_exceptions=False)
    assert (program, result.exit_code) == ("lssvm-bench", 0), result.output
    assert "F-LSTSVM" in result.stdout
    for figure in ("noise", "roc", "confusion", "surface"):
        assert Path(f"results/fuzzy/figures/{figure}.pdf").is_file()

    find_class = ["kpsewhich", "IEEEtran.cls"]
    if not shutil.which("pdflatex") or subprocess.run(find_class, capture_output=True).returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("See .ci/run for the TeX packages.")
    for command in compilations:
        subprocess.run(command, capture_output=True, check=True)
    log = Path("paper.log").read_text("latin-1")
    assert "Output written on paper.pdf" in log
    assert re.findall(r"Overfull|Float too large|undefined references", log) == []


def test_tutorial_notebook_runs_and_saves_a_model():
    namespace = {"__name__": "__main__"}
    for _, language, code in BLOCKS:
        if language == "python":
            exec(reduce_folds(code), namespace)
    assert namespace["run"].summary.status.tolist() == ["ok", "ok"]
    assert "FuzzyLSTSVM" in namespace["run"]._repr_html_()
    flowers, model = namespace["flowers"], joblib.load("fuzzy.joblib")
    assert model.score(flowers, flowers.target) > 0.9
    assert model["model"].estimator_.memberships_.std() > 0
