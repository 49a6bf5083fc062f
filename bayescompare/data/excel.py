"""Excel and OpenDocument workbooks."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from bayescompare.data.header import HEAD_ROWS, body, find_header, rows_naming
from bayescompare.data.limits import require_within_limits
from bayescompare.data.names import tidy_name
from bayescompare.data.sheet import Sheet, cell_text, column_from_objects
from bayescompare.errors import InputError


def read_excel(path: Path, wanted: Sequence[str]) -> Sheet:
    """The first visible sheet that names a wanted column. Others that do are reported as left out."""
    try:
        with CalamineWorkbook.from_path(path) as workbook:
            sheets = [
                workbook.get_sheet_by_name(sheet.name, load_merged_cells=False)
                for sheet in workbook.sheets_metadata
                if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
            ]
    except CalamineError as error:
        raise InputError(f"The file cannot be read as a workbook ({error}).") from None
    sheets = [sheet for sheet in sheets if sheet.end is not None]
    if not sheets:
        raise InputError("The file is empty.")
    for sheet in sheets:
        require_within_limits(*sheet.end or (0, 0))
    first, *others = [sheet for sheet in sheets if _holds_table(_head(sheet), wanted)] or sheets[:1]
    head = _head(first)
    header = find_header(head, wanted)
    rows = first.to_python(skip_empty_area=False)[header + 1 :]
    columns = [
        column_from_objects(tidy_name(name), [None if row[at] == "" else row[at] for row in rows])
        for at, name in enumerate(head[header])
    ]
    unread = {f"sheet {sheet.name!r}": f"only sheet {first.name!r} was read" for sheet in others}
    return replace(body(Sheet(columns, np.arange(len(rows)) + header + 2)), left_out=unread)


def _head(sheet: Any) -> list[list[str]]:
    return [list(map(cell_text, row)) for row in sheet.to_python(skip_empty_area=False, nrows=HEAD_ROWS)]


def _holds_table(head: list[list[str]], wanted: Sequence[str]) -> bool:
    """A sheet of notes may name a column too, but has no numbers below the name."""
    named = rows_naming(head, wanted)
    return bool(named) and any(cell.lstrip("-")[:1].isdigit() for row in head[named[0] + 1 :] for cell in row)
