"""Decision values from features, for many candidates at once.

Decision values have shape (n_candidates, n_rows) for two classes, positive for the second class.
Otherwise they have shape (n_candidates, n_rows, n_classes), largest for the predicted class.
Values that differ only by round-off are made equal and ties go to the first class, so that the
fast path of a search and a refit predict the same labels.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from lssvm_bench.solvers.kernels import Features, Identity, map_rows

# Outputs for targets of +-1 are rounded to multiples of this (1.5e-11), which is about a thousand
# times the round-off of a well-conditioned solve.
_ROUNDING_STEP = 2.0**-36
# Distances have no fixed scale, so their tie tolerance is relative.
_DISTANCE_RTOL = 1e-9
# Mantissa bits cleared in a difference of distances: a relative change of at most 6e-11.
_DISCARDED_BITS = 18
# Up to this many input elements, one product is faster than dispatching blocks to threads.
_MAX_UNBLOCKED_ELEMENTS = 2**22


def make_class_targets(n_classes: int) -> np.ndarray:
    """Return +-1 targets, (n_outputs, n_classes). Two classes have one output, more one each."""
    targets = 2 * np.eye(n_classes) - 1
    return targets[1:] if n_classes == 2 else targets


def round_decision_values(outputs: np.ndarray) -> np.ndarray:
    """Convert `outputs` of shape (n_candidates, n_outputs, n_rows) to rounded decision values."""
    outputs = np.rint(outputs / _ROUNDING_STEP) * _ROUNDING_STEP
    return outputs[:, 0] if outputs.shape[1] == 1 else outputs.mT


def predict_class_indices(decisions: np.ndarray) -> np.ndarray:
    """Return the predicted class indices, shape (n_candidates, n_rows)."""
    return (decisions > 0).view(np.int8) if decisions.ndim == 2 else decisions.argmax(axis=2)


def _round_mantissas(values: np.ndarray) -> np.ndarray:
    """Round off the last `_DISCARDED_BITS` bits of `values` in place.

    If two classes have the same axis, the difference of their distances is constant for all rows
    beyond the class means. Ranking metrics must treat those rows as tied.
    """
    bits = values.view(np.int64)
    bits += 1 << (_DISCARDED_BITS - 1)
    bits &= -1 << _DISCARDED_BITS
    return values


def _project_rows(directions: np.ndarray, Phi: np.ndarray) -> np.ndarray:
    """Return directions @ Phi.T."""
    if len(directions) != 2 or Phi.shape[1] < 16:
        return directions @ Phi.T
    # A matrix-matrix product first copies Phi, which is slower than two matrix-vector products.
    return np.matmul(Phi, directions[..., None])[..., 0]


@dataclass(frozen=True)
class Scores:
    """An affine readout: `weights` (n_candidates, n_outputs, width) @ phi + `biases`."""

    weights: np.ndarray
    biases: np.ndarray

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the decision values without the row axis."""
        return self.biases.shape if self.biases.shape[1] > 1 else self.biases.shape[:1]

    def get_finite_mask(self) -> np.ndarray:
        """Return which candidates have finite coefficients. A failed solve leaves NaN."""
        return np.isfinite(self.weights).all(axis=(1, 2)) & np.isfinite(self.biases).all(axis=1)

    def take_candidates(self, indices: np.ndarray) -> Scores:
        return Scores(self.weights[indices], self.biases[indices])

    @np.errstate(invalid="ignore")  # the caller reports non-finite rows
    def compute_decisions(self, Phi: np.ndarray) -> np.ndarray:
        outputs = _project_rows(self.weights.reshape(self.biases.size, -1), Phi)
        outputs = outputs.reshape(*self.biases.shape, -1)
        return round_decision_values(outputs + self.biases[..., None])


