"""Figures of α/β: its posterior, the evidence and errors along it, and its sensitivity to the hyperprior."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from bayescompare.algebra.problem import Problem
from bayescompare.basics.arrays import Array
from bayescompare.basics.errors import InputError
from bayescompare.basics.phrases import number
from bayescompare.jobs.comparison import Comparison
from bayescompare.methods.evidence import EVIDENCE
from bayescompare.posterior.fit import Fit
from bayescompare.posterior.records import Interval
from bayescompare.report.marks import looks_of, side_by_side, with_reference
from bayescompare.report.style import (
    GREY,
    Look,
    legend_above,
    legend_label,
    literal,
    method_look,
    new_figure,
    panel,
    plain_log_ticks,
    styled,
)
from bayescompare.scores.checks.sensitivity import PriorVariant
from bayescompare.scores.ratio_path import ERROR_NAMES, RatioPath

PATH_NATS = 40
NARROWEST = 1 + 1e-9
"""An interval whose ends are closer than this factor is a point."""
TALLEST = 6
"""A density's peak is cut off at this multiple of the lowest, which it would otherwise flatten."""
ERROR_LOOKS = {
    "loo": Look("#332288", "o", "-"),
    "kfold": Look("#882255", "s", "--"),
    "truth": Look("#999933", "^", "-."),
}


class RatioScale(NamedTuple):
    """How the first group's α/β is shown. Known standard errors leave no β, so there it is shown as that group's sd."""

    name: str = "α/β"
    power: float = 1.0

    @classmethod
    def of(cls, problem: Problem) -> "RatioScale":
        group = next(iter(problem.design.groups))
        if problem.noise.known:
            return cls(f"sd of {group}", -0.5)
        return cls(f"α/β of {group}") if problem.design.reads_by_sd else cls()

    @np.errstate(divide="ignore")
    def values(self, ratios: ArrayLike) -> Array:
        return np.asarray(ratios, dtype=float) ** self.power

    @property
    def label(self) -> str:
        return f"{literal(self.name, 60)} (log scale)"


@styled()
def ratio_posterior(comparison: Comparison, ax: Axes | None = None) -> Figure:
    """Each method's density of α/β, above its median and 90% interval. With several groups it is the first's."""
    if comparison.problem.noise.known:
        raise InputError("Known standard errors leave no β, and so no α/β. Use group_sds.")
    fits, looks = with_reference(comparison), looks_of(comparison)
    figure, ax = panel(ax, 2.8 + 0.22 * len(fits))
    ends = [fit.posterior.precisions.log_quantiles("ratio", np.array([0.004, 0.999])) for fit in fits.values()]
    _ratio_axis(ax, np.exp(np.concatenate(ends)), RatioScale.of(comparison.problem))
    spread_out = {
        method: fit.posterior.precisions for method, fit in fits.items() if fit.ratio.q95 > NARROWEST * fit.ratio.q05
    }
    densities = {method: found for method, precisions in spread_out.items() if (found := precisions.ratio_density())}
    peaks = [float(density.max()) for _, density in densities.values()] or [1.0]
    top = min(max(peaks), TALLEST * min(peaks))
    rows = -0.11 * top * np.arange(1, len(fits) + 1)
    for (method, fit), row in zip(fits.items(), rows, strict=True):
        look, label = looks[method], legend_label(method)
        if method not in densities:
            ax.plot([np.clip(fit.ratio.median, *ax.get_xlim())] * 2, [0, top], label=label, **look.line)
        elif len(densities[method][0]) > len(densities[method][1]):
            edges, heights = densities[method]
            ax.stairs(heights, np.exp(edges), fill=True, color=look.color, alpha=0.15)
            ax.stairs(heights, np.exp(edges), linewidth=1.2, label=label, **look.line)
        else:
            ax.plot(np.exp(densities[method][0]), densities[method][1], label=label, linewidth=1.8, **look.line)
        _interval(ax, fit.ratio, row, look)
    ax.axhline(0, color=GREY, linewidth=0.6)
    ax.set_ylim(rows[-1] - 0.08 * top, 1.05 * top)
    ticks = [tick for tick in ax.get_yticks() if 0 <= tick <= 1.05 * top and densities]
    ax.set_yticks([*rows, *ticks], [*(literal(method, 20) for method in fits), *(number(tick, 3) for tick in ticks)])
    ax.tick_params("y", pad=6)  # room for an arrow on the edge
    ax.set_ylabel("density of ln α/β", loc="top")
    legend_above(ax, 6)
    return figure


def _ratio_axis(ax: Axes, ratios: Sequence[float] | Array, scale: RatioScale) -> None:
    """Wide enough for those of the ratios that a log axis can hold."""
    logs = [math.log(ratio) for ratio in ratios if 0 < ratio < math.inf] or [0.0]
    margin = (max(logs) - min(logs)) / 15 or 2.0
    ax.set(xscale="log", xlim=np.exp([min(logs) - margin, max(logs) + margin]), xlabel=scale.label)
    plain_log_ticks(ax.xaxis)


