"""A study that is one comparison or one selection, saved as any other is."""

from pathlib import Path

from bayescompare.data.dataset import Dataset
from bayescompare.jobs.comparison import Comparison
from bayescompare.jobs.comparison.run import plan_comparison
from bayescompare.jobs.selection import Selection
from bayescompare.jobs.selection.run import plan_selection
from bayescompare.jobs.settings import Job, Progress
from bayescompare.results.folder import Result, run_and_save
from bayescompare.study.grid import Study


def single_data(study: Study) -> tuple[Dataset, Dataset | None, Dataset | None]:
    """The data, the test rows if `test_rows` is given, and the noise-free targets. The seed is the study's own."""
    (cell,), given = study.cells, study.file.data
    if cell.sampling.source.table is not None and not {"rows", "test_rows"} & set(given):
        return cell.sampling.source.table, None, None
    simulation = cell.sampling.draw(study.file.seed)
    simulation.data.source = simulation.data.source or study.file.name
    return simulation.data, simulation.test if "test_rows" in given else None, simulation.noise_free


def run_single(
    study: Study, out: Path | None, progress: Progress | None, command: str | None = None
) -> tuple[Result, Path]:
    (cell,), (data, test, truth) = study.cells, single_data(study)
    methods, options = cell.settings.methods, cell.settings.options
    scoring = {name: getattr(cell.settings, name) for name in ("folds", "validation", "seed")}
    job: Job[Comparison] | Job[Selection]
    if study.file.kind == "selection":
        job = plan_selection(list(cell.models.values()), data, methods[0], options, test, **scoring)
    else:
        job = plan_comparison(cell.model, data, methods, options, test, truth, **scoring)
    return run_and_save(job, out, progress, command, study.file.name)[:2]
