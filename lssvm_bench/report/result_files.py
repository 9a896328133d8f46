"""folds.csv, summary.csv and splits.csv: machine-readable results at full precision."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter

lazy import pandas as pd

from lssvm_bench.experiment.protocols.registry import PROTOCOLS
from lssvm_bench.experiment.store.run import Run
from lssvm_bench.report.render.csv import format_csv
from lssvm_bench.report.summary import CellSummary, get_quantity, summarize_cells

_SIZES = ("n_train", "n_test", "n_support")
_TIMES = ("search_seconds", "select_seconds", "fit_seconds", "predict_seconds")
_SUBSET_SIZES = ("n_centers", "n_searched")


@dataclass(frozen=True)
class ResultFile:
    """The content of one CSV file. None is written as an empty field."""

    header: list[str]
    rows: list[list[object]]

    def to_csv(self) -> str:
        return format_csv(self.header, self.rows)

    def to_frame(self) -> pd.DataFrame:
        """Convert to a DataFrame. A column without any value has dtype float and holds NaN."""
        frame = pd.DataFrame(self.rows, columns=self.header)
        return frame.astype({name: float for name in frame if frame[name].isna().all()})


def _list_score_columns(run: Run) -> list[str]:
    names = list(dict.fromkeys(["accuracy", *run.metrics]))
    has_train_scores = any(PROTOCOLS[name].scores_training_rows for name in run.protocols)
    return names + [f"train_{name}" for name in names if has_train_scores]


def build_folds_file(run: Run) -> ResultFile:
    """Build folds.csv, with one row per record of any status."""
    keys = ("dataset", "model", "protocol", "repeat", "fold", "status")
    leading, trailing = [*_list_score_columns(run), *_SIZES], [*_TIMES, *_SUBSET_SIZES]
    flags = ("converged", "error", "route", "path_dropped", "crowded", "out_of_date")
    rows = [
        [
            *(getattr(record, key) for key in keys),
            *(get_quantity(record, quantity) for quantity in leading),
            json.dumps(record.params, sort_keys=True, ensure_ascii=False),
            *(get_quantity(record, quantity) for quantity in trailing),
            record.converged if record.status == "ok" else None,
            record.error,
            *(record.route or "", " ".join(record.path_notes), record.crowded, cell.is_stale),
        ]
        for cell in summarize_cells(run).values()
        for record in cell.records
    ]
    return ResultFile([*keys, *leading, "params", *trailing, *flags], rows)


def build_summary_file(run: Run) -> ResultFile:
    """Build summary.csv, with one row per cell. Means are empty unless every fold succeeded."""

    def compute_statistic(statistic: str, quantity: str, cell: CellSummary) -> float | None:
        # A stale cell keeps its values in this file; the `status` column marks it.
        return getattr(replace(cell, is_stale=False), statistic)(quantity)

    def count_defined(metric: str, cell: CellSummary) -> int:
        return len(cell.get_values(metric))

    statistics = [(score, name) for score in _list_score_columns(run) for name in ("mean", "std")]
    costs = (*_SIZES, *_SUBSET_SIZES, *_TIMES)
    columns: dict[str, Callable[[CellSummary], object]] = {
        **{key: attrgetter(key) for key in ("dataset", "model", "protocol")},
        "n_folds_ok": lambda cell: len(cell.ok_records),
        **{
            f"{score}_{name}": partial(compute_statistic, name, score) for score, name in statistics
        },
        "reduction": partial(compute_statistic, "mean", "reduction"),
        **{f"{cost}_mean": partial(compute_statistic, "mean", cost) for cost in costs},
        "n_folds": lambda cell: cell.n_expected_folds,
        "status": lambda cell: cell.status,
        "optimistic": lambda cell: cell.is_optimistic,
        "subsampled": lambda cell: cell.is_subsampled,
        "center_subset": lambda cell: cell.has_center_subset,
        "converged": lambda cell: cell.converged if cell.ok_records else None,
        "error": lambda cell: cell.status_message,
        "untuned": lambda cell: cell.is_untuned,
        "crowded": lambda cell: cell.has_cpu_contention,
        **{f"{metric}_folds": partial(count_defined, metric) for metric in run.metrics},
    }
    rows = [[get(cell) for get in columns.values()] for cell in summarize_cells(run).values()]
    return ResultFile(list(columns), rows)


def build_splits_file(run: Run) -> ResultFile:
    """Build splits.csv, with one row per test row of each split, indexed as in the input file."""
    rows: list[list[object]] = [
        [dataset.label, protocol, repeat, fold, row]
        for dataset in run.datasets
        for protocol in run.protocols
        for repeat, fold, test_rows in run.splits(dataset.label, protocol)
        for row in test_rows.tolist()
    ]
    return ResultFile(["dataset", "protocol", "repeat", "fold", "row"], rows)
