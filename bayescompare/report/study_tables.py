"""A study's tables: each metric's range over the grid, and the key metrics at each grid point. None pools."""

import math
from collections.abc import Sequence
from itertools import batched

from bayescompare.basics.arrays import Indices
from bayescompare.basics.tables import Table
from bayescompare.report.study_axes import value_text
from bayescompare.report.study_metrics import FEW_MARK, Metric
from bayescompare.study.summary import FEW_REPLICATES, Summary

MOST_ROWS, MOST_COLUMNS = 300, 3

type Rows = tuple[tuple[str, ...], ...]


def _marked(text: str, few: bool) -> str:
    return f"{text} {FEW_MARK}" if few else text


def _table(title: str, header: Sequence[str], body: Rows) -> Table:
    """With a note on the mark, if a cell has it."""
    notes = []
    if any(cell.endswith(f" {FEW_MARK}") for row in body for cell in row):
        notes.append(f"{FEW_MARK} Rests on fewer than {FEW_REPLICATES} replicates.")
    return Table(title, tuple(header), body, tuple(notes))


def _point_cell(summary: Summary, metric: Metric, rows: Indices) -> str:
    found = summary.estimate(metric.column, metric.estimator, rows)
    if found is None:
        return ""
    text = metric.text(found.value) if summary.axes else metric.with_interval(found)
    return _marked(text, summary.rests_on_few(metric.column, rows))


def _range_cell(summary: Summary, metric: Metric, series: str) -> str:
    if not summary.axes:
        return _point_cell(summary, metric, summary.points[series,])
    cells = [cell for cell in summary.cells(metric.column, metric.estimator) if cell.series == series]
    if not cells:
        return ""
    ends = min(cells, key=lambda cell: cell.found.value), max(cells, key=lambda cell: cell.found.value)
    return _marked(metric.span([end.found.value for end in ends]), any(end.rests_on_few for end in ends))


def overall_tables(summary: Summary, title: str, metrics: Sequence[Metric]) -> list[Table]:
    """With a column for each series, or if those are many, a row. Split so that each part fits the page."""
    grid = [("", *(metric.title for metric in metrics))]
    for name in summary.series.unique():
        cells = [_range_cell(summary, metric, name) for metric in metrics]
        if any(cells):
            grid.append((name, *cells))
    if len(grid) - 1 > len(metrics):
        grid = list(zip(*grid, strict=True))
    labels, *columns = grid
    detail = " (lowest to highest grid point)" if summary.axes else ""
    part_count = math.ceil(len(columns) / MOST_COLUMNS)
    tables = []
    for number, part in enumerate(batched(columns, math.ceil(len(columns) / part_count)), 1):
        header, *body = zip(labels, *part, strict=True)
        name = title if number == 1 else f"{title}, part {number}"
        tables.append(_table(name + detail, header, tuple(row for row in body if any(row[1:]))))
    return tables


def grid_table(summary: Summary, metrics: Sequence[Metric]) -> Table | str:
    if len(summary.points) > MOST_ROWS:
        return "The grid is too large for a table here. trials.parquet has every trial."
    header = (summary.result.manifest.label, *summary.axes, "failed", "unconverged")
    body = tuple(
        (
            *map(value_text, key),
            f"{summary.failed(rows):,}",
            f"{summary.count('converged', 0, rows):,}",
            *(_point_cell(summary, metric, rows) for metric in metrics),
        )
        for key, rows in summary.points.items()
    )
    return _table("Each grid point", (*header, *(metric.title for metric in metrics)), body)


def choice_table(summary: Summary, candidates: Sequence[str]) -> Table | str:
    if len(summary.points) > MOST_ROWS:
        return "The column 'basis' of trials.parquet has each choice."
    body = []
    for key, rows in summary.points.items():
        if shares := summary.choices(rows):
            few = summary.rests_on_few("test_loss", rows)
            body.append((*map(value_text, key), *(_marked(f"{shares.get(name, 0):.0%}", few) for name in candidates)))
    return _table("How often each candidate was chosen", ("criterion", *summary.axes, *candidates), tuple(body))
