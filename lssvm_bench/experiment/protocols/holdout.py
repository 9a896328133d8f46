"""Protocols with one stratified training set per repeat. They differ in the test set."""

import numpy as np

from lssvm_bench.data.dataset import Dataset
from lssvm_bench.experiment.protocols.base import (
    ConfigPath,
    EvaluationProtocol,
    ProtocolUsage,
    SplitConfig,
    SplitError,
    SplitRequest,
)
from lssvm_bench.experiment.protocols.splitting import derive_seed, sample_split, take_groups
from lssvm_bench.formatting import format_count, format_range
from lssvm_bench.splits import Split

DEFAULT_TEST_FRACTION = 0.25


def _sample_train(dataset: Dataset, n_train: int, n_held_out: int, seed: int, repeat: int) -> Split:
    """Sample training rows and disjoint held-out rows, both outside a predefined test set."""
    rows = slice(len(dataset.y) - dataset.n_test)
    y, groups = dataset.y[rows], take_groups(dataset.groups, rows)
    return sample_split(y, groups, derive_seed(seed, "train", repeat), n_train, n_held_out)


def _sample_test(dataset: Dataset, start: int, n_test: int, seed: int, repeat: int) -> np.ndarray:
    """Sample test rows with indices from `start` on, independently of the training rows."""
    y, groups = dataset.y[start:], take_groups(dataset.groups, slice(start, None))
    return start + sample_split(y, groups, derive_seed(seed, "test", repeat), n_test, 0)[0]


def _describe_sizes(usage: ProtocolUsage) -> str:
    n_train = format_range(record.n_train for record in usage.records)
    n_test = format_range(record.n_test for record in usage.records)
    return f"trained on {n_train} rows and evaluated on {n_test}"


def _describe_repeats(usage: ProtocolUsage) -> str:
    return f"in {format_count(usage.evaluation['repeats'], 'stratified random split')}"


class Holdout(EvaluationProtocol):
    """Score on the dataset's predefined test set, or else on randomly held-out rows."""

    name = "holdout"
    summary = (
        "scored on a held-out test set, with any hyperparameter search confined to the training set"
    )
    unit = "split"
    accepts_sizes = True
    uses_predefined_test_set = True

    def _resolve_size(
        self, request: SplitRequest, key: str, n_available: int
    ) -> tuple[int | None, ConfigPath]:
        size, path = request.resolve_size(key, self.name, n_available)
        if size is not None and size > n_available:
            raise SplitError(f"{key} {size:,} exceeds the {n_available:,} available rows.", path)
        return size, path

    def _resolve_train_size(self, request: SplitRequest) -> tuple[int | None, ConfigPath]:
        dataset = request.dataset
        return self._resolve_size(request, "train_size", len(dataset.y) - dataset.n_test)

    def _resolve_test_size(self, request: SplitRequest) -> tuple[int | None, ConfigPath]:
        n_predefined, n_rows = request.dataset.n_test, len(request.dataset.y)
        _, path = request.resolve_size("test_size", self.name, n_rows)
        # evaluation.test_size applies only to datasets without a predefined test set.
        if n_predefined and path[:1] == ("evaluation",):
            return None, path
        return self._resolve_size(request, "test_size", n_predefined or n_rows)

    def configure_splits(self, request: SplitRequest) -> SplitConfig:
        n_predefined, n_rows = request.dataset.n_test, len(request.dataset.y)
        n_train, train_path = self._resolve_train_size(request)
        n_test, test_path = self._resolve_test_size(request)
        if n_train is None:
            default_n_test = max(1, round(DEFAULT_TEST_FRACTION * n_rows))
            n_train = n_rows - (n_predefined or n_test or default_n_test)
        if n_train == 0:
            raise SplitError("test_size leaves no training rows. Set train_size too.", test_path)
        if n_test is None:
            n_test = n_predefined or n_rows - n_train or n_rows
        if not (n_predefined or self.scores_training_rows) and n_train + n_test > n_rows:
            test_set = f"{n_test:,} test rows" if test_path else "a test set"
            raise SplitError(
                f"{n_train:,} training rows and {test_set} exceed the {n_rows:,} rows. Reduce "
                "train_size or test_size; only the overlap protocol tests on training rows.",
                test_path or train_path,
            )
        return SplitConfig(1, n_train, n_test)

    def make_split(
        self, dataset: Dataset, config: SplitConfig, seed: int, repeat: int, fold: int
    ) -> Split:
        if not dataset.n_test:
            return _sample_train(dataset, config.n_train, config.n_test, seed, repeat)
        train, _ = _sample_train(dataset, config.n_train, 0, seed, repeat)
        test_start = len(dataset.y) - dataset.n_test
        return train, _sample_test(dataset, test_start, config.n_test, seed, repeat)

    def describe_method(self, usage: ProtocolUsage) -> str:
        text, n_repeats = f"{_describe_sizes(usage)} held-out rows", usage.evaluation["repeats"]
        for record in usage.records:
            info = usage.datasets[record.dataset]
            if (record.n_train, record.n_test) != (info.rows - info.n_own_test, info.n_own_test):
                return f"{text}, {_describe_repeats(usage)}"
        return f"{text}, {n_repeats} times on the same split" if n_repeats > 1 else text


class Overlap(Holdout):
    """Train on the same rows as `Holdout`, and score on a sample of the whole dataset."""

    name = "overlap"
    summary = "scored on a sample of the whole dataset that includes training rows"
    optimistic = True
    uses_predefined_test_set = False
    scores_training_rows = True

    def _resolve_train_size(self, request: SplitRequest) -> tuple[int | None, ConfigPath]:
        n_train, path = super()._resolve_train_size(request)
        if n_train is None and Holdout.name in request.protocols:
            n_train = Holdout().configure_splits(request).n_train
        return n_train, path

    def _resolve_test_size(self, request: SplitRequest) -> tuple[int | None, ConfigPath]:
        return self._resolve_size(request, "test_size", len(request.dataset.y))

    def make_split(
        self, dataset: Dataset, config: SplitConfig, seed: int, repeat: int, fold: int
    ) -> Split:
        # Holding out the remainder reproduces the training set of a holdout that tests on it.
        n_held_out = 0 if dataset.n_test else len(dataset.y) - config.n_train
        train, _ = _sample_train(dataset, config.n_train, n_held_out, seed, repeat)
        return train, _sample_test(dataset, 0, config.n_test, seed, repeat)

    def describe_method(self, usage: ProtocolUsage) -> str:
        return (
            f"{_describe_sizes(usage)} rows of the whole dataset, {_describe_repeats(usage)}; "
            "the test set includes training rows, so the scores are optimistically biased"
        )
