"""Finding the table in a file that people laid out: titles above it, empty rows and columns, totals below."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayescompare.arrays import Array, Mask
from bayescompare.data.cells import Cells, is_blank, matches, select, trim
from bayescompare.data.names import name_key
from bayescompare.data.sheet import Column, Sheet
from bayescompare.errors import InputError

HEAD_ROWS = 200
"""How far down a file the header may be."""

_SUMMARY = r"(?i:(?:grand )?totals?|sum|mean|average):?"


def rows_naming(rows: Sequence[Sequence[str]], wanted: Sequence[str]) -> list[int]:
    keys = {name_key(str(name)) for name in wanted} - {""}
    return [index for index, row in enumerate(rows) if not keys.isdisjoint(map(name_key, row))]


def find_header(rows: Sequence[Sequence[str]], wanted: Sequence[str]) -> int:
    """The first full row that names a wanted column. If none does, the first full row, for the error to quote."""
    named = rows_naming(rows, wanted)
    filled = {index: sum(bool(cell.strip()) for cell in rows[index]) for index in named or range(len(rows))}
    most = max(filled.values(), default=0)
    if most == 0:
        raise InputError("The file is empty.")
    enough = max(most - 1, min(most, 2))  # the header may lack a name for the row numbers
    header = next(index for index, count in filled.items() if count >= enough)
    if not named and not any(character.isalpha() for cell in rows[header] for character in cell.replace("e", "")):
        raise InputError("The table has no header. Add a first row that names the columns.")
    return header


def body(sheet: Sheet) -> Sheet:
    """The sheet without its empty rows and its empty unnamed columns."""
    columns = [column for column in sheet.columns if column.name or not _blank(column).all()]
    filled = np.zeros(len(sheet.lines), dtype=bool)
    for column in columns:
        filled |= ~_blank(column)
        if filled.all():
            break
    else:
        columns = [replace(column, values=_select(column, filled)) for column in columns]
    sheet = replace(sheet, columns=columns, lines=sheet.lines[filled])
    _refuse_summary_row(sheet)
    return sheet


def _blank(column: Column) -> Mask:
    return np.isnan(column.values) if isinstance(column.values, np.ndarray) else is_blank(column.values)


def _select(column: Column, rows: Mask) -> Array | Cells:
    return column.values[rows] if isinstance(column.values, np.ndarray) else select(column.values, rows)


def _refuse_summary_row(sheet: Sheet) -> None:
    """Labelled in a text or identifier column, a row of totals would pass for one more observation."""
    for column in sheet.columns[:5]:
        if isinstance(column.values, np.ndarray) or not matches(trim(column.values[-1:]), _SUMMARY).any():
            continue
        rows = np.flatnonzero(matches(trim(column.values), _SUMMARY))
        if rows[0] >= max(len(sheet.lines) - 3, 2) and len(set(column.values[rows[0] :].to_pylist())) == len(rows):
            raise sheet.cell_error(column, rows[0], "looks like a summary of the rows above. Delete that row.")
