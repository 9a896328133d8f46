"""Detect dependent rows: a `groups` column, a repeated ID, or duplicate rows.

`audit_rows` is the only entry point.
"""

from dataclasses import replace

import numpy as np
import pyarrow.compute as pc
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from lssvm_bench.data.dataset import Dataset
from lssvm_bench.data.inference.duplicates import compute_row_codes, find_duplicates
from lssvm_bench.data.inference.identifiers import DropReason, has_id_name, has_subject_name
from lssvm_bench.data.inference.levels import factorize_column, get_missing_markers, normalize_level
from lssvm_bench.data.inference.roles import Roles
from lssvm_bench.data.raw_table import RawTable
from lssvm_bench.data.spec import DatasetSpec
from lssvm_bench.errors import UserError

#: A column with fewer values, or with a more frequent value, may be a feature such as a site.
_MIN_GROUPS = 10
_MAX_GROUP_FRACTION = 0.25
#: Replaces `_MIN_GROUPS` for a column with a name such as "patient".
_MIN_SUBJECTS = 3
#: A column determines the class if rows that share a value have at most this fraction of the label
#: mismatches expected by chance, and at least `_MIN_EXPECTED_MISMATCHES` are expected.
_MAX_MISMATCH_RATIO = 0.05
_MIN_EXPECTED_MISMATCHES = 10
_MAX_SAMPLE_ROWS = 20_000


def audit_rows(dataset: Dataset, table: RawTable, roles: Roles, spec: DatasetSpec) -> Dataset:
    """Set `groups` and `grouping`, and add notes on groups and on leakage in the given splits.

    `roles.features` holds the column of `table` for each feature. Only training rows determine
    whether groups exist. Raises UserError if the grouping is ambiguous.
    """
    if spec.has_independent_rows:
        return dataset
    n_rows, n_train = len(table), len(table) - dataset.n_test
    j = _find_repeated_id(table, roles, spec, n_train) if roles.groups is None else roles.groups
    groups, criteria, notes = np.arange(n_rows), [], []
    sample = np.arange(n_train)
    if j is not None:
        groups, column = _compute_group_codes(table, j, spec), table.describe_column(j)
        if not groups[:n_train].any():
            raise table.make_error(f"{column} has only one value, so it cannot define `groups`.")
        if groups.max() + 1 < n_rows:
            criteria.append(table.get_column_name(j))
            notes.append(f"Rows with the same value in {column} are kept in the same fold.")
            # Equal rows within a group are no evidence of duplicates across groups.
            row_codes = compute_row_codes(dataset.X[:n_train])
            sample = _find_first_rows(groups[:n_train] * n_rows + row_codes)

    if (duplicates := find_duplicates(dataset.X, sample)) is not None:
        merged = _merge_groups(groups, duplicates)
        n_merged, groups = groups.max() - merged.max(), merged
        criteria.append("copies")
        count = "1 row is a duplicate" if n_merged == 1 else f"{n_merged:,} rows are duplicates"
        notes.append(f"{count}. Duplicate rows are kept in the same fold.")

    if roles.groups is None:
        _check_undeclared_groups(dataset, table, roles, spec, _find_first_rows(groups[:n_train]))
    if criteria:
        notes[-1] += " Set `groups: none` if all rows are independent."
        grouping = f"by {' and '.join(criteria)} ({groups.max() + 1:,} groups)"
        dataset = replace(dataset, groups=groups, grouping=grouping)
    return replace(dataset, notes=(*dataset.notes, *notes, *_describe_leakage(dataset)))


def _describe_leakage(dataset: Dataset) -> list[str]:
    """Return a note if the test set or a given split separates dependent rows."""
    splits = (dataset.test_set_split,) if dataset.n_test else dataset.given_splits
    if not splits:
        return []
    codes = [array for array in (dataset.groups, find_duplicates(dataset.X)) if array is not None]
    if not codes:
        return []
    groups = _merge_groups(codes[0], codes[-1])
    n_leaked = sum(int(np.isin(groups[test], groups[train]).sum()) for train, test in splits)
    note = (
        f"In the predefined split{'s' * (len(splits) > 1)}, {n_leaked:,} of "
        f"{sum(len(test) for _, test in splits):,} test rows have a duplicate or a member of their "
        "group in the training set. These rows are not moved, so scores may be optimistic."
    )
    return [note] if n_leaked else []


def _find_first_rows(codes: np.ndarray) -> np.ndarray:
    """Return the ascending indices of each code's first occurrence."""
    return np.sort(np.unique(codes, return_index=True)[1])


