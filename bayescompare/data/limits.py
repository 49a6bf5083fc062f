"""How large a table may be."""

from bayescompare.basics.errors import InputError

MAX_ROWS = 20_000_000
MAX_CELLS = 500_000_000
MAX_TEXT_BYTES = 12_000_000_000


def require_within_limits(rows: int, columns: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"The table has {rows:,} rows, and the limit is {MAX_ROWS:,}. Use a sample of the rows.")
    if rows * columns > MAX_CELLS:
        raise InputError(
            f"The table has {rows:,} rows of {columns:,} columns, and the limit is {MAX_CELLS:,} cells. "
            "Use fewer rows or columns."
        )
