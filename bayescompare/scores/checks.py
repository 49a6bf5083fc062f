"""Checks of the model rather than of a method: outlying rows, and sensitivity to the hyperprior."""

from dataclasses import dataclass

import numpy as np

from bayescompare.arrays import Array, row_blocks
from bayescompare.methods.exact import exact_precisions
from bayescompare.model.model import Model
from bayescompare.model.priors import Priors
from bayescompare.model.problem import Problem
from bayescompare.posterior.fit import Fit, Interval

FALSE_ALARM_RATE = 0.01
"""The chance that Gaussian data has any row called outlying."""
MAD_TO_SD, MAD_EFFICIENCY = 1.4826, 0.37


def outlying_lines(fit: Fit) -> tuple[int, ...]:
    """Rows whose residual is extreme on a robust scale. The ordinary sd would let outliers hide each other."""
    from scipy.special import stdtrit

    size = np.abs(_residuals(fit))
    scale = MAD_TO_SD * np.median(size)
    threshold = -stdtrit(MAD_EFFICIENCY * fit.problem.spectrum.count, FALSE_ALARM_RATE / 2 / len(size))
    return tuple(fit.data.lines[size > threshold * scale].tolist())


def _residuals(fit: Fit) -> Array:
    """With Gaussian noise, leave-one-out residuals scaled to one variance. A Student-t fit ignores outliers itself."""
    if not fit.model.gaussian:
        return fit.data.t - fit.predict(fit.data).mean
    log_ratio, parts = np.log([fit.ratio.median]), []
    for rows in row_blocks(len(fit.data), fit.problem.design.width):
        error, precision = fit.problem.downdates(rows).error_and_precision(log_ratio)
        parts.append(error[:, 0] / np.sqrt(precision[:, 0]))
    return np.concatenate(parts)


@dataclass(frozen=True)
class PriorVariant:
    """The exact α/β under another hyperprior."""

    name: str
    ratio: Interval
    q10: float
    q90: float


def prior_sensitivity(problem: Problem) -> tuple[PriorVariant, ...]:
    spectrum, given = problem.spectrum, problem.priors
    variants = {
        f"scales × {factor:g}": Priors(given.alpha.rescaled(factor), given.beta.rescaled(factor))
        for factor in (0.1, 10)
    }
    family = "half-cauchy" if given.alpha.family == given.beta.family == "half-normal" else "half-normal"
    variants[family] = Model(prior=family).priors(spectrum.target_ss, spectrum.basis_ss, spectrum.count)
    results = []
    for name, priors in variants.items():
        levels = np.array([0.05, 0.5, 0.95, 0.1, 0.9])
        *interval, q10, q90 = np.exp(exact_precisions(spectrum, priors).log_quantiles("ratio", levels)).tolist()
        results.append(PriorVariant(name, Interval(*interval), q10, q90))
    return tuple(results)
