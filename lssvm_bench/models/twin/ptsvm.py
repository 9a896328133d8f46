"""The projection twin SVM with the hinge loss."""

from typing import Any

from lssvm_bench.models.base import ClassWeight, KernelName, parameters
from lssvm_bench.models.twin.parts.losses import Hinge, Loss
from lssvm_bench.models.twin.parts.shapes import Planes, Projections
from lssvm_bench.models.twin.parts.space import Membership
from lssvm_bench.models.twin.parts.twin import Constants, TwinClassifier, resolve_regularization


@parameters
class PTSVM(TwinClassifier):
    """Projection twin SVM with recursive axes.

    Class 1's axis minimizes ``w'(S1 + epsilon I) w / 2 + c1 sum max(0, 1 - (B - mean1) w)``, where
    S1 is its scatter and B holds the other rows. Each axis is one quadratic program.

    Parameters
    ----------
    epsilon : float, default=1e-3
        The ridge penalty on ``|w|^2``.
    c1, c2, n_axes, normalize
        See `LSPTSVM`.
    kernel, gamma, degree, coef0, n_centers, random_state, membership, class_weight, multiclass
        See `PlaneTwin`.

    Attributes
    ----------
    axes_, n_axes_, means_
        See `LSPTSVM` and, with a kernel, `NLSPTSVM`.
    converged_ : bool
        Whether every solution is certified to be within 1e-6 of its optimum.

    References
    ----------
    Chen et al.; Ding and Hua (2014), eq. 1-10.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from lssvm_bench import PTSVM
    >>> X, y = make_moons(100, noise=0.1, random_state=0)
    >>> PTSVM(kernel="rbf", n_axes=2).fit(X, y).score(X, y) > 0.8
    True
    """

    _weights_favor_classes = False

    c1: float = 1.0
    c2: float | None = None
    epsilon: float = 1e-3
    n_axes: int = 1
    normalize: bool = True
    kernel: KernelName = "linear"
    gamma: float | str = "scale"
    degree: int = 3
    coef0: float = 1.0
    n_centers: float | None = None
    random_state: Any = 0
    membership: Membership | None = None
    class_weight: ClassWeight = None
    multiclass: str = "ovr"

    def make_loss(self) -> Loss:
        return Hinge()

    def make_shape(self) -> Planes | Projections:
        return Projections(self.n_axes, self.normalize)

    def constants(self) -> Constants:
        return resolve_regularization(self.c1, self.c2, self.epsilon)
