"""Tables of test results: scores, confusion matrices, and the reasons for missing scores."""

import re
from dataclasses import replace

import numpy as np
from anyascii import anyascii

from lssvm_bench.formatting import MAX_LISTED_NAMES, format_list
from lssvm_bench.metrics import compute_confusion_matrix
from lssvm_bench.report.cells import format_comparison_row, make_mean_cell
from lssvm_bench.report.statistics.components import make_footer_rows
from lssvm_bench.report.summary import CellSummary
from lssvm_bench.report.table import Cell, Column, ColumnSpecs, Number, RowSpec, Table
from lssvm_bench.report.tables.notes import iter_score_notes
from lssvm_bench.report.tables.parameters import find_modal_parameters, iter_gamma_notes
from lssvm_bench.report.view import ResultRow, RunView, get_protocol_marks

#: A larger confusion matrix would fill pages, mostly with zeros.
_MAX_CONFUSION_CLASSES = 30


def build_score_tables(view: RunView) -> list[Table]:
    """Build one table per metric, with a row per dataset and protocol."""
    return [_build_score_table(view, metric, is_detailed=False) for metric in view.run.metrics]


def build_detailed_score_tables(view: RunView) -> list[Table]:
    """Build the score tables with the training time and hyperparameters below each score."""
    tables = []
    for metric in view.run.metrics:
        table = _build_score_table(view, metric, is_detailed=True)
        notes = (
            "Below each score: mean training time and most frequently selected hyperparameters.",
            *iter_gamma_notes(view),
            *table.notes,
            *view.machine_notes,
        )
        title = f"{table.title}, training time and hyperparameters"
        tables.append(replace(table, name=f"{metric}-detailed", title=title, notes=notes))
    return tables


def _build_score_table(view: RunView, metric: str, is_detailed: bool) -> Table:
    rows = []
    for row in view.iter_rows(view.models):
        cells = format_comparison_row(row.summaries, metric)
        if is_detailed:
            cells = [_add_details(view, *pair) for pair in zip(cells, row.summaries, strict=True)]
        rows.append([*row.key_cells, *cells])
        if any(summary and summary.get_values(f"train_{metric}") for summary in row.summaries):
            keys = [row.key_cells[0], replace(row.key_cells[1], content="training rows")]
            rows.append([*keys, *format_comparison_row(row.summaries, f"train_{metric}")])
    footer, notes = [], _list_notes(view, metric, rows)
    for protocol in view.run.protocols:
        footer_rows, exclusion_notes = make_footer_rows(view, metric, protocol)
        footer += [[*view.make_key_cells(name, protocol), *c] for name, c in footer_rows.items()]
        notes += exclusion_notes
    columns = [*view.key_titles, *view.get_model_titles(view.models)]
    title = view.get_heading(metric)
    return Table(metric, title, columns, rows, dict.fromkeys(notes), footer, len(view.key_titles))


def _list_notes(view: RunView, metric: str, rows: list[list[Cell]]) -> list[str]:
    notes = list(iter_score_notes(view, metric))
    if any(cell.bold for row in rows for cell in row):
        notes.append("The best result in each row is shown in bold.")
    return notes


def _add_details(view: RunView, cell: Cell, summary: CellSummary | None) -> Cell:
    if summary is None or not summary.get_values("fit_seconds"):
        return cell
    time_cell = make_mean_cell(summary, "fit_seconds")
    lines = [cell.detail, f"{time_cell.text} s", find_modal_parameters(view, summary)[0]]
    marks = tuple(dict.fromkeys(cell.marks + time_cell.marks))
    return replace(cell, marks=marks, detail="\n".join(filter(None, lines)))


def build_noise_tables(view: RunView) -> list[Table]:
    """Build one table per noise type and metric, with a row per dataset and noise level."""
    tables = []
    for noise_type in dict.fromkeys(sweep.noise for sweep in view.sweeps):
        # Restrict the view so that the notes describe only the swept datasets.
        datasets = [dataset for dataset in view.run.datasets if dataset.swept == noise_type]
        swept_view = RunView(replace(view.run, datasets=datasets))
        tables += [_build_noise_table(swept_view, metric) for metric in view.run.metrics]
    return tables


