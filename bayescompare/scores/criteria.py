"""Criteria for choosing a model that need no held-out rows."""

import math

import numpy as np

from bayescompare.algebra.problem import Problem
from bayescompare.methods.exact import EXACT
from bayescompare.methods.method import Outline
from bayescompare.posterior.exact import exact_posterior


def information_criteria(problem: Problem) -> dict[str, float]:
    """At the least-squares fit, counting the flat columns and the noise. They are undefined when that fit is exact."""
    if problem.fits_exactly:
        return {}
    rows, weights, parameters = len(problem.data), problem.data.inputs.weights, problem.rank + problem.design.flat_width
    if problem.noise.known:
        log_likelihood = -(rows * math.log(2 * math.pi) + problem.residual_ss) / 2
    else:
        log_likelihood = -rows / 2 * (math.log(2 * math.pi * problem.residual_ss / rows) + 1)
        parameters += 1
    if weights is not None:
        log_likelihood += float(np.log(weights).sum()) / 2
    return {
        "max_log_likelihood": log_likelihood,
        "aic": 2 * parameters - 2 * log_likelihood,
        "bic": math.log(rows) * parameters - 2 * log_likelihood,
    }


def evidences(problem: Problem) -> dict[str, float]:
    """Those that the problem has."""
    found = {}
    if problem.maxima is not None:
        found["log_evidence_max"] = float(problem.maxima.log_evidence[0])
    if not EXACT.obstacle(Outline.of(problem.design, len(problem.data))):
        found["log_evidence_marginal"] = exact_posterior(problem, problem.priors).log_evidence
    return found
