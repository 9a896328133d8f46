"""Imputation, categorical encoding and scaling, fitted on the training rows only.

Saved models pickle `Encoder` and `_Category`: do not move them or rename their attributes.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from lssvm_bench.backend.threads import make_slices
from lssvm_bench.data.dataset import Dataset
from lssvm_bench.data.limits import check_matrix_size

SCALES = ("standard", "minmax", "none")
ENCODINGS = ("onehot", "codes")

#: Elements per block, such that a block and one temporary fit in the CPU cache.
_BLOCK_ELEMENTS = 1 << 16
#: StandardScaler treats a column as constant if std < n_rows * eps * |mean|. n_rows is capped
#: here; otherwise a million values near 1e8 with a std of 0.01 would count as constant.
_MAX_ROUNDING_STEPS = 1000


def make_row_blocks(n_rows: int, n_columns: int) -> list[slice]:
    """Return row slices that fit in the CPU cache."""
    return make_slices(n_rows, max(16, _BLOCK_ELEMENTS // max(1, n_columns)))


def _get_width(n_categories: int, encoding: str) -> int:
    return n_categories if encoding == "onehot" and n_categories > 2 else 1


def count_encoded_columns(dataset: Dataset, encoding: str = "onehot") -> int:
    """Return an upper bound on any fold's encoded columns; raise UserError above the size limit."""
    widths = {j: _get_width(len(values), encoding) for j, values in dataset.categories.items()}
    n_columns = dataset.X.shape[1] - len(widths) + sum(widths.values())
    advice = "Drop some columns."
    if n_columns > dataset.X.shape[1]:
        widest = max(widths, key=widths.__getitem__)
        advice = (
            f"Column {dataset.feature_names[widest]!r} has {widths[widest]:,} categories: "
            "drop it, or set `encoding: codes`."
        )
    check_matrix_size("The encoded dataset", len(dataset.X), n_columns, advice)
    return n_columns


@dataclass(frozen=True)
class _Category:
    """The fitted encoding of one categorical feature into `width` columns."""

    width: int
    #: Each code's rank among the training categories, or -1. The last entry imputes NaN.
    ranks: np.ndarray

    @classmethod
    def from_codes(cls, codes: np.ndarray, n_values: int, encoding: str) -> Self:
        counts = np.bincount(codes[~np.isnan(codes)].astype(np.intp), minlength=max(n_values, 1))
        is_seen = counts > 0
        ranks = np.where(is_seen, np.cumsum(is_seen) - 1, -1)
        mode_rank = max(int(ranks[counts.argmax()]), 0)
        width = _get_width(int(is_seen.sum()), encoding)
        if width == 1:
            ranks[~is_seen] = mode_rank  # a single column cannot represent an unseen category
        return cls(width, np.append(ranks, mode_rank))

    def write_columns(self, codes: np.ndarray, out: np.ndarray) -> None:
        ranks = self.ranks[np.where(np.isnan(codes), -1, codes).astype(np.intp), None]
        out[:] = ranks if self.width == 1 else ranks == np.arange(self.width)


