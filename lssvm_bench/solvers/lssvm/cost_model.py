"""Relative run times of the dual LS-SVM solvers, from operation counts and never from a clock.

The unit is approximate seconds on one core, and only ratios matter. A wrong estimate costs time
but not accuracy, because a direct solver is the fallback for an iteration that does not converge.
"""

from dataclasses import dataclass

import numpy as np

from lssvm_bench.backend.lapack import EPS
from lssvm_bench.solvers.linalg.low_rank import BLOCK_SIZE, LowRankFactor
from lssvm_bench.solvers.lssvm.lanczos import is_in_window
from lssvm_bench.solvers.lssvm.limits import get_max_rank
from lssvm_bench.solvers.lssvm.systems import MAX_RESIDUAL, Systems

# Seconds per operation in a large matrix product, float64 read from memory, float64 kernel value,
# and NumPy call.
_FLOP = 2.5e-11
_READ = 4e-10
_ENTRY = 8e-9
_CALL = 5e-6

#: Up to this many Cs, one Cholesky factorization each is cheaper than one tridiagonal reduction.
MAX_CHOLESKY_CS = 3
# The speedup required of an iterative solver, because its iteration count is only an estimate.
_MIN_SPEEDUP = 1.25
# The fraction of the other solvers' time that may be spent on probing the kernel's rank.
_EXPLORATION_BUDGET = 0.055
# With fewer rows, probing the rank would take a tenth of the direct solver's time.
_MIN_ROWS_FOR_FIT = 1500
_MIN_ROWS_FOR_PATH = 1000
_MIN_ROWS_FOR_FOLDS = 750
# With noisy labels, the round-off of a residual is about this multiple of eps C sqrt(n).
_ROUND_OFF_FACTOR = 7
# Above about this many iterations, float32 saves more than its conversion and restarts cost.
_MIN_FLOAT32_ITER = 20
# The limit on the error of float32 products, eps sqrt(n) max(K), relative to the ridge.
_MAX_FLOAT32_ERROR = 2e-3


@dataclass(frozen=True)
class ConjugateGradientPlan:
    """The Cs that conjugate gradients are expected to solve fastest, and their preconditioner."""

    factor: LowRankFactor
    #: Indices into `Systems.Cs` in ascending order of C, and the stage of `factor` for each.
    C_indices: np.ndarray
    stages: list[int]
    #: The estimated iteration count for the largest of these Cs.
    n_iter: float
    use_float32: bool


def _estimate_direct_seconds(systems: Systems, n_Cs: int) -> float:
    _, n_folds, n_outputs, n = systems.shape
    n_held_out = sum(map(len, systems.folds))
    if not n_held_out:
        cholesky_seconds = n**3 / 6 * _FLOP + 4 * (1 + n_outputs) * n**2 * _READ
        return n_Cs * cholesky_seconds if n_Cs <= MAX_CHOLESKY_CS else 2.7 * n**3 * _FLOP
    if n_Cs <= MAX_CHOLESKY_CS:
        return 1.2 * n_Cs * n**3 * _FLOP
    return (4.3 * n**3 + n_Cs * n * n_held_out**2 / n_folds) * _FLOP


def _estimate_lanczos_seconds(systems: Systems, Cs: np.ndarray) -> float:
    """Estimate one factorization per fold and window of `Cs`, plus the iterations."""
    _, n_folds, n_outputs, n = systems.shape
    m = n - sum(map(len, systems.folds)) / n_folds
    per_iter = m**2 * min(0.7 * n_outputs * _READ, 2.5 * _READ + n_outputs * _FLOP) + 20 * _CALL
    seconds = 0.0
    while len(Cs):
        window = is_in_window(Cs)
        n_iter = 12 * (Cs.max() / Cs[window].min()) ** 0.25
        seconds += n_folds * (m**3 / 3 * _FLOP + 8 * m**2 * _READ + n_iter * per_iter)
        seconds += 2 * n**2 * len(Cs) * n_folds * n_outputs * _FLOP
        Cs = Cs[~window]
    return seconds


def can_iterate(systems: Systems) -> bool:
    """Return whether an iterative solver can reach `MAX_RESIDUAL` and might be faster."""
    n, Cs = systems.n_rows, systems.Cs
    # The dual coefficients, and hence the round-off of the residual, grow with C.
    if _ROUND_OFF_FACTOR * EPS * Cs.min() * systems.weights.mean() * n**0.5 > MAX_RESIDUAL:
        return False
    if len(systems.folds) > 1:
        return n >= _MIN_ROWS_FOR_FOLDS
    return n >= (_MIN_ROWS_FOR_PATH if len(Cs) > MAX_CHOLESKY_CS else _MIN_ROWS_FOR_FIT)


def is_lanczos_faster(systems: Systems) -> bool:
    """Return whether Lanczos is expected to be faster than a direct solver."""
    if len(systems.Cs) == len(systems.folds) == 1:
        return False
    direct_seconds = _estimate_direct_seconds(systems, len(systems.Cs))
    return _MIN_SPEEDUP * _estimate_lanczos_seconds(systems, systems.Cs) < direct_seconds


def _estimate_iterations(scaled_traces: np.ndarray, n: int) -> np.ndarray:
    """Estimate the conjugate gradient iterations from C times the trace of K - F'F.

    The formula was fitted to RBF kernels on six UCI datasets, with an error of about a third.
    """
    return 3 + 0.5 * scaled_traces**0.4 * n**0.2


