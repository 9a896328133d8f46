"""A scikit-learn transformer from raw rows to a model's input matrix.

Saved models pickle `RowEncoder`: do not move it or rename its attributes.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from lssvm_bench.data.dataset import Dataset
from lssvm_bench.data.encoding import Encoder
from lssvm_bench.data.inference.features import read_numbers
from lssvm_bench.data.inference.levels import encode_known_levels
from lssvm_bench.data.raw_table import format_values, normalize_full_width
from lssvm_bench.data.readers.dataframes import read_frame
from lssvm_bench.data.spec import DatasetSpec
from lssvm_bench.errors import UserError


def to_raw_frame(dataset: Dataset) -> pd.DataFrame:
    """Return `dataset.X` as a DataFrame with category names instead of codes."""
    frame = pd.DataFrame(dataset.X)
    for j, values in dataset.categories.items():
        codes = np.nan_to_num(dataset.X[:, j], nan=-1).astype(np.intp)
        frame[j] = pd.Categorical.from_codes(codes, pd.Index(values))
    return frame.set_axis(list(dataset.feature_names), axis=1)


class RowEncoder(TransformerMixin, BaseEstimator):
    """Parse raw rows with the options of the data file, then impute, encode and scale them.

    A DataFrame may have the features in any order; other columns are ignored. An array must have
    shape (n_rows, n_features), with the features in order. Values are spelled as in the file, so
    categories are names, not codes. `Encoder` defines how missing and unseen values are handled.

    Parameters
    ----------
    feature_names : sequence of str
        The input features, in order.
    categories : mapping of int to sequence of str
        The categories of each categorical feature, by feature index.
    reading : mapping
        The `missing`, `decimal` and `match_case` options, as in `Dataset.read_options`.
    scale : {"standard", "minmax", "none"}, default="standard"
    encoding : {"onehot", "codes"}, default="onehot"

    Examples
    --------
    >>> from lssvm_bench.data.load import load_dataset
    >>> german = load_dataset(DatasetSpec(name="german"))
    >>> rows = to_raw_frame(german)
    >>> RowEncoder.from_dataset(german).fit(rows).transform(rows[:2]).shape
    (2, 59)
    """

    def __init__(
        self,
        feature_names: Sequence[str],
        categories: Mapping[int, Sequence[str]],
        reading: Mapping[str, Any],
        scale: str = "standard",
        encoding: str = "onehot",
    ) -> None:
        self.feature_names = feature_names
        self.categories = categories
        self.reading = reading
        self.scale = scale
        self.encoding = encoding

    @classmethod
    def from_dataset(
        cls, dataset: Dataset, scale: str = "standard", encoding: str = "onehot"
    ) -> Self:
        """Create an unfitted encoder for rows with the schema of `to_raw_frame(dataset)`."""
        return cls(dataset.feature_names, dataset.categories, dataset.read_options, scale, encoding)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the imputation, encoding and scaling on the raw rows `X`; `y` is ignored."""
        # An extra code represents every category that the data file does not contain.
        categories = {j: (*values, "") for j, values in self.categories.items()}
        self.encoder_ = Encoder(categories, self.scale, self.encoding).fit(self._parse_rows(X))
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Return float64 of shape (n_rows, n_encoded_columns); raise ValueError on invalid X."""
        check_is_fitted(self)
        return self.encoder_.transform(self._parse_rows(X))

    def _parse_rows(self, X: Any) -> np.ndarray:
        spec = DatasetSpec.model_validate({**self.reading, "path": "", "decimal": None})
        try:
            # The file's decimal mark is only a default, for cells that are valid with either mark.
            table = read_frame("X", self._select_features(X))
            table = replace(table, decimal=self.reading.get("decimal"))
            columns = [
                encode_known_levels(table, j, self.categories[j], spec)
                if j in self.categories
                else read_numbers(table, j, spec)
                for j in range(len(self.feature_names))
            ]
        except UserError as error:
            raise ValueError(str(error)) from None
        return np.column_stack(columns)

    def _select_features(self, X: Any) -> pd.DataFrame:
        """Return the feature columns of `X`, ordered and named as in `feature_names`."""
        names = list(self.feature_names)
        if not isinstance(X, pd.DataFrame):
            if np.ndim(X) != 2 or np.shape(X)[1] != len(names):
                raise ValueError(
                    f"X must have shape (n_rows, {len(names)}), with the features "
                    f"{format_values(names)}; got shape {np.shape(X)}."
                )
            return pd.DataFrame(X, columns=names)

        input_names = [normalize_full_width(str(name)).strip() for name in X.columns]
        if input_names == names:
            return X.set_axis(names, axis=1)
        indices_by_name = defaultdict(list)
        for j, name in enumerate(input_names):
            # The features of a file without a header are named "column 0", "column 1", ...
            for key in {name, name.casefold(), f"column {name}"}:
                indices_by_name[key].append(j)
        indices = []
        for name in names:
            matches = indices_by_name[name] or indices_by_name[name.casefold()]
            if len(matches) != 1:
                raise ValueError(
                    f"Column {name!r} is {'repeated in' if matches else 'missing from'} X. "
                    f"Expected columns: {format_values(names)}."
                )
            indices += matches
        if len(set(indices)) < len(names):
            raise ValueError("feature_names has duplicates. Pass X as an array, in feature order.")
        return X.iloc[:, indices].set_axis(names, axis=1)
