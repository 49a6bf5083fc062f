"""What several figures draw: forests of intervals, panels of them, bands and dots."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from bayescompare.basics.arrays import Array
from bayescompare.jobs.comparison import Comparison
from bayescompare.posterior.fit import Fit
from bayescompare.posterior.marginals import Marginals
from bayescompare.posterior.records import Interval
from bayescompare.report.style import GREY, Look, legend_label, literal, method_looks, new_figure

MOST_VECTOR_POINTS = 400
"""More points than this are drawn as pixels, which keeps the page small."""
PAGE_HEIGHT, FOREST_MARGIN = 8.3, 1.3
"""In inches."""
ABOVE_THE_BARS = 0.33


class Intervals(NamedTuple):
    """Medians and 90% intervals, in the form that `Marginals` gives them."""

    q05: Array
    median: Array
    q95: Array


def with_reference(comparison: Comparison) -> dict[str, Fit]:
    """Full Bayes is fitted even when it is not asked for, and is what the others are read against."""
    fits = dict(comparison.fits)
    if comparison.reference:
        fits[comparison.reference.method] = comparison.reference
    return fits


def looks_of(comparison: Comparison) -> dict[str, Look]:
    """Each method's look, the same in all of a comparison's figures."""
    return method_looks(with_reference(comparison))


def leading_fit(comparison: Comparison) -> Fit:
    """The fit that decides what is drawn, and in which order."""
    return comparison.reference or comparison.choose()


def _row_height(bars: int) -> float:
    return 0.13 + 0.055 * bars


def forest_height(rows: int, bars: int) -> float:
    """In inches, and never more than a printed page holds."""
    return min(FOREST_MARGIN + rows * _row_height(bars), PAGE_HEIGHT)


def forest_capacity(bars: int) -> int:
    """How many rows of that many bars a page holds, up to 20."""
    return min(int((PAGE_HEIGHT - FOREST_MARGIN) / _row_height(bars)), 20)


def forest(
    ax: Axes,
    names: Sequence[str],
    estimates: Mapping[str, Marginals | Intervals],
    looks: Mapping[str, Look],
    places: Sequence[float] | None = None,
    with_data: bool = False,
) -> None:
    """A row for each name, at its place or else in turn, and in it each method's median and 90% interval.

    `with_data` leaves room at the top of each row, at `ABOVE_THE_BARS`.
    """
    rows = np.arange(len(names)) if places is None else np.array(places)
    bars = len(estimates) + with_data
    step = min(0.7 / bars, 0.2)
    for index, (method, found) in enumerate(estimates.items(), start=with_data):
        y, look = rows + step * (index - (bars - 1) / 2), looks[method]
        ax.hlines(y, found.q05, found.q95, color=look.color, linewidth=1.3)
        ax.plot(found.median, y, markersize=4, label=legend_label(method), **look.points)
    for row in rows[1::2]:
        ax.axhspan(row - 0.5, row + 0.5, color="#f2f2f2", linewidth=0, zorder=0)
    ax.set_yticks(rows, [literal(name, 28) for name in names])
    ax.set_ylim(len(names) - 0.5, -0.5)


def side_by_side(
    quantities: Mapping[str, Mapping[str, Interval]], looks: Mapping[str, Look], axes: Sequence[Axes] | None
) -> Sequence[Axes]:
    """A panel for each quantity, since their units differ, and in it a row for each method."""
    methods = list(next(iter(quantities.values())))
    columns = len(quantities) if len(quantities) <= 3 else 2 if len(quantities) == 4 else 3
    if axes is None:
        rows = math.ceil(len(quantities) / columns)
        figure = new_figure(0.15 + rows * (0.65 + 0.19 * len(methods)))
        figure.set_layout_engine("constrained", h_pad=0.08, w_pad=0.08)
        axes = [figure.add_subplot(rows, columns, place + 1) for place in range(len(quantities))]
    for place, (ax, (name, intervals)) in enumerate(zip(axes, quantities.items(), strict=True)):
        for row, (method, interval) in enumerate(intervals.items()):
            ax.plot([interval.q05, interval.q95], [row, row], color=looks[method].color, linewidth=1.8)
            ax.plot(interval.median, row, label=legend_label(method), clip_on=False, zorder=3, **looks[method].points)
        ax.set(ylim=(len(methods) - 0.4, -0.6), xlabel=literal(name, 66 // columns), yticks=[])
        if place % columns == 0:
            ax.set_yticks(range(len(methods)), [literal(method, 20) for method in methods])
        ax.xaxis.set_major_locator(MaxNLocator(max(9 // columns, 4), steps=[1, 2, 2.5, 5, 10], min_n_ticks=3))
        ax.tick_params("y", length=0, pad=7)
        ax.spines["left"].set_visible(False)
    return axes


def dots(ax: Axes, x: Array, y: Array, label: str) -> None:
    many = len(x) > MOST_VECTOR_POINTS
    ax.plot(x, y, "o", color=GREY, markersize=2 if many else 4, markeredgewidth=0, label=label, rasterized=many)


def bands(ax: Axes, x: Array, curves: Mapping[str, Marginals], looks: Mapping[str, Look]) -> None:
    """Each method's mean as a thick line, between thin ones that bound its 90% interval."""
    for method, curve in curves.items():
        look = looks[method]
        ax.fill_between(x, curve.q05, curve.q95, color=look.color, alpha=0.14 / len(curves), linewidth=0)
        ax.plot(x, np.column_stack([curve.q05, curve.q95]), linewidth=0.8, **look.line)
        ax.plot(x, curve.mean, linewidth=2, label=legend_label(method), **look.line)
