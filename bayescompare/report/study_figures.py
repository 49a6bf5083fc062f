"""A study's figures: metrics against an axis, and heat maps over two."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import CenteredNorm, LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter

from bayescompare.basics.arrays import Array, Indices
from bayescompare.report.study_axes import (
    MOST_TICKS,
    axis_places,
    distinct_labels,
    label_ticks,
    new_panels,
    percent_tick,
    point_text,
    series_looks,
    set_scale,
)
from bayescompare.report.study_metrics import FEW_MARK, Metric
from bayescompare.report.style import GREY, Look, literal, plain_log_ticks
from bayescompare.study.summary import Point, Summary, share

MOST_ANNOTATED = 10


def against_axis(summary: Summary, metrics: Sequence[Metric], axis: str, held: Point | None = None) -> Figure:
    """A panel for each metric. Axes that are not `held` at one value are pooled."""
    figure, panels = new_panels(len(metrics), 2.0, 0.9)
    groups, drawn = summary.groups([axis], held), set()
    for ax, metric in zip(panels, metrics, strict=True):
        table = _estimates(summary, metric, axis, groups)
        drawn |= _draw_lines(ax, summary, metric, axis, table, set_scale(ax, metric, table[..., :3]))
        ax.set_title(metric.title)
    _legend(figure, summary, drawn)
    return figure


def in_panels(summary: Summary, metric: Metric, axis: str, by: str, held: Point) -> Figure:
    """One metric against an axis, with a panel for each value of another, all on one scale."""
    values = axis_places(summary.axes[by])[0]
    figure, panels = new_panels(len(values), 1.8, 0.8)
    tables = [_estimates(summary, metric, axis, summary.groups([axis], {**held, by: value})) for value in values]
    drawn = set()
    titles = distinct_labels([point_text({by: value}) for value in values], 34)
    for ax, title, table in zip(panels, titles, tables, strict=True):
        limits = set_scale(ax, metric, np.array(tables)[..., :3])
        drawn |= _draw_lines(ax, summary, metric, axis, table, limits)
        ax.set_title(title)
    figure.supylabel(metric.title, fontsize=10)
    _legend(figure, summary, drawn)
    return figure


def by_series(summary: Summary, metrics: Sequence[Metric]) -> Figure:
    """For a study without axes: a panel for each metric, with the series side by side."""
    figure, panels = new_panels(len(metrics), 2.2, 0.1)
    looks = series_looks(summary)
    for ax, metric in zip(panels, metrics, strict=True):
        table = np.array([[_estimate(summary, metric, rows)] for rows in summary.points.values()])
        limits = set_scale(ax, metric, table[..., :3])
        for place, ((name,), line) in enumerate(zip(summary.points, table, strict=True)):
            _draw_points(ax, np.array([place]), line, looks[name], limits)
        _draw_ideal(ax, metric)
        ax.set(title=metric.title, xlim=(-0.5, len(table) - 0.5))
        label_ticks(ax.xaxis, list(range(len(table))), [name for (name,) in summary.points], most=len(table))
    return figure


def _estimate(summary: Summary, metric: Metric, rows: Indices) -> Array:
    """The value, its interval's ends, and whether it rests on few replicates."""
    found = summary.estimate(metric.column, metric.estimator, rows)
    if found is None:
        return np.full(4, np.nan)
    return np.array([*found, summary.rests_on_few(metric.column, rows)])


def _estimates(summary: Summary, metric: Metric, axis: str, groups: dict[tuple[Any, ...], Indices]) -> Array:
    """An `_estimate` for each series at each of the axis's values."""
    names, values = list(series_looks(summary)), axis_places(summary.axes[axis])[0]
    table = np.full((len(names), len(values), 4), np.nan)
    for (name, value), rows in groups.items():
        table[names.index(name), values.index(value)] = _estimate(summary, metric, rows)
    return table


def _draw_lines(
    ax: Axes, summary: Summary, metric: Metric, axis: str, table: Array, limits: tuple[float, float]
) -> set[str]:
    """Returns the series that had something to draw."""
    values, places, joined = axis_places(summary.axes[axis])
    looks = series_looks(summary)
    spread = min(np.diff(places).min(), 0.4) * (0.12 if joined else 0.3)
    shifts = np.linspace(-spread, spread, len(looks) + 2)[1:-1]
    for look, shift, line in zip(looks.values(), shifts, table, strict=True):
        if joined:
            ax.plot(places + shift, np.clip(line[:, 0], *limits), **look.line, linewidth=1.2)
        _draw_points(ax, places + shift, line, look, limits)
    _draw_ideal(ax, metric)
    ax.set(xlabel=literal(axis), xlim=(-0.08, 1.08) if joined else (-0.3, 1.3))
    label_ticks(ax.xaxis, places.tolist(), values)
    return {name for name, line in zip(looks, table, strict=True) if not np.isnan(line).all()}


