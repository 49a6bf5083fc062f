"""CSV and TSV files."""

import csv
import os
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import chardet
import clevercsv
import numpy as np
import pyarrow as pa
import pyarrow.csv

from bayescompare.arrays import Indices
from bayescompare.data.cells import compute, to_numpy
from bayescompare.data.header import HEAD_ROWS, body, find_header
from bayescompare.data.limits import require_within_limits
from bayescompare.data.names import tidy_name
from bayescompare.data.sheet import Column, Sheet
from bayescompare.errors import InputError

# Offered every code page, a detector takes one accent among numbers for Chinese or Thai.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_SEPARATORS = [",", ";", "\t", "|"]
_BLOCK_BYTES = 1 << 24
_HEAD_CHARACTERS = 1 << 19


def read_delimited(path: Path, wanted: Sequence[str]) -> Sheet:
    with path.open("rb") as file:
        start = file.read(_BLOCK_BYTES)
    encoding = chardet.detect(start, max_bytes=_BLOCK_BYTES, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise InputError("The file is not text. Excel and Parquet files need their usual endings: .xlsx, .parquet.")
    encoding = encoding.replace("ascii", "utf-8")  # a long file may have its first accent further down
    with path.open(encoding=encoding, newline="") as file:
        head = [*islice(file, 2), *file.readlines(_HEAD_CHARACTERS)][: HEAD_ROWS + 20]
    separator = _separator(head)
    reader = csv.reader(head, delimiter=separator, skipinitialspace=True)
    rows, last_lines = [], []
    for row in reader:
        rows.append(row)
        last_lines.append(reader.line_num)
    header = find_header(rows[:HEAD_ROWS], wanted)
    header_line = last_lines[header]
    names = _names(rows[header], rows[header + 1 :], separator)
    line_count = _count_lines(path)
    require_within_limits(line_count - header_line, len(names))
    if len(head) == header_line:
        return Sheet([], np.empty(0, dtype=np.intp))
    table, misfits = _parse(path, encoding, separator, header_line, len(names))
    lines = _lines(table, misfits, header_line, line_count, separator)
    columns = [Column(name, cells) for name, cells in zip(names, table.columns, strict=True)]
    return body(Sheet(columns, lines, "line", usual_decimal_mark="," if separator == ";" else "."))


def _separator(head: list[str]) -> str:
    sample = "".join(line[:400].rstrip("\r\n") + "\n" for line in head).replace("\0", "")  # the sniffer refuses NUL
    dialect = clevercsv.Sniffer().sniff(sample, delimiters=_SEPARATORS)
    return dialect.delimiter if dialect and dialect.delimiter else ","


def _names(header: list[str], rows: list[list[str]], separator: str) -> list[str]:
    """One name for each cell of a usual row, where the header differs only by unnamed columns."""
    names = [tidy_name(cell) for cell in header]
    rows = [row for row in rows if "".join(row).strip()]
    width = Counter(map(len, rows)).most_common(1)[0][0] if rows else len(names)
    if width <= len(names):
        return names if any(names[width:]) else names[:width]
    if not any("".join(row[len(names) :]).strip() for row in rows):
        return names + [""] * (width - len(names))
    # R's write.table gives its row numbers no header cell. Among commas, a decimal comma would look the same.
    if separator != "," and all(row[0] == str(number) for number, row in enumerate(rows, 1)):
        return ["", *names]
    return names


def _count_lines(path: Path) -> int:
    with path.open("rb") as file:
        breaks = sum(block.count(b"\n") for block in iter(lambda: file.read(1 << 20), b""))
        file.seek(-1, os.SEEK_END)
        return breaks + (file.read() != b"\n")


def _parse(path: Path, encoding: str, separator: str, skip: int, width: int) -> tuple[pa.Table, list[Any]]:
    """Every cell as text, and the rows with another number of cells, up to the first that is not blank."""
    misfits: list[Any] = []

    def note(row: Any) -> str:
        if not misfits or _is_blank(misfits[-1], separator):
            misfits.append(row)
        return "skip"

    names = [str(position) for position in range(width)]
    with pa.OSFile(str(path)) as file:
        table = pyarrow.csv.read_csv(
            file,
            # Arrow numbers the rows only when it reads on one thread.
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=_BLOCK_BYTES, skip_rows=skip, column_names=names, encoding=encoding
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=note
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    return table, misfits


def _is_blank(misfit: Any, separator: str) -> bool:
    return not misfit.text.replace(separator, "").replace('"', "").replace("\x1a", "").strip()


def _lines(table: pa.Table, misfits: list[Any], header_line: int, line_count: int, separator: str) -> Indices:
    """The line on which each row starts. Refuses a row with the wrong number of cells."""
    records = np.arange(header_line + 1, header_line + 1 + len(table) + len(misfits))
    records = np.setdiff1d(records, [row.number for row in misfits], assume_unique=True) if misfits else records
    breaks = np.zeros(len(table), dtype=np.intp)
    if line_count != header_line + len(table) + len(misfits):  # some cells span lines
        for cells in table.columns:
            inside = to_numpy(compute("count_substring", cells, "\n"))
            for row in np.flatnonzero(inside):
                if _swallows_rows(cells[row].as_py(), separator, table.num_columns):
                    line = records[row] + breaks[:row].sum()
                    raise InputError(f'Line {line} opens a quotation mark (") that takes in the rows below it.')
            breaks += inside
    if misfits and not _is_blank(misfit := misfits[-1], separator):
        raise InputError(
            f"Line {misfit.number + breaks[records < misfit.number].sum()} has {misfit.actual_columns} cells where "
            f"the header has {misfit.expected_columns}: {misfit.text[:60]!r}. Delete it if it is not data, and put "
            f"quotes around any cell that holds {separator!r}."
        )
    return records + np.cumsum(breaks) - breaks


def _swallows_rows(cell: str, separator: str, width: int) -> bool:
    """Whether a quoted cell runs on into lines that look like data."""
    following = [line for line in cell.splitlines()[1:] if line.strip()]
    has_separators = cell.count(separator) >= (width - 1) * max(len(following) - 1, 1)
    number = rf"(?m)(^|[{separator}])[-+]?\d[\d.,eE+-]*([{separator}]|\r?$)"
    return bool(following) and has_separators and re.search(number, cell) is not None
