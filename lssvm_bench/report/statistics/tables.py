"""Tables of ranks and significance tests, across datasets and within each dataset."""

import math
from collections.abc import Iterator
from itertools import permutations, product
from statistics import fmean

from lssvm_bench.experiment.protocols.registry import PROTOCOLS
from lssvm_bench.report.cells import MISSING_CELL, make_number
from lssvm_bench.report.statistics import components
from lssvm_bench.report.statistics.ranking import (
    MIN_FRIEDMAN_DATASETS,
    MIN_FRIEDMAN_MODELS,
    MIN_WILCOXON_DATASETS,
    ScoreMatrix,
    collect_scores,
    get_control_model,
    select_ranking_scores,
)
from lssvm_bench.report.statistics.significance import ALPHA, run_corrected_t_test
from lssvm_bench.report.summary import get_comparable_means
from lssvm_bench.report.table import Cell, Column, ColumnSpecs, Number, RowSpec, Table
from lssvm_bench.report.view import ResultRow, RunView, get_protocol_marks

#: The usual rule of thumb for the chi-squared and F approximations.
_MIN_DATASETS_FOR_APPROXIMATION = 10

_WIN_DEFINITION = (
    "A win is a better mean score, regardless of significance, on a dataset where both models "
    "have a result."
)


def build_statistics_tables(view: RunView) -> list[Table]:
    """Build the tests that the run supports, and a hint for each unsupported test."""
    if len(view.models) < 2:
        hint = "Significance tests require at least 2 models."
        return [Table("statistics", "Statistics", hints=[hint])]
    matrices = _select_score_matrices(view)
    return [
        *(_build_rank_table(view, *key, matrix) for key, matrix in matrices.items()),
        *(_build_pairwise_table(view, *key) for key in matrices),
        _build_friedman_table(view, matrices),
        *(_build_t_test_table(view, metric) for metric in view.run.metrics),
    ]


def list_reported_tests(view: RunView) -> set[str]:
    """Return which of `friedman`, `wilcoxon` and `t-test` appear in the tables."""
    matrices = _select_score_matrices(view)
    pairs = (*_collect_control_pairs(view, *key).values() for key in matrices)
    is_reported = {
        "friedman": any(matrix.friedman for matrix in matrices.values()),
        "wilcoxon": any(pair.n_datasets >= MIN_WILCOXON_DATASETS for pair in pairs),
        "t-test": any(any(_iter_fold_scores(view, metric)) for metric in view.run.metrics),
    }
    return {test for test in is_reported if is_reported[test]}


def _select_score_matrices(view: RunView) -> dict[tuple[str, str], ScoreMatrix]:
    """Return the scores that can be ranked, by metric and protocol."""
    keys = product(view.run.metrics, view.run.protocols)
    return {key: matrix for key in keys if (matrix := select_ranking_scores(view, *key))}


def _collect_control_pairs(view: RunView, metric: str, protocol: str) -> dict[str, ScoreMatrix]:
    control = get_control_model(view)
    labels = [model.label for model in view.models if model.label != control]
    return {label: collect_scores(view, metric, protocol, [label, control]) for label in labels}


