"""Reading a dataset from a file."""

import csv
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from bayescompare.data.dataset import Dataset
from bayescompare.data.inputs import Inputs
from bayescompare.data.names import find_columns
from bayescompare.errors import InputError

if TYPE_CHECKING:
    from bayescompare.data.sheet import Sheet

# The readers are imported where they are used, so that a run pays only for the format that it reads.

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET = (".parquet", ".pq", ".parq")


def read_table(path: str | os.PathLike[str], target: str, features: Sequence[str] | None = None) -> Dataset:
    """Read a CSV, TSV, Excel or Parquet file.

    Without `features`, every usable column but the target is one, and `left_out` says why the rest are not.
    Rows with a missing value go to `dropped_rows`. Raises InputError for a file that cannot be used.
    """
    from bayescompare.data.features import training_parts

    asked_for = [features] if isinstance(features, str) else [] if features is None else list(features)
    with _reading(path):
        sheet = _read_sheet(Path(path), [target])
        (at,) = find_columns([target], sheet.names, asked_for)
        positions = find_columns(asked_for, sheet.names)
        if at in positions:
            raise InputError(f"Column {sheet.names[at]!r} is the target, so it cannot be a feature too.")
        chosen = None if features is None else [sheet.columns[position] for position in positions]
        return Dataset.from_parts(*training_parts(sheet, sheet.columns[at], chosen), source=os.fspath(path))


def read_matching(
    path: str | os.PathLike[str], trained_on: Inputs, needed: Sequence[str], target: str | None
) -> Dataset:
    """Read new rows with the `needed` columns of `trained_on`, named and typed as they were there.

    Without a target, t is zeros, and the result may have no rows if every one was dropped.
    """
    from bayescompare.data.features import matching_parts

    with _reading(path):
        sheet = _read_sheet(Path(path), needed if target is None else [*needed, target])
        return Dataset.from_parts(*matching_parts(sheet, trained_on, needed, target), source=os.fspath(path))


def _read_sheet(path: Path, wanted: Sequence[str]) -> "Sheet":
    path = path.expanduser()
    if not path.is_file():
        raise InputError("This is not a regular file." if path.exists() else "There is no such file.")
    if path.stat().st_size == 0:
        raise InputError("The file is empty.")
    if path.suffix.lower() in _WORKBOOKS:
        from bayescompare.data.excel import read_excel

        sheet = read_excel(path, wanted)
    elif path.suffix.lower() in _PARQUET:
        from bayescompare.data.parquet import read_parquet

        sheet = read_parquet(path)
    else:
        from bayescompare.data.delimited import read_delimited

        sheet = read_delimited(path, wanted)
    if len(sheet.lines) == 0:
        raise InputError("The table has a header but no rows.")
    return sheet


@contextmanager
def _reading(path: object) -> Iterator[None]:
    """Whatever goes wrong becomes an InputError that names the file."""
    from pyarrow import ArrowException

    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Expected a file's path, not a {type(path).__name__}. Dataset takes arrays and frames.")
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except UnicodeError:
        raise InputError(f"{path}: The text is not UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.") from None
    except (OSError, ArrowException, csv.Error) as error:
        raise InputError(f"{path}: The file cannot be read ({getattr(error, 'strerror', None) or error}).") from None
