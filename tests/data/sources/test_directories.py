"""Directories in KEEL's and Fernández-Delgado's layouts, and glob patterns."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.stats import zscore

from lssvm_bench.data.load import load_dataset
from lssvm_bench.data.sources.patterns import expand_pattern
from lssvm_bench.data.spec import DatasetSpec
from lssvm_bench.errors import UserError

X = np.random.default_rng(0).normal(size=(12, 2)).round(3)
X[7] = X[1]
Y = np.arange(12) % 2
KEEL = "@relation r\n@attribute a real [-9, 9]\n@attribute b real [-9, 9]\n@attribute C {n, p}\n"
KEEL += "@inputs a, b\n@outputs C\n@data\n"


def load_directory(directory, **options):
    return load_dataset(DatasetSpec(path=str(directory), **options))


def as_lists(splits):
    return [[part.tolist() for part in split] for split in splits]


def write_keel(path, rows):
    path.write_text(KEEL + "".join(f"{X[i, 0]}, {X[i, 1]}, {'np'[Y[i]]}\n" for i in rows))


def write_delgado(path, rows):
    lines = (f"{k}\t{X[i, 0]}\t{X[i, 1]}\t{Y[i]}\n" for k, i in enumerate(rows, 1))
    path.write_text("\tf1\tf2\tclase\n" + "".join(lines))


@pytest.fixture
def keel(tmp_path):
    for k in range(3):
        write_keel(tmp_path / f"toy-3-{k + 1}tst.dat", range(4 * k, 4 * k + 4))
        write_keel(tmp_path / f"toy-3-{k + 1}tra.dat", [i for i in range(12)[::-1] if i // 4 != k])
    return tmp_path


@pytest.fixture
def delgado(tmp_path):
    write_delgado(tmp_path / "toy_R.dat", range(12))
    (tmp_path / "conxuntos_kfold.dat").write_text("5 0 1 2 \n11 3 \n4 5 6\n3 0\n")
    (tmp_path / "conxuntos.dat").write_text("0 1 2 3\n4 5\n")
    return tmp_path


def test_keel_partitions_load_as_one_dataset_with_given_splits(keel):
    dataset = load_directory(keel)
    assert_array_equal(dataset.X, X)
    assert as_lists(dataset.given_splits) == [
        [[i for i in range(12) if i // 4 != k], list(range(4 * k, 4 * k + 4))] for k in range(3)
    ]


@pytest.mark.parametrize(
    ("file", "rows", "message"),
    [
        ("toy-3-1tra.dat", [4, 5, 0], r"1tra\.dat, line 10: .* is also in .*1tst\.dat"),
        ("toy-3-3tst.dat", [8, 9, 10], "not partitions of one dataset"),
        ("toy-3-4tra.dat", [0, 1], r"Cannot read .*4tst\.dat"),
        ("toy-10-1tra.dat", [0, 1], "several sets of partitions"),
    ],
)
def test_inconsistent_keel_partitions_raise(keel, file, rows, message):
    write_keel(keel / file, rows)
    with pytest.raises(UserError, match=message):
        load_directory(keel)


def test_delgado_splits_are_used_as_listed(delgado):
    dataset = load_directory(delgado)
    assert_array_equal(dataset.X, X)
    assert as_lists(dataset.given_splits) == [[[0, 1, 2, 5], [3, 11]], [[4, 5, 6], [0, 3]]]
    assert as_lists([dataset.tuning_split]) == [[[0, 1, 2, 3], [4, 5]]]
    (delgado / "conxuntos.dat").write_text("0 1 2\n3 4 5\n")
    assert load_directory(delgado).digest != dataset.digest


@pytest.mark.parametrize("raw", ["train", "test"])
def test_raw_file_is_standardized_if_the_other_file_is(tmp_path, raw):
    parts = {"train": 50 + 9 * X[:8], "test": 50 + 9 * X[8:]}
    standardized = {name: zscore(part, ddof=1) for name, part in parts.items()}
    for name, part in (standardized | {raw: parts[raw]}).items():
        lines = (f"{k}\t{a:g}\t{b:g}\t{k % 2}\n" for k, (a, b) in enumerate(part, 1))
        (tmp_path / f"toy_{name}_R.dat").write_text("\tf1\tf2\tclase\n" + "".join(lines))
    dataset = load_directory(tmp_path)
    np.testing.assert_allclose(dataset.X, np.vstack(list(standardized.values())), atol=1e-4)
    assert "file was standardized" in dataset.notes[-1]


def test_delgado_test_file_is_the_only_split(delgado):
    (delgado / "toy_R.dat").unlink()
    write_delgado(delgado / "toy_train_R.dat", range(8))
    write_delgado(delgado / "toy_test_R.dat", range(8, 12))
    dataset = load_directory(delgado)
    assert dataset.n_test == 4
    assert as_lists(dataset.given_splits) == [[list(range(8)), [8, 9, 10, 11]]]
    (delgado / "conxuntos.dat").write_text("0 1 2\n3 8\n")
    with pytest.raises(UserError, match="row 8 is out of range"):
        load_directory(delgado)


@pytest.mark.parametrize("file", ["conxuntos_kfold.dat", "conxuntos.dat"])
@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("0 1 2\n2 3\n", "lines 1 and 2: the training and test rows overlap: 2"),
        ("0 1\n12\n", "row 12 is out of range 0 to 11"),
        ("0 -1\n2\n", "row -1 is out of range"),
        ("0 0\n2\n", "row 0 is listed twice"),
        ("0 1\n", "two lines per split"),
        ("0 1\n2.5\n", "line 2: expected integer row indices"),
    ],
)
def test_invalid_split_file_raises(delgado, file, lines, message):
    (delgado / file).write_text(lines)
    with pytest.raises(UserError, match=message):
        load_directory(delgado)


def test_unrecognized_directory_error_suggests_a_pattern(tmp_path):
    with pytest.raises(UserError, match=r"use the pattern .*/\*"):
        load_directory(tmp_path)


def test_pattern_expands_to_one_entry_per_match(tmp_path):
    for name in ("set10", "set2", "set0.5", ".hidden"):
        (tmp_path / "all" / name).mkdir(parents=True)
    entries = expand_pattern(DatasetSpec(path="all/*", positive="1"), tmp_path)
    assert [entry.display_label for entry in entries] == ["set0.5", "set2", "set10"]
    assert (entries[1].path, entries[1].positive) == ("all/set2", ("1",))
    assert expand_pattern(DatasetSpec(path="all/*2", label="UCI"), tmp_path)[0].label == "UCI set2"
    with pytest.raises(UserError, match="No file or directory matches"):
        expand_pattern(DatasetSpec(path="none/*"), tmp_path)


def test_existing_file_with_brackets_is_not_a_pattern(tmp_path):
    (tmp_path / "a[1].csv").touch()
    assert expand_pattern(DatasetSpec(path="a[1].csv"), tmp_path)[0].path == "a[1].csv"
