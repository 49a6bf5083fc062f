"""Numbers as people write them: decimal points or commas, and separators between thousands."""

import numpy as np
import pyarrow as pa

from bayescompare.arrays import Array, Mask
from bayescompare.data.cells import Cells, as_floats, compute, matches, select, trim
from bayescompare.data.sheet import Column, Sheet

_SIGN = "[-+−]?"
_EXPONENT = r"(?:[eE][-+−]?\d+)?"
_LEADING = r"[1-9]\d{0,2}"
_SPACERS = " \u00a0\u2009\u202f'’"
_OTHER_MARK = {".": ",", ",": "."}
_ROWS_OF_EVIDENCE = 1000


def _number(mark: str) -> str:
    grouped = rf"{_LEADING}(?:[{_OTHER_MARK[mark]}{_SPACERS}]\d{{3}})+"
    return rf"{_SIGN}(?:(?:(?:\d+|{grouped})(?:[{mark}]\d*)?|[{mark}]\d+){_EXPONENT}|(?i:inf|infinity))"


_NUMBER_WITH = {mark: _number(mark) for mark in ".,"}
NUMBER = "|".join(_NUMBER_WITH.values())


def _two_readings(marks: str) -> str:
    """1,234 and 1.234: near one, or over a thousand."""
    return rf"{_SIGN}{_LEADING}[{marks}]\d{{3}}"


def _proofs(cells: Cells) -> dict[str, Mask]:
    """For each decimal mark that some cells need in order to be numbers, those cells."""
    point, comma = (matches(cells, _NUMBER_WITH[mark]) for mark in ".,")
    return {mark: proof for mark, proof in ((".", point & ~comma), (",", comma & ~point)) if proof.any()}


def table_decimal_mark(sheet: Sheet) -> str | None:
    """The mark that the first rows prove, else the format's usual one. None if they prove both."""
    heads = [
        chunk
        for column in sheet.columns
        if not isinstance(column.values, np.ndarray) and not column.declared
        for chunk in column.values[: min(_ROWS_OF_EVIDENCE, 1 + 50_000 // len(sheet.columns))].chunks
    ]
    # As one chunk, since each chunk compiles the patterns anew.
    proven = list(_proofs(trim(pa.chunked_array([pa.concat_arrays(heads)])))) if heads else []
    return None if len(proven) == 2 else (proven or [sheet.usual_decimal_mark])[0]


def plain_numbers(cells: Cells, mark: str | None) -> Array | None:
    """The fast route: the values if all are bare numbers with the table's decimal mark, else None."""
    if mark == ",":
        if compute("any", compute("match_substring", cells, ".")).as_py():
            return None
        cells = compute("replace_substring", cells, ",", ".")
    return as_floats(cells) if mark else None


def written_numbers(sheet: Sheet, column: Column, present: Mask, table_mark: str | None) -> Array:
    """The values of the `present` cells, which all match NUMBER. A cell with two readings needs evidence."""
    cells, rows = trim(select(column.values, present)), np.flatnonzero(present)
    proofs = _proofs(cells)
    if len(proofs) == 2:
        rarer = min(proofs.values(), key=np.count_nonzero)
        raise sheet.cell_error(column, rows[rarer][0], "has another decimal mark than the rest. Use one throughout.")
    mark = next(iter(proofs), table_mark)
    doubtful = matches(cells, _two_readings(_OTHER_MARK[mark] if mark else ".,"))
    groups_are_proven = matches(cells, ".*[.,].*[.,].*").any()
    if doubtful.any() and not groups_are_proven:
        raise sheet.cell_error(
            column,
            rows[doubtful][0],
            "is ambiguous: its mark could be a decimal mark or separate thousands. Save the table with "
            "decimal points, commas between columns and no thousands separators.",
        )
    cells = compute("replace_substring_regex", cells, rf"[+{_OTHER_MARK[mark or '.']}{_SPACERS}]", "")
    cells = compute("replace_substring", compute("replace_substring", cells, "−", "-"), ",", ".")
    values = as_floats(cells)
    assert values is not None
    return values
