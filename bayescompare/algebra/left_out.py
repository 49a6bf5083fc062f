"""What it takes to leave rows out one at a time, without a new decomposition.

Let u be a row of U, and K = I + Σ Φ_g Φ_gᵀ/λ_g in U's coordinates. Without that row the evidence has n − 1, Q − e²/g
and D + ln g, where

    g = (1 − leverage) + uᵀK⁻¹u        e = r + uᵀK⁻¹z

and given α and β the row's predictive is Normal(t − e/g, 1/(βg)), in the units of the rows scaled by √ω.
"""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from bayescompare.algebra.spectrum import Spectrum
from bayescompare.basics.arrays import Array, Indices, group_sums
from bayescompare.data.inputs import Inputs
from bayescompare.model.design import Design


class LeftOut(Protocol):
    """Some rows, in the form that their solver needs. All are scaled by √ω, with the flat columns projected out."""

    @property
    def target(self) -> Array: ...

    @property
    def group_ss(self) -> Array:
        """Rows × groups: the squared length of the row of Φ_g."""

    @property
    def flat_slack(self) -> Array:
        """1 − the leverage of the flat columns alone."""

    @property
    def least_squares_drop(self) -> Array:
        """How far least squares' |r|² falls without the row."""

    def __len__(self) -> int: ...

    def take(self, rows: Indices | slice) -> Self: ...


@dataclass(frozen=True, eq=False)
class DenseRows:
    left: Array
    """These rows of U."""
    residual: Array
    """Of least squares."""
    slack: Array
    """1 − leverage."""
    flat_slack: Array
    group_ss: Array
    target: Array

    @classmethod
    def of(cls, spectrum: Spectrum, design: Design, inputs: Inputs, target: Array, left: Array | None) -> Self:
        """`left` is those rows of U, if they are known."""
        flat, basis, weights = design.flat_matrix(inputs), design.matrix(inputs), inputs.weights
        basis, target = basis - flat @ spectrum.flat.basis, target - flat @ spectrum.flat.target
        flat = flat @ spectrum.flat.root
        if weights is not None:
            root = np.sqrt(weights)
            flat, basis, target = flat * root[:, None], basis * root[:, None], target * root
        if left is None:
            left = basis @ spectrum.directions / spectrum.singular
        return cls.along(
            spectrum, left, 1 - np.einsum("rp,rp->r", flat, flat), group_sums(basis**2, design.sizes), target
        )

    @classmethod
    def along(cls, spectrum: Spectrum, left: Array, flat_slack: Array, group_ss: Array, target: Array) -> Self:
        if spectrum.interpolates:
            return cls(left, np.zeros(len(left)), np.zeros(len(left)), flat_slack, group_ss, target)
        slack = flat_slack - np.einsum("rk,rk->r", left, left)
        residual = target - left @ spectrum.projection
        alone = slack < 1e-13  # a row with a direction to itself, such as the only one of its level
        return cls(left, np.where(alone, 0.0, residual), np.where(alone, 0.0, slack), flat_slack, group_ss, target)

    @property
    def least_squares_drop(self) -> Array:
        return self.residual**2 / np.where(self.slack > 1e-6, self.slack, np.inf)

    def __len__(self) -> int:
        return len(self.left)

    def take(self, rows: Indices | slice) -> Self:
        return type(self)(**{name: values[rows] for name, values in vars(self).items()})
