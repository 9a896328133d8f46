"""The least-squares projection twin SVMs, which find low-variance axes for each class."""

from dataclasses import KW_ONLY
from typing import Any

from lssvm_bench.models.base import ClassWeight, KernelName, parameters
from lssvm_bench.models.twin.parts.shapes import Planes, Projections
from lssvm_bench.models.twin.parts.space import Membership
from lssvm_bench.models.twin.parts.twin import Constants, TwinClassifier, resolve_regularization


@parameters
class LSPTSVM(TwinClassifier):
    """Least-squares projection twin SVM with recursive axes.

    With A and B the rows of the two classes, class 1's axis minimizes
    ``w'S1 w / 2 + c1 |1 - (B - mean1) w|^2 / 2 + c3 |w|^2 / 2``, and class 2's is symmetric, with
    c2 and c4. Each further axis solves the same problem on rows deflated by the previous axes. The
    cost is O(n d^2 + d^3), or O(n^2 d) if d > n.

    Parameters
    ----------
    c1, c2 : float, default=1.0 and c1
        The weight of the other rows' loss: c1 for ``classes_[0]``, c2 for every other class.
    c3, c4 : float, default=1.0 and c3
        The ridge penalty on ``|w|^2``: c3 for ``classes_[0]``, c4 for every other class.
    n_axes : int, default=1
        The maximum number of axes per class, limited by the rank of the data.
    normalize : bool, default=True
        Whether to scale the axes to unit length.
    membership : callable, optional
        A function ``(X, y) -> (n_samples,)`` of the training rows that multiplies their slacks.
    class_weight : dict or "balanced", optional
        Multiplies the weight of each class's rows in the objective.
    multiclass : {"ovr", "ovo"}, default="ovr"
        One-vs-rest, or one-vs-one with the binary models in `estimators_`.

    Attributes
    ----------
    axes_ : ndarray of shape (n_classes, n_axes, n_features)
        Axes beyond `n_axes_` are zero.
    n_axes_ : ndarray of shape (n_classes,)
    means_ : ndarray of shape (n_classes, n_features)

    References
    ----------
    Ding and Hua (2014), eq. 11-12.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from lssvm_bench import LSPTSVM
    >>> X, y = make_moons(100, noise=0.1, random_state=0)
    >>> LSPTSVM(n_axes=1).fit(X, y).score(X, y) > 0.8
    True
    """

    _memory_hint = "Use fewer features, or NLSPTSVM with n_centers."
    kernel = "linear"  # an annotation would make this a constructor parameter
    _weights_favor_classes = False

    c1: float = 1.0
    c2: float | None = None
    c3: float = 1.0
    c4: float | None = None
    n_axes: int = 1
    normalize: bool = True
    _: KW_ONLY
    membership: Membership | None = None
    class_weight: ClassWeight = None
    multiclass: str = "ovr"

    def make_shape(self) -> Planes | Projections:
        return Projections(self.n_axes, self.normalize)

    def constants(self) -> Constants:
        return resolve_regularization(self.c1, self.c2, self.c3, self.c4)


@parameters
class NLSPTSVM(LSPTSVM):
    """Nonlinear `LSPTSVM`: the same model on the features ``k(x, Z)``, with the penalty ``|w|^2``.

    With m centers Z it takes O(n m^2 + m^3) time and O(m^2) memory.

    Parameters
    ----------
    c1, c2, c3, c4, n_axes, normalize
        See `LSPTSVM`.
    kernel : {"rbf", "linear", "poly", "precomputed"} or callable, default="rbf"
    gamma, degree, coef0, n_centers, random_state, membership, class_weight, multiclass
        See `PlaneTwin`.

    Attributes
    ----------
    axes_ : ndarray of shape (n_classes, n_axes, n_support_)
        Axes beyond `n_axes_` are zero.
    n_axes_ : ndarray of shape (n_classes,)
    means_ : ndarray of shape (n_classes, n_support_)
    centers_ : ndarray of shape (n_support_, n_features)
    support_ : ndarray of shape (n_support_,)
        The row indices of the centers.

    References
    ----------
    Ding and Hua (2014). It follows the kernel, recursive code that the LSPTSVM authors published
    (MLSPTSVM, optimal-group.org, 2014).

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from lssvm_bench import NLSPTSVM
    >>> X, y = make_moons(100, noise=0.1, random_state=0)
    >>> NLSPTSVM(c3=0.01, n_axes=2).fit(X, y).score(X, y) > 0.8
    True
    """

    _memory_hint = TwinClassifier._memory_hint
    uses_centers = True  # a linear kernel gives the features x'Z

    kernel: KernelName = "rbf"  # type: ignore[assignment]
    gamma: float | str = "scale"
    degree: int = 3
    coef0: float = 1.0
    n_centers: float | None = None
    random_state: Any = 0
