"""Hyperparameter search on one fold, and selection of the best candidate."""

import warnings
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.model_selection import ParameterGrid

from lssvm_bench.data.dataset import Dataset
from lssvm_bench.errors import PathDroppedWarning, TooLargeError
from lssvm_bench.experiment.evaluation.folds import Fold
from lssvm_bench.experiment.evaluation.task import EstimatorConfig, SearchConfig
from lssvm_bench.experiment.protocols.splitting import (
    derive_seed,
    make_inner_splits,
    subsample_rows,
    take_groups,
)
from lssvm_bench.metrics import ClassInfo
from lssvm_bench.search.candidates import build_estimator
from lssvm_bench.search.grid_scores import GridScorer
from lssvm_bench.search.scoring import make_scorer
from lssvm_bench.solvers.kernels import resolve_gamma
from lssvm_bench.splits import Split

#: Used if the tuning metric is undefined on every split, as when a rare class is never held out.
FALLBACK_METRIC = "accuracy"
TIE_BREAK_METRIC = "roc_auc"

#: Mean scores closer than this differ only by summation order.
_TIE_TOLERANCE = 1e-12


class SearchFailedError(RuntimeError):
    """No candidate could be fitted and scored."""


@dataclass(frozen=True)
class SearchResult:
    """The scores of a grid. `scores` and `failed` have shape (n_candidates, n_splits)."""

    #: By metric. Greater is better; NaN is a failed fit or an undefined score.
    scores: dict[str, np.ndarray]
    failed: np.ndarray
    #: The dataset indices of the searched subsample; None if all training rows were searched.
    subsample: np.ndarray | None
    seconds: float
    path_notes: list[str] = field(default_factory=list)


