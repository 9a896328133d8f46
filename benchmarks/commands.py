"""The command line, from process start to exit, against equivalent scikit-learn scripts."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measurement import Measurement, measure_seconds

# Nested cross-validation on the default grid of `lssvm`. Its loader is ours, and is timed too.
_PEER_SCRIPT = """
import sys
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV, cross_validate
from benchmarks.inputs import load_builtin, make_folds
from lssvm_bench.models.registry import MODELS

X, y = load_builtin(sys.argv[1], sys.maxsize)
grid = MODELS["lssvm"].get_default_grid({}, X.shape[1])
grid = {"gamma": grid["gamma"], "alpha": [1 / C for C in grid["C"]]}
search = GridSearchCV(KernelRidge(kernel="rbf"), grid, cv=5)
cross_validate(search, X, 2.0 * y - 1, cv=make_folds(10, y), n_jobs=-1)
"""


def _run_python(*arguments: str) -> None:
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)


def _run_config(config: str) -> None:
    with TemporaryDirectory() as output_directory:
        _run_python("-m", "lssvm_bench", "run", config, "--out", output_directory)


def measure_commands() -> Iterator[Measurement]:
    yield Measurement("`--help`", measure_seconds(_run_python, "-m", "lssvm_bench", "--help"))
    yield Measurement("`run quick`", measure_seconds(_run_config, "quick"))
    with TemporaryDirectory() as directory:
        config = Path(directory, "config.yaml")
        for dataset in ("sonar", "cmc"):
            config.write_text(f"datasets: [{dataset}]\nmodels: [lssvm]\n")
            yield Measurement(
                f"`run`, lssvm on {dataset}",
                measure_seconds(_run_config, str(config)),
                "script with `GridSearchCV(KernelRidge)`",
                measure_seconds(_run_python, "-c", _PEER_SCRIPT, dataset),
            )
