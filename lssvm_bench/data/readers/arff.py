"""Reader for dense and sparse ARFF, following Weka, and for KEEL's dialect."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from lssvm_bench.data.limits import check_matrix_size
from lssvm_bench.data.raw_table import RawTable, make_float_column, make_text_column
from lssvm_bench.data.readers.text import count_lines, iter_lines
from lssvm_bench.errors import UserError

type NumberedLines = Iterator[tuple[int, str]]

#: A quoted value, a comment, a brace or a word; commas and spaces are separators. Matching takes
#: linear time, because nothing backtracks and an unclosed quote consumes the rest of its line.
_TOKEN = re.compile(
    r"""'(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?|%.*|[{}]|[^\s\x1a,{}%'"][^\s,{}%]*+"""
)
_CLOSED_QUOTE = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\"""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
#: The markers of ARFF and KEEL. When quoted, they are ordinary values.
_MISSING = ("?", "<null>")


@dataclass(frozen=True)
class _Attribute:
    name: str
    #: "numeric", "string", "date" or "nominal".
    kind: str
    values: tuple[str, ...] = ()

    @property
    def sparse_default(self) -> str:
        """The token for a value that a sparse row omits: zero, or the first nominal value."""
        if self.values:
            return "'" + re.sub(r"['\\]", r"\\\g<0>", self.values[0]) + "'"
        return "0" if self.kind == "numeric" else "?"


def is_arff(source: str, content: bytes) -> bool:
    """Return whether the first line that is not blank or a comment is an ARFF declaration."""
    lines = (line for line in iter_lines(source, content) if not re.match(r"\s*([%#]|$)", line))
    return bool(re.match(r"(?i)\s*@(relation|attribute)\s", next(lines, "")))


def read_arff(source: str, content: bytes) -> RawTable:
    """Nominal attributes are categorical, and KEEL's @outputs is the target."""
    lines = enumerate(iter_lines(source, content), 1)
    attributes, roles = _parse_header(source, lines)
    check_matrix_size(source, count_lines(content) - len(attributes), len(attributes) - 1)
    rows, line_numbers, weights = _parse_rows(source, lines, attributes)
    if not rows:
        raise UserError(f"{source}: there are no data rows after a @data line.")

    names = [attribute.name for attribute in attributes]
    nominal = frozenset(j for j, attribute in enumerate(attributes) if attribute.kind == "nominal")
    outputs = [j for j, name in enumerate(names) if name in roles.get("output", ())]
    inputs = set(roles.get("input", names))
    columns = zip(attributes, zip(*rows, strict=True), strict=True)
    return RawTable(
        source,
        "KEEL" if roles else "ARFF",
        [_parse_column(source, attribute, tokens, line_numbers) for attribute, tokens in columns],
        names,
        target=outputs[0] if len(outputs) == 1 else None,
        default_target=len(names) - 1 if len(names) - 1 in nominal else None,
        categorical=nominal,
        nominal=nominal,
        ignored=frozenset(j for j, name in enumerate(names) if name not in inputs),
        dates=frozenset(j for j, attribute in enumerate(attributes) if attribute.kind == "date"),
        locate_row=lambda row: f"line {line_numbers[row]}",
        notes=("The instance weights in the file are ignored.",) if len(weights) > 1 else (),
    )


def _tokenize_line(location: str, line: str) -> list[str]:
    """Return the tokens before any comment, with their quotes."""
    tokens = _TOKEN.findall(line)
    if tokens and tokens[-1][0] == "%":
        tokens.pop()
    if tokens and tokens[-1][0] in "'\"" and not _CLOSED_QUOTE.fullmatch(tokens[-1]):
        raise UserError(f"{location}: unclosed quotation mark.")
    return tokens


def _remove_quotes(token: str) -> str:
    if token[0] not in "'\"":
        return token
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), token[1:-1])


