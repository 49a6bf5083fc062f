"""The study runner's memory and overhead on 100,000 trials of `evidence` and `exact`.

    python benchmarks/study_scale.py [TRIALS] [WORKERS]

No scores are asked for, which makes trials as cheap, and the overhead's share as large, as they can be.
"""

import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import psutil

from bayescompare.study.grid import plan_study
from bayescompare.study.run import run_trials

METHODS, ROWS = ["evidence", "exact"], [10, 30, 100, 300]


def megabytes() -> float:
    """Resident in this process and its workers."""
    total, this = 0, psutil.Process()
    for process in (this, *this.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total / 1e6


class Timed:
    """Adds up the time inside a function. What is outside all such is the runner's own."""

    def __init__(self, function):
        self.function, self.seconds = function, 0.0

    def __call__(self, *arguments, **settings):
        started = time.perf_counter()
        try:
            return self.function(*arguments, **settings)
        finally:
            self.seconds += time.perf_counter() - started


def main(trials: int = 100_000, workers: int = 1) -> None:
    written = {
        "replicates": trials // (len(METHODS) * len(ROWS)),
        "methods": METHODS,
        "scores": [],
        "data": {"source": "linear", "rows": ROWS, "features": 5},
    }
    memory = {}

    def watch(label: str, done: int, total: int) -> None:
        if (tenth := 10 * done // total) not in memory:
            memory[tenth] = megabytes()

    started = time.perf_counter()
    study = plan_study(written)
    first = study.cells[0]
    fitting, simulating = Timed(first.run), Timed(first.sampling.source.simulate)
    if workers == 1:
        source = replace(first.sampling.source, simulate=simulating)
        cells = [replace(cell, run=fitting, sampling=replace(cell.sampling, source=source)) for cell in study.cells]
        study = replace(study, cells=tuple(cells))
    with tempfile.TemporaryDirectory() as folder:
        result = run_trials(study, Path(folder), workers, None, watch)
        seconds = time.perf_counter() - started
        sizes = ", ".join(f"{path.name} {path.stat().st_size / 1e6:.1f}" for path in Path(folder).glob("trials.*"))
    print(result.overview)
    print(f"{seconds:.1f} s with {workers} worker(s): {study.trials / seconds:,.0f} trials a second")
    if workers == 1:
        work = fitting.seconds + simulating.seconds
        print(f"Simulating and fitting: {work:.1f} s. The runner's own share: {1 - work / seconds:.1%}")
    print("MB in memory:", ", ".join(f"{used:.0f} at {10 * tenth}%" for tenth, used in memory.items()))
    print(f"MB in memory once the table is written: {megabytes():.0f}. MB on disk: {sizes}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
