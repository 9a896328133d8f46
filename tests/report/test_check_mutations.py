"""`check` must detect a bug injected into a model, and report only the affected models."""

from dataclasses import replace

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from lssvm_bench.experiment.config.loading import parse_config
from lssvm_bench.experiment.evaluation.evaluate import evaluate_task
from lssvm_bench.experiment.planning.plan import make_plan
from lssvm_bench.models.lssvm import sparse
from lssvm_bench.models.twin.parts import losses
from lssvm_bench.report.check import compare_runs
from lssvm_bench.report.result_files import build_folds_file
from lssvm_bench.solvers.readout import Scores

CONFIG = """
name: mutations
datasets: [ionosphere]
models:
  - {model: lssvm, grid: {}}
  - {model: kmeans-lssvm, grid: {}}
  - {model: lsptsvm, params: {n_axes: 3}, grid: {}}
evaluation: {folds: 3}
"""


def drop_bias(monkeypatch):
    init = Scores.__init__
    monkeypatch.setattr(Scores, "__init__", lambda self, w, b: init(self, w, np.zeros_like(b)))


def swap_near_and_far(monkeypatch):
    select = sparse.select_near_and_far
    monkeypatch.setattr(
        sparse, "select_near_and_far", lambda c, d, near, far: select(c, d, far, near)
    )


def ignore_n_axes(monkeypatch):
    solve = losses.solve_least_squares_axes

    def solve_first_axis(moments, problems, n_axes):
        axes, lengths = solve(moments, problems, n_axes)
        axes[:, 1:], lengths[:, 1:] = 0, 0
        return axes, lengths

    monkeypatch.setattr(losses, "solve_least_squares_axes", solve_first_axis)


@pytest.mark.parametrize(
    ("mutate", "expected_models"),
    [
        (lambda monkeypatch: None, []),
        (drop_bias, ["lssvm", "kmeans-lssvm"]),
        (swap_near_and_far, ["kmeans-lssvm"]),
        (ignore_n_axes, ["lsptsvm"]),
    ],
    ids=["no mutation", "dropped bias", "swapped near and far", "ignored n_axes"],
)
def test_check_reports_only_the_mutated_models(
    mutate, expected_models, make_run, monkeypatch, tmp_path
):
    plan = make_plan(parse_config(CONFIG, file=None, base_dir=tmp_path))
    template = make_run(plan.dataset_infos, plan.model_infos)

    def write_folds(name):
        with threadpool_limits(1):
            records = [
                r for task in plan.tasks for r in evaluate_task(task, plan.datasets[task.dataset])
            ]
        (tmp_path / name).mkdir()
        (tmp_path / name / "folds.csv").write_text(
            build_folds_file(replace(template, records=records)).to_csv()
        )
        return tmp_path / name

    reference = write_folds("reference")
    mutate(monkeypatch)
    failures = compare_runs(write_folds("run"), reference).failures.rows
    assert [row[1].text for row in failures] == expected_models
    assert all(row[-1].text.startswith("changed by") for row in failures)