def _parse_header(
    source: str, lines: NumberedLines
) -> tuple[list[_Attribute], dict[str, list[str]]]:
    """Consume `lines` through @data; return the attributes and KEEL's input and output names."""
    attributes, roles = [], {}
    for line_number, line in lines:
        keyword, *rest = line.split(maxsplit=1) or [""]
        keyword = keyword.lower()
        if keyword.startswith("@data"):
            break
        if keyword == "@attribute":
            location = f"{source}, line {line_number}"
            attributes.append(_parse_attribute(location, *_tokenize_line(location, line)[1:]))
        elif keyword in ("@input", "@inputs", "@output", "@outputs"):
            names = "".join(rest).split(",")
            roles[keyword[1:].removesuffix("s")] = [name.strip().strip("'\"") for name in names]
    if not attributes:
        raise UserError(f"{source}: there is no @attribute line.")
    return attributes, roles


def _parse_attribute(location: str, name: str = "''", kind: str = "", *rest: str) -> _Attribute:
    name, kind = _remove_quotes(name), kind.lower()
    if kind == "{" and "}" in rest:
        return _Attribute(name, "nominal", tuple(map(_remove_quotes, rest[: rest.index("}")])))
    if kind.startswith(("real", "integer", "numeric")):  # KEEL appends a range
        return _Attribute(name, "numeric")
    if kind in ("string", "date"):
        return _Attribute(name, kind)
    raise UserError(
        f"{location}: the type of {name!r} must be numeric, string, date or {{values}}; got "
        f"{kind!r}. Quote names that contain spaces."
    )


def _parse_rows(
    source: str, lines: NumberedLines, attributes: list[_Attribute]
) -> tuple[list[list[str]], list[int], set[str]]:
    """Return each row's tokens, each row's line number, and the distinct instance weights."""
    defaults = [attribute.sparse_default for attribute in attributes]
    rows, line_numbers, weights = [], [], set()
    for line_number, line in lines:
        location = f"{source}, line {line_number}"
        if not (row := _tokenize_line(location, line)):
            continue
        has_weight = len(row) > 3 and row[-3] == "{" and row[-1] == "}"
        weights.add(row[-2] if has_weight else "1")
        row = row[:-3] if has_weight else row
        if row[0] == "{":
            row = _expand_sparse_row(location, row, defaults)
        elif len(row) < len(attributes) == line.count(",") + 1:  # empty cells, as in CSV
            row = [*(_tokenize_line(location, cell) or ["?"]) for cell in line.split(",")]
        if len(row) != len(attributes):
            raise UserError(
                f"{location}: expected {len(attributes)} values, got {len(row)} "
                f"in {line.strip()[:50]!r}. Quote values that contain spaces or commas."
            )
        rows.append(row)
        line_numbers.append(line_number)
    return rows, line_numbers, weights


def _expand_sparse_row(location: str, tokens: list[str], defaults: list[str]) -> list[str]:
    row, indices, values = list(defaults), tokens[1:-1:2], tokens[2:-1:2]
    is_valid = all(j.isdecimal() and len(j) < 10 and int(j) < len(row) for j in indices)
    if not is_valid or tokens[-1] != "}" or len(indices) != len(values):
        raise UserError(
            f"{location}: a sparse row must be {{index value, ...}}, with indices from 0 to "
            f"{len(row) - 1}."
        )
    for index, value in zip(indices, values, strict=True):
        row[int(index)] = value
    return row


def _parse_column(
    source: str, attribute: _Attribute, tokens: tuple[str, ...], line_numbers: list[int]
) -> pa.ChunkedArray:
    is_numeric, declared = attribute.kind == "numeric", set(attribute.values)
    value_by_token: dict[str, object] = dict.fromkeys(tokens)
    for token in [token for token in value_by_token if token not in _MISSING]:
        text = _remove_quotes(token)
        try:
            if attribute.kind == "nominal" and text not in declared:
                raise ValueError(text)
            value_by_token[token] = float(text) if is_numeric else text
        except ValueError:
            raise UserError(
                f"{source}, line {line_numbers[tokens.index(token)]}: {attribute.name!r} is "
                f"{token[:50]}, which is not {'a number' if is_numeric else 'a declared value'}."
            ) from None
    values: list = [value_by_token[token] for token in tokens]
    return make_float_column(np.array(values, float)) if is_numeric else make_text_column(values)