def _build_rank_table(view: RunView, metric: str, protocol: str, matrix: ScoreMatrix) -> Table:
    """Tabulate the average ranks, and compare each model with the control."""
    control_title = view.get_model_title(get_control_model(view))
    pairs = _collect_control_pairs(view, metric, protocol)
    counts = {model: components.make_win_tie_loss_cell(pair) for model, pair in pairs.items()}
    ranks = components.make_aggregate_cells(view, metric, protocol, matrix, use_ranks=True)
    tests = components.make_wilcoxon_cells(pairs)
    test_columns = [Column(title, group="Wilcoxon") for title in ("W", "p", "Holm p") if tests]
    rows: list[RowSpec] = []
    for model, rank in zip((info.label for info in view.models), ranks, strict=True):
        test_cells = tests.get(model, [MISSING_CELL] * len(test_columns))
        rows.append([view.get_model_title(model), rank, counts.get(model, "control"), *test_cells])
    notes = [
        f"Ranks over {matrix.n_datasets} datasets; 1 is best, and ties receive their average rank.",
        *components.iter_exclusion_notes(view, protocol, matrix),
        f"Wins, ties and losses are counted against {control_title}. {_WIN_DEFINITION}",
    ]
    hints = list(components.iter_control_hints(view))
    if tests:
        notes += [
            "Two-sided Wilcoxon signed-rank test with zero differences discarded; "
            "the Holm correction is applied over the tested models.",
            *components.iter_dependence_notes(view),
        ]
    if len(tests) < len(pairs):
        hints.append(
            f"The Wilcoxon signed-rank test requires at least {MIN_WILCOXON_DATASETS} datasets "
            f"to reach the {ALPHA:g} significance level."
        )
    title = "Average rank and win/tie/loss"
    name, title = components.make_name_and_title(view, "ranks", title, metric, protocol)
    headers = ["Model", "Average rank", f"Wins / ties / losses against {control_title}"]
    return Table(name, title, [*headers, *test_columns], rows, notes, hints=hints)


def _build_pairwise_table(view: RunView, metric: str, protocol: str) -> Table:
    labels = [model.label for model in view.models]
    pairs = {key: collect_scores(view, metric, protocol, key) for key in permutations(labels, 2)}
    counts = {key: components.make_win_tie_loss_cell(pair) for key, pair in pairs.items()}
    rows = [
        [
            Cell(view.get_model_title(model), marks=get_protocol_marks(protocol)),
            *(counts.get((model, opponent), Cell("")) for opponent in labels),
        ]
        for model in labels
    ]
    notes = [
        f"Wins, ties and losses of the row model against the column model. {_WIN_DEFINITION}",
        *components.iter_pooling_notes(*pairs.values()),
    ]
    title = "Pairwise win/tie/loss"
    name, title = components.make_name_and_title(view, "pairwise", title, metric, protocol)
    key_column = Column("Model", "left", csv_header="Wins of")
    return Table(name, title, [key_column, *view.get_model_titles(view.models)], rows, notes)


def _build_friedman_table(view: RunView, matrices: dict[tuple[str, str], ScoreMatrix]) -> Table:
    rows: list[RowSpec] = []
    tested = []
    for (metric, protocol), matrix in matrices.items():
        if result := matrix.friedman:
            tested.append(matrix)
            degrees = "df {}, {}".format(*result.f_degrees_of_freedom)
            f_cell = Cell(Number.from_value(result.f_statistic, ".2f"), detail=degrees)
            if math.isinf(result.f_statistic):
                f_cell = Cell("infinite", detail="p is exact")
            row: RowSpec = [
                view.get_metric_title(metric),
                Cell(protocol, marks=get_protocol_marks(protocol)),
                *(Number.from_value(size, "d") for size in matrix.scores.shape),
                Number.from_value(result.chi_squared, ".2f"),
                components.make_p_value_cell(result.chi_squared_p_value),
                f_cell,
                components.make_p_value_cell(result.f_p_value, mark_significance=True),
                Number.from_value(matrix.critical_difference, ".2f"),
            ]
            rows.append(row)
    notes, hints = [], []
    if rows:
        notes += [
            "A significant F statistic rejects the hypothesis of equal average ranks. Only in that "
            "case, two models differ significantly if their average ranks differ by more than the "
            "critical difference (CD).",
            *components.iter_pooling_notes(*tested),
            *components.iter_dependence_notes(view),
        ]
    if any(matrix.n_datasets < _MIN_DATASETS_FOR_APPROXIMATION for matrix in tested):
        notes.append(
            f"With fewer than {_MIN_DATASETS_FOR_APPROXIMATION} datasets, the chi-squared and F "
            "approximations may be inaccurate."
        )
    if len(rows) < len(view.run.metrics) * len(view.run.protocols):
        hints.append(
            f"The Friedman and Nemenyi tests require at least {MIN_FRIEDMAN_MODELS} models with "
            f"complete results, not all tied, on the same {MIN_FRIEDMAN_DATASETS} or more "
            f"independent datasets. The Wilcoxon test requires {MIN_WILCOXON_DATASETS} datasets."
        )
    columns: ColumnSpecs = [
        *("Metric", "Protocol", "Datasets", "Models"),
        *(Column(title, group="Friedman") for title in ("Chi-squared", "p")),
        *(Column(title, group="Iman–Davenport") for title in ("F", "p")),
        Column("CD", group="Nemenyi"),
    ]
    title = "Friedman and Nemenyi tests across datasets"
    return Table("friedman", title, columns, rows, notes, key_column_count=2, hints=hints)


