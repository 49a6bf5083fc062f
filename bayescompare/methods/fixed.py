"""The posterior of the weights at an α and β that the user gives."""

import numpy as np

from bayescompare.errors import InputError
from bayescompare.model.problem import Problem
from bayescompare.options import Options
from bayescompare.posterior.fit import Fit
from bayescompare.posterior.posteriors import Conditional
from bayescompare.posterior.precisions import Points


def require_precisions(options: Options) -> None:
    if options.alpha is None or options.beta is None:
        raise InputError("The method 'fixed' needs both alpha and beta.")


def fit_fixed(problem: Problem, seed: int, options: Options) -> Fit:
    log_alpha, log_beta = np.log(np.array([options.alpha, options.beta], dtype=float))
    return Fit(
        problem,
        Conditional(problem.spectrum, Points.at(log_alpha, log_beta)),
        log_evidence=float(problem.spectrum.log_evidence(log_alpha - log_beta, log_beta)),
        evidence_kind="at fixed α and β",
    )
