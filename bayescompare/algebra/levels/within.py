"""What the first block of levels leaves of the other columns and of r: the variation within its levels."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bayescompare.basics.arrays import Array, Indices

if TYPE_CHECKING:
    from bayescompare.algebra.levels.sums import LevelSums

DEPENDENT = 1e-10
"""A column that keeps less than this share of its sum of squares beside the others is made of them."""


class Within(NamedTuple):
    """A root of its Gram matrix, over the other blocks' columns and then F's."""

    apart: Indices
    diagonal: Array
    beside: Array
    """Levels that need no factor have a row each: one entry in their own column, and these in F's."""
    rows: Array
    """The remaining rows, in the last columns."""
    residual_ss: float

    @property
    def rank(self) -> int:
        return len(self.apart) + len(self.rows)

    def root(self, columns: int) -> Array:
        root, apart = np.zeros((self.rank, columns)), len(self.apart)
        root[np.arange(apart), self.apart] = self.diagonal
        root[:apart, columns - self.beside.shape[1] :] = self.beside
        root[apart:, columns - self.rows.shape[1] :] = self.rows
        return root


def within_levels(sums: "LevelSums") -> Within:
    first = sums.blocks[0]
    gains = 1 / np.where(sums.level_ss[first] > 0, sums.level_ss[first], np.inf)
    means, level_ss = gains[:, None] * sums.cross[first], sums.level_ss[first.stop :]
    cross, of_frame = sums.cross[first.stop :] - sums.shared.T @ means, sums.frame_gram - sums.cross[first].T @ means
    frame_ss = sums.frame_gram.diagonal()[:-1]
    if sums.others_are_apart:
        left = level_ss - gains @ sums.shared**2
        apart = np.flatnonzero(left > DEPENDENT * level_ss)
        beside = cross[apart] / np.sqrt(left[apart, None])
        return Within(apart, np.sqrt(left[apart]), beside, *_root(of_frame - beside.T @ beside, frame_ss))
    gram = np.block([[sums.others_less(gains), cross], [cross.T, of_frame]])
    return Within(np.empty(0, dtype=np.intp), np.empty(0), cross[:0], *_root(gram, np.append(level_ss, frame_ss)))


def _root(gram: Array, whole_ss: Array) -> tuple[Array, float]:
    """From a lower triangle whose last column is the target: the root's rows, and what they leave of the target."""
    from scipy.linalg import solve_triangular
    from scipy.linalg.lapack import dpstrf

    lengths = np.sqrt(np.where(whole_ss > 0, whole_ss, 1))
    scaled = gram[:-1, :-1] / lengths
    scaled /= lengths[:, None]
    if scaled.diagonal().max(initial=0) <= DEPENDENT:  # LAPACK takes its first pivot, however small
        return np.empty((0, len(gram))), max(float(gram[-1, -1]), 0.0)
    factor, order, rank, _ = dpstrf(scaled.T, tol=DEPENDENT, overwrite_a=True)
    order, root = order - 1, np.empty((rank, len(gram)))
    root[:, order] = np.triu(factor[:rank]) * lengths[order]
    target = (gram[-1, :-1] / lengths)[order[:rank]]
    root[:, -1] = solve_triangular(factor[:rank, :rank], target, trans="T", check_finite=False)
    return root, max(float(gram[-1, -1] - root[:, -1] @ root[:, -1]), 0.0)
