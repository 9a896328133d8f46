"""Loading of a config, and the checks that span several of its sections."""

import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, Self

import yaml
from pydantic import Field, InstanceOf, ValidationError

from lssvm_bench.data.dataset import Dataset
from lssvm_bench.errors import UserError, format_suggestion
from lssvm_bench.experiment.config.datasets import DatasetEntry, DatasetOptions, expand_datasets
from lssvm_bench.experiment.config.fields import describe_invalid_choice
from lssvm_bench.experiment.config.models import ModelEntry, validate_model
from lssvm_bench.experiment.config.schema import ConfigSchema, convert_validation_error
from lssvm_bench.experiment.config.source import ConfigSource, read_dict, read_yaml
from lssvm_bench.experiment.protocols.base import ConfigPath
from lssvm_bench.experiment.protocols.holdout import Holdout
from lssvm_bench.experiment.protocols.registry import PROTOCOLS
from lssvm_bench.models.spec import ModelSpec
from lssvm_bench.paths import CONFIG_DIRECTORY

MAX_CHARACTERS = 1_000_000
#: The name of a dict config that sets none.
DEFAULT_NAME = "experiment"


class Config(ConfigSchema[DatasetEntry]):
    """A validated config, with dataset patterns and noise sweeps expanded."""

    text: str = Field(exclude=True)
    #: The directory against which relative paths are resolved.
    base_dir: Path = Field(exclude=True)
    source: ConfigSource = Field(exclude=True, repr=False)
    #: By label. External predictions have no spec.
    model_specs: dict[str, InstanceOf[ModelSpec]] = Field(exclude=True, repr=False)
    #: Shared by all plans of this config, so that each file is read once.
    dataset_cache: dict[str, InstanceOf[Dataset]] = Field(exclude=True, repr=False)

    @property
    def protocols(self) -> list[str]:
        return list(self.evaluation.protocol)

    @property
    def has_default_protocol(self) -> bool:
        return "protocol" not in self.evaluation.model_fields_set

    def copy_with_holdout(self) -> Self:
        """Return a copy with `protocol: holdout`, the default if every dataset has a test set."""
        evaluation = self.evaluation.model_copy(update={"protocol": [Holdout.name]})
        return self.model_copy(update={"evaluation": evaluation})

    def get_dataset_entry(self, label: str) -> DatasetEntry:
        return next(entry for entry in self.datasets if entry.display_label == label)

    def get_model_entry(self, label: str) -> ModelEntry:
        return next(entry for entry in self.models if entry.display_label == label)

    def get_encoding(self, entry: DatasetEntry) -> str:
        return entry.encoding or self.encoding

    def to_json_dict(self) -> dict[str, Any]:
        """Return all settings as JSON values, with defaults included and ranges expanded."""
        values = self.model_dump(mode="json", exclude={"datasets", "models"})
        values["datasets"] = [
            entry.model_dump(mode="json", exclude_none=True) | {"label": entry.display_label}
            for entry in self.datasets
        ]
        values["models"] = [entry.to_json_dict() for entry in self.models]
        return {key: values[key] for key in ConfigSchema.model_fields}

    def check_report_names(self, *, tables: Collection[str], figures: Collection[str]) -> None:
        """Raise `UserError` if `report:` lists a name that is not in `tables` or `figures`."""
        _check_choices(self.report.tables, tables, ("report", "tables"), self.source)
        _check_choices(self.report.figures, figures, ("report", "figures"), self.source)


def _check_choices(
    names: list[str], choices: Collection[str], path: ConfigPath, source: ConfigSource
) -> None:
    for index, name in enumerate(names):
        if name not in choices:
            name_path = source.find_existing_path((*path, index))
            raise source.make_error(name_path, describe_invalid_choice(name, choices))


def _check_labels(labels: Iterable[tuple[ConfigPath, str]], source: ConfigSource) -> None:
    seen: dict[str, ConfigPath] = {}
    for path, label in labels:
        if not label.strip() or re.search(r"[\x00-\x1f\x7f-\x9f]", label):
            raise source.make_error(path, f"has the label {label!r}. Use one non-empty line.")
        if seen.get(label) == path:
            raise source.make_error(
                path,
                f"matches several files with the label {label}. List them separately, each with "
                "a unique `label:`.",
            )
        if label in seen:
            raise source.make_error(
                path,
                f"has the label {label}, as does the entry {source.describe_location(seen[label])}."
                " Set a unique `label:`.",
            )
        seen[label] = path


def _check_label_references(config: Config) -> None:
    dataset_labels = [*entry.labels for entry in config.datasets]
    model_labels = [entry.display_label for entry in config.models]

    def check_reference(path: ConfigPath, label: str, kind: str, labels: list[str]) -> None:
        if label not in labels:
            message = f": no {kind} has the label {label}. {format_suggestion(label, labels)}"
            raise config.source.make_error(path, message)

    for i, model in enumerate(config.models):
        for j, label in enumerate(model.datasets or []):
            check_reference(("models", i, "datasets", j), label, "dataset", dataset_labels)
    if config.report.control is not None:
        check_reference(("report", "control"), config.report.control, "model", model_labels)
    for family, pairs in config.report.comparisons.items():
        for label in [*pair for pair in pairs]:
            check_reference(("report", "comparisons", family), label, "model", model_labels)


