from dataclasses import replace

import numpy as np
import pytest
from mpl_toolkits.mplot3d import Axes3D
from numpy.testing import assert_allclose
from sklearn.model_selection import ParameterGrid

from lssvm_bench.report.search_scores import compute_score_profile
from tests.report.factories import make_noisy_run
from tests.report.figures.helpers import draw_figure


@pytest.mark.parametrize(("metric", "best"), [("accuracy", max), ("error_rate", min)])
def test_heatmap_takes_best_score_over_other_hyperparameters(metric, best):
    grid = {"z": [1, 2, 3], "fixed": [0], "a": [True, False], "m": [1, 2, 3, 4]}
    scores = np.random.default_rng(0).random((2, 24, 3))
    scores[0, 5, 1] = np.nan
    run = make_noisy_run(
        "A",
        folds=2,
        metrics=[metric],
        edit=lambda record: {"grid": grid, "params": {n: v[0] for n, v in grid.items()}},
    )
    run = replace(run, arrays=lambda record: {"candidate_scores": scores[record.fold]})

    expected = {}
    for index, params in enumerate(ParameterGrid(grid)):
        if index != 5:
            expected.setdefault((params["m"], params["z"]), []).append(scores[:, index].mean())
    surface = compute_score_profile(run, run.records, ["m", "z"])
    assert_allclose(abs(surface), [[best(expected[m, z]) for z in grid["z"]] for m in grid["m"]])
    ax = draw_figure(run, "tuning").axes[0]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("m", "z")


def test_heatmap_of_one_categorical_hyperparameter_hatches_failed_candidate():
    fields = {"grid": {"weight": [None, "balanced", {"a": 2}]}, "params": {"weight": {"a": 2}}}
    run = make_noisy_run("A", edit=lambda record: fields)
    run = replace(run, arrays=lambda r: {"candidate_scores": np.array([[np.nan], [0.8], [0.9]])})
    ax = draw_figure(run, "tuning").axes[0]
    assert_allclose(ax.collections[0].get_array().filled(-1), [[-1, 10, 0]])
    assert_allclose(ax.lines[0].get_xydata(), [[2, 0]] * 5)
    assert ax.patch.get_hatch()


@pytest.mark.parametrize(("metric", "best"), [("accuracy", max), ("error_rate", min)])
def test_surface_matches_naive_maximum_over_other_hyperparameters(monkeypatch, metric, best):
    grid = {"a": [1, 2, 3, 4], "c1": [2.0**-8, 2.0**8], "c3": [1, 2, 3]}
    scores = np.random.default_rng(0).random((24, 1))
    run = make_noisy_run(
        folds=1,
        metrics=[metric],
        edit=lambda record: {"grid": grid} if record.model == "A" else {},
        report={"surface": ["c3", "c1"]},
    )
    plotted = []
    monkeypatch.setattr(Axes3D, "plot_surface", lambda ax, x, y, z, **_: plotted.append(z))
    (ax,) = draw_figure(replace(run, arrays=lambda r: {"candidate_scores": scores}), "surface").axes

    expected = {}
    for params, (score,) in zip(ParameterGrid(grid), scores, strict=True):
        expected.setdefault((params["c3"], params["c1"]), []).append(100 * score)
    assert_allclose(
        plotted[0], [[best(expected[c3, c1]) for c1 in grid["c1"]] for c3 in grid["c3"]]
    )
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("c3", "c1")
    assert [label.get_text() for label in ax.get_yticklabels()] == ["2⁻⁸", "2⁸"]
