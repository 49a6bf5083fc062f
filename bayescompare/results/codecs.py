"""The pieces from which `layout` describes the saved format. Each turns one sort of value into plain form and back.

The plain form is JSON's values and NumPy arrays of numbers. None stands for itself everywhere.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from bayescompare.basics.errors import InputError

NOT_FINITE = ("inf", "-inf", "nan")


@dataclass
class Tables:
    """The parts that several records share, in plain form, by table and then by name."""

    plain: dict[str, dict[str, Any]] = field(default_factory=lambda: defaultdict(dict))
    names: dict[int, str] = field(default_factory=dict)
    """Of the parts written so far, by their `id`."""
    built: dict[tuple[str, str], Any] = field(default_factory=dict)
    """The parts read so far."""


def unused_name(name: str, taken: Container[str]) -> str:
    """The name itself, or else the first of name-2, name-3, … that is free."""
    found, count = name, 1
    while found in taken:
        count += 1
        found = f"{name}-{count}"
    return found


class Codec:
    def write(self, value: Any, tables: Tables) -> Any:
        return None if value is None else self._write(value, tables)

    def read(self, plain: Any, tables: Tables) -> Any:
        return None if plain is None else self._read(plain, tables)

    def _write(self, value: Any, tables: Tables) -> Any:
        raise NotImplementedError

    def _read(self, plain: Any, tables: Tables) -> Any:
        raise NotImplementedError


@dataclass
class Leaf(Codec):
    to_plain: Callable[[Any], Any]
    from_plain: Callable[[Any], Any]

    def _write(self, value: Any, tables: Tables) -> Any:
        return self.to_plain(value)

    def _read(self, plain: Any, tables: Tables) -> Any:
        return self.from_plain(plain)


def _write_number(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _read_number(plain: Any) -> Any:
    return float(plain) if isinstance(plain, str) and plain in NOT_FINITE else plain


TEXT = Leaf(str, str)
FLAG = Leaf(bool, bool)
INTEGER = Leaf(int, int)
NUMBER = Leaf(_write_number, _read_number)
"""An array passes too, for what is a number with one group and an array with several."""
ARRAY = Leaf(np.asarray, np.asarray)
LABELS = Leaf(lambda labels: np.asarray(labels).tolist(), lambda plain: np.array(plain, dtype=str))
"""An array of text, as lists."""


@dataclass
class Many(Codec):
    """A tuple, as a list."""

    item: Codec

    def _write(self, value: Any, tables: Tables) -> Any:
        return [self.item.write(item, tables) for item in value]

    def _read(self, plain: Any, tables: Tables) -> Any:
        return tuple(self.item.read(item, tables) for item in plain)


TEXTS = Many(TEXT)


@dataclass
class ByName(Codec):
    """A dictionary with text keys, in their order."""

    item: Codec

    def _write(self, value: Any, tables: Tables) -> Any:
        return {name: self.item.write(item, tables) for name, item in value.items()}

    def _read(self, plain: Any, tables: Tables) -> Any:
        return {name: self.item.read(item, tables) for name, item in plain.items()}


class At(NamedTuple):
    """A field whose attribute is not named as its key is. The last part of a dotted path names the argument."""

    path: str
    codec: Codec


class Record(Codec):
    """An object with these keys. `build` makes it from them, if its class cannot.

    A key that the file lacks takes the class's default, and one that only a later release knows is passed over.
    """

    def __init__(self, of: type, build: Callable[..., Any] | None = None, /, **keys: Codec | At) -> None:
        self.of, self.build = of, build or of
        self.keys = {key: found if isinstance(found, At) else At(key, found) for key, found in keys.items()}

    def _write(self, value: Any, tables: Tables) -> Any:
        return {key: codec.write(attrgetter(path)(value), tables) for key, (path, codec) in self.keys.items()}

    def _read(self, plain: Any, tables: Tables) -> Any:
        present = [(key, at) for key, at in self.keys.items() if key in plain]
        return self.build(**{at.path.rpartition(".")[2]: at.codec.read(plain[key], tables) for key, at in present})


class OneOf(Codec):
    """One of several records, told apart by the key "kind"."""

    def __init__(self, **kinds: Record) -> None:
        self.kinds: Mapping[str, Record] = kinds

    def _write(self, value: Any, tables: Tables) -> Any:
        for kind, record in self.kinds.items():
            if type(value) is record.of:
                return {"kind": kind, **record.write(value, tables)}
        raise InputError(f"A result that holds a {type(value).__name__} cannot be saved: the format has no such part.")

    def _read(self, plain: Any, tables: Tables) -> Any:
        if plain["kind"] not in self.kinds:
            raise InputError(f"It has a part of the unknown kind {plain['kind']!r}. Upgrade bayescompare.")
        return self.kinds[plain["kind"]].read(plain, tables)


@dataclass
class Shared(Codec):
    """A part that is written once, in a table, and elsewhere stands as its name there."""

    table: str
    item: Codec
    name: Callable[[Any], str]

    def _write(self, value: Any, tables: Tables) -> Any:
        if id(value) not in tables.names:
            name = tables.names[id(value)] = unused_name(self.name(value), tables.plain[self.table])
            tables.plain[self.table][name] = self.item.write(value, tables)
        return tables.names[id(value)]

    def _read(self, plain: Any, tables: Tables) -> Any:
        if (self.table, plain) not in tables.built:
            tables.built[self.table, plain] = self.item.read(tables.plain[self.table][plain], tables)
        return tables.built[self.table, plain]
