"""For each of many quantities, a mixture of normal or Student-t components."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayescompare.basics.arrays import Array, Indices

TINY = float(np.finfo(float).tiny)
ROUGH_COMPONENTS = 250
"""A quantile's search starts on this many draws, which leaves a step or two on them all."""


def normal_cdf(z: Array) -> Array:
    from scipy.special import ndtr

    return ndtr(z)


@dataclass(frozen=True, eq=False)
class Mixture:
    """`location` and `scale` are quantities × components. A scale of zero is a point mass."""

    location: Array
    scale: Array
    weight: Array
    dof: Array | None = None

    def take(self, rows: Indices) -> "Mixture":
        return replace(self, location=self.location[rows], scale=self.scale[rows])

    def thinned(self, most: int) -> "Mixture":
        """With at most that many components, if they are draws. Quadrature nodes cannot be spared."""
        if len(self.weight) <= most or np.ptp(self.weight):
            return self
        kept = slice(None, None, math.ceil(len(self.weight) / most))
        weight, dof = self.weight[kept] / self.weight[kept].sum(), None if self.dof is None else self.dof[kept]
        return Mixture(self.location[:, kept], self.scale[:, kept], weight, dof)

    def variance(self) -> Array:
        deviation = self.location - (self.location @ self.weight)[:, None]
        if self.dof is not None and self.dof.min() <= 2:
            return np.where(self.scale.any(axis=1), np.inf, deviation**2 @ self.weight)
        inflation = 1.0 if self.dof is None else self.dof / (self.dof - 2)
        return np.square(self.scale) @ (inflation * self.weight) + np.square(deviation, out=deviation) @ self.weight

    # These work in place where they can, since fresh memory costs more than the arithmetic.

    @cached_property
    def _positive_scale(self) -> Array:
        return self.scale if self.scale.min(initial=1) >= TINY else np.maximum(self.scale, TINY)

    @cached_property
    def _log_peaks(self) -> Array:
        """Each component's log density at its location."""
        if self.dof is None:
            constant = math.log(2 * math.pi) / 2
        else:
            from scipy.special import betaln

            constant = betaln(0.5, self.dof / 2) + np.log(self.dof) / 2
        log_scale = np.log(self._positive_scale)
        return np.subtract(-constant, log_scale, out=log_scale)

    @np.errstate(over="ignore")
    def _standardized(self, values: Array) -> Array:
        scores = values[:, None] - self.location
        scores /= self._positive_scale
        return scores

    @np.errstate(over="ignore")
    def component_log_densities(self, values: Array) -> Array:
        terms = self._standardized(values)
        terms *= terms
        if self.dof is None:
            terms *= -0.5
        else:
            terms /= self.dof
            np.log1p(terms, out=terms)
            terms *= -(self.dof + 1) / 2
        terms += self._log_peaks
        return terms

    def component_cdfs(self, values: Array) -> Array:
        if self.dof is None:
            return normal_cdf(self._standardized(values))
        from bayescompare.posterior.student_cdf import student_cdf

        return student_cdf(self.dof, self._standardized(values))

    def cdf(self, values: Array) -> Array:
        return self.component_cdfs(values) @ self.weight

    @np.errstate(divide="ignore", invalid="ignore")
    def log_density(self, values: Array) -> tuple[Array, Array]:
        """Also the effective number of components that each value's density rests on."""
        terms = self.component_log_densities(values)
        peak = terms.max(axis=1)
        terms -= np.where(np.isfinite(peak), peak, 0)[:, None]
        np.exp(terms, out=terms)
        terms *= self.weight
        total = terms.sum(axis=1)
        return peak + np.log(total), total**2 / np.einsum("rp,rp->r", terms, terms)

    def sample(self, rng: np.random.Generator) -> Array:
        """One draw from every component."""
        shape = self.location.shape
        noise = rng.standard_normal(shape) if self.dof is None else rng.standard_t(self.dof, shape)
        return self.location + self.scale * noise

    def quantiles(self, probabilities: Array) -> Array:
        """As probabilities × quantities."""
        if not self.scale.any():
            return np.quantile(self.location, probabilities, axis=1)
        return np.array([self.quantile(probability) for probability in probabilities])

    @np.errstate(divide="ignore", invalid="ignore", over="ignore")
    def quantile(self, probability: float | Array) -> Array:
        """At one probability, or at each quantity's own.

        By Newton's method, falling back on bisection between the components' own quantiles.
        """
        from scipy.special import ndtri, stdtrit

        levels = np.broadcast_to(probability, len(self.location))
        has_density = self.scale.any(axis=1)
        if not has_density.any():
            if np.ndim(probability) == 0:
                return np.quantile(self.location, probability, axis=1)
            return np.array([np.quantile(draws, level) for draws, level in zip(self.location, levels, strict=True)])
        if not has_density.all():  # Newton's method cannot move off a point mass
            found = np.empty(len(levels))
            for rows in np.flatnonzero(has_density), np.flatnonzero(~has_density):
                found[rows] = self.take(rows).quantile(levels[rows] if np.ndim(probability) else probability)
            return found
        column = np.reshape(probability, (-1, 1))
        standard = ndtri(column) if self.dof is None else stdtrit(self.dof, column)
        own = self.location + self.scale * standard
        low, high = own.min(axis=1), own.max(axis=1)
        active = np.flatnonzero(low < high)
        if not len(active):
            return low
        if (rough := self.thinned(ROUGH_COMPONENTS)) is self:
            typical_scale = np.exp(np.log(self.scale) @ self.weight)
            root = self.location @ self.weight + typical_scale * np.median(standard, axis=1)
        else:
            root = rough.quantile(probability)
        root, tolerance = np.clip(root, low, high), 1e-3 * np.minimum(levels, 1 - levels)
        for _ in range(200):
            if not len(active):
                break
            part, guess = self if len(active) == len(root) else self.take(active), root[active]
            below, density = part._cdf_and_density(guess)
            excess = below - levels[active]
            low[active] = np.where(excess < 0, guess, low[active])
            high[active] = np.where(excess < 0, high[active], guess)
            newton = guess - excess / density
            inside = (newton >= low[active]) & (newton <= high[active])
            root[active] = np.where(inside, newton, (low[active] + high[active]) / 2)
            settled = inside & (np.abs(excess) < tolerance[active])
            active = active[~settled & (root[active] != guess)]
        return root

    def _cdf_and_density(self, values: Array) -> tuple[Array, Array]:
        if self.dof is not None:
            return self.cdf(values), np.exp(self.component_log_densities(values)) @ self.weight
        scores = self._standardized(values)
        density = np.exp(-0.5 * scores * scores) / self._positive_scale @ self.weight
        return normal_cdf(scores) @ self.weight, density / math.sqrt(2 * math.pi)
