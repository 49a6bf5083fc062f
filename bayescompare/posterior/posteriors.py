"""The three forms that a posterior over the weights takes: joint draws, Gaussians given the precisions, mean field."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayescompare.algebra.solver import Gaussians, Solver, Variances
from bayescompare.algebra.spectrum import FlatFit
from bayescompare.basics.arrays import Array, Indices
from bayescompare.model.priors import Priors
from bayescompare.posterior.mixture import Mixture
from bayescompare.posterior.precisions import LogNormals, Points, Precisions

COSTLY_POINT = 20_000
"""Where a point takes this many multiplications, queries come in large blocks, to repay each pass over the points."""
MOST_COSTLY_POINTS = 1000


class Query(NamedTuple):
    """Quantities of the form vector·w + flat·b + the weights of new levels + noise, a row each."""

    vectors: Array
    flat: Array
    unseen: Array
    """The squared length along new levels' weights, by group."""
    noise: Array
    """The noise's variance in units of 1/β."""

    def take(self, rows: Indices | slice) -> "Query":
        return Query(*(values[rows] for values in self))


class RowScores(NamedTuple):
    """How each of some rows was predicted."""

    log_density: Array
    mean: Array
    pit: Array
    """The predictive distribution function at the observed target."""
    support: Array
    """The effective number of draws or nodes behind the density; infinite where it is exact."""

    @classmethod
    def join(cls, parts: "list[RowScores]") -> "RowScores":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, rows: Indices) -> "RowScores":
        return RowScores(*(values[rows] for values in self))


class Posterior:
    precisions: Precisions

    @property
    def weight_mean(self) -> Array:
        raise NotImplementedError

    @property
    def flat_mean(self) -> Array:
        raise NotImplementedError

    def mixture(self, query: Query) -> Mixture:
        raise NotImplementedError

    def draw(self, rng: np.random.Generator, thin: int = 1) -> "Draws":
        raise NotImplementedError

    @cached_property
    def variances(self) -> Variances:
        return self.precisions.variances

    @property
    def dof_draws(self) -> Array | None:
        """Of Student-t noise's ν, as chains × draws."""
        return None

    @property
    def least_block(self) -> int:
        """The fewest queries that are worth answering together."""
        return 64

    def mean(self, query: Query) -> Array:
        return query.vectors @ self.weight_mean + query.flat @ self.flat_mean

    def variance(self, query: Query) -> Array:
        return self.mixture(query).variance()

    def score(self, query: Query, target: Array) -> RowScores:
        mixture = self.mixture(query)
        log_density, support = mixture.log_density(target)
        if len(mixture.weight) == 1:
            support = np.full(len(target), np.inf)
        return RowScores(log_density, self.mean(query), mixture.cdf(target), support)


@dataclass(frozen=True, eq=False)
class Draws(Posterior):
    """Joint draws, as chains × draws (× columns)."""

    precisions: Points
    weights: Array
    flat: Array
    dof: Array | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.precisions.log_beta.shape

    @property
    def dof_draws(self) -> Array | None:
        return self.dof

    @cached_property
    def weight_mean(self) -> Array:
        return self.weights.mean(axis=(0, 1))

    @cached_property
    def flat_mean(self) -> Array:
        return self.flat.mean(axis=(0, 1))

    def mixture(self, query: Query) -> Mixture:
        prior, noise, weight = self.variances
        vectors, draws = query.vectors, self.weights.reshape(len(weight), -1)
        if vectors.shape[1] > 4 * len(vectors) and (used := vectors.any(axis=0)).mean() < 0.5:  # few of many levels
            vectors, draws = vectors[:, used], draws[:, used]
        location = vectors @ draws.T
        location += query.flat @ self.flat.reshape(len(weight), -1).T
        noise_variance, unseen_variance = query.noise[:, None] * noise, query.unseen @ prior.T
        if self.dof is None or not query.noise.any():
            return Mixture(location, np.sqrt(noise_variance + unseen_variance), weight)
        if query.unseen.any():  # a normal plus a Student-t has no closed form, so the unseen weights are drawn too
            location += np.sqrt(unseen_variance) * np.random.default_rng(0).standard_normal(len(weight))
        return Mixture(location, np.sqrt(noise_variance), weight, self.dof.ravel())

    def draw(self, rng: np.random.Generator, thin: int = 1) -> "Draws":
        dof = None if self.dof is None else self.dof[:, ::thin]
        return Draws(self.precisions.thinned(thin), self.weights[:, ::thin], self.flat[:, ::thin], dof)


