"""The entries under `models:`, and their validation against the estimator class."""

import inspect
import math
import re
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ModelWrapValidatorHandler,
    PlainValidator,
    field_validator,
    model_validator,
)
from sklearn.base import BaseEstimator, clone, is_classifier

from lssvm_bench.errors import UserError, format_suggestion
from lssvm_bench.experiment.config.datasets import DatasetEntry
from lssvm_bench.experiment.config.fields import (
    MAX_CANDIDATES,
    NONE_AS_EMPTY,
    ONE_OR_MANY,
    PerFeatureValues,
    count_search_candidates,
    expand_values,
)
from lssvm_bench.experiment.config.source import ConfigSource
from lssvm_bench.experiment.protocols.base import ConfigPath
from lssvm_bench.experiment.record import to_json_value
from lssvm_bench.experiment.user_code import (
    check_constructor_annotations,
    is_classifier_class,
    load_classifier,
    load_object,
)
from lssvm_bench.metrics import METRICS
from lssvm_bench.models.registry import MODELS, get_model_spec
from lssvm_bench.models.spec import ModelSpec
from lssvm_bench.sklearn_compat import get_parameter_constraints, validate_parameter_constraints

#: The parameters of built-in models that accept a function.
_CALLABLE_PARAMETERS = ("membership", "kernel")


def _get_non_default_params(estimator: Any) -> dict[str, Any]:
    """Return unfitted copies of the parameters that differ from the constructor's defaults."""
    arguments = inspect.signature(type(estimator)).parameters
    params = {
        name: value
        for name, value in clone(estimator).get_params(deep=False).items()
        if name not in arguments or repr(value) != repr(arguments[name].default)
    }
    if isinstance(params.get("class_weight"), dict):
        params["class_weight"] = to_json_value(params["class_weight"])
    return params


def _convert_estimator_entry(entry: dict[str, Any]) -> tuple[dict[str, Any], type]:
    """Replace a class or instance under `model` by its import path; also return the class."""
    model = entry["model"]
    cls = model if isinstance(model, type) else type(model)
    try:
        check_constructor_annotations(cls)
    except UserError as error:
        raise ValueError(str(error)) from error
    entry = entry | {"model": to_json_value(cls)}
    if is_classifier_class(model):
        return entry, cls
    if not (isinstance(model, BaseEstimator) and is_classifier(model)):
        raise ValueError(f"{model!r:.60} is neither a model name nor a scikit-learn classifier.")
    grid, params = entry.get("grid") or {}, entry.get("params") or {}
    fixed = {k: value for k, value in _get_non_default_params(model).items() if k not in grid}
    return entry | {"params": fixed | params if isinstance(params, dict) else params}, cls


