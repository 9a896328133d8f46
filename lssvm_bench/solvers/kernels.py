"""Kernels, and the feature maps that the solvers apply to blocks of rows."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.spatial.distance import cdist

from lssvm_bench.backend.threads import get_thread_count, make_slices, thread_map

#: A block of this many float64 values (0.5 MB) stays in a core's cache between passes.
CACHE_ELEMENTS = 2**16

# Expanding |x - z|^2 gives the exponent an error of eps * gamma * |x|^2, which is 2e-12 at this
# limit. Rows with a larger gamma * |x|^2 use explicit differences.
_MAX_EXPANDED_EXPONENT = 1e4
# exp(-30) is far below float32 round-off, and far above the slow subnormal range.
_MIN_FLOAT32_EXPONENT = -30.0


class Features(Protocol):
    """A map from rows to the `width`-dimensional space in which a model is linear."""

    @property
    def width(self) -> int: ...

    def __call__(self, X: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True)
class Identity:
    """The feature map of a linear model."""

    width: int

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return X


@dataclass(frozen=True)
class Kernel:
    """A kernel: "linear" x'z, "rbf" exp(-gamma |x - z|^2) or "poly" (gamma x'z + coef0)^degree.

    "callable" is `function(X, Z)`. With "precomputed", X has one column per training row.
    """

    name: str
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 1.0
    function: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None


def resolve_gamma(gamma: float | str, X: np.ndarray, weights: np.ndarray | None = None) -> float:
    """Return `gamma` as a number. As in `SVC`, "auto" is 1 / d and "scale" is 1 / (d var(X))."""
    n_features = X.shape[1]
    if gamma != "scale":
        return 1 / n_features if gamma == "auto" else float(gamma)
    weights = np.ones(len(X)) if weights is None else weights
    origin, sums = estimate_median_row(X).mean(dtype=float), np.zeros(2)
    for rows in make_slices(len(X), CACHE_ELEMENTS // n_features):
        block = (X[rows] - origin).ravel()
        element_weights = np.repeat(weights[rows], n_features)
        sums += element_weights @ block, (element_weights * block) @ block
    mean, mean_square = sums / (weights.sum() * n_features)
    variance = mean_square - mean**2
    return float(1 / (n_features * variance)) if variance > 0 else 1.0


def estimate_median_row(X: np.ndarray) -> np.ndarray:
    """Return the column medians of up to 64 rows: an origin that is robust to outliers."""
    sample = np.sort(X[:: len(X) // 64 + 1], axis=0)
    return sample[len(sample) // 2]


def augment_left(X: np.ndarray) -> np.ndarray:
    """Return rows [x, |x|^2, 1], whose product with `augment_right(Z).T` is |x - z|^2."""
    return np.column_stack([X, np.einsum("ij,ij->i", X, X), np.ones(len(X))])


def augment_right(Z: np.ndarray) -> np.ndarray:
    """Return rows [-2z, 1, |z|^2]."""
    return np.column_stack([-2 * Z, np.ones(len(Z)), np.einsum("ij,ij->i", Z, Z)])


class KernelColumns:
    """The feature map x -> k(x, Z) for the centers Z.

    `centered` moves the origin of a linear kernel to the median center, which is valid for a model
    with an unpenalized bias. `source_indices` are the centers' columns in a precomputed kernel.
    Saved models contain instances, so the attribute names are a file format.
    """

    def __init__(
        self,
        kernel: Kernel,
        centers: np.ndarray,
        centered: bool = False,
        source_indices: np.ndarray | None = None,
    ) -> None:
        self.kernel, self.centers, self.width = kernel, centers, len(centers)
        self._numbers = np.arange(self.width) if source_indices is None else source_indices
        is_shifted = kernel.name == "rbf" or (centered and kernel.name == "linear")
        self.origin = estimate_median_row(centers) if is_shifted else np.zeros(centers.shape[1])
        self._right = centers - self.origin if is_shifted else centers
        if kernel.name == "rbf":
            self._right = -kernel.gamma * augment_right(self._right)

    def __call__(self, X: np.ndarray, columns: slice = slice(None)) -> np.ndarray:
        kernel, right = self.kernel, self._right[columns]
        if kernel.name == "precomputed":
            return np.ascontiguousarray(X.take(self._numbers[columns], axis=1), dtype=np.float64)
        left = X - self.origin
        if kernel.function is not None:
            K = np.array(kernel.function(left, right.copy()), dtype=np.float64, order="C")
            if K.shape != (len(left), len(right)):
                raise ValueError(
                    "kernel(X, Z) must return an array of shape (len(X), len(Z)) = "
                    f"{len(left), len(right)}; got {K.shape}."
                )
            return K
        if kernel.name == "linear":
            return left @ right.T
        if kernel.name == "poly":
            base = left @ right.T
            base *= kernel.gamma
            base += kernel.coef0
            K = np.ones_like(base)
            with np.errstate(over="ignore"):  # the solvers reject non-finite values
                for _ in range(kernel.degree):
                    K *= base
            return K
        left = augment_left(left)
        K = left @ right.T
        outliers = np.flatnonzero(kernel.gamma * left[:, -2] > _MAX_EXPANDED_EXPONENT)
        if outliers.size:
            K[outliers] = -kernel.gamma * cdist(X[outliers], self.centers[columns], "sqeuclidean")
        return np.exp(K, out=K)

    def make_float32_tiles(self) -> Callable[[slice, slice], np.ndarray] | None:
        """Return a function that computes tiles of k(Z, Z) in float32; None unless RBF."""
        if self.kernel.name != "rbf":
            return None
        left = augment_left(self.centers - self.origin).astype(np.float32)
        right = self._right.astype(np.float32)

        def compute_tile(rows: slice, columns: slice) -> np.ndarray:
            K = left[rows] @ right[columns].T
            return np.exp(K.clip(_MIN_FLOAT32_EXPONENT, 0, out=K), out=K)

        return compute_tile

    def take_centers(self, indices: np.ndarray) -> KernelColumns:
        """Return the feature map of the centers at `indices`, with the same origin."""
        subset = copy(self)
        subset.centers, subset._right = self.centers[indices], self._right[indices]
        subset.width, subset._numbers = len(indices), self._numbers[indices]
        return subset

    def compute_gram(self) -> np.ndarray:
        """Return k(Z, Z), evaluating only its lower triangle."""
        K = np.empty((self.width, self.width))

        def fill_rows(rows: slice) -> None:
            block = self(self.centers[rows], slice(rows.stop))
            K[rows, : rows.stop] = block
            K[: rows.start, rows] = block[:, : rows.start].T

        thread_map(fill_rows, make_slices(self.width, 64)[::-1])
        return K


@dataclass(frozen=True)
class Scaled:
    """The feature map `features`, with each column multiplied by its entry of `factors`."""

    features: Features
    factors: np.ndarray

    @property
    def width(self) -> int:
        return len(self.factors)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return self.features(X) * self.factors


@dataclass(frozen=True)
class Rotated:
    """The feature map to coordinates along the orthonormal rows of `basis`."""

    basis: np.ndarray

    @property
    def width(self) -> int:
        return len(self.basis)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return X @ self.basis.T


def map_rows(
    function: Callable[[np.ndarray], np.ndarray], X: np.ndarray, width: int, out: np.ndarray
) -> np.ndarray:
    """Set `out[:, rows] = function(X[rows])` in blocks sized for `width` temporaries per row."""
    block_size = max(4 * CACHE_ELEMENTS // width, 64)
    if len(X) * width > CACHE_ELEMENTS:
        block_size = min(block_size, -(-len(X) // get_thread_count()))

    def fill_rows(rows: slice) -> None:
        out[:, rows] = function(X[rows])

    thread_map(fill_rows, make_slices(len(X), block_size))
    return out
