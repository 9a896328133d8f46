"""Time and memory estimates for fits and searches, accurate to within a small factor.

In the formulas, n is the number of rows, d of input features, k of classes, and m of features in
the model's feature space. Estimators are imported for type checking only: they import this module.
"""

import warnings
from collections.abc import Callable
from functools import cache
from math import prod
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple

from lssvm_bench.backend.threads import get_thread_count
from lssvm_bench.errors import PathDroppedWarning
from lssvm_bench.machine import MEMORY_FRACTION, get_usable_memory_bytes
from lssvm_bench.search.candidates import CandidateGroup, Grid
from lssvm_bench.search.held_out import MAX_DECISION_VALUES
from lssvm_bench.solvers.lssvm import limits
from lssvm_bench.training_set import MAX_SHARED_ELEMENTS, DataSize, resolve_count

if TYPE_CHECKING:
    from sklearn.svm import SVC

    from lssvm_bench.models.base import KernelClassifier
    from lssvm_bench.models.lssvm.full import LSSVM
    from lssvm_bench.models.lssvm.reduced import ReducedLSSVM
    from lssvm_bench.models.lssvm.sparse import SparseLSSVM
    from lssvm_bench.models.twin.parts.space import FeatureSpaceClassifier
    from lssvm_bench.models.twin.parts.twin import TwinClassifier

#: The assumed speed of one core.
FLOPS_PER_SECOND = 4e10
#: Up to this many rows, a twin model caches its kernel matrix and merges duplicate rows.
MAX_CACHED_ROWS = 3000
#: Greedy selection chooses from this many random rows per center.
GREEDY_POOL_FACTOR = 3
#: The hyperparameters of twin models that set the loss weight and the ridge.
LOSS_WEIGHT_PARAMETERS, RIDGE_PARAMETERS = ("c1", "c2", "beta"), ("c3", "c4", "epsilon")
# Twin candidates that differ only in these hyperparameters share their solves.
_READOUT_PARAMETERS = ("n_axes", "normalize", "rule", "e1", "e2")


class Cost(NamedTuple):
    """Peak memory, excluding the input data, and single-core time."""

    bytes: float
    seconds: float


class ProblemSize(NamedTuple):
    """The dimensions of one call to a twin model's `Loss`. `width` is m."""

    rows: int
    width: int
    classes: int
    n_cs: int
    n_ridges: int
    n_axes: int


class CostModel(NamedTuple):
    """The estimates for one family of estimators, ignoring one-vs-one and scoring."""

    #: (model, size) -> the cost of `_fit`.
    estimate_fit: Callable[[Any, DataSize], Cost]
    #: (model, fold size, grid, n_splits) -> the cost of the fast path, one fold at a time.
    estimate_path: Callable[[Any, DataSize, Grid, int], Cost]


@cache
def get_memory_limit() -> int:
    """Return the number of bytes that one fit may allocate."""
    return int(MEMORY_FRACTION * get_usable_memory_bytes())


def count_candidates(grid: Grid, *names: str) -> int:
    """Count the combinations of the hyperparameters `names` in `grid`; by default, of all."""
    return prod(len(values) for name, values in grid.items() if name in names or not names)


def estimate_fit_cost(model: KernelClassifier, size: DataSize) -> Cost:
    """Estimate the cost of `model.fit`."""
    problem_size, n_problems = _split_one_vs_one(model, size)
    cost = COST_MODELS[model._cost_model].estimate_fit(model, problem_size)
    return Cost(cost.bytes, cost.seconds * n_problems)


def estimate_search_cost(
    model: KernelClassifier, fold: DataSize, grid: Grid, n_splits: int
) -> Cost:
    """Estimate the cost of the fast path and its scoring, on training folds of size `fold`."""
    problem_size, n_problems = _split_one_vs_one(model, fold)
    path = COST_MODELS[model._cost_model].estimate_path(model, problem_size, grid, n_splits)
    n_outputs = fold.n_rows // 4 * (1 if fold.n_classes == 2 else fold.n_classes)
    group_size = count_candidates(grid, *model.path_parameters)
    n_candidates = count_candidates(grid)
    chunk_size = min(n_outputs * group_size, max(MAX_DECISION_VALUES, n_outputs))
    return Cost(
        path.bytes + ((48 if n_problems > 1 else 16) * chunk_size + 1000 * n_candidates),
        path.seconds * n_problems + n_candidates * (1e-5 + 1.5e-8 * n_outputs * n_splits),
    )


