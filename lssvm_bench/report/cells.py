"""Conversion of cell summaries to table cells: precision, footnote marks and bold type."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from statistics import fmean, stdev

from lssvm_bench.experiment.record import Record
from lssvm_bench.metrics import METRICS
from lssvm_bench.report import table
from lssvm_bench.report.summary import (
    MIN_RELIABLE_SECONDS,
    CellSummary,
    get_comparable_means,
    is_score,
)
from lssvm_bench.report.table import Cell, Mark, MeanStd, Number

#: Shown where the config has no such cell or the quantity does not apply to the model.
MISSING_CELL = Cell("–")

_QUANTITY_TITLES = {
    "fit_seconds": "Training time (s)",
    "predict_seconds": "Prediction time (s)",
    "n_support": "Retained rows",
    "reduction": "Reduction ratio (%)",
    "n_classes": "Classes",
    "n_features": "Features",
    "n_train": "Training rows",
    "n_test": "Test rows",
}


def get_unit_suffix(metric: str) -> str:
    return " (%)" if METRICS[metric].percent else ""


def get_quantity_title(quantity: str) -> str:
    """Return the title and unit. `RunView.get_heading` also names the positive class."""
    if quantity in METRICS:
        return METRICS[quantity].title + get_unit_suffix(quantity)
    return _QUANTITY_TITLES[quantity]


def make_number(quantity: str, value: float) -> Number:
    """Convert `value` to the unit and precision that tables use for `quantity`."""
    if metric := METRICS.get(quantity.removeprefix("train_")):
        scale, format_spec = (100, "z.2f") if metric.percent else (1, "z.4f")
    elif quantity.endswith("_seconds"):
        # Three significant digits in fixed-point notation.
        decimals = max(0, 2 - math.floor(math.log10(float(f"{value:.3g}")))) if value > 0 else 0
        scale, format_spec = 1, f",.{decimals}f"
    elif quantity in ("reduction", "share_kept"):
        scale, format_spec = 100, "z.1f"
    else:
        scale, format_spec = 1, ".2f" if quantity == "rank" else ",.0f"
    return Number.from_value(scale * value, format_spec)


def format_quantity(quantity: str, value: float) -> str:
    return make_number(quantity, value).text


def make_mean_cell(summary: CellSummary | None, quantity: str) -> Cell:
    """Return the mean over the folds, with the standard deviation if `quantity` is a score."""
    if summary is None:
        return MISSING_CELL
    if not summary.ok_records:
        return Cell(summary.status)
    values, n_folds = summary.get_values(quantity), summary.n_expected_folds
    if not values:
        return Cell("undefined") if quantity in METRICS else MISSING_CELL
    mean = make_number(quantity, fmean(values))
    has_std = is_score(quantity) and len(summary.ok_records) >= n_folds and len(values) > 1
    return Cell(
        MeanStd(mean, make_number(quantity, stdev(values))) if has_std else mean,
        marks=_select_marks(summary, quantity, len(values)),
        detail=f"{len(values)} of {n_folds} folds" if len(values) < n_folds else "",
    )


def _select_marks(summary: CellSummary, quantity: str, n_values: int) -> tuple[Mark, ...]:
    is_metric, is_time = is_score(quantity), quantity.endswith("_seconds")
    n_ok_folds = len(summary.ok_records)
    conditions = {
        table.STALE: summary.is_stale,
        table.INCOMPLETE: (n_ok_folds if is_metric else n_values) < summary.n_expected_folds,
        table.UNDEFINED: is_metric and n_values < n_ok_folds,
        table.NO_BETTER_THAN_BASELINE: summary.is_no_better_than_baseline(quantity),
        table.OPTIMISTIC: is_metric and summary.is_optimistic,
        table.UNTUNED: is_metric and summary.is_untuned,
        table.SUBSAMPLED: (is_metric or is_time) and summary.is_subsampled,
        table.CENTER_SUBSET: (is_metric or is_time) and summary.has_center_subset,
        table.NOT_CONVERGED: (is_metric or is_time) and not summary.converged,
        table.CPU_CONTENTION: is_time and summary.has_cpu_contention,
    }
    return tuple(mark for mark, applies in conditions.items() if applies)


def make_result_cell(summary: CellSummary | None, quantity: str) -> Cell:
    """Like `make_mean_cell`, but a time also shows the number of centers or retained rows."""
    cell = make_mean_cell(summary, quantity)
    if summary is None or not quantity.endswith("_seconds"):
        return cell
    model_size = ""
    if center_counts := summary.get_values("n_centers"):
        model_size = f"{fmean(center_counts):,.0f} centers"
    elif any(summary.get_values("reduction")):
        model_size = f"{fmean(summary.get_values('n_support')):,.0f} retained"
    return replace(cell, detail=", ".join(filter(None, [cell.detail, model_size])))


def make_size_cell(summaries: Sequence[CellSummary | None], quantity: str) -> Cell:
    """Return a size that the models of one table row share, such as `n_train`."""
    available = [summary for summary in summaries if summary and summary.ok_records]
    current = [summary for summary in available if not summary.is_stale]
    sizes = [*summary.get_values(quantity) for summary in current or available]
    return Cell(make_number(quantity, fmean(sizes))) if sizes else MISSING_CELL


def format_comparison_row(summaries: Sequence[CellSummary | None], quantity: str) -> list[Cell]:
    """Return one score or time cell per summary, with the best comparable mean in bold."""
    cells = [make_result_cell(summary, quantity) for summary in summaries]
    means = get_comparable_means(summaries, quantity)
    compared = [summary for summary in summaries if summary and summary.model in means]
    if quantity.endswith("_seconds") and not _has_comparable_times(compared, quantity):
        return cells
    excluded = [s.model for s in compared if s.is_no_better_than_baseline(quantity)]
    best_models = find_best_models(means, quantity, excluded)
    return [
        replace(cell, bold=summary is not None and summary.model in best_models)
        for cell, summary in zip(cells, summaries, strict=True)
    ]


def find_best_models(
    means: Mapping[str, float], quantity: str, excluded: Collection[str]
) -> set[str]:
    """Return the models outside `excluded` whose mean is best at the displayed precision."""
    eligible = {model: mean for model, mean in means.items() if model not in excluded}
    if len(means) < 2 or not eligible:
        return set()
    maximize = is_score(quantity) and METRICS[quantity.removeprefix("train_")].greater_is_better
    best_text = format_quantity(quantity, (max if maximize else min)(eligible.values()))
    return {m for m, mean in eligible.items() if format_quantity(quantity, mean) == best_text}


def get_reliable_time(summary: CellSummary, quantity: str = "fit_seconds") -> float | None:
    """Return the mean time; None if below `MIN_RELIABLE_SECONDS` or under CPU contention."""
    seconds = summary.mean(quantity)
    is_too_short = seconds is None or seconds < MIN_RELIABLE_SECONDS
    return None if is_too_short or summary.has_cpu_contention else seconds


def _has_comparable_times(summaries: Sequence[CellSummary], quantity: str) -> bool:
    """Require one machine and only reliable times, since an unreliable one may be the shortest."""
    machines = {describe_machine(record) for s in summaries for record in s.ok_records}
    return len(machines) == 1 and all(get_reliable_time(s, quantity) for s in summaries)


def describe_machine(record: Record) -> str:
    machine = record.machine
    details = [f"{key}: {machine[key]}" for key in ("cores", "system", "threads") if key in machine]
    return f"{machine.get('cpu', 'an unknown CPU')} ({', '.join(details)})"
