"""The rows, read into sums that never hold a level's column densely.

The narrow columns get an ordinary `Spectrum` of their own. It gives a frame F = [X·root, U, r] of orthogonal columns
that span them and the target, however ill-conditioned they are. The levels' columns Z then enter by ZᵀZ and ZᵀF alone.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

import numpy as np

from bayescompare.algebra.levels.within import Within, within_levels
from bayescompare.algebra.spectrum import FlatFit, Spectrum
from bayescompare.basics.arrays import Array, Indices, row_blocks
from bayescompare.data.dataset import Dataset
from bayescompare.model.sparse import SOME_LEVELS, Columns

if TYPE_CHECKING:
    from scipy.sparse import csr_array

LEAST_NOISE_SHARE = 1e-6
"""Sums of squares lose as many digits as the levels explain. Beyond this the dense decomposition takes over."""
LEAST_SLOPE_SPREAD = 1e-4
"""Of a slope's variable, over its mean. With less, rounding hides how its columns differ from the intercepts'."""
FEWEST_SPARE_ROWS, MOST_ROUNDING = 100, 1e-4


@dataclass(frozen=True, eq=False)
class LevelSums:
    narrow: Spectrum
    level_places: Indices
    """Each column of Z's place in Φ."""
    block_sizes: tuple[int, ...]
    gram_rows: Indices
    gram_columns: Indices
    gram_values: Array
    """The entries of ZᵀZ that are not zero."""
    cross: Array
    """ZᵀF."""
    frame_gram: Array
    """FᵀF."""

    @property
    def rows(self) -> int:
        return self.narrow.rows

    @property
    def count(self) -> int:
        return self.narrow.count

    @property
    def known_noise(self) -> bool:
        return self.narrow.known_noise

    @property
    def target_ss(self) -> float:
        return self.narrow.target_ss

    @property
    def width(self) -> int:
        return len(self.level_places) + self.narrow.width

    @property
    def rank(self) -> int:
        return int(np.count_nonzero(self.level_ss[self.blocks[0]])) + self.within.rank - self.narrow.flat.width

    @property
    def residual_ss(self) -> float:
        return self.within.residual_ss

    @property
    def interpolates(self) -> bool:
        return self.rank >= self.count

    @property
    def noise_can_vanish(self) -> bool:
        return False  # such data are left to the dense decomposition

    @cached_property
    def blocks(self) -> list[slice]:
        """Of Z's columns."""
        return [slice(*ends) for ends in pairwise(accumulate(self.block_sizes, initial=0))]

    @property
    def block_starts(self) -> list[int]:
        """Where each block starts in Φ."""
        return [int(self.level_places[block.start]) for block in self.blocks]

    @cached_property
    def narrow_places(self) -> Indices:
        return np.delete(np.arange(self.width), self.level_places)

    @cached_property
    def gram(self) -> "csr_array":
        from scipy.sparse import csr_array

        return csr_array((self.gram_values, (self.gram_rows, self.gram_columns)), (len(self.level_places),) * 2)

    @cached_property
    def level_ss(self) -> Array:
        """The squared length of each column of Z."""
        return self.gram.diagonal()

    @cached_property
    def shared(self) -> "csr_array":
        """The rows of ZᵀZ for the first block, in the columns of the others."""
        return self.gram[: self.block_sizes[0], self.block_sizes[0] :]

    def joined(self, of_levels: Array, of_narrow: Array) -> Array:
        """Values along the last axis, put into the order of Φ's columns."""
        values = np.empty((*of_levels.shape[:-1], self.width))
        values[..., self.level_places], values[..., self.narrow_places] = of_levels, of_narrow
        return values

    @cached_property
    def flat(self) -> FlatFit:
        flat = self.narrow.flat
        basis = self.joined(flat.root @ self.cross[:, : flat.width].T, flat.basis)
        return FlatFit(basis, flat.target, flat.root, flat.log_volume)

    @cached_property
    def column_ss(self) -> Array:
        left = self.level_ss - (self.cross[:, : self.narrow.flat.width] ** 2).sum(axis=1)
        return self.joined(np.where(left > 1e-13 * self.level_ss, left, 0.0), self.narrow.column_ss)

    @cached_property
    def to_frame(self) -> Array:
        """From the narrow unknowns y = (root⁻¹(b − least squares + basis·w), w, 1) to their fit less t, along F."""
        narrow, flat = self.narrow, self.narrow.flat.width
        mapping = np.zeros((flat + narrow.rank + 1, flat + narrow.width + 1))
        mapping[:flat, :flat] = np.eye(flat)
        mapping[flat:-1, flat:-1] = (narrow.directions * narrow.singular).T
        mapping[flat:, -1] = np.append(-narrow.projection, -1.0)
        return mapping

    @cached_property
    def _pairs(self) -> "csr_array | None":
        """Each first-block level's products of its entries in `shared`, or None if dense products cost less."""
        from scipy.sparse import csr_array

        shared, (levels, others) = self.shared, self.shared.shape
        in_row = np.diff(shared.indptr).astype(np.intp)
        if (in_row**2).sum() > levels * others**2 / 50:
            return None
        partners = np.arange(shared.nnz) - np.repeat(shared.indptr[:-1], in_row) + 1
        ends = np.cumsum(partners)
        first = np.repeat(np.arange(shared.nnz), partners)
        second = first - (np.repeat(ends, partners) - 1 - np.arange(len(first)))
        columns = shared.indices.astype(np.intp)
        row_starts = np.append(0, np.cumsum(in_row * (in_row + 1) // 2))
        products = shared.data[first] * shared.data[second], columns[first] * others + columns[second], row_starts
        return csr_array(products, (levels, others**2))

    @cached_property
    def _other_gram(self) -> tuple[Indices, Array]:
        """The entries of the other blocks' ZᵀZ, by their places in its flattened matrix."""
        first = self.block_sizes[0]
        inside = (self.gram_rows >= first) & (self.gram_columns >= first)
        places = (self.gram_rows[inside] - first) * self.shared.shape[1] + self.gram_columns[inside] - first
        return places, self.gram_values[inside]

    @cached_property
    def others_are_apart(self) -> bool:
        """Whether `others_less` is diagonal, as for nested factors, or one factor's intercepts and slopes."""
        return len(self.blocks) <= 2 and np.diff(self.shared.indptr).max() <= 1

    def others_less(self, gains: Array) -> Array:
        """The other blocks' ZᵀZ less sharedᵀ·diag(gains)·shared. Only its lower triangle holds."""
        others = self.shared.shape[1]
        if self._pairs is None:
            from scipy.linalg.blas import dsyrk

            matrix = dsyrk(-1.0, self.shared.toarray().T * np.sqrt(gains)).T.ravel()
        else:
            matrix = -gains @ self._pairs
        places, values = self._other_gram
        matrix[places] += values
        return matrix.reshape(others, others)

    @cached_property
    def within(self) -> Within:
        return within_levels(self)

    def keep_their_digits(self) -> bool:
        if min(np.count_nonzero(self.level_ss[block]) for block in self.blocks) < SOME_LEVELS / 2:
            return False
        if self.known_noise:
            return self.narrow.residual_ss * LEAST_NOISE_SHARE < self.count
        return (
            self.count - self.rank >= FEWEST_SPARE_ROWS
            and self.residual_ss > LEAST_NOISE_SHARE * self.narrow.residual_ss
        )


def sum_levels(columns: Columns, narrow: Spectrum, data: Dataset, weights: Array | None) -> LevelSums | None:
    """`narrow` is of the narrow columns alone, on the same rows. None if sums of squares cannot hold these data."""
    if narrow.rounding > MOST_ROUNDING or narrow.residual_ss <= 1e-16 * narrow.target_ss:
        return None
    root = np.ones(len(data)) if weights is None else np.sqrt(weights)
    levels = columns.sparse_matrix(data.inputs)
    values = levels.data.reshape(len(data), -1)
    if ((np.ptp(values, axis=0) > 0) & (values.std(axis=0) < LEAST_SLOPE_SPREAD * np.abs(values.mean(axis=0)))).any():
        return None
    levels.data *= np.repeat(root, len(columns.sparse))
    if not np.all((levels.data == 0) | (np.abs(levels.data) > 1e-50) & (np.abs(levels.data) < 1e50)):
        return None
    size = narrow.flat.width + narrow.rank + 1
    cross, frame_gram = np.zeros((len(columns.level_places), size)), np.zeros((size, size))
    for rows in row_blocks(len(data), size, least=4 * len(columns.level_places)):
        inputs = data.inputs.take(rows)
        flat = columns.design.flat_matrix(inputs)
        left = (columns.narrow_matrix(inputs) - flat @ narrow.flat.basis) @ (narrow.directions / narrow.singular)
        residual = data.t[rows] - flat @ narrow.flat.target - left @ narrow.projection
        frame = np.column_stack([flat @ narrow.flat.root, left, residual]) * root[rows, None]
        cross += levels[rows].T @ frame
        frame_gram += frame.T @ frame
    gram = (levels.T @ levels).tocoo()
    entries = gram.row.astype(np.intp), gram.col.astype(np.intp), gram.data
    sums = LevelSums(narrow, columns.level_places, columns.block_sizes, *entries, cross, frame_gram)
    return sums if sums.keep_their_digits() else None
