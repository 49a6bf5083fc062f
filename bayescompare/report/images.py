"""Plots as the bytes of image files, the same at every run."""

import io
from typing import Any

import matplotlib as mpl
from matplotlib.text import Text

from bayescompare.report.document import Plot
from bayescompare.report.style import styled

PRINT_DPI, SCREEN_DPI = 300, 130
FIRST_CJK = "\u2e80"
UNDATED: dict[str, Any] = {"pdf": {"CreationDate": None}, "svg": dict.fromkeys(("Date", "Creator", "Format", "Type"))}


def render(plot: Plot, extension: str, dpi: int = PRINT_DPI) -> bytes:
    buffer = io.BytesIO()
    with styled():
        figure = plot.draw()
        # Journals want TrueType, but matplotlib embeds the outlines of most CJK fonts validly only as Type 3.
        if extension == "pdf" and any(max(text.get_text(), default="") >= FIRST_CJK for text in figure.findobj(Text)):
            mpl.rcParams["pdf.fonttype"] = 3
        figure.savefig(buffer, format=extension, dpi=dpi, metadata=UNDATED.get(extension), facecolor="white")
    return buffer.getvalue()


def small_png(plot: Plot) -> bytes:
    """With a palette, which makes it a third of the size: these are committed to git."""
    from PIL import Image

    buffer, image = io.BytesIO(), Image.open(io.BytesIO(render(plot, "png", SCREEN_DPI))).convert("RGB")
    image.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(buffer, "png", optimize=True)
    return buffer.getvalue()
