"""The geometry that a twin model fits to each class: a plane, or a set of projection axes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np

from lssvm_bench.models.twin.parts.losses import Loss, Memberships, Problems
from lssvm_bench.models.twin.parts.space import FeatureSpace
from lssvm_bench.solvers.readout import Distances

# If |w'x| is below this fraction of |b| on the training rows, w is solver noise around 0.
_DEGENERATE_PLANE_TOLERANCE = 1e-7
# The distance from every row to such a plane.
_DEGENERATE_PLANE_DISTANCE = 1e9

#: The norm of w by which each decision rule divides |f(x)|.
RULES: dict[str, Callable[[FeatureSpace, np.ndarray], np.ndarray] | None] = {
    "kernel-norm": FeatureSpace.compute_kernel_norms,
    "coefficient-norm": lambda space, w: np.linalg.norm(w, axis=1),
    "raw": None,
}


class TwinProblems(NamedTuple):
    """The problems of candidates that share one loss and one set of memberships."""

    space: FeatureSpace
    loss: Loss
    memberships: Memberships
    problems: Problems
    #: Indices into `problems`, of shape (n_candidates, n_classes).
    problem_indices: np.ndarray


class TwinSolution(NamedTuple):
    """The solution of `TwinProblems`."""

    readout: Distances
    #: The first candidate's planes (n_classes, width + 1) or axes (n_classes, n_axes, width).
    vectors: np.ndarray
    converged: bool


@dataclass(frozen=True)
class Planes:
    """One plane f(x) = w'x + b per class, with f near 0 on that class and -energy on the others.

    Parameters
    ----------
    rule : {"kernel-norm", "coefficient-norm", "raw"}
        The prediction minimizes |f| / N, where N is sqrt(w'K w), |w| or 1, respectively.
    energies : pair of float
        The energy of the first class, and of every other class.

    Examples
    --------
    >>> from lssvm_bench import RELSTSVM
    >>> RELSTSVM(e1=0.6).make_shape()
    Planes(rule='raw', energies=(0.6, 1.0))
    """

    rule: str = "kernel-norm"
    energies: tuple[float, float] = (1.0, 1.0)

    #: Whether the solution depends only on differences between rows.
    is_centered: ClassVar[bool] = False

    @classmethod
    def solve_problems(cls, shapes: Sequence[Self], task: TwinProblems) -> TwinSolution:
        """Solve `task` for candidates that have the given `shapes`."""
        space, loss, memberships, problems, indices = task
        planes, converged = loss.planes(space, memberships, problems)
        rules = list(dict.fromkeys(shape.rule for shape in shapes))
        normalized = np.concatenate([_normalize_planes(planes, rule, space) for rule in rules])
        offsets = np.array([rules.index(shape.rule) for shape in shapes]) * len(planes)
        energy_pairs = np.array([shape.energies for shape in shapes], dtype=float)
        energies = energy_pairs[:, np.minimum(np.arange(indices.shape[1]), 1)]
        # An energy scales both w and b, so dividing by a norm cancels it.
        scales = np.where([[RULES[shape.rule] is None] for shape in shapes], energies, 1.0)
        w, b = normalized[:, None, :-1], normalized[:, -1:]
        readout = Distances.from_axes(w, b, indices + offsets[:, None], scales[..., None])
        return TwinSolution(readout, planes[indices[0]] * energies[0, :, None], converged)


def _normalize_planes(planes: np.ndarray, rule: str, space: FeatureSpace) -> np.ndarray:
    """Scale each plane so that |f(x)| is the distance under `rule`."""
    if (compute_norms := RULES[rule]) is None:
        return planes
    w, b = planes[:, :-1], planes[:, -1]
    mean_squares = [m.scatter.diagonal() / m.count + m.mean**2 for m in space.classes]
    magnitudes = np.abs(w) @ np.sqrt(np.max(mean_squares, axis=0))
    norms = compute_norms(space, w)
    is_degenerate = (magnitudes <= _DEGENERATE_PLANE_TOLERANCE * np.abs(b)) | (norms == 0)
    normalized = planes / np.where(is_degenerate, np.inf, norms)[:, None]
    normalized[is_degenerate, -1] = _DEGENERATE_PLANE_DISTANCE
    return normalized


@dataclass(frozen=True)
class Projections:
    """Projection axes W per class. The prediction is the class that minimizes |W'(x - mean)|.

    Parameters
    ----------
    n_axes : int
        The number of axes. Each solves the same problem on rows deflated by the previous axes.
    normalize : bool
        Whether to scale the axes to unit length.

    Examples
    --------
    >>> from lssvm_bench import LSPTSVM
    >>> LSPTSVM(n_axes=2).make_shape()
    Projections(n_axes=2, normalize=True)
    """

    n_axes: int = 1
    normalize: bool = True

    is_centered: ClassVar[bool] = True

    @classmethod
    def solve_problems(cls, shapes: Sequence[Self], task: TwinProblems) -> TwinSolution:
        """Solve `task` once, for the largest `n_axes` among `shapes`."""
        space, loss, memberships, problems, indices = task
        axis_counts = np.array([shape.n_axes for shape in shapes])[:, None, None]
        normalize = np.array([shape.normalize for shape in shapes], dtype=bool)[:, None, None]
        n_axes = min(int(axis_counts.max()), space.features.width)
        axes, lengths, converged = loss.axes(space, memberships, problems, n_axes)
        means = np.array([space.classes[problem.class_index].mean for problem in problems])
        scales = np.where(normalize, 1.0, lengths[indices])
        scales *= np.arange(n_axes) < axis_counts
        readout = Distances.from_axes(axes, -np.vecdot(axes, means[:, None]), indices, scales)
        return TwinSolution(readout, axes[indices[0]] * scales[0, :, :, None], converged)
