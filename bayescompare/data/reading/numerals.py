"""Numbers as people write them: decimal points or commas, and separators between thousands."""

from typing import Literal, NamedTuple

import numpy as np

from bayescompare.basics.arrays import Array, Mask
from bayescompare.data.reading.cells import Cells, as_floats, compute, contains, heads, matches, select, trim
from bayescompare.data.reading.sheet import Column, Sheet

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


class DecimalMark(NamedTuple):
    """What a table as a whole says of its decimal mark."""

    mark: str | None
    basis: Literal["stated", "proven", "usual"]
    """Whether the user said so, some cells show it, or it is only the format's habit."""


def table_decimal_mark(sheet: Sheet, stated: str | None, remembered: bool = False) -> DecimalMark:
    """A `remembered` mark was stated for another table, so this one's cells can overrule it."""
    undeclared = [column.values for column in sheet.columns if not column.declared]
    texts = [values for values in undeclared if not isinstance(values, np.ndarray)]
    proven = []
    if texts and len(sheet.lines):
        proven = list(_proofs(heads(texts, min(_ROWS_OF_EVIDENCE, 1 + 50_000 // len(sheet.columns)))))
    if stated and not (remembered and proven == [_OTHER_MARK[stated]]):
        return DecimalMark(stated, "stated")
    if not proven:
        return DecimalMark(sheet.usual_decimal_mark, "usual")
    if len(proven) == 2:
        return DecimalMark(None, "usual")
    return DecimalMark(proven[0], "proven" if sheet.usual_decimal_mark in (None, proven[0]) else "usual")


def plain_numbers(cells: Cells, mark: str | None) -> Array | None:
    """The fast route: the values if all are bare numbers with the table's decimal mark, else None."""
    if mark != "." and contains(cells, "."):
        return None
    return as_floats(compute("replace_substring", cells, ",", ".") if mark == "," else cells)


def written_numbers(sheet: Sheet, column: Column, present: Mask, table: DecimalMark) -> Array:
    """The values of the `present` cells, which all match NUMBER. A cell with two readings needs evidence."""
    cells, rows = trim(select(column.values, present)), np.flatnonzero(present)
    proofs = _proofs(cells)
    if len(proofs) == 2:
        rarer = min(proofs.values(), key=np.count_nonzero)
        raise sheet.cell_error(column, rows[rarer][0], "has another decimal mark than the rest. Use one throughout.")
    mark = next(iter(proofs), table.mark)
    doubtful = matches(cells, _two_readings(_OTHER_MARK[mark] if mark else ".,"))
    is_stated = table.basis == "stated" and mark == table.mark
    # Other columns can settle it. Beside 3.5 in its own column, 1,234 may as well be a slip of the finger.
    is_proven = table.basis == "proven" and not proofs
    if doubtful.any() and not (is_stated or is_proven or matches(cells, ".*[.,].*[.,].*").any()):
        first = int(doubtful.argmax())
        raise sheet.cell_error(column, rows[first], _both_readings(cells[first].as_py(), mark if proofs else None))
    cells = compute("replace_substring_regex", cells, rf"[+{_OTHER_MARK[mark or '.']}{_SPACERS}]", "")
    cells = compute("replace_substring", compute("replace_substring", cells, "−", "-"), ",", ".")
    values = as_floats(cells)
    assert values is not None
    return values


def _both_readings(cell: str, column_mark: str | None) -> str:
    used = "," if "," in cell else "."
    small, large = cell.replace(",", "."), cell.replace(used, "")
    for_small = "correct the cell" if column_mark else f"add --decimal '{used}'"
    return (
        f"is ambiguous: it could be {small} or {large}. For {small}, {for_small}; "
        f"for {large}, add --decimal '{_OTHER_MARK[used]}'."
    )
