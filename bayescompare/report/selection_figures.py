"""The criteria of a selection, across its candidates."""

import math
import re
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayescompare.jobs.selection.criteria import CRITERIA
from bayescompare.jobs.selection.record import CLOSE_NATS, Selection
from bayescompare.report.style import GREY, INK, literal, new_figure, panel, signed_tick, styled

MOST_LABELS = 12


@styled()
def criteria(selection: Selection, axes: Sequence[Axes] | None = None) -> Figure:
    """How far each candidate lies behind each criterion's choice. Takes axes for each criterion that is ranked."""
    shown = [key for key in CRITERIA if selection.heights(key) and selection.can_rank(key)]
    names = list(selection.candidates)
    by_number = any(selection.labels[name] != name for name in names)
    by_degree = all(re.fullmatch(r"poly_\d+", name) for name in names)
    labels = [name.removeprefix("poly_") if by_degree else literal(selection.labels[name], 24) for name in names]
    if axes is None:
        rows = math.ceil(len(shown) / 2)
        figure = new_figure(rows * (1.75 if by_degree else 1.7 + 0.04 * max(map(len, labels))))
        figure.set_layout_engine("constrained", h_pad=0.08, w_pad=0.08)
        axes = [figure.add_subplot(rows, 2, index + 1) for index in range(len(shown))]
    step = math.ceil(len(names) / MOST_LABELS)
    for key, ax in zip(shown, axes, strict=True):
        _one_criterion(ax, selection, key)
        slant = {} if by_degree or by_number else {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
        ax.set_xticks(range(0, len(names), step), labels[::step], **slant)  # type: ignore[arg-type]
        ax.set(xlim=(-0.5, len(names) - 0.5), xlabel="degree" if by_degree else "candidate", ylabel="nats")
    return panel(axes[0])[0]


def _one_criterion(ax: Axes, selection: Selection, key: str) -> None:
    names, heights, best = list(selection.candidates), selection.heights(key), selection.best.get(key)
    top = heights[best] if best else max(heights.values())
    behind = np.array([heights.get(name, math.nan) - top for name in names])
    behind[~np.isfinite(behind)] = math.nan
    ax.plot(behind, color=GREY, linewidth=1)
    unreliable = [name for name in heights if (score := selection.candidates[name].score(key)) and not score.reliable]
    for group, look in (
        ([name for name in heights if name not in unreliable], {"marker": "o", "markersize": 3}),
        (unreliable, {"marker": "x"}),
        (selection.close.get(key, ()), {"marker": "o", "markersize": 8, "fillstyle": "none"}),
        ([best] if best else [], {"marker": "*", "markersize": 12}),
    ):
        places = [names.index(name) for name in group]
        ax.plot(places, behind[places], linestyle="none", color=INK, **look)
    if (depth := -np.nanmin([*behind, 0])) > 30:
        ax.set_yscale("symlog", linthresh=1, linscale=max(np.log10(depth) / 4, 1))
        powers = range(0, math.ceil(math.log10(depth)) + 1, math.ceil(math.log10(depth) / 4))
        ax.set_yticks([0, *(-(10.0**power) for power in powers)])
        ax.yaxis.set_major_formatter(signed_tick)
    ax.margins(y=0.15)
    if depth < CLOSE_NATS:  # or rounding error would fill the panel
        ax.set_ylim(-1.15 * CLOSE_NATS, max(ax.get_ylim()[1], 0.15 * CLOSE_NATS))
    ax.set_title(f"{CRITERIA[key]}: {literal(selection.labels[best] if best else 'no choice', 18)}", loc="left")
