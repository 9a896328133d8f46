"""Reader for LIBSVM files: a label, then index:value for each nonzero feature."""

import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
lazy from sklearn.datasets import load_svmlight_file

from lssvm_bench.data.limits import check_matrix_size
from lssvm_bench.data.raw_table import RawTable, make_float_column
from lssvm_bench.data.readers.text import iter_lines
from lssvm_bench.errors import UserError

_ROW = re.compile(r"[^\s:;]+(\s+(qid|\d+):[^\s:,;]+)+")


def _iter_data_lines(source: str, content: bytes) -> Iterator[tuple[int, str]]:
    lines = (line.partition("#")[0].strip() for line in iter_lines(source, content))
    return ((number, line) for number, line in enumerate(lines, 1) if line)


def is_libsvm(source: str, content: bytes) -> bool:
    """Return whether most of the first lines with several tokens start like a LIBSVM row."""
    lines = islice(_iter_data_lines(source, content), 20)
    prefixes = [" ".join(line.split(maxsplit=3)[:3]) for _, line in lines]
    rows = [prefix for prefix in prefixes if " " in prefix]
    return 2 * sum(bool(_ROW.fullmatch(row)) for row in rows) > len(rows)


def _parse_text(text: str) -> Any:
    # Indices are never shifted, so that the columns of a training file and a test file align.
    return load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)


def _is_precomputed_kernel(X: Any) -> bool:
    """Return whether index 0 holds distinct one-based row numbers, as in a kernel matrix file."""
    values = np.unique(X[:, [0]].toarray())
    is_row_number = (values % 1 == 0) & (values >= 1) & (values < X.shape[1])
    return bool(len(values) == X.shape[0] > 2 and is_row_number.all())


def read_libsvm(source: str, content: bytes) -> RawTable:
    """The label is column 0, and the feature with index i is named xi."""
    try:
        X, y = _parse_text("".join(iter_lines(source, content)))
    except ValueError, OverflowError:
        for line_number, line in _iter_data_lines(source, content):
            try:
                _parse_text(line)
            except (ValueError, OverflowError) as error:
                raise UserError(
                    f"{source}, line {line_number}: {error}. A LIBSVM row is a numeric label "
                    "followed by index:value pairs with ascending indices."
                ) from error
        raise
    first_index = 0 if (X.indices == 0).any() else 1
    if first_index == 0 and _is_precomputed_kernel(X):
        raise UserError(
            f"{source} is a LIBSVM precomputed kernel (index 0 holds row numbers), which is not "
            "supported. Use the features from which it was computed."
        )
    check_matrix_size(source, X.shape[0], X.shape[1] - first_index)
    return RawTable(
        source,
        "LIBSVM",
        [make_float_column(values) for values in (y, *X.toarray(order="F").T[first_index:])],
        ["label", *(f"x{index}" for index in range(first_index, X.shape[1]))],
        target=0,
        is_sparse=True,
        locate_row=lambda row: f"line {list(_iter_data_lines(source, content))[row][0]}",
    )
