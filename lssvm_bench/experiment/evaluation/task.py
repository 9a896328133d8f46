"""The unit of work that is scheduled, stored and resumed."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from lssvm_bench.experiment.protocols.base import EvaluationProtocol, SplitConfig
from lssvm_bench.experiment.protocols.splitting import derive_seed
from lssvm_bench.experiment.record import Record, Status
from lssvm_bench.search.candidates import build_estimator


@dataclass(frozen=True)
class DataConfig:
    """The settings that determine the training and test data of a fold, for any model."""

    dataset_digest: str
    protocol: EvaluationProtocol
    split_config: SplitConfig
    seed: int
    scale: str
    encoding: str
    label_noise: float = 0.0
    feature_noise: float = 0.0


@dataclass(frozen=True)
class SearchConfig:
    """The settings of a hyperparameter search."""

    #: Has at least two candidates.
    grid: dict[str, list[Any]]
    metric: str
    #: None if the protocol selects one candidate for all folds.
    inner_folds: int | None
    #: The size limit of the stratified subsample that is searched.
    max_rows: int | None
    #: Whether `gamma="scale"` and `class_weight="balanced"` have the same meaning as in `SVC`. They
    #: are then resolved on the outer training set, so that the inner folds share one linear system.
    resolves_data_dependent_params: bool


@dataclass(frozen=True)
class EstimatorConfig:
    """The settings to build and tune one model, independent of the model registry."""

    estimator: type
    #: The parameters that a built-in model name implies. `params`, from the config, overrides them.
    presets: dict[str, Any]
    params: dict[str, Any]
    search: SearchConfig | None
    threads: int = 1

    def build_first_candidate(self) -> Any:
        """Return an unfitted estimator with the first value of each searched parameter."""
        grid = self.search.grid if self.search else {}
        first_values = {name: values[0] for name, values in grid.items()}
        return build_estimator(self.estimator, self.presets | self.params | first_values)


@dataclass(frozen=True)
class Task:
    """One model on one fold, or on all folds of a repeat if the protocol has no inner folds.

    A task holds no data, so it is cheap to serialize. The tasks of a cell share their configs.
    """

    #: Display labels. They affect neither the result nor the cache key.
    dataset: str
    model: str
    data_config: DataConfig
    estimator_config: EstimatorConfig
    repeat: int
    folds: tuple[int, ...]
    #: Estimates of the peak memory, excluding the dataset, and of the time on one core.
    memory_bytes: int = 0
    estimated_seconds: float = 0.0
    #: Why the dataset is too large for the model. If set, nothing is trained.
    skip_reason: str | None = None

    @property
    def protocol(self) -> str:
        return self.data_config.protocol.name

    @property
    def cell(self) -> tuple[str, str, str]:
        return self.dataset, self.model, self.protocol

    @property
    def seed(self) -> int:
        """The seed of the global random generators, which a model may use."""
        return derive_seed(self.data_config.seed, "global", self.repeat, *self.folds)

    def make_failure_records(
        self, status: Status, error: str, machine: Mapping[str, Any] = frozendict()
    ) -> list[Record]:
        """Return one record without scores for each fold."""
        return [
            Record(*self.cell, self.repeat, fold, status, error, machine=dict(machine))
            for fold in self.folds
        ]
