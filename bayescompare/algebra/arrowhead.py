"""Several groups in the coordinates that make the largest one diagonal, and the factor of K there.

With v_g = 1/λ_g, the projection z has the covariance K/β, where

    K = I + Σ v_g Φ_g Φ_gᵀ = diag(1 + v·s²) + F diag(v) Fᵀ

Here s are the singular values of the largest group, and the m columns of F are those of all the others. So only an
m × m matrix is factored, however many levels the largest group has. lme4 orders its Cholesky factor to the same end.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from bayescompare.algebra.least_squares import LeastSquares
from bayescompare.algebra.spectrum import Spectrum
from bayescompare.algebra.triangles import upper_inverses
from bayescompare.basics.arrays import Array, Indices

LARGEST_FOR_CHOLESKY = 1e7
"""A Gram matrix with a larger diagonal than this has rounded away too much of the I in it, and QR takes over."""
NEGLIGIBLE_SS = 1e-22
"""A column left with this share of its sum of squares lay within the flat columns, but for rounding."""


class Rotated(NamedTuple):
    """A group whose weights are taken along its own singular directions."""

    group: int
    columns: slice
    coordinates: slice
    directions: Array


@dataclass(frozen=True, eq=False)
class Arrowhead:
    """The weights' coordinates are those along s, then those that multiply F."""

    rotation: Array
    """From U's coordinates to these."""
    target: Array
    """z."""
    largest: int
    singular: Array
    """s, padded with zeros. If every group is one column, none is made diagonal and these are all zero."""
    diagonal_width: int
    rest: Array
    """F."""
    owners: Indices
    """The group of each column of F."""
    rotated: list[Rotated]
    plain_columns: Indices
    plain_coordinates: Indices
    """Where the other groups' weights are, among Φ's columns and among the coordinates."""
    groups: int
    least_squares: LeastSquares | None = None
    """A shorter way to the evidence, if every group is one column and Φ is well conditioned."""

    @property
    def width(self) -> int:
        return self.diagonal_width + len(self.owners)

    @cached_property
    def rest_groups(self) -> tuple[Indices, tuple[int, ...]]:
        """The groups that have columns in F, and how many each has."""
        groups, counts = np.unique(self.owners, return_counts=True)
        return groups, tuple(counts.tolist())

    def split(self, vectors: Array) -> tuple[Array, Array]:
        """Each vector's coordinates, and by group its squared length outside them."""
        coordinates, outside = np.empty((len(vectors), self.width)), np.zeros((len(vectors), self.groups))
        coordinates[:, self.plain_coordinates] = vectors[:, self.plain_columns]
        for group, columns, places, directions in self.rotated:
            coordinates[:, places] = vectors[:, columns] @ directions
            if directions.shape[0] > directions.shape[1]:
                outside[:, group] = ((vectors[:, columns] - coordinates[:, places] @ directions.T) ** 2).sum(axis=1)
        return coordinates, outside

    def weights(self, coordinates: Array) -> Array:
        width = len(self.plain_columns) + sum(len(part.directions) for part in self.rotated)
        weights = np.empty((len(coordinates), width))
        weights[:, self.plain_columns] = coordinates[:, self.plain_coordinates]
        for _, columns, places, directions in self.rotated:
            weights[:, columns] = coordinates[:, places] @ directions.T
        return weights

    def factor(self, variances: Array) -> "Factor":
        """At points × groups of v."""
        damping = (1 + variances[:, self.largest, None] * self.singular**2) ** -0.5
        used = np.flatnonzero(variances.any(axis=0)[self.owners])
        sds = np.sqrt(variances[:, self.owners[used]])
        top, bottom, log_determinant = orthonormalise(damping[:, :, None] * self.rest[:, used] * sds[:, None, :])
        return Factor(damping, used, sds, top, bottom, log_determinant - 2 * np.log(damping).sum(axis=1))


class Factor(NamedTuple):
    """K at each of some points. With J = diag(damping) F diag(sds), [top; bottom] is an orthonormal basis of [J; I]."""

    damping: Array
    """(1 + v·s²)^−½."""
    used: Indices
    """The columns of F whose v is not zero at every point."""
    sds: Array
    top: Array
    bottom: Array
    """A root of (I + JᵀJ)⁻¹."""
    log_determinant: Array

    def whiten(self, columns: Array) -> tuple[Array, Array]:
        """Two parts whose inner products add up to xᵀK⁻¹y, so that nothing cancels. K⁻¹x is damping × the first."""
        damped = self.damping[:, :, None] * columns
        along = self.top.mT @ damped
        damped -= self.top @ along
        return damped, self.bottom @ along


