"""Which reader a file needs. Each is imported where it is used, so that a run pays only for its own format."""

import bz2
import csv
import gzip
import lzma
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from bayescompare.basics.errors import InputError
from bayescompare.data import limits
from bayescompare.data.options import ReadOptions
from bayescompare.data.reading.sheet import Sheet

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET = (".parquet", ".pq", ".parq")
_LABELLED = (".dta", ".sav", ".zsav")
_NOT_READ = {
    "JSON": (".json", ".jsonl", ".ndjson"),
    "R data": (".rds", ".rda", ".rdata"),
    "SAS": (".sas7bdat", ".xpt"),
    "MATLAB": (".mat",),
    "NumPy": (".npy", ".npz"),
    "Pickle": (".pkl", ".pickle"),
    "Arrow": (".feather", ".arrow"),
    "HDF5 and netCDF": (".h5", ".hdf5", ".nc"),
    "SQLite": (".sqlite", ".sqlite3", ".db"),
    "ARFF": (".arff",),
    "HTML and XML": (".html", ".htm", ".xml"),
    "PDF": (".pdf",),
    "Word": (".doc", ".docx"),
    "Numbers": (".numbers",),
    "Tar, 7z and RAR": (".tar", ".tgz", ".7z", ".rar"),
}


def _open_zip(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
        if len(names) != 1:
            raise InputError(f"The archive holds {len(names)} files. Unpack it, and name the table.")
        _require_text(Path(names[0]))
        return archive.open(names[0])


_UNPACKERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path: pa.input_stream(path, compression="zstd"),
    ".zip": _open_zip,
}


def read_sheet(path: Path, wanted: Sequence[str], options: ReadOptions, sheet_may_be_absent: bool = False) -> Sheet:
    """The table that names the `wanted` columns."""
    path = path.expanduser()
    if not path.is_file():
        raise InputError("This is not a regular file." if path.exists() else "There is no such file.")
    if path.stat().st_size == 0:
        raise InputError("The file is empty.")
    ending = path.suffix.lower()
    if options.sheet is not None and ending not in _WORKBOOKS and not sheet_may_be_absent:
        raise InputError("Only a workbook has sheets. Leave out --sheet.")
    if ending in _WORKBOOKS:
        from bayescompare.data.reading.excel import read_excel

        sheet = read_excel(path, wanted, options, sheet_may_be_absent)
    elif ending in _PARQUET:
        from bayescompare.data.reading.parquet import read_parquet

        sheet = read_parquet(path)
    elif ending in _LABELLED:
        from bayescompare.data.reading.labelled import read_labelled

        sheet = read_labelled(path)
    else:
        from bayescompare.data.reading.delimited import read_delimited

        sheet = read_delimited(_text_bytes(path), wanted, options.header)
    return sheet


def _text_bytes(path: Path) -> bytes:
    unpack = _UNPACKERS.get(path.suffix.lower())
    _require_text(path.with_suffix("") if unpack else path)
    if unpack is None:
        _require_small_enough(path.stat().st_size)
        return path.read_bytes()
    content = bytearray()
    with unpack(path) as stream:
        while block := stream.read(1 << 24):
            content += block
            _require_small_enough(len(content))
    return bytes(content)


def _require_small_enough(size: int) -> None:
    if size > limits.MAX_TEXT_BYTES:
        raise InputError(f"The text is longer than the limit of {limits.MAX_TEXT_BYTES:,} bytes. Use fewer rows.")


def _require_text(path: Path) -> None:
    ending = path.suffix.lower()
    if ending in (*_WORKBOOKS, *_PARQUET, *_LABELLED):
        raise InputError(f"Only text is read from a compressed file. Unpack the {ending} file first.")
    for kind, endings in _NOT_READ.items():
        if ending in endings:
            raise InputError(f"{kind} files are not read. Save the table as CSV, Excel, Parquet, Stata or SPSS.")


@contextmanager
def naming(path: object) -> Iterator[None]:
    """Whatever goes wrong becomes an InputError that names the file."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Expected a file's path, not a {type(path).__name__}. Dataset takes arrays and frames.")
    damaged = (EOFError, csv.Error, lzma.LZMAError, zipfile.BadZipFile, zlib.error, pa.ArrowException)
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except UnicodeError:
        raise InputError(f"{path}: The text is not UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.") from None
    except (OSError, *damaged) as error:
        raise InputError(f"{path}: The file cannot be read ({getattr(error, 'strerror', None) or error}).") from None