def _split_one_vs_one(model: KernelClassifier, size: DataSize) -> tuple[DataSize, int]:
    """Return the size and the number of the problems to solve, assuming balanced classes."""
    n, d, k = size
    if not model._uses_one_vs_one(k):
        return size, 1
    return DataSize(-(-2 * n // k), d), k * (k - 1) // 2


def _format_shortage(n_rows: int, n_bytes: float, limit: int) -> str:
    return (
        f"on {n_rows:,} rows needs about {n_bytes / 1e9:,.1f} GB of memory, but only "
        f"{limit / 1e9:,.1f} GB is available."
    )


def get_memory_error(
    model: KernelClassifier, size: DataSize, limit: int | None = None
) -> str | None:
    """Return an error message if a fit exceeds `limit` bytes (by default, this machine's limit)."""
    n_bytes, limit = int(estimate_fit_cost(model, size).bytes), limit or get_memory_limit()
    if n_bytes <= limit:
        return None
    shortage = _format_shortage(size.n_rows, n_bytes, limit)
    return f"{type(model).__name__} {shortage} {model._memory_hint}"


def count_concurrent_folds[Model: KernelClassifier](
    candidates: CandidateGroup[Model], fold: DataSize, n_splits: int
) -> int:
    """Return how many folds of the fast path fit in memory at once. Warn if none does."""
    first, last, limit = candidates[0], candidates[-1], get_memory_limit()
    grid = candidates.to_grid(first.path_parameters)
    n_bytes = max(estimate_search_cost(m, fold, grid, n_splits).bytes for m in (first, last))
    if n_bytes > limit:
        warnings.warn(
            f"The fast path of {type(first).__name__} "
            f"{_format_shortage(fold.n_rows, n_bytes, limit)} "
            "Each candidate is refitted instead, which is slower.",
            PathDroppedWarning,
            stacklevel=2,
        )
    return int(limit // n_bytes)


def _estimate_shared_moments_bytes(fold: DataSize, n_splits: int) -> int:
    """Estimate the size of `FoldMoments` for a linear model; 0 if the folds do not share one."""
    n_elements = n_splits * fold.n_classes * fold.n_features**2
    is_shared = n_splits > 1 and n_elements <= MAX_SHARED_ELEMENTS
    return 8 * (n_elements + 3 * n_splits * fold.n_rows) if is_shared else 0


def _estimate_ridge_cost(size: DataSize, m: int) -> Cost:
    """Estimate accumulating and solving the normal equations of m features."""
    n, d, k = size
    n_bytes = 8 * m * m * (3 + k + get_thread_count()) + 32 * m * d + 16 * n
    return Cost(n_bytes, 1e-3 + (n * m * (m + 200) + 2 * m**3) / FLOPS_PER_SECOND)


def _estimate_interior_point_seconds(n: int, m: int) -> float:
    return 1e-3 + 15 * n * (min(n, m) ** 2 + 200 * m + 4000) / FLOPS_PER_SECOND


# LS-SVMs


def shares_system_across_folds(model: LSSVM) -> bool:
    """Return whether every fold's system is a submatrix of the system for all rows."""
    return model.uses_centers and _has_fixed_system(model)


def can_prune_by_updates(model: SparseLSSVM, size: DataSize) -> bool:
    """Return whether pruning can update one inverse instead of refitting in each round."""
    is_dual = not limits.is_primal(model.kernel, size.n_rows, size.n_features)
    return _has_fixed_system(model) and is_dual and size.n_rows <= limits.MAX_ROWS_FOR_DOWNDATING


def _has_fixed_system(model: KernelClassifier) -> bool:
    """Return whether the kernel and the class weights are independent of the training rows."""
    return not model._has_data_dependent_kernel() and model.class_weight != "balanced"


def _estimate_lssvm_fit(model: KernelClassifier, size: DataSize) -> Cost:
    """The solver depends on the data, so the time is a compromise between the solvers."""
    n, d, k = size
    if limits.is_primal(model.kernel, n, d):
        return _estimate_ridge_cost(size, d)
    vector_bytes = limits.estimate_vector_bytes(n, d, k)
    if limits.is_matrix_free(n, d, k, get_memory_limit()):
        rank = limits.get_max_rank(n)
        return Cost(8 * rank * (n + 3 * rank) + vector_bytes, 5000 * n**2 / FLOPS_PER_SECOND)
    seconds = 1e-3 + n**2 * (200 + min(n / 5, 600 + 100 * k)) / FLOPS_PER_SECOND
    return Cost(limits.BYTES_PER_ENTRY * n**2 + vector_bytes, seconds)


def _estimate_C_path(model: KernelClassifier, size: DataSize, n_Cs: int, n_splits: int = 1) -> Cost:
    """Estimate solving one fold for `n_Cs` values of C."""
    (n, d, k), fit = size, _estimate_lssvm_fit(model, size)
    if limits.is_primal(model.kernel, n, d):
        return Cost(fit.bytes + _estimate_shared_moments_bytes(size, n_splits), fit.seconds)
    n_bytes = 14 * n**2 + limits.estimate_vector_bytes(n, d, k) + 40 * n * k * n_Cs
    return Cost(n_bytes, fit.seconds + n**2 * min(2.5 * n, 1000 * k) / FLOPS_PER_SECOND)


def estimate_all_folds_cost(size: DataSize, n_Cs: int, n_test_rows: int) -> Cost:
    """Estimate the held-out outputs of all folds for one kernel and `n_Cs` values of C."""
    n, _, k = size
    flops = n**2 * (2000 + min((4 + n_Cs / 3) * n, 2000 * k))
    return Cost(8 * n * (n + 3 * n_test_rows), 2e-3 + flops / FLOPS_PER_SECOND)


def _estimate_lssvm_path(model: LSSVM, fold: DataSize, grid: Grid, n_splits: int) -> Cost:
    n_Cs = count_candidates(grid, "C")
    n_kernels = count_candidates(grid) // n_Cs
    if not shares_system_across_folds(model):
        cost = _estimate_C_path(model, fold, n_Cs, n_splits)
        return Cost(cost.bytes, cost.seconds * n_kernels * n_splits)
    n = fold.n_rows * max(n_splits, 5) // (max(n_splits, 5) - 1)
    cost = estimate_all_folds_cost(fold._replace(n_rows=n), n_Cs, n)
    return Cost(cost.bytes, cost.seconds * n_kernels)


def _estimate_selection_cost(model: SparseLSSVM, size: DataSize) -> Cost:
    n, d, k = size
    flops = {"meanshift": 200 * n**2, "kmeans": 300 * n**1.5 * d}.get(model.selector, 0)
    return Cost(32 * n * d, 1e-3 * k + flops / FLOPS_PER_SECOND)


def _estimate_pruning_cost(model: SparseLSSVM, size: DataSize, n_Cs: int) -> Cost:
    n, fit = size.n_rows, _estimate_lssvm_fit(model, size)
    if not can_prune_by_updates(model, size):
        return Cost(fit.bytes, 8 * n_Cs * fit.seconds)
    batch_size = min(n_Cs, max(limits.MAX_BATCH_ELEMENTS // n**2, 1))
    return Cost((8 + 14 * batch_size) * n**2, n_Cs * (fit.seconds + 1.5 * n**3 / FLOPS_PER_SECOND))


def _estimate_support_size(model: SparseLSSVM, size: DataSize) -> DataSize:
    """Estimate the largest system. If `near` or `far` counts clusters, `fit` checks it again."""
    if model.distance == "margin" and model.selector == "meanshift":
        return size  # the pilot LS-SVM can have one mode per row
    fraction = min(sum(x for x in (model.near, model.far) if not isinstance(x, Integral)), 1)
    return size._replace(n_rows=int(fraction * size.n_rows))


def _estimate_sparse_fit(model: SparseLSSVM, size: DataSize) -> Cost:
    selection = _estimate_selection_cost(model, size)
    if model.selector == "prune":
        solve = _estimate_pruning_cost(model, size, 1)
    else:
        solve = _estimate_lssvm_fit(model, _estimate_support_size(model, size))
    return Cost(selection.bytes + solve.bytes, selection.seconds + solve.seconds)


def _estimate_sparse_path(model: SparseLSSVM, fold: DataSize, grid: Grid, n_splits: int) -> Cost:
    selection, n_Cs = _estimate_selection_cost(model, fold), count_candidates(grid, "C")
    if model.selector == "prune":
        solve = _estimate_pruning_cost(model, fold, n_Cs)
    else:
        solve = _estimate_C_path(model, _estimate_support_size(model, fold), n_Cs)
    seconds = selection.seconds + solve.seconds * count_candidates(grid) / n_Cs
    return Cost(selection.bytes + solve.bytes, seconds * n_splits)


def _is_greedy(model: ReducedLSSVM) -> bool:
    return isinstance(model.centers, str) and model.centers == "greedy"


def _estimate_reduced_fit(model: ReducedLSSVM, size: DataSize) -> Cost:
    if not isinstance(model.centers, str):
        return _estimate_ridge_cost(size, len(model.centers))
    pool_factor = GREEDY_POOL_FACTOR if _is_greedy(model) else 1
    m = resolve_count(model.n_centers, size.n_rows) * pool_factor
    return _estimate_ridge_cost(size, min(m, size.n_rows))


def _estimate_reduced_path(model: ReducedLSSVM, fold: DataSize, grid: Grid, n_splits: int) -> Cost:
    fit = _estimate_reduced_fit(model, fold)
    candidates_per_pass = 1 if _is_greedy(model) else count_candidates(grid, "C", "n_centers")
    n_passes = count_candidates(grid) / candidates_per_pass
    return Cost(fit.bytes, 2 * fit.seconds * n_passes * n_splits)


# Twin models. The functions of a `ProblemSize` implement `Loss.cost`.


def estimate_factorizations_cost(size: ProblemSize) -> Cost:
    """Estimate a few m x m matrices, and one factorization per class and loss weight."""
    m, n_systems = size.width, size.classes * size.n_cs
    flops = m**3 * min(0.4 * size.n_ridges, 2) + m * m * (200 + 10 * size.n_ridges * size.n_axes)
    n_bytes = 8 * m * m * (5 + size.classes**0.5)
    return Cost(n_bytes, n_systems * (2e-4 + flops / FLOPS_PER_SECOND))


def estimate_least_squares_cost(size: ProblemSize, low_rank_ratio: int) -> Cost:
    """Classes with at most m / `low_rank_ratio` rows share one eigendecomposition."""
    n_bytes, seconds = estimate_factorizations_cost(size)
    has_small_classes = low_rank_ratio * size.rows <= size.classes * size.width
    is_shared = has_small_classes and size.classes >= low_rank_ratio and size.n_ridges > 4
    return Cost(n_bytes, seconds / 3 if is_shared else seconds)


def estimate_eigen_planes_cost(size: ProblemSize) -> Cost:
    """Estimate one eigenproblem per class and ridge."""
    return estimate_factorizations_cost(size._replace(n_cs=size.n_ridges, n_ridges=5))


def estimate_eigen_axes_cost(size: ProblemSize) -> Cost:
    """Estimate one matrix reduction per class, which serves every loss weight."""
    return estimate_factorizations_cost(size._replace(n_cs=1, n_ridges=5 + size.n_cs))


def estimate_hinge_cost(size: ProblemSize) -> Cost:
    n, m = size.rows * (size.classes - 1) // size.classes, size.width
    n_bytes = 8 * (size.rows * (m + 4) + n * (3 * m + 25) + 3 * m * m + 3 * min(n, m) ** 2)
    # For n <= m, block pivoting takes a fraction of the interior-point method's time.
    n_solves, fraction = size.n_axes * size.n_cs, 0.2 if n <= m else 1
    solve_seconds = n_solves * _estimate_interior_point_seconds(n, m) * fraction
    whitening_seconds = (m**3 / 3 + 2 * n * m * m) / FLOPS_PER_SECOND
    return Cost(n_bytes, size.classes * size.n_ridges * (solve_seconds + whitening_seconds))


def estimate_weighted_linear_cost(size: ProblemSize) -> Cost:
    n, m = size.rows, size.width
    flops = m**3 / 2 + 100 * m * m + n * size.n_cs * (20 * m + 400)
    seconds = size.classes * size.n_ridges * (1e-4 + flops / FLOPS_PER_SECOND)
    return Cost(8 * (3 * n * (m + size.n_cs) + 2 * m * m), seconds)


def _count_features(model: FeatureSpaceClassifier, size: DataSize) -> int:
    if model.uses_centers:
        return resolve_count(model.n_centers or 1.0, size.n_rows)
    return min(size.n_features, size.n_rows)


def _estimate_space_cost(model: FeatureSpaceClassifier, size: DataSize, n_splits: int) -> Cost:
    """Estimate building one `FeatureSpace` per split, one at a time."""
    (n, d, k), m = size, _count_features(model, size)
    block_bytes = 8 * min(n / k, max(2**17 / max(m, d), 512)) * (m + 2 * d) * get_thread_count()
    n_bytes, flops = 8 * k * m * m + block_bytes + 24 * n, n * m * (m + 2 * d + 200.0)
    if model.uses_centers:
        n_bytes += 32 * m * d + (8 * m * m if m == n <= MAX_CACHED_ROWS else 0)
    elif d > n:
        n_bytes, flops = n_bytes + 24 * n * d, flops + 20 * n * n * d
    elif shared_bytes := _estimate_shared_moments_bytes(size, n_splits):
        n_bytes, flops = n_bytes + shared_bytes, flops / n_splits
    return Cost(n_bytes, n_splits * (5e-4 + 5e-5 * k + flops / FLOPS_PER_SECOND))


def _estimate_twin_path(model: TwinClassifier, fold: DataSize, grid: Grid, n_splits: int) -> Cost:
    (n, _, k), m = fold, _count_features(model, fold)
    n_cs = max(count_candidates(grid, name) for name in LOSS_WEIGHT_PARAMETERS)
    n_ridges = max(count_candidates(grid, name) for name in RIDGE_PARAMETERS)
    n_axes = int(max(grid.get("n_axes", [getattr(model, "n_axes", 1)])))
    space = _estimate_space_cost(model, fold, n_splits)
    solve = model.make_loss().cost(ProblemSize(n, m, k, n_cs, n_ridges, n_axes))
    n_vectors = k * n_cs * n_ridges * min(n_axes, m)
    n_bytes = space.bytes + max(solve.bytes + 8 * n_vectors * m, 24 * n_vectors * m)
    shared = {*LOSS_WEIGHT_PARAMETERS, *RIDGE_PARAMETERS, *_READOUT_PARAMETERS}
    n_batches = count_candidates(grid, *set(model.path_parameters) - shared)
    seconds = space.seconds + n_splits * n_batches * (solve.seconds + 3e-11 * n_vectors * m * n)
    group_size = count_candidates(grid, *model.path_parameters)
    return Cost(n_bytes, seconds * count_candidates(grid) / group_size)


def _estimate_iftsvm_path(model: TwinClassifier, fold: DataSize, grid: Grid, n_splits: int) -> Cost:
    """Add the cost of `intuitionistic_scores` to that of a twin model."""
    (n, d, _), twin = fold, _estimate_twin_path(model, fold, grid, n_splits)
    n_calls = n_splits * count_candidates(grid, "gamma", "score_gamma")
    seconds = twin.seconds + n_calls * n**2 * (4 * d + 500) / FLOPS_PER_SECOND
    return Cost(twin.bytes + 17 * n * min(n, max(2**18 // n, 64)), seconds)


def _estimate_psvm_path(
    model: FeatureSpaceClassifier, fold: DataSize, grid: Grid, n_splits: int
) -> Cost:
    m, n_Cs = _count_features(model, fold), count_candidates(grid, "C")
    space = _estimate_space_cost(model, fold, n_splits)
    seconds = space.seconds + n_splits * min(0.4 * n_Cs, 2) * m**3 / FLOPS_PER_SECOND
    n_bytes = space.bytes + 24 * m * (m + n_Cs * fold.n_classes)
    return Cost(n_bytes, seconds * count_candidates(grid) / n_Cs)


def _make_cost_model(estimate_path: Callable[[Any, DataSize, Grid, int], Cost]) -> CostModel:
    """Estimate a fit as a path with one candidate and one split."""
    return CostModel(lambda model, size: estimate_path(model, size, {}, 1), estimate_path)


COST_MODELS = {
    "lssvm": CostModel(_estimate_lssvm_fit, _estimate_lssvm_path),
    "sparse-lssvm": CostModel(_estimate_sparse_fit, _estimate_sparse_path),
    "reduced-lssvm": CostModel(_estimate_reduced_fit, _estimate_reduced_path),
    "twin": _make_cost_model(_estimate_twin_path),
    "iftsvm": _make_cost_model(_estimate_iftsvm_path),
    "psvm": _make_cost_model(_estimate_psvm_path),
}


# Estimators from other packages


def estimate_svc_cost(model: SVC, size: DataSize) -> Cost:
    n, d, _ = size
    n_bytes = 24 * n * d + min(model.cache_size * 2**20, 4 * n**2)
    return Cost(n_bytes, 1e-3 + 1500 * n**2 / FLOPS_PER_SECOND)


def estimate_linear_svc_cost(model: object, size: DataSize) -> Cost:
    n, d, k = size
    n_problems = 1 if k == 2 else k
    return Cost(24 * n * d, 1e-3 + n_problems * _estimate_interior_point_seconds(n, min(d, 100)))


def estimate_unknown_cost(model: object, size: DataSize) -> Cost:
    """Assume four copies of the data, and a time between those of linear and kernel models."""
    n, d, _ = size
    return Cost(32 * n * d, 1e-2 + 1e-8 * n**1.5 * d)
