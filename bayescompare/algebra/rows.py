"""The rows as a decomposition reads them, and what it makes of them."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayescompare.basics.arrays import Array, row_blocks
from bayescompare.basics.errors import InputError

EPS = float(np.finfo(float).eps)
LARGEST_SQUARE = 1e150


class Decomposition(NamedTuple):
    singular: Array
    directions: Array
    projection: Array
    residual_ss: float
    flat_triangle: Array
    """The triangular factor of the shifted X."""
    flat_coefficients: Array
    """Of the shifted [Φ t] on the shifted X."""


@dataclass
class Blocks:
    """The matrix [1 X Φ t] in blocks of rows, scaled by √ω. With an intercept it is shifted by roughly its means."""

    fill: Callable[[slice, Array], None]
    rows: int
    width: int
    centred: bool
    other_flat: int
    """The number of flat columns besides the intercept."""
    weights: Array | None
    shift: Array | None = None
    known_gram: Array | None = None
    """The matrix's Gram matrix about `shift`, if an earlier pass found it."""

    @property
    def columns(self) -> int:
        return self.other_flat + self.width + 2

    @property
    def rank_tolerance(self) -> float:
        """Among columns of unit length, a combination shorter than this is rounding error."""
        return 4 * EPS * max(10, self.width, math.sqrt(self.rows))

    def build(self, rows: slice) -> Array:
        block = np.empty((rows.stop - rows.start, self.columns))
        block[:, 0] = 1.0
        self.fill(rows, block[:, 1:])
        if self.shift is None:
            self.shift = block.sum(axis=0) / len(block) if self.centred else np.zeros(self.columns)
            self.shift[0] = 0.0
        if self.centred:
            block -= self.shift
        if self.weights is not None:
            block *= np.sqrt(self.weights[rows, None])
        return block

    def __iter__(self) -> Iterator[Array]:
        return map(self.build, row_blocks(self.rows, self.columns, least=4 * self.columns))

    def gram(self) -> Array:
        if self.known_gram is not None:
            return self.known_gram
        gram = np.zeros((self.columns, self.columns))
        for block in self:
            gram += block.T @ block
        return gram

    def intercept_only(self, total_weight: float, means: Array) -> tuple[Array, Array]:
        """The last two fields of a `Decomposition`, where X is a column of ones or nothing."""
        if self.centred:
            return np.array([[math.sqrt(total_weight)]]), means[None]
        return np.empty((0, 0)), np.empty((0, len(means)))


def in_range(squares: Array) -> bool:
    """Whether sums of squares are safe to multiply together."""
    return all(square == 0 or 1 / LARGEST_SQUARE <= square < LARGEST_SQUARE for square in squares.tolist())


def require_in_range(squares: Array) -> None:
    if not in_range(squares):
        raise InputError(
            "The target or a basis function is too large or too small to compute with (beyond 1e±75). "
            "Rescale the data, or use a lower degree."
        )
