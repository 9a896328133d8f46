"""Reader for CSV, TSV and whitespace-separated tables.

The separator and the layout are inferred from the first rows. Arrow then parses the table once,
into string columns, so that labels keep their spelling.
"""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from lssvm_bench.data import raw_table
from lssvm_bench.data.inference.number_parsing import BLANKS, is_number
from lssvm_bench.data.limits import check_matrix_size
from lssvm_bench.data.raw_table import SAMPLE_ROWS, RawTable
from lssvm_bench.data.readers.layout import Row, infer_layout, infer_width, trim_table
from lssvm_bench.data.readers.text import COMMENT_PREFIXES, count_lines, iter_lines
from lssvm_bench.data.spec import DatasetSpec
from lssvm_bench.errors import UserError
from lssvm_bench.formatting import format_count

#: A row and the number of the line on which it starts.
type NumberedRows = Iterator[tuple[int, Row]]

#: In order of preference, because a file with decimal commas also splits evenly at its commas.
_SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "whitespace"}
_SEPARATOR_SAMPLE_LINES = 50
#: The layout sample has about this many cells, but at least `_MIN_SAMPLE_ROWS` rows.
_SAMPLE_CELLS = 40_000
_MIN_SAMPLE_ROWS = 30
#: Each of Arrow's blocks must hold many rows, so the block size grows with the column count.
_MIN_BLOCK_BYTES = 1 << 20
_BLOCK_BYTES_PER_COLUMN = 1000


