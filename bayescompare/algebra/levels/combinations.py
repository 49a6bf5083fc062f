"""Linear combinations of the unknowns, with the levels' part kept sparse."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from bayescompare.algebra.levels.elimination import Spread
from bayescompare.algebra.levels.sums import LevelSums
from bayescompare.basics.arrays import Array, Indices

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class Combinations:
    """A row for each of vector·w + flat·(b − least squares)."""

    sums: LevelSums
    levels: "csr_array"
    totals: Array
    """What multiplies the sum of each block's weights, as it does in a level's deviation from their mean."""
    narrow: Array
    """What multiplies the narrow unknowns y."""

    @classmethod
    def of(cls, sums: LevelSums, levels: "csr_array", totals: Array, narrow: Array, flat: Array) -> Self:
        fit = sums.narrow.flat
        on_unknowns = np.hstack([flat @ fit.root, narrow - flat @ fit.basis, np.zeros((len(flat), 1))])
        return cls(sums, levels, totals, on_unknowns)

    @classmethod
    def from_dense(cls, sums: LevelSums, vectors: Array, flat: Array) -> Self:
        from scipy.sparse import csr_array

        totals, entries = np.empty((len(vectors), len(sums.blocks))), []
        for number, block in enumerate(sums.blocks):
            part = vectors[:, sums.level_places[block.start] : sums.level_places[block.stop - 1] + 1]
            totals[:, number] = np.median(part[:, :3], axis=1)  # the common value, if at most one level differs
            rows, columns = np.divmod(np.flatnonzero(part != totals[:, number, None]), part.shape[1])
            entries.append((part[rows, columns] - totals[rows, number], rows, block.start + columns))
        values, rows, columns = map(np.concatenate, zip(*entries, strict=True))
        levels = csr_array((values, (rows, columns)), (len(vectors), len(sums.level_places)))
        return cls.of(sums, levels, totals, vectors[:, sums.narrow_places], flat)

    def __len__(self) -> int:
        return len(self.narrow)

    def take(self, rows: Indices | slice) -> Self:
        return type(self)(self.sums, self.levels[rows], self.totals[rows], self.narrow[rows])

    @property
    def flat_leverage(self) -> Array:
        return (self.narrow[:, : self.sums.narrow.flat.width] ** 2).sum(axis=1)

    def _block_totals(self, values: Array) -> Array:
        return np.add.reduceat(values, [block.start for block in self.sums.blocks])

    def loadings(self, responses: Array) -> Array:
        """What multiplies y, once the levels are at their mean given y."""
        loadings = self.narrow + self.levels @ responses
        return loadings + self.totals @ self._block_totals(responses) if self.totals.any() else loadings

    @cached_property
    def _parts(self) -> "tuple[csr_array, csr_array, csr_array, Indices]":
        """The entries in the first block and in the others, the former squared, and the rows with several of those."""
        first, others = self.levels[:, self.sums.blocks[0]], self.levels[:, self.sums.blocks[0].stop :]
        return first, others, first**2, np.flatnonzero(np.diff(first.indptr) > 1)

    def variance_given_narrow(self, spread: Spread) -> Array:
        """Times β."""
        first, others, squares, several = self._parts
        variance = squares @ spread.variances[: first.shape[1]]
        if others.nnz or (len(several) and others.shape[1]):
            through = (first * spread.gains).tocsr() @ self.sums.shared
            variance += ((others - 2 * through) * (others @ spread.others)).sum(axis=1)
            if len(several):  # these levels covary through the other blocks
                through = through[several]
                variance[several] += (through * (through @ spread.others)).sum(axis=1)
                variance[several] -= squares[several] @ (spread.variances[: first.shape[1]] - spread.gains)
        if self.totals.any():
            covariances = 2 * (self.levels @ spread.with_totals) + self.totals @ self._block_totals(spread.with_totals)
            variance += (self.totals * covariances).sum(axis=1)
        return variance
