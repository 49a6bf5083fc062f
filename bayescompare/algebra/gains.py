"""1/(s² + λ) at many λ, for every s. The means and the variances of one group's weights are both linear in it."""

from dataclasses import dataclass

import numpy as np

from bayescompare.algebra.solver import Variances
from bayescompare.basics.arrays import Array, Indices

PANEL_LENGTH, PANEL_NODES = 3.0, 22
"""In ln λ the poles lie π from the real line, whatever s is. So these interpolate to about 13 digits."""
LEAST_SIZE = 250
"""With fewer points or fewer directions than this, interpolating saves nothing."""


@dataclass(frozen=True, eq=False)
class Gains:
    """Points × directions. If there are many of both, it is held as the product of two thin matrices."""

    at_nodes: Array
    interpolation: Array | None = None
    """Points × nodes, or None if the nodes are the points."""

    @classmethod
    def of(cls, eigenvalues: Array, variances: Variances) -> "Gains":
        prior, noise = variances.prior, variances.noise[:, None]
        size = min(len(prior), len(eigenvalues))
        if size >= LEAST_SIZE and (prior > 0).all() and (noise > 0).all():
            place = (np.log(noise) - np.log(prior)).ravel() / PANEL_LENGTH
            panels, panel_of = np.unique(np.floor(place), return_inverse=True)
            if np.abs(panels).max() < 200 and 2 * len(panels) * PANEL_NODES < size:  # and e^nodes cannot overflow
                return cls._interpolated(eigenvalues, panels, panel_of, place - panels[panel_of])
        return cls(prior / (prior * eigenvalues + noise))

    @classmethod
    def _interpolated(cls, eigenvalues: Array, panels: Array, panel_of: Indices, across: Array) -> "Gains":
        """`across` is how far each point lies across its panel, from 0 to 1."""
        from numpy.polynomial.chebyshev import chebpts1, chebvander

        nodes, degree = chebpts1(PANEL_NODES), PANEL_NODES - 1
        shares = chebvander(2 * across - 1, degree) @ np.linalg.inv(chebvander(nodes, degree))
        interpolation = np.zeros((len(across), len(panels), PANEL_NODES))
        interpolation[np.arange(len(across)), panel_of] = shares
        ratios = np.exp(PANEL_LENGTH * (panels[:, None] + (nodes + 1) / 2))
        return cls(1 / (eigenvalues + ratios.reshape(-1, 1)), interpolation.reshape(len(across), -1))

    def whole(self) -> Array:
        return self.at_nodes if self.interpolation is None else self.interpolation @ self.at_nodes

    def averaged(self, weight: Array) -> Array:
        """Over the points."""
        return (weight if self.interpolation is None else weight @ self.interpolation) @ self.at_nodes

    def summed(self, terms: Array) -> Array:
        """Σ term/(s² + λ) as rows × points, from terms as rows × directions."""
        at_nodes = terms @ self.at_nodes.T
        return at_nodes if self.interpolation is None else at_nodes @ self.interpolation.T
