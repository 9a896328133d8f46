"""Cells, footer rows and notes shared by the tables that show ranks or tests."""

from collections.abc import Collection, Iterator, Mapping

from lssvm_bench.report.cells import MISSING_CELL, find_best_models, make_number
from lssvm_bench.report.statistics import significance
from lssvm_bench.report.statistics.ranking import (
    MIN_WILCOXON_DATASETS,
    ScoreMatrix,
    collect_scores,
    get_control_model,
    select_ranking_scores,
)
from lssvm_bench.report.statistics.significance import ALPHA, PairedTestResult
from lssvm_bench.report.table import Cell, Mark, Number
from lssvm_bench.report.tables.notes import format_list_note
from lssvm_bench.report.view import RunView, get_protocol_marks

SIGNIFICANT = Mark("*", "significant", f"Significant at the {ALPHA:g} level.")


def make_p_value_cell(p_value: float, mark_significance: bool = False) -> Cell:
    number = Number(p_value, "< 0.0001" if p_value < 1e-4 else f"{p_value:.4f}")
    return Cell(number, marks=(SIGNIFICANT,) if mark_significance and p_value < ALPHA else ())


def make_test_cells[K](family: Mapping[K, PairedTestResult], digits: int) -> dict[K, list[Cell]]:
    """Return the statistic, p-value and Holm-adjusted p-value of each test in `family`."""
    adjusted = significance.apply_holm_correction([test.p_value for test in family.values()])
    return {
        key: [
            Cell(Number.from_value(test.statistic, f"z.{digits}f")),
            make_p_value_cell(test.p_value),
            make_p_value_cell(adjusted_p_value, mark_significance=True),
        ]
        for (key, test), adjusted_p_value in zip(family.items(), adjusted, strict=True)
    }


def make_wilcoxon_cells[K](pairs: Mapping[K, ScoreMatrix]) -> dict[K, list[Cell]]:
    """Test, as one family, the pairs of models that share enough datasets."""
    family = {
        key: significance.run_wilcoxon_test(*pair.scores.T)
        for key, pair in pairs.items()
        if pair.n_datasets >= MIN_WILCOXON_DATASETS
    }
    return make_test_cells(family, digits=1)


def make_win_tie_loss_cell(pair: ScoreMatrix) -> Cell:
    """Count the wins, ties and losses of the first model of `pair` against the second."""
    first, second = pair.scores.T
    counts = significance.count_wins_ties_losses(first, second, pair.greater_is_better)
    return Cell(" / ".join(map(str, counts))) if pair.n_datasets else MISSING_CELL


def make_aggregate_cells(
    view: RunView, metric: str, protocol: str, matrix: ScoreMatrix, use_ranks: bool
) -> list[Cell]:
    """Return the average rank or mean score of each of `view.models`, with the best in bold.

    A model that outperforms the majority-class baseline on no dataset is never bold.
    """
    quantity = "rank" if use_ranks else metric
    values = matrix.average_ranks if use_ranks else matrix.scores.mean(axis=0)
    means = dict(zip(matrix.models, values, strict=True))
    summaries = {m: [view.cells[d, m, protocol] for d in matrix.labels] for m in means}
    excluded = [m for m in means if all(s.is_no_better_than_baseline(metric) for s in summaries[m])]
    best_models, marks = find_best_models(means, quantity, excluded), get_protocol_marks(protocol)
    cells = {m: Cell(make_number(quantity, means[m]), m in best_models, marks) for m in means}
    return [cells.get(model.label, MISSING_CELL) for model in view.models]


def make_footer_rows(
    view: RunView, metric: str, protocol: str, datasets: Collection[str] | None = None
) -> tuple[dict[str, list[Cell]], list[str]]:
    """Return the rows of mean scores and average ranks by row title, and their notes.

    Both rows use the same datasets for all models, and require at least 2 datasets.
    """
    ranked = select_ranking_scores(view, metric, protocol, datasets)
    labels = [model.label for model in view.models]
    matrix = ranked or collect_scores(view, metric, protocol, labels, datasets)
    if matrix.n_datasets < 2:
        return {}, []
    rows = {"Mean": make_aggregate_cells(view, metric, protocol, matrix, use_ranks=False)}
    if ranked:
        rows["Average rank"] = make_aggregate_cells(view, metric, protocol, matrix, use_ranks=True)
    return rows, list(iter_exclusion_notes(view, protocol, matrix, datasets))


def iter_exclusion_notes(
    view: RunView, protocol: str, matrix: ScoreMatrix, datasets: Collection[str] | None = None
) -> Iterator[str]:
    """Report the datasets that `matrix` pools, and the models and datasets that it excludes."""
    included = set(matrix.labels)
    cells = [(d, m) for d, m, p in view.cells if p == protocol and d in (datasets or view.datasets)]
    excluded = [view.get_model_title(model) for _, model in cells if model not in matrix.models]
    excluded += [dataset for dataset, _ in cells if dataset not in included]
    scope = f" under {protocol}" if len(view.run.protocols) > 1 else ""
    yield from iter_pooling_notes(matrix)
    yield from format_list_note(
        f"Excluded from means and ranks{scope} for lack of comparable results: {{}}.", excluded
    )


def iter_pooling_notes(*matrices: ScoreMatrix) -> Iterator[str]:
    if any(matrix.is_pooled for matrix in matrices):
        yield (
            "Variants of the same data, such as the noise levels of one dataset, are not "
            "independent; they are averaged and counted as one dataset."
        )


def iter_dependence_notes(view: RunView) -> Iterator[str]:
    """Warn about related datasets, such as sizes of one generator or subsets of one dataset."""
    sources = {d.digest: d.name or d.digest for d in view.run.datasets}.values()
    if len(set(sources)) < len(sources):
        yield (
            "Some datasets share a source. The test assumes independence, "
            "so the p-values are underestimated."
        )


def iter_control_hints(view: RunView) -> Iterator[str]:
    control, requested = get_control_model(view), view.options.get("control")
    if requested != control:
        absence = f"{requested} is not in this report"
        hint = absence if requested else "set report.control to change it"
        yield f"The control is the first model, {view.get_model_title(control)}; {hint}."


def make_name_and_title(
    view: RunView, name: str, title: str, metric: str, protocol: str
) -> tuple[str, str]:
    """Qualify a table's name and title with the metric, and the protocol if there are several."""
    name, title = f"{name}-{metric}", f"{title}: {view.get_metric_title(metric)}"
    if len(view.run.protocols) > 1:
        return f"{name}-{protocol}", f"{title}, {protocol}"
    return name, title
