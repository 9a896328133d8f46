"""The registry of table builders, and the selection and order of a run's tables."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Literal

from lssvm_bench.experiment.store.run import Run
from lssvm_bench.report.papers import delgado2014, ding2014, wang2018
from lssvm_bench.report.statistics import effects
from lssvm_bench.report.statistics.tables import build_statistics_tables
from lssvm_bench.report.table import Table
from lssvm_bench.report.tables import costs, datasets, parameters, published, scores
from lssvm_bench.report.view import RunView


@dataclass(frozen=True)
class TableKind:
    """The builder behind one name in `report.tables`."""

    #: Returns any number of tables; each is written under its `Table.name`.
    build: Callable[[RunView], list[Table]]
    #: `headline`: in the files, and in the terminal unless the config sets `report.tables`.
    #: `always`: in both. `files`: in the files only. `on_request`: only if the config names it.
    visibility: Literal["headline", "always", "files", "on_request"] = "on_request"


TABLES: dict[str, TableKind] = {
    "scores": TableKind(scores.build_score_tables, "headline"),
    "training-time": TableKind(costs.build_training_time_tables, "headline"),
    "rows-kept": TableKind(costs.build_reduction_tables, "headline"),
    "published": TableKind(published.build_published_tables, "headline"),
    "comparisons": TableKind(effects.build_planned_comparison_tables, "headline"),
    "problems": TableKind(scores.build_problem_tables, "always"),
    "noise": TableKind(scores.build_noise_tables, "files"),
    "statistics": TableKind(build_statistics_tables, "files"),
    "datasets": TableKind(datasets.build_dataset_tables, "files"),
    "parameters": TableKind(parameters.build_parameter_tables, "files"),
    "costs": TableKind(costs.build_cost_tables, "files"),
    "detailed-scores": TableKind(scores.build_detailed_score_tables),
    "confusion": TableKind(scores.build_confusion_tables),
    "effects": TableKind(effects.build_effect_tables),
    "optimism": TableKind(effects.build_optimism_tables),
    "total-costs": TableKind(costs.build_total_cost_tables),
    "sparsity": TableKind(costs.build_sparsity_tables),
    "scaling": TableKind(costs.build_scaling_tables),
    "wang2018": TableKind(wang2018.build_tables),
    "axes": TableKind(ding2014.build_axes_tables),
    "uci121": TableKind(delgado2014.build_tables),
}


def build_tables(run: Run) -> list[Table]:
    """Build the tables named in `report.tables`, followed by the default tables."""
    view = RunView(run)
    requested = view.options.get("tables", [])
    return _build_by_name(view, [*requested, *_list_names("headline", "always", "files")])


def build_headline_tables(run: Run) -> list[Table]:
    """Build the tables that are printed in the terminal."""
    view = RunView(run)
    names = view.options.get("tables") or _list_names("headline")
    return _build_by_name(view, [*names, *_list_names("always")])


def _list_names(*visibilities: str) -> list[str]:
    return [name for name, kind in TABLES.items() if kind.visibility in visibilities]


def _build_by_name(view: RunView, names: Iterable[str]) -> list[Table]:
    tables = [*TABLES[name].build(view) for name in dict.fromkeys(names)]
    note = view.options.get("note")
    return [replace(table, notes=(*table.notes, note)) for table in tables] if note else tables
