"""The means and sds of numeric features. Sums are about a nearby point, to keep the digits of far-off columns."""

from typing import NamedTuple

import numpy as np

from bayescompare.basics.arrays import Array, row_blocks

SAMPLED_ROWS = 64


class Moments(NamedTuple):
    mean: Array
    sd: Array
    """That of the population."""

    @classmethod
    def from_sums(cls, shift: Array, size: float, total: Array, squares: Array) -> "Moments":
        offset = total / size
        return cls(shift + offset, np.sqrt(np.maximum(squares / size - offset * offset, 0.0)))


@np.errstate(over="ignore", invalid="ignore")
def column_moments(x: Array, counts: Array | None = None) -> Moments:
    """In one pass. `counts` says how many times each row occurs."""
    total, squares = np.zeros((2, x.shape[1]))
    for rows in row_blocks(*x.shape):
        shifted = x[rows] - x[0]
        counted = shifted if counts is None else shifted * counts[rows, None]
        total += np.einsum("ij->j", counted)
        squares += np.einsum("ij,ij->j", counted, shifted)
    return Moments.from_sums(x[0], len(x) if counts is None else counts.sum(), total, squares)


class Products(NamedTuple):
    """The Gram matrix of [1 x t] less `shift`: the moments, and all else that a linear basis needs of the rows."""

    shift: Array
    gram: Array

    @classmethod
    @np.errstate(over="ignore", invalid="ignore")
    def of(cls, x: Array, t: Array) -> "Products":
        columns = x.shape[1] + 2
        blocks = list(row_blocks(len(x), columns, least=4 * columns))
        # One buffer serves every block, and makes the sums the same however x is laid out in memory.
        buffer, gram = np.empty((blocks[0].stop, columns)), np.zeros((columns, columns))
        sampled = slice(None, None, len(x) // min(SAMPLED_ROWS, len(buffer)) + 1)
        sample = buffer[: len(t[sampled])]
        sample[:, 0], sample[:, 1:-1], sample[:, -1] = 0.0, x[sampled], t[sampled]
        shift = sample.sum(axis=0) / len(sample)
        buffer[:, 0] = 1.0
        for rows in blocks:
            block = buffer[: rows.stop - rows.start]
            np.subtract(x[rows], shift[1:-1], out=block[:, 1:-1])
            np.subtract(t[rows], shift[-1], out=block[:, -1])
            gram += block.T @ block
        return cls(shift, gram)

    @property
    def moments(self) -> Moments:
        return Moments.from_sums(self.shift[1:-1], self.gram[0, 0], self.gram[0, 1:-1], self.gram.diagonal()[1:-1])

    def take(self, features: list[int]) -> "Products":
        """Of those columns of x alone."""
        kept = [0, *(feature + 1 for feature in features), len(self.shift) - 1]
        return Products(self.shift[kept], self.gram[np.ix_(kept, kept)])

    def standardised(self, centre: Array, scale: Array) -> "Products":
        """With (x − centre)/scale in place of x."""
        shift, units = self.shift.copy(), np.ones(len(self.shift))
        shift[1:-1] -= centre
        units[1:-1] = scale
        return Products(shift / units, self.gram / (units[:, None] * units))
