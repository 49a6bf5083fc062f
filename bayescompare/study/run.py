"""Running a study: do what is missing, save it as it comes, then write the table."""

import os
from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path

from bayescompare.basics.errors import InputError, require_integer
from bayescompare.jobs.settings import Progress
from bayescompare.results.folder import Result, default_folder
from bayescompare.study.batch import Record
from bayescompare.study.folder import occupy, set_aside
from bayescompare.study.grid import Study, Written, plan_study
from bayescompare.study.pools import THIS_PROCESS, cores, dask_pool, local_pool
from bayescompare.study.result import StudyResult, write_table
from bayescompare.study.schedule import Backlog, work_through
from bayescompare.study.single import run_single
from bayescompare.study.sources import Simulator
from bayescompare.study.store import STORE_FILE, Store, open_store

POOL_SECONDS = 2.0
"""Work shorter than this is done before worker processes would repay their start."""
FEW_UNITS = 8
"""So few are not worth a compile in each worker."""


def run_study(
    study: Written,
    out: str | os.PathLike[str] | None = None,
    *,
    simulator: Simulator | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> StudyResult | Result:
    """Run or resume a study, and save it.

    Args:
        study: A TOML file's path, or a dictionary with the same keys.
        out: The folder; by default bayescompare-results/NAME. Trials that it already holds are not run again.
        simulator: `simulator(seed, **settings) -> Simulation` takes the place of a source, and [data] holds its
            settings.
        workers: How many local processes; by default one for each core, unless the study is short.
        scheduler: The address of a Dask cluster to run on instead.
        progress: Called with what is being done, and how many of how many steps are finished.

    Returns:
        A `StudyResult`, or for a single comparison or selection, that.

    Example:
        >>> run_study({"replicates": 20, "data": {"source": "linear", "rows": [10, 100]}}, "results").trials
    """
    require_workers(workers, scheduler)
    plan, folder = plan_study(study, simulator), None if out is None else Path(out)
    if plan.file.replicates is None:
        return run_single(plan, folder, progress)[0]
    return run_trials(plan, folder, workers, scheduler, progress).loaded()


def require_workers(workers: int | None, scheduler: str | None) -> None:
    if workers is not None:
        require_integer("workers", workers, 1, 1024)
        if scheduler is not None:
            raise InputError("Give workers or a scheduler, not both: a cluster has its own workers.")


def count_missing(store: Store, study: Study) -> tuple[int, int]:
    """Units, and trials."""
    units = trials = 0
    for unit in store.missing(study):
        units, trials = units + 1, trials + len(unit.labels)
    return units, trials


def run_trials(
    study: Study, out: Path | None, workers: int | None, scheduler: str | None, progress: Progress | None
) -> StudyResult:
    folder, total = out or default_folder(study.file.name), study.trials
    tell = progress or (lambda label, done, total: None)
    with occupy(study, folder), open_store(folder / STORE_FILE) as store:
        notes = set_aside(study, folder)
        units, missing = count_missing(store, study)
        done = reused = total - missing
        tell("Running trials", done, total)
        with closing(_records(study, Backlog(store.missing(study), units), workers, scheduler)) as finished:
            for records in finished:
                store.add(records)
                tell("Running trials", done := done + len(records), total)
        tell("Writing the table", done, total)
        manifest = write_table(study, store, folder)
    return StudyResult(folder, manifest, reused, notes)


def _records(study: Study, backlog: Backlog, workers: int | None, scheduler: str | None) -> Generator[list[Record]]:
    if scheduler is None and workers is None and not _needs_pool_at_once(study, backlog):
        yield from _while_short(backlog)
    if not backlog.size:
        return
    count = min(workers or cores(), backlog.size)
    if scheduler is None and count == 1:
        yield from work_through(backlog, THIS_PROCESS)
        return
    with local_pool(count) if scheduler is None else dask_pool(scheduler) as pool:
        yield from work_through(backlog, pool)


def _needs_pool_at_once(study: Study, backlog: Backlog) -> bool:
    """A compile in this process would be wasted."""
    return backlog.size > FEW_UNITS and any(cell.compiles for cell in study.cells)


def _while_short(backlog: Backlog) -> Iterator[list[Record]]:
    """Work here until what remains looks long. The first unit pays for imports, so its time says nothing."""
    for number, records in enumerate(work_through(backlog, THIS_PROCESS)):
        yield records
        if number and backlog.size > FEW_UNITS and backlog.size * (backlog.seconds_each or 0) > POOL_SECONDS:
            return
