"""The `report:` section of a config, and the files of published values that it lists."""

import csv
import re
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from lssvm_bench.errors import UserError
from lssvm_bench.experiment.config.fields import ONE_OR_MANY
from lssvm_bench.metrics import METRICS
from lssvm_bench.paths import CONFIG_DIRECTORY

#: The quantities that a published value can have, in addition to the metrics.
PUBLISHED_MODEL_QUANTITIES = ("fit_seconds", "predict_seconds", "n_support", "reduction")
PUBLISHED_DATASET_QUANTITIES = ("n_classes", "n_features", "n_train", "n_test")


def _parse_pairs(value: Any, description: str) -> Any:
    """Convert one pair of names, or a list of pairs, to a list of pairs."""
    pairs = value if isinstance(value, list | tuple) else [value]
    if pairs and not any(isinstance(pair, list | tuple) for pair in pairs):
        pairs = [pairs]
    for pair in pairs:
        if not isinstance(pair, list | tuple) or len(pair) != 2 or pair[0] == pair[1]:
            raise ValueError(f"expected two different {description}, or a list of such pairs.")
    return pairs


def _check_table_name(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,39}", name):
        raise ValueError("a table name must have at most 40 lowercase letters, digits and hyphens.")
    return name


type _ModelPairs = Annotated[
    list[tuple[str, str]],
    Field(min_length=1),
    BeforeValidator(partial(_parse_pairs, description="models, such as [nlsptsvm, svm]")),
]
type _ParameterPairs = Annotated[
    list[tuple[str, str]],
    BeforeValidator(partial(_parse_pairs, description="parameters, such as [c1, gamma]")),
]


class ReportOptions(BaseModel):
    """Additions to the standard tables and figures of a report."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    #: CSV files of published values: paths relative to the config's directory, or bundled names.
    published: Annotated[list[str], ONE_OR_MANY] = []
    #: The label of the model that the others are tested against.
    control: str | None = None
    #: Named families of label pairs. Each has its own table and multiple-testing correction.
    comparisons: dict[Annotated[str, AfterValidator(_check_table_name)], _ModelPairs] = {}
    #: The tables that are listed first and printed in the terminal.
    tables: Annotated[list[str], ONE_OR_MANY] = []
    figures: Annotated[list[str], ONE_OR_MANY] = []
    #: Pairs of searched hyperparameters for which the score surface is plotted.
    surface: _ParameterPairs = []
    #: A note that is added to every table.
    note: str | None = None


class PublishedValue(BaseModel):
    """One row of a file of published values."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    dataset: str
    #: Empty for a property of the dataset.
    model: str = ""
    #: Fixed parameters that a model must have to match, such as `kernel=rbf n_axes=1`.
    params: str = Field("", pattern=r"^(\w+=\S+\s*)*$")
    quantity: str = "accuracy"
    #: In percent where the tables use percent. A string preserves the published precision.
    value: str = Field(pattern=r"^-?\d*\.?\d+$")
    std: str = Field("", pattern=r"^(\d*\.?\d+)?$")
    source: str
    protocol: str


def load_published(options: ReportOptions, base_dir: Path) -> list[dict[str, Any]]:
    """Return the validated rows of all files in `options.published`, as JSON values."""
    return [*_read_published(_find_published(name, base_dir)) for name in options.published]


def _find_published(name: str, base_dir: Path) -> Path:
    path = base_dir / Path(name).expanduser()
    bundled = {file.stem: file for file in sorted((CONFIG_DIRECTORY / "published").glob("*.csv"))}
    if path.is_file():
        return path
    if name in bundled:
        return bundled[name]
    raise UserError(
        f"{path} is not a file. Use a path relative to the config's directory, "
        f"or a bundled name: {', '.join(bundled)}."
    )


def _read_published(path: Path) -> list[dict[str, Any]]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            reader = csv.reader(file, skipinitialspace=True)
            lines = [(reader.line_num, [value.strip() for value in row]) for row in reader]
    except (OSError, UnicodeDecodeError, csv.Error) as error:
        raise UserError(f"{path}: cannot be read ({error}). Save it as CSV in UTF-8.") from error
    lines = [(line_number, values) for line_number, values in lines if any(values)]
    header = [name.lower() for name in lines[0][1]] if lines else []
    fields = PublishedValue.model_fields
    required = [name for name, field in fields.items() if field.is_required()]
    if not set(required) <= set(header) <= set(fields) or len(set(header)) < len(header):
        raise UserError(
            f"{path}: the header is {','.join(header)!r}. It needs {', '.join(required)}, may have "
            f"{', '.join(name for name in fields if name not in required)}, each once, "
            "with commas between them."
        )
    return [_parse_row(header, values, f"{path}:{number}") for number, values in lines[1:]]


def _parse_row(header: list[str], values: list[str], location: str) -> dict[str, Any]:
    if len(values) != len(header):
        raise UserError(
            f"{location}: {len(values)} values under {len(header)} columns. "
            "Put values that contain a comma in double quotes."
        )
    try:
        row = PublishedValue.model_validate(
            {name: value for name, value in zip(header, values, strict=True) if value}
        )
    except ValidationError as error:
        detail = error.errors()[0]
        column = detail["loc"][0]
        if detail["type"] == "missing":
            raise UserError(f"{location}: {column} is empty. Set it on every row.") from error
        example = "kernel=rbf n_axes=1" if column == "params" else "96.7"
        raise UserError(
            f"{location}: {column} is {detail['input']!r}. Expected a value such as {example}."
        ) from error
    allowed = (*METRICS, *PUBLISHED_MODEL_QUANTITIES) if row.model else PUBLISHED_DATASET_QUANTITIES
    if row.quantity not in allowed:
        raise UserError(
            f"{location}: a row {'with' if row.model else 'without'} a model cannot give "
            f"{row.quantity!r}. Set quantity to one of {', '.join(allowed)}."
        )
    return row.model_dump()
