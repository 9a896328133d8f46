"""Extraction of record fields and arrays from the optional attributes of a fitted estimator."""

from typing import Any

import numpy as np

from lssvm_bench.data.dataset import Dataset
from lssvm_bench.experiment.evaluation.folds import Fold

#: Points per axis of the decision boundary mesh, and its margin as a fraction of the data range.
_MESH_POINTS = 120
_MESH_MARGIN = 0.06


def downcast_codes(codes: np.ndarray, dataset: Dataset) -> np.ndarray:
    """Cast class codes to the smallest signed integer type that holds those of `dataset`."""
    return codes.astype(np.min_scalar_type(-len(dataset.classes)))


def _get_support_indices(estimator: Any) -> np.ndarray | None:
    """Return `support_` if it holds row indices. A feature selector's boolean mask is ignored."""
    support = np.asarray(getattr(estimator, "support_", None))
    return support if support.ndim == 1 and support.dtype.kind in "iu" else None


def extract_model_fields(estimator: Any) -> dict[str, Any]:
    """Return the `Record` fields that describe the fitted estimator."""
    support, centers = _get_support_indices(estimator), getattr(estimator, "centers_", None)
    n_centers = None if centers is None else len(centers)
    n_support = getattr(estimator, "n_support_", n_centers if support is None else len(support))
    n_clusters = getattr(estimator, "n_clusters_", None)
    solver = getattr(estimator, "route_", None)
    return {
        "route": None if solver is None else str(solver),
        "n_support": None if n_support is None else int(np.sum(n_support)),
        "n_centers": n_centers,
        "n_clusters": None if n_clusters is None else [int(n) for n in np.ravel(n_clusters)],
    }


def _compute_support_values(dual_coef: np.ndarray, n_support: int | None) -> np.ndarray:
    """Return the largest absolute dual coefficient of each support vector over all classes."""
    magnitudes = np.atleast_2d(np.abs(dual_coef))
    return magnitudes.max(axis=0 if magnitudes.shape[1] == n_support or len(magnitudes) == 1 else 1)


def _predict_mesh(estimator: Any, fold: Fold, dataset: Dataset) -> dict[str, np.ndarray]:
    """Return the arrays of a decision boundary plot, or none if the mesh cannot be predicted."""
    points = dataset.X[fold.train_rows]
    low, high = np.fmin.reduce(points), np.fmax.reduce(points)
    if np.isnan(low).any():
        return {}
    margin = _MESH_MARGIN * np.where(high > low, high - low, 1.0)
    mesh_x, mesh_y = np.linspace(low - margin, high + margin, _MESH_POINTS, axis=1)
    mesh = np.stack(np.meshgrid(mesh_x, mesh_y), axis=-1).reshape(-1, 2)
    try:
        labels = np.asarray(estimator.predict(fold.encoder.transform(mesh)))
    except ValueError:  # The margin is outside the estimator's domain, such as negative counts.
        return {}
    predictions = downcast_codes(fold.trained_classes[labels.astype(np.intp)], dataset)
    return {
        "train_rows": fold.train_rows.astype(np.int32),
        "train_points": points,
        "train_labels": downcast_codes(fold.y_train, dataset),
        "mesh_x": mesh_x,
        "mesh_y": mesh_y,
        "mesh_predictions": predictions.reshape(_MESH_POINTS, _MESH_POINTS),
    }


def extract_model_arrays(estimator: Any, fold: Fold, dataset: Dataset) -> dict[str, np.ndarray]:
    """Return the `Record.arrays` that describe the fitted estimator."""
    arrays = {}
    support, centers = _get_support_indices(estimator), getattr(estimator, "centers_", None)
    if support is not None and len(support) < len(fold.train_rows):
        arrays["support_rows"] = fold.train_rows[support].astype(np.int32)
    elif support is None and centers is not None:
        arrays["centers"] = np.asarray(centers, dtype=np.float64)
    if (fold.repeat, fold.index) == (0, 0):
        dual_coef = getattr(estimator, "dual_coef_", None)
        if isinstance(dual_coef, np.ndarray):
            n_support = extract_model_fields(estimator)["n_support"]
            arrays["support_values"] = _compute_support_values(dual_coef, n_support)
        if dataset.X.shape[1] == 2 and not dataset.categories:
            arrays |= _predict_mesh(estimator, fold, dataset)
    return arrays
