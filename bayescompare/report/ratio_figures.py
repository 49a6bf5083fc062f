"""Figures of α/β: its posterior, the evidence around it, and its sensitivity to the hyperprior."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse

from bayescompare.basics.arrays import Array
from bayescompare.basics.errors import InputError
from bayescompare.basics.phrases import number
from bayescompare.jobs.comparison import Comparison
from bayescompare.methods.evidence import EVIDENCE
from bayescompare.posterior.fit import Fit
from bayescompare.posterior.precisions import LogNormals, Points
from bayescompare.posterior.records import Interval
from bayescompare.report.style import (
    GREY,
    INK,
    Look,
    legend_above,
    method_look,
    new_figure,
    panel,
    plain_log_ticks,
    styled,
)

RATIO_LABEL = "α/β (log scale)"
NATS_BELOW = (32, 16, 8, 4, 2, 1, 0.5)
ELLIPSE_SDS = math.sqrt(-2 * math.log(0.1))
"""The radius that holds 90% of a normal in two dimensions."""
MOST_DRAWS, PATH_NATS = 600, 40
ERROR_CURVES = {
    "loo": ("LOO", Look("#332288", "o", "-")),
    "kfold": ("S-fold", Look("#882255", "s", "--")),
    "truth": ("noise-free targets", Look("#999933", "^", "-.")),
}


def with_reference(comparison: Comparison) -> dict[str, Fit]:
    """Full Bayes is fitted even when it is not asked for, and is what the others are read against."""
    reference = comparison.reference
    return comparison.fits | ({reference.method: reference} if reference else {})


@styled()
def ratio_posterior(comparison: Comparison, ax: Axes | None = None) -> Figure:
    """Each method's density of α/β, above its median and 90% interval."""
    fits = with_reference(comparison)
    figure, ax = panel(ax, 2.8 + 0.22 * len(fits))
    ends = [fit.posterior.precisions.log_quantiles("ratio", np.array([0.004, 0.999])) for fit in fits.values()]
    _ratio_axis(ax, np.exp(np.concatenate(ends)))
    densities = {method: found for method, fit in fits.items() if (found := fit.posterior.precisions.ratio_density())}
    top = max((density.max() for _, density in densities.values()), default=1.0)
    rows = -0.11 * top * np.arange(1, len(fits) + 1)
    for (method, fit), row in zip(fits.items(), rows, strict=True):
        look = method_look(method)
        if method not in densities:
            ax.plot([np.clip(fit.ratio.median, *ax.get_xlim())] * 2, [0, top], label=method, **look.line)
        elif len(densities[method][0]) > len(densities[method][1]):
            edges, heights = densities[method]
            ax.stairs(heights, np.exp(edges), fill=True, color=look.color, alpha=0.15)
            ax.stairs(heights, np.exp(edges), linewidth=1.2, label=method, **look.line)
        else:
            ax.plot(np.exp(densities[method][0]), densities[method][1], label=method, linewidth=1.8, **look.line)
        _interval(ax, fit.ratio, row, look)
    ax.axhline(0, color=GREY, linewidth=0.6)
    ax.set_ylim(rows[-1] - 0.08 * top, 1.05 * top)
    ticks = [tick for tick in ax.get_yticks() if 0 <= tick <= 1.05 * top and densities]
    ax.set_yticks([*rows, *ticks], [*fits, *(number(tick, 3) for tick in ticks)])
    ax.tick_params("y", pad=6)  # room for an arrow on the edge
    ax.set_ylabel("density of ln α/β", loc="top")
    legend_above(ax, 6)
    return figure


def _ratio_axis(ax: Axes, ratios: Sequence[float] | Array) -> None:
    """Wide enough for those of the ratios that a log axis can hold."""
    logs = [math.log(ratio) for ratio in ratios if 0 < ratio < math.inf] or [0.0]
    margin = (max(logs) - min(logs)) / 15 or 2.0
    ax.set(xscale="log", xlim=np.exp([min(logs) - margin, max(logs) + margin]), xlabel=RATIO_LABEL)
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
    """The exact α/β under the hyperpriors as given and under others."""
    if not (comparison.verdict.prior_variants and comparison.reference):
        raise InputError("Sensitivity to the hyperprior needs the exact posterior, and so Gaussian noise.")
    ratios = {"as given": comparison.reference.ratio}
    ratios |= {variant.name: variant.ratio for variant in comparison.verdict.prior_variants}
    figure, ax = panel(ax, 2.2)
    peak = comparison.path.optima["evidence"] if comparison.path else math.inf
    _ratio_axis(ax, [peak, *(end for ratio in ratios.values() for end in ratio)])
    for row, ratio in enumerate(ratios.values()):
        _interval(ax, ratio, row, method_look(comparison.reference.method))
    if 0 < peak < math.inf:
        ax.axvline(peak, label="the evidence's maximum", **method_look(EVIDENCE.name).line)
        legend_above(ax)
    ax.set_yticks(range(len(ratios)), list(ratios))
    ax.set(ylim=(len(ratios) - 0.5, -0.5), ylabel="hyperprior")
    return figure


