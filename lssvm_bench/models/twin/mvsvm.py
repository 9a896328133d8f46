"""The multi-weight vector projection SVM."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from lssvm_bench.models.base import POSITIVE, ClassWeight, KernelName, parameters
from lssvm_bench.models.resources import Cost, ProblemSize, estimate_eigen_axes_cost
from lssvm_bench.models.twin.parts.losses import AxesResult, Loss, Memberships, Problems
from lssvm_bench.models.twin.parts.shapes import Planes, Projections
from lssvm_bench.models.twin.parts.space import FeatureSpace
from lssvm_bench.models.twin.parts.twin import Constants, TwinClassifier, resolve_regularization
from lssvm_bench.solvers.twin.axes import ProjectedClassMoments
from lssvm_bench.solvers.twin.eigen import solve_eigen_axes


@dataclass(frozen=True)
class Difference(Loss):
    """Maximizes the squared distance between projected means minus c times the class scatter."""

    def axes(
        self, space: FeatureSpace, scores: Memberships, problems: Problems, n_axes: int
    ) -> AxesResult:
        moments = ProjectedClassMoments(space.classes, space.classes)
        axes = solve_eigen_axes(moments, problems, n_axes)
        return axes, np.ones((len(problems), n_axes)), True

    def cost(self, size: ProblemSize) -> Cost:
        return estimate_eigen_axes_cost(size)


@parameters
class MVSVM(TwinClassifier):
    """Multi-weight vector projection SVM, restated from the literature.

    Class 1's axes are the leading eigenvectors of ``delta delta' - beta S1``, with delta the
    difference of the means, among the directions in which the data varies. The axes stop at the
    first repeated eigenvalue, whose eigenvectors are not unique.

    Parameters
    ----------
    beta : float, default=1e-3
        The weight of the within-class scatter S1, which is a sum (not a mean) over the rows.
    n_axes : int, default=1
        The maximum number of axes per class, limited by the rank of the data.
    kernel, gamma, degree, coef0, n_centers, random_state, class_weight, multiclass
        See `PlaneTwin`.

    Attributes
    ----------
    axes_, n_axes_, means_
        See `LSPTSVM` and, with a kernel, `NLSPTSVM`.

    References
    ----------
    Ye et al.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from lssvm_bench import MVSVM
    >>> X, y = make_moons(100, noise=0.1, random_state=0)
    >>> MVSVM(kernel="rbf", beta=1.0).fit(X, y).score(X, y) > 0.8
    True
    """

    _parameter_constraints: ClassVar = {**TwinClassifier._parameter_constraints, "beta": POSITIVE}
    _weights_favor_classes = False

    beta: float = 1e-3
    n_axes: int = 1
    kernel: KernelName = "linear"
    gamma: float | str = "scale"
    degree: int = 3
    coef0: float = 1.0
    n_centers: float | None = None
    random_state: Any = 0
    class_weight: ClassWeight = None
    multiclass: str = "ovr"

    def make_loss(self) -> Loss:
        return Difference()

    def make_shape(self) -> Planes | Projections:
        return Projections(self.n_axes)

    def constants(self) -> Constants:
        return resolve_regularization(self.beta, None, 0.0)
