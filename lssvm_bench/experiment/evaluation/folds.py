"""Preparation of one fold: split the rows, add noise, and encode the features.

For a given seed, a higher noise level extends the noise of a lower level.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from lssvm_bench.data.dataset import Dataset
from lssvm_bench.data.encoding import Encoder
from lssvm_bench.data.inference.duplicates import compute_row_codes
from lssvm_bench.experiment.evaluation.task import DataConfig
from lssvm_bench.experiment.protocols.splitting import (
    derive_seed,
    make_stratified_order,
    take_groups,
)
from lssvm_bench.splits import Split

#: A worker caches the most recent small folds of each dataset for the next model.
_MAX_CACHED_FOLDS = 32
_MAX_CACHED_FOLD_BYTES = 250_000


@dataclass(frozen=True)
class Fold:
    """Encoded training and test data. Tasks share it, so `X_*` and `y_*` are read-only."""

    repeat: int
    index: int
    train_rows: np.ndarray
    test_rows: np.ndarray
    encoder: Encoder
    X_train: np.ndarray
    X_test: np.ndarray
    #: Label noise applies to `y_train` only.
    y_train: np.ndarray
    y_test: np.ndarray
    train_groups: np.ndarray | None

    def __post_init__(self) -> None:
        for array in (self.X_train, self.X_test, self.y_train, self.y_test):
            array.flags.writeable = False

    @cached_property
    def trained_classes(self) -> np.ndarray:
        """The class codes that occur in `y_train`."""
        return np.flatnonzero(np.bincount(self.y_train))

    def to_model_labels(self, codes: np.ndarray) -> np.ndarray:
        """Map codes of `trained_classes` to the consecutive labels 0, 1, ... passed to `fit`."""
        return self.trained_classes.searchsorted(codes)


_row_code_cache: WeakKeyDictionary[Dataset, np.ndarray] = WeakKeyDictionary()
_fold_cache = WeakKeyDictionary[Dataset, dict[tuple[DataConfig, int, int], Fold]]()


def count_duplicate_test_rows(dataset: Dataset, fold: Fold) -> int:
    """Count the test rows whose features equal those of a training row."""
    if dataset not in _row_code_cache:
        _row_code_cache[dataset] = compute_row_codes(dataset.X)
    codes = _row_code_cache[dataset]
    is_in_training = np.zeros(len(codes), dtype=bool)
    is_in_training[codes[fold.train_rows]] = True
    return int(is_in_training[codes[fold.test_rows]].sum())


def add_label_noise(y: np.ndarray, fraction: float, n_classes: int, seed: int) -> np.ndarray:
    """Return `y` with `fraction` of each class reassigned to a random other class."""
    if not fraction:
        return y
    rows = make_stratified_order(y, seed)[: round(fraction * len(y))]
    noisy = y.copy()
    shifts = np.random.default_rng(derive_seed(seed)).integers(1, n_classes, len(rows))
    noisy[rows] = (y[rows] + shifts) % n_classes
    return noisy


def add_feature_noise(
    X_train: np.ndarray, X_test: np.ndarray, level: float, categorical: Iterable[int], seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Add Gaussian noise of `level` times each numeric feature's training standard deviation."""
    std = np.ma.masked_invalid(X_train).std(axis=0).filled(0.0)
    std[list(categorical)] = 0.0
    rng = np.random.default_rng(seed)
    X_train, X_test = (X + level * std * rng.standard_normal(X.shape) for X in (X_train, X_test))
    return X_train, X_test


def _take_rows(X: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return `X[rows]` for sorted `rows`, as a view if they are contiguous."""
    is_contiguous = len(rows) and rows[-1] - rows[0] + 1 == len(rows)
    return X[rows[0] : rows[-1] + 1] if is_contiguous else X[rows]


def make_fold(dataset: Dataset, config: DataConfig, split: Split, repeat: int, index: int) -> Fold:
    """Build the fold for `split`. The encoder is fitted on the training rows only."""
    train, test = split
    X_train, X_test = _take_rows(dataset.X, train), _take_rows(dataset.X, test)
    if config.feature_noise:
        seed = derive_seed(config.seed, "feature noise", repeat, index)
        X_train, X_test = add_feature_noise(
            X_train, X_test, config.feature_noise, dataset.categories, seed
        )
    encoder = Encoder(dataset.categories, scale=config.scale, encoding=config.encoding)
    seed = derive_seed(config.seed, "noise", repeat, index)
    return Fold(
        repeat=repeat,
        index=index,
        train_rows=train,
        test_rows=test,
        encoder=encoder,
        X_train=encoder.fit_transform(X_train),
        X_test=encoder.transform(X_test),
        y_train=add_label_noise(dataset.y[train], config.label_noise, len(dataset.classes), seed),
        y_test=dataset.y[test],
        train_groups=take_groups(dataset.groups, train),
    )


def get_outer_fold(dataset: Dataset, config: DataConfig, repeat: int, index: int) -> Fold:
    """Return an outer fold of the protocol, from the cache if possible."""
    key, cache = (config, repeat, index), _fold_cache.setdefault(dataset, {})
    if key in cache:
        return cache[key]
    split = config.protocol.make_split(dataset, config.split_config, config.seed, repeat, index)
    fold = make_fold(dataset, config, split, repeat, index)
    if fold.X_train.nbytes + fold.X_test.nbytes <= _MAX_CACHED_FOLD_BYTES:
        cache[key] = fold
        if len(cache) > _MAX_CACHED_FOLDS:
            del cache[next(iter(cache))]
    return fold
