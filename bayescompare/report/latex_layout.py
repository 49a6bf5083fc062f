"""Cutting a table to fit an `article` page, which LaTeX cannot do without further packages.

Long cells are wrapped, a wide table becomes panels one below another, and a long one runs over several pages.
Widths are in ems, and the limits are the tightest of the class's 10, 11 and 12 point sizes at \\footnotesize.
"""

import math
import textwrap
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

PAGE_WIDTH, COLUMN_GAP = 38.5, 1.0
WIDEST_CELL, NARROWEST_HEADER = 18.0, 6.0
WIDEST_LABELS = PAGE_WIDTH - COLUMN_GAP - WIDEST_CELL
INDENT = "\N{EM SPACE}"
PAGE_LINES, RULE_LINES, HEADING_LINES = 45, 2, 2
"""The lines of a page, and those that a panel's rules and a page's heading take."""
CHARACTER_WIDTHS = {
    **dict.fromkeys(" .,:;!|il", 0.34),
    **dict.fromkeys("()[]-jft'", 0.39),
    **dict.fromkeys("0123456789acegorsz/*?", 0.5),
    **dict.fromkeys("bdhknpquvxy", 0.56),
}
"""Upper bounds in Computer Modern. Other characters are counted as wide."""

type Row = list[list[str]]
"""The lines of each cell."""


class Panel(NamedTuple):
    header: Row
    rows: list[Row]


def lay_out(header: Sequence[str], rows: Sequence[Sequence[str]], paragraphs: Sequence[str]) -> list[list[Panel]]:
    """The panels on each page. Every page leaves room for the paragraphs, which are the caption and the notes."""
    prose_lines = sum(math.ceil(1.25 * _width(paragraph) / PAGE_WIDTH) for paragraph in paragraphs)
    room = max(PAGE_LINES - HEADING_LINES - prose_lines, PAGE_LINES // 4)
    pages: list[list[Panel]] = [[]]
    used = 0
    for whole in _panels(header, rows):
        for panel in _split_rows(whole, room):
            height = RULE_LINES + sum(map(_height, [panel.header, *panel.rows]))
            if pages[-1] and used + height > room:
                pages.append([])
                used = 0
            pages[-1].append(panel)
            used += height
    return pages


def _panels(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[Panel]:
    """Each has every row, the columns that name the rows, and as many other columns as fit.

    Where those names would fill the panel, the rows are numbered instead.
    """
    body = [[_wrap(cell, WIDEST_CELL) for cell in row] for row in rows]
    body_widths = [max((_cell_width(row[at]) for row in body), default=0.0) for at in range(len(header))]
    head = [_wrap(title, _header_room(title, width)) for title, width in zip(header, body_widths, strict=True)]
    widths = [max(_cell_width(title), width) for title, width in zip(head, body_widths, strict=True)]

    labels = list(range(_label_columns(rows, len(header))))
    if len(labels) > 1 and _span(widths) > PAGE_WIDTH and _span(widths[: len(labels)]) > WIDEST_LABELS:
        numbered = [[str(number), *row] for number, row in enumerate(rows, 1)]
        return _panels(["row", *header], numbered)
    groups = [labels.copy()]
    for column in range(len(labels), len(header)):
        if _span([widths[at] for at in (*groups[-1], column)]) > PAGE_WIDTH:
            groups.append(labels.copy())
        groups[-1].append(column)
    return [Panel([head[at] for at in group], [[row[at] for at in group] for row in body]) for group in groups]


def _header_room(title: str, body_width: float) -> float:
    longest_word = max(map(_width, title.split()), default=0.0)
    return min(max(body_width, longest_word, NARROWEST_HEADER), WIDEST_CELL)


def _label_columns(rows: Sequence[Sequence[str]], column_count: int) -> int:
    """How many leading columns tell the rows apart. An indented row is known by the one above it."""
    named = [row for row in rows if row[0] and not row[0].startswith(INDENT)]
    for count in range(1, column_count):
        if len({tuple(row[:count]) for row in named}) == len(named):
            return count
    return column_count


def _split_rows(panel: Panel, room: int) -> list[Panel]:
    room -= RULE_LINES + _height(panel.header)
    parts, used = [Panel(panel.header, [])], 0
    for row in panel.rows:
        if parts[-1].rows and used + _height(row) > room:
            parts.append(Panel(panel.header, []))
            used = 0
        parts[-1].rows.append(row)
        used += _height(row)
    return parts


def _wrap(text: str, room: float) -> list[str]:
    lines, characters = [text], min(len(text), int(3 * room))
    while _cell_width(lines) > room:
        lines = textwrap.wrap(text, characters)
        characters -= 1
    return lines


def _height(row: Row) -> int:
    return max(map(len, row))


def _span(widths: Sequence[float]) -> float:
    return sum(widths) + COLUMN_GAP * (len(widths) - 1)


def _cell_width(lines: Sequence[str]) -> float:
    return max(map(_width, lines), default=0.0)


def _width(text: str) -> float:
    return sum(map(_character_width, text))


def _character_width(character: str) -> float:
    letter = unicodedata.normalize("NFD", character)[0]
    if letter in CHARACTER_WIDTHS:
        return CHARACTER_WIDTHS[letter]
    is_widest = letter in "MW" or (not letter.isascii() and letter not in "−±" and not "α" <= letter <= "ω")
    return 1.05 if is_widest else 0.84
