"""Reports are passed on, so they name a file without the absolute path to it, which often holds a user's name."""

import shlex
from dataclasses import replace
from pathlib import PurePosixPath, PureWindowsPath

from bayescompare.report.document import Block, Document


def without_folders(path: str) -> str:
    """An absolute path's last part, and any other text as it is."""
    for parsed in (PurePosixPath(path), PureWindowsPath(path)):  # another system may have saved the result
        if parsed.is_absolute() and parsed.name:
            return parsed.name
    return path


def command_without_folders(command: str) -> str:
    words = []
    for word in shlex.split(command):
        option, equals, value = word.partition("=") if word.startswith("--") else ("", "", word)
        words.append(option + equals + without_folders(value))
    return shlex.join(words)


def document_without_folders(document: Document, source: str | None) -> Document:
    """With the data's `source` shortened in the title and the paragraphs."""
    if not source:
        return document
    name = without_folders(source)

    def shortened(block: Block) -> Block:
        return block.replace(source, name) if isinstance(block, str) else block

    sections = tuple(replace(part, blocks=tuple(map(shortened, part.blocks))) for part in document.sections)
    return Document(document.title.replace(source, name), sections)
