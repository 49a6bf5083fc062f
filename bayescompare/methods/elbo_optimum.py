"""The ELBO's nearest optimum, found without ADVI's noise. It is the test of ADVI's convergence."""

import math
from functools import partial

import numpy as np
from scipy.optimize import approx_fprime, minimize

from bayescompare.arrays import Array
from bayescompare.methods.guide import Guide
from bayescompare.methods.mean_field import Factors, LogDensity, elbo_and_gradients, precondition, weight_factors
from bayescompare.model.priors import Priors
from bayescompare.model.spectrum import LOG_2PI

SCORES, SCORE_WEIGHTS = np.polynomial.hermite_e.hermegauss(40)
SCORE_WEIGHTS /= SCORE_WEIGHTS.sum()


def gaussian_elbo(guide: Guide, priors: Priors, q: Factors) -> tuple[float, Array]:
    """The ELBO in closed form, and its gradient in ln E[α], ln E[β] and the log sds of ln α and ln β."""
    spectrum, width = guide.spectrum, guide.spectrum.width
    mean, variance = q.mean[:width], q.sd[:width] ** 2
    error = spectrum.projection - spectrum.singular * (mean @ spectrum.directions)
    sums = mean @ mean + variance.sum(), spectrum.residual_ss + error @ error + spectrum.column_ss @ variance
    elbo, gradient = q.entropy - spectrum.log_rows / 2, np.empty(4)
    for index, (prior, count) in enumerate([(priors.alpha, width), (priors.beta, spectrum.count)]):
        centre, sd = q.mean[width + index], q.sd[width + index]
        nodes, pull = centre + sd * SCORES, np.exp(centre + sd**2 / 2) * sums[index] / 2
        slope, curvature = (values @ SCORE_WEIGHTS for values in prior.slope_and_curvature(nodes))
        elbo += count * (centre - LOG_2PI) / 2 - pull + prior.log_density(nodes) @ SCORE_WEIGHTS
        gradient[index], gradient[2 + index] = count / 2 - pull + slope, 1 - sd**2 * (count / 2 + slope + curvature)
    return float(elbo), gradient


def gaussian_optimum(guide: Guide, priors: Priors, start: Factors) -> Factors:
    """The factors of w follow from E[α] and E[β], which leaves four numbers to find by short Newton steps."""
    width = guide.spectrum.width

    def factors(point: Array) -> Factors:
        weights, sd = weight_factors(guide, *np.exp(point[:2])), np.exp(point[2:])
        return Factors(np.append(weights.mean, point[:2] - sd**2 / 2), np.append(weights.sd, sd))

    def loss(point: Array) -> tuple[float, Array]:
        elbo, gradient = gaussian_elbo(guide, priors, factors(point))
        return -elbo, -gradient

    def hessian(point: Array) -> Array:
        rough = approx_fprime(point, lambda nearby: loss(nearby)[1], 1e-6)
        return (rough + rough.T) / 2

    first = np.log(np.append(start.expected_precisions(width), start.sd[width:]))
    settings = {"initial_trust_radius": 0.5, "max_trust_radius": 1.0, "gtol": 1e-5}
    return factors(minimize(loss, first, jac=True, hess=hessian, method="trust-exact", options=settings).x)


def sampled_optimum(log_density: LogDensity, guide: Guide, noise: Array, start: Factors) -> Factors:
    """For Student-t noise: fixing many draws makes the ELBO deterministic (Giordano, Ingram and Broderick 2024)."""
    whiten, size = partial(precondition, guide, start, power=0.5), len(start.mean)

    def factors(point: Array) -> Factors:
        return Factors(start.mean + whiten(point[:size]), start.sd * np.exp(point[size:] / math.sqrt(2)))

    def loss(point: Array) -> tuple[float, Array]:
        elbo, in_mean, in_log_sd = elbo_and_gradients(log_density, factors(point), noise)
        return -elbo, -np.append(whiten(in_mean), in_log_sd / math.sqrt(2))

    settings = {"gtol": 3e-3, "ftol": 0, "maxiter": 200}
    result = minimize(loss, np.zeros(2 * size), jac=True, method="L-BFGS-B", options=settings)
    if not np.isfinite([result.fun, *result.jac]).all():  # it then returns its start, which would pass for the optimum
        raise FloatingPointError("ADVI's ELBO could not be computed.")
    return factors(result.x)