def _interval(ax: Axes, ratio: Interval, row: float, look: Look) -> None:
    low, median, high = np.clip(np.array(ratio), *ax.get_xlim())
    if median == ratio.median:
        ax.plot([low, high], [row, row], color=look.color, linewidth=1.8)
        ax.plot(median, row, **look.points)
        return
    side = 1 if ratio.median > median else -1
    ax.plot(median, row, color=look.color, marker=">" if side > 0 else "<", markersize=8, clip_on=False)
    text, align = f"α/β = {number(ratio.median)}", "right" if side > 0 else "left"
    ax.annotate(text, (median, row), (-8 * side, 0), textcoords="offset points", ha=align, va="center", fontsize=9)


@styled()
def prior_sensitivity(comparison: Comparison, ax: Axes | None = None) -> Figure:
    """The exact α/β under the hyperpriors as given and under others, or each group's sd where there are groups.

    Given one `ax` for several groups, it draws the first.
    """
    if not (comparison.verdict.prior_variants and comparison.reference):
        raise InputError(
            "Sensitivity to the hyperprior needs the exact posterior, and so Gaussian noise and few groups."
        )
    if comparison.problem.design.reads_by_sd:
        return _sds_under_other_priors(comparison.reference, comparison.verdict.prior_variants, ax)
    ratios = {"as given": comparison.reference.ratio}
    ratios |= {variant.name: variant.ratio for variant in comparison.verdict.prior_variants}
    figure, ax = panel(ax, 2.2)
    peak = comparison.path.optima["evidence"] if comparison.path else math.inf
    _ratio_axis(ax, [peak, *(end for ratio in ratios.values() for end in ratio)], RatioScale())
    for row, ratio in enumerate(ratios.values()):
        _interval(ax, ratio, row, looks_of(comparison)[comparison.reference.method])
    if 0 < peak < math.inf:
        ax.axvline(peak, label="the evidence's maximum", **method_look(EVIDENCE.name).line)
        legend_above(ax)
    ax.set_yticks(range(len(ratios)), list(ratios))
    ax.set(ylim=(len(ratios) - 0.5, -0.5), ylabel="hyperprior")
    return figure


def _sds_under_other_priors(reference: Fit, variants: Sequence[PriorVariant], ax: Axes | None) -> Figure:
    names = list(reference.groups) if ax is None else list(reference.groups)[:1]
    sds = {
        f"sd of {name}": {"as given": reference.groups[name].sd}
        | {variant.name: variant.sds[name] for variant in variants}
        for name in names
    }
    looks = dict.fromkeys(next(iter(sds.values())), method_look(reference.method))
    axes = side_by_side(sds, looks, None if ax is None else [ax])
    for each in axes:
        each.set_xlim(left=0)
    axes[0].set_ylabel("hyperprior")
    return panel(axes[0])[0]


@styled()
def ratio_path(result: Comparison | RatioPath, axes: Sequence[Axes] | None = None) -> Figure:
    """The evidence, and below it the prediction errors, along the first group's α/β. Takes two axes.

    Example:
        >>> report.ratio_path(bc.ratio_path(bc.Model(), bc.outliers()))
    """
    if isinstance(result, RatioPath):
        path, scale, known_noise = result, RatioScale(), False
    elif result.path is None:
        raise InputError("The ratio path needs Gaussian noise and at most two groups.")
    else:
        path, scale, known_noise = result.path, RatioScale.of(result.problem), result.problem.noise.known
    upper, lower = new_figure(4.8).subplots(2, sharex=True) if axes is None else axes
    x = scale.values(path.ratio)
    for name, curve in path.curves.items():
        ax = lower if name in ERROR_NAMES else upper
        label, look = ERROR_NAMES.get(name, "evidence"), ERROR_LOOKS.get(name, method_look(EVIDENCE.name))
        ax.plot(x, curve, label=f"{label}: best at {number(float(scale.values(path.optima[name])), 3)}", **look.line)
        best = np.clip(path.optima[name], path.ratio[0], path.ratio[-1])
        height = np.interp(np.log(best), np.log(path.ratio), curve)
        ax.plot(scale.values(best), height, markersize=7, clip_on=False, zorder=3, **look.points)
    if np.ptp(evidence := path.curves["evidence"]) > PATH_NATS:
        upper.set_ylim(evidence.max() - PATH_NATS, evidence.max() + PATH_NATS / 15)
    upper.set_ylabel("log evidence" if known_noise else "log evidence\nat the best β")
    upper.ticklabel_format(axis="y", useOffset=False, style="plain")
    lower.set(xlabel=scale.label, ylabel="RMSE")
    errors = np.array([curve for name, curve in path.curves.items() if name in ERROR_NAMES])
    if errors.max() > 20 * errors.min() > 0:
        lower.set(yscale="log", ylabel="RMSE (log scale)")
        plain_log_ticks(lower.yaxis)
    for ax in (upper, lower):
        ax.set(xscale="log", xlim=(x.min(), x.max()))
        plain_log_ticks(ax.xaxis)
        legend_above(ax, 2)
    return panel(upper)[0]
