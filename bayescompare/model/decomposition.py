"""The singular value decomposition of Φ, by the fastest route that keeps its digits."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayescompare.arrays import Array, row_blocks
from bayescompare.errors import InputError
from bayescompare.model.spectrum import Spectrum

EPS = float(np.finfo(float).eps)
SAFE_EIGENVALUE_RATIO = 1e-6
"""A Gram matrix squares the condition number. Above this ratio its eigenvalues keep ten digits."""
LARGEST_SQUARE = 1e150


class Factors(NamedTuple):
    singular: Array
    directions: Array
    projection: Array
    residual_ss: float
    means: Array
    """Of the shifted [Φ t]."""


@dataclass
class Blocks:
    """The matrix [1 Φ t] in blocks of rows. For centring, it is first shifted by roughly its means."""

    fill: Callable[[slice, Array], None]
    rows: int
    width: int
    centred: bool
    shift: Array | None = None

    def build(self, rows: slice) -> Array:
        block = np.empty((rows.stop - rows.start, self.width + 2))
        block[:, 0] = 1.0
        self.fill(rows, block[:, 1:])
        if self.shift is None:
            self.shift = block.sum(axis=0) / len(block) if self.centred else np.zeros(self.width + 2)
            self.shift[0] = 0.0
        if self.centred:
            block -= self.shift
        return block

    def __iter__(self) -> Iterator[Array]:
        return map(self.build, row_blocks(self.rows, self.width + 2, least=4 * self.width + 8))


def decompose(fill: Callable[[slice, Array], None], rows: int, width: int, centred: bool) -> Spectrum:
    """`fill(rows, out)` writes those rows of [Φ t] into `out`."""
    blocks = Blocks(fill, rows, width, centred)
    with np.errstate(over="ignore", invalid="ignore"):
        factors = (_by_column_gram if width < rows - centred else _by_row_gram)(blocks) or _by_qr(blocks)
    assert blocks.shift is not None
    means = factors.means + blocks.shift[1:]
    return Spectrum(*factors[:4], rows, centred, means[:-1], float(means[-1]))


def _require_in_range(squares: Array) -> None:
    if not (squares < LARGEST_SQUARE).all() or ((squares > 0) & (squares < 1 / LARGEST_SQUARE)).any():
        raise InputError(
            "The target or a basis function is too large or too small to compute with (beyond 1e±75). "
            "Rescale the data, or use a lower degree."
        )


def _by_column_gram(blocks: Blocks) -> Factors | None:
    gram = np.zeros((blocks.width + 2,) * 2)
    for block in blocks:
        gram += block.T @ block
    squares = gram.diagonal()[1:].copy()
    _require_in_range(squares)
    means = gram[0, 1:] * (blocks.centred / blocks.rows)
    gram = gram[1:, 1:] - blocks.rows * means[:, None] * means
    eigenvalues, directions = np.linalg.eigh(gram[:-1, :-1])
    largest = max(eigenvalues.max(initial=0), squares[:-1].max(initial=0))
    if blocks.width and eigenvalues[0] <= SAFE_EIGENVALUE_RATIO * largest:
        return None
    singular, directions = np.sqrt(eigenvalues[::-1]), np.ascontiguousarray(directions[:, ::-1])
    projection = gram[-1, :-1] @ directions / singular
    coordinates = projection / singular
    residual_ss = gram[-1, -1] - projection @ projection
    if EPS * (largest * (coordinates @ coordinates) + squares[-1]) > 1e-12 * residual_ss:
        # The subtraction lost digits, so pay for a second pass.
        contrast = np.append(-directions @ coordinates, 1.0)
        residuals = (block[:, 1:] @ contrast - means @ contrast for block in blocks)
        residual_ss = sum(residual @ residual for residual in residuals)
    return Factors(singular, directions, projection, float(residual_ss), means)


def _by_row_gram(blocks: Blocks) -> Factors | None:
    joined = blocks.build(slice(0, blocks.rows))[:, 1:]
    _require_in_range(np.einsum("ij,ij->j", joined, joined))
    means = joined.sum(axis=0) * (blocks.centred / blocks.rows)
    joined -= means
    basis, target = joined[:, :-1], joined[:, -1]
    eigenvalues, left = np.linalg.eigh(basis @ basis.T)
    eigenvalues, left = eigenvalues[int(blocks.centred) :][::-1], left[:, int(blocks.centred) :][:, ::-1]
    if not len(eigenvalues) or eigenvalues[-1] <= SAFE_EIGENVALUE_RATIO * eigenvalues[0]:
        return None
    singular = np.sqrt(eigenvalues)
    return Factors(singular, basis.T @ (left / singular), target @ left, 0.0, means)


def _by_qr(blocks: Blocks) -> Factors:
    """Householder QR, whose errors are relative to each column's own size."""
    from scipy.linalg import qr
    from scipy.linalg.lapack import dgeqrt

    first = 0 if blocks.centred else 1
    triangle = np.empty((0, blocks.width + 2 - first))
    for block in blocks:
        stacked = np.vstack([triangle, block[:, first:]])
        # The recursive QR, which is several times as fast as the usual one on tall blocks.
        triangle = np.triu(dgeqrt(min(32, *stacked.shape), stacked)[0][: stacked.shape[1]])
    sizes = np.linalg.norm(triangle, axis=0)[1 - first : -1]
    sizes[sizes == 0] = 1.0
    means = np.zeros(blocks.width + 1)
    if blocks.centred:  # eliminating the column of ones centres the rest
        means, triangle = triangle[0, 1:] / triangle[0, 0], triangle[1:, 1:]
    # Judge the rank on columns of equal size, so that a column in small units is not taken for rounding error.
    rotation, reduced, order = qr(triangle[:, :-1] / sizes, mode="economic", pivoting=True, check_finite=False)
    rank = int((np.abs(reduced.diagonal()) > 4 * EPS * max(10, blocks.width, blocks.rows**0.5)).sum())
    target = triangle[:, -1] @ rotation[:, :rank]
    residual = triangle[:, -1] - rotation[:, :rank] @ target if rank < len(triangle) else np.zeros(0)
    directions, singular, left = _graded_svd((reduced[:rank, np.argsort(order)] * sizes).T)
    return Factors(singular, directions, target @ left, float(residual @ residual), means)


def _graded_svd(tall: Array) -> tuple[Array, Array, Array]:
    """tall = A diag(s) Bᵀ as (A, s, B), accurate in its smallest entries even when the rows differ greatly in size."""
    from scipy.linalg import qr
    from scipy.linalg.lapack import dgejsv

    first, singular, second = np.linalg.svd(tall, full_matrices=False)
    sizes = np.linalg.norm(tall, axis=1)
    if not len(singular) or singular[-1] > 1e-5 * singular[0] or sizes.max() < 10 * sizes[sizes > 0].min():
        return first, singular, second.T
    # Sorted rows and pivoted columns keep the grading through QR, and Jacobi's rotations keep it in the triangle's A
    # (Drmač and Veselić 2008). Jacobi on `tall` itself gives good s, but loses the small entries of A.
    rows = np.argsort(-sizes)
    rotation, triangle, columns = qr(tall[rows], mode="economic", pivoting=True, check_finite=False)
    singular, second, first, work, _, failed = dgejsv(triangle.T, joba=0, jobr=0, jobp=0)
    if failed:
        raise np.linalg.LinAlgError("The singular value decomposition did not converge.")
    return (rotation @ first)[np.argsort(rows)], singular * (work[0] / work[1]), second[np.argsort(columns)]
