"""One group's evidence with a row removed or added, for many rows at once."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bayescompare.algebra.left_out import DenseRows
from bayescompare.algebra.spectrum import Spectrum
from bayescompare.basics.arrays import Array, Indices


def _contract(per_row: Array, per_ratio: Array) -> Array:
    """Σ over directions, for a grid of λ that all rows share or for one λ a row."""
    return per_row @ per_ratio.T if per_ratio.ndim == 2 else np.einsum("rk,rgk->rg", per_row, per_ratio)


@dataclass(frozen=True, eq=False)
class Downdates:
    """The curves of the datasets that each lack one row. Here g = (1 − leverage) + Σ U² d and e = r + Σ U d z."""

    spectrum: Spectrum
    rows: DenseRows

    @property
    def count(self) -> int:
        return self.spectrum.count - 1

    @property
    def known_noise(self) -> bool:
        return self.spectrum.known_noise

    @property
    def noise_can_vanish(self) -> bool:
        return self.spectrum.noise_can_vanish

    @property
    def span(self) -> tuple[float, float]:
        low, high = self.spectrum.span
        return low + (0.0 if self.spectrum.interpolates else math.log(self.rows.slack.min())), high

    def take(self, datasets: Indices) -> Self:
        return replace(self, rows=self.rows.take(datasets))

    def error_and_precision(self, log_ratio: Array | float) -> tuple[Array, Array]:
        """e and g."""
        rows, unfitted = self.rows, 1 / (1 + self.spectrum.odds(log_ratio))
        error = rows.residual[:, None] + _contract(rows.left, unfitted * self.spectrum.projection)
        return error, rows.slack[:, None] + _contract(rows.left**2, unfitted)

    def terms(self, log_ratio: Array) -> tuple[Array, Array]:
        misfit, complexity = self.spectrum.terms(log_ratio)
        error, precision = self.error_and_precision(log_ratio)
        return misfit - error**2 / precision, complexity + np.log(precision)

    def slopes(self, log_ratio: Array | float) -> tuple[Array, Array, Array]:
        misfit, misfit_slope, complexity_slope = self.spectrum.slopes(log_ratio)
        error, precision = self.error_and_precision(log_ratio)
        odds = self.spectrum.odds(log_ratio)
        change = odds / (1 + odds) / (1 + odds)
        error_slope = _contract(self.rows.left, change * self.spectrum.projection)
        precision_slope = _contract(self.rows.left**2, change)
        miss = error / precision
        return (
            misfit - error * miss,
            misfit_slope - miss * (2 * error_slope - miss * precision_slope),
            complexity_slope + precision_slope / precision,
        )


@dataclass(frozen=True, eq=False)
class Updates:
    """With a new row the evidence has n + 1, Q + e²/h and D + ln h, where its predictive is Normal(t − e, h/β)."""

    spectrum: Spectrum
    coordinates: Array
    """Of the basis rows along V, with the flat columns projected out."""
    outside: Array
    """Their squared length in the directions that the data never saw."""
    noise: Array
    """The variance of the noise and the flat coefficients, in units of 1/β."""
    target: Array
    """Less the flat columns' fit."""

    @property
    def count(self) -> int:
        return self.spectrum.count + 1

    @property
    def span(self) -> tuple[float, float]:
        low, high = self.spectrum.span
        lengths = ((self.coordinates**2).sum(axis=1) + self.outside) / np.minimum(self.noise, 1)
        shortest_new = np.log(self.outside[self.outside > 0]).min(initial=low)
        return float(shortest_new), math.log(math.exp(high) + lengths.max())

    def take(self, rows: Indices | slice) -> "Updates":
        return Updates(self.spectrum, self.coordinates[rows], self.outside[rows], self.noise[rows], self.target[rows])

    def terms(self, log_ratio: Array) -> tuple[Array, Array]:
        spectrum, ratio = self.spectrum, np.exp(log_ratio)
        misfit, complexity = spectrum.terms(log_ratio)
        inverse = 1 / (ratio[:, None] + spectrum.eigenvalues)
        mean = self.coordinates @ (spectrum.singular * spectrum.projection * inverse).T
        variance = self.noise[:, None] + self.coordinates**2 @ inverse.T + self.outside[:, None] / ratio
        return misfit + (self.target[:, None] - mean) ** 2 / variance, complexity + np.log(variance)
