"""The base classes of the twin models, which combine a loss, memberships and a shape."""

import warnings
from annotationlib import Format, get_annotations
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from lssvm_bench.models.base import COUNT, POSITIVE, ClassWeight, KernelName, parameters
from lssvm_bench.models.resources import LOSS_WEIGHT_PARAMETERS, RIDGE_PARAMETERS
from lssvm_bench.models.twin.parts.losses import Loss, Memberships, Squares
from lssvm_bench.models.twin.parts.shapes import (
    RULES,
    Planes,
    Projections,
    TwinProblems,
    TwinSolution,
)
from lssvm_bench.models.twin.parts.space import (
    FeatureSpace,
    FeatureSpaceClassifier,
    Membership,
    compute_memberships,
)
from lssvm_bench.search.candidates import CandidateGroup, Solution, make_equality_key
from lssvm_bench.sklearn_compat import StrOptions
from lssvm_bench.solvers.kernels import Features, Identity, Rotated, map_rows
from lssvm_bench.solvers.readout import Distances
from lssvm_bench.solvers.twin.problems import Problem
from lssvm_bench.training_set import TrainingSet

#: (c, ridge) of the first class, and of every other class.
type Constants = tuple[tuple[float, float], tuple[float, float]]


class TwinClassifier(FeatureSpaceClassifier):
    """Base class of the models that predict the class with the nearest plane or projected mean.

    A model is defined by `make_loss`, `make_membership`, `make_shape` and `constants`. The fast
    path calls them on every candidate and shares computation only between equal results, so a
    subclass can override these four methods and keep an exact fast path.

    References
    ----------
    Ding and Hua (2014) describe both the planes and the projections.

    Examples
    --------
    A projection twin SVM with the pinball loss:

    >>> from sklearn.datasets import load_iris
    >>> from lssvm_bench import PTSVM, Pinball
    >>> class PinballPTSVM(PTSVM):
    ...     def make_loss(self):
    ...         return Pinball(0.5)
    >>> X, y = load_iris(return_X_y=True)
    >>> PinballPTSVM().fit(X, y).distances(X).shape
    (150, 3)
    """

    _parameter_constraints: ClassVar = {
        **dict.fromkeys(["c1", "c3", "epsilon"], POSITIVE),
        **{name: [*POSITIVE, None] for name in ("c2", "c4")},
        "n_axes": COUNT,
        "normalize": ["boolean"],
        "rule": [StrOptions(set(RULES))],
        "membership": [callable, None],
        **FeatureSpaceClassifier._parameter_constraints,
    }
    # None of these affects the feature space.
    path_parameters: ClassVar[tuple[str, ...]] = (
        *LOSS_WEIGHT_PARAMETERS,
        *RIDGE_PARAMETERS,
        *("n_axes", "normalize", "rule", "membership"),
    )
    _cost_model = "twin"
    #: False if raising a class's weight changes the fit without making the class more likely.
    _weights_favor_classes: ClassVar[bool] = True

    membership: Membership | None = None

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "membership" in vars(cls).keys() - get_annotations(cls, format=Format.FORWARDREF):
            raise TypeError(
                f"{cls.__name__}.membership would be overwritten by the constructor parameter of "
                "that name. Return the function from make_membership(self) instead."
            )

    def make_loss(self) -> Loss:
        """Return the loss for the rows of the other classes."""
        return Squares()

    def make_membership(self) -> Membership | None:
        """Return the default membership function, which the `membership` parameter overrides."""
        return None

    def make_shape(self) -> Planes | Projections:
        """Return the geometry to fit to each class, including its distance rule."""
        raise NotImplementedError

    def constants(self) -> Constants:
        """Return (loss weight, ridge) for the first class, and for every other class."""
        raise NotImplementedError

    def _fit(self, training_set: TrainingSet) -> None:
        (batch,) = _group_by_parts(CandidateGroup([self]))
        space = FeatureSpace(self, training_set, batch.shapes[0].is_centered)
        memberships, (readout, vectors, converged) = self._solve_batch(batch, space)
        self._set_readout(*_merge_rotation(space, readout))
        self._set_center_attributes(space)
        self.converged_ = converged
        if memberships is not None:
            self.memberships_ = memberships
        if isinstance(batch.shapes[0], Planes):
            self.coef_, self.intercept_ = space.to_coefficients(vectors[:, :-1]), vectors[:, -1]
            return
        self.axes_, self.means_ = space.to_coefficients(vectors), space.compute_class_means()
        self.n_axes_ = self.axes_.any(axis=2).sum(axis=1)
        if not self.n_axes_.all():
            warnings.warn(
                "A class has the same mean as the other rows, to within rounding, so it has no "
                "axis and every row is at distance 0 from it. Try another kernel.",
                stacklevel=3,
            )

    def _solve_path(
        self, training_set: TrainingSet, candidates: CandidateGroup[Self]
    ) -> Iterator[Solution]:
        batches = candidates.get_cached(_group_by_parts)
        is_centered = all(batch.shapes[0].is_centered for batch in batches)
        space = FeatureSpace(self, training_set, is_centered)
        for batch in batches:
            _, solution = self._solve_batch(batch, space)
            yield Solution(batch.candidates, *_merge_rotation(space, solution.readout))

    def _solve_batch(self, batch: _Batch, space: FeatureSpace) -> tuple[Memberships, TwinSolution]:
        memberships = None
        if batch.membership is not None:
            self._reject_precomputed_kernel("A membership function")
            memberships = compute_memberships(batch.membership, space.training_set)
        problems, indices = _list_problems(batch.constants, len(space.classes))
        task = TwinProblems(space, batch.loss, memberships, problems, indices)
        return memberships, batch.shapes[0].solve_problems(batch.shapes, task)

    def distances(self, X: ArrayLike) -> np.ndarray:
        """Return the distances to each class, of shape (n_samples, n_classes)."""
        if hasattr(self, "estimators_"):
            raise ValueError(
                "With multiclass='ovo', distances are defined per pair of classes. "
                "Call distances on the models in estimators_."
            )
        return self._validate_and_apply(X, self._compute_distances)

    def _compute_distances(self, X: np.ndarray) -> np.ndarray:
        features, readout = self._features, self._readout
        assert isinstance(readout, Distances)
        out = np.empty((1, len(X), len(self.classes_)))
        map_rows(lambda block: readout.compute_distances(features(block)), X, features.width, out)
        return out[0]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # Only this tag disables the check that a heavily weighted class dominates the predictions.
        tags.classifier_tags.poor_score = not self._weights_favor_classes
        return tags


