"""Layout shared by the renderers: text wrapping, and splitting a table to fit a width."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

from rich.cells import cell_len

from lssvm_bench.formatting import sanitize_text
from lssvm_bench.report.table import Cell, Column, MeanStd, Number, Table

#: A heading wraps between words, unless a word has more characters than this.
_MAX_WORD_LENGTH = 18
SUPERSCRIPTS = "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"
_EXPONENT = re.compile(f"[{SUPERSCRIPTS}]+")


def replace_superscripts(text: str, template: str) -> str:
    """Insert each exponent into `template` in ASCII: with `^{}`, `2⁻⁸` becomes `2^-8`."""
    return _EXPONENT.sub(
        lambda match: template.format(unicodedata.normalize("NFKC", match[0]).replace("−", "-")),
        text,
    )


def get_detail_lines(cell: Cell) -> list[str]:
    return [sanitize_text(line) for line in cell.detail.splitlines()]


def compact_std(cell: Cell) -> Cell:
    """Format a mean and standard deviation without spaces: `96.7±1.2`."""
    match cell.content:
        case MeanStd(mean, std):
            return replace(cell, content=Number(mean.value, f"{mean}±{std}"))
    return cell


@dataclass(frozen=True)
class TextMetrics:
    """Text widths in one output medium. The defaults are in terminal cells."""

    measure: Callable[[str], int] = cell_len
    measure_bold: Callable[[str], int] = cell_len
    #: The width of a typical character.
    char_width: int = 1
    column_gap: int = 2
    #: A cell's detail wraps instead of widening its column beyond this.
    max_detail_width: int = 26
    #: Matches the positions at which a line may break.
    break_pattern: str = r"(?<= )"

    def split_words(self, text: str) -> list[str]:
        """Split `text` into words that keep their trailing space."""
        return re.split(self.break_pattern, sanitize_text(text))

    def measure_longest_word(self, text: str) -> int:
        longest = max(self.measure(word.rstrip()) for word in self.split_words(text))
        return min(longest, _MAX_WORD_LENGTH * self.char_width)

    def measure_columns(self, widths: Sequence[int], indices: Sequence[int]) -> int:
        """Return the total width of the columns at `indices`, including the gaps between them."""
        return sum(widths[i] + self.column_gap for i in indices) - self.column_gap

    def wrap_text(self, text: str, width: int, bold: bool = False) -> list[str]:
        """Wrap `text` to `width`, breaking between words where possible."""
        measure = self.measure_bold if bold else self.measure
        if measure(line := sanitize_text(text)) <= width:
            return [line]
        lines = [""]
        for word in self.split_words(text):
            if measure((lines[-1] + word).rstrip()) <= width:
                lines[-1] += word
            else:
                lines += _split_word(word, width, measure)
        return [line.rstrip() for line in lines if line]


TERMINAL_METRICS = TextMetrics()


def _split_word(word: str, width: int, measure: Callable[[str], int]) -> Iterator[str]:
    fragment = ""
    for char in word:
        if fragment and measure((fragment + char).rstrip()) > width:
            yield fragment
            fragment = ""
        fragment += char
    yield fragment


def find_group_spans(columns: Sequence[Column]) -> list[tuple[str, range]]:
    """Return the group ("" for none) and index range of each run of columns with one group."""
    runs = groupby(range(len(columns)), key=lambda i: columns[i].group)
    return [(group, range(span[0], span[-1] + 1)) for group, run in runs if (span := list(run))]


def clear_repeated_keys(table: Table, rows: Sequence[Sequence[Cell]]) -> list[list[Cell]]:
    """Blank the leading key cells that repeat the previous row, except the last key column."""
    cleared = [list(row) for row in rows]
    for previous, row in zip(rows, cleared[1:], strict=False):
        for i in range(table.key_column_count - 1):
            if (row[i].text, row[i].marks) != (previous[i].text, previous[i].marks):
                break
            row[i] = Cell("")
    return cleared


@dataclass(frozen=True)
class TablePart:
    """The key columns of a table and the subset of its other columns that fits beside them."""

    table: Table
    metrics: TextMetrics
    #: The width of each column, including its marks.
    widths: list[int]
    #: The width reserved for marks in each column, which keeps the digits aligned.
    mark_widths: list[int]

    def get_text_width(self, column_index: int) -> int:
        return self.widths[column_index] - self.mark_widths[column_index]

    def measure_span(self, span: range) -> int:
        return self.metrics.measure_columns(self.widths, span)

    def wrap_cell(self, cell: Cell, column_index: int) -> tuple[list[str], list[str]]:
        """Return the wrapped lines of the cell's text and of its detail."""
        wrap, width = self.metrics.wrap_text, self.get_text_width(column_index)
        details = [*wrap(line, width) for line in get_detail_lines(cell)]
        return wrap(cell.text, width, cell.bold), details

    @cached_property
    def row_line_counts(self) -> list[int]:
        return [
            max(sum(map(len, self.wrap_cell(cell, i))) for i, cell in enumerate(row))
            for row in self.table.rows
        ]


