"""Assign each column a role: target, feature, groups, folds, or dropped."""

import re
from dataclasses import dataclass

import pyarrow.compute as pc

from lssvm_bench.data.inference import levels
from lssvm_bench.data.inference.identifiers import DropReason, find_drop_reason, split_words
from lssvm_bench.data.inference.labels import MAX_CLASSES, MAX_NUMERIC_CLASSES
from lssvm_bench.data.inference.number_parsing import is_number
from lssvm_bench.data.limits import check_matrix_size
from lssvm_bench.data.raw_table import SAMPLE_ROWS, RawTable
from lssvm_bench.data.spec import DatasetSpec
from lssvm_bench.formatting import MAX_LISTED_NAMES, format_list

#: Column names that identify the target regardless of the column's values.
TARGET_NAMES = {"class", "classes", "label", "labels", "target", "classlabel", "clase"}
#: Words in a column name that suggest the target if the values look like labels.
_TARGET_WORDS = TARGET_NAMES | {"y", "outcome", "diagnosis", "result", "species", "survived"}
#: Low-cardinality columns that most tables of people have, whatever their target is.
_COVARIATES = {"sex", "gender"}


@dataclass(frozen=True)
class Roles:
    """Column indices by role."""

    target: int
    features: list[int]
    #: The columns that the `groups` and `fold_column` options specify.
    groups: int | None
    folds: int | None
    #: The columns listed under `drop`, and those listed under `keep` or `categorical`.
    dropped: set[int]
    kept: set[int]
    auto_dropped: dict[int, DropReason]
    notes: list[str]


def assign_roles(table: RawTable, spec: DatasetSpec) -> Roles:
    """Apply the column options of `spec`, and infer the roles of the remaining columns."""
    if (width := len(table.columns)) < 2:
        raise table.make_error("found only one column. Set `separator` if it was not detected.")
    check_matrix_size(table.source, len(table), width - 1)
    target = table.target if spec.target is None else table.find_column(spec.target, "target")
    groups = folds = None
    if spec.groups is not None and not spec.has_independent_rows:
        groups = table.find_column(spec.groups, "groups")
    if spec.fold_column is not None:
        folds = table.find_column(spec.fold_column, "fold_column")
    dropped = table.find_columns(spec.drop, "drop")
    kept = table.find_columns(spec.keep, "keep")
    kept |= table.find_columns(spec.categorical, "categorical")
    options: dict[int | None, str] = {groups: "groups", folds: "fold_column"}
    options |= dict.fromkeys(dropped, "drop")
    if target is not None and (option := options.get(target)):
        column = table.describe_column(target)
        raise table.make_error(f"{column} is the target, but is also listed under `{option}`.")

    columns = [j for j in range(width) if j not in options]
    unchecked = [] if table.is_sparse else [j for j in columns if j != target and j not in kept]
    auto_dropped = {j: reason for j in unchecked if (reason := find_drop_reason(table, j))}
    notes = []
    if target is None:
        eligible = [j for j in columns if j not in auto_dropped or _has_target_word(table, j)]
        if not eligible:
            raise table.make_error("every column is dropped or looks like an ID. Set `target`.")
        target = _infer_target(table, eligible, spec)
        auto_dropped.pop(target, None)
        notes.append(f"Using {table.describe_column(target)} as the target.")
    notes += [
        f"Dropped {table.describe_column(j)}: {reason}. List it under `keep` to use it."
        for j, reason in auto_dropped.items()
    ]
    features = [j for j in columns if j != target and j not in auto_dropped]
    return Roles(target, features, groups, folds, dropped, kept, auto_dropped, notes)


def _has_target_word(table: RawTable, j: int) -> bool:
    return not _TARGET_WORDS.isdisjoint(split_words(table.get_header(j)))


def _make_candidate(table: RawTable, j: int, spec: DatasetSpec) -> tuple[int, bool] | None:
    """Return (n_values, is_text) if column `j` is label-like: a few repeated words or integers."""
    if pc.count_distinct(table.columns[j][:SAMPLE_ROWS]).as_py() > 2 * MAX_CLASSES:
        return None
    cells = set(map(levels.normalize_level, levels.factorize_column(table.columns[j])[1].tolist()))
    values = set(map(levels.make_spelling_key, cells - levels.get_missing_markers(spec)))
    numbers = list(filter(is_number, values))
    is_text = j in table.categorical or 2 * len(numbers) <= len(values)
    if not is_text and not all(re.fullmatch(r"-?\d+", number) for number in numbers):
        return None
    max_values = min(MAX_CLASSES if is_text else MAX_NUMERIC_CLASSES, max(2, len(table) // 2))
    return (len(values), is_text) if 2 <= len(values) <= max_values else None


def _infer_target(table: RawTable, columns: list[int], spec: DatasetSpec) -> int:
    """Return the target among `columns`; if it is ambiguous, raise UserError with candidates."""
    first, last = columns[0], columns[-1]
    names = {j: "".join(split_words(table.get_header(j))) for j in columns}
    exact = [j for j in columns if names[j] in TARGET_NAMES]
    if exact == [last]:
        return last
    candidates = {j: candidate for j in columns if (candidate := _make_candidate(table, j, spec))}
    named = sorted({*exact, *(j for j in candidates if _has_target_word(table, j))})
    if len(named) == 1:
        # An interior column named "class" is often a feature, such as a passenger's class.
        is_unique = named == exact and first not in candidates and last not in candidates
        if named[0] in (first, last) or names[named[0]] in ("label", "target") or is_unique:
            return named[0]

    if table.default_target in columns and named in ([], [table.default_target]):
        return table.default_target
    if len(candidates) == 1 and named in ([], list(candidates)):
        (only,) = candidates
        # A regression table can also have a single candidate, such as `sex`.
        is_regression = names[only] in _COVARIATES or _has_target_word(table, last)
        if only == last or named or not is_regression:
            return only
    elif not named and last in candidates:
        # Accept the last column if it has the fewest values and a second criterion agrees.
        n_values, is_text = candidates[last]
        others = [candidate for j, candidate in candidates.items() if j != last]
        is_smallest = all(other_count > n_values for other_count, _ in others)
        is_only_text = is_text and not any(is_other_text for _, is_other_text in others)
        if is_smallest and (is_only_text or (table.names is None and first not in candidates)):
            return last

    advice = "Set `target` to a column name or a zero-based index; -1 is the last column."
    if not candidates:
        n_values = pc.count_distinct(table.columns[last]).as_py()
        found = "a single class" if n_values == 1 else f"{n_values:,} values and looks continuous"
        raise table.make_error(f"no column looks like class labels; the last has {found}. {advice}")
    order = sorted(candidates, key=lambda j: (j not in named, j != last, j != first))
    descriptions = (f"{table.describe_column(j)} ({candidates[j][0]} values)" for j in order)
    choices = format_list(descriptions, MAX_LISTED_NAMES)
    raise table.make_error(f"the target column is ambiguous. Candidates: {choices}. {advice}")
