"""Fernández-Delgado et al. (2014): comparison with 179 classifiers under the paper's protocol."""

import csv
from dataclasses import replace

import numpy as np

from lssvm_bench.data.sources import uci121
from lssvm_bench.experiment.protocols.cross_validation import FixedTuning
from lssvm_bench.formatting import format_list
from lssvm_bench.report.cells import make_number
from lssvm_bench.report.statistics.components import iter_exclusion_notes
from lssvm_bench.report.statistics.effects import EFFECT_COLUMNS, EFFECT_NOTE, make_effect_cells
from lssvm_bench.report.statistics.ranking import ScoreMatrix, collect_scores, select_ranking_scores
from lssvm_bench.report.statistics.significance import rank_models
from lssvm_bench.report.table import OPTIMISTIC, Cell, Column, ColumnSpecs, Number, RowSpec, Table
from lssvm_bench.report.view import RunView

#: Model name to the published classifier that solves the same problem. The kernel ELM is an
#: LS-SVM without a bias term.
COUNTERPARTS = {"svm": "svm_C", "lssvm": "elm_kernel_matlab"}

_N_TOP_CLASSIFIERS = 3
_PROTOCOL = FixedTuning.name

#: Classifier name to its accuracy, from 0 to 1, on each dataset; NaN where none was published.
type PublishedScores = dict[str, np.ndarray]


def build_tables(view: RunView) -> list[Table]:
    members = {
        dataset.label: member
        for dataset in view.run.datasets
        if (member := uci121.load_members().get(dataset.name or ""))
        and len(dataset.classes) == member.n_classes
        and not (dataset.label_noise or dataset.feature_noise)
    }
    datasets = [label for label, member in members.items() if member.as_published]
    matrix = _collect_accuracies(view, datasets) if datasets else None
    if matrix is None or not matrix.n_datasets:
        hint = f"This table requires datasets named {uci121.ALL} and the {_PROTOCOL} protocol."
        return [Table("uci121", "Comparison with 179 published classifiers", hints=[hint])]
    published = _load_published_scores([members[name].directory_name for name in matrix.datasets])
    notes = [
        f"Published: {uci121.CREDIT}.",
        *iter_exclusion_notes(view, _PROTOCOL, matrix, datasets),
    ]
    if excluded := format_list(label for label in members if label not in datasets):
        notes.append(f"Excluded because the published results used different scaling: {excluded}.")
    builders = (_build_position_table, _build_counterpart_table, _build_accuracy_table)
    tables = [build(view, matrix, published) for build in builders]
    return [replace(table, notes=(*table.notes, *notes)) for table in tables if table.rows]


def _collect_accuracies(view: RunView, datasets: list[str]) -> ScoreMatrix:
    models = [model.label for model in view.models]
    ranked = select_ranking_scores(view, "accuracy", _PROTOCOL, datasets)
    return ranked or collect_scores(view, "accuracy", _PROTOCOL, models, datasets)


def _load_published_scores(directory_names: list[str]) -> PublishedScores:
    with (uci121.METADATA_DIRECTORY / "published.csv").open(newline="") as file:
        (_, *classifiers), *rows = csv.reader(file)
    percentages = {name: [float(text or "nan") for text in texts] for name, *texts in rows}
    scores = np.array([percentages[name] for name in directory_names]) / 100
    return dict(zip(classifiers, scores.T, strict=True))


