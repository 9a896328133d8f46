"""Parsing and validation of a file of external predictions.

A "line" is a row index of that file, and a "row" is a row index of the dataset's file.
"""

from collections.abc import Collection, Sequence
from itertools import combinations
from pathlib import Path

import numpy as np
lazy import pandas as pd

from lssvm_bench.data.inference.features import read_numbers
from lssvm_bench.data.inference.levels import encode_known_levels, factorize_column
from lssvm_bench.data.raw_table import RawTable
from lssvm_bench.data.readers import read_bytes, read_table
from lssvm_bench.data.spec import DatasetSpec
from lssvm_bench.errors import UserError, format_suggestion
from lssvm_bench.formatting import MAX_LISTED_NAMES, escape_formula, format_list

#: The columns that identify the test row of a line.
_KEY_COLUMNS = ("repeat", "fold", "row")
_REQUIRED_COLUMNS = ("dataset", *_KEY_COLUMNS, "prediction")
_READ_OPTIONS = DatasetSpec(path="")


def read_predictions(path: Path) -> RawTable:
    """Read the file, in any supported data format, and check its header."""
    table = read_table(path, read_bytes(path), _READ_OPTIONS)
    if missing := [name for name in _REQUIRED_COLUMNS if not has_column(table, name)]:
        header = format_list(table.names, MAX_LISTED_NAMES) if table.names else "no header"
        raise table.make_error(
            f"there is no column {format_list(missing, conjunction='or')}. Expected "
            f"{format_list(_REQUIRED_COLUMNS)} (the columns of splits.csv and the predicted "
            f"label); got {header}."
        )
    return table


def has_column(table: RawTable, name: str) -> bool:
    return name.casefold() in (column.casefold() for column in table.names or ())


def _get_text(table: RawTable, name: str, line: int) -> str:
    _, texts = factorize_column(table.columns[table.find_column(name, name)][line : line + 1])
    return texts[0].as_py()


def encode_column(table: RawTable, name: str, values: Sequence[str]) -> np.ndarray:
    """Return each line's index into `values`, or -1 if it matches none in any spelling."""
    # splits.csv escapes a label such as -1, and a spreadsheet may have removed the apostrophe.
    spellings = {**{escape_formula(value): i, value: i} for i, value in enumerate(values)}
    codes = encode_known_levels(table, table.find_column(name, name), [*spellings], _READ_OPTIONS)
    indices = np.array([*spellings.values(), -1], dtype=np.intp)
    return indices[np.fmin(codes, len(spellings)).astype(np.intp)]


def check_codes(
    table: RawTable, name: str, codes: np.ndarray, values: Collection[str], expected: str
) -> None:
    """Raise `UserError` for the first line at which `codes`, from `encode_column`, is -1."""
    for line in np.flatnonzero(codes < 0)[:1].tolist():
        if not (text := _get_text(table, name, line)):
            raise table.make_error(f"the {name} is missing.", line)
        hint = format_suggestion(text, values)
        raise table.make_error(f"the {name} {text!r} is not {expected}. {hint}", line)


def _read_numeric_column(table: RawTable, name: str) -> np.ndarray:
    """Return a column as floats, with NaN for missing values."""
    index = table.find_column(name, name)
    try:
        return read_numbers(table, index, _READ_OPTIONS)
    except UserError as error:
        # The last sentence suggests dataset options, which do not apply to this file.
        cause = str(error).rpartition(". ")[0]
        raise UserError(f"{cause}. Expected a finite number.") from error


def _read_keys(table: RawTable) -> np.ndarray:
    """Return the integer (repeat, fold, row) of each line, with shape (n_lines, 3)."""
    keys = np.column_stack([_read_numeric_column(table, name) for name in _KEY_COLUMNS])
    for line, j in np.argwhere((keys != np.round(keys)) | (np.abs(keys) > 2**53))[:1].tolist():
        text = _get_text(table, _KEY_COLUMNS[j], line)
        raise table.make_error(f"the {_KEY_COLUMNS[j]} is {text!r}. Expected an integer.", line)
    return keys.astype(np.int64)


def match_lines(table: RawTable, expected_keys: np.ndarray, title: str) -> np.ndarray:
    """Return the line of each (repeat, fold, row) in `expected_keys`, the test rows of `title`.

    Raise `UserError` for a duplicate, extra or missing line.
    """
    keys = _read_keys(table)
    expected, actual = _make_index(expected_keys), _make_index(keys)
    for line in np.flatnonzero(actual.duplicated())[:1].tolist():
        first_line = int((keys == keys[line]).all(axis=1).argmax())
        raise table.make_error(
            f"{_format_key(keys[line])} of {title} is already on {table.locate_row(first_line)}. "
            "Keep one prediction per line of splits.csv.",
            line,
        )
    extra = np.flatnonzero(expected.get_indexer(actual) < 0)
    for line in extra[:1].tolist():
        raise table.make_error(
            f"{_format_key(keys[line])} is not a test row of {title}{_format_remainder(extra)}. "
            + _suggest_key_fix(keys, expected, len(extra)),
            line,
        )
    lines = actual.get_indexer(expected)
    missing = np.flatnonzero(lines < 0)
    for index in missing[:1].tolist():
        # A missing line has no line number, so report its neighbor in splits.csv.
        side, neighbor = ("after", lines[index - 1]) if index else ("before", lines[lines >= 0][0])
        raise table.make_error(
            f"{_format_key(expected_keys[index])} of {title} has no prediction"
            f"{_format_remainder(missing)}. In the order of splits.csv, it belongs {side} "
            f"{table.locate_row(int(neighbor))}."
        )
    return lines


