"""BLAS and LAPACK routines that work in place and release the GIL.

SciPy's Python wrappers hold the GIL and copy strided blocks, so this module calls the same
routines through SciPy's public Cython API. Matrices are row-major with contiguous rows; symmetric
and triangular ones use the lower triangle. Fortran reads the transpose, hence uplo="U".
"""

import ctypes
from collections.abc import Callable
from functools import cache
from struct import Struct

import numpy as np
from scipy.linalg import cython_blas, cython_lapack

EPS = float(np.finfo(np.float64).eps)

# A workspace of this many columns plus a triangular factor enables every routine's blocked form.
_WORKSPACE_COLUMNS = 72
# `trsv` on each vector is faster than `potrs` for few vectors and a large enough matrix.
_MAX_TRSV_VECTORS = 4
_MIN_TRSV_SIZE = 200

type _Argument = str | int | float | np.ndarray

_get_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_get_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _parse_integer_dtype(signature: bytes) -> np.dtype:
    """Return LAPACK's integer type: that of the second argument in the C signature of `dpotrf`."""
    name = signature.split(b",")[1].strip(b" *")
    if name == b"int":
        return np.dtype(np.intc)
    if name.endswith((b"int64_t", b"npy_int64", b"long long")):
        return np.dtype(np.int64)
    raise ImportError(
        f"This SciPy build uses the unsupported LAPACK integer type {name.decode()!r}. "
        "Install SciPy from PyPI or conda-forge."
    )


# SciPy may be built with 64-bit integers, and the wrong size would corrupt memory.
_INTEGER = _parse_integer_dtype(_get_capsule_name(cython_lapack.__pyx_capi__["dpotrf"]))
# ctypes passes bytes by reference, which is how Fortran expects a read-only scalar.
_pack_integer = Struct(_INTEGER.char).pack


@cache
def _load_routine(name: str) -> Callable[..., None]:
    capsule = (cython_blas.__pyx_capi__ | cython_lapack.__pyx_capi__)[name]
    return ctypes.CFUNCTYPE(None)(_get_capsule_pointer(capsule, _get_capsule_name(capsule)))


