"""The distributions that Laplace's method and variational Bayes give."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from bayescompare.algebra.solver import Gaussians, Solver, Variances
from bayescompare.basics.arrays import Array, Indices
from bayescompare.posterior.mixture import Mixture, normal_cdf
from bayescompare.posterior.posteriors import FlatIntegrated, Query
from bayescompare.posterior.precisions import (
    DRAWS,
    MOST_NEW_LEVELS,
    Density,
    LogNormals,
    Points,
    Quantity,
    normal_scores,
)

GRIDS = {1: (0.25, 8.0), 2: (0.7, 7.0), 3: (1.0, 6.0), 4: (1.4, 5.6)}
"""By dimension, the step and the radius of the trapezoid rule for a standard normal."""
SOBOL_POINTS = 1024
SCORES = np.linspace(-12, 12, 481)
"""The normal scores at which `Independent` knows its quantiles."""
SCORE_WEIGHTS = np.exp(-(SCORES**2) / 2) / np.exp(-(SCORES**2) / 2).sum()


@cache
def _standard_nodes(dimensions: int) -> tuple[Array, Array]:
    """Points and weights for a standard normal: a grid while one is affordable, and then Sobol's points."""
    if dimensions not in GRIDS:
        from scipy.stats import qmc

        uniform = qmc.Sobol(dimensions, seed=0).random(SOBOL_POINTS)
        return normal_scores(uniform.clip(1e-9, 1 - 1e-9)), np.full(SOBOL_POINTS, 1 / SOBOL_POINTS)
    step, radius = GRIDS[dimensions]
    axis = step * np.arange(-int(radius / step), int(radius / step) + 1)
    points = np.stack(np.meshgrid(*[axis] * dimensions), axis=-1).reshape(-1, dimensions)
    squares = (points**2).sum(axis=1)
    weights = np.exp(-squares[squares <= radius**2] / 2)
    return points[squares <= radius**2], weights / weights.sum()


@dataclass(frozen=True, eq=False)
class JointLogNormal:
    """(ln α₁, …, ln β) = mean + root·z for a standard normal z. A known β has a row of zeros."""

    mean: Array
    root: Array

    def _at(self, scores: Array) -> Points:
        logs = self.mean + scores @ self.root.T
        return Points(logs[..., :-1], logs[..., -1])

    @cached_property
    def variances(self) -> Variances:
        scores, weight = _standard_nodes(self.root.shape[1]) if self.root.size else (np.zeros((1, 0)), np.ones(1))
        return self._at(scores).variances._replace(weight=weight)

    def _marginal(self, quantity: Quantity, group: int) -> LogNormals:
        """That quantity alone, in the place of an α whose β is 1."""
        contrast = np.zeros(len(self.mean))
        contrast[-1] = {"alpha": 0, "beta": 1, "ratio": -1}[quantity]
        if quantity != "beta":
            contrast[group] = 1
        return LogNormals(np.array([contrast @ self.mean]), np.array([np.linalg.norm(contrast @ self.root)]), 0.0, 0.0)

    def log_quantiles(self, quantity: Quantity, probabilities: Array, group: int = 0) -> Array:
        return self._marginal(quantity, group).log_quantiles("alpha", probabilities)

    def ratio_percentile(self, log_ratio: float, group: int = 0) -> float:
        return self._marginal("ratio", group).ratio_percentile(log_ratio)

    def ratio_density(self, group: int = 0) -> Density:
        return self._marginal("ratio", group).ratio_density()

    def draw(self, rng: np.random.Generator) -> Points:
        return self._at(rng.standard_normal((*DRAWS, self.root.shape[1])))


@dataclass(frozen=True, eq=False)
class Independent:
    """Independent precisions of any shape: the quantiles of each ln α, and of ln β, at `SCORES`."""

    log_alpha: Array
    """Groups × scores."""
    log_beta: Array

    def nodes(self, groups: Indices) -> Variances:
        """Over β and those groups' α, at the scores that log-normals use. The other groups have their mean 1/α."""
        size = len(self.log_alpha)
        standard = LogNormals(np.zeros(size), np.ones(size), 0.0, float(np.ptp(self.log_beta) > 0)).nodes(groups)
        prior = np.tile(np.exp(-self.log_alpha) @ SCORE_WEIGHTS, (len(standard.weight), 1))
        for group in groups[:MOST_NEW_LEVELS]:
            prior[:, group] = np.exp(-np.interp(-np.log(standard.prior[:, group]), SCORES, self.log_alpha[group]))
        noise = np.exp(-np.interp(-np.log(standard.noise), SCORES, self.log_beta))
        return Variances(prior, noise, standard.weight)

    @property
    def variances(self) -> Variances:
        return self.nodes(np.arange(len(self.log_alpha)))

    def _ratio_cdf(self, log_ratios: Array, group: int) -> Array:
        """Summed over the narrower of the two, so that what is summed is smooth."""
        log_alpha, log_beta, every = self.log_alpha[group], self.log_beta, slice(120, 361, 10)
        weights = SCORE_WEIGHTS[every] / SCORE_WEIGHTS[every].sum()
        if np.ptp(log_beta[every]) < np.ptp(log_alpha[every]):
            return normal_cdf(np.interp(log_ratios[:, None] + log_beta[every], log_alpha, SCORES)) @ weights
        return normal_cdf(-np.interp(log_alpha[every] - log_ratios[:, None], log_beta, SCORES)) @ weights

    def _ratio_axis(self, group: int) -> Array:
        return np.interp(np.linspace(-5, 5, 201), SCORES, self.log_alpha[group] - self.log_beta[::-1])

    def log_quantiles(self, quantity: Quantity, probabilities: Array, group: int = 0) -> Array:
        if quantity == "ratio":
            axis = self._ratio_axis(group)
            scores = normal_scores(self._ratio_cdf(axis, group).clip(1e-15, 1 - 1e-15))
            return np.interp(normal_scores(probabilities), scores, axis)
        quantiles = self.log_beta if quantity == "beta" else self.log_alpha[group]
        return np.interp(normal_scores(probabilities), SCORES, quantiles)

    def ratio_percentile(self, log_ratio: float, group: int = 0) -> float:
        return 100 * self._ratio_cdf(np.array([log_ratio]), group).item()

    def ratio_density(self, group: int = 0) -> Density:
        axis = self._ratio_axis(group)
        return Density(axis, np.gradient(self._ratio_cdf(axis, group), axis))

    def draw(self, rng: np.random.Generator) -> Points:
        logs = [np.interp(rng.standard_normal(DRAWS), SCORES, row) for row in (*self.log_alpha, self.log_beta)]
        return Points(np.stack(logs[:-1], axis=-1), logs[-1])


@dataclass(frozen=True, eq=False)
class Factorised(FlatIntegrated):
    """q(w) q(α) q(β), where q(w) is the full Gaussian that the precisions `at` would give."""

    solver: Solver
    precisions: Independent
    at: Points

    @cached_property
    def gaussian(self) -> Gaussians:
        return self.solver.weights_given(self.at.variances)

    @property
    def weight_mean(self) -> Array:
        return self.gaussian.mean

    def mixture(self, query: Query) -> Mixture:
        nodes = self.precisions.nodes(np.flatnonzero(query.unseen.any(axis=0)))
        return self.with_the_rest(query, *self.gaussian.moments(query.vectors, query.flat), nodes)

    def draw_weights(self, variances: Variances, rng: np.random.Generator) -> Array:
        repeated = Variances(*(np.repeat(values, len(variances.weight), axis=0) for values in self.at.variances))
        return self.solver.weights_given(repeated).draw(rng)
