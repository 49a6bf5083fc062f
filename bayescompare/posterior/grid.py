"""The exact posterior of (α, β), from its values at the quadrature nodes."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from bayescompare.arrays import Array
from bayescompare.model.quadrature import Nodes
from bayescompare.posterior.mixture import normal_cdf
from bayescompare.posterior.precisions import DRAWS, Points, Quantity, Variances, normal_scores

SCORES = np.linspace(-4.5, 4.5, 181)
"""The normal scores at which the conditional quantiles of ln β are tabulated."""
NEGLIGIBLE_MASS = 1e-9


def _refine(axis: Array, density: Array, factor: int) -> tuple[Array, Array, Array]:
    """A finer axis, density and distribution function. Fourier interpolation suits a density with vanishing ends."""
    size = factor * len(axis)
    fine = np.maximum(np.fft.irfft(np.fft.rfft(density), size), 1e-300)
    fine /= fine.sum(axis=-1, keepdims=True)
    step = (axis[1] - axis[0]) / factor
    return axis[0] + step * np.arange(size), fine / step, fine.cumsum(axis=-1) - fine / 2


@cache
def _lattice() -> tuple[Array, Array]:
    """A Fibonacci lattice, as probabilities and normal scores: even enough for quantiles good to about 1e-3 sd."""
    size, multiplier = 28657, 17711
    probabilities = (np.arange(size) + 0.5) / size
    return probabilities, normal_scores(probabilities)[np.arange(size) * multiplier % size]


@dataclass(frozen=True, eq=False)
class Grid:
    nodes: Nodes

    @cached_property
    def ratio_curve(self) -> tuple[Array, Array, Array]:
        """ln λ, with its posterior density and distribution function."""
        return _refine(self.nodes.log_ratio, self.nodes.mass[0].sum(axis=1), 24)

    def ratio_percentile(self, log_ratio: float) -> float:
        axis, _, cumulative = self.ratio_curve
        return 100 * float(np.interp(log_ratio, axis, cumulative, left=0, right=1))

    @cached_property
    def variances(self) -> Variances:
        """Every other ln λ: expectations need half the resolution that quantiles do."""
        mass, log_beta = self.nodes.mass[0, ::2], self.nodes.log_beta[0, ::2]
        log_alpha = log_beta + self.nodes.log_ratio[::2, None]
        kept = mass > NEGLIGIBLE_MASS
        return Variances(np.exp(-log_alpha[kept]), np.exp(-log_beta[kept]), mass[kept] / mass[kept].sum())

    def log_quantiles(self, quantity: Quantity, probabilities: Array) -> Array:
        if quantity == "ratio":
            axis, _, cumulative = self.ratio_curve
            return np.interp(probabilities, cumulative, axis)
        return self._even_points.log_quantiles(quantity, probabilities)

    def draw(self, rng: np.random.Generator) -> Points:
        return self._invert(rng.uniform(size=DRAWS), rng.normal(size=DRAWS))

    @cached_property
    def _even_points(self) -> Points:
        return self._invert(*_lattice())

    @cached_property
    def _conditional_quantiles(self) -> Array:
        """Of ln β, as ln λ × SCORES."""
        nodes = self.nodes
        axis, _, cumulative = _refine(nodes.offsets, nodes.mass[0], 16)
        offsets = np.array([np.interp(normal_cdf(SCORES), line, axis) for line in cumulative])
        return nodes.centre[0, :, None] + nodes.spread[0, :, None] * offsets

    def _invert(self, probabilities: Array, scores: Array) -> Points:
        """ln λ at those probabilities, and ln β given it at those normal scores."""
        axis, table = self.nodes.log_ratio, self._conditional_quantiles
        log_ratio = self.log_quantiles("ratio", probabilities)
        column, across = _cell(scores, SCORES, 0, len(SCORES) - 2)
        row, along = _cell(log_ratio, axis, 1, len(axis) - 2)
        before, at, after = (
            table[row + shift, column] * (1 - across) + table[row + shift, column + 1] * across for shift in (-1, 0, 1)
        )
        log_beta = at + along * (after - before) / 2 + along**2 * (after - 2 * at + before) / 2
        return Points(log_ratio + log_beta, log_beta)


def _cell(values: Array, axis: Array, first: int, last: int) -> tuple[np.ndarray, Array]:
    position = (values - axis[0]) / (axis[1] - axis[0])
    index = np.clip(position.astype(np.intp), first, last)
    return index, position - index
