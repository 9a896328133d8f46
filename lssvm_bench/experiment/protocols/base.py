"""The base class of the evaluation protocols, and the types of its arguments."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from lssvm_bench.data.dataset import Dataset
from lssvm_bench.errors import UserError
from lssvm_bench.experiment.record import DatasetInfo, Record
from lssvm_bench.splits import Split

#: The keys and list indices that locate a value in a config, such as ("models", 1, "grid").
type ConfigPath = tuple[str | int, ...]


class SplitError(UserError):
    """A dataset cannot be split as configured. An empty `config_path` refers to its entry."""

    def __init__(self, message: str, config_path: ConfigPath = ()) -> None:
        super().__init__(message)
        self.config_path = config_path


@dataclass(frozen=True)
class SplitRequest:
    """The config options that apply to the splits of one dataset."""

    dataset: Dataset
    #: All protocols of the config, by name.
    protocols: Mapping[str, EvaluationProtocol]
    n_folds: int
    #: False if `n_folds` is the default, which is reduced for a small dataset.
    is_n_folds_explicit: bool
    #: `train_size` and `test_size` by config path. The dataset's precede those of `evaluation`.
    sizes: Mapping[ConfigPath, Any] = frozendict()

    def resolve_size(self, key: str, protocol: str, n_rows: int) -> tuple[int | None, ConfigPath]:
        """Return the row count that `key` sets and its config path, or (None, ()) if unset.

        A float size is a fraction of `n_rows`.
        """
        for path, size in self.sizes.items():
            size = size.get(protocol) if isinstance(size, dict) else size
            if path[-1] == key and size is not None:
                return size if isinstance(size, int) else max(1, round(size * n_rows)), path
        return None, ()


@dataclass(frozen=True)
class SplitConfig:
    """The parameters that, with a seed, determine a protocol's splits of one dataset."""

    #: Splits per repeat.
    n_splits: int
    #: Sample sizes, for a protocol that `accepts_sizes`.
    n_train: int = 0
    n_test: int = 0
    #: Whether the dataset defines the splits. They are evaluated once, regardless of `repeats`.
    is_predefined: bool = False


@dataclass(frozen=True)
class ProtocolUsage:
    """A run's results under one protocol, as input to the methods paragraph."""

    #: The `evaluation` section of the stored config.
    evaluation: Mapping[str, Any]
    #: The records with status "ok"; never empty.
    records: Sequence[Record]
    #: The datasets by label.
    datasets: Mapping[str, DatasetInfo]

    @property
    def is_tuned(self) -> bool:
        return any(record.grid for record in self.records)


@dataclass(frozen=True)
class EvaluationProtocol:
    """A procedure for evaluating a model. To add one, subclass it and list it in `registry.py`."""

    name: ClassVar[str]
    #: A lowercase clause that defines the score in table notes.
    summary: ClassVar[str]
    #: The noun for one of its splits.
    unit: ClassVar[str] = "fold"
    #: Whether test rows are also used for tuning or training.
    optimistic: ClassVar[bool] = False
    #: If tuning is optimistic, the protocol that scores the same splits without that bias.
    unbiased_counterpart: ClassVar[str | None] = None
    #: Whether `train_size` and `test_size` apply.
    accepts_sizes: ClassVar[bool] = False
    #: Whether a dataset with a predefined test set is scored on that set.
    uses_predefined_test_set: ClassVar[bool] = False
    #: Whether the test set can include training rows. The training set is then scored as well.
    scores_training_rows: ClassVar[bool] = False
    #: None tunes on inner folds of each training set. Otherwise one candidate is selected for all
    #: splits of a repeat, on `iter_tuning_splits`, and this noun phrase describes those splits.
    shared_tuning_data: ClassVar[str | None] = None

    @property
    def has_inner_folds(self) -> bool:
        return self.shared_tuning_data is None

    def configure_splits(self, request: SplitRequest) -> SplitConfig:
        """Validate `request` against its dataset; raise `SplitError` if it cannot be met."""
        raise NotImplementedError

    def make_split(
        self, dataset: Dataset, config: SplitConfig, seed: int, repeat: int, fold: int
    ) -> Split:
        """Return sorted training and test indices. No group may occur in both."""
        raise NotImplementedError

    def iter_splits(
        self, dataset: Dataset, config: SplitConfig, seed: int, repeat: int
    ) -> Iterable[Split]:
        """Return all splits of one repeat."""
        folds = range(config.n_splits)
        return (self.make_split(dataset, config, seed, repeat, fold) for fold in folds)

    def iter_tuning_splits(
        self, dataset: Dataset, config: SplitConfig, seed: int, repeat: int
    ) -> Iterable[Split]:
        """Return the splits on which candidates are scored if there are no inner folds."""
        return self.iter_splits(dataset, config, seed, repeat)

    def list_task_folds(self, config: SplitConfig) -> list[tuple[int, ...]]:
        """Return the fold indices of each task in one repeat."""
        folds = range(config.n_splits)
        return [(fold,) for fold in folds] if self.has_inner_folds else [tuple(folds)]

    def describe_method(self, usage: ProtocolUsage) -> str:
        """Complete the sentence "Models were ...", without the final period."""
        raise NotImplementedError
