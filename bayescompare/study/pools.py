"""Places to run batches: this process, local worker processes, or a Dask cluster."""

import pickle
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager
from dataclasses import dataclass

from bayescompare.basics.errors import InputError
from bayescompare.basics.workers import worker_processes
from bayescompare.study.batch import Finished, Unit, run_batch
from bayescompare.study.identity import code_version

CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Pool:
    submit: Callable[[Sequence[Unit]], Future[Finished]]
    slots: Callable[[], int]
    """How many batches to keep under way."""
    deaths: tuple[type[Exception], ...] = ()
    """What a batch raises if its worker died."""


def _run_now(units: Sequence[Unit]) -> Future[Finished]:
    future: Future[Finished] = Future()
    future.set_result(run_batch(units, code_version()))
    return future


THIS_PROCESS = Pool(_run_now, lambda: 1)


def cores() -> int:
    """Those that this process may use, within a container's limits."""
    import loky

    return loky.cpu_count()


@contextmanager
def local_pool(workers: int) -> Iterator[Pool]:
    with worker_processes(workers) as submit:
        yield Pool(lambda units: submit(run_batch, units, code_version()), lambda: 2 * workers, (BrokenExecutor,))


@contextmanager
def dask_pool(address: str) -> Iterator[Pool]:
    import cloudpickle

    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError("A scheduler needs Dask. Install bayescompare with its 'dask' extra.") from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from None
    with client:
        if not client.nthreads():
            print(f"Waiting for a worker to join {address}.", file=sys.stderr)
        executor = client.get_executor(pure=False)

        def submit(units: Sequence[Unit]) -> Future[Finished]:
            return executor.submit(_run_pickled, cloudpickle.dumps(units), code_version())

        yield Pool(submit, lambda: 2 * max(len(client.nthreads()), 1), (KilledWorker,))


def _run_pickled(units: bytes, version: str) -> Finished:
    """As bytes, the units are neither searched by Dask nor loaded by its scheduler."""
    return run_batch(pickle.loads(units), version)
