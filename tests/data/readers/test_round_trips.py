"""Property: a table that is written in a format reads back equal."""

import io
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from lssvm_bench.data.load import load_dataset
from lssvm_bench.data.spec import DatasetSpec

#: Distinct after case folding, with separators, quotes, comment marks and non-ASCII characters.
WORDS = ["red", "dark blue", "a,b", "c;d", "e|f", 'say "hi"', "it's", "x%y", "{z}", "größe", "猫"]
FLOATS = st.floats(-1e100, 1e100, allow_subnormal=False)
#: openpyxl writes 16 significant digits, which is not enough for every float64.
SHORT_FLOATS = st.integers(-(10**9), 10**9).map(lambda value: value / 1000)
BOMS = st.sampled_from(["", "\ufeff"])
NEWLINES = st.sampled_from(["\n", "\r\n", "\r"])


@st.composite
def draw_frame(draw, floats=FLOATS, is_numeric=False):
    """Draw features and a `class` column. No feature is empty, and there are 2 or 3 classes."""
    n_rows, columns = draw(st.integers(4, 12)), {}

    def draw_cells(values, size):
        return draw(st.lists(values, min_size=size, max_size=size))

    for j in range(draw(st.integers(1, 4))):
        is_text = not is_numeric and draw(st.booleans())
        values = st.sampled_from(WORDS) if is_text else floats
        cells = [
            draw(values),
            *draw_cells(values if is_numeric else values | st.none(), n_rows - 1),
        ]
        columns[f"x{j + 1}"] = pd.Series(cells, dtype="str" if is_text else float)
    classes = ["-1", "1", "2"] if is_numeric else ["no", "yes", "not sure"]
    labels = [*classes[:2], *draw_cells(st.sampled_from(classes), n_rows - 2)]
    return pd.DataFrame(columns | {"class": labels})


def assert_round_trip(frame, content, suffix=".txt", **options):
    features = list(frame.columns[:-1])
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, f"data{suffix}")
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        # Random columns can resemble IDs or groups, so disable that detection.
        dataset = load_dataset(DatasetSpec(path=path, keep=features, groups="none", **options))
    assert dataset.feature_names == tuple(features)
    assert [dataset.classes[code] for code in dataset.y] == frame["class"].tolist()
    assert_array_equal(dataset.file_rows, np.arange(len(frame)))
    for j, name in enumerate(features):
        values, expected = dataset.X[:, j], frame[name]
        assert_array_equal(np.isnan(values), expected.isna())
        assert (j in dataset.categories) == (expected.dtype != float)
        actual = values[~np.isnan(values)].tolist()
        if j in dataset.categories:
            actual = [dataset.categories[j][int(code)] for code in actual]
        assert actual == expected.dropna().tolist()


@given(draw_frame(), st.sampled_from(",;\t| "), st.sampled_from(".,"), NEWLINES, BOMS)
def test_delimited_round_trip(frame, separator, decimal, newline, bom):
    text = frame.to_csv(
        index=False, sep=separator, decimal=decimal, na_rep="?", lineterminator=newline
    )
    assert_round_trip(frame, bom + text, separator=separator, decimal=decimal, header=True)


def quote_arff(text):
    return "'" + text.replace("'", r"\'") + "'"


def format_arff_cell(cell):
    if pd.isna(cell):
        return "?"
    return quote_arff(cell) if isinstance(cell, str) else repr(cell)


@given(draw_frame(), st.booleans(), NEWLINES, BOMS)
def test_arff_round_trip(frame, is_sparse, newline, bom):
    lines, defaults = ["@relation table"], []
    for name, column in frame.items():
        values = [] if column.dtype == float else list(map(quote_arff, column.dropna().unique()))
        lines.append(f"@attribute {name} " + (f"{{{','.join(values)}}}" if values else "numeric"))
        defaults.append(values[0] if values else "0.0")
    lines.append("@data")
    for row in frame.itertuples(index=False):
        cells = list(map(format_arff_cell, row))
        pairs = [f"{j} {cell}" for j, cell in enumerate(cells) if cell != defaults[j]]
        lines.append(f"{{{', '.join(pairs)}}}" if is_sparse else ",".join(cells))
    assert_round_trip(frame, bom + newline.join(lines))


@given(draw_frame(FLOATS | st.just(0.0), is_numeric=True), NEWLINES, BOMS)
def test_libsvm_round_trip(frame, newline, bom):
    lines = []
    for i, (*values, label) in enumerate(frame.itertuples(index=False)):
        # The first row is dense, because the largest index in the file determines the width.
        pairs = [f"{j}:{value!r}" for j, value in enumerate(values, 1) if value or i == 0]
        lines.append(" ".join([label, *pairs]))
    assert_round_trip(frame, bom + newline.join(lines))


@given(draw_frame(), st.booleans())
def test_parquet_round_trip(frame, use_categories):
    text_columns = frame.select_dtypes("str") if use_categories else []
    content = frame.astype(dict.fromkeys(text_columns, "category")).to_parquet()
    assert_round_trip(frame, content, ".parquet")


@settings(max_examples=15)
@given(draw_frame(SHORT_FLOATS), st.integers(0, 2), st.integers(0, 2))
def test_excel_round_trip(frame, first_row, first_column):
    buffer = io.BytesIO()
    frame.to_excel(buffer, index=False, startrow=first_row, startcol=first_column)
    assert_round_trip(frame, buffer.getvalue(), ".xlsx", header=True)
