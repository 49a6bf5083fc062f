"""ARD's pruning, held against full Bayes."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayescompare.basics.arrays import Indices
from bayescompare.basics.errors import InputError
from bayescompare.jobs.comparison import Comparison
from bayescompare.posterior.fit import Fit
from bayescompare.report.group_figures import ard_columns
from bayescompare.report.marks import forest, looks_of
from bayescompare.report.style import GREY, legend_above, panel, styled

MOST_DISPUTED, MOST_AGREED = 9, 4
"""Rows of each kind of weight."""
DISPUTED = ("Pruned, but not ruled out", "Kept, but doubted")


def pruning_fit(comparison: Comparison) -> Fit | None:
    """The first point estimate, if weights have precisions of their own and there is full Bayes to hold it against."""
    if comparison.reference is None or not ard_columns(comparison.problem.design):
        return None
    return next((fit for fit in comparison.fits.values() if fit.traits.point_estimate and fit.traits.infers), None)


def _kinds(fit: Fit, reference: Fit) -> dict[str, Indices]:
    """The columns of each kind, those whose intervals reach furthest first."""
    own = ard_columns(fit.problem.design).items()
    columns = np.array([column for _, column in own])
    pruned = np.array([fit.groups[name].sd.median == 0 for name, _ in own])
    full = reference.weights.take(columns.tolist())
    reach = np.maximum(-full.q05, full.q95)
    doubted = (full.q05 < 0) & (full.q95 > 0)
    possible = reach > np.abs(fit.weights.mean[columns][~pruned]).min(initial=reach.max())
    kinds = {
        DISPUTED[0]: pruned & possible,
        DISPUTED[1]: ~pruned & doubted,
        "Other kept weights": ~pruned & ~doubted,
        "Other pruned weights": pruned & ~possible,
    }
    order = np.argsort(-reach, kind="stable")
    return {kind: columns[order][chosen[order]] for kind, chosen in kinds.items()}


@styled()
def pruning(comparison: Comparison, ax: Axes | None = None) -> Figure:
    """The pruned weights that full Bayes does not rule out, the kept ones that it doubts, and a few of the others.

    Example:
        >>> report.pruning(bc.compare(bc.Model(ard=True), data))
    """
    fit, reference = pruning_fit(comparison), comparison.reference
    if fit is None or reference is None:
        raise InputError("This figure needs ARD, full Bayes, and a point estimate such as the evidence's.")
    shown: list[int] = []
    places: list[float] = []
    headings: dict[float, str] = {}
    for kind, columns in _kinds(fit, reference).items():
        if kind not in DISPUTED and not len(columns):
            continue
        chosen = columns[: MOST_DISPUTED if kind in DISPUTED else MOST_AGREED].tolist()
        count = f"{len(chosen)} of {len(columns):,}" if len(chosen) < len(columns) else len(columns) or "none"
        top = len(shown) + len(headings)
        headings[top] = f"{kind} ({count})"
        places += range(top + 1, top + 1 + len(chosen))
        shown += chosen
    rows = len(shown) + len(headings)
    figure, ax = panel(ax, 1.0 + 0.24 * rows)
    ax.axvline(0, color=GREY, linewidth=0.8)
    estimates = {one.method: one.weights.take(shown) for one in (fit, reference)}
    forest(ax, [fit.weights.names[column] for column in shown], estimates, looks_of(comparison), places)
    for place, heading in headings.items():
        ax.axhspan(place - 0.5, place + 0.5, color="white", linewidth=0, zorder=2.5)
        ax.axhline(place - 0.5, color=GREY, linewidth=0.6, zorder=2.6)
        ax.text(0.01, place + 0.05, heading, transform=ax.get_yaxis_transform(), va="center", size=9, weight="bold")
    ax.set(xlabel="weight", ylabel="basis function", ylim=(rows - 0.5, -0.5))
    legend_above(ax)
    return figure


def caption(comparison: Comparison, fit: Fit) -> str:
    return (
        f"What {fit.method} pruned and kept, beside full Bayes, as medians and 90% intervals of the weights on the "
        "standardised features. A pruned weight is exactly 0, with no interval. Within each kind, those whose "
        "intervals reach furthest come first."
    )
