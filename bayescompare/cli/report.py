"""`bayescompare report`."""

from argparse import Namespace
from pathlib import Path

from bayescompare.basics.phrases import printable
from bayescompare.report.document import Document
from bayescompare.report.results import build_document
from bayescompare.report.writers import publish
from bayescompare.results.folder import load
from bayescompare.study.result import holds_study, load_study


def main(arguments: Namespace) -> None:
    folder = Path(arguments.result)
    written = publish(_read_document(folder), folder, arguments.format, arguments.figures, arguments.tables)
    print(printable("\n".join(map(str, written))))


def _read_document(folder: Path) -> Document:
    return build_document(load_study(folder) if holds_study(folder) else load(folder))
