"""What it takes to leave rows out one at a time, without a new decomposition.

Let u be a row of U, and K = I + Σ Φ_g Φ_gᵀ/λ_g in U's coordinates. Without that row the evidence has n − 1, Q − e²/g
and D + ln g, where

    g = (1 − leverage) + uᵀK⁻¹u        e = r + uᵀK⁻¹z

and given α and β the row's predictive is Normal(t − e/g, 1/(βg)), in the units of the rows scaled by √ω.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayescompare.algebra.spectrum import Spectrum
from bayescompare.basics.arrays import Array, Indices


@dataclass(frozen=True, eq=False)
class LeftOut:
    left: Array
    """These rows of U."""
    residual: Array
    """Of least squares."""
    slack: Array
    """1 − leverage."""
    flat_slack: Array
    """1 − the leverage of the flat columns alone."""
    basis: Array
    """These rows of Φ, scaled and with the flat columns projected out."""
    target: Array
    """Likewise of t."""

    @classmethod
    def of(
        cls,
        spectrum: Spectrum,
        flat: Array,
        basis: Array,
        target: Array,
        weights: Array | None,
        left: Array | None = None,
    ) -> Self:
        """`left` is those rows of U, if they are known."""
        basis, target = basis - flat @ spectrum.flat.basis, target - flat @ spectrum.flat.target
        flat = flat @ spectrum.flat.root
        if weights is not None:
            root = np.sqrt(weights)
            flat, basis, target = flat * root[:, None], basis * root[:, None], target * root
        if left is None:
            left = basis @ spectrum.directions / spectrum.singular
        flat_slack = 1 - np.einsum("rp,rp->r", flat, flat)
        if spectrum.interpolates:
            return cls(left, np.zeros(len(left)), np.zeros(len(left)), flat_slack, basis, target)
        slack = flat_slack - np.einsum("rk,rk->r", left, left)
        residual = target - left @ spectrum.projection
        alone = slack < 1e-13  # a row with a direction to itself, such as the only one of its level
        return cls(left, np.where(alone, 0.0, residual), np.where(alone, 0.0, slack), flat_slack, basis, target)

    def __len__(self) -> int:
        return len(self.left)

    def take(self, rows: Indices | slice) -> Self:
        return type(self)(**{name: values[rows] for name, values in vars(self).items()})
