"""CSV output in which a spreadsheet evaluates no text as a formula."""

import csv
import io
from collections.abc import Iterable, Sequence

from lssvm_bench.formatting import escape_formula
from lssvm_bench.report.render.layout import get_detail_lines
from lssvm_bench.report.table import Cell, Number, Table


def format_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Write None as an empty field, and prefix formula-like strings with an apostrophe."""
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    for row in (header, *rows):
        writer.writerow(escape_formula(v) if isinstance(v, str) else v for v in row)
    return buffer.getvalue()


def render_csv(table: Table) -> str:
    """Render the grid without notes. There is no legend, so cells spell out their marks."""
    header = [column.csv_header or column.full_title for column in table.columns]
    return format_csv(header, [list(map(_convert_cell, row)) for row in table.rows + table.footer])


def _convert_cell(cell: Cell) -> str | Number:
    labels = [*(mark.label for mark in cell.marks), *get_detail_lines(cell)]
    if annotations := "; ".join(filter(None, labels)):
        return f"{cell.text} ({annotations})"
    return cell.content if isinstance(cell.content, Number) else cell.text
