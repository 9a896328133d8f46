"""Each built-in model's fast path, n_compared with refits."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

from lssvm_bench import (
    IFLSTSVM,
    ILSTSVM,
    LSPTSVM,
    LSSVM,
    LSTSVM,
    MVSVM,
    NLSPTSVM,
    PSVM,
    PTSVM,
    TBSVM,
    TWSVM,
    Hinge,
    PathSearchCV,
    ReducedLSSVM,
    SparseLSSVM,
    parameters,
)
from lssvm_bench.backend import lapack
from lssvm_bench.errors import PathDroppedWarning
from lssvm_bench.models import resources
from lssvm_bench.search.estimator_protocol import has_path
from lssvm_bench.training_set import DataSize
from tests.models import reference_implementations as reference
from tests.models.helpers import (
    AXES,
    BUILTIN_SPECS,
    CS,
    FOLDS,
    GAMMAS,
    MODEL_VARIANTS,
    RIDGES,
    assert_search_matches_refits,
    list_kernel_variants,
    load_bundled,
    make_problem,
)

EXPLICIT_CENTERS = np.random.default_rng(0).normal(size=(20, 6))


def compute_closeness(X, y, power=1.0):
    means = np.array([X[y == label].mean(axis=0) for label in y])
    return 1 / (1 + np.linalg.norm(X - means, axis=1)) ** power


def sample_default_grid(name, params):
    """Return four candidates, two of which differ in one hyperparameter and share computation."""
    grid = BUILTIN_SPECS[name].get_default_grid(params, 6)
    first, low, high = (
        {k: [v[int(quantile * (len(v) - 1))]] for k, v in grid.items()}
        for quantile in (0.5, 0.3, 0.8)
    )
    key = next(iter(grid))
    return [first | {key: grid[key][2:4]}, low, high]


DEFAULT_PATHS = [
    pytest.param(
        BUILTIN_SPECS[name].build_estimator(params),
        sample_default_grid(name, params),
        id=f"{name}{params}",
    )
    for name in BUILTIN_SPECS
    for params in list_kernel_variants(name)
]
# Code paths that the default grids do not cover.
OTHER_PATHS = [
    (LSSVM(), CS | GAMMAS),
    (LSSVM(), CS),
    (LSSVM(gamma=0.1), CS | {"class_weight": ["balanced", {0: 3.0}]}),
    (LSSVM(), {"kernel": ["poly", reference.compute_kernel], "degree": [2, 3], "gamma": [0.1]}),
    (SparseLSSVM(), CS | {"near": [0.2, 1], "gamma": ["scale", 0.1]}),
    (SparseLSSVM("kmeans"), CS | {"distance": ["centers", "margin"]}),
    (SparseLSSVM(distance="margin"), CS),
    (SparseLSSVM("random", random_state=np.random.RandomState(1)), CS),
    (ReducedLSSVM(), {"C": [1, 100], "n_centers": [10, 0.5], "centers": ["random", "kmeans"]}),
    (ReducedLSSVM(), {"C": [1, 100], "n_centers": [5, 20], "centers": ["meanshift", "greedy"]}),
    (ReducedLSSVM(80), CS | {"gamma": [0.001, 0.3]}),
    (ReducedLSSVM(centers=EXPLICIT_CENTERS), CS | {"gamma": [1e-4, 0.1, "scale"]}),
    (LSPTSVM(), {"c1": [0.25, 4], "c2": [None, 3], "c3": [0.1], "c4": [None, 10], "n_axes": [2]}),
    (NLSPTSVM(gamma=0.1, n_axes=3, normalize=False), {"c1": [0.25, 4], "c3": RIDGES}),
    (NLSPTSVM(n_centers=30), GAMMAS | AXES),
    (LSPTSVM(), {"c1": [0.25, 4], "membership": [None, compute_closeness]}),
    (PTSVM(membership=compute_closeness), {"c1": [0.1, 1]} | AXES),
    (MVSVM(kernel="rbf"), {"beta": [1e-3, 0.1], "n_axes": [1, 3]}),
    (TWSVM(kernel="rbf"), {"c1": [0.01, 1, 100], "rule": ["kernel-norm", "raw"]}),
    (LSTSVM(kernel="rbf"), {"c1": [0.25, 4], "epsilon": RIDGES}),
    (IFLSTSVM(), {"score_gamma": [0.01, 0.1], "c1": [1, 16]}),
    (PSVM(), CS | {"kernel": ["linear", "rbf"], "class_weight": ["balanced"]}),
]


def assert_decisions_match_refits(estimator, grid, X, y, weights=None):
    """Assert that every candidate's decision values on one split equal those of a refit."""
    splits, candidates = list(FOLDS.split(X, y)), list(ParameterGrid(grid))
    (train, test), n_compared = splits[1], 0
    for split, indices, decisions in estimator.held_out_outputs(X, y, splits, candidates, weights):
        for index, values in zip(indices, decisions, strict=True) if split == 1 else ():
            model = clone(estimator).set_params(**candidates[index])
            model.fit(X[train], y[train], None if weights is None else weights[train])
            assert_allclose(values, model.decision_function(X[test]), rtol=1e-6, atol=1e-6)
            n_compared += 1
    assert n_compared == len(candidates)