def _iter_fold_scores(
    view: RunView, metric: str
) -> Iterator[tuple[ResultRow, dict[str, list[float]]]]:
    """Yield each row that supports a t-test, with the fold scores of its comparable models."""
    for row in view.iter_rows(view.models):
        has_test_set = view.datasets[row.dataset].n_own_test > 0
        # The variance correction assumes that each split resamples the test rows.
        if PROTOCOLS[row.protocol].uses_predefined_test_set and has_test_set:
            continue
        means = get_comparable_means(row.summaries, metric)
        scores = {s.model: s.get_values(metric) for s in row.summaries if s and s.model in means}
        if len(scores) > 1 and len(scores.get(get_control_model(view), [])) > 1:
            yield row, scores


def _compute_test_train_ratio(row: ResultRow) -> float:
    """Count both sides of each split, since predefined splits need not partition the dataset."""
    records = (*s.ok_records for s in row.summaries if s and s.is_complete)
    sizes = {(r.repeat, r.fold): (r.n_test or 0, r.n_train) for r in records if r.n_train}
    n_test, n_train = map(sum, zip(*sizes.values(), strict=True))
    return n_test / n_train


def _build_t_test_table(view: RunView, metric: str) -> Table:
    control, summaries = get_control_model(view), view.cells.values()
    rows = []
    for row, scores in _iter_fold_scores(view, metric):
        control_scores, ratio = scores.pop(control), _compute_test_train_ratio(row)
        results = {m: run_corrected_t_test(scores[m], control_scores, ratio) for m in scores}
        tests = components.make_test_cells({m: r for m, r in results.items() if r}, digits=2)
        for model in scores:
            difference = make_number(metric, fmean(scores[model]) - fmean(control_scores))
            cells = [Cell(difference, marks=get_protocol_marks(row.protocol))]
            cells += tests.get(model, [Cell("no variance"), MISSING_CELL, MISSING_CELL])
            rows.append([*row.key_cells, Cell(view.get_model_title(model)), *cells])
    notes = []
    hints = list(components.iter_control_hints(view)) if rows else []
    if rows:
        notes += [
            f"Differences are the model's mean minus that of {view.get_model_title(control)}.",
            "Two-sided corrected resampled t-test of Nadeau and Bengio, paired by fold, which "
            "accounts for overlapping training sets. The Holm correction is applied over the "
            "models within each dataset.",
        ]
        if any(0 < len(s.get_values(metric)) < len(s.ok_records) for s in summaries):
            notes.append("Folds in which the metric is undefined are excluded.")
    if len(rows) < sum(summary.model != control for summary in summaries):
        hints.append(
            "The t-test requires complete results for the model and the control on the same 2 or "
            "more splits. It does not apply to a predefined test set."
        )
    keys = [*view.key_titles, "Model"]
    columns = [*keys, "Difference", "t", "p", "Holm p"]
    title = f"Corrected resampled t-tests on each dataset: {view.get_heading(metric)}"
    return Table(f"t-tests-{metric}", title, columns, rows, notes, (), len(keys), hints)
