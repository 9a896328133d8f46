"""Rendering of tables as GitHub Flavored Markdown."""

import html
import re
from collections.abc import Iterable

from rich.cells import cell_len

from lssvm_bench.formatting import sanitize_text
from lssvm_bench.report.render.layout import clear_repeated_keys, get_detail_lines
from lssvm_bench.report.table import Cell, Table

#: An underscore inside a word is not emphasis, so names such as `n_axes` need no escape.
_INLINE_MARKUP = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])")
_LIST_MARKER = re.compile(r"^(\d*)([-+.)])")
_TABLE_BLOCK = re.compile(r"^<!-- table: (\S+) -->\n(.*?)\n<!-- end -->$", re.MULTILINE | re.DOTALL)


def render_markdown(table: Table) -> str:
    """Render the title in bold, the grid, and the notes and hints as a list."""
    notes = (_escape_text(note) for note in [*table.all_notes, *table.hints])
    note_list = "\n".join("- " + _LIST_MARKER.sub(r"\1\\\2", note) for note in notes)
    grid = _render_grid(table) if table.rows else ""
    return "\n\n".join(filter(None, [f"**{_escape_text(table.title)}**", grid, note_list]))


def render_markdown_document(title: str, tables: Iterable[Table]) -> str:
    """Render all tables, each delimited by comments for `extract_tables`."""
    blocks = [f"<!-- table: {t.name} -->\n{render_markdown(t)}\n\n<!-- end -->" for t in tables]
    return "\n\n".join([f"# {_escape_text(title)}", *blocks]) + "\n"


def extract_tables(document: str) -> dict[str, str]:
    """Return the Markdown of each table in the output of `render_markdown_document`, by name."""
    return {name: text.strip() for name, text in _TABLE_BLOCK.findall(document)}


def _escape_text(text: str) -> str:
    return html.escape(_INLINE_MARKUP.sub(r"\\\g<0>", sanitize_text(text)), quote=False)


def _render_cell(cell: Cell) -> str:
    text = f"**{_escape_text(cell.text)}**" if cell.bold else _escape_text(cell.text)
    detail = _escape_text("; ".join(get_detail_lines(cell)))
    return text + cell.symbols + (f" ({detail})" if detail else "")


def _render_grid(table: Table) -> str:
    body = [*clear_repeated_keys(table, table.rows), *table.footer]
    columns = []
    for column, cells in zip(table.columns, zip(*body, strict=True), strict=True):
        texts = [_escape_text(column.full_title), *map(_render_cell, cells)]
        width = max(3, *map(cell_len, texts))
        justify = str.ljust if column.align == "left" else str.rjust
        # `justify` counts characters, whereas `width` counts terminal cells.
        heading, *padded = (justify(text, width + len(text) - cell_len(text)) for text in texts)
        columns.append([heading, justify(":", width, "-"), *padded])
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*columns, strict=True))
