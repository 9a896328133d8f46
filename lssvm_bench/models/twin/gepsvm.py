"""The generalized eigenvalue proximal SVM."""

from dataclasses import dataclass
from typing import Any

from lssvm_bench.models.base import ClassWeight, KernelName, parameters
from lssvm_bench.models.resources import Cost, ProblemSize, estimate_eigen_planes_cost
from lssvm_bench.models.twin.parts.losses import Loss, Memberships, PlanesResult, Problems
from lssvm_bench.models.twin.parts.shapes import Planes, Projections
from lssvm_bench.models.twin.parts.space import FeatureSpace
from lssvm_bench.models.twin.parts.twin import Constants, TwinClassifier, resolve_regularization
from lssvm_bench.solvers.twin.eigen import solve_eigen_planes


@dataclass(frozen=True)
class Ratio(Loss):
    """Minimizes the ratio of sum f(x)^2 over a class to the same sum over the other rows."""

    def planes(self, space: FeatureSpace, scores: Memberships, problems: Problems) -> PlanesResult:
        return solve_eigen_planes(space.classes, problems), True

    def cost(self, size: ProblemSize) -> Cost:
        return estimate_eigen_planes_cost(size)


@parameters
class GEPSVM(TwinClassifier):
    """Generalized eigenvalue proximal SVM.

    With P = [A 1] for a class's rows and Q = [B 1] for the others, its plane z = [w; b] is the
    leading generalized eigenvector of ``(Q'Q, P'P + epsilon I)``. If the leading eigenvalue is
    repeated, the plane is undefined: w is set to 0 and all rows have the same distance to it.

    Parameters
    ----------
    epsilon : float, default=1e-3
        The ridge penalty on ``|z|^2``.
    kernel, gamma, degree, coef0, n_centers, random_state, rule, class_weight, multiclass
        See `PlaneTwin`, which also describes the fitted attributes.

    References
    ----------
    Mangasarian and Wild.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from lssvm_bench import GEPSVM
    >>> X, y = make_moons(100, noise=0.1, random_state=0)
    >>> GEPSVM(kernel="rbf").fit(X, y).score(X, y) > 0.8
    True
    """

    _weights_favor_classes = False

    epsilon: float = 1e-3
    kernel: KernelName = "linear"
    gamma: float | str = "scale"
    degree: int = 3
    coef0: float = 1.0
    n_centers: float | None = None
    random_state: Any = 0
    rule: str = "kernel-norm"
    class_weight: ClassWeight = None
    multiclass: str = "ovr"

    def make_loss(self) -> Loss:
        return Ratio()

    def make_shape(self) -> Planes | Projections:
        return Planes(self.rule)

    def constants(self) -> Constants:
        return resolve_regularization(1.0, None, self.epsilon)