def split_table(
    table: Table, max_width: int, metrics: TextMetrics = TERMINAL_METRICS
) -> list[TablePart]:
    """Split `table` by columns into the fewest parts within `max_width`, of balanced widths."""
    if not table.rows:
        return []
    measure, n_keys = metrics.measure_columns, table.key_column_count
    widths, mark_widths = _compute_column_widths(table, max_width, metrics)
    available = max_width - measure(widths, range(n_keys)) - metrics.column_gap
    widths[n_keys:] = [min(width, available) for width in widths[n_keys:]]
    # The columns of a group stay in one part if they fit.
    blocks: list[list[int]] = []
    for group, span in find_group_spans(table.columns):
        indices = [i for i in span if i >= n_keys]
        is_block = group and indices and measure(widths, indices) <= available
        blocks += [indices] if is_block else [[i] for i in indices]

    def pack_blocks(limit: int) -> list[list[int]]:
        parts: list[list[int]] = [[]]
        for block in blocks:
            if parts[-1] and measure(widths, parts[-1] + block) > limit:
                parts.append([])
            parts[-1] += block
        return parts

    # The smallest limit that needs no additional part balances the parts.
    n_parts = len(pack_blocks(available))
    limit = bisect_left(range(available), True, key=lambda w: len(pack_blocks(w)) <= n_parts)
    whole = TablePart(table, metrics, widths, mark_widths)
    return [_select_columns(whole, [*range(n_keys), *p], max_width) for p in pack_blocks(limit)]


def _compute_column_widths(
    table: Table, max_width: int, metrics: TextMetrics
) -> tuple[list[int], list[int]]:
    """Return the width of each column, and the part of it that is reserved for marks."""
    measure, char_width = metrics.measure_columns, metrics.char_width
    cells_by_column = list(zip(*table.rows, *table.footer, strict=True))
    mark_widths = [max(metrics.measure(c.symbols) for c in cells) for cells in cells_by_column]
    columns = zip(table.columns, cells_by_column, mark_widths, strict=True)
    widths = [_measure_column(column, cells, metrics) + marks for column, cells, marks in columns]
    for group, span in find_group_spans(table.columns):
        group_width = min(metrics.measure(group), _MAX_WORD_LENGTH * char_width)
        widths[span[-1]] += max(0, group_width - measure(widths, span))
    # Wrap long names and sentences before splitting the table.
    indices, keys = range(len(widths)), range(table.key_column_count)
    text_columns = [i for i in indices if table.columns[i].align == "left"]
    _shrink_columns(widths, text_columns, 28 * char_width, measure(widths, indices) - max_width)
    if measure(widths, indices) > max_width:
        _shrink_columns(widths, keys, 6 * char_width, measure(widths, keys) - max_width // 2)
    return widths, mark_widths


def _measure_column(column: Column, cells: Sequence[Cell], metrics: TextMetrics) -> int:
    details = {*get_detail_lines(cell) for cell in cells}
    return max(
        2 * metrics.char_width,  # the widest single character
        metrics.measure_longest_word(column.title),
        min(metrics.measure(column.title) // 3, _MAX_WORD_LENGTH * metrics.char_width),
        *(
            (metrics.measure_bold if c.bold else metrics.measure)(sanitize_text(c.text))
            for c in cells
        ),
        *(min(metrics.measure(line), metrics.max_detail_width) for line in details),
        *map(metrics.measure_longest_word, details),
    )


def _shrink_columns(widths: list[int], indices: Sequence[int], min_width: int, excess: int) -> None:
    """Remove up to `excess` in total from the widest columns among `indices`, in place."""
    for _ in range(excess if indices else 0):
        widest = max(indices, key=widths.__getitem__)
        if widths[widest] <= min_width:
            return
        widths[widest] -= 1


def _select_columns(whole: TablePart, indices: list[int], max_width: int) -> TablePart:
    """Select the columns at `indices`, using spare width to fit short headings on one line."""
    table, metrics = whole.table, whole.metrics
    widths = [whole.widths[i] for i in indices]
    columns = tuple(table.columns[i] for i in indices)
    for j, column in enumerate(columns):
        spare = max_width - metrics.measure_columns(widths, range(len(widths)))
        title_width = metrics.measure(sanitize_text(column.title))
        if widths[j] < title_width <= min(widths[j] + spare, 24 * metrics.char_width):
            widths[j] = title_width
    rows, footer = (
        tuple(tuple(row[i] for i in indices) for row in part) for part in (table.rows, table.footer)
    )
    table = replace(table, columns=columns, rows=rows, footer=footer)
    return TablePart(table, metrics, widths, [whole.mark_widths[i] for i in indices])
