"""Parsing of feature columns: types, sentinel values and number formats."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from lssvm_bench.errors import UserError

CASE_DIRECTORY = Path(__file__).parents[2] / "cases"
rng = np.random.default_rng(0)
PRESSURES = rng.integers(90, 190, 40).tolist()


def make_lines(cells, labels="ab"):
    return ["u,x,class", *(f'{i % 7},"{x}",{labels[i % len(labels)]}' for i, x in enumerate(cells))]


@pytest.mark.parametrize(
    ("file", "features", "n_classes"),
    [
        ("mixed-codes.csv", ("column 1",), 2),
        ("voucher-codes.csv", ("u",), 2),
        ("id-word.csv", ("id_type", "u"), 2),
        ("long-exponent.txt", ("column 0", "column 1"), 2),
        ("hundred-classes.dat", ("f1",), 100),
        ("one-candidate.csv", ("u", "v"), 2),
    ],
)
def test_case_files_load_without_options(load_file, file, features, n_classes):
    dataset = load_file((CASE_DIRECTORY / file).read_bytes())
    assert (dataset.feature_names, len(dataset.classes)) == (features, n_classes)


@pytest.mark.parametrize(
    "date_format",
    ["2021-04-0{}", "2021-04-0{} 00:00:00", "{}/4/21", "0{}.04.2021", "{}-Apr-21", "May {}, 2021"],
)
def test_date_column_is_dropped_with_a_note(load_file, date_format):
    content = make_lines([date_format.format(day) for day in rng.integers(1, 6, 40)])
    dataset = load_file(content)
    assert dataset.feature_names == ("u",) and "it contains dates" in dataset.notes[-1]
    assert len(load_file(content, keep="x").categories[1]) == 5


@pytest.mark.parametrize("sentinel", [-999, -99, 9999, -999.9])
def test_outlying_sentinel_requires_missing_or_keep(load_file, sentinel):
    content = make_lines([*PRESSURES, sentinel, 100], ["a", "b", "NA"])
    with pytest.raises(UserError, match=rf"line 42: .* `missing: \['NA', '{sentinel}'\]`"):
        load_file(content)
    assert np.isnan(load_file(content, missing=["NA", sentinel]).X[-1, 1])
    assert load_file(content, keep="x").X[-1, 1] == sentinel


def test_sentinel_within_the_value_range_is_a_measurement(load_file):
    assert load_file(make_lines([*range(10, 99, 3), 99])).X[-1, 1] == 99


def test_ambiguous_point_requires_decimal(load_file):
    content = make_lines([975, "1.169", "5.951", 426, "2.096", "7.882"])
    with pytest.raises(UserError, match=r"line 3: the point in '1\.169'"):
        load_file(content, target="class")
    assert load_file(content, decimal=",").X[1, 1] == 1169
    assert load_file(content, decimal=".").X[1, 1] == 1.169


def test_only_training_rows_determine_the_column_type(load_file):
    with pytest.raises(UserError, match=r"line 3 of test-data\.csv: column 'x' is numeric"):
        load_file(make_lines([1, 2, 3] * 4), test=make_lines([1, "high", "high"] * 8))
    dataset = load_file(make_lines([1, "high"] * 6), test=make_lines(PRESSURES))
    assert list(dataset.categories) == [1]
    assert load_file(make_lines([""] * 12), test=make_lines(PRESSURES)).feature_names == ("u",)


def test_full_width_characters_are_normalized(load_file):
    plain = ["x,k,class", "1.5,red,no", "-20,blue,yes", "3,red,yes", "4,blue,no"]
    full_width = ["ｘ,k,class", "１．５,ｒｅｄ,ｎｏ", "－２０,blue,yes", *plain[3:]]
    assert load_file(full_width).digest == load_file(plain).digest


@pytest.mark.parametrize(("positive", "classes"), [("died", ("lived", "died")), ((), None)])
def test_positive_class_defaults_to_the_minority_class(load_file, positive, classes):
    dataset = load_file(
        make_lines(PRESSURES, ["died", "lived", "lived", "lived"]), positive=positive
    )
    assert dataset.classes == (classes or ("died", "lived"))
    assert_array_equal(dataset.y == dataset.positive_class, np.arange(40) % 4 == 0)