@dataclass(frozen=True)
class Distances:
    """A nearest-class readout, computed from projections that the candidates share.

    Row `candidate * n_classes + k` of `mix` weights the squares of `directions` @ phi + `offsets`
    to give that candidate's squared distance to class k.
    """

    directions: np.ndarray
    offsets: np.ndarray
    mix: csr_array
    n_classes: int

    @classmethod
    def from_axes(
        cls, axes: np.ndarray, offsets: np.ndarray, indices: np.ndarray, lengths: np.ndarray
    ) -> Distances:
        """Let class k of candidate i use `axes[indices[i, k]]`, scaled by `lengths[i, k]`."""
        n_axes, shape = axes.shape[1], (indices.size, offsets.size)
        columns = (indices[..., None] * n_axes + np.arange(n_axes)).ravel()
        row_starts = np.arange(indices.size + 1) * n_axes
        mix = csr_array((lengths.ravel() ** 2, columns, row_starts), shape=shape)
        mix.eliminate_zeros()
        return cls(axes.reshape(offsets.size, -1), offsets.ravel(), mix, indices.shape[1])

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the decision values without the row axis."""
        n_candidates = self.mix.shape[0] // self.n_classes
        return (n_candidates, self.n_classes) if self.n_classes > 2 else (n_candidates,)

    def get_finite_mask(self) -> np.ndarray:
        """Return which candidates have finite coefficients. A failed solve leaves NaN."""
        return np.isfinite(self.mix @ self.offsets).reshape(-1, self.n_classes).all(axis=1)

    def take_candidates(self, indices: np.ndarray) -> Distances:
        mix = self.mix[(indices[:, None] * self.n_classes + np.arange(self.n_classes)).ravel()]
        used = np.union1d(mix.indices, [0])
        return Distances(self.directions[used], self.offsets[used], mix[:, used], self.n_classes)

    def compute_squared_projections(self, Phi: np.ndarray) -> np.ndarray:
        projections = _project_rows(self.directions, Phi)
        projections += self.offsets[:, None]
        return np.square(projections, out=projections)

    @np.errstate(invalid="ignore")
    def compute_distances(self, Phi: np.ndarray) -> np.ndarray:
        """Return the distances, shape (n_candidates, n_rows, n_classes)."""
        # For one candidate the dense product is faster, and propagates NaN through zero weights.
        mix = self.mix.toarray() if self.mix.shape[0] == self.n_classes else self.mix
        squares = mix @ self.compute_squared_projections(Phi)
        return np.sqrt(squares, out=squares).reshape(-1, self.n_classes, len(Phi)).mT

    @np.errstate(invalid="ignore")
    def compute_decisions(self, Phi: np.ndarray) -> np.ndarray:
        distances = self.compute_distances(Phi)
        if self.n_classes == 2:
            differences = distances[..., 0] - distances[..., 1]
            differences[np.abs(differences) <= _DISTANCE_RTOL * distances[..., 0]] = 0
            return _round_mantissas(differences)
        minimum = distances.min(axis=2, keepdims=True)
        return -np.where(distances <= minimum * (1 + _DISTANCE_RTOL), minimum, distances)


type Readout = Scores | Distances


def compute_decision_values(features: Features, readout: Readout, X: np.ndarray) -> np.ndarray:
    """Compute every candidate's decision values on X, in blocks of rows."""
    n_candidates, *class_axis = readout.shape
    width = max(features.width, X.shape[1], 4 * int(np.prod(readout.shape)))
    out = np.empty((n_candidates, len(X), *class_axis))
    return map_rows(lambda block: readout.compute_decisions(features(block)), X, width, out)


def compute_decision_signs(features: Features, readout: Readout, X: np.ndarray) -> np.ndarray:
    """Compute values that predict the same classes as a single candidate's decision values.

    For two-class distances, comparing the squares avoids the square roots and the rounding.
    """
    if not isinstance(readout, Distances) or readout.n_classes > 2:
        return compute_decision_values(features, readout, X)[0]
    first_class, second_class = readout.mix.toarray()
    weights = (1 - _DISTANCE_RTOL) ** 2 * first_class - second_class

    @np.errstate(invalid="ignore")
    def compute_block(block: np.ndarray) -> np.ndarray:
        return weights @ readout.compute_squared_projections(features(block))

    is_small = X.dtype == np.float64 and X.size <= _MAX_UNBLOCKED_ELEMENTS
    if isinstance(features, Identity) and is_small:
        return compute_block(X)
    return map_rows(compute_block, X, max(features.width, X.shape[1]), np.empty((1, len(X))))[0]
