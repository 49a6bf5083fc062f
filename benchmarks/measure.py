"""Timing, and the table that the benchmarks print."""

import os
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

from bayescompare.basics.phrases import number


class Row(NamedTuple):
    work: str
    peer: str
    ours: float
    theirs: float
    """Seconds for the same work."""
    target: float | None = None

    def __str__(self):
        ratio = self.theirs / self.ours
        target = "" if self.target is None else f"{self.target:,g}×" + " (missed)" * bool(ratio < self.target)
        shown = f"{ratio:,.0f}" if ratio >= 10 else f"{ratio:.1f}"
        return f"| {self.work} | {self.peer} | {duration(self.ours)} | {duration(self.theirs)} | {shown}× | {target} |"


HEADER = "| work | peer | ours | peer's | ratio | target |\n|---|---|--:|--:|--:|--:|"


def duration(seconds):
    return f"{number(seconds, 3)} s" if seconds >= 1 else f"{number(1000 * seconds, 3)} ms"


def timed(work):
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def best(work, budget=3.0):
    """The shortest of at least two runs that fill about `budget` seconds, and the result."""
    runs = [timed(work), timed(work)]
    while sum(seconds for seconds, _ in runs) < budget:
        runs.append((timed(work)[0], None))
    return min(seconds for seconds, _ in runs), runs[0][1]


def process(*arguments, **environment):
    """Seconds, peak bytes and standard output of Python with these arguments, in a scratch folder."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as out:
        started, command = time.perf_counter(), [sys.executable, *map(str, arguments)]
        child = subprocess.Popen(command, cwd=folder, env=os.environ | environment, stdout=out)
        _, status, usage = os.wait4(child.pid, 0)
        seconds, child.returncode = time.perf_counter() - started, status
        assert status == 0, command
        out.seek(0)
        return seconds, usage.ru_maxrss * 1024, out.read()
