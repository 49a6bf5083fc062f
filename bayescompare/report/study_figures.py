"""A study's figures: metrics against an axis, and heat maps over two."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import CenteredNorm, LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, NullLocator

from bayescompare.arrays import Array
from bayescompare.methods import METHODS
from bayescompare.phrases import number
from bayescompare.report.study_metrics import Metric
from bayescompare.report.style import GREY, Look, literal, method_look, new_figure, plain_log_ticks, series_look
from bayescompare.study.summary import Summary, share

MOST_TICKS, MOST_ANNOTATED = 8, 10
WIDE_RANGE = 100.0
"""Values that reach this many times their typical size get an axis that is logarithmic far from zero."""


def value_text(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    return value if isinstance(value, str) else number(value, 6)


def _percent(value: float, place: int) -> str:
    return f"{100 * value:g}%" if 0 <= value <= 1 else ""


def _looks(summary: Summary) -> dict[str, Look]:
    names = [name for (name,) in summary.groups()]
    return {name: method_look(name) if name in METHODS else series_look(at) for at, name in enumerate(names)}


def _panels(count: int, height: float, extra: float) -> tuple[Figure, list[Axes]]:
    rows, columns = math.ceil(count / 2), min(count, 2)
    figure = new_figure(rows * height + extra)
    panels = list(figure.subplots(rows, columns, squeeze=False).flat)
    figure.set_layout_engine("constrained", hspace=0.06, wspace=0.05)
    for spare in panels[count:]:
        spare.remove()
    return figure, panels[:count]


def _label_ticks(axis: Any, places: Sequence[float], values: Sequence[Any], upright: bool = False) -> None:
    step = math.ceil(len(values) / (MOST_TICKS * (2 if upright else 1)))
    labels = [literal(value_text(value), 22) for value in values[::step]]
    slanted = not upright and max(map(len, labels)) * len(labels) > 32
    axis.set_ticks(places[::step], labels, **({"rotation": 30, "ha": "right"} if slanted else {}))
    axis.set_minor_locator(NullLocator())


def _places(values: list[Any]) -> tuple[list[Any], Array, bool]:
    """An axis's values in order, where each stands from 0 to 1, and whether a line may join them."""
    if isinstance(values[0], str | bool):
        return values, np.linspace(0, 1, len(values)), False
    values = sorted(values)
    at = np.array(values, dtype=float)
    if np.isfinite(at).all() and at[0] > 0 and at[-1] >= 10 * at[0]:
        at = np.log(at)
    if not np.isfinite(at).all() or (len(at) <= MOST_TICKS and np.diff(at).min() < np.ptp(at) / 8):
        at = np.arange(len(at), dtype=float)
    return values, (at - at[0]) / np.ptp(at), True


def against_axis(summary: Summary, metrics: Sequence[Metric], axis: str) -> Figure:
    values, places, joined = _places(summary.axes[axis])
    groups, looks = summary.groups([axis]), _looks(summary)
    figure, panels = _panels(len(metrics), 2.0, 0.5)
    dodge = np.linspace(-1, 1, len(looks) + 2)[1:-1] * min(np.diff(places).min(), 0.4) * (0.12 if joined else 0.3)
    drawn = set()
    for ax, metric in zip(panels, metrics, strict=True):
        table = np.full((len(looks), len(values), 3), np.nan)
        for (name, value), rows in groups.items():
            if found := summary.estimate(metric.column, metric.estimator, rows):
                table[list(looks).index(name), values.index(value)] = found
                drawn.add(name)
        bottom, top = _scale(ax, metric, table)
        for look, shift, line in zip(looks.values(), dodge, table, strict=True):
            (centre, low, high), x = np.clip(line, bottom, top).T, places + shift
            ax.vlines(x, low, high, color=look.color, linewidth=1)
            if joined:
                ax.plot(x, centre, **look.line, linewidth=1.2)
            ax.plot(x, np.where(centre == line[:, 0], centre, np.nan), **look.points, markersize=4, clip_on=False)
            for beyond, marker in ((line[:, 0] > top, "^"), (line[:, 0] < bottom, "v")):
                ax.scatter(
                    x[beyond],
                    centre[beyond],
                    s=50,
                    c="white",
                    marker=marker,
                    edgecolors=look.color,
                    clip_on=False,
                    zorder=3,
                )
        if metric.ideal is not None:
            ax.axhline(metric.ideal, color=GREY, linewidth=0.7, zorder=0)
        ax.set(title=metric.title, xlabel=literal(axis), xlim=(-0.08, 1.08) if joined else (-0.3, 1.3))
        _label_ticks(ax.xaxis, places.tolist(), values)
    shown = {name: look for name, look in looks.items() if name in drawn}
    handles = [Line2D([], [], **look.line, marker=look.marker, label=literal(name)) for name, look in shown.items()]
    figure.legend(handles=handles, loc="outside upper center", ncols=5 if max(map(len, shown)) < 10 else 3)
    return figure


