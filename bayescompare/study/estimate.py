"""A dry run: how much there is to do, and about how long it would take."""

import time
from pathlib import Path

import numpy as np

from bayescompare.basics.phrases import counted, number
from bayescompare.study.batch import Unit, one_thread, run_unit
from bayescompare.study.folder import require_folder
from bayescompare.study.grid import Study
from bayescompare.study.pools import cores
from bayescompare.study.run import count_missing
from bayescompare.study.store import STORE_FILE, open_store

TIMED_CELLS = 12
PATIENCE_SECONDS = 5.0
"""No more grid points are timed after this."""


def dry_run(study: Study, folder: Path | None, workers: int | None) -> str:
    """Times a replicate at a few random grid points. Nothing is saved."""
    if study.file.replicates is None:
        return f"Study {study.file.name}: a single {study.file.kind}. The file is in order."
    if folder:
        require_folder(study, folder)
    with open_store(folder / STORE_FILE if folder and (folder / STORE_FILE).exists() else None) as store:
        units, missing = count_missing(store, study)
    size = f"{counted(len(study.cells), 'grid point')} with {counted(study.replicates, 'replicate')}"
    lines = [f"Study {study.file.name}: {counted(study.trials, 'trial')}, at {size}.", *study.notes]
    if missing < study.trials:
        lines.append(f"Already done in {folder}: {study.trials - missing:,}. Still to do: {missing:,}.")
    if missing:
        start, each = _time_trials(study)
        workers = min(workers or cores(), units)
        estimate = _duration(start + each * missing / workers)
        lines.append(f"Estimated time: about {estimate} with {counted(workers, 'worker')}.")
    return "\n".join(lines)


def _time_trials(study: Study) -> tuple[float, float]:
    """Seconds for imports and compiling, and for a trial. Each unit is run twice, to tell the two apart."""
    start = steady = 0.0
    trials = 0
    with one_thread():
        for place in np.random.default_rng(0).permutation(len(study.cells))[:TIMED_CELLS]:
            cell = study.cells[place]
            cold, warm = (_seconds(Unit(cell, 0, cell.labels)) for _ in range(2))
            start, steady, trials = start + max(cold - warm, 0), steady + warm, trials + len(cell.labels)
            if steady > PATIENCE_SECONDS:
                break
    return start, steady / trials


def _seconds(unit: Unit) -> float:
    started = time.perf_counter()
    run_unit(unit)
    return time.perf_counter() - started


def _duration(seconds: float) -> str:
    unit, length = ("h", 3600) if seconds >= 5400 else ("min", 60) if seconds >= 90 else ("s", 1)
    return f"{number(max(seconds / length, 1), 2)} {unit}"
