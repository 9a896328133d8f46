"""The problems of a twin SVM: one per class and pair of regularization parameters."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from lssvm_bench.backend.threads import thread_map

#: Solves one class's problems at the given indices for one ridge. Returns whether all converged.
type RidgeSolver = Callable[[float, list[int]], bool]


class Problem(NamedTuple):
    """One class's problem: `c` weights the loss of the other rows, and `ridge` weights |w|^2."""

    class_index: int
    c: float
    ridge: float


class WeightedSamples(NamedTuple):
    """Features (n_rows, m), class indices (n_rows,) and slack weights (n_rows,)."""

    Phi: np.ndarray
    y: np.ndarray
    weights: np.ndarray

    def select_other_classes(self, class_index: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the features and weights of the other classes' rows with a positive weight."""
        rows = np.flatnonzero((self.y != class_index) & (self.weights > 0))
        return self.Phi[rows], self.weights[rows]


def solve_ridge_groups(
    problems: Sequence[Problem],
    prepare_class: Callable[[int], RidgeSolver],
    max_threads: int | None,
) -> bool:
    """Call `prepare_class(class_index)(ridge, indices)` for each class and ridge.

    `indices` point into `problems` and are sorted by c. Return whether every call returned True.
    """
    groups: dict[int, dict[float, list[int]]] = defaultdict(lambda: defaultdict(list))
    for index in sorted(range(len(problems)), key=problems.__getitem__):
        groups[problems[index].class_index][problems[index].ridge].append(index)

    def solve_class(class_index: int) -> bool:
        solve = prepare_class(class_index)
        items = groups[class_index].items()
        return all(thread_map(lambda item: solve(*item), items, max_threads))

    return all(thread_map(solve_class, groups, max_threads))
