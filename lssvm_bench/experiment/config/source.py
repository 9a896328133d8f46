"""Conversion of YAML text or a Python dict to plain values, with the location of each value.

PyYAML's implicit typing is not used: it reads `1e-3` as a string, the class label `no` as a
boolean and the name `010` as the integer 8.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

import numpy as np
import yaml

from lssvm_bench.errors import UserError
from lssvm_bench.experiment.protocols.base import ConfigPath

#: Limits after alias expansion. A large config has a few thousand values and a depth of 6.
MAX_VALUES = 200_000
MAX_DEPTH = 40

#: Keys whose values are names, which remain strings.
_NAME_KEYS = frozenset(
    {"name", "label", "series", "model", "models", "datasets", "path", "test_path", "sheet"}
    | {"variable", "control", "note", "published", "predictions", "surface"}
)
#: Keys whose values occur in a data file, so even `null` remains a string.
_DATA_VALUE_KEYS = frozenset({"positive", "missing"})
#: Keys whose values are column indices or names: `-1` is an index, `01` and `true` are names.
_COLUMN_KEYS = frozenset({"target", "drop", "keep", "categorical", "groups", "fold_column"})
#: Keys whose values are estimator parameters, which the schema does not convert.
_PARAMETER_KEYS = frozenset({"params", "grid"})

_LITERALS = {"true": True, "false": False, "null": None, "~": None, "": None}
_PARAMETER_LITERALS = {"yes": True, "on": True, "no": False, "off": False}
_INTEGER = re.compile(r"[-+]?\d{1,100}(_\d{3}){0,30}")
_SCIENTIFIC_INTEGER = re.compile(r"[1-9]\d{0,2}[eE]\+?([1-9]|1[0-2])")
_FLOAT = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|\.(inf|Inf|INF))")
#: A no-break space where YAML requires a space silently changes the structure.
_NO_BREAK_SPACE = re.compile(r"^[ -]*(\w+:? ?)?(?<![^\s:-])\xa0", re.MULTILINE)
_TAG_PREFIX = "tag:yaml.org,2002:"
_UNTAGGED = "untagged"
_ALLOWED_TAGS = frozenset({_UNTAGGED, "str", "int", "float", "seq", "map"})


@dataclass(frozen=True)
class ConfigSource:
    """The line number of each config value. `file` is None for a generated config or a dict."""

    file: str | None
    lines: dict[ConfigPath, int] = field(default_factory=dict)
    #: False for a dict, whose errors name the config path but no file or line.
    is_text: bool = True

    def find_existing_path(self, path: ConfigPath) -> ConfigPath:
        """Return the longest prefix of `path` that exists in the config."""
        while path and path not in self.lines:
            path = path[:-1]
        return path

    def get_line(self, path: ConfigPath) -> int:
        return self.lines.get(self.find_existing_path(path), 1)

    def describe_location(self, path: ConfigPath) -> str:
        """Return `on line 7`, or `at models[1]` for a dict."""
        return f"on line {self.get_line(path)}" if self.is_text else f"at {_format_path(path)}"

    def make_error(self, path: ConfigPath, message: str) -> UserError:
        """Return an error of the form `file:line: models[1].grid.gama <message>`.

        `message` either continues a sentence whose subject is the path, or starts with a colon.
        """
        has_colon = message.startswith(":")
        if self.file is None and self.is_text:
            return UserError(message[1:].strip() if has_colon else f"{path[-1]} {message}")
        location = f"{self.file}:{self.get_line(path)}: " if self.is_text else ""
        return UserError(f"{location}{_format_path(path)}{'' if has_colon else ' '}{message}")


def _format_path(path: ConfigPath) -> str:
    text = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)
    return text.removeprefix(".") or "the config"


def _is_parameter_value(path: ConfigPath) -> bool:
    """Return whether `path` is a fixed or searched value that the estimator gets unconverted."""
    match path[2:]:
        case _ if "class_weight" in path:
            return False
        case ("params", _, *_) | ("grid", _, int(), *_):
            return True
    return False


def read_dict(config: Mapping[str, Any]) -> tuple[dict[str, Any], ConfigSource]:
    """Copy `config` to the types that YAML yields. DataFrames and estimators are not copied."""
    source = ConfigSource(None, is_text=False)

    def convert_value(value: Any, path: ConfigPath) -> Any:
        source.lines[path] = 0
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, PurePath):
            return str(value)
        if _is_parameter_value(path):
            return value
        if isinstance(value, Mapping):
            return {str(key): convert_value(item, (*path, str(key))) for key, item in value.items()}
        if isinstance(value, list | tuple | range | np.ndarray):
            return [convert_value(item, (*path, i)) for i, item in enumerate(value)]
        return value

    return convert_value(config, ()), source


class _UntypedLoader(yaml.BaseLoader):
    """Resolves no implicit tags, so that an explicit `!!str` is distinguishable."""

    def resolve(self, kind: type, value: Any, implicit: Any) -> str:
        return _UNTAGGED


def _parse_scalar(text: str, path: ConfigPath) -> Any:
    """Convert an unquoted scalar, by rules that depend on its key."""
    keys = [part for part in path if isinstance(part, str)]
    if _PARAMETER_KEYS.intersection(keys):
        if text == "None" or text.lower() in _PARAMETER_LITERALS:
            return _PARAMETER_LITERALS.get(text.lower())
    elif keys and keys[-1] in _DATA_VALUE_KEYS and text:
        return text
    elif keys and text not in ("", "~", "null"):
        if keys[-1] in _NAME_KEYS:
            return text
        if keys[-1] in _COLUMN_KEYS:
            return int(text) if re.fullmatch(r"0|-?[1-9]\d{0,9}", text) else text
    if text.lower() in _LITERALS:
        return _LITERALS[text.lower()]
    if _INTEGER.fullmatch(text):
        return int(text)
    if _SCIENTIFIC_INTEGER.fullmatch(text):  # 1e3 must be valid for integer parameters.
        return int(float(text))
    if len(text) < 100 and _FLOAT.fullmatch(text):
        return float(text.lower().replace(".inf", "inf"))
    return text


class _NodeReader:
    """Converts YAML nodes to values, and records their line numbers in `source`."""

    def __init__(self, source: ConfigSource) -> None:
        self.source = source
        self.n_values = 0

    def read_value(self, node: yaml.Node, path: ConfigPath, depth: int = 0) -> Any:
        self.source.lines.setdefault(path, node.start_mark.line + 1)
        self._count_value(path, depth)
        if node.tag.removeprefix(_TAG_PREFIX) not in _ALLOWED_TAGS:
            raise self.source.make_error(path, f"has the unsupported tag {node.tag}. Remove it.")
        if isinstance(node, yaml.SequenceNode):
            items = enumerate(node.value)
            return [self.read_value(item, (*path, i), depth + 1) for i, item in items]
        if isinstance(node, yaml.MappingNode):
            mapping = {}
            for name, (key, item) in self._collect_entries(node, path, depth).items():
                self.source.lines[*path, name] = key.start_mark.line + 1
                mapping[name] = self.read_value(item, (*path, name), depth + 1)
            return mapping
        assert isinstance(node, yaml.ScalarNode)
        is_string = node.style or node.tag == _TAG_PREFIX + "str"
        return node.value if is_string else _parse_scalar(node.value, path)

    def _collect_entries(
        self, node: yaml.Node, path: ConfigPath, depth: int
    ) -> dict[str, tuple[yaml.Node, yaml.Node]]:
        """Return a mapping's key and value nodes by key, including those merged with `<<`."""
        if not isinstance(node, yaml.MappingNode):
            raise self.source.make_error(path, "merges a value with << that is not a mapping.")
        entries: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        for key, item in node.value:
            self._count_value(path, depth)
            if not isinstance(key, yaml.ScalarNode):
                raise self.source.make_error(path, "has a list or a mapping as a key.")
            if key.value in entries:
                first, second = (k.start_mark.line + 1 for k in (entries[key.value][0], key))
                self.source.lines[*path, key.value] = second
                raise self.source.make_error(
                    (*path, key.value),
                    f"is set twice, on line {first} and line {second}. Remove one.",
                )
            entries[key.value] = key, item
        if "<<" in entries:
            _, merged = entries.pop("<<")
            for other in merged.value if isinstance(merged, yaml.SequenceNode) else [merged]:
                self._count_value(path, depth)
                entries = self._collect_entries(other, path, depth + 1) | entries
        return entries

    def _count_value(self, path: ConfigPath, depth: int) -> None:
        self.n_values += 1
        if self.n_values > MAX_VALUES:
            raise self.source.make_error(
                path[:2], f"exceeds the limit of {MAX_VALUES:,} values. Use fewer aliases."
            )
        if depth > MAX_DEPTH:
            raise self.source.make_error(
                path[:2],
                f"exceeds the nesting limit of {MAX_DEPTH} levels. Check for a recursive alias.",
            )


