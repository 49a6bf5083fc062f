"""The three forms that a posterior over the weights takes."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayescompare.arrays import Array, Indices, row_blocks
from bayescompare.model.one_row import Updates
from bayescompare.model.priors import Priors
from bayescompare.model.quadrature import FOR_INTEGRALS, ScatteredError, extend_for_variances, integrate
from bayescompare.model.spectrum import Spectrum
from bayescompare.posterior.grid import Grid
from bayescompare.posterior.mixture import Mixture
from bayescompare.posterior.precisions import LogNormals, Points, Precisions, Variances


class Query(NamedTuple):
    """Quantities of the form vector·w + intercept × (the free intercept) + unseen weights + noise."""

    vectors: Array
    intercept: Array
    unseen: Array
    noisy: bool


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

    def mean(self, query: Query) -> Array:
        raise NotImplementedError

    def mixture(self, query: Query) -> Mixture:
        raise NotImplementedError

    def draw(self, rng: np.random.Generator, thin: int = 1) -> "Draws":
        raise NotImplementedError

    @cached_property
    def variances(self) -> Variances:
        return self.precisions.variances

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
    """Joint draws, as chains × draws (× weights). Without a free intercept that is zero."""

    precisions: Points
    weights: Array
    intercept: Array
    dof: Array | None = None

    @cached_property
    def weight_mean(self) -> Array:
        return self.weights.mean(axis=(0, 1))

    def mean(self, query: Query) -> Array:
        return query.vectors @ self.weight_mean + query.intercept * self.intercept.mean()

    def mixture(self, query: Query) -> Mixture:
        prior, noise, weight = self.variances
        location = query.vectors @ self.weights.reshape(len(weight), -1).T
        location += query.intercept[:, None] * self.intercept.ravel()
        variance = query.noisy * noise + query.unseen[:, None] * prior
        if self.dof is None or not query.noisy:
            return Mixture(location, np.sqrt(variance), weight)
        if query.unseen.any():  # a normal plus a Student-t has no closed form, so the unseen weight is drawn too
            unseen = np.random.default_rng(0).standard_normal(len(weight))
            location += np.sqrt(query.unseen[:, None] * prior) * unseen
        return Mixture(location, np.broadcast_to(np.sqrt(noise), location.shape), weight, self.dof.ravel())

    def draw(self, rng: np.random.Generator, thin: int = 1) -> "Draws":
        dof = None if self.dof is None else self.dof[:, ::thin]
        return Draws(self.precisions.thinned(thin), self.weights[:, ::thin], self.intercept[:, ::thin], dof)


@dataclass(frozen=True, eq=False)
class InterceptIntegrated(Posterior):
    """Given w and β, a free intercept is Normal(mean t − mean Φ·w, 1/(Nβ))."""

    spectrum: Spectrum

    def draw_weights(self, variances: Variances, rng: np.random.Generator) -> Array:
        raise NotImplementedError

    def centred(self, query: Query) -> Array:
        return query.vectors - query.intercept[:, None] * self.spectrum.column_means

    def noise_share(self, query: Query) -> Array:
        return query.noisy + query.intercept[:, None] ** 2 * self.spectrum.intercept_variance

    def mean(self, query: Query) -> Array:
        return self.centred(query) @ self.weight_mean + query.intercept * self.spectrum.target_mean

    def draw(self, rng: np.random.Generator, thin: int = 1) -> Draws:
        points, spectrum = self.precisions.draw(rng).thinned(thin), self.spectrum
        variances, shape = points.variances, points.log_beta.shape
        weights = self.draw_weights(variances, rng)
        intercept = spectrum.target_mean - weights @ spectrum.column_means
        intercept += np.sqrt(variances.noise * spectrum.intercept_variance) * rng.standard_normal(len(weights))
        return Draws(points, weights.reshape(*shape, spectrum.width), intercept.reshape(shape))


def along_directions(spectrum: Spectrum, variances: Variances) -> tuple[Array, Array]:
    """The mean and variance of Vᵀw given each (α, β), as points × directions (PRML 3.53–3.54)."""
    prior, noise = variances.prior[:, None], variances.noise[:, None]
    gain = prior / (prior * spectrum.eigenvalues + noise)
    return gain * (spectrum.singular * spectrum.projection), gain * noise


def draw_outside(spectrum: Spectrum, prior_variance: Array, rng: np.random.Generator) -> Array | float:
    """The part of w in the directions that the data never saw, where it keeps its prior."""
    if spectrum.rank == spectrum.width:
        return 0.0
    free = rng.standard_normal((*prior_variance.shape, spectrum.width))
    return np.sqrt(prior_variance)[..., None] * spectrum.outside(free)


@dataclass(frozen=True, eq=False)
class Conditional(InterceptIntegrated):
    """Weighted points (α, β), with w exactly Gaussian given each."""

    precisions: Precisions
    priors: Priors | None = None
    """Set when α and β are integrated over."""

    @cached_property
    def _along(self) -> tuple[Array, Array]:
        return along_directions(self.spectrum, self.variances)

    @cached_property
    def weight_mean(self) -> Array:
        return self.spectrum.directions @ (self.variances.weight @ self._along[0])

    def split(self, query: Query) -> tuple[Array, Array]:
        """Coordinates along V, and the squared length outside it."""
        centred, directions = self.centred(query), self.spectrum.directions
        used = centred.any(axis=0)  # few, when the queries are single weights
        coordinates = centred @ directions if used.all() else centred[:, used] @ directions[used]
        if self.spectrum.rank == self.spectrum.width:
            return coordinates, query.unseen
        whole = np.einsum("rm,rm->r", centred, centred)
        outside = whole - np.einsum("rk,rk->r", coordinates, coordinates)
        if (cancelled := outside < 1e-3 * whole).any():
            rows, sizes = centred[cancelled], np.abs(directions)
            rest = rows - coordinates[cancelled] @ directions.T
            # Each column has its own rounding error: a huge one must not hide what is real in the others.
            rest[np.abs(rest) < 1e-12 * (np.abs(rows) + np.abs(rows) @ sizes @ sizes.T)] = 0.0
            outside[cancelled] = (rest**2).sum(axis=1)
        return coordinates, outside + query.unseen

    def mixture(self, query: Query) -> Mixture:
        (coordinates, outside), (mean, variance) = self.split(query), self._along
        prior, noise, weight = self.variances
        location = coordinates @ mean.T + query.intercept[:, None] * self.spectrum.target_mean
        spread = coordinates**2 @ variance.T + outside[:, None] * prior + self.noise_share(query) * noise
        return Mixture(location, np.sqrt(spread), weight)

    def variance(self, query: Query) -> Array:
        variance = self._variance_at_points(query)
        if self._prior_variance_is_infinite:
            variance[self.split(query)[1] > 0] = np.inf
        return variance

    def _variance_at_points(self, query: Query) -> Array:
        return self.mixture(query).variance()

    @property
    def _prior_variance_is_infinite(self) -> bool:
        """Each direction that the data saw thins the tail of 1/√α by one power. With too few, E[1/α] is infinite."""
        return self.priors is not None and self.spectrum.rank + self.priors.alpha.tail_index <= 2

    def draw_weights(self, variances: Variances, rng: np.random.Generator) -> Array:
        mean, variance = along_directions(self.spectrum, variances)
        coordinates = mean + np.sqrt(variance) * rng.standard_normal(mean.shape)
        return coordinates @ self.spectrum.directions.T + draw_outside(self.spectrum, variances.prior, rng)


@dataclass(frozen=True, eq=False)
class Exact(Conditional):
    precisions: Grid
    priors: Priors

    def _variance_at_points(self, query: Query) -> Array:
        return self._for_variances.mixture(query).variance()

    @cached_property
    def _for_variances(self) -> Conditional:
        """Variances are linear in 1/β, so one point for each λ serves, at the mean of 1/β there."""
        least_log_ratio = self.spectrum.span[0] if self._prior_variance_is_infinite else -np.inf
        nodes = extend_for_variances(self.spectrum, self.priors, self.precisions.nodes, least_log_ratio)
        mass = nodes.mass[0].sum(axis=1)
        kept = mass > 0
        noise = (nodes.mass[0] * np.exp(-nodes.log_beta[0])).sum(axis=1)[kept] / mass[kept]
        points = Conditional(self.spectrum, self.precisions)
        vars(points)["variances"] = Variances(noise * np.exp(-nodes.log_ratio[kept]), noise, mass[kept])
        return points

    def score(self, query: Query, target: Array) -> RowScores:
        """A surprising row pulls (α, β) off the nodes, so it is scored as p(t and that row)/p(t)."""
        scores = super().score(query, target)
        surprising = np.flatnonzero(np.abs(scores.pit - 0.5) > 0.498)
        if len(surprising):
            coordinates, outside = self.split(query)
            for block in row_blocks(len(surprising), 2000):
                rows = surprising[block]
                joint = self._with_each(coordinates[rows], outside[rows], target[rows])
                scores.log_density[rows] = joint - self.precisions.nodes.log_evidence
        return scores._replace(support=np.full(len(target), np.inf))

    def _with_each(self, coordinates: Array, outside: Array, target: Array) -> Array:
        try:
            return integrate(
                Updates(self.spectrum, coordinates, outside, target), self.priors, FOR_INTEGRALS
            ).log_evidence
        except ScatteredError:
            if len(target) == 1:
                raise
            rows = zip(coordinates[:, None], outside[:, None], target[:, None], strict=True)
            return np.concatenate([self._with_each(*row) for row in rows])


@dataclass(frozen=True, eq=False)
class MeanField(InterceptIntegrated):
    """Independent normals for each weight, ln α and ln β."""

    precisions: LogNormals
    weight_means: Array
    weight_sds: Array

    @property
    def weight_mean(self) -> Array:
        return self.weight_means

    def mixture(self, query: Query) -> Mixture:
        # α matters only to unseen levels, so other rows are spared its nodes.
        prior, noise, weight = self.variances if query.unseen.any() else self.precisions.nodes(np.zeros(1))
        variance = (self.centred(query) ** 2 @ self.weight_sds**2)[:, None]
        variance = variance + self.noise_share(query) * noise + query.unseen[:, None] * prior
        return Mixture(np.broadcast_to(self.mean(query)[:, None], variance.shape), np.sqrt(variance), weight)

    def draw_weights(self, variances: Variances, rng: np.random.Generator) -> Array:
        return rng.normal(self.weight_means, self.weight_sds, (len(variances.weight), self.spectrum.width))
