"""The table model. It holds numbers and unescaped text; the `render` package formats it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self


@dataclass(frozen=True)
class Mark:
    """A footnote mark on a cell."""

    symbol: str
    #: Replaces the symbol in formats that have no legend.
    label: str
    legend: str


OPTIMISTIC = Mark(
    "†",
    "optimistic",
    "Optimistic estimate: the test rows were used in hyperparameter selection or training.",
)
SUBSAMPLED = Mark(
    "‡",
    "subsampled search",
    "Hyperparameters were selected on a stratified subsample; "
    "the final model was trained on the whole training fold.",
)
CENTER_SUBSET = Mark("§", "subset of centers", "The kernel has fewer centers than training rows.")
NOT_CONVERGED = Mark("¶", "not converged", "The solver did not converge in at least one fold.")
INCOMPLETE = Mark(
    "!",
    "incomplete",
    "Incomplete: the mean covers only some folds and is not comparable with the other entries.",
)
NO_BETTER_THAN_BASELINE = Mark(
    "↓", "no better than the majority class", "No better than the majority-class baseline."
)
UNDEFINED = Mark(
    "∅",
    "undefined in some folds",
    "The metric is undefined in some folds; the mean is over the remaining folds. "
    "It enters comparisons only if the metric is undefined in those folds for every model.",
)
UNTUNED = Mark("°", "not tuned", "Not tuned: all hyperparameters were fixed.")
STALE = Mark(
    "◊",
    "out of date",
    "Out of date: computed with earlier code or settings, and excluded from comparisons.",
)
CPU_CONTENTION = Mark(
    "≈", "CPU contention", "Measured under CPU contention; the time is overestimated."
)


@dataclass(frozen=True)
class Number:
    """A value in the unit of its table, and its rounded text."""

    value: float
    text: str

    @classmethod
    def from_value(cls, value: float, format_spec: str = ",.0f") -> Self:
        return cls(value, format(value, format_spec))

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class MeanStd:
    mean: Number
    std: Number

    def __str__(self) -> str:
        return f"{self.mean} ± {self.std}"


@dataclass(frozen=True)
class Interval:
    low: Number
    high: Number

    def __str__(self) -> str:
        return f"{self.low} to {self.high}"


#: Renderers treat a `str` as text even if it looks like a number, as the class label `-1` does.
type CellContent = str | Number | MeanStd | Interval


@dataclass(frozen=True)
class Cell:
    """One entry of a table."""

    content: CellContent
    bold: bool = False
    marks: tuple[Mark, ...] = ()
    #: Secondary text, rendered below the content or in parentheses. It may have several lines.
    detail: str = ""

    @property
    def text(self) -> str:
        return str(self.content)

    @property
    def symbols(self) -> str:
        return "".join(mark.symbol for mark in self.marks)


@dataclass(frozen=True)
class Column:
    """A column heading. Adjacent columns with the same `group` share a spanning heading."""

    title: str
    align: Literal["left", "right"] = "right"
    group: str = ""
    #: The CSV header, if not `full_title`. Users' scripts depend on it, so it never changes.
    csv_header: str = ""

    @property
    def full_title(self) -> str:
        return f"{self.group}: {self.title}" if self.group else self.title


type ColumnSpecs = list[Column | str]
type RowSpec = Sequence[Cell | CellContent]
type Rows = tuple[tuple[Cell, ...], ...]


@dataclass(frozen=True, init=False)
class Table:
    """A titled grid with notes. A table without rows renders as its title and notes.

    A string in `columns` is left-aligned in a key column and right-aligned elsewhere. A row can
    hold cell contents in place of cells.
    """

    #: The file name, HTML anchor and LaTeX label: letters, digits, `-` and `_`.
    name: str
    title: str
    columns: tuple[Column, ...]
    rows: Rows
    #: Notes on the results, rendered in every format except CSV.
    notes: tuple[str, ...]
    #: Rows below a horizontal rule.
    footer: Rows
    #: The number of leading columns that identify a row. Each part of a split table repeats them.
    key_column_count: int
    #: Notes on this tool and its options, omitted from LaTeX.
    hints: tuple[str, ...]
    #: Whether the table is written as LaTeX.
    in_manuscript: bool

    def __init__(
        self,
        name: str,
        title: str,
        columns: Iterable[Column | str] = (),
        rows: Iterable[RowSpec] = (),
        notes: Iterable[str] = (),
        footer: Iterable[RowSpec] = (),
        key_column_count: int = 1,
        hints: Iterable[str] = (),
        in_manuscript: bool = True,
    ) -> None:
        headings = tuple(
            Column(c, "left" if i < key_column_count else "right") if isinstance(c, str) else c
            for i, c in enumerate(columns)
        )
        vars(self).update(
            name=name,
            title=title,
            columns=headings,
            rows=_normalize_rows(rows, len(headings)),
            notes=tuple(notes),
            footer=_normalize_rows(footer, len(headings)),
            key_column_count=key_column_count,
            hints=tuple(hints),
            in_manuscript=in_manuscript,
        )

    def map_cells(self, transform: Callable[[Cell], Cell]) -> Self:
        rows, footer = (
            tuple(tuple(map(transform, row)) for row in part) for part in (self.rows, self.footer)
        )
        return replace(self, rows=rows, footer=footer)

    def map_text(self, transform: Callable[[str], str]) -> Self:
        """Apply `transform` to the headings, text cells and details. Numbers are unchanged."""

        def transform_cell(cell: Cell) -> Cell:
            content = transform(cell.content) if isinstance(cell.content, str) else cell.content
            return replace(cell, content=content, detail=transform(cell.detail))

        columns = (
            replace(c, title=transform(c.title), group=transform(c.group)) for c in self.columns
        )
        return replace(self, columns=tuple(columns)).map_cells(transform_cell)

    @property
    def all_notes(self) -> list[str]:
        """The notes, followed by the legend of each mark in use."""
        marks = {*cell.marks for row in self.rows + self.footer for cell in row}
        return [*self.notes, *sorted(f"{mark.symbol} {mark.legend}" for mark in marks)]


def _normalize_rows(rows: Iterable[RowSpec], column_count: int) -> Rows:
    cells = tuple(tuple(c if isinstance(c, Cell) else Cell(c) for c in row) for row in rows)
    for index, row in enumerate(cells):
        if len(row) != column_count:
            raise ValueError(f"Row {index} must have {column_count} cells; got {len(row)}.")
    return cells
