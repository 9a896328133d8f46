"""Tables of effect sizes across datasets: differences between models and between protocols."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from statistics import fmean

import numpy as np

from lssvm_bench.experiment.protocols.cross_validation import FixedTuning
from lssvm_bench.experiment.protocols.registry import PROTOCOLS
from lssvm_bench.metrics import METRICS
from lssvm_bench.report.cells import MISSING_CELL, make_number
from lssvm_bench.report.statistics import components, significance
from lssvm_bench.report.statistics.ranking import (
    MIN_WILCOXON_DATASETS,
    ScoreMatrix,
    collect_scores,
    get_control_model,
    select_ranking_scores,
)
from lssvm_bench.report.table import OPTIMISTIC, Cell, Interval, Number, RowSpec, Table
from lssvm_bench.report.view import RunView, get_protocol_marks

EFFECT_COLUMNS = ("Mean difference", "95% interval", "Wins / ties / losses", "p")
EFFECT_NOTE = (
    "Intervals are Student t confidence intervals for the mean over datasets, not adjusted for "
    "multiple comparisons. The p-values are from the two-sided Wilcoxon signed-rank test."
)


def _make_signed_number(metric: str, difference: float) -> Number:
    """Add a plus sign to a positive difference unless it is displayed as zero."""
    number = make_number(metric, difference)
    is_positive = difference > 0 and number.text != make_number(metric, 0).text
    return replace(number, text=f"+{number.text}") if is_positive else number


def _format_unit_clause(metric: str) -> str:
    return ", in percentage points" if METRICS[metric].percent else ""


def _make_effect_rows(metric: str, pairs: Sequence[ScoreMatrix]) -> list[list[Cell]]:
    """Return `EFFECT_COLUMNS` and the Holm-adjusted p-value for each pair, first minus second."""
    tests = components.make_wilcoxon_cells(dict(enumerate(pairs)))
    rows = []
    for index, pair in enumerate(pairs):
        differences = np.subtract(*pair.scores.T)
        mean = interval = MISSING_CELL
        if pair.n_datasets:
            mean = Cell(_make_signed_number(metric, differences.mean()))
        if pair.n_datasets > 1:
            bounds = significance.compute_confidence_interval(differences)
            interval = Cell(Interval(*(_make_signed_number(metric, bound) for bound in bounds)))
        _, *p_values = tests.get(index, [MISSING_CELL] * 3)
        rows.append([mean, interval, components.make_win_tie_loss_cell(pair), *p_values])
    return rows


def make_effect_cells(metric: str, pair: ScoreMatrix) -> list[Cell]:
    """Return `EFFECT_COLUMNS` for a single comparison, which has no Holm correction."""
    return _make_effect_rows(metric, [pair])[0][:-1]


def build_effect_tables(view: RunView) -> list[Table]:
    """Compare every model with the control."""
    control = get_control_model(view)
    family = [(model.label, control) for model in view.models if model.label != control]
    if not family:
        return [Table("effects", "Differences", hints=["This table requires at least 2 models."])]
    title = f"Differences from {view.get_model_title(control)}"
    return [
        replace(table, hints=(*table.hints, *components.iter_control_hints(view)))
        for table in _iter_family_tables(view, "effects", title, family)
    ]


def build_planned_comparison_tables(view: RunView) -> list[Table]:
    """Compare the pairs of models in each family of `report.comparisons`."""
    return [
        *_iter_family_tables(view, f"compare-{name}", f"Planned comparisons, {name}", family)
        for name, family in view.options.get("comparisons", {}).items()
    ]


def _iter_family_tables(
    view: RunView, name: str, title: str, family: Sequence[Sequence[str]]
) -> Iterator[Table]:
    labels = {model.label for model in view.models}
    planned = list(dict.fromkeys(map(tuple, family)))
    available = [pair for pair in planned if labels.issuperset(pair)]
    if not available:
        return
    for metric, protocol in product(view.run.metrics, view.run.protocols):
        pairs = [collect_scores(view, metric, protocol, pair) for pair in available]
        rows: list[RowSpec] = []
        for pair, cells in zip(pairs, _make_effect_rows(metric, pairs), strict=True):
            first, second = map(view.get_model_title, pair.models)
            first_cell = Cell(first, marks=get_protocol_marks(protocol))
            rows.append([first_cell, second, Number.from_value(pair.n_datasets, "d"), *cells])
        notes = [
            "Differences are the score of the first model minus that of the second"
            f"{_format_unit_clause(metric)}.",
            f"{EFFECT_NOTE} The Holm correction is applied over the rows of this table.",
            *components.iter_pooling_notes(*pairs),
            *components.iter_dependence_notes(view),
        ]
        if len(available) < len(planned):
            notes.append(f"Only {len(available)} of the {len(planned)} planned pairs are shown.")
        hints = []
        if any(pair.n_datasets < MIN_WILCOXON_DATASETS for pair in pairs):
            hints.append(f"The Wilcoxon test requires at least {MIN_WILCOXON_DATASETS} datasets.")
        columns = ["Model", "Against", "Datasets", *EFFECT_COLUMNS, "Holm p"]
        name_and_title = components.make_name_and_title(view, name, title, metric, protocol)
        yield Table(*name_and_title, columns, rows, notes, key_column_count=2, hints=hints)


def build_optimism_tables(view: RunView) -> list[Table]:
    """Estimate the bias of each optimistic protocol whose unbiased counterpart is in the run."""
    tables = [
        table
        for protocol in view.run.protocols
        if (counterpart := PROTOCOLS[protocol].unbiased_counterpart) in view.run.protocols
        and (table := _build_optimism_table(view, protocol, counterpart))
    ]
    hint = (
        "This table requires the nested protocol together with best-of-grid or fixed-tuning, "
        "and at least 2 models with results on at least 2 datasets."
    )
    return tables or [Table("optimism", "Optimistic bias", hints=[hint])]


def _build_optimism_table(view: RunView, protocol: str, unbiased_protocol: str) -> Table | None:
    metric = view.run.metrics[0]
    # A predefined test set is disjoint from the tuning split, so fixed tuning is unbiased there.
    is_fixed_tuning = protocol == FixedTuning.name
    datasets = [d.label for d in view.run.datasets if not (is_fixed_tuning and d.n_own_test)]
    ranked = select_ranking_scores(view, metric, unbiased_protocol, datasets) if datasets else None
    if ranked is None:
        return None
    biased = collect_scores(view, metric, protocol, ranked.models, ranked.labels)
    if biased.n_datasets < 2:
        return None
    unbiased = collect_scores(view, metric, unbiased_protocol, ranked.models, biased.labels)

    def make_pair(biased_scores: np.ndarray, unbiased_scores: np.ndarray) -> ScoreMatrix:
        return replace(unbiased, scores=np.column_stack([biased_scores, unbiased_scores]))

    def make_mean_cells(pair: ScoreMatrix) -> list[Cell]:
        biased_mean, unbiased_mean = (make_number(metric, m) for m in pair.scores.mean(axis=0))
        return [Cell(unbiased_mean), Cell(biased_mean, marks=(OPTIMISTIC,))]

    grid_sizes = []
    for model in ranked.models:
        records = (*view.cells[d, model, protocol].ok_records for d in unbiased.datasets)
        # An untuned model counts as one candidate.
        grid_sizes.append(fmean(max(record.n_candidates, 1) for record in records))
    order = np.argsort(grid_sizes, kind="stable")
    pairs = [make_pair(biased.scores[:, j], unbiased.scores[:, j]) for j in order]
    rows: list[RowSpec] = []
    for j, pair, cells in zip(order, pairs, _make_effect_rows(metric, pairs), strict=True):
        model_title = view.get_model_title(ranked.models[j])
        rows.append([model_title, Number.from_value(grid_sizes[j]), *make_mean_cells(pair), *cells])
    overall = make_pair(biased.scores.mean(axis=1), unbiased.scores.mean(axis=1))
    cells = [*make_mean_cells(overall), *make_effect_cells(metric, overall)]
    footer: list[RowSpec] = [["Mean over models", MISSING_CELL, *cells, MISSING_CELL]]
    notes = [
        f"Differences are the score under {protocol} minus that under {unbiased_protocol}"
        f"{_format_unit_clause(metric)}, over {unbiased.n_datasets} datasets.",
        f"{EFFECT_NOTE} The Holm correction is applied over the models.",
    ]
    if np.ptp(grid_sizes) > 0:
        slopes = np.polyfit(np.log2(grid_sizes), (biased.scores - unbiased.scores).T, 1)[0]
        cells = make_effect_cells(metric, make_pair(slopes, np.zeros(len(slopes))))
        footer.append(["Per doubling of grid size", *[MISSING_CELL] * 3, *cells, MISSING_CELL])
        notes.append(
            "The last row is the slope of the difference against log2 of the number of candidates, "
            "fitted across models separately on each dataset. Grid size is confounded with other "
            "differences between the models."
        )
    if n_excluded := len(view.datasets) - len(datasets):
        notes.append(
            f"Datasets excluded because their test set is not used in tuning: {n_excluded}."
        )
    notes += components.iter_exclusion_notes(view, protocol, unbiased, datasets)
    notes += components.iter_dependence_notes(view)
    columns = ["Model", "Candidates", unbiased_protocol, protocol, *EFFECT_COLUMNS, "Holm p"]
    title = f"{view.get_heading(metric)} under the {protocol} and {unbiased_protocol} protocols"
    return Table(f"optimism-{protocol}", title, columns, rows, notes, footer)