def read_delimited(source: str, content: bytes, spec: DatasetSpec) -> RawTable:
    n_skipped = spec.skip_rows or 0
    lines = iter_lines(source, content)
    first_lines = list(islice(lines, n_skipped + _SEPARATOR_SAMPLE_LINES))
    if any("\0" in line for line in first_lines):
        raise UserError(f"{source} contains NUL bytes and is not plain text. Save it as UTF-8 CSV.")
    separator = spec.separator or _infer_separator(first_lines[n_skipped:])

    rows = _iter_rows(source, chain(first_lines, lines), separator)
    sample = list(islice(rows, n_skipped + _MIN_SAMPLE_ROWS))
    max_width = max((len(row) for _, row in sample), default=1)
    check_matrix_size(source, 1, max_width - 1)
    sample += islice(rows, min(SAMPLE_ROWS - _MIN_SAMPLE_ROWS, _SAMPLE_CELLS // max(1, max_width)))
    cells = [[raw_table.normalize_full_width(cell).strip() for cell in row] for _, row in sample]
    layout = infer_layout(source, cells, spec.header, n_skipped)
    check_matrix_size(source, count_lines(content), layout.width - 1)

    def iter_body() -> NumberedRows:
        all_rows = _iter_rows(source, iter_lines(source, content), separator)
        return islice(all_rows, layout.start, None)

    def locate_row(row: int) -> str:
        line_numbers = (number for number, fields in iter_body() if len(fields) == layout.width)
        return f"line {next(islice(line_numbers, row, None))}"

    try:
        body = _extract_body(source, content, sample[layout.start][0], separator)
        columns, n_comments = _parse_body(body, content, separator, layout.width)
    except pa.ArrowInvalid as error:
        raise _make_parse_error(source, iter_body(), separator, layout.width) from error
    notes = [f"Skipped {format_count(n_comments, 'comment line')}."] if n_comments else []
    table = RawTable(
        source,
        f"text separated by {_SEPARATORS.get(separator, repr(separator))}, "
        f"{'with' if layout.names else 'without'} a header",
        columns,
        layout.names,
        decimal=layout.decimal,
        locate_row=locate_row,
        notes=(*layout.notes, *notes),
    )
    if b'"' in content:
        _check_quotes(table, separator)
    return trim_table(table)


def _iter_rows(source: str, lines: Iterable[str], separator: str) -> NumberedRows:
    """Parse with the `csv` module, which is slow but reports line numbers."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip(" \n") + "\n" for line in lines)
    reader, line_number = csv.reader(lines, delimiter=separator, skipinitialspace=True), 1
    try:
        for row in reader:
            yield line_number, row
            line_number = reader.line_num + 1
    except csv.Error as error:
        raise UserError(
            f"{source}, line {line_number}: a field is too long. Check for an unclosed quote."
        ) from error


def _infer_separator(lines: list[str]) -> str:
    """Return the separator that gives the most uniform row width, preferring numeric cells."""
    if lines and (declaration := re.fullmatch(r"sep=(.)\s*", lines[0])):
        return declaration[1]

    def score_separator(separator: str) -> float:
        try:
            rows = [row for _, row in _iter_rows("", lines, separator)]
        except UserError:
            return 0.0
        cells = [cell.strip() for row in rows for cell in row[:20] if cell.strip()]
        return infer_width(rows)[1] * (1 + 0.1 * sum(map(is_number, cells)) / max(1, len(cells)))

    return max(_SEPARATORS, key=score_separator)


def _is_blank_or_comment(line: str, separator: str) -> bool:
    return not line.strip(f" \t\x1a{separator}") or line.lstrip().startswith(COMMENT_PREFIXES)


def _extract_body(source: str, content: bytes, first_line: int, separator: str) -> pa.Buffer:
    """Return `content` from `first_line` on, without the padding that Arrow cannot parse."""
    if separator == " ":
        # bytes.split, unlike str.split, preserves the no-break spaces that group thousands.
        lines = (b" ".join(line.encode().split()) for line in iter_lines(source, content))
        content = b"\n".join(lines)
    elif b'"' in content and f'{separator} "'.encode() in content:
        escaped = re.escape(separator).encode()  # Arrow only accepts a quote at a field's start
        content = re.sub(rb'("[^"]*")|(?<=%s) +(?=")' % escaped, rb"\1", content)
    line_ends = islice(re.finditer(rb"\r\n?|\n", content), first_line - 1)
    return pa.py_buffer(content)[max((match.end() for match in line_ends), default=0) :]


def _parse_body(
    body: pa.Buffer, content: bytes, separator: str, width: int
) -> tuple[list[pa.ChunkedArray], int]:
    """Return the string columns of `body`, which is part of `content`, and its comment count."""
    is_ascii, comments = content.isascii(), []
    if not is_ascii:
        pa.array([content], pa.large_binary()).cast(pa.large_string())  # validates UTF-8

    def handle_invalid_row(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.lstrip().startswith(COMMENT_PREFIXES):
            comments.append(row.text)
        return "skip" if _is_blank_or_comment(row.text, separator) else "error"

    names = list(map(str, range(width)))
    table = pyarrow.csv.read_csv(
        pa.BufferReader(body),
        pyarrow.csv.ReadOptions(
            column_names=names,
            block_size=max(_MIN_BLOCK_BYTES, _BLOCK_BYTES_PER_COLUMN * width),
            use_threads=body.size > _MIN_BLOCK_BYTES,
        ),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=b'"' in content,
            invalid_row_handler=handle_invalid_row,
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=list(BLANKS),
            strings_can_be_null=True,
            check_utf8=False,
        ),
    )
    columns = table.columns if is_ascii else map(raw_table.normalize_text_column, table.columns)
    return list(columns), len(comments)


def _make_parse_error(source: str, rows: NumberedRows, separator: str, width: int) -> UserError:
    """Find the row at which Arrow failed; Arrow's error has no line number."""
    for line_number, row in rows:
        if len(row) != width and not _is_blank_or_comment(text := separator.join(row), separator):
            return UserError(
                f"{source}, line {line_number}: expected {width} fields, got {len(row)} in "
                f"{text[:50]!r}. Correct or remove the line; quote values that contain a separator."
            )
    return UserError(f"{source}: unclosed quotation mark.")


def _check_quotes(table: RawTable, separator: str) -> None:
    """Detect an unclosed quote that merges later rows into one cell of a row of valid width."""
    escaped, width = re.escape(separator), len(table.columns)
    embedded_row = rf"[\r\n]([^\r\n{escaped}]*{escaped}){{{min(width - 1, 500)}}}"
    for column in table.columns:
        if (pc.max(pc.binary_length(column)).as_py() or 0) >= 2 * width:
            row = pc.index(pc.match_substring_regex(column, embedded_row), True).as_py()
            if row >= 0:
                raise table.make_error("unclosed quotation mark; the cell spans later rows.", row)
