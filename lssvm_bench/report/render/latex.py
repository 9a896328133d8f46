"""Rendering of tables as booktabs floats that fit a journal page. Lengths are in points."""

import math
import re
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from pathlib import Path

from anyascii import anyascii

from lssvm_bench.formatting import sanitize_text
from lssvm_bench.report.render.latex_layout import LATEX_METRICS, TableLayout, choose_layout
from lssvm_bench.report.render.latex_text import escape_latex, measure_points, transliterate_text
from lssvm_bench.report.render.layout import TablePart, clear_repeated_keys, find_group_spans
from lssvm_bench.report.table import Cell, Table

#: An upper bound on the height, and the LaTeX source.
type Block = tuple[float, str]

#: Slightly below the narrowest column of a two-column class: 222 in elsarticle `3p`.
_COLUMN_WIDTH = 215
#: The text widths of article, of most two-column classes, and of IEEEtran.
_TEXT_WIDTHS = (345, 455, 510)
#: Slightly below the smallest text height: 548 in article at 12 pt.
_TEXT_HEIGHT = 540
#: The text block of `render_latex_document`.
_A4_WIDTH, _A4_HEIGHT = 480, 710
#: Notes up to this height stay on the same page as the last rows.
_MAX_NOTES_HEIGHT = 180
#: Notes are joined into paragraphs of about this many characters; pages break between them.
_PARAGRAPH_LENGTH = 700
#: Wider words, such as URLs, may break so that a note or caption stays within its column.
_MAX_WORD_WIDTH = 110
#: The space between rows if any cell has several lines.
_ROW_SPACING = 3
#: A table with more floats than this raises LaTeX's limit on pending floats.
_MAX_PENDING_FLOATS = 3

_PREAMBLE = r"""\documentclass[a4paper]{article}
\usepackage[margin=2cm]{geometry}
\usepackage{booktabs}
% A manuscript needs only booktabs. The float package keeps the tables in order here.
\usepackage{float}
\begin{document}
"""

_wrap = LATEX_METRICS.wrap_text


def make_label_scope(run_name: str, output_directory: Path) -> str:
    """Return the run's part of a label: its name, and the directory's name if that differs."""
    names = run_name, output_directory.resolve().name
    return ":".join(dict.fromkeys(re.sub(r"[^\w.]+", "-", anyascii(name)) for name in names))


def render_latex_document(tables: Iterable[Table]) -> str:
    """Render a complete A4 document for pdflatex."""
    floats = [
        _render_floats(table, choose_layout(table, _A4_WIDTH), _A4_HEIGHT, "table", "H")
        for table in tables
        if table.rows and table.in_manuscript
    ]
    return "\n".join([_PREAMBLE, *floats, "\\end{document}\n"])


def render_latex(table: Table, scope: str = "") -> str:
    """Render a non-empty table as floats for a manuscript that loads booktabs.

    The manuscript's text width is unknown. A table too wide for one of two columns spans the page,
    and if a wider page allows a better layout, TeX selects the layout at compile time.
    """
    layout = choose_layout(table, _COLUMN_WIDTH)
    if layout.is_simple:
        return _render_floats(table, layout, _TEXT_HEIGHT, "table", "!tbp", scope)
    layout = choose_layout(table, _TEXT_WIDTHS[0])
    source = _render_floats(table, layout, _TEXT_HEIGHT, "table*", "!tp", scope)
    for width in _TEXT_WIDTHS[1:]:
        if (wider_layout := choose_layout(table, width)).cost < layout.cost:
            layout = wider_layout
            floats = _render_floats(table, layout, _TEXT_HEIGHT, "table*", "!tp", scope)
            source = (
                f"\\ifdim\\textwidth>{width}pt % the layout for wide text\n{floats}"
                f"\\else % the same table for narrower text\n{source}\\fi\n"
            )
    return source


def _render_label(name: str, scope: str) -> str:
    """Define `tab:SCOPE:NAME`, and also `tab:NAME` for a manuscript's first table of that name."""
    short_label = rf"\label{{tab:{name}}}"
    if not scope:
        return short_label
    flag = rf"\csname lssvm tab:{name}\endcsname"
    return (
        f"\\label{{tab:{scope}:{name}}}%\n"
        rf"\expandafter\ifx{flag}\relax{short_label}\expandafter\gdef{flag}{{}}\fi"
    )


