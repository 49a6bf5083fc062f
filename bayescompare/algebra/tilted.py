"""A hyperprior times a Gaussian likelihood: q(x) ∝ p(x) x^(k/2) exp(−x·S/2), for k values whose squares sum to S.

Only a gamma prior makes that a gamma. But every family makes it log-concave in ln x, where a plain grid integrates it.
"""

from typing import NamedTuple

import numpy as np

from bayescompare.basics.arrays import Array
from bayescompare.model.priors import Prior

REACH = 250.0
"""How far from its centre a log precision is looked for."""
ROUGH_NODES = 65
FOR_MEANS, FOR_QUANTILES = (32.0, 0.35, 65), (80.0, 0.02, 1025)
"""How many nats below its peak a density is followed, the longest step, and the fewest nodes."""


class Tilted(NamedTuple):
    """Several such densities, each on an even grid of its own. Arrays are densities × nodes."""

    log_precision: Array
    mass: Array
    log_gain: Array
    """For each, ln E[likelihood at x / likelihood at the centre] under the prior."""

    @property
    def log_mean(self) -> Array:
        """ln E[x]."""
        return np.log((self.mass * np.exp(self.log_precision)).sum(axis=1))

    def log_quantiles(self, scores: Array) -> Array:
        """At those normal scores. Each tail is summed from its own end, which keeps its digits."""
        from scipy.special import ndtri

        below = np.cumsum(self.mass, axis=1) - self.mass / 2
        above = np.cumsum(self.mass[:, ::-1], axis=1)[:, ::-1] - self.mass / 2
        own_scores = np.sign(above - below) * ndtri(np.minimum(below, above).clip(1e-300))
        return np.array([np.interp(scores, *pair) for pair in zip(own_scores, self.log_precision, strict=True)])


@np.errstate(over="ignore")
def tilt(prior: Prior, counts: Array, squares: Array, centres: Array, accuracy: tuple[float, float, int]) -> Tilted:
    """`counts` are k, `squares` are S, and `centres` are values of ln x from which to search."""
    depth, longest_step, fewest_nodes = accuracy
    pull = squares * np.exp(centres)

    def on_grid(low: Array, high: Array, nodes: int) -> tuple[Array, Array]:
        """Offsets from the centres, and the log density there, as nodes × densities."""
        offsets = low + (high - low) * (np.arange(nodes) / (nodes - 1))[:, None]
        return offsets, prior.log_density(centres + offsets) + (counts * offsets - pull * np.expm1(offsets)) / 2

    high = np.full(len(centres), REACH)
    low = -high
    for _ in range(20):  # with one peak, a grid cannot miss it by more than a step
        offsets, log_density = on_grid(low, high, ROUGH_NODES)
        kept, width = log_density >= log_density.max(axis=0) - depth, high - low
        step = width / (ROUGH_NODES - 1)
        low, high = low + (kept.argmax(axis=0) - 1) * step, high - (kept[::-1].argmax(axis=0) - 1) * step
        if (high - low > width / 8).all():
            break
    nodes = max(int((high - low).max() / longest_step), fewest_nodes)
    offsets, log_density = on_grid(low, high, nodes)
    peak = log_density.max(axis=0)
    mass = np.exp(log_density - peak)
    total = mass.sum(axis=0)
    return Tilted((centres + offsets).T, (mass / total).T, peak + np.log(total * (high - low) / (nodes - 1)))
