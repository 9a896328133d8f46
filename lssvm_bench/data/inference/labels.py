"""Validate class labels, and rename or merge classes."""

from dataclasses import replace

import numpy as np

from lssvm_bench.data.dataset import Dataset
from lssvm_bench.data.inference.levels import Levels, make_spelling_key, normalize_level
from lssvm_bench.data.inference.number_parsing import is_number, try_parse_float
from lssvm_bench.data.raw_table import RawTable, format_values
from lssvm_bench.data.spec import DatasetSpec
from lssvm_bench.errors import UserError, format_suggestion

#: A numeric column with more distinct values is never inferred to be the target.
MAX_NUMERIC_CLASSES = 30
#: A numeric target with more distinct values must be declared categorical.
MAX_CLASSES = 100


def check_classes(table: RawTable, j: int, labels: Levels, is_categorical: bool) -> None:
    """Reject a single class and, unless `is_categorical`, a continuous or ID-like target."""
    n_values, n_rows, column = len(labels.values), len(labels.codes), table.describe_column(j)
    if n_values < 2:
        raise table.make_error(
            f"target {column} has a single class, {labels.values[0]!r}. Classification needs at "
            "least 2; check `target`."
        )
    numbers = [try_parse_float(value) for value in labels.values if is_number(value)]
    is_numeric, is_invalid = 2 * len(numbers) > n_values, n_values > max(3, n_rows / 2)
    if is_numeric:
        are_integers = all(number is not None and number.is_integer() for number in numbers)
        is_invalid |= n_values > (MAX_CLASSES if are_integers else 10)
        has_rare_class = int(np.bincount(labels.codes).min()) <= 2
        is_invalid |= has_rare_class and n_values > MAX_NUMERIC_CLASSES * 2 // 3
    if is_invalid and not is_categorical:
        raise table.make_error(
            f"target {column} has {n_values:,} distinct values in {n_rows:,} rows and looks like "
            f"{'a continuous variable' if is_numeric else 'names or IDs'}. Choose another `target` "
            "or bin the values; if they are classes, list the column under `categorical`."
        )


def check_test_labels(table: RawTable, labels: Levels, n_test: int) -> list[str]:
    """Return a note on test-only classes; raise UserError if the files use different labels."""
    train, test = set(np.unique(labels.codes[:-n_test])), set(np.unique(labels.codes[-n_test:]))

    def format_labels(codes: set[int]) -> str:
        return format_values(labels.values[code] for code in sorted(codes))

    if test <= train:
        return []
    if train - test and 2 * len(train & test) <= len(train):
        raise table.make_error(
            f"the training labels are {format_labels(train)}, but the test labels are "
            f"{format_labels(test)}. Use the same labels in both files."
        )
    return [f"Labels that occur only in the test file: {format_labels(test - train)}."]


def rename_classes(dataset: Dataset, new_labels: list[str], order: list[str]) -> Dataset:
    """Rename class k to `new_labels[k]`, merging equal labels, and recode them in `order`."""
    codes = np.array([order.index(label) for label in new_labels], dtype=np.intp)
    return replace(dataset, y=codes[dataset.y], classes=tuple(order))


def apply_positive_labels(dataset: Dataset, spec: DatasetSpec) -> Dataset:
    """Binarize the labels: those in `spec.positive` get code 1, all others code 0."""
    classes, selected = list(dataset.classes), set()
    for label in (text if text in classes else normalize_level(text) for text in spec.positive):
        matches = [name for name in classes if make_spelling_key(name) == make_spelling_key(label)]
        if label not in matches and len(matches) != 1:
            raise UserError(
                f"{spec.display_label}: `positive` has {label!r}, which is not a class. "
                f"{format_suggestion(label, classes)}"
            )
        selected.add(label if label in matches else matches[0])
    if len(selected) == len(classes):
        raise UserError(f"{spec.display_label}: `positive` lists every class. Omit at least one.")
    dataset = replace(dataset, positive=1)
    if len(classes) == 2:
        return rename_classes(dataset, classes, sorted(classes, key=selected.__contains__))
    positive = " or ".join(label for label in classes if label in selected)
    negative = "rest" if positive != "rest" else "other"
    new_labels = [positive if label in selected else negative for label in classes]
    return rename_classes(dataset, new_labels, [negative, positive])
