"""Turns a model entry into the tasks of a cell, or into a final model tuned on all rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from lssvm_bench.data.dataset import Dataset
from lssvm_bench.data.encoding import count_encoded_columns
from lssvm_bench.experiment.config.datasets import DatasetEntry
from lssvm_bench.experiment.config.fields import count_search_candidates
from lssvm_bench.experiment.config.loading import Config
from lssvm_bench.experiment.config.models import ModelEntry
from lssvm_bench.experiment.evaluation.evaluate import isolate_global_state
from lssvm_bench.experiment.evaluation.folds import make_fold
from lssvm_bench.experiment.evaluation.task import DataConfig, EstimatorConfig, SearchConfig, Task
from lssvm_bench.experiment.evaluation.tuning import Tuner, select_candidate
from lssvm_bench.experiment.planning.splits import SplitPlan
from lssvm_bench.experiment.protocols.base import EvaluationProtocol, SplitConfig
from lssvm_bench.experiment.protocols.splitting import derive_seed
from lssvm_bench.models.resources import Cost
from lssvm_bench.training_set import DataSize

#: The overhead of a fold for splitting, encoding, scoring and storing.
_SECONDS_PER_FOLD = 0.01
_SECONDS_PER_ELEMENT = 3e-8
#: A fold holds three float64 copies of its rows: raw, encoded, and the model's copy.
_BYTES_PER_ELEMENT = 3 * 8


def make_estimator_config(
    config: Config, model: ModelEntry, dataset: Dataset, n_train: int, inner_folds: int | None
) -> EstimatorConfig:
    """Resolve the parameters and the grid of `model` for `n_train` training rows of `dataset`."""
    spec, variants = config.model_specs[model.display_label], model.list_param_variants()
    size_params = {**spec.get_size_params(variant, n_train) for variant in variants}
    params = {k: value for k, value in size_params.items() if k not in variants[0]} | model.params
    grid = model.resolve_grid(spec, n_features=dataset.X.shape[1])
    search = None
    if count_search_candidates(grid):
        limits = filter(None, (spec.get_max_search_rows(params | variant) for variant in variants))
        max_rows = model.search_rows or min(limits, default=None)
        if max_rows and max_rows >= len(dataset.y):
            max_rows = None
        search = SearchConfig(grid, config.metrics[0], inner_folds, max_rows, spec.is_builtin)
    else:
        params |= {name: values[0] for name, values in grid.items()}
    return EstimatorConfig(spec.estimator, dict(spec.presets), params, search, config.threads)


def iter_cell_tasks(
    config: Config, dataset_label: str, model: ModelEntry, splits: SplitPlan, limit: int | None
) -> Iterator[Task]:
    """Yield the tasks of a cell. `limit` is the memory limit of one fit, in bytes."""
    dataset, data_config, n_train = splits.dataset, splits.data_config, splits.n_train
    inner_folds = config.evaluation.inner_folds if data_config.protocol.has_inner_folds else None
    estimator_config = make_estimator_config(config, model, dataset, n_train, inner_folds)
    spec, params = config.model_specs[model.display_label], estimator_config.params
    variants = [params | variant for variant in model.list_param_variants()]
    n_columns = count_encoded_columns(dataset, data_config.encoding)
    size = DataSize(n_train, n_columns, len(dataset.classes))

    fit_costs = [spec.estimate_fit_cost(variant, size) for variant in variants]
    search_cost = Cost(0, 0)
    if search := estimator_config.search:
        search_size = size._replace(n_rows=min(n_train, search.max_rows or n_train))
        # One search covers all inner folds. Other tuning splits are searched separately.
        cost = spec.estimate_search_cost(params, search.grid, search_size, inner_folds or 1)
        n_searches = 1 if inner_folds else splits.n_tuning_splits
        search_cost = Cost(cost.bytes, cost.seconds * n_searches)
    n_elements = (n_train + splits.n_test) * n_columns
    overhead_seconds = _SECONDS_PER_FOLD + _SECONDS_PER_ELEMENT * n_elements
    fold_seconds = max(cost.seconds for cost in fit_costs) + overhead_seconds
    model_bytes = max(cost.bytes for cost in (search_cost, *fit_costs))
    memory_bytes = int(model_bytes + _BYTES_PER_ELEMENT * n_elements)
    reasons = [spec.get_skip_reason(variant, size, limit) for variant in variants]
    skip_reason = reasons[0] if all(reasons) else None

    for repeat in range(splits.repeats):
        for folds in splits.task_folds:
            seconds = search_cost.seconds + fold_seconds * len(folds)
            yield Task(
                dataset_label,
                model.display_label,
                data_config,
                estimator_config,
                repeat,
                folds,
                memory_bytes=0 if skip_reason else memory_bytes,
                estimated_seconds=0.0 if skip_reason else seconds,
                skip_reason=skip_reason,
            )


def make_tuned_estimator(
    config: Config, entry: DatasetEntry, model: ModelEntry, dataset: Dataset
) -> Any:
    """Return an unfitted, seeded estimator for encoded features and class codes.

    The search uses inner folds of all rows, regardless of the protocol, and adds no noise.
    """
    rows, seed, encoding = np.arange(len(dataset.y)), config.seed, config.get_encoding(entry)
    data_config = DataConfig(
        dataset.digest, EvaluationProtocol(), SplitConfig(1), seed, config.scale, encoding
    )
    inner_folds = config.evaluation.inner_folds
    estimator_config = make_estimator_config(config, model, dataset, len(rows), inner_folds)
    with isolate_global_state(derive_seed(seed, "global")):
        fold = make_fold(dataset, data_config, (rows, rows[:0]), repeat=0, index=0)
        tuner, candidate = Tuner(estimator_config, seed, dataset, fold), 0
        if search := estimator_config.search:
            candidate, _ = select_candidate([tuner.search_inner_folds(search)], search.metric)
    return tuner.build_estimator(tuner.get_params(candidate))
