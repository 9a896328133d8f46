"""Figures that compare models: score versus time, per-fold scores and average ranks."""

from functools import partial
from statistics import fmean

import numpy as np
lazy from matplotlib.axes import Axes

from lssvm_bench.formatting import lowercase_title
from lssvm_bench.report.figures.context import FigureContext
from lssvm_bench.report.figures.layout import FigureSpec, Panel, choose_column_count
from lssvm_bench.report.figures.style import set_time_scale
from lssvm_bench.report.statistics import ranking
from lssvm_bench.report.statistics.significance import ALPHA, find_cliques
from lssvm_bench.report.summary import CellSummary

#: The vertical distance between the clique bars of a critical difference diagram.
_BAR_SPACING_INCHES = 0.09


def build_score_time_figure(context: FigureContext) -> FigureSpec:
    def draw_panel(cells: list[CellSummary], ax: Axes) -> None:
        ax.margins(0.1)
        times = np.array([cell.mean("fit_seconds") for cell in cells])
        scores = context.score_scale * np.array([cell.mean(context.metric) for cell in cells])
        stds = context.score_scale * np.array([cell.std(context.metric) or 0 for cell in cells])
        ax.vlines(times, scores - stds, scores + stds, color="0.7", linewidth=0.7)
        for cell, time, score in zip(cells, times, scores, strict=True):
            ax.plot(time, score, **context.get_model_style(cell.model, linestyle="none"))
        set_time_scale(ax, "x")

    panels = [
        Panel((dataset,), partial(draw_panel, timed_cells))
        for dataset, cells in context.iter_dataset_cells()
        if (timed_cells := [cell for cell in cells if cell.mean("fit_seconds")])
    ]
    return FigureSpec(
        f"{context.metric_title} versus training time",
        context.build_caption(
            "Markers show means over folds; with two or more folds, error bars show ±1 standard "
            "deviation.",
            "Training time (log scale) is that of a single fit with the selected hyperparameters.",
            *context.score_notes,
            *context.get_time_notes("fit_seconds"),
        ),
        panels,
        requirement="a complete result with a training time",
        n_columns=choose_column_count(len(panels)),
        x_label="Training time (s)",
        y_label=context.metric_label,
        warning=context.time_warning,
    )


def build_spread_figure(context: FigureContext) -> FigureSpec:
    rows = [
        (dataset, cells)
        for dataset, cells in context.iter_dataset_cells()
        if any(cell.n_expected_folds > 1 for cell in cells)
    ]
    plotted_models = {cell.model for _, cells in rows for cell in cells}
    models = [model for model in context.models if model in plotted_models]
    labels = [context.format_model_label(model, 32 if len(rows) > 1 else 20) for model in models]

    def draw_panel(cells: list[CellSummary], ax: Axes) -> None:
        scores = [context.score_scale * np.array(cell.get_values(context.metric)) for cell in cells]
        y = np.array([models.index(cell.model) for cell in cells])
        # Offset the folds vertically, so that equal scores do not overlap.
        fold_y = [y[i] + np.linspace(-0.25, 0.25, len(values)) for i, values in enumerate(scores)]
        ax.hlines(y, list(map(min, scores)), list(map(max, scores)), "0.8", linewidth=0.7)
        ax.plot(np.hstack(scores), np.hstack(fold_y), ".", color="#2E8BC4", markersize=3.5)
        ax.vlines(list(map(fmean, scores)), y - 0.38, y + 0.38, "black", linewidth=1.4, zorder=3)
        ax.set(ylim=(len(models) - 0.4, -0.6), yticks=[])
        if (subplot := ax.get_subplotspec()) and subplot.is_first_col():
            ax.set_yticks(range(len(models)), labels)

    n_label_lines = max((label.count("\n") + 1 for label in labels), default=1)
    row_height = max(0.13 * n_label_lines, min(0.3, 1.2 / max(len(models), 1)))
    return FigureSpec(
        "Distribution of scores across folds",
        context.build_caption(
            "Each dot is the score on one fold or split; the black bar marks the mean.",
            *context.score_notes,
        ),
        [Panel((dataset,), partial(draw_panel, cells)) for dataset, cells in rows],
        requirement="a complete result with at least 2 folds or splits",
        n_columns=choose_column_count(len(rows)),
        panel_height_inches=0.55 + len(models) * row_height,
        x_label=context.metric_label,
    )


