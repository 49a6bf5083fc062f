"""ARD's pruning, held against full Bayes."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayescompare.basics.errors import InputError
from bayescompare.jobs.comparison import Comparison
from bayescompare.posterior.fit import Fit
from bayescompare.report.marks import forest, looks_of
from bayescompare.report.style import GREY, legend_above, panel, styled
from bayescompare.scores.pruning import NEGLIGIBLE_EFFECT, Pruning, selected_groups

MOST_DISPUTED, MOST_AGREED = 9, 4
"""Rows of each kind of weight."""
DISPUTED = ("Pruned, but not ruled out", "Kept, but doubted")


def pruning_fit(comparison: Comparison) -> Fit | None:
    """The first whose pruning the verdict judged."""
    return next((comparison.fits[method] for method in comparison.verdict.pruning), None)


def _kinds(fit: Fit, judged: Pruning) -> dict[str, list[int]]:
    """The columns of each kind: the disputed in the verdict's order, and the others from the largest weight down."""
    design = fit.problem.design
    column_of = {name: column for column, name in enumerate(design.names)}
    not_ruled_out = [column_of[weight.name] for weight in judged.not_ruled_out]
    doubted = [column_of[weight.name] for weight in judged.doubted]
    disputed = {*not_ruled_out, *doubted}
    kept: list[int] = []
    pruned: list[int] = []
    for name in selected_groups(fit):
        column = design.group_columns[name].start
        if column not in disputed:
            (kept if fit.groups[name].sd.median > 0 else pruned).append(column)
    kept.sort(key=lambda column: -abs(fit.weights.mean[column]))
    return {
        DISPUTED[0]: not_ruled_out,
        DISPUTED[1]: doubted,
        "Kept, and confirmed": kept,
        "Pruned, and negligible": pruned,
    }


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
    for kind, columns in _kinds(fit, comparison.verdict.pruning[fit.method]).items():
        if kind not in DISPUTED and not columns:
            continue
        chosen = columns[: MOST_DISPUTED if kind in DISPUTED else MOST_AGREED]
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


def caption(fit: Fit) -> str:
    text = (
        f"What {fit.method} pruned and kept, beside full Bayes, as medians and 90% intervals of the weights. A pruned "
        "weight is exactly 0. Full Bayes does not rule it out if its interval excludes zero, or reaches an effect of "
        f"{NEGLIGIBLE_EFFECT:g} sds of the target for one sd of the column. It doubts a kept weight if its interval "
        "holds zero."
    )
    if fit.model.standardize and fit.problem.design.is_linear:
        text += " These weights apply to the standardised features, and the verdict's are in the data's units."
    return text
