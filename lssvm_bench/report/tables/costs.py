"""Tables of computational cost: times, model sizes, and their trade-off with the test score."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import linear_regression

from lssvm_bench.experiment.record import ModelInfo
from lssvm_bench.formatting import MAX_LISTED_NAMES
from lssvm_bench.report.cells import (
    MISSING_CELL,
    format_comparison_row,
    get_quantity_title,
    get_reliable_time,
    make_mean_cell,
    make_number,
    make_size_cell,
)
from lssvm_bench.report.statistics.components import iter_exclusion_notes
from lssvm_bench.report.statistics.ranking import get_control_model, select_ranking_scores
from lssvm_bench.report.summary import CellSummary
from lssvm_bench.report.table import CPU_CONTENTION, Cell, Column, ColumnSpecs, Number, Table
from lssvm_bench.report.tables.notes import (
    format_list_note,
    iter_score_notes,
    iter_subsample_notes,
    iter_time_notes,
)
from lssvm_bench.report.view import RunView

_TRAINING_TIME_NOTE = (
    "Mean time of one fit with the selected hyperparameters, including the selection of rows or "
    "centers and excluding the hyperparameter search."
)
_COST_COLUMNS = {
    "n_train": Column("Training", group="Rows", csv_header="Rows: Trained"),
    "n_searched": Column("Search", group="Rows", csv_header="Rows: Searched"),
    "n_support": Column("Retained", group="Rows", csv_header="Rows: Kept"),
    "n_centers": Column("Centers", csv_header="Centres"),
    "search_seconds": Column("Search", group="Time (s)"),
    "fit_seconds": Column("Fit", group="Time (s)"),
    "select_seconds": Column("Select", group="Time (s)"),
    "predict_seconds": Column("Predict", group="Time (s)"),
}


def _build_model_table(
    view: RunView,
    models: list[ModelInfo],
    name: str,
    quantity: str,
    notes: list[str],
    size_titles: Mapping[str, str] = frozendict(n_train="Rows"),
) -> Table:
    """Tabulate `fit_seconds` or `reduction` with one column per model, after the shared sizes."""
    rows = []
    for row in view.iter_rows(models):
        if quantity == "reduction":
            cells = list(map(_make_reduction_cell, row.summaries))
        else:
            cells = format_comparison_row(row.summaries, quantity)
        sizes = (make_size_cell(row.summaries, size) for size in size_titles)
        rows.append([*row.key_cells, *sizes, *cells])
    keys: ColumnSpecs = [*view.key_titles, *map(Column, size_titles.values())]
    title, columns = get_quantity_title(quantity), [*keys, *view.get_model_titles(models)]
    return Table(name, title, columns, rows, notes, key_column_count=len(keys))


def _make_reduction_cell(summary: CellSummary | None) -> Cell:
    cell = make_mean_cell(summary, "reduction")
    if summary and summary.mean("n_support") is not None:
        return replace(cell, detail=f"{make_mean_cell(summary, 'n_support').text} retained")
    return cell


def build_training_time_tables(view: RunView) -> list[Table]:
    models = [model for model in view.models if not model.external]
    solvers: dict[str, set[str]] = {}
    for summary in view.cells.values():
        solvers.setdefault(view.get_model_title(summary.model), set()).update(summary.solvers)
    notes = [_TRAINING_TIME_NOTE, *iter_time_notes(view), *iter_subsample_notes(view)]
    # Times from different solvers do not follow one scaling law.
    notes += format_list_note(
        "More than one solver was used for {}.",
        (f"{m} ({', '.join(sorted(names))})" for m, names in solvers.items() if len(names) > 1),
    )
    table = _build_model_table(view, models, "training-time", "fit_seconds", notes)
    return [table] if table.rows else []


def build_reduction_tables(view: RunView) -> list[Table]:
    """Tabulate the reduction ratio of the models that retain a subset of their training rows."""
    sparse_labels = {s.model for s in view.cells.values() if any(s.get_values("reduction"))}
    models = [model for model in view.models if model.label in sparse_labels]
    notes = ["Percentage of the training rows that are not required for prediction."]
    return [_build_model_table(view, models, "rows-kept", "reduction", notes)] if models else []


def build_cost_tables(view: RunView) -> list[Table]:
    """Tabulate the sizes, times and solvers of every cell except external predictions."""
    trained = [(keys, s) for keys, s in view.iter_cells() if s.ok_records and not s.is_external]
    rows = [[*keys, *(make_mean_cell(s, q) for q in _COST_COLUMNS)] for keys, s in trained]
    keys = [*view.key_titles, "Model"]
    columns: ColumnSpecs = [*keys, *_COST_COLUMNS.values()]
    if any(summary.solvers for _, summary in trained):
        columns.append(Column("Solver", "left", csv_header="Route"))
        for row, (_, summary) in zip(rows, trained, strict=True):
            row.append(Cell(", ".join(summary.solvers)) if summary.solvers else MISSING_CELL)
    fallback_reasons = {
        f"{view.get_model_title(summary.model)} on {summary.dataset}": summary.fast_path_note
        for _, summary in trained
        if summary.fast_path_note
    }
    notes = [
        "Select is the part of the fit time spent selecting rows or centers.",
        *view.machine_notes,
        *format_list_note("The search ran without its fast path for {}.", fallback_reasons),
    ]
    hints = [f"{name}: {reason}" for name, reason in fallback_reasons.items()][:MAX_LISTED_NAMES]
    title = "Model sizes and computation times"
    table = Table("costs", title, columns, rows, notes, key_column_count=len(keys), hints=hints)
    return [table] if rows else []


def build_total_cost_tables(view: RunView) -> list[Table]:
    """Sum the costs of each model over the shared datasets, under the first protocol."""
    protocol, title = view.run.protocols[0], "Total computational cost over all datasets"
    matrix = select_ranking_scores(view, view.run.metrics[0], protocol)
    if matrix is None:
        hint = "This table requires at least 2 models with results on at least 2 datasets."
        return [Table("total-costs", title, hints=[hint])]
    by_model = {m: [view.cells[d, m, protocol] for d in matrix.labels] for m in matrix.models}
    reference = control if (control := get_control_model(view)) in by_model else matrix.models[0]
    phases = {"search_seconds": "Search", "fit_seconds": "Fit", "predict_seconds": "Predict"}
    rows = []
    for model, summaries in by_model.items():
        row = [Cell(view.get_model_title(model))]
        for quantity in ("n_candidates", "share_kept"):
            mean = _sum_means(summaries, quantity) / len(summaries)
            row.append(Cell(make_number(quantity, mean)) if mean else MISSING_CELL)
        marks = (CPU_CONTENTION,) if any(s.has_cpu_contention for s in summaries) else ()
        for quantity in phases:
            total, unit = _sum_means(summaries, quantity), _sum_means(by_model[reference], quantity)
            ratio = total / unit if unit else 0
            row.append(Cell(make_number(quantity, total), marks=marks) if total else MISSING_CELL)
            row.append(Cell(Number.from_value(ratio, ".2f")) if ratio else MISSING_CELL)
        rows.append(row)
    columns: ColumnSpecs = ["Model", "Candidates", Column("Retained (%)", csv_header="Kept (%)")]
    columns += [Column(name, group=phase) for phase in phases.values() for name in ("s", "ratio")]
    notes = [
        f"Times are per fold under the {protocol} protocol, summed over {len(matrix.labels)} "
        f"datasets. Ratios are relative to {view.get_model_title(reference)}.",
        "Retained is the number of rows or centers required for prediction, as a percentage of "
        "the training rows. Candidates and Retained are means over the datasets.",
        *iter_exclusion_notes(view, protocol, matrix),
        *view.machine_notes,
    ]
    return [Table("total-costs", title, columns, rows, notes)]


def _sum_means(summaries: list[CellSummary], quantity: str) -> float:
    """Sum the means of `quantity`; return 0 if any summary has none."""
    means = [mean for summary in summaries if (mean := summary.mean(quantity)) is not None]
    return sum(means) if len(means) == len(summaries) else 0


def group_by_series(view: RunView, models: Sequence[ModelInfo]) -> dict[str, list[ModelInfo]]:
    """Group `models` by series name. A model without a series is keyed by its title."""
    series: dict[str, list[ModelInfo]] = {}
    for model in models:
        series.setdefault(model.series or view.get_model_title(model.label), []).append(model)
    return series


def build_sparsity_tables(view: RunView) -> list[Table]:
    """Tabulate the first metric and the times by fraction of retained rows, for each series."""
    metric = view.run.metrics[0]
    columns = {
        "share_kept": Column("%", group="Retained", csv_header="Kept: %"),
        "n_support": Column("Rows", group="Retained", csv_header="Kept: Rows"),
        metric: Column(view.get_heading(metric)),
        "fit_seconds": Column("Fit", group="Time (s)"),
        "predict_seconds": Column("Predict", group="Time (s)"),
    }
    rows = []
    for row in view.iter_rows(view.models):
        for name, models in group_by_series(view, view.models).items():
            summaries = list(filter(None, view.get_summaries(row.dataset, row.protocol, models)))
            summaries.sort(key=lambda s: max(s.get_values("share_kept"), default=2))
            for summary in summaries:
                label = Cell(name if summary.ok_records else view.get_model_title(summary.model))
                rows.append([*row.key_cells, label, *(make_mean_cell(summary, q) for q in columns)])
    notes = [
        "Retained: the rows or centers required for prediction, as a percentage of the training "
        "rows and as a count.",
        *iter_score_notes(view, metric),
        *view.machine_notes,
    ]
    keys: ColumnSpecs = [*view.key_titles, "Model"]
    title = "Test score and computation time by fraction of training rows retained"
    return [Table("sparsity", title, [*keys, *columns.values()], rows, notes, (), len(keys))]


def build_scaling_tables(view: RunView) -> list[Table]:
    """Tabulate training time by training set size, separately for linear and other models."""
    models_by_kind: dict[str, list[ModelInfo]] = {"linear": [], "kernel": []}
    for model in view.models:
        is_linear = model.params.get("kernel") == "linear" or model.name == "linear-svm"
        if not model.external:
            models_by_kind["linear" if is_linear else "kernel"].append(model)
    return [_build_scaling_table(view, *item) for item in models_by_kind.items() if item[1]]


def _build_scaling_table(view: RunView, kind: str, models: list[ModelInfo]) -> Table:
    notes = [
        _TRAINING_TIME_NOTE,
        "The exponent is the log-log slope of time against training set size between the two "
        "largest sizes with a reliable time: 1 is linear, 3 is cubic.",
        *iter_time_notes(view),
    ]
    size_titles = {"n_train": "Train", "n_test": "Test"}
    table = _build_model_table(view, models, f"scaling-{kind}", "fit_seconds", notes, size_titles)
    columns = zip(*(row.summaries for row in view.iter_rows(models)), strict=True)
    keys = (Cell("Exponent"), *[Cell("")] * (table.key_column_count - 1))
    is_uniform = kind == "linear" or all("kernel" in model.params for model in models)
    title = f"{table.title} by training set size: {kind if is_uniform else 'other'} models"
    return replace(table, title=title, footer=((*keys, *map(_make_exponent_cell, columns)),))


def _make_exponent_cell(summaries: Sequence[CellSummary | None]) -> Cell:
    points = {
        math.log(n_train): math.log(seconds)
        for summary in filter(None, summaries)
        if (n_train := summary.mean("n_train")) and (seconds := get_reliable_time(summary))
    }
    if len(points) < 2:
        return MISSING_CELL
    log_sizes, log_times = zip(*sorted(points.items())[-2:], strict=True)
    return Cell(Number.from_value(linear_regression(log_sizes, log_times).slope, "z.2f"))
