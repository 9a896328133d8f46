import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import RidgeClassifier
from threadpoolctl import threadpool_limits

from lssvm_bench import LSPTSVM, LSSVM, LSTSVM, NLSPTSVM, PathSearchCV, ReducedLSSVM
from tests.models import reference_implementations as reference
from tests.models.helpers import load_bundled, make_problem


def compute_nystroem_ridge_decisions(X, y, Z, gamma, C, class_weight=None):
    Phi = Nystroem(gamma=gamma, n_components=len(Z)).fit(Z).transform(X)
    ridge = RidgeClassifier(1 / C, class_weight=class_weight, solver="svd")
    return ridge.fit(Phi, y).decision_function(Phi)


@pytest.mark.parametrize("centers", ["random", "kmeans", "meanshift", "greedy"])
@pytest.mark.parametrize("classes", [2, 3])
def test_fit_equals_nystroem_with_ridge_on_the_same_centers(centers, classes):
    X, y = make_problem(300, classes=classes)
    model = ReducedLSSVM(0.1, centers, C=5.0, gamma=0.1, class_weight="balanced").fit(X, y)
    assert model.centers_.shape == (30, 6)
    expected = compute_nystroem_ridge_decisions(X, y, model.centers_, 0.1, 5.0, "balanced")
    assert_allclose(model.decision_function(X), expected, atol=1e-8)


@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear"])
def test_all_rows_as_centers_equals_the_full_model(kernel):
    X, y = make_problem()
    expected = LSSVM(kernel=kernel).fit(X, y).decision_function(X)
    assert_allclose(ReducedLSSVM(kernel=kernel).fit(X, y).decision_function(X), expected, atol=1e-7)


@pytest.mark.parametrize(
    ("name", "step", "gamma_factor", "C"),
    [("cmc", 1, 1, 16), ("haberman", 1, 1, 16), ("magic", 5, 1 / 64, 4096)],
)
def test_singular_center_kernel_matches_nystroem(name, step, gamma_factor, C):
    X, y = (array[::step] for array in load_bundled(name))
    gamma = gamma_factor / X.shape[1]
    model = ReducedLSSVM(300, C=C, gamma=gamma).fit(X, y)
    expected = compute_nystroem_ridge_decisions(X, y, model.centers_, gamma, C)
    # Nystroem clips the eigenvalues of K_ZZ at 1e-12, whereas ReducedLSSVM drops dependent centers.
    assert_allclose(model.decision_function(X), expected, atol=1e-3)
    is_decisive = np.abs(expected) > 1e-3
    assert_array_equal(model.predict(X)[is_decisive], expected[is_decisive] > 0)


def test_greedy_selection_equals_brute_force_forward_selection():
    X, y = make_problem(24)
    K, Y, expected = reference.compute_kernel(X, X, gamma=0.2), reference.encode_targets(y), []

    def compute_objective(indices):
        P = np.column_stack([K[:, indices], np.ones(24)])
        penalty = np.pad(K[np.ix_(indices, indices)], (0, 1)) / 3
        z = np.linalg.solve(P.T @ P + penalty, P.T @ Y)
        return ((P @ z - Y) ** 2).sum() + z @ penalty @ z

    for _ in range(8):  # a pool of 3 * 8 rows contains every row
        expected.append(
            min(set(range(24)) - set(expected), key=lambda i: compute_objective([*expected, i]))
        )
    assert list(ReducedLSSVM(8, "greedy", C=3.0, gamma=0.2).fit(X, y).support_) == expected


def test_greedy_selection_does_not_leak_held_out_labels():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(400, 20)), rng.permutation(400) % 2
    search = PathSearchCV(ReducedLSSVM(100, "greedy", gamma=0.1), {"C": [100.0]}).fit(X, y)
    assert abs(search.best_score_ - 0.5) < 3 * 0.5 / np.sqrt(400)


@pytest.mark.parametrize(
    "model",
    [ReducedLSSVM(100), NLSPTSVM(n_centers=100), LSTSVM(kernel="rbf", n_centers=100), LSPTSVM()],
    ids=repr,
)
def test_memory_grows_only_by_labels_and_row_indices(model):
    def measure_peak_bytes(n):
        X = np.random.default_rng(0).normal(size=(n, 32))
        y = X[:, 0] > 0
        tracemalloc.start()
        model.fit(X, y).predict(X)
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak_bytes

    with threadpool_limits(1):
        growth = measure_peak_bytes(120_000) - measure_peak_bytes(20_000)
    assert growth < 40 * 100_000  # a row of X takes 256 bytes
