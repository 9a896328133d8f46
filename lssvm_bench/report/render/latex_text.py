"""Escaping and measuring of text for pdflatex with its default fonts and no packages."""

import math
import re
import unicodedata
from functools import lru_cache

from anyascii import anyascii

from lssvm_bench.report.render.layout import SUPERSCRIPTS, replace_superscripts

_MATH_COMMANDS = {
    **{"±": "pm", "×": "times", "·": "cdot", "≤": "leq", "≥": "geq", "≈": "approx"},
    **{"→": "rightarrow", "∞": "infty", "†": "dagger", "‡": "ddagger", "µ": "mu"},
    **{"§": "mathsection", "¶": "mathparagraph", "\\": "backslash", "$": "mathdollar"},
    **{"↓": "downarrow", "°": "circ", "◊": "diamond", "∅": "emptyset"},
    # TeX and Unicode use the same names for Greek letters, except that Unicode has "lamda".
    **{c: unicodedata.name(c).split()[-1].lower() for c in "αβγδεζηθικμνξπρστυφχψω"},
    **{c: unicodedata.name(c).split()[-1].title() for c in "ΓΔΘΞΠΣΦΨΩ"},
    **{"λ": "lambda", "Λ": "Lambda"},
}
_LETTER_COMMANDS = {
    **{"ß": "ss", "æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE"},
    **{"ø": "o", "Ø": "O", "ł": "l", "Ł": "L", "ı": "i"},
}
_COMMANDS = {
    **{char: f"\\{char}" for char in "&%#_"},
    **{char: f"$\\{char}$" for char in "{}"},
    # After a line break, LaTeX would parse these as arguments of `\\`.
    **{char: f"{{{char}}}" for char in "[]*"},
    # The default font encoding, OT1, has other glyphs at these code points.
    **{char: f"${char}$" for char in "<>|"},
    **{char: f"\\texttt{{\\char{ord(char)}}}" for char in '"~^'},
    **{"`": "\\`{}", "−": "$-$", "–": "\\textendash{}", "—": "\\textemdash{}"},
    **{char: f"$\\{name}$" for char, name in _MATH_COMMANDS.items()},
    **{char: f"\\{name}{{}}" for char, name in _LETTER_COMMANDS.items()},
}
#: Combining grave, acute, circumflex, tilde, macron, breve, dot, diaeresis, ring, double acute,
#: caron and cedilla.
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)


#: Upper bounds in points for Computer Modern at 7 pt. Times, common in journals, is narrower.
_CHAR_WIDTHS = {
    **dict.fromkeys("!',.:;[]fijl", 2.5),
    **dict.fromkeys(" -", 2.7),
    **dict.fromkeys("()Irst", 3.2),
    **dict.fromkeys("0123456789⁰¹²³⁴⁵⁶⁷⁸⁹acegz*/?_†‡§", 4.0),
    **dict.fromkeys("bdhknopquvxyJS↓°◊∅", 4.5),
    **dict.fromkeys("ABCDEFGHKLNOPQRTUVXYZw+=<>±−⁻", 6.3),
    **dict.fromkeys("mM%#@≈", 7.2),
}
_MAX_CHAR_WIDTH = 8.2


def _escape_accent(char: str) -> str | None:
    match tuple(unicodedata.normalize("NFD", char)):
        case letter, accent if letter.isascii() and accent in _ACCENTS:
            return f"\\{_ACCENTS[accent]}{{{letter}}}"
    return None


def transliterate_text(text: str) -> str:
    """Romanize the characters that `escape_latex` cannot typeset, such as Cyrillic or Chinese."""
    if text.isascii():
        return text
    return "".join(
        char
        if char in _COMMANDS or char in SUPERSCRIPTS or _escape_accent(char)
        else anyascii(char)
        for char in unicodedata.normalize("NFC", text)
    )


@lru_cache(maxsize=2**14)
def escape_latex(text: str) -> str:
    """Return ASCII LaTeX source that typesets `text`."""
    source = "".join(_COMMANDS.get(c) or _escape_accent(c) or c for c in transliterate_text(text))
    # Separate repeated hyphens and apostrophes, which would form a ligature.
    return re.sub(r"([-'])(?=\1)", r"\1{}", replace_superscripts(source, "$^{{{}}}$"))


@lru_cache(maxsize=2**14)
def measure_points(text: str, bold: bool = False) -> int:
    """Return an upper bound on the width in points of transliterated `text` in 7 pt type."""
    width = sum(_CHAR_WIDTHS.get(char, _MAX_CHAR_WIDTH) for char in text)
    # Bold widens a digit by 14% and a letter by up to 20%.
    return math.ceil(width * (1 if not bold else 1.2 if any(map(str.isalpha, text)) else 1.14))
