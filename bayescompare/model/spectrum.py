"""The evidence as a function of the ratio λ = α/β, from the singular values of Φ.

With Φ = U diag(s) Vᵀ, z = Uᵀt, r = t − Uz and d = λ/(λ + s²):

    Q(λ) = |r|² + Σ d z²        D(λ) = −Σ ln d        ln p(t | α, β) = ½ [n ln(β/2π) − D − βQ]

A free intercept centres t and Φ, leaves n = N − 1 observations, and adds ln N to D.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from bayescompare.arrays import Array, Indices

LOG_2PI = math.log(2 * math.pi)


class Curves(Protocol):
    """Q and D of one dataset, or of several that differ by a row.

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
    def interpolates(self) -> bool: ...

    def slopes(self, log_ratio: Array) -> tuple[Array, Array, Array]:
        """Q, and the derivatives of Q and of D in ln λ."""

    def take(self, datasets: Indices) -> Self: ...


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
    centred: bool
    column_means: Array
    """Zeros unless centred, as is the target's mean."""
    target_mean: float

    @property
    def count(self) -> int:
        """n."""
        return self.rows - self.centred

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

    @cached_property
    def eigenvalues(self) -> Array:
        return self.singular**2

    @cached_property
    def signal(self) -> Array:
        return self.projection**2

    @cached_property
    def target_ss(self) -> float:
        return self.residual_ss + float(self.signal.sum())

    @cached_property
    def column_ss(self) -> Array:
        return self.directions**2 @ self.eigenvalues

    @cached_property
    def rounding(self) -> float:
        """A bound on the error of U when it is rebuilt as ΦV/s."""
        growth = np.sqrt(self.column_ss) @ np.abs(self.directions) / self.singular
        return float(np.finfo(float).eps * growth.max(initial=1))

    @property
    def basis_ss(self) -> float:
        return float(self.eigenvalues.sum())

    @property
    def intercept_variance(self) -> float:
        """What a free intercept adds to a prediction's variance, in units of 1/β."""
        return self.centred / self.rows

    @property
    def log_rows(self) -> float:
        return self.centred * math.log(self.rows)

    @property
    def span(self) -> tuple[float, float]:
        return (math.log(self.eigenvalues[-1]), math.log(self.eigenvalues[0])) if self.rank else (0.0, 0.0)

    def odds(self, log_ratio: Array | float) -> Array:
        """s²/λ along a new last axis. Both d and 1 − d follow from it without cancellation."""
        return np.exp(-np.asarray(log_ratio))[..., None] * self.eigenvalues

    def terms(self, log_ratio: Array) -> tuple[Array, Array]:
        odds = self.odds(np.atleast_2d(log_ratio))
        return self.residual_ss + (1 / (1 + odds)) @ self.signal, np.log1p(odds).sum(-1) + self.log_rows

    def slopes(self, log_ratio: Array) -> tuple[Array, Array, Array]:
        odds = self.odds(np.atleast_2d(log_ratio))
        unfitted = 1 / (1 + odds)
        fitted = odds * unfitted
        return self.residual_ss + unfitted @ self.signal, (unfitted * fitted) @ self.signal, -fitted.sum(-1)

    def take(self, datasets: Indices) -> Self:
        return self

    def effective_parameters(self, ratio: Array | float) -> Array:
        """γ, the number of directions that the data determine (PRML 3.91). A free intercept is not counted."""
        return (self.eigenvalues / (self.eigenvalues + np.asarray(ratio)[..., None])).sum(axis=-1)

    def coordinates(self, ratio: Array | float) -> Array:
        """The posterior mean of Vᵀw, along a new last axis."""
        return self.singular * self.projection / (self.eigenvalues + np.asarray(ratio)[..., None])

    def outside(self, vectors: Array) -> Array:
        """The part of each vector in the directions that the data never saw."""
        if self.rank == self.width:
            return np.zeros_like(vectors)
        # A second pass removes the first one's rounding, which a huge column would magnify.
        for _ in range(2 if self.column_ss.max() > 1e12 * self.column_ss.min() else 1):
            vectors = vectors - vectors @ self.directions @ self.directions.T
        return vectors

    def log_evidence(self, log_ratio: Array, log_beta: Array) -> Array:
        """ln p(t | α, β), element by element."""
        misfit, complexity = (term.reshape(np.shape(log_ratio)) for term in self.terms(log_ratio))
        return log_evidence(self.count, misfit, complexity, log_beta)


def log_evidence(count: int, misfit: Array, complexity: Array, log_beta: Array) -> Array:
    """ln p(t | α, β) from n, Q, D and ln β."""
    return (count * (log_beta - LOG_2PI) - complexity - np.exp(log_beta) * misfit) / 2
