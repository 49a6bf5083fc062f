"""Digests that say when two trials are the same trial."""

import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any

from bayescompare.basics.strict_json import strict
from bayescompare.jobs.settings import library_versions

type Value = bool | int | float | str

PACKAGE = Path(__file__).parent.parent
PRESENTATION = ("report", "cli")


def canonical(value: Any) -> Any:
    """4.0 is the same setting as 4."""
    if isinstance(value, dict):
        return {key: canonical(item) for key, item in value.items()}
    return int(value) if isinstance(value, float) and value.is_integer() else value


def digest(*parts: Any) -> str:
    text = json.dumps([canonical(strict(part)) for part in parts], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def replicate_seed(data_key: str, replicate: int) -> int:
    """Of 53 bits, so that it survives being read as a float."""
    return int.from_bytes(hashlib.sha256(f"{data_key} {replicate}".encode()).digest()[:8]) >> 11


@cache
def code_version() -> str:
    """Changes with the libraries, and with any source that can bear on a number."""
    paths = {path.relative_to(PACKAGE).as_posix(): path for path in PACKAGE.rglob("*.py")}
    sources = {name: path.read_text("utf-8") for name, path in paths.items() if name.split("/")[0] not in PRESENTATION}
    return digest(sources, library_versions())
