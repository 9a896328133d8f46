"""The result of one fold, and the metadata of datasets and models. Field names are stored."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from lssvm_bench.metrics import ClassInfo

type Status = Literal["ok", "failed", "timeout", "skipped"]


@dataclass(frozen=True, eq=False)
class Record:
    """The result of one model on one fold of one dataset, under one protocol.

    Row indices, except `file_rows`, refer to the loaded dataset. Labels are indices into its
    `classes`. A field that was not stored has its default value.
    """

    dataset: str
    model: str
    protocol: str
    repeat: int
    fold: int
    status: Status
    #: The reason for a status other than "ok".
    error: str = ""
    #: Test scores by metric name; NaN if undefined. Always includes accuracy, in [0, 1].
    metrics: dict[str, float] = field(default_factory=dict)
    #: Training scores, under a protocol that `scores_training_rows`.
    train_metrics: dict[str, float] = field(default_factory=dict)
    n_train: int | None = None
    n_test: int | None = None
    #: Features after encoding.
    n_features: int | None = None
    #: Training rows or centers retained for prediction; None if the model retains none.
    n_support: int | None = None
    #: Kernel centers, for models that have them.
    n_centers: int | None = None
    #: Rows used in the search: less than `n_train` for a subsample, None without a search.
    n_searched: int | None = None
    n_candidates: int = 0
    n_failed_candidates: int = 0
    #: Test rows whose features equal those of a training row.
    n_duplicate_test_rows: int = 0
    n_predicted_classes: int | None = None
    #: Clusters per class, for models that cluster.
    n_clusters: list[int] | None = None
    #: The fixed parameters and the selected hyperparameters.
    params: dict[str, Any] = field(default_factory=dict)
    #: The searched values. Candidates are ordered as in scikit-learn's `ParameterGrid(grid)`.
    grid: dict[str, list[Any]] = field(default_factory=dict)
    #: The metric that selected the candidate: accuracy if the configured one was always undefined.
    tuned_by: str | None = None
    #: Whether inner ROC AUC was available to break ties between candidates.
    ties_by_auc: bool = False
    #: Whether one-hot columns were left unscaled, and d in gamma·d counted original features.
    plain_one_hot: bool = False
    #: A hash of the training and test indices.
    split_digest: str = ""
    #: The classes that are absent from the training set, and from the test set.
    untrained_classes: list[int] = field(default_factory=list)
    untested_classes: list[int] = field(default_factory=list)
    #: The solver, from the fitted estimator's `route_`.
    route: str | None = None
    #: Why the search refitted candidates although the model has a fast path.
    path_notes: list[str] = field(default_factory=list)
    #: Whether the times were measured under CPU contention, and are therefore overestimated.
    crowded: bool = False
    converged: bool = True
    search_seconds: float | None = None
    select_seconds: float | None = None
    fit_seconds: float | None = None
    predict_seconds: float | None = None
    #: `cpu`, `cores`, `memory_bytes`, `system` and `threads` of the worker.
    machine: dict[str, Any] = field(default_factory=dict)
    #: The result store loads these on first access:
    #:
    #: - `test_rows`, `labels`, `predictions`, `decision_values`: one entry per test row. With
    #:   more than two classes, `decision_values` has a column for every class of the dataset.
    #: - `file_rows`: the index of each test row among the data rows of the input file.
    #: - `candidate_scores`: shape (n_candidates, n_inner_folds), NaN for a failed fit or an
    #:   undefined score. Folds without any defined score are omitted.
    #: - `scored_train_labels`, `scored_train_predictions`, `scored_train_decision_values`: one
    #:   entry per training row, under a protocol that `scores_training_rows`.
    #: - `search_rows`: the searched subsample, if any.
    #: - `support_rows`: the rows retained or used as centers, unless all training rows are.
    #: - `centers`: centers that are not training rows.
    #: - `support_values`: absolute dual coefficients, on the first fold only.
    #: - With two features, on the first fold only: `train_rows`, `train_points` (n_train, 2),
    #:   `train_labels`, `mesh_x`, `mesh_y` and `mesh_predictions` (y, x), in unscaled units.
    arrays: Mapping[str, np.ndarray] = field(default_factory=dict)

    @property
    def cell(self) -> tuple[str, str, str]:
        return self.dataset, self.model, self.protocol


@dataclass(frozen=True)
class DatasetInfo:
    """The metadata of a dataset in a run."""

    label: str
    #: The catalog or generator name; None for other sources.
    name: str | None
    rows: int
    features: int
    #: Row counts by class label, in class code order.
    classes: dict[str, int]
    digest: str
    notes: list[str] = field(default_factory=list)
    provenance: dict[str, Any] = field(default_factory=dict)
    #: A description of the groups, such as "by patient_id (60 groups)"; None without groups.
    grouping: str | None = None
    #: With two classes: the positive label, and whether the config set it.
    positive_class: str | None = None
    positive_named: bool = False
    #: Row counts by label of the classes that are absent from some training or test set, and notes
    #: on the consequences.
    rare_classes: dict[str, int] = field(default_factory=dict)
    rare_notes: list[str] = field(default_factory=list)
    #: The number of predefined splits, and the row count of the predefined test set.
    n_given_splits: int = 0
    n_own_test: int = 0
    #: The number of folds, if there are too few rows or groups for the default.
    n_folds: int | None = None
    label_noise: float = 0.0
    feature_noise: float = 0.0
    #: For one level of a noise sweep: the label that all levels share, and the swept key
    #: ("label_noise" or "feature_noise").
    base: str | None = None
    swept: str | None = None

    @property
    def class_info(self) -> ClassInfo:
        """The class count and the positive class, as the metrics require them."""
        labels, positive = list(self.classes), self.positive_class
        positive_code = None if positive is None else labels.index(positive)
        return ClassInfo(len(labels), positive_code, self.positive_named)


@dataclass(frozen=True)
class ModelInfo:
    """The metadata of a model in a run."""

    label: str
    #: The built-in name or the import path.
    name: str
    #: The fixed parameters, including `kernel` if the model has one.
    params: dict[str, Any] = field(default_factory=dict)
    #: Figures connect the models of one series with a line; None is a separate series.
    series: str | None = None
    #: The name used in the literature, if the config sets no label; None displays `label`.
    title: str | None = None
    #: Whether any hyperparameter is searched; None if unknown.
    tuned: bool | None = None
    #: Whether `class_weight` is "balanced".
    balanced: bool = False
    #: Parameters that are set equal to another instead of being searched, such as {"c2": "c1"}.
    tied: dict[str, str] = field(default_factory=dict)
    #: Whether the results are external predictions, which have no times and no parameters.
    external: bool = False


def to_json_value(value: Any) -> Any:
    """Convert to JSON types: a function or class to its import path, an object to its repr."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return {str(key): to_json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json_value(item) for item in value]
    if value is None or isinstance(value, str | int | float):
        return value
    if hasattr(value, "__qualname__"):
        return f"{value.__module__}.{value.__qualname__}".removeprefix("__main__.")
    return " ".join(repr(value).split())
