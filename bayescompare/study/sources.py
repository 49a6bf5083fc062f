"""Where a study's data come from: a simulator, ours or the user's, or a table to resample."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bayescompare.basics.errors import InputError, require_choice, require_integer, unknown_name
from bayescompare.data.dataset import Dataset
from bayescompare.data.simulators import SIMULATORS, Simulation
from bayescompare.data.table import read_table
from bayescompare.results.folder import content_digest
from bayescompare.study.identity import Value, canonical, digest

type Simulator = Callable[..., Simulation]

TEST_SHARE = 0.25
PROBES = 3
"""Seeds on which a user's simulator is tried before a study."""


@dataclass(frozen=True, eq=False)
class Source:
    simulate: Simulator
    kind: str
    """A simulator's name, "table" or "custom". Seeds depend on it, and so not on a table's path."""
    table: Dataset | None = None
    content: str = ""


@dataclass(frozen=True, eq=False)
class Sampling:
    """A source with its settings."""

    source: Source
    settings: dict[str, Value]
    """Without those that equal their defaults."""
    content: str
    """What tells its data from another's with the same settings."""

    def draw(self, seed: int) -> Simulation:
        return self.source.simulate(seed, **self.settings)

    def seed_key(self, seed: int) -> str:
        """The number of test rows is left out, so that it does not change the training rows."""
        return digest(seed, self.source.kind, {key: item for key, item in self.settings.items() if key != "test_rows"})


def resample(table: Dataset, seed: int, *, rows: int | None = None, test_rows: int | None = None) -> Simulation:
    """Training and test rows without replacement or overlap."""
    if test_rows is None:
        test_rows = max(round(TEST_SHARE * len(table)), 1)
    require_integer(f"With {len(table):,} rows in the table, test_rows", test_rows, 1, len(table) - 1)
    spare = len(table) - test_rows
    rows = spare if rows is None else rows
    require_integer(f"With {len(table):,} rows in the table and {test_rows:,} test rows, rows", rows, 1, spare)
    order = np.random.default_rng(seed).permutation(len(table))
    return Simulation(table.take(np.sort(order[:rows])), table.take(np.sort(order[-test_rows:])))


def open_source(name: Value | None, target: Value | None, base: Path, **reading: Any) -> Source:
    """`reading` holds keywords of `read_table`."""
    if not isinstance(name, str):
        raise InputError(f"[data] needs a source: {', '.join(SIMULATORS)}, or the path of a table.")
    if name in SIMULATORS:
        if target is not None:
            raise InputError(f"A target is a table's column, and the source {name!r} is a simulator.")
        return Source(SIMULATORS[name], name)
    if target is None and not Path(name).suffix:
        raise unknown_name("source", name, SIMULATORS)
    if not isinstance(target, str | int) or isinstance(target, bool):
        raise InputError(f'Say which column of {name} to predict, with target = "COLUMN" under [data].')
    table = read_table(base / Path(name).expanduser(), str(target), **reading)
    table.source = name
    return Source(partial(resample, table), "table", table, content_digest([table]))


def custom_source(simulator: Simulator) -> Source:
    if not callable(simulator):
        raise InputError(f"The simulator must be a function of a seed, not a {type(simulator).__name__}.")
    text = ""
    with suppress(OSError, TypeError):  # typed at a prompt, or not a function: its output must tell it apart
        text = inspect.getsource(simulator)
    return Source(simulator, "custom", content=text)


def configure(source: Source, given: dict[str, Value]) -> tuple[Sampling, Dataset | None]:
    """Check the settings by using them. Also gives an example of the training data, if one can be had."""
    signature = inspect.signature(source.simulate)
    parameters = list(signature.parameters.values())[1:]
    defaults = {item.name: item.default for item in parameters if item.kind != item.VAR_POSITIONAL}
    settings = {}
    for name, value in given.items():
        if not any(item.kind == item.VAR_KEYWORD for item in parameters):
            if not defaults:
                raise InputError(f"The simulator takes no settings, but [data] gives {name!r}.")
            require_choice(f"[data] setting for the {source.kind} source", name, defaults)
        default = defaults.get(name)
        if source.table is not None or type(default) is int:
            value = canonical(value)
        if not _is_default(value, default):
            settings[name] = value
    try:
        signature.bind(0, **settings)
    except TypeError as error:
        raise InputError(f"The simulator is called as simulator(seed, **settings), which fails: {error}.") from None
    if source.kind != "custom":
        return Sampling(source, settings, source.content), source.simulate(0, **settings).data
    sampling, example = Sampling(source, settings, digest(source.content, _behaviour(source.simulate, settings))), None
    with suppress(Exception):  # the trials that meet this will record it
        example = sampling.draw(0).data
    return sampling, example


def _is_default(value: Value, default: Any) -> bool:
    same_kind = isinstance(default, int | float | str) and isinstance(value, bool) == isinstance(default, bool)
    return same_kind and value == default


def _behaviour(simulate: Simulator, settings: dict[str, Value]) -> list[str | None]:
    """A simulator's text misses what it closes over or calls, so it is known by its output too."""
    outputs = [_probe(simulate, seed, settings) for seed in range(PROBES)]
    again = _probe(simulate, 0, settings)
    if outputs[0] and again and outputs[0] != again:
        raise InputError("The simulator gave different data for one seed. Draw from numpy.random.default_rng(seed).")
    return outputs


def _probe(simulate: Simulator, seed: int, settings: dict[str, Value]) -> str | None:
    try:
        found = simulate(seed, **settings)
    except Exception:
        return None  # the trials that meet this will record it
    if not (isinstance(found, Simulation) and isinstance(found.data, Dataset) and isinstance(found.test, Dataset)):
        raise InputError("The simulator must return Simulation(Dataset(X, t), Dataset(test_X, test_t)).")
    if found.truth is not None and np.shape(found.truth) != (len(found.test),):
        raise InputError("A simulation's truth must be a vector with a value for each test row.")
    return digest(content_digest([found.data, found.test]), [found.truth, found.coefficients, found.parameters])
