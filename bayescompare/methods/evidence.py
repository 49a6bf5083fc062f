"""The evidence approximation (PRML 3.5): α and β at the global maximum of p(t | α, β)."""

import math

import numpy as np

from bayescompare.errors import InputError
from bayescompare.model.maxima import find_maxima
from bayescompare.model.model import Model
from bayescompare.model.one_row import Downdates
from bayescompare.model.problem import Problem
from bayescompare.options import Options
from bayescompare.phrases import number
from bayescompare.posterior.fit import Fit, Maximum
from bayescompare.posterior.mixture import Mixture
from bayescompare.posterior.posteriors import Conditional, RowScores
from bayescompare.posterior.precisions import Points

BOUNDARY_NOTES = {
    1: "The evidence is largest at α = ∞, where every weight is zero.",
    -1: "The evidence is largest at β = ∞, where the fit passes through every row.",
}


def fit_evidence(problem: Problem, seed: int, options: Options) -> Fit:
    spectrum = problem.spectrum
    if spectrum.interpolates and spectrum.singular[-1] > (1 - 1e-6) * spectrum.singular[0]:
        raise InputError("The evidence is the same for every α/β: this design cannot tell signal from noise.")
    found = find_maxima(spectrum)
    log_alpha, log_beta = found.log_precisions
    best, *others = (
        Maximum(math.exp(alpha - beta), math.exp(alpha), math.exp(beta), height)
        for alpha, beta, height in zip(log_alpha, log_beta, found.log_evidence.tolist(), strict=True)
    )
    notes = [BOUNDARY_NOTES[found.boundary[0]]] if found.boundary[0] and spectrum.width else []
    for other in others:
        gap = best.log_evidence - other.log_evidence
        notes.append(f"Another maximum, {gap:.2f} nats lower, lies at α/β = {number(other.ratio)}.")
    return Fit(
        problem,
        Conditional(spectrum, Points.at(log_alpha[0], log_beta[0])),
        log_evidence=best.log_evidence,
        evidence_kind="maximised",
        other_maxima=tuple(others),
        notes=tuple(notes),
    )


def leave_out_evidence(rows: Downdates, model: Model) -> RowScores:
    """Each row's score when the evidence of the other rows is maximised. The mean is relative to the target."""
    found = find_maxima(rows)
    best = np.unique(found.dataset, return_index=True)[1]
    error, precision = rows.error_and_precision(found.log_ratio[best, None])
    variance = np.exp(-found.log_beta[best, None]) / precision
    predictive, observed = Mixture(-error / precision, np.sqrt(variance), np.ones(1)), np.zeros(len(best))
    log_density = predictive.log_density(observed)[0]
    return RowScores(log_density, predictive.location[:, 0], predictive.cdf(observed), observed + np.inf)
