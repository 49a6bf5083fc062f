"""Methods halfway between the evidence and full Bayes, for mend-halves.toml. They take one group of weights."""

import numpy as np

import bayescompare as bc

POINTS = 200
"""Evenly spaced quantiles stand for the precision that is integrated, so there is no sampling error."""
GRID = np.linspace(-25, 25, 2001)
BOUNDARY = 20.0
"""A fit on a boundary is held this far out in ln α/β, where the infinite precision's variance is negligible."""


def alpha_fixed(problem, rng):
    """α at the evidence's maximum, and β integrated over given that α."""
    log_alpha, _ = _maximum(problem)
    heights = problem.log_posterior(np.full(len(GRID), log_alpha), GRID)
    return _answer(np.full(POINTS, log_alpha), _quantiles(heights, rng))


def beta_fixed(problem, rng):
    """β at the evidence's maximum, and α integrated over given that β."""
    _, log_beta = _maximum(problem)
    heights = problem.log_posterior(GRID, np.full(len(GRID), log_beta))
    return _answer(_quantiles(heights, rng), np.full(POINTS, log_beta))


def both_at_medians(problem, rng):
    """Both fixed, but at the exact posterior's medians, which are never on a boundary."""
    fit = _fit(problem, "exact")
    return {"alpha": fit.alpha.median, "beta": fit.beta.median}


def _fit(problem, method):
    return bc.fit(bc.Model(standardize=False), bc.Dataset(problem.basis, problem.t), method)


def _maximum(problem):
    fit = _fit(problem, "evidence")
    log_alpha, log_beta = np.log([fit.alpha.median, fit.beta.median])
    return min(log_alpha, log_beta + BOUNDARY), min(log_beta, log_alpha + BOUNDARY)


def _quantiles(log_density, rng):
    mass = np.exp(log_density - log_density.max())
    below = (np.cumsum(mass) - mass / 2) / mass.sum()
    return rng.permutation(np.interp((np.arange(POINTS) + 0.5) / POINTS, below, GRID))


def _answer(log_alpha, log_beta):
    return {"log_alpha": log_alpha, "log_beta": log_beta, "independent": True}
