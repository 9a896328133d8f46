"""The least-squares support vector machine."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import ClassVar, Self

import numpy as np

from lssvm_bench.backend.threads import thread_map
from lssvm_bench.models import resources
from lssvm_bench.models.base import (
    COMMON_CONSTRAINTS,
    POSITIVE,
    ClassWeight,
    KernelClassifier,
    KernelName,
    parameters,
)
from lssvm_bench.models.lssvm.solver_selection import LSSVMProblem, select_solver
from lssvm_bench.models.lssvm.training import (
    compute_dual_coef,
    compute_held_out_outputs,
    solve_problem,
)
from lssvm_bench.search.candidates import CandidateGroup, Solution
from lssvm_bench.solvers.kernels import Identity, Kernel
from lssvm_bench.solvers.readout import round_decision_values
from lssvm_bench.training_set import TrainingSet


class BaseLSSVM(KernelClassifier):
    """An exact LS-SVM on the given rows: the base class of `LSSVM` and `SparseLSSVM`."""

    _memory_hint = "ReducedLSSVM (reduced-lssvm) trains on all rows with much less memory."

    C: float

    def _fit(self, training_set: TrainingSet) -> None:
        problem = self._make_problem(training_set, np.array([self.C], dtype=float))
        solver = select_solver(problem)
        features, readout, method = solve_problem(problem, solver)

        self._set_readout(features, readout)
        self.dual_coef_ = compute_dual_coef(problem, features, readout)
        self.intercept_ = readout.biases[0]
        self.n_support_ = len(training_set)
        self.route_ = method.value
        if isinstance(features, Identity):
            self.coef_ = readout.weights[0]
        elif self.kernel != "precomputed":
            self.support_vectors_ = features.centers
            if self.kernel == "linear":
                self.coef_ = self.dual_coef_ @ (features.centers - features.origin)
                self.intercept_ = self.intercept_ - self.coef_ @ features.origin

    def _solve_path(
        self, training_set: TrainingSet, candidates: CandidateGroup[Self]
    ) -> Iterator[Solution]:
        problem = self._make_problem(training_set, candidates.get_values("C"))
        features, readout, _ = solve_problem(problem, select_solver(problem))
        yield Solution(candidates, features, readout)

    def _make_problem(
        self, training_set: TrainingSet, Cs: np.ndarray, kernel: Kernel | None = None
    ) -> LSSVMProblem:
        weights = training_set.compute_class_weights(self.class_weight)
        return LSSVMProblem(training_set, kernel or self._make_kernel(training_set), Cs, weights)


@parameters
class LSSVM(BaseLSSVM):
    """Least-squares SVM.

    Solves ``[K + I/C, 1; 1', 0] [a; b] = [y; 0]`` for ``y = +-1`` and predicts
    ``f(x) = k(x)'a + b``. The bias is not penalized. A fit takes O(n^2) time if K is close to low
    rank and O(n^3) otherwise, in 6 n^2 bytes. With a linear kernel it takes O(n d^2) time.

    Parameters
    ----------
    C : float, default=1.0
        The weight of the squared errors, called gamma in the papers.
    kernel : {"rbf", "linear", "poly", "precomputed"} or callable, default="rbf"
        A callable ``kernel(X, Z)`` returns an array of shape (len(X), len(Z)).
    gamma : float or {"scale", "auto"}, default="scale"
        The coefficient of the RBF and polynomial kernels, as in ``SVC``.
    degree : int, default=3
    coef0 : float, default=1.0
        The polynomial kernel is ``(gamma x'z + coef0)^degree``.
    class_weight : dict or "balanced", optional
        Multiplies C for the rows of each class.
    multiclass : {"ovr", "ovo"}, default="ovr"
        One-vs-rest, or one-vs-one voting among the binary models in `estimators_`.

    Attributes
    ----------
    dual_coef_ : ndarray of shape (n_outputs, n_samples)
        The dual coefficients a. `n_outputs` is 1 for two classes, else the number of classes.
    intercept_ : ndarray of shape (n_outputs,)
    coef_ : ndarray of shape (n_outputs, n_features)
        Only with a linear kernel.
    n_support_ : int
        The number of training rows.
    route_ : str
        The solver: "Cholesky", "conjugate gradients", "conjugate gradients, kernel recomputed"
        (matrix-free, if K does not fit in memory) or "primal".

    References
    ----------
    Suykens and Vandewalle (1999). Wang, Liu and Ma (2018), eq. 1-4.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from lssvm_bench import LSSVM
    >>> X, y = make_moons(200, noise=0.1, random_state=0)
    >>> model = LSSVM(C=10).fit(X, y)
    >>> model.score(X, y) > 0.9
    True
    >>> model.dual_coef_.shape
    (1, 200)
    """

    _parameter_constraints: ClassVar = {"C": POSITIVE, **COMMON_CONSTRAINTS}
    _cost_model = "lssvm"
    path_parameters = ("C",)

    C: float = 1.0
    kernel: KernelName = "rbf"
    gamma: float | str = "scale"
    degree: int = 3
    coef0: float = 1.0
    class_weight: ClassWeight = None
    multiclass: str = "ovr"

    def _solve_all_folds(
        self,
        training_set: TrainingSet,
        test_indices: Sequence[np.ndarray],
        groups: Sequence[CandidateGroup[Self]],
    ) -> Iterable[tuple[CandidateGroup[Self], Sequence[np.ndarray]]]:
        def solve_group(group: CandidateGroup[Self]) -> list[np.ndarray]:
            problem = group[0]._make_problem(training_set, group.get_values("C"))
            outputs = compute_held_out_outputs(replace(problem, folds=test_indices))
            return list(map(round_decision_values, outputs))

        groups = [group for group in groups if resources.shares_system_across_folds(group[0])]
        n_Cs, n_test_rows = max(map(len, groups), default=1), sum(map(len, test_indices))
        cost = resources.estimate_all_folds_cost(training_set.size, n_Cs, n_test_rows)
        if not (max_threads := int(resources.get_memory_limit() // cost.bytes)):
            return ()  # `_solve_path` needs less memory
        return zip(groups, thread_map(solve_group, groups, max_threads), strict=True)
