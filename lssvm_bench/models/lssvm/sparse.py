"""The sparse LS-SVM, which trains on a selected subset of the rows (Wang et al., section 3.2)."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from numbers import Integral
from time import perf_counter
from typing import Any, ClassVar, Self

import numpy as np

from lssvm_bench.models import resources
from lssvm_bench.models.base import COUNT, POSITIVE, ClassWeight, KernelName, parameters
from lssvm_bench.models.lssvm.full import LSSVM, BaseLSSVM
from lssvm_bench.models.lssvm.solver_selection import select_solver
from lssvm_bench.models.lssvm.training import compute_dual_coef, solve_problem
from lssvm_bench.models.selectors import compute_center_distances, run_k_means, select_near_and_far
from lssvm_bench.search.candidates import CandidateGroup, Solution
from lssvm_bench.sklearn_compat import Interval, RealNotInt, StrOptions
from lssvm_bench.solvers.clustering.mean_shift import Clusters, mean_shift
from lssvm_bench.solvers.lssvm.pruning import prune_by_refitting, prune_by_updates
from lssvm_bench.solvers.readout import compute_decision_values
from lssvm_bench.training_set import TrainingSet

_NON_NEGATIVE_COUNT_OR_FRACTION = [
    Interval(Integral, 0, None, closed="left"),
    Interval(RealNotInt, 0, 1, closed="both"),
]
_CLUSTERING_SELECTORS = ("meanshift", "kmeans")
_MIN_DEFAULT_CLUSTERS = 10


@parameters
class SparseLSSVM(BaseLSSVM):
    """LS-SVM on the rows nearest to and farthest from the other classes.

    Each class is clustered separately, and each cluster is assigned a distance to the other
    classes. An `LSSVM` is fitted on the rows of the `near` nearest and `far` farthest clusters.

    Parameters
    ----------
    selector : {"meanshift", "kmeans", "random", "prune"}, default="meanshift"
        "random" is the control: it samples the same number of rows from each class. "prune" is
        Suykens' pruning: fit, drop the 5% of rows with the smallest dual coefficients, and repeat
        until the same number remains. These two treat every row as a cluster.
    near, far : int or float, default=0.35 and 0.10
        An int is a number of clusters per class; a float is a fraction of the rows of each class.
    distance : {"centers", "margin"}, default="centers"
        The distance from a cluster's center to the nearest center of another class, or its signed
        distance to the decision boundary of a pilot LS-SVM fitted on the centers (eq. 10-11).
    n_clusters : int or "meanshift", optional
        The number of K-means clusters per class. The default is the square root of the class size,
        and at least 10. "meanshift" uses the number of clusters that mean shift finds.
    bandwidth : float, optional
        The mean shift radius. The default is derived from each class's nearest-neighbor distances.
    C, kernel, gamma, degree, coef0, class_weight, multiclass
        See `LSSVM`. gamma="scale" and class_weight="balanced" are computed from the selected rows.
        kernel="precomputed" requires `selector` "random" or "prune".
    random_state : int, RandomState or None, default=0

    Attributes
    ----------
    support_ : ndarray of shape (n_support_,)
        The indices of the selected rows.
    n_clusters_ : ndarray of shape (n_classes,)
        Only with `selector` "meanshift" or "kmeans".
    select_seconds_ : float
        The time that `fit` spent selecting rows.
    dual_coef_ : ndarray of shape (n_outputs, n_support_)
    intercept_ : ndarray of shape (n_outputs,)
    route_ : str
        The solver of the LS-SVM on the selected rows; see `LSSVM`.

    References
    ----------
    Wang, Liu and Ma (2018), section 3.2.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from lssvm_bench import SparseLSSVM
    >>> X, y = make_moons(200, noise=0.1, random_state=0)
    >>> model = SparseLSSVM("kmeans", near=0.5, far=0.2).fit(X, y)
    >>> model.score(X, y) > 0.9
    True
    >>> model.n_support_ < 160
    True
    """

    _parameter_constraints: ClassVar = {
        "selector": [StrOptions({*_CLUSTERING_SELECTORS, "random", "prune"})],
        "near": _NON_NEGATIVE_COUNT_OR_FRACTION,
        "far": _NON_NEGATIVE_COUNT_OR_FRACTION,
        "distance": [StrOptions({"centers", "margin"})],
        "n_clusters": [*COUNT, StrOptions({"meanshift"}), None],
        "bandwidth": [*POSITIVE, None],
        **LSSVM._parameter_constraints,
        "random_state": ["random_state"],
    }
    _cost_model = "sparse-lssvm"
    path_parameters = (
        *("near", "far", "distance"),
        *("C", "kernel", "gamma", "degree", "coef0", "class_weight"),
    )

    selector: str = "meanshift"
    near: float = 0.35
    far: float = 0.10
    distance: str = "centers"
    n_clusters: int | str | None = None
    bandwidth: float | None = None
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
        ((_, selected, class_clusters),) = self._iter_subsets(training_set, CandidateGroup([self]))
        select_seconds = perf_counter() - start_time
        super()._fit(selected)
        self.support_, self.select_seconds_ = selected.get_source_indices(), select_seconds
        if self.selector in _CLUSTERING_SELECTORS:
            self.n_clusters_ = np.array([len(clusters.centers) for clusters in class_clusters])

    def _solve_path(
        self, training_set: TrainingSet, candidates: CandidateGroup[Self]
    ) -> Iterator[Solution]:
        for group, selected, _ in self._iter_subsets(training_set, candidates):
            yield from BaseLSSVM._solve_path(group[0], selected, group)

    def _iter_subsets(
        self, training_set: TrainingSet, candidates: CandidateGroup[Self]
    ) -> Iterator[tuple[CandidateGroup[Self], TrainingSet, list[Clusters]]]:
        """Yield candidates that differ only in C, their selected rows, and the clusters."""
        data = training_set.repeat_weighted_rows()
        is_clustered = self.selector in _CLUSTERING_SELECTORS
        if is_clustered:
            for candidate in candidates:
                candidate._reject_precomputed_kernel(f"selector={self.selector!r}")
        random_state = self._make_random_state()
        class_clusters = [
            self._cluster_rows(data.take_rows(rows), random_state).drop_empty_clusters()
            for rows in data.class_indices
        ]
        center_distances = []
        if is_clustered and any(candidate.distance == "centers" for candidate in candidates):
            center_distances = compute_center_distances(class_clusters)
        for group in candidates.group_by_all_except("C"):
            supports = group[0]._select_supports(data, class_clusters, center_distances, group)
            for positions, support in supports:
                selected = data.select_rows(support).merge_repeated_rows()
                LSSVM(kernel=group[0].kernel)._check_memory(selected)
                yield group.select(positions), selected, class_clusters

    def _cluster_rows(self, X: np.ndarray, random_state: np.random.RandomState) -> Clusters:
        if self.selector not in _CLUSTERING_SELECTORS:
            return Clusters(X, np.arange(len(X)))
        if self.selector == "meanshift":
            return mean_shift(X, self.bandwidth)
        n_clusters = self.n_clusters or max(round(math.sqrt(len(X))), _MIN_DEFAULT_CLUSTERS)
        if isinstance(n_clusters, str):
            n_clusters = len(mean_shift(X, self.bandwidth).drop_empty_clusters().centers)
        return run_k_means(X, n_clusters, random_state)

    def _select_supports(
        self,
        data: TrainingSet,
        class_clusters: Sequence[Clusters],
        center_distances: Sequence[np.ndarray],
        group: CandidateGroup[Self],
    ) -> list[tuple[Sequence[int], np.ndarray]]:
        """Return (positions in `group`, row indices) pairs for candidates that differ only in C."""
        if not (self.near or self.far):
            raise ValueError("near and far are both 0, so no row would be kept. Increase either.")

        def select_rows(class_distances: Sequence[np.ndarray]) -> np.ndarray:
            per_class = zip(data.class_indices, class_clusters, class_distances, strict=True)
            selected = [
                rows[select_near_and_far(clusters, distances, self.near, self.far)]
                for rows, clusters, distances in per_class
            ]
            return np.sort(np.concatenate(selected))

        if self.selector not in _CLUSTERING_SELECTORS:
            random_state = self._make_random_state()
            sample = select_rows([random_state.permutation(len(r)) for r in data.class_indices])
            if self.selector == "random":
                return [(range(len(group)), sample)]
            supports = self._prune_rows(data, group.get_values("C"), len(sample))
            return [([position], support) for position, support in enumerate(supports)]
        if self.distance == "centers":
            return [(range(len(group)), select_rows(center_distances))]
        positions: dict[bytes, list[int]] = defaultdict(list)
        for position, margins in enumerate(self._compute_margins(data, class_clusters, group)):
            positions[select_rows(margins).tobytes()].append(position)
        return [(same, np.frombuffer(key, dtype=np.intp).copy()) for key, same in positions.items()]

    def _compute_margins(
        self, data: TrainingSet, class_clusters: Sequence[Clusters], group: CandidateGroup[Self]
    ) -> list[list[np.ndarray]]:
        """Return y f(center) for each candidate and class, from a pilot LS-SVM on the centers.

        Eq. 10 also divides by |w|, which does not change the order.
        """
        sizes = [len(clusters.centers) for clusters in class_clusters]
        centers = np.vstack([clusters.centers for clusters in class_clusters])
        y = np.repeat(np.arange(len(sizes)), sizes)
        pilot_set, Cs = TrainingSet(centers, y, data.classes), group.get_values("C")
        problem = self._make_problem(pilot_set, Cs, self._make_kernel(data))
        features, readout, _ = solve_problem(problem, select_solver(problem))
        decisions = compute_decision_values(features, readout, centers)
        if not np.isfinite(decisions).all():
            raise np.linalg.LinAlgError(
                "The pilot LS-SVM of distance='margin' failed. Scale the features or lower C."
            )
        margins = decisions * (2 * y - 1) if len(sizes) == 2 else decisions[:, np.arange(len(y)), y]
        return [np.split(row, np.cumsum(sizes)[:-1]) for row in margins]

    def _prune_rows(self, data: TrainingSet, Cs: np.ndarray, n_support: int) -> list[np.ndarray]:
        """Return the indices of the `n_support` rows that pruning keeps for each of `Cs`."""

        def fit_rows(C: float, rows: np.ndarray) -> np.ndarray:
            problem = self._make_problem(data.select_rows(rows), np.array([C]))
            features, readout, _ = solve_problem(problem, select_solver(problem))
            return compute_dual_coef(problem, features, readout)

        self._check_memory(data)
        supports = {}
        if resources.can_prune_by_updates(self, data.size):
            supports = prune_by_updates(self._make_problem(data, Cs).systems, data.y, n_support)
        for index, C in enumerate(Cs):
            if index not in supports:
                supports[index] = prune_by_refitting(partial(fit_rows, C), data.y, n_support)
        return [supports[index] for index in range(len(Cs))]
