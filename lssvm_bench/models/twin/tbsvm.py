"""The twin SVMs with a tuned ridge penalty: TBSVM, ILSTSVM and RELS-TSVM."""

from typing import ClassVar

from lssvm_bench.models.base import POSITIVE, parameters
from lssvm_bench.models.twin.parts.losses import Hinge, Loss
from lssvm_bench.models.twin.parts.shapes import Planes, Projections
from lssvm_bench.models.twin.parts.twin import PlaneTwin


class TBSVM(PlaneTwin):
    """Twin bounded SVM.

    With P = [A 1] for a class's rows and Q = [B 1] for the others, its plane z = [w; b] minimizes
    ``|Pz|^2 / 2 + c3 |z|^2 / 2 + c1 sum max(0, 1 + Qz)``.

    Parameters
    ----------
    c1, c2, c3, c4, rule, kernel, gamma, degree, coef0, n_centers, random_state
    membership, class_weight, multiclass
        See `PlaneTwin`, also for the attributes.

    References
    ----------
    Shao et al. (2011).

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from lssvm_bench import TBSVM
    >>> X, y = make_moons(100, noise=0.1, random_state=0)
    >>> TBSVM(kernel="rbf", c3=0.01).fit(X, y).score(X, y) > 0.8
    True
    """

    def make_loss(self) -> Loss:
        return Hinge()


@parameters
class ILSTSVM(PlaneTwin):
    """Improved least-squares twin SVM.

    With P = [A 1] for a class's rows and Q = [B 1] for the others, its plane z = [w; b] is
    ``-c1 (P'P + c1 Q'Q + c3 I)^-1 Q'1``.

    Parameters
    ----------
    c1, c2, c3, c4, rule, kernel, gamma, degree, coef0, n_centers, random_state
    membership, class_weight, multiclass
        See `PlaneTwin`, also for the attributes. The default rule is "raw".

    References
    ----------
    Xu et al. (2012), following published code.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from lssvm_bench import ILSTSVM
    >>> X, y = make_moons(100, noise=0.1, random_state=0)
    >>> ILSTSVM(kernel="rbf", c3=0.01).fit(X, y).score(X, y) > 0.8
    True
    """

    rule: str = "raw"


@parameters
class RELSTSVM(PlaneTwin):
    """Robust energy-based least-squares twin SVM (RELS-TSVM).

    A class's plane is its energy times ``-c1 (P'P + c1 Q'Q + c3 I)^-1 Q'1``, where P = [A 1] holds
    its rows and Q = [B 1] the others. Only e1 / e2 changes a prediction, and only under "raw".

    Parameters
    ----------
    e1, e2 : float, default=1.0
        The energy of ``classes_[0]``, and that of every other class.
    c1, c2, c3, c4, rule, kernel, gamma, degree, coef0, n_centers, random_state
    membership, class_weight, multiclass
        See `PlaneTwin`, also for the attributes. The default rule is "raw".

    References
    ----------
    Tanveer et al. (2016), following published code.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from lssvm_bench import RELSTSVM
    >>> X, y = make_moons(100, noise=0.1, random_state=0)
    >>> RELSTSVM(kernel="rbf", e1=0.8).fit(X, y).score(X, y) > 0.8
    True
    """

    _parameter_constraints: ClassVar = {
        **PlaneTwin._parameter_constraints,
        "e1": POSITIVE,
        "e2": POSITIVE,
    }
    path_parameters = (*PlaneTwin.path_parameters, "e1", "e2")

    rule: str = "raw"
    e1: float = 1.0
    e2: float = 1.0

    def make_shape(self) -> Planes | Projections:
        return Planes(self.rule, (self.e1, self.e2))
