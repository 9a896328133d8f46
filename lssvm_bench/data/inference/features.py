"""Parse one column as a numeric or categorical feature."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lssvm_bench.data.inference import number_parsing
from lssvm_bench.data.inference.levels import factorize_column, read_levels
from lssvm_bench.data.inference.number_parsing import match_pattern, try_parse_float
from lssvm_bench.data.limits import MAX_MAGNITUDE
from lssvm_bench.data.raw_table import RawTable, is_text
from lssvm_bench.data.spec import DatasetSpec

#: A column that mixes words with more distinct numbers than this is numeric.
_MAX_NUMERIC_CODES = 10
#: A mostly numeric column such as 2, 4, "more" is categorical if each word is this frequent.
_MIN_WORD_FRACTION = 0.05
#: Values such as -999 or 9999, with which many programs encode a missing value.
_SENTINEL = re.compile(r"(-9|-?99+)(\.9+)?")
_NUMBER_WITH_UNIT = r"^[($€£¥<>~+-]{0,2} ?[0-9]+([.,][0-9]+)*[^0-9]{0,8}$"


@dataclass(frozen=True)
class Feature:
    """A column of `Dataset.X`."""

    values: np.ndarray
    categories: tuple[str, ...] | None = None
    notes: tuple[str, ...] = ()


def read_feature(
    table: RawTable, j: int, spec: DatasetSpec, is_categorical: bool, n_train: int
) -> Feature:
    """Parse column `j`. Unless `is_categorical`, its first `n_train` rows determine its type."""
    if not is_categorical and (numbers := _try_parse_column(table, j, spec, n_train)) is not None:
        return Feature(_validate_numbers(table, j, spec, numbers))
    levels = read_levels(table, j, spec)
    return Feature(np.where(levels.codes < 0, np.nan, levels.codes), levels.values, levels.notes)


def read_numbers(table: RawTable, j: int, spec: DatasetSpec) -> np.ndarray:
    """Parse column `j` as numbers. The last sentence of any UserError is advice on `spec`."""
    # Without training rows, no column is inferred to be categorical.
    return read_feature(table, j, spec, is_categorical=False, n_train=0).values


def check_ambiguous_numbers(
    table: RawTable, j: int, spec: DatasetSpec, numbers: np.ndarray, unfiltered: RawTable
) -> None:
    """Raise UserError if column `j` may contain a sentinel value or points that group thousands.

    `unfiltered` is `table` with its unlabeled rows.
    """
    minimum, maximum = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    for value in (minimum, maximum):
        if _SENTINEL.fullmatch(text := f"{value:.10g}") and _is_outlier(numbers, value):
            # `missing` replaces the default markers, so the advice repeats those that occur.
            words = [word for word in number_parsing.MISSING_WORDS if _has_cell(unfiltered, word)]
            markers = [*(words if spec.missing is None else spec.missing), text]
            raise table.make_error(
                f"{table.describe_column(j)} is {text}, far from its other values. If it encodes a "
                f"missing value, set `missing: {markers}`. If it is a measurement, list the column "
                "under `keep`.",
                int((numbers == value).argmax()),
            )
    # If the integers far exceed the values with a point (975, 1.169), it may group thousands.
    column = table.columns[j]
    if is_text(column) and not (spec.decimal or table.decimal) and 100 <= maximum < 1000:
        has_point = match_pattern(column.fill_null(""), r"^[1-9][0-9]{0,2}\.[0-9]{3}$")
        dotted, others = numbers[has_point], numbers[~has_point & ~np.isnan(numbers)]
        are_integers = len(others) and not (others % 1).any()
        if len(dotted) and are_integers and np.median(others) > 10 * np.median(dotted):
            raise _make_decimal_error(table, j, int(has_point.argmax()), ".")


def _make_decimal_error(table: RawTable, j: int, row: int, mark: str) -> Exception:
    name, other_mark = ("point", ",") if mark == "." else ("comma", ".")
    return table.make_error(
        f"the {name} in {table.columns[j][row].as_py().strip()!r} in {table.describe_column(j)} "
        f"is ambiguous. Set `decimal: '{mark}'` if it is a decimal mark, or "
        f"`decimal: '{other_mark}'` if it is a thousands separator.",
        row,
    )


def _is_outlier(numbers: np.ndarray, value: float) -> bool:
    others = numbers[(numbers != value) & ~np.isnan(numbers)]
    if not len(others) or others.min() == others.max():
        return False
    gap = max(others.min() - value, value - others.max())
    return bool(gap > 2 * np.ptp(others) or (value <= -99 and others.min() >= 0))


def _has_cell(table: RawTable, text: str) -> bool:
    return any(pc.any(pc.equal(column, text)).as_py() for column in filter(is_text, table.columns))


def _validate_numbers(table: RawTable, j: int, spec: DatasetSpec, values: np.ndarray) -> np.ndarray:
    """Replace the numbers in `spec.missing` by NaN; raise UserError above `MAX_MAGNITUDE`."""
    if markers := [x for x in map(try_parse_float, spec.missing or ()) if x is not None]:
        values = np.where(np.isin(values, markers), np.nan, values)
    if (is_too_large := np.abs(values) > MAX_MAGNITUDE).any():
        row = int(is_too_large.argmax())
        raise table.make_error(
            f"{table.describe_column(j)} is {values[row]:g}; the maximum magnitude is "
            f"{MAX_MAGNITUDE:g}. Correct it, or set `missing: ['{values[row]:g}']` to impute it.",
            row,
        )
    return values


def _try_parse_column(
    table: RawTable, j: int, spec: DatasetSpec, n_train: int
) -> np.ndarray | None:
    """Return the numbers in column `j`, or None if its first `n_train` rows are categorical."""
    column = table.columns[j]
    uses_decimal_comma = is_text(column) and (spec.decimal or table.decimal) == ","
    if not uses_decimal_comma and (numbers := number_parsing.try_cast_floats(column)) is not None:
        return numbers

    indices, cells = factorize_column(column)
    markers = number_parsing.NUMERIC_MISSING | {word.strip().lower() for word in spec.missing or ()}
    is_present = ~np.asarray(pc.is_in(pc.utf8_lower(cells), pa.array(markers)), dtype=bool)
    values, texts = np.full(len(cells), np.nan), cells.filter(pa.array(is_present))
    try:
        values[is_present] = number_parsing.parse_numbers(texts, spec.decimal, table.decimal)
    except number_parsing.AmbiguousCommaError as error:
        row = int((indices == np.flatnonzero(is_present)[error.index]).argmax())
        raise _make_decimal_error(table, j, row, ",") from None

    is_word = is_present & np.isnan(values)
    if not is_word.any():
        return values[indices]
    counts = np.bincount(indices[:n_train], minlength=len(cells))
    is_seen = is_present & (counts > 0)
    if n_train and not is_seen.any():
        return np.full(len(indices), np.nan)
    if _is_categorical(cells, counts, is_seen & ~is_word, is_seen & is_word):
        return None
    row = int(is_word[indices].argmax())
    raise table.make_error(
        f"{table.describe_column(j)} is numeric, but this cell is "
        f"{cells[indices[row]].as_py()[:60]!r}. Correct the cell, list it under `missing`, or list "
        "the column under `categorical` or `drop`.",
        row,
    )


def _is_categorical(
    cells: pa.Array, counts: np.ndarray, is_number: np.ndarray, is_word: np.ndarray
) -> bool:
    """Distinguish a categorical column from a numeric column with invalid cells."""
    if not is_word.any():
        return False
    is_measurement = is_number | (is_word & match_pattern(cells, _NUMBER_WITH_UNIT))
    if is_measurement.sum() > max(_MAX_NUMERIC_CODES, (is_word & ~is_measurement).sum()):
        return False
    if counts[is_number].sum() <= counts[is_word].sum():
        return True
    return bool(counts[is_word].min() >= max(3, _MIN_WORD_FRACTION * counts.sum()))
