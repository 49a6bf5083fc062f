"""Handing units to a pool in batches of the right size, and recovering from a worker's death."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from dataclasses import dataclass, field
from itertools import islice

from bayescompare.basics.errors import InputError
from bayescompare.study.batch import Finished, Record, Unit, failure
from bayescompare.study.pools import Pool

BATCH_SECONDS = 0.5
LARGEST_BATCH = 1000


@dataclass
class Backlog:
    """The units still to do. They are made only as they are needed, which keeps memory flat."""

    units: Iterator[Unit]
    size: int
    returned: deque[Unit] = field(default_factory=deque)
    seconds_each: float | None = None

    def take(self, slots: int) -> list[Unit]:
        """Smaller towards the end, so that the workers finish together."""
        timely = BATCH_SECONDS / self.seconds_each if self.seconds_each else 1
        count = max(int(min(timely, LARGEST_BATCH, self.size / slots)), 1)
        batch = [self.returned.popleft() for _ in range(min(count, len(self.returned)))]
        batch += islice(self.units, count - len(batch))
        self.size -= len(batch)
        return batch

    def settle(self, batch: list[Unit], finished: Finished) -> None:
        self.seconds_each = finished.seconds / finished.units
        self.returned.extend(batch[finished.units :])
        self.size += len(batch) - finished.units


def work_through(backlog: Backlog, pool: Pool) -> Iterator[list[Record]]:
    """Records as they are finished."""
    running: dict[Future[Finished], list[Unit]] = {}
    suspects: list[Unit] = []
    while backlog.size or running:
        slots = pool.slots()
        while backlog.size and len(running) < slots and not suspects:
            batch = backlog.take(slots)
            running[pool.submit(batch)] = batch
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            batch = running.pop(future)
            try:
                finished = _result(future)
            except pool.deaths:
                suspects += batch
            else:
                backlog.settle(batch, finished)
                yield finished.records
        while suspects and not running:
            yield from _run_alone(suspects.pop(), pool)


def _result(future: Future[Finished]) -> Finished:
    try:
        return future.result()
    except CancelledError:
        raise OSError("The connection to the workers was lost. Run the study again to resume it.") from None


def _run_alone(unit: Unit, pool: Pool) -> Iterator[list[Record]]:
    """With nothing else running, a second death is this trial's own."""
    for label in unit.labels:
        trial = unit._replace(labels=(label,))
        try:
            yield _result(pool.submit([trial])).records
        except pool.deaths:
            yield failure(trial, InputError("Its worker process died, perhaps for lack of memory."))
