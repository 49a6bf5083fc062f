"""A document as one HTML page that needs no other file, no script and no network."""

import base64
from collections.abc import Iterable
from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from bayescompare.basics.phrases import printable
from bayescompare.report.document import Document, Plot
from bayescompare.report.images import SCREEN_DPI, render


def draw_images(document: Document, names: Iterable[str]) -> dict[str, str]:
    return {name: _image(document.plots[name]) for name in names}


def html_page(document: Document, images: dict[str, str] | None = None) -> str:
    """`images` are the document's plots, if they are drawn already."""
    images = images or draw_images(document, document.plots)
    by_plot = {id(plot): images[name] for name, plot in document.plots.items()}
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    template = environment.from_string(files(__package__).joinpath("page.html").read_text(encoding="utf-8"))
    helpers = {"kind": lambda block: type(block).__name__, "image": lambda plot: by_plot[id(plot)]}
    return printable(template.render(document=document, **helpers))


def _image(plot: Plot) -> str:
    """In an <img>, an SVG's ids and styles cannot clash with another's, and its text still uses the reader's fonts."""
    return "data:image/svg+xml;base64," + base64.b64encode(render(plot, "svg", SCREEN_DPI)).decode()
