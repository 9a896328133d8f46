"""Detect ID, row-number and date columns, which leak the label in a file sorted by class."""

import re
from enum import StrEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lssvm_bench.data.inference.number_parsing import is_number, match_pattern, try_cast_floats
from lssvm_bench.data.raw_table import SAMPLE_ROWS, RawTable

#: Entities that usually have several rows each.
_SUBJECT_WORDS = {"patient", "subject", "participant", "person", "speaker", "user", "individual"}
_ID_WORDS = {"id", "uuid", "guid", "identifier", "rowid", "rownames"}
_ID_WORDS |= {f"{word}id" for word in (*_SUBJECT_WORDS, "case", "sample", "record")}
#: These words indicate an ID only if the column's values are nearly unique.
_COUNTER_WORDS = {
    *("index", "idx", "row", "no", "nr", "num", "number", "key", "code", "serial", "unnamed"),
    *("case", "sample", "subject", "patient", "record", "obs", "instance", "name"),
}
#: A name that only starts with an ID word, such as id_type, needs more values to count as an ID.
_MAX_CATEGORIES = 10
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = (
    r"(?i)^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|\d\d\.\d\d\.\d\d"
    rf"|\d\d?\.?[- ]?{_MONTH}[-,. ]*\d{{2,4}}|{_MONTH}\.? \d\d?,? \d{{4}})([T ,]+\d\d?:\d\d.*)?$"
)
#: With fewer rows, measurements can resemble consecutive or scattered IDs by chance.
_MIN_ROWS_CONSECUTIVE = 8
_MIN_ROWS_SCATTERED = 20
#: In this many rows, a measurement with up to seven digits repeats a value by chance.
_MAX_SAMPLE_ROWS = 20_000
#: A counter may restart for each class or subset; with more restarts it is a grid coordinate.
_MAX_RESTARTS = 4


class DropReason(StrEnum):
    """Why a column is dropped automatically. The value is shown to the user."""

    IGNORED = "the source marks it as an index or as ignored"
    DATES = "it contains dates"
    ID_NAME = "its name indicates an ID"
    COUNTER = "it contains row numbers"
    NUMERIC_ID = "it looks like a numeric ID"
    UNIQUE_TEXT = "it contains mostly unique text, such as names or IDs"


