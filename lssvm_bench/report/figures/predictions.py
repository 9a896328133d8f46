"""Figures of the stored predictions: ROC curves, confusion matrices and decision boundaries."""

from collections.abc import Mapping
from functools import partial

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.colors import to_rgb
lazy from scipy.stats import rankdata
lazy from sklearn.metrics import roc_curve

from lssvm_bench.report.figures.context import FigureContext
from lssvm_bench.report.figures.layout import FigureSpec, Panel, choose_column_count
from lssvm_bench.report.figures.style import format_label, get_line_style
from lssvm_bench.report.summary import CellSummary
from lssvm_bench.report.tables.scores import sum_confusion_matrices
from lssvm_bench.report.view import RunView

#: The false positive rates at which ROC curves are averaged.
_FPR_GRID = np.linspace(0, 1, 401)
#: The largest confusion matrices whose counts, and whose class names, fit in a panel.
_MAX_ANNOTATED_CLASSES, _MAX_LABELED_CLASSES = 10, 26
#: More points than this overplot a panel and enlarge its PDF.
_MAX_POINTS = 2000

#: The true positive rate at each value of `_FPR_GRID`, and the area under the curve.
type MeanRoc = tuple[np.ndarray, float]
type Arrays = Mapping[str, np.ndarray]


def _compute_fold_rocs(labels: np.ndarray, values: np.ndarray, positive: int) -> list[np.ndarray]:
    """Return (FPR, TPR), shape (2, n_points), of class `positive` or of each class one-vs-rest."""
    codes = np.unique(labels)
    if len(codes) < 2 or np.isnan(values).any():
        return []
    if values.ndim == 1:  # larger decision values favor class 1
        columns = {positive: values if positive == 1 else -values}
    else:
        columns = {code: values[:, code] for code in codes}
    # Ranks give the same curve, and are finite even for a class absent from the training set.
    return [np.array(roc_curve(labels == code, rankdata(v))[:2]) for code, v in columns.items()]


def _compute_mean_roc(view: RunView, cell: CellSummary, positive: int) -> MeanRoc | None:
    """Average over folds. Pooling them would mix decision values on different scales."""
    tprs, areas = [], []
    for arrays in map(view.run.arrays, cell.ok_records):
        if "decision_values" in arrays and (
            rocs := _compute_fold_rocs(arrays["labels"], arrays["decision_values"], positive)
        ):
            tprs.append(np.mean([np.interp(_FPR_GRID, fpr, tpr) for fpr, tpr in rocs], axis=0))
            areas.append(np.mean([np.trapezoid(tpr, fpr) for fpr, tpr in rocs]))
    return (np.mean(tprs, axis=0), float(np.mean(areas))) if areas else None


def build_roc_figure(context: FigureContext) -> FigureSpec:
    def draw_panel(rocs: dict[str, MeanRoc], ax: Axes) -> None:
        ax.plot([0, 1], [0, 1], color="0.75", linewidth=0.7)
        for model, (tpr, area) in rocs.items():
            label = f"{context.format_model_label(model, 20)} ({area:.4f})"
            style = context.get_model_style(model, label=label, markevery=0.2, markersize=3.5)
            ax.plot([0, *_FPR_GRID], [0, *tpr], **style)
        ax.set(xlim=(-0.02, 1), ylim=(0, 1.02))
        ax.legend(
            loc="lower right",
            title="Model (AUC)",
            title_fontsize=7,
            fontsize=7,
            handlelength=2.6,
            labelspacing=0.25,
        )

    view, panels, omitted_models = context.view, [], []
    for label, cells in context.iter_dataset_cells(require_score=False):
        classes = list(view.datasets[label].classes)
        code = view.datasets[label].class_info.positive_code
        positive = 1 if code is None else code
        rocs = {c.model: roc for c in cells if (roc := _compute_mean_roc(view, c, positive))}
        omitted_models += [cell.model for cell in cells if cell.model not in rocs]
        subtitle = "One-vs-rest macro average"
        if len(classes) == 2:
            subtitle = f"Positive class: {classes[positive]}"
        if rocs:
            panels.append(Panel((label, subtitle), partial(draw_panel, rocs)))
    omission_note = (
        f"At least one curve is omitted for {view.join_model_titles(omitted_models)}: a curve "
        "requires decision values and a test fold with at least two classes."
    )
    return FigureSpec(
        "ROC curves",
        context.build_caption(
            "Each curve is the true positive rate averaged over the test folds that contain at "
            "least two classes; the legend gives the mean area under the curve (AUC).",
            omission_note if omitted_models else "",
        ),
        panels,
        requirement="a complete result with decision values",
        n_columns=2,
        panel_height_inches=max(2.8, 1.2 + 0.15 * len(context.models)),
        x_label="False positive rate",
        y_label="True positive rate",
    )


def build_confusion_figure(context: FigureContext) -> FigureSpec:
    view, rows = context.view, dict(context.iter_dataset_cells(require_score=False))
    max_classes = max((len(view.datasets[dataset].classes) for dataset in rows), default=2)
    max_columns = 4 if max_classes <= 3 else 3 if max_classes <= 5 else 2
    return FigureSpec(
        "Confusion matrices",
        context.build_caption(
            "Counts of test rows, summed over all folds and repeats.",
            "Shading shows each count as a fraction of its true class.",
        ),
        [
            Panel((dataset, view.get_model_title(cell.model)), partial(_draw_matrix, view, cell))
            for dataset, cells in rows.items()
            for cell in cells
        ],
        requirement="a complete result",
        n_columns=choose_column_count(max(map(len, rows.values()), default=1), max_columns),
        panel_height_inches=6.6 / max_columns,
        x_label="Predicted class",
        y_label="True class",
    )


