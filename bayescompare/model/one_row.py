"""The evidence with one row removed or added, for many rows at once and without a new decomposition."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bayescompare.arrays import Array, Indices, Mask
from bayescompare.model.model import Model
from bayescompare.model.priors import Priors
from bayescompare.model.spectrum import Spectrum

SMALLEST_REMAINDER = 1e-6
"""A downdate that leaves less than this share of a sum has lost too many digits."""


def _contract(per_row: Array, per_ratio: Array) -> Array:
    """Σ over directions, for a grid of λ that all rows share or for one λ a row."""
    return per_row @ per_ratio.T if per_ratio.ndim == 2 else np.einsum("rk,rgk->rg", per_row, per_ratio)


@dataclass(frozen=True, eq=False)
class Downdates:
    """Without row i the evidence has n − 1, Q − e²/g and D + ln g, where

        g = (1 − leverage) + Σ U² d        e = r + Σ U d z

    and given α and β that row's predictive is Normal(t − e/g, 1/(βg)).
    """

    spectrum: Spectrum
    left: Array
    """These rows of U."""
    residual: Array
    slack: Array
    """1 − leverage."""

    @classmethod
    def of(cls, spectrum: Spectrum, basis: Array, target: Array) -> Self:
        left = (basis - spectrum.column_means) @ spectrum.directions / spectrum.singular
        if spectrum.interpolates:
            return cls(spectrum, left, np.zeros(len(left)), np.zeros(len(left)))
        slack = 1 - spectrum.intercept_variance - np.einsum("rk,rk->r", left, left)
        residual = target - spectrum.target_mean - left @ spectrum.projection
        alone = slack < 1e-13  # a row with a direction to itself, such as the only one of its level
        return cls(spectrum, left, np.where(alone, 0.0, residual), np.where(alone, 0.0, slack))

    @property
    def count(self) -> int:
        return self.spectrum.count - 1

    @property
    def interpolates(self) -> bool:
        return self.spectrum.interpolates

    @property
    def span(self) -> tuple[float, float]:
        low, high = self.spectrum.span
        return low + (0.0 if self.interpolates else math.log(self.slack.min())), high

    def take(self, datasets: Indices) -> Self:
        return replace(self, left=self.left[datasets], residual=self.residual[datasets], slack=self.slack[datasets])

    def error_and_precision(self, log_ratio: Array) -> tuple[Array, Array]:
        """e and g."""
        unfitted = 1 / (1 + self.spectrum.odds(log_ratio))
        error = self.residual[:, None] + _contract(self.left, unfitted * self.spectrum.projection)
        return error, self.slack[:, None] + _contract(self.left**2, unfitted)

    def terms(self, log_ratio: Array) -> tuple[Array, Array]:
        misfit, complexity = self.spectrum.terms(log_ratio)
        error, precision = self.error_and_precision(log_ratio)
        return misfit - error**2 / precision, complexity + np.log(precision)

    def slopes(self, log_ratio: Array) -> tuple[Array, Array, Array]:
        misfit, misfit_slope, complexity_slope = self.spectrum.slopes(log_ratio)
        error, precision = self.error_and_precision(log_ratio)
        odds = self.spectrum.odds(log_ratio)
        change = odds / (1 + odds) / (1 + odds)
        error_slope = _contract(self.left, change * self.spectrum.projection)
        precision_slope = _contract(self.left**2, change)
        miss = error / precision
        return (
            misfit - error * miss,
            misfit_slope - miss * (2 * error_slope - miss * precision_slope),
            complexity_slope + precision_slope / precision,
        )

    def _sums_of_squares(self) -> tuple[Array, Array]:
        """|t|² and |Φ|² of the other rows, centred on their own means."""
        spectrum, share = self.spectrum, 1 - self.spectrum.intercept_variance
        target = self.residual + self.left @ spectrum.projection
        return spectrum.target_ss - target**2 / share, spectrum.basis_ss - self.left**2 @ spectrum.eigenvalues / share

    def priors(self, model: Model) -> Priors:
        target_ss, basis_ss = self._sums_of_squares()
        return model.priors(target_ss[:, None], basis_ss[:, None] if self.spectrum.rank else 1.0, self.count)

    @np.errstate(divide="ignore", invalid="ignore")
    def accurate(self) -> Mask:
        """False for rows that dominate the data, such as a gross outlier. Those need a real refit."""
        spectrum = self.spectrum
        grid = np.arange(spectrum.span[0] - 9, spectrum.span[1] + 12, 3.0)
        remainders = [(self.terms(grid)[0] / spectrum.terms(grid)[0]).min(axis=1)]
        if spectrum.rank:
            remainders.append(self._sums_of_squares()[1] / spectrum.basis_ss)
        if not self.interpolates:
            remainders.append(self.slack - self.residual**2 / spectrum.residual_ss)
        return np.min(remainders, axis=0) > np.clip(1e5 * spectrum.rounding, SMALLEST_REMAINDER, 0.1)


@dataclass(frozen=True, eq=False)
class Updates:
    """With a new row the evidence has n + 1, Q + e²/h and D + ln h, where its predictive is Normal(t − e, h/β)."""

    spectrum: Spectrum
    coordinates: Array
    """Of the centred basis rows, along V."""
    outside: Array
    """Their squared length in the directions that the data never saw."""
    target: Array

    @property
    def count(self) -> int:
        return self.spectrum.count + 1

    @property
    def span(self) -> tuple[float, float]:
        low, high = self.spectrum.span
        lengths = (self.coordinates**2).sum(axis=1) + self.outside
        shortest_new = np.log(self.outside[self.outside > 0]).min(initial=low)
        return float(shortest_new), math.log(math.exp(high) + lengths.max())

    def terms(self, log_ratio: Array) -> tuple[Array, Array]:
        spectrum, ratio = self.spectrum, np.exp(log_ratio)
        misfit, complexity = spectrum.terms(log_ratio)
        inverse = 1 / (ratio[:, None] + spectrum.eigenvalues)
        mean = spectrum.target_mean + self.coordinates @ spectrum.coordinates(ratio).T
        variance = 1 + spectrum.intercept_variance + self.coordinates**2 @ inverse.T + self.outside[:, None] / ratio
        return misfit + (self.target[:, None] - mean) ** 2 / variance, complexity + np.log(variance)