@pytest.mark.parametrize(("estimator", "grid"), DEFAULT_PATHS + OTHER_PATHS)
def test_path_matches_grid_search_scores(estimator, grid):
    assert assert_search_matches_refits(estimator, grid, *make_problem(120)).n_refits_ == 0


@pytest.mark.parametrize(("estimator", "grid"), DEFAULT_PATHS + OTHER_PATHS)
def test_path_matches_refit_decision_values(estimator, grid):
    assert_decisions_match_refits(estimator, grid, *make_problem(120, classes=3, seed=1))


@pytest.mark.parametrize(("estimator", "grid"), DEFAULT_PATHS)
@pytest.mark.parametrize(
    ("options", "weights"),
    [
        ({"class_weight": {0: 2.0}}, np.linspace(0.5, 2, 75)),
        ({"multiclass": "ovo", "class_weight": "balanced"}, np.arange(75.0) % 4),
    ],
    ids=["weights", "one-vs-one"],
)
def test_path_supports_weights_and_one_vs_one(estimator, grid, options, weights):
    model = clone(estimator).set_params(**options)
    assert_decisions_match_refits(model, grid, *make_problem(75, classes=3), weights)


@given(
    model=st.sampled_from(MODEL_VARIANTS),
    exponents=st.lists(st.integers(-3, 3), min_size=1, max_size=4),
    multiclass=st.sampled_from(["ovr", "ovo"]),
    n_classes=st.integers(2, 4),
    is_weighted=st.booleans(),
    seed=st.integers(0, 1000),
)
def test_path_equals_refit_for_any_model_grid_and_data(
    model, exponents, multiclass, n_classes, is_weighted, seed
):
    X, y = make_problem(60, classes=n_classes, seed=seed)
    name = next(name for name in ("C", "c1", "beta", "epsilon") if hasattr(model, name))
    grid = {name: [2.0**exponent for exponent in exponents], "multiclass": [multiclass]}
    weights = np.random.default_rng(seed).uniform(0.5, 2, len(y)) if is_weighted else None
    assert_decisions_match_refits(model, grid, X, y, weights)


@pytest.mark.parametrize("model", [LSSVM(), ReducedLSSVM(20), TBSVM(), NLSPTSVM()], ids=repr)
def test_path_supports_precomputed_kernels(model):
    X, y = make_problem(60, classes=3)
    grid = {"C" if hasattr(model, "C") else "c1": [0.5, 8], "multiclass": ["ovr", "ovo"]}
    model = clone(model).set_params(kernel="precomputed")
    assert (
        assert_search_matches_refits(
            model, grid, reference.compute_kernel(X, X, gamma=0.2), y
        ).n_refits_
        == 0
    )


@pytest.mark.parametrize(
    "model", [NLSPTSVM(n_axes=3, normalize=False), ILSTSVM(kernel="rbf")], ids=repr
)
def test_small_classes_share_one_decomposition_and_match_refits(model, monkeypatch):
    X, y = np.random.default_rng(0).normal(size=(130, 6)), np.append(np.arange(100) % 9, [0] * 30)
    X[y == 1] = X[1]  # class 1 has zero scatter; class 0 is too large for the low-rank update
    reductions, reduce = [], lapack.Tridiagonal
    monkeypatch.setattr(lapack, "Tridiagonal", lambda S: reductions.append(S) or reduce(S))
    grid = {"c1": [1 / 256, 1, 256], "c3": RIDGES, "gamma": [0.1], "class_weight": [{2: 3.0}]}
    assert_decisions_match_refits(model, grid, X, y)
    assert len(reductions) == 3 * 3  # folds and values of c1, for class 0 only


@pytest.mark.parametrize("name", ["haberman", "bupa"])
@pytest.mark.parametrize("model", [TWSVM(), PTSVM(n_axes=2), TWSVM(kernel="rbf")], ids=repr)
def test_hinge_path_handles_duplicate_rows_and_degenerate_planes(model, name):
    X, y = load_bundled(name)
    assert (
        assert_search_matches_refits(
            model, {"c1": [2**-8, 2**-4, 1, 16, 256]}, X[:200], y[:200]
        ).n_refits_
        == 0
    )


