"""A study's tables: what went wrong, each metric overall, and the key metrics at each grid point."""

import math
from collections.abc import Sequence
from itertools import batched

from bayescompare.arrays import Indices
from bayescompare.phrases import counted
from bayescompare.report.study_figures import value_text
from bayescompare.report.study_metrics import Metric
from bayescompare.study.summary import Summary
from bayescompare.tables import Table

MOST_ROWS, MOST_COLUMNS, MOST_CAUSES = 300, 3, 10
FAULTS = {
    "unconverged": "converged",
    "reference unconverged": "reference_converged",
    "test score unreliable": "test_reliable",
    "LOO unreliable": "loo_reliable",
    "S-fold unreliable": "kfold_reliable",
}
"""Each counts the trials for which that column is false."""


def fault_tables(summary: Summary) -> list[Table]:
    groups, label = summary.groups(), summary.result.manifest.label
    counts = {title: [summary.count(flag, 0, rows) for rows in groups.values()] for title, flag in FAULTS.items()}
    counts = {title: found for title, found in counts.items() if any(found) or title == "unconverged"}
    counts = {"trials": list(map(len, groups.values())), "failed": list(map(summary.failed, groups.values()))} | counts
    rows = tuple((name, *(f"{found[at]:,}" for found in counts.values())) for at, (name,) in enumerate(groups))
    notes = ["Failed trials are left out of every statistic. Unconverged and unreliable ones are kept in."]
    if partly := int((summary.values("unranked") > 0).sum()):
        notes.append(f"In {counted(partly, 'trial')} the criterion was undefined or unreliable for some candidates.")
    tables = [Table("Failed and unconverged trials", (label, *counts), rows, tuple(notes))]
    causes = summary.result.trials["error"].value_counts()
    if len(causes):
        common = tuple((str(cause)[:300], f"{count:,}") for cause, count in causes.head(MOST_CAUSES).items())
        rest = (f"The column 'error' has all {len(causes):,} causes.",) * (len(causes) > MOST_CAUSES)
        tables.append(Table("Causes of failure", ("cause", "trials"), common, rest))
    return tables


def _cell(summary: Summary, metric: Metric, rows: Indices, interval: bool = False) -> str:
    found = summary.estimate(metric.column, metric.estimator, rows)
    if found is None:
        return ""
    if not interval or math.isnan(found.low) or found.low == found.high:
        return metric.text(found.value)
    return f"{metric.text(found.value)} ({metric.text(found.low)} to {metric.text(found.high)})"


def overall_tables(summary: Summary, title: str, metrics: Sequence[Metric]) -> list[Table]:
    """With a column for each series, or if those are many, a row. Split so that each part fits the page."""
    groups = summary.groups()
    lines = [(name, *(_cell(summary, metric, rows, True) for metric in metrics)) for (name,), rows in groups.items()]
    grid = [("", *(metric.title for metric in metrics)), *(line for line in lines if any(line[1:]))]
    labels, *columns = zip(*grid, strict=True) if len(grid) - 1 > len(metrics) else grid
    title, tables = f"{title}, over the whole grid" if summary.axes else title, list[Table]()
    for part in batched(columns, math.ceil(len(columns) / math.ceil(len(columns) / MOST_COLUMNS))):
        header, *body = zip(labels, *part, strict=True)
        filled = tuple(row for row in body if any(row[1:]))
        tables.append(Table(f"{title} (continued)" if tables else title, header, filled))
    return tables


def grid_table(summary: Summary, metrics: Sequence[Metric]) -> Table | str:
    groups, label = summary.groups(list(summary.axes)), summary.result.manifest.label
    if len(groups) > MOST_ROWS:
        groups = {key: rows for key, rows in groups.items() if summary.failed(rows)}
        if not 0 < len(groups) <= MOST_ROWS:
            return "The grid is too large for a table here. trials.parquet has every trial."
        title = "Grid points with failed trials"
    else:
        title = "Each grid point"
    header = (label, *summary.axes, "failed", "unconverged", *(metric.title for metric in metrics))
    body = tuple(
        (
            *map(value_text, key),
            f"{summary.failed(rows):,}",
            f"{summary.count('converged', 0, rows):,}",
            *(_cell(summary, metric, rows) for metric in metrics),
        )
        for key, rows in groups.items()
    )
    return Table(title, header, body)


def choice_table(summary: Summary, candidates: Sequence[str]) -> Table:
    found = {name: summary.choices(rows) for (name,), rows in summary.groups().items()}
    body = tuple((name, *(f"{shares.get(basis, 0):.0%}" for basis in candidates)) for name, shares in found.items())
    return Table("How often each candidate was chosen", ("criterion", *candidates), body)
