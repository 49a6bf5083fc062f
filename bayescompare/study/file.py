"""A study as it was written, with its keys and the kinds of its values checked."""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from bayescompare.basics.errors import InputError, require_choice, require_integer
from bayescompare.data.options import LIST_KEYS
from bayescompare.data.simulators import SIMULATORS
from bayescompare.methods import OneAsked
from bayescompare.methods.method import Method
from bayescompare.study.identity import Value, canonical

type Section = dict[str, Value | tuple[Value, ...]]
"""A tuple is an axis."""

SECTIONS = ("data", "model", "options")
SHARED_KEYS = ("name", "description", "kind", "seed", "methods", *SECTIONS)
KEYS = {
    "trials": (*SHARED_KEYS, "folds", "replicates", "scores"),
    "selection": (*SHARED_KEYS, "folds", "replicates", "candidates", "validation"),
    "comparison": (*SHARED_KEYS, "folds", "validation"),
    "calibration": (*SHARED_KEYS, "replicates"),
}
MOST_REPLICATES = 100_000_000
DEFAULT_REPLICATES = {"trials": 1, "calibration": 200}


@dataclass(frozen=True)
class StudyFile:
    name: str
    description: str = ""
    kind: str = "trials"
    seed: int = 0
    replicates: int | None = None
    """None for a single comparison or selection."""
    methods: tuple[OneAsked, ...] | None = None
    scores: tuple[str, ...] | None = None
    candidates: tuple[str, ...] = ()
    folds: int = 10
    validation: float | None = None
    data: Section = field(default_factory=dict)
    model: Section = field(default_factory=dict)
    options: Section = field(default_factory=dict)


def read_document(path: str | os.PathLike[str]) -> dict[str, Any]:
    try:
        return tomllib.loads(Path(path).read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"The study file cannot be read ({error.strerror}).") from None
    except UnicodeError:
        raise InputError("The text is not UTF-8, as TOML must be. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"This is not valid TOML: {error}.") from None


def check_document(document: Mapping[str, Any], default_name: str) -> StudyFile:
    given: dict[str, Any] = {"name": default_name} | {key: _plain(value) for key, value in document.items()}
    kind = given.get("kind", "trials")
    require_choice("kind of study", kind, KEYS)
    for key, value in given.items():
        require_choice("key", key, [item.name for item in fields(StudyFile)])
        if key not in KEYS[kind]:
            kinds = " or ".join(f'"{other}"' for other, keys in KEYS.items() if key in keys)
            raise InputError(f"The key {key!r} needs kind = {kinds}, and this study's kind is {kind!r}.")
        if key in SECTIONS:
            given[key] = _section(key, value)
        elif key == "methods":
            given[key] = _methods(value)
        elif key in ("scores", "candidates"):
            given[key] = names(key, value)
        elif key in ("name", "description") and not isinstance(value, str):
            raise InputError(f"{key} must be text, not {value!r}.")
        else:
            given[key] = canonical(value)
    if not 0 < len(given["name"].strip()) <= 60:
        raise InputError("name must have from 1 to 60 characters.")
    if kind in DEFAULT_REPLICATES:
        given.setdefault("replicates", DEFAULT_REPLICATES[kind])
    if "replicates" in given:
        require_integer("replicates", given["replicates"], 1, MOST_REPLICATES)
    if kind == "selection" and not given.get("candidates"):
        raise InputError('A selection needs its bases or formulas, as in candidates = ["poly_1", "poly_2"].')
    return StudyFile(**given)


def names(key: str, value: Any) -> tuple[str, ...]:
    listed = (value,) if isinstance(value, str) else value
    if not isinstance(listed, tuple) or not all(isinstance(name, str) for name in listed):
        raise InputError(f"{key} must be a list of names in quotes, not {value!r}.")
    return tuple(dict.fromkeys(listed))


def _methods(value: Any) -> tuple[OneAsked, ...]:
    """A study written in Python may hold functions and `Method`s too."""
    listed = value if isinstance(value, tuple) else (value,)
    if not all(isinstance(item, str | Method) or callable(item) for item in listed):
        raise InputError(f"methods must be a list of names in quotes, not {value!r}.")
    return listed


def axis_values(section: Section, key: str) -> tuple[Value, ...]:
    value = section[key]
    return value if isinstance(value, tuple) else (value,)


def points(section: Section) -> list[dict[str, Any]]:
    """Every combination of its values."""
    combinations = product(*(axis_values(section, key) for key in section))
    return [dict(zip(section, values, strict=True)) for values in combinations]


def names_table(data: Section) -> bool:
    """Whether [data] is about a table, rather than a simulator."""
    sources = axis_values(data, "source") if "source" in data else ()
    return "target" in data or any(isinstance(name, str) and name not in SIMULATORS for name in sources)


def _plain(value: Any) -> Any:
    """A study written in Python may hold arrays, ranges and paths."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple | range):
        return tuple(map(_plain, value))
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _section(section: str, table: Any) -> Section:
    if not isinstance(table, Mapping):
        raise InputError(f"{section} must be a table, written [{section}] on a line of its own.")
    settings = {str(key): _plain(value) for key, value in table.items()}
    for key, value in settings.items():
        where, values = f"[{section}] {key}", value if isinstance(value, tuple) else (value,)
        if key in KEYS["trials"] or key in KEYS["selection"]:
            raise InputError(f"{key} is a key of the whole study. Move it above [{section}] and the other tables.")
        if section == "data" and names_table(settings) and key in LIST_KEYS and values:
            continue  # no axis, so it may mix kinds, as in missing = [-999, "n.d."]
        if not values:
            raise InputError(f"{where} is an empty list, which leaves no grid point.")
        for item in values:
            if not isinstance(item, int | float | str) or item != item:
                raise InputError(f"{where} must be a number, text, true or false, or a list of those, not {item!r}.")
        if len({(isinstance(item, str), isinstance(item, bool)) for item in values}) > 1:
            raise InputError(f"{where} mixes values of different kinds: {list(values)}.")
        if len(set(values)) < len(values):
            raise InputError(f"{where} lists {max(values, key=values.count)!r} more than once.")
    return settings
