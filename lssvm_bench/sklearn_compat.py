"""The private scikit-learn API that this package uses, isolated in one module.

Nothing here has a public equivalent. Estimators also declare `_parameter_constraints`, which
`validate_params` reads.
"""

from collections.abc import Mapping
from copy import copy
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.metrics._scorer import _MultimetricScorer, _Scorer
from sklearn.model_selection import GridSearchCV
from sklearn.utils import _safe_indexing as safe_indexing
from sklearn.utils._param_validation import (
    Interval,
    RealNotInt,
    StrOptions,
    validate_parameter_constraints,
)
from sklearn.utils.metaestimators import _safe_split as safe_split
from sklearn.utils.validation import _check_sample_weight as check_sample_weight

__all__ = [
    "GridSearchAdapter",
    "Interval",
    "RealNotInt",
    "StrOptions",
    "call_scorer",
    "check_sample_weight",
    "get_parameter_constraints",
    "get_response_methods",
    "safe_indexing",
    "safe_split",
    "validate_parameter_constraints",
    "validate_params",
]


def get_parameter_constraints(estimator: object) -> dict[str, Any]:
    """Return the constraints that an estimator or its class declares, by parameter name."""
    return getattr(estimator, "_parameter_constraints", {})


def validate_params(estimator: Any) -> None:
    """Raise `ValueError` if a constructor parameter violates its constraint."""
    estimator._validate_params()


def get_response_methods(scorer: object) -> list[str]:
    """Return the estimator methods that a `make_scorer` scorer tries; [] for other callables."""
    return np.atleast_1d(scorer._response_method).tolist() if isinstance(scorer, _Scorer) else []


def call_scorer(
    scorer: Any, estimator: Any, X: Any, y: np.ndarray, sample_weight: np.ndarray | None
) -> float:
    """Return `scorer(estimator, X, y)`, weighted by `sample_weight` unless that is None."""
    if sample_weight is None:
        return scorer(estimator, X, y)
    # From scikit-learn 1.11, a `make_scorer` scorer accepts weights only as routed metadata.
    with config_context(enable_metadata_routing=isinstance(scorer, _Scorer) or None):
        return scorer(estimator, X, y, sample_weight=sample_weight)


class GridSearchAdapter(GridSearchCV):
    """Exposes the steps of `GridSearchCV.fit` to a subclass that replaces the evaluation loop."""

    def _resolve_scoring(self) -> Any:
        """Return `scoring` in a form that `GridSearchCV` accepts."""
        raise NotImplementedError

    def _get_scorers(self) -> tuple[Any, Any]:
        search = copy(self)
        search.scoring = self._resolve_scoring()
        return GridSearchCV._get_scorers(search)

    def _make_scorers(self) -> tuple[Any, Any]:
        """Return the value for `scorer_` (a dict if multimetric) and the refit metric's name."""
        scorer, refit_metric = self._get_scorers()
        return scorer._scorers if isinstance(scorer, _MultimetricScorer) else scorer, refit_metric

    def _route_params(self, params: Mapping[str, Any]) -> tuple[dict[str, Any], ...]:
        """Return the keyword arguments for the estimator's `fit`, the scorer and the splitter."""
        routed = self._get_routed_params_for_fit(params)
        return routed.estimator.fit, routed.scorer.score, routed.splitter.split

    def _has_callbacks(self) -> bool:
        return bool(getattr(self, "_skl_callbacks", None))

    def _find_best_index(self, refit_metric: Any) -> int:
        return self._select_best_index(self.refit, refit_metric, self.cv_results_)