def _check_sizes_apply(config: Config) -> None:
    if any(PROTOCOLS[name].accepts_sizes for name in config.protocols):
        return
    datasets = ((entry.config_path, entry) for entry in config.datasets)
    for path, section in [(("evaluation",), config.evaluation), *datasets]:
        for key in ("train_size", "test_size"):
            if getattr(section, key) is not None:
                raise config.source.make_error(
                    (*path, key),
                    "has no effect on cross-validation. Set `evaluation: {protocol: holdout}`, "
                    "or remove it.",
                )


def _check_surfaces(config: Config) -> None:
    if not config.report.surface:
        return
    grids = [
        config.get_model_entry(label).resolve_grid(spec, n_features=1)
        for label, spec in config.model_specs.items()
    ]
    searched = [[name for name, values in grid.items() if len(values) > 1] for grid in grids]
    for pair in config.report.surface:
        if not any(set(pair) <= set(names) for names in searched):
            choices = "; ".join(dict.fromkeys(", ".join(names) for names in searched if names))
            raise config.source.make_error(
                ("report", "surface"),
                f": no model searches both {' and '.join(pair)}. "
                f"Searched hyperparameters: {choices or 'none'}.",
            )


def _build_config(
    values: dict[str, Any], source: ConfigSource, text: str, base_dir: Path
) -> Config:
    try:
        parsed = ConfigSchema[DatasetOptions].model_validate(values)
    except ValidationError as error:
        raise convert_validation_error(error, source) from error
    _check_choices(parsed.evaluation.protocol, PROTOCOLS, ("evaluation", "protocol"), source)
    datasets = list(expand_datasets(parsed.datasets, base_dir, source))
    fields: dict[str, Any] = dict(parsed, datasets=datasets, model_specs={}, dataset_cache={})
    config = Config.model_construct(**fields, text=text, base_dir=base_dir, source=source)
    if config.has_default_protocol and all(d.test_path or d.test_rows for d in datasets):
        config = config.copy_with_holdout()
    models = {("models", index): entry for index, entry in enumerate(config.models)}
    _check_labels(((entry.config_path, entry.display_label) for entry in datasets), source)
    _check_labels(((path, entry.display_label) for path, entry in models.items()), source)
    _check_label_references(config)
    _check_sizes_apply(config)
    config.model_specs = {
        entry.display_label: validate_model(entry, path, source, base_dir, config.metrics)
        for path, entry in models.items()
        if entry.predictions is None
    }
    _check_surfaces(config)
    return config


def parse_config(text: str, *, file: Path | None, base_dir: Path) -> Config:
    """Parse and validate YAML text. `file` appears in errors, and its stem is the default name."""
    values, source = read_yaml(text, None if file is None else str(file))
    if not isinstance(values, dict):
        raise source.make_error(
            (),
            "should have the keys `datasets:` and `models:`. `lssvm-bench init` writes a template.",
        )
    if file is not None:
        values.setdefault("name", file.stem)
    return _build_config(values, source, text, base_dir)


def list_bundled_configs() -> dict[str, Path]:
    """Return the paths of the bundled configs by name."""
    return {path.stem: path for path in sorted(CONFIG_DIRECTORY.glob("*.yaml"))}


def _find_config_file(path_or_name: str | Path) -> Path:
    path, bundled = Path(path_or_name), list_bundled_configs()
    if path.exists() and not path.is_dir():
        return path
    if str(path) in bundled:
        return bundled[str(path)]
    siblings = [str(file) for file in sorted(path.parent.glob("*.y*ml"))]
    raise UserError(
        f"{path} is neither a config file nor a bundled config. "
        + format_suggestion(path, [*siblings, *bundled])
    )


def load_config(config: str | Path | Mapping[str, Any], base_dir: Path | None = None) -> Config:
    """Load and validate a YAML file, a bundled config by name, or a dict with the same keys.

    Relative paths in a dict are resolved against `base_dir`, by default the working directory.
    """
    if isinstance(config, Mapping):
        values, source = read_dict({"name": DEFAULT_NAME, **config})
        loaded = _build_config(values, source, "", base_dir or Path.cwd())
        loaded.text = yaml.safe_dump(loaded.to_json_dict(), sort_keys=False, allow_unicode=True)
        return loaded
    path = _find_config_file(config)
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_CHARACTERS + 1)
    except UnicodeDecodeError as error:
        raise UserError(f"{path}: is not UTF-8 text. Save the config as UTF-8.") from error
    except OSError as error:
        raise UserError(f"{path}: cannot be read: {error.strerror}.") from error
    if len(text) > MAX_CHARACTERS:
        raise UserError(
            f"{path}: exceeds the limit of {MAX_CHARACTERS:,} characters for a config. "
            "To compare models on a data file, use `lssvm-bench compare`."
        )
    return parse_config(text, file=path, base_dir=path.absolute().parent)
