"""Field types and validators for config values, including the ranges of a grid."""

import math
from collections.abc import Collection
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator

from lssvm_bench.errors import format_suggestion
from lssvm_bench.experiment.protocols.registry import PROTOCOLS


def _parse_size(value: Any) -> int | float:
    if type(value) is float and math.isfinite(value) and value > 1 and value.is_integer():
        return int(value)
    if (type(value) is int and value >= 1) or (type(value) is float and 0 < value <= 1):
        return value
    raise ValueError(f"{value!r} is neither a row count, such as 500, nor a fraction, such as 0.3.")


def _parse_sizes(value: Any) -> Any:
    if not isinstance(value, dict):
        return None if value is None else _parse_size(value)
    allowed = [name for name, protocol in PROTOCOLS.items() if protocol.accepts_sizes]
    for protocol in value.keys() - allowed:
        raise ValueError(f"{protocol} accepts no size. {format_suggestion(protocol, allowed)}")
    return {protocol: _parse_size(size) for protocol, size in value.items()}


def _reject_duplicates(values: list[Any]) -> list[Any]:
    for value in values:
        if values.count(value) > 1:
            raise ValueError(f"{value} is listed twice. Remove one.")
    return values


def format_value(value: object) -> str:
    """Format a config value for an error message."""
    return "empty" if value is None else f"{value!r:.60}"


def describe_invalid_choice(value: object, choices: Collection[str]) -> str:
    return f"cannot be {format_value(value)}. {format_suggestion(value, choices)}"


ONE_OR_MANY = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
NO_DUPLICATES = AfterValidator(_reject_duplicates)
#: YAML reads a key without content as None.
NONE_AS_EMPTY = BeforeValidator(lambda value: {} if value is None else value)

#: A row count or a fraction, for all protocols or by protocol name.
type SampleSize = Annotated[
    int | float | dict[str, int | float] | None, BeforeValidator(_parse_sizes)
]
type Encoding = Literal["onehot", "codes"]


MAX_VALUES = 2_000
#: Nine times NLSPTSVM's default grid with its four constants searched independently.
MAX_CANDIDATES = 1_000_000

_RANGE_BASES = {"log2": 2, "log10": 10, "linear": None}


def count_search_candidates(grid: dict[str, list[Any]]) -> int:
    """Return the number of candidates, or 0 if there is only one and no search is needed."""
    count = math.prod(map(len, grid.values()))
    return count if count > 1 else 0


class PerFeatureValues(list[Any]):
    """Grid values that are divided by the number of features of each dataset."""


def _expand_per_feature(entry: dict[str, Any]) -> list[Any]:
    if not isinstance(entry["per_feature"], bool):
        raise ValueError(f"per_feature must be true or false; got {entry['per_feature']!r}.")
    values = expand_values({key: value for key, value in entry.items() if key != "per_feature"})
    if not entry["per_feature"]:
        return values
    if not all(type(value) in (int, float) for value in values):
        raise ValueError("per_feature divides the values, so they must be numbers.")
    return PerFeatureValues(map(float, values))


def _expand_range(scale: str, bounds: Any) -> list[Any]:
    if scale not in _RANGE_BASES:
        raise ValueError(f"{scale} is not a range type. {format_suggestion(scale, _RANGE_BASES)}")
    is_numeric = isinstance(bounds, list) and all(type(bound) in (int, float) for bound in bounds)
    if not is_numeric or len(bounds) not in (2, 3) or not all(map(math.isfinite, bounds)):
        raise ValueError(f"expected {scale}: [start, stop, step], such as [-8, 2, 2].")
    start, stop, step = [*bounds, 1][:3]
    if step == 0 or (stop - start) / step < 0:
        raise ValueError(f"the range from {start} to {stop} with step {step} is empty.")
    # The tolerance keeps `stop` if the quotient rounds to just below an integer.
    n_steps = (stop - start) / step + 1e-9
    if n_steps >= MAX_VALUES:
        raise ValueError(f"it exceeds the limit of {MAX_VALUES:,} values. Increase the step.")
    points = [round(start + i * step, 12) for i in range(int(n_steps) + 1)]
    base = _RANGE_BASES[scale]
    if base is None:
        return points
    max_log10 = max(map(abs, points)) * math.log10(base)
    if max_log10 > 300:
        raise ValueError(f"{scale} takes exponents, such as [-8, 2, 2]; {bounds} is out of range.")
    # Integer powers remain integers, so they are valid for parameters such as n_centers.
    is_integer = max_log10 < 15 and all(isinstance(point, int) and point >= 0 for point in points)
    return [base**point if is_integer else float(base) ** point for point in points]


def expand_values(entry: Any) -> list[Any]:
    """Return the values of a grid entry; raise `ValueError` if it is invalid."""
    if isinstance(entry, dict):
        if "per_feature" in entry:
            return _expand_per_feature(entry)
        if entry.keys() == {"values"}:
            return expand_values(entry["values"])
        if len(entry) != 1:
            raise ValueError("expected a list of values, or a range such as {log2: [-8, 2, 2]}.")
        values = _expand_range(*next(iter(entry.items())))
    else:
        values = entry if isinstance(entry, list) else [entry]
    if not values:
        raise ValueError("the list is empty. Add values, or remove the parameter.")
    if len(values) > MAX_VALUES:
        raise ValueError(f"{len(values):,} values exceed the limit of {MAX_VALUES:,}.")
    seen = set()
    for text in map(repr, values):
        if text in seen:
            raise ValueError(f"{text} is listed twice. Remove one; write decimals as 0.5, not 0,5.")
        seen.add(text)
    return values
