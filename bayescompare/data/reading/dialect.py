"""Where a text table starts, and what separates its cells: the separator is the one that finds the wanted columns."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from bayescompare.data.reading.header import (
    HEAD_ROWS,
    find_header,
    first_data_row,
    first_row,
    header_names,
    is_comment,
    numbered_names,
    rows_naming,
)

SPACES = " "
_SEPARATORS = ("\t", ";", "|", ",", SPACES)
"""In order of preference. Commas and spaces come last, as cells hold them too."""


@dataclass(frozen=True)
class Dialect:
    separator: str
    names: list[str]
    skipped_lines: int
    """Those above the first row of data."""


def split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    if separator == SPACES:
        lines = (line.expandtabs(1).strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def find_dialect(head: list[str], wanted: Sequence[str], has_header: bool) -> Dialect:
    best = max((_Split(head, separator, wanted, has_header) for separator in _SEPARATORS), key=_Split.merit)
    if not has_header:
        skipped = best.last_lines[best.start - 1] if best.start else 0
        return Dialect(best.separator, numbered_names(best.width), skipped)
    find_header(best.rows[:HEAD_ROWS], wanted)
    return Dialect(best.separator, best.names, best.last_lines[best.start])


class _Split:
    """The head of a file under one separator."""

    def __init__(self, head: list[str], separator: str, wanted: Sequence[str], has_header: bool) -> None:
        self.separator = separator
        self.rows: list[list[str]] = []
        self.last_lines: list[int] = []
        reader = split(head, separator)
        for row in reader:
            self.rows.append(row)
            self.last_lines.append(reader.line_num)  # type: ignore[attr-defined]
        top = self.rows[:HEAD_ROWS]
        self.start = first_row(top, wanted) if has_header else first_data_row(top)
        heading = self.rows[self.start]
        self.is_named = has_header and bool(rows_naming([heading], wanted))
        below = self.rows[self.start + 1 if has_header else self.start :]
        below = [row for row in below if "".join(row).strip()]
        below = [row for row in below if not is_comment(row)] or below
        self.width = Counter(map(len, below)).most_common(1)[0][0] if below else len(heading)
        if separator == SPACES and heading[0] == "#" and len(heading) > self.width:
            heading = heading[1:]
        self.names = _names(heading, below, self.width, separator) if has_header else heading
        self.agreement = sum(len(row) == len(self.names) for row in below) / max(len(below), 1)

    def merit(self) -> tuple[bool, bool, bool, float, bool]:
        # Spaces split titles and other separators' tables too, so they must split some rows as they do the header.
        is_padding = any(name.endswith((",", ";", "|")) for name in self.names)
        is_possible = self.separator != SPACES or (self.agreement > 0 and not is_padding)
        splits = len(self.names) > 1
        return is_possible, self.is_named, splits, self.agreement, not splits and self.separator == ","


def _names(heading: list[str], rows: list[list[str]], width: int, separator: str) -> list[str]:
    """One name for each cell of a usual row, where the header differs only by unnamed columns."""
    names = header_names(heading)
    if width <= len(names):
        return names if any(names[width:]) else names[:width]
    if not any("".join(row[len(names) :]).strip() for row in rows):
        return names + [""] * (width - len(names))
    # R's write.table gives its row names no header cell. Among commas, a decimal comma would look the same.
    first_cells = [row[0] for row in rows]
    are_row_names = len(set(first_cells)) == len(rows) and not any("." in cell for cell in first_cells[:1])
    if separator != "," and width == len(names) + 1 and len(names) > 1 and are_row_names:
        return ["", *names]
    return names
