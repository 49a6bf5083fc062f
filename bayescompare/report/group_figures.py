"""Figures of a model's parts: the groups' sds, the flat coefficients, the weights, the levels and the smooths."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayescompare.basics.arrays import Indices
from bayescompare.basics.errors import InputError, require_choice
from bayescompare.jobs.comparison import Comparison
from bayescompare.model.blocks import Levels
from bayescompare.model.design import Design
from bayescompare.model.formula.smooth import Smooth
from bayescompare.posterior.marginals import combinations
from bayescompare.posterior.records import Interval
from bayescompare.report.fit_figures import CURVE_POINTS, MOST_ROWS
from bayescompare.report.marks import (
    Intervals,
    bands,
    dots,
    forest,
    forest_capacity,
    forest_height,
    leading_fit,
    looks_of,
    side_by_side,
    with_reference,
)
from bayescompare.report.style import GREY, legend_above, literal, panel, styled
from bayescompare.scores.folds import sample_rows

MOST_SD_PANELS, MOST_FLAT_PANELS = 8, 12


def most_rows(comparison: Comparison) -> int:
    """Of a forest with a bar for each method."""
    return forest_capacity(len(with_reference(comparison)))


@styled()
def group_sds(comparison: Comparison, axes: Sequence[Axes] | None = None) -> Figure:
    """Each method's median and 90% interval of each group's sd, on axes that start at 0, and of the noise sd.

    Takes axes for each group and for any noise sd. Over eight groups share one, which shows those with the largest sds.

    Example:
        >>> report.group_sds(comparison).savefig("sds.pdf")
    """
    design, fits = comparison.problem.design, with_reference(comparison)
    if len(design.groups) > MOST_SD_PANELS:
        return _many_sds(comparison, None if axes is None else axes[0])
    sds = {f"sd of {name}": {method: fit.groups[name].sd for method, fit in fits.items()} for name in design.groups}
    if not design.noise.known:
        noise = "noise scale" if design.noise.has_dof else "noise sd"
        sds[noise] = {method: fit.noise_sd for method, fit in fits.items()}
    axes = side_by_side(sds, looks_of(comparison), axes)
    for ax, intervals in zip(axes[: len(design.groups)], sds.values(), strict=False):
        largest = max(interval.q95 for interval in intervals.values())
        ax.set_xlim(0, 1.06 * largest or 1)
        ax.spines["left"].set(visible=True, color=GREY)
        for row, interval in enumerate(intervals.values()):
            if interval.q95 == 0:
                ax.annotate("exactly 0", (0, row), (8, 0), textcoords="offset points", va="center", fontsize=9)
    return panel(axes[0])[0]


def _many_sds(comparison: Comparison, ax: Axes | None) -> Figure:
    fits, groups = with_reference(comparison), leading_fit(comparison).groups
    names = sorted(groups, key=lambda name: -groups[name].sd.median)[: most_rows(comparison)]
    figure, ax = panel(ax, forest_height(len(names), len(fits)))
    sds = {method: Intervals(*np.array([fit.groups[name].sd for name in names]).T) for method, fit in fits.items()}
    ax.axvline(0, color=GREY, linewidth=0.8)
    forest(ax, names, sds, looks_of(comparison))
    # A square root spreads out the small sds, and unlike a logarithm it has a place for 0.
    ax.set_xscale("function", functions=(lambda x: np.sign(x) * np.sqrt(np.abs(x)), lambda x: x * np.abs(x)))
    largest = max(found.q95.max() for found in sds.values()) or 1
    steps = np.outer(10 ** np.floor(np.log10(largest) + np.arange(-2, 1)), [1, 2, 5]).ravel()
    ax.set_xticks([0, *steps[(steps <= largest) & (steps >= largest / 60)]])
    ax.xaxis.set_major_formatter("{x:g}")
    ax.set(xlim=(-largest / 2000, 1.06 * largest), xlabel="sd (square-root scale)", ylabel="group")
    legend_above(ax, 6)
    return figure


@styled()
def flat_coefficients(comparison: Comparison, axes: Sequence[Axes] | None = None) -> Figure:
    """Each method's median and 90% interval of the first 12 flat coefficients. Takes axes for each."""
    design = comparison.problem.design
    if not design.flat_width:
        raise InputError("This model has no flat coefficients.")
    names = design.flat_names[:MOST_FLAT_PANELS]
    intervals: dict[str, dict[str, Interval]] = {name: {} for name in names}
    for method, fit in with_reference(comparison).items():
        # The table's intercept is the fit where all features are 0, and b's is where standardised ones are.
        every = fit.coefficients if design.is_linear else fit.flat_coefficients
        found = every.take([every.names.index(name) for name in names])
        for name, *ends in zip(names, found.q05, found.median, found.q95, strict=True):
            intervals[name][method] = Interval(*ends)
    axes = side_by_side(intervals, looks_of(comparison), axes)
    for ax in axes:
        left, right = ax.get_xlim()
        if left < 0 < right:
            ax.axvline(0, color=GREY, linewidth=0.8, zorder=1)
    return panel(axes[0])[0]


def plain_weights(design: Design) -> Indices:
    """The columns of Φ that have no figure of their own, as levels and smooths do where there are groups."""
    plain = np.ones(design.width, dtype=bool)
    if design.reads_by_sd:
        for _, columns in (*level_blocks(design).values(), *smooth_blocks(design).values()):
            plain[columns] = False
    return np.flatnonzero(plain)


