"""The levels' weights, integrated out at one variance v for each block.

Their precision is ZᵀZ + diag(1/v), in units of β. A row has one level in each block, so the first block's part is
diagonal and is eliminated by division. Only the other blocks need a Cholesky factor, as in lme4 (Bates et al. 2015).
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bayescompare.algebra.levels.sums import LevelSums
from bayescompare.basics.arrays import Array

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def _product(left: Array, right: Array) -> Array:
    """By SciPy's BLAS, as the factors are. NumPy's has threads of its own, and taking turns triples the time."""
    from scipy.linalg.blas import dgemm

    return dgemm(1.0, right.T, left.T).T


class DenseFactor:
    """Of B = I + sds·A·sds, where A is what the first block leaves of the others' ZᵀZ."""

    def __init__(self, sums: LevelSums, gains: Array, sds: Array) -> None:
        from scipy.linalg.lapack import dpotrf

        matrix = sums.others_less(gains)
        matrix *= sds
        matrix *= sds[:, None]
        self.explained = matrix.diagonal().copy()
        matrix.flat[:: len(sds) + 1] += 1.0
        self.upper, failed = dpotrf(matrix.T, overwrite_a=True)
        if failed:
            raise np.linalg.LinAlgError("The levels' precision matrix is not positive definite.")
        self.log_determinant = 2 * float(np.log(self.upper.diagonal()).sum())

    def solve(self, columns: Array) -> Array:
        from scipy.linalg.lapack import dpotrs

        return dpotrs(self.upper, columns)[0]

    def root_times(self, columns: Array) -> Array:
        from scipy.linalg import solve_triangular

        return solve_triangular(self.upper, columns, check_finite=False)

    def inverse(self) -> Array:
        from scipy.linalg.lapack import dpotri

        half = dpotri(self.upper)[0]
        half.flat[:: len(half) + 1] /= 2
        return half.T + half


class DiagonalFactor:
    """Likewise where B is diagonal, or empty, or where every sd is zero."""

    def __init__(self, sums: LevelSums, gains: Array, sds: Array) -> None:
        self.explained = np.zeros(len(sds))
        if sds.any():
            self.explained = sds**2 * (sums.level_ss[len(gains) :] - gains @ sums.shared**2)
        self.log_determinant = float(np.log1p(self.explained).sum())

    def solve(self, columns: Array) -> Array:
        return columns / (1 + self.explained[:, None])

    def root_times(self, columns: Array) -> Array:
        return columns / np.sqrt(1 + self.explained[:, None])

    def inverse(self) -> "csr_array":
        from scipy.sparse import diags_array

        return diags_array(1 / (1 + self.explained), format="csr")


class Spread(NamedTuple):
    """β times the levels' covariance, given the narrow unknowns. What it leaves out follows from the sums."""

    gains: Array
    variances: Array
    """Of each level."""
    others: "Array | csr_array"
    """The covariance within the blocks after the first."""
    with_totals: Array
    """Each level's covariance with the sum of each block's weights."""
    parameters: Array
    """Each block's γ."""


@dataclass(frozen=True, eq=False)
class Elimination:
    sums: LevelSums
    gains: Array
    """1/(1/v + Σ z²) for each level of the first block."""
    sds: Array
    """√v for each level of the others."""
    factor: DenseFactor | DiagonalFactor
    first_odds: Array
    """v·Σ z² for each level of the first block."""

    @classmethod
    def at(cls, sums: LevelSums, variances: Array) -> "Elimination":
        odds = variances[0] * sums.level_ss[sums.blocks[0]]
        gains, sds = variances[0] / (1 + odds), np.repeat(np.sqrt(variances[1:]), sums.block_sizes[1:])
        factor = DiagonalFactor if not sds.any() or sums.others_are_apart else DenseFactor
        return cls(sums, gains, sds, factor(sums, gains, sds), odds)

    @property
    def log_determinant(self) -> float:
        """ln|I + Z·diag(v)·Zᵀ|."""
        return float(np.log1p(self.first_odds).sum()) + self.factor.log_determinant

    def solve(self, columns: Array) -> Array:
        """(ZᵀZ + diag(1/v))⁻¹·columns."""
        first, sds = self.gains[:, None] * columns[: len(self.gains)], self.sds[:, None]
        if not len(sds):
            return first
        return self._completed(
            first, sds * self.factor.solve(sds * (columns[len(first) :] - self.sums.shared.T @ first))
        )

    def _completed(self, first: Array, others: Array) -> Array:
        return np.vstack([first - self.gains[:, None] * (self.sums.shared @ others), others])

    def triangle(self) -> Array:
        """The upper Cholesky factor of Fᵀ(I + Z·diag(v)·Zᵀ)⁻¹F."""
        cross = self.sums.cross
        return np.linalg.cholesky(self.sums.frame_gram - _product(cross.T, self.solve(cross)), upper=True)

    def responses(self) -> Array:
        """The levels' mean is this times the narrow unknowns y."""
        return _product(self.solve(self.sums.cross), -self.sums.to_frame)

    def deviations(self, rng: np.random.Generator, count: int) -> Array:
        """Draws of √β times the levels' distance from that mean, as draws × levels."""
        first = np.sqrt(self.gains)[:, None] * rng.standard_normal((len(self.gains), count))
        others = self.sds[:, None] * self.factor.root_times(rng.standard_normal((len(self.sds), count)))
        return self._completed(first, others).T

    def spread(self) -> Spread:
        sums, inverse = self.sums, self.factor.inverse()
        others = inverse * self.sds * self.sds[:, None] if isinstance(inverse, np.ndarray) else inverse * self.sds**2
        through_others = (sums.shared * (sums.shared @ others)).sum(axis=1)
        variances = np.append(self.gains + self.gains**2 * through_others, others.diagonal())
        of_first = (self.first_odds - self.gains * through_others) / (1 + self.first_odds)
        # 1 − B⁻¹ has no digits left where v is tiny, and there its first order is enough.
        of_others = np.where(self.factor.explained.max(initial=0) < 1e-8, self.factor.explained, 1 - inverse.diagonal())
        parameters = np.add.reduceat(np.append(of_first, of_others), [block.start for block in sums.blocks])
        in_block = np.repeat(np.eye(len(sums.blocks)), sums.block_sizes, axis=0)
        return Spread(self.gains, variances, others, self.solve(in_block), parameters)
