"""Progress on standard error: a bar in a terminal, and otherwise a plain line now and then."""

import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from threading import Event, Thread

from bayescompare.basics.phrases import printable
from bayescompare.jobs.settings import Progress

FIRST_WAIT, LONGEST_WAIT = 30.0, 300.0
"""Seconds before a plain line. Each wait is half as long again as the last, so that a log of hours stays short."""


def progress_bar() -> AbstractContextManager[Progress]:
    return _live_bar() if sys.stderr.isatty() else _plain_lines()


@contextmanager
def _live_bar() -> Iterator[Progress]:
    from rich import progress
    from rich.console import Console

    columns = (
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Starting", total=None)
        yield lambda label, done, total: bar.update(task, description=label, completed=done, total=total)


@contextmanager
def _plain_lines() -> Iterator[Progress]:
    """A thread writes them, so that one long step is not silent."""
    state, started, finished = "Starting", time.monotonic(), Event()

    def update(label: str, done: int, total: int) -> None:
        nonlocal state
        state = f"{label}, {done:,} of {total:,} done"

    def write() -> None:
        wait = FIRST_WAIT
        while not finished.wait(wait):
            minutes, seconds = divmod(round(time.monotonic() - started), 60)
            print(printable(f"bayescompare: [{minutes}:{seconds:02}] {state}"), file=sys.stderr, flush=True)
            wait = min(1.5 * wait, LONGEST_WAIT)

    writer = Thread(target=write, daemon=True)
    writer.start()
    try:
        yield update
    finally:
        finished.set()
        writer.join()
