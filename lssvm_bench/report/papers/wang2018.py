"""Wang, Liu and Ma (2018), sparse LS-SVMs: Tables 1 to 3 with the published values, and figures."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
lazy from matplotlib.axes import Axes

from lssvm_bench.experiment.protocols.registry import PROTOCOLS
from lssvm_bench.experiment.record import DatasetInfo, ModelInfo
from lssvm_bench.report.cells import (
    MISSING_CELL,
    format_comparison_row,
    make_mean_cell,
    make_size_cell,
)
from lssvm_bench.report.figures import predictions
from lssvm_bench.report.figures.context import FigureContext
from lssvm_bench.report.figures.layout import FigureSpec, Panel
from lssvm_bench.report.summary import CellSummary
from lssvm_bench.report.table import Cell, Column, ColumnSpecs, Number, RowSpec, Table
from lssvm_bench.report.tables import published
from lssvm_bench.report.tables.notes import iter_score_notes, iter_subsample_notes, iter_time_notes
from lssvm_bench.report.view import RunView, get_protocol_marks

_RESULT_COLUMN = Column("Result", "left", csv_header="Figure")


def build_tables(view: RunView) -> list[Table]:
    """Build the tables for the datasets with published values, or for all if none has any."""
    run = view.run
    datasets = [dataset for dataset in run.datasets if published.find_rows(run, dataset)]
    datasets = datasets or run.datasets
    # A model that runs on only some of the datasets is configured for a figure.
    evaluated = {(dataset, model) for dataset, model, _ in view.cells}
    models = [m for m in view.models if all((d.label, m.label) in evaluated for d in datasets)]
    # Optimistic protocols come first, since they are closest to the paper's.
    protocols = sorted(run.protocols, key=lambda name: not PROTOCOLS[name].optimistic)
    builder = _TableBuilder(view, datasets, models or view.models, protocols)
    return [
        builder.build_dataset_table(),
        builder.build_reduction_table(),
        builder.build_accuracy_table(),
        builder.build_time_table(),
    ]


@dataclass(frozen=True)
class _TableBuilder:
    view: RunView
    datasets: Sequence[DatasetInfo]
    models: Sequence[ModelInfo]
    protocols: Sequence[str]

    def get_published(self, dataset: DatasetInfo, model: ModelInfo | None, quantity: str) -> Cell:
        rows = published.find_rows(self.view.run, dataset, model)
        cells = [published.make_value_cell(row) for row in rows if row["quantity"] == quantity]
        if len(cells) > 1:
            return Cell(" / ".join(cell.text for cell in cells))
        return cells[0] if cells else MISSING_CELL

    def list_citations(self, quantity: str) -> list[str]:
        models = (None, *self.models)
        rows = (*published.find_rows(self.view.run, d, m) for d in self.datasets for m in models)
        citations = (published.format_citation(r) for r in rows if r["quantity"] == quantity)
        return [f"Published: {citation}" for citation in dict.fromkeys(citations)]

    def get_cost_summaries(self, dataset: DatasetInfo) -> list[CellSummary | None]:
        """Return the source of sizes and times: an unbiased protocol, if the run has one."""
        return self.view.get_summaries(dataset.label, self.protocols[-1], self.models)

    def build_dataset_table(self) -> Table:
        titles = {"n_classes": "Classes", "n_train": "Instances", "n_features": "Dimension"}
        columns: ColumnSpecs = [
            "Dataset",
            *(Column(t, group="Published", csv_header=f"Printed: {t}") for t in titles.values()),
            *(Column(title, group="Ours") for title in titles.values()),
            Column("Total rows", group="Ours", csv_header="Ours: Whole set"),
        ]
        rows: list[RowSpec] = [
            [
                dataset.label,
                *(self.get_published(dataset, None, quantity) for quantity in titles),
                Number.from_value(len(dataset.classes), "d"),
                make_size_cell(self.get_cost_summaries(dataset), "n_train"),
                make_size_cell(self.get_cost_summaries(dataset), "n_features"),
                Number.from_value(dataset.rows),
            ]
            for dataset in self.datasets
        ]
        notes = ["Instances is the number of training rows.", *self.list_citations("n_train")]
        return Table("wang-table-1", "Wang et al., Table 1: datasets", columns, rows, notes)

    def build_reduction_table(self) -> Table:
        groups = {"n_support": "Train'", "reduction": "Reduction (%)"}
        rows = []
        for dataset in self.datasets:
            summaries = self.get_cost_summaries(dataset)
            for model, summary in zip(self.models, summaries, strict=True):
                if summary and (not summary.ok_records or any(summary.get_values("reduction"))):
                    row = [Cell(dataset.label), make_size_cell(summaries, "n_train")]
                    row.append(Cell(self.view.get_model_title(model.label)))
                    for q in groups:
                        row += [self.get_published(dataset, model, q), make_mean_cell(summary, q)]
                    rows.append([*row, _make_cluster_cell(summary)])
        columns: ColumnSpecs = ["Dataset", Column("Train"), "Model"]
        for group in groups.values():
            columns.append(Column("Published", group=group, csv_header=f"{group}: Printed"))
            columns.append(Column("Ours", group=group))
        columns.append("Clusters by class")
        notes = [
            "Train' is the number of retained rows. It is determined by the settings near and far, "
            "so agreement with the published values is by construction and is not a reproduction.",
            *self.list_citations("n_support"),
        ]
        title = "Wang et al., Table 2: reduction of the training set"
        return Table("wang-table-2", title, columns, rows, notes, key_column_count=3)

    def build_accuracy_table(self) -> Table:
        rows: list[RowSpec] = []
        for dataset in self.datasets:
            values = [self.get_published(dataset, model, "accuracy") for model in self.models]
            n_test = self.get_published(dataset, None, "n_test")
            rows.append([dataset.label, "published", n_test, *values])
            for protocol in self.protocols:
                summaries = self.view.get_summaries(dataset.label, protocol, self.models)
                results = [(protocol, "n_test", "accuracy")]
                if PROTOCOLS[protocol].scores_training_rows:
                    results.insert(0, ("training rows", "n_train", "train_accuracy"))
                for name, size, metric in results:
                    name_cell = Cell(name, marks=get_protocol_marks(protocol))
                    keys = [Cell(dataset.label), name_cell, make_size_cell(summaries, size)]
                    rows.append([*keys, *format_comparison_row(summaries, metric)])
        columns: ColumnSpecs = ["Dataset", _RESULT_COLUMN, Column("Test")]
        columns += self.view.get_model_titles(self.models)
        notes = [*self.list_citations("accuracy"), *iter_score_notes(self.view, "accuracy")]
        title = "Wang et al., Table 3: classification accuracy (%)"
        return Table("wang-table-3-accuracy", title, columns, rows, notes, key_column_count=3)

    def build_time_table(self) -> Table:
        rows = []
        quantities = {"without clustering": "solve_seconds", "with clustering": "fit_seconds"}
        for dataset in self.datasets:
            summaries = self.get_cost_summaries(dataset)
            keys = [Cell(dataset.label), make_size_cell(summaries, "n_train")]
            values = [self.get_published(dataset, model, "fit_seconds") for model in self.models]
            rows.append([*keys, Cell("published"), *values])
            for name, quantity in quantities.items():
                rows.append([*keys, Cell(name), *format_comparison_row(summaries, quantity)])
        columns: ColumnSpecs = ["Dataset", Column("Train"), _RESULT_COLUMN]
        columns += self.view.get_model_titles(self.models)
        notes = self.list_citations("fit_seconds")
        notes += [*iter_time_notes(self.view), *iter_subsample_notes(self.view)]
        title = "Wang et al., Table 3: training time (s)"
        return Table("wang-table-3-time", title, columns, rows, notes, key_column_count=3)


def _make_cluster_cell(summary: CellSummary) -> Cell:
    """Return the mean number of clusters in each class."""
    counts = [record.n_clusters for record in summary.ok_records if record.n_clusters]
    if not (counts and summary.is_complete):
        return MISSING_CELL
    return Cell(" / ".join(f"{sum(c) / len(c):,.0f}" for c in zip(*counts, strict=False)))


def build_support_values_chart(context: FigureContext) -> FigureSpec:
    # The paper compares the SVM with the LS-SVM. A run with neither shows all its models.
    models = [model for model in context.models.values() if model.name in ("svm", "lssvm")]

    def draw_panel(fits: list[tuple[CellSummary, predictions.Arrays]], ax: Axes) -> None:
        for summary, arrays in fits:
            # An SVM stores only its nonzero values.
            values = np.sort(arrays["support_values"])[::-1]
            values = np.pad(values, (0, max(0, (summary.ok_records[0].n_train or 0) - len(values))))
            indices = predictions.subsample_indices(len(values))
            name = context.format_model_label(summary.model)
            label = f"{name}: {np.count_nonzero(values):,} nonzero"
            style = context.get_model_style(summary.model, label=label, markersize=4)
            ax.plot(indices + 1, values[indices] / (values[0] or 1), markevery=0.15, **style)
        ax.legend(loc="upper right", handlelength=2.6)

    panels = [
        Panel((dataset,), partial(draw_panel, fits))
        for dataset, summaries in context.iter_dataset_cells(models or None)
        if (fits := predictions.load_first_fold_arrays(context, summaries, "support_values"))
    ]
    return FigureSpec(
        "Support values",
        context.build_caption(
            "Magnitude |a| of each training row's dual coefficient on the first fold, in "
            "descending order. Each curve is normalized by its maximum, since C is selected "
            "separately for each model."
        ),
        panels,
        requirement="a complete kernel machine, such as svm or lssvm",
        n_columns=2,
        panel_height_inches=2.4,
        x_label="Training rows, sorted",
        y_label="|a| / max |a|",
    )


def build_kept_rows_chart(context: FigureContext) -> FigureSpec:
    return predictions.build_boundary_figure(
        context,
        "Retained rows",
        "Training rows of the first fold: retained rows are large, discarded rows small and gray. "
        "The line is the decision boundary.",
        "a complete model that retains only some rows, on a dataset with two numeric features",
        show_support=True,
    )
