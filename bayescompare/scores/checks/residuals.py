"""Leave-one-out residuals, and a quick Gaussian refit without suspect rows."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayescompare.algebra.problem import Problem
from bayescompare.algebra.reduction import reduce_rows
from bayescompare.basics.arrays import Array, Indices, Mask, row_blocks
from bayescompare.basics.errors import InputError
from bayescompare.data.dataset import Dataset
from bayescompare.posterior.fit import Fit
from bayescompare.posterior.posteriors import Conditional
from bayescompare.posterior.precisions import Points

MAD_TO_SD = 1.4826
MOST_REFIT_WORK, MOST_SEARCH_WORK = 3e9, 1e7
"""Multiplications for a decomposition, and for each point of a search for the evidence's maximum."""


class Residuals(NamedTuple):
    value: Array
    """Each leave-one-out residual, scaled so that all have the sd of the noise in a row of weight 1."""
    fitted: Array
    share: Array
    """The row's share of least squares' squared error."""
    usable: Mask
    """False for a row that a flat column fits by itself, whose residual is given as zero."""


@np.errstate(divide="ignore", invalid="ignore")
def residuals(fit: Fit, rows: Indices) -> Residuals:
    """As if the noise were Gaussian, at the fit's median α/β."""
    problem, weights, parts = fit.problem, fit.data.inputs.weights, []
    for block in row_blocks(len(rows), problem.row_cells):
        left_out = problem.leaving_out(rows[block])
        error, precision = (values[:, 0] for values in problem.solver.leave_out(left_out, fit.median_log_ratios))
        usable = left_out.flat_slack > 1e-9
        share = left_out.least_squares_drop / problem.residual_ss
        unscaled = error if weights is None else error / np.sqrt(weights[rows[block]])
        parts.append(
            (np.where(usable, error / np.sqrt(precision), 0.0), fit.data.t[rows[block]] - unscaled, share, usable)
        )
    return Residuals(*map(np.concatenate, zip(*parts, strict=True)))


def robust_sd(values: Array) -> float:
    return MAD_TO_SD * float(np.median(np.abs(values - np.median(values))))


def refit(reference: Fit, data: Dataset) -> Fit | None:
    """The same columns on other rows or another target, with Gaussian noise. None if that is dear or impossible.

    It is at the evidence's maximum if that is cheap to find, and otherwise at the reference's α/β.
    """
    design = reference.problem.design
    width = design.width + design.flat_width
    if len(data) < design.flat_width + 4 or len(data) * width * min(len(data), width) > MOST_REFIT_WORK:
        return None
    design = replace(design, noise=replace(design.noise, family="gaussian"))
    try:
        problem = Problem(design, data, reduce_rows(design, data, data.inputs.weights))
        problem.require_inferable()
    except InputError:
        return None
    log_ratios = reference.median_log_ratios
    cheap = 0 < len(design.groups) <= 3 and problem.solver.cost < MOST_SEARCH_WORK
    if cheap and problem.maxima is not None and not problem.maxima.noiseless[0]:
        log_ratios = problem.maxima.log_ratio[:1]
    misfit = float(problem.solver.terms(log_ratios)[0][0])
    log_beta = 0.0 if design.noise.known else math.log(problem.count / misfit)
    return Fit(
        problem,
        Conditional(problem.solver, Points.at(log_ratios[0] + log_beta, log_beta)),
        log_evidence=float(problem.log_evidence(log_ratios, log_beta)[0]),
    )
