"""Validation scores of a cell's hyperparameter searches, arranged by hyperparameter."""

from collections.abc import Sequence

import numpy as np

from lssvm_bench.experiment.record import Record
from lssvm_bench.experiment.store.run import Run
from lssvm_bench.metrics import METRICS

#: Each fold costs one file read, and a mean over this many folds is smooth enough.
MAX_FOLDS = 10


def get_tuning_metric(run: Run, record: Record) -> str:
    """Return the metric that the search of `record` optimized; `run.metrics` may not include it."""
    if record.tuned_by:
        return record.tuned_by
    source = next((part for part in run.parts if record.cell in part.expected), run)
    return source.config["metrics"][0]


def get_grid_shape(record: Record) -> dict[str, int]:
    """Count each hyperparameter's values, which may themselves vary by fold, as gamma's do."""
    return {name: len(record.grid[name]) for name in sorted(record.grid)}


def select_compatible_searches(run: Run, records: Sequence[Record]) -> list[Record]:
    """Return up to `MAX_FOLDS` records with the grid shape and tuning metric of `records[0]`."""
    keys = [(get_grid_shape(record), get_tuning_metric(run, record)) for record in records]
    return [record for record, key in zip(records, keys, strict=True) if key == keys[0]][:MAX_FOLDS]


def compute_score_profile(run: Run, records: Sequence[Record], names: Sequence[str]) -> np.ndarray:
    """Return the mean score with one axis per name, maximized over the other hyperparameters.

    Scores are multiplied by `Metric.sign`, so greater is better. An entry is NaN if none of its
    candidates has a score in every fold.
    """
    shape = get_grid_shape(records[0])
    means = np.mean([run.arrays(r)["candidate_scores"].mean(axis=1) for r in records], axis=0)
    scores = METRICS[get_tuning_metric(run, records[0])].sign * means.reshape(*shape.values())
    scores = np.moveaxis(scores, [list(shape).index(name) for name in names], range(len(names)))
    return np.fmax.reduce(scores.reshape(*(shape[name] for name in names), -1), axis=-1)
