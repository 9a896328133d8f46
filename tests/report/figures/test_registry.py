import subprocess
import sys
from dataclasses import replace

import matplotlib
import pytest

from lssvm_bench.experiment.record import ModelInfo
from lssvm_bench.report.figures import layout, registry
from lssvm_bench.report.figures.registry import FIGURES, render_figures
from lssvm_bench.report.view import RunView
from tests.report.factories import make_noise_sweep, make_noisy_run
from tests.report.figures.helpers import (
    SPECIAL_LABELS,
    build_spec,
    make_sized_datasets,
)


def test_importing_the_report_does_not_import_matplotlib_or_jinja2():
    modules = "lssvm_bench.report.figures.registry, lssvm_bench.report.write"
    code = (
        f"import sys, {modules}; sys.exit('matplotlib' in sys.modules or 'jinja2' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("name", FIGURES)
def test_every_figure_renders_labels_with_special_characters(name):
    models = [
        ModelInfo(label, "lssvm", {"n_axes": i + 1}, label)
        for i, label in enumerate(SPECIAL_LABELS)
    ]
    datasets = [*make_sized_datasets(50, 100, 200, 400), *make_noise_sweep("$_")]
    spec = build_spec(
        make_noisy_run(models, datasets, folds=2, report={"surface": ["C", "gamma"]}), name
    )
    (page,) = layout.render_pages(name, replace(spec, panels=spec.panels[:2]), warning="")
    assert page.png.startswith(b"\x89PNG")
    assert page.pdf.startswith(b"%PDF")
    assert b"/Type3" not in page.pdf


def test_panel_limit_applies_to_default_figures_and_is_stated_in_caption(monkeypatch):
    monkeypatch.setattr(registry, "MAX_DEFAULT_PANELS", 1)
    run = make_noisy_run(
        "A", "ab", edit=lambda record: {"grid": {}}, report={"figures": ["spread"]}
    )
    captions = {page.name: page.caption for page in render_figures(RunView(run))[0]}
    assert "panels" not in captions["spread"]
    assert "first 1 of 2 panels" in captions["accuracy-time"]


def test_run_without_results_gives_skip_message_for_every_figure():
    run = make_noisy_run(edit=lambda r: {"status": "failed"}, report={"figures": list(FIGURES)})
    figures, skip_messages = render_figures(RunView(run))
    assert figures == []
    assert len(skip_messages) == len(FIGURES)


def test_output_is_deterministic_and_ignores_matplotlibrc():
    view = RunView(make_noisy_run("A", folds=1, edit=lambda record: {"grid": {}}))
    first = render_figures(view)
    with matplotlib.rc_context({"text.usetex": True, "axes.facecolor": "red"}):
        assert render_figures(view) == first
    assert [page.name for page in first[0]] == ["accuracy-time"]
