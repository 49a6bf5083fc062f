"""The rows, read once and reduced to the singular values of Φ.

Rows are scaled by √ω, and the p flat columns X are projected out of Φ and t, which leaves n = N − p observations.
Then Φ = U diag(s) Vᵀ, z = Uᵀt and r = t − Uz hold all that the evidence depends on:

    ln p(t | α, β) = ½ [n ln(β/2π) − D(λ) − βQ(λ)]        λ = α/β

The misfit Q and the complexity D come from a solver. With one group, and d = λ/(λ + s²), they are sums:

    Q = |r|² + Σ d z²        D = −Σ ln d + ln|XᵀX| − Σ ln ω
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from bayescompare.basics.arrays import Array, Indices

LOG_2PI = math.log(2 * math.pi)


class Curves(Protocol):
    """Q and D along one group's ln λ, for one dataset or for several that differ by a row.

    Given a vector of ln λ, results have a line for each dataset. Given a column, each dataset has its own λ.
    """

    @property
    def count(self) -> int: ...

    @property
    def span(self) -> tuple[float, float]:
        """Bounds on ln s². Beyond them the evidence has at most one maximum on each side."""

    def terms(self, log_ratio: Array) -> tuple[Array, Array]:
        """Q and D."""


class SmoothCurves(Curves, Protocol):
    @property
    def known_noise(self) -> bool: ...

    @property
    def noise_can_vanish(self) -> bool: ...

    def slopes(self, log_ratio: Array | float) -> tuple[Array, Array, Array]:
        """Q, and the derivatives of Q and of D in ln λ."""

    def take(self, datasets: Indices) -> Self: ...


@dataclass(frozen=True, eq=False)
class FlatFit:
    """Least squares on the flat columns. Given w and β, b is Normal(target − basis·w, root·rootᵀ/β)."""

    basis: Array
    """The coefficients of Φ's columns, as p × M. For an intercept alone, their means."""
    target: Array
    root: Array
    """A square root of (XᵀX)⁻¹."""
    log_volume: float
    """ln|XᵀX| − Σ ln ω, the constant part of D."""

    @property
    def width(self) -> int:
        return len(self.target)

    def projected(self, vectors: Array, flat: Array) -> Array:
        """What multiplies w in vector·w + flat·b, once b is written in terms of w."""
        return vectors - flat @ self.basis

    def removed_ss(self, coefficients: Array) -> Array:
        """The sum of squares that the projection took from the columns with these coefficients."""
        if self.width == 0:
            return np.zeros(coefficients.shape[1:])
        if self.width == 1:
            return (coefficients[0] / self.root[0, 0]) ** 2
        return (np.linalg.solve(self.root, coefficients) ** 2).sum(axis=0)


@dataclass(frozen=True, eq=False)
class Spectrum:
    singular: Array
    """s, largest first, without the zeros."""
    directions: Array
    """V, with a column for each s."""
    projection: Array
    """z."""
    residual_ss: float
    """|r|²."""
    rows: int
    flat: FlatFit
    known_noise: bool = False
    """Whether β is 1."""

    @property
    def count(self) -> int:
        """n."""
        return self.rows - self.flat.width

    @property
    def rank(self) -> int:
        return len(self.singular)

    @property
    def width(self) -> int:
        return len(self.directions)

    @property
    def interpolates(self) -> bool:
        """Whether Φ can fit any target, as it can when it is wide."""
        return self.rank >= self.count

    @property
    def noise_can_vanish(self) -> bool:
        """Whether the evidence has a finite limit at β = ∞."""
        return self.interpolates and not self.known_noise

    @cached_property
    def eigenvalues(self) -> Array:
        return self.singular**2

    @cached_property
    def signal(self) -> Array:
        return self.projection**2

    @cached_property
    def _minus_ones(self) -> Array:
        """A product with these is several times as fast as a sum along a short axis."""
        return np.full(self.rank, -1.0)

    @cached_property
    def target_ss(self) -> float:
        return self.residual_ss + float(self.signal.sum())

    @cached_property
    def column_ss(self) -> Array:
        return np.einsum("wk,wk,k->w", self.directions, self.directions, self.eigenvalues)  # without a copy of V

    @cached_property
    def rounding(self) -> float:
        """A bound on the error of U when it is rebuilt as ΦV/s."""
        growth = np.sqrt(self.column_ss) @ np.abs(self.directions) / self.singular
        return float(np.finfo(float).eps * growth.max(initial=1))

    @property
    def span(self) -> tuple[float, float]:
        return (math.log(self.eigenvalues[-1]), math.log(self.eigenvalues[0])) if self.rank else (0.0, 0.0)

    def odds(self, log_ratio: Array | float) -> Array:
        """s²/λ along a new last axis. Both d and 1 − d follow from it without cancellation."""
        if isinstance(log_ratio, float):
            return np.exp(-log_ratio) * self.eigenvalues
        return np.exp(-log_ratio)[..., None] * self.eigenvalues

    def terms(self, log_ratio: Array) -> tuple[Array, Array]:
        odds = self.odds(np.array(log_ratio, ndmin=2))
        return self.residual_ss + (1 / (1 + odds)) @ self.signal, np.log1p(odds).sum(-1) + self.flat.log_volume

    def slopes(self, log_ratio: Array | float) -> tuple[Array, Array, Array]:
        """Q, and the derivatives of Q and of D in ln λ, each in the shape of `log_ratio`."""
        odds = self.odds(log_ratio)
        unfitted = np.reciprocal(odds + 1.0)
        fitted = odds * unfitted
        misfit = self.residual_ss + unfitted.dot(self.signal)
        return misfit, (unfitted * fitted).dot(self.signal), fitted.dot(self._minus_ones)

    def take(self, datasets: Indices) -> Self:
        return self

    def outside(self, vectors: Array) -> Array:
        """The part of each vector in the directions that the data never saw."""
        if self.rank == self.width:
            return np.zeros_like(vectors)
        # A second pass removes the first one's rounding, which a huge column would magnify.
        for _ in range(2 if self.column_ss.max() > 1e12 * self.column_ss.min() else 1):
            vectors = vectors - vectors @ self.directions @ self.directions.T
        return vectors


def log_evidence(count: int, misfit: Array, complexity: Array, log_beta: Array | float) -> Array:
    """ln p(t | α, β) from n, Q, D and ln β."""
    return count / 2 * log_beta - (count * LOG_2PI + complexity) / 2 - np.exp(log_beta) * (misfit / 2)


def profile(count: int, misfit: Array, complexity: Array, known_noise: bool) -> tuple[Array, Array]:
    """The best ln β at each λ, which is ln(n/Q) unless β is known, and the log evidence there."""
    log_beta = np.zeros_like(misfit) if known_noise else np.log(count / misfit)
    return log_beta, log_evidence(count, misfit, complexity, log_beta)
