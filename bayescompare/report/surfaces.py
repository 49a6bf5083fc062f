"""The evidence as a map: over α and β for one group, and over both sds for two."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse

from bayescompare.algebra.problem import Problem
from bayescompare.algebra.spectrum import profile
from bayescompare.basics.arrays import Array
from bayescompare.basics.errors import InputError
from bayescompare.jobs.comparison import Comparison
from bayescompare.posterior.precisions import LogNormals, Points
from bayescompare.report.marks import looks_of, with_reference
from bayescompare.report.style import INK, Look, legend_above, legend_label, literal, panel, styled
from bayescompare.scores.ratio_path import Surface

NATS_BELOW = (32, 16, 8, 4, 2, 1, 0.5)
ELLIPSE_SDS = math.sqrt(-2 * math.log(0.1))
"""The radius that holds 90% of a normal in two dimensions."""
MOST_DRAWS = 600
FEWEST_POINTS, MOST_POINTS = 10, 44
"""Along each axis of two groups' surface."""
USUAL_WORK, MOST_WORK = 2e9, 4e10
"""In multiplications. A grid is made coarser to stay within the first. A report has none beyond the second."""


def has_surface(comparison: Comparison) -> bool:
    """Whether a report shows it."""
    problem = comparison.problem
    if _has_two_groups(problem):
        return problem.solver.cost * FEWEST_POINTS**2 <= MOST_WORK
    return comparison.surface is not None


def _has_two_groups(problem: Problem) -> bool:
    return len(problem.design.groups) == 2 and problem.maxima is not None


@styled()
def evidence_surface(comparison: Comparison, ax: Axes | None = None) -> Figure:
    """The log evidence, with its maxima and where each method ended.

    One group's is over (ln α, ln β). Two groups' is over their sds in units of the noise sd, at the best noise sd.
    """
    if not (comparison.surface or _has_two_groups(comparison.problem)):
        raise InputError("The evidence surface needs Gaussian noise, and two groups or else one with an unknown β.")
    figure, ax = panel(ax, 4.2 + 0.06 * len(comparison.fits))
    if comparison.surface:
        _over_precisions(ax, comparison, comparison.surface)
    else:
        _over_sds(ax, comparison)
    legend_above(ax, 3, gap=0.8)  # clear of a mark on the frame
    return figure


def _shade(ax: Axes, x: Array, y: Array, below_maximum: Array) -> Array:
    """Returns the window, as its lower and upper corner."""
    levels = [-nats for nats in NATS_BELOW]
    greys = [str(shade) for shade in np.linspace(1, 0.62, len(levels) + 1)]
    shading = ax.contourf(x, y, below_maximum, levels, colors=greys, extend="both")
    bar = ax.figure.colorbar(shading, ax=ax, label="log evidence less its maximum", ticks=levels)
    bar.set_ticklabels([f"−{nats}" for nats in NATS_BELOW])
    ax.set(xlim=(x[0], x[-1]), ylim=(y[0], y[-1]))
    return np.array([[x[0], y[0]], [x[-1], y[-1]]])


def _cross(ax: Axes, quantiles: Array, window: Array, look: Look, label: str) -> None:
    """`quantiles` are (q05, median, q95) × (x, y)."""
    low, median, high = np.clip(quantiles, *window)
    ax.plot([low[0], high[0]], [median[1]] * 2, [median[0]] * 2, [low[1], high[1]], color=look.color, linewidth=1.2)
    size = 8 if (low == high).all() else 5
    ax.plot(*median, label=label, markersize=size, clip_on=False, zorder=4, **look.points)


def _mark_maxima(ax: Axes, places: Array, window: Array) -> None:
    finite = np.isfinite(places).all(axis=1)
    for chosen, marker, label in ((finite, "+", "maximum"), (~finite, "x", "maximum at ∞")):
        if chosen.any():
            inside = np.clip(places[chosen], *window).T
            ax.plot(*inside, marker, color=INK, markersize=13, label=label, clip_on=False, zorder=5)


