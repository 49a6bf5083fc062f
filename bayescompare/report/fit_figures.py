"""Figures of what was fitted: predictions beside the data, the weights, and who predicted which row better."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bayescompare.algebra.problem import Problem
from bayescompare.basics.arrays import Array, Indices
from bayescompare.basics.errors import InputError, require_choice
from bayescompare.data.inputs import Inputs
from bayescompare.jobs.comparison import Comparison
from bayescompare.jobs.comparison.tables import shown_differences
from bayescompare.posterior.fit import Fit
from bayescompare.posterior.marginals import Marginals
from bayescompare.report.style import GREY, INK, legend_above, literal, method_look, panel, signed_tick, styled
from bayescompare.scores.folds import sample_rows
from bayescompare.scores.score import SCORE_NAMES, paired

MOST_ROWS, MOST_OUTLIERS, MOST_LEVELS, MOST_WEIGHTS = 2000, 200, 20, 20
CURVE_POINTS = 81
MOST_VECTOR_POINTS = 400
"""More points than this are drawn as pixels, which keeps the page small."""


def fit_view(problem: Problem) -> str:
    """A "curve" along one numeric feature, the "levels" of one text feature, or else a "scatter"."""
    design = problem.design
    if len(design.features) != 1 or any(len(levels) > MOST_LEVELS for levels in design.levels.values()):
        return "scatter"
    return "levels" if design.levels else "curve"


@styled()
def fitted(result: Comparison | Fit, ax: Axes | None = None) -> Figure:
    """The data with each method's curve and band, or predicted against observed if there are several features."""
    fits = result.fits if isinstance(result, Comparison) else {result.method: result}
    lines = result.verdict.outlying_lines if isinstance(result, Comparison) else ()
    view = fit_view(result.problem)
    levels = sum(map(len, result.problem.design.levels.values())) if view == "levels" else 0
    figure, ax = panel(ax, max(3.9, _forest_height(levels, len(fits) + 1)))
    outlying = np.flatnonzero(np.isin(result.data.lines, lines))
    outlying = outlying[sample_rows(len(outlying), 0, MOST_OUTLIERS)]
    rows = np.union1d(sample_rows(len(result.data), 0, MOST_ROWS), outlying)
    draw = {"curve": _curves, "levels": _levels, "scatter": _against_observed}[view]
    x, y = draw(ax, result.problem, fits, rows)
    if len(outlying):
        marked = np.isin(rows, outlying)
        ax.plot(x[marked], y[marked], "o", color=INK, fillstyle="none", markersize=10, label="outlying")
    legend_above(ax, 6 if len(ax.get_legend_handles_labels()[1]) <= 6 else 4)
    return figure


def _dots(ax: Axes, x: Array, y: Array) -> None:
    many = len(x) > MOST_VECTOR_POINTS
    ax.plot(x, y, "o", color=GREY, markersize=2 if many else 4, markeredgewidth=0, label="data", rasterized=many)


def _curves(ax: Axes, problem: Problem, fits: Mapping[str, Fit], rows: Indices) -> tuple[Array, Array]:
    data, name = problem.data, problem.design.features[0]
    x = data.inputs.only([name]).numeric[:, 0]
    grid = np.linspace(x.min(), x.max(), CURVE_POINTS)
    _dots(ax, x[rows], data.t[rows])
    for method, fit in fits.items():
        look, prediction = method_look(method), fit.predict(Inputs(grid[:, None], (name,)))
        ax.fill_between(grid, prediction.q05, prediction.q95, color=look.color, alpha=0.14 / len(fits), linewidth=0)
        ax.plot(grid, np.column_stack([prediction.q05, prediction.q95]), linewidth=0.8, **look.line)
        ax.plot(grid, prediction.mean, linewidth=2, label=method, **look.line)
    ax.set(xlabel=literal(name, 60), ylabel=literal(data.target_name))
    return x[rows], data.t[rows]


def _levels(ax: Axes, problem: Problem, fits: Mapping[str, Fit], rows: Indices) -> tuple[Array, Array]:
    data, [(name, levels)] = problem.data, problem.design.levels.items()
    place = {level: index for index, level in enumerate(levels)}
    y = np.array([place[cell] for cell in data.inputs.text[name][rows]]) - 0.36
    _dots(ax, data.t[rows], y)
    inputs = Inputs(np.empty((len(levels), 0)), (), {name: levels})
    _forest(ax, levels.tolist(), {method: fit.predict(inputs) for method, fit in fits.items()})
    ax.set(xlabel=literal(data.target_name, 60), ylabel=literal(name))
    return data.t[rows], y


