"""The twin SVMs with intuitionistic fuzzy scores: IFTSVM and IFLSTSVM."""

from collections.abc import Callable
from functools import partial
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from lssvm_bench.models.base import GAMMA, parameters
from lssvm_bench.models.twin.parts.losses import Hinge, Loss, Squares
from lssvm_bench.models.twin.parts.space import Membership
from lssvm_bench.models.twin.parts.twin import PlaneTwin
from lssvm_bench.solvers.kernels import Kernel, KernelColumns, map_rows, resolve_gamma

# The published code adds this to each class radius, so the farthest row has a nonzero membership.
_RADIUS_MARGIN = 1e-4


def intuitionistic_scores(
    X: np.ndarray,
    y: np.ndarray,
    gamma: float | str = "scale",
    sample_weight: ArrayLike | None = None,
) -> np.ndarray:
    """Compute intuitionistic fuzzy memberships in O(n^2) time and O(n) memory.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
    y : ndarray of shape (n_samples,)
    gamma : float or {"scale", "auto"}, default="scale"
        Distances are measured in the feature space of the RBF kernel with this gamma.
    sample_weight : array-like of shape (n_samples,), optional

    Returns
    -------
    ndarray of shape (n_samples,)
        Values in [0, 1]: high near the class mean, and 0 for a row surrounded by other classes.

    Examples
    --------
    >>> X, y = np.array([[0.0], [0.1], [0.2], [3.1], [3.0], [3.2]]), np.array([0, 0, 0, 0, 1, 1])
    >>> float(intuitionistic_scores(X, y, gamma=0.5)[3])  # this row lies in the other class
    0.0
    """
    codes = np.unique(y, return_inverse=True)[1]
    weights = np.ones(len(X)) if sample_weight is None else np.asarray(sample_weight)
    columns = KernelColumns(Kernel("rbf", resolve_gamma(gamma, X, weights)), X)
    indicators: np.ndarray = (codes == np.arange(codes.max() + 1)[:, None]) * weights
    same_class = codes, np.arange(len(X))

    def sum_by_class(function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Return the weighted sums of `function(K)` over each class, as (n_classes, n_samples)."""
        out = np.empty(indicators.shape)
        return map_rows(lambda block: indicators @ function(columns(block)).T, X, len(X), out)

    totals: np.ndarray = indicators.sum(axis=1)
    similarities = sum_by_class(np.asarray)[same_class] / totals[codes]
    squared_distances = 1 - 2 * similarities + (indicators @ similarities / totals)[codes]
    distances = np.sqrt(np.maximum(squared_distances, 0))
    radii = np.array([distances[codes == k].max() for k in range(len(totals))])
    mu = 1 - distances / (radii[codes] + _RADIUS_MARGIN)
    # The squared distance between two rows is 2 - 2k. The floor makes each row its own neighbor.
    neighbors = sum_by_class(lambda K: max(radii.max() ** 2, 1e-9) > 2 - 2 * K)
    nu = (1 - mu) * (1 - neighbors[same_class] / neighbors.sum(axis=0))
    return np.select([nu == 0, mu <= nu], [mu, 0.0], (1 - nu) / (2 - mu - nu))


@parameters
class IFTSVM(PlaneTwin):
    """Intuitionistic fuzzy twin SVM.

    With P = [A 1] for a class's rows and Q = [B 1] for the others, its plane z = [w; b] minimizes
    ``|Pz|^2 / 2 + c3 |z|^2 / 2 + c1 sum s max(0, 1 + Qz)``, for the `intuitionistic_scores` s.

    Parameters
    ----------
    score_gamma : float or {"scale", "auto"}, optional
        The gamma of the memberships' RBF kernel, also in a linear model. Defaults to `gamma`.
    c1, c2, c3, c4, rule, kernel, gamma, degree, coef0, n_centers, random_state
    membership, class_weight, multiclass
        See `PlaneTwin`, also for the attributes.

    References
    ----------
    Rezvani et al. (2019), following published code.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from lssvm_bench import IFTSVM
    >>> X, y = make_moons(100, noise=0.1, random_state=0)
    >>> IFTSVM(kernel="rbf", c3=0.01).fit(X, y).score(X, y) > 0.8
    True
    """

    _parameter_constraints: ClassVar = {
        **PlaneTwin._parameter_constraints,
        "score_gamma": [*GAMMA, None],
    }
    path_parameters = (*PlaneTwin.path_parameters, "score_gamma")
    _cost_model = "iftsvm"
    _weights_favor_classes = False

    score_gamma: float | str | None = None

    def make_loss(self) -> Loss:
        return Hinge()

    def make_membership(self) -> Membership:
        return partial(intuitionistic_scores, gamma=self.score_gamma or self.gamma)


@parameters
class IFLSTSVM(IFTSVM):
    """Intuitionistic fuzzy least-squares twin SVM.

    With P = [A 1] for a class's rows and Q = [B 1] for the others, its plane z = [w; b] is
    ``-c1 (P'P + c1 Q'S^2 Q + c3 I)^-1 Q'S^2 1``, with B's `intuitionistic_scores` in S.

    Parameters
    ----------
    score_gamma, c1, c2, c3, c4, rule, kernel, gamma, degree, coef0, n_centers, random_state
    membership, class_weight, multiclass
        See `IFTSVM`. The default rule is "coefficient-norm".

    References
    ----------
    Follows the code in github.com/mtanveer1, repository
    Diagnosis-of-Alzheimer-s-disease-via-Intuitionistic-fuzzy-least-squares-twin-SVM.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from lssvm_bench import IFLSTSVM
    >>> X, y = make_moons(100, noise=0.1, random_state=0)
    >>> IFLSTSVM(kernel="rbf", c3=0.01).fit(X, y).score(X, y) > 0.8
    True
    """

    rule: str = "coefficient-norm"

    def make_loss(self) -> Loss:
        return Squares()
