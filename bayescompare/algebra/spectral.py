"""The solver for one group of weights. Along V everything is diagonal, so a point costs one pass over s."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayescompare.algebra.gains import Gains
from bayescompare.algebra.left_out import DenseRows, LeftOut
from bayescompare.algebra.line_search import find_maxima, find_maxima_of_each
from bayescompare.algebra.one_row import Downdates
from bayescompare.algebra.solver import Determined, Maxima, Variances, noise_variance
from bayescompare.algebra.spectrum import Spectrum
from bayescompare.basics.arrays import Array, row_blocks


@dataclass(frozen=True, eq=False)
class OnSpectrum:
    """What the two solvers that start from a spectrum share."""

    spectrum: Spectrum

    @property
    def sums(self) -> Spectrum:
        return self.spectrum

    @property
    def unshrunk_weights(self) -> Array:
        """Without the directions that hold only noise, whose weights may be of any size."""
        spectrum = self.spectrum
        is_clear = spectrum.signal > (4 + 2 * math.log(max(spectrum.rank, 1))) * noise_variance(spectrum)
        return spectrum.directions @ (is_clear * spectrum.projection / spectrum.singular)

    @property
    def most_variances(self) -> float:
        return math.inf

    @property
    def cost(self) -> float:
        return self.spectrum.rank

    @property
    def shared_cost(self) -> float:
        return self.cost

    def error_ss(self, weights: Array) -> Array:
        spectrum = self.spectrum
        errors = spectrum.projection - spectrum.singular * (weights @ spectrum.directions)
        return spectrum.residual_ss + np.einsum("pk,pk->p", errors, errors)


@dataclass(frozen=True, eq=False)
class SpectralSolver(OnSpectrum):
    @property
    def sizes(self) -> tuple[int, ...]:
        return (self.spectrum.width,)

    @property
    def group_eigenvalues(self) -> list[Array]:
        return [self.spectrum.eigenvalues]

    def terms(self, log_ratios: Array) -> tuple[Array, Array]:
        misfit, complexity = self.spectrum.terms(log_ratios[:, 0])
        return misfit[0], complexity[0]

    def determined(self, log_ratios: Array) -> Determined:
        spectrum = self.spectrum
        odds = spectrum.odds(log_ratios[:, 0])
        unfitted = 1 / (1 + odds)
        fitted = odds * unfitted
        return Determined(
            parameters=fitted.sum(axis=1, keepdims=True),
            weight_ss=(fitted**2 @ (spectrum.signal / spectrum.eigenvalues))[:, None],
            left_over=spectrum.count - spectrum.rank + unfitted.sum(axis=1),
            error_ss=spectrum.residual_ss + unfitted**2 @ spectrum.signal,
        )

    def weights_given(self, variances: Variances) -> "SpectralGaussians":
        return SpectralGaussians(self.spectrum, variances)

    def overlap(self, first: int, second: int) -> float:
        return float(self.spectrum.eigenvalues @ self.spectrum.eigenvalues)

    def outside_group(self, vectors: Array, group: int) -> Array:
        return split(self.spectrum, vectors)[1]

    def covariance(self, alpha: Array, beta: float) -> "SpectralCovariance":
        return SpectralCovariance(self.spectrum, float(alpha[0]), beta)

    def leave_out(self, rows: LeftOut, log_ratios: Array) -> tuple[Array, Array]:
        assert isinstance(rows, DenseRows)
        return Downdates(self.spectrum, rows).error_and_precision(log_ratios[..., 0])

    def maxima(self, without: LeftOut | None = None) -> Maxima:
        if without is None:
            return find_maxima(self.spectrum)
        assert isinstance(without, DenseRows)
        return find_maxima_of_each(Downdates(self.spectrum, without))


def split(spectrum: Spectrum, vectors: Array) -> tuple[Array, Array]:
    """Each vector's coordinates along V, and its squared length outside V."""
    directions = spectrum.directions
    used = vectors.any(axis=0)  # few, when the vectors pick single weights
    coordinates = vectors @ directions if used.all() else vectors[:, used] @ directions[used]
    if spectrum.rank == spectrum.width:
        return coordinates, np.zeros(len(vectors))
    whole = np.einsum("rm,rm->r", vectors, vectors)
    outside = whole - np.einsum("rk,rk->r", coordinates, coordinates)
    if (cancelled := outside < 1e-3 * whole).any():
        rows = vectors[cancelled]
        rest = rows - coordinates[cancelled] @ directions.T
        # Each column has its own rounding error: a huge one must not hide what is real in the others.
        rest[np.abs(rest) < 1e-12 * (np.abs(rows) + _projected_in_size(np.abs(rows), directions))] = 0.0
        outside[cancelled] = (rest**2).sum(axis=1)
    return coordinates, outside


