"""The table of dataset characteristics."""

from lssvm_bench.experiment.record import DatasetInfo
from lssvm_bench.formatting import format_count, format_range
from lssvm_bench.report.cells import MISSING_CELL
from lssvm_bench.report.table import CellContent, Column, ColumnSpecs, Number, Table
from lssvm_bench.report.tables.notes import merge_dataset_notes
from lssvm_bench.report.view import RunView

#: With more classes, the table shows the range of the class sizes.
_MAX_LISTED_CLASSES = 10


def build_dataset_tables(view: RunView) -> list[Table]:
    """Build one row per dataset or noise sweep, omitting columns that are empty throughout."""
    descriptions = {name: _describe_dataset(info) for name, info in view.base_datasets.items()}
    all_columns = {**description for description in descriptions.values()}
    columns = [c for c in all_columns if any(d[c] for d in descriptions.values())]
    rows = [[name, *(d[c] or MISSING_CELL for c in columns)] for name, d in descriptions.items()]
    notes = [
        "The imbalance ratio is the size of the largest class divided by that of the smallest. "
        "The majority rate is the percentage of rows in the largest class.",
        *merge_dataset_notes(view, lambda dataset: dataset.rare_notes),
    ]
    # The readers' notes name options of this tool, so they are hints.
    hints = merge_dataset_notes(view, lambda dataset: dataset.notes)
    headings: ColumnSpecs = ["Dataset", *columns]
    return [Table("datasets", "Datasets", headings, rows, notes, hints=hints)]


def _describe_dataset(dataset: DatasetInfo) -> dict[Column, CellContent | None]:
    sizes = dataset.classes.values()
    if len(sizes) > _MAX_LISTED_CLASSES:
        class_sizes = f"{format_range(sizes)} each"
    else:
        class_sizes = " / ".join(f"{size:,}" for size in sizes)
    splits = format_count(dataset.n_given_splits, "split") if dataset.n_given_splits else None
    predefined = "a test set" if dataset.n_own_test else splits
    return {
        Column("Rows"): Number.from_value(dataset.rows),
        Column("Features"): Number.from_value(dataset.features),
        Column("Classes"): Number.from_value(len(sizes)),
        Column("Class sizes", "left", csv_header="Rows by class"): class_sizes,
        Column("Imbalance ratio"): Number.from_value(max(sizes) / min(filter(None, sizes)), ",.2f"),
        Column("Majority rate (%)"): Number.from_value(100 * max(sizes) / sum(sizes), ".2f"),
        Column("Positive class", "left"): dataset.positive_class,
        Column("Grouped", "left"): dataset.grouping,
        Column("Predefined", "left", csv_header="Given"): predefined,
    }