def _build_noise_table(view: RunView, metric: str) -> Table:
    sweeps, noise_type = view.sweeps, view.sweeps[0].noise

    def make_key_cells(name: str, protocol: str, level: float) -> list[Cell]:
        text = f"{100 * level:g}%" if noise_type == "label_noise" else f"{level:g}"
        return [*view.make_key_cells(name, protocol), Cell(text)]

    rows = [
        [*make_key_cells(sweep.base, protocol, level), *format_comparison_row(summaries, metric)]
        for sweep in sweeps
        for protocol in view.run.protocols
        for level, dataset in sweep.levels.items()
        if any(summaries := view.get_summaries(dataset, protocol, view.models))
    ]
    footers: dict[str, list[list[Cell]]] = {}
    notes = _list_notes(view, metric, rows)
    for protocol in view.run.protocols:
        for level in sorted({*sweep.levels for sweep in sweeps}):
            datasets = [sweep.levels[level] for sweep in sweeps if level in sweep.levels]
            footer_rows, exclusion_notes = make_footer_rows(view, metric, protocol, datasets)
            for name, cells in footer_rows.items():
                footers.setdefault(name, []).append(make_key_cells(name, protocol, level) + cells)
            notes += exclusion_notes
    if footers:
        notes.append("Means and ranks are over the datasets evaluated at each noise level.")
    keys: ColumnSpecs = [*view.key_titles, Column("Noise")]
    return Table(
        f"{noise_type.replace('_', '-')}-{metric}",
        f"{view.get_heading(metric)} by level of {sweeps[0].title.lower()}",
        [*keys, *view.get_model_titles(view.models)],
        rows,
        dict.fromkeys(notes),
        [*group for group in footers.values()],
        len(keys),
    )


def build_problem_tables(view: RunView) -> list[Table]:
    """List the incomplete cells: one row per model and reason, with the affected datasets."""
    datasets_by_problem: dict[tuple[str, str, str], list[str]] = {}
    for _, summary in view.iter_cells():
        if not summary.is_complete:
            problem = summary.protocol, summary.model, f"{summary.status}: {summary.status_message}"
            datasets_by_problem.setdefault(problem, []).append(summary.dataset)
    rows = []
    for (protocol, model, reason), datasets in datasets_by_problem.items():
        key_cells = view.make_key_cells(format_list(datasets, MAX_LISTED_NAMES), protocol)
        rows.append([*key_cells, Cell(view.get_model_title(model)), Cell(reason)])
    keys, title = [*view.key_titles, "Model"], "Incomplete results"
    columns: ColumnSpecs = [*keys, Column("Reason", "left")]
    table = Table("problems", title, columns, rows, key_column_count=len(keys), in_manuscript=False)
    return [table] if rows else []


def sum_confusion_matrices(view: RunView, summary: CellSummary) -> np.ndarray:
    """Sum the counts over the folds; return shape (true classes, predicted classes)."""
    n_classes = len(view.datasets[summary.dataset].classes)
    folds = map(view.run.arrays, summary.ok_records)
    matrices = [compute_confusion_matrix(f["labels"], f["predictions"], n_classes) for f in folds]
    return np.sum(matrices, axis=0)


def build_confusion_tables(view: RunView) -> list[Table]:
    """Build one table per dataset and protocol, with the models' matrices stacked vertically."""
    tables: dict[str, Table] = {}
    for row in view.iter_rows(view.models):
        scope = row.dataset if len(view.run.protocols) == 1 else f"{row.dataset}, {row.protocol}"
        # Lowercase names cannot collide on a case-insensitive file system.
        name = "-".join(["confusion", *re.findall(r"[a-z0-9]+", anyascii(scope).lower())])[:80]
        while name in tables:
            name += f"-{len(tables) + 1}"
        tables[name] = _build_confusion_table(view, row, name, f"Confusion matrices: {scope}")
    return list(tables.values())


def _build_confusion_table(view: RunView, row: ResultRow, name: str, title: str) -> Table:
    classes = list(view.datasets[row.dataset].classes)
    if len(classes) > _MAX_CONFUSION_CLASSES:
        hint = f"This table requires at most {_MAX_CONFUSION_CLASSES} classes; got {len(classes)}."
        return Table(name, title, hints=[hint])
    rows: list[RowSpec] = []
    incomplete_models = []
    for summary in filter(None, row.summaries):
        model = Cell(view.get_model_title(summary.model), marks=get_protocol_marks(row.protocol))
        if summary.is_complete:
            for label, counts in zip(classes, sum_confusion_matrices(view, summary), strict=True):
                rows.append([model, label, *map(Number.from_value, counts)])
        else:
            incomplete_models.append(model.text)
    notes = ["Counts are summed over all splits; a row is counted once for each test set it is in."]
    if incomplete_models:
        notes.append(f"Excluded because of incomplete results: {format_list(incomplete_models)}.")
    columns: ColumnSpecs = ["Model", "True class"]
    columns += [Column(label, group="Predicted class") for label in classes]
    return Table(name, title, columns, rows, notes, key_column_count=2)
