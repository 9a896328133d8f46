import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import cross_val_score

from lssvm_bench import LSSVM, NLSPTSVM, SparseLSSVM
from lssvm_bench.errors import TooLargeError
from lssvm_bench.solvers.linalg import panels
from lssvm_bench.solvers.lssvm import cost_model
from tests.models import reference_implementations as reference
from tests.models.helpers import assert_search_matches_refits, load_bundled, make_problem


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize(("n", "d", "n_classes"), [(90, 5, 2), (300, 6, 3), (20, 50, 2)])
def test_fit_equals_dense_solve_of_the_bordered_system(kernel, n, d, n_classes):
    X, y = make_problem(n + 10, d, n_classes)
    (X, test), y = np.split(X + 1, [n]), y[:n]
    weights = np.random.default_rng(0).uniform(0.5, 2, n)
    model = LSSVM(3.0, kernel, 0.1, class_weight={0: 2.0}).fit(X, y, sample_weight=weights)
    K = reference.compute_kernel(X, X, kernel, 0.1)
    a, b = reference.solve_bordered_system(K, y, 3.0, weights * np.where(y == 0, 2, 1))
    assert_allclose(model.dual_coef_.T.squeeze(), a, atol=1e-8)
    assert_allclose(model.intercept_, b, atol=1e-8)
    expected = reference.compute_kernel(test, X, kernel, 0.1) @ a + b
    assert_allclose(model.decision_function(test), expected, atol=1e-8)


@pytest.fixture
def factor_dtypes(monkeypatch):
    """Disable the iterative solvers, and record the dtype of each Cholesky factorization."""
    dtypes, factorize = [], panels._factorize_panels

    def record_dtype(matrix):
        dtypes.append(matrix[0].dtype)
        return factorize(matrix)

    monkeypatch.setattr(cost_model, "can_iterate", lambda systems: False)
    monkeypatch.setattr(panels, "_factorize_panels", record_dtype)
    return dtypes


@pytest.mark.parametrize(
    ("C", "gamma", "expected_dtypes"),
    [
        (1, 0.1, [np.float32]),
        (4096, 0.002, [np.float32]),
        (1e7, 0.002, [np.float32, np.float64]),
        (1, 50, [np.float32]),
    ],
)
def test_mixed_precision_cholesky_has_float64_accuracy(C, gamma, expected_dtypes, factor_dtypes):
    X, y = (array[::11] for array in load_bundled("magic"))
    K = reference.compute_kernel(X, X, gamma=gamma)
    a, b = reference.solve_bordered_system(K, y, C)
    decisions = LSSVM(C, gamma=gamma).fit(X, y).decision_function(X)
    assert_allclose(decisions, K @ a + b, atol=1e-10 + 1e-12 * C)
    assert factor_dtypes == expected_dtypes


def test_rows_sorted_by_class_need_no_float64_factorization(factor_dtypes):
    # Their dual coefficients have long runs of one sign, which maximizes the residual's round-off.
    LSSVM(1024, gamma=0.006).fit(*(array[::4] for array in load_bundled("magic")))
    assert factor_dtypes == [np.float32]


def test_gamma_scale_equals_the_svc_formula():
    X, y = make_problem()
    expected = LSSVM(gamma=1 / (X.shape[1] * X.var())).fit(X, y).decision_function(X)
    assert_allclose(LSSVM().fit(X, y).decision_function(X), expected, atol=1e-10)


@pytest.mark.parametrize("name", ["wdbc", "haberman"])
def test_search_refits_ill_conditioned_cubic_kernels_on_unscaled_data(name):
    grid = {"C": [2.0**-10, 0.01, 0.1, 1.0, 16.0, 2.0**20]}
    model = LSSVM(kernel="poly", gamma=1e-3)
    assert assert_search_matches_refits(model, grid, *load_bundled(name, "none")).n_refits_ > 0


def test_linear_kernel_is_accurate_for_very_large_c():
    X, y = load_bundled("haberman", "none")
    assert 0.72 < cross_val_score(LSSVM(1e12, "linear"), X, y).mean() < 0.77
    assert (
        assert_search_matches_refits(LSSVM(kernel="linear"), {"C": [1, 1e12]}, X, y).n_refits_ == 0
    )


@pytest.mark.parametrize(
    "model", [LSSVM(gamma=1e-4), LSSVM(kernel="linear"), NLSPTSVM(gamma=1e-4)], ids=repr
)
def test_fit_is_invariant_to_a_large_offset(model):
    X, y = load_bundled("wdbc", "none")
    expected = model.fit(X, y).decision_function(X)
    assert_allclose(model.fit(X + 1e8, y).decision_function(X + 1e8), expected, atol=1e-4)


def test_one_outlier_does_not_affect_the_accuracy_of_other_rows():
    X, y = make_problem()
    X[3, 1] = 1e9
    K = reference.compute_kernel(X, X, gamma=0.2)
    a, b = reference.solve_bordered_system(K, y, 1.0)
    assert_allclose(LSSVM(gamma=0.2).fit(X, y).decision_function(X), K @ a + b, atol=1e-9)


@pytest.mark.parametrize("scoring", [None, "roc_auc"])
def test_fast_path_and_refit_break_exact_ties_identically(scoring):
    X, y = load_bundled("sonar")
    rows = np.concatenate([np.flatnonzero(y == k)[:96] for k in (0, 1)])
    grid = {"C": [0.1, 1, 10, 100, 1000]}
    search = assert_search_matches_refits(
        LSSVM(gamma=1000), grid, X[rows], y[rows], scoring=scoring
    )
    assert search.n_refits_ == 0
    assert search.best_score_ == 0.5


@pytest.mark.parametrize(
    ("model", "suggestion"),
    [(LSSVM(), "ReducedLSSVM"), (SparseLSSVM(), "ReducedLSSVM"), (NLSPTSVM(), "n_centers")],
)
def test_fit_that_exceeds_the_memory_limit_raises_before_training(model, suggestion):
    X = np.arange(4_000_000.0)[:, None]
    with pytest.raises(
        TooLargeError, match=rf"4,000,000 rows needs about [\d,.]+ GB.*{suggestion}"
    ):
        model.fit(X, np.arange(len(X)) % 2)
