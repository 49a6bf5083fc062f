"""Where a study's data come from: a simulator, ours or the user's, or a table to resample."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from bayescompare.basics.arrays import Indices
from bayescompare.basics.errors import InputError, require_choice, require_integer
from bayescompare.data.dataset import Dataset
from bayescompare.data.simulators import Simulation
from bayescompare.jobs.scoring import with_clusters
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
    folds_by: str | None = None

    def draw(self, seed: int) -> Simulation:
        simulation = self.source.simulate(seed, **self.settings)
        if self.folds_by is None or self.source.table is not None:  # a table was read with its clusters
            return simulation
        return replace(simulation, data=with_clusters(simulation.data, self.folds_by))

    def seed_key(self, seed: int) -> str:
        """The number of test rows is left out, so that it does not change the training rows."""
        return digest(seed, self.source.kind, {key: item for key, item in self.settings.items() if key != "test_rows"})


def resample(table: Dataset, seed: int, *, rows: int | None = None, test_rows: int | None = None) -> Simulation:
    """Training and test rows without replacement or overlap. With clusters, no cluster has rows of both kinds."""
    if test_rows is None:
        test_rows = max(round(TEST_SHARE * len(table)), 1)
    require_integer(f"With {len(table):,} rows in the table, test_rows", test_rows, 1, len(table) - 1)
    spare = len(table) - test_rows
    rows = spare if rows is None else rows
    require_integer(f"With {len(table):,} rows in the table and {test_rows:,} test rows, rows", rows, 1, spare)
    rng = np.random.default_rng(seed)
    if table.clusters is None:
        order = rng.permutation(len(table))
        training, test = order[:rows], order[-test_rows:]
    else:
        training, test = _split_clusters(table.clusters, test_rows, rng)
        training = training[:rows]
    return Simulation(table.take(np.sort(training)), table.take(np.sort(test)))


def _split_clusters(clusters: np.ndarray, test_rows: int, rng: np.random.Generator) -> tuple[Indices, Indices]:
    """The test rows are whole clusters, as few as reach that number and never all. The rest go cluster by cluster."""
    labels, codes = np.unique(clusters, return_inverse=True)
    if len(labels) < 2:
        raise InputError("The column of folds_by has one level, so none can be held out.")
    turn = rng.permutation(len(labels))[codes]
    order = np.lexsort((rng.permutation(len(codes)), turn))
    last_turn = min(turn[order[test_rows - 1]], len(labels) - 2)
    is_test = turn[order] <= last_turn
    return order[~is_test], order[is_test]


def table_source(table: Dataset) -> Source:
    return Source(partial(resample, table), "table", table, content_digest([table]))


def custom_source(simulator: Simulator) -> Source:
    if not callable(simulator):
        raise InputError(f"The simulator must be a function of a seed, not a {type(simulator).__name__}.")
    text = ""
    with suppress(OSError, TypeError):  # typed at a prompt, or not a function: its output must tell it apart
        text = inspect.getsource(simulator)
    return Source(simulator, "custom", content=text)


def configure(source: Source, given: dict[str, Value], folds_by: str | None) -> tuple[Sampling, Dataset | None]:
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
        sampling = Sampling(source, settings, source.content, folds_by)
        return sampling, sampling.draw(0).data
    sampling = Sampling(source, settings, digest(source.content, _behaviour(source.simulate, settings)), folds_by)
    try:
        example = source.simulate(0, **settings).data
    except Exception:
        return sampling, None  # the trials that meet this will record it
    return sampling, with_clusters(example, folds_by)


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