class _PartitionCost:
    """The cost of solving the j smallest Cs by conjugate gradients and the rest otherwise."""

    def __init__(self, systems: Systems, is_stored: bool) -> None:
        self.systems, self.is_stored = systems, is_stored
        self.order = np.argsort(systems.Cs, kind="stable")
        self.Cs = systems.Cs[self.order]
        self._remainder_seconds = [*map(self._estimate_remainder, range(len(self.Cs))), 0.0]

    def _estimate_remainder(self, j: int) -> float:
        if not self.is_stored:
            return np.inf
        direct_seconds = _estimate_direct_seconds(self.systems, len(self.Cs) - j)
        if len(self.Cs) == len(self.systems.folds) == 1:
            return direct_seconds
        lanczos_seconds = _estimate_lanczos_seconds(self.systems, self.Cs[j:])
        return min(direct_seconds, _MIN_SPEEDUP * lanczos_seconds)

    def find_minimum(self, ranks: np.ndarray, traces: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the minimum cost and the stages of its j Cs, given each stage's rank and trace."""
        _, n_folds, n_outputs, n = self.systems.shape
        n_systems = n_folds * n_outputs
        n_iter = _estimate_iterations(self.Cs[:, None] * traces, n)
        # The cost of an iteration has a part that all systems share, and a part for each C.
        shared = n**2 * min(0.6 * n_systems, 1.5) * _READ + 2 * n * ranks * _READ
        shared += 60 * _CALL + (0 if self.is_stored else n**2 * _ENTRY / 6)
        per_C = n_systems * (2 * n * (n + 2 * ranks) * _FLOP + 30 * n * _READ)
        per_C += n_folds * (ranks**2 * _READ + 4 * _CALL)
        setup = (n * ranks**2 + n_folds * ranks**3 / 2) * _FLOP + 4 * n * ranks * _READ
        best_if_shared = (setup + n_iter * per_C).argmin(axis=1)
        best_if_largest = (setup + n_iter * (per_C + shared)).argmin(axis=1)
        options = [(self._remainder_seconds[0], best_if_shared[:0])]
        for j, last_stage in enumerate(best_if_largest, 1):
            # All Cs iterate together, so none may need more iterations than the largest.
            max_iter = n_iter[j - 1, last_stage]
            stages = np.maximum(best_if_shared[:j], (n_iter[:j] <= max_iter).argmax(axis=1))
            stages[-1] = last_stage
            seconds = (setup[stages] + n_iter[np.arange(j), stages] * per_C[stages]).sum()
            seconds += max_iter * shared[stages.max()]
            options.append((_MIN_SPEEDUP * seconds + self._remainder_seconds[j], stages))
        return options[np.argmin([seconds for seconds, _ in options])]


def plan_conjugate_gradient(
    systems: Systems, is_stored: bool = True
) -> ConjugateGradientPlan | None:
    """Grow a low-rank factor while that saves time. Return None if no C would benefit from it.

    Unless K `is_stored`, it is recomputed in every iteration and no other solver is available.
    """
    n, held_out = systems.n_rows, np.concatenate(systems.folds)
    if len(np.unique(held_out)) < len(held_out):
        return None  # the preconditioner requires disjoint folds
    cost = _PartitionCost(systems, is_stored)
    if not len(cost.find_minimum(np.array([BLOCK_SIZE // 2]), np.zeros(1))[1]):
        return None  # too many systems, even if the first block were exact
    factor = LowRankFactor(systems.columns, get_max_rank(n))
    ranks, traces = np.zeros(1), np.array([factor.stages[0][1] @ systems.weights])
    while factor.add_block():
        rank, residual = factor.stages[-1]
        ranks, traces = np.append(ranks, rank), np.append(traces, residual @ systems.weights)
        if len(ranks) > 2 and not _should_add_block(cost, ranks, traces):
            break
    if not np.isfinite(traces).all() or not len(stages := cost.find_minimum(ranks, traces)[1]):
        return None
    max_C = cost.Cs[len(stages) - 1]
    n_iter = float(_estimate_iterations(max_C * traces[stages[-1]], n))
    error = np.finfo(np.float32).eps * n**0.5 * factor.max_diagonal * max_C * systems.weights.max()
    use_float32 = bool(error < _MAX_FLOAT32_ERROR) and (n_iter > _MIN_FLOAT32_ITER or not is_stored)
    C_indices = cost.order[: len(stages)]
    return ConjugateGradientPlan(factor, C_indices, stages.tolist(), n_iter, use_float32)


def _estimate_growth_seconds(n: int, rank: float, new_rank: float) -> float:
    return n * (new_rank**2 - rank**2) * _FLOP + n * (new_rank - rank) * 2 * _ENTRY


def _should_add_block(cost: _PartitionCost, ranks: np.ndarray, traces: np.ndarray) -> bool:
    """Return whether a higher rank would save time, extrapolating the trace as a power law."""
    n, rank, middle = cost.systems.n_rows, ranks[-1], len(ranks) // 2
    if not 0 < traces[-1] < np.inf:
        return False
    exponent = np.log(traces[middle] / traces[-1]) / np.log(rank / ranks[middle])
    seconds, stages = cost.find_minimum(ranks, traces)
    # Extrapolation is unreliable at low rank, so add blocks while they fit in the budget.
    exploration_seconds = _estimate_growth_seconds(n, 0, rank + BLOCK_SIZE)
    if not len(stages) and exploration_seconds < _EXPLORATION_BUDGET * seconds:
        return True
    new_ranks = np.minimum([rank + BLOCK_SIZE, 2 * rank, 4 * rank, 8 * rank], get_max_rank(n))
    for new_rank in np.unique(new_ranks):
        new_trace = traces[-1] * (rank / new_rank) ** exponent
        new_seconds, _ = cost.find_minimum(np.append(ranks, new_rank), np.append(traces, new_trace))
        if new_seconds + _estimate_growth_seconds(n, rank, new_rank) < seconds:
            return True
    return False