def _scale(ax: Axes, metric: Metric, table: Array) -> tuple[float, float]:
    """Set the vertical axis so that it holds every finite value, and return its limits."""
    finite = table[np.isfinite(table) & ((table > 0) | (not metric.log))]
    shown = np.append(finite, [] if metric.ideal is None else [metric.ideal])
    shown = shown if len(shown) else np.ones(1)
    typical = float(np.median(np.abs(shown[shown != 0]))) if shown.any() else 1.0
    if metric.log:
        ax.set_yscale("log")
    elif metric.estimator is share:
        ax.yaxis.set_major_formatter(FuncFormatter(_percent))
    elif np.abs(shown).max() > WIDE_RANGE * typical:
        ax.set_yscale("symlog", linthresh=10 ** math.ceil(math.log10(typical)))
        ax.locator_params("y", numticks=6)
        ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: number(value)))
    ax.update_datalim(np.column_stack([np.zeros(len(shown)), shown]))
    ax.margins(y=0.08)
    ax.autoscale_view()
    limits = ax.set_ylim(ax.get_ylim())
    if metric.log:
        plain_log_ticks(ax.yaxis)
    return limits


def over_two_axes(summary: Summary, metric: Metric, across: str, up: str) -> Figure:
    xs, ys = (_places(summary.axes[axis])[0] for axis in (across, up))
    grids: dict[str, Array] = {}
    for (name, x, y), rows in summary.groups([across, up]).items():
        if found := summary.estimate(metric.column, metric.estimator, rows):
            grids.setdefault(name, np.full((len(ys), len(xs)), np.nan))[ys.index(y), xs.index(x)] = found.value
    return _heat_maps(grids, metric, (across, xs), (up, ys))


def choices_along(summary: Summary, axis: str, candidates: list[str]) -> Figure:
    xs = _places(summary.axes[axis])[0]
    grids: dict[str, Array] = {}
    for (name, x), rows in summary.groups([axis]).items():
        grid = grids.setdefault(name, np.full((len(candidates), len(xs)), np.nan))
        if shares := summary.choices(rows):
            grid[:, xs.index(x)] = [shares.get(candidate, 0.0) for candidate in candidates]
    return _heat_maps(grids, Metric("share of choices", "basis", share), (axis, xs), ("", candidates))


def _heat_maps(grids: dict[str, Array], metric: Metric, *sides: tuple[str, list[Any]]) -> Figure:
    (across, xs), (up, ys) = sides
    everything = np.array(list(grids.values()))
    usable = everything[np.isfinite(everything) & ((everything > 0) | (not metric.log))]
    low, high = (usable.min(), usable.max()) if len(usable) else (1.0, 1.0)
    norm: Normalize
    if metric.ideal is not None:
        norm, colours = CenteredNorm(metric.ideal, max(metric.ideal - low, high - metric.ideal, 1e-9)), "RdBu"
    elif metric.log:
        norm, colours = LogNorm(low / 1.01, high * 1.01), "viridis"
    else:
        norm, colours = Normalize(0 if metric.estimator is share else low, max(high, low + 1e-9)), "Blues"
    figure, panels = _panels(len(grids), min(0.9 + 0.22 * len(ys), 3.2), 0.3)
    for ax, (name, grid) in zip(panels, grids.items(), strict=True):
        shades = colormaps[colours](norm(np.clip(grid, norm.vmin, norm.vmax)))
        ax.pcolormesh(np.arange(len(xs) + 1) - 0.5, np.arange(len(ys) + 1) - 0.5, shades)
        if max(len(xs) * 1.25, len(ys)) <= MOST_ANNOTATED:
            _annotate(ax, grid, shades, lambda value: metric.text(value, 2))
        ax.set(title=literal(name), xlabel=literal(across), ylabel=literal(up))
        _label_ticks(ax.xaxis, list(range(len(xs))), xs)
        _label_ticks(ax.yaxis, list(range(len(ys))), ys, upright=True)
    bar = figure.colorbar(ScalarMappable(norm, colours), ax=panels, label=metric.title, aspect=30)
    if metric.log:
        plain_log_ticks(bar.ax.yaxis)
    elif metric.estimator is share:
        bar.ax.yaxis.set_major_formatter(FuncFormatter(_percent))
        bar.ax.set_ylim(*np.clip(bar.ax.get_ylim(), 0, 1))
    return figure


def _annotate(ax: Axes, grid: Array, shades: Array, text: Callable[[float], str]) -> None:
    for y, x in np.argwhere(~np.isnan(grid)):
        ink = "black" if shades[y, x, :3] @ [0.3, 0.59, 0.11] > 0.5 else "white"
        ax.text(x, y, text(grid[y, x]), ha="center", va="center", fontsize=7, color=ink, in_layout=False)
