"""The report of a calibration: a verdict for each method, and each quantity's ranks against their band."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from bayescompare.basics.phrases import counted
from bayescompare.basics.tables import Table
from bayescompare.report.document import Block, Bullets, Document, Plot, Section
from bayescompare.report.study import opening, what_was_run
from bayescompare.report.study_axes import point_text
from bayescompare.report.study_failures import failure_finding, fault_tables
from bayescompare.report.style import GREY, INK, PALETTE, literal, new_figure, signed_tick
from bayescompare.study.calibration.checks import FALSE_ALARMS, LEVELS, Check, verdicts
from bayescompare.study.result import StudyResult
from bayescompare.study.summary import Summary

MOST_FIGURES, MOST_POINTS, MOST_PANELS, COLUMNS = 12, 50, 18, 3
FAILING = PALETTE[1]
METHOD = (
    "Each replicate draws the parameters from the model's own prior, and the targets from those. If a method gives the "
    "posterior, each true value has a uniform rank among its draws. A check fails if the ranks' ECDF leaves its band. "
    f"A correct method fails any check at all in at most {FALSE_ALARMS:.0%} of such studies. A pass shows only that no "
    "fault is large enough to see with this many replicates. A point estimate cannot pass for the precisions."
)
SHAPES = (
    "In the figures, a curve that is high on the left and low on the right shows intervals that are too short, and the "
    "reverse shows intervals that are too long. A hump shows estimates that are too high, and a dip too low."
)


def calibration_document(result: StudyResult) -> Document:
    summary = Summary(result)
    sentences = tuple(filter(None, [*verdicts(result.trials, result.checks), failure_finding(summary)]))
    sections = [opening(result), Section("Findings", (Bullets(sentences), METHOD))]
    if result.checks:
        sections += [Section("Checks", _tables(result.checks)), Section("Ranks", (SHAPES, *_plots(result.checks)))]
    sections += [Section("Failures", tuple(fault_tables(summary))), Section("What was run", what_was_run(result))]
    return Document(result.manifest.name, tuple(sections))


def _by_point(checks: Sequence[Check]) -> list[list[Check]]:
    """Grid points with a failure come first, if there are too many to show all."""
    found: dict[tuple[Any, ...], list[Check]] = {}
    for check in checks:
        found.setdefault(tuple(check.point.values()), []).append(check)
    return _failures_first(list(found.values()), MOST_POINTS)


def _failures_first(sets: list[list[Check]], most: int) -> list[list[Check]]:
    if len(sets) <= most:
        return sets
    return sorted(sets, key=lambda checks: all(check.passed for check in checks))


def _place(check: Check) -> str:
    return f" at {point_text(check.point)}" if check.point else ""


def _tables(checks: Sequence[Check]) -> tuple[Block, ...]:
    points = _by_point(checks)
    blocks: list[Block] = ["Beside each verdict is the share of true values that central 90% intervals held."]
    for own in points[:MOST_POINTS]:
        cells = {(check.quantity, check.method): _cell(check) for check in own}
        quantities, methods = (tuple(dict.fromkeys(names)) for names in zip(*cells, strict=True))
        rows = tuple((name, *(cells.get((name, method), "") for method in methods)) for name in quantities)
        blocks.append(Table(f"Calibration{_place(own[0])}", ("quantity", *methods), rows))
    if len(points) > MOST_POINTS:
        blocks.append(f"Not shown: {counted(len(points) - MOST_POINTS, 'grid point')}. trials.parquet has every rank.")
    return tuple(blocks)


def _cell(check: Check) -> str:
    return f"{'pass' if check.passed else 'FAIL'} ({check.coverage:.0%})"


def _plots(checks: Sequence[Check]) -> list[Block]:
    sets = [
        [check for check in at_point if check.method == method]
        for at_point in _by_point(checks)
        for method in dict.fromkeys(check.method for check in at_point)
    ]
    blocks: list[Block] = []
    for own in _failures_first(sets, MOST_FIGURES)[:MOST_FIGURES]:
        first, replicates = own[0], counted(max(len(check.ranks) for check in own), "replicate")
        caption = f"{first.method}{_place(first)}, from {replicates}: the ranks' ECDF and its band."
        if len(own) > MOST_PANELS:
            caption += f" These are {MOST_PANELS} of {len(own)} quantities, failures first."
            own = sorted(own, key=lambda check: check.passed)[:MOST_PANELS]
        blocks.append(Plot(f"ranks {first.method}", caption, partial(rank_panels, own)))
    if len(sets) > MOST_FIGURES:
        blocks.append(f"These are {MOST_FIGURES} of {len(sets):,} figures, failures first.")
    return blocks


def rank_panels(checks: Sequence[Check]) -> Figure:
    """A panel for each quantity, all on one scale."""
    rows = math.ceil(len(checks) / COLUMNS)
    figure = new_figure(1.35 * rows + 0.7)
    panels = list(figure.subplots(rows, COLUMNS, squeeze=False, sharey=True).flat)
    for ax, check in zip(panels, checks, strict=False):
        _draw_check(ax, check)
    for spare in panels[len(checks) :]:
        spare.remove()
    figure.suptitle(literal(checks[0].method + _place(checks[0]), 80), fontsize=10)
    figure.supxlabel("rank of the true value", fontsize=10)
    figure.supylabel("ECDF − uniform", fontsize=10)
    return figure


def _draw_check(ax: Axes, check: Check) -> None:
    low, high = check.band
    colour = INK if check.passed else FAILING
    ax.fill_between(LEVELS, low - LEVELS, high - LEVELS, color=GREY, alpha=0.25, linewidth=0)
    ax.plot(LEVELS, check.ecdf - LEVELS, color=colour, linewidth=1.2)
    title = literal(check.quantity, 30) if check.passed else f"FAIL: {literal(check.quantity, 25)}"
    ax.set_title(title, color=colour, fontsize=8.5)
    ax.set_xlim(0, 1)
    ax.set_xticks([0, 0.5, 1], ["0", "0.5", "1"])
    ax.yaxis.set_major_formatter(FuncFormatter(signed_tick))