def orthonormalise(scaled: Array) -> tuple[Array, Array, Array]:
    """For each J: the two parts of the basis, and ln|I + JᵀJ|."""
    points, rank, width = scaled.shape
    if not width:
        return scaled, np.empty((points, 0, 0)), np.zeros(points)
    gram = scaled.mT @ scaled
    unsafe = ~(gram.diagonal(axis1=1, axis2=2).max(axis=1) < LARGEST_FOR_CHOLESKY)
    gram[unsafe] = 0.0
    gram += np.eye(width)
    lower = np.linalg.cholesky(gram)
    diagonal = lower.diagonal(axis1=1, axis2=2).copy()
    bottom = upper_inverses(lower.mT)
    top = scaled @ bottom
    if unsafe.any():
        identities = np.broadcast_to(np.eye(width), (int(unsafe.sum()), width, width))
        basis, triangle = np.linalg.qr(np.concatenate([scaled[unsafe], identities], axis=1))
        top[unsafe], bottom[unsafe] = basis[:, :rank], basis[:, rank:]
        diagonal[unsafe] = np.abs(triangle.diagonal(axis1=1, axis2=2))
    return top, bottom, 2 * np.log(diagonal).sum(axis=1)


def _reduced(spectrum: Spectrum) -> Array:
    """Φ in U's coordinates."""
    reduced = (spectrum.directions * spectrum.singular).T
    reduced[:, spectrum.column_ss <= NEGLIGIBLE_SS * spectrum.flat.removed_ss(spectrum.flat.basis)] = 0.0
    return reduced


def reduced_groups(spectrum: Spectrum, sizes: tuple[int, ...]) -> list[Array]:
    """Each group's columns in U's coordinates."""
    reduced = _reduced(spectrum)
    return [reduced[:, start:end] for start, end in pairwise(accumulate(sizes, initial=0))]


def _column_by_column(spectrum: Spectrum) -> Arrowhead:
    rest, columns = _reduced(spectrum), np.arange(spectrum.width)
    return Arrowhead(
        rotation=np.eye(spectrum.rank),
        target=spectrum.projection,
        largest=0,
        singular=np.zeros(spectrum.rank),
        diagonal_width=0,
        rest=rest,
        owners=columns,
        rotated=[],
        plain_columns=columns,
        plain_coordinates=columns,
        groups=spectrum.width,
        least_squares=LeastSquares.of(spectrum) if rest.any(axis=0).all() else None,
    )


def arrange(spectrum: Spectrum, sizes: tuple[int, ...]) -> Arrowhead:
    if len(sizes) == spectrum.width:
        return _column_by_column(spectrum)
    parts, rank, largest = reduced_groups(spectrum, sizes), spectrum.rank, int(np.argmax(sizes))
    starts = np.cumsum((0, *sizes)).tolist()
    rotation, singular, rotated, diagonal_width = np.eye(rank), np.zeros(rank), [], 0
    if sizes[largest] > 1:
        rotation, values, right = np.linalg.svd(parts[largest], full_matrices=sizes[largest] < rank)
        diagonal_width = len(values)
        singular[:diagonal_width] = values
        rotated.append(Rotated(largest, slice(*starts[largest : largest + 2]), slice(0, diagonal_width), right.T))

    rest: list[Array] = [np.empty((rank, 0))]
    owners: list[int] = []
    plain_columns: list[int] = []
    plain_coordinates: list[int] = []
    for group, part in enumerate(parts):
        if group == largest and sizes[largest] > 1:
            continue
        first = diagonal_width + len(owners)
        if sizes[group] > rank > 0:
            left, values, right = np.linalg.svd(part, full_matrices=False)
            part = left * values
            rotated.append(Rotated(group, slice(*starts[group : group + 2]), slice(first, first + rank), right.T))
        else:
            plain_columns += range(starts[group], starts[group + 1])
            plain_coordinates += range(first, first + sizes[group])
        rest.append(part)
        owners += [group] * part.shape[1]
    return Arrowhead(
        rotation=rotation,
        target=spectrum.projection @ rotation,
        largest=largest,
        singular=singular,
        diagonal_width=diagonal_width,
        rest=rotation.T @ np.hstack(rest) if diagonal_width else np.hstack(rest),
        owners=np.array(owners, dtype=np.intp),
        rotated=rotated,
        plain_columns=np.array(plain_columns, dtype=np.intp),
        plain_coordinates=np.array(plain_coordinates, dtype=np.intp),
        groups=len(sizes),
    )
