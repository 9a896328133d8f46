"""Line plots of score or time versus noise level, retained fraction or training set size."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
lazy from matplotlib.axes import Axes

from lssvm_bench.experiment.record import ModelInfo
from lssvm_bench.report.cells import get_quantity_title
from lssvm_bench.report.figures.context import FigureContext
from lssvm_bench.report.figures.layout import FigureSpec, Panel, choose_column_count
from lssvm_bench.report.figures.style import (
    format_label,
    get_line_style,
    set_log_scale,
    set_time_scale,
)
from lssvm_bench.report.summary import CellSummary
from lssvm_bench.report.tables.costs import group_by_series
from lssvm_bench.report.view import NoiseSweep

type CellGetter = Callable[[CellSummary], float | None]

_NOISE_DEFINITIONS = {
    "label_noise": "Label noise is the percentage of training labels that were corrupted.",
    "feature_noise": (
        "Feature noise is Gaussian, with its standard deviation given as a percentage of that "
        "of each feature."
    ),
}


def make_mean_getter(quantity: str, scale: int = 1) -> CellGetter:
    return lambda cell: None if (mean := cell.mean(quantity)) is None else scale * mean


def get_series_names(context: FigureContext, models: Sequence[ModelInfo]) -> dict[str, str]:
    """Map each model label to the name of its series."""
    series = group_by_series(context.view, models)
    return {model.label: name for name, members in series.items() for model in members}


def draw_series(
    ax: Axes, cells: list[CellSummary], series: dict[str, str], get_x: CellGetter, get_y: CellGetter
) -> None:
    """Plot one line for each series. `series` maps model labels to series names."""
    for index, name in enumerate(dict.fromkeys(series.values())):
        points = [(get_x(cell), get_y(cell)) for cell in cells if series[cell.model] == name]
        if points := sorted(point for point in points if None not in point):
            style = get_line_style(index, label=format_label(name), markersize=4.5)
            ax.plot(*zip(*points, strict=True), **style)


def build_noise_figure(context: FigureContext) -> FigureSpec:
    get_score = make_mean_getter(context.metric, context.score_scale)
    scores = {
        dataset: {cell.model: get_score(cell) for cell in cells}
        for dataset, cells in context.iter_dataset_cells()
    }

    def draw_panel(sweep: NoiseSweep, ax: Axes) -> None:
        percents = [100 * level for level in sweep.levels]
        level_scores = [scores.get(dataset, {}) for dataset in sweep.levels.values()]
        for model in context.models:
            if any(model in by_model for by_model in level_scores):
                # A missing score becomes NaN, which leaves a gap instead of being interpolated.
                y = np.array([by_model.get(model) for by_model in level_scores], dtype=float)
                ax.plot(percents, y, **context.get_model_style(model, markersize=4.5))
        ax.set_xlabel(f"{sweep.title} (%)")
        if len(percents) <= 6:
            ax.set_xticks(percents, [f"{percent:g}" for percent in percents])

    sweeps = [sweep for sweep in context.view.sweeps if scores.keys() & sweep.levels.values()]
    return FigureSpec(
        f"{context.metric_title} versus noise level",
        context.build_caption(
            "Markers show means over folds.",
            *dict.fromkeys(_NOISE_DEFINITIONS[sweep.noise] for sweep in sweeps),
            *context.score_notes,
        ),
        [Panel((sweep.base,), partial(draw_panel, sweep)) for sweep in sweeps],
        requirement="complete results on a dataset with a list of label_noise or feature_noise",
        n_columns=choose_column_count(len(sweeps)),
        panel_height_inches=2.2,
        y_label=context.metric_label,
    )


def build_sparsity_figure(context: FigureContext) -> FigureSpec:
    series = get_series_names(context, context.view.models)
    times = ("fit_seconds", "predict_seconds")

    def draw_panel(cells: list[CellSummary], quantity: str, ax: Axes) -> None:
        get_y = make_mean_getter(quantity, 1 if quantity in times else context.score_scale)
        draw_series(ax, cells, series, make_mean_getter("share_kept", 100), get_y)
        ax.set_ylabel(format_label(context.view.get_heading(quantity)))
        set_log_scale(ax, "x")
        if quantity in times:
            set_time_scale(ax, "y")

    panels = [
        Panel((dataset,), partial(draw_panel, plottable, quantity))
        for dataset, cells in context.iter_dataset_cells()
        # A log scale needs positive values.
        if (plottable := [cell for cell in cells if all(map(cell.mean, ("share_kept", *times)))])
        for quantity in (context.metric, *times)
    ]
    return FigureSpec(
        f"{context.metric_title} and run time versus retained fraction",
        context.build_caption(
            "The retained fraction is the number of rows or centers used for prediction divided "
            "by the number of training rows.",
            "Each line is one model series; fractions and times are on log scales.",
            *context.score_notes,
            *context.get_time_notes(*times),
        ),
        panels,
        requirement="complete results of a model that retains training rows or centers",
        x_label="Retained fraction (%)",
        warning=context.time_warning,
    )


def build_scaling_figure(context: FigureContext) -> FigureSpec:
    # Datasets from one generator share a panel, as do all user files, whose `name` is None.
    cells_by_source: dict[str | None, list[CellSummary]] = {}
    for dataset, cells in context.iter_dataset_cells(require_score=False):
        timed_cells = [cell for cell in cells if cell.mean("fit_seconds")]
        cells_by_source.setdefault(context.view.datasets[dataset].name, []).extend(timed_cells)
    series = {model: context.view.get_model_title(model) for model in context.models}

    def draw_panel(cells: list[CellSummary], ax: Axes) -> None:
        ax.grid(color="0.9", linewidth=0.6)
        draw_series(ax, cells, series, make_mean_getter("n_train"), make_mean_getter("fit_seconds"))
        set_log_scale(ax, "x")
        set_time_scale(ax, "y")

    return FigureSpec(
        "Training time versus training set size",
        context.build_caption(
            "Both axes are logarithmic, so linear scaling corresponds to a slope of 1.",
            "The number of centers at each point is listed in the table of model sizes.",
            *context.get_time_notes("fit_seconds"),
        ),
        [
            Panel((source,) if source else (), partial(draw_panel, cells))
            for source, cells in cells_by_source.items()
            if len({cell.mean("n_train") for cell in cells}) > 1
        ],
        requirement="complete results on at least 2 sizes of one generator or dataset",
        n_columns=1,
        panel_height_inches=3.6,
        x_label="Training rows",
        y_label=get_quantity_title("fit_seconds"),
        warning=context.time_warning,
    )
