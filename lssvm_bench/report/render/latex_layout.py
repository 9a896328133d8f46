"""Fitting of a LaTeX table to a width by font size, spacing and splitting, without scaling."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

from lssvm_bench.report.render.latex_text import measure_points, transliterate_text
from lssvm_bench.report.render.layout import TablePart, TextMetrics, compact_std, split_table
from lssvm_bench.report.table import Cell, MeanStd, Table

#: Widths in points at 7 pt. A line may also break inside `Pin-GTSVM` or `sklearn.svm.SVC`.
LATEX_METRICS = TextMetrics(
    measure_points,
    partial(measure_points, bold=True),
    char_width=4,
    column_gap=6,
    break_pattern=r"(?<= )|(?<=[A-Za-z]{3}[-./])(?=[A-Za-z]{3})",
)
#: Points reserved for kerning and for headings that span several columns.
_MARGIN = 6
_MAX_COLUMN_GAP = 10


def _stack_std(cell: Cell) -> Cell:
    """Move the standard deviation to a line below the mean."""
    match cell.content:
        case MeanStd(mean, std):
            return replace(cell, content=mean, detail=f"±{std}\n{cell.detail}")
    return cell


@dataclass(frozen=True)
class TableStyle:
    """The typography of a table. Lengths are in points, before multiplication by `scale`."""

    font_size: int
    column_gap: int
    max_detail_width: int
    arrange_std: Callable[[Cell], Cell] = lambda cell: cell

    @property
    def scale(self) -> float:
        """Text width relative to 7 pt. Computer Modern is proportionally wider at small sizes."""
        return 1.0 if self.font_size == 7 else 1.09

    @property
    def leading(self) -> int:
        return self.font_size + 2

    def convert_width(self, width: int) -> int:
        """Convert a width on the page to the usable width in `LATEX_METRICS` units."""
        return int((width - _MARGIN) / self.scale)

    def format_cell(self, cell: Cell) -> Cell:
        """Arrange the standard deviation, and use a minus sign in numbers. Text keeps hyphens."""
        if isinstance(cell.content, str):
            return cell
        cell = self.arrange_std(cell)
        return replace(cell, content=cell.text.replace("-", "−"))


#: In order from the most readable to the most compact.
_STYLES = (
    TableStyle(8, 8, 100),
    TableStyle(8, 6, 60, compact_std),
    TableStyle(7, 6, 60, compact_std),
    TableStyle(7, 5, 0, compact_std),
    TableStyle(8, 6, 0, _stack_std),
    TableStyle(7, 5, 0, _stack_std),
)


@dataclass(frozen=True)
class TableLayout:
    """A table laid out for `width` points."""

    width: int
    style: TableStyle
    parts: list[TablePart]

    @property
    def is_simple(self) -> bool:
        """Whether the table has one part, with each standard deviation beside its mean."""
        return len(self.parts) == 1 and self.style.arrange_std is not _stack_std

    @cached_property
    def cost(self) -> tuple[int, int]:
        """The number of parts, then of lines. A lower cost is more readable."""
        return len(self.parts), sum(sum(part.row_line_counts) for part in self.parts)

    def compute_column_gap(self, part: TablePart) -> float:
        """Return the gap in points on the page, widened to use the spare width."""
        n_columns = len(part.widths)
        spare = self.style.convert_width(self.width) - part.measure_span(range(n_columns))
        return self.style.scale * min(self.style.column_gap + spare / n_columns, _MAX_COLUMN_GAP)


def choose_layout(table: Table, width: int) -> TableLayout:
    """Choose the most readable style among those that need the fewest parts."""
    # Transliteration changes text widths, so it precedes the layout.
    table = table.map_text(transliterate_text)
    layouts = []
    for style in _STYLES:
        metrics = replace(
            LATEX_METRICS, column_gap=style.column_gap, max_detail_width=style.max_detail_width
        )
        parts = split_table(table.map_cells(style.format_cell), style.convert_width(width), metrics)
        layouts.append(TableLayout(width, style, parts))
        if len(parts) == 1:
            break
    return min(layouts, key=lambda layout: len(layout.parts))