def _projected_in_size(sizes: Array, directions: Array) -> Array:
    """sizes · |V| |V|ᵀ, without a copy of V."""
    blocks = list(row_blocks(len(directions), directions.shape[1], least=256))
    along = sum(sizes[:, block] @ np.abs(directions[block]) for block in blocks)
    return np.hstack([along @ np.abs(directions[block]).T for block in blocks])


def draw_outside(spectrum: Spectrum, prior_variance: Array, rng: np.random.Generator) -> Array | float:
    """The part of w in the directions that the data never saw, where it keeps its prior."""
    if spectrum.rank == spectrum.width:
        return 0.0
    free = rng.standard_normal((*prior_variance.shape, spectrum.width))
    return np.sqrt(prior_variance)[..., None] * spectrum.outside(free)


@dataclass(frozen=True, eq=False)
class SpectralGaussians:
    spectrum: Spectrum
    variances: Variances

    @cached_property
    def _gains(self) -> Gains:
        """Vᵀw has the mean gain · s z, and the variance gain/β."""
        return Gains.of(self.spectrum.eigenvalues, self.variances)

    @cached_property
    def _pull(self) -> Array:
        return self.spectrum.singular * self.spectrum.projection

    @cached_property
    def mean(self) -> Array:
        return self.spectrum.directions @ (self._gains.averaged(self.variances.weight) * self._pull)

    def moments(self, vectors: Array, flat: Array) -> tuple[Array, Array]:
        return self.moments_along(*split(self.spectrum, self.spectrum.flat.projected(vectors, flat)))

    def moments_along(self, coordinates: Array, outside: Array) -> tuple[Array, Array]:
        """Of vectors that are already `split`."""
        variance = self._gains.summed(coordinates**2)
        variance *= self.variances.noise
        if outside.any():
            variance += outside[:, None] * self.variances.prior[:, 0]
        return self._gains.summed(coordinates * self._pull), variance

    def means(self, vectors: Array, flat: Array) -> Array:
        vectors = self.spectrum.flat.projected(vectors, flat)
        return self._gains.summed(vectors @ self.spectrum.directions * self._pull)

    def draw(self, rng: np.random.Generator, repeats: int = 1) -> Array:
        seen, prior = self.draw_along(rng, repeats), np.repeat(self.variances.prior[:, 0], repeats)
        return seen @ self.spectrum.directions.T + draw_outside(self.spectrum, prior, rng)

    def draw_along(self, rng: np.random.Generator, repeats: int) -> Array:
        """Of Vᵀw."""
        gain, noise = (np.repeat(values, repeats, axis=0) for values in (self._gains.whole(), self.variances.noise))
        return gain * self._pull + np.sqrt(gain * noise[:, None]) * rng.standard_normal(gain.shape)


@dataclass(frozen=True, eq=False)
class SpectralCovariance:
    """With the symmetric root."""

    spectrum: Spectrum
    alpha: float
    beta: float

    def _power(self, vector: Array, power: float) -> Array:
        spectrum = self.spectrum
        precisions = self.alpha + self.beta * spectrum.eigenvalues
        result = spectrum.directions @ (vector @ spectrum.directions * precisions**-power)
        if spectrum.rank < spectrum.width:
            result += spectrum.outside(vector) * self.alpha**-power
        return result

    def times(self, vector: Array) -> Array:
        return self._power(vector, 1.0)

    def root_times(self, vector: Array) -> Array:
        return self._power(vector, 0.5)

    def root_transposed_times(self, vector: Array) -> Array:
        return self._power(vector, 0.5)

    def whiten(self, vector: Array) -> Array:
        return self._power(vector, -0.5)
