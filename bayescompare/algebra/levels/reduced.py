"""The data as a few dense rows with the same sums of squares, for what cannot work on the sums themselves."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayescompare.algebra.decomposition import decompose
from bayescompare.algebra.levels.sums import LevelSums
from bayescompare.algebra.rows import Blocks
from bayescompare.algebra.spectrum import Spectrum
from bayescompare.basics.arrays import Array


class Reduced(NamedTuple):
    """A row for each level of the first block, which is that level's alone, and then rows that none of them has."""

    singular: Array
    """Each row's entry in its own level's column."""
    flat: Array
    others: Array
    """The other blocks of levels, and then the narrow weights' columns."""
    target: Array
    repeats: Array
    """How many further rows each stands for, which have its `singular` and are zero elsewhere."""


def reduced_rows(sums: LevelSums) -> Reduced:
    """Any level without rows has a row of zeros. `sums.residual_ss` is left over."""
    singular, others = np.sqrt(sums.level_ss[sums.blocks[0]]), sums.shared.shape[1]
    between = np.hstack([sums.shared.toarray(), sums.cross[sums.blocks[0]]])
    rows = np.vstack([between / np.where(singular > 0, singular, 1)[:, None], sums.within.root(between.shape[1])])
    narrow, flat = rows[:, others:] @ sums.to_frame, sums.narrow.flat.width
    singular = np.append(singular, np.zeros(sums.within.rank))
    columns = np.hstack([rows[:, :others], narrow[:, flat:-1]])
    return Reduced(singular, narrow[:, :flat], columns, -narrow[:, -1], np.zeros(len(rows)))


def with_ties_merged(rows: Reduced) -> Reduced:
    """Levels of one size can be rotated among themselves, which leaves the evidence as it is, and few rows."""
    joined, flat = np.column_stack([rows.flat, rows.others, rows.target]), rows.flat.shape[1]
    sizes, which, counts = np.unique(rows.singular, return_inverse=True, return_counts=True)
    few = counts[which] <= joined.shape[1]
    parts = [(rows.singular[few], joined[few], rows.repeats[few])]
    for tie in np.flatnonzero(counts > joined.shape[1]):
        triangle = np.linalg.qr(joined[which == tie], mode="r")
        repeats = np.append(counts[tie] - len(triangle), np.zeros(len(triangle) - 1))
        parts.append((np.full(len(triangle), sizes[tie]), triangle, repeats))
    singular, joined, repeats = map(np.concatenate, zip(*parts, strict=True))
    return Reduced(singular, joined[:, :flat], joined[:, flat:-1], joined[:, -1], repeats)


def dense_spectrum(sums: LevelSums) -> Spectrum:
    """What the dense decomposition would have given. Its time grows as the cube of the levels."""
    rows, first, flat = reduced_rows(sums), sums.block_sizes[0], sums.narrow.flat.width
    matrix = np.zeros((len(rows.target), flat + sums.width + 1))
    matrix[:, :flat], matrix[:, -1] = rows.flat, rows.target
    matrix[np.arange(first), flat + sums.level_places[:first]] = rows.singular[:first]
    matrix[:, flat + np.append(sums.level_places[first:], sums.narrow_places)] = rows.others

    def fill(block: slice, out: Array) -> None:
        out[:] = matrix[block]

    found = decompose(Blocks(fill, len(matrix), sums.width, False, flat, None), sums.known_noise)
    kept = slice(sums.rank)  # any more are the rounding of the sums
    return replace(
        found,
        singular=found.singular[kept],
        directions=np.ascontiguousarray(found.directions[:, kept]),
        projection=found.projection[kept],
        residual_ss=sums.residual_ss + found.residual_ss + float(found.signal[sums.rank :].sum()),
        rows=sums.rows,
        flat=sums.flat,
    )
