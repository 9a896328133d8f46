"""The loss that a twin model applies to the rows of the other classes.

A row's slack is u = 1 + f(x) for a plane and u = 1 - w'(x - mean) for a projection, multiplied by
the row's membership if the model has memberships.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lssvm_bench.models import resources
from lssvm_bench.models.resources import Cost, ProblemSize
from lssvm_bench.models.twin.parts.space import FeatureSpace
from lssvm_bench.solvers.twin.axes import (
    ProjectedClassMoments,
    solve_hinge_axes,
    solve_least_squares_axes,
)
from lssvm_bench.solvers.twin.pencils import LOW_RANK_RATIO
from lssvm_bench.solvers.twin.planes import solve_hinge_planes, solve_least_squares_planes
from lssvm_bench.solvers.twin.problems import Problem

type Memberships = np.ndarray | None
type Problems = Sequence[Problem]
#: (planes [w; b] of shape (n_problems, width + 1), converged).
type PlanesResult = tuple[np.ndarray, bool]
#: (unit axes of shape (n_problems, n_axes, width), their unnormalized lengths, converged).
type AxesResult = tuple[np.ndarray, np.ndarray, bool]


@dataclass(frozen=True)
class Loss:
    """Base class of the losses, each of which solves many problems in one `FeatureSpace`.

    A new loss is a frozen dataclass that implements `planes`, `axes` or both. `scores` holds the
    memberships, of shape (n_rows,), or is None. Each problem is a tuple (class index, c, ridge).
    Return NaN for a problem that cannot be solved.

    Examples
    --------
    The linear loss u:

    >>> from dataclasses import dataclass
    >>> import numpy as np
    >>> from lssvm_bench import Loss, PlaneTwin
    >>> @dataclass(frozen=True)
    ... class Linear(Loss):
    ...     def planes(self, space, scores, problems):
    ...         sums = np.array([moments.total() for moments in space.moments(scores)])
    ...         rhs, eye = sums - sums.sum(axis=0), np.eye(sums.shape[1])
    ...         return np.array([
    ...             np.linalg.solve(space.classes[k].gram() + ridge * eye, c * rhs[k])
    ...             for k, c, ridge in problems
    ...         ]), True
    >>> class LinearTSVM(PlaneTwin):
    ...     def make_loss(self):
    ...         return Linear()
    >>> LinearTSVM().fit([[0.0], [1.0], [4.0], [5.0]], list("aabb")).predict([[0.5]]).tolist()
    ['a']
    """

    def planes(self, space: FeatureSpace, scores: Memberships, problems: Problems) -> PlanesResult:
        """Return the planes [w; b], of shape (n_problems, width + 1), and a convergence flag."""
        raise NotImplementedError(f"{self} does not implement planes(), which Planes requires.")

    def axes(
        self, space: FeatureSpace, scores: Memberships, problems: Problems, n_axes: int
    ) -> AxesResult:
        """Return unit axes (n_problems, n_axes, width), their lengths and a convergence flag."""
        raise NotImplementedError(f"{self} does not implement axes(), which Projections requires.")

    def cost(self, size: ProblemSize) -> Cost:
        """Estimate the cost of one call; by default, of one factorization per class and c."""
        return resources.estimate_factorizations_cost(size)


@dataclass(frozen=True)
class Squares(Loss):
    """The squared loss u^2 / 2, which needs one pass over the rows and linear solves.

    Examples
    --------
    >>> from lssvm_bench import LSTSVM
    >>> LSTSVM().make_loss()
    Squares()
    """

    def planes(self, space: FeatureSpace, scores: Memberships, problems: Problems) -> PlanesResult:
        slack_moments = space.moments(None if scores is None else scores**2)
        return solve_least_squares_planes(space.classes, slack_moments, problems), True

    def axes(
        self, space: FeatureSpace, scores: Memberships, problems: Problems, n_axes: int
    ) -> AxesResult:
        slack_moments = space.moments(None if scores is None else scores**2)
        moments = ProjectedClassMoments(space.classes, slack_moments)
        return *solve_least_squares_axes(moments, problems, n_axes), True

    def cost(self, size: ProblemSize) -> Cost:
        return resources.estimate_least_squares_cost(size, LOW_RANK_RATIO)


@dataclass(frozen=True)
class Pinball(Loss):
    """The pinball loss max(u, -tau u), a quadratic program over the other classes' rows.

    Examples
    --------
    >>> from lssvm_bench import PinGTSVM
    >>> PinGTSVM(tau=0.8).make_loss()
    Pinball(tau=0.8)
    """

    tau: float

    def planes(self, space: FeatureSpace, scores: Memberships, problems: Problems) -> PlanesResult:
        return solve_hinge_planes(space.classes, space.examples(scores), problems, self.tau)

    def axes(
        self, space: FeatureSpace, scores: Memberships, problems: Problems, n_axes: int
    ) -> AxesResult:
        moments = ProjectedClassMoments(space.classes, space.moments(scores))
        return solve_hinge_axes(moments, space.examples(scores), problems, n_axes, self.tau)

    def cost(self, size: ProblemSize) -> Cost:
        return resources.estimate_hinge_cost(size)


@dataclass(frozen=True)
class Hinge(Pinball):
    """The hinge loss max(u, 0), which is the pinball loss with tau = 0.

    Examples
    --------
    >>> from lssvm_bench import TWSVM
    >>> TWSVM().make_loss()
    Hinge(tau=0.0)
    """

    tau: float = 0.0
