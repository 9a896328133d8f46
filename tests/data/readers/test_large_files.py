"""Lines beyond the layout sample, which Arrow parses in separate blocks."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from lssvm_bench.data.readers import delimited
from lssvm_bench.errors import UserError

VALUES = np.random.default_rng(0).normal(size=(1200, 2))
HEADER = "id,a,b,class"
LINES = [f"{i},{a},{b},{'01' if a > 0 else '1'}" for i, (a, b) in enumerate(VALUES.tolist())]


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(delimited, "_MIN_BLOCK_BYTES", 1000)


@pytest.mark.parametrize("last_line", ["", ",,,", HEADER, "Total,1,1,", "# comment", "1200,1,1,"])
def test_late_non_data_line_is_skipped(load_file, last_line):
    dataset = load_file([HEADER, *LINES, last_line])
    assert_array_equal(dataset.X, VALUES)
    assert_array_equal(np.array(dataset.classes)[dataset.y], np.where(VALUES[:, 0] > 0, "01", "1"))


@pytest.mark.parametrize(
    ("last_line", "expected"),
    [
        ("1200,-999,1,1", [np.nan, 1]),
        ("1200,?,,1", [np.nan, np.nan]),
        ("1200,NA,nan,1", [np.nan, np.nan]),
        ('1200, 2 ,"+1",1', [2, 1]),
    ],
)
def test_late_data_row_is_parsed_like_an_early_one(load_file, last_line, expected):
    assert_array_equal(load_file([HEADER, *LINES, last_line], missing=-999).X, [*VALUES, expected])


@pytest.mark.parametrize(
    ("last_line", "message"),
    [
        ("1200,1,1", "expected 4 fields, got 3"),
        ("1200,oops,1,1", "column 'a' .* 'oops'"),
        ("1200,inf,1,1", "column 'a' is inf"),
        ('1200,"1,5",1,1', "column 'a' .* '1,5'"),
    ],
)
def test_late_error_names_the_line(load_file, last_line, message):
    with pytest.raises(UserError, match=f"line 1202: {message}"):
        load_file([HEADER, *LINES, last_line])


def test_late_invalid_utf8_names_the_line(load_file):
    with pytest.raises(UserError, match="line 1202: invalid UTF-8"):
        load_file("\n".join([HEADER, *LINES, "1200,1,1,é", *LINES]).encode("cp1252"))
