"""Excel and OpenDocument workbooks."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from bayescompare.basics.errors import InputError, unknown_name
from bayescompare.data.limits import require_within_limits
from bayescompare.data.names import name_key
from bayescompare.data.options import ReadOptions
from bayescompare.data.reading.header import (
    HEAD_ROWS,
    body,
    find_header,
    first_data_row,
    header_names,
    numbered_names,
    rows_naming,
)
from bayescompare.data.reading.sheet import Column, Sheet, cell_text, column_from_objects


def read_excel(path: Path, wanted: Sequence[str], options: ReadOptions, sheet_may_be_absent: bool) -> Sheet:
    """The stated sheet, or else the first visible one that names a wanted column. Others that do are reported."""
    try:
        with CalamineWorkbook.from_path(path) as workbook:
            names = _sheet_names(workbook, options.sheet, sheet_may_be_absent)
            sheets = [workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    except CalamineError as error:
        raise InputError(f"The file cannot be read as a workbook ({error}).") from None
    sheets = [sheet for sheet in sheets if sheet.end is not None]
    if not sheets:
        raise InputError("The file is empty." if options.sheet is None else f"Sheet {options.sheet!r} is empty.")
    for sheet in sheets:
        require_within_limits(*sheet.end or (0, 0))
    if options.header:
        sheets = [sheet for sheet in sheets if _holds_table(_head(sheet), wanted)] or sheets[:1]
    first, *others = sheets
    head = _head(first)
    if options.header:
        header = find_header(head, wanted)
        skipped, names = header + 1, header_names(head[header])
    else:
        skipped, names = first_data_row(head), numbered_names(len(head[0]))
    rows = first.to_python(skip_empty_area=False)[skipped:]
    columns = [_column(name, [row[at] for row in rows]) for at, name in enumerate(names)]
    unread = {f"sheet {sheet.name!r}": f"only sheet {first.name!r} was read; --sheet chooses" for sheet in others}
    return body(Sheet(columns, np.arange(len(rows)) + skipped + 1, left_out=unread), options.header)


def _sheet_names(workbook: Any, stated: str | None, may_be_absent: bool) -> list[str]:
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    if stated is None:
        return visible
    if named := [sheet.name for sheet in sheets if name_key(sheet.name) == name_key(stated)]:
        return [stated] if stated in named else named[:1]
    if stated.isdecimal() and 1 <= int(stated) <= len(visible):
        return [visible[int(stated) - 1]]
    if may_be_absent:
        return visible
    raise unknown_name("sheet", stated, visible)


def _column(name: str, cells: list[Any]) -> Column:
    """People type NA into a workbook as they do into a text file, so its gaps go by their spelling."""
    return replace(column_from_objects(name, [None if cell == "" else cell for cell in cells]), nulls=None)


def _head(sheet: Any) -> list[list[str]]:
    return [list(map(cell_text, row)) for row in sheet.to_python(skip_empty_area=False, nrows=HEAD_ROWS)]


def _holds_table(head: list[list[str]], wanted: Sequence[str]) -> bool:
    """A sheet of notes may name a column too, but has no numbers below the name."""
    named = rows_naming(head, wanted)
    return bool(named) and any(cell.lstrip("-")[:1].isdigit() for row in head[named[0] + 1 :] for cell in row)
