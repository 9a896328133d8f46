"""Splits supplied with the data: a test file, lists of row indices, or a fold column."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import PurePath

import numpy as np
import pyarrow as pa

from lssvm_bench.data.dataset import Dataset
from lssvm_bench.data.inference.levels import read_levels
from lssvm_bench.data.limits import check_matrix_size
from lssvm_bench.data.raw_table import RawTable, as_text, format_values, make_float_column
from lssvm_bench.data.spec import DatasetSpec
from lssvm_bench.errors import UserError
from lssvm_bench.formatting import MAX_LISTED_NAMES, format_count, format_list
from lssvm_bench.splits import Split

#: The accepted spellings in a fold column that names subsets instead of numbering folds.
_SUBSETS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_MAX_FOLDS = 1000


def align_columns(train: RawTable, test: RawTable) -> tuple[RawTable, RawTable]:
    """Return both tables with the same columns in the same order, or raise UserError."""
    if train.is_sparse and test.is_sparse:
        label, *names = train.names or []
        names = [label, *sorted({*names, *(test.names or [])[1:]}, key=lambda name: int(name[1:]))]
        return _pad_columns(train, names), _pad_columns(test, names)
    if not (train.names and test.names):
        if len(train.columns) != len(test.columns):
            raise test.make_error(
                f"the test file has {len(test.columns)} columns, but {train.source} has "
                f"{len(train.columns)}. Both need the same columns, including the target."
            )
        return train, test
    expected, actual = (list(map(str.casefold, names)) for names in (train.names, test.names))
    if expected == actual:
        return train, test
    if unmatched := sorted(set(expected) ^ set(actual)):
        raise test.make_error(
            f"the columns must match those of {train.source}, but only one of the two files has "
            f"{format_values(unmatched)}."
        )
    if not len(expected) == len(actual) == len(set(expected)):
        raise test.make_error(f"column names are not unique, so order them as in {train.source}.")
    return train, replace(test, columns=[test.columns[actual.index(name)] for name in expected])


def _pad_columns(table: RawTable, names: list[str]) -> RawTable:
    check_matrix_size(table.source, len(table), len(names) - 1)
    columns = dict(zip(table.names or [], table.columns, strict=True))
    zeros = make_float_column(np.zeros(len(table)))
    return replace(table, names=names, columns=[columns.get(name, zeros) for name in names])


def concatenate_tables(*tables: RawTable) -> RawTable:
    """Concatenate aligned tables, so that they share the codes of labels and categories."""
    starts = np.cumsum([0, *map(len, tables)])

    def concatenate_columns(*columns: pa.ChunkedArray) -> pa.ChunkedArray:
        if len({column.type for column in columns}) > 1:
            columns = tuple(map(as_text, columns))
        return pa.chunked_array([c for column in columns for c in column.chunks], columns[0].type)

    def locate_row(row: int) -> str:
        k = int(np.searchsorted(starts, row, side="right")) - 1
        return f"{tables[k].locate_row(row - int(starts[k]))} of {PurePath(tables[k].source).name}"

    first, *others = tables
    decimal_marks = {table.decimal for table in tables} - {None}
    notes = [f"{PurePath(table.source).name}: {note}" for table in others for note in table.notes]
    return replace(
        first,
        source=" with ".join(table.source for table in tables),
        columns=list(map(concatenate_columns, *(table.columns for table in tables), strict=True)),
        decimal=decimal_marks.pop() if len(decimal_marks) == 1 else None,
        nominal=first.nominal if all(table.nominal for table in tables) else frozenset(),
        locate_row=locate_row,
        notes=(*first.notes, *notes),
        retained=np.concatenate([table.file_mask for table in tables]),
    )


def resolve_splits(splits: Mapping[str, Split], dataset: Dataset, n_rows: int) -> tuple[Split, ...]:
    """Validate splits of a file's `n_rows` rows, keyed by location; map them to dataset indices."""
    resolved = []
    for location, split in splits.items():
        for rows in split:
            if len(invalid := rows[(rows < 0) | (rows >= n_rows)]):
                raise UserError(f"{location}: row {invalid[0]} is out of range 0 to {n_rows - 1}.")
            if len(repeated := np.flatnonzero(np.bincount(rows) > 1)):
                raise UserError(f"{location}: row {repeated[0]} is listed twice.")
        if overlap := format_list(np.intersect1d(*split), MAX_LISTED_NAMES):
            raise UserError(f"{location}: the training and test rows overlap: {overlap}.")
        train, test = (np.flatnonzero(np.isin(dataset.file_rows, rows)) for rows in split)
        if not len(train) or not len(test):
            raise UserError(f"{location}: the training or test set has no labeled rows.")
        resolved.append((train, test))
    return tuple(resolved)


def apply_fold_column(dataset: Dataset, table: RawTable, j: int, spec: DatasetSpec) -> Dataset:
    """Add one split per value of column `j`, or a single split if the column names subsets."""
    if dataset.n_test:
        raise table.make_error("`fold_column` cannot be combined with a test set.")
    levels, column = read_levels(table, j, spec), table.describe_column(j)
    if (levels.codes < 0).any():
        raise table.make_error(f"the fold in {column} is missing.", int(levels.codes.argmin()))
    if not 2 <= len(levels.values) <= _MAX_FOLDS:
        raise table.make_error(
            f"`fold_column` needs 2 to {_MAX_FOLDS:,} values; {column} has {len(levels.values):,}."
        )
    names = [_SUBSETS.get(value.casefold(), "") for value in levels.values]
    if not any(names):
        # As in scikit-learn's PredefinedSplit, rows with fold -1 are never tested.
        masks = [levels.codes == k for k, value in enumerate(levels.values) if value != "-1"]
    elif all(names) and "train" in names:
        subsets = np.array(names)[levels.codes]
        masks = [subsets == ("test" if "test" in names else "validation")]
        if {"validation", "test"} <= set(names):
            tuning = np.flatnonzero(subsets == "train"), np.flatnonzero(subsets == "validation")
            dataset = replace(dataset, tuning_split=tuning)
    else:
        raise table.make_error(
            f"{column} has the values {format_values(levels.values)}. A `fold_column` must contain "
            "either fold numbers, or train, test and optionally validation."
        )
    splits = tuple((np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in masks)
    n_untested = len(dataset.y) - sum(len(test) for _, test in splits)
    note = f"Read {format_count(len(splits), 'split')} from {column}"
    note += f", leaving {format_count(n_untested, 'row')} untested." if n_untested else "."
    return replace(dataset, given_splits=splits, notes=(*dataset.notes, note))
