"""Evaluation of one task to its records."""

import logging
import random
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache

import numpy as np
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning

from lssvm_bench.data.dataset import Dataset
from lssvm_bench.errors import TooLargeError
from lssvm_bench.experiment.evaluation.fitted import (
    downcast_codes,
    extract_model_arrays,
    extract_model_fields,
)
from lssvm_bench.experiment.evaluation.folds import (
    count_duplicate_test_rows,
    get_outer_fold,
    make_fold,
)
from lssvm_bench.experiment.evaluation.task import SearchConfig, Task
from lssvm_bench.experiment.evaluation.timing import preserve_random_state, time_fit, time_predict
from lssvm_bench.experiment.evaluation.tuning import (
    TIE_BREAK_METRIC,
    SearchResult,
    Tuner,
    get_class_info,
    select_candidate,
)
from lssvm_bench.experiment.protocols.splitting import compute_split_digest
from lssvm_bench.experiment.record import Record, to_json_value
from lssvm_bench.metrics import METRICS, compute_metrics


@contextmanager
def isolate_global_state(seed: int) -> Iterator[None]:
    """Seed the global random generators; restore them and the global settings on exit."""
    with preserve_random_state(), np.errstate(), config_context(), warnings.catch_warnings():
        random.seed(seed)
        np.random.seed(seed)
        yield


@lru_cache(maxsize=256)
def _log_warning_once(model: str, message: str) -> None:
    logging.getLogger(__name__).warning("Warning from %s: %s", model, message)


def _score_rows(
    tuner: Tuner, estimator: object, X: np.ndarray, rows: np.ndarray
) -> tuple[dict[str, float], dict[str, np.ndarray], float]:
    """Return accuracy and the tuning metric, the arrays for other metrics, and the predict time."""
    dataset, search = tuner.dataset, tuner.config.search
    predictions, decisions, seconds = time_predict(tuner, estimator, X)
    y, predictions = dataset.y[rows], downcast_codes(predictions, dataset)
    arrays = {"labels": downcast_codes(y, dataset), "predictions": predictions}
    if decisions is not None:
        arrays["decision_values"] = decisions
    names = [search.metric] if search else []
    metrics = compute_metrics(names, y, predictions, decisions, get_class_info(dataset))
    return metrics, arrays, seconds


def _find_absent_classes(y: np.ndarray, dataset: Dataset) -> list[int]:
    return np.flatnonzero(np.bincount(y, minlength=len(dataset.classes)) == 0).tolist()


def _evaluate_candidate(task: Task, tuner: Tuner, candidate: int) -> Record:
    """Fit the candidate at that grid index on the training rows, and score it."""
    dataset, fold, params = tuner.dataset, tuner.fold, tuner.get_params(candidate)
    train_metrics: dict[str, float] = {}
    with warnings.catch_warnings(record=True, action="always") as caught:
        estimator, fit_seconds, select_seconds = time_fit(tuner, params, task.model)
        metrics, arrays, seconds = _score_rows(tuner, estimator, fold.X_test, fold.test_rows)
        if task.data_config.protocol.scores_training_rows:
            train_metrics, train, _ = _score_rows(tuner, estimator, fold.X_train, fold.train_rows)
            arrays |= {f"scored_train_{name}": array for name, array in train.items()}
        arrays |= extract_model_arrays(estimator, fold, dataset)
    converged = bool(np.all(getattr(estimator, "converged_", True)))
    for warning in caught:
        if issubclass(warning.category, ConvergenceWarning):
            converged = False
        else:
            _log_warning_once(task.model, str(warning.message))

    arrays["test_rows"] = fold.test_rows.astype(np.int32)
    arrays["file_rows"] = dataset.file_rows[fold.test_rows].astype(np.int32)
    return Record(
        *task.cell,
        task.repeat,
        fold.index,
        status="ok",
        metrics=metrics,
        train_metrics=train_metrics,
        n_train=len(fold.train_rows),
        n_test=len(fold.test_rows),
        n_features=fold.X_train.shape[1],
        n_duplicate_test_rows=count_duplicate_test_rows(dataset, fold),
        n_predicted_classes=int(np.count_nonzero(np.bincount(arrays["predictions"]))),
        params=to_json_value(params),
        plain_one_hot=True,
        split_digest=compute_split_digest(fold.train_rows, fold.test_rows),
        untrained_classes=_find_absent_classes(fold.y_train, dataset),
        untested_classes=_find_absent_classes(fold.y_test, dataset),
        converged=converged,
        select_seconds=select_seconds,
        fit_seconds=fit_seconds,
        predict_seconds=seconds,
        arrays=arrays,
        **extract_model_fields(estimator),
    )