def split_words(name: str) -> list[str]:
    """Split a name such as PassengerId or class_label into lowercase words."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z][A-Za-z])", " ", name).lower())


def _extract_numbers(column: pa.ChunkedArray) -> np.ndarray | None:
    """Return the numbers, or None for text. Among integers, skip up to 10% of other cells."""
    if (numbers := try_cast_floats(column)) is not None:
        return numbers
    cells = pc.utf8_trim_whitespace(column)
    integers = cells.filter(pc.match_substring_regex(cells, r"^[0-9]+(\.0*)?$"))
    return try_cast_floats(integers if len(integers) >= 0.9 * len(cells) else cells)


def _is_integer_valued(numbers: np.ndarray) -> bool:
    return len(numbers) >= 2 and bool((numbers == np.round(numbers)).all())


def has_id_name(table: RawTable, j: int) -> bool:
    """Return whether column `j` is named like an ID and its values are consistent with that."""
    words = split_words(table.get_header(j))
    if not words or _ID_WORDS.isdisjoint((words[0], words[-1])):
        return False
    sample = table.columns[j][:_MAX_SAMPLE_ROWS].drop_null()
    numbers = _extract_numbers(sample)
    if numbers is not None and not _is_integer_valued(numbers[np.isfinite(numbers)]):
        return False
    n_values = pc.count_distinct(sample).as_py()
    return words[-1] in _ID_WORDS or bool(n_values > min(_MAX_CATEGORIES, len(sample) / 2))


def has_subject_name(table: RawTable, j: int) -> bool:
    """Return whether column `j` has a name such as "patient" or "subject no"."""
    words = set(split_words(table.get_header(j)))
    return bool(words & _SUBJECT_WORDS) and words <= _SUBJECT_WORDS | _COUNTER_WORDS | _ID_WORDS


def find_drop_reason(table: RawTable, j: int) -> DropReason | None:
    """Return why column `j` is not a feature, or None if it is; raise UserError if ambiguous."""
    if j in table.ignored:
        return DropReason.IGNORED
    sample = table.columns[j][:_MAX_SAMPLE_ROWS].drop_null()
    if (numbers := _extract_numbers(sample)) is not None:
        numbers = numbers[np.isfinite(numbers)]
        if not _is_integer_valued(numbers):
            return None
    elif j in table.dates or _contains_dates(sample):
        return DropReason.DATES
    if has_id_name(table, j):
        return DropReason.ID_NAME
    unique_fraction = pc.count_distinct(sample).as_py() / len(sample)
    if numbers is None:
        return DropReason.UNIQUE_TEXT if _is_unique_text(sample, unique_fraction) else None

    words = split_words(table.get_header(j))
    is_unnamed_index = table.names is not None and j == 0 and table.names[0] in ("", "#")
    has_counter_name = bool(words) and set(words) - {"s", "of"} <= _COUNTER_WORDS
    is_index = is_unnamed_index and unique_fraction > 0.3
    is_named_counter = has_counter_name and unique_fraction >= 0.9
    if is_index or is_named_counter or _is_counter(numbers, unique_fraction, j == 0):
        return DropReason.COUNTER
    if j == 0 and _is_possible_id(table, numbers, unique_fraction):
        if (np.diff(numbers) >= 0).mean() > 0.75 and table.names is None:
            return DropReason.NUMERIC_ID
        if table.names is None or np.ptp(numbers) < numbers.min() or numbers.min() >= 100_000:
            raise table.make_error(
                f"{table.describe_column(j)} contains large, nearly unique integers and may be an "
                "ID. List it under `drop` if it is an ID, or under `keep` if it is a feature."
            )
    return None


def _contains_dates(sample: pa.ChunkedArray) -> bool:
    cells = pc.unique(pc.utf8_trim_whitespace(sample[:SAMPLE_ROWS]))
    return bool(2 * match_pattern(cells, _DATE).sum() > len(cells))


def _is_unique_text(sample: pa.ChunkedArray, unique_fraction: float) -> bool:
    n_rows = len(sample)
    is_unique = unique_fraction == 1 and n_rows >= _MIN_ROWS_CONSECUTIVE
    if not (is_unique or (unique_fraction > 0.5 and unique_fraction * n_rows > 20)):
        return False
    # Keep measurements with units or invalid cells, so that parsing reports the offending cell.
    texts = sample.take(np.linspace(0, n_rows - 1, min(n_rows, 200), dtype=int)).to_pylist()
    cells = [re.sub(r"^[(<>~]|[^0-9]{1,8}$", "", text.strip()) for text in texts]
    numbers = list(filter(is_number, cells))
    # Integers among many distinct words, such as 17599 and "PC 17758", are identifiers too.
    words = {text for text, cell in zip(texts, cells, strict=True) if not is_number(cell)}
    are_codes = len(words) >= max(5, len(cells) / 10) and all(map(str.isdecimal, numbers))
    return are_codes or 4 * len(numbers) <= len(cells)


def _is_counter(numbers: np.ndarray, unique_fraction: float, is_first_column: bool) -> bool:
    """Detect row numbers, possibly shuffled, with gaps, or restarting for each subset."""
    n_rows, span, steps = len(numbers), np.ptp(numbers) + 1, np.diff(numbers)
    if n_rows >= _MIN_ROWS_CONSECUTIVE and unique_fraction == 1 and span == n_rows:
        return True
    if n_rows < _MIN_ROWS_SCATTERED:
        return False
    if (steps != 1).sum() <= min(_MAX_RESTARTS, n_rows // 10):
        return True
    # Independent draws from such a small range would collide many times.
    is_dense = n_rows * n_rows > 20 * span
    return bool(unique_fraction == 1 and (is_dense or (is_first_column and (steps > 0).all())))


def _is_possible_id(table: RawTable, numbers: np.ndarray, unique_fraction: float) -> bool:
    """Detect a first column of large, nearly unique numbers on another scale than the second."""
    if len(numbers) < _MIN_ROWS_SCATTERED or unique_fraction < 0.8 or numbers.min() < 0:
        return False
    second = _extract_numbers(table.columns[1][:SAMPLE_ROWS].drop_null())
    second_scale = np.median(np.abs(second)) if second is not None and len(second) else 0
    return bool(np.median(numbers) >= 10_000 and not second_scale > np.median(numbers) / 10)
