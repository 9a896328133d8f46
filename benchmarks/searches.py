"""Hyperparameter searches, each against a peer on the same folds."""

from collections.abc import Iterator
from itertools import batched
from typing import Any

import numpy as np
from sklearn.datasets import make_classification
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV, ParameterGrid
from sklearn.svm import SVC
lazy from himalaya.kernel_ridge import KernelRidgeCV

from benchmarks.inputs import KEEL_DATASETS, load_builtin, load_keel, make_folds
from benchmarks.measurement import Measurement, average_measurements, measure_seconds
from lssvm_bench import PathSearchCV
from lssvm_bench.models.registry import MODELS

#: The models that this package implements.
MODEL_NAMES = [
    name for name, spec in MODELS.items() if spec.estimator.__module__.startswith("lssvm_bench.")
]
# GridSearchCV's time per fit grows with the number of pending fits, so it gets batches.
_CANDIDATE_BATCH_SIZE = 400


def make_default_search(name: str, X: np.ndarray, y: np.ndarray, **params: Any) -> PathSearchCV:
    """Return the search that a run uses for the model `name`: its default grid on five folds."""
    spec = MODELS[name]
    params |= spec.get_size_params(params, len(X))
    grid = spec.get_default_grid(params, X.shape[1])
    return PathSearchCV(spec.build_estimator(params), grid, cv=make_folds(5, y), refit=False)


def _make_grid_search(estimator: Any, grid: Any, cv: Any) -> GridSearchCV:
    # One process per core is faster here than BLAS threads.
    return GridSearchCV(estimator, grid, cv=cv, refit=False, n_jobs=-1)


def _fit_himalaya(X: np.ndarray, y: np.ndarray, grid: Any, cv: Any) -> None:
    for gamma in grid["gamma"]:
        options = {"kernel": "rbf", "kernel_params": {"gamma": gamma}, "cv": cv, "warn": False}
        KernelRidgeCV(1 / np.array(grid["C"]), fit_intercept=True, **options).fit(X, 2.0 * y - 1)


def _measure_against_kernel_ridge(name: str, X: np.ndarray, y: np.ndarray) -> Measurement:
    search = make_default_search("lssvm", X, y)
    grid = {"gamma": search.param_grid["gamma"], "alpha": [1 / C for C in search.param_grid["C"]]}
    peer = _make_grid_search(KernelRidge(kernel="rbf"), grid, search.cv)
    return Measurement(
        f"{name}, {len(X):,} rows",
        measure_seconds(search.fit, X, y),
        "`GridSearchCV(KernelRidge)`",
        measure_seconds(peer.fit, X, 2.0 * y - 1),
    )


def measure_lssvm_search() -> Iterator[Measurement]:
    results = [
        _measure_against_kernel_ridge(name, *load_keel(name, 2000)) for name in KEEL_DATASETS
    ]
    yield from (*results, average_measurements(results))
    X, y = load_builtin("magic", 2000)
    yield (magic := _measure_against_kernel_ridge("magic", X, y))
    search = make_default_search("lssvm", X, y)
    grid, cv = search.param_grid, search.cv
    for peer_name, seconds in {
        "himalaya `KernelRidgeCV`": measure_seconds(_fit_himalaya, X, y, grid, cv),
        "`GridSearchCV(SVC)`": measure_seconds(_make_grid_search(SVC(), grid, cv).fit, X, y),
    }.items():
        yield Measurement(magic.workload, magic.value, peer_name, seconds)


def _measure_against_peer(
    workload: str, search: PathSearchCV, peer: GridSearchCV, X: np.ndarray, y: np.ndarray
) -> Measurement:
    counts = [len(ParameterGrid(item.param_grid)) for item in (search, peer)]
    return Measurement(
        workload,
        measure_seconds(search.fit, X, y),
        f"`GridSearchCV({type(peer.estimator).__name__})`",
        measure_seconds(peer.fit, X, y),
        "{:,} candidates against {:,}".format(*counts),
    )


def measure_twin_searches() -> Iterator[Measurement]:
    for name in ("nlsptsvm", "twsvm", "ptsvm"):
        for dataset, row_count in [("banana", 500), ("ring", 750), ("penbased", 1000)]:
            X, y = load_keel(dataset, row_count)
            search = make_default_search(name, X, y, kernel="rbf")
            peer = _make_grid_search(
                SVC(), MODELS["svm"].get_default_grid({}, X.shape[1]), search.cv
            )
            yield _measure_against_peer(
                f"{name}, RBF, {dataset}, {row_count:,} rows", search, peer, X, y
            )

    wide = make_classification(60, 22_283, n_informative=50, random_state=0)
    multiclass = make_classification(
        1000, 20, n_informative=15, n_classes=100, flip_y=0, random_state=0
    )
    for name, description, (X, y) in [
        ("lsptsvm", "60 × 22,283", wide),
        ("lsptsvm", "1,000 × 20, 100 classes", multiclass),
        ("twsvm", "1,000 × 20, 100 classes", multiclass),
    ]:
        search = make_default_search(name, X, y)
        peer = _make_grid_search(RidgeClassifier(), {"alpha": np.logspace(-4, 4, 9)}, search.cv)
        yield _measure_against_peer(f"{name}, linear, {description}", search, peer, X, y)


def measure_every_search() -> Iterator[Measurement]:
    X, y = load_keel("satimage", 300)
    for name in MODEL_NAMES:
        search = make_default_search(name, X, y)
        seconds = measure_seconds(search.fit, X, y)
        candidates = [
            {key: [value] for key, value in params.items()}
            for params in search.cv_results_["params"]
        ]
        peers = [
            _make_grid_search(search.estimator, list(batch), search.cv)
            for batch in batched(candidates, _CANDIDATE_BATCH_SIZE, strict=False)
        ]
        peer_seconds = sum(measure_seconds(peer.fit, X, y) for peer in peers)
        expected = np.concatenate([peer.cv_results_["mean_test_score"] for peer in peers])
        differences = np.abs(search.cv_results_["mean_test_score"] - expected)
        note = f"{np.count_nonzero(differences <= 1e-12):,} of {len(expected):,} scores equal"
        yield Measurement(name, seconds, "`GridSearchCV`", peer_seconds, note)
