"""One-vs-one voting, vectorized over candidates."""

from itertools import combinations

import numpy as np

from lssvm_bench.solvers.readout import round_decision_values


def list_class_pairs(n_classes: int) -> list[tuple[int, int]]:
    return list(combinations(range(n_classes), 2))


class OneVsOneVotes:
    """Combines binary decision values by the rule of scikit-learn's `OneVsOneClassifier`."""

    def __init__(self, n_candidates: int, n_rows: int, n_classes: int) -> None:
        self._votes, self._confidences = np.zeros((2, n_candidates, n_classes, n_rows))
        self._n_missing_pairs = np.full(n_candidates, len(list_class_pairs(n_classes)))

    def add(self, pair: tuple[int, int], indices: np.ndarray, decisions: np.ndarray) -> None:
        """Add the (n_indices, n_rows) decisions of candidates `indices`; positive is `pair[1]`."""
        first, second = pair
        self._votes[indices, first] += decisions <= 0
        self._votes[indices, second] += decisions > 0
        self._confidences[indices, first] -= decisions
        self._confidences[indices, second] += decisions
        self._n_missing_pairs[indices] -= 1

    def compute_decisions(self) -> np.ndarray:
        """Return shape (n_candidates, n_rows, n_classes); NaN for a candidate that lacks a pair."""
        # Mapped into (-1/3, 1/3), the summed confidences only break ties between vote counts.
        decisions = self._votes + self._confidences / (3 * (np.abs(self._confidences) + 1))
        decisions[self._n_missing_pairs > 0] = np.nan
        return round_decision_values(decisions)
