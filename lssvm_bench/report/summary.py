"""Aggregation of records over the folds of each cell, and the majority-class baseline."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean

import numpy as np

from lssvm_bench.experiment.protocols.registry import PROTOCOLS
from lssvm_bench.experiment.record import DatasetInfo, Record
from lssvm_bench.experiment.store.run import CellKey, Run
from lssvm_bench.metrics import METRICS, compute_metrics
from lssvm_bench.report.statistics.significance import TIE_TOLERANCE

#: Shorter times are dominated by call overhead, and are not compared.
MIN_RELIABLE_SECONDS = 1e-3


def is_score(quantity: str) -> bool:
    return quantity.removeprefix("train_") in METRICS


def get_quantity(record: Record, quantity: str) -> float | None:
    """Return `quantity` for one fold, or None if it is missing or not finite.

    `quantity` is a metric, `train_<metric>`, a numeric field of `Record`, `share_kept`
    (n_support / n_train), `reduction` (1 - share_kept) or `solve_seconds` (fit minus selection).
    """
    value: float | None
    if quantity in ("share_kept", "reduction"):
        if record.n_support is None or not record.n_train:
            return None
        fraction = record.n_support / record.n_train
        value = fraction if quantity == "share_kept" else 1 - fraction
    elif quantity == "solve_seconds" and record.fit_seconds is not None:
        value = max(record.fit_seconds - (record.select_seconds or 0.0), 0.0)
    elif quantity.startswith("train_"):
        value = record.train_metrics.get(quantity.removeprefix("train_"))
    else:
        value = record.metrics.get(quantity, getattr(record, quantity, None))
    return value if value is not None and math.isfinite(value) else None


@dataclass(frozen=True)
class CellSummary:
    """The records of one cell, with their statistics. `quantity` is as in `get_quantity`.

    `mean` and `std` return None unless the cell is complete. They skip the folds on which a score
    is undefined, whereas a size or a time must be defined on every fold.
    """

    dataset: str
    model: str
    protocol: str
    n_expected_folds: int
    #: Records of any status, sorted by repeat and fold.
    records: tuple[Record, ...]
    baseline: MajorityBaseline = field(compare=False, repr=False)
    #: Whether the code, settings or data have changed since the records were computed.
    is_stale: bool = False
    #: Whether the records score external predictions.
    is_external: bool = False

    @cached_property
    def ok_records(self) -> tuple[Record, ...]:
        return tuple(record for record in self.records if record.status == "ok")

    @property
    def is_complete(self) -> bool:
        """Whether every fold succeeded and the cell is not stale."""
        return len(self.ok_records) >= self.n_expected_folds > 0 and not self.is_stale

    @property
    def has_missing_folds(self) -> bool:
        """Whether the cell is incomplete for a reason other than being stale."""
        return not (self.is_complete or self.is_stale)

    @property
    def status(self) -> str:
        """`ok`, `incomplete` or `out of date`; with no success, the worst status or `not run`."""
        if self.ok_records:
            return "ok" if self.is_complete else "out of date" if self.is_stale else "incomplete"
        statuses = {record.status for record in self.records}
        return next((s for s in ("failed", "timeout", "skipped") if s in statuses), "not run")

    @property
    def status_message(self) -> str:
        """Why the cell is not complete: staleness, the first error or the missing fold count."""
        if self.is_complete:
            return ""
        if self.is_stale:
            return "The code or settings have changed since this result. Rerun the model."
        errors = (record.error or record.status for record in self.records if record.status != "ok")
        n_missing = self.n_expected_folds - len(self.ok_records)
        return next(errors, f"{n_missing} of {self.n_expected_folds} folds have not run.")

    @property
    def is_optimistic(self) -> bool:
        return PROTOCOLS[self.protocol].optimistic

    @property
    def is_subsampled(self) -> bool:
        """Whether any search used fewer rows than the refit."""
        return any(0 < (r.n_searched or 0) < (r.n_train or 0) for r in self.ok_records)

    @property
    def has_center_subset(self) -> bool:
        """Whether any kernel had fewer centers than training rows."""
        return any(0 < (r.n_centers or 0) < (r.n_train or 0) for r in self.ok_records)

    @property
    def converged(self) -> bool:
        return all(record.converged for record in self.ok_records)

    @property
    def is_untuned(self) -> bool:
        """Whether the model was fitted in this run with only one candidate."""
        is_tuned = any(len(values) > 1 for r in self.ok_records for values in r.grid.values())
        return bool(self.ok_records) and not (is_tuned or self.is_external)

    @property
    def has_cpu_contention(self) -> bool:
        return any(record.crowded for record in self.ok_records)

    @property
    def solvers(self) -> list[str]:
        return sorted({record.route for record in self.ok_records if record.route})

    @property
    def fast_path_note(self) -> str:
        """Why a search could not use the model's fast path, or an empty string."""
        return next((*record.path_notes for record in self.ok_records), "")

    def get_defined_folds(self, quantity: str) -> frozenset[tuple[int, int]]:
        """Return the (repeat, fold) of the successful folds on which `quantity` is defined."""
        return frozenset((r.repeat, r.fold) for r in self._get_defined_records(quantity))

    def get_values(self, quantity: str) -> list[float]:
        """Return the defined values of the successful folds, even if the cell is incomplete."""
        values = (get_quantity(record, quantity) for record in self.ok_records)
        return [float(value) for value in values if value is not None]

    def count_undefined(self, quantity: str) -> int:
        return len(self.ok_records) - len(self.get_values(quantity))

    def mean(self, quantity: str) -> float | None:
        values = self._get_complete_values(quantity)
        return statistics.fmean(values) if values else None

    def std(self, quantity: str) -> float | None:
        """Return the sample standard deviation over folds, or None for a single fold."""
        values = self._get_complete_values(quantity)
        return statistics.stdev(values) if len(values) > 1 else None

    def is_no_better_than_baseline(self, quantity: str) -> bool:
        """Return whether `quantity` is a test score that does not beat the majority class."""
        # The baseline uses the current splits and classes, which a stale cell may not share.
        if quantity not in METRICS or self.is_stale:
            return False
        return not self.baseline.is_outperformed_by(self._get_defined_records(quantity), quantity)

    def _get_defined_records(self, quantity: str) -> list[Record]:
        return [record for record in self.ok_records if get_quantity(record, quantity) is not None]

    def _get_complete_values(self, quantity: str) -> list[float]:
        values = self.get_values(quantity) if self.is_complete else []
        return values if is_score(quantity) or len(values) == len(self.ok_records) else []


