"""The proximal SVM."""

from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np

from lssvm_bench.models.base import POSITIVE, ClassWeight, KernelName, parameters
from lssvm_bench.models.twin.parts.space import FeatureSpace, FeatureSpaceClassifier
from lssvm_bench.search.candidates import CandidateGroup, Solution
from lssvm_bench.solvers.linalg.shifted import solve_shifted
from lssvm_bench.solvers.moments import pool_moments
from lssvm_bench.solvers.readout import Scores, make_class_targets
from lssvm_bench.training_set import TrainingSet


@parameters
class PSVM(FeatureSpaceClassifier):
    """Proximal SVM: ridge regression on targets of +-1, with a penalized bias.

    Minimizes ``C sum (y - w'x - b)^2 + |w|^2 + b^2``, from one pass over the rows.

    Parameters
    ----------
    C : float, default=1.0
        The weight of the squared errors.
    kernel, gamma, degree, coef0, n_centers, random_state, class_weight, multiclass
        See `PlaneTwin`.

    Attributes
    ----------
    coef_ : ndarray of shape (n_outputs, n_features or n_centers)
    intercept_ : ndarray of shape (n_outputs,)

    References
    ----------
    Fung and Mangasarian.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from lssvm_bench import PSVM
    >>> X, y = make_moons(100, noise=0.1, random_state=0)
    >>> PSVM(kernel="rbf").fit(X, y).score(X, y) > 0.8
    True
    """

    _parameter_constraints: ClassVar = {
        "C": POSITIVE,
        **FeatureSpaceClassifier._parameter_constraints,
    }
    path_parameters = ("C",)
    _cost_model = "psvm"

    C: float = 1.0
    class_weight: ClassWeight = None
    kernel: KernelName = "linear"
    gamma: float | str = "scale"
    degree: int = 3
    coef0: float = 1.0
    n_centers: float | None = None
    random_state: Any = 0
    multiclass: str = "ovr"

    def _fit(self, training_set: TrainingSet) -> None:
        space = FeatureSpace(self, training_set)
        readout = _solve_ridge_path(space, np.array([self.C], dtype=float))
        self._set_readout(space.features, readout)
        self._set_center_attributes(space)
        self.coef_, self.intercept_ = space.to_coefficients(readout.weights[0]), readout.biases[0]

    def _solve_path(
        self, training_set: TrainingSet, candidates: CandidateGroup[Self]
    ) -> Iterator[Solution]:
        space = FeatureSpace(self, training_set)
        readout = _solve_ridge_path(space, candidates.get_values("C"))
        yield Solution(candidates, space.features, readout)


def _solve_ridge_path(space: FeatureSpace, Cs: np.ndarray) -> Scores:
    targets = make_class_targets(len(space.classes))
    right_hand_sides = targets @ [moments.total() for moments in space.classes]
    planes = solve_shifted(pool_moments(space.classes).gram(), 1 / Cs, right_hand_sides)
    return Scores(np.ascontiguousarray(planes[..., :-1]), planes[..., -1])