def _normalize_codes(codes: np.ndarray) -> np.ndarray:
    """Renumber `codes` from 0 in order of first occurrence."""
    _, first, inverse = np.unique(codes, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def _merge_groups(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the finest grouping that divides no group of `first` or `second`."""
    offset = first.max() + 1
    n_nodes = offset + second.max() + 1
    graph = coo_array((np.ones(len(first)), (first, offset + second)), shape=(n_nodes, n_nodes))
    return _normalize_codes(connected_components(graph, directed=False)[1][first])


def _compute_group_codes(table: RawTable, j: int, spec: DatasetSpec) -> np.ndarray:
    """Return one group per normalized value of column `j`, and one per row with a missing value."""
    if pc.count_distinct(table.columns[j]).as_py() == len(table):
        return np.arange(len(table))
    indices, cells = factorize_column(table.columns[j])
    texts, missing = list(map(normalize_level, cells.to_pylist())), get_missing_markers(spec)
    code_by_key: dict[str, int] = {}
    keys = texts if spec.match_case else map(str.casefold, texts)
    codes = np.array([code_by_key.setdefault(key, len(code_by_key)) for key in keys])[indices]
    is_missing = np.array([text in missing for text in texts])[indices]
    return _normalize_codes(np.where(is_missing, len(code_by_key) + np.arange(len(table)), codes))


def _make_ambiguity_error(table: RawTable, j: int, finding: str) -> UserError:
    return table.make_error(
        f"{table.describe_column(j)} {finding}. If rows with the same value are dependent, such as "
        f"one patient's visits, set `groups: {table.get_header(j) or j}`. Otherwise list the "
        "column under `drop`, or under `keep` to use it as a feature."
    )


def _find_repeated_id(table: RawTable, roles: Roles, spec: DatasetSpec, n_train: int) -> int | None:
    """Return the ID column that groups the training rows, if any; raise UserError if ambiguous."""

    def select_repeated(columns: list[int]) -> dict[int, np.ndarray]:
        groups = {j: _compute_group_codes(table, j, spec)[:n_train] for j in columns}
        return {j: codes for j, codes in groups.items() if codes.max() + 1 < n_train}

    def has_small_groups(codes: np.ndarray) -> bool:
        sizes, max_size = np.bincount(codes), max(2, _MAX_GROUP_FRACTION * n_train)
        return len(sizes) >= min(_MIN_GROUPS, n_train / 2) and int(sizes.max()) <= max_size

    named = [j for j in roles.auto_dropped if has_id_name(table, j) or has_subject_name(table, j)]
    # Free text often has missing values, whereas IDs rarely do.
    unnamed = [
        j
        for j, reason in roles.auto_dropped.items()
        if reason in (DropReason.NUMERIC_ID, DropReason.UNIQUE_TEXT)
        and table.columns[j].null_count <= len(table) / 10
    ]
    # `drop` excludes an ID from the features; it does not declare the rows independent.
    dropped = select_repeated([j for j in sorted(roles.dropped) if has_id_name(table, j)])
    dropped = {j: codes for j, codes in dropped.items() if has_small_groups(codes)}
    if not (candidates := select_repeated(named) or dropped or select_repeated(unnamed)):
        return None
    first, codes = next(iter(candidates.items()))
    if any(not np.array_equal(codes, other) for other in candidates.values()):
        raise table.make_error(
            f"{table.describe_columns(candidates)} look like repeated IDs. Set `groups` to the one "
            "that identifies dependent rows, or set `groups: none` if all rows are independent."
        )
    if not has_small_groups(codes):
        finding = f"looks like an ID, but {np.bincount(codes).max():,} rows share one value"
        raise _make_ambiguity_error(table, first, finding)
    return first


def _check_undeclared_groups(
    dataset: Dataset, table: RawTable, roles: Roles, spec: DatasetSpec, sample: np.ndarray
) -> None:
    """Raise UserError if a column may be a group label in `sample`, one row per known group."""
    # Shuffle, because in a file sorted by class adjacent rows share a label for any column.
    sample = np.random.default_rng(0).permutation(sample)[:_MAX_SAMPLE_ROWS]
    y = dataset.y[sample]
    columns = {j: dataset.X[:, k] for k, j in enumerate(roles.features) if j not in roles.kept}
    ignored = [j for j, reason in roles.auto_dropped.items() if reason is DropReason.IGNORED]
    columns |= {j: _compute_group_codes(table, j, spec).astype(float) for j in ignored}
    categorical = {*ignored, *(roles.features[k] for k in dataset.categories)}

    has_given_splits = dataset.n_test or dataset.given_splits
    for j, column in columns.items():
        values = column[sample]
        order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
        values, labels = values[order], y[order]
        is_repeat = values[1:] == values[:-1]
        n_values = len(values) - np.count_nonzero(is_repeat)
        if not is_repeat.any() or (values != np.round(values)).any():
            continue
        if not has_given_splits and n_values >= _MIN_SUBJECTS and has_subject_name(table, j):
            raise _make_ambiguity_error(table, j, f"has {n_values:,} repeated values")
        if np.unique(values, return_counts=True)[1].max() > _MAX_GROUP_FRACTION * len(values):
            continue
        if n_values < max(_MIN_GROUPS, 2 * len(dataset.classes)):
            continue
        is_mismatch = labels[1:] != labels[:-1]
        n_mismatches = is_mismatch[is_repeat].sum()
        n_expected = is_repeat.sum() * (1 - np.sum((np.bincount(labels) / len(labels)) ** 2))
        if n_expected < _MIN_EXPECTED_MISMATCHES or n_mismatches > _MAX_MISMATCH_RATIO * n_expected:
            continue
        # A measurement can also determine the class, but by a few thresholds, and is no counter.
        is_irregular = is_mismatch[~is_repeat].sum() > max(n_values / 4, len(dataset.classes))
        if j in categorical or is_irregular or np.isin(np.diff(column), (0, 1)).all():
            finding = f"has {n_values:,} values that determine the class"
            raise _make_ambiguity_error(table, j, finding)
