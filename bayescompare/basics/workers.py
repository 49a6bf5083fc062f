"""Worker processes that use one thread each, and never outlive their parent."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from typing import Any

type Submit = Callable[..., Future[Any]]

THREADS: ContextVar[int | None] = ContextVar("threads", default=None)
"""How many cores a sampler's chains may use; by default all. It does not change the draws."""
SINGLE_THREADED = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON")}


@contextmanager
def worker_processes(count: int) -> Iterator[Submit]:
    """loky sends lambdas and closures, and does not import the user's script again. Dead workers are replaced."""
    from multiprocessing import Pipe

    import loky

    lifeline, held_open = Pipe(duplex=False)
    with lifeline, held_open, ExitStack() as stack:

        def start() -> Any:
            started = loky.ProcessPoolExecutor(count, initializer=_serve, initargs=(lifeline,), env=SINGLE_THREADED)
            stack.callback(started.shutdown, kill_workers=True)
            return started

        executor = start()

        def submit(*call: Any) -> Future[Any]:
            nonlocal executor
            with suppress(BrokenExecutor):
                return executor.submit(*call)
            executor = start()
            return executor.submit(*call)

        yield submit


def _serve(lifeline: Any) -> None:
    """Leave Ctrl-C to the parent, and end when it does, however it does: its end of the pipe then closes."""

    def watch() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
