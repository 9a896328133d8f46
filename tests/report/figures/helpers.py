"""Helpers that build figures and read their artists."""

from lssvm_bench.experiment.record import DatasetInfo
from lssvm_bench.report.figures import layout
from lssvm_bench.report.figures.context import FigureContext
from lssvm_bench.report.figures.registry import FIGURES
from lssvm_bench.report.view import RunView

SPECIAL_LABELS = ["a_b & 50% <b>", r"$\frac{$ =1+1", "_hidden", "../支持\x1b[31m\n😀"]


def build_spec(run, name):
    return FIGURES[name].build(FigureContext(RunView(run)))


def draw_figure(run, name):
    spec = build_spec(run, name)
    return layout.create_figure(spec, spec.panels)


def get_line_data(ax):
    return {line.get_label(): line.get_xydata() for line in ax.lines}


def make_sized_datasets(*rows):
    return [DatasetInfo(f"{n} $", "ndc", n, 2, {"$": 1, "_": 1}, str(n)) for n in rows]
