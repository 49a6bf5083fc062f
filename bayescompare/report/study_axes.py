"""What a study's figures share: panels, scales, ticks, and the look of each series."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator

from bayescompare.basics.arrays import Array
from bayescompare.basics.phrases import number
from bayescompare.report.study_metrics import Metric
from bayescompare.report.style import METHOD_LOOKS, PALETTE, Look, literal, new_figure, plain_log_ticks, series_look
from bayescompare.study.summary import Point, Summary, share

MOST_TICKS = 8
WIDE_RANGE = 100.0
"""Values that reach this many times their typical size get an axis that is logarithmic far from zero."""


def value_text(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    return value if isinstance(value, str) else number(value, 6)


def point_text(point: Point) -> str:
    """As in "rows = 10, prior = half-cauchy"."""
    return ", ".join(f"{axis} = {value_text(value)}" for axis, value in point.items())


def percent_tick(value: float, place: int) -> str:
    return f"{100 * value:g}%" if 0 <= value <= 1 else ""


def series_looks(summary: Summary) -> dict[str, Look]:
    """A built-in method keeps its own look. Other series take the colours that those leave free."""
    names = summary.series.unique().tolist()
    taken = {METHOD_LOOKS[name].color for name in names if name in METHOD_LOOKS}
    free = [at for at, colour in enumerate(PALETTE) if colour not in taken]
    spare = map(series_look, itertools.chain(free, itertools.count(len(PALETTE))))
    return {name: METHOD_LOOKS.get(name) or next(spare) for name in names}


def new_panels(count: int, height: float, extra: float) -> tuple[Figure, list[Axes]]:
    rows, columns = math.ceil(count / 2), min(count, 2)
    figure = new_figure(rows * height + extra)
    panels = list(figure.subplots(rows, columns, squeeze=False).flat)
    figure.set_layout_engine("constrained", hspace=0.06, wspace=0.05)
    for spare in panels[count:]:
        spare.remove()
    return figure, panels[:count]


def distinct_labels(texts: Sequence[str], most: int) -> list[str]:
    """Long formulas can look alike once they are cut. They are then numbered, in the order of the study file."""
    labels = [literal(text, most) for text in texts]
    if len(set(labels)) == len(set(texts)):
        return labels
    return [f"{position}: {label}" for position, label in enumerate(labels, start=1)]


def label_ticks(axis: Any, places: Sequence[float], values: Sequence[Any], most: int = MOST_TICKS) -> None:
    step = math.ceil(len(values) / most)
    labels = distinct_labels([value_text(value) for value in values], 22)[::step]
    slanted = axis.axis_name == "x" and max(map(len, labels)) * len(labels) > 32
    axis.set_ticks(places[::step], labels, **({"rotation": 30, "ha": "right"} if slanted else {}))
    axis.set_minor_locator(NullLocator())


def axis_places(values: list[Any]) -> tuple[list[Any], Array, bool]:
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


def set_scale(ax: Axes, metric: Metric, table: Array) -> tuple[float, float]:
    """Set the vertical axis so that it holds every finite value, and return its limits."""
    finite = table[np.isfinite(table) & ((table > 0) | (not metric.log))]
    shown = np.append(finite, [] if metric.ideal is None else [metric.ideal])
    shown = shown if len(shown) else np.ones(1)
    typical = float(np.median(np.abs(shown[shown != 0]))) if shown.any() else 1.0
    if metric.log:
        ax.set_yscale("log")
    elif metric.estimator is share:
        ax.yaxis.set_major_formatter(FuncFormatter(percent_tick))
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
