"""A grid search in which the estimator shares computation across candidates and folds."""

import warnings
from collections import defaultdict
from collections.abc import Mapping
from time import perf_counter
from typing import Any, ClassVar, Self

import numpy as np
from joblib import effective_n_jobs
from scipy.stats import rankdata
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import get_scorer_names
from sklearn.model_selection import ParameterGrid, check_cv
from sklearn.utils import assert_all_finite, check_array, column_or_1d, indexable

from lssvm_bench.metrics import METRICS
from lssvm_bench.search.candidates import Candidates
from lssvm_bench.search.estimator_protocol import is_builtin
from lssvm_bench.search.grid_scores import GridScorer, GridScores
from lssvm_bench.search.scoring import make_scorer_for_labels
from lssvm_bench.sklearn_compat import (
    GridSearchAdapter,
    StrOptions,
    get_parameter_constraints,
    validate_params,
)

# A name that scikit-learn also defines keeps scikit-learn's meaning.
_EXTRA_SCORINGS = set(METRICS) - set(get_scorer_names())
_BASE_CONSTRAINTS = get_parameter_constraints(GridSearchAdapter)


class PathSearchCV(GridSearchAdapter):
    """A faster `GridSearchCV` that returns the same scores and selects the same candidate.

    An estimator provides a fast path by defining one method::

        def held_out_outputs(self, X, y, splits, candidates):
            yield split_index, candidate_indices, decisions

    X is a float64 array, `splits` a list of (train indices, test indices), and `candidates` a list
    of parameter dicts. ``decisions[i]`` is the output of `decision_function` on the split's test
    rows after fitting ``candidates[candidate_indices[i]]`` on its training rows. Results that the
    method omits or yields as NaN are computed by refits, as are all results of an estimator
    without the method. A user-defined fast path is verified against one refit. A `Pipeline` uses
    the fast path of its last step if no other step is searched.

    A fit that fails scores `error_score`. Ties are resolved in favor of the first candidate.

    Parameters
    ----------
    estimator, param_grid, cv, refit, verbose, pre_dispatch, error_score, return_train_score
        As in `GridSearchCV`.
    scoring : str, callable, list or dict, optional
        As in `GridSearchCV`. Also accepts "g_mean", "mcc", "sensitivity", "specificity", "pr_auc"
        and "error_rate" (negated), for which the minority class of a binary problem is positive.
        A scorer that needs probabilities or the fitted estimator disables the fast path.
    n_jobs : int, optional
        The number of threads for the fast path; by default, the BLAS thread limit. Without a fast
        path, the number of processes, as in `GridSearchCV`.

    Attributes
    ----------
    cv_results_, best_params_, best_score_, best_index_, best_estimator_
        As in `GridSearchCV`. The fast path does not time individual fits, so ``mean_fit_time`` is
        the search time divided by the number of fits, and ``mean_score_time`` is 0.
    n_refits_ : int
        The number of (candidate, split) pairs that were computed by refits.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from lssvm_bench import LSSVM, PathSearchCV
    >>> X, y = make_moons(200, noise=0.2, random_state=0)
    >>> search = PathSearchCV(LSSVM(gamma=2.0), {"C": [1e-3, 10]}, scoring="g_mean").fit(X, y)
    >>> search.best_params_, search.n_refits_
    ({'C': 10}, 0)
    """

    _parameter_constraints: ClassVar = {
        **_BASE_CONSTRAINTS,
        "scoring": [*_BASE_CONSTRAINTS["scoring"], StrOptions(_EXTRA_SCORINGS)],
    }
    #: `scoring`, with the extra names replaced by scorers for the labels of the latest `fit`.
    _scoring: Any
    n_splits_: int
    cv_results_: dict[str, Any]

    def __init__(
        self,
        estimator: BaseEstimator,
        param_grid: Any,
        cv: Any = 5,
        scoring: Any = None,
        refit: Any = True,
        n_jobs: int | None = None,
        *,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        error_score: float | str = np.nan,
        return_train_score: bool = False,
    ) -> None:
        super().__init__(
            estimator,
            param_grid,
            cv=cv,
            scoring=scoring,
            refit=refit,
            n_jobs=n_jobs,
            verbose=verbose,
            pre_dispatch=pre_dispatch,
            error_score=error_score,
            return_train_score=return_train_score,
        )

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Score every candidate on every split, then refit the best one on all of X."""
        validate_params(self)
        self._scoring = _replace_extra_scorings(self.scoring, y)
        scorers, refit_metric = self._make_scorers()
        X, y = indexable(X, y)
        fit_params, score_params, split_params = self._route_params(params)
        grid_scorer = self._make_grid_scorer(X, y, fit_params, score_params)
        if grid_scorer is None:
            super().fit(X, y, **params)
            self.n_refits_ = self.n_splits_ * len(self.cv_results_["params"])
            return self

        start, candidates = perf_counter(), grid_scorer.candidates
        indices = np.arange(len(grid_scorer.y))  # a splitter may yield boolean masks
        cv_splits = check_cv(self.cv, y, classifier=True).split(X, y, **split_params)
        splits = [(indices[train], indices[test]) for train, test in cv_splits]
        if not (splits and candidates):
            raise ValueError(
                f"No fits were performed: cv has {len(splits)} splits and param_grid has "
                f"{len(candidates)} candidates."
            )
        self.scorer_, self.multimetric_ = scorers, isinstance(scorers, dict)
        self.n_splits_ = len(splits)
        if self.verbose:
            print(f"Scoring {len(candidates)} candidates on each of {len(splits)} folds")
        n_threads = effective_n_jobs(self.n_jobs) if self.n_jobs else None
        results = {"test": grid_scorer.score(splits, n_threads)}
        self._report_failures(results["test"])
        if self.return_train_score:
            results["train"] = grid_scorer.score([(train, train) for train, _ in splits], n_threads)
        self.n_refits_ = results["test"].n_refits
        scores = {
            f"{subset}_{name}": self._fill_error_score(result.scores[name], result.failed)
            for name in grid_scorer.scorers
            for subset, result in results.items()
        }
        self.cv_results_ = _format_cv_results(candidates, scores, perf_counter() - start)
        if self.verbose > 1:
            for index, candidate in enumerate(candidates):
                means = (f"{name}={array[index].mean():.3f}" for name, array in scores.items())
                print(f"[CV] {candidate}: {', '.join(means)}")
        self._refit_best_candidate(X, y, refit_metric, fit_params)
        return self

    def _resolve_scoring(self) -> Any:
        # Metadata routing requests the scorers before `fit`, when the labels are unknown.
        return getattr(self, "_scoring", _replace_extra_scorings(self.scoring, []))

    def _make_grid_scorer(
        self, X: Any, y: Any, fit_params: Mapping[str, Any], score_params: Mapping[str, Any]
    ) -> GridScorer | None:
        """Return None if the fast path does not apply, so `GridSearchCV` must run the search."""
        if y is None or {*fit_params, *score_params} - {"sample_weight"}:
            return None
        if np.shape(y)[1:] not in ((), (1,)) or self._has_callbacks():
            return None
        is_multimetric = isinstance(self._scoring, dict)
        scorers = self._scoring if is_multimetric else {"score": self._scoring}
        has_callable = not all(isinstance(scoring, str) for scoring in scorers.values())
        if is_multimetric and score_params and has_callable:
            return None  # scikit-learn decides which scorers receive the weights
        weights = [
            None if params.get("sample_weight") is None else np.asarray(params["sample_weight"])
            for params in (fit_params, score_params)
        ]
        if any(array is not None and array.shape != np.shape(y)[:1] for array in weights):
            return None
        grid_scorer = GridScorer(
            self.estimator,
            X,
            np.ravel(y),
            list(ParameterGrid(self.param_grid)),
            scorers,
            fit_weights=weights[0],
            score_weights=weights[1],
            raise_errors=self.error_score == "raise",
        )
        if not grid_scorer.make_batch_scorers():
            return None
        assert_all_finite(column_or_1d(y, warn=True), input_name="y")
        if is_builtin(self.estimator) and hasattr(self.estimator, "held_out_outputs"):
            check_array(X, input_name="X")  # raise once instead of failing every fit
        return grid_scorer

    def _report_failures(self, result: GridScores) -> None:
        common_errors, failed = result.error_counts.most_common(3), result.failed
        details = "".join(f"\n{count} x {message}" for message, count in common_errors)
        if failed.all() or (failed.any(axis=1).all() and np.isnan(self.error_score)):
            raise ValueError(f"All {len(failed)} candidates failed.{details}")
        if failed.any():
            warnings.warn(
                f"{failed.sum()} of {failed.size} fits failed. Their score is set to "
                f"error_score={self.error_score}.{details}",
                FitFailedWarning,
                stacklevel=3,
            )

    def _fill_error_score(self, scores: np.ndarray, failed: np.ndarray) -> np.ndarray:
        return np.where(failed, self.error_score, scores) if failed.any() else scores

    def _refit_best_candidate(
        self, X: Any, y: Any, refit_metric: Any, fit_params: Mapping[str, Any]
    ) -> None:
        """Set the `best_*` attributes under the same conditions as `GridSearchCV`."""
        if self.refit or not self.multimetric_:
            self.best_index_ = self._find_best_index(refit_metric)
            self.best_params_ = self.cv_results_["params"][self.best_index_]
            if not callable(self.refit):
                self.best_score_ = self.cv_results_[f"mean_test_{refit_metric}"][self.best_index_]
        if self.refit:
            start = perf_counter()
            model = clone(self.estimator).set_params(**clone(self.best_params_, safe=False))
            model.fit(X, y, **fit_params)
            self.best_estimator_, self.refit_time_ = model, perf_counter() - start
            if hasattr(model, "feature_names_in_"):
                self.feature_names_in_ = model.feature_names_in_


def _replace_extra_scorings(scoring: Any, y: Any) -> Any:
    """Replace the names in `_EXTRA_SCORINGS` with scorers, and a list of names with a dict."""
    if isinstance(scoring, str):
        return make_scorer_for_labels(scoring, y) if scoring in _EXTRA_SCORINGS else scoring
    if isinstance(scoring, list | tuple | set) and len(set(scoring)) == len(scoring):
        scoring = {name: name for name in scoring}
    if isinstance(scoring, dict):
        return {name: _replace_extra_scorings(value, y) for name, value in scoring.items()}
    return scoring


def _format_cv_results(
    candidates: Candidates, scores: Mapping[str, np.ndarray], seconds: float
) -> dict[str, Any]:
    """Build `cv_results_` with the layout and arithmetic of `GridSearchCV`, to preserve ties."""
    n_candidates, n_splits = next(iter(scores.values())).shape
    fit_time = seconds / (n_candidates * n_splits)
    results: dict[str, Any] = {"mean_fit_time": np.full(n_candidates, fit_time)}
    for name in ("std_fit_time", "mean_score_time", "std_score_time"):
        results[name] = np.zeros(n_candidates)
    results |= _make_param_columns(candidates) | {"params": candidates}
    for name, array in scores.items():
        results |= {f"split{index}_{name}": column for index, column in enumerate(array.T)}
        means = results[f"mean_{name}"] = array.mean(axis=1)
        results[f"std_{name}"] = array.std(axis=1)
        if name.startswith("test_"):
            ranks = rankdata(-np.nan_to_num(means, nan=-np.inf), method="min")
            results[f"rank_{name}"] = ranks.astype(np.int32)
    return results


def _make_param_columns(candidates: Candidates) -> dict[str, Any]:
    columns: dict[str, np.ndarray] = defaultdict(lambda: np.empty(len(candidates), dtype=object))
    for index, params in enumerate(candidates):
        for name, value in params.items():
            columns[name][index] = value
    masked_columns = {}
    for name, column in columns.items():
        is_missing = [name not in params for params in candidates]
        is_numeric = all(isinstance(value, int | float | np.number) for value in column)
        values = column.tolist() if is_numeric else column
        masked_columns[f"param_{name}"] = np.ma.array(values, mask=is_missing)
    return masked_columns