@pytest.mark.parametrize("multiclass", ["ovr", "ovo"])
def test_membership_receives_only_the_training_rows_of_each_fold(multiclass):
    X, y = make_problem(60, classes=3)
    X[:, 0], row_sets = np.arange(60), []

    def record_rows(X, y):
        row_sets.append(set(X[:, 0]))
        return np.ones(len(X))

    model = LSTSVM(membership=record_rows, multiclass=multiclass)
    PathSearchCV(model, {"c1": [1, 2, 4]}, cv=FOLDS, refit=False, n_jobs=1).fit(X, y)
    calls_per_fold = 3 if multiclass == "ovo" else 1
    assert len(row_sets) == 3 * calls_per_fold  # one call serves all candidates
    for fold, (train, _) in enumerate(FOLDS.split(X, y)):
        assert set().union(*row_sets[calls_per_fold * fold : calls_per_fold * (fold + 1)]) == set(
            train
        )


@parameters
class Fuzzy(LSTSVM):
    power: float = 1.0

    def make_membership(self):
        return partial(compute_closeness, power=self.power)


class PartsDependOnC(LSTSVM):
    def make_membership(self):
        return lambda X, y: compute_closeness(X, y, self.c1)

    def make_loss(self):
        return Hinge() if self.c1 > 1 else super().make_loss()


@pytest.mark.parametrize(
    ("model", "grid"),
    [(Fuzzy(), {"c1": [1, 16], "power": [0, 2]}), (PartsDependOnC(), {"c1": [0.5, 1, 2]})],
)
def test_subclass_that_overrides_parts_keeps_an_exact_path(model, grid):
    assert_decisions_match_refits(model, grid, *make_problem())


def test_membership_class_attribute_raises_type_error():
    with pytest.raises(TypeError, match="make_membership"):
        type("Subclass", (LSTSVM,), {"membership": staticmethod(compute_closeness)})


def make_override(name):
    method = getattr(LSTSVM, name)
    return {name: lambda self, *args, **kwargs: method(self, *args, **kwargs)}


@pytest.mark.parametrize(
    "name", ["fit", "_fit", "_solve_path", "_make_kernel", "_compute_decisions", "predict_from"]
)
def test_subclass_that_overrides_other_methods_must_opt_in(name):
    X, y = make_problem(40)
    subclass = type("Subclass", (LSTSVM,), make_override(name))
    mixed = type("Mixed", (type("Mixin", (), make_override(name)), LSTSVM), {})
    for model in (subclass(), mixed(), type("Child", (subclass,), {})()):
        assert not has_path(model)
        assert not list(model.held_out_outputs(X, y, list(FOLDS.split(X, y)), [{}]))
    assert has_path(type("OptedIn", (subclass,), {"path_parameters": ("c1",)})())


class RowWeighted(LSTSVM):
    def _fit(self, training_set):
        weighted = training_set.select_rows(np.arange(len(training_set)))
        weighted.sample_weight = compute_closeness(training_set.X, training_set.y, 4 * self.c1)
        super()._fit(weighted)


def test_subclass_that_reweights_rows_is_searched_by_refits():
    assert (
        assert_search_matches_refits(RowWeighted(), {"c1": [0.5, 2]}, *make_problem()).n_refits_
        == 6
    )


def test_chunked_outputs_match_refits(monkeypatch):
    monkeypatch.setattr("lssvm_bench.search.held_out.MAX_DECISION_VALUES", 100)
    X, y = make_problem(classes=3)
    for estimator, grid in [(LSPTSVM(), AXES), (PSVM(), CS), (PSVM(multiclass="ovo"), CS)]:
        outputs = estimator.held_out_outputs(X, y, list(FOLDS.split(X, y)), ParameterGrid(grid))
        assert {len(indices) for _, indices, _ in outputs} == {1}
        assert (
            assert_search_matches_refits(estimator, grid, *make_problem(classes=3)).n_refits_ == 0
        )


def test_insufficient_memory_warns_and_falls_back_to_refits(monkeypatch):
    fit_bytes = resources.estimate_fit_cost(LSPTSVM(n_axes=3), DataSize(120, 6)).bytes
    monkeypatch.setattr(resources, "get_memory_limit", lambda: fit_bytes)
    with pytest.warns(PathDroppedWarning, match="LSPTSVM on 96 rows needs about"):
        assert PathSearchCV(LSPTSVM(), AXES).fit(*make_problem()).n_refits_ == 20
