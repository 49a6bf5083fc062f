"""Writing the report of a result that has just been saved, with half the figures drawn on a second core."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from bayescompare.basics.errors import describe
from bayescompare.basics.workers import Submit, worker_processes
from bayescompare.results.folder import Result, load

if TYPE_CHECKING:
    from bayescompare.study.result import StudyResult

HELPERS_SHARE = slice(1, None, 2)


@contextmanager
def drawing_helper(wanted: bool) -> Iterator[Submit | None]:
    """A process that imports the drawing libraries while this one fits."""
    if not wanted:
        yield None
        return
    with worker_processes(1) as submit:
        submit(_import_libraries)
        yield submit


def write_saved_report(result: "Result | StudyResult", folder: Path, helper: Submit | None = None) -> Path:
    try:
        theirs = helper(_draw_share, folder.absolute()) if helper else None
        from bayescompare.report.as_html import draw_images  # imports matplotlib
        from bayescompare.report.results import build_document
        from bayescompare.report.writers import publish

        document = build_document(result)
        plots = list(document.plots)
        images = draw_images(document, [name for name in plots if not (theirs and name in plots[HELPERS_SHARE])])
        return publish(document, folder, images=images | (theirs.result() if theirs else {}))[0]
    except Exception as error:
        raise OSError(
            f"The result is saved in {folder}, but its report failed. {describe(error)}. "
            f"To try again: {shlex.join(['bayescompare', 'report', str(folder)])}"
        ) from error


def _import_libraries() -> None:
    for module in ("bayescompare.report", "arviz", "matplotlib.pyplot", "matplotlib.backends.backend_svg"):
        import_module(module)


def _draw_share(folder: Path) -> dict[str, str]:
    from bayescompare.report.as_html import draw_images
    from bayescompare.report.results import build_document

    document = build_document(load(folder))
    return draw_images(document, list(document.plots)[HELPERS_SHARE])
