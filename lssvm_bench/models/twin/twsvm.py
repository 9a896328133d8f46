"""The original twin SVMs, whose ridge only prevents singular systems: LSTSVM and TWSVM."""

from typing import Any

from lssvm_bench.models.base import ClassWeight, KernelName, parameters
from lssvm_bench.models.twin.parts.losses import Hinge, Loss
from lssvm_bench.models.twin.parts.shapes import Planes, Projections
from lssvm_bench.models.twin.parts.space import Membership
from lssvm_bench.models.twin.parts.twin import Constants, TwinClassifier, resolve_regularization


@parameters
class LSTSVM(TwinClassifier):
    """Least-squares twin SVM.

    With P = [A 1] for a class's rows and Q = [B 1] for the others, its plane [w; b] is
    ``-c1 (P'P + c1 Q'Q + epsilon I)^-1 Q'1``, from one pass over the rows.

    Parameters
    ----------
    c1, c2 : float, default=1.0 and c1
        The weight of the other rows' loss: c1 for ``classes_[0]``, c2 for every other class.
    epsilon : float, default=1e-4
        The ridge penalty on ``|z|^2``.
    rule, membership, kernel, gamma, degree, coef0, n_centers, random_state
    class_weight, multiclass
        See `PlaneTwin`, which also describes the fitted attributes.

    References
    ----------
    Kumar and Gopal.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from lssvm_bench import LSTSVM
    >>> X, y = make_moons(100, noise=0.1, random_state=0)
    >>> LSTSVM(kernel="rbf").fit(X, y).score(X, y) > 0.8
    True
    """

    c1: float = 1.0
    c2: float | None = None
    epsilon: float = 1e-4
    kernel: KernelName = "linear"
    gamma: float | str = "scale"
    degree: int = 3
    coef0: float = 1.0
    n_centers: float | None = None
    random_state: Any = 0
    rule: str = "kernel-norm"
    membership: Membership | None = None
    class_weight: ClassWeight = None
    multiclass: str = "ovr"

    def make_shape(self) -> Planes | Projections:
        return Planes(self.rule)

    def constants(self) -> Constants:
        return resolve_regularization(self.c1, self.c2, self.epsilon)


class TWSVM(LSTSVM):
    """Twin SVM.

    With P = [A 1] for a class's rows and Q = [B 1] for the others, its plane z = [w; b] minimizes
    ``|Pz|^2 / 2 + epsilon |z|^2 / 2 + c1 sum max(0, 1 + Qz)``: one quadratic program.

    Parameters
    ----------
    c1, c2, epsilon, rule, kernel, gamma, degree, coef0, n_centers, random_state
    membership, class_weight, multiclass
        See `LSTSVM`.

    References
    ----------
    Jayadeva et al.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from lssvm_bench import TWSVM
    >>> X, y = make_moons(100, noise=0.1, random_state=0)
    >>> TWSVM(kernel="rbf").fit(X, y).score(X, y) > 0.8
    True
    """

    def make_loss(self) -> Loss:
        return Hinge()