def _evaluate_selected_candidate(
    task: Task, tuner: Tuner, result: SearchResult, candidate: int, metric: str
) -> Record:
    """Evaluate the candidate that `metric` selected, and add the search's fields to its record."""
    record, search = _evaluate_candidate(task, tuner, candidate), tuner.config.search
    arrays, scores = dict(record.arrays), result.scores[metric]
    is_defined = ~np.isnan(scores).all(axis=0)
    # Reports interpret `candidate_scores` as the tuning metric, so fallback scores are omitted.
    if is_defined.any() and search and metric == search.metric:
        arrays["candidate_scores"] = METRICS[metric].sign * scores[:, is_defined]
    if result.subsample is not None:
        arrays["search_rows"] = result.subsample.astype(np.int32)
    has_tie_break_scores = not np.isnan(result.scores[TIE_BREAK_METRIC]).all()
    return replace(
        record,
        grid=to_json_value(tuner.grid),
        tuned_by=metric,
        ties_by_auc=metric != TIE_BREAK_METRIC and has_tie_break_scores,
        n_searched=record.n_train if result.subsample is None else len(result.subsample),
        n_candidates=len(scores),
        n_failed_candidates=int(result.failed.any(axis=1).sum()),
        search_seconds=result.seconds,
        path_notes=result.path_notes,
        arrays=arrays,
    )


def _search_tuning_splits(
    task: Task, dataset: Dataset, search: SearchConfig
) -> Iterator[SearchResult]:
    config, repeat = task.data_config, task.repeat
    splits = config.protocol.iter_tuning_splits(dataset, config.split_config, config.seed, repeat)
    for index, split in enumerate(splits):
        fold = make_fold(dataset, config, split, repeat, index)
        yield Tuner(task.estimator_config, config.seed, dataset, fold).search_test_rows(search)


def _iter_records(task: Task, dataset: Dataset) -> Iterator[Record]:
    config, search = task.data_config, task.estimator_config.search
    folds = (get_outer_fold(dataset, config, task.repeat, index) for index in task.folds)
    tuners = (Tuner(task.estimator_config, config.seed, dataset, fold) for fold in folds)
    if search is None:
        yield from (_evaluate_candidate(task, tuner, 0) for tuner in tuners)
    elif search.inner_folds:
        for tuner in tuners:
            result = tuner.search_inner_folds(search)
            selection = select_candidate([result], search.metric)
            yield _evaluate_selected_candidate(task, tuner, result, *selection)
    else:
        results = list(_search_tuning_splits(task, dataset, search))
        selection = select_candidate(results, search.metric)
        if len(results) != len(task.folds):
            # The folds share one search, so each record gets an equal fraction of its time.
            seconds = sum(result.seconds for result in results) / len(task.folds)
            results = [replace(results[0], seconds=seconds)] * len(task.folds)
        for tuner, result in zip(tuners, results, strict=True):
            yield _evaluate_selected_candidate(task, tuner, result, *selection)


def evaluate_task(task: Task, dataset: Dataset) -> list[Record]:
    """Return one record per fold of `task`.

    The status is "skipped" if `dataset` is too large for the model. Other errors propagate.
    """
    if task.skip_reason is not None:
        return task.make_failure_records("skipped", task.skip_reason)
    try:
        with isolate_global_state(task.seed):
            return list(_iter_records(task, dataset))
    except TooLargeError as error:
        return task.make_failure_records("skipped", str(error))