def _render_floats(
    table: Table,
    layout: TableLayout,
    height: int,
    environment: str,
    placement: str,
    scope: str = "",
) -> str:
    """Render one float for each page of at most `height`."""
    style, title, pages = (
        layout.style,
        _escape_prose(table.title),
        _split_pages(table, layout, height),
    )
    limits = rf"\extrafloats{{{len(pages)}}}\advance\maxdeadcycles by {2 * len(pages)}\relax"
    lines = [limits] if len(pages) > _MAX_PENDING_FLOATS else []
    continuation = rf"\tablename~\thetable{{}} (continued): {title}\par\smallskip"
    for index, page in enumerate(pages):
        lines += [
            rf"\begin{{{environment}}}[{placement}]",
            *([] if index else [rf"\caption{{{title}}}{_render_label(table.name, scope)}"]),
            r"% threeparttable measures the first tabular, so one holds all the parts and notes.",
            r"\centering\begin{tabular}{@{}p{\linewidth}@{}}",
            rf"\linespread{{1}}\fontsize{{{style.font_size}}}{{{style.leading}}}\selectfont"
            r"\renewcommand{\arraystretch}{1}\centering\smallskip",
            *([continuation] if index else []),
            *page,
            r"\end{tabular}",
            rf"\end{{{environment}}}",
        ]
    return "\n".join(lines) + "\n"


def _split_pages(table: Table, layout: TableLayout, height: int) -> list[list[str]]:
    """Return the source of the tabulars and notes on each page."""
    # The document class typesets the caption, at up to 12 pt.
    available = height - 25 - 15 * len(_wrap(f"Table 10: {table.title}", int(layout.width / 1.5)))
    paragraphs = _pack_items([(len(note), note) for note in table.all_notes], _PARAGRAPH_LENGTH)
    notes = [_render_note(" ".join(paragraph), layout) for paragraph in paragraphs if paragraph]
    first_notes = _pack_items(notes, _MAX_NOTES_HEIGHT)[0]
    other_notes = notes[len(first_notes) :]
    grid_height = available - min(sum(size for size, _ in notes), _MAX_NOTES_HEIGHT)
    tabulars = [*_render_tabulars(part, layout, grid_height) for part in layout.parts]
    pages = _pack_items(tabulars, grid_height)
    pages[-1] += first_notes
    return pages + _pack_items(other_notes, available) if other_notes else pages


def _pack_items[T](items: Sequence[tuple[float, T]], capacity: float) -> list[list[T]]:
    """Pack (size, item) pairs, in order, into bins. An oversized item gets a separate bin."""
    bins: list[list[T]] = [[]]
    used = 0.0
    for size, item in items:
        if bins[-1] and used + size > capacity:
            bins.append([])
            used = 0
        bins[-1].append(item)
        used += size
    return bins


def _split_words(text: str) -> list[list[str]]:
    """Split `text` into words, and each word into fragments between which a line may break."""
    words = sanitize_text(transliterate_text(text)).split()
    return [_wrap(word, _MAX_WORD_WIDTH) for word in words]


def _escape_prose(text: str) -> str:
    return " ".join(r"\allowbreak{}".join(map(escape_latex, word)) for word in _split_words(text))


def _render_note(note: str, layout: TableLayout) -> Block:
    fragments = " ".join([*word for word in _split_words(note)])
    n_lines = len(_wrap(fragments, layout.style.convert_width(layout.width)))
    return n_lines * (layout.style.leading + 0.5), rf"{{\raggedright {_escape_prose(note)}\par}}"


