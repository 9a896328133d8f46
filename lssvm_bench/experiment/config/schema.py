"""The top-level keys of a config (see `docs/config.md`), and the errors for invalid values."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from lssvm_bench.errors import UserError, format_suggestion
from lssvm_bench.experiment.config.datasets import DatasetOptions
from lssvm_bench.experiment.config.fields import (
    NO_DUPLICATES,
    NONE_AS_EMPTY,
    ONE_OR_MANY,
    Encoding,
    SampleSize,
    describe_invalid_choice,
    format_value,
)
from lssvm_bench.experiment.config.models import ModelEntry
from lssvm_bench.experiment.config.report_options import ReportOptions
from lssvm_bench.experiment.config.source import ConfigSource
from lssvm_bench.experiment.protocols.base import ConfigPath
from lssvm_bench.metrics import METRICS

#: The expected type by pydantic error type.
_EXPECTED_TYPES = {
    "model_type": "a mapping",
    "dict_type": "a mapping",
    "list_type": "a list",
    "string_type": "a string",
    "int_parsing": "an integer",
    "int_type": "an integer",
    "int_from_float": "an integer",
    "float_parsing": "a number",
    "float_type": "a number",
}


def _check_metric(name: str) -> str:
    if name not in METRICS:
        hint = format_suggestion("roc_auc" if name.lower() == "auc" else name, METRICS)
        raise ValueError(f"{name} is not a metric. {hint}")
    return name


def _check_directory_name(name: str) -> str:
    if not name.strip(". ") or re.search(r"[/\\\x00-\x1f]", name) or len(name.encode()) > 200:
        raise ValueError(
            f"{name!r:.60} is not a valid directory name under results/. Use at most 200 bytes "
            "and no slashes; --out sets another output directory."
        )
    return name


class EvaluationOptions(BaseModel):
    """The `evaluation:` section."""

    model_config = ConfigDict(extra="forbid")

    protocol: Annotated[list[str], Field(min_length=1), ONE_OR_MANY, NO_DUPLICATES] = ["nested"]
    folds: int = Field(default=10, ge=2, le=10_000)
    inner_folds: int = Field(default=5, ge=2, le=10_000)
    repeats: int = Field(default=1, ge=1, le=100_000)
    train_size: SampleSize = None
    test_size: SampleSize = None


class ConfigSchema[DatasetT: DatasetOptions](BaseModel):
    """The top level of a config. `DatasetT` is the entry type before or after expansion."""

    model_config = ConfigDict(extra="forbid")

    name: Annotated[str, AfterValidator(_check_directory_name)]
    seed: int = Field(0, ge=0)
    datasets: Annotated[list[DatasetT], Field(min_length=1), ONE_OR_MANY]
    models: Annotated[list[ModelEntry], Field(min_length=1), ONE_OR_MANY]
    evaluation: Annotated[EvaluationOptions, NONE_AS_EMPTY] = EvaluationOptions()
    scale: Literal["standard", "minmax", "none"] = "standard"
    encoding: Encoding = "onehot"
    metrics: Annotated[
        list[Annotated[str, AfterValidator(_check_metric)]],
        Field(min_length=1),
        ONE_OR_MANY,
        NO_DUPLICATES,
    ] = ["accuracy"]
    timeout_seconds: float | None = Field(None, gt=0, le=10_000_000, allow_inf_nan=False)
    #: BLAS threads per task.
    threads: int = Field(1, ge=1, le=4096)
    report: Annotated[ReportOptions, NONE_AS_EMPTY] = ReportOptions()


def _iter_schemas(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _iter_schemas(argument)


def _get_allowed_keys(path: ConfigPath) -> dict[str, Any]:
    """Return the annotation of each key that the mapping at `path` accepts."""
    schemas: list[type[BaseModel]] = [ConfigSchema[DatasetOptions]]
    keys: dict[str, Any] = {}
    for part in (*path, ""):
        keys = {f.alias or k: f.annotation for s in schemas for k, f in s.model_fields.items()}
        if part in keys:
            schemas = list(_iter_schemas(keys[str(part)]))
    return keys


def _suggest_key_fix(path: ConfigPath, value: Any) -> str:
    key, allowed_keys = str(path[-1]), _get_allowed_keys(path[:-1])
    suggestion = format_suggestion(key, allowed_keys)
    has_close_match = suggestion.startswith("Did you mean")
    sections = [name for name in ConfigSchema.model_fields if key in _get_allowed_keys((name,))]
    if re.search(r":\S", key):
        return "Put a space after the colon."
    if key.isdigit() and key[0] == "0":
        return "Write numbers without commas."
    if key in ConfigSchema.model_fields:
        return "It belongs at the top level, without indentation."
    if sections and suggestion != f"Did you mean {key}s?":
        return f"It belongs under {' or '.join(sections)}."
    if value is None and not has_close_match:
        return "Inside { }, quote strings that contain a comma."
    if "params" in allowed_keys and not has_close_match:
        return "Put model parameters under params or grid."
    return suggestion


def convert_validation_error(error: ValidationError, source: ConfigSource) -> UserError:
    """Report the most likely root cause: a misspelled key also causes a "missing" error."""
    details = error.errors(include_url=False)
    # For `float | list[float]`, the list's own error is more specific than "not a float".
    details.sort(key=lambda d: d["type"] == "float_type" and isinstance(d["input"], list))
    detail = next((d for d in details if d["type"] == "extra_forbidden"), details[0])
    value = detail["input"]

    # `loc` also contains union members and list indices that do not exist in the config.
    path: ConfigPath = ()
    for part in detail["loc"]:
        if (*path, part) in source.lines:
            path = (*path, part)

    match detail["type"]:
        case "extra_forbidden":
            message = f"is not a known key. {_suggest_key_fix(path, value)}"
        case "missing":
            message = f"requires the key {detail['loc'][-1]}."
        case "literal_error":
            choices = re.findall(r"'([^']*)'", detail["ctx"]["expected"])
            message = describe_invalid_choice(value, choices)
        case "too_short" | "string_too_short":
            message = "is empty. Set a value."
        case "value_error":
            message = f": {detail['ctx']['error']}"
        case error_type if error_type in _EXPECTED_TYPES:
            message = f"should be {_EXPECTED_TYPES[error_type]}, but is {format_value(value)}."
        case _:
            constraint = re.sub(r"^\w+ (?=should)", "", detail["msg"])
            message = f"{constraint}, but is {format_value(value)}."
    return source.make_error(path, message)