def _draw_points(ax: Axes, x: Array, line: Array, look: Look, limits: tuple[float, float]) -> None:
    bottom, top = limits
    value, few = line[:, 0], line[:, 3] == 1
    centre, low, high = np.clip(line[:, :3], bottom, top).T
    ax.vlines(x, low, high, color=look.color, linewidth=1)
    on_scale = centre == value
    for chosen, fill in ((on_scale & ~few, look.color), (on_scale & few, "white")):
        if chosen.any():
            ax.plot(x[chosen], centre[chosen], **look.points, markersize=4, markerfacecolor=fill, clip_on=False)
    for beyond, arrow in ((value > top, "^"), (value < bottom, "v")):
        fills = ["white" if is_few else look.color for is_few in few[beyond]]
        if fills:
            ax.scatter(
                x[beyond], centre[beyond], 70, fills, marker=arrow, edgecolors=look.color, clip_on=False, zorder=3
            )


def _draw_ideal(ax: Axes, metric: Metric) -> None:
    if metric.ideal is not None:
        ax.axhline(metric.ideal, color=GREY, linewidth=0.7, zorder=0)


def _legend(figure: Figure, summary: Summary, drawn: set[str]) -> None:
    shown = {name: look for name, look in series_looks(summary).items() if name in drawn}
    handles = [Line2D([], [], **look.line, marker=look.marker) for look in shown.values()]
    labels = [literal(name) for name in shown]
    figure.legend(handles, labels, loc="outside upper center", ncols=5 if max(map(len, shown)) < 10 else 3)


def over_two_axes(summary: Summary, metric: Metric, across: str, up: str, held: Point | None = None) -> Figure:
    """A heat map for each series. Axes that are not `held` at one value are pooled."""
    xs, ys = (axis_places(summary.axes[axis])[0] for axis in (across, up))
    grids: dict[str, Array] = {}
    for (name, x, y), rows in summary.groups([across, up], held).items():
        value, _, _, few = _estimate(summary, metric, rows)
        if not np.isnan(value):
            grid = grids.setdefault(name, np.full((len(ys), len(xs), 2), np.nan))
            grid[ys.index(y), xs.index(x)] = value, few
    return _heat_maps(grids, metric, (across, xs), (up, ys))


def choices_along(summary: Summary, axis: str, candidates: list[str], held: Point | None = None) -> Figure:
    """How often each criterion chose each candidate. Axes that are not `held` at one value are pooled."""
    xs = axis_places(summary.axes[axis])[0]
    grids: dict[str, Array] = {}
    for (name, x), rows in summary.groups([axis], held).items():
        grid = grids.setdefault(name, np.full((len(candidates), len(xs), 2), np.nan))
        if shares := summary.choices(rows):
            few = summary.rests_on_few("test_loss", rows)
            grid[:, xs.index(x)] = [(shares.get(candidate, 0.0), few) for candidate in candidates]
    return _heat_maps(grids, Metric("share of choices", "basis", share), (axis, xs), ("", candidates))


def _heat_maps(grids: dict[str, Array], metric: Metric, *sides: tuple[str, list[Any]]) -> Figure:
    """Each cell of a grid holds its value, and whether that rests on few replicates."""
    (across, xs), (up, ys) = sides
    everything = np.array(list(grids.values()))[..., 0]
    usable = everything[np.isfinite(everything) & ((everything > 0) | (not metric.log))]
    low, high = (usable.min(), usable.max()) if len(usable) else (1.0, 1.0)
    norm: Normalize
    if metric.ideal is not None:
        norm, colours = CenteredNorm(metric.ideal, max(metric.ideal - low, high - metric.ideal, 1e-9)), "RdBu"
    elif metric.log:
        norm, colours = LogNorm(low / 1.01, high * 1.01), "viridis"
    else:
        norm, colours = Normalize(0 if metric.estimator is share else low, max(high, low + 1e-9)), "Blues"
    figure, panels = new_panels(len(grids), min(0.9 + 0.22 * len(ys), 3.2), 0.3)
    for ax, (name, grid) in zip(panels, grids.items(), strict=True):
        shades = colormaps[colours](norm(np.clip(grid[..., 0], norm.vmin, norm.vmax)))
        ax.pcolormesh(np.arange(len(xs) + 1) - 0.5, np.arange(len(ys) + 1) - 0.5, shades)
        _annotate(ax, grid, shades, metric)
        ax.set(title=literal(name), xlabel=literal(across), ylabel=literal(up))
        label_ticks(ax.xaxis, list(range(len(xs))), xs)
        label_ticks(ax.yaxis, list(range(len(ys))), ys, most=2 * MOST_TICKS)
    bar = figure.colorbar(ScalarMappable(norm, colours), ax=panels, label=metric.title, aspect=30)
    if metric.log:
        plain_log_ticks(bar.ax.yaxis)
    elif metric.estimator is share:
        bar.ax.yaxis.set_major_formatter(FuncFormatter(percent_tick))
        bar.ax.set_ylim(*np.clip(bar.ax.get_ylim(), 0, 1))
    return figure


def _annotate(ax: Axes, grid: Array, shades: Array, metric: Metric) -> None:
    """Each cell's value, if there is room, and its mark."""
    has_room = max(grid.shape[1] * 1.25, grid.shape[0]) <= MOST_ANNOTATED
    for y, x in np.argwhere(~np.isnan(grid[..., 0])):
        value, few = grid[y, x]
        text = metric.text(value, 2) if has_room else ""
        if few:
            text += FEW_MARK
        if text:
            ink = "black" if shades[y, x, :3] @ [0.3, 0.59, 0.11] > 0.5 else "white"
            ax.text(x, y, text, ha="center", va="center", fontsize=7, color=ink, in_layout=False)
