"""Readers for MATLAB and NumPy files: a matrix with a label column, or a matrix and a vector."""

import io
import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
lazy from scipy.io.matlab import MatlabOpaque, loadmat
lazy from scipy.sparse import issparse

from lssvm_bench.data.limits import check_matrix_size
from lssvm_bench.data.raw_table import RawTable, format_values, make_float_column, make_text_column
from lssvm_bench.data.spec import DatasetSpec
from lssvm_bench.errors import UserError, format_suggestion
from lssvm_bench.formatting import MAX_LISTED_NAMES, format_list

type Arrays = dict[str, np.ndarray]

_TRAIN = re.compile("train(ing)?", re.IGNORECASE)


def read_matlab(source: str, content: bytes, spec: DatasetSpec) -> RawTable:
    if content.startswith(b"MATLAB 7.3"):
        raise UserError(f"{source}: version 7.3 is not supported. In MATLAB, save with '-v7'.")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Duplicate variable name")  # SciPy's names for objects
        variables = loadmat(io.BytesIO(content), simplify_cells=True, spmatrix=False)
    arrays = {}
    for name, value in _flatten_structs(variables):
        if isinstance(value, MatlabOpaque):
            # The object may hold the labels, so inferring them from another variable is unsafe.
            if spec.variable is None or spec.target is None:
                raise UserError(
                    f"{source}: {name} is a MATLAB {value[0]['_Class']}, which only MATLAB can "
                    "read. Save text with cellstr(...), and a table with writetable(..., "
                    "'data.csv'). To ignore it, set `variable` and `target`."
                )
        elif issparse(value):
            check_matrix_size(source, max(value.shape), min(value.shape))
            arrays[name] = value.toarray().squeeze()
        elif isinstance(value, np.ndarray):
            arrays[name] = value
    return _build_train_test_table(source, "MATLAB", arrays, spec)


def _flatten_structs(variables: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each variable, and each struct field under the name `struct.field`."""
    for name, value in variables.items():
        if isinstance(value, dict):
            yield from _flatten_structs(value, f"{prefix}{name}.")
        elif not name.startswith("__"):
            yield prefix + name, value


def read_numpy(source: str, content: bytes, spec: DatasetSpec) -> RawTable:
    data = np.load(io.BytesIO(content), allow_pickle=False)
    if not isinstance(data, np.ndarray):
        arrays = {name: data[name].squeeze() for name in data}
        return _build_train_test_table(source, "NumPy", arrays, spec)
    if names := data.dtype.names:
        return RawTable(source, "NumPy", [_convert_vector(data[name]) for name in names], [*names])
    return _build_table(source, "NumPy", {"array": data}, spec)


def _convert_vector(values: np.ndarray) -> pa.ChunkedArray:
    if values.dtype.kind == "c":
        raise ValueError("complex numbers are not supported")
    if values.dtype.kind in "iuf":
        return make_float_column(values)
    cells = values.astype(str) if values.dtype.kind != "O" else values
    return make_text_column(str(cell) if np.size(cell) else None for cell in cells)


def _build_train_test_table(source: str, kind: str, arrays: Arrays, spec: DatasetSpec) -> RawTable:
    """Build a table, with a test set if the arrays come in pairs such as Xtrain and Xtest."""
    by_key = {name.lower().replace("testing", "test"): array for name, array in arrays.items()}
    test_keys = {name: _TRAIN.sub("test", name).lower() for name in filter(_TRAIN.search, arrays)}
    # The test arrays get the names of the training arrays, so that one `target` applies to both.
    test_arrays = {name: by_key[key] for name, key in test_keys.items() if key in by_key}
    if spec.variable is not None or all(arrays[name].ndim != 2 for name in test_arrays):
        return _build_table(source, kind, arrays, spec)
    if unpaired := [name for name in test_keys if name not in test_arrays]:
        raise UserError(f"{source}: no test array corresponds to {format_values(unpaired)}.")
    train = _build_table(source, kind, {name: arrays[name] for name in test_arrays}, spec)
    return replace(train, test=_build_table(f"{source} (test set)", kind, test_arrays, spec))


def _build_table(source: str, kind: str, arrays: Arrays, spec: DatasetSpec) -> RawTable:
    matrices = [name for name, array in arrays.items() if array.ndim == 2]
    shapes = format_list((f"{name} {a.shape}" for name, a in arrays.items()), MAX_LISTED_NAMES)
    if spec.variable is not None and spec.variable not in matrices:
        hint = format_suggestion(spec.variable, matrices)
        raise UserError(f"{source}: there is no matrix {spec.variable!r}. {hint}")
    if spec.variable is None and len(matrices) != 1:
        raise UserError(
            f"{source}: expected one matrix; found {shapes or 'no arrays'}. Select the matrix with "
            "`variable` and the label vector with `target`."
        )
    matrix_name = spec.variable or matrices[0]
    matrix = arrays[matrix_name]

    vectors = [name for name, array in arrays.items() if array.shape == matrix.shape[:1]]
    if spec.target in arrays:
        vectors = [str(spec.target)]
    elif spec.target is not None:
        vectors = vectors if len(vectors) == 1 else []
    elif not vectors:  # the matrix may be transposed, with one sample per column
        vectors = [
            name
            for name, array in arrays.items()
            if array.shape == matrix.shape[1:] and 2 * len(set(map(str, array))) <= len(array)
        ]
    if len(vectors) > 1:
        raise UserError(f"{source}: {format_values(vectors)} can each be the labels. Set `target`.")
    if not vectors:
        check_matrix_size(source, len(matrix), matrix.shape[1], "It may be transposed.")
        return RawTable(source, f"{kind}, matrix {matrix_name}", [*map(_convert_vector, matrix.T)])

    labels = arrays[label_name := vectors[0]]
    if labels.ndim != 1 or len(labels) not in matrix.shape:
        raise UserError(f"{source}: {label_name} needs a label per row of {matrix_name}: {shapes}.")
    features = matrix.T if len(labels) == len(matrix) else matrix
    check_matrix_size(source, len(labels), len(features))
    return RawTable(
        source,
        f"{kind}, features in {matrix_name} and labels in {label_name}",
        [*map(_convert_vector, features), _convert_vector(labels)],
        [*(f"{matrix_name}[{j}]" for j in range(len(features))), label_name],
        target=len(features),
    )
