"""Rendering of tables as styled text for a terminal."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import zip_longest

from rich.console import Console
from rich.text import Text

from lssvm_bench.report.render.layout import (
    TERMINAL_METRICS,
    TablePart,
    clear_repeated_keys,
    compact_std,
    find_group_spans,
    replace_superscripts,
    split_table,
)
from lssvm_bench.report.table import Cell, Table

#: In a narrower terminal, lines overflow so that numbers are not wrapped.
_MIN_WIDTH = 60
_wrap = TERMINAL_METRICS.wrap_text


def print_tables(tables: Iterable[Table]) -> None:
    """Print to standard output at the terminal's width, or at 80 columns without a terminal."""
    console = Console()
    # If the encoding has no superscript minus, 2⁻² would print as 2?².
    has_superscripts = "⁻⁸".encode(console.encoding, "ignore").decode(console.encoding) == "⁻⁸"
    for table in tables:
        if not has_superscripts:
            table = table.map_text(partial(replace_superscripts, template="^{}"))
        text = render_terminal(table, max(console.width, _MIN_WIDTH))
        # A character outside the output encoding would raise UnicodeEncodeError.
        text.plain = text.plain.encode(console.encoding, "replace").decode(console.encoding)
        console.print(text, soft_wrap=True, end="\n\n")


def render_terminal(table: Table, width: int = 80) -> Text:
    """Render lines of at most `width` cells. A wide table continues in further parts below."""
    lines = [Text(line, style="bold") for line in _wrap(table.title, width)]
    compact = table.map_cells(compact_std)
    parts = min(split_table(table, width), split_table(compact, width), key=len)
    for index, part in enumerate(parts):
        rule = Text("─" * part.measure_span(range(len(part.widths))), style="dim")
        lines += [Text(), rule] if index else [rule]
        lines += [*_render_header(part), rule]
        for rows in filter(None, (clear_repeated_keys(table, part.table.rows), part.table.footer)):
            lines += [*_render_row(part, row) for row in rows] + [rule]
    lines += [*map(Text, _wrap(note, width)) for note in [*table.all_notes, *table.hints]]
    return Text("\n").join(lines)


def _pad_text(text: Text, width: int, align: str) -> Text:
    padding = " " * (width - text.cell_len)
    return Text.assemble(text, padding) if align == "left" else Text.assemble(padding, text)


def _join_columns(columns: list[list[Text]], widths: Sequence[int]) -> list[Text]:
    lines = []
    for texts in zip_longest(*columns, fillvalue=Text()):
        padded = (_pad_text(text, width, "left") for text, width in zip(texts, widths, strict=True))
        lines.append(Text(" " * TERMINAL_METRICS.column_gap).join(padded))
        lines[-1].rstrip()
    return lines


def _render_header(part: TablePart) -> list[Text]:
    columns = part.table.columns
    lines = []
    if any(column.group for column in columns):
        spans = find_group_spans(columns)
        widths = [part.measure_span(span) for _, span in spans]
        groups = [
            [Text(line.center(width, "·") if group else "") for line in _wrap(group, width)]
            for (group, _), width in zip(spans, widths, strict=True)
        ]
        lines += _join_columns(groups, widths)
    titles = [
        [_pad_text(Text(line), width, column.align) for line in _wrap(column.title, width)]
        for column, width in zip(columns, part.widths, strict=True)
    ]
    height = max(map(len, titles))
    return lines + _join_columns([[Text()] * (height - len(t)) + t for t in titles], part.widths)


def _render_row(part: TablePart, row: Sequence[Cell]) -> list[Text]:
    columns = []
    for i, (cell, column) in enumerate(zip(row, part.table.columns, strict=True)):
        texts, details = part.wrap_cell(cell, i)
        lines = [Text(line, style="bold" if cell.bold else "") for line in texts]
        lines += [Text(line, style="dim") for line in details]
        if column.align == "right":
            lines = [_pad_text(line, part.get_text_width(i), "right") for line in lines]
        lines[len(texts) - 1] = Text.assemble(lines[len(texts) - 1], cell.symbols)
        columns.append(lines)
    return _join_columns(columns, part.widths)
