"""The mean-field family, and ADVI's stochastic ascent within it (Kucukelbir et al. 2017)."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bayescompare.arrays import Array
from bayescompare.methods.guide import Guide

type LogDensity = Callable[[Array], tuple[Array, Array]]
"""From points × parameters to each point's log density and gradient."""


class Factors(NamedTuple):
    """Independent normals for w, then ln α and ln β, then with Student-t noise ln ν and the intercept."""

    mean: Array
    sd: Array

    @property
    def entropy(self) -> float:
        return float(np.log(self.sd).sum()) + len(self.sd) * (1 + math.log(2 * math.pi)) / 2

    def expected_precisions(self, width: int) -> Array:
        return np.exp(self.mean[width : width + 2] + self.sd[width : width + 2] ** 2 / 2)


def weight_factors(guide: Guide, alpha: float, beta: float) -> Factors:
    """The best factors for w given E[α] and E[β], when the noise is Gaussian."""
    spectrum = guide.spectrum
    along = spectrum.coordinates(alpha / beta)
    return Factors(spectrum.directions @ along, (alpha + beta * guide.information * spectrum.column_ss) ** -0.5)


def balanced_noise(rng: np.random.Generator, *shape: int) -> Array:
    """Standard normal draws along the last axis but one, in antithetic pairs and rescaled to unit variance."""
    half = rng.standard_normal((*shape[:-2], shape[-2] // 2, shape[-1]))
    half /= np.sqrt((half**2).mean(axis=-2, keepdims=True))
    return np.concatenate([half, -half], axis=-2)


def elbo_and_gradients(log_density: LogDensity, q: Factors, noise: Array) -> tuple[float, Array, Array]:
    """Monte Carlo estimates of the ELBO and of its gradients in the means and in the log sds."""
    values, gradients = log_density(q.mean + q.sd * noise)
    draws = len(noise)
    in_log_sd = np.einsum("sd,sd->d", gradients, noise) * q.sd / draws + 1
    return values.sum() / draws + q.entropy, np.einsum("sd->d", gradients) / draws, in_log_sd


def precondition(guide: Guide, q: Factors, vector: Array, power: float = 1.0) -> Array:
    """Multiply by a power of the posterior's approximate covariance, with the weights' correlations in it."""
    spectrum, width = guide.spectrum, guide.spectrum.width
    alpha, beta = q.expected_precisions(width)
    along = vector[:width] @ spectrum.directions
    result = vector * q.sd ** (2 * power)
    result[:width] = spectrum.directions @ (along * (alpha + beta * guide.information * spectrum.eigenvalues) ** -power)
    if spectrum.rank < width:
        result[:width] += spectrum.outside(vector[:width]) * alpha**-power
    return result


def distance_between(guide: Guide, q: Factors, optimum: Factors) -> float:
    """The largest difference in a mean or an sd, in sds.

    The weights' means are measured against their correlated posterior, which is the ELBO's own curvature in them.
    """
    in_means = precondition(guide, optimum, q.mean - optimum.mean, power=-0.5)
    return float(np.abs([in_means, q.sd / optimum.sd - 1]).max())


def ascend(
    log_density: LogDensity, guide: Guide, q: Factors, rate: float, steps: int, rng: np.random.Generator
) -> tuple[Factors, Factors, Array]:
    """Natural-gradient steps. Returns the last iterate, the average iterate and the ELBO at each step."""
    size, width = len(q.mean), guide.spectrum.width
    draws = 128 if size <= 16 else 64 if size <= 128 else 32
    elbo, mean_total, variance_total = np.empty(steps), np.zeros(size), np.zeros(size)
    for step in range(steps):
        elbo[step], in_mean, in_log_sd = elbo_and_gradients(log_density, q, balanced_noise(rng, draws, size))
        move = rate * precondition(guide, q, in_mean)
        logs = move[width : width + 3]  # a wild step in a logarithm would overflow
        np.minimum(np.maximum(logs, -1, out=logs), 1, out=logs)
        q = Factors(q.mean + move, q.sd * np.exp(np.minimum(np.maximum(rate * in_log_sd / 2, -1), 0.5)))
        mean_total += q.mean
        variance_total += q.sd**2
    return q, Factors(mean_total / steps, np.sqrt(variance_total / steps)), elbo
