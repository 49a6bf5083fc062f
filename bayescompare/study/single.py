"""A study that is one comparison or one selection, saved as any other is."""

from dataclasses import replace
from pathlib import Path

from bayescompare.comparison.run import run_comparison
from bayescompare.data.dataset import Dataset
from bayescompare.jobs import Progress, Provenance, library_versions
from bayescompare.model.problem import prepare
from bayescompare.results.folder import Result, default_folder, fingerprint, require_available, write_result
from bayescompare.selection.run import run_selection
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
    selecting, settings = study.file.kind == "selection", cell.settings
    identity = fingerprint(cell.models if selecting else cell.model, settings, (data, test), library_versions())
    folder = out or default_folder(f"{study.file.name}-{identity[:10]}")
    require_available(folder, identity)
    result: Result
    if selecting:
        result = run_selection(cell.models, data, settings, test, progress)
    else:
        result = run_comparison(prepare(cell.model, data), settings, test, truth, progress)
    result = replace(result, provenance=Provenance(command=command))
    write_result(result, folder, identity)
    return result, folder
