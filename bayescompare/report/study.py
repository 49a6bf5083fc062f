"""The report of a study of trials, or of replicated selections."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations

import numpy as np

from bayescompare.phrases import counted, listing
from bayescompare.report.document import Block, Bullets, Document, Plot, Section
from bayescompare.report.study_figures import against_axis, choices_along, over_two_axes, value_text
from bayescompare.report.study_metrics import TOPICS, Metric, Topic
from bayescompare.report.study_tables import choice_table, fault_tables, grid_table, overall_tables
from bayescompare.study.result import StudyResult
from bayescompare.study.summary import ERRORS, Summary

MOST_PAIRS, FEW_REPLICATES = 3, 10


def study_document(result: StudyResult) -> Document:
    summary, saved = Summary(result), result.manifest
    recorded = {topic: [metric for metric in topic.metrics if _is_recorded(summary, metric)] for topic in TOPICS}
    topics = [_topic(summary, topic, metrics) for topic, metrics in recorded.items() if metrics]
    key_metrics = [metric for metrics in recorded.values() for metric in metrics if metric.key]
    opening = (saved.description, result.overview, *saved.notes, _reading_notes(summary))
    sections = [Section("", tuple(filter(None, opening))), Section("Failures", tuple(fault_tables(summary))), *topics]
    if summary.axes:
        sections.append(Section("Grid points", (grid_table(summary, key_metrics),)))
    return Document(saved.name, (*sections, Section("What was run", _settings(result))))


def _is_recorded(summary: Summary, metric: Metric) -> bool:
    return not np.isnan(summary.values(metric.column)).all()


def _varies(summary: Summary, metric: Metric) -> bool:
    values = summary.values(metric.column)
    return bool(np.nanmin(values) < np.nanmax(values))


def _reading_notes(summary: Summary) -> str:
    text = (
        f"Error bars and brackets reach {ERRORS:g} Monte Carlo standard errors each way, taken across replicates. "
        "A hollow triangle at a panel's edge is a value of 0 or ±∞ that the scale cannot hold."
    )
    if summary.result.manifest.replicates < FEW_REPLICATES:
        text += " With so few replicates, the errors are rough and tend to be too small."
    if len(summary.axes) > MOST_PAIRS:
        text += f" Heat maps are drawn for the {MOST_PAIRS} pairs of axes with the most points."
    return text


def _topic(summary: Summary, topic: Topic, metrics: Sequence[Metric]) -> Section:
    blocks: list[Block] = [topic.text, *overall_tables(summary, topic.title, metrics)]
    slug = topic.title.replace("α/β", "ratio")
    if any(metric.column == "test_loss" for metric in metrics):
        blocks += _choices(summary)
    metrics = [metric for metric in metrics if _varies(summary, metric)]  # the table says all there is of the rest
    for axis in summary.axes if metrics else ():
        caption = f"{topic.title}, against {axis}.{_caveats(summary, [axis])}"
        blocks.append(Plot(f"{slug}-{axis}", caption, partial(against_axis, summary, metrics, axis)))
    pairs = sorted(combinations(summary.axes, 2), key=lambda pair: -len(summary.groups(pair)))[:MOST_PAIRS]
    for metric in metrics:
        for across, up in pairs if metric.key else ():
            caption = f"Over {across} and {up}: {metric.title}.{_caveats(summary, [across, up])}"
            name = f"{metric.column}-{metric.estimator.__name__}-{across}-{up}"
            blocks.append(Plot(name, caption, partial(over_two_axes, summary, metric, across, up)))
    return Section(topic.title, tuple(blocks))


def _choices(summary: Summary) -> list[Block]:
    candidates = summary.result.manifest.study["candidates"]
    plots = [
        Plot(
            f"chosen-{axis}",
            f"How often each criterion chose each candidate, against {axis}.{_caveats(summary, [axis])}",
            partial(choices_along, summary, axis, candidates),
        )
        for axis in summary.axes
    ]
    return [choice_table(summary, candidates), *plots]


def _caveats(summary: Summary, shown: Sequence[str]) -> str:
    others, failed = [axis for axis in summary.axes if axis not in shown], summary.result.manifest.failed
    pooled = f" Pooled over {listing(others)}." if others else ""
    return pooled + (f" Without the study's {counted(failed, 'failed trial')}." if failed else "")


def _settings(result: StudyResult) -> tuple[Block, ...]:
    saved, lines = result.manifest, []
    for key, value in saved.study.items():
        if isinstance(value, dict):
            lines += [f"[{key}] {name}: {_values(item)}" for name, item in value.items()]
        elif key not in ("name", "description") and value != []:
            lines.append(f"{key}: {_values(value)}")
    versions = ", ".join(f"{name} {version}" for name, version in saved.versions.items())
    return Bullets(tuple(lines)), f"With {versions}. Digest of the code: {saved.code}."


def _values(value: object) -> str:
    return "; ".join(map(value_text, value)) if isinstance(value, list) else value_text(value)
