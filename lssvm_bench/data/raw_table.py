"""The readers' output: columns of cells, before any column is assigned a role."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lssvm_bench.errors import UserError, format_suggestion
from lssvm_bench.formatting import MAX_LISTED_NAMES, format_list

#: The number of leading rows from which a layout or a column type is inferred.
SAMPLE_ROWS = 1000
#: Maps the full-width characters of East Asian input methods to ASCII.
_FULL_WIDTH_TO_ASCII = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {0x3000: 0x20}
_FULL_WIDTH_PATTERN = r"[\x{ff01}-\x{ff5e}\x{3000}]"
_MAX_EXACT_INTEGER = 2**53


@dataclass(frozen=True)
class RawTable:
    """Columns of cells and the metadata that their file declares. `j` is a column index."""

    #: The name of the file in messages.
    source: str
    format: str
    #: String or float64 arrays; null is missing.
    columns: list[pa.ChunkedArray]
    #: None if the file has no header.
    names: list[str] | None = None
    #: Column roles and types that the file declares.
    target: int | None = None
    categorical: frozenset[int] = frozenset()
    ignored: frozenset[int] = frozenset()
    dates: frozenset[int] = frozenset()
    #: Columns whose categories the file enumerates. Each is used verbatim, even "NA".
    nominal: frozenset[int] = frozenset()
    #: The format's conventional target, used unless a column name indicates another.
    default_target: int | None = None
    #: Whether columns that are absent from the file are all zeros.
    is_sparse: bool = False
    #: The file's decimal mark, if known.
    decimal: str | None = None
    #: Maps a row index to a location such as "line 12". It may parse the file again.
    locate_row: Callable[[int], str] = lambda row: f"row {row + 1}"
    notes: tuple[str, ...] = ()
    #: Which of the file's data rows the table retains; None for all.
    retained: np.ndarray | None = None
    #: The test set, if the file contains one.
    test: RawTable | None = None

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    @property
    def file_mask(self) -> np.ndarray:
        """`retained` as a boolean array."""
        return np.ones(len(self), dtype=bool) if self.retained is None else self.retained

    def get_header(self, j: int) -> str:
        return self.names[j] if self.names else ""

    def get_column_name(self, j: int) -> str:
        return self.get_header(j) or f"column {j}"

    def describe_column(self, j: int) -> str:
        """Return "column 'age'", or "column 3" for an unnamed column."""
        return f"column {self.get_header(j) or j!r}"

    def describe_columns(self, indices: Iterable[int]) -> str:
        return format_list(map(self.describe_column, indices), MAX_LISTED_NAMES)

    def make_error(self, message: str, row: int | None = None) -> UserError:
        location = self.source if row is None else f"{self.source}, {self.locate_row(int(row))}"
        return UserError(f"{location}: {message}")

    def find_column(self, key: str | int, option: str) -> int:
        """Resolve `key`, the value of `option`, to a column index. Names take precedence."""
        width = len(self.columns)
        if isinstance(key, str):
            names = [self.get_column_name(j) for j in range(width)]
            folded_key = normalize_full_width(key).strip().casefold()
            matches = [j for j, name in enumerate(names) if name == key]
            matches = matches or [j for j in range(width) if names[j].casefold() == folded_key]
            if len(matches) > 1:
                indices = format_list(matches, MAX_LISTED_NAMES)
                raise self.make_error(f"columns {indices} share the name {key!r}. Use an index.")
            if matches:
                return matches[0]
            if not key.removeprefix("-").isdecimal():
                hint = "The file has no header, so use a column index."
                hint = format_suggestion(key, names) if self.names else hint
                raise self.make_error(f"`{option}` is {key!r}, which is not a column. {hint}")
        if not -width <= int(key) < width:
            raise self.make_error(f"`{option}` is {key}, but column indices are 0 to {width - 1}.")
        return int(key) % width

    def find_columns(self, keys: Iterable[str | int], option: str) -> set[int]:
        return {self.find_column(key, option) for key in keys}

    def select_rows(self, mask: np.ndarray, note: str | None = None) -> Self:
        """Filter the rows, preserving their file locations. Add `note` if any row is dropped."""
        if mask.all():
            return self
        indices, locate_row, arrow_mask = np.flatnonzero(mask), self.locate_row, pa.array(mask)
        retained = self.file_mask.copy()
        retained[self.file_mask] = mask
        return replace(
            self,
            retained=retained,
            columns=[column.filter(arrow_mask) for column in self.columns],
            locate_row=lambda row: locate_row(int(indices[row])),
            notes=(*self.notes, note) if note else self.notes,
        )


def format_values(values: Iterable[str]) -> str:
    """Format the first few `values`, quoted, for a message."""
    return format_list(map(repr, values), MAX_LISTED_NAMES)


def normalize_full_width(text: str) -> str:
    return text if text.isascii() else text.translate(_FULL_WIDTH_TO_ASCII)


def format_cell(cell: object) -> str:
    """Convert a spreadsheet or DataFrame cell to text; such columns can mix numbers and text."""
    if isinstance(cell, float) and str(cell)[-4:-3] == ".":
        return f"{cell}0"  # the point of the float 1.234 must not parse as a thousands separator
    return "" if cell is None else normalize_full_width(str(cell)).strip()


def make_float_column(values: np.ndarray) -> pa.ChunkedArray:
    return pa.chunked_array([np.ascontiguousarray(values, dtype=np.float64)])


def make_text_column(values: Iterable[str | None]) -> pa.ChunkedArray:
    """Build a string column, converting full-width characters to ASCII."""
    texts = [text and normalize_full_width(text) for text in values]
    return pa.chunked_array([pa.array(texts, pa.string())])


def convert_integer_column(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Cast integers to float64, or to text if rounding could merge distinct IDs."""
    floats = column.cast(pa.float64(), safe=False)
    is_exact = (pc.max(pc.abs(floats)).as_py() or 0) < _MAX_EXACT_INTEGER
    return floats if is_exact else as_text(column)


def normalize_text_column(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Convert full-width characters to ASCII; copy the column only if it has any."""
    non_ascii = column.filter(pc.invert(pc.string_is_ascii(column)))
    has_full_width = pc.any(pc.match_substring_regex(non_ascii, _FULL_WIDTH_PATTERN)).as_py()
    return make_text_column(column.to_pylist()) if has_full_width else column


def is_text(column: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_string(column.type))


def as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return column.cast(pa.string())
