from copy import replace
from pathlib import Path
from textwrap import dedent
from types import SimpleNamespace

import numpy as np
import pytest

from lssvm_bench.data.load import load_dataset
from lssvm_bench.errors import UserError
from lssvm_bench.experiment.config.loading import load_config
from lssvm_bench.experiment.evaluation.evaluate import evaluate_task
from lssvm_bench.experiment.planning.plan import make_plan
from lssvm_bench.search.grid_scores import GridScorer
from tests.experiment.harness import ExperimentDirectory


class Workspace:
    """Loads, plans and evaluates configs in this process, in a temporary working directory."""

    def write_file(self, name, text):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(dedent(text).lstrip("\n"))

    def write_csv(self, name, labels, seed=0):
        """Write three features, of which the first separates the classes with some overlap."""
        codes = np.unique(labels, return_inverse=True)[1]
        X = np.random.default_rng(seed).normal(size=(len(labels), 3)) + np.outer(codes, [2, 0, 0])
        rows = [f"{a},{b},{c},{label}" for (a, b, c), label in zip(X, labels, strict=True)]
        self.write_file(name, "\n".join(["a,b,c,class", *rows]))

    def load_config(self, config):
        """Load a dict, or YAML text, which is saved as study.yaml."""
        if isinstance(config, dict):
            return load_config(config)
        self.write_file("study.yaml", config)
        return load_config("study.yaml")

    def make_plan(self, config, **options):
        return make_plan(self.load_config(config), **options)

    def compute_records(self, config):
        plan = self.make_plan(config)
        return [*evaluate_task(task, plan.datasets[task.dataset]) for task in plan.tasks]

    def patch_datasets(self, monkeypatch, **fields):
        """Replace `fields`, such as the groups or the predefined splits, of every dataset."""

        def load_patched_dataset(*args, **options):
            return replace(load_dataset(*args, **options), **fields)

        target = "lssvm_bench.experiment.planning.plan.load_dataset"
        monkeypatch.setattr(target, load_patched_dataset)

    def get_error_message(self, config):
        """Return the message of the `UserError` that planning `config` raises."""
        with pytest.raises(UserError) as error_info:
            self.make_plan(config)
        return str(error_info.value)


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Workspace()


@pytest.fixture
def searches(monkeypatch):
    """Records each call of `GridScorer.score`: the scorer's fields, `splits` and `result`."""
    calls, score = [], GridScorer.score

    def record_search(self, splits):
        result = score(self, splits)
        calls.append(SimpleNamespace(**vars(self), splits=splits, result=result))
        return result

    monkeypatch.setattr(GridScorer, "score", record_search)
    return calls


@pytest.fixture
def page_files(monkeypatch):
    """Replaces the page and the figures, which take seconds to draw, with these files."""
    files = {"report.html": b"page"}
    monkeypatch.setattr(
        "lssvm_bench.report.page.html.render_page_files", lambda run, tables: dict(files)
    )
    return files


@pytest.fixture
def experiment(tmp_path, page_files):
    experiment = ExperimentDirectory(tmp_path / "experiment")
    yield experiment
    for process in experiment.processes:
        process.kill()
        process.join()
