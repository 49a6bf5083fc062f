"""A report, apart from its format. Every string in it is plain text, which each writer escapes."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Self

from bayescompare.basics.phrases import counted, legible
from bayescompare.basics.tables import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Plot:
    name: str
    """Its files are named after this."""
    caption: str
    draw: "Callable[[], Figure]"
    """Called inside the report's style, once for each format that is written."""

    @classmethod
    def of(
        cls, figure: "Callable[..., Figure]", result: object, caption: str, suffix: str = "", **options: str
    ) -> Self:
        """The plot of `figure(result, **options)`, named after that function and any suffix."""
        name = figure.__name__.replace("_", "-")
        return cls(f"{name}-{suffix}" if suffix else name, caption, partial(figure, result, **options))


@dataclass(frozen=True, kw_only=True)
class Excerpt(Table):
    """A table of which a page may show only some rows. Its export holds them all."""

    whole: Callable[[], Table]

    @classmethod
    def of(cls, shown: Table, whole: Callable[[], Table]) -> Self:
        return cls(shown.title, shown.header, shown.rows, shown.notes, whole=whole)


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Bullets:
    items: tuple[str, ...]


@dataclass(frozen=True)
class Link:
    text: str
    target: str
    """A relative path, such as that of another report."""


type Block = str | Bullets | Code | Link | Table | Plot
"""A string is a paragraph."""


@dataclass(frozen=True)
class Section:
    title: str
    """Empty for what comes before the first heading."""
    blocks: tuple[Block, ...]


@dataclass(frozen=True)
class Document:
    title: str
    sections: tuple[Section, ...]

    def __repr__(self) -> str:
        contents = f"{counted(len(self.plots), 'figure')} and {counted(len(self.tables), 'table')}"
        return legible(f"<Document {self.title!r}: {contents}>")

    @property
    def blocks(self) -> list[Block]:
        return [block for section in self.sections for block in section.blocks]

    @property
    def plots(self) -> dict[str, Plot]:
        """In order, by the stem of each one's file."""
        plots = [block for block in self.blocks if isinstance(block, Plot)]
        return dict(zip(_stems([plot.name for plot in plots]), plots, strict=True))

    @property
    def tables(self) -> dict[str, Table]:
        """In order, by the stem of each one's file: its title up to any bracket."""
        tables = [block for block in self.blocks if isinstance(block, Table)]
        return dict(zip(_stems([table.title.partition("(")[0] for table in tables]), tables, strict=True))


def _stems(names: list[str]) -> list[str]:
    """Distinct, and safe in any file system and in LaTeX's \\input."""
    stems: list[str] = []
    for name in names:
        stem = base = "-".join(re.findall("[a-z0-9]+", name.lower().replace("'", "")))[:60] or "untitled"
        copies = 1
        while stem in stems:
            stem = f"{base}-{(copies := copies + 1)}"
        stems.append(stem)
    return stems
