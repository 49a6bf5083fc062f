"""Writing the report of a result that has just been saved, and the helper that draws half of it on a second core."""

import pickle
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bayescompare.basics.errors import describe
from bayescompare.basics.workers import Submit, worker_processes
from bayescompare.cli.main import spare_collections
from bayescompare.cli.progress import progress_bar
from bayescompare.jobs.settings import Job
from bayescompare.results.folder import Result, load

if TYPE_CHECKING:
    from bayescompare.study.result import StudyResult

HELPERS_SHARE = slice(1, None, 2)
MOST_CELLS, MOST_WEIGHTS = 5_000_000, 1_000
"""Beyond either, the helper's own copy of a result would cost more than its drawing saves."""


@contextmanager
def helper_for(job: Job[Any]) -> Iterator[Submit | None]:
    """A process that uses the second core while this one starts, if that takes long enough to repay it.

    It compiles the later methods' models into the cache on disk, unless they are there, and then gets ready to draw.
    """
    slow_start = any(method.compile for method in job.settings.methods)
    if not slow_start or job.width > MOST_WEIGHTS or job.width * len(job.data) > MOST_CELLS:
        yield None
        return
    with worker_processes(1) as submit:
        # One task, or loky would take the imports for a leak. Pickled now, since the fits add to the problem.
        submit(_get_ready, pickle.dumps(job.compilations[1:]))
        yield submit


def write_saved_report(
    result: "Result | StudyResult", folder: Path, started: float, helper: Submit | None = None
) -> Path:
    try:
        with progress_bar("Drawing the report", started):
            return _write(result, folder, helper)
    except Exception as error:
        raise OSError(
            f"The result is saved in {folder}, but its report failed. {describe(error)}. "
            f"To try again: {shlex.join(['bayescompare', 'report', str(folder)])}"
        ) from error


def _write(result: "Result | StudyResult", folder: Path, helper: Submit | None) -> Path:
    theirs = helper(_draw_share, folder.absolute()) if helper else None
    from bayescompare.report.as_html import draw_images  # imports matplotlib
    from bayescompare.report.results import build_document
    from bayescompare.report.writers import publish

    document = build_document(result)
    plots = list(document.plots)
    images = draw_images(document, [name for name in plots if not (theirs and name in plots[HELPERS_SHARE])])
    return publish(document, folder, images=images | (theirs.result() if theirs else {}))[0]


def _get_ready(compilations: bytes) -> None:
    spare_collections()
    for compile_model in pickle.loads(compilations):
        with suppress(Exception):  # the method itself will meet it again, and report it
            compile_model()
    for module in ("bayescompare.report", "arviz", "matplotlib.pyplot", "matplotlib.backends.backend_svg"):
        import_module(module)


def _draw_share(folder: Path) -> dict[str, str]:
    from bayescompare.report.as_html import draw_images
    from bayescompare.report.results import build_document

    document = build_document(load(folder))
    return draw_images(document, list(document.plots)[HELPERS_SHARE])
