"""The ctypes wrappers, against NumPy. Inputs are views, to exercise the leading dimension."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from lssvm_bench.backend import lapack

SIZES = [1, 7, 150]
SENTINEL = 12345.0


def embed_in_frame(A, dtype=np.float64):
    """Copy A into a larger array of sentinels. Return the view of A and that array."""
    frame = np.full((A.shape[0] + 2, A.shape[1] + 3), SENTINEL, dtype=dtype)
    view = frame[1:-1, 1:-2]
    view[...] = A
    return view, frame


def is_frame_intact(frame):
    border = frame.copy()
    border[1:-1, 1:-2] = SENTINEL
    return (border == SENTINEL).all()


def make_positive_definite(n, seed=0):
    A = np.random.default_rng(seed).normal(size=(n + 3, n))
    return A.T @ A / n + np.eye(n)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-11), (np.float32, 1e-3)])
@pytest.mark.parametrize("n", SIZES)
def test_products_and_cholesky_routines_equal_numpy(n, dtype, tolerance):
    rng = np.random.default_rng(n)
    S, A, B = make_positive_definite(n), rng.normal(size=(4, n)), rng.normal(size=(6, n))
    tolerances = {"atol": tolerance}

    gram, frame = embed_in_frame(S, dtype)
    lapack.add_gram(gram, embed_in_frame(A, dtype)[0], 0.5)
    assert_allclose(np.tril(gram), np.tril(S + 0.5 * A.T @ A), **tolerances)
    assert_allclose(lapack.fill_upper_triangle(gram), S + 0.5 * A.T @ A, **tolerances)
    C, other_frame = embed_in_frame(np.ones((4, 6)), dtype)
    lapack.subtract_product(C, embed_in_frame(A, dtype)[0], embed_in_frame(B, dtype)[0])
    assert_allclose(C, 1 - A @ B.T, **tolerances)
    assert is_frame_intact(frame) and is_frame_intact(other_frame)

    (L, frame), expected = embed_in_frame(S, dtype), np.linalg.cholesky(S)
    assert lapack.factorize_cholesky(L)
    assert_allclose(np.tril(L), expected, **tolerances)
    V, other_frame = embed_in_frame(A, dtype)
    lapack.solve_cholesky(L, V)
    assert_allclose(V @ S, A, **tolerances)
    assert_allclose(
        lapack.solve_triangular(L, embed_in_frame(A, dtype)[0]) @ expected.T, A, **tolerances
    )
    assert_allclose(
        lapack.solve_triangular(L, embed_in_frame(A, dtype)[0], True) @ expected, A, **tolerances
    )
    lapack.invert_cholesky(L)
    assert_allclose(np.tril(L), np.tril(np.linalg.inv(S)), **tolerances)
    assert is_frame_intact(frame) and is_frame_intact(other_frame)


def test_cholesky_reports_an_indefinite_matrix():
    assert not lapack.factorize_cholesky(np.array([[1.0, 2.0], [2.0, 1.0]]))


@pytest.mark.parametrize("n", SIZES)
def test_inverse_norm_estimate_is_a_close_lower_bound(n):
    S = make_positive_definite(n)
    exact = np.linalg.norm(np.linalg.inv(S), 1)
    assert exact / 3 <= lapack.estimate_inverse_norm(np.linalg.cholesky(S)) <= exact * (1 + 1e-9)


def test_pivoted_cholesky_finds_the_rank():
    A = np.random.default_rng(0).normal(size=(90, 11))
    L, order = lapack.factorize_pivoted_cholesky(A @ A.T, 1e-9)
    assert L.shape == (90, 11)
    assert_array_equal(np.sort(order), np.arange(90))
    assert_allclose(L @ L.T, A[order] @ A[order].T, atol=1e-9)


@pytest.mark.parametrize("n_vectors", [1, 20])
def test_reflectors_span_their_rows(n_vectors):
    V = np.random.default_rng(0).normal(size=(n_vectors, 50))
    reflectors = lapack.Reflectors(V.copy())
    rotated = reflectors.apply_q(V.copy(), transpose=True)
    assert_allclose(rotated[:, n_vectors:], 0, atol=1e-12)
    assert_allclose(rotated @ rotated.T, V @ V.T, atol=1e-10)
    assert_allclose(reflectors.apply_q(rotated, transpose=False), V, atol=1e-12)


@pytest.mark.parametrize("n", SIZES)
def test_tridiagonal_reduction_reconstructs_the_matrix(n):
    S = make_positive_definite(n)
    reduction = lapack.Tridiagonal(S.copy())
    superdiagonal = np.diag(reduction.subdiagonal[:-1], 1)
    T = np.diag(reduction.diagonal) + superdiagonal + superdiagonal.T
    Q = reduction.apply_q(np.eye(n), transpose=True)
    assert_allclose(Q @ T @ Q.T, S, atol=1e-11)
    assert_allclose(reduction.apply_q(Q, transpose=False), np.eye(n), atol=1e-12)
    assert_allclose(reduction.expand_q(), Q.T, atol=1e-12)


@pytest.mark.parametrize("A", [np.ones((3, 6))[:, ::2], np.ones((3, 3), dtype=np.float32)])
def test_strided_or_mixed_precision_arrays_raise(A):
    with pytest.raises(TypeError, match="arrays with contiguous rows; got dtype"):
        lapack.add_gram(np.zeros((3, 3)), A)


def test_integer_size_is_parsed_from_the_c_signature():
    assert lapack._parse_integer_dtype(b"void (char *, int *, d *, int *, int *)").itemsize == 4
    assert lapack._parse_integer_dtype(b"void (char *, int64_t *, d *, int64_t *)").itemsize == 8
    with pytest.raises(ImportError, match="blas_int"):
        lapack._parse_integer_dtype(b"void (char *, blas_int *, d *, blas_int *)")
