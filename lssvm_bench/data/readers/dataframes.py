"""Readers for typed columns: pandas DataFrames and Parquet files."""

from typing import Any

import numpy as np
import pyarrow as pa
lazy import pandas as pd
lazy from pyarrow.parquet import ParquetFile

from lssvm_bench.data import raw_table
from lssvm_bench.data.limits import check_matrix_size
from lssvm_bench.data.raw_table import RawTable
from lssvm_bench.data.spec import DatasetSpec
from lssvm_bench.errors import UserError


def read_frame(source: str, frame: pd.DataFrame) -> RawTable:
    """Preserve categorical dtypes. A named index is not a feature, but can define groups."""
    width = frame.shape[1]
    check_matrix_size(source, len(frame), width - 1)
    index_names = [name for name in frame.index.names if name is not None and name not in frame]
    items = [*frame.items(), *((name, frame.index.get_level_values(name)) for name in index_names)]
    has_default_names = not index_names and list(frame.columns) == list(range(width))
    return RawTable(
        source,
        "DataFrame",
        [_convert_series(source, str(name), cells) for name, cells in items],
        None if has_default_names else [str(name) for name, _ in items],
        categorical=frozenset(j for j, (_, cells) in enumerate(items) if cells.dtype == "category"),
        ignored=frozenset(range(width, len(items))),
        locate_row=lambda row: f"index {frame.index[row]}",
    )


def resolve_frame_keys(spec: DatasetSpec) -> DatasetSpec:
    """Interpret integer keys as column labels of `spec.data` if possible, else as positions."""
    width = spec.data.shape[1]

    def resolve_key(key: Any) -> Any:
        if isinstance(key, tuple):
            return tuple(map(resolve_key, key))
        if not isinstance(key, int):
            return key
        if key in spec.data:
            return str(key)
        # `read_frame` appends the index to the columns, but -1 must remain the last column.
        return key + width if -width <= key < 0 else key

    options = ("target", "groups", "fold_column", "drop", "keep", "categorical")
    return spec.model_copy(update={name: resolve_key(getattr(spec, name)) for name in options})


def _convert_series(source: str, name: str, cells: pd.Series | pd.Index) -> pa.ChunkedArray:
    kind, is_missing = cells.dtype.kind, cells.isna()
    if kind == "c":
        raise UserError(f"{source}: column {name!r} is complex; only real numbers are supported.")
    if kind == "f":
        return raw_table.make_float_column(cells.to_numpy(dtype=float, na_value=np.nan))
    if kind in "iu":
        integers = pa.array(cells.to_numpy(na_value=0), mask=np.asarray(is_missing))
        return raw_table.convert_integer_column(pa.chunked_array([integers]))
    return raw_table.make_text_column(
        None if is_null else raw_table.format_cell(cell) or None
        for cell, is_null in zip(cells.tolist(), is_missing.tolist(), strict=True)
    )


def read_parquet(source: str, content: bytes, _: DatasetSpec | None = None) -> RawTable:
    """Preserve categorical columns. A stored pandas index is not a feature."""
    file = ParquetFile(pa.BufferReader(content))
    check_matrix_size(source, file.metadata.num_rows, file.metadata.num_columns)
    table = file.read()
    metadata = table.schema.pandas_metadata or {}
    index_names = metadata.get("index_columns", [])
    # Parquet stores numeric pandas categories as plain numbers; only the metadata has their dtype.
    dtypes = {column["field_name"]: column["pandas_type"] for column in metadata.get("columns", [])}
    names, columns, categorical = table.column_names, [], set()
    for j, (name, column) in enumerate(zip(names, table.columns, strict=True)):
        if pa.types.is_nested(column.type):
            raise UserError(f"{source}: column {name!r} must be scalar; got {column.type}.")
        if pa.types.is_dictionary(column.type) or dtypes.get(name) == "categorical":
            categorical.add(j)
        if pa.types.is_integer(column.type):
            columns.append(raw_table.convert_integer_column(column))
        elif pa.types.is_floating(column.type):
            columns.append(column.cast(pa.float64()))
        else:
            columns.append(raw_table.normalize_text_column(raw_table.as_text(column)))
    ignored = frozenset(j for j, name in enumerate(names) if name in index_names)
    return RawTable(
        source, "Parquet", columns, names, categorical=frozenset(categorical), ignored=ignored
    )
