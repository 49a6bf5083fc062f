"""The exact posterior of the precisions, from its values at the quadrature nodes."""

import math
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from bayescompare.algebra.lattice import Integrand, Lattice, integrate_lattice, log_ratio_at
from bayescompare.algebra.quadrature import Nodes
from bayescompare.algebra.ridge import log_posterior
from bayescompare.algebra.solver import Variances
from bayescompare.basics.arrays import Array, Indices
from bayescompare.posterior.mixture import normal_cdf
from bayescompare.posterior.posteriors import COSTLY_POINT, MOST_COSTLY_POINTS
from bayescompare.posterior.precisions import DRAWS, Density, Points, Quantity, normal_scores

NORMAL_SCORES = np.linspace(-4.5, 4.5, 181)
"""At which the conditional quantiles of ln β are tabulated."""
NEGLIGIBLE_MASS = 1e-9
MOST_POINTS = 2500
"""Of a lattice's joint nodes, for the quantiles of weights and predictions."""
METROPOLIS_STEPS = 2
MOST_AT_FIRST_NODE = 0.04


def _refine(axis: Array, density: Array, factor: int) -> tuple[Array, Array, Array]:
    """A finer axis, density and distribution function. Fourier interpolation suits a density with vanishing ends."""
    size = factor * len(axis)
    fine = np.maximum(np.fft.irfft(np.fft.rfft(density), size), 1e-300)
    fine /= fine.sum(axis=-1, keepdims=True)
    step = (axis[1] - axis[0]) / factor
    return axis[0] + step * np.arange(size), fine / step, fine.cumsum(axis=-1) - fine / 2


@cache
def _even_sample() -> tuple[Array, Array]:
    """A Fibonacci lattice, as probabilities and normal scores: even enough for quantiles good to about 1e-3 sd."""
    size, multiplier = 28657, 17711
    probabilities = (np.arange(size) + 0.5) / size
    return probabilities, normal_scores(probabilities)[np.arange(size) * multiplier % size]


@dataclass(frozen=True, eq=False)
class Grid:
    """The joint posterior of one group's λ and β. The nodes' axis is ln λ, or with a `scale` a lattice's −u."""

    nodes: Nodes
    scale: float | None = None

    @cached_property
    def _curve(self) -> tuple[Array, Array, Array]:
        """The axis, with its density and distribution function."""
        axis, density, cumulative = _refine(self.nodes.log_ratio, self.nodes.mass[0].sum(axis=1), 24)
        if self.scale is None or axis[-1] < 0:
            return axis, density, cumulative
        half = axis < 1e-9  # the rest is the mirror image
        return axis[half], 2 * density[half], cumulative[half] / cumulative[half][-1]

    def _log_ratio(self, position: Array) -> Array:
        return position if self.scale is None else log_ratio_at(position, self.scale)

    def ratio_percentile(self, log_ratio: float, group: int = 0) -> float:
        axis, _, cumulative = self._curve
        with np.errstate(over="ignore"):
            position = log_ratio if self.scale is None else -np.arcsinh(np.exp(-log_ratio / 2) / self.scale)
        return 100 * float(np.interp(position, axis, cumulative, left=0, right=1))

    def ratio_density(self, group: int = 0) -> Density:
        axis, density, _ = self._curve
        if self.scale is None:
            return Density(axis[np.abs(axis) < 700], density[np.abs(axis) < 700])
        low, high = self.log_quantiles("ratio", np.array([1e-4, 1 - 1e-4])).tolist()
        log_ratio = np.linspace(low, high, 801)
        position = np.arcsinh(np.exp(-log_ratio / 2) / self.scale)
        return Density(log_ratio, np.interp(-position, axis, density) * np.tanh(position) / 2)

    @cached_property
    def variances(self) -> Variances:
        """Every other ln λ: expectations need half the resolution that quantiles do."""
        mass, log_beta = self.nodes.mass[0, ::2], self.nodes.log_beta[0, ::2]
        log_alpha = log_beta + self._log_ratio(self.nodes.log_ratio)[::2, None]
        kept = mass > NEGLIGIBLE_MASS
        return Variances(np.exp(-log_alpha[kept, None]), np.exp(-log_beta[kept]), mass[kept] / mass[kept].sum())

    def log_quantiles(self, quantity: Quantity, probabilities: Array, group: int = 0) -> Array:
        if len(self.nodes.offsets) == 1 and quantity == "beta":  # β is known
            return np.zeros(len(probabilities))
        if len(self.nodes.offsets) == 1 or quantity == "ratio":
            return self._log_ratio(self._position(probabilities))
        return self._even_points.log_quantiles(quantity, probabilities)

    def draw(self, rng: np.random.Generator) -> Points:
        return self._invert(rng.uniform(size=DRAWS), rng.normal(size=DRAWS))

    def _position(self, probabilities: Array) -> Array:
        axis, _, cumulative = self._curve
        return np.interp(probabilities, cumulative, axis)

    @cached_property
    def _even_points(self) -> Points:
        return self._invert(*_even_sample())

    @cached_property
    def _conditional_quantiles(self) -> Array:
        """Of ln β, as the axis × NORMAL_SCORES."""
        nodes = self.nodes
        axis, _, cumulative = _refine(nodes.offsets, nodes.mass[0], 16)
        offsets = np.array([np.interp(normal_cdf(NORMAL_SCORES), line, axis) for line in cumulative])
        return nodes.centre[0, :, None] + nodes.spread[0, :, None] * offsets

    def _invert(self, probabilities: Array, scores: Array) -> Points:
        """ln λ at those probabilities, and ln β given it at those normal scores."""
        axis, table, position = self.nodes.log_ratio, self._conditional_quantiles, self._position(probabilities)
        column, across = _cell(scores, NORMAL_SCORES, 0, len(NORMAL_SCORES) - 2)
        row, along = _cell(position, axis, 1, len(axis) - 2)
        before, at, after = (
            table[row + shift, column] * (1 - across) + table[row + shift, column + 1] * across for shift in (-1, 0, 1)
        )
        log_beta = at + along * (after - before) / 2 + along**2 * (after - 2 * at + before) / 2
        return Points((self._log_ratio(position) + log_beta)[..., None], log_beta)


