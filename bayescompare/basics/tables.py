"""A table of text, for the terminal, notebooks and reports."""

import html
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass

from bayescompare.basics.phrases import legible

PAGE_WIDTH = 110


@dataclass(frozen=True)
class Table:
    """The first column holds labels, the others values."""

    title: str
    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    notes: tuple[str, ...] = ()

    def text(self) -> str:
        from rich.cells import cell_len

        grid = [[legible(cell).replace("\n", " ") for cell in row] for row in (self.header, *self.rows)]
        widths = [max(map(cell_len, column)) for column in zip(*grid, strict=True)]

        def line(row: list[str]) -> str:
            gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
            return "  ".join([row[0] + gaps[0], *map(str.__add__, gaps[1:], row[1:])]).rstrip()

        rule = legible("─") * (sum(widths) + 2 * len(widths) - 2)
        return "\n".join([legible(self.title), line(grid[0]), rule, *map(line, grid[1:]), *map(wrap, self.notes)])

    def html(self) -> str:
        def row(tag: str, cells: Iterable[str]) -> str:
            return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        head, body = row("th", self.header), "".join(row("td", cells) for cells in self.rows)
        table = f"<table><caption>{html.escape(self.title)}</caption><thead>{head}</thead><tbody>{body}</tbody></table>"
        return table + as_html(self.notes)


type Page = Iterable[Table | str]
"""Tables and paragraphs."""


def wrap(paragraph: str) -> str:
    lines = legible(paragraph).split("\n")
    return "\n".join(textwrap.fill(line, PAGE_WIDTH, subsequent_indent="  ", break_on_hyphens=False) for line in lines)


def as_text(page: Page) -> str:
    return "\n\n".join(part.text() if isinstance(part, Table) else wrap(part) for part in page if part)


def as_html(page: Page) -> str:
    return "".join(
        part.html() if isinstance(part, Table) else "".join(f"<p>{html.escape(line)}</p>" for line in part.splitlines())
        for part in page
    )
