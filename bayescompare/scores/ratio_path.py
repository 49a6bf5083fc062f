"""The evidence and the prediction errors as functions of α/β, and the evidence over (ln α, ln β)."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from bayescompare.arrays import Array, Indices, row_blocks
from bayescompare.data.dataset import Dataset, as_inputs
from bayescompare.errors import InputError, require_integer
from bayescompare.model.maxima import find_maxima, profile
from bayescompare.model.model import Model
from bayescompare.model.problem import Problem, prepare
from bayescompare.model.spectrum import Spectrum
from bayescompare.posterior.fit import Fit
from bayescompare.scores.folds import Fold, require_splits, s_folds

PATH_POINTS, PATH_MARGIN, SURFACE_POINTS = 241, 8.0, 81


@dataclass(frozen=True, eq=False)
class RatioPath:
    """`curves` has "evidence" (its log at the best β), and the RMSEs "loo", "kfold" and "truth" where they apply."""

    ratio: Array
    curves: dict[str, Array]
    optima: dict[str, float]
    """The α/β at which each curve is best: 0 or ∞ if that is at an end."""


@dataclass(frozen=True, eq=False)
class Surface:
    log_alpha: Array
    log_beta: Array
    log_evidence: Array
    """ln β × ln α."""
    maxima: Array
    """ln α, ln β and the log evidence of each maximum, highest first. A boundary is +∞."""


def ratio_path(
    model: Model, data: Dataset, *, folds: int = 10, seed: int = 0, truth: Dataset | None = None
) -> RatioPath:
    """`truth` holds noise-free targets, such as a simulation's `noise_free`."""
    require_splits(folds, 0)
    require_integer("seed", seed, 0)
    if not model.gaussian:
        raise InputError("The ratio path needs Gaussian noise.")
    problem = prepare(model, data)
    problem.require_weights()
    problem.require_inferable()
    return trace_path(problem, np.arange(len(data)), s_folds(problem, folds, seed, len(data)), truth)


def trace_path(problem: Problem, rows: Indices, folds: Sequence[Fold], truth: Dataset | None) -> RatioPath:
    spectrum, maxima = problem.spectrum, find_maxima(problem.spectrum)
    landmarks = [*spectrum.span, *maxima.log_ratio[maxima.boundary == 0]]
    log_ratio = np.linspace(min(landmarks) - PATH_MARGIN, max(landmarks) + PATH_MARGIN, PATH_POINTS)
    ratio, width = np.exp(log_ratio), PATH_POINTS + spectrum.width

    def errors(trained: Spectrum, data: Dataset) -> Iterable[Array]:
        inputs = as_inputs(data, problem.data.inputs, problem.design.features)
        along = trained.coordinates(ratio).T
        for block in row_blocks(len(data), width):
            centred = problem.design.matrix(inputs.take(block)) - trained.column_means
            yield (data.t[block] - trained.target_mean)[:, None] - centred @ trained.directions @ along

    left_out = (problem.downdates(rows[block]) for block in row_blocks(len(rows), width))
    curves = {"loo": _rmse(np.divide(*downdates.error_and_precision(log_ratio)) for downdates in left_out)}
    if folds:
        curves["kfold"] = _rmse(
            part for fold in folds for part in errors(fold.spectrum, problem.data.take(fold.scored))
        )
    if truth is not None:
        curves["truth"] = _rmse(errors(spectrum, truth))
    best = {-1: 0.0, 0: math.exp(maxima.log_ratio[0]), 1: math.inf}[maxima.boundary[0]]
    optima = {"evidence": best} | {name: _lowest(log_ratio, curve) for name, curve in curves.items()}
    return RatioPath(ratio, {"evidence": profile(spectrum.count, *spectrum.terms(log_ratio))[1][0], **curves}, optima)


def _rmse(blocks: Iterable[Array]) -> Array:
    total, rows = np.zeros(PATH_POINTS), 0
    for block in blocks:
        total, rows = total + np.einsum("rg,rg->g", block, block), rows + len(block)
    return np.sqrt(total / rows)


def _lowest(log_ratio: Array, curve: Array) -> float:
    best = int(np.argmin(curve))
    if best in (0, len(curve) - 1):
        return math.inf if best else 0.0
    before, at, after = curve[best - 1 : best + 2]
    return math.exp(log_ratio[best] + (log_ratio[1] - log_ratio[0]) * (before - after) / (before - 2 * at + after) / 2)


def evidence_surface(spectrum: Spectrum, fits: Iterable[Fit]) -> Surface:
    """On a window that holds every fit's bulk and every finite maximum."""
    found = find_maxima(spectrum)
    maxima = np.column_stack([*found.log_precisions, found.log_evidence])
    posteriors, axes = [fit.posterior.precisions for fit in fits], []
    for index, quantity in enumerate(("alpha", "beta")):
        ends = [posterior.log_quantiles(quantity, np.array([0.005, 0.995])) for posterior in posteriors]  # type: ignore[arg-type]
        marks = np.concatenate([maxima[:, index], *ends])
        low, high = marks[np.isfinite(marks)].min(), marks[np.isfinite(marks)].max()
        axes.append(np.linspace(low - (high - low) / 8, high + (high - low) / 8, SURFACE_POINTS))
    heights = np.array([spectrum.log_evidence(axes[0] - log_beta, log_beta) for log_beta in axes[1]])
    return Surface(axes[0], axes[1], heights, maxima)
