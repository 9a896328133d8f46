"""Scoring every candidate on every split: by the estimator's fast path, and the rest by refits."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.metrics import check_scoring

from lssvm_bench.backend.threads import limit_blas_threads
from lssvm_bench.search.candidates import Candidates
from lssvm_bench.search.estimator_protocol import (
    can_use_path,
    is_builtin,
    iter_path_outputs,
    verify_path_output,
)
from lssvm_bench.search.scoring import BatchScorer, make_batch_scorer
from lssvm_bench.sklearn_compat import call_scorer, safe_split
from lssvm_bench.splits import Split
from lssvm_bench.training_set import encode_labels


@dataclass(frozen=True)
class GridScores:
    """The result of a search. Arrays have shape (n_candidates, n_splits)."""

    #: By scorer name. NaN marks a failed fit, or a score that is undefined on the test rows.
    scores: dict[str, np.ndarray]
    #: A mask of the failed fits.
    failed: np.ndarray
    #: The number of (candidate, split) pairs that were refitted.
    n_refits: int
    #: The number of failed fits by error message.
    error_counts: Counter[str]
    first_error: Exception | None


@dataclass(frozen=True)
class GridScorer:
    """Scores the `candidates` of one estimator on splits of (X, y)."""

    estimator: BaseEstimator
    X: Any
    y: np.ndarray
    candidates: Candidates
    #: By name: anything that `GridSearchCV` accepts as a single `scoring`.
    scorers: Mapping[str, Any]
    #: Sample weights of shape (n_rows,), for fitting and for scoring.
    fit_weights: np.ndarray | None = None
    score_weights: np.ndarray | None = None
    #: Whether to propagate the error of the first failed fit.
    raise_errors: bool = False

    def make_batch_scorers(self) -> dict[str, BatchScorer]:
        """Return the scorers for the fast path, or {} if this search cannot use it."""
        if not can_use_path(self.estimator, self.candidates, self.fit_weights is not None):
            return {}
        batch_scorers = {}
        for name, scoring in self.scorers.items():
            if (scorer := make_batch_scorer(scoring, self.estimator)) is None:
                return {}
            batch_scorers[name] = scorer
        return batch_scorers

    def score(self, splits: Sequence[Split], n_threads: int | None = None) -> GridScores:
        """Score all candidates. The fast path uses `n_threads`, by default the BLAS limit."""
        shape = len(self.candidates), len(splits)
        scores = {name: np.full(shape, np.nan) for name in self.scorers}
        is_scored, failed = np.zeros((2, *shape), dtype=bool)
        if batch_scorers := self.make_batch_scorers():
            with limit_blas_threads(n_threads):
                self._score_path(splits, batch_scorers, scores, is_scored)

        scorers = {name: check_scoring(self.estimator, self.scorers[name]) for name in scores}
        refits, first_error = np.argwhere(~is_scored).tolist(), None
        error_counts: Counter[str] = Counter()
        for index, split_index in refits:
            try:
                refit_scores = self._score_refit(index, splits[split_index], scorers)
            except Exception as error:
                if self.raise_errors:
                    raise
                failed[index, split_index] = True
                error_counts[f"{type(error).__name__}: {error}"] += 1
                first_error = first_error or error
            else:
                for name, score in refit_scores.items():
                    scores[name][index, split_index] = score
        return GridScores(scores, failed, len(refits), error_counts, first_error)

    def _score_path(
        self,
        splits: Sequence[Split],
        scorers: Mapping[str, BatchScorer],
        scores: dict[str, np.ndarray],
        is_scored: np.ndarray,
    ) -> None:
        """Write the fast path's results into `scores` and mark them in `is_scored`."""
        labels, codes = encode_labels(self.y)
        # A model trained without one of the classes has decision values of another shape.
        split_indices = [
            index
            for index, (train, test) in enumerate(splits)
            if len(test) and np.bincount(codes[train], minlength=len(labels)).all()
        ]
        if not split_indices:
            return
        path_splits = [splits[index] for index in split_indices]
        primary_scores = scores[next(iter(scorers))]
        best_score, best_output = -np.inf, None
        for position, indices, decisions in iter_path_outputs(
            self.estimator, self.X, self.y, path_splits, self.candidates, self.fit_weights
        ):
            split_index, test = split_indices[position], path_splits[position][1]
            weights = None if self.score_weights is None else self.score_weights[test]
            is_scored[indices, split_index] = True
            for name, scorer in scorers.items():
                scores[name][indices, split_index] = scorer(
                    self.y[test], decisions, labels, weights
                )
            chunk_scores = np.nan_to_num(primary_scores[indices, split_index], nan=-np.inf)
            top = int(chunk_scores.argmax())
            if best_output is None or chunk_scores[top] > best_score:
                best_score = chunk_scores[top]
                best_output = indices[top], split_index, decisions[top].copy()
        if best_output is not None and not is_builtin(self.estimator):
            # Leakage or an ignored hyperparameter is most visible in the highest-scoring output.
            index, split_index, decisions = best_output
            model, X_test = self._refit_candidate(index, splits[split_index])
            verify_path_output(model, X_test, labels, decisions, self.candidates[index])

    def _refit_candidate(self, index: int, split: Split) -> tuple[BaseEstimator, Any]:
        """Return candidate `index` fitted on the split's training rows, and its test input."""
        train, test = split
        model = clone(self.estimator).set_params(**clone(self.candidates[index], safe=False))
        fit_params = {} if self.fit_weights is None else {"sample_weight": self.fit_weights[train]}
        model.fit(*safe_split(model, self.X, self.y, train), **fit_params)
        return model, safe_split(model, self.X, self.y, test, train)[0]

    def _score_refit(
        self, index: int, split: Split, scorers: Mapping[str, Any]
    ) -> dict[str, float]:
        model, X_test = self._refit_candidate(index, split)
        weights = None if self.score_weights is None else self.score_weights[split[1]]
        scores = {}
        for name, scorer in scorers.items():
            # A model may modify its input, so each scorer gets a copy.
            X_copy = X_test.copy() if isinstance(X_test, np.ndarray) else X_test
            scores[name] = call_scorer(scorer, model, X_copy, self.y[split[1]], weights)
        return scores
