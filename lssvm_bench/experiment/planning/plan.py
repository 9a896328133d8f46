"""The plan of a run: its loaded datasets, their splits, and the tasks."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lssvm_bench.data.dataset import Dataset
from lssvm_bench.data.encoding import count_encoded_columns
from lssvm_bench.data.load import load_dataset
from lssvm_bench.data.spec import DatasetSpec
from lssvm_bench.errors import UserError, format_suggestion
from lssvm_bench.experiment.config.datasets import DatasetEntry
from lssvm_bench.experiment.config.loading import Config
from lssvm_bench.experiment.config.models import ModelEntry
from lssvm_bench.experiment.config.report_options import load_published
from lssvm_bench.experiment.evaluation.task import Task
from lssvm_bench.experiment.planning.metadata import make_dataset_info, make_model_info
from lssvm_bench.experiment.planning.splits import SplitPlan, plan_splits
from lssvm_bench.experiment.planning.tasks import iter_cell_tasks
from lssvm_bench.experiment.record import DatasetInfo, ModelInfo
from lssvm_bench.machine import MEMORY_FRACTION
from lssvm_bench.names import resolve_names

MAX_TASKS = 1_000_000


@dataclass(frozen=True)
class Plan:
    """A config with its datasets and tasks, in config order."""

    config: Config
    datasets: dict[str, Dataset]
    #: By (dataset label, protocol name).
    splits: dict[tuple[str, str], SplitPlan]
    dataset_infos: list[DatasetInfo]
    model_infos: list[ModelInfo]
    tasks: list[Task]
    #: Each entry of external predictions, with the labels of the datasets that it applies to.
    external: list[tuple[ModelEntry, list[str]]]
    published: list[dict[str, Any]]

    def iter_test_rows(self, dataset: str, protocol: str) -> Iterator[tuple[int, int, np.ndarray]]:
        """Yield (repeat, fold, test rows), with the row indices of the input file."""
        for repeat, fold, (_, test) in self.splits[dataset, protocol]:
            yield repeat, fold, self.datasets[dataset].file_rows[test]


def load_dataset_entry(
    config: Config, entry: DatasetEntry, data_dir: Path | None = None
) -> Dataset:
    """Load a dataset. Entries that differ only in label, noise or sizes share one instance."""
    key = f"{data_dir} {entry.model_dump_json(include=set(DatasetSpec.model_fields) - {'label'})}"
    cache = config.dataset_cache
    try:
        if key not in cache:
            cache[key] = load_dataset(
                entry, base_dir=config.base_dir, data_dir=data_dir, seed=config.seed
            )
        # Raises UserError if the encoded matrix would be too large.
        count_encoded_columns(cache[key], config.get_encoding(entry))
    except UserError as error:
        raise config.source.make_error(entry.config_path, f": {error}") from error
    return cache[key]


def _resolve_labels(
    option: str, requested: Sequence[str], aliases: Mapping[str, Sequence[str | None]]
) -> list[str]:
    """Return the labels that match `requested` directly or else by alias; all if it is empty."""
    names = dict.fromkeys(filter(None, [*each for each in aliases.values()]))
    choices = {name: [label for label in aliases if name in aliases[label]] for name in names}
    choices |= {label: [label] for label in aliases}
    return resolve_names(option, requested, choices) or list(aliases)


def _select_entries(
    config: Config, dataset_names: Sequence[str], model_names: Sequence[str]
) -> tuple[list[DatasetEntry], list[ModelEntry]]:
    dataset_aliases = {entry.display_label: [entry.base, entry.name] for entry in config.datasets}
    model_aliases = {model.display_label: [model.model] for model in config.models}
    dataset_labels = _resolve_labels("--datasets", dataset_names, dataset_aliases)
    model_labels = _resolve_labels("--models", model_names, model_aliases)
    models = [model for model in config.models if model.display_label in model_labels]
    entries = [
        entry
        for entry in config.datasets
        if entry.display_label in dataset_labels and any(m.applies_to(entry) for m in models)
    ]
    if not entries:
        raise UserError(
            "None of the selected models applies to a selected dataset. Check their `datasets:`."
        )
    return entries, [model for model in models if any(map(model.applies_to, entries))]


def _check_class_weights(config: Config, model: ModelEntry, label: str, dataset: Dataset) -> None:
    """Raise `UserError` if a `class_weight` of `model` has a key that is not a class label."""
    for path, name, value in model.iter_param_values():
        if name.rpartition("__")[2] != "class_weight" or not isinstance(value, dict):
            continue
        for key in value:
            if key not in dataset.classes:
                index = [entry.display_label for entry in config.models].index(model.display_label)
                raise config.source.make_error(
                    ("models", index, *path, key),
                    f"is not a class of {label}. {format_suggestion(key, dataset.classes)}",
                )


def _list_tasks(
    config: Config, cells: list[tuple[str, ModelEntry, SplitPlan]], memory_bytes: int | None
) -> list[Task]:
    n_tasks = sum(splits.repeats * len(splits.task_folds) for *_, splits in cells)
    if n_tasks > MAX_TASKS:
        raise config.source.make_error(
            ("evaluation",),
            f"results in {n_tasks:,} tasks; the limit is {MAX_TASKS:,}. Reduce repeats or folds.",
        )
    limit = None if memory_bytes is None else int(MEMORY_FRACTION * memory_bytes)
    return [*iter_cell_tasks(config, *cell, limit) for cell in cells]


def make_plan(
    config: Config,
    *,
    data_dir: Path | None = None,
    datasets: Sequence[str] = (),
    models: Sequence[str] = (),
    memory_bytes: int | None = None,
) -> Plan:
    """Load the datasets, validate the config against them, and list the tasks, without training.

    `datasets` and `models` restrict the plan to those labels. `memory_bytes` is the memory of the
    machine that trains, by default this one. Tasks that need more get a `skip_reason`.
    """
    entries, model_entries = _select_entries(config, datasets, models)
    try:
        published = load_published(config.report, config.base_dir)
    except UserError as error:
        raise config.source.make_error(("report", "published"), f": {error}") from error
    # A data file can contain its own test set, which is only known after loading. A selected
    # dataset is checked first, so that unselected ones are loaded only if necessary.
    probed = (load_dataset_entry(config, e, data_dir) for e in [entries[0], *config.datasets])
    if config.has_default_protocol and all(d.n_test and not d.given_splits for d in probed):
        config = config.copy_with_holdout()

    splits: dict[tuple[str, str], SplitPlan] = {}
    loaded, dataset_infos, cells = {}, [], []
    for entry in entries:
        label = entry.display_label
        dataset = loaded[label] = load_dataset_entry(config, entry, data_dir)
        split_plans = [plan_splits(config, entry, dataset, name) for name in config.protocols]
        splits |= {(label, plan.data_config.protocol.name): plan for plan in split_plans}
        dataset_infos.append(make_dataset_info(config, entry, split_plans))
        for model in model_entries:
            if model.predictions is None and model.applies_to(entry):
                _check_class_weights(config, model, label, dataset)
                cells += [(label, model, plan) for plan in split_plans]
    return Plan(
        config=config,
        datasets=loaded,
        splits=splits,
        dataset_infos=dataset_infos,
        model_infos=[make_model_info(config, model) for model in model_entries],
        tasks=_list_tasks(config, cells, memory_bytes),
        external=[
            (model, [entry.display_label for entry in entries if model.applies_to(entry)])
            for model in model_entries
            if model.predictions is not None
        ],
        published=published,
    )
