"""The levels (distinct values) of a label or categorical column, with spellings merged."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lssvm_bench.data.inference.number_parsing import BLANKS, MISSING_WORDS, try_parse_float
from lssvm_bench.data.raw_table import RawTable, as_text, format_values, is_text
from lssvm_bench.data.spec import DatasetSpec

_INTEGER = re.compile(r"([+-]?)(0|[1-9][0-9]*)(?:\.0*|,00?)?")
_DECIMAL = re.compile(r"[+-]?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][+-][0-9]{1,3})?")
#: Other values of one or two letters may be case-sensitive codes, such as the genotypes Aa and AA.
_SHORT_WORDS = ("no", "on", "ok")


@dataclass(frozen=True)
class Levels:
    """A column as indices into its sorted `values`; -1 is missing."""

    codes: np.ndarray
    values: tuple[str, ...]
    notes: tuple[str, ...]


def factorize_column(column: pa.ChunkedArray) -> tuple[np.ndarray, pa.Array]:
    """Return each row's index into the distinct cells, and those cells as trimmed text."""
    encoded = pc.dictionary_encode(column, null_encoding="encode").combine_chunks()
    texts = pc.utf8_trim_whitespace(as_text(encoded.dictionary).fill_null(""))
    return np.asarray(encoded.indices), texts


def get_missing_markers(spec: DatasetSpec) -> set[str]:
    """Return the normalized texts that denote a missing label or category."""
    return {*BLANKS, *map(normalize_level, MISSING_WORDS if spec.missing is None else spec.missing)}


def normalize_level(text: str) -> str:
    """Normalize integers (+1 and 1.0 become 1; 01 is unchanged), whitespace and Unicode form."""
    if match := _INTEGER.fullmatch(text):
        return ("-" if match[1] == "-" and match[2] != "0" else "") + match[2]
    if _DECIMAL.fullmatch(text) and "e" in text.lower() and float(text).is_integer():
        return str(int(float(text)))
    return " ".join(unicodedata.normalize("NFC", text).split())


def make_spelling_key(text: str, match_case: bool = False) -> str:
    """Return a key that is equal for all spellings of one level."""
    if _DECIMAL.fullmatch(text) and not _INTEGER.fullmatch(text):
        return repr(float(text))
    text = text.removesuffix(".") or text
    return text if match_case else text.casefold()


def _is_same_word(spellings: list[str]) -> bool:
    """Return whether `spellings` are conventional capitalizations of one word."""
    forms = {make_spelling_key(text, match_case=True) for text in spellings}
    word = make_spelling_key(spellings[0])
    conventional = {word, word.upper(), word.capitalize(), word.title()}
    return len(forms) == 1 or (forms <= conventional and (len(word) > 2 or word in _SHORT_WORDS))


def read_levels(table: RawTable, j: int, spec: DatasetSpec) -> Levels:
    """Parse column `j` as levels. `yes`, `Yes ` and `yes.` merge; `a` and `A` need `match_case`."""
    indices, cells = factorize_column(table.columns[j])
    raw_texts = cells.to_pylist()
    texts = list(map(normalize_level, raw_texts))
    missing = get_missing_markers(spec) | (set() if is_text(table.columns[j]) else {"nan"})
    if j in table.nominal:
        missing = {"", *(spec.missing or ()), *map(normalize_level, spec.missing or ())}
        if len(set(map(make_spelling_key, texts))) < len(texts) and spec.match_case is not False:
            return _make_levels(indices, raw_texts, {t: t for t in set(raw_texts) - missing}, [])
    match_case = j in table.categorical if spec.match_case is None else spec.match_case

    counts_by_key: dict[str, Counter[str]] = defaultdict(Counter)
    for text, count in zip(texts, np.bincount(indices).tolist(), strict=True):
        if text not in missing:
            counts_by_key[make_spelling_key(text, match_case)][text] += count

    canonical: dict[str, str] = {}
    notes = []
    for counts in counts_by_key.values():
        spellings = sorted(counts, key=lambda text: (text.endswith("."), -counts[text], text))
        canonical |= dict.fromkeys(spellings, spellings[0])
        if len(spellings) == 1:
            continue
        column, variants = table.describe_column(j), format_values(spellings)
        if spec.match_case is None and not _is_same_word(spellings):
            raise table.make_error(
                f"{column} has the values {variants}, which differ only in case. Set "
                "`match_case: true` if they are distinct, or `match_case: false` to merge them."
            )
        notes.append(f"Merged {variants} into one value in {column}.")
    return _make_levels(indices, texts, canonical, notes)


def _make_levels(
    indices: np.ndarray, texts: list[str], canonical: dict[str, str], notes: list[str]
) -> Levels:
    """Encode `texts[indices]` by their `canonical` spelling. A text without one is missing."""
    values = sorted(set(canonical.values()))
    with suppress(ValueError):
        values = sorted(values, key=float)  # numeric order if every value is a number
    code_by_value = {value: code for code, value in enumerate(values)}
    codes = [code_by_value[canonical[text]] if text in canonical else -1 for text in texts]
    return Levels(np.array(codes, np.intp)[indices], tuple(values), tuple(notes))


def encode_known_levels(
    table: RawTable, j: int, values: Sequence[str], spec: DatasetSpec
) -> np.ndarray:
    """Encode column `j` as indices into `values`: NaN if missing, `len(values)` if unknown."""
    indices, cells = factorize_column(table.columns[j])
    is_numeric = not is_text(table.columns[j])
    missing = get_missing_markers(spec) | ({"nan"} if is_numeric else set())

    def make_key(text: str) -> object:
        if is_numeric:  # pandas parses the category 01 as the number 1
            return try_parse_float(text)
        return make_spelling_key(text, bool(spec.match_case))

    code_by_value = {value: code for code, value in enumerate(values)}
    codes_by_key = defaultdict(list)
    for code, value in enumerate(values):
        codes_by_key[make_key(value)].append(code)

    def encode_cell(cell: str) -> float:
        text = cell if cell in code_by_value else normalize_level(cell)
        if text in code_by_value or text in missing:
            return code_by_value.get(text, np.nan)
        matches = codes_by_key[make_key(text)]
        return matches[0] if len(matches) == 1 else len(values)

    return np.array(list(map(encode_cell, cells.to_pylist())), dtype=float)[indices]
