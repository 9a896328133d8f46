import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import lssvm_bench
from lssvm_bench import LSPTSVM, MVSVM, NLSPTSVM, PTSVM
from tests.models import reference_implementations as reference
from tests.models.helpers import assert_search_matches_refits, load_bundled, make_problem

CASES = json.loads(
    Path(__file__).with_name("references").joinpath("projection_twin_distances.json").read_text()
)["cases"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['dataset']}-{case['model']}")
def test_distances_match_the_authors_code(case):
    X, y = load_bundled(case["dataset"], "none")
    test = np.arange(len(X)) % 5 == 0
    deviation = X[~test].std(axis=0)
    X = (X - X[~test].mean(axis=0)) / np.where(deviation == 0, 1, deviation)
    model = getattr(lssvm_bench, case["model"])(**case["params"]).fit(X[~test], y[~test])
    assert_allclose(model.distances(X[test]), case["distances"], atol=1e-8)


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("classes", [2, 3])
def test_distances_match_the_literal_recursion(classes, normalize):
    X, y = make_problem(2500, 6, classes)  # several row blocks per class
    expected = reference.compute_twin_distances(X, y, X[:20], 0.5, 30.0, 3, normalize)
    model = LSPTSVM(0.5, c3=30.0, n_axes=3, normalize=normalize).fit(X, y)
    assert_allclose(model.distances(X[:20]), expected, atol=1e-8)


def test_subset_of_centers_equals_the_linear_model_on_kernel_features():
    X, y = make_problem()
    order = np.argsort(y)
    X, y = X[order], y[order]
    model = NLSPTSVM(gamma=0.2, n_axes=2, n_centers=10).fit(X, y)
    assert set(y[model.support_]) == {0, 1}
    K = reference.compute_kernel(X, X[model.support_], gamma=0.2)
    assert_allclose(
        model.distances(X), reference.compute_twin_distances(K, y, K, 1, 1, 2, True), atol=1e-9
    )


def stretch_column(X):
    return X * np.where(np.arange(X.shape[1]) == 4, 1e4, 1)


def append_constant_column(X):
    return np.column_stack([X[:, :8], np.full(len(X), 0.1)])


@pytest.mark.parametrize(
    ("name", "scale", "transform", "n_axes"),
    [
        ("tic-tac-toe", "none", np.copy, 3),
        ("tic-tac-toe", "standard", np.copy, 3),
        ("german", "none", lambda X: X[:, :23], 3),
        ("ionosphere", "none", lambda X: stretch_column(X[:, :14]), 3),
        ("tic-tac-toe", "none", stretch_column, 3),
        ("sonar", "standard", append_constant_column, 5),
        ("wdbc", "standard", np.copy, 7),
    ],
)
def test_later_axes_match_high_precision(name, scale, transform, n_axes):
    X, y = load_bundled(name, scale)
    X, y = transform(X)[::3], y[::3]
    expected = reference.compute_twin_distances(
        X, y, X, 1, 2**-10, n_axes, True, reference.solve_exact_axes
    )
    model = LSPTSVM(c3=2**-10, n_axes=n_axes).fit(X, y)
    assert_allclose(model.distances(X), expected, rtol=1e-5, atol=1e-6)


def test_kernel_axes_have_no_null_space_component():
    X, y = (part[::5] for part in load_bundled("sonar"))
    test = load_bundled("sonar")[0][1::5]
    K, K_test = (
        reference.compute_kernel(X, X, gamma=0.05),
        reference.compute_kernel(test, X, gamma=0.05),
    )
    expected = reference.compute_twin_distances(
        K, y, K_test, 1, 2**-16, 4, True, reference.solve_exact_axes
    )
    model = NLSPTSVM(c3=2**-16, n_axes=4, gamma=0.05).fit(X, y)
    assert_allclose(model.distances(test), expected, atol=1e-6)


@pytest.mark.parametrize("model", [LSPTSVM, PTSVM, MVSVM])
def test_number_of_axes_is_limited_by_the_rank(model):
    X, y = load_bundled("haberman")
    fitted = model(n_axes=5).fit(np.column_stack([X, X[:, 0] - X[:, 1]]), y)
    assert list(fitted.n_axes_) == [3, 3]
    for axes in fitted.axes_:
        assert_allclose(axes[:3] @ axes[:3].T, np.eye(3), atol=1e-10)


@pytest.mark.parametrize("model", [LSPTSVM(n_axes=2), LSPTSVM(normalize=False), PTSVM()], ids=repr)
@pytest.mark.parametrize("seed", range(3))
def test_equal_class_means_warn_and_give_zero_decision_values(model, seed):
    random = np.random.default_rng(seed)
    corner = random.uniform(0.1, 1, (25, 2))
    X = np.vstack([corner, -corner, corner * [1, -1], corner * [-1, 1]]) + 0.3
    order = random.permutation(100)
    with pytest.warns(UserWarning, match="no axis"):
        model.fit(X[order], order // 50)
    assert not model.decision_function(X).any()
    assert not model.predict(X).any()


def test_outlier_in_one_fold_does_not_corrupt_the_shared_moments():
    X, y = make_problem()
    X[3, 1] = 1e9
    grid = {"c1": [0.25, 4], "c3": [0.01, 1], "n_axes": [1, 2]}
    assert assert_search_matches_refits(LSPTSVM(), grid, X, y).n_refits_ == 0


def test_axes_on_wide_data_match_the_literal_recursion():
    X, y = make_problem(20, 60)
    X[1], test = X[0], make_problem(10, 60, seed=1)[0]
    model = LSPTSVM(0.5, c3=3.0, n_axes=3, normalize=False).fit(X + 5, y)
    expected = reference.compute_twin_distances(X + 5, y, test, 0.5, 3.0, 3, False)
    assert_allclose(model.distances(test), expected, atol=1e-8)
    from_attributes = np.linalg.norm((test - model.means_[:, None]) @ model.axes_.mT, axis=2).T
    assert_allclose(from_attributes, expected, atol=1e-8)


def test_search_on_very_wide_data_uses_the_fast_path():
    X, y = np.random.default_rng(0).normal(size=(30, 22_283)), np.arange(30) % 2
    X[y == 1, :2000] += 1
    search = assert_search_matches_refits(LSPTSVM(), {"n_axes": [1, 2]}, X, y)
    assert (search.n_refits_, search.best_score_) == (0, 1.0)


def test_linear_fit_rejects_nan_without_a_separate_check():
    X, y = make_problem()
    X[5, 2] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        LSPTSVM().fit(X, y)