def _cell(values: Array, axis: Array, first: int, last: int) -> tuple[Indices, Array]:
    position = (values - axis[0]) / (axis[1] - axis[0])
    index = np.clip(position.astype(np.intp), first, last)
    return index, position - index


@dataclass(frozen=True, eq=False)
class Grids:
    """The posterior on a lattice, with a `Grid` for each group."""

    lattice: Lattice
    integrand: Integrand

    @cached_property
    def _marginals(self) -> list[Grid]:
        return [self._marginal(group) for group in range(len(self.lattice.axes.step))]

    def _marginal(self, group: int) -> Grid:
        lattice = self.lattice
        index = lattice.index[lattice.node, group]
        row, column = index.max() - index, lattice.beta_index - lattice.beta_index.min()
        shape = row.max() + 1, column.max() + 1
        mass = np.bincount(row * shape[1] + column, lattice.mass, shape[0] * shape[1]).reshape(shape)
        if index.min() == 0:
            mass = np.vstack([mass, mass[::-1]]) / 2
        axis = (np.arange(len(mass)) - index.max() - 0.5) * lattice.axes.step[group]
        offsets = (lattice.beta_index.min() + np.arange(shape[1], dtype=np.float64)) * lattice.beta_step
        ones = np.ones((1, len(axis)))
        nodes = Nodes(axis, 0 * ones, ones, offsets, mass[None], np.array([lattice.log_evidence]))
        return Grid(nodes, float(lattice.axes.scale[group]))

    def log_quantiles(self, quantity: Quantity, probabilities: Array, group: int = 0) -> Array:
        return self._marginals[group].log_quantiles(quantity, probabilities)

    def ratio_percentile(self, log_ratio: float, group: int = 0) -> float:
        return self._marginals[group].ratio_percentile(log_ratio)

    def ratio_density(self, group: int = 0) -> Density:
        return self._marginals[group].ratio_density()

    @cached_property
    def variances(self) -> Variances:
        """Few enough points for quantiles to be quick."""
        lattice = self._closer_to_zero()
        node, log_beta, weight = lattice.node, lattice.log_beta, lattice.mass
        most = MOST_POINTS if self.integrand.solver.cost < COSTLY_POINT else MOST_COSTLY_POINTS
        if len(weight) > most and lattice.beta_step:
            node, log_beta, weight = _three_points_each(node, log_beta, weight)
        if len(weight) > most:
            weight = _resampled(weight, most)
        kept = weight > 0
        noise = np.exp(-log_beta[kept])
        return Variances(np.exp(-lattice.log_ratios[node[kept]]) * noise[:, None], noise, weight[kept] / weight.sum())

    def _closer_to_zero(self) -> Lattice:
        """An sd near zero piles the weights up round zero. Unlike a moment, a quantile feels the pile's shape."""
        lattice = self.lattice
        at_first_node = np.bincount(lattice.node, lattice.mass) @ (lattice.index == 0)
        if (at_first_node < 2 * MOST_AT_FIRST_NODE).all():
            return lattice
        closer = integrate_lattice(self.integrand, lattice.peaks, np.maximum(at_first_node / MOST_AT_FIRST_NODE, 1))
        holds_it_all = closer.log_evidence > lattice.log_evidence - 1e-3
        return closer if holds_it_all else lattice

    def draw(self, rng: np.random.Generator, thin: int = 1) -> Points:
        """Nodes smeared over their cells are nearly right, and steps of independence Metropolis remove the rest."""
        shape = DRAWS[0], math.ceil(DRAWS[1] / thin)
        logs, log_weight = self._propose(rng, math.prod(shape))
        for _ in range(METROPOLIS_STEPS):
            proposed, proposed_log_weight = self._propose(rng, len(logs))
            accepted = np.log(rng.uniform(size=len(logs))) < proposed_log_weight - log_weight
            logs[accepted], log_weight[accepted] = proposed[accepted], proposed_log_weight[accepted]
        return Points(logs[:, :-1].reshape(*shape, -1), logs[:, -1].reshape(shape))

    def _propose(self, rng: np.random.Generator, count: int) -> tuple[Array, Array]:
        """Each ln α beside ln β, and the log of the posterior's density over the proposal's."""
        lattice, integrand = self.lattice, self.integrand
        chosen = rng.choice(len(lattice.mass), count, p=lattice.mass)
        node = lattice.node[chosen]
        index = lattice.index[node] + rng.uniform(-0.5, 0.5, (len(node), lattice.index.shape[1]))
        log_ratios = lattice.axes.log_ratios(index)
        misfit, complexity = integrand.terms(log_ratios)
        log_beta = lattice.log_beta[chosen]
        if lattice.beta_step:  # β follows 1/Q across the cell
            log_beta = log_beta + lattice.beta_step * rng.uniform(-0.5, 0.5, len(node))
            log_beta += np.log(lattice.misfit[node] / misfit)
        density = log_posterior(integrand.count, misfit, complexity, integrand.priors, log_ratios, log_beta)
        log_weight = density + lattice.axes.log_cell(index) - np.log(lattice.mass[chosen])
        return np.column_stack([log_ratios + log_beta[:, None], log_beta]), log_weight


