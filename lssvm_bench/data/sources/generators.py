"""Synthetic binary classification datasets, determined by a row count and a seed."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator as RNG
from numpy.random import default_rng

from lssvm_bench.data.dataset import Dataset
from lssvm_bench.data.encoding import make_row_blocks
from lssvm_bench.data.limits import check_matrix_size

type Sample = tuple[np.ndarray, np.ndarray]

_NDC_CENTERS = 20
_NDC_FEATURES = 32


@dataclass(frozen=True)
class DatasetGenerator:
    """A synthetic distribution and its default size."""

    summary: str
    #: (n_rows, RNG for the rows, RNG for the distribution's parameters) -> X, y
    draw: Callable[[int, RNG, RNG], Sample]
    default_rows: int
    features: int = 2


def draw_ndc(n_rows: int, rng: RNG, parameter_rng: RNG) -> Sample:
    """Musicant's normally distributed clusters: a hyperplane labels the cluster centers."""
    centers = parameter_rng.uniform(-50, 50, (_NDC_CENTERS, _NDC_FEATURES)).round()
    factors = parameter_rng.uniform(0, 20, (_NDC_CENTERS, _NDC_FEATURES, _NDC_FEATURES))
    weights = parameter_rng.uniform(0, 1, _NDC_CENTERS)
    center_labels = np.zeros(_NDC_CENTERS, dtype=bool)
    while center_labels.all() or not center_labels.any():
        normal, offset = parameter_rng.uniform(-2, 2, _NDC_FEATURES), parameter_rng.uniform(-5, 5)
        center_labels = centers @ normal > offset

    cluster = rng.choice(_NDC_CENTERS, size=n_rows, p=weights / weights.sum())
    X = rng.standard_normal((n_rows, _NDC_FEATURES))
    for block in make_row_blocks(n_rows, 1):
        for k in range(_NDC_CENTERS):
            members = block.start + np.flatnonzero(cluster[block] == k)
            X[members] = X[members] @ factors[k] + centers[k]  # z R has covariance RᵀR
    return np.rint(X, out=X), center_labels[cluster].astype(np.intp)


def _draw_balanced_labels(n_rows: int, rng: RNG) -> np.ndarray:
    return rng.permutation(n_rows) % 2


def draw_cross_planes(n_rows: int, rng: RNG, _: RNG) -> Sample:
    """Points near the lines y = 0.7x + 0.1 and y = 1 - 0.6x."""
    y, x = _draw_balanced_labels(n_rows, rng), rng.uniform(0, 1, n_rows)
    height = np.where(y == 0, 0.7 * x + 0.1, 1 - 0.6 * x) + rng.normal(0, 0.01, n_rows)
    return np.column_stack([x, height]), y


def draw_xor(n_rows: int, rng: RNG, _: RNG) -> Sample:
    """Gaussians at (±1, ±1); opposite corners share a class."""
    y, side = _draw_balanced_labels(n_rows, rng), rng.choice([-1.0, 1.0], n_rows)
    return np.column_stack([side, side * (1 - 2 * y)]) + rng.normal(0, 0.3, (n_rows, 2)), y


def draw_moons(n_rows: int, rng: RNG, _: RNG) -> Sample:
    """Two interleaved half circles."""
    y, angle = _draw_balanced_labels(n_rows, rng), rng.uniform(0, np.pi, n_rows)
    arc = np.column_stack([np.cos(angle), np.sin(angle)])
    return np.where(y[:, None] == 0, arc, [1, 0.5] - arc) + rng.normal(0, 0.15, (n_rows, 2)), y


def draw_spirals(n_rows: int, rng: RNG, _: RNG) -> Sample:
    """Two arms of two turns each, half a turn apart."""
    y = _draw_balanced_labels(n_rows, rng)
    radius = np.sqrt(rng.uniform(0.01, 1, n_rows))  # the root makes the density uniform
    angle = 4 * np.pi * radius + np.pi * y
    arms = radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    return arms + rng.normal(0, 0.03, (n_rows, 2)), y


def draw_checkerboard(n_rows: int, rng: RNG, _: RNG) -> Sample:
    """Uniform points on a board of 4 × 4 unit squares."""
    X = rng.uniform(0, 4, (n_rows, 2))
    return X, X.astype(np.intp).sum(axis=1) % 2


def draw_ripley(n_rows: int, rng: RNG, _: RNG) -> Sample:
    """Ripley's mixture: two Gaussians per class, each with variance 0.03."""
    means = np.array([[[-0.7, 0.3], [0.3, 0.3]], [[-0.3, 0.7], [0.4, 0.7]]])
    y = _draw_balanced_labels(n_rows, rng)
    return means[y, rng.integers(2, size=n_rows)] + rng.normal(0, np.sqrt(0.03), (n_rows, 2)), y


GENERATORS = {
    "ndc": DatasetGenerator(
        "20 normally distributed clusters in 32 dimensions", draw_ndc, 1000, _NDC_FEATURES
    ),
    "cross-planes": DatasetGenerator("Points near two crossing lines", draw_cross_planes, 100),
    "xor": DatasetGenerator("Four Gaussians; opposite corners share a class", draw_xor, 200),
    "moons": DatasetGenerator("Two interleaved half circles", draw_moons, 200),
    "spirals": DatasetGenerator("Two interleaved spirals", draw_spirals, 400),
    "checkerboard": DatasetGenerator("A board of 4 × 4 squares", draw_checkerboard, 1000),
    "ripley": DatasetGenerator("Ripley's mixture of four Gaussians", draw_ripley, 250),
}


def generate_dataset(
    name: str, n_rows: int | None = None, n_test: int = 0, seed: int = 0
) -> Dataset:
    """Draw `n_rows` training rows and `n_test` test rows. Only `seed` affects the distribution."""
    generator = GENERATORS[name]
    n_rows = n_rows or generator.default_rows
    check_matrix_size(name, n_rows + n_test, generator.features, "Reduce `rows`.")
    X, y = generator.draw(n_rows, default_rng([seed, 1]), default_rng([seed, 0]))
    if n_test:
        X_test, y_test = generator.draw(n_test, default_rng([seed, 2]), default_rng([seed, 0]))
        X, y = np.concatenate([X, X_test]), np.concatenate([y, y_test])
    return Dataset(
        X,
        y,
        classes=("-1", "1"),
        feature_names=tuple(f"x{j + 1}" for j in range(generator.features)),
        n_test=n_test,
        provenance={"source": "generator", "generator": name, "seed": seed},
    )
