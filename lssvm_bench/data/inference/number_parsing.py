"""Parse formatted numbers: decimal commas, thousands separators, currency and percent signs."""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

#: Missing-value markers in every column.
BLANKS = ("", "?")
#: The default of the `missing` option.
MISSING_WORDS = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "<NA>", "<null>")
#: Lowercase markers that always apply in numeric columns. Elsewhere "none" can be a category.
NUMERIC_MISSING = {*BLANKS, *map(str.lower, MISSING_WORDS), "none", ".", "n.a.", "missing"}

_SPACES = "\u00a0\u202f\u2009 '’"
_UNIT = r"^[$€£¥] ?|[ \x{a0}]?[%$€£¥]$"


def _build_pattern(mark: str) -> str:
    separator = "," if mark == "." else "."
    integer = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:[{separator}{_SPACES}][0-9]{{3}})+"
    return rf"^[+-]?(?:(?:{integer})(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][+-]?[0-9]+)?$"


#: The number syntax for each decimal mark.
_PATTERNS = {mark: re.compile(_build_pattern(mark)) for mark in ".,"}


class AmbiguousCommaError(ValueError):
    """The comma in the text at `index` can be a decimal mark or a thousands separator."""

    def __init__(self, index: int) -> None:
        self.index = index


def _find_valid_marks(cell: str) -> list[str]:
    cell = cell.replace("−", "-").strip("%$€£¥ ")
    return [mark for mark, pattern in _PATTERNS.items() if pattern.match(cell)]


def is_number(cell: str) -> bool:
    return bool(_find_valid_marks(cell)) or cell.lower().lstrip("+-") in ("inf", "infinity")


def try_parse_float(cell: str) -> float | None:
    """Parse `cell` with either decimal mark and no thousands separator; return None on failure."""
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return None


def infer_decimal_mark(cells: Iterable[str]) -> str | None:
    """Return the decimal mark on which all unambiguous `cells` agree, if any."""
    required = {marks[0] for marks in map(_find_valid_marks, set(cells)) if len(marks) == 1}
    return required.pop() if len(required) == 1 else None


def try_cast_floats(column: pa.ChunkedArray) -> np.ndarray | None:
    """Fast path: cast `column` with Arrow, or return None if a cell is not a plain number."""
    try:
        column[:50].cast(pa.float64())  # a failing cast is slow, so try a short prefix first
        return np.asarray(column.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None


def match_pattern(texts: pa.Array, pattern: str) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(texts, pattern), dtype=bool)


def parse_numbers(texts: pa.Array, mark: str | None, default_mark: str | None) -> np.ndarray:
    """Parse `texts` as floats, with NaN for each text that is not a number.

    The decimal mark is `mark`, else the one with which more texts parse, else `default_mark`.
    If none applies, a text such as 1,234 raises AmbiguousCommaError.
    """
    texts = pc.replace_substring(texts, "−", "-")
    if match_pattern(texts, _UNIT).all():  # a unit on only some values may imply another scale
        texts = pc.replace_substring_regex(texts, _UNIT, "")
    is_valid = {key: match_pattern(texts, regex.pattern) for key, regex in _PATTERNS.items()}
    if mark is None and (difference := is_valid["."].sum() - is_valid[","].sum()):
        mark = "." if difference > 0 else ","
    mark = mark or default_mark
    if mark is None and (is_ambiguous := is_valid["."] & match_pattern(texts, ",")).any():
        raise AmbiguousCommaError(int(is_ambiguous.argmax()))
    mark = mark or "."
    is_parsable = is_valid[mark] | match_pattern(texts, r"(?i)^[+-]?inf(inity)?$")
    separators = f"[{',' if mark == '.' else '.'}{_SPACES}]|^\\+"
    digits = pc.replace_substring_regex(texts.filter(pa.array(is_parsable)), separators, "")
    values = np.full(len(texts), np.nan)
    values[is_parsable] = np.asarray(pc.replace_substring(digits, ",", ".").cast(pa.float64()))
    return values
