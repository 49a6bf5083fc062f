"""Figures of predictions: beside the data, and who predicted which row better."""

from collections.abc import Mapping
from statistics import NormalDist
from typing import NamedTuple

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
from bayescompare.model.blocks import Levels
from bayescompare.model.formula.blocks import FlatTerm, unusable_rows
from bayescompare.model.levels import LevelFinder
from bayescompare.posterior.fit import Fit
from bayescompare.posterior.marginals import Marginals, combinations
from bayescompare.report.marks import ABOVE_THE_BARS, MOST_VECTOR_POINTS, bands, dots, forest, forest_height, looks_of
from bayescompare.report.style import (
    GREY,
    INK,
    Look,
    legend_above,
    legend_label,
    literal,
    method_looks,
    panel,
    signed_tick,
    styled,
)
from bayescompare.scores.folds import sample_rows
from bayescompare.scores.score import SCORE_NAMES, paired

MOST_ROWS, MOST_OUTLIERS, MOST_LEVELS, MOST_STUDIES = 2000, 200, 20, 25
CURVE_POINTS = 81


class Scene(NamedTuple):
    """What a view of the fit draws."""

    problem: Problem
    fits: Mapping[str, Fit]
    looks: Mapping[str, Look]
    rows: Indices


def fit_view(problem: Problem) -> str:
    """A "curve" along one numeric feature, a meta-analysis's "studies", one feature's "levels", or else a "scatter"."""
    design = problem.design
    has_levels = any(
        isinstance(block, Levels) or (isinstance(block, FlatTerm) and any(block.factors))
        for block in (*design.flat, *design.blocks)
    )
    if len(design.features) == 1 and not (design.levels or has_levels):
        return "curve"
    if design.noise.known and len(problem.data) <= MOST_STUDIES:
        return "studies"
    if len(design.features) == 1 and 0 < sum(map(len, design.levels.values())) <= MOST_LEVELS:
        return "levels"
    return "scatter"


@styled()
def fitted(result: Comparison | Fit, ax: Axes | None = None) -> Figure:
    """The data beside each method's predictions.

    One feature gives curves or levels with 90% intervals, known standard errors give a row for each study, and
    anything else gives predicted against observed.

    Example:
        >>> report.fitted(bc.fit(bc.Model(), bc.outliers(), "exact"))
    """
    if isinstance(result, Comparison):
        fits, looks, lines = result.fits, looks_of(result), result.verdict.outlying_lines
    else:
        fits, looks, lines = {result.method: result}, method_looks([result.method]), ()
    view = fit_view(result.problem)
    forest_rows = {"levels": sum(map(len, result.problem.design.levels.values())), "studies": len(result.data)}
    figure, ax = panel(ax, max(3.9, forest_height(forest_rows.get(view, 0), len(fits) + 2)))
    outlying = np.flatnonzero(np.isin(result.data.lines, lines))
    outlying = outlying[sample_rows(len(outlying), 0, MOST_OUTLIERS)]
    rows = np.union1d(sample_rows(len(result.data), 0, MOST_ROWS), outlying)
    draw = {"curve": _curves, "levels": _levels, "studies": _studies, "scatter": _against_observed}[view]
    x, y = draw(ax, Scene(result.problem, fits, looks, rows))
    if len(outlying):
        marked = np.isin(rows, outlying)
        ax.plot(x[marked], y[marked], "o", color=INK, fillstyle="none", markersize=10, label="outlying")
    legend_above(ax, 6)
    return figure


def _predictions(scene: Scene, inputs: Inputs) -> dict[str, Marginals]:
    """Of a new observation, or of the mean if rows differ in their noise, when no one interval suits them all."""
    design = scene.problem.design
    if scene.problem.data.inputs.weights is None:
        return {method: fit.predict(inputs) for method, fit in scene.fits.items()}
    basis, flat = design.matrix(inputs), design.flat_matrix(inputs)
    return {method: combinations(fit.posterior, design, basis, flat) for method, fit in scene.fits.items()}


