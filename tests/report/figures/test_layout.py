from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg

from lssvm_bench.report.figures import layout, style
from tests.report.factories import make_noisy_run
from tests.report.figures.helpers import build_spec, draw_figure


def test_log_axis_surrounds_a_single_point():
    for seconds in 10 ** np.random.default_rng(0).uniform(-4, -2, size=10):
        run = make_noisy_run("A", folds=1, edit=lambda record, time=seconds: {"fit_seconds": time})
        low, high = draw_figure(run, "accuracy-time").axes[0].get_xlim()
        assert 1.1 * low < seconds < high / 1.1


def test_markers_are_distinct_for_32_models():
    assert (
        len(
            {
                (style.get_line_style(i)["marker"], style.get_line_style(i)["fillstyle"])
                for i in range(32)
            }
        )
        == 32
    )


def test_long_labels_wrap_at_word_boundaries_and_keep_their_suffix():
    assert style.format_label("sklearn.ensemble.RandomForestClassifier", 20).split() == [
        "sklearn.ensemble.",
        "RandomForest",
        "Classifier",
    ]
    text = style.format_label("word " * 100 + "end")
    assert text.count("\n") == 2
    assert text.endswith("end")


def test_tall_figure_continues_on_second_page():
    spec = replace(
        build_spec(make_noisy_run(datasets="ab"), "spread"), n_columns=1, panel_height_inches=5
    )
    names = [page.name for page in layout.render_pages("spread", spec, warning="")]
    assert names == ["spread", "spread-2"]


@pytest.mark.parametrize("name", ["accuracy-time", "spread", "tuning", "surface", "roc"])
def test_narrow_figure_is_not_clipped(name):
    models, report = ["sklearn.ensemble.RandomForestClassifier"], {"surface": ["C", "gamma"]}
    run = make_noisy_run(models, edit=lambda record: {"crowded": True}, report=report)
    spec = build_spec(run, name)
    figure = layout.create_figure(spec, spec.panels, "A warning")
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba())
    assert pixels[[0, -1]].min() == pixels[:, [0, -1]].min() == 255


@given(n_panels=st.integers(2, 240), max_columns=st.integers(2, 5))
def test_column_count_is_the_smallest_that_adds_no_row(n_panels, max_columns):
    row_counts = {n: len(range(0, n_panels, n)) for n in range(1, max_columns + 1)}
    expected = min(n for n in row_counts if row_counts[n] == row_counts[max_columns])
    assert layout.choose_column_count(n_panels, max_columns) == expected


@given(text=st.text(max_size=200), width=st.integers(10, 40))
def test_any_label_fits_three_lines_and_is_not_hidden_from_the_legend(text, width):
    label = style.format_label(text, width)
    lines = label.removeprefix("\u200b").split("\n")
    assert len(lines) <= 3
    assert max(map(len, lines)) <= width
    assert not label.startswith("_")
