"""The posterior of ln β at given ratios λ. It is log-concave, so Newton's method finds its peak."""

from dataclasses import dataclass

import numpy as np

from bayescompare.algebra.spectrum import LOG_2PI, log_evidence
from bayescompare.basics.arrays import Array
from bayescompare.basics.errors import InputError
from bayescompare.model.priors import Priors, over_groups

LARGEST_LOG_DENSITY = 1e11
"""Beyond this, rounding blurs the posterior."""


@dataclass(frozen=True)
class Ridge:
    """The best ln β at each point. Arrays are (datasets ×) points, and `log_ratios` is points × groups."""

    log_ratios: Array
    misfit: Array
    complexity: Array
    log_beta: Array
    curvature: Array
    height: Array

    @property
    def log_marginal(self) -> Array:
        """Laplace's approximation to the integral over ln β."""
        return self.height + (LOG_2PI - np.log(self.curvature)) / 2


def log_posterior(
    count: int, misfit: Array, complexity: Array, priors: Priors, log_ratios: Array, log_beta: Array
) -> Array:
    """ln p(t, ln λ, ln β). The change from (ln α, ln β) has a Jacobian of one."""
    return log_evidence(count, misfit, complexity, log_beta) + priors.log_density(log_ratios, log_beta)


def require_computable(highest_log_density: float) -> None:
    if not highest_log_density >= -LARGEST_LOG_DENSITY:
        raise InputError("The hyperprior contradicts the data too strongly to compute with. Check its units.")


def find_ridge(count: int, misfit: Array, complexity: Array, priors: Priors, log_ratios: Array) -> Ridge:
    if priors.beta is None:
        log_beta = np.zeros_like(misfit)
        height = log_posterior(count, misfit, complexity, priors, log_ratios, log_beta)
        return Ridge(log_ratios, misfit, complexity, log_beta, np.full_like(misfit, 2 * np.pi), height)
    # Start where the slope a − b·β + c/β vanishes, which is exact for gamma and half-normal priors.
    (a_alpha, b_alpha, c_alpha), (a_beta, b_beta, c_beta) = priors.alpha.walls, priors.beta.walls
    ratios = np.exp(log_ratios)
    a = count / 2 + a_alpha * log_ratios.shape[-1] + a_beta
    b, c = misfit / 2 + (over_groups(b_alpha * ratios) + b_beta), over_groups(c_alpha / ratios) + c_beta
    walled_below = np.any(c_alpha) or np.any(c_beta)
    log_beta = np.log((a + np.sqrt(a**2 + 4 * b * c)) / (2 * b) if walled_below else a / b)
    for _ in range(500):
        pull = np.exp(log_beta) * (misfit / 2)
        alpha_slope, alpha_curvature = priors.alpha.slope_and_curvature(log_ratios + log_beta[..., None])
        beta_slope, beta_curvature = priors.beta.slope_and_curvature(log_beta)
        curvature = pull + over_groups(alpha_curvature) + beta_curvature
        step = (count / 2 - pull + over_groups(alpha_slope) + beta_slope) / curvature
        # Newton's step overshoots towards an exponential wall, where its logarithm is exact.
        damped = np.copysign(np.log1p(np.abs(step)), step)
        move = damped if walled_below else np.where(step > 0, damped, np.maximum(step, -4.0))
        log_beta = log_beta + move
        if (step**2 * np.minimum(curvature, 1e16)).max() < 1e-3:
            height = log_posterior(count, misfit, complexity, priors, log_ratios, log_beta)
            # Two rows under half-normal priors leave ln β on a plateau, whose width the floor stands for.
            return Ridge(log_ratios, misfit, complexity, log_beta, np.maximum(curvature + pull * move, 0.01), height)
    raise FloatingPointError("The posterior of β could not be located.")
