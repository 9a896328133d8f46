"""Size limits, checked before the memory is allocated."""

from lssvm_bench.errors import UserError
from lssvm_bench.machine import get_usable_memory_bytes

#: Applies before and after encoding. The widest microarray datasets have about 55,000 columns.
MAX_COLUMNS = 100_000
#: A sum of squares of larger values overflows.
MAX_MAGNITUDE = 1e150


def get_max_file_bytes() -> int:
    """Allow a quarter of the memory: parsing holds the file, its text cells and their numbers."""
    return get_usable_memory_bytes() // 4


def check_file_size(source: str, n_bytes: int, limit: int) -> None:
    if n_bytes > limit:
        raise UserError(
            f"{source} exceeds the file size limit of {limit / 1e9:,.1f} GB, a quarter of the "
            "memory. Use fewer rows."
        )


def check_matrix_size(
    source: str, n_rows: int, n_columns: int, advice: str = "Use fewer rows or columns."
) -> None:
    """Allow `MAX_COLUMNS`, and half of the memory: a run holds the data and an encoded copy."""
    if n_columns > MAX_COLUMNS:
        raise UserError(
            f"{source} has {n_columns:,} columns; the limit is {MAX_COLUMNS:,}. {advice}"
        )
    if (n_bytes := 8 * n_rows * n_columns) > (limit := get_usable_memory_bytes() // 2):
        raise UserError(
            f"{source} needs {n_bytes / 1e9:,.1f} GB as a dense {n_rows:,} × {n_columns:,} matrix; "
            f"the limit is half of the memory, {limit / 1e9:,.1f} GB. {advice}"
        )