class ModelEntry(BaseModel):
    """A model with its fixed parameters and grid, or a file of external predictions."""

    model_config = ConfigDict(extra="forbid")

    #: A built-in name or an import path. A dict config can also hold a class or an instance.
    model: str
    label: str | None = Field(None, min_length=1)
    params: Annotated[dict[str, Any], NONE_AS_EMPTY] = {}
    #: None selects the model's default grid; an empty grid disables the search.
    grid: dict[str, Annotated[list[Any], PlainValidator(expand_values)]] | None = None
    #: The size limit of the stratified subsample that is searched; None is the model's default.
    search_rows: int | None = Field(None, ge=10)
    series: str | None = None
    #: The labels of the datasets to run on; None selects all.
    datasets: Annotated[list[str] | None, ONE_OR_MANY] = Field(None, min_length=1)
    #: A path relative to the config's directory. `model` is then set to its stem.
    predictions: str | None = Field(None, min_length=1)

    #: The estimator class, if the config held a class or an instance.
    _class: type | None = None

    @model_validator(mode="wrap")
    @classmethod
    def _normalize_entry(cls, value: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        if isinstance(value, str | type) or hasattr(value, "fit"):
            value = {"model": value}
        if not isinstance(value, dict):
            return validate(value)
        if len(value) == 1 and "model" not in value:
            ((key, content),) = value.items()
            if key not in cls.model_fields and not isinstance(content, str):
                raise ValueError(f"expected {{model: {key}, params: {{...}}, grid: {{...}}}}.")
        estimator_class = None
        if value.get("predictions") is not None:
            for key in sorted(value.keys() & {"model", "params", "grid", "search_rows"}):
                raise ValueError(f"predictions cannot be combined with {key}. Remove {key}.")
            value = value | {"model": PurePath(str(value["predictions"])).stem}
        elif isinstance(value.get("model"), type) or hasattr(value.get("model"), "fit"):
            value, estimator_class = _convert_estimator_entry(value)
        entry = validate(value)
        entry._class = estimator_class
        return entry

    @field_validator("grid", mode="before")
    @classmethod
    def _reject_null_grid(cls, value: Any) -> Any:
        if value is None:
            raise ValueError(
                "the value is missing. Set `grid: {}` to disable the search, or remove the key "
                "to use the default grid."
            )
        return value

    @property
    def display_label(self) -> str:
        return self.label or (self._class.__name__ if self._class else self.model)

    def applies_to(self, dataset: DatasetEntry) -> bool:
        return self.datasets is None or any(label in self.datasets for label in dataset.labels)

    def to_json_dict(self) -> dict[str, Any]:
        entry = to_json_value(dict(self)) | {"label": self.display_label}
        if self.predictions is None:
            del entry["predictions"]
        for name, values in (self.grid or {}).items():
            if isinstance(values, PerFeatureValues):
                entry.setdefault("per_feature", []).append(name)
        return entry

    def load_spec(self, base_dir: Path) -> ModelSpec:
        """Return the model's spec, importing a user-defined class relative to `base_dir`."""
        if self._class is not None:
            return get_model_spec(self._class)
        if self.model in MODELS:
            return MODELS[self.model]
        if not re.search("[.:]", self.model):
            raise UserError(f"{self.model} is not a model. {format_suggestion(self.model, MODELS)}")
        return get_model_spec(load_classifier(self.model, base_dir))

    def resolve_grid(self, spec: ModelSpec, n_features: int) -> dict[str, list[Any]]:
        """Return the grid to search on a dataset with `n_features` features."""
        if self.grid is None:
            return spec.get_default_grid(self.params, n_features)
        return {
            k: [v / n_features for v in values] if isinstance(values, PerFeatureValues) else values
            for k, values in self.grid.items()
        }

    def iter_param_values(self) -> Iterator[tuple[ConfigPath, str, Any]]:
        """Yield (path within the entry, parameter name, value) for fixed and searched values."""
        for name, value in self.params.items():
            yield ("params", name), name, value
        for name, values in (self.grid or {}).items():
            for index, value in enumerate(values):
                yield ("grid", name, index), name, value

    def list_param_variants(self) -> list[dict[str, Any]]:
        """Return the first candidate, followed by those that differ from it in one parameter."""
        grid = self.grid or {}
        first = self.params | {name: values[0] for name, values in grid.items()}
        return [first, *(first | {k: value} for k, values in grid.items() for value in values[1:])]


def _check_parameter_names(
    entry: ModelEntry, spec: ModelSpec, path: ConfigPath, source: ConfigSource
) -> None:
    allowed = spec.parameter_names
    if allowed is not None and "steps" in entry.params:  # Pipeline steps prefix their parameters.
        allowed |= {step[0] for step in entry.params["steps"] or () if isinstance(step, tuple)}
    for (section, *_), name, _ in entry.iter_param_values():
        name_path = (*path, section, name)
        if allowed is not None and name.partition("__")[0] not in allowed:
            hint = format_suggestion(name, sorted(allowed))
            if ":" in name:
                hint = "Put a space after the colon."
            raise source.make_error(name_path, f"is not a parameter of {entry.model}. {hint}")
        if section == "grid" and name in entry.params:
            location = source.describe_location((*path, "params", name))
            raise source.make_error(name_path, f"is also set under params, {location}. Remove one.")


def _describe_invalid_value(estimator: Any, name: str, value: Any) -> str | None:
    """Return why `value` is invalid for the parameter `name`, or None if it is valid."""
    if name == "kernel" and value == "precomputed":
        return "cannot be precomputed: datasets contain features. Use a kernel name or a function."
    if name == "class_weight" and isinstance(value, dict):
        for label, weight in value.items():
            if type(weight) not in (int, float) or not 0 < weight < math.inf:
                return f"has the weight {weight!r} for class {label}. Use a finite number above 0."
    constraints = get_parameter_constraints(estimator)
    try:
        validate_parameter_constraints(constraints, {name: value}, caller_name="model")
    except (ValueError, TypeError) as error:
        message = re.sub(r"^The '.*?' parameter of model ", "", str(error))
        if isinstance(value, list):
            return f"{message} Put values to search under grid."
        choices = re.findall(r"'(\w+)'", message.partition(" Got ")[0])
        hint = format_suggestion(value, choices) if isinstance(value, str) else ""
        return f"{message} {hint}" if hint.startswith("Did you mean") else message
    return None


def _import_callable_params(
    entry: ModelEntry, path: ConfigPath, source: ConfigSource, base_dir: Path
) -> None:
    """Replace each import path of a function in `entry` by the function."""
    for value_path, name, value in list(entry.iter_param_values()):
        if name in _CALLABLE_PARAMETERS and isinstance(value, str) and re.search("[.:]", value):
            try:
                function = load_object(value, base_dir)
            except UserError as error:
                raise source.make_error((*path, *value_path), f": {error}") from error
            if entry.grid and value_path[0] == "grid":
                entry.grid[name][int(value_path[2])] = function
            else:
                entry.params[name] = function


def validate_model(
    entry: ModelEntry, path: ConfigPath, source: ConfigSource, base_dir: Path, metrics: list[str]
) -> ModelSpec:
    """Check `entry` against its estimator and return the spec; raise `UserError` if invalid."""
    model_path = source.find_existing_path((*path, "model"))
    try:
        spec = entry.load_spec(base_dir)
    except (UserError, OSError) as error:
        raise source.make_error(model_path, f": {error}") from error

    _check_parameter_names(entry, spec, path, source)
    if spec.is_builtin:
        _import_callable_params(entry, path, source, base_dir)
    if (count := count_search_candidates(entry.grid or {})) > MAX_CANDIDATES:
        raise source.make_error(
            (*path, "grid"),
            f"has {count:,} candidates; the limit is {MAX_CANDIDATES:,}. Use larger steps.",
        )
    try:
        estimator = spec.build_estimator(entry.list_param_variants()[0])
        estimator.get_params()
    except Exception as error:
        raise source.make_error(path, f": {entry.model} cannot be built: {error}") from error
    for value_path, name, value in entry.iter_param_values():
        if message := _describe_invalid_value(estimator, name, value):
            raise source.make_error((*path, *value_path), message)
    has_decisions = hasattr(estimator, "decision_function") or hasattr(estimator, "predict_proba")
    for metric in metrics:
        if METRICS[metric].from_confusion is None and not has_decisions:
            raise source.make_error(
                model_path,
                f": {metric} needs decision_function or predict_proba, and {entry.model} has "
                "neither. Implement one, or remove the metric.",
            )
    return spec
