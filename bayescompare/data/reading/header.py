"""Finding the table in a file that people laid out: titles, comments, units, and empty rows and columns."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayescompare.basics.arrays import Mask
from bayescompare.basics.errors import InputError
from bayescompare.basics.phrases import lines
from bayescompare.data.names import name_key, tidy_name
from bayescompare.data.reading.cells import compute, heads, is_blank, matches, to_mask
from bayescompare.data.reading.classify import GAP_AMONG_NUMBERS
from bayescompare.data.reading.numerals import NUMBER
from bayescompare.data.reading.sheet import Column, Sheet

type Rows = Sequence[Sequence[str]]

HEAD_ROWS = 200
"""How far down a file the header may be."""

_MOST_ROWS_OF_UNITS = 3
_LONG_RUN = 5
_PLAIN_NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")


def is_comment(row: Sequence[str]) -> bool:
    return len(row) > 0 and row[0].lstrip().startswith("#")


def rows_naming(rows: Rows, wanted: Sequence[str]) -> list[int]:
    keys = {name_key(str(name)) for name in wanted} - {""}
    return [index for index, row in enumerate(rows) if _names_any(row, keys)]


def _names_any(row: Sequence[str], keys: set[str]) -> bool:
    # One look at the whole row clears most rows of a wide table.
    if len(keys) == 1 and next(iter(keys)) not in name_key(",".join(row)):
        return False
    return not keys.isdisjoint(map(name_key, header_names(row)))


def first_row(rows: Rows, wanted: Sequence[str]) -> int:
    """The first full row that names a wanted column, or if none does, the first full row.

    A comment comes last, since it may describe the columns; but NumPy writes its header as one.
    """
    candidates = rows_naming(rows, wanted) or range(len(rows))
    filled = {index: sum(bool(cell.strip()) for cell in rows[index]) for index in candidates}
    filled = {index: count for index, count in filled.items() if count}
    if not filled:
        raise InputError("The file is empty.")
    plain = {index: count for index, count in filled.items() if not is_comment(rows[index])}
    if not plain:
        return max(filled)
    most = max(plain.values())
    enough = max(most - 1, min(most, 2))  # the header may lack a name for the row numbers
    return next(index for index, count in plain.items() if count >= enough)


def find_header(rows: Rows, wanted: Sequence[str]) -> int:
    header = first_row(rows, wanted)
    cells = [cell.strip() for cell in rows[header] if cell.strip()]
    numbers = [cell for cell in cells if _PLAIN_NUMBER.fullmatch(cell)]
    if rows_naming([[cell for cell in cells if cell not in numbers]], wanted):
        return header
    if rows_naming([numbers], wanted):
        is_header = header == first_row(rows, ()) and _could_be_names(numbers, len(cells))
    else:  # a misspelt name, whose error will quote this row
        is_header = 2 * len(numbers) <= len(cells)
    if not is_header:
        raise InputError(
            "The table has no header. Add a first row that names the columns, "
            "or number them from 1 and add --no-header."
        )
    return header


def _could_be_names(numbers: list[str], width: int) -> bool:
    """Numbers head columns if they count them, as pandas does, or if they rise as years or wavelengths do."""
    values = np.array([float(number.replace(",", ".").replace("−", "-")) for number in numbers])
    steps = np.diff(values)
    counts_up = len(steps) > 0 and (steps == 1).all()
    is_long_run = len(steps) >= _LONG_RUN and ((steps > 0).all() or (steps < 0).all())
    return bool(counts_up or is_long_run or ((steps > 0).all() and values[0] > width))


def first_data_row(rows: Rows) -> int:
    """In a table without a header: the first row that is no comment or title."""
    widest = max((len(row) for row in rows if not is_comment(row)), default=0)
    for index, row in enumerate(rows):
        if not is_comment(row) and any(cell.strip() for cell in row) and 2 * len(row) > widest:
            return index
    raise InputError("The file is empty.")


def header_names(row: Sequence[str]) -> list[str]:
    names = [tidy_name(cell) for cell in row]
    if names and names[0].startswith("# ") and not names[0].startswith("# of "):
        names[0] = names[0][2:]
    return names


def numbered_names(width: int) -> list[str]:
    return [str(number) for number in range(1, width + 1)]


def body(sheet: Sheet, has_header: bool) -> Sheet:
    """The sheet without its empty unnamed columns, its empty rows, its comments and its units."""
    sheet = replace(sheet, columns=[column for column in sheet.columns if column.name or not _blank(column).all()])
    blank = _blank_rows(sheet.columns, len(sheet.lines))
    sheet = replace(sheet.take(~blank), blank_lines=tuple(sorted([*sheet.blank_lines, *sheet.lines[blank].tolist()])))
    sheet = _without(sheet, _comments(sheet), "comments")
    return _without(sheet, _units(sheet), "units") if has_header else sheet


def _without(sheet: Sheet, rows: Mask, kind: str) -> Sheet:
    if not rows.any():
        return sheet
    return replace(sheet.take(~rows), notes=(*sheet.notes, f"Skipped as {kind}: {lines(sheet.lines[rows].tolist())}."))


def _blank(column: Column) -> Mask:
    return np.isnan(column.values) if isinstance(column.values, np.ndarray) else is_blank(column.values)


def _blank_rows(columns: list[Column], count: int) -> Mask:
    blank = np.ones(count, dtype=bool)
    for column in columns:
        blank &= _blank(column)
        if not blank.any():
            break
    return blank


def _comments(sheet: Sheet) -> Mask:
    """A first cell such as #12 or #N/A is data if its row has other cells."""
    comments = np.zeros(len(sheet.lines), dtype=bool)
    if not len(comments) or isinstance(first := sheet.columns[0].values, np.ndarray):
        return comments
    marked = to_mask(compute("starts_with", first, "#"))
    if marked.any() and not marked.all():
        comments = matches(first, r"(?s)#+(?:\s+\D.*)?")
        if len(sheet.columns) > 1:
            comments |= marked & _blank_rows(sheet.columns[1:], len(marked)) & ~matches(first, "#N/A")
    return comments


