"""The look that all figures share. Nothing here outlasts the drawing of a figure."""

import io
import logging
import math
import re
import warnings
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import batched, cycle
from typing import Any, NamedTuple

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.rcsetup import cycler
from matplotlib.ticker import FuncFormatter, LogFormatter, NullFormatter

from bayescompare.basics.phrases import number, printable

WIDTH = 6.8
"""Of every figure, in inches, so that text is one size throughout a page."""
NOTEBOOK_DPI, LEGEND_LETTERS = 100, 88
INK, GREY = "#222222", "#777777"
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
"""Okabe and Ito's colours, which colour-blind readers can tell apart."""
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
DASHES = ("-", "--", "-.", ":")
CJK_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "Source Han Sans SC", "PingFang SC", "Hiragino Sans GB"),
    *("Microsoft YaHei", "Malgun Gothic", "WenQuanYi Zen Hei", "Arial Unicode MS"),
)


class Look(NamedTuple):
    """The marker and the dashes tell series apart without colour too."""

    color: str
    marker: str
    linestyle: str

    @property
    def line(self) -> dict[str, Any]:
        return {"color": self.color, "linestyle": self.linestyle}

    @property
    def points(self) -> dict[str, Any]:
        return {"color": self.color, "marker": self.marker, "linestyle": "none"}


METHOD_LOOKS = {
    "evidence": Look("#d55e00", "D", "--"),
    "mackay": Look("#e69f00", "v", ":"),
    "exact": Look("#000000", "o", "-"),
    "nuts": Look("#0072b2", "s", "-."),
    "advi": Look("#009e73", "^", ":"),
    "fixed": Look("#cc79a7", "P", "-."),
    "laplace": Look("#882255", "p", "-."),
    "vb": Look("#56b4e9", "X", "--"),
    "pymc-nuts": Look("#332288", "h", "--"),
    "pymc-advi": Look("#999933", "d", ":"),
    "pymc-fullrank": Look("#8c510a", "H", "-."),
}
SPARE_LOOKS = (Look("#7b4fd6", "*", "--"), Look("#ee3377", "x", ":"), Look("#117733", "1", "-."))


def method_look(method: str) -> Look:
    """By its name alone. Two methods without a fixed look may get the same one, which `method_looks` avoids."""
    return METHOD_LOOKS.get(method) or SPARE_LOOKS[zlib.crc32(method.encode()) % len(SPARE_LOOKS)]


def method_looks(methods: Iterable[str]) -> dict[str, Look]:
    """A look of its own for each of up to 14 methods that are drawn together."""
    names = list(dict.fromkeys(methods))
    unclaimed = [look for name, look in METHOD_LOOKS.items() if name not in names]
    spare = cycle([*SPARE_LOOKS, *unclaimed])
    return {name: METHOD_LOOKS.get(name) or next(spare) for name in names}


def series_look(index: int) -> Look:
    """For series that are not methods."""
    return Look(PALETTE[index % len(PALETTE)], MARKERS[index % len(MARKERS)], DASHES[index % len(DASHES)])


def literal(text: str, most: int = 40) -> str:
    """Users' text as a label: on one line, never read as mathematics, and cut in the middle to `most` columns."""
    from rich.cells import cell_len

    text = printable(text).replace("\n", " ")
    if (width := cell_len(text)) > most:
        kept = max(most * len(text) // width // 2, 1)
        text = f"{text[:kept]}…{text[-kept:]}"
    return text.replace("$", r"\$")


def legend_label(text: str) -> str:
    """A legend would leave out a label that starts with an underscore."""
    return literal(f" {text}" if text.startswith("_") else text)


@cache
def _settings() -> dict[Any, Any]:
    installed = {font.name for font in fontManager.ttflist}
    return {
        "font.family": ["DejaVu Sans", *[name for name in CJK_FONTS if name in installed][:2], "sans-serif"],
        "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
        "font.size": 10,
        "text.usetex": False,
        "text.parse_math": True,
        "axes.titlesize": 10,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.formatter.limits": (-4, 6),
        "axes.prop_cycle": cycler(color=PALETTE),
        "xtick.labelsize": 9,
        "ytick.labelsize": 9,
        "legend.fontsize": 9,
        "legend.frameon": False,
        "lines.markersize": 5,
        "svg.fonttype": "none",  # the reader's browser then finds a font for any script
        "svg.hashsalt": "bayescompare",
        "pdf.fonttype": 42,  # journals refuse Type 3
    }


@contextmanager
def styled() -> Iterator[None]:
    """The report's style, for a `with` block or as the decorator `@styled()`."""
    fonts = logging.getLogger("matplotlib.font_manager")
    level = fonts.level
    with mpl.rc_context(_settings()), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        fonts.setLevel(logging.ERROR)
        try:
            yield
        finally:
            fonts.setLevel(level)


class NotebookFigure(Figure):
    """Jupyter shows a plain `Figure` as a picture only once pyplot has started its backend."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        buffer = io.BytesIO()
        with styled():
            self.savefig(buffer, format="png", dpi=2 * NOTEBOOK_DPI, facecolor="white")
        return buffer.getvalue(), {"width": round(self.get_figwidth() * NOTEBOOK_DPI)}


def new_figure(height: float = 3.4, width: float = WIDTH) -> Figure:
    """Unknown to pyplot, so it opens no window and needs no closing."""
    return NotebookFigure(figsize=(width, height), layout="constrained")


def panel(ax: Axes | None, height: float = 3.4) -> tuple[Figure, Axes]:
    """The caller's axes with their figure, or new ones."""
    ax = ax or new_figure(height).add_subplot()
    figure = ax.get_figure(root=True)
    assert figure is not None
    return figure, ax


def legend_above(ax: Axes, columns: int = 4, gap: float = 0.2) -> None:
    """Outside the data, which it could otherwise hide."""
    ax.yaxis.get_offset_text().set_horizontalalignment("right")  # a factor such as 1e6 sits in the same corner
    handles, labels = ax.get_legend_handles_labels()
    room = LEGEND_LETTERS - max((len(label.get_text()) for label in ax.get_yticklabels()), default=0)
    while columns > 1 and _legend_letters(labels, columns) > room:
        columns -= 1
    rows = max(math.ceil(len(labels) / columns), 1)
    place: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderaxespad": gap}
    ax.legend(handles, labels, ncols=max(math.ceil(len(labels) / rows), 1), columnspacing=1.4, **place)


def _legend_letters(labels: list[str], columns: int) -> int:
    """Roughly a legend's width, in which a handle with its gaps counts as seven letters."""
    rows = max(math.ceil(len(labels) / columns), 1)
    return sum(7 + max(map(len, column)) for column in batched(labels, rows))


def signed_tick(value: float, position: float) -> str:
    """A tick formatter for axes that span many powers of ten."""
    text = re.sub("^1(0{4,})$", lambda power: f"1e{len(power[1])}", number(abs(value), 6))
    return f"−{text}" if value < 0 else text


def plain_log_ticks(axis: Axis) -> None:
    """0.1, 1, 10, 1e6 on an axis that is already logarithmic. Typeset powers are slow, and scatter in SVG text."""
    low, high = sorted(axis.get_view_interval())
    chooser = LogFormatter(minor_thresholds=(1, 0.4))
    chooser.set_axis(axis)
    chooser.set_locs()
    axis.set_major_formatter(signed_tick)
    minor = FuncFormatter(lambda value, _: signed_tick(value, _) if chooser(value) else "")
    axis.set_minor_formatter(minor if high < 100 * low else NullFormatter())
