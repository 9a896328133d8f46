"""Locate the table in a text file or sheet: title lines, header, data rows and footer."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lssvm_bench.data.inference import number_parsing
from lssvm_bench.data.inference.number_parsing import NUMERIC_MISSING, is_number, try_parse_float
from lssvm_bench.data.inference.roles import TARGET_NAMES
from lssvm_bench.data.raw_table import RawTable
from lssvm_bench.data.readers.text import COMMENT_PREFIXES
from lssvm_bench.errors import UserError
from lssvm_bench.formatting import format_count

type Row = list[str]

_SUMMARY_LABELS = ("total", "totals", "grand total", "sum", "mean", "average")
#: The header and the decimal mark are inferred from this many columns at each end.
_SAMPLE_COLUMNS = 50


@dataclass(frozen=True)
class Layout:
    #: The index of the first data row.
    start: int
    width: int
    names: Row | None
    decimal: str | None
    notes: tuple[str, ...]


def infer_width(rows: list[Row]) -> tuple[int, float]:
    """Return the most frequent field count above 1, and the fraction of rows that have it."""
    widths = [len(row) for row in rows if any(row) and not row[0].startswith(COMMENT_PREFIXES)]
    counts = Counter(width for width in reversed(widths) if width > 1)
    width, count = counts.most_common(1)[0] if counts else (1, 0)
    return width, count / max(1, len(widths))


def infer_layout(source: str, rows: list[Row], header: bool | None, n_skipped: int = 0) -> Layout:
    """Infer the layout from a file's first `rows`, whose cells must be stripped."""
    width, _ = infer_width(rows[n_skipped:])
    full_rows = [row for row in rows[n_skipped:] if len(row) == width and any(row)]
    if not full_rows:
        raise UserError(f"{source}: there are no data rows.")
    n_used = sum(any(cells) for cells in zip(*full_rows, strict=True))

    def is_table_row(row: Row) -> bool:
        n_filled = sum(map(bool, row))
        is_comment = bool(row) and row[0].startswith(COMMENT_PREFIXES) and row[0] not in ("#", "%")
        is_partial_comment = is_comment and n_filled < n_used
        return len(row) == width and 2 * n_filled > n_used and not is_partial_comment

    start = next((i for i in range(n_skipped, len(rows)) if is_table_row(rows[i])), n_skipped)
    body = [row for row in rows[start + 1 :] if len(row) == width and any(row)]
    preamble = [i for i in range(n_skipped, start) if any(rows[i])]
    notes, names = [], None

    needs_inference = header is None or (header and preamble)
    first_is_header = _is_header(rows[start], body) if needs_inference else header
    aligned_names = _align_header(rows[preamble[-1]], [rows[start], *body]) if preamble else None
    if aligned_names and header is not False and not first_is_header:
        names = aligned_names
        preamble.pop()
    elif header or first_is_header:
        names = rows[start]
        start += 1
    elif first_is_header is None:
        raise UserError(
            f"{source}: the row {', '.join(rows[start])[:50]!r} can be a header or data. "
            "Set `header: true` or `header: false`."
        )
    else:
        # Without a header to mark the start of the table, a mostly empty row can be data.
        start = next((i for i in preamble if not _is_title(rows[i], body)), start)
        preamble = [i for i in preamble if i < start]
    if start == len(rows):
        raise UserError(f"{source}: there are no data rows.")

    if preamble:
        count = format_count(len(preamble), "line")
        title = " ".join(filter(None, rows[preamble[0]]))
        notes.append(f"Skipped {count} above the table, starting with {title[:50]!r}.")
    if names:
        names = [names[0].removeprefix("# "), *names[1:]]
    cells = (cell for row in rows[start : start + 200] for cell in _sample_cells(row))
    return Layout(start, width, names, number_parsing.infer_decimal_mark(cells), tuple(notes))


def _sample_cells(row: Row) -> Row:
    return row[:_SAMPLE_COLUMNS] + row[_SAMPLE_COLUMNS:][-_SAMPLE_COLUMNS:]


def _is_title(row: Row, body: list[Row]) -> bool:
    if row[0].startswith(COMMENT_PREFIXES):
        return True
    cells = set(row) - set(number_parsing.BLANKS)
    return not any(map(is_number, cells)) and all(map(cells.isdisjoint, body))


def _align_header(row: Row, body: list[Row]) -> Row | None:
    """Return the column names if `row` is a header with one field more or fewer than `body`."""
    width = len(body[0])
    if len(row) == width + 1 and row[0] == "#":  # written by numpy.savetxt
        names = row[1:]
    elif len(row) == width + 1 and not row[-1]:
        names = row[:-1]
    elif len(row) != width - 1 or len(row) < 2:
        return None
    elif not any(other[-1] for other in body):
        names = [*row, ""]
    elif len({other[0] for other in body}) == len(body):  # R omits the header of the row names
        names = ["", *row]
    else:
        return None
    return names if _is_header(names, body) else None


