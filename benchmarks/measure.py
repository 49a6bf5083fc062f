"""Timing, in this process or in a new one, and the rows that the benchmarks print."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from math import inf
from typing import NamedTuple

import psutil

from bayescompare.basics.phrases import number

HEADER = "| work | peer | ours | peer's | ratio |\n|---|---|--:|--:|--:|"
BAYESCOMPARE = sys.executable, "-m", "bayescompare"


class Side(NamedTuple):
    """One side's seconds. With a fault, such as a wrong answer, the row has no ratio."""

    seconds: float | None = None
    fault: str = ""

    def __str__(self):
        if self.seconds is None:
            return self.fault
        return f"{duration(self.seconds)} ({self.fault})" if self.fault else duration(self.seconds)


ABSENT = Side(fault="not installed")


def checked(seconds, is_right):
    return Side(seconds, "" if is_right else "wrong answer")


class Row(NamedTuple):
    work: str
    ours: Side
    peer: str = ""
    theirs: Side = Side()

    def __str__(self):
        shown = ""
        if all(side.seconds and not side.fault for side in (self.ours, self.theirs)):
            ratio = self.theirs.seconds / self.ours.seconds
            shown = f"{ratio:,.0f}×" if ratio >= 10 else f"{ratio:#.2g}×"
        return f"| {self.work} | {self.peer} | {self.ours} | {self.theirs} | {shown} |"


def duration(seconds):
    return f"{number(seconds, 3)} s" if seconds >= 1 else f"{number(1000 * seconds, 3)} ms"


def timed(work):
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def best(work, budget=0.7):
    """The shortest of the runs that fill `budget` seconds, and the result. Only very slow work is run just once."""
    shortest, result = timed(work)
    spent = 0.0
    while shortest < 3 and spent < budget:
        seconds = timed(work)[0]
        shortest, spent = min(shortest, seconds), spent + seconds
    return shortest, result


class Run(NamedTuple):
    seconds: float
    peak_bytes: int
    """Of the process and its workers together, sampled twenty times a second."""
    printed: str
    fault: str

    def side(self, is_right):
        """`is_right` judges what was printed."""
        return Side(fault=self.fault) if self.fault else checked(self.seconds, is_right(self.printed))


def process(*command, most_seconds=inf, most_bytes=inf, **environment):
    """Run a command in a scratch folder. At either cap it is ended, with its own workers and nothing else."""
    with (
        tempfile.TemporaryDirectory() as folder,
        tempfile.TemporaryFile("w+") as out,
        tempfile.TemporaryFile("w+") as errors,
    ):
        started, peak, fault = time.perf_counter(), 0, ""
        settings = {"cwd": folder, "env": os.environ | environment, "stdout": out, "stderr": errors}
        child = subprocess.Popen(list(map(str, command)), process_group=0, **settings)
        try:
            while not fault and not _ends_within(child, 0.05):
                peak = max(peak, _resident_bytes(child.pid))
                if peak > most_bytes:
                    fault = f"unfinished at {most_bytes / 1e9:g} GB"
                elif time.perf_counter() - started > most_seconds:
                    fault = f"unfinished after {most_seconds:g} s"
            seconds = time.perf_counter() - started
        finally:
            if child.poll() is None:
                os.killpg(child.pid, signal.SIGKILL)
                child.wait()
        if child.returncode and not fault:
            errors.seek(0)
            print(errors.read(), file=sys.stderr)
            fault = "failed"
        out.seek(0)
        return Run(seconds, peak, out.read(), fault)


def fastest(*command, runs=2):
    return min(process(*command) for _ in range(runs))


def _ends_within(child, seconds):
    with suppress(subprocess.TimeoutExpired):
        child.wait(seconds)
    return child.returncode is not None


def _resident_bytes(pid):
    total, parent = 0, psutil.Process(pid)
    for member in (parent, *parent.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += member.memory_info().rss
    return total