def get_comparable_means(cells: Iterable[CellSummary | None], quantity: str) -> dict[str, float]:
    """Return, by model, the means of one table row that cover the same folds.

    A score that is undefined on a fold for every model does not matter. One that is undefined for
    some models only, as precision can be, would bias their means, so those models are excluded.
    """
    entries = [
        (cell.model, mean, cell.get_defined_folds(quantity))
        for cell in cells
        if cell and (mean := cell.mean(quantity)) is not None
    ]
    all_folds = {*folds for _, _, folds in entries}
    return {model: mean for model, mean, folds in entries if folds == all_folds}


def summarize_cells(run: Run) -> dict[CellKey, CellSummary]:
    """Summarize the cells in `run.expected`, ordered by dataset, model and protocol as in `run`."""
    records: dict[CellKey, list[Record]] = defaultdict(list)
    for record in sorted(run.records, key=lambda record: (record.repeat, record.fold)):
        records[record.cell].append(record)
    cells = {}
    for dataset in run.datasets:
        baseline = MajorityBaseline(run, dataset)
        for model in run.models:
            for protocol in run.protocols:
                key = dataset.label, model.label, protocol
                if n_folds := run.expected.get(key):
                    folds, stale = tuple(records[key]), key in run.out_of_date
                    cells[key] = CellSummary(*key, n_folds, folds, baseline, stale, model.external)
    return cells


#: These count one type of error, so a constant prediction can score perfectly. They are compared
#: with the baseline by balanced accuracy, which counts both types.
ONE_SIDED_METRICS = ("sensitivity", "specificity", "precision")


class MajorityBaseline:
    """The majority class of one dataset, scored on the same test rows as the models."""

    def __init__(self, run: Run, dataset: DatasetInfo) -> None:
        self._run = run
        self._classes = dataset.class_info
        self._majority_class = int(np.argmax(list(dataset.classes.values())))
        self._fold_scores: dict[tuple[str, int, int], dict[str, float]] = {}

    def is_outperformed_by(self, records: Sequence[Record], metric: str) -> bool:
        """Return whether the mean score of `records` beats the baseline on the same folds."""
        metric = "balanced_accuracy" if metric in ONE_SIDED_METRICS else metric
        gains = [self._score_model(r, metric) - self._score_baseline(r)[metric] for r in records]
        defined_gains = [gain for gain in gains if not math.isnan(gain)]
        return not defined_gains or METRICS[metric].sign * fmean(defined_gains) > TIE_TOLERANCE

    def _score_model(self, record: Record, metric: str) -> float:
        if metric in record.metrics:
            return record.metrics[metric]
        arrays = self._run.arrays(record)
        y, y_pred = arrays["labels"], arrays["predictions"]
        return compute_metrics([metric], y, y_pred, None, self._classes)[metric]

    def _score_baseline(self, record: Record) -> dict[str, float]:
        # All models share the folds, so the labels of each fold are read once.
        key = record.protocol, record.repeat, record.fold
        if key not in self._fold_scores:
            y, n_classes = self._run.arrays(record)["labels"], self._classes.n_classes
            y_pred = np.full(len(y), self._majority_class)
            decisions = np.zeros(len(y) if n_classes == 2 else (len(y), n_classes))
            metrics = [*self._run.metrics, "balanced_accuracy"]
            self._fold_scores[key] = compute_metrics(metrics, y, y_pred, decisions, self._classes)
        return self._fold_scores[key]