def _three_points_each(node: Indices, values: Array, mass: Array) -> tuple[Indices, Array, Array]:
    """For each node, three values with the first four moments of its own (Hong 1998)."""
    total = np.bincount(node, mass)
    mean = np.bincount(node, mass * values) / total
    second, third, fourth = (np.bincount(node, mass * (values - mean[node]) ** power) / total for power in (2, 3, 4))
    skew = third / second
    half_gap = np.sqrt(fourth / second - 0.75 * skew**2)
    below, above = skew / 2 - half_gap, skew / 2 + half_gap
    shares = [-second / (2 * half_gap * below), 1 + second / (below * above), second / (2 * half_gap * above)]
    points = np.concatenate([mean + below, mean, mean + above])
    return np.tile(np.arange(len(total)), 3), points, (np.maximum(shares, 0) * total).ravel()


def _resampled(weight: Array, most: int) -> Array:
    """The heavy points as they are, and a systematic sample of the light ones (Fearnhead and Clifford 2003)."""
    least = 1 / most
    for _ in range(20):
        least *= np.minimum(weight / least, 1).sum() / most
    marks = np.floor(np.cumsum(np.minimum(weight / least, 1)) + 0.5)
    return np.where(np.diff(marks, prepend=0) > 0, np.maximum(weight, least), 0.0)
