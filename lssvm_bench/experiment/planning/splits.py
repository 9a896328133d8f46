"""The splits of one dataset under one protocol, validated before any training."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from lssvm_bench.data.dataset import Dataset
from lssvm_bench.experiment.config.datasets import DatasetEntry
from lssvm_bench.experiment.config.loading import Config
from lssvm_bench.experiment.evaluation.task import DataConfig
from lssvm_bench.experiment.protocols.base import SplitError, SplitRequest
from lssvm_bench.experiment.protocols.cross_validation import SINGLE_GROUP_MESSAGE
from lssvm_bench.experiment.protocols.registry import PROTOCOLS
from lssvm_bench.experiment.protocols.splitting import compute_split_digest
from lssvm_bench.splits import Split


@dataclass
class SplitPlan:
    """All repeats of one protocol on one dataset."""

    dataset: Dataset
    data_config: DataConfig
    repeats: int

    def __iter__(self) -> Iterator[tuple[int, int, Split]]:
        """Yield (repeat, fold, split)."""
        protocol, seed = self.data_config.protocol, self.data_config.seed
        for repeat in range(self.repeats):
            splits = protocol.iter_splits(self.dataset, self.data_config.split_config, seed, repeat)
            for fold, split in enumerate(splits):
                yield repeat, fold, split

    @property
    def n_folds(self) -> int:
        """The number of splits per repeat."""
        return self.data_config.split_config.n_splits

    @cached_property
    def task_folds(self) -> list[tuple[int, ...]]:
        """The fold indices of each task in one repeat."""
        return self.data_config.protocol.list_task_folds(self.data_config.split_config)

    @cached_property
    def n_tuning_splits(self) -> int:
        """The number of splits that a search scores, if the protocol has no inner folds."""
        protocol, seed = self.data_config.protocol, self.data_config.seed
        splits = protocol.iter_tuning_splits(self.dataset, self.data_config.split_config, seed, 0)
        return sum(1 for _ in splits)

    def __post_init__(self) -> None:
        # Without groups, all repeats have the same class counts, so the first is sufficient.
        splits = islice(self, self.n_folds if self.dataset.groups is None else None)
        y, n_classes, counts = self.dataset.y, len(self.dataset.classes), []
        config = self.data_config
        digest = hashlib.sha256(f"{config.dataset_digest} {config.seed} {self.repeats}".encode())
        for _, _, split in splits:
            counts.append([np.bincount(y[rows], minlength=n_classes) for rows in split])
            digest.update(compute_split_digest(*split).encode())
        #: Row counts of shape (n_splits, n_classes).
        self.train_counts, self.test_counts = np.swapaxes(counts, 0, 1)
        #: A hash of the dataset and its splits.
        self.digest = digest.hexdigest()[:32]

    @property
    def n_train(self) -> int:
        """The size of the largest training set of the first repeat."""
        return int(self.train_counts[: self.n_folds].sum(axis=1).max())

    @property
    def n_test(self) -> int:
        """The mean test set size of the first repeat, rounded down."""
        return int(self.test_counts[: self.n_folds].sum() // self.n_folds)


def _make_split_request(config: Config, entry: DatasetEntry, dataset: Dataset) -> SplitRequest:
    evaluation = config.evaluation
    return SplitRequest(
        dataset,
        protocols={name: PROTOCOLS[name] for name in config.protocols},
        n_folds=evaluation.folds,
        is_n_folds_explicit="folds" in evaluation.model_fields_set,
        sizes={
            (*path, key): getattr(section, key)
            for path, section in [(entry.config_path, entry), (("evaluation",), evaluation)]
            for key in ("train_size", "test_size")
        },
    )


def _check_class_counts(plan: SplitPlan) -> None:
    dataset = plan.dataset
    for train_counts, test_counts in zip(plan.train_counts, plan.test_counts, strict=True):
        if not test_counts.any():
            raise SplitError(SINGLE_GROUP_MESSAGE)
        if np.count_nonzero(train_counts) < 2:
            code = int(train_counts.argmin())
            hint = f"Train on more {'rows' if dataset.groups is None else 'groups of that class'}."
            if np.count_nonzero(dataset.y == code) < 2:
                hint = "That class needs at least 2 rows."
            raise SplitError(
                f"none of the {train_counts.sum():,} training rows is of class "
                f"{dataset.classes[code]!r}, so the training set has only one class. {hint}"
            )


def plan_splits(
    config: Config, entry: DatasetEntry, dataset: Dataset, protocol_name: str
) -> SplitPlan:
    """Return the protocol's splits of `dataset`; raise `UserError` if they are not possible."""
    protocol = PROTOCOLS[protocol_name]
    try:
        split_config = protocol.configure_splits(_make_split_request(config, entry, dataset))
        data_config = DataConfig(
            dataset_digest=dataset.digest,
            protocol=protocol,
            split_config=split_config,
            seed=config.seed,
            scale=config.scale,
            encoding=config.get_encoding(entry),
            label_noise=entry.label_noise,
            feature_noise=entry.feature_noise,
        )
        repeats = 1 if split_config.is_predefined else config.evaluation.repeats
        plan = SplitPlan(dataset, data_config, repeats)
        _check_class_counts(plan)
    except SplitError as error:
        path = error.config_path or entry.config_path
        raise config.source.make_error(path, f": in {entry.display_label}, {error}") from error
    return plan
