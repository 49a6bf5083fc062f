"""Checks of the model rather than of a method: outlying rows, and sensitivity to the hyperprior."""

from dataclasses import dataclass

import numpy as np

from bayescompare.algebra.problem import Problem
from bayescompare.basics.arrays import Array, row_blocks
from bayescompare.model.model import Model
from bayescompare.posterior.exact import exact_posterior
from bayescompare.posterior.fit import Fit
from bayescompare.posterior.records import Interval

FALSE_ALARM_RATE = 0.01
"""The chance that Gaussian data has any row called outlying."""
MAD_TO_SD, MAD_EFFICIENCY = 1.4826, 0.37


def outlying_lines(fit: Fit) -> tuple[int, ...]:
    """Rows whose residual is extreme on a robust scale, where outliers cannot hide each other.

    On few rows one outlier spoils even that scale, so with Gaussian noise the classical test is applied as well.
    """
    from scipy.special import stdtrit

    problem, tail = fit.problem, FALSE_ALARM_RATE / 4 / len(fit.data)
    spare = problem.count - problem.rank - 1
    if problem.noise.conjugate:
        size, share = _left_out_residuals(fit)
        alone = (
            share > 1 / (1 + spare / stdtrit(spare, tail) ** 2) if spare > 0 and not problem.fits_exactly else np.False_
        )
    else:
        size, alone = np.abs(fit.data.t - fit.predict(fit.data).mean), np.False_
        if fit.data.inputs.weights is not None:
            size *= np.sqrt(fit.data.inputs.weights)
    robust = size > -stdtrit(MAD_EFFICIENCY * problem.count, tail) * MAD_TO_SD * np.median(size)
    return tuple(fit.data.lines[robust | alone].tolist())


@np.errstate(divide="ignore", invalid="ignore")
def _left_out_residuals(fit: Fit) -> Array:
    """Each leave-one-out residual's size on a common scale, and the row's share of least squares' squared error."""
    problem, parts = fit.problem, []
    for block in row_blocks(len(fit.data), problem.design.width):
        rows = problem.leaving_out(block)
        error, precision = problem.solver.leave_out(rows, fit.median_log_ratios)
        share = rows.residual**2 / np.where(rows.slack > 1e-6, rows.slack * problem.residual_ss, np.inf)
        size = np.where(rows.flat_slack > 1e-9, np.abs(error[:, 0]) / np.sqrt(precision[:, 0]), 0.0)
        parts.append([size, share])
    return np.concatenate(parts, axis=1)


@dataclass(frozen=True)
class PriorVariant:
    """The exact α/β under another hyperprior."""

    name: str
    ratio: Interval
    q10: float
    q90: float


def prior_sensitivity(problem: Problem) -> tuple[PriorVariant, ...]:
    given = problem.priors
    variants = {f"scales × {factor:g}": given.rescaled(factor) for factor in (0.1, 10)}
    all_half_normal = all(spec.family == "half-normal" for spec in problem.model.prior_specs)
    family = "half-cauchy" if all_half_normal else "half-normal"
    if problem.maxima is not None:  # or else only the hyperprior as given keeps β finite
        name = f"{family} scaled to the data" if any(spec.parameters for spec in problem.model.prior_specs) else family
        variants[name] = problem.priors_of(Model(prior=family))
    results = []
    for name, priors in variants.items():
        levels, precisions = np.array([0.05, 0.5, 0.95, 0.1, 0.9]), exact_posterior(problem, priors).precisions
        *interval, q10, q90 = np.exp(precisions.log_quantiles("ratio", levels)).tolist()
        results.append(PriorVariant(name, Interval(*interval), q10, q90))
    return tuple(results)
