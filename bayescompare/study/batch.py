"""What a worker does, wherever it runs: a batch of replicates in, rows out."""

import json
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from bayescompare.basics.errors import InputError, describe
from bayescompare.basics.workers import THREADS
from bayescompare.study.cell import Cell, Row
from bayescompare.study.identity import code_version, replicate_seed

LONGEST_SECONDS = 1.5
"""A batch that turns out slower than expected hands back the rest, so that little is ever unsaved."""
ONE_AT_A_TIME = threading.Lock()
"""Compiled models are not safe to share between the threads of a Dask worker."""


class Unit(NamedTuple):
    """One dataset, and the rows still wanted from it."""

    cell: Cell
    replicate: int
    labels: tuple[str, ...]

    @property
    def seed(self) -> int:
        return replicate_seed(self.cell.seed_key, self.replicate)


class Record(NamedTuple):
    cell: str
    replicate: int
    label: str
    failed: bool
    row: str
    """As JSON, which keeps every bit of a float."""


class Finished(NamedTuple):
    records: list[Record]
    units: int
    """How many of the batch's first units they cover."""
    seconds: float


@contextmanager
def one_thread() -> Iterator[None]:
    """Workers fill the cores. One thread also keeps sums in one order, and so results equal to the last bit."""
    import_module("scipy.special")  # brings a BLAS of its own, which must be loaded to be limited
    token = THREADS.set(1)
    try:
        with ONE_AT_A_TIME, threadpool_limits(1):
            yield
    finally:
        THREADS.reset(token)


def run_batch(units: Sequence[Unit], version: str) -> Finished:
    if version != code_version():
        raise InputError("A worker has another version of bayescompare, Python or a library. Install the same on all.")
    records, done = [], 0
    with one_thread():
        started = time.perf_counter()
        while done < len(units) and time.perf_counter() - started < LONGEST_SECONDS:
            records += run_unit(units[done])
            done += 1
        return Finished(records, done, time.perf_counter() - started)


def run_unit(unit: Unit) -> list[Record]:
    cell, seed = unit.cell, unit.seed
    try:
        outcomes = cell.run(cell, cell.sampling.draw(seed), seed, unit.labels)
    except Exception as error:
        return failure(unit, error)
    return [_record(unit, label, outcome) for label, outcome in outcomes.items()]


def failure(unit: Unit, error: Exception) -> list[Record]:
    return [_record(unit, label, error) for label in unit.labels]


def _record(unit: Unit, label: str, outcome: Row | Exception) -> Record:
    if isinstance(outcome, dict) and (undefined := [name for name, value in outcome.items() if value != value]):
        outcome = ArithmeticError(f"{undefined[0]} is not a number.")  # as NaN it would drop out of averages unseen
    if failed := isinstance(outcome, Exception):
        message = describe(outcome) or type(outcome).__name__
        outcome = {"error": message.encode(errors="backslashreplace").decode()}
    return Record(unit.cell.key, unit.replicate, unit.cell.stored_labels[label], failed, json.dumps(outcome))
