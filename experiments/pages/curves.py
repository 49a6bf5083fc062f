"""The figure that most claims need: panels of a statistic against an axis, with a curve for each series."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.ticker import PercentFormatter

from bayescompare.report.style import GREY, METHOD_LOOKS, PALETTE, new_figure, plain_log_ticks, series_look
from bayescompare.study import summary
from experiments.pages.statements import estimate

NOMINAL = 0.9


class Panel(NamedTuple):
    title: str
    trials: pd.DataFrame
    column: str
    ideal: float | None = None
    estimator: summary.Estimator = summary.share
    log: bool = False


def coverage(title, trials, column):
    return Panel(title, trials, column, NOMINAL)


def bands(values, edges):
    """Each value's band, as its upper edge, and the bands' labels. A band includes its upper edge."""
    upper_edges = pd.cut(values, edges, labels=edges[1:], include_lowest=True).astype(int)
    return upper_edges, {high: f"{low}–{high}" for low, high in pairwise(edges)}


def curves(rows, axis, series="method", *, labels=(), legend_title=None, sharey="row", ticks=None):
    """`rows` of panels, each row with one of `labels`. The values of `axis` are evenly spaced, and named by `ticks`."""
    figure = new_figure(1.9 * len(rows) + 1.0)
    axes = figure.subplots(len(rows), len(rows[0]), squeeze=False, sharex=True, sharey=sharey)
    everything = pd.concat([panel.trials[[axis, series]] for row in rows for panel in row])
    places, names = sorted(everything[axis].unique()), list(everything[series].unique())
    handles = {}
    for row, row_axes in zip(rows, axes, strict=True):
        for panel, ax in zip(row, row_axes, strict=True):
            handles |= _draw_panel(ax, panel, axis, places, series, names)
    for ax, label in zip(axes[:, 0], labels, strict=False):
        ax.set_ylabel(label)
    if ticks:
        for ax in axes[-1]:
            ax.set_xticklabels([ticks[place] for place in places], fontsize=8)
    figure.supxlabel(axis.replace("_", " "), fontsize=10)
    columns = len(handles) if len(handles) <= 4 else 3
    figure.legend(handles.values(), handles, title=legend_title, loc="outside upper center", ncols=columns)
    return figure


def _looks(names):
    """A method keeps its own look, and any other series takes a colour that is left."""
    taken = {METHOD_LOOKS[name].color for name in names if name in METHOD_LOOKS}
    spare = (look for look in map(series_look, range(len(PALETTE))) if look.color not in taken)
    return {name: METHOD_LOOKS.get(name) or next(spare) for name in names}


def _draw_panel(ax, panel, axis, places, series, names):
    handles, looks = {}, _looks(names)
    for index, name in enumerate(names):
        cells = panel.trials[panel.trials[series] == name].groupby(axis)
        found = np.array([estimate(cell, panel.column, panel.estimator) for _, cell in cells])
        if np.isnan(found).all():
            continue
        look, (value, low, high) = looks[name], found.T
        x = np.array([places.index(place) for place, _ in cells]) + 0.05 * (index - (len(names) - 1) / 2)
        ax.vlines(x, low, high, color=look.color, linewidth=1)
        (handles[str(name)],) = ax.plot(x, value, marker=look.marker, markersize=4, linewidth=1.2, **look.line)
    if panel.ideal is not None:
        ax.axhline(panel.ideal, color=GREY, linewidth=0.7, zorder=0)
    if panel.estimator is summary.share:
        ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        ax.locator_params(axis="y", nbins=6, steps=[1, 2, 5, 10])
    if panel.log:
        ax.set_yscale("log")
        plain_log_ticks(ax.yaxis)
    ax.set_xticks(range(len(places)), [f"{place:g}" for place in places])
    ax.set_title(panel.title)
    return handles
