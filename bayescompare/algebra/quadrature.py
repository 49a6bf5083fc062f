"""Integrals of one group's posterior over (ln λ, ln β), for one dataset or several at once.

Given λ, the posterior is log-concave in ln β, so Newton's method finds where to put the nodes. In ln λ it can have
several modes, long tails or a narrow peak, so that range is scanned and refined. The trapezoid rule converges
geometrically on both axes. The idea follows Greengard, Gelman and Vehtari, arXiv 2011.04829.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayescompare.algebra.ridge import Ridge, find_ridge, log_posterior, require_computable
from bayescompare.algebra.solver import Solver
from bayescompare.algebra.spectral import SpectralSolver
from bayescompare.algebra.spectrum import Curves
from bayescompare.basics.arrays import Array
from bayescompare.model.priors import Priors


class Accuracy(NamedTuple):
    depth: float
    """Nodes this many nats below the peak are negligible."""
    step: float
    """The largest step in ln λ."""
    step_in_sds: float
    laplace_from: float
    """From this curvature in ln β upwards, Laplace's method with Stirling's term replaces that axis's nodes."""


FOR_QUANTILES = Accuracy(depth=22.0, step=0.3, step_in_sds=0.45, laplace_from=math.inf)
FOR_INTEGRALS = Accuracy(depth=14.0, step=0.5, step_in_sds=1.0, laplace_from=300.0)
SCAN_STEP = 1.2
FARTHEST = 650.0
"""Beyond this ln λ overflows."""
MOST_NODES = 300_000


class ScatteredError(FloatingPointError):
    """No one grid serves all the datasets. Each may still be integrated alone."""


@dataclass(frozen=True, eq=False)
class Nodes:
    """ln β = centre + spread × offset. `mass` is datasets × ln λ × offsets, and sums to one for each dataset."""

    log_ratio: Array
    centre: Array
    spread: Array
    offsets: Array
    mass: Array
    log_evidence: Array

    @property
    def log_beta(self) -> Array:
        return self.centre[..., None] + self.spread[..., None] * self.offsets


def on_a_line(solver: Solver) -> bool:
    """Whether this module serves the problem. `lattice` serves those with more groups, or with a known β."""
    return isinstance(solver, SpectralSolver) and not solver.sums.known_noise


def integrate(curves: Curves, priors: Priors, accuracy: Accuracy) -> Nodes:
    return _weigh(curves, priors, locate(curves, priors, accuracy), accuracy)


@np.errstate(over="ignore", under="ignore")
def extend_for_variances(curves: Curves, priors: Priors, nodes: Nodes, least_log_ratio: float) -> Nodes:
    """The nodes of one dataset, continued towards λ = 0 for as long as they bear on the weights' variances.

    Along a direction that the data hardly see, w has the variance 1/(β(λ + s²)). That can grow as fast as the posterior
    falls, so a tail of negligible mass may hold much of it. `least_log_ratio` is the smallest ln s² that matters.
    """
    axis, depth = nodes.log_ratio, FOR_QUANTILES.depth
    coarse = np.arange(max(min(curves.span[0], axis[0]) - 4 * depth, -FARTHEST), axis[0], SCAN_STEP)
    ridge = _ridge(curves, priors, np.append(coarse, axis))
    log_variance = (ridge.log_marginal - ridge.log_beta)[0] - np.logaddexp(ridge.log_ratios[:, 0], least_log_ratio)
    lowest = ridge.log_ratios[np.argmax(log_variance > log_variance.max() - depth), 0]
    if lowest >= axis[0]:
        return nodes
    step = axis[1] - axis[0]
    extended = axis[0] + step * np.arange(math.floor((lowest - axis[0]) / step), len(axis))
    return _weigh(curves, priors, _ridge(curves, priors, extended), FOR_QUANTILES)