@styled()
def weights(comparison: Comparison, ax: Axes | None = None, most: int | None = None) -> Figure:
    """A forest plot of the `most` weights whose means are largest in size: by default up to 20, as a page allows.

    Levels and smooths that have figures of their own are left out, unless there is nothing else.
    """
    design, fits, leading = comparison.problem.design, with_reference(comparison), leading_fit(comparison).weights
    columns = plain_weights(design)
    if not len(columns):
        columns = np.arange(design.width)
    largest = np.argsort(-np.abs(leading.mean[columns]), kind="stable")[: most or most_rows(comparison)]
    shown = sorted(columns[largest].tolist())
    figure, ax = panel(ax, forest_height(len(shown), len(fits)))
    ax.axvline(0, color=GREY, linewidth=0.8)
    estimates = {method: fit.weights.take(shown) for method, fit in fits.items()}
    forest(ax, [leading.names[index] for index in shown], estimates, looks_of(comparison))
    ax.set(xlabel="weight", ylabel="basis function")
    legend_above(ax, 6)
    return figure


def level_blocks(design: Design) -> dict[str, tuple[Levels, slice]]:
    """Each set of levels with its columns, by a name such as "Subject" or "Days | Subject"."""
    found = {}
    for block, columns in design.placed_blocks():
        if isinstance(block, Levels):
            factor = ":".join(block.factors)
            found[factor if block.slope is None else f"{block.slope} | {factor}"] = block, columns
    return found


def smooth_blocks(design: Design) -> dict[str, tuple[Smooth, slice]]:
    """Each smooth with its columns, by a name such as "s(x)"."""
    placed = design.placed_blocks()
    return {f"s({block.label})": (block, columns) for block, columns in placed if isinstance(block, Smooth)}


def _term[Found](terms: dict[str, Found], name: str | None, kind: str) -> Found:
    if not terms:
        raise InputError(f"This model has no {kind}.")
    name = name or next(iter(terms))
    require_choice("term", name, terms)
    return terms[name]


def levels_are_centred(comparison: Comparison, block: Levels) -> bool:
    """As in the table of coefficients, which leaves out the levels of a formula's (1 | g)."""
    design = comparison.problem.design
    if design.model.formula and block.names[0] not in comparison.choose().coefficients.names:
        return False
    return design.centres_levels


@styled()
def level_effects(comparison: Comparison, ax: Axes | None = None, term: str | None = None) -> Figure:
    """The levels' effects with 90% intervals, from the highest down. Of many, those at evenly spaced ranks.

    `term` is such as "Subject" or "Days | Subject", and by default the first.
    """
    design, fits = comparison.problem.design, with_reference(comparison)
    block, columns = _term(level_blocks(design), term, "levels with effects")
    ranked = np.argsort(-leading_fit(comparison).weights.mean[columns], kind="stable")
    count = min(block.width, most_rows(comparison))
    shown = ranked[np.linspace(0, block.width - 1, count).round().astype(int)]
    vectors = np.zeros((count, design.width))
    vectors[np.arange(count), columns.start + shown] = 1
    if levels_are_centred(comparison, block):
        vectors[:, columns] -= 1 / block.width
    figure, ax = panel(ax, forest_height(count, len(fits)))
    ax.axvline(0, color=GREY, linewidth=0.8)
    effects = {method: combinations(fit.posterior, design, vectors) for method, fit in fits.items()}
    forest(ax, [block.labels[level] for level in shown], effects, looks_of(comparison))
    affected = comparison.data.target_name if block.slope is None else f"the slope of {block.slope}"
    ax.set(xlabel=f"added to {literal(affected, 50)}", ylabel=literal(":".join(block.factors), 24))
    legend_above(ax, 6)
    return figure


@styled()
def smooth(comparison: Comparison, ax: Axes | None = None, term: str | None = None) -> Figure:
    """A smooth, with its straight part and centred on the rows, in each method's 90% band, among partial residuals.

    `term` is such as "s(Girth)", and by default the first.
    """
    design, leading = comparison.problem.design, leading_fit(comparison)
    block, columns = _term(smooth_blocks(design), term, "smooth")
    straight = design.flat_names.index(block.label)
    grid = np.linspace(block.low, block.high, CURVE_POINTS)
    vectors, flat = np.zeros((len(grid), design.width)), np.zeros((len(grid), design.flat_width))
    vectors[:, columns], flat[:, straight] = block.at(grid), grid - block.mean
    curves = {
        method: combinations(fit.posterior, design, vectors, flat) for method, fit in with_reference(comparison).items()
    }
    data = comparison.data.take(sample_rows(len(comparison.data), 0, MOST_ROWS))
    x, posterior = block.values(data.inputs), leading.posterior
    own_part = block.at(x) @ posterior.weight_mean[columns] + (x - block.mean) * posterior.flat_mean[straight]
    figure, ax = panel(ax, 3.5)
    ax.axhline(0, color=GREY, linewidth=0.6)
    dots(ax, x, own_part + data.t - leading.predict(data).mean, "partial residuals")
    bands(ax, grid, curves, looks_of(comparison))
    ax.set(xlabel=literal(block.label, 60), ylabel=f"added to {literal(data.target_name, 26)}")
    legend_above(ax, 6)
    return figure
