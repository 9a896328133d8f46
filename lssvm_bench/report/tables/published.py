"""Tables that compare the results of a run with published values."""

from typing import Any

from lssvm_bench.experiment.record import DatasetInfo, ModelInfo
from lssvm_bench.experiment.store.run import Run
from lssvm_bench.report.cells import make_result_cell
from lssvm_bench.report.table import Cell, Column, ColumnSpecs, MeanStd, Number, Table
from lssvm_bench.report.view import RunView

#: One row of a `report.published` file, as stored in `Run.published`.
type PublishedRow = dict[str, Any]


def find_rows(run: Run, dataset: DatasetInfo, model: ModelInfo | None = None) -> list[PublishedRow]:
    """Return the rows for `model` on `dataset`, or for the dataset itself if `model` is None."""
    return [
        row
        for row in run.published
        if _matches_name(row["dataset"], dataset)
        and (_matches_model(row, model) if model else not row["model"])
    ]


def _matches_name(text: str, info: DatasetInfo | ModelInfo) -> bool:
    return text.casefold() in (info.label.casefold(), (info.name or info.label).casefold())


def _matches_model(row: PublishedRow, model: ModelInfo) -> bool:
    required = (setting.split("=", 1) for setting in row["params"].split())
    return _matches_name(row["model"], model) and all(
        name in model.params and _matches_value(text, model.params[name]) for name, text in required
    )


def _matches_value(text: str, value: object) -> bool:
    try:
        return float(text) == value
    except ValueError:
        return text.casefold() == str(value).casefold()


def make_value_cell(row: PublishedRow) -> Cell:
    """Return the value with exactly the digits that were published."""
    mean = Number(float(row["value"]), row["value"])
    return Cell(MeanStd(mean, Number(float(row["std"]), row["std"])) if row["std"] else mean)


def format_citation(row: PublishedRow) -> str:
    return f"{row['source'].rstrip('.')}. Protocol: {row['protocol'].rstrip('.')}."


def build_published_tables(view: RunView) -> list[Table]:
    """Build one table per published quantity, with this run's result under each protocol."""
    run = view.run
    entries: dict[str, list[tuple[str, str, PublishedRow]]] = {}
    for dataset in run.datasets:
        for model in view.models:
            if any((dataset.label, model.label, p) in view.cells for p in run.protocols):
                for row in find_rows(run, dataset, model):
                    entry = dataset.label, model.label, row
                    entries.setdefault(row["quantity"], []).append(entry)
    if run.published and not entries:
        hint = (
            "No published value applies: no row of report.published matches a dataset and a model "
            "of this run, by label or name, with the same fixed parameters."
        )
        return [Table("published", "Published results", hints=[hint])]
    return [_build_table(view, *item) for item in entries.items()]


def _build_table(
    view: RunView, quantity: str, entries: list[tuple[str, str, PublishedRow]]
) -> Table:
    protocols = view.run.protocols
    citations = list(dict.fromkeys(format_citation(row) for _, _, row in entries))
    rows = [
        [
            Cell(dataset),
            Cell(view.get_model_title(model)),
            make_value_cell(row),
            Cell(f"[{citations.index(format_citation(row)) + 1}]"),
            *(make_result_cell(view.cells.get((dataset, model, p)), quantity) for p in protocols),
        ]
        for dataset, model, row in entries
    ]
    columns: ColumnSpecs = [
        *("Dataset", "Model"),
        Column("Value", group="Published", csv_header="Published: Figure"),
        Column("Source", group="Published"),
        *(Column(protocol, group="Ours") for protocol in protocols),
    ]
    notes = [f"[{number}] {citation}" for number, citation in enumerate(citations, 1)]
    if quantity.endswith("_seconds"):
        notes.append("Published times were measured with other implementations and hardware.")
        notes += view.machine_notes
    heading = view.get_heading(quantity, [dataset for dataset, _, _ in entries])
    title = f"{heading}: comparison with published results"
    return Table(f"published-{quantity}", title, columns, rows, notes, key_column_count=2)
