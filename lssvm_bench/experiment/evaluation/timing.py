"""Timed refit and prediction, excluding the one-time warm-up costs of a process."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Any

import numpy as np

from lssvm_bench.experiment.evaluation.tuning import Tuner
from lssvm_bench.search.scoring import expand_to_all_classes, predict_decision_values

#: A single timing below this is dominated by noise, so the median of several fits is reported.
_SHORT_FIT_SECONDS = 0.01
_SHORT_FIT_REPEATS = 3
#: A model's first fit in a process can include imports, compilation and BLAS buffer allocation.
#: It is timed again if it took less than this.
_COLD_FIT_SECONDS = 5.0
_WARM_UP_ROWS = 64

_warm_models: set[str] = set()


@contextmanager
def preserve_random_state() -> Iterator[None]:
    """Restore the global generators of `random` and NumPy on exit."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


def time_fit(tuner: Tuner, params: dict[str, Any], label: str) -> tuple[Any, float, float | None]:
    """Refit without reusing any of the search; return the estimator, fit time and selection time.

    The estimator is always that of the first fit. Repeated fits affect only the times.
    """
    fold = tuner.fold

    def fit_estimator() -> tuple[Any, float]:
        estimator = tuner.build_estimator(params)
        X, y = fold.X_train.copy(), fold.to_model_labels(fold.y_train)
        start = perf_counter()
        estimator.fit(X, y)
        return estimator, perf_counter() - start

    estimator, seconds = fit_estimator()
    timed = estimator
    # The number of repeats depends on the clock, so they must not advance the global generators.
    with preserve_random_state():
        if label not in _warm_models and seconds < _COLD_FIT_SECONDS:
            timed, seconds = fit_estimator()
            timed.predict(fold.X_test[:_WARM_UP_ROWS].copy())
        _warm_models.add(label)
        if seconds < _SHORT_FIT_SECONDS:
            fits = [(timed, seconds), *(fit_estimator() for _ in range(_SHORT_FIT_REPEATS - 1))]
            timed, seconds = sorted(fits, key=lambda fit: fit[1])[len(fits) // 2]
    select_seconds = getattr(timed, "select_seconds_", None)
    return estimator, seconds, None if select_seconds is None else float(select_seconds)


def _can_predict_from_decisions(estimator: Any) -> bool:
    """Return whether the class that defines `predict` also defines `predict_from`."""
    defining_class = next(cls for cls in type(estimator).__mro__ if "predict" in vars(cls))
    return "predict_from" in vars(defining_class)


def time_predict(
    tuner: Tuner, estimator: Any, X: np.ndarray
) -> tuple[np.ndarray, np.ndarray | None, float]:
    """Return the predicted class codes, the decision values (if any) and the prediction time."""
    trained_classes, X_copy = tuner.fold.trained_classes, X.copy()
    is_single_pass = _can_predict_from_decisions(estimator)
    start = perf_counter()
    if is_single_pass:
        decisions = estimator.decision_function(X_copy)
        labels = np.asarray(estimator.predict_from(decisions))
    else:
        labels = np.asarray(estimator.predict(X_copy))
    seconds = perf_counter() - start
    if labels.size != len(X) or not np.isin(labels, np.arange(len(trained_classes))).all():
        raise ValueError("predict must return, for each row, one of the labels that fit was given.")
    if not is_single_pass:
        decisions = predict_decision_values(estimator, X.copy())
    if decisions is not None:
        n_classes = len(tuner.dataset.classes)
        decisions = expand_to_all_classes(decisions[None], trained_classes, n_classes)[0]
    return trained_classes[labels.ravel().astype(np.intp)], decisions, seconds
