"""The report of a study of trials, or of replicated selections."""

import numpy as np

from bayescompare.basics.phrases import counted
from bayescompare.report.document import Block, Bullets, Document, Section
from bayescompare.report.study_axes import value_text
from bayescompare.report.study_failures import failure_finding, fault_tables
from bayescompare.report.study_findings import choices_plot, finding_plots, findings
from bayescompare.report.study_metrics import FEW_MARK, TOPICS, Metric
from bayescompare.report.study_tables import choice_table, grid_table, overall_tables
from bayescompare.study.file import KEYS
from bayescompare.study.result import StudyResult
from bayescompare.study.summary import ERRORS, FEW_REPLICATES, Summary


def study_document(result: StudyResult) -> Document:
    """The findings with their figures, then the failures, the tables and the settings."""
    summary, saved = Summary(result), result.manifest
    sections = [
        opening(result),
        Section("Findings", _findings(summary)),
        Section("Failures", tuple(fault_tables(summary))),
    ]
    key_metrics = []
    for topic in TOPICS:
        if metrics := [metric for metric in topic.metrics if _is_recorded(summary, metric)]:
            blocks: list[Block] = [topic.text, *overall_tables(summary, topic.title, metrics)]
            if any(metric.column == "test_loss" for metric in metrics):
                blocks.append(choice_table(summary, saved.study["candidates"]))
            sections.append(Section(topic.title, tuple(blocks)))
            key_metrics += [metric for metric in metrics if metric.key]
    if summary.axes:
        sections.append(Section("Grid points", (grid_table(summary, key_metrics),)))
    return Document(saved.name, (*sections, Section("What was run", what_was_run(result))))


def opening(result: StudyResult) -> Section:
    saved = result.manifest
    return Section("", tuple(filter(None, (saved.description, result.overview, *saved.notes))))


def _is_recorded(summary: Summary, metric: Metric) -> bool:
    if not metric.suits(summary) or np.isnan(summary.values(metric.column)).all():
        return False
    return bool(summary.cells(metric.column, metric.estimator))


def _findings(summary: Summary) -> tuple[Block, ...]:
    found = findings(summary)
    caveats = [failure_finding(summary)]
    if found and (replicates := summary.result.manifest.replicates) < FEW_REPLICATES:
        caveats.append(f"With only {counted(replicates, 'replicate')} at a grid point, every number here is rough.")
    sentences = tuple(filter(None, [*caveats, *(finding.text() for finding in found)]))
    if not sentences:
        return ("The study recorded none of the scores that findings are drawn from.",)
    plots = finding_plots(summary, found)
    for finding in found:
        if summary.axes and finding.metric.column == "test_loss":
            plots.append(choices_plot(finding, summary.result.manifest.study["candidates"]))
    if not found:
        return (Bullets(sentences),)
    return Bullets(sentences), _reading_notes(summary, has_figures=bool(plots)), *plots


def _reading_notes(summary: Summary, has_figures: bool) -> str:
    notes = [f"Brackets and error bars reach {ERRORS:g} Monte Carlo standard errors each way."]
    if summary.axes:
        notes.append(
            "A range runs from the lowest grid point to the highest, and chance alone widens it somewhat. "
            "Nothing is pooled over an axis."
        )
    if has_figures:
        notes.append(
            f"A hollow marker or a {FEW_MARK} rests on fewer than {FEW_REPLICATES} replicates. "
            "A large triangle at a panel's edge is a value of 0 or ±∞ that the scale cannot hold."
        )
    return " ".join(notes)


def what_was_run(result: StudyResult) -> tuple[Block, ...]:
    saved, lines = result.manifest, []
    for key, value in saved.study.items():
        if key not in KEYS[saved.study["kind"]] or value is None:
            continue
        if isinstance(value, dict):
            lines += [f"[{key}] {name}: {_values(item)}" for name, item in value.items()]
        elif key not in ("name", "description") and value != []:
            lines.append(f"{key}: {_values(value)}")
    versions = ", ".join(f"{name} {version}" for name, version in saved.versions.items())
    return Bullets(tuple(lines)), f"With {versions}. Digest of the code: {saved.code}."


def _values(value: object) -> str:
    return "; ".join(map(value_text, value)) if isinstance(value, list) else value_text(value)
