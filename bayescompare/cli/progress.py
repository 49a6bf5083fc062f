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


def progress_bar(stage: str, started: float) -> AbstractContextManager[Progress]:
    """For one stage of a command, which prints nothing itself meanwhile. `started` is the command's monotonic time."""
    return _live_bar(stage) if sys.stderr.isatty() else _plain_lines(stage, started)


@contextmanager
def _live_bar(stage: str) -> Iterator[Progress]:
    from rich import progress
    from rich.console import Console

    columns = (
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TextColumn("{task.fields[count]}", style="progress.download"),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(stage, total=None, count="")

        def update(label: str, done: int, total: int) -> None:
            bar.update(task, description=label, completed=done, total=total, count=f"{done}/{total}")

        yield update


@contextmanager
def _plain_lines(stage: str, started: float) -> Iterator[Progress]:
    """A thread writes them, so that one long step is not silent."""
    state, finished = stage, Event()

    def update(label: str, done: int, total: int) -> None:
        nonlocal state
        state = f"{label}, {done:,} of {total:,} done"

    def write() -> None:
        while not finished.wait(_until_next_line(time.monotonic() - started)):
            minutes, seconds = divmod(round(time.monotonic() - started), 60)
            print(printable(f"bayescompare: [{minutes}:{seconds:02}] {state}"), file=sys.stderr, flush=True)

    writer = Thread(target=write, daemon=True)
    writer.start()
    try:
        yield update
    finally:
        finished.set()
        writer.join()


def _until_next_line(elapsed: float) -> float:
    """One timetable serves all the stages, so that several short ones do not add up to a long silence."""
    due = wait = FIRST_WAIT
    while due <= elapsed:
        wait = min(1.5 * wait, LONGEST_WAIT)
        due += wait
    return due - elapsed
