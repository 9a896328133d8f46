"""Naive implementations of the models that share no code with the package."""

import mpmath
import numpy as np
from scipy.optimize import lsq_linear
from scipy.spatial.distance import cdist


def compute_kernel(X, Z, name="rbf", gamma=1.0, degree=3, coef0=1.0):
    if name == "rbf":
        return np.exp(-gamma * cdist(X, Z, "sqeuclidean"))
    return X @ Z.T if name == "linear" else (gamma * X @ Z.T + coef0) ** degree


def encode_targets(y):
    Y = np.where(y[:, None] == np.unique(y), 1.0, -1.0)
    return Y[:, 1] if Y.shape[1] == 2 else Y


def solve_bordered_system(K, y, C, weights=1.0):
    n, Y = len(K), encode_targets(y)
    A = np.ones((n + 1, n + 1))
    A[:n, :n], A[n, n] = K + np.diag(np.ones(n) / (C * weights)), 0
    solution = np.linalg.solve(A, np.concatenate([Y, np.zeros_like(Y[:1])]))
    return solution[:n], solution[n]


def solve_recursive_axes(A, B, c, ridge, n_axes):
    """Ding and Hua (2014), eq. 11, by literal recursion: solve, deflate every row, repeat."""
    axes = []
    for _ in range(n_axes):
        centered, other = A - A.mean(axis=0), B - A.mean(axis=0)
        M = centered.T @ centered + c * other.T @ other + ridge * np.eye(A.shape[1])
        axes.append(np.linalg.solve(M, c * other.sum(axis=0)))
        q = axes[-1] / np.linalg.norm(axes[-1])
        A, B = A - np.outer(A @ q, q), B - np.outer(B @ q, q)
    return np.array(axes)


@mpmath.workdps(80)
def solve_exact_axes(A, B, c, ridge, n_axes):
    """The same recursion in 80 digits. Deflating the rows by P turns a sum M into P M P."""
    A, B = (np.vectorize(mpmath.mpf, otypes=[object])(part) for part in (A, B))
    mean = A.sum(axis=0) / len(A)
    centered, other = A - mean, B - mean
    M = np.array([[mpmath.fdot(u, v) for u in centered.T] for v in centered.T])
    M = M + c * np.array([[mpmath.fdot(u, v) for u in other.T] for v in other.T])
    rhs, axes = c * other.sum(axis=0), []
    for _ in range(n_axes):
        system = mpmath.matrix(M.tolist()) + ridge * mpmath.eye(len(M))
        w = np.array(list(mpmath.lu_solve(system, rhs.tolist())))
        axes.append(w.astype(float))
        q = w / mpmath.sqrt(w @ w)
        M = M - np.outer(q, q @ M)
        M, rhs = M - np.outer(M @ q, q), rhs - q * (q @ rhs)
    return np.array(axes)


def compute_twin_distances(
    X, y, test, c, ridge, n_axes, normalize, solve_axes=solve_recursive_axes
):
    columns = []
    for label in np.unique(y):
        A, B = X[y == label], X[y != label]
        W = solve_axes(A, B, c, ridge, n_axes)
        if normalize:
            W = W / np.linalg.norm(W, axis=1, keepdims=True)
        columns.append(np.linalg.norm((test - A.mean(axis=0)) @ W.T, axis=1))
    return np.column_stack(columns)


def compute_hinge_objective(z, quadratic, G, c, tau=0.0):
    u = 1 - G @ z
    return z @ quadratic @ z / 2 + (c * np.maximum(u, -tau * u)).sum()


def compute_hinge_lower_bound(z, quadratic, G, c, tau=0.0):
    """Return the dual objective at multipliers fitted to z.

    Any feasible multipliers give a lower bound, so round-off in fitting them cannot invalidate it.
    """
    u, upper = 1 - G @ z, np.broadcast_to(c, len(G))
    a, is_free = np.where(u > 0, upper, -tau * upper), (np.abs(u) < 1e-6) & (upper > 0)
    if is_free.any():
        residual = quadratic @ z - a[~is_free] @ G[~is_free]
        bounds = -tau * upper[is_free], upper[is_free]
        a[is_free] = lsq_linear(G[is_free].T, residual, bounds, method="bvls", tol=1e-14).x
    return a.sum() - a @ G @ np.linalg.solve(quadratic, a @ G) / 2


def is_optimal(z, *problem):
    """Return whether the relative duality gap at z is at most 1e-6."""
    objective = compute_hinge_objective(z, *problem)
    return objective - compute_hinge_lower_bound(z, *problem) <= 1e-6 * objective