def _render_tabulars(part: TablePart, layout: TableLayout, max_height: float) -> list[Block]:
    """Render `part` as one tabular per page."""
    table, header = part.table, _render_header(part)
    # Superscripts and accents add up to 0.5 pt to a line.
    line_height = layout.style.leading + 0.5
    spacing = _ROW_SPACING if max(part.row_line_counts) > 1 else 0
    footer = [*_render_row(part, row) for row in table.footer]
    # The rules and the space below the tabular take 26 pt.
    fixed_height = line_height * (len(header) + len(footer)) + 26
    heights = [line_height * n_lines + spacing for n_lines in part.row_line_counts]
    items = [(height, index) for index, height in enumerate(heights)]
    pages = _pack_items(items, max_height - fixed_height)
    # Balance the pages, so that the last does not hold only one or two rows.
    balanced_height = math.ceil(sum(heights) / len(pages)) + max(heights)
    pages = min(_pack_items(items, min(max_height - fixed_height, balanced_height)), pages, key=len)
    separator = f"\n\\addlinespace[{spacing}pt]\n" if spacing else "\n"
    tabulars = []
    for page in pages:
        rows = clear_repeated_keys(table, [table.rows[i] for i in page])
        lines = [_render_tabular_start(part, layout), r"\toprule", *header]
        lines += [r"\midrule", separator.join("\n".join(_render_row(part, row)) for row in rows)]
        if footer and page is pages[-1]:
            lines += [r"\midrule", *footer]
        lines += [r"\bottomrule", r"\end{tabular}\par\medskip"]
        tabulars.append((fixed_height + sum(heights[i] for i in page), "\n".join(lines)))
    return tabulars


def _render_tabular_start(part: TablePart, layout: TableLayout) -> str:
    """Reserve space for marks after each column, so that digits stay aligned."""
    spec, gap = "@{}", layout.compute_column_gap(part)
    for i, mark_width in enumerate(part.mark_widths):
        is_last = i == len(part.widths) - 1
        spec += part.table.columns[i].align[0]
        if mark_width or is_last:
            space = layout.style.scale * mark_width + (0 if is_last else gap)
            spec += rf"@{{\hspace{{{space:.1f}pt}}}}" if space else "@{}"
    return rf"\setlength{{\tabcolsep}}{{{gap / 2:.1f}pt}}\begin{{tabular}}{{{spec}}}"


def _join_cells(cells: Sequence[Sequence[str]]) -> list[str]:
    """Write each line of the cells as a separate tabular row, which keeps the source editable."""
    return [" & ".join(line) + r" \\" for line in zip_longest(*cells, fillvalue="")]


def _align_bottom(cells: list[list[str]]) -> list[list[str]]:
    n_lines = max(map(len, cells))
    return [[""] * (n_lines - len(lines)) + lines for lines in cells]


def _render_header(part: TablePart) -> list[str]:
    columns = part.table.columns
    titles = []
    for i, column in enumerate(columns):
        lines = _wrap(column.title, part.widths[i])
        # A wide heading extends into the space reserved for marks.
        is_wide = max(map(measure_points, lines)) > part.get_text_width(i)
        suffix = rf"\hspace*{{-{part.mark_widths[i]}pt}}" if is_wide else ""
        titles.append([escape_latex(line) + suffix for line in lines])
    header = _join_cells(_align_bottom(titles))
    if not any(column.group for column in columns):
        return header
    spans = find_group_spans(columns)
    groups = _align_bottom([_wrap(group, part.measure_span(span)) for group, span in spans])
    cells = [
        [rf"\multicolumn{{{len(span)}}}{{@{{}}c@{{}}}}{{{escape_latex(line)}}}" for line in lines]
        for lines, (_, span) in zip(groups, spans, strict=True)
    ]
    rules = [rf"\cmidrule(lr){{{span.start + 1}-{span.stop}}}" for group, span in spans if group]
    return [*_join_cells(cells), "".join(rules), *header]


def _render_row(part: TablePart, row: Sequence[Cell]) -> list[str]:
    cells = []
    for i, cell in enumerate(row):
        lines, details = ([*map(escape_latex, texts)] for texts in part.wrap_cell(cell, i))
        if cell.bold:
            lines = [rf"\textbf{{{line}}}" for line in lines]
        if cell.marks:
            # Marks are raised at full size, since a superscript would be only 5 pt.
            lines[-1] += rf"\rlap{{\raisebox{{2pt}}[0pt]{{{escape_latex(cell.symbols)}}}}}"
        cells.append(lines + details)
    return _join_cells(cells)