def _against_observed(ax: Axes, problem: Problem, fits: Mapping[str, Fit], rows: Indices) -> tuple[Array, Array]:
    data = problem.data.take(rows)
    size, many = 5 if len(rows) < 100 else 3, len(rows) * len(fits) > MOST_VECTOR_POINTS
    for method, fit in fits.items():
        mean, look = fit.predict(data).mean, method_look(method).points
        ax.plot(data.t, mean, fillstyle="none", markersize=size, alpha=0.8, label=method, rasterized=many, **look)
    ends = [data.t.min(), data.t.max()]
    ax.plot(ends, ends, color=GREY, linewidth=1, zorder=1)
    ax.set(xlabel=f"observed {literal(data.target_name)}", ylabel=f"predicted {literal(data.target_name, 30)}")
    return data.t, mean


def _forest_height(rows: int, bars: int) -> float:
    """In inches, and never more than a printed page holds."""
    return min(1.3 + rows * (0.13 + 0.055 * bars), 8.3)


def _forest(ax: Axes, names: Sequence[str], estimates: Mapping[str, Marginals]) -> None:
    """A row for each name, and in it each method's median and 90% interval."""
    rows, step = np.arange(len(names)), min(0.6 / len(estimates), 0.2)
    for index, (method, found) in enumerate(estimates.items()):
        y, look = rows + step * (index - (len(estimates) - 1) / 2), method_look(method)
        ax.hlines(y, found.q05, found.q95, color=look.color, linewidth=1.3)
        ax.plot(found.median, y, markersize=4, label=method, **look.points)
    for row in rows[1::2]:
        ax.axhspan(row - 0.5, row + 0.5, color="#f2f2f2", linewidth=0, zorder=0)
    ax.set_yticks(rows, [literal(name, 28) for name in names])
    ax.set_ylim(len(names) - 0.5, -0.5)


@styled()
def weights(comparison: Comparison, ax: Axes | None = None, most: int = MOST_WEIGHTS) -> Figure:
    """A forest plot of the `most` weights whose means are largest in size."""
    leading = comparison.choose().weights
    shown = sorted(np.argsort(-np.abs(leading.mean), kind="stable")[:most].tolist())
    figure, ax = panel(ax, _forest_height(len(shown), len(comparison.fits)))
    ax.axvline(0, color=GREY, linewidth=0.8)
    estimates = {method: fit.weights.take(shown) for method, fit in comparison.fits.items()}
    _forest(ax, [leading.names[index] for index in shown], estimates)
    ax.set(xlabel="weight", ylabel="basis function")
    legend_above(ax, 6 if len(estimates) < 5 else 3)
    return figure


@styled()
def elpd_differences(comparison: Comparison, ax: Axes | None = None, score: str | None = None) -> Figure:
    """Each row's log predictive density, less that of full Bayes. `score` is such as "kfold", "loo" or "test"."""
    differences = shown_differences(comparison)
    if not differences:
        raise InputError("No two methods in this comparison share a predictive score.")
    score = score or differences[0].score
    require_choice("shared score", score, dict.fromkeys(found.score for found in differences))
    figure, ax = panel(ax, 3.0)
    ax.axhline(0, color=GREY, linewidth=0.8)
    largest = 0.0
    for found in (found for found in differences if found.score == score):
        first, second = (comparison.scores[method][score] for method in (found.first, found.second))
        by_row = paired(first, second)[0]
        finite, many = np.isfinite(by_row), len(by_row) > MOST_VECTOR_POINTS
        label = f"{found.first} − {found.second}" + ("" if finite.all() else f" ({(~finite).sum()} infinite)")
        look = method_look(found.first).points
        ax.plot(
            first.lines[finite],
            by_row[finite],
            fillstyle="none",
            ms=2.5 if many else 4,
            label=label,
            rasterized=many,
            **look,
        )
        largest = max(largest, np.abs(by_row[finite]).max(initial=0))
    if largest > 20:
        ax.set_yscale("symlog", linthresh=1, linscale=max(np.log10(largest) / 6, 1))
        ax.yaxis.get_major_locator().set_params(numticks=7)  # type: ignore[call-arg]
        ax.yaxis.set_major_formatter(signed_tick)
    ax.xaxis.set_major_locator(MaxNLocator(7, integer=True, steps=[1, 2, 5, 10]))
    ax.ticklabel_format(axis="x", style="plain", useOffset=False)
    ax.set(xlabel=f"line of the {'test ' * (score == 'test')}data", ylabel=f"{SCORE_NAMES[score]} difference (nats)")
    legend_above(ax, 3)
    return figure
