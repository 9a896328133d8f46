"""An interior-point solver for the problem in `hinge.py`.

It takes about fifteen factorizations regardless of the conditioning. Coordinate descent stalls on
the kernel problems, where whitening scales a few rows by 1 / sqrt(epsilon).
"""

import numpy as np

from lssvm_bench.backend import lapack

# The duality gap relative to the objective: the stopping target, and the limit for convergence.
_TARGET_GAP, _MAX_GAP = 1e-10, 1e-6
_MAX_ITER = 100
_FRACTION_TO_BOUNDARY = 0.995


def solve_interior_point(
    G: np.ndarray, c: float | np.ndarray, tau: float = 0.0, H: np.ndarray | None = None
) -> tuple[np.ndarray, bool, np.ndarray]:
    """Minimize |v|^2 / 2 + sum(c max(u, -tau u)), u = 1 - G v, by Mehrotra's predictor-corrector.

    Return v, whether the duality gap is within tolerance, and the dual variables a. If G is wide,
    passing H = G G' makes the Newton systems smaller.
    """
    lower = -tau * c
    # Rows 0-1 are the distances from a to its lower and upper bound; rows 2-3 their multipliers.
    point = np.ones((4, len(G)))
    point[:2] = (c - lower) / 2
    distances, multipliers = point[:2], point[2:]
    v = best_v = np.zeros(G.shape[1])
    best_primal, best_dual = np.inf, 0.0

    def compute_step(targets: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """Return the step to distances * multipliers = `targets` * distances, dv and 1 / length."""
        # The Newton system is (G G' + diag(d)) da = r + G e, dv = G'da - e.
        r, e = u + targets[0] - targets[1], v - dual_v
        if H is None:
            dv = (r / d) @ G - e
            lapack.solve_cholesky(L, dv[None])
            da = (r - G @ dv) / d
        else:
            da = r + G @ e
            lapack.solve_cholesky(L, da[None])
            dv = da @ G - e
        step = np.empty_like(point)
        step[0], step[1] = da, -da
        step[2:] = targets - multipliers - ratios * step[:2]
        return step, dv, max(-float((step / point).min()), _FRACTION_TO_BOUNDARY)

    for _ in range(_MAX_ITER):
        a = lower + distances[0]
        u, dual_v = 1 - G @ v, a @ G
        objective = v @ v / 2 + np.maximum(c * u, lower * u).sum()
        if objective < best_primal:
            best_primal, best_v = objective, v
        best_dual = max(best_dual, a.sum() - dual_v @ dual_v / 2)
        complementarity = float(np.vdot(distances, multipliers))
        tolerance = _TARGET_GAP * best_primal
        # If the complementarity is far below the duality gap, the remaining gap is round-off.
        if best_primal - best_dual <= tolerance or complementarity <= 1e-3 * tolerance:
            break
        ratios = multipliers / distances
        d = ratios[0] + ratios[1]
        if H is None:
            L = np.eye(G.shape[1])
            lapack.add_gram(L, G * (d**-0.5)[:, None])
        else:
            L = H + np.diag(d)
        if not lapack.factorize_cholesky(L):
            break
        step, _, inverse_length = compute_step(np.zeros((2, 1)))
        predictor = point + step / max(inverse_length, 1)
        centering = (np.vdot(predictor[:2], predictor[2:]) / complementarity) ** 3
        target = centering * complementarity / distances.size
        step, dv, inverse_length = compute_step((target - step[:2] * step[2:]) / distances)
        point += step * (_FRACTION_TO_BOUNDARY / inverse_length)
        v = v + dv * (_FRACTION_TO_BOUNDARY / inverse_length)
    return best_v, bool(best_primal - best_dual <= _MAX_GAP * best_primal), a