class _UniqueConstants(NamedTuple):
    """The distinct (c, ridge) pairs of some candidates, and each candidate's index among them."""

    pairs: list[list[float]]
    inverse: np.ndarray


class _Batch(NamedTuple):
    """Candidates with equal losses, membership functions and shape types."""

    candidates: CandidateGroup[Any]
    loss: Loss
    membership: Membership | None
    shapes: list[Any]
    #: For the first class, and for every other class.
    constants: list[_UniqueConstants]


def _group_by_parts[Model: TwinClassifier](candidates: CandidateGroup[Model]) -> list[_Batch]:
    groups = defaultdict(list)
    for position, model in enumerate(candidates):
        loss, shape = model.make_loss(), model.make_shape()
        membership = model.make_membership() if model.membership is None else model.membership
        key = make_equality_key(loss), make_equality_key(membership), type(shape)
        groups[key].append((position, loss, membership, shape, model.constants()))
    batches = []
    for members in groups.values():
        positions, losses, memberships, shapes, constants = zip(*members, strict=True)
        unique = list(map(_find_unique_constants, np.array(constants, dtype=float).swapaxes(0, 1)))
        group = candidates.select(positions)
        batches.append(_Batch(group, losses[0], memberships[0], list(shapes), unique))
    return batches


def _find_unique_constants(pairs: np.ndarray) -> _UniqueConstants:
    # Complex numbers sort lexicographically, and faster than `np.unique(axis=0)`.
    unique, inverse = np.unique(pairs[:, 0] + 1j * pairs[:, 1], return_inverse=True)
    return _UniqueConstants(np.column_stack([unique.real, unique.imag]).tolist(), inverse)


