"""The matrix pencils S1 + c S2 + shift I of the least-squares twin SVMs, for many c and shifts.

S1 is the scatter or Gram matrix of one class, and S2 that of the other classes.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache

import numpy as np

from lssvm_bench.solvers.linalg.shifted import (
    ShiftedSolver,
    WoodburyShifts,
    is_reducible,
    iter_shifted_solvers,
)
from lssvm_bench.solvers.twin.problems import Problem

#: A class is a low-rank update of the total scatter if its rank is at most width / LOW_RANK_RATIO.
#: The total is used only with at least this many classes.
LOW_RANK_RATIO = 6

type _LazyPair = Callable[[], tuple[np.ndarray, np.ndarray]]


def group_by_pencil(
    problems: Sequence[Problem], is_symmetric: bool
) -> dict[int, dict[float, list[tuple[int, float]]]]:
    """Group `problems` by matrix: item [k][c] lists (index, scale) for class k's S1 + c S2.

    `is_symmetric` means two classes with unweighted slacks. The second class then has the matrix
    S2 + c S1 = c (S1 + S2 / c), so both share their reductions on a grid that is closed under 1/c.
    """
    groups: dict[int, dict[float, list[tuple[int, float]]]] = defaultdict(lambda: defaultdict(list))
    for index, (class_index, c, _) in enumerate(problems):
        if is_symmetric and class_index == 1:
            groups[0][1 / c].append((index, c))
        else:
            groups[class_index][c].append((index, 1.0))
    return groups


class TotalScatter:
    """The matrix T of all rows, whose eigendecomposition the low-rank classes share."""

    def __init__(self, T: np.ndarray) -> None:
        self.T, self._lock = T, threading.Lock()
        self._decompose = cache(lambda: np.linalg.eigh(T))

    def get_eigenpairs(self) -> tuple[np.ndarray, np.ndarray]:
        with self._lock:
            eigenvalues, eigenvectors = self._decompose()
        return eigenvalues, eigenvectors


class Pencil:
    """One class's pencil, from the matrices (S1, S2) or the factors (R, D), computed on demand.

    With S1 = R'R and S2 = T - R'R - D'D, the matrix S1 + c S2 is a low-rank update of c T.
    """

    def __init__(self, matrices: _LazyPair, factors: _LazyPair, total: TotalScatter | None) -> None:
        self._get_matrices, self._get_factors, self._total = cache(matrices), cache(factors), total
        self._U: np.ndarray | None = None  # [R; D] in the eigenbasis of T

    def iter_solvers(
        self, c: float, shifts: np.ndarray
    ) -> Iterable[tuple[np.ndarray, ShiftedSolver]]:
        """Return (indices into `shifts`, solver) pairs that cover all shifts for this `c`."""
        if (total := self._total) and is_reducible(total.T, shifts / max(c, 1)).all():
            R, D = self._get_factors()
            if LOW_RANK_RATIO * len(R) <= len(total.T):
                values, vectors = total.get_eigenpairs()
                if self._U is None:
                    self._U = np.vstack([R, D]) @ vectors
                weights = np.repeat([1 - c, -c], [len(R), len(D)])
                solver = WoodburyShifts(c * values, vectors, self._U, weights, shifts)
                return [(np.arange(len(shifts)), solver)]
        S1, S2 = self._get_matrices()
        S = c * S2
        S += S1
        return iter_shifted_solvers(S, shifts)
