"""Ding and Hua (2014), projection twin SVMs: test score by number of projection axes."""

from functools import partial

lazy from matplotlib.axes import Axes

from lssvm_bench.experiment.record import ModelInfo
from lssvm_bench.report.cells import format_comparison_row
from lssvm_bench.report.figures.context import FigureContext
from lssvm_bench.report.figures.curves import draw_series, get_series_names, make_mean_getter
from lssvm_bench.report.figures.layout import FigureSpec, Panel, choose_column_count
from lssvm_bench.report.summary import CellSummary
from lssvm_bench.report.table import Cell, Column, ColumnSpecs, Table
from lssvm_bench.report.tables.costs import group_by_series
from lssvm_bench.report.tables.notes import iter_score_notes
from lssvm_bench.report.view import RunView

_TUNING_NOTE = "The other hyperparameters are selected separately for each number of axes."


def build_axes_tables(view: RunView) -> list[Table]:
    """Tabulate the first metric by `n_axes`, for the models that fix that parameter."""
    metric = view.run.metrics[0]
    title = f"{view.get_heading(metric)} by number of axes"
    models = [model for model in view.models if "n_axes" in model.params]
    if not models:
        return [Table("axes", title, hints=["This table requires a model with n_axes in params."])]
    axis_counts = sorted({model.params["n_axes"] for model in models})
    series: list[tuple[str, list[ModelInfo]]] = []
    for name, members in group_by_series(view, models).items():
        if len({model.params["n_axes"] for model in members}) == len(members):
            series.append((name, members))
        else:  # two models would share a cell, so each gets a separate row
            series += [(view.get_model_title(model.label), [model]) for model in members]
    rows = []
    for row in view.iter_rows(models):
        for name, members in series:
            summaries = view.get_summaries(row.dataset, row.protocol, members)
            by_count = {m.params["n_axes"]: s for m, s in zip(members, summaries, strict=True)}
            if any(summaries):
                cells = format_comparison_row([by_count.get(n) for n in axis_counts], metric)
                rows.append([*row.key_cells, Cell(name), *cells])
    keys = [*view.key_titles, "Model"]
    columns: ColumnSpecs = [*keys, *(Column(str(n), group="Axes per class") for n in axis_counts)]
    notes = [*iter_score_notes(view, metric), _TUNING_NOTE]
    return [Table("axes", title, columns, rows, notes, key_column_count=len(keys))]


def build_axes_chart(context: FigureContext) -> FigureSpec:
    models = [model for model in context.models.values() if "n_axes" in model.params]
    series_names = get_series_names(context, models)
    get_score = make_mean_getter(context.metric, context.score_scale)

    def get_axis_count(summary: CellSummary) -> int:
        return context.models[summary.model].params["n_axes"]

    def draw_panel(summaries: list[CellSummary], ax: Axes) -> None:
        draw_series(ax, summaries, series_names, get_axis_count, get_score)
        ax.locator_params("x", integer=True, min_n_ticks=1, nbins=6)

    panels = [
        Panel((dataset,), partial(draw_panel, summaries))
        for dataset, summaries in context.iter_dataset_cells(models)
    ]
    return FigureSpec(
        f"{context.metric_title} by number of axes",
        context.build_caption(f"One line per series. {_TUNING_NOTE}", *context.score_notes),
        panels,
        requirement="complete models that fix n_axes in their params",
        n_columns=choose_column_count(len(panels)),
        x_label="Axes per class",
        y_label=context.metric_label,
    )
