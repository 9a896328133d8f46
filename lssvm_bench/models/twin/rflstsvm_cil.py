"""The least-squares twin SVM for imbalanced classes."""

from functools import partial
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from lssvm_bench.models.base import POSITIVE, parameters
from lssvm_bench.models.twin.parts.space import Membership
from lssvm_bench.models.twin.parts.twin import PlaneTwin


def imbalance_scores(
    X: np.ndarray, y: np.ndarray, c0: float = 1.0, sample_weight: ArrayLike | None = None
) -> np.ndarray:
    """Compute memberships that down-weight majority rows close to the minority class.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
    y : ndarray of shape (n_samples,)
    c0 : float, default=1.0
        The rate of the exponential decay.
    sample_weight : array-like of shape (n_samples,), optional

    Returns
    -------
    ndarray of shape (n_samples,)
        1 for the smallest class, and in [1 / (1 + IR), 1] for a class that is IR times as large.

    Examples
    --------
    >>> X, y = np.array([[0.0], [1.0], [2.0], [5.0]]), np.array([0, 0, 0, 1])
    >>> imbalance_scores(X, y).round(2).tolist()
    [0.5, 1.0, 0.39, 1.0]
    """
    weights = np.ones(len(X)) if sample_weight is None else np.asarray(sample_weight)
    masks = [y == label for label in np.unique(y)]
    sizes = np.array([weights[mask].sum() for mask in masks])
    means = [np.average(X[mask], axis=0, weights=weights[mask]) for mask in masks]
    # With balancing weights, the class sizes differ only by round-off.
    is_majority = sizes > sizes.min() * (1 + 1e-9)
    minority_mean, scores = means[is_majority.argmin()], np.ones(len(X))
    for k in np.flatnonzero(is_majority):
        X_class, ratio = X[masks[k]], sizes[k] / sizes.min()
        d1, d2 = (np.linalg.norm(X_class - mean, axis=1) for mean in (minority_mean, means[k]))
        # A distance between the means or a radius that is only round-off drops out of the exponent.
        round_off = 1e-12 * np.linalg.norm(X_class, axis=1).max()
        lengths = np.linalg.norm(minority_mean - means[k]), d2.max()
        D, r = (length if length > round_off else np.inf for length in lengths)
        # The published (t - e^(-2 c0)) / (e^c0 - e^(-2 c0)), in a form that cannot overflow.
        t, t_min = np.exp(c0 * ((d1 - d2) / D - d2 / r - 1)), np.exp(-3 * c0)
        scores[masks[k]] = (1 + ratio * (t - t_min) / (1 - t_min)) / (1 + ratio)
    return scores


@parameters
class RFLSTSVMCIL(PlaneTwin):
    """Robust fuzzy least-squares twin SVM for class imbalance learning (RFLSTSVM-CIL).

    With P = [A 1] for a class's rows and Q = [B 1] for the others, its plane z = [w; b] is
    ``-c1 (P'P + c1 Q'S^2 Q + c3 I)^-1 Q'S^2 1``, with B's `imbalance_scores` in the diagonal S.

    Parameters
    ----------
    c0 : float, default=1.0
        The decay rate of the majority class's memberships.
    c1, c2, c3, c4, rule, kernel, gamma, degree, coef0, n_centers, random_state
    membership, class_weight, multiclass
        See `PlaneTwin`, also for the attributes. The default rule is "coefficient-norm".

    References
    ----------
    Richhariya and Tanveer (2018), following published code.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from lssvm_bench import RFLSTSVMCIL
    >>> X, y = make_moons(100, noise=0.1, random_state=0)
    >>> RFLSTSVMCIL(kernel="rbf", c3=0.01).fit(X, y).score(X, y) > 0.8
    True
    """

    _parameter_constraints: ClassVar = {**PlaneTwin._parameter_constraints, "c0": POSITIVE}
    path_parameters = (*PlaneTwin.path_parameters, "c0")

    rule: str = "coefficient-norm"
    c0: float = 1.0

    def make_membership(self) -> Membership:
        return partial(imbalance_scores, c0=self.c0)
