"""Size limits of the LS-SVM solvers, shared by solver selection and the resource estimates.

This module imports no solver, so the estimates add none to another model's cache key.
"""

#: Peak memory of a Cholesky solve is this many bytes per kernel entry: one triangle in float64
#: and one in float32.
BYTES_PER_ENTRY = 6
#: Above this many rows, pruning by refitting is as fast as downdating and uses less memory.
MAX_ROWS_FOR_DOWNDATING = 3000
#: Pruning downdates the inverses of several Cs at once, up to this many elements in total.
MAX_BATCH_ELEMENTS = 2**21

_MAX_MATRIX_FREE_ROWS = 250_000
_MAX_FACTOR_ELEMENTS = 350_000_000  # 2.8 GB


def is_primal(kernel: object, n_rows: int, n_features: int) -> bool:
    """Return whether `kernel` is "linear" and the primal system is no larger than the dual."""
    return kernel == "linear" and n_features <= n_rows


def is_matrix_free(n_rows: int, n_features: int, n_classes: int, memory_limit: float) -> bool:
    """Return whether a fit must recompute the kernel to stay within `memory_limit` bytes."""
    n_bytes = BYTES_PER_ENTRY * n_rows**2 + estimate_vector_bytes(n_rows, n_features, n_classes)
    return n_rows <= _MAX_MATRIX_FREE_ROWS and n_bytes > memory_limit


def estimate_vector_bytes(n_rows: int, n_features: int, n_classes: int) -> int:
    """Estimate the memory of a dual solve, excluding the kernel matrix and its factors."""
    return 32 * n_rows * (n_features + 2 * n_classes)


def get_max_rank(n_rows: int) -> int:
    """Return the maximum rank of the conjugate gradient solver's preconditioner."""
    return max(min(n_rows // 4, _MAX_FACTOR_ELEMENTS // n_rows), 1)