def _make_index(keys: np.ndarray) -> pd.MultiIndex:
    return pd.MultiIndex.from_arrays(list(keys.T))


def _format_key(key: np.ndarray) -> str:
    return ", ".join(f"{name} {value}" for name, value in zip(_KEY_COLUMNS, key, strict=True))


def _format_remainder(indices: np.ndarray) -> str:
    return f" (and {len(indices) - 1:,} more)" if len(indices) > 1 else ""


def _suggest_key_fix(keys: np.ndarray, expected: pd.MultiIndex, n_extra: int) -> str:
    for count in range(1, len(_KEY_COLUMNS) + 1):
        for names in combinations(_KEY_COLUMNS, count):
            shifted = keys - np.isin(_KEY_COLUMNS, names)
            if (expected.get_indexer(_make_index(shifted)) >= 0).all():
                return f"The file counts {format_list(names)} from 1 instead of 0. Subtract 1."
    if 4 * n_extra < len(keys):
        return "Include only the rows in splits.csv."
    return (
        "Include only the rows in splits.csv. If the seed, the folds or the data have changed, "
        "run without these predictions, and regenerate them from the new splits.csv."
    )


def read_decisions(
    table: RawTable, classes: Sequence[str], predictions: np.ndarray, fold_lines: list[np.ndarray]
) -> np.ndarray | None:
    """Return the decision values of each line, or None if the file has none.

    With two classes, the shape is (n_lines,) and higher values indicate class 1. Otherwise it is
    (n_lines, n_classes).
    """
    names = ["decision"] if len(classes) == 2 else [f"decision_{label}" for label in classes]
    if not all(has_column(table, name) for name in names):
        for name in table.names or ():
            is_decision_column = name.lower().startswith("decision_")
            if is_decision_column and not np.isnan(_read_numeric_column(table, name)).all():
                raise table.make_error(
                    f"unexpected column {name}. For the classes "
                    f"{format_list(classes, MAX_LISTED_NAMES)}, decision values must be in "
                    f"{format_list(names, MAX_LISTED_NAMES)}."
                )
        return None
    values = np.column_stack([_read_numeric_column(table, name) for name in names])
    if np.isnan(values).all():
        return None
    for line, j in np.argwhere(np.isnan(values))[:1].tolist():
        raise table.make_error(
            f"the {names[j]} is missing. Set it on all lines of a dataset, or on none.", line
        )
    if len(classes) == 2:
        return _orient_decisions(table, values[:, 0], predictions, fold_lines)
    return values


def _orient_decisions(
    table: RawTable, values: np.ndarray, predictions: np.ndarray, fold_lines: list[np.ndarray]
) -> np.ndarray:
    """Negate the values of each fold in which higher values indicate class 0.

    The sign convention varies between programs, and between folds in LIBSVM. It is inferred from
    the predictions, never from the true labels.
    """
    signs = [_infer_sign(table, values, predictions, lines) for lines in fold_lines]
    known_signs = set(signs) - {0}
    threshold = 0.5 if values.min() >= 0 and values.max() <= 1 else 0.0  # 0.5 for probabilities
    oriented = values.copy()
    for lines, sign in zip(fold_lines, signs, strict=True):
        if not sign and len(known_signs) == 1:
            (sign,) = known_signs
        elif not sign:
            is_high = np.median(values[lines]) > threshold
            sign = 1 if is_high == (predictions[lines[0]] == 1) else -1
        oriented[lines] *= sign
    return oriented


def _infer_sign(
    table: RawTable, values: np.ndarray, predictions: np.ndarray, lines: np.ndarray
) -> int:
    """Return 1 if higher values indicate class 1 on `lines`, -1 for class 0, or 0 if unknown."""
    by_class = [lines[predictions[lines] == code] for code in (0, 1)]
    if not all(map(len, by_class)) or np.ptp(values[lines]) == 0:
        return 0
    sign = 1 if values[by_class[1]].mean() > values[by_class[0]].mean() else -1
    low, high = by_class[::sign]
    max_low, min_high = low[values[low].argmax()], high[values[high].argmin()]
    if values[max_low] > values[min_high]:
        raise table.make_error(
            f"the decision values {values[max_low]:g} here and {values[min_high]:g} on "
            f"{table.locate_row(int(min_high))} are inconsistent with the predictions. Provide a "
            "score that yields the predictions when thresholded, or remove the decision column.",
            max_low,
        )
    return sign
