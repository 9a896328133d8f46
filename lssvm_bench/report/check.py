"""Regression check of a run's accuracies against a reference. Both are read from folds.csv."""

import csv
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from lssvm_bench.errors import UserError
from lssvm_bench.formatting import unescape_formula
from lssvm_bench.report.table import Column, ColumnSpecs, Table

#: A mean accuracy may change by the larger of these: an absolute amount, or test predictions.
ACCURACY_TOLERANCE, PREDICTION_TOLERANCE = 0.003, 2
#: Keeps round-off from failing a change that equals the tolerance.
_ROUND_OFF = 1e-12

_KEY_COLUMNS = ("dataset", "model", "protocol", "repeat", "fold")
REQUIRED_COLUMNS = (*_KEY_COLUMNS, "status", "accuracy", "n_test")
#: In decreasing order of severity.
_STATUSES = ("out of date", "failed", "timeout", "skipped", "ok")


@dataclass(frozen=True)
class _FoldResult:
    status: str
    accuracy: float = 0.0
    n_test: int = 0


#: The results of one cell by (repeat, fold).
type _Folds = dict[tuple[int, int], _FoldResult]


@dataclass(frozen=True)
class CheckResult:
    """The outcome of `compare_runs`."""

    #: One row per failing cell.
    failures: Table
    n_cells: int
    #: The number of successful cells that have no accuracy in the reference.
    n_new: int

    @property
    def passed(self) -> bool:
        return not self.failures.rows


def compare_runs(directory: Path, reference_directory: Path) -> CheckResult:
    """Report the cells that changed, are missing, failed or are newly skipped. Ignore times."""
    run, reference = _read_folds(directory), _read_folds(reference_directory)
    if not any(_get_status(folds) == "ok" for folds in reference.values()):
        raise UserError(
            f"{reference_directory / 'folds.csv'} has no complete cell to compare with. "
            "Pass the output directory of a finished run to --against."
        )
    cell_keys, rows, n_new = list(reference | run), [], 0
    for key in cell_keys:
        actual, expected = run.get(key, {}), reference.get(key, {})
        if problem := _describe_difference(actual, expected):
            rows.append([*key, _format_accuracy(expected), _format_accuracy(actual), problem])
        elif _get_status(actual) == "ok" and _get_status(expected) != "ok":
            n_new += 1
    columns: ColumnSpecs = ["Dataset", "Model", "Protocol", "Reference", "Run"]
    columns.append(Column("Problem", "left"))
    note = (
        f"Mean accuracy (%). The tolerance is {100 * ACCURACY_TOLERANCE:g} percentage points or "
        f"{PREDICTION_TOLERANCE} predictions, whichever is larger."
    )
    title = "Cells that differ from the reference"
    table = Table("check", title, columns, rows, [note], key_column_count=3)
    return CheckResult(table, len(cell_keys), n_new)


def _get_status(folds: _Folds) -> str:
    """Return the most severe status of any fold, or "missing" if there are no folds."""
    return min((fold.status for fold in folds.values()), key=_STATUSES.index, default="missing")


def _compute_accuracy(folds: _Folds) -> float:
    return fmean(fold.accuracy for fold in folds.values())


def _format_accuracy(folds: _Folds) -> str:
    status = _get_status(folds)
    return f"{100 * _compute_accuracy(folds):.2f}" if status == "ok" else status


def _describe_difference(actual: _Folds, expected: _Folds) -> str:
    """Return why the cell fails the check, or an empty string if it passes."""
    status, expected_status = _get_status(actual), _get_status(expected)
    if status == "skipped":
        return "" if expected_status == "skipped" else "newly skipped"
    if status != "ok":
        return status
    if missing := expected.keys() - actual.keys():
        return f"{len(missing)} of {len(expected)} folds missing"
    if expected_status != "ok":
        return ""
    test_sizes = {key: fold.n_test for key, fold in expected.items()}
    if test_sizes != {key: fold.n_test for key, fold in actual.items()}:
        return "different folds"
    # One prediction changes the mean most when it is in the smallest fold.
    prediction_weight = 1 / (len(expected) * min(test_sizes.values()))
    tolerance = max(ACCURACY_TOLERANCE, PREDICTION_TOLERANCE * prediction_weight)
    change = _compute_accuracy(actual) - _compute_accuracy(expected)
    if abs(change) > tolerance + _ROUND_OFF:
        return f"changed by {100 * change:+.2f} (tolerance {100 * tolerance:.2f})"
    return ""


def _read_folds(directory: Path) -> dict[tuple[str, str, str], _Folds]:
    path = directory / "folds.csv"
    cells: dict[tuple[str, str, str], _Folds] = defaultdict(dict)
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            reader = csv.DictReader(file, restval="")
            if missing := [c for c in REQUIRED_COLUMNS if c not in (reader.fieldnames or ())]:
                raise ValueError(f"missing columns: {', '.join(missing)}")
            for row in reader:
                dataset, model = map(unescape_formula, (row["dataset"], row["model"]))
                folds = cells[dataset, model, row["protocol"]]
                try:
                    repeat, fold = int(row["repeat"]), int(row["fold"])
                    if (repeat, fold) in folds:
                        raise ValueError(f"duplicate row for repeat {repeat}, fold {fold}")
                    folds[repeat, fold] = _parse_fold(row)
                except ValueError as error:
                    raise ValueError(f"line {reader.line_num}: {error}") from error
    except OSError as error:
        raise UserError(
            f"Cannot read {path}: {error.strerror}. Pass an output directory of `lssvm-bench run`."
        ) from error
    except (ValueError, csv.Error) as error:
        raise UserError(f"{path} is invalid: {error}. Restore it, or rerun its config.") from error
    return cells


def _parse_fold(row: dict[str, str]) -> _FoldResult:
    if row["status"] not in _STATUSES:
        raise ValueError(f"status must be one of {_STATUSES}; got {row['status']!r}")
    status = "out of date" if row.get("out_of_date", "").lower() == "true" else row["status"]
    if status != "ok":
        return _FoldResult(status)
    accuracy, n_test = float(row["accuracy"]), int(row["n_test"])
    if not (0 <= accuracy <= 1 and n_test > 0):
        raise ValueError(f"accuracy must be in [0, 1] and n_test > 0; got {accuracy} and {n_test}")
    return _FoldResult(status, accuracy, n_test)
