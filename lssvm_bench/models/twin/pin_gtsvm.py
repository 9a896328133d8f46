"""The twin SVM with the pinball loss."""

from numbers import Real
from typing import ClassVar

from lssvm_bench.models.base import parameters
from lssvm_bench.models.twin.parts.losses import Loss, Pinball
from lssvm_bench.models.twin.parts.twin import PlaneTwin
from lssvm_bench.sklearn_compat import Interval


@parameters
class PinGTSVM(PlaneTwin):
    """General twin SVM with the pinball loss (Pin-GTSVM).

    With P = [A 1] for a class's rows and Q = [B 1] for the others, its plane z = [w; b] minimizes
    ``|Pz|^2 / 2 + c3 |z|^2 / 2 + c1 sum max(u, -tau u)`` for u = 1 + Qz. Its dual has the bound
    a <= c1, which this primal implies and the paper omits.

    Parameters
    ----------
    tau : float in [0, 1], default=0.5
        The slope of the loss for rows beyond the margin. With tau=0 the model is `TBSVM`.
    c1, c2, c3, c4, rule, kernel, gamma, degree, coef0, n_centers, random_state
    membership, class_weight, multiclass
        See `PlaneTwin`, also for the attributes.

    References
    ----------
    Tanveer et al. (2019).

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from lssvm_bench import PinGTSVM
    >>> X, y = make_moons(100, noise=0.1, random_state=0)
    >>> PinGTSVM(kernel="rbf", tau=0.8).fit(X, y).score(X, y) > 0.8
    True
    """

    _parameter_constraints: ClassVar = {
        **PlaneTwin._parameter_constraints,
        "tau": [Interval(Real, 0, 1, closed="both")],
    }
    path_parameters = (*PlaneTwin.path_parameters, "tau")

    tau: float = 0.5

    def make_loss(self) -> Loss:
        return Pinball(self.tau)
