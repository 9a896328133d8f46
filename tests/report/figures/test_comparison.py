from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from lssvm_bench.experiment.record import ModelInfo
from lssvm_bench.report.figures.context import FigureContext
from lssvm_bench.report.view import RunView
from tests.report.factories import make_noisy_run
from tests.report.figures.helpers import SPECIAL_LABELS, build_spec, draw_figure, get_line_data


def test_points_are_means_of_complete_cells_under_unbiased_protocol():
    def get_fields(record):
        if (record.model, record.fold) == ("failing", 1):
            return {"status": "failed"}
        accuracy = 0.99 if record.protocol == "overlap" else 0.7 + record.fold / 100
        return {"metrics": {"accuracy": accuracy}, "fit_seconds": 1.0 + record.fold}

    run = make_noisy_run(
        ["failing", *SPECIAL_LABELS[:3]], protocols=("overlap", "holdout"), edit=get_fields
    )
    figure = draw_figure(run, "accuracy-time")
    assert_allclose(list(get_line_data(figure.axes[0]).values()), [[[3, 72]]] * 3)
    assert [text.get_text().strip("\u200b") for text in figure.legends[0].texts] == SPECIAL_LABELS[
        :3
    ]
    assert "Incomplete results are omitted" in build_spec(run, "accuracy-time").caption
    assert not FigureContext(RunView(run)).warning
    assert "Optimistic" in FigureContext(RunView(make_noisy_run(protocols=["overlap"]))).warning


def test_clique_bars_connect_models_without_significant_difference():
    def get_bars(get_fields):
        ax = draw_figure(
            make_noisy_run("ABC", "abcdefghi", edit=get_fields), "critical-difference"
        ).axes[0]
        return [line.get_xdata() for line in ax.lines if line.get_linewidth() == 3]

    # The same order on every dataset gives ranks 1, 2 and 3 and CD = 1.10.
    consistent = get_bars(lambda r: {"metrics": {"accuracy": 1 / ord(r.model)}})
    assert_allclose(consistent, [[1, 2], [2, 3]], atol=0.02)
    rotating = get_bars(
        lambda r: {"metrics": {"accuracy": (ord(r.model) + ord(r.dataset)) % 3 / 3}}
    )
    assert_allclose(rotating, [[2, 2]], atol=0.02)


def test_figures_use_published_names_and_list_untuned_and_external_models():
    models = [
        ModelInfo("lssvm", "lssvm", title="LS-SVM", tuned=True),
        ModelInfo("custom", "custom.Model", tuned=False),
        ModelInfo("external", "predictions", external=True),
    ]
    changes = {"lssvm": {}, "custom": {"grid": {}}, "external": {"grid": {}, "fit_seconds": None}}
    run = make_noisy_run(models, edit=lambda record: changes[record.model])
    assert list(get_line_data(draw_figure(run, "accuracy-time").axes[0])) == ["LS-SVM", "custom"]
    assert draw_figure(run, "tuning").axes[0].get_title() == "one\nLS-SVM"
    caption = build_spec(run, "spread").caption
    assert "(not tuned): custom. Scored from external predictions: external." in caption


def test_undefined_and_stale_scores_are_omitted():
    def get_fields(record):
        undefined = record.model == "B" or record.fold < 2
        return {"metrics": {"accuracy": 0.5, "roc_auc": np.nan if undefined else 0.75}}

    run = make_noisy_run("ABC", metrics=["roc_auc"], edit=get_fields)
    run = replace(run, out_of_date=frozenset({("one", "C", "nested")}))
    (ax,) = draw_figure(run, "spread").axes
    assert [label.get_text() for label in ax.get_yticklabels()] == ["A"]
    assert list(ax.lines[0].get_xdata()) == [0.75] * 3
    caption = build_spec(run, "spread").caption
    assert "undefined" in caption
    assert "Out-of-date" in caption


@pytest.mark.parametrize(("seconds", "has_contention"), [(0.0004, False), (0.4, True)])
def test_unreliable_times_are_marked_inside_the_figure(seconds, has_contention):
    run = make_noisy_run(edit=lambda record: {"fit_seconds": seconds, "crowded": has_contention})
    figure = draw_figure(run, "accuracy-time")
    assert bool(figure.axes[0].patches) == (seconds < 0.001)
    assert any("CPU contention" in text.get_text() for text in figure.texts) == has_contention
