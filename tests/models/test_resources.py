"""The memory estimates, compared with measured allocations."""

import tracemalloc

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from lssvm_bench import LSTSVM, PathSearchCV, Squares
from lssvm_bench.errors import TooLargeError
from lssvm_bench.models.resources import estimate_fit_cost
from lssvm_bench.training_set import DataSize
from tests.models.helpers import BUILTIN_SPECS


def measure_peak_bytes(function):
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def make_data(size):
    random, y = np.random.default_rng(0), np.arange(size.n_rows) % size.n_classes
    noise = random.normal(size=size[:2])
    return noise + random.normal(size=(size.n_classes, size.n_features))[y], y


def iter_measured_and_estimated_bytes(name, params, grid, size):
    spec, (X, y) = BUILTIN_SPECS[name], make_data(size)
    search = PathSearchCV(spec.build_estimator(params), grid, refit=False)
    with threadpool_limits(1):
        spec.build_estimator(params).fit(X[:120], y[:120])  # exclude one-time allocations
        yield (
            measure_peak_bytes(lambda: spec.build_estimator(params).fit(X, y)),
            spec.estimate_fit_cost(params, size).bytes,
        )
        yield (
            measure_peak_bytes(lambda: search.fit(X, y)),
            spec.estimate_search_cost(params, grid, size, 5).bytes,
        )


@pytest.mark.parametrize("name", BUILTIN_SPECS)
def test_memory_estimates_are_within_a_factor_of_two(name):
    has_kernel = "kernel" in BUILTIN_SPECS[name].parameter_names
    params = {"kernel": "rbf", "gamma": 0.1} if has_kernel else {}
    grid = {
        key: values[: {"c1": 2, "C": 9}.get(key, 1)]
        for key, values in BUILTIN_SPECS[name].get_default_grid(params, 8).items()
    }
    size = DataSize(500 if name.endswith("-lssvm") else 200, 8 if has_kernel else 100, 3)
    for measured, estimated in iter_measured_and_estimated_bytes(name, params, grid, size):
        assert 0.5 < estimated / measured < 2


@pytest.mark.parametrize(
    ("params", "size"),
    [
        ({}, DataSize(600, 100, 40)),
        ({}, DataSize(40, 5000)),
        ({"multiclass": "ovo"}, DataSize(600, 10, 5)),
    ],
    ids=["many classes", "wide", "one-vs-one"],
)
def test_lsptsvm_default_search_estimate_is_within_a_factor_of_two(params, size):
    grid = BUILTIN_SPECS["lsptsvm"].get_default_grid({}, size.n_features)
    _, (measured, estimated) = iter_measured_and_estimated_bytes("lsptsvm", params, grid, size)
    assert 0.5 < estimated / measured < 2


def test_search_memory_is_at_most_linear_in_the_number_of_classes():
    grid = {"c1": [0.5, 2], "n_axes": [1, 2]}
    few, many = (
        list(iter_measured_and_estimated_bytes("lsptsvm", {}, grid, DataSize(1000, 60, k)))[1][0]
        for k in (2, 100)
    )
    assert many < 50 * few


def test_cost_method_of_a_user_defined_loss_determines_the_estimate():
    class LargeLoss(Squares):
        def cost(self, size):
            assert (size.rows, size.width, size.classes) == (30, 4, 2)
            return super().cost(size)._replace(bytes=1e15)

    class LargeTSVM(LSTSVM):
        def make_loss(self):
            return LargeLoss()

    size = DataSize(30, 4)
    assert estimate_fit_cost(LargeTSVM(), size).bytes == pytest.approx(1e15)
    with pytest.raises(TooLargeError, match=r"LargeTSVM on 30 rows needs about 1,000,000\.0 GB"):
        LargeTSVM().fit(*make_data(size))