def build_rank_figure(context: FigureContext) -> FigureSpec:
    title = "Critical difference diagram"
    requirement = (
        f"at least {ranking.MIN_FRIEDMAN_MODELS} models with complete results on the same "
        f"{ranking.MIN_FRIEDMAN_DATASETS} or more datasets, not tied on all of them"
    )
    scores = ranking.select_ranking_scores(context.view, context.metric, context.protocol)
    if scores is None or (friedman := scores.friedman) is None:
        return FigureSpec(title, "", [], requirement)
    ranks, critical_difference = scores.average_ranks, scores.critical_difference
    n_models = len(ranks)
    if friedman.f_p_value < ALPHA:
        cliques = find_cliques(ranks, critical_difference)
        outcome = "Models connected by a thick bar do not differ significantly (Nemenyi test, {})."
    else:
        cliques = [list(range(n_models))]
        outcome = "The Friedman test is not significant ({}), so one bar connects all models."
    labels = [context.format_model_label(model) for model in scores.models]
    # y is measured in inches, downward from the rank axis.
    bars_height = _BAR_SPACING_INCHES * (len(cliques) + 1)
    label_height = 0.08 + 0.13 * max(label.count("\n") + 1 for label in labels)
    n_left = (n_models + 1) // 2
    height = bars_height + label_height * n_left

    def draw_panel(ax: Axes) -> None:
        left, right = 1 - 0.03 * n_models, 1.03 * n_models
        ax.set(xlim=(left, right), ylim=(height, -0.5), yticks=[])
        ax.set_xticks(range(1, n_models + 1, 1 + n_models // 15))
        ax.spines[["left", "bottom"]].set_visible(False)
        ax.spines["top"].set(visible=True, position=("data", 0), bounds=(1, n_models))
        ax.xaxis.tick_top()
        ax.plot([1, 1 + critical_difference], [-0.32, -0.32], "k|-", clip_on=False)
        ax.text(1, -0.39, f"CD = {critical_difference:.2f}")
        annotate = partial(
            ax.annotate, textcoords="offset points", va="center", annotation_clip=False
        )
        for position, index in enumerate(np.argsort(ranks, kind="stable")):
            x, direction, align = (left, -1, "right") if position < n_left else (right, 1, "left")
            y = bars_height + label_height * (0.5 + min(position, n_models - 1 - position))
            ax.plot([ranks[index], ranks[index], x], [0, y, y], color="0.35", linewidth=0.7)
            annotate(f"{ranks[index]:.2f}", (x, y), (3 * direction, 0), ha=align)
            annotate(labels[index], (x, y), (30 * direction, 0), ha=align)
        for level, clique in enumerate(cliques, start=1):
            ends = [ranks[clique].min() - 0.005 * n_models, ranks[clique].max() + 0.005 * n_models]
            ax.plot(ends, [_BAR_SPACING_INCHES * level] * 2, "k", lw=3, solid_capstyle="butt")

    pooling_note = "Variants of the same dataset are averaged and counted once."
    return FigureSpec(
        title,
        context.build_caption(
            f"Average ranks over {len(scores.datasets)} datasets; rank 1 is best.",
            pooling_note if scores.is_pooled else "",
            outcome.format(f"α = {ALPHA:g}"),
        ),
        [Panel((), draw_panel)],
        requirement,
        n_columns=1,
        panel_height_inches=height + 0.5,
        x_label=f"Average rank by {lowercase_title(context.metric_title)}",
    )
