"""Text files: CSV, TSV and columns aligned with spaces."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.csv

from bayescompare.basics.arrays import Indices
from bayescompare.basics.errors import InputError
from bayescompare.basics.phrases import counted
from bayescompare.data.limits import require_within_limits
from bayescompare.data.reading.cells import compute, to_numpy
from bayescompare.data.reading.dialect import SPACES, Dialect, find_dialect, split
from bayescompare.data.reading.header import HEAD_ROWS, body
from bayescompare.data.reading.sheet import Column, Sheet

# Offered every code page, a detector takes one accent among numbers for Chinese or Thai.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_BLOCK_BYTES = 1 << 24
_HEAD_CHARACTERS = 1 << 19


def read_delimited(content: bytes, wanted: Sequence[str], has_header: bool) -> Sheet:
    content = _as_utf8(content)
    text = _lines_of(content)
    head = [*islice(text, 2), *text.readlines(_HEAD_CHARACTERS)][: HEAD_ROWS + 20]
    dialect = find_dialect(head, wanted, has_header)
    separator, skipped = dialect.separator, dialect.skipped_lines
    line_count = content.count(b"\n") + (not content.endswith(b"\n"))
    require_within_limits(line_count - skipped, len(dialect.names))
    if len(head) == skipped:
        return Sheet([], np.empty(0, dtype=np.intp))
    if separator == SPACES or (b'"' in content and f'{separator} "'.encode() in content):
        content = _without_padding(content, dialect)
    table, misfits = _parse(content, dialect)
    lines, blank_lines = _line_numbers(table, misfits, skipped, line_count, separator)
    columns = [Column(name, cells) for name, cells in zip(dialect.names, table.columns, strict=True)]
    # Only where commas separate the cells does the format say which mark is the decimal one.
    sheet = Sheet(columns, lines, "line", "." if separator == "," else None, blank_lines=blank_lines)
    # Empty lines at the end of a file are not rows.
    ending = content[-4096:]
    empty_lines = len(ending[len(ending.rstrip(b"\r\n")) :].splitlines()) - 1
    last_line = max([*lines[-1:], *blank_lines, skipped]) - max(empty_lines, 0)
    sheet = body(sheet, has_header)
    return replace(sheet, blank_lines=tuple(line for line in sheet.blank_lines if line <= last_line))


def _as_utf8(content: bytes) -> bytes:
    if content.isascii() and b"\0" not in content:
        return content
    encoding = chardet.detect(content[:_BLOCK_BYTES], max_bytes=_BLOCK_BYTES, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise InputError("The file is not text. Other formats need their usual endings, such as .xlsx or .parquet.")
    return content.decode(encoding.replace("ascii", "utf-8")).encode()  # the first accent may be further down


def _lines_of(content: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")


def _without_padding(content: bytes, dialect: Dialect) -> bytes:
    """Arrow takes each space as part of a cell or as a separator, so the rows are written again without padding."""
    lines, rewritten = _lines_of(content), io.StringIO()
    rewritten.writelines(islice(lines, dialect.skipped_lines))
    csv.writer(rewritten, delimiter=dialect.separator, lineterminator="\n").writerows(split(lines, dialect.separator))
    return rewritten.getvalue().encode()


def _parse(content: bytes, dialect: Dialect) -> tuple[pa.Table, list[Any]]:
    """Every cell as text, and the rows with another number of cells, up to the first that may be data."""
    misfits: list[Any] = []

    def note(row: Any) -> str:
        if not misfits or not _may_be_data(misfits[-1], dialect.separator):
            misfits.append(row)
        return "skip"

    names = [str(position) for position in range(len(dialect.names))]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(content),
        # Arrow numbers the rows only when it reads on one thread.
        pyarrow.csv.ReadOptions(
            use_threads=False, block_size=_BLOCK_BYTES, skip_rows=dialect.skipped_lines, column_names=names
        ),
        pyarrow.csv.ParseOptions(
            delimiter=dialect.separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=note
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    return table, misfits


def _is_blank(misfit: Any, separator: str) -> bool:
    return not misfit.text.replace(separator, "").replace('"', "").replace("\x1a", "").strip()


def _may_be_data(misfit: Any, separator: str) -> bool:
    is_comment = re.match(r"\s*#(?!\d|N/A)", misfit.text) and "\n" not in misfit.text
    return not is_comment and not _is_blank(misfit, separator)


def _line_numbers(
    table: pa.Table, misfits: list[Any], skipped: int, line_count: int, separator: str
) -> tuple[Indices, tuple[int, ...]]:
    """The line on which each row starts, and the blank lines. Refuses a row with the wrong number of cells."""
    records = np.arange(skipped + 1, skipped + 1 + len(table) + len(misfits))
    records = np.setdiff1d(records, [row.number for row in misfits], assume_unique=True) if misfits else records
    breaks = np.zeros(len(table), dtype=np.intp)
    if line_count != skipped + len(table) + len(misfits):  # some cells span lines
        for cells in table.columns:
            inside = to_numpy(compute("count_substring", cells, "\n"))
            for row in np.flatnonzero(inside):
                if _swallows_rows(cells[row].as_py(), separator, table.num_columns):
                    line = records[row] + breaks[:row].sum()
                    raise InputError(
                        f'Line {line} opens a quotation mark (") that takes in the rows below it. Close or delete it.'
                    )
            breaks += inside
    breaks_above = np.concatenate([[0], np.cumsum(breaks)])

    def line_of(misfit: Any) -> int:
        return int(misfit.number + breaks_above[np.searchsorted(records, misfit.number)])

    if misfits and _may_be_data(misfit := misfits[-1], separator):
        raise InputError(
            f"Line {line_of(misfit)} has {counted(misfit.actual_columns, 'cell')} where the table has "
            f"{misfit.expected_columns}: {misfit.text[:60]!r}. If it is not data, delete it or start it with '# '. "
            f"Put quotes around any cell that holds {separator!r}."
        )
    return records + breaks_above[:-1], tuple(line_of(row) for row in misfits if _is_blank(row, separator))


def _swallows_rows(cell: str, separator: str, width: int) -> bool:
    """Whether a quoted cell runs on into lines that look like data: ones with separators and a number."""
    following = [line for line in cell.splitlines()[1:] if line.strip()]
    has_separators = cell.count(separator) >= (width - 1) * max(len(following) - 1, 1)
    number = r"[-+]?\d[\d.,eE+-]*"
    beside_separator = rf"(^|[{separator}]){number}[{separator}]|[{separator}]{number}$"
    pattern = beside_separator if width > 1 else f"^{number}$"
    return has_separators and any(re.search(pattern, line) for line in following)
