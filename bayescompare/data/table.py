"""Reading a dataset from a table. The readers import Arrow, so they are imported only when one is read."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bayescompare.basics.errors import InputError
from bayescompare.data.dataset import Dataset
from bayescompare.data.inputs import Inputs
from bayescompare.data.names import find_columns
from bayescompare.data.options import NO_OPTIONS, Codes, Names, ReadOptions, as_texts

if TYPE_CHECKING:
    from bayescompare.data.reading.sheet import Sheet
    from bayescompare.data.reading.training import Request

_NO_ROWS = "The table has a header but no rows."


def read_table(
    path: str | os.PathLike[str],
    target: str | int,
    features: Names | None = None,
    *,
    exclude: Names = (),
    levels: Names = (),
    as_is: Names = (),
    missing: Codes = (),
    decimal: str | None = None,
    sheet: str | int | None = None,
    header: bool = True,
    weights: str | None = None,
    se: str | None = None,
    folds_by: str | None = None,
) -> Dataset:
    """Read a text, Excel, Parquet, Stata or SPSS file. Raises InputError for one that cannot be used.

    Args:
        path: The file. Its ending gives the format.
        target: The column to predict.
        features: The columns to predict it from. By default, every other usable one.
        exclude: Columns that are not features.
        levels: Columns that hold levels, even if they are written in digits.
        as_is: Columns to take as written: without suspecting codes or identifiers, or merging letter case.
            For the target, also without looking for closing rows of totals.
        missing: Codes for a missing value, such as -999, or "age:99" for one column.
        decimal: "." or ",", for numbers such as 1,234 that have two readings.
        sheet: A workbook's sheet, by name or counted from 1.
        header: False if the first row is data. The columns are then named 1, 2, ….
        weights: A column of row precisions.
        se: A column of known standard errors, in place of `weights`.
        folds_by: A column whose labels keep rows together when some are held out.

    Returns:
        The complete rows. `left_out`, `dropped_note` and `notes` say what else the file held.

    Example:
        data = read_table("trial.csv", "yield", levels="plot", missing=-999)
    """
    from bayescompare.data.reading.training import Request

    options = ReadOptions.checked(exclude, levels, as_is, missing, decimal, sheet, header)
    request = Request(as_texts("features", features), features is None, weights=weights, se=se, folds_by=folds_by)
    with _open_file(path, str(target), options) as cells:
        data = _training_data(cells, str(target), request, options)
    data.source = os.fspath(path)
    return data


@contextmanager
def open_table(table: Any, target: str, options: ReadOptions = NO_OPTIONS) -> Iterator["Sheet"]:
    """The cells of a file, a pandas or Polars frame or a dictionary of columns. Errors inside name the file."""
    from bayescompare.data.reading.frames import sheet_from_frame

    if source_of(table) is None:
        yield sheet_from_frame(table)
        return
    with _open_file(table, target, options) as sheet:
        yield sheet


def source_of(table: Any) -> str | None:
    """The file's name, if the table is a file."""
    return os.fspath(table) if isinstance(table, str | os.PathLike) else None


def read_columns(
    sheet: "Sheet",
    target: str,
    named: Sequence[str],
    offered: Collection[str] = (),
    options: ReadOptions = NO_OPTIONS,
    *,
    weights: str | None = None,
    se: str | None = None,
    folds_by: str | None = None,
) -> Dataset:
    """The columns of a formula.

    Each `named` column is a feature or an error, and an empty cell in it drops the row. It may be text that differs
    in every row, and is text if `options.levels` lists it. Each `offered` column is a feature too if it is usable.
    """
    from bayescompare.data.reading.features import Role
    from bayescompare.data.reading.training import Request

    request = Request(tuple(dict.fromkeys(named)), bool(offered), Role.TERM, weights, se, folds_by, frozenset(offered))
    return _training_data(sheet, target, request, options)


def read_matching(
    path: str | os.PathLike[str], trained_on: Inputs, needed: Sequence[str], target: str | None, **stated: Any
) -> Dataset:
    """Read new rows with the `needed` columns of `trained_on`, named and typed as they were there.

    The training table's options hold, but for those `stated` anew: missing, decimal, sheet or header.
    Without a target, t is zeros, and the result may have no rows if every one was dropped.
    """
    from bayescompare.data.reading.files import naming, read_sheet
    from bayescompare.data.reading.matching import by_position, matching_data

    anew = ReadOptions.checked(**stated)
    options = replace(trained_on.reading, **{name: getattr(anew, name) for name in stated})
    options = replace(options, missing=(*trained_on.reading.missing, *anew.missing))
    wanted = needed if target is None else [*needed, target]
    with naming(path):
        sheet = read_sheet(Path(path), wanted, options, sheet_may_be_absent="sheet" not in stated)
        if len(sheet.lines) == 0 and (target is not None or not sheet.blank_lines):
            raise InputError(_NO_ROWS)
        if not options.header:
            sheet = by_position(sheet, options, has_target=target is not None)
        data = matching_data(sheet, trained_on, needed, target, options, "decimal" not in stated)
    data.source = os.fspath(path)
    return data


@contextmanager
def _open_file(path: str | os.PathLike[str], target: str, options: ReadOptions) -> Iterator["Sheet"]:
    from bayescompare.data.reading.files import naming, read_sheet

    with naming(path):
        yield read_sheet(Path(path), [target], options)


def _training_data(sheet: "Sheet", target: str, request: "Request", options: ReadOptions) -> Dataset:
    from bayescompare.data.reading.training import training_data

    if len(sheet.lines) == 0:
        raise InputError(_NO_ROWS)
    (position,) = find_columns([target], sheet.names, request.named)
    if not options.header:
        options = replace(options, width=len(sheet.columns), target_position=position)
    return training_data(sheet, sheet.columns[position], request, options)