def _make_syntax_error(error: yaml.MarkedYAMLError, text: str, file: str | None) -> UserError:
    mark = error.problem_mark or error.context_mark
    assert mark is not None
    line = "".join(text.splitlines()[mark.line : mark.line + 1])
    problem = f"{error.context}, {error.problem}" if error.context else error.problem
    if error.context_mark and error.context_mark.line != mark.line:
        problem = f"{error.context} from line {error.context_mark.line + 1}, {error.problem}"
    if "\t" in line:
        hint = "Use spaces, not tabs."
    elif line.startswith("```"):
        hint = "Remove the Markdown code fences."
    elif "escape" in str(error.problem):
        hint = "Put a path with backslashes in single quotes."
    else:
        hint = "Check the indentation and brackets, and quote strings that contain ':' or '#'."
    return UserError(f"{file}:{mark.line + 1}: invalid YAML: {problem}. {hint}")


def read_yaml(text: str, file: str | None) -> tuple[Any, ConfigSource]:
    """Parse `text` to values and their line numbers. Mapping keys are always strings."""
    source = ConfigSource(file)
    if match := _NO_BREAK_SPACE.search(text):
        line = text.count("\n", 0, match.start()) + 1
        raise UserError(f"{file}:{line}: contains a no-break space. Replace it with a space.")
    try:
        node = yaml.compose(text, Loader=_UntypedLoader)
    except yaml.MarkedYAMLError as error:
        raise _make_syntax_error(error, text, file) from error
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise UserError(
            f"{file}:{line}: contains a control character. Save the file as plain UTF-8 text."
        ) from error
    except RecursionError as error:
        raise UserError(f"{file}: exceeds the nesting limit of {MAX_DEPTH} levels.") from error
    return None if node is None else _NodeReader(source).read_value(node, ()), source