class Encoder:
    """Transform rows of `Dataset.X` into a model's input matrix.

    Missing numbers are imputed with the training mean, missing categories with the training mode.
    Only training categories get a column. An unseen category is all zeros when one-hot encoded,
    and is imputed when its feature has a single column.

    Parameters
    ----------
    categories : mapping of int to sequence of str
        The categories of each categorical feature, as in `Dataset.categories`.
    scale : {"standard", "minmax", "none"}, default="standard"
        Applies to numbers and ordinal codes. A constant training column is shifted, not scaled.
    encoding : {"onehot", "codes"}, default="onehot"
        One column per category (one in all for a binary feature), or one column of ordinal codes.
        One-hot columns are not scaled: a standardized rare category would dominate the distances.
    """

    def __init__(
        self,
        categories: Mapping[int, Sequence[str]],
        scale: str = "standard",
        encoding: str = "onehot",
    ) -> None:
        if scale not in SCALES:
            raise ValueError(f"scale must be one of {SCALES}; got {scale!r}.")
        if encoding not in ENCODINGS:
            raise ValueError(f"encoding must be one of {ENCODINGS}; got {encoding!r}.")
        self.categories = categories
        self.scale = scale
        self.encoding = encoding

    def fit(self, X: np.ndarray) -> Self:
        """Fit on training rows of shape (n_rows, n_features)."""
        self._fit_and_expand(X)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        """Return a new C-contiguous float64 matrix of shape (n_rows, n_encoded_columns)."""
        return self._impute_and_scale(self._expand_categories(X), X)

    def fit_transform(self, X: np.ndarray) -> np.ndarray:
        """Equivalent to `fit(X).transform(X)`, but expands the categories only once."""
        return self._impute_and_scale(self._fit_and_expand(X), X)

    def _fit_and_expand(self, X: np.ndarray) -> np.ndarray:
        self._parts = {
            j: _Category.from_codes(X[:, j], len(values), self.encoding)
            for j, values in self.categories.items()
        }
        expanded = self._expand_categories(X)
        minima, maxima = np.fmin.reduce(expanded), np.fmax.reduce(expanded)
        self._never_seen = np.isnan(minima)  # columns without any training value
        minima[self._never_seen] = maxima[self._never_seen] = 0.0
        self._fill = _compute_mean(expanded, minima)
        if self.scale == "standard":
            self.offset_, spread = self._fill, _compute_std(expanded, self._fill)
        elif self.scale == "minmax":
            self.offset_, spread = minima, maxima - minima
        else:
            self.offset_, spread = np.zeros_like(minima), np.zeros_like(minima)
        round_off = min(len(X), _MAX_ROUNDING_STEPS) * np.finfo(float).eps * np.abs(self._fill)
        self.scale_ = np.where(spread > round_off, spread, 1.0)
        if self.encoding == "onehot":
            is_indicator = np.isin(self._get_feature_indices(X.shape[1]), list(self._parts))
            self.offset_ = np.where(is_indicator, 0.0, self.offset_)
            self.scale_[is_indicator] = 1.0
        return expanded

    def _get_feature_indices(self, n_features: int) -> np.ndarray:
        """Return the input feature index of each encoded column."""
        widths = np.ones(n_features, dtype=np.intp)
        widths[list(self._parts)] = [category.width for category in self._parts.values()]
        return np.repeat(np.arange(n_features), widths)

    def _expand_categories(self, X: np.ndarray) -> np.ndarray:
        """Replace the category codes by their encoded columns. Without any, X is not copied."""
        if not self._parts:
            return np.asarray(X, dtype=np.float64)
        feature_indices = self._get_feature_indices(X.shape[1])
        starts = np.searchsorted(feature_indices, np.arange(X.shape[1]))
        expanded = np.take(np.asarray(X, dtype=np.float64), feature_indices, 1)
        for j, category in self._parts.items():
            category.write_columns(X[:, j], expanded[:, starts[j] : starts[j] + category.width])
        return expanded

    def _impute_and_scale(self, expanded: np.ndarray, X: np.ndarray) -> np.ndarray:
        """Overwrite `expanded`, unless it shares memory with the caller's `X`."""
        is_shared = np.may_share_memory(expanded, X)
        out = np.empty(expanded.shape) if is_shared else np.ascontiguousarray(expanded)
        for rows in make_row_blocks(*expanded.shape):
            block = np.subtract(expanded[rows], self.offset_, out=out[rows])
            np.copyto(block, self._fill - self.offset_, where=np.isnan(block))
            block /= self.scale_
        out[:, self._never_seen] = 0.0
        return out


def _iter_residuals(X: np.ndarray, origin: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield row blocks of X - origin, with NaN set to 0, and their missing-value masks."""
    for rows in make_row_blocks(*X.shape):
        block = X[rows] - origin
        is_missing = np.isnan(block)
        if is_missing.any():
            block[is_missing] = 0.0
        yield block, is_missing


def _compute_mean(X: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """Return the column means. Summing X - origin avoids losing digits to a large offset."""
    totals, counts = np.zeros(X.shape[1]), np.full(X.shape[1], len(X))
    for block, is_missing in _iter_residuals(X, origin):
        totals += np.einsum("ij->j", block)
        if is_missing.any():
            counts -= is_missing.sum(axis=0)
    return origin + totals / np.maximum(counts, 1)


def _compute_std(X: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Return the population standard deviations after mean imputation."""
    squares = np.zeros(X.shape[1])
    for block, _ in _iter_residuals(X, mean):
        squares += np.einsum("ij,ij->j", block, block)
    return np.sqrt(squares / len(X))
