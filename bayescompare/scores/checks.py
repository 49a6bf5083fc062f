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
    """Rows whose residual is extreme on a robust scale, where outliers cannot hide each other.

    On few rows one outlier spoils even that scale, so with Gaussian noise the classical test is applied as well.
    """
    from scipy.special import stdtrit

    spectrum, tail = fit.problem.spectrum, FALSE_ALARM_RATE / 4 / len(fit.data)
    spare = spectrum.count - spectrum.rank - 1
    if fit.model.gaussian:
        size, share = _left_out_residuals(fit)
        alone = share > 1 / (1 + spare / stdtrit(spare, tail) ** 2) if spare > 0 else np.False_
    else:
        size, alone = np.abs(fit.data.t - fit.predict(fit.data).mean), np.False_
    robust = size > -stdtrit(MAD_EFFICIENCY * spectrum.count, tail) * MAD_TO_SD * np.median(size)
    return tuple(fit.data.lines[robust | alone].tolist())


def _left_out_residuals(fit: Fit) -> Array:
    """Each leave-one-out residual's size on a common scale, and the row's share of least squares' squared error."""
    spectrum, log_ratio, parts = fit.problem.spectrum, np.log([fit.ratio.median]), []
    for rows in row_blocks(len(fit.data), spectrum.width):
        downdates = fit.problem.downdates(rows)
        error, precision = downdates.error_and_precision(log_ratio)
        whole = downdates.slack * spectrum.residual_ss
        share = downdates.residual**2 / np.where(downdates.slack > 1e-6, whole, np.inf)
        parts.append([np.abs(error[:, 0]) / np.sqrt(precision[:, 0]), share])
    return np.concatenate(parts, axis=1)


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
    name = f"{family} scaled to the data" if any(spec.parameters for spec in problem.model.prior_specs) else family
    variants[name] = Model(prior=family).priors(spectrum.target_ss, spectrum.basis_ss, spectrum.count)
    results = []
    for name, priors in variants.items():
        levels = np.array([0.05, 0.5, 0.95, 0.1, 0.9])
        *interval, q10, q90 = np.exp(exact_precisions(spectrum, priors).log_quantiles("ratio", levels)).tolist()
        results.append(PriorVariant(name, Interval(*interval), q10, q90))
    return tuple(results)
