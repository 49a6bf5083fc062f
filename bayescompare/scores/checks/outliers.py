"""Rows whose target is too far out for Gaussian noise."""

import numpy as np

from bayescompare.basics.arrays import Indices
from bayescompare.posterior.fit import Fit
from bayescompare.scores.checks.residuals import MAD_TO_SD, residuals

FALSE_ALARM_RATE = 0.01
"""The chance that Gaussian data has any row called outlying."""
MAD_EFFICIENCY = 0.37


def outlying_rows(fit: Fit) -> Indices:
    """Rows whose residual is extreme on a robust scale, where outliers cannot hide each other.

    On few rows one outlier spoils even that scale, so with Gaussian noise the classical test is applied as well.
    """
    from scipy.special import stdtrit

    problem, tail = fit.problem, FALSE_ALARM_RATE / 4 / len(fit.data)
    spare = problem.count - problem.rank - 1
    alone = np.zeros(len(fit.data), dtype=bool)
    if problem.noise.conjugate:
        found = residuals(fit, np.arange(len(fit.data)))
        size = np.abs(found.value)
        if spare > 0 and not problem.fits_exactly:
            alone = found.share > 1 / (1 + spare / stdtrit(spare, tail) ** 2)
    else:
        size = np.abs(fit.data.t - fit.predict(fit.data).mean)
        if fit.data.inputs.weights is not None:
            size *= np.sqrt(fit.data.inputs.weights)
    robust = size > -stdtrit(MAD_EFFICIENCY * problem.count, tail) * MAD_TO_SD * np.median(size)
    return np.flatnonzero(robust | alone)


def outlying_lines(fit: Fit) -> tuple[int, ...]:
    return tuple(fit.data.lines[outlying_rows(fit)].tolist())
