import numpy as np
from numpy.testing import assert_allclose

from lssvm_bench.experiment.record import ModelInfo
from lssvm_bench.report.figures.context import FigureContext
from lssvm_bench.report.figures.registry import FIGURES
from lssvm_bench.report.view import RunView
from tests.report.factories import make_noise_sweep, make_noisy_run
from tests.report.figures.helpers import draw_figure, get_line_data, make_sized_datasets


def test_series_is_one_line_sorted_by_x():
    models = [ModelInfo(f"m{n}", "lsptsvm", {"n_axes": n}, "twin") for n in (3, 1, 2)]
    run = make_noisy_run(
        [*models, "other"], edit=lambda r: {"metrics": {"accuracy": ord(r.model[1]) / 100}}
    )
    lines = get_line_data(draw_figure(run, "axes").axes[0])
    assert list(lines) == ["twin"]
    assert_allclose(lines["twin"], [[1, 49], [2, 50], [3, 51]])
    predict_times = get_line_data(draw_figure(run, "sparsity").axes[2])
    assert_allclose(predict_times["twin"], [[32.5, 1e-3 / 3], [50, 1e-3 / 2], [100, 1e-3]])


def test_scaling_curve_omits_skipped_sizes():
    def get_fields(record):
        skipped = record.model == "B" and record.n_train > 100
        return {"status": "skipped"} if skipped else {"fit_seconds": record.n_train / 10}

    (ax,) = draw_figure(
        make_noisy_run(datasets=make_sized_datasets(1000, 10, 100), edit=get_fields), "scaling"
    ).axes
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "log")
    assert_allclose(get_line_data(ax)["A"], [[8, 0.8], [80, 8], [800, 80]])
    assert_allclose(get_line_data(ax)["B"], [[8, 0.8], [80, 8]])


def test_support_values_are_padded_with_zeros():
    run = make_noisy_run(
        [ModelInfo("LS", "lssvm"), ModelInfo("SVM", "svm"), ModelInfo("x", "psvm")]
    )
    lines = get_line_data(draw_figure(run, "support-values").axes[0])
    assert list(lines) == ["LS: 80 nonzero", "SVM: 40 nonzero"]
    values = lines["SVM: 40 nonzero"][:, 1]
    assert values[0] == 1
    assert np.all(np.diff(values) <= 0)
    assert list(values > 0) == [True] * 40 + [False] * 40


def test_noise_curve_has_gap_at_missing_level():
    def get_fields(record):
        level = float(record.dataset.split()[1])
        failed = (record.model, level) == ("B", 0.1)
        return {"status": "failed"} if failed else {"metrics": {"accuracy": 0.9 - level}}

    run = make_noisy_run(datasets=make_noise_sweep("set", (0.2, 0, 0.1)), edit=get_fields)
    (ax,) = draw_figure(run, "noise").axes
    assert (ax.get_title(), ax.get_xlabel()) == ("set", "Label noise (%)")
    assert_allclose(get_line_data(ax)["A"], [[0, 90], [10, 80], [20, 70]])
    assert_allclose(get_line_data(ax)["B"], [[0, 90], [10, np.nan], [20, 70]])
    assert FIGURES["noise"].is_implied(FigureContext(RunView(run)))
    assert not FIGURES["noise"].is_implied(FigureContext(RunView(make_noisy_run())))
