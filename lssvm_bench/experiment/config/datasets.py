"""The entries under `datasets:`, and the expansion of patterns and noise sweeps."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from lssvm_bench.data.sources.catalog import check_dataset_name
from lssvm_bench.data.sources.patterns import expand_pattern
from lssvm_bench.data.spec import DatasetSpec
from lssvm_bench.errors import UserError
from lssvm_bench.experiment.config.fields import NO_DUPLICATES, Encoding, SampleSize
from lssvm_bench.experiment.config.source import ConfigSource
from lssvm_bench.experiment.protocols.base import ConfigPath

_NOISE_KEYS = ("label_noise", "feature_noise")
_SWEEP_SIZE = Field(min_length=1, max_length=100)

type _LabelNoise = Annotated[float, Field(ge=0, le=0.5)]
type _FeatureNoise = Annotated[float, Field(ge=0, le=10)]


class DatasetOptions(DatasetSpec):
    """An entry before expansion: a data source, and the experiment's options for it."""

    train_size: SampleSize = None
    test_size: SampleSize = None
    #: The fraction of training labels that are changed. Test labels are never changed.
    label_noise: _LabelNoise | Annotated[list[_LabelNoise], _SWEEP_SIZE, NO_DUPLICATES] = 0.0
    #: The standard deviation of Gaussian noise, relative to that of each numeric feature.
    feature_noise: _FeatureNoise | Annotated[list[_FeatureNoise], _SWEEP_SIZE, NO_DUPLICATES] = 0.0
    encoding: Encoding | None = None

    @model_validator(mode="after")
    def _check_single_sweep(self) -> Self:
        if isinstance(self.label_noise, list) and isinstance(self.feature_noise, list):
            raise ValueError(
                "label_noise and feature_noise are both lists. Use a separate entry and label "
                "for each sweep."
            )
        return self


class DatasetEntry(DatasetOptions):
    """An entry after expansion: a single data source with one level of each noise type."""

    label_noise: float = 0.0
    feature_noise: float = 0.0
    config_path: ConfigPath = Field((), exclude=True)
    #: For one level of a noise sweep: the label that all levels share, and the swept key.
    base: str | None = None
    swept: str | None = None

    @property
    def labels(self) -> list[str]:
        """The labels that select this entry in a model's `datasets:`."""
        return [self.display_label, *filter(None, [self.base])]


def _iter_sweep_overrides(options: DatasetOptions) -> Iterator[dict[str, Any]]:
    """Yield the field overrides of each noise level, or one empty dict if there is no sweep."""
    swept = next((key for key in _NOISE_KEYS if isinstance(getattr(options, key), list)), None)
    if swept is None:
        yield {}
        return
    base = options.display_label
    for level in getattr(options, swept):
        label = f"{base} ({100 * level:g}% {swept.replace('_', ' ')})"
        yield {swept: level, "label": label, "base": base, "swept": swept}


def expand_datasets(
    datasets: list[DatasetOptions], base_dir: Path, source: ConfigSource
) -> Iterator[DatasetEntry]:
    """Yield one entry per pattern match and noise level."""
    for index, options in enumerate(datasets):
        path = ("datasets", index)
        try:
            check_dataset_name(options)
            matches = expand_pattern(options, base_dir)
        except UserError as error:
            error_path = (*path, "generator") if options.generator else path
            raise source.make_error(error_path, f": {error}") from error
        for match in matches:
            for overrides in _iter_sweep_overrides(match):
                values = dict(match) | overrides | {"config_path": path}
                fields_set = match.model_fields_set | set(overrides)
                yield DatasetEntry.model_construct(fields_set, **values)
