"""The kernels, against naive loops."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from lssvm_bench.solvers.kernels import Kernel, KernelColumns, resolve_gamma

NAIVE_KERNELS = {
    "linear": lambda x, z, kernel: math.sumprod(x, z),
    "rbf": lambda x, z, kernel: math.exp(-kernel.gamma * math.dist(x, z) ** 2),
    "poly": lambda x, z, kernel: (
        (kernel.gamma * math.sumprod(x, z) + kernel.coef0) ** kernel.degree
    ),
}


def compute_naive_kernel(X, Z, kernel):
    function = NAIVE_KERNELS[kernel.name]
    return np.array([[function(x, z, kernel) for z in Z.tolist()] for x in X.tolist()])


@st.composite
def generate_rows(draw):
    """Draw up to 80 rows, which is more than one block of `compute_gram`."""
    shape = draw(st.integers(2, 80)), draw(st.integers(1, 5))
    return np.random.default_rng(draw(st.integers(0, 1000))).normal(size=shape)


@pytest.mark.parametrize("name", NAIVE_KERNELS)
@given(Z=generate_rows(), gamma=st.floats(0.01, 2), degree=st.integers(1, 4), coef0=st.floats(0, 2))
def test_kernel_equals_naive_loop(name, Z, gamma, degree, coef0):
    kernel, X = Kernel(name, gamma, degree, coef0), Z[:5] + 0.3
    columns, expected = KernelColumns(kernel, Z), compute_naive_kernel(X, Z, kernel)
    assert_allclose(columns(X), expected, atol=1e-10)
    assert_allclose(columns.take_centers(np.array([1, 0]))(X), expected[:, [1, 0]], atol=1e-10)
    assert_allclose(columns.compute_gram(), compute_naive_kernel(Z, Z, kernel), atol=1e-10)


@given(generate_rows(), st.floats(-1e8, 1e8), st.floats(-1e9, 1e9))
def test_rbf_kernel_is_accurate_with_an_offset_and_an_outlier(Z, offset, outlier):
    Z += offset
    Z[0, 0] += outlier
    kernel = Kernel("rbf", 0.5)
    gram = KernelColumns(kernel, Z).compute_gram()
    assert_allclose(gram, compute_naive_kernel(Z, Z, kernel), atol=1e-10)


@given(generate_rows(), st.integers(0, 1000))
def test_gamma_scale_treats_integer_weights_as_repeated_rows(X, seed):
    weights = np.random.default_rng(seed).integers(1, 4, len(X))
    expected = 1 / (X.shape[1] * np.repeat(X, weights, axis=0).var())
    assert resolve_gamma("scale", X, weights) == pytest.approx(expected)


def test_callable_kernel_with_wrong_output_shape_raises():
    columns = KernelColumns(Kernel("callable", function=lambda X, Z: Z @ X.T), np.ones((3, 2)))
    with pytest.raises(ValueError, match=r"\(4, 3\); got \(3, 4\)"):
        columns(np.ones((4, 2)))
