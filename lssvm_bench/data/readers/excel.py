"""Reader for Excel workbooks."""

import io
import warnings

import numpy as np
lazy import openpyxl

from lssvm_bench.data import raw_table
from lssvm_bench.data.limits import check_matrix_size
from lssvm_bench.data.raw_table import SAMPLE_ROWS, RawTable, format_values
from lssvm_bench.data.readers.layout import Row, infer_layout, trim_table
from lssvm_bench.data.spec import DatasetSpec
from lssvm_bench.errors import UserError, format_suggestion


def read_excel(source: str, content: bytes, spec: DatasetSpec) -> RawTable:
    """Read `spec.sheet`, or else the only sheet that contains a table."""
    sheets = _read_sheets(source, content, spec.sheet)
    names = [name for name, sheet in sheets.items() if _contains_table(sheet)]
    if not names:
        raise UserError(f"{source}: there are no data rows.")
    if len(names) > 1:
        raise UserError(f"{source}: sheets {format_values(names)} contain tables. Set `sheet`.")
    sheet = {i: row for i, row in sheets[names[0]].items() if i >= (spec.skip_rows or 0)}
    width = max(map(len, sheet.values()), default=0)
    check_matrix_size(source, len(sheet), width - 1, "Clear the cells outside the table.")
    rows = [row + [""] * (width - len(row)) for row in sheet.values()]
    layout = infer_layout(source, rows[:SAMPLE_ROWS], spec.header)
    row_indices, columns = list(sheet)[layout.start :], zip(*rows[layout.start :], strict=True)
    table = RawTable(
        source,
        f"Excel sheet {names[0]!r}",
        [raw_table.make_text_column(cell or None for cell in cells) for cells in columns],
        layout.names,
        decimal=layout.decimal,
        locate_row=lambda row: f"row {row_indices[row] + 1}",
        retained=np.isin(np.arange(row_indices[0], row_indices[-1] + 1), row_indices),
        notes=layout.notes,
    )
    return trim_table(table)


def _read_sheets(source: str, content: bytes, name: str | None) -> dict[str, dict[int, Row]]:
    """Return the nonempty rows, by zero-based index, of the sheet `name` or of every sheet."""
    with warnings.catch_warnings(action="ignore"):  # about unsupported styles and extensions
        workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        if name is not None and name not in workbook.sheetnames:
            hint = format_suggestion(name, workbook.sheetnames)
            raise UserError(f"{source}: there is no sheet {name!r}. {hint}")
        sheets = {}
        for sheet in workbook.worksheets:
            if name in (None, sheet.title):
                sheet.reset_dimensions()  # some programs store dimensions that would truncate it
                rows = enumerate(map(_format_row, sheet.iter_rows(values_only=True)))
                sheets[sheet.title] = {i: row for i, row in rows if row}
        return sheets


def _format_row(cells: tuple[object, ...]) -> Row:
    """Return the cells up to the last value. Styles alone can extend a row to 16,384 cells."""
    row = [] if cells.count(None) == len(cells) else list(map(raw_table.format_cell, cells))
    while row and not row[-1]:
        row.pop()
    return row


def _contains_table(sheet: dict[int, Row]) -> bool:
    return sum(sum(map(bool, row)) >= 2 for row in sheet.values()) >= 3