def _filter_best(scores: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Keep the `indices` with the most defined scores and, of those, the highest mean."""
    n_defined = (~np.isnan(scores[indices])).sum(axis=1)
    if not n_defined.any():
        return indices
    indices = indices[n_defined == n_defined.max()]
    means = np.nanmean(scores[indices], axis=1)
    return indices[means >= means.max() - _TIE_TOLERANCE]


def select_candidate(results: Sequence[SearchResult], metric: str) -> tuple[int, str]:
    """Return the index of the best candidate over all splits, and the metric that selected it.

    Ties are broken by ROC AUC, then by index. A candidate that failed on any split is excluded.
    """
    failed = np.hstack([result.failed for result in results]).any(axis=1)
    if failed.all():
        raise SearchFailedError(f"each of the {failed.size:,} candidates failed on some fold.")
    scores = {name: np.hstack([r.scores[name] for r in results]) for name in results[0].scores}
    indices = np.flatnonzero(~failed)
    if np.isnan(scores[metric][indices]).all():
        metric = FALLBACK_METRIC
    tied = _filter_best(scores[metric], indices)
    return int(_filter_best(scores[TIE_BREAK_METRIC], tied)[0]), metric


def get_class_info(dataset: Dataset) -> ClassInfo:
    return ClassInfo(len(dataset.classes), dataset.positive_class, dataset.positive is not None)


class Tuner:
    """Builds and scores the candidates of one model on one fold."""

    def __init__(self, config: EstimatorConfig, seed: int, dataset: Dataset, fold: Fold) -> None:
        self.config, self.seed, self.dataset, self.fold = config, seed, dataset, fold
        self.params = config.params
        self.grid = config.search.grid if config.search else {}
        self._resolves_params = bool(config.search and config.search.resolves_data_dependent_params)
        if self._resolves_params:
            self._resolve_gammas()

    def _resolve_gammas(self) -> None:
        def to_number(gamma: Any) -> Any:
            return resolve_gamma(gamma, self.fold.X_train) if isinstance(gamma, str) else gamma

        estimator = self._build_unseeded(self.params)
        if "gamma" in self.grid:
            self.grid = self.grid | {"gamma": [to_number(gamma) for gamma in self.grid["gamma"]]}
        elif hasattr(estimator, "gamma") and (
            "kernel" in self.grid or getattr(estimator, "kernel", None) != "linear"
        ):
            self.params = self.params | {"gamma": to_number(estimator.gamma)}

    def _derive_seed(self, purpose: str) -> int:
        return derive_seed(self.seed, purpose, self.fold.repeat, self.fold.index)

    def _encode_param(self, name: str, value: Any) -> Any:
        """Key a `class_weight` by model label instead of dataset label; keep other values."""
        if name.rpartition("__")[2] != "class_weight":
            return value
        trained_classes = self.fold.trained_classes
        if isinstance(value, dict):
            labels = (self.dataset.classes[code] for code in trained_classes)
            return dict(enumerate(value.get(label, 1.0) for label in labels))
        if value == "balanced" and self._resolves_params:
            counts = np.bincount(self.fold.y_train)[trained_classes]
            return dict(enumerate((counts.sum() / (len(counts) * counts)).tolist()))
        return value

    def _build_unseeded(self, params: dict[str, Any]) -> Any:
        params = self.config.presets | params
        encoded = {name: self._encode_param(name, value) for name, value in params.items()}
        return build_estimator(self.config.estimator, encoded)

    @cached_property
    def _random_states(self) -> dict[str, int]:
        return {
            name: self._derive_seed("model")
            for name, value in self._build_unseeded(self.get_params(0)).get_params().items()
            if name == "random_state" or (name.endswith("__random_state") and value is None)
        }

    def get_params(self, candidate: int) -> dict[str, Any]:
        """Return the fixed parameters and the hyperparameters at grid index `candidate`."""
        return self.params | ParameterGrid(self.grid)[candidate] if self.grid else self.params

    def build_estimator(self, params: dict[str, Any]) -> Any:
        """Return an unfitted estimator, with a derived `random_state` unless `params` sets one."""
        return self._build_unseeded(self._random_states | params)

    def search_inner_folds(self, search: SearchConfig) -> SearchResult:
        """Score the grid on inner folds of the training rows."""
        assert search.inner_folds is not None
        start, fold = perf_counter(), self.fold
        rows = self._subsample_rows(search, fold.y_train, fold.train_groups)
        y, groups = fold.y_train[rows], take_groups(fold.train_groups, rows)
        splits = make_inner_splits(y, groups, search.inner_folds, self._derive_seed("inner"))
        if not splits:
            raise SearchFailedError(
                "no class has at least 2 training rows or groups, so no inner fold can be held "
                "out. Set `grid: {}` to disable the search, or train on more rows."
            )
        return self._score_grid(search.metric, fold.X_train[rows], y, splits, rows, start)

    def search_test_rows(self, search: SearchConfig) -> SearchResult:
        """Score the grid on the test rows, for a protocol without inner folds."""
        start, fold = perf_counter(), self.fold
        rows = self._subsample_rows(search, fold.y_train, fold.train_groups)
        # Every candidate misclassifies a class that is absent from training, so exclude its rows.
        test = np.flatnonzero(np.isin(fold.y_test, fold.trained_classes))
        test_groups = take_groups(self.dataset.groups, fold.test_rows[test])
        test = test[self._subsample_rows(search, fold.y_test[test], test_groups)]
        X = np.vstack([fold.X_train[rows], fold.X_test[test]])
        y = np.concatenate([fold.y_train[rows], fold.y_test[test]])
        splits = [(np.arange(len(rows)), np.arange(len(rows), len(y)))] if len(test) else []
        return self._score_grid(search.metric, X, y, splits, rows, start)

    def _subsample_rows(
        self, search: SearchConfig, y: np.ndarray, groups: np.ndarray | None
    ) -> np.ndarray:
        seed = self._derive_seed("subsample")
        return subsample_rows(y, groups, search.max_rows, seed, search.inner_folds or 1)

    def _score_grid(
        self,
        metric: str,
        X: np.ndarray,
        y: np.ndarray,
        splits: list[Split],
        searched_rows: np.ndarray,
        start_time: float,
    ) -> SearchResult:
        fold, class_info = self.fold, get_class_info(self.dataset)
        if len(fold.trained_classes) < class_info.n_classes:
            class_info = ClassInfo(len(fold.trained_classes))
        metrics = (metric, FALLBACK_METRIC, TIE_BREAK_METRIC)
        scorers = {name: make_scorer(name, class_info) for name in metrics}
        grid = {
            name: [self._encode_param(name, value) for value in values]
            for name, values in self.grid.items()
        }
        estimator = self.build_estimator(self.get_params(0))
        candidates = list(ParameterGrid(deepcopy(grid)))
        with warnings.catch_warnings(record=True, action="ignore") as caught:
            warnings.simplefilter("always", PathDroppedWarning)
            scorer = GridScorer(estimator, X, fold.to_model_labels(y), candidates, scorers)
            grid_scores = scorer.score(splits)
        if grid_scores.failed.any(axis=1).all():
            error = grid_scores.first_error
            if isinstance(error, TooLargeError):
                raise error
            raise SearchFailedError(
                f"all {len(candidates):,} candidates failed. {type(error).__name__}: {error}"
            ) from error
        is_subsampled = len(searched_rows) < len(fold.train_rows)
        return SearchResult(
            grid_scores.scores,
            grid_scores.failed,
            subsample=fold.train_rows[searched_rows] if is_subsampled else None,
            seconds=perf_counter() - start_time,
            path_notes=list(dict.fromkeys(str(warning.message) for warning in caught)),
        )