def _curves(ax: Axes, scene: Scene) -> tuple[Array, Array]:
    data, design = scene.problem.data, scene.problem.design
    [name] = design.features
    x = data.inputs.only([name]).numeric[:, 0]
    grid = Inputs(np.linspace(x.min(), x.max(), CURVE_POINTS)[:, None], (name,))
    grid = grid.take(np.flatnonzero(~unusable_rows((*design.flat, *design.blocks), grid)))  # such as 1/x at 0
    dots(ax, x[scene.rows], data.t[scene.rows], "data")
    bands(ax, grid.numeric[:, 0], _predictions(scene, grid), scene.looks)
    ax.set(xlabel=literal(name, 60), ylabel=literal(data.target_name))
    return x[scene.rows], data.t[scene.rows]


def _levels(ax: Axes, scene: Scene) -> tuple[Array, Array]:
    data = scene.problem.data.take(scene.rows)
    [(name, levels)] = scene.problem.design.levels.items()
    y = LevelFinder(levels).codes(data.inputs, name).astype(float) - ABOVE_THE_BARS
    dots(ax, data.t, y, "data")
    inputs = Inputs(np.empty((len(levels), 0)), (), {name: levels})
    forest(ax, levels.tolist(), _predictions(scene, inputs), scene.looks, with_data=True)
    ax.set(xlabel=literal(data.target_name, 60), ylabel=literal(name))
    return data.t, y


def _studies(ax: Axes, scene: Scene) -> tuple[Array, Array]:
    data = scene.problem.data
    assert data.inputs.weights is not None
    label, names = "line of the data", [str(line) for line in data.lines]
    for feature, levels in scene.problem.design.levels.items():
        if len(levels) == len(data):
            label, names = feature, levels[LevelFinder(levels).codes(data.inputs, feature)].tolist()
    y = np.arange(len(data), dtype=float) - ABOVE_THE_BARS
    reach = NormalDist().inv_cdf(0.95) / np.sqrt(data.inputs.weights)
    ax.hlines(y, data.t - reach, data.t + reach, color=GREY, linewidth=0.8)
    dots(ax, data.t, y, "observed")
    forest(ax, names, _predictions(scene, data.inputs), scene.looks, with_data=True)
    ax.set(xlabel=literal(data.target_name, 60), ylabel=literal(label))
    return data.t, y


def _against_observed(ax: Axes, scene: Scene) -> tuple[Array, Array]:
    data = scene.problem.data.take(scene.rows)
    size = 5 if len(data) < 100 else 3
    many = len(data) * len(scene.fits) > MOST_VECTOR_POINTS
    for method, fit in scene.fits.items():
        mean, look = fit.predict(data).mean, scene.looks[method].points
        label = legend_label(method)
        ax.plot(data.t, mean, fillstyle="none", markersize=size, alpha=0.8, label=label, rasterized=many, **look)
    ends = [data.t.min(), data.t.max()]
    ax.plot(ends, ends, color=GREY, linewidth=1, zorder=1)
    ax.set(xlabel=f"observed {literal(data.target_name)}", ylabel=f"predicted {literal(data.target_name, 30)}")
    return data.t, mean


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
    largest, looks = 0.0, looks_of(comparison)
    shown = [found for found in differences if found.score == score]
    # Without full Bayes every pair has a difference. Those from one method are enough, and each has its own look.
    for found in (found for found in shown if found.second == shown[-1].second):
        first, second = (comparison.scores[method][score] for method in (found.first, found.second))
        by_row = paired(first, second)[0]
        finite, many = np.isfinite(by_row), len(by_row) > MOST_VECTOR_POINTS
        label = f"{legend_label(found.first)} − {literal(found.second)}"
        if not finite.all():
            label += f" ({(~finite).sum()} infinite)"
        look = looks[found.first].points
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
    table = "test data" if score == "test" else "data"
    ax.set(xlabel=f"line of the {table}", ylabel=f"{SCORE_NAMES[score]} difference (nats)")
    legend_above(ax, 3)
    return figure
