"""Criteria for choosing a model that need no held-out rows."""

import math

from bayescompare.methods.exact import exact_precisions
from bayescompare.model.maxima import find_maxima
from bayescompare.model.problem import Problem


def information_criteria(problem: Problem) -> dict[str, float]:
    """At the least-squares fit, counting the intercept and the noise. They are undefined when that fit is exact."""
    if problem.fits_exactly:
        return {}
    spectrum = problem.spectrum
    log_likelihood = -spectrum.rows / 2 * (math.log(2 * math.pi * spectrum.residual_ss / spectrum.rows) + 1)
    parameters = spectrum.rank + spectrum.centred + 1
    return {
        "max_log_likelihood": log_likelihood,
        "aic": 2 * parameters - 2 * log_likelihood,
        "bic": math.log(spectrum.rows) * parameters - 2 * log_likelihood,
    }


def evidences(problem: Problem) -> dict[str, float]:
    return {
        "log_evidence_max": float(find_maxima(problem.spectrum).log_evidence[0]),
        "log_evidence_marginal": exact_precisions(problem.spectrum, problem.priors).nodes.log_evidence.item(),
    }
