"""Single fits and predictions, each against the closest scikit-learn estimator."""

import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import joblib
import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import MeanShift
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import label_binarize
from sklearn.svm import LinearSVC
from sklearn.utils import gen_batches

from benchmarks.inputs import KEEL_DATASETS, load_builtin, load_keel
from benchmarks.measurement import (
    Measurement,
    average_measurements,
    measure_peak_gigabytes,
    measure_seconds,
)
from benchmarks.searches import MODEL_NAMES, make_default_search
from lssvm_bench import LSPTSVM, LSSVM, NLSPTSVM, PTSVM, TWSVM, ReducedLSSVM
from lssvm_bench.models.registry import MODELS
from lssvm_bench.solvers.clustering.mean_shift import mean_shift
from lssvm_bench.solvers.twin.interior_point import solve_interior_point

_NYSTROEM = "`Nystroem` + `RidgeClassifier`"


def _compute_residual(model: LSSVM, X: np.ndarray, Y: np.ndarray) -> float:
    """Return max |Y - (K + I/C) a - b| on the first len(Y) rows, with scikit-learn's kernel."""
    a = model.dual_coef_.T
    outputs = [rbf_kernel(X[rows], X, gamma=model.gamma) @ a for rows in gen_batches(len(Y), 200)]
    return float(np.abs(Y - np.vstack(outputs) - a[: len(Y)] / model.C - model.intercept_).max())


def _measure_against_kernel_ridge(
    name: str, X: np.ndarray, y: np.ndarray, C: float = 16, gamma: float | None = None
) -> Measurement:
    model = LSSVM(C, gamma=gamma or 0.25 / X.shape[1])
    seconds = measure_seconds(model.fit, X, y)
    Y = label_binarize(y, classes=model.classes_, neg_label=-1)
    peer = KernelRidge(alpha=1 / C, kernel="rbf", gamma=model.gamma)
    peer_seconds = measure_seconds(peer.fit, X, Y)
    note = f"{model.route_}; residual {_compute_residual(model, X, Y):.0e}"
    return Measurement(f"{name}, {len(X):,} rows", seconds, "`KernelRidge`", peer_seconds, note)


def measure_exact_lssvm() -> Iterator[Measurement]:
    results = [_measure_against_kernel_ridge(name, *load_keel(name)) for name in KEEL_DATASETS]
    yield from (*results, average_measurements(results))
    for name in ("optdigits", "penbased"):
        yield _measure_against_kernel_ridge(f"{name}, 10 classes", *load_keel(name, binary=False))

    # On 17,000 rows, KernelRidge crashes in the multithreaded AVX-512 Cholesky of OpenBLAS.
    X, y = load_builtin("magic", 14_000)
    params = make_default_search("lssvm", X[:2000], y[:2000]).fit(X[:2000], y[:2000]).best_params_
    name = f"magic, tuned to C = {params['C']:g} and gamma = {params['gamma']:g}"
    yield _measure_against_kernel_ridge(name, X, y, **params)

    train, test = (X[:5000], y[:5000]), X[5000:9000]
    models = LSSVM(16, gamma=0.1), KernelRidge(alpha=1 / 16, kernel="rbf", gamma=0.1)
    memory, peer_memory = (measure_peak_gigabytes(model.fit, *train) for model in models)
    yield Measurement("magic, 5,000 rows: memory", memory, "`KernelRidge`", peer_memory, unit="GB")
    seconds, peer_seconds = (measure_seconds(model.fit(*train).predict, test) for model in models)
    yield Measurement("magic, 5,000 rows: predict 4,000", seconds, "`KernelRidge`", peer_seconds)


def measure_matrix_free_lssvm() -> Iterator[Measurement]:
    X, y = load_builtin("ndc", 100_000)
    with TemporaryDirectory() as directory:
        path, start = Path(directory, "model"), time.perf_counter()
        memory = measure_peak_gigabytes(
            lambda: joblib.dump(LSSVM(16, gamma=0.25 / 32).fit(X, y), path)
        )
        seconds, model = time.perf_counter() - start, joblib.load(path)
    residual = _compute_residual(model, X, 2.0 * y[:2000, None] - 1)
    note = f"{model.route_}; {memory:.2f} GB; residual {residual:.0e} on the first 2,000 rows"
    yield Measurement("ndc, 100,000 rows", seconds, note=note)


