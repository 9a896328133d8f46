"""Rendering of a table as an HTML fragment, styled by the report page."""

from collections.abc import Iterator, Sequence
from html import escape

from lssvm_bench.formatting import sanitize_text
from lssvm_bench.report.render.layout import clear_repeated_keys, find_group_spans, get_detail_lines
from lssvm_bench.report.table import Cell, Table


def render_html(table: Table) -> str:
    """Render a `<figure class="table" id="table-NAME">` with all text escaped.

    It contains `figcaption`, `div.scroll > table`, and one `p.note` per note. Cells have the class
    `left` or `right`; bold text is in `<strong>`, marks in `<sup>` and details in `<small>`.
    """
    lines = [
        f'<figure class="table" id="table-{escape(table.name)}">',
        f"<figcaption>{_escape_text(table.title)}</figcaption>",
    ]
    if table.rows:
        header = (f"<tr>{row}</tr>" for row in _iter_header_rows(table))
        lines += ['<div class="scroll"><table>', "<thead>", *header, "</thead>"]
        sections = {"tbody": clear_repeated_keys(table, table.rows), "tfoot": table.footer}
        for tag, rows in sections.items():
            if rows:
                lines += [f"<{tag}>", *(_render_row(table, row) for row in rows), f"</{tag}>"]
        lines.append("</table></div>")
    lines += [f'<p class="note">{_escape_text(note)}</p>' for note in table.all_notes]
    lines += [f'<p class="note advice">{_escape_text(hint)}</p>' for hint in table.hints]
    return "\n".join([*lines, "</figure>"])


def _escape_text(text: str) -> str:
    return escape(sanitize_text(text))


def _iter_header_rows(table: Table) -> Iterator[str]:
    if any(column.group for column in table.columns):
        yield "".join(
            f'<th class="group" colspan="{len(span)}">{_escape_text(group)}</th>'
            for group, span in find_group_spans(table.columns)
        )
    yield "".join(
        f'<th scope="col" class="{c.align}">{_escape_text(c.title)}</th>' for c in table.columns
    )


def _render_row(table: Table, row: Sequence[Cell]) -> str:
    cells = []
    for i, (column, cell) in enumerate(zip(table.columns, row, strict=True)):
        text = _escape_text(cell.text)
        content = f"<strong>{text}</strong>" if cell.bold else text
        for mark in cell.marks:
            content += f'<sup title="{escape(mark.legend)}">{escape(mark.symbol)}</sup>'
        content += "".join(f"<br><small>{escape(line)}</small>" for line in get_detail_lines(cell))
        tag, scope = ("th", ' scope="row"') if i < table.key_column_count else ("td", "")
        cells.append(f'<{tag}{scope} class="{column.align}">{content}</{tag}>')
    return f"<tr>{''.join(cells)}</tr>"
