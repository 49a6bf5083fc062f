"""Rows to leave out one at a time. With leverage h and residual ε at a point, e is ε and g is 1 − h."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayescompare.algebra.left_out import DenseRows
from bayescompare.algebra.levels.combinations import Combinations
from bayescompare.algebra.levels.sums import LevelSums
from bayescompare.algebra.spectrum import Spectrum
from bayescompare.basics.arrays import Array, Indices
from bayescompare.data.inputs import Inputs
from bayescompare.model.sparse import Columns


@dataclass(frozen=True, eq=False)
class LevelRows:
    """Scaled by √ω. The fields are as for `DenseRows`."""

    fits: Combinations
    target: Array
    group_ss: Array

    @classmethod
    def of(cls, sums: LevelSums, columns: Columns, inputs: Inputs, target: Array) -> Self:
        design, root = columns.design, np.ones(len(inputs)) if inputs.weights is None else np.sqrt(inputs.weights)
        flat, narrow = design.flat_matrix(inputs) * root[:, None], columns.narrow_matrix(inputs) * root[:, None]
        levels = (columns.sparse_matrix(inputs) * root[:, None]).tocsr()
        fits = Combinations.of(sums, levels, np.zeros((len(inputs), len(sums.blocks))), narrow, flat)

        group_ss, along_flat = np.zeros((len(inputs), len(design.sizes))), fits.narrow[:, : flat.shape[1]]
        np.add.at(group_ss.T, design.group_of_column[sums.narrow_places], fits.narrow[:, flat.shape[1] : -1].T ** 2)
        for block in sums.blocks:
            part, removed = levels[:, block], sums.cross[block, : flat.shape[1]]
            with_flat = (along_flat * (along_flat @ (removed.T @ removed) - 2 * (part @ removed))).sum(axis=1)
            group_ss[:, design.group_of_column[sums.level_places[block.start]]] += (part**2).sum(axis=1) + with_flat
        return cls(fits, target * root - flat @ sums.narrow.flat.target, group_ss)

    @property
    def flat_slack(self) -> Array:
        return 1 - self.fits.flat_leverage

    @property
    def least_squares_drop(self) -> Array:
        """Not worked out, since it serves a test that is needed only on few rows."""
        return np.zeros(len(self))

    def dense(self, spectrum: Spectrum) -> DenseRows:
        sums, fits, flat = self.fits.sums, self.fits, spectrum.flat.width
        levels = fits.levels.toarray() - fits.narrow[:, :flat] @ sums.cross[:, :flat].T
        left = sums.joined(levels, fits.narrow[:, flat:-1]) @ spectrum.directions / spectrum.singular
        return DenseRows.along(spectrum, left, self.flat_slack, self.group_ss, self.target)

    def __len__(self) -> int:
        return len(self.target)

    def take(self, rows: Indices | slice) -> Self:
        return type(self)(self.fits.take(rows), self.target[rows], self.group_ss[rows])
