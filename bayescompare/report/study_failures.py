"""What went wrong in a study: counts for each series, and failures by cause."""

import re
from typing import NamedTuple

import numpy as np

from bayescompare.basics.phrases import counted, listing
from bayescompare.basics.tables import Table
from bayescompare.report.study_axes import value_text
from bayescompare.study.summary import Summary

MOST_CAUSES, LONGEST_MESSAGE = 10, 300
FAULTS = {
    "unconverged": "converged",
    "reference unconverged": "reference_converged",
    "test score unreliable": "test_reliable",
    "LOO unreliable": "loo_reliable",
    "S-fold unreliable": "kfold_reliable",
}
"""Each counts the trials for which that column is false."""
PREFACE = re.compile(r"^(?:The reference, .*?, failed\. |There is no S-fold score: (?:a refit failed\. )?)+")
"""Says which fit met the cause that follows."""
PARTICULARS = re.compile(
    r"""(?<!\w)'[^']*'|"[^"]*"|\[.*\]|\{.*\}|(?<!\S)/\S+|0x[0-9a-f]+"""  # names, arrays, paths and addresses
    r"|[-+]?(?:\d+(?:[,.]\d+)*(?:e[-+]?\d+)?|\binf\b|\bnan\b|∞)"
)


class Cause(NamedTuple):
    example: str
    trials: int
    where: str
    """The series and the values of the axes that it is confined to, if any."""


def cause_of(message: str) -> str:
    """What messages with one cause share: their first sentence, without its numbers and names."""
    general = PARTICULARS.sub("…", PREFACE.sub("", message))
    return re.split(r"\.\s|\.$|\n", general)[0]


def failure_causes(summary: Summary) -> list[Cause]:
    """The commonest first."""
    messages = summary.result.trials["error"].dropna()
    causes = []
    for _, same in messages.groupby(messages.map(cause_of), sort=False):
        example = PREFACE.sub("", same.iloc[0]).partition("\n")[0]
        if len(example) > LONGEST_MESSAGE:
            example = example[:LONGEST_MESSAGE] + "…"
        causes.append(Cause(example, len(same), _where(summary, same.index.tolist())))
    return sorted(causes, key=lambda cause: -cause.trials)


def _where(summary: Summary, rows: list[int]) -> str:
    columns = {summary.result.manifest.label: summary.series}
    columns |= {axis: summary.result.trials[axis] for axis in summary.axes}
    limits = []
    for name, column in columns.items():
        found = column.loc[rows].unique()
        if len(found) < column.nunique():
            limits.append(f"{name} = {' or '.join(map(value_text, found))}")
    return listing(limits)


def failure_finding(summary: Summary) -> str | None:
    causes, saved = failure_causes(summary), summary.result.manifest
    if not causes:
        return None
    commonest = causes[0]
    text = f"{saved.failed:,} of {counted(saved.trials, 'trial')} failed, and the results leave them out. "
    if len(causes) == 1:
        text += "They have one cause"
    else:
        text += f"The commonest of {len(causes):,} causes accounts for {commonest.trials:,}"
    if commonest.where:
        text += f", met only where {commonest.where}"
    return f"{text}: “{commonest.example}”"


def fault_tables(summary: Summary) -> list[Table]:
    causes = failure_causes(summary)
    if not causes:
        return [_count_table(summary)]
    rows = tuple((cause.example, cause.where or "throughout", f"{cause.trials:,}") for cause in causes[:MOST_CAUSES])
    notes = ["Messages that differ only in numbers and names are one cause. The column 'error' has each trial's own."]
    if rarer := causes[MOST_CAUSES:]:
        trials = counted(sum(cause.trials for cause in rarer), "trial")
        notes.append(f"Not shown: {counted(len(rarer), 'rarer cause')}, in {trials}.")
    return [_count_table(summary), Table("Causes of failure", ("for example", "where", "trials"), rows, tuple(notes))]


def _count_table(summary: Summary) -> Table:
    groups = summary.groups()
    counts = {"trials": list(map(len, groups.values())), "failed": list(map(summary.failed, groups.values()))}
    for title, flag in FAULTS.items():
        found = [summary.count(flag, 0, rows) for rows in groups.values()]
        if any(found) or title == "unconverged":
            counts[title] = found
    body = tuple((name, *(f"{found[at]:,}" for found in counts.values())) for at, (name,) in enumerate(groups))
    notes = ["Failed trials are left out of every statistic. Unconverged and unreliable ones are kept in."]
    if partly := int(np.sum(summary.values("unranked") > 0)):
        notes.append(f"In {counted(partly, 'trial')} the criterion was undefined or unreliable for some candidates.")
    return Table("Failed and unconverged trials", (summary.result.manifest.label, *counts), body, tuple(notes))