def _over_precisions(ax: Axes, comparison: Comparison, surface: Surface) -> None:
    window = _shade(ax, surface.log_alpha, surface.log_beta, surface.log_evidence - surface.maxima[0, 2])
    looks, has_cloud = looks_of(comparison), False
    for method, fit in comparison.fits.items():
        look, label, precisions = looks[method], legend_label(method), fit.posterior.precisions
        if fit.iterates is not None:
            ax.plot(np.log(fit.iterates.alpha[:, 0]), np.log(fit.iterates.beta), ".:", color=look.color, linewidth=1)
        if isinstance(precisions, LogNormals):
            centre, sds = zip(precisions.moments("alpha"), precisions.moments("beta"), strict=True)
            width, height = 2 * ELLIPSE_SDS * np.array(sds)
            ring = Ellipse((centre[0], centre[1]), width, height, fill=False, linewidth=2, zorder=3, **look.line)
            ax.add_patch(ring).set_label(f"{label}, 90%")
        elif isinstance(precisions, Points) and precisions.log_beta.size > 1 and not has_cloud:
            has_cloud = True  # a second would hide the first
            points = np.column_stack([precisions.log_alpha.ravel(), precisions.log_beta.ravel()])
            shown = points[:: math.ceil(len(points) / MOST_DRAWS)].T
            ax.plot(*shown, ".", color=look.color, markersize=3, alpha=0.6, label=f"{label} draws")
        else:
            _cross(ax, np.log([fit.alpha, fit.beta]).T, window, look, label)
    _mark_maxima(ax, surface.maxima[:, :2], window)
    ax.set(xlabel="ln α (weight precision)", ylabel="ln β (noise precision)")


@np.errstate(divide="ignore")
def _over_sds(ax: Axes, comparison: Comparison) -> None:
    problem, fits, looks = comparison.problem, with_reference(comparison), looks_of(comparison)
    maxima = problem.require_maxima()
    peaks = np.exp(-Points(*maxima.log_precisions).log_ratio / 2)
    relative_sds = {
        method: np.array([group.ratio.as_sd() for group in fit.groups.values()]).T for method, fit in fits.items()
    }
    marks = np.vstack([peaks, *relative_sds.values()])
    count = int(np.clip(math.sqrt(USUAL_WORK / problem.solver.cost), FEWEST_POINTS, MOST_POINTS))
    x, y = (_sd_axis(marks[:, group], count) for group in range(2))
    log_ratios = -2 * np.log(np.dstack(np.meshgrid(x, y)).reshape(-1, 2))
    heights = profile(problem.count, *problem.solver.terms(log_ratios), problem.noise.known)[1]
    window = _shade(ax, x, y, heights.reshape(len(y), len(x)) - maxima.log_evidence[0])
    for method, quantiles in relative_sds.items():
        _cross(ax, quantiles, window, looks[method], legend_label(method))
    _mark_maxima(ax, peaks, window)
    unit = "" if problem.noise.known else " ÷ noise sd"
    first, second = (f"sd of {literal(name, 24)}{unit}" for name in problem.design.groups)
    ax.set(xlabel=first, ylabel=second)


def _sd_axis(marks: Array, count: int) -> Array:
    """From 0 to beyond every finite mark. Half the points lie about the marks, where a narrow peak needs them."""
    finite = marks[np.isfinite(marks)]
    top = 1.3 * finite.max(initial=0) or 1.0
    low, high = finite.min(initial=top), finite.max(initial=0)
    margin = abs(high - low) / 2
    near = np.linspace(low - margin, high + margin, count // 2)
    if margin > top / 4:
        near = top * np.linspace(0, 1, count // 2) ** 3  # the evidence changes fastest at small sds
    return np.unique(np.clip([*np.linspace(0, top, count // 2), *near], 0, top))