class FlatIntegrated(Posterior):
    """Given w and β, the flat coefficients are Gaussian about their least-squares fit to t − Φw."""

    solver: Solver

    def draw_weights(self, variances: Variances, rng: np.random.Generator) -> Array:
        raise NotImplementedError

    def draw_precisions(self, rng: np.random.Generator, thin: int) -> Points:
        return self.precisions.draw(rng).thinned(thin)

    @property
    def flat_fit(self) -> FlatFit:
        return self.solver.sums.flat

    @property
    def flat_mean(self) -> Array:
        return self.flat_fit.target - self.flat_fit.basis @ self.weight_mean

    def projected(self, query: Query) -> Array:
        return self.flat_fit.projected(query.vectors, query.flat)

    def noise_share(self, query: Query) -> Array:
        """The variance of the noise and of b given w, in units of 1/β."""
        return query.noise + ((query.flat @ self.flat_fit.root) ** 2).sum(axis=1)

    def mean(self, query: Query) -> Array:
        return self.projected(query) @ self.weight_mean + query.flat @ self.flat_fit.target

    def with_the_rest(self, query: Query, mean: Array, variance: Array, variances: Variances) -> Mixture:
        """The mixture of the whole quantities, from the moments of their part in w at each point."""
        variance = variance + self.noise_share(query)[:, None] * variances.noise
        if query.unseen.any():
            variance += query.unseen @ variances.prior.T
        location = np.broadcast_to(mean + (query.flat @ self.flat_fit.target)[:, None], variance.shape)
        return Mixture(location, np.sqrt(variance), variances.weight)

    def draw(self, rng: np.random.Generator, thin: int = 1) -> Draws:
        points, flat_fit = self.draw_precisions(rng, thin), self.flat_fit
        variances, shape = points.variances, points.log_beta.shape
        weights = self.draw_weights(variances, rng)
        flat = flat_fit.target - weights @ flat_fit.basis.T
        flat += np.sqrt(variances.noise[:, None]) * rng.standard_normal(flat.shape) @ flat_fit.root.T
        return Draws(points, weights.reshape(*shape, weights.shape[1]), flat.reshape(*shape, flat_fit.width))


@dataclass(frozen=True, eq=False)
class Conditional(FlatIntegrated):
    """Weighted points (α, β), with w exactly Gaussian given each."""

    solver: Solver
    precisions: Precisions
    priors: Priors | None = None
    """Set when α and β are integrated over."""

    @cached_property
    def gaussians(self) -> Gaussians:
        return self.solver.weights_given(self.mixed_points)

    @cached_property
    def mixed_points(self) -> Variances:
        """Where points are costly, evenly spaced draws stand for them all. Each is still a whole Gaussian in w."""
        prior, noise, weight = self.variances
        if self.solver.cost < COSTLY_POINT or np.ptp(weight):
            return self.variances
        kept = slice(None, None, math.ceil(len(weight) / MOST_COSTLY_POINTS))
        return Variances(prior[kept], noise[kept], weight[kept] / weight[kept].sum())

    @property
    def weight_mean(self) -> Array:
        return self.gaussians.mean

    @property
    def least_block(self) -> int:
        return 64 if self.solver.cost < COSTLY_POINT else 512

    def mixture(self, query: Query) -> Mixture:
        return self.with_the_rest(query, *self.gaussians.moments(query.vectors, query.flat), self.mixed_points)

    def means_at_points(self, query: Query) -> Array:
        return self.gaussians.means(query.vectors, query.flat) + (query.flat @ self.flat_fit.target)[:, None]

    def variance(self, query: Query) -> Array:
        variance = self.finite_variance(query)
        for group in self.unbounded_groups:
            outside = self.solver.outside_group(self.projected(query), group) + query.unseen[:, group]
            variance[outside > 0] = np.inf
        return variance

    def finite_variance(self, query: Query) -> Array:
        return self.mixture(query).variance()

    @cached_property
    def unbounded_groups(self) -> list[int]:
        if self.priors is None:
            return []
        ranks = enumerate(map(len, self.solver.group_eigenvalues))
        return [group for group, rank in ranks if self.priors.alpha.variance_is_unbounded(rank)]

    def draw_weights(self, variances: Variances, rng: np.random.Generator) -> Array:
        if np.ptp(variances.noise) or np.ptp(variances.prior, axis=0).any():
            return self.solver.weights_given(variances).draw(rng)
        return self.solver.weights_given(Variances(*(values[:1] for values in variances))).draw(
            rng, len(variances.noise)
        )


@dataclass(frozen=True, eq=False)
class MeanField(FlatIntegrated):
    """Independent normals for each weight, each ln α and ln β."""

    solver: Solver
    precisions: LogNormals
    weight_means: Array
    weight_sds: Array

    @property
    def weight_mean(self) -> Array:
        return self.weight_means

    def mixture(self, query: Query) -> Mixture:
        # An α matters only to its group's new levels, so other rows are spared its nodes.
        nodes, vectors = self.precisions.nodes(np.flatnonzero(query.unseen.any(axis=0))), self.projected(query)
        mean, variance = vectors @ self.weight_means, vectors**2 @ self.weight_sds**2
        return self.with_the_rest(query, mean[:, None], variance[:, None], nodes)

    def draw_weights(self, variances: Variances, rng: np.random.Generator) -> Array:
        return rng.normal(self.weight_means, self.weight_sds, (len(variances.weight), len(self.weight_means)))