def _call_routine(name: str, *arguments: _Argument) -> None:
    """Call `name` in the precision of its first array, adding each matrix's leading dimension."""
    for first_array in arguments:
        if isinstance(first_array, np.ndarray):
            type_code = first_array.dtype.char
            break
    pointers: list[bytes | ctypes.c_void_p] = []
    for argument in arguments:
        if isinstance(argument, str):
            pointers.append(argument.encode())
        elif isinstance(argument, np.ndarray):
            strides, itemsize = argument.strides, argument.itemsize
            is_strided = strides[-1] != itemsize and argument.shape[-1] > 1 and argument.size
            if is_strided or argument.dtype.char not in (type_code, _INTEGER.char):
                raise TypeError(
                    f"{name} requires {np.dtype(type_code)} arrays with contiguous rows; "
                    f"got dtype {argument.dtype} and strides {strides}."
                )
            pointers.append(ctypes.c_void_p(argument.ctypes.data))
            if argument.ndim == 2:
                pointers.append(_pack_integer(max(strides[0] // itemsize, argument.shape[1], 1)))
        elif isinstance(argument, float):
            pointers.append(np.array(argument, type_code).tobytes())
        else:
            pointers.append(_pack_integer(argument))
    _load_routine({"f": "s", "d": "d"}[type_code] + name)(*pointers)


def _call_with_info(name: str, *arguments: _Argument) -> int:
    """Call a routine whose last argument is `info`, and return that status: 0 on success."""
    info = np.zeros(1, _INTEGER)
    _call_routine(name, *arguments, info)
    return int(info[0])


def _call_with_workspace(name: str, length: int, *arguments: _Argument) -> None:
    # A minimal workspace selects LAPACK's unblocked form, which is faster for a few vectors.
    size = _WORKSPACE_COLUMNS * (length + _WORKSPACE_COLUMNS) if length > 8 else max(length, 1)
    if info := _call_with_info(name, *arguments, np.empty(size), size):
        raise RuntimeError(f"LAPACK routine {name} failed with info={info}.")


def add_gram(S: np.ndarray, A: np.ndarray, scale: float = 1.0, of_rows: bool = False) -> None:
    """Add `scale` A'A, or `scale` A A' if `of_rows`, to the lower triangle of S."""
    _call_routine("syrk", "U", "NT"[of_rows], len(S), A.shape[of_rows], scale, A, 1.0, S)


def subtract_product(C: np.ndarray, A: np.ndarray, B: np.ndarray) -> None:
    """Subtract A B' from C in place."""
    _call_routine("gemm", "T", "N", len(B), len(A), A.shape[1], -1.0, B, A, 1.0, C)


def fill_upper_triangle(S: np.ndarray) -> np.ndarray:
    """Copy the lower triangle of S to the upper triangle, in cache-sized blocks."""
    for start in range(0, len(S), 64):
        stop = start + 64
        block = S[start:stop, start:stop]
        block[...] = np.where(np.tri(len(block), dtype=bool), block, block.T)
        S[start:stop, stop:] = S[stop:, start:stop].T
    return S


def factorize_cholesky(S: np.ndarray) -> bool:
    """Overwrite S with L, where S = L L'. Return False if S is not positive definite."""
    return _call_with_info("potrf", "U", len(S), S) == 0


def solve_cholesky(L: np.ndarray, V: np.ndarray) -> None:
    """Overwrite each row v of V with (L L')^-1 v."""
    if len(V) > _MAX_TRSV_VECTORS or len(L) < _MIN_TRSV_SIZE:
        _call_with_info("potrs", "U", len(L), len(V), L, V)
        return
    for v in V:
        for transpose in "TN":
            _call_routine("trsv", "U", transpose, "N", len(L), L, v, 1)


def invert_cholesky(L: np.ndarray) -> None:
    """Overwrite L with the lower triangle of (L L')^-1."""
    _call_with_info("potri", "U", len(L), L)


def estimate_inverse_norm(L: np.ndarray) -> float:
    """Estimate the 1-norm of (L L')^-1."""
    n, reciprocal = len(L), np.zeros(1)
    _call_with_info("pocon", "U", n, L, 1.0, reciprocal, np.empty(3 * n), np.empty(n, _INTEGER))
    return 1 / reciprocal[0] if reciprocal[0] else np.inf


def solve_triangular(L: np.ndarray, V: np.ndarray, transpose: bool = False) -> np.ndarray:
    """Overwrite each row v of V with L^-1 v, or with L'^-1 v if `transpose`. Return V."""
    _call_routine("trsm", "L", "U", "N" if transpose else "T", "N", len(L), len(V), 1.0, L, V)
    return V


def factorize_pivoted_cholesky(S: np.ndarray, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
    """Return L (n, rank) and `order` with S[order][:, order] ~ L L'; stop at pivots < tolerance."""
    n = len(S)
    # uplo="L" accesses contiguous columns, and is valid here because S is symmetric.
    factor, order, rank = S.copy(), np.empty(n, _INTEGER), np.zeros(1, _INTEGER)
    _call_with_info("pstrf", "L", n, factor, order, rank, float(tolerance), np.empty(2 * n))
    return np.ascontiguousarray(np.triu(factor[: rank[0]]).T), order.astype(np.intp) - 1


class Reflectors:
    """Householder form of an orthogonal Q whose first columns span the rows of V. Overwrites V."""

    def __init__(self, V: np.ndarray) -> None:
        self.vectors, self.tau = V, np.empty(len(V))
        _call_with_workspace("geqrf", len(V), V.shape[1], len(V), V, self.tau)

    def apply_q(self, V: np.ndarray, transpose: bool) -> np.ndarray:
        """Overwrite each row v of V with Q v, or with Q'v if `transpose`. Return V."""
        sizes = V.shape[1], len(V), len(self.tau)
        # The unblocked form temporarily modifies the reflectors, which threads may share.
        vectors = self.vectors.copy()
        _call_with_workspace("ormqr", len(V), "L", "NT"[transpose], *sizes, vectors, self.tau, V)
        return V


class Tridiagonal:
    """The reduction S = Q T Q' with T tridiagonal, at under half the cost of `eigh`.

    Both triangles of S must be filled. S is overwritten.
    """

    def __init__(self, S: np.ndarray) -> None:
        n = len(S)
        self.vectors = S
        self.diagonal, self.subdiagonal, self.tau = np.empty(n), np.zeros(n), np.empty(n)
        _call_with_workspace("sytrd", n, "L", n, S, self.diagonal, self.subdiagonal, self.tau)

    def apply_q(self, V: np.ndarray, transpose: bool) -> np.ndarray:
        """Return Q v, or Q'v if `transpose`, for each row v of V."""
        V = np.array(V, order="C")
        arguments = "L", "L", "NT"[transpose], V.shape[1], len(V), self.vectors, self.tau, V
        _call_with_workspace("ormtr", len(V), *arguments)
        return V

    def expand_q(self) -> np.ndarray:
        """Return Q' as a matrix. It overwrites the reflectors, which invalidates `apply_q`."""
        n = len(self.vectors)
        _call_with_workspace("orgtr", n, "L", n, self.vectors, self.tau)
        return self.vectors
