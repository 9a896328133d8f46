"""The Makefile's environment setup, tested with fake interpreters."""

import shutil
import subprocess
from pathlib import Path

# Exits the version check with `too_old` and, like `venv`, keeps an existing interpreter unless
# --clear is passed.
FAKE_PYTHON = """#!/bin/sh
[ "$1" = -c ] && exit {too_old}
[ "$2" = pip ] && exit {too_old}
[ "$3" = --clear ] && rm -r .venv
mkdir -p .venv/bin && touch .venv/pyvenv.cfg
[ -e .venv/bin/python ] || cp "$0" .venv/bin/python
"""


def test_old_python_is_rejected_and_its_environment_is_replaced(tmp_path):
    shutil.copy(Path(__file__).parents[1] / "Makefile", tmp_path)
    (tmp_path / "pyproject.toml").touch()
    (tmp_path / "constraints.txt").touch()
    for name in ("old", "recent"):
        (tmp_path / name).write_text(FAKE_PYTHON.format(too_old=int(name == "old")))
        (tmp_path / name).chmod(0o755)

    def run_make(python):
        command = ["make", ".venv/.base", "VENV=.venv", f"PYTHON=./{python}"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    rejected = run_make("old")
    assert rejected.returncode and "needs Python 3.15" in rejected.stdout
    subprocess.run(["./old", "-m", "venv", ".venv"], cwd=tmp_path, check=True)
    assert run_make("recent").returncode == 0


def test_survey_passes_data_directory_to_both_configs():
    command = ["make", "--dry-run", "survey", "DATA=~/my data", "HOME=/home/me"]
    plan = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    for name in ("survey", "survey-twins"):
        assert f'run configs/{name}.yaml --data-dir "/home/me/my data"' in plan.stdout
