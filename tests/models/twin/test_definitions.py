"""The twin models, compared with their mathematical definitions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import eig
from sklearn.base import clone

from lssvm_bench import (
    GEPSVM,
    ILSTSVM,
    LSPTSVM,
    LSTSVM,
    MVSVM,
    PSVM,
    PTSVM,
    RELSTSVM,
    TWSVM,
    WLTSVM,
    PinGTSVM,
)
from tests.models import reference_implementations as reference
from tests.models.helpers import load_bundled, make_problem

X, y = make_problem(50, 4)
KERNELS = pytest.mark.parametrize(
    "kernel",
    [{}, {"kernel": "rbf", "gamma": 0.2}, {"kernel": "poly", "gamma": 0.2, "n_centers": 8}],
)


def compute_features(model):
    if model.kernel == "linear":
        return X
    return reference.compute_kernel(X, X[model.support_], model.kernel, model.gamma)


def split_class_and_rest(model, k):
    P = np.column_stack([compute_features(model), np.ones(len(X))])
    return P[y == k], P[y != k]


def compute_plane_distances(model, planes):
    planes = np.array(planes)
    w, b = planes[:, :-1], planes[:, -1]
    K = np.eye(w.shape[1]) if model.kernel == "linear" else compute_features(model)[model.support_]
    norms = {
        "kernel-norm": np.sqrt(np.diag(w @ K @ w.T)),
        "coefficient-norm": np.linalg.norm(w, axis=1),
        "raw": 1,
    }
    return np.abs(compute_features(model) @ w.T + b) / norms[model.rule]


def get_fitted_planes(model):
    return np.column_stack([model.coef_, model.intercept_])


def compute_membership(X, y):
    return np.clip(np.abs(X[:, 0]) - 0.2, 0, 2)


MEMBERSHIPS = pytest.mark.parametrize("function", [None, compute_membership])


def evaluate_membership(function):
    return np.ones(len(X)) if function is None else function(X, y)


@KERNELS
@MEMBERSHIPS
@pytest.mark.parametrize("model", [TWSVM(epsilon=0.01), PinGTSVM(c3=0.01, tau=0.7)], ids=repr)
def test_hinge_and_pinball_planes_are_optimal(model, function, kernel):
    model = clone(model).set_params(c1=0.5, c2=2.0, membership=function, **kernel).fit(X, y)
    assert model.converged_
    for k, (c, z) in enumerate(zip([0.5, 2.0], get_fitted_planes(model), strict=True)):
        P, Q = split_class_and_rest(model, k)
        quadratic = P.T @ P + 0.01 * np.eye(P.shape[1])
        problem = quadratic, -Q, c * evaluate_membership(function)[y != k], getattr(model, "tau", 0)
        assert reference.is_optimal(z, *problem)
        assert not reference.is_optimal(1.01 * z, *problem)
    expected = compute_plane_distances(model, get_fitted_planes(model))
    assert_allclose(model.distances(X), expected, atol=1e-8)


@KERNELS
@MEMBERSHIPS
def test_each_ptsvm_axis_is_optimal(function, kernel):
    model = PTSVM(0.5, 2.0, 0.01, 3, normalize=False, membership=function, **kernel).fit(X, y)
    assert model.converged_
    for k, c in enumerate([0.5, 2.0]):
        rows = compute_features(model) - compute_features(model)[y == k].mean(axis=0)
        expected = np.linalg.norm(rows @ model.axes_[k].T, axis=1)
        assert_allclose(model.distances(X)[:, k], expected, atol=1e-9)
        for w in model.axes_[k]:
            A, B = rows[y == k], rows[y != k]
            quadratic = A.T @ A + 0.01 * np.eye(len(w))
            assert reference.is_optimal(w, quadratic, B, c * evaluate_membership(function)[y != k])
            rows = rows - np.outer(rows @ w, w) / (w @ w)


@pytest.mark.parametrize("model", [TWSVM, PTSVM])
@pytest.mark.parametrize("name", ["haberman", "ionosphere", "tic-tac-toe"])
@pytest.mark.parametrize("c", [2**-8, 16])
@pytest.mark.parametrize("kernel", [{}, {"kernel": "rbf", "n_centers": 200}])
def test_hinge_solver_converges_on_real_data(model, name, c, kernel):
    assert model(c1=c, epsilon=2**-8, **kernel).fit(*load_bundled(name)).converged_


@KERNELS
@MEMBERSHIPS
@pytest.mark.parametrize("rule", ["kernel-norm", "coefficient-norm", "raw"])
def test_lstsvm_matches_its_normal_equations(rule, function, kernel):
    model = LSTSVM(0.5, 3.0, 0.01, rule=rule, membership=function, **kernel).fit(X, y)
    planes = []
    for k, c in enumerate([0.5, 3.0]):
        (P, Q), squares = split_class_and_rest(model, k), evaluate_membership(function)[y != k] ** 2
        M = P.T @ P + c * Q.T * squares @ Q + 0.01 * np.eye(P.shape[1])
        planes.append(-c * np.linalg.solve(M, squares @ Q))
    assert_allclose(model.distances(X), compute_plane_distances(model, planes), atol=1e-8)


@pytest.mark.parametrize("shape", [(90, 5), (25, 70)], ids=["tall", "wide"])
def test_one_vs_rest_planes_match_the_normal_equations(shape):
    X, y = np.random.default_rng(0).normal(1, size=shape), np.arange(shape[0]) % 11
    planes, P = (
        get_fitted_planes(ILSTSVM(0.5, c3=2.0).fit(X, y)),
        np.column_stack([X, np.ones(len(X))]),
    )
    for k, z in enumerate(planes):
        weights = np.where(y == k, 1, 0.5)
        M = P.T * weights @ P + 2 * np.eye(P.shape[1])
        assert_allclose(z, -0.5 * np.linalg.solve(M, P[y != k].sum(axis=0)), atol=1e-10)


def test_membership_multiplies_the_slacks_of_lsptsvm():
    model = LSPTSVM(0.5, c3=2.0, n_axes=2, normalize=False, membership=compute_membership).fit(X, y)
    for k in (0, 1):
        rows, squares = X - X[y == k].mean(axis=0), compute_membership(X, y)[y != k] ** 2
        for axis in model.axes_[k]:
            A, B = rows[y == k], rows[y != k]
            M = A.T @ A + 0.5 * B.T * squares @ B + 2 * np.eye(4)
            w = np.linalg.solve(M, 0.5 * squares @ B)
            assert_allclose(axis * np.sign(axis @ w), w, atol=1e-10)
            rows = rows - np.outer(rows @ w, w) / (w @ w)


@MEMBERSHIPS
def test_wltsvm_down_weights_large_slacks_in_a_second_solve(function):
    model = WLTSVM(0.01, c3=0.5, membership=function).fit(X, y)
    for k, z in enumerate(get_fitted_planes(model)):
        (P, Q), s = split_class_and_rest(model, k), evaluate_membership(function)[y != k]
        to_plane = -0.01 * np.linalg.solve(P.T @ P + 0.5 * np.eye(5), Q.T * s)
        u = 1 + Q @ to_plane.sum(axis=1)
        v = np.where(u > np.abs(u).mean(), 1e-5, 1)
        assert 0 < (v < 1).sum() < len(v)
        assert_allclose(z, to_plane @ v, atol=1e-10)


def test_energies_matter_only_by_their_ratio_and_under_the_raw_rule():
    expected = ILSTSVM().fit(X, y).predict(X)
    assert (RELSTSVM(e1=0.6, e2=0.6).fit(X, y).predict(X) == expected).all()
    assert (RELSTSVM(e1=0.3).fit(X, y).predict(X) != expected).any()
    normalized = [
        m.fit(X, y).distances(X) for m in (RELSTSVM(e1=0.3, rule="kernel-norm"), LSTSVM(epsilon=1))
    ]
    assert_allclose(*normalized)


@KERNELS
def test_gepsvm_matches_the_generalized_eigenproblem(kernel):
    model = GEPSVM(epsilon=0.01, **kernel).fit(X, y)
    planes = []
    for k in (0, 1):
        P, Q = split_class_and_rest(model, k)
        values, vectors = eig(Q.T @ Q, P.T @ P + 0.01 * np.eye(P.shape[1]))
        planes.append(vectors[:, values.real.argmax()].real)
    assert_allclose(model.distances(X), compute_plane_distances(model, planes), atol=1e-7)


@KERNELS
def test_psvm_matches_ridge_regression(kernel):
    model = PSVM(C=2.0, class_weight={1: 3.0}, **kernel).fit(X, y)
    P, w = np.column_stack([compute_features(model), np.ones(len(X))]), np.where(y == 1, 3.0, 1.0)
    z = np.linalg.solve(
        P.T * w @ P + np.eye(P.shape[1]) / 2, P.T @ (w * reference.encode_targets(y))
    )
    assert_allclose(model.decision_function(X), P @ z, atol=1e-8)


@pytest.mark.parametrize("kernel", [{}, {"kernel": "rbf", "gamma": 0.2, "n_centers": 8}])
def test_mvsvm_matches_the_eigenproblem(kernel):
    model = MVSVM(beta=0.02, n_axes=2, **kernel).fit(X, y)
    Phi = compute_features(model)
    for k in (0, 1):
        mean = Phi[y == k].mean(axis=0)
        A, delta = Phi[y == k] - mean, Phi[y != k].mean(axis=0) - mean
        W = np.linalg.eigh(np.outer(delta, delta) - 0.02 * A.T @ A)[1][:, -2:]
        expected = np.linalg.norm((Phi - mean) @ W, axis=1)
        assert_allclose(model.distances(X)[:, k], expected, atol=1e-8)


RANDOM = np.random.default_rng(0)
SQUARE = np.array([[1.0, 0], [0, 1], [-1, 0], [0, -1]])


@pytest.mark.parametrize(
    ("model", "X", "y"),
    [
        (MVSVM(n_axes=3), RANDOM.normal(size=(60, 200)), np.arange(60) % 2),
        (MVSVM(n_axes=3, kernel="rbf"), *make_problem(60)),
        (MVSVM(1.0, n_axes=3, kernel="rbf", gamma=0.01), *make_problem(60)),
        (MVSVM(n_axes=3), RANDOM.normal(size=(40, 6)), np.arange(40) < 2),
        (GEPSVM(), np.vstack([SQUARE, 3 * SQUARE]), np.arange(8) < 4),
    ],
    ids=["wide", "kernel", "wide kernel", "class of two", "symmetric"],
)
def test_repeated_eigenvalues_do_not_make_the_model_depend_on_row_order(model, X, y):
    random = np.random.default_rng(1)
    test, order = random.normal(size=(50, X.shape[1])), random.permutation(len(X))
    # These models are rotation-invariant, and a rotation also changes the round-off.
    rotation = np.linalg.qr(random.normal(size=(X.shape[1],) * 2))[0]
    model = clone(model).set_params(gamma=0.2 if model.gamma == "scale" else model.gamma)
    expected = model.fit(X, y).distances(test)
    assert_allclose(
        model.fit(X[order] @ rotation, y[order]).distances(test @ rotation), expected, atol=1e-4
    )