def _is_header(first: Row, body: list[Row]) -> bool | None:
    """Return whether `first` is the header of `body`, or None if that is ambiguous."""
    if not body:
        return not any(map(is_number, first))
    # Counts of cells in `first`: words above a numeric column, values that recur in their text
    # column, and values that are absent from their low-cardinality text column.
    n_words = n_recurring = n_novel = 0
    # For each number in `first` above a numeric column: it and the column's minimum and maximum.
    numeric: list[tuple[float, float, float]] = []
    rows = [row for row in body if row != first] or body  # concatenated files repeat their header
    for cell, *column in zip(*map(_sample_cells, [first, *rows]), strict=True):
        present = [other for other in column if other.lower() not in NUMERIC_MISSING]
        if cell.lower() in NUMERIC_MISSING or not present:
            continue
        if 2 * sum(map(is_number, present[:30])) <= len(present[:30]):
            levels = {other.casefold().rstrip(".") for other in set(present)}
            is_recurring = cell.casefold().rstrip(".") in levels
            n_recurring += is_recurring
            n_novel += not is_recurring and 2 * len(levels) <= len(present)
        elif not is_number(cell):
            n_words += 1
        elif (value := try_parse_float(cell)) is not None:
            numbers = [x for x in map(try_parse_float, set(present)) if x is not None] or [value]
            numeric.append((value, min(numbers), max(numbers)))

    values = [value for value, _, _ in numeric]
    steps = [after - before for before, after in pairwise(values)]
    is_monotonic = len(steps) >= 2 and (min(steps) > 0 or max(steps) < 0)
    # Wavelengths or years: the sequence is too long or too evenly spaced to be chance.
    is_series = is_monotonic and (len(steps) >= 5 or len(set(steps)) == 1)
    has_target_name = any(cell.lower() in TARGET_NAMES for cell in first)

    if n_words > max(1, len(numeric)):
        return True
    if n_recurring:
        return None if n_novel >= n_recurring or n_words > len(numeric) else False
    if has_target_name or (n_words and (n_words > len(numeric) or is_series)):
        return True
    if n_words:
        return None
    if not numeric:
        return True if n_novel >= 2 and len(body) >= 10 else None
    if n_novel:
        return True if is_series or first == list(map(str, range(len(first)))) else None

    # A row of numbers is data, unless it counts the columns or is far from the other rows.
    if values[:3] in ([0, 1, 2], [1, 2, 3]) and is_monotonic:
        is_out_of_range = any(not low <= value <= high for value, low, high in numeric)
        return True if is_out_of_range and values[0] == 0 and len(body) >= 10 else None
    n_far = sum(not 2 * low - high <= value <= 2 * high - low for value, low, high in numeric)
    is_atypical = 2 * n_far > len(numeric) or (is_monotonic and n_far > 0)
    return None if len(body) >= 10 and is_atypical else False


def trim_table(table: RawTable) -> RawTable:
    """Drop empty rows, repeated headers, a final summary row, and empty outer columns."""
    table = table.select_rows(~_match_rows(table, [""] * len(table.columns)))
    if not len(table):
        return table
    if table.names:
        table = table.select_rows(~_match_rows(table, table.names), "Skipped a repeated header.")

    nonempty = [
        j
        for j, column in enumerate(table.columns)
        if table.get_header(j)
        or (column[0].as_py() or "").strip()
        or not _match_cells(column, "").all()
    ]
    span = slice(nonempty[0], nonempty[-1] + 1)
    table = replace(table, columns=table.columns[span], names=table.names and table.names[span])

    label = (table.columns[0][-1].as_py() or "") if len(table) else ""
    if label.strip(" :").lower() in _SUMMARY_LABELS:
        is_summary = _match_cells(table.columns[0], label.strip())
        if is_summary.sum() == 1:
            table = table.select_rows(~is_summary, f"Skipped the summary row {label.strip()!r}.")
    return table


def _match_cells(column: pa.ChunkedArray, text: str) -> np.ndarray:
    return np.asarray(pc.equal(pc.utf8_trim_whitespace(column.fill_null("")), text), dtype=bool)


def _match_rows(table: RawTable, cells: Row) -> np.ndarray:
    mask = np.ones(len(table), dtype=bool)
    for column, cell in zip(table.columns, cells, strict=True):
        mask &= _match_cells(column, cell)
        if not mask.any():
            break
    return mask
