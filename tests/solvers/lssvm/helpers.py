"""Random LS-SVM systems, and their solutions by one dense solve of the bordered matrix."""

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel

from lssvm_bench.solvers.kernels import Kernel, KernelColumns
from lssvm_bench.solvers.lssvm.systems import Systems


def make_systems(n_rows, gamma, Cs, n_outputs=1, n_folds=0, is_weighted=False, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 4))
    X[-20:] = X[:20]  # duplicate rows make K singular
    Y = np.sign(X[:, :n_outputs].T * X[:, 3] + 0.3 * rng.normal(size=(n_outputs, n_rows)))
    weights = rng.uniform(0.5, 2, n_rows) if is_weighted else np.ones(n_rows)
    # The last rows are never held out, as can happen to the rows of a rare class.
    folds = [np.arange(k, n_rows - 3, n_folds) for k in range(n_folds)] or [np.arange(0)]
    return Systems(KernelColumns(Kernel("rbf", gamma), X), Y, np.array(Cs), weights, folds)


def solve_dense(systems, C, fold=()):
    """Return the outputs on all rows, a and b of the model that is trained without `fold`."""
    K = rbf_kernel(systems.columns.centers, gamma=systems.columns.kernel.gamma)
    train = np.delete(np.arange(len(K)), list(fold))
    A = np.ones((len(train) + 1,) * 2)
    A[:-1, :-1], A[-1, -1] = K[np.ix_(train, train)] + np.diag(1 / (C * systems.weights[train])), 0
    solution = np.linalg.solve(A, np.pad(systems.Y[:, train], [(0, 0), (0, 1)]).T).T
    return solution[:, :-1] @ K[train] + solution[:, -1:], solution[:, :-1], solution[:, -1]