@np.errstate(over="ignore", under="ignore")
def _weigh(curves: Curves, priors: Priors, ridge: Ridge, accuracy: Accuracy) -> Nodes:
    marginal, spread = ridge.log_marginal, np.maximum(ridge.curvature, 1) ** -0.5
    peak = marginal.max(axis=1, keepdims=True)
    flattest = float(spread[marginal > peak - accuracy.depth].max()) ** -2
    offsets: Array
    if flattest > accuracy.laplace_from:
        offsets, mass = np.zeros(1), np.exp(marginal + 1 / (12 * ridge.curvature) - peak)[None]
    else:
        # Start from the reach of a log-gamma density of that curvature, whose left tail is the long one.
        gap, reach = min(0.9, 0.5 * flattest**0.5), math.sqrt(2 * accuracy.depth)
        below, above = (math.ceil(x / gap) for x in (reach + min(0.6 * accuracy.depth / flattest**0.5, 30), reach))
        while True:
            offsets = gap * np.arange(-below, above + 1, dtype=np.float64)
            log_beta = ridge.log_beta + spread * offsets[:, None, None]
            joint = log_posterior(curves.count, ridge.misfit, ridge.complexity, priors, ridge.log_ratios, log_beta)
            joint += np.log(spread * gap) - peak
            mass = np.exp(joint, out=joint)
            open_below, open_above = mass[[0, -1]].max(axis=(1, 2)) > math.exp(-accuracy.depth)
            if not (open_below or open_above):
                break
            below = 2 * below if open_below else below
            above = 2 * above if open_above else above
    total, axis = mass.sum(axis=(0, 2)), ridge.log_ratios[:, 0]
    evidence = peak[:, 0] + np.log(total * (axis[1] - axis[0]))
    mass *= 1 / total[:, None]
    return Nodes(axis, ridge.log_beta, spread, offsets, np.moveaxis(mass, 0, -1), evidence)


@np.errstate(over="ignore", under="ignore")
def locate(curves: Curves, priors: Priors, accuracy: Accuracy) -> Ridge:
    """The ridge on an even grid of ln λ that covers and resolves every dataset's posterior."""
    ridge, step = _scan(curves, priors, accuracy.depth), SCAN_STEP
    while True:
        marginal = ridge.log_marginal
        require_computable(marginal.max(axis=1).min())
        relative = (marginal - marginal.max(axis=1, keepdims=True))[:, 1:-1]
        rises = np.diff(marginal, axis=1)
        bend = np.maximum(rises[:, :-1] - rises[:, 1:], 0)
        # A narrow peak can stand above its nearest node by a share of the second difference there.
        peaks = (rises[:, :-1] >= 0) & (rises[:, 1:] <= 0) & (relative + bend / 4 > -accuracy.depth)
        sharpest = math.sqrt(bend[peaks | (relative > -3)].max())
        if step <= accuracy.step and sharpest <= accuracy.step_in_sds:
            return ridge
        kept = np.flatnonzero((peaks | (relative > -accuracy.depth)).any(axis=0))
        low, high = ridge.log_ratios[[kept[0], kept[-1] + 2], 0]
        step = min(accuracy.step, max(step / 16, step * 0.8 * accuracy.step_in_sds / max(sharpest, 1e-9)))
        if len(marginal) * (high - low) > MOST_NODES * step:
            raise ScatteredError("The posterior of α/β is too sharp and too scattered to integrate.")
        ridge = _ridge(curves, priors, np.arange(low - step, high + 2 * step, step))


def _scan(curves: Curves, priors: Priors, depth: float) -> Ridge:
    """A coarse grid with both ends negligible and falling. Beyond the spectrum the posterior cannot rise again."""
    assert priors.beta is not None
    favoured = np.ravel(priors.alpha.mode) - np.ravel(priors.beta.mode)
    low = min(curves.span[0], favoured.min()) - depth
    high = max(curves.span[1], favoured.max()) + math.log(curves.count) + depth
    while True:
        ridge = _ridge(curves, priors, np.arange(max(low, -FARTHEST), min(high, FARTHEST), SCAN_STEP))
        marginal = ridge.log_marginal
        ends, inner = marginal[:, [0, -1]], marginal[:, [1, -2]]
        still_open = (ends > marginal.max(axis=1, keepdims=True) - depth) | (ends > inner)
        open_below, open_above = still_open.any(axis=0)
        if not (open_below or open_above):
            return ridge
        if (open_below and low < -FARTHEST) or (open_above and high > FARTHEST):
            raise FloatingPointError("The posterior of α/β reaches beyond 1e±280. Use a narrower hyperprior.")
        if open_below:
            low -= 2 * depth
        if open_above:
            high += 2 * depth


def _ridge(curves: Curves, priors: Priors, log_ratio: Array) -> Ridge:
    return find_ridge(curves.count, *curves.terms(log_ratio), priors, log_ratio[:, None])
