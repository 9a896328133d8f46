"""Selection of models, datasets and metrics from one or more runs."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from lssvm_bench.errors import UserError
from lssvm_bench.experiment.store import open_run
from lssvm_bench.experiment.store.run import CellKey, Run
from lssvm_bench.metrics import METRICS
from lssvm_bench.names import Choices, resolve_names
from lssvm_bench.report.merging import RunAlignment, align_runs, concatenate_runs


def open_runs(directories: Sequence[Path], metrics: Sequence[str] = ()) -> list[Run]:
    """Open the runs with distinct names and the same `metrics` (default: the union of theirs)."""
    metrics = resolve_names("--metrics", metrics, list(METRICS))
    runs = [open_run(directory) for directory in directories]
    metrics = metrics or list(dict.fromkeys(*run.metrics for run in runs))
    naming_schemes = (
        [run.name for run in runs],
        [directory.resolve().name for directory in directories],
        [f"run {number}" for number in range(1, len(runs) + 1)],
    )
    names = next(names for names in naming_schemes if len(set(names)) == len(runs))
    return [
        replace(run if run.metrics == metrics else open_run(directory, metrics=metrics), name=name)
        for run, directory, name in zip(runs, directories, names, strict=True)
    ]


def select_results(
    runs: Sequence[Run], models: Sequence[str] = (), datasets: Sequence[str] = ()
) -> Run:
    """Merge `runs` into one with only `models` and `datasets` (default: all), in that order.

    `runs` must have distinct names and the same metrics, as `open_runs` returns them.
    """
    alignments = align_runs(runs)
    runs = [alignment.rename_labels() for alignment in alignments]
    model_aliases, dataset_aliases = _build_aliases(alignments)
    all_models = list(dict.fromkeys(model.label for run in runs for model in run.models))
    all_datasets = list(dict.fromkeys(dataset.label for run in runs for dataset in run.datasets))
    model_labels = resolve_names("--models", models, model_aliases) or all_models
    dataset_labels = resolve_names("--datasets", datasets, dataset_aliases) or all_datasets
    parts = []
    for run, cells in zip(runs, _assign_cells(runs), strict=True):
        selected = {(d, m, p) for d, m, p in cells if d in dataset_labels and m in model_labels}
        if selected:
            parts.append(_filter_cells(run, selected, dataset_labels, model_labels))
    if not parts:
        raise UserError(
            "None of the selected --models was evaluated on any of the selected --datasets."
        )
    merged = parts[0] if len(parts) == 1 else concatenate_runs(parts)
    return _filter_cells(merged, merged.expected, dataset_labels, model_labels)


def _build_aliases(alignments: Sequence[RunAlignment]) -> tuple[Choices, Choices]:
    """Return the aliases of the models and of the datasets.

    An original label selects that entry in every run, a merged label selects one entry, and the
    base name of a noise sweep selects all of its levels.
    """
    models, datasets = defaultdict(list), defaultdict(list)
    for alignment in alignments:
        for label, model in alignment.models.items():
            for name in (label, model.label):
                models[name].append(model.label)
        for original in alignment.run.datasets:
            merged = alignment.datasets[original.label]
            for name in filter(None, (original.label, original.base, merged.label, merged.base)):
                datasets[name].append(merged.label)
    return models, datasets


def _assign_cells(runs: Sequence[Run]) -> list[set[CellKey]]:
    """Assign each cell to the first of the runs with the most valid successful folds in it."""
    fold_counts = [
        Counter(r.cell for r in run.current().records if r.status == "ok") for run in runs
    ]
    assigned: list[set[CellKey]] = [set() for _ in runs]
    for cell in {*run.expected for run in runs}:
        indices = (index for index, run in enumerate(runs) if cell in run.expected)
        assigned[max(indices, key=lambda index: fold_counts[index][cell])].add(cell)
    return assigned


def _filter_cells(
    run: Run, cells: Collection[CellKey], datasets: list[str], models: list[str]
) -> Run:
    """Keep only `cells`, and order the datasets and models like `datasets` and `models`."""
    used_datasets, used_models, used_protocols = map(set, zip(*cells, strict=True))
    dataset_infos = {dataset.label: dataset for dataset in run.datasets}
    model_infos = {model.label: model for model in run.models}
    return replace(
        run,
        datasets=[dataset_infos[label] for label in datasets if label in used_datasets],
        models=[model_infos[label] for label in models if label in used_models],
        protocols=[protocol for protocol in run.protocols if protocol in used_protocols],
        expected={cell: count for cell, count in run.expected.items() if cell in cells},
        out_of_date=frozenset(cell for cell in run.out_of_date if cell in cells),
        records=[r for r in run.records if r.cell in cells],
    )
