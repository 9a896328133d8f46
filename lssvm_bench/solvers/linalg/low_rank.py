"""The low-rank approximation K ~ F'F by blocked, randomly pivoted Cholesky."""

import numpy as np

from lssvm_bench.backend import lapack
from lssvm_bench.backend.threads import make_slices, thread_map
from lssvm_bench.solvers.kernels import KernelColumns

#: Pivots per block: enough for full-speed matrix products. The first blocks are half this size,
#: so that a high-rank kernel is detected cheaply.
BLOCK_SIZE = 128
#: Columns of F that one thread processes at a time.
CHUNK_COLUMNS = 1024
# A pivot below this fraction of the largest diagonal entry would amplify round-off.
_PIVOT_RTOL = 1e-11


class LowRankFactor:
    """The factor F (rank, n) of k(Z, Z), initially of rank 0.

    The pivots are drawn with a fixed seed. They affect the speed of a solve but not its solution.
    """

    def __init__(self, columns: KernelColumns, max_rank: int) -> None:
        self._columns, self._rng = columns, np.random.default_rng(0)
        self._buffer = np.empty((max_rank, columns.width))  # pages are allocated on first write
        blocks = make_slices(columns.width, 64)
        diagonal = np.concatenate([columns(columns.centers[b], b).diagonal() for b in blocks])
        self.max_diagonal = float(diagonal.max())
        #: (rank, diagonal of K - F'F) initially and after each block.
        self.stages: list[tuple[int, np.ndarray]] = [(0, np.maximum(diagonal, 0))]

    @property
    def F(self) -> np.ndarray:
        return self._buffer[: self.stages[-1][0]]

    def add_block(self) -> bool:
        """Add a block of rows to F. Return False at `max_rank` or if the residual is negligible."""
        columns, F, (rank, residual) = self._columns, self.F, self.stages[-1]
        block_size = BLOCK_SIZE // 2 if rank < BLOCK_SIZE - 16 else BLOCK_SIZE
        n_draws = min(block_size, len(self._buffer) - rank)
        tolerance = _PIVOT_RTOL * self.max_diagonal
        if n_draws <= 0 or not tolerance < residual.max() < np.inf:
            return False
        drawn = np.unique(self._rng.choice(len(residual), n_draws, p=residual / residual.sum()))
        F_drawn = np.ascontiguousarray(F[:, drawn].T)
        schur = columns.take_centers(drawn)(columns.centers[drawn]) - F_drawn @ F_drawn.T
        L, order = lapack.factorize_pivoted_cholesky(schur, tolerance)
        n_pivots = L.shape[1]
        if not n_pivots:
            return False
        L_inverse = lapack.solve_triangular(np.ascontiguousarray(L[:n_pivots]), np.eye(n_pivots)).T
        pivot_rows, F_pivots = columns.centers[drawn[order[:n_pivots]]], F_drawn[order[:n_pivots]]
        new_rows, residual = self._buffer[rank : rank + n_pivots], residual.copy()

        def fill_chunk(chunk: slice) -> None:
            block = columns(pivot_rows, chunk)
            block -= F_pivots @ F[:, chunk]
            block = np.matmul(L_inverse, block, out=new_rows[:, chunk])
            residual[chunk] -= np.einsum("ij,ij->j", block, block)

        thread_map(fill_chunk, make_slices(len(residual), CHUNK_COLUMNS))
        self.stages.append((rank + n_pivots, np.maximum(residual, 0)))
        return True