@styled()
def evidence_surface(comparison: Comparison, ax: Axes | None = None) -> Figure:
    """The log evidence over (ln α, ln β), with its maxima and where each method ended."""
    if (surface := comparison.surface) is None:
        raise InputError("The evidence surface needs the exact posterior, and so Gaussian noise.")
    figure, ax = panel(ax, 4.2)
    axes, levels = (surface.log_alpha, surface.log_beta), [-nats for nats in NATS_BELOW]
    greys = [str(shade) for shade in np.linspace(1, 0.62, len(levels) + 1)]
    bands = ax.contourf(*axes, surface.log_evidence - surface.maxima[0, 2], levels, colors=greys, extend="both")
    bar = figure.colorbar(bands, ax=ax, label="log evidence less its maximum", ticks=levels)
    bar.set_ticklabels([f"−{nats}" for nats in NATS_BELOW])
    window = np.array([[axis[0] for axis in axes], [axis[-1] for axis in axes]])
    for method, fit in comparison.fits.items():
        look, precisions = method_look(method), fit.posterior.precisions
        if fit.iterates is not None:
            ax.plot(np.log(fit.iterates.alpha[:, 0]), np.log(fit.iterates.beta), ".:", color=look.color, linewidth=1)
        if isinstance(precisions, LogNormals):
            centre, sds = zip(precisions.moments("alpha"), precisions.moments("beta"), strict=True)
            width, height = 2 * ELLIPSE_SDS * np.array(sds)
            ring = Ellipse((centre[0], centre[1]), width, height, fill=False, color=look.color, linewidth=2, zorder=3)
            ax.add_patch(ring).set_label(f"{method}, 90%")
        elif isinstance(precisions, Points):
            points = np.column_stack([precisions.log_alpha.ravel(), precisions.log_beta.ravel()])
            if len(points) > 1:
                shown = points[:: math.ceil(len(points) / MOST_DRAWS)].T
                ax.plot(*shown, ".", color=look.color, markersize=3, alpha=0.6, label=f"{method} draws")
            else:
                ax.plot(*np.clip(points, *window).T, label=method, markersize=8, clip_on=False, zorder=4, **look.points)
    finite = np.isfinite(surface.maxima[:, :2]).all(axis=1)
    for chosen, marker, label in ((finite, "+", "maximum"), (~finite, "x", "maximum at ∞")):
        if chosen.any():
            places = np.clip(surface.maxima[chosen, :2], *window).T
            ax.plot(*places, marker, color=INK, markersize=13, label=label, clip_on=False, zorder=5)
    ax.set(xlim=window[:, 0], ylim=window[:, 1], xlabel="ln α (weight precision)", ylabel="ln β (noise precision)")
    legend_above(ax, 3, gap=0.8)  # clear of a mark on the frame
    return figure


@styled()
def ratio_path(comparison: Comparison, axes: Sequence[Axes] | None = None) -> Figure:
    """The evidence, and below it the prediction errors, along α/β. Takes two axes."""
    if (path := comparison.path) is None:
        raise InputError("The ratio path needs Gaussian noise.")
    upper, lower = new_figure(4.8).subplots(2, sharex=True) if axes is None else axes
    for name, curve in path.curves.items():
        ax = lower if name in ERROR_CURVES else upper
        label, look = ERROR_CURVES.get(name, ("evidence", method_look(EVIDENCE.name)))
        ax.plot(path.ratio, curve, label=f"{label}: best at {number(path.optima[name], 3)}", **look.line)
        best = np.clip(path.optima[name], path.ratio[0], path.ratio[-1])
        height = np.interp(np.log(best), np.log(path.ratio), curve)
        ax.plot(best, height, markersize=7, clip_on=False, zorder=3, **look.points)
    if np.ptp(evidence := path.curves["evidence"]) > PATH_NATS:
        upper.set_ylim(evidence.max() - PATH_NATS, evidence.max() + PATH_NATS / 15)
    upper.set_ylabel("log evidence\nat the best β")
    upper.ticklabel_format(axis="y", useOffset=False, style="plain")
    lower.set(xlabel=RATIO_LABEL, ylabel="RMSE")
    errors = np.array([curve for name, curve in path.curves.items() if name in ERROR_CURVES])
    if errors.max() > 20 * errors.min() > 0:
        lower.set(yscale="log", ylabel="RMSE (log scale)")
        plain_log_ticks(lower.yaxis)
    for ax in (upper, lower):
        ax.set(xscale="log", xlim=path.ratio[[0, -1]])
        plain_log_ticks(ax.xaxis)
        legend_above(ax, 2)
    return panel(upper)[0]