def _list_problems(
    constants: list[_UniqueConstants], n_classes: int
) -> tuple[list[Problem], np.ndarray]:
    """Return the distinct problems, and indices into them of shape (n_candidates, n_classes).

    A class depends on only two of c1 to c4, so a 4-D grid costs as much as two 2-D grids.
    """
    problems: list[Problem] = []
    indices = []
    for class_index in range(n_classes):
        pairs, inverse = constants[min(class_index, 1)]
        indices.append(len(problems) + inverse)
        problems += [Problem(class_index, c, ridge) for c, ridge in pairs]
    return problems, np.column_stack(indices)


def _merge_rotation(space: FeatureSpace, readout: Distances) -> tuple[Features, Distances]:
    """Multiply a `Rotated` basis into the readout, if that makes prediction cheaper."""
    if isinstance(space.features, Rotated) and len(readout.directions) <= space.features.width:
        directions = space.to_coefficients(readout.directions)
        return Identity(space.training_set.n_features), replace(readout, directions=directions)
    return space.features, readout


def resolve_regularization(
    c1: float, c2: float | None, c3: float, c4: float | None = None
) -> Constants:
    """Return ((c1, c3), (c2, c4)), where c2 defaults to c1 and c4 to c3."""
    return (c1, c3), (c1 if c2 is None else c2, c3 if c4 is None else c4)


@parameters
class PlaneTwin(TwinClassifier):
    """A twin SVM with one plane per class and the usual hyperparameters c1 to c4.

    With P = [A 1] for a class's rows, its plane z = [w; b] minimizes
    ``|Pz|^2 / 2 + c3 |z|^2 / 2 + c1 sum loss(s (1 + f(x)))``, summed over the other rows x with
    memberships s. The default loss is `Squares`.

    Parameters
    ----------
    c1, c2 : float, default=1.0 and c1
        The weight of the other rows' loss: c1 for ``classes_[0]``, c2 for every other class.
    c3, c4 : float, default=1.0 and c3
        The ridge penalty on ``|z|^2``: c3 for ``classes_[0]``, c4 for every other class.
    kernel : {"linear", "rbf", "poly", "precomputed"} or callable, default="linear"
        "linear" uses the input features. The others use the features ``k(x, Z)`` for centers Z.
    gamma, degree, coef0 : default="scale", 3 and 1.0
        The kernel parameters, as in ``SVC``.
    n_centers : int or float, optional
        The number (int) or fraction (float) of training rows to use as centers, sampled from all
        classes. By default, every row is a center.
    random_state : int, RandomState or None, default=0
        The seed for sampling the centers.
    rule : {"kernel-norm", "coefficient-norm", "raw"}, default="kernel-norm"
        The prediction minimizes |f| / N, where N is sqrt(w'K w), |w| or 1, respectively.
    membership : callable, optional
        A function ``(X, y) -> (n_samples,)`` of the training rows that multiplies their slacks.
    class_weight : dict or "balanced", optional
        Multiplies the weight of each class's rows in the objective.
    multiclass : {"ovr", "ovo"}, default="ovr"
        One-vs-rest, or one-vs-one with the binary models in `estimators_`.

    Attributes
    ----------
    coef_ : ndarray of shape (n_classes, n_features or n_centers)
    intercept_ : ndarray of shape (n_classes,)
        Each plane is oriented so that f is near -1 on the other classes.
    converged_ : bool
        Whether every solution is certified to be within 1e-6 of its optimum.
    memberships_ : ndarray of shape (n_samples,)
        Only if the model has a membership function.
    centers_, support_, n_support_
        Only with a kernel: the centers Z, their row indices and their number.

    References
    ----------
    Shao et al. (2011) state the problem with the hinge loss.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from lssvm_bench import Pinball, PlaneTwin
    >>> class MedianTSVM(PlaneTwin):
    ...     def make_loss(self):
    ...         return Pinball(1.0)
    >>> X, y = make_moons(100, noise=0.1, random_state=0)
    >>> MedianTSVM(kernel="rbf", c3=0.01).fit(X, y).score(X, y) > 0.95
    True
    """

    c1: float = 1.0
    c2: float | None = None
    c3: float = 1.0
    c4: float | None = None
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
        return resolve_regularization(self.c1, self.c2, self.c3, self.c4)
