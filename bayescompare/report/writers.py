"""Writing a document's files. Each appears whole or not at all, and none before all are drawn."""

import hashlib
import os
from pathlib import Path

from bayescompare.basics.errors import InputError, require_choice
from bayescompare.report.as_html import html_page
from bayescompare.report.as_markdown import markdown_page
from bayescompare.report.document import Document, Excerpt
from bayescompare.report.images import render, small_png
from bayescompare.report.table_formats import csv_table, latex_table
from bayescompare.results.staging import write_files

type Files = dict[Path, bytes]
type Place = str | os.PathLike[str]

FIGURE_FORMATS = ("pdf", "svg", "png")
TABLE_FORMATS = ("csv", "latex")
LEDGER_FILE = ".bayescompare-exports"
"""The digest of every file that `publish` has written in a folder."""


def write_html(document: Document, path: Place) -> list[Path]:
    return write_files(_html(document, Path(path)))


def write_markdown(document: Document, path: Place) -> list[Path]:
    """The images of NAME.md go in NAME-images beside it."""
    return write_files(_markdown(document, Path(path)))


def export_figures(document: Document, folder: Place, format: str = "pdf") -> list[Path]:
    """Write each figure into `folder` as "pdf", "svg" or "png", and return the files.

    Example:
        >>> report.export_figures(report.build_document(comparison), "paper/figures")
    """
    return write_files(_figures(document, Path(folder), format))


def export_tables(document: Document, folder: Place, format: str = "csv") -> list[Path]:
    """Write each table, with all its rows, into `folder` as "csv" or "latex", and return the files.

    Example:
        >>> report.export_tables(report.build_document(comparison), "paper/tables", "latex")
    """
    return write_files(_tables(document, Path(folder), format))


def publish(
    document: Document,
    folder: Place,
    format: str | None = None,
    figures: str | None = None,
    tables: str | None = None,
    images: dict[str, str] | None = None,
) -> list[Path]:
    """Write into a result's folder: report.html, unless something else is asked for.

    The folder may hold the user's own files, so an export replaces only an earlier export that nobody has edited.
    report.html is among the names that saving a result claims.
    """
    folder = Path(folder)
    require_choice("report format", "html" if format is None else format, ("html", "markdown"))
    exports = _markdown(document, folder / "report.md") if format == "markdown" else {}
    exports |= _figures(document, folder / "figures", figures) if figures else {}
    exports |= _tables(document, folder / "tables", tables) if tables else {}
    as_html = format == "html" or not (format or figures or tables)
    page = _html(document, folder / "report.html", images) if as_html else {}
    if exports:
        _claim(exports, folder / LEDGER_FILE)
    return write_files(page | exports)


def _html(document: Document, path: Path, images: dict[str, str] | None = None) -> Files:
    return {path: _encoded(html_page(document, images))}


def _markdown(document: Document, path: Path) -> Files:
    folder = path.with_name(f"{path.stem}-images")
    images = {folder / f"{stem}.png": small_png(plot) for stem, plot in document.plots.items()}
    return images | {path: _encoded(markdown_page(document, folder.name))}


def _figures(document: Document, folder: Path, format: str) -> Files:
    require_choice("figure format", format, FIGURE_FORMATS)
    return {folder / f"{stem}.{format}": render(plot, format) for stem, plot in document.plots.items()}


def _tables(document: Document, folder: Path, format: str) -> Files:
    require_choice("table format", format, TABLE_FORMATS)
    files = {}
    for stem, shown in document.tables.items():
        table = shown.whole() if isinstance(shown, Excerpt) else shown
        if format == "latex":
            files[folder / f"{stem}.tex"] = _encoded(latex_table(table, stem))
        else:
            files[folder / f"{stem}.csv"] = _encoded(csv_table(table))
    return files


def _encoded(text: str) -> bytes:
    """A file's name, and so a report's text, can hold bytes that are not UTF-8."""
    return text.encode(errors="backslashreplace")


def _claim(files: Files, ledger: Path) -> None:
    known = set(ledger.read_text().split()) if ledger.exists() else set()
    known |= {hashlib.sha256(content).hexdigest() for content in files.values()}
    for path in files:
        if os.path.lexists(path.parent) and not path.parent.is_dir():
            raise InputError(f"Cannot write in {path.parent}, which is not a folder. Move it away first.")
        if os.path.lexists(path) and not (path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() in known):
            raise InputError(f"{path} was not written by bayescompare, or has been edited since. Move it away first.")
    write_files({ledger: "\n".join(sorted(known)).encode()})
