"""Validation scores of the hyperparameter search, as heat maps and as surfaces."""

import json
import math
from functools import partial

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.axis import Axis
lazy from matplotlib.cm import ScalarMappable
lazy from matplotlib.colorbar import Colorbar
lazy from matplotlib.colors import PowerNorm
lazy from mpl_toolkits.mplot3d import Axes3D

from lssvm_bench.experiment.record import Record
from lssvm_bench.formatting import format_list, lowercase_title
from lssvm_bench.metrics import METRICS
from lssvm_bench.report import search_scores
from lssvm_bench.report.figures.context import FigureContext
from lssvm_bench.report.figures.layout import FigureSpec, Panel, choose_column_count
from lssvm_bench.report.figures.style import format_label
from lssvm_bench.report.summary import CellSummary
from lssvm_bench.report.tables.parameters import format_grid_value
from lssvm_bench.report.view import RunView

#: The colormap spans this gap to the best score, with most of its range spent on small gaps.
_MAX_SCORE_GAP = 0.16
#: Its lightness is monotonic, so it remains readable in grayscale.
_COLORMAP = "viridis_r"
_SCORE_DEFINITION = (
    "Validation score of each hyperparameter candidate, averaged over the outer folds (at most "
    f"the first {search_scores.MAX_FOLDS}). Where it appears, d is the number of features."
)


def _get_searched_cells(context: FigureContext) -> list[list[CellSummary]]:
    rows = context.iter_dataset_cells(require_score=False)
    return [[cell for cell in cells if cell.ok_records[0].grid] for _, cells in rows]


def build_heatmap_figure(context: FigureContext) -> FigureSpec:
    view, rows = context.view, _get_searched_cells(context)
    cells = [*row for row in rows]
    metrics = {search_scores.get_tuning_metric(view.run, cell.ok_records[0]) for cell in cells}
    scale = 100 if all(METRICS[metric].percent for metric in metrics) else 1
    norm = PowerNorm(0.5, 0, _MAX_SCORE_GAP * scale)

    def draw_colorbar(ax: Axes) -> None:
        headings = " or ".join(lowercase_title(view.get_heading(name)) for name in sorted(metrics))
        Colorbar(
            ax,
            ScalarMappable(norm, _COLORMAP),
            orientation="horizontal",
            extend="max",
            ticks=list(scale * _MAX_SCORE_GAP * np.linspace(0, 1, 5) ** 2),
            format="{x:g}",
            label=f"Gap to the panel's best candidate:\nvalidation {format_label(headings, 80)}",
        )

    draw = partial(_draw_heatmap, view, norm, scale)
    return FigureSpec(
        "Validation scores over the hyperparameter grid",
        context.build_caption(
            _SCORE_DEFINITION,
            "The axes are the two hyperparameters with the most grid values; each point shows "
            "the best score over any others.",
            "Circles mark the candidates selected in those folds, and hatching marks candidates "
            "without a score.",
        ),
        [Panel((c.dataset, view.get_model_title(c.model)), partial(draw, c)) for c in cells],
        requirement="a complete result with a hyperparameter search",
        n_columns=choose_column_count(max(map(len, rows), default=1), max_columns=4),
        panel_height_inches=1.55,
        draw_colorbar=draw_colorbar,
    )


