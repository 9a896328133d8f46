"""Formatting of lists, counts and parameter values for messages and generated text."""

import math
import re
import unicodedata
from collections.abc import Iterable

#: The usual `limit` of `format_list` in a table note or a message.
MAX_LISTED_NAMES = 6

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
#: A spreadsheet evaluates text with this prefix. Text that already looks escaped also matches, so
#: that escaping is reversible.
_FORMULA_PREFIX = re.compile(r"'*(\s*[=+\-@]|[\t\r])")


def format_list(
    items: Iterable[object], limit: int | None = None, *, conjunction: str = "and"
) -> str:
    """Join `items` as `a, b and c`, or as `a, b and 5 more` after `limit` items.

    A single item beyond `limit` is listed, since `1 more` would be no shorter.
    """
    texts = [str(item) for item in items]
    if limit is not None and len(texts) > limit + 1:
        texts[limit:] = [f"{len(texts) - limit:,} more"]
    return f" {conjunction} ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def format_count(count: int, noun: str) -> str:
    """Format a count with a regular noun: `1 split` or `1,200 rows`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_range(numbers: Iterable[int | None]) -> str:
    """Format the range of `numbers`, ignoring None: `40` or `40 to 1,200`."""
    values = sorted({number for number in numbers if number is not None})
    return f"{values[0]:,}" if len(values) == 1 else f"{values[0]:,} to {values[-1]:,}"


def lowercase_title(title: str) -> str:
    """Lowercase `Precision` for use within a sentence; keep acronyms such as `ROC AUC` and `F1`."""
    return title[0].lower() + title[1:] if title[1].islower() else title


def sanitize_text(text: str) -> str:
    """Collapse `text` to one line without control characters, such as terminal escape codes."""
    if not text.isprintable():
        text = "".join(" " if unicodedata.category(char) == "Cc" else char for char in text)
    return " ".join(text.split())


def escape_formula(text: str) -> str:
    """Prefix `text` with an apostrophe if a spreadsheet would evaluate it."""
    return f"'{text}" if _FORMULA_PREFIX.match(text) else text


def unescape_formula(text: str) -> str:
    return text.removeprefix("'") if _FORMULA_PREFIX.match(text) else text


def find_integer_exponent(value: float, base: int) -> int | None:
    """Return the integer k with `value == base**k` up to round-off, or None if there is none."""
    if not 0 < value < math.inf:
        return None
    exponent = math.log(value, base)
    return round(exponent) if math.isclose(exponent, round(exponent), abs_tol=1e-9) else None


def format_parameter_value(value: object) -> str:
    """Format a float hyperparameter as `2⁻⁸`, `10⁻⁵` or `0.03333`, and other values with `str`."""
    if not isinstance(value, float):
        return str(value)
    for base in (2, 10):
        if (exponent := find_integer_exponent(value, base)) not in (None, 0, 1):
            return f"{base}{str(exponent).translate(_SUPERSCRIPTS)}"
    return f"{value:.0f}" if 1e3 <= abs(value) < 1e9 else f"{value:.4g}"
