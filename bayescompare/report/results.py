"""The report of a comparison, a selection or a study."""

from pathlib import Path

from bayescompare.basics.errors import InputError
from bayescompare.jobs.comparison import Comparison
from bayescompare.jobs.selection import Selection
from bayescompare.report.comparison_page import comparison_document
from bayescompare.report.document import Document
from bayescompare.report.folders import document_without_folders
from bayescompare.report.selection_page import selection_document
from bayescompare.report.writers import Place, write_html, write_markdown
from bayescompare.study.result import StudyResult


def build_document(result: Comparison | Selection | StudyResult) -> Document:
    """A result's report as sections of text, tables and figures, for `export_figures` and `export_tables`."""
    if isinstance(result, Comparison):
        return document_without_folders(comparison_document(result), result.data.source)
    if isinstance(result, Selection):
        return document_without_folders(selection_document(result), result.data.source)
    if isinstance(result, StudyResult):
        from bayescompare.report.calibration import calibration_document  # both import pandas
        from bayescompare.report.study import study_document

        return calibration_document(result) if result.is_calibration else study_document(result)
    raise InputError(f"Only a comparison, a selection or a study has a report, not a {type(result).__name__}.")


def write_report(result: Comparison | Selection | StudyResult, path: Place) -> Path:
    """As HTML or Markdown, by the path's ending. Like `savefig`, it replaces the file that is named."""
    path = Path(path)
    writer = {".html": write_html, ".md": write_markdown}.get(path.suffix.lower())
    if writer is None:
        raise InputError(f"A report's name ends in .html or .md, and {path} does not.")
    writer(build_document(result), path)
    return path