def _units(sheet: Sheet) -> Mask:
    """The rows just under the header that have no number, and have words above columns of numbers."""
    units = np.zeros(len(sheet.lines), dtype=bool)
    depth = min(len(units), _MOST_ROWS_OF_UNITS + 5)
    if depth < 2:
        return units
    is_number, is_gap = _head_kinds(sheet.columns, depth)
    count = int(is_number.any(axis=0).argmax())
    if not 0 < count <= _MOST_ROWS_OF_UNITS:
        return units
    numeric = (is_number | is_gap)[:, count:].all(axis=1) & is_number.any(axis=1)
    for row in range(count):
        words = ~is_gap[:, row]
        # A lone word above numbers is more likely a mistyped cell, unless the rest of its row is empty.
        is_alone = len(words) > 1 and words.sum() == 1
        if (words & numeric).sum() < (1 if is_alone else 2):
            break
        units[row] = True
    return units


def _head_kinds(columns: list[Column], depth: int) -> tuple[Mask, Mask]:
    """Which of each column's first cells are numbers, and which are gaps."""
    is_text = np.array([not isinstance(column.values, np.ndarray) for column in columns])
    is_gap = np.zeros((len(columns), depth), dtype=bool)
    for position in np.flatnonzero(~is_text):
        is_gap[position] = np.isnan(columns[position].values[:depth])
    is_number = ~is_gap
    if is_text.any():
        cells = heads([column.values for column in columns if not isinstance(column.values, np.ndarray)], depth)
        is_number[is_text] = matches(cells, NUMBER).reshape(-1, depth)
        is_gap[is_text] = matches(cells, GAP_AMONG_NUMBERS).reshape(-1, depth)
    return is_number, is_gap
