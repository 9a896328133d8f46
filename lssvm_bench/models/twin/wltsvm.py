"""The twin SVM with a weighted linear loss."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from lssvm_bench.backend import lapack
from lssvm_bench.backend.threads import choose_max_threads
from lssvm_bench.models.resources import Cost, ProblemSize, estimate_weighted_linear_cost
from lssvm_bench.models.twin.parts.losses import Loss, Memberships, PlanesResult, Problems
from lssvm_bench.models.twin.parts.space import FeatureSpace
from lssvm_bench.models.twin.parts.twin import PlaneTwin
from lssvm_bench.solvers.twin.planes import factorize_with_ridge
from lssvm_bench.solvers.twin.problems import solve_ridge_groups

# The weight that the published code gives to a row with a large slack.
_OUTLIER_WEIGHT = 1e-5


@dataclass(frozen=True)
class WeightedLinear(Loss):
    """The linear loss u. A second solve down-weights the rows whose u exceeds the mean of |u|."""

    def planes(self, space: FeatureSpace, scores: Memberships, problems: Problems) -> PlanesResult:
        Phi, y, row_weights = space.examples(None)
        slack_weights = row_weights if scores is None else space.examples(scores).weights
        planes = np.full((len(problems), Phi.shape[1] + 1), np.nan)

        def prepare_class(class_index: int) -> Callable[[float, list[int]], bool]:
            is_other = y != class_index
            Q = np.column_stack([Phi[is_other], np.ones(is_other.sum())])
            return partial(solve_ridge, space.classes[class_index].gram(), Q, is_other)

        def solve_ridge(
            gram: np.ndarray, Q: np.ndarray, is_other: np.ndarray, ridge: float, indices: list[int]
        ) -> bool:
            if (L := factorize_with_ridge(gram, ridge)) is not None:
                v = np.outer([problems[index].c for index in indices], slack_weights[is_other])
                initial = -v @ Q
                lapack.solve_cholesky(L, initial)
                u = 1 + initial @ Q.T
                mean = np.average(np.abs(u), axis=1, weights=row_weights[is_other], keepdims=True)
                # If all slacks are equal, the tolerance keeps round-off from selecting outliers.
                reweighted = -np.where(u > mean * (1 + 1e-9), _OUTLIER_WEIGHT * v, v) @ Q
                lapack.solve_cholesky(L, reweighted)
                planes[indices] = reweighted
            return True

        return planes, solve_ridge_groups(problems, prepare_class, choose_max_threads(*Phi.shape))

    def cost(self, size: ProblemSize) -> Cost:
        return estimate_weighted_linear_cost(size)


class WLTSVM(PlaneTwin):
    """Weighted linear loss twin SVM.

    With P = [A 1] for a class's rows and Q = [B 1] for the others, its plane z = [w; b] is
    ``-c1 (P'P + c3 I)^-1 Q'v``. It is solved with v = 1, and again with v = 1e-5 for the rows whose
    slack 1 + Qz exceeds the mean absolute slack.

    Parameters
    ----------
    c1, c2, c3, c4, rule, kernel, gamma, degree, coef0, n_centers, random_state
    membership, class_weight, multiclass
        See `PlaneTwin`, also for the attributes.

    References
    ----------
    Shao et al. (2015), following published code.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from lssvm_bench import WLTSVM
    >>> X, y = make_moons(100, noise=0.1, random_state=0)
    >>> WLTSVM(kernel="rbf", c3=0.01).fit(X, y).score(X, y) > 0.8
    True
    """

    _weights_favor_classes = False

    def make_loss(self) -> Loss:
        return WeightedLinear()