def _draw_matrix(view: RunView, cell: CellSummary, ax: Axes) -> None:
    classes, counts = view.datasets[cell.dataset].classes, sum_confusion_matrices(view, cell)
    n_classes = len(classes)
    fractions = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    edges = np.arange(n_classes + 1) - 0.5
    ax.pcolormesh(edges, edges, fractions, cmap="Blues", vmin=0, vmax=1)
    ax.invert_yaxis()
    ax.spines[:].set_visible(True)
    labels = [format_label(name, 10) for name in classes if n_classes <= _MAX_LABELED_CLASSES]
    needs_rotation = n_classes * max(map(len, labels), default=0) > 16 * (1 + n_classes // 6)
    ax.set_xticks(range(len(labels)), labels, rotation=90 if needs_rotation else 0)
    ax.set_yticks(range(len(labels)), labels)
    ax.tick_params(length=0)
    if n_classes <= _MAX_ANNOTATED_CLASSES:
        for (true, predicted), count in np.ndenumerate(counts):
            color = "white" if fractions[true, predicted] > 0.55 else "black"
            ax.text(predicted, true, f"{count:,}", color=color, size=7, ha="center", va="center")


def load_first_fold_arrays(
    context: FigureContext, cells: list[CellSummary], *names: str
) -> list[tuple[CellSummary, Arrays]]:
    """Return (cell, arrays of its first fold) for the cells that stored every array in `names`."""
    pairs = ((cell, context.view.run.arrays(cell.ok_records[0])) for cell in cells)
    return [(cell, arrays) for cell, arrays in pairs if all(name in arrays for name in names)]


def subsample_indices(count: int) -> np.ndarray:
    """Return at most `_MAX_POINTS` evenly spaced indices in `range(count)`."""
    return np.linspace(0, count - 1, min(count, _MAX_POINTS)).round().astype(int)


def build_decision_region_figure(context: FigureContext) -> FigureSpec:
    return build_boundary_figure(
        context,
        "Decision boundaries",
        "Markers show the training rows of the first fold; shading shows the predicted class.",
        "a complete result on a dataset with 2 numeric features",
        show_support=False,
    )


def build_boundary_figure(
    context: FigureContext, title: str, caption: str, requirement: str, show_support: bool
) -> FigureSpec:
    """Plot each cell's first fold. `show_support` highlights retained rows instead of regions."""
    names = ["mesh_predictions", "support_rows"] if show_support else ["mesh_predictions"]
    rows = [
        load_first_fold_arrays(context, cells, *names)
        for dataset, cells in context.iter_dataset_cells()
        if context.view.datasets[dataset].features == 2
    ]
    fits = [*row for row in rows]
    panels = []
    for cell, arrays in fits:
        heading = [cell.dataset, context.view.get_model_title(cell.model)]
        if show_support:
            n_support, n_train = len(arrays["support_rows"]), len(arrays["train_rows"])
            heading.append(f"{n_support:,} of {n_train:,} retained")
        classes = list(context.view.datasets[cell.dataset].classes)
        panels.append(Panel(tuple(heading), partial(_draw_boundary, arrays, classes, show_support)))
    if any(len(arrays["train_rows"]) > _MAX_POINTS for _, arrays in fits):
        caption += f" Each panel shows at most {_MAX_POINTS:,} rows."
    n_columns = choose_column_count(max(map(len, rows), default=1), 3 if show_support else 5)
    height = min(2.8, 6.2 / n_columns)
    return FigureSpec(title, context.build_caption(caption), panels, requirement, n_columns, height)


def _draw_boundary(arrays: Arrays, classes: list[str], show_support: bool, ax: Axes) -> None:
    sample = subsample_indices(len(arrays["train_rows"]))
    points, labels = arrays["train_points"][sample], arrays["train_labels"][sample]
    x, y = arrays["mesh_x"], arrays["mesh_y"]
    for code, name in enumerate(classes):
        style = get_line_style(code, linestyle="none", markeredgewidth=0.5)
        region = (arrays["mesh_predictions"] == code).astype(float)
        if region.any() and not show_support:
            # Alternate the opacity, so that consecutive classes also differ in grayscale.
            color = (*to_rgb(style["color"]), 0.06 if code % 2 else 0.25)
            ax.contourf(x, y, region, [0.5, 1.5], colors=[color])
        if code > 0 and region.any() and not region.all():
            ax.contour(x, y, region, [0.5], colors="black", linewidths=0.8, zorder=4)
        if code % 2:
            style["markerfacecolor"] = "white"
        mask = labels == code
        if show_support:
            is_support = np.isin(arrays["train_rows"][sample], arrays["support_rows"])
            gray = get_line_style(code, linestyle="none", color="0.65", markersize=1.6, zorder=1)
            ax.plot(*points[mask & ~is_support].T, **gray)
            mask &= is_support
        size = 4 if show_support else 2.4
        ax.plot(*points[mask].T, **style, markersize=size, label=format_label(f"Class {name}"))
    ax.set(xlim=x[[0, -1]], ylim=y[[0, -1]], xticks=[], yticks=[])
    ax.spines[:].set_visible(True)
