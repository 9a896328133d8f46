"""The table of selected hyperparameters."""

from collections import Counter
from collections.abc import Iterator

from lssvm_bench.experiment.record import Record
from lssvm_bench.formatting import find_integer_exponent, format_parameter_value
from lssvm_bench.report.summary import CellSummary
from lssvm_bench.report.table import STALE, Cell, Column, ColumnSpecs, Table
from lssvm_bench.report.view import RunView


def build_parameter_tables(view: RunView) -> list[Table]:
    rows = []
    for key_cells, summary in view.iter_cells():
        text, fold_count = find_modal_parameters(view, summary)
        if text:
            cell = Cell(text, marks=(STALE,) if summary.is_stale else ())
            rows.append([*key_cells, cell, Cell(f"{fold_count} of {summary.n_expected_folds}")])
    keys = [*view.key_titles, "Model"]
    mode_column = Column("Most frequently selected", "left", csv_header="Most often chosen")
    columns: ColumnSpecs = [*keys, mode_column, "Folds"]
    title, notes = "Selected hyperparameters", iter_gamma_notes(view)
    hints = ["folds.csv lists the hyperparameters selected in each fold."]
    table = Table("parameters", title, columns, rows, notes, (), len(keys), hints)
    return [table] if rows else []


def find_modal_parameters(view: RunView, summary: CellSummary) -> tuple[str, int]:
    """Return the most frequently selected candidate and its fold count; ("", 0) if untuned."""
    n_features = view.datasets[summary.dataset].features
    counts = Counter(
        ", ".join(
            f"{name}={format_grid_value(record, name, record.params.get(name), n_features)}"
            for name in sorted(record.grid)
        )
        for record in summary.ok_records
        if record.grid
    )
    return counts.most_common(1)[0] if counts else ("", 0)


def iter_gamma_notes(view: RunView) -> Iterator[str]:
    """Define the `d` in `gamma=2⁻²/d` if any grid is scaled by the number of features."""
    if any(
        _is_scaled_by_features(record, name, view.datasets[summary.dataset].features)
        for summary in view.cells.values()
        for record in summary.ok_records
        for name in record.grid
    ):
        yield "d is the number of features."


def format_grid_value(record: Record, name: str, value: object, n_features: int) -> str:
    """Format a searched value as `2⁻⁸`, or as `2⁻²/d` if its grid is scaled by `n_features`."""
    if isinstance(value, float) and _is_scaled_by_features(record, name, n_features):
        return f"{format_parameter_value(value * n_features)}/d"
    return format_parameter_value(value)


def _is_scaled_by_features(record: Record, name: str, n_features: int) -> bool:
    """Return whether a gamma grid holds powers of two only after multiplying by `n_features`."""
    return name.endswith("gamma") and all(
        isinstance(value, float)
        and find_integer_exponent(value, 2) is None
        and find_integer_exponent(value * n_features, 2) is not None
        for value in record.grid[name]
    )
