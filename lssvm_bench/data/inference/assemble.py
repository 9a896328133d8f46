"""Build a `Dataset` from raw tables: labels, features, given splits and groups."""

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np

from lssvm_bench.backend.threads import make_slices
from lssvm_bench.data.dataset import Dataset
from lssvm_bench.data.inference import given_splits
from lssvm_bench.data.inference.features import Feature, check_ambiguous_numbers, read_feature
from lssvm_bench.data.inference.groups import audit_rows
from lssvm_bench.data.inference.labels import check_classes, check_test_labels
from lssvm_bench.data.inference.levels import read_levels
from lssvm_bench.data.inference.roles import assign_roles
from lssvm_bench.data.limits import check_matrix_size
from lssvm_bench.data.raw_table import RawTable
from lssvm_bench.data.spec import DatasetSpec
from lssvm_bench.formatting import format_count
from lssvm_bench.machine import get_usable_core_count
from lssvm_bench.splits import Split

#: With fewer rows, a thread pool costs more time than it saves.
_MIN_THREADED_ROWS = 20_000
_STACK_BLOCK_ROWS = 8192


def assemble_dataset(
    train: RawTable,
    test: RawTable | None,
    spec: DatasetSpec,
    provenance: dict[str, Any],
    splits: Mapping[str, Split] | None = None,
) -> Dataset:
    """Build a dataset from the rows of `train` and then `test`. Only `train` determines the roles.

    `splits` maps a location for error messages to a given split of the file's row indices.
    """
    if train.test is not None and test is not None:
        raise train.make_error("the file contains a test set, so `test_path` cannot be used.")
    test = train.test if test is None else test
    for part in (train, test):
        if part is not None and not len(part):
            raise part.make_error("there are no data rows.")
    if test is not None:
        train, test = given_splits.align_columns(train, test)
    roles = assign_roles(train, spec)
    table = unfiltered = train if test is None else given_splits.concatenate_tables(train, test)
    categorical = table.categorical | table.find_columns(spec.categorical, "categorical")

    labels = read_levels(table, roles.target, spec)
    has_label = labels.codes >= 0
    for part, mask in ((train, has_label[: len(train)]), (test, has_label[len(train) :])):
        if part is not None and not mask.any():
            raise part.make_error(f"target {table.describe_column(roles.target)} has no labels.")
    n_train, n_test = int(has_label[: len(train)].sum()), int(has_label[len(train) :].sum())
    if n_unlabeled := len(table) - n_train - n_test:
        rows, first = format_count(n_unlabeled, "row"), table.locate_row(int(has_label.argmin()))
        table = table.select_rows(has_label, f"Dropped {rows} without a label (first: {first}).")
        labels = replace(labels, codes=labels.codes[has_label])
    check_classes(table, roles.target, labels, is_categorical=roles.target in categorical)
    check_matrix_size(table.source, len(table), len(roles.features))

    def read_column(j: int) -> tuple[int, Feature]:
        feature = read_feature(table, j, spec, j in categorical, n_train)
        if feature.categories is None and j not in roles.kept:
            check_ambiguous_numbers(table, j, spec, feature.values, unfiltered)
        return j, feature

    features = dict(_map_items(read_column, roles.features, len(table)))
    empty = [j for j, feature in features.items() if np.isnan(feature.values[:n_train]).all()]
    features = {j: feature for j, feature in features.items() if j not in empty}
    if not features:
        raise table.make_error(" ".join(["no feature columns remain.", *roles.notes]))

    notes = [*table.notes, *roles.notes, *labels.notes]
    if empty:
        notes.append(f"Dropped {table.describe_columns(empty)}: all values are missing.")
    notes += [note for feature in features.values() for note in feature.notes]
    if n_test and not spec.positive:
        notes += check_test_labels(table, labels, n_test)
    categories = [feature.categories for feature in features.values()]
    target_name = table.get_column_name(roles.target)
    dataset = Dataset(
        X=_stack_columns([feature.values for feature in features.values()]),
        y=labels.codes,
        classes=labels.values,
        feature_names=tuple(map(table.get_column_name, features)),
        categories={k: values for k, values in enumerate(categories) if values is not None},
        n_test=n_test,
        notes=tuple(notes),
        provenance=provenance | {"format": train.format, "target": target_name},
        file_rows=np.flatnonzero(table.file_mask),
        read_options={
            "missing": spec.missing,
            "decimal": spec.decimal or table.decimal,
            "match_case": spec.match_case,
        },
    )
    if splits:
        resolved = given_splits.resolve_splits(splits, dataset, len(train.file_mask))
        dataset = replace(dataset, given_splits=resolved)
    elif roles.folds is not None:
        dataset = given_splits.apply_fold_column(dataset, table, roles.folds, spec)
    return audit_rows(dataset, table, replace(roles, features=list(features)), spec)


def _map_items[T, R](function: Callable[[T], R], items: Iterable[T], n_rows: int) -> list[R]:
    if n_rows < _MIN_THREADED_ROWS:
        return list(map(function, items))
    with ThreadPoolExecutor(get_usable_core_count()) as pool:
        return list(pool.map(function, items))


def _stack_columns(columns: list[np.ndarray]) -> np.ndarray:
    """Like `np.column_stack`, but in row blocks so that the writes stay in the CPU cache."""
    X = np.empty((len(columns[0]), len(columns)))

    def fill_block(rows: slice) -> None:
        X[rows] = np.array([column[rows] for column in columns]).T

    _map_items(fill_block, make_slices(len(X), _STACK_BLOCK_ROWS), len(X))
    return X
