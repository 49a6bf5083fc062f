"""A document as the Markdown that git hosts show."""

import re
from collections.abc import Iterable
from urllib.parse import quote

from bayescompare.basics.phrases import printable
from bayescompare.basics.tables import Table
from bayescompare.report.document import Block, Bullets, Code, Document, Link, Plot

INLINE_MARKUP = re.compile(r"[\\`*_\[\]<>|~$&#]|:(?=//|\w+:)|(?<=www)\.|@")
LINE_MARKUP = re.compile(r"^(?=[-+=])|(?<=\d)(?=[.)](?:\s|$))")


def escape(text: str) -> str:
    return INLINE_MARKUP.sub(r"\\\g<0>", printable(text).replace("\n", " "))


def _line(text: str) -> str:
    """Its start must not make it a list, a heading's underline or indented code."""
    first, space, rest = escape(text).strip().partition(" ")
    return LINE_MARKUP.sub(r"\\", first) + space + rest


def markdown_page(document: Document, image_folder: str) -> str:
    """It links to `image_folder`/STEM.png for each of the document's plots."""
    images = ((index, f"{image_folder}/{stem}.png") for index, stem in enumerate(document.plots, 1))
    parts = [f"# {escape(document.title)}"]
    for section in document.sections:
        if section.title:
            parts.append(f"## {escape(section.title)}")
        parts += [_plot(block, *next(images)) if isinstance(block, Plot) else _text(block) for block in section.blocks]
    return "\n\n".join(filter(None, parts)) + "\n"


def _plot(plot: Plot, index: int, path: str) -> str:
    return f"![{escape(plot.name.replace('-', ' '))}]({quote(path)})\n\n**Figure {index}.** {escape(plot.caption)}"


def _text(block: Block) -> str:
    match block:
        case Bullets(items):
            return "\n".join(f"- {_line(item)}" for item in items)
        case Code(text):
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
            return f"{fence}\n{printable(text).rstrip()}\n{fence}"
        case Link(text, target):
            return f"[{escape(text)}]({quote(target)})"
        case Table():
            return _table(block)
        case _:
            return "\n\n".join(map(_line, str(block).split("\n")))


def _table(table: Table) -> str:
    def row(cells: Iterable[str]) -> str:
        indented = (re.sub("^  ", "&emsp;", escape(cell)).strip() for cell in cells)
        return f"| {' | '.join(indented)} |"

    grid = [row(table.header), "|:--|" + "--:|" * (len(table.header) - 1), *map(row, table.rows)]
    title = [f"**{escape(table.title).strip()}**"] if table.title else []
    return "\n\n".join([*title, "\n".join(grid), *map(_line, table.notes)])
