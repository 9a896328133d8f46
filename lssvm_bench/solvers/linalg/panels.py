"""Products and Cholesky solves with a kernel matrix, using only its lower triangle.

The triangle is stored as column panels, which halves the memory. A float32 factorization takes
half the time of a float64 one, and iterative refinement in float64 recovers full accuracy.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from lssvm_bench.backend import lapack
from lssvm_bench.backend.threads import get_thread_count, make_slices, thread_map
from lssvm_bench.solvers.kernels import KernelColumns

#: A lower triangle as blocks of columns, each starting at the diagonal.
type Panels = list[np.ndarray]
#: A function (rows, columns) -> K[rows, columns], for tiles within one panel.
type Tiles = Callable[[slice, slice], np.ndarray]

# Wide enough for full-speed matrix products, and narrow enough to balance the threads.
_PANEL_WIDTH = 256
# A tile of this many rows stays in the cache between its two products.
_TILE_ROWS = 1024
# Up to this many vectors, matrix-vector products are faster than one matrix-matrix product.
_MAX_GEMV_VECTORS = 4
# A relative offset, far below float32 round-off, that keeps entries out of the subnormal range.
_SUBNORMAL_OFFSET = 1e-12
# With fewer rows, refinement costs more than float32 saves.
_MIN_REFINEMENT_ROWS = 1500
_MAX_REFINEMENTS = 40
# With fewer rows, starting threads costs more than it saves.
_MIN_PARALLEL_ROWS = 600


def compute_panels(columns: KernelColumns, max_threads: int | None = None) -> Panels:
    """Compute the lower triangle of k(Z, Z)."""
    spans = make_slices(columns.width, _PANEL_WIDTH)
    return thread_map(lambda span: columns(columns.centers[span.start :], span), spans, max_threads)


def to_float32(panels: Panels) -> Panels:
    offset = np.float32(_SUBNORMAL_OFFSET * _get_max_diagonal(panels))

    def convert_panel(panel: np.ndarray) -> np.ndarray:
        converted = panel.astype(np.float32)
        converted += offset
        return converted

    return thread_map(convert_panel, panels)


def _get_max_diagonal(panels: Panels) -> float:
    return max(float(panel.diagonal().max()) for panel in panels)


def get_tile(panels: Panels, rows: slice, columns: slice) -> np.ndarray:
    start = columns.start
    return panels[start // _PANEL_WIDTH][rows.start - start : rows.stop - start]


def make_kernel_tiles(
    columns: KernelColumns, is_stored: bool, use_float32: bool
) -> tuple[Tiles, Tiles | None]:
    """Return float64 tiles of k(Z, Z), and float32 tiles if `use_float32` and available.

    Unless `is_stored`, each tile is recomputed on access, in O(1) memory.
    """
    if is_stored:
        panels = compute_panels(columns)
        tiles32 = partial(get_tile, to_float32(panels)) if use_float32 else None
        return partial(get_tile, panels), tiles32
    recomputed_tiles32 = columns.make_float32_tiles() if use_float32 else None
    return lambda rows, span: columns(columns.centers[rows], span), recomputed_tiles32


def multiply_symmetric(tiles: Tiles, V: np.ndarray) -> np.ndarray:
    """Return K v for each row v of V, accumulated in float64. V has the dtype of the tiles."""
    n, n_threads = V.shape[1], get_thread_count()
    spans = make_slices(n, _PANEL_WIDTH)
    batches = range(len(V)) if len(V) <= _MAX_GEMV_VECTORS else [slice(None)]

    def multiply_panels(thread_index: int) -> np.ndarray:
        products = np.zeros(V.shape)
        for span in spans[thread_index::n_threads]:
            for start in range(span.start, n, _TILE_ROWS):
                rows = slice(start, min(start + _TILE_ROWS, n))
                tile = tiles(rows, span)
                # The first tile starts with the diagonal block, which must be counted only once.
                skip = span.stop - span.start if start == span.start else 0
                for batch in batches:
                    products[batch, rows] += V[batch, span] @ tile.T
                    products[batch, span] += V[batch, start + skip : rows.stop] @ tile[skip:]
        return products

    return np.sum(thread_map(multiply_panels, range(n_threads)), axis=0)


def solve_kernel_system(columns: KernelColumns, ridge: np.ndarray, V: np.ndarray) -> np.ndarray:
    """Return (k(Z, Z) + diag(ridge))^-1 v for each row v of V, or NaN if it is indefinite."""
    panels = compute_panels(columns, _choose_max_threads(columns.width))
    for span, panel in zip(make_slices(columns.width, _PANEL_WIDTH), panels, strict=True):
        panel[np.diag_indices(panel.shape[1])] += ridge[span]
    if columns.width >= _MIN_REFINEMENT_ROWS and (X := _solve_refined(panels, V)) is not None:
        return X
    return _solve_factorized(panels, V) if _factorize_panels(panels) else np.full(V.shape, np.nan)


def _choose_max_threads(n_rows: int) -> int | None:
    return None if n_rows >= _MIN_PARALLEL_ROWS else 1


def _factorize_panels(panels: Panels) -> bool:
    """Overwrite `panels` with their Cholesky factor. Return False if the matrix is indefinite."""

    def factorize_panel(panel: np.ndarray) -> bool:
        block, below = panel[: panel.shape[1]], panel[panel.shape[1] :]
        if not (lapack.factorize_cholesky(block) and np.isfinite(block.diagonal()).all()):
            return False
        lapack.solve_triangular(block, below)
        return True

    def update_panel(source_index: int, index: int) -> bool:
        panel = panels[index]
        source = panels[source_index][-len(panel) :]
        lapack.subtract_product(panel, source, source[: panel.shape[1]])
        # Look-ahead: factorize the next panel while other threads update the remaining ones.
        return index > source_index + 1 or factorize_panel(panel)

    def update_trailing_panels(index: int) -> bool:
        trailing = range(index + 1, len(panels))
        max_threads = _choose_max_threads(len(panels[index]))
        return all(thread_map(partial(update_panel, index), trailing, max_threads))

    return factorize_panel(panels[0]) and all(map(update_trailing_panels, range(len(panels) - 1)))


def _solve_factorized(factor: Panels, V: np.ndarray) -> np.ndarray:
    X = V.astype(factor[0].dtype, order="C")
    spans_and_panels = list(zip(make_slices(X.shape[1], _PANEL_WIDTH), factor, strict=True))
    for span, panel in spans_and_panels:
        width = panel.shape[1]
        lapack.solve_triangular(panel[:width], X[:, span])
        for x in X:  # faster than a matrix-matrix product for so few vectors
            x[span.stop :] -= panel[width:] @ x[span]
    for span, panel in reversed(spans_and_panels):
        width = panel.shape[1]
        for x in X:
            x[span] -= x[span.stop :] @ panel[width:]
        lapack.solve_triangular(panel[:width], X[:, span], transpose=True)
    return X


def _solve_refined(panels: Panels, V: np.ndarray) -> np.ndarray | None:
    """Solve to float64 accuracy with a float32 factor. Return None if too ill-conditioned."""
    max_diagonal = _get_max_diagonal(panels)
    if not 1e-6 < max_diagonal < 1e12:  # well inside the range of float32
        return None
    factor = to_float32(panels)
    if not _factorize_panels(factor):
        return None
    X, residual, previous_error = np.zeros(V.shape), V, np.inf
    for _ in range(_MAX_REFINEMENTS):
        scale = np.abs(residual).max(axis=1, keepdims=True) + np.finfo(float).tiny
        X += scale * _solve_factorized(factor, residual / scale)
        residual = V - multiply_symmetric(partial(get_tile, panels), X)
        # The error is relative to eps |K| |x|, the float64 round-off of the residual's terms.
        round_off = lapack.EPS * (max_diagonal * np.abs(X).sum(axis=1) + np.abs(V).max(axis=1))
        error = float((np.abs(residual).max(axis=1) / round_off).max())
        if error <= 1:
            return X
        if not error < previous_error / 2:
            # Summing n terms can leave an error of sqrt(n), which LAPACK's dsposv also accepts.
            return X if error <= np.sqrt(V.shape[1]) else None
        previous_error = error
    return None
