"""UTF-8 decoding and comment syntax of the text formats."""

import io
from collections.abc import Iterator

from lssvm_bench.errors import UserError

#: UCI's adult.test starts its comment with "|".
COMMENT_PREFIXES = ("#", "%", "//", "|", "```")


def iter_lines(source: str, content: bytes) -> Iterator[str]:
    """Decode `content` lazily and yield its lines, with universal newlines."""
    stream = io.BytesIO(content)
    text = io.TextIOWrapper(stream, encoding="utf-8-sig")
    try:
        yield from text
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, stream.tell() - len(error.object) + error.start) + 1
        raise UserError(
            f"{source}, line {line}: invalid UTF-8. Save the file as UTF-8 (in Excel, 'CSV UTF-8')."
        ) from error


def count_lines(content: bytes) -> int:
    return content.count(b"\n") or content.count(b"\r")