def _draw_heatmap(view: RunView, norm: PowerNorm, scale: int, cell: CellSummary, ax: Axes) -> None:
    records = search_scores.select_compatible_searches(view.run, cell.ok_records)
    shape = search_scores.get_grid_shape(records[0])
    varied_names = [name for name in shape if shape[name] > 1]
    names = sorted(varied_names, key=lambda name: (-shape[name], name != "gamma"))[:2]
    scores = search_scores.compute_score_profile(view.run, records, names)
    gaps = scale * (np.fmax.reduce(scores, axis=None) - np.atleast_2d(scores.T))
    edges = [np.arange(size + 1) - 0.5 for size in reversed(gaps.shape)]
    ax.pcolormesh(*edges, gaps, cmap=_COLORMAP, norm=norm)
    if np.isnan(gaps).any():
        ax.patch.set(hatch="////", edgecolor="0.3")
    ax.set_yticks([])
    selected = np.zeros((2, len(records)))
    for name, axis, indices in zip(names, (ax.xaxis, ax.yaxis), selected, strict=False):
        _label_axis(view, records[0], name, axis, is_vertical=axis is ax.yaxis)
        # Compare as JSON, because in Python 1 == 1.0 == True and NaN != NaN.
        for index, record in enumerate(records):
            values = [json.dumps(value) for value in record.grid[name]]
            indices[index] = values.index(json.dumps(record.params[name]))
    ax.plot(*selected, "o", markerfacecolor="white", markeredgecolor="black", markersize=3.5)


def _label_axis(view: RunView, record: Record, name: str, axis: Axis, is_vertical: bool) -> None:
    values, n_features = record.grid[name], view.datasets[record.dataset].features
    labels = [format_label(format_grid_value(record, name, v, n_features), 10) for v in values]
    max_ticks = 5 if is_vertical or max(map(len, labels)) <= 4 else 3
    step = math.ceil(len(values) / max_ticks)
    axis.set_ticks(range(0, len(values), step), labels[::step])
    axis.set_label_text(format_label(name, 20))
    axis.labelpad = 2


def build_surface_figure(context: FigureContext) -> FigureSpec:
    view, pairs = context.view, context.options.surface
    panels = [
        Panel((c.dataset, view.get_model_title(c.model)), partial(_draw_surface, view, c, pair))
        for pair in pairs
        for cells in _get_searched_cells(context)
        for c in cells
        if all(len(c.ok_records[0].grid.get(name, ())) > 1 for name in pair)
    ]
    names = ", or of ".join(map(format_list, pairs)) or "2 hyperparameters listed in report.surface"
    return FigureSpec(
        "Hyperparameter sensitivity",
        context.build_caption(
            _SCORE_DEFINITION,
            "Each point shows the best score over any other hyperparameters; holes mark "
            "candidates without a score.",
        ),
        panels,
        requirement=f"a complete result whose grid has at least 2 values of {names}",
        n_columns=choose_column_count(len(panels), max_columns=2),
        panel_height_inches=2.8,
        projection="3d",
    )


def _draw_surface(view: RunView, cell: CellSummary, names: tuple[str, str], ax: Axes3D) -> None:
    records = search_scores.select_compatible_searches(view.run, cell.ok_records)
    metric_name = search_scores.get_tuning_metric(view.run, records[0])
    metric = METRICS[metric_name]
    scores = search_scores.compute_score_profile(view.run, records, names)
    z = metric.sign * (100 if metric.percent else 1) * scores
    if not np.isnan(z).all():
        cmap = "viridis" if metric.greater_is_better else "viridis_r"
        x, y = np.indices(z.shape)
        ax.plot_surface(x, y, z, rstride=1, cstride=1, cmap=cmap, edgecolor="0.2", linewidth=0.3)
    filled = np.nan_to_num(z, nan=np.fmin.reduce(z, axis=None))
    for name, axis, heights in zip(names, (ax.xaxis, ax.yaxis), (filled, filled.T), strict=True):
        # Put the higher side at the back, where it does not occlude the rest of the surface.
        half = len(heights) // 2
        axis.set_inverted(bool(heights[:half].mean() > heights[-half:].mean()))
        _label_axis(view, records[0], name, axis, is_vertical=False)
        axis.labelpad = -3
    z_label = f"Validation {lowercase_title(view.get_heading(metric_name))}"
    ax.set_zlabel(format_label(z_label, 36), labelpad=-1)
    ax.tick_params(pad=-2)
    ax.tick_params("z", pad=0)
    ax.view_init(elev=28, azim=-128)
    # Zoom out, so that the three axis labels fit inside the panel.
    ax.set_box_aspect(None, zoom=0.9)
