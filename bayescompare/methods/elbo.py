"""The mean-field family, its evidence lower bound, and that bound's nearest optimum.

The optimum is found without ADVI's noise, and is the test of ADVI's convergence.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayescompare.algebra.solver import Covariance, Variances
from bayescompare.algebra.spectrum import LOG_2PI
from bayescompare.basics.arrays import Array, group_sums
from bayescompare.methods.forms import Layout
from bayescompare.methods.guide import Guide
from bayescompare.model.priors import Priors

HERMITE_NODES = 40
FEW_PRECISIONS = 4
"""Up to this many, a Hessian by differences costs less than going without."""

type LogDensity = Callable[[Array], tuple[Array, Array]]


class Normals(NamedTuple):
    """Independent normals, one for each parameter of a `Layout`."""

    mean: Array
    sd: Array

    @property
    def entropy(self) -> float:
        return float(np.log(self.sd).sum()) + len(self.sd) * (1 + LOG_2PI) / 2

    def log_density(self, noise: Array) -> Array:
        """At each point mean + sd · noise."""
        return (len(self.sd) - np.einsum("sd,sd->s", noise, noise)) / 2 - self.entropy


def balanced_noise(rng: np.random.Generator, draws: int, size: int) -> Array:
    """Standard normal draws in antithetic pairs, rescaled to unit variance."""
    half = rng.standard_normal((draws // 2, size))
    half /= np.sqrt((half**2).mean(axis=0))
    return np.concatenate([half, -half])


def uncorrelated_noise(rng: np.random.Generator, draws: int, size: int) -> Array:
    """Antithetic draws whose covariance is exactly the identity, so that they are exact for a Gaussian posterior."""
    half = np.linalg.qr(rng.standard_normal((draws // 2, size)))[0] * math.sqrt(draws // 2)
    return np.concatenate([half, -half])


@dataclass(frozen=True, eq=False)
class Elbo:
    """E_q[ln p(t, θ)] + H(q) (PRML 10.3), for the PyMC model's log density."""

    log_density: LogDensity | None
    """None if only the closed form is needed."""
    layout: Layout
    guide: Guide
    priors: Priors

    def estimate(self, q: Normals, noise: Array) -> tuple[float, Array, Array]:
        """By Monte Carlo, with its gradients in the means and in the log sds."""
        assert self.log_density
        values, gradients = self.log_density(q.mean + q.sd * noise)
        draws = len(noise)
        in_log_sd = np.einsum("sd,sd->d", gradients, noise) * q.sd / draws + 1
        return values.sum() / draws + q.entropy, np.einsum("sd->d", gradients) / draws, in_log_sd

    def _split(self, precisions: Array) -> tuple[Array, float]:
        """Each α and β, from a vector that lacks β if it is known."""
        return (precisions, 1.0) if self.priors.beta is None else (precisions[:-1], float(precisions[-1]))

    def _expected_precisions(self, q: Normals) -> Array:
        logs = self.layout.log_precisions
        return np.exp(q.mean[logs] + q.sd[logs] ** 2 / 2)

    def weight_covariance(self, q: Normals) -> Covariance:
        """The ELBO's inverse curvature in the weights' means, which has their correlations in it."""
        alpha, beta = self._split(self._expected_precisions(q))
        return self.guide.solver.covariance(alpha, beta * self.guide.information)

    def rescaled(self, vector: Array, of_weights: Callable[[Array], Array], of_the_rest: Array) -> Array:
        result = vector * of_the_rest
        result[self.layout.w] = of_weights(vector[self.layout.w])
        return result

    def distance(self, q: Normals, optimum: Normals) -> float:
        """The largest difference in a mean or an sd, in sds. The weights' means are measured by their covariance."""
        in_means = self.rescaled(q.mean - optimum.mean, self.weight_covariance(optimum).whiten, 1 / optimum.sd)
        return float(np.abs([in_means, q.sd / optimum.sd - 1]).max())

    def best_weights(self, alpha: Array, beta: float) -> Normals:
        """The best normals for w given E[α] and E[β], when the noise is Gaussian."""
        solver = self.guide.solver
        mean = solver.weights_given(Variances(1 / alpha[None], np.array([1 / beta]), np.ones(1))).mean
        precision = np.repeat(alpha, solver.sizes) + beta * self.guide.information * solver.sums.column_ss
        return Normals(mean, precision**-0.5)

    @cached_property
    def _hermite(self) -> tuple[Array, Array]:
        scores, weights = np.polynomial.hermite_e.hermegauss(HERMITE_NODES)
        return scores[:, None], weights / weights.sum()

    def closed_form(self, q: Normals) -> tuple[float, Array]:
        """For Gaussian noise, with its gradient in each ln E[precision] and then in each of their log sds."""
        solver, layout, (scores, weights) = self.guide.solver, self.layout, self._hermite
        sums, mean, variance = solver.sums, q.mean[layout.w], q.sd[layout.w] ** 2
        error_ss = solver.error_ss(mean[None]) + sums.column_ss @ variance
        elbo, in_means, in_sds = q.entropy - sums.flat.log_volume / 2, [], []
        parts = [(self.priors.alpha, layout.log_alpha, solver.sizes, group_sums(mean**2 + variance, solver.sizes))]
        if self.priors.beta is None:
            elbo -= (sums.count * LOG_2PI + error_ss.item()) / 2
        else:
            parts.append((self.priors.beta, layout.log_beta, (sums.count,), error_ss))
        for prior, place, counts, squares in parts:
            centre, sd, half_count = q.mean[place], q.sd[place], np.array(counts) / 2
            nodes, pull = centre + sd * scores, np.exp(centre + sd**2 / 2) * squares / 2
            slope, curvature = (weights @ values for values in prior.slope_and_curvature(nodes))
            elbo += (half_count * (centre - LOG_2PI) - pull + weights @ prior.log_density(nodes)).sum()
            in_means.append(half_count - pull + slope)
            in_sds.append(1 - sd**2 * (half_count + slope + curvature))
        return float(elbo), np.concatenate([*in_means, *in_sds])

    def closed_form_slope(self, q: Normals) -> float:
        """The largest step, in sds, that a natural gradient would take in a precision's mean or sd."""
        in_means, in_log_sds = np.split(self.closed_form(q)[1], 2)
        return float(np.abs([in_means * q.sd[self.layout.log_precisions], in_log_sds / 2]).max())

    def closed_form_optimum(self, start: Normals) -> Normals:
        """The normals for w follow from E[α] and E[β], which leaves two numbers for each precision."""
        from scipy.optimize import approx_fprime, minimize

        def normals(point: Array) -> Normals:
            log_expected, log_sd = np.split(point, 2)
            weights, sd = self.best_weights(*self._split(np.exp(log_expected))), np.exp(log_sd)
            return Normals(np.append(weights.mean, log_expected - sd**2 / 2), np.append(weights.sd, sd))

        def loss(point: Array) -> tuple[float, Array]:
            elbo, gradient = self.closed_form(normals(point))
            return -elbo, -gradient

        def hessian(point: Array) -> Array:
            rough = approx_fprime(point, lambda nearby: loss(nearby)[1], 1e-6)
            return (rough + rough.T) / 2

        sds = start.sd[self.layout.log_precisions]
        first = np.log(np.append(self._expected_precisions(start), sds))
        if len(sds) <= FEW_PRECISIONS:
            short_steps = {"initial_trust_radius": 0.5, "max_trust_radius": 1.0, "gtol": 1e-5}
            return normals(minimize(loss, first, jac=True, hess=hessian, method="trust-exact", options=short_steps).x)
        units = np.append(sds, np.full(len(sds), 0.5))

        def scaled_loss(step: Array) -> tuple[float, Array]:
            value, gradient = loss(first + units * step)
            return value, gradient * units

        limits = np.repeat([30.0, 2.0], len(sds)) / units
        settings = {"gtol": 1e-5, "ftol": 0, "maxcor": 30}
        bounds = np.column_stack([-limits, limits])
        step = minimize(scaled_loss, 0 * first, jac=True, method="L-BFGS-B", bounds=bounds, options=settings).x
        return normals(first + units * step)

    def sampled_optimum(self, noise: Array, start: Normals) -> Normals:
        """For Student-t noise: fixing many draws makes the ELBO deterministic (Giordano, Ingram and Broderick 2024)."""
        from scipy.optimize import minimize

        covariance = self.weight_covariance(start)

        def normals(point: Array) -> Normals:
            in_mean, in_log_sd = np.split(point, 2)
            mean = start.mean + self.rescaled(in_mean, covariance.root_times, start.sd)
            return Normals(mean, start.sd * np.exp(in_log_sd / math.sqrt(2)))

        def loss(point: Array) -> tuple[float, Array]:
            elbo, in_mean, in_log_sd = self.estimate(normals(point), noise)
            in_mean = self.rescaled(in_mean, covariance.root_transposed_times, start.sd)
            return -elbo, -np.append(in_mean, in_log_sd / math.sqrt(2))

        settings = {"gtol": 3e-3, "ftol": 0, "maxiter": 200}
        result = minimize(loss, np.zeros(2 * self.layout.size), jac=True, method="L-BFGS-B", options=settings)
        if not np.isfinite([result.fun, *result.jac]).all():  # it returns its start, which would pass for the optimum
            raise FloatingPointError("ADVI's ELBO could not be computed.")
        return normals(result.x)
