"""Checks for problems that affect the interpretation of a run's results."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from lssvm_bench.experiment.protocols.registry import PROTOCOLS
from lssvm_bench.experiment.record import Record
from lssvm_bench.experiment.store.run import Run
from lssvm_bench.formatting import format_list
from lssvm_bench.metrics import METRICS
from lssvm_bench.report.cells import format_quantity
from lssvm_bench.report.search_scores import compute_score_profile, select_compatible_searches
from lssvm_bench.report.statistics.significance import TIE_TOLERANCE
from lssvm_bench.report.summary import CellSummary
from lssvm_bench.report.view import RunView

#: A grid boundary is reported only if its score exceeds that of all other values by this much.
_MIN_BOUNDARY_GAIN = 0.002
#: The number of cases in a one-line summary. report.html lists all of them.
_MAX_SUMMARY_CASES = 3

#: Pairs of severity and description.
type _Cases = Iterator[tuple[float, str]]


@dataclass(frozen=True)
class Finding:
    """One type of problem and its occurrences, the most severe first."""

    headline: str
    cases: list[str]

    def format_summary(self, location: str) -> str:
        """Return one line that ends with "and N more `location`" if it omits cases."""
        n_omitted = len(self.cases) - _MAX_SUMMARY_CASES
        suffix = f"; and {n_omitted} more {location}" if n_omitted > 0 else ""
        return f"{self.headline}: {'; '.join(self.cases[:_MAX_SUMMARY_CASES])}{suffix}."


def summarize_findings(run: Run) -> list[str]:
    """Return one short line per finding, regardless of the size of the run."""
    return [finding.format_summary("in report.html") for finding in collect_findings(RunView(run))]


def collect_findings(view: RunView) -> list[Finding]:
    """Run every check, the most serious first. Stale cells appear only in the first finding."""
    stale_cases = list(_find_cells(view, lambda cell: cell.is_stale))
    view = RunView(view.run.current()) if stale_cases else view
    metric = view.run.metrics[0]
    contention_cases = _find_folds(view, lambda record: record.crowded)
    checks = [
        ("Results are out of date (code, settings or data changed) until rerun", stale_cases),
        (
            f"{view.get_metric_title(metric)} is no better than the majority-class baseline",
            _find_cells(view, lambda cell: cell.is_no_better_than_baseline(metric)),
        ),
        (
            "A model predicted only one class",
            _find_folds(view, lambda r: r.n_predicted_classes == 1 and r.n_test != 1),
        ),
        ("Folds with an undefined score are excluded from its mean", _find_undefined_scores(view)),
        ("Test rows duplicate training rows, which can inflate scores", _find_duplicates(view)),
        ("A solver did not converge", _find_folds(view, lambda record: not record.converged)),
        ("Some candidates failed and were excluded from selection", _find_failed_candidates(view)),
        (
            "Most folds selected a value at the grid boundary, so a wider grid may score higher",
            _find_grid_boundaries(view),
        ),
        *filter(None, (_measure_optimism(view, protocol) for protocol in view.run.protocols)),
        ("Times are overestimated because of CPU contention", contention_cases),
        ("A search could not use its fast path, which affects only its time", _find_refits(view)),
    ]
    return [
        Finding(headline, [text for _, text in ranked])
        for headline, cases in checks
        if (ranked := sorted(cases, key=lambda case: -case[0]))
    ]


def _describe_cell(view: RunView, cell: CellSummary, n_folds: int = 0) -> str:
    protocol = f" under {cell.protocol}" if len(view.run.protocols) > 1 else ""
    folds = f" ({n_folds} of {len(cell.ok_records)} folds)" if n_folds else ""
    return f"{view.get_model_title(cell.model)} on {cell.dataset}{protocol}{folds}"


def _find_cells(view: RunView, predicate: Callable[[CellSummary], bool]) -> _Cases:
    return ((0, _describe_cell(view, cell)) for cell in view.cells.values() if predicate(cell))


def _find_folds(view: RunView, predicate: Callable[[Record], bool]) -> _Cases:
    for cell in view.cells.values():
        if n_folds := sum(map(predicate, cell.ok_records)):
            yield n_folds / len(cell.ok_records), _describe_cell(view, cell, n_folds)


def _find_undefined_scores(view: RunView) -> _Cases:
    for cell in view.cells.values():
        for metric in view.run.metrics:
            if n_folds := cell.count_undefined(metric):
                text = f"{METRICS[metric].title} of {_describe_cell(view, cell, n_folds)}"
                yield n_folds / len(cell.ok_records), text


def _find_refits(view: RunView) -> _Cases:
    for cell in view.cells.values():
        if cell.fast_path_note:
            yield 0, f"{_describe_cell(view, cell)} ({cell.fast_path_note.rstrip('.')})"


def _find_failed_candidates(view: RunView) -> _Cases:
    for cell in view.cells.values():
        if n_failed := sum(record.n_failed_candidates for record in cell.ok_records):
            n_total = sum(record.n_candidates for record in cell.ok_records)
            counts = f"{n_failed:,} of {n_total:,} over all folds"
            yield n_failed / n_total, f"{_describe_cell(view, cell)} ({counts})"


def _iter_boundary_selections(record: Record) -> Iterator[tuple[str, str]]:
    """Yield (name, "smallest" or "largest") for each selection at an end that can be extended."""
    for name, values in record.grid.items():
        # Non-numeric values, such as "scale", have no order, and two values are both boundaries.
        if any(type(value) not in (int, float) for value in values) or len(set(values)) < 3:
            continue
        selected, base_name = record.params.get(name), name.rpartition("__")[2]
        is_count = base_name.startswith(("n_", "min_", "max_")) or base_name == "degree"
        is_lower_limit = selected == 0 or (is_count and selected == 1)
        if selected in (min(values), max(values)) and not is_lower_limit:
            yield name, "smallest" if selected == min(values) else "largest"


def _compute_boundary_gain(run: Run, cell: CellSummary, name: str, end: str) -> float:
    """Return the mean validation score at `end` minus the best at any other value of `name`."""
    records = select_compatible_searches(run, [r for r in cell.ok_records if name in r.grid])
    scores, values = compute_score_profile(run, records, [name]), np.array(records[0].grid[name])
    is_end = values == (values.min() if end == "smallest" else values.max())
    return np.fmax.reduce(scores[is_end]) - np.fmax.reduce(scores[~is_end])


def _find_grid_boundaries(view: RunView) -> _Cases:
    datasets: dict[str, dict[str, None]] = defaultdict(dict)
    for cell in view.cells.values():
        counts = Counter(*_iter_boundary_selections(record) for record in cell.ok_records)
        for (name, end), count in counts.items():
            if 2 * count <= len(cell.ok_records):
                continue
            if _compute_boundary_gain(view.run, cell, name, end) > _MIN_BOUNDARY_GAIN:
                selection = f"the {end} {name} of {view.get_model_title(cell.model)}"
                datasets[selection][cell.dataset] = None
    for selection, labels in datasets.items():
        yield len(labels), f"{selection} on {format_list(labels, _MAX_SUMMARY_CASES)}"


def _find_duplicates(view: RunView) -> _Cases:
    """Count duplicate test rows on the datasets whose splits do not keep duplicates together.

    Those have `groups: none`, a predefined test set, or groups and predefined splits. On other
    datasets, equal rows in different folds occur by chance.
    """
    entries = (*run.config["datasets"] for run in view.run.parts or [view.run])
    ungrouped = {e["label"] for e in entries if str(e.get("groups", "")).casefold() == "none"}
    ungrouped |= {
        d.label for d in view.run.datasets if d.n_own_test or (d.grouping and d.n_given_splits)
    }
    # All models share the splits, so use the cell with the most test rows of each dataset.
    counts: dict[str, tuple[int, int]] = defaultdict(lambda: (0, 0))
    for cell in view.cells.values():
        if cell.dataset in ungrouped and not PROTOCOLS[cell.protocol].scores_training_rows:
            n_test = sum(record.n_test or 0 for record in cell.ok_records)
            n_duplicates = sum(record.n_duplicate_test_rows for record in cell.ok_records)
            counts[cell.dataset] = max(counts[cell.dataset], (n_test, n_duplicates))
    for dataset, (n_test, n_duplicates) in counts.items():
        if n_duplicates:
            fraction = n_duplicates / n_test
            yield fraction, f"{dataset} ({n_duplicates:,} of {n_test:,}, {fraction:.1%})"


def _measure_optimism(view: RunView, protocol: str) -> tuple[str, _Cases] | None:
    """Compare tuned cells under `protocol` with its unbiased counterpart, if both were run."""
    metric, counterpart = view.run.metrics[0], PROTOCOLS[protocol].unbiased_counterpart
    gains = []
    for cell in view.cells.values():
        unbiased = view.cells.get((cell.dataset, cell.model, counterpart or ""))
        if cell.protocol == protocol and unbiased and any(r.grid for r in cell.ok_records):
            score, unbiased_score = cell.mean(metric), unbiased.mean(metric)
            if score is not None and unbiased_score is not None:
                gain = METRICS[metric].sign * (score - unbiased_score)
                name = f"{view.get_model_title(cell.model)} on {cell.dataset}"
                gains.append((gain, f"{name} ({format_quantity(metric, gain)})"))
    if not gains:
        return None
    mean_gain = fmean(gain for gain, _ in gains)
    size = format_quantity(metric, abs(mean_gain))
    unit = " percentage points" if METRICS[metric].percent else ""
    difference = f"{size}{unit} {'worse' if mean_gain < 0 else 'better'}"
    if size == format_quantity(metric, 0):
        difference = "no better"
    headline = (
        f"{view.get_metric_title(metric)} is on average {difference} under {protocol} than under "
        f"{counterpart}. Largest gains"
    )
    return headline, (case for case in gains if case[0] > TIE_TOLERANCE)
