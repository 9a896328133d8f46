"""Readers for a directory with one dataset and its splits: KEEL's and Fernández-Delgado's."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from itertools import batched
from pathlib import Path

import numpy as np

from lssvm_bench.data.dataset import Dataset
from lssvm_bench.data.inference import given_splits
from lssvm_bench.data.inference.assemble import assemble_dataset
from lssvm_bench.data.raw_table import RawTable, as_text, format_values
from lssvm_bench.data.readers import read_and_hash, read_bytes
from lssvm_bench.data.readers.text import iter_lines
from lssvm_bench.data.spec import DatasetSpec
from lssvm_bench.errors import UserError
from lssvm_bench.splits import Split

type Reader = Callable[[Path], RawTable]

_KEEL_FILE = re.compile(r"(.*?)([0-9]+)(tra|tst)\.dat")
_FOLDS_FILE, _TUNING_FILE = "conxuntos_kfold.dat", "conxuntos.dat"
#: Fernández-Delgado's files have six significant digits, which limits their means and stds.
_STANDARDIZED_TOLERANCE = 1e-4


def read_directory(directory: Path, spec: DatasetSpec) -> Dataset:
    """Load the dataset in `directory` with its `given_splits`."""
    digest = hashlib.sha256()

    def read(path: Path) -> RawTable:
        table, checksum = read_and_hash(path, spec)
        digest.update(checksum.encode())
        return table

    for option in ("test_path", "fold_column"):
        if getattr(spec, option) is not None:
            raise UserError(f"{directory} defines the splits, so `{option}` cannot be used.")
    names = [path.name for path in sorted(directory.iterdir()) if not path.name.startswith(".")]
    if tables := [name for name in names if name.endswith("_R.dat")]:
        dataset = _read_delgado(directory, tables, spec, read)
        format_name = "Fernández-Delgado's collection"
    elif matches := [match for name in names if (match := _KEEL_FILE.fullmatch(name))]:
        dataset, format_name = _read_keel(directory, matches, spec, read), "KEEL partitions"
    else:
        raise UserError(
            f"{directory} contains neither KEEL partitions (such as NAME-5-1tra.dat) nor "
            f"Fernández-Delgado's NAME_R.dat. To load each file, use the pattern {directory}/*."
        )
    source = {"source": "folder", "path": spec.path, "sha256": digest.hexdigest()}
    return replace(dataset, provenance=source | dataset.provenance | {"format": format_name})


def _read_delgado(directory: Path, names: list[str], spec: DatasetSpec, read: Reader) -> Dataset:
    """The columns of each table are a row number, the features and the label."""
    if len(names) == 2 and names[0].replace("_test_R", "_train_R") == names[1]:
        test, train = (read(directory / name) for name in names)
    elif len(names) == 1 and not names[0].endswith(("_train_R.dat", "_test_R.dat")):
        test, train = None, read(directory / names[0])
    else:
        raise UserError(
            f"{directory} must contain one NAME_R.dat, or NAME_train_R.dat and NAME_test_R.dat; "
            f"found {format_values(names)}."
        )
    last = len(train.columns) - 1
    spec = spec.model_copy(update={"drop": (0, *spec.drop), "keep": tuple(range(1, last))})
    train = replace(train, target=last, categorical=frozenset({last}))
    splits = _read_splits(directory / _FOLDS_FILE) if test is None else None
    dataset = assemble_dataset(train, test, spec, {}, splits)
    if test is not None:
        dataset = _standardize_raw_file(replace(dataset, given_splits=(dataset.test_set_split,)))
    if not (tuning_path := directory / _TUNING_FILE).exists():
        return dataset
    if len(splits := _read_splits(tuning_path)) > 1:
        raise UserError(f"{tuning_path} must contain one split (two lines); found {len(splits)}.")
    (tuning_split,) = given_splits.resolve_splits(splits, dataset, len(train.file_mask))
    return replace(dataset, tuning_split=tuning_split)


def _standardize_raw_file(dataset: Dataset) -> Dataset:
    """If only one of the training and test files is standardized, standardize the other.

    The collection standardizes each file separately, but in some mirrors one file is raw. The
    original scale of the other file is lost, so this is the only way to make them comparable.
    """
    parts = [dataset.X[rows] for rows in dataset.test_set_split]
    stds = [X.std(axis=0, ddof=1) if len(X) > 1 else X[0] * 0 for X in parts]
    is_standardized = [
        bool(np.all(np.minimum(std, np.hypot(X.mean(axis=0), std - 1)) < _STANDARDIZED_TOLERANCE))
        for X, std in zip(parts, stds, strict=True)
    ]
    if is_standardized[0] == is_standardized[1] or np.isnan(dataset.X).any():
        return dataset
    raw, names = is_standardized.index(False), ("training", "test")
    scale = np.where(np.ptp(parts[raw], axis=0) > 0, stds[raw], np.inf)
    parts[raw] = (parts[raw] - parts[raw].mean(axis=0)) / scale
    note = (
        f"Only the {names[1 - raw]} file is standardized, so the {names[raw]} file was "
        "standardized with its own means and standard deviations."
    )
    return replace(dataset, X=np.vstack(parts), notes=(*dataset.notes, note))


def _read_splits(path: Path) -> dict[str, Split]:
    """Parse alternating lines of training and test row indices into splits keyed by location."""
    lines = []
    for line_number, line in enumerate(iter_lines(str(path), read_bytes(path)), 1):
        try:
            if indices := line.split():
                lines.append((line_number, np.array(indices, dtype=np.int64)))
        except ValueError, OverflowError:
            raise UserError(f"{path}, line {line_number}: expected integer row indices.") from None
    if not lines or len(lines) % 2:
        raise UserError(f"{path} needs two lines per split (training, test); found {len(lines)}.")
    return {
        f"{path}, lines {train_line} and {test_line}": (train, test)
        for (train_line, train), (test_line, test) in batched(lines, 2, strict=True)
    }


def _read_keel(
    directory: Path, matches: list[re.Match[str]], spec: DatasetSpec, read: Reader
) -> Dataset:
    """Concatenate the test files, and match the rows of each training file against them."""
    stem, *other_stems = sorted({match[1] for match in matches})
    if other_stems:
        patterns = format_values(f"{name}*" for name in (stem, *other_stems))
        raise UserError(f"{directory} contains several sets of partitions: {patterns}. Keep one.")
    numbers = sorted({match[2] for match in matches}, key=int)
    tests = [read(directory / f"{stem}{number}tst.dat") for number in numbers]
    tests = [given_splits.align_columns(tests[0], test)[1] for test in tests]
    table = replace(given_splits.concatenate_tables(*tests), source=str(directory))
    folds = np.repeat(np.arange(len(tests)), list(map(len, tests)))
    row_keys, file_rows = _make_row_keys(table), np.flatnonzero(table.file_mask)

    splits = {}
    for k, number in enumerate(numbers):
        train = given_splits.align_columns(tests[0], read(directory / f"{stem}{number}tra.dat"))[1]
        unmatched = defaultdict(list)
        for row in np.flatnonzero(folds != k)[::-1].tolist():
            unmatched[row_keys[row]].append(row)
        train_rows = []
        for row, key in enumerate(_make_row_keys(train)):
            if unmatched[key]:
                train_rows.append(unmatched[key].pop())
            elif key in _make_row_keys(tests[k]):
                raise train.make_error(f"this training row is also in {tests[k].source}.", row)
            else:
                raise train.make_error(
                    "no other fold's test file contains this row, so the files are not partitions "
                    "of one dataset. To use a single pair of files, set `path` and `test_path`.",
                    row,
                )
        splits[train.source] = file_rows[train_rows], file_rows[folds == k]
    return assemble_dataset(table, None, spec, {}, splits)


def _make_row_keys(table: RawTable) -> list[tuple[str | None, ...]]:
    return list(zip(*(as_text(column).to_pylist() for column in table.columns), strict=True))
