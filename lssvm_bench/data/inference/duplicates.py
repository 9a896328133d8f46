"""Distinguish duplicate rows from independent rows that are equal by chance.

With few discrete features, independent rows are often equal. Such data also has many near matches,
rows that differ in exactly one feature. Duplication creates equal rows without near matches.
"""

import numpy as np
from scipy.special import pdtrc

from lssvm_bench.data.encoding import make_row_blocks

#: Inflates the expected number of chance matches, since the estimate ignores feature dependence.
_DEPENDENCE_FACTOR = 2.0
_SIGNIFICANCE_LEVEL = 1e-3
#: A row with more expected chance matches is never a duplicate, even if other rows are.
_MAX_CHANCE_MATCHES = 20


def _hash_cells(values: np.ndarray, multipliers: np.ndarray) -> np.ndarray:
    block = values + 0.0  # copies, and converts -0.0 to 0.0
    block[np.isnan(block)] = np.nan  # one bit pattern for every NaN
    bits = block.view(np.uint64)
    # Multiplication only propagates bits upward, and round numbers differ only in their high bits.
    for multiplier in multipliers:
        bits ^= bits >> np.uint64(32)
        bits *= multiplier
    return bits ^ (bits >> np.uint64(29))


def _make_multipliers(n_columns: int) -> np.ndarray:
    return np.random.default_rng(0).integers(0, 2**64, (2, n_columns), np.uint64) | np.uint64(1)


def _hash_rows(X: np.ndarray) -> np.ndarray:
    """Return a 64-bit hash per row: the sum of its cell hashes."""
    multipliers, hashes = _make_multipliers(X.shape[1]), np.empty(len(X), dtype=np.uint64)
    for rows in make_row_blocks(*X.shape):
        hashes[rows] = _hash_cells(X[rows], multipliers).sum(axis=1)
    return hashes


def compute_row_codes(X: np.ndarray) -> np.ndarray:
    """Return an integer code per row, such that equal rows have equal codes."""
    return np.unique(_hash_rows(X), return_inverse=True)[1].astype(np.int32)


def _sum_counts_by_key(keys: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """For each element of `keys`, return the sum of `counts` over all equal keys."""
    codes = np.unique(keys, return_inverse=True)[1]
    return np.bincount(codes, counts)[codes]


def _estimate_chance_matches(unique_rows: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return, for each unique row, the expected number of other rows that equal it by chance.

    This is the larger of two estimates. The first assumes that all features are independent. The
    second assumes that each feature in turn is independent of the rest: if a fraction p of the rows
    have this row's value, each near match in that feature implies p / (1 - p) equal rows.
    """
    (n_unique, n_features), n_rows = unique_rows.shape, counts.sum()
    row_hashes, multipliers = _hash_rows(unique_rows), _make_multipliers(n_features)
    independent_estimate = np.full(n_unique, float(n_rows))
    near_matches, odds_against = np.zeros(n_unique), np.zeros(n_unique)
    for j in range(n_features):
        cell_hashes = _hash_cells(unique_rows[:, j], multipliers[:, j])
        # Exclude the row's duplicates; otherwise a value that only they have would appear frequent.
        fraction = (_sum_counts_by_key(cell_hashes, counts) - counts + 1) / (n_rows - counts + 1)
        independent_estimate *= fraction
        odds_against += (1 - fraction) / fraction
        near_matches += _sum_counts_by_key(row_hashes - cell_hashes, counts) - counts
    return np.maximum(independent_estimate, near_matches / np.maximum(odds_against, 1e-12))


def find_duplicates(X: np.ndarray, sample: np.ndarray | None = None) -> np.ndarray | None:
    """Return a code per row that duplicates share, or None if equal rows are not significant.

    The significance test uses the row indices in `sample`, by default all rows.
    """
    codes = compute_row_codes(X)
    sample = np.arange(len(X)) if sample is None else sample
    unique_codes, first, counts = np.unique(codes[sample], return_index=True, return_counts=True)
    if not (n_repeated := np.count_nonzero(counts > 1)):
        return None
    chance_matches = _estimate_chance_matches(X[sample[first]], counts)
    rate = np.clip(_DEPENDENCE_FACTOR * chance_matches, 1e-9, 100)
    n_expected = np.sum(1 - rate / np.expm1(rate))  # P(N > 1 | N > 0) for N ~ Poisson(rate)
    if pdtrc(n_repeated - 1, n_expected) > _SIGNIFICANCE_LEVEL:
        return None
    is_frequent = np.isin(codes, unique_codes[chance_matches > _MAX_CHANCE_MATCHES])
    return np.where(is_frequent, len(X) + np.arange(len(X)), codes)
