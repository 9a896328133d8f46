"""The reduced LS-SVM, which has few kernel centers but every training row in its loss."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, partial
from time import perf_counter
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import check_array

from lssvm_bench.models.base import (
    COUNT_OR_FRACTION,
    ClassWeight,
    KernelClassifier,
    KernelName,
    parameters,
)
from lssvm_bench.models.lssvm.full import LSSVM
from lssvm_bench.models.resources import GREEDY_POOL_FACTOR
from lssvm_bench.models.selectors import allocate_centers, run_k_means, sample_center_indices
from lssvm_bench.search.candidates import CandidateGroup, Solution
from lssvm_bench.sklearn_compat import StrOptions
from lssvm_bench.solvers.clustering.mean_shift import mean_shift
from lssvm_bench.solvers.kernels import KernelColumns
from lssvm_bench.solvers.lssvm.ridge import NormalEquations, WhitenedFeatures, select_forward
from lssvm_bench.solvers.readout import Scores
from lssvm_bench.training_set import TrainingSet, resolve_count

# A larger class is subsampled to this many rows before it is clustered.
_MAX_CLUSTERED_ROWS = 20_000


@parameters
class ReducedLSSVM(KernelClassifier):
    """LS-SVM ``f(x) = k(x, Z)'a + b`` on m centers Z, with every training row in the loss.

    Minimizes ``C sum (y - f(x))^2 + a'K_ZZ a``, which equals `LSSVM` if every row is a center.
    A fit takes O(n m^2) time and O(m^2) memory, independent of n.

    Parameters
    ----------
    n_centers : int or float, default=500
        The maximum number of centers, or a fraction of the training rows.
    centers : {"random", "kmeans", "meanshift", "greedy"} or array, default="random"
        A stratified sample of rows; the K-means centers of each class; the densest mean shift
        modes of each class; or forward selection among 3m random rows, by the largest decrease in
        the objective. An array of shape (m, n_features) is used as is, ignoring `n_centers`.
    C, kernel, gamma, degree, coef0, class_weight, multiclass
        See `LSSVM`. kernel="precomputed" requires `centers` "random" or "greedy".
    random_state : int, RandomState or None, default=0

    Attributes
    ----------
    centers_ : ndarray of shape (n_support_, n_features)
    support_ : ndarray of shape (n_support_,)
        The row indices of the centers. Only with `centers` "random" or "greedy".
    dual_coef_ : ndarray of shape (n_outputs, n_support_)
    intercept_ : ndarray of shape (n_outputs,)
    select_seconds_ : float
        The time that `fit` spent selecting centers.

    References
    ----------
    The objective is that of the LS-SVM of Suykens and Vandewalle (1999), on fewer centers.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from lssvm_bench import ReducedLSSVM
    >>> X, y = make_moons(200, noise=0.1, random_state=0)
    >>> model = ReducedLSSVM(n_centers=20, centers="greedy", C=10).fit(X, y)
    >>> model.score(X, y) > 0.9
    True
    >>> model.centers_.shape
    (20, 2)
    """

    _parameter_constraints: ClassVar = {
        "n_centers": COUNT_OR_FRACTION,
        "centers": [StrOptions({"random", "kmeans", "meanshift", "greedy"}), "array-like"],
        **LSSVM._parameter_constraints,
        "random_state": ["random_state"],
    }
    _cost_model = "reduced-lssvm"
    path_parameters = ("n_centers", "C", "kernel", "gamma", "degree", "coef0", "class_weight")

    n_centers: float = 500
    centers: Any = "random"
    C: float = 1.0
    kernel: KernelName = "rbf"
    gamma: float | str = "scale"
    degree: int = 3
    coef0: float = 1.0
    class_weight: ClassWeight = None
    random_state: Any = 0
    multiclass: str = "ovr"

    def _fit(self, training_set: TrainingSet) -> None:
        start_time = perf_counter()
        ((_, pool, indices),) = self._iter_center_sets(training_set, CandidateGroup([self]))
        select_seconds = perf_counter() - start_time
        columns, readout = pool.solve(indices, np.array([self.C], dtype=float))

        self._set_readout(columns, readout)
        self.centers_, self.n_support_ = columns.centers, columns.width
        self.dual_coef_, self.intercept_ = readout.weights[0], readout.biases[0]
        self.select_seconds_ = select_seconds
        if pool.source_indices is not None:
            self.support_ = pool.source_indices[indices]

    def _solve_path(
        self, training_set: TrainingSet, candidates: CandidateGroup[Self]
    ) -> Iterator[Solution]:
        for group, pool, indices in self._iter_center_sets(training_set, candidates):
            yield Solution(group, *pool.solve(indices, group.get_values("C")))

    @property
    def _center_method(self) -> str:
        return self.centers if isinstance(self.centers, str) else "array"

    def _count_centers(self, n_rows: int) -> int:
        is_array = self._center_method == "array"
        return len(self.centers) if is_array else resolve_count(self.n_centers, n_rows)

    def _iter_center_sets(
        self, training_set: TrainingSet, candidates: CandidateGroup[Self]
    ) -> Iterator[tuple[CandidateGroup[Self], _CenterPool, np.ndarray]]:
        """Yield candidates that differ only in C, a pool, and their centers' indices in it."""
        method, data = self._center_method, training_set.repeat_weighted_rows()
        self._check_memory(data)
        generate_points = cache(partial(self._generate_points, data))
        for kernel_group in candidates.group_by_all_except("C", "n_centers"):
            model, groups = kernel_group[0], kernel_group.group_by_all_except("C")
            kernel = model._make_kernel(training_set)
            class_weights = training_set.compute_class_weights(model.class_weight)
            # An array of centers is the same in every fold, so the folds can share its moments.
            is_shared = method == "array" and not model._has_data_dependent_kernel()
            cache_key = (id(self.centers), kernel) if is_shared else None
            counts = [group[0]._count_centers(len(data)) for group in groups]
            pools: dict[int, _CenterPool] = {}
            for group, n_centers in zip(groups, counts, strict=True):
                # Fewer random centers or modes are a prefix of more, so one pool covers all counts.
                size = max(counts) if method in ("random", "meanshift") else n_centers
                size *= GREEDY_POOL_FACTOR if method == "greedy" else 1
                if size not in pools:
                    points, rows = generate_points(size)
                    if rows is None:
                        model._reject_precomputed_kernel(f"Using {method} centers")
                    columns = KernelColumns(kernel, points, source_indices=rows)
                    pools[size] = _CenterPool(training_set, columns, rows, class_weights, cache_key)
                pool = pools[size]
                if method != "greedy":
                    yield group, pool, np.arange(min(n_centers, pool.columns.width))
                    continue
                for position, candidate in enumerate(group):
                    indices = select_forward(pool.equations, pool.gram, candidate.C, n_centers)
                    yield group.select([position]), pool, indices

    def _generate_points(
        self, data: TrainingSet, n_points: int
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Return the points of a center pool, and their indices in X if they are rows of X."""
        if self._center_method == "array":
            points = check_array(self.centers, dtype=np.float64, copy=True, input_name="centers")
            if points.shape[1] != data.n_features:
                raise ValueError(
                    f"centers has {points.shape[1]} features, but X has {data.n_features}."
                )
            return points, None
        random_state = self._make_random_state()
        if self.centers in ("random", "greedy"):
            indices = sample_center_indices(data, n_points, random_state)
            return data.take_rows(indices), data.get_source_indices(indices)
        sizes = list(map(len, data.class_indices))
        quotas = np.bincount(allocate_centers(sizes, sizes, n_points), minlength=len(sizes))
        class_centers = []
        for rows, quota in zip(data.class_indices, quotas, strict=True):
            if len(rows) > _MAX_CLUSTERED_ROWS:
                rows = random_state.choice(rows, _MAX_CLUSTERED_ROWS, replace=False)
            X = data.take_rows(rows)
            if self.centers == "kmeans":
                class_centers.append(run_k_means(X, max(int(quota), 1), random_state).centers)
            else:
                class_centers.append(mean_shift(X).centers)
        point_classes = allocate_centers(list(map(len, class_centers)), sizes, n_points)
        points = np.empty((len(point_classes), data.n_features))
        for k, centers in enumerate(class_centers):
            points[point_classes == k] = centers[: np.count_nonzero(point_classes == k)]
        return points, None


@dataclass(frozen=True)
class _CenterPool:
    """Kernel columns from which centers are selected. Their moments are computed at most once."""

    training_set: TrainingSet
    columns: KernelColumns
    source_indices: np.ndarray | None
    class_weights: np.ndarray
    cache_key: Hashable | None

    @cached_property
    def equations(self) -> NormalEquations:
        moments = self.training_set.compute_class_moments(self.columns, self.cache_key)
        return NormalEquations.from_moments(moments, self.class_weights)

    @cached_property
    def gram(self) -> np.ndarray:
        return self.columns.compute_gram()

    def solve(self, indices: np.ndarray, Cs: np.ndarray) -> tuple[KernelColumns, Scores]:
        """Fit the centers at `indices` for each of `Cs`."""
        columns = self.columns.take_centers(indices)
        whitened = WhitenedFeatures(columns)
        total_weight = self.training_set.compute_row_weights(self.class_weights).sum()
        if whitened.can_whiten_equations(total_weight, Cs.max()):
            equations = whitened.whiten_equations(self.equations.take_features(indices))
        else:
            key = self.cache_key and (self.cache_key, "whitened")
            moments = self.training_set.compute_class_moments(whitened, key)
            equations = NormalEquations.from_moments(moments, self.class_weights)
        w, b = equations.solve(Cs)
        return columns, Scores(whitened.to_dual_coef(w), b)
