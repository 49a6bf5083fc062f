"""The singular value decomposition of Φ, by the fastest route that keeps its digits."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayescompare.algebra.spectrum import FlatFit, Spectrum
from bayescompare.basics.arrays import Array, row_blocks
from bayescompare.basics.errors import InputError

EPS = float(np.finfo(float).eps)
SAFE_EIGENVALUE_RATIO = 1e-6
"""A Gram matrix squares the condition number. Above this ratio its eigenvalues keep ten digits."""
LARGEST_SQUARE = 1e150
DEPENDENT = 1e-10
"""A flat column that keeps less than this share of its length beside the earlier ones is made of them."""


class DependentColumnError(InputError):
    """A flat column is a combination of earlier ones."""

    def __init__(self, column: int, sources: list[int]) -> None:
        super().__init__(column, sources)
        self.column, self.sources = column, sources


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

    @property
    def columns(self) -> int:
        return self.other_flat + self.width + 2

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

    def intercept_only(self, total_weight: float, means: Array) -> tuple[Array, Array]:
        """The last two fields of a `Decomposition`, where X is a column of ones or nothing."""
        size = int(self.centred)
        return np.full((size, size), total_weight**0.5), means[None][:size]


def decompose(blocks: Blocks, known_noise: bool = False) -> Spectrum:
    """`blocks.fill(rows, out)` writes those rows of [X Φ t] into `out`, without X's column of ones."""
    found = None
    with np.errstate(over="ignore", invalid="ignore"):
        if not blocks.other_flat and blocks.width < blocks.rows - blocks.centred:
            found = _by_column_gram(blocks)
        elif not blocks.other_flat and blocks.weights is None:
            found = _by_row_gram(blocks)
        found = found or _by_qr(blocks)
    return Spectrum(*found[:4], blocks.rows, _unshifted(blocks, found), known_noise)


def _unshifted(blocks: Blocks, found: Decomposition) -> FlatFit:
    assert blocks.shift is not None
    triangle, coefficients = found.flat_triangle, found.flat_coefficients.copy()
    root = np.linalg.inv(triangle) if len(triangle) > 1 else 1 / triangle
    if blocks.centred:
        flat_shift, shift = blocks.shift[: len(triangle)], blocks.shift[len(triangle) :]
        coefficients[0] += shift - flat_shift @ coefficients
        root[0] -= flat_shift @ root
    log_volume = 2 * np.log(np.abs(triangle.diagonal())).sum()
    if blocks.weights is not None:
        log_volume -= np.log(blocks.weights).sum()
    return FlatFit(coefficients[:, :-1], coefficients[:, -1], root, float(log_volume))


def _require_in_range(squares: Array) -> None:
    if not (squares < LARGEST_SQUARE).all() or ((squares > 0) & (squares < 1 / LARGEST_SQUARE)).any():
        raise InputError(
            "The target or a basis function is too large or too small to compute with (beyond 1e±75). "
            "Rescale the data, or use a lower degree."
        )


def _by_column_gram(blocks: Blocks) -> Decomposition | None:
    gram = np.zeros((blocks.width + 2,) * 2)
    for block in blocks:
        gram += block.T @ block
    squares = gram.diagonal()[1:].copy()
    _require_in_range(squares)
    total_weight = gram[0, 0]
    means = gram[0, 1:] / total_weight if blocks.centred else np.zeros(len(squares))
    gram = gram[1:, 1:] - total_weight * means[:, None] * means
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
        residuals = (block[:, 1:] @ contrast - block[:, 0] * (means @ contrast) for block in blocks)
        residual_ss = sum(residual @ residual for residual in residuals)
    return Decomposition(
        singular, directions, projection, float(residual_ss), *blocks.intercept_only(total_weight, means)
    )


def _by_row_gram(blocks: Blocks) -> Decomposition | None:
    joined = blocks.build(slice(0, blocks.rows))[:, 1:]
    _require_in_range(np.einsum("ij,ij->j", joined, joined))
    means = joined.mean(axis=0) if blocks.centred else np.zeros(joined.shape[1])
    joined -= means
    basis, target = joined[:, :-1], joined[:, -1]
    eigenvalues, left = np.linalg.eigh(basis @ basis.T)
    eigenvalues, left = eigenvalues[int(blocks.centred) :][::-1], left[:, int(blocks.centred) :][:, ::-1]
    if not len(eigenvalues) or eigenvalues[-1] <= SAFE_EIGENVALUE_RATIO * eigenvalues[0]:
        return None
    singular = np.sqrt(eigenvalues)
    return Decomposition(
        singular, basis.T @ (left / singular), target @ left, 0.0, *blocks.intercept_only(blocks.rows, means)
    )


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
    _require_in_range(lengths**2)
    _require_independent(blocks, triangle[:flat, :flat], lengths[:flat])
    empty = lengths[flat:-1] == 0
    sizes = np.where(empty, 1.0, lengths[flat:-1])
    # Eliminating the flat columns projects them out of the rest.
    flat_triangle = triangle[:flat, :flat]
    flat_coefficients, triangle = np.linalg.solve(flat_triangle, triangle[:flat, flat:]), triangle[flat:, flat:]
    # Judge the rank on columns of equal size, so that a column in small units is not taken for rounding error.
    rotation, reduced, order = qr(triangle[:, :-1] / sizes, mode="economic", pivoting=True, check_finite=False)
    rank = int((np.abs(reduced.diagonal()) > 4 * EPS * max(10, blocks.width, blocks.rows**0.5)).sum())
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
