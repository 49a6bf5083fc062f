"""The singular value decomposition of Φ, by the fastest route that keeps its digits."""

import math

import numpy as np

from bayescompare.algebra.gram import by_column_gram, by_row_gram
from bayescompare.algebra.rows import EPS, Blocks, Decomposition, require_in_range
from bayescompare.algebra.spectrum import FlatFit, Spectrum
from bayescompare.basics.arrays import Array
from bayescompare.basics.errors import InputError

DEPENDENT = 1e-10
"""A flat column that keeps less than this share of its length beside the earlier ones is made of them."""


class DependentColumnError(InputError):
    """A flat column is a combination of earlier ones."""

    def __init__(self, column: int, sources: list[int]) -> None:
        super().__init__(column, sources)
        self.column, self.sources = column, sources


def decompose(blocks: Blocks, known_noise: bool = False) -> Spectrum:
    """`blocks.fill(rows, out)` writes those rows of [X Φ t] into `out`, without X's column of ones."""
    found = None
    with np.errstate(over="ignore", invalid="ignore"):
        if not blocks.other_flat and blocks.width < blocks.rows - blocks.centred:
            found = by_column_gram(blocks)
        elif not blocks.other_flat and blocks.weights is None:
            found = by_row_gram(blocks)
        found = found or _by_qr(blocks)
    return Spectrum(*found[:4], blocks.rows, _unshifted(blocks, found), known_noise)


def _unshifted(blocks: Blocks, found: Decomposition) -> FlatFit:
    assert blocks.shift is not None
    triangle, coefficients = found.flat_triangle, found.flat_coefficients.copy()
    root = np.linalg.inv(triangle) if len(triangle) > 1 else 1 / triangle
    if blocks.centred and not blocks.other_flat:
        coefficients += blocks.shift[1:]
    elif blocks.centred:
        flat_shift, shift = blocks.shift[: len(triangle)], blocks.shift[len(triangle) :]
        coefficients[0] += shift - flat_shift @ coefficients
        root[0] -= flat_shift @ root
    log_volume = 2 * sum(math.log(abs(entry)) for entry in triangle.diagonal().tolist())
    if blocks.weights is not None:
        log_volume -= np.log(blocks.weights).sum()
    return FlatFit(coefficients[:, :-1], coefficients[:, -1], root, float(log_volume))


def _by_qr(blocks: Blocks) -> Decomposition:
    """Householder QR, whose errors are relative to each column's own size."""
    from scipy.linalg import qr
    from scipy.linalg.lapack import dgeqrt

    first, flat = 0 if blocks.centred else 1, blocks.centred + blocks.other_flat
    triangle = np.empty((0, blocks.columns - first))
    for block in blocks:
        stacked = np.vstack([triangle, block[:, first:]])
        # The recursive QR, which is several times as fast as the usual one on tall blocks.
        triangle = np.triu(dgeqrt(min(32, *stacked.shape), stacked)[0][: stacked.shape[1]])
    lengths = np.linalg.norm(triangle, axis=0)
    require_in_range(lengths**2)
    _require_independent(blocks, triangle[:flat, :flat], lengths[:flat])
    empty = lengths[flat:-1] == 0
    sizes = np.where(empty, 1.0, lengths[flat:-1])
    # Eliminating the flat columns projects them out of the rest.
    flat_triangle = triangle[:flat, :flat]
    flat_coefficients, triangle = np.linalg.solve(flat_triangle, triangle[:flat, flat:]), triangle[flat:, flat:]
    # Judge the rank on columns of equal size, so that a column in small units is not taken for rounding error.
    rotation, reduced, order = qr(triangle[:, :-1] / sizes, mode="economic", pivoting=True, check_finite=False)
    rank = int((np.abs(reduced.diagonal()) > blocks.rank_tolerance).sum())
    target = triangle[:, -1] @ rotation[:, :rank]
    residual = triangle[:, -1] - rotation[:, :rank] @ target if rank < len(triangle) else np.zeros(0)
    directions, singular, left = _graded_svd((reduced[:rank, np.argsort(order)] * sizes).T)
    directions[empty] = 0.0
    return Decomposition(
        singular, directions, target @ left, float(residual @ residual), flat_triangle, flat_coefficients
    )


def _require_independent(blocks: Blocks, triangle: Array, lengths: Array) -> None:
    assert blocks.shift is not None
    rounding = 100 * EPS * np.abs(blocks.shift[: len(lengths)] * lengths[:1])  # all that a shift leaves of a constant
    dependent = np.abs(triangle.diagonal()) <= np.maximum(DEPENDENT * lengths, rounding)
    if dependent.any():
        column = int(dependent.argmax())
        shares = np.linalg.solve(triangle[:column, :column], triangle[:column, column]) * lengths[:column]
        raise DependentColumnError(column, np.flatnonzero(np.abs(shares) > 1e-6 * lengths[column]).tolist())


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