def _build_position_table(view: RunView, matrix: ScoreMatrix, published: PublishedScores) -> Table:
    imputed = np.column_stack(list(published.values()))
    imputed = np.where(np.isnan(imputed), np.nanmedian(imputed, axis=1, keepdims=True), imputed)
    entries = []
    for model, scores in zip(matrix.models, matrix.scores.T, strict=True):
        # Round to the published precision, so that equal numbers of correct predictions tie.
        ranks = rank_models(np.column_stack([imputed, scores.round(3)])).mean(axis=0)
        position = 1 + np.sum(ranks < ranks[-1])
        entries.append((position, ranks[-1], view.get_model_title(model), "ours", scores.mean()))
    ranks = rank_models(imputed).mean(axis=0)
    for classifier, rank, scores in zip(published, ranks, imputed.T, strict=True):
        position = 1 + np.sum(ranks < rank)
        if position <= _N_TOP_CLASSIFIERS or classifier in COUNTERPARTS.values():
            entries.append((position, rank, classifier, "published", scores.mean()))
    rows: list[RowSpec] = [
        [name, source, Number.from_value(position), make_number("rank", rank), _make_cell(mean)]
        for position, rank, name, source, mean in sorted(entries)
    ]
    note = (
        f"Positions are by average rank over {matrix.n_datasets} datasets. Each of our models is "
        f"ranked separately against the {len(published)} published classifiers, of which the top "
        f"{_N_TOP_CLASSIFIERS} and the counterparts of our models are shown. A missing published "
        "value is imputed by the median on its dataset."
    )
    columns: ColumnSpecs = ["Classifier", "Source", Column("Position", csv_header="Place")]
    columns += ["Average rank", "Mean accuracy (%)"]
    title = f"Position among {len(published)} published classifiers, {_PROTOCOL} protocol"
    return Table("uci121-places", title, columns, rows, [note], key_column_count=2)


def _build_counterpart_table(
    view: RunView, matrix: ScoreMatrix, published: PublishedScores
) -> Table:
    scores_by_model = dict(zip(matrix.models, matrix.scores.T, strict=True))
    rows: list[RowSpec] = []
    for model in view.models:
        counterpart = COUNTERPARTS.get(model.name)
        if counterpart and model.params.get("kernel") == "rbf" and model.label in scores_by_model:
            scores, reference = scores_by_model[model.label], published[counterpart]
            paired = np.column_stack([scores.round(3), reference])
            pair = replace(matrix, models=[model.label, counterpart], scores=paired)
            deviation = make_number("accuracy", np.median(np.abs(scores.round(3) - reference)))
            cells = [_make_cell(scores.mean()), _make_cell(reference.mean()), Cell(deviation)]
            cells += make_effect_cells("accuracy", pair)
            rows.append([view.get_model_title(model.label), counterpart, *cells])
    columns: ColumnSpecs = [
        *("Ours", "Published", "Our mean"),
        Column("Published mean", csv_header="Their mean"),
        Column("Median absolute difference", csv_header="Median gap"),
        *EFFECT_COLUMNS,
    ]
    note = (
        "Differences are our accuracy minus the published accuracy, in percentage points, over "
        f"{matrix.n_datasets} datasets. {EFFECT_NOTE}"
    )
    title = f"Accuracy (%) of our models and their published counterparts, {_PROTOCOL} protocol"
    return Table("uci121-counterparts", title, columns, rows, [note], key_column_count=2)


def _build_accuracy_table(view: RunView, matrix: ScoreMatrix, published: PublishedScores) -> Table:
    all_scores = np.column_stack(list(published.values()))
    references = {name: published[name] for name in COUNTERPARTS.values()}
    references |= {"Median": np.nanmedian(all_scores, 1), "Best": np.nanmax(all_scores, 1)}
    percentages = 100 * np.column_stack([matrix.scores, *references.values()])
    rows: list[RowSpec] = [
        [Cell(label, marks=(OPTIMISTIC,)), *(Number.from_value(value, ".1f") for value in values)]
        for label, values in zip(matrix.datasets, percentages, strict=True)
    ]
    columns: ColumnSpecs = [
        "Dataset",
        *(Column(view.get_model_title(model), group="Ours") for model in matrix.models),
        *(Column(name, group="Published") for name in references),
    ]
    title = f"Accuracy (%) compared with the published results, {_PROTOCOL} protocol"
    return Table("uci121-accuracy", title, columns, rows)


def _make_cell(accuracy: float) -> Cell:
    return Cell(make_number("accuracy", accuracy), marks=(OPTIMISTIC,))