def measure_mean_shift() -> Iterator[Measurement]:
    X, _ = load_builtin("magic", 3000)
    seconds = measure_seconds(mean_shift, X, 1.0)
    peers = [MeanShift(bandwidth=1.0, n_jobs=jobs) for jobs in (1, -1)]
    peer_seconds = min(measure_seconds(peer.fit, X) for peer in peers)
    modes, expected = mean_shift(X, 1.0).centers, peers[0].cluster_centers_
    match_count = np.count_nonzero(cdist(expected, modes).min(axis=1) < 1e-9)
    note = f"{len(modes):,} modes, including {match_count:,} of the peer's {len(expected):,}"
    yield Measurement("magic, 3,000 rows, bandwidth 1", seconds, "`MeanShift`", peer_seconds, note)


def measure_hinge_solvers() -> Iterator[Measurement]:
    X, y = load_builtin("ndc", 50_000)
    G = np.column_stack([X, np.ones(len(X))]) * (2 * y - 1)[:, None]

    def compute_objective(z: np.ndarray) -> float:
        return z @ z / 2 + np.maximum(1 - G @ z, 0).sum()

    # The peer gets the loosest tolerance at which it is within 1e-4 of its optimum.
    optimum = compute_objective(solve_interior_point(G, 1.0)[0])
    for tolerance in (3.0, 1.0, 0.3, 0.1, 0.03, 0.01, 1e-3):
        peer = LinearSVC(loss="hinge", tol=tolerance, max_iter=10**7, random_state=0).fit(X, y)
        gap = compute_objective(np.append(peer.coef_, peer.intercept_)) / optimum - 1
        if gap <= 1e-4:
            break
    peer_seconds = measure_seconds(peer.fit, X, y)
    for model in (TWSVM(), PTSVM()):
        seconds = measure_seconds(model.fit, X, y)
        note = f"gap {'under' if model.converged_ else 'over'} 1e-6; the peer's is {gap:.0e}"
        workload = f"`{type(model).__name__}`, ndc, 50,000 rows"
        yield Measurement(workload, seconds, "`LinearSVC`", peer_seconds, note)


def measure_large_fits() -> Iterator[Measurement]:
    X, y = load_builtin("ndc", 1_000_000)
    seconds, peer_seconds = (measure_seconds(m.fit, X, y) for m in (LSPTSVM(), RidgeClassifier()))
    yield Measurement("`LSPTSVM`, 1,000,000 rows", seconds, "`RidgeClassifier`", peer_seconds)

    train, test = (X[:200_000], y[:200_000]), (X[-20_000:], y[-20_000:])
    gamma = 1 / X.shape[1]
    peer = make_pipeline(
        Nystroem(gamma=gamma, n_components=1000, random_state=0), RidgeClassifier()
    )
    peer_seconds = measure_seconds(peer.fit, *train)
    for model in (ReducedLSSVM(1000, gamma=gamma), NLSPTSVM(n_centers=1000, gamma=gamma)):
        name = f"`{type(model).__name__}`"
        seconds = measure_seconds(model.fit, *train)
        note = f"accuracy {model.score(*test):.2%}; the peer's is {peer.score(*test):.2%}"
        yield Measurement(f"{name}, 200,000 rows", seconds, _NYSTROEM, peer_seconds, note)
        start, memory = time.perf_counter(), measure_peak_gigabytes(model.fit, X, y)
        seconds, note = time.perf_counter() - start, f"{memory:.2f} GB beyond the data"
        yield Measurement(f"{name}, 1,000,000 rows", seconds, note=note)


def _make_peer(name: str, center_count: int) -> tuple[str, Any]:
    if name in ("reduced-lssvm", "nlsptsvm"):
        return _NYSTROEM, make_pipeline(Nystroem(n_components=center_count), RidgeClassifier())
    if name.endswith("lssvm"):
        return "`KernelRidge`", KernelRidge(kernel="rbf")
    if name in ("ptsvm", "twsvm", "tbsvm", "pin-gtsvm", "iftsvm"):
        return "`LinearSVC`", LinearSVC()
    return "`RidgeClassifier`", RidgeClassifier()


def measure_every_model() -> Iterator[Measurement]:
    for name in MODEL_NAMES:
        spec = MODELS[name]
        is_quadratic = name.endswith("lssvm") and name != "reduced-lssvm"
        for dataset, row_count in [("wdbc", 500), ("ndc", 4000 if is_quadratic else 50_000)]:
            X, y = load_builtin(dataset, row_count)
            model = spec.build_estimator(spec.get_size_params({}, row_count))
            center_count = min(row_count, getattr(model, "n_centers", None) or row_count)
            peer_name, peer = _make_peer(name, center_count)
            seconds, peer_seconds = (measure_seconds(m.fit, X, y) for m in (model, peer))
            times = [measure_seconds(m.predict, X) for m in (model, peer)]
            note = f"prediction: {times[1] / times[0]:.2g}x"
            yield Measurement(f"{name}, {row_count:,} rows", seconds, peer_name, peer_seconds, note)
