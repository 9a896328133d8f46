"""The `held_out_outputs` protocol: detecting a fast path, calling it and verifying its output."""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from inspect import signature
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import check_array, get_tags

from lssvm_bench.errors import PathMismatchError
from lssvm_bench.search.candidates import Candidates
from lssvm_bench.search.held_out import HeldOutOutput
from lssvm_bench.search.scoring import predict_decision_values
from lssvm_bench.sklearn_compat import safe_indexing
from lssvm_bench.solvers.readout import predict_class_indices
from lssvm_bench.splits import Split

# A class opts in to the fast path by defining one of these in its body.
_OPT_IN_ATTRIBUTES = {"held_out_outputs", "path_parameters"}
# The fast path calls these on every candidate, so a subclass can override them safely.
_PART_METHODS = {"make_loss", "make_membership", "make_shape", "constants"}
# The relative difference allowed between a fast path and a refit. An iterative solver may stop
# at a different point in each; a bug gives a far larger difference.
_PATH_TOLERANCE = 0.01


def has_path(estimator: object) -> bool:
    """Return whether `held_out_outputs` is valid for the class of `estimator`.

    A subclass inherits the fast path only if it overrides no methods other than `_PART_METHODS`.
    """
    classes = type(estimator).__mro__
    for index, cls in enumerate(classes):
        if _OPT_IN_ATTRIBUTES & vars(cls).keys():
            return callable(getattr(estimator, "held_out_outputs", None))
        for name, value in vars(cls).items():
            # scikit-learn adds `set_fit_request` and similar methods to every subclass.
            is_generated = name.endswith(("__", "_request"))
            if is_generated or name in _PART_METHODS or name in vars(estimator):
                continue
            is_method = callable(value) or hasattr(value, "__get__")
            if is_method and any(name in vars(parent) for parent in classes[index + 1 :]):
                return False
    return False


def _get_final_estimator(estimator: BaseEstimator) -> BaseEstimator:
    return estimator[-1] if type(estimator) is Pipeline else estimator


def is_builtin(estimator: BaseEstimator) -> bool:
    """Return whether this package defines the final estimator, so its path needs no check."""
    return type(_get_final_estimator(estimator)).__module__.startswith("lssvm_bench.")


def can_use_path(estimator: BaseEstimator, candidates: Candidates, is_weighted: bool) -> bool:
    """Return whether `iter_path_outputs` applies. In a `Pipeline`, only the last step may vary."""
    model = _get_final_estimator(estimator)
    if not has_path(model):
        return False
    if model is estimator:
        return not is_weighted or "sample_weight" in signature(model.held_out_outputs).parameters
    prefix = f"{estimator.steps[-1][0]}__"
    varies_last_step = all(name.startswith(prefix) for params in candidates for name in params)
    return varies_last_step and not is_weighted and not get_tags(model).input_tags.pairwise


def iter_path_outputs(
    estimator: BaseEstimator,
    X: Any,
    y: np.ndarray,
    splits: Sequence[Split],
    candidates: Candidates,
    sample_weight: np.ndarray | None = None,
) -> Iterator[HeldOutOutput]:
    """Yield the finite outputs of the fast path. Every training fold must contain all classes."""
    if type(estimator) is Pipeline:
        yield from _iter_pipeline_outputs(estimator, X, y, splits, candidates)
        return
    try:
        X = check_array(X, dtype=np.float64)
    except ValueError, TypeError:
        return  # refits either accept NaN, text or sparse input, or raise the appropriate error
    args = X, y, list(splits), list(candidates)
    kwargs = {} if sample_weight is None else {"sample_weight": sample_weight}
    if not is_builtin(estimator):
        args, kwargs = deepcopy((args, kwargs))  # a user-defined path may modify its arguments
    for split_index, indices, decisions in clone(estimator).held_out_outputs(*args, **kwargs):
        indices, decisions = np.asarray(indices, dtype=np.intp), np.asarray(decisions)
        if not len(indices):
            continue
        expected_shape = len(indices), len(splits[split_index][1])
        if decisions.shape[:2] != expected_shape:
            raise PathMismatchError(
                f"held_out_outputs of {type(estimator).__name__} yielded decision values of shape "
                f"{decisions.shape}; expected (n_candidates, n_test_rows) = {expected_shape} as "
                "the leading axes."
            )
        is_finite = np.isfinite(decisions.reshape(len(indices), -1).sum(axis=1))
        if is_finite.all():
            yield split_index, indices, decisions
        elif is_finite.any():
            yield split_index, indices[is_finite], decisions[is_finite]


def _iter_pipeline_outputs(
    pipeline: Pipeline, X: Any, y: np.ndarray, splits: Sequence[Split], candidates: Candidates
) -> Iterator[HeldOutOutput]:
    """Fit the transformers once per training fold, then run the last step's path on that fold."""
    candidates = [
        {name.partition("__")[2]: value for name, value in params.items()} for params in candidates
    ]
    if len(pipeline) == 1:
        yield from iter_path_outputs(pipeline[-1], X, y, splits, candidates)
        return
    for split_index, (train, test) in enumerate(splits):
        transformer = clone(pipeline[:-1])
        try:
            parts = [transformer.fit_transform(safe_indexing(X, train), y[train])]
            parts.append(transformer.transform(safe_indexing(X, test)))
            X_split = np.vstack([check_array(part, dtype=np.float64) for part in parts])
        except Exception:
            continue  # the refits of this split raise the same error and report it
        y_split = np.concatenate([y[train], y[test]])
        split = np.arange(len(train)), np.arange(len(train), len(X_split))
        outputs = iter_path_outputs(pipeline[-1], X_split, y_split, [split], candidates)
        yield from ((split_index, indices, decisions) for _, indices, decisions in outputs)


def verify_path_output(
    refitted: BaseEstimator,
    X_test: Any,
    labels: np.ndarray,
    decisions: np.ndarray,
    params: Mapping[str, Any],
) -> None:
    """Raise `PathMismatchError` unless a fast path's `decisions` match those of `refitted`."""
    codes = predict_class_indices(decisions[None])[0]
    differs = labels[codes] != np.ravel(refitted.predict(X_test))
    mismatch = ""
    if hasattr(refitted, "decision_function"):
        expected = predict_decision_values(refitted, X_test)
        assert expected is not None
        if expected.shape != decisions.shape:
            mismatch = f"the decision values have shape {decisions.shape}, not {expected.shape}"
        elif np.linalg.norm(expected - decisions) > _PATH_TOLERANCE * np.linalg.norm(expected):
            mismatch = f"the decision values differ by up to {abs(expected - decisions).max():.3g}"
        else:
            # Ignore rows on the decision boundary, where a tolerated difference changes the class.
            differs &= codes == predict_class_indices(expected[None])[0]
    if not mismatch and differs.mean() > _PATH_TOLERANCE:
        mismatch = f"{differs.sum():,} of {len(differs):,} predictions differ"
    if mismatch:
        raise PathMismatchError(
            f"held_out_outputs of {type(_get_final_estimator(refitted)).__name__} does not match a "
            f"refit with {dict(params)}: {mismatch}. It must yield the values of decision_function "
            "(for two classes, positive for classes_[1]). Fix it, or remove it to search by refits."
        )
