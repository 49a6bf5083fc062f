"""A few sets of the levels' variances, whose results give those at very many by Chebyshev interpolation.

Whatever the elimination yields is analytic in a group's v, but for v ≤ −1/s², where s² is the largest eigenvalue of
the group's ZᵀZ. In u = ln(1 + v·s²) that leaves a strip of half-width π round the real line, so the error falls
geometrically with the nodes (Trefethen 2013, theorem 8.2). Many levels fix v closely, so a handful of nodes is enough.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from bayescompare.basics.arrays import Array, Indices, Mask

STRIP = 3.0
FOR_EVIDENCE, FOR_MOMENTS = 1e-12, 1e-8
"""Relative errors. The log evidence needs more digits, since its terms grow with the rows."""
ROUNDING = 0.125
"""Ranges are widened to multiples of this, so that similar sets of points share their nodes."""


class Nodes(NamedTuple):
    variances: Array
    """Nodes × groups."""
    place: Indices
    """For each point, its line of `weights`, or without those its own node."""
    weights: Array | None

    def at(self, values: Array, points: slice = slice(None)) -> Array:
        """From values by node along the first axis, to values by point."""
        if self.weights is None:
            return values[self.place[points]]
        return np.tensordot(self.weights[self.place[points]], values, axes=1)

    def at_own(self, values: Array, points: Indices) -> Array:
        """From nodes × rows × … of values, to each row's at its own point."""
        if self.weights is None:
            return values[self.place[points], np.arange(len(points))]
        return np.einsum("rn,nr...->r...", self.weights[self.place[points]], values)

    def shares(self, values: Array) -> Array:
        """From values by point along the first axis, to what each node holds of their sum."""
        totals = np.zeros((self.place.max() + 1, *values.shape[1:]))
        np.add.at(totals, self.place, values)
        return totals if self.weights is None else self.weights.T @ totals


def distinct_rows(values: Array) -> tuple[Array, Indices]:
    """As `np.unique` along the first axis with its inverse, which takes ten times as long."""
    order = np.lexsort(values.T)
    ordered, place = values[order], np.empty(len(values), dtype=np.intp)
    is_new = np.append(True, (ordered[1:] != ordered[:-1]).any(axis=1))
    place[order] = np.cumsum(is_new) - 1
    return ordered[is_new], place


@dataclass(frozen=True, eq=False)
class Box:
    """A range of u for each group."""

    largest_eigenvalues: Array
    low: Array
    high: Array

    @classmethod
    def round(cls, largest_eigenvalues: Array, variances: Array) -> "Box":
        """The box round those points × groups of v."""
        positions = np.log1p(variances * largest_eigenvalues)
        low, high = positions.min(axis=0), positions.max(axis=0)
        varies = low < high
        low = np.where(varies, np.floor(low / ROUNDING) * ROUNDING, low)
        return cls(largest_eigenvalues, low, np.where(varies, np.ceil(high / ROUNDING) * ROUNDING, high))

    def holds(self, variances: Array) -> Mask:
        positions = np.log1p(variances * self.largest_eigenvalues)
        return ((positions >= self.low) & (positions <= self.high)).all(axis=1)

    @np.errstate(divide="ignore")
    def counts(self, error: float) -> list[int]:
        """Of the nodes along each axis."""
        needed = -math.log(error) / np.arcsinh(2 * STRIP / (self.high - self.low))
        return [max(math.ceil(count), 1) for count in needed.tolist()]

    def interpolation(self, variances: Array, error: float) -> tuple[Array, Array]:
        """The nodes' v, and their weights at those points."""
        centre, half, axes = (self.low + self.high) / 2, (self.high - self.low) / 2, []
        positions = (np.log1p(variances * self.largest_eigenvalues) - centre) / np.where(half > 0, half, 1)
        weights = np.ones((len(variances), 1))
        for count, along in zip(self.counts(error), positions.T, strict=True):
            axes.append(chebpts1(count))
            own = np.linalg.solve(chebvander(axes[-1], count - 1).T, chebvander(along, count - 1).T).T
            weights = (weights[:, :, None] * own[:, None, :]).reshape(len(variances), -1)
        grid = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))
        return np.expm1(centre + half * grid) / self.largest_eigenvalues, weights


def choose_nodes(variances: Array, largest_eigenvalues: Array, error: float, usual: Box | None) -> Nodes:
    """For points × groups of v. They are their own nodes if that takes no more, unless they lie in the `usual` box."""
    distinct, place = distinct_rows(variances)
    inside = np.zeros(len(distinct), dtype=bool) if usual is None or len(distinct) == 1 else usual.holds(distinct)
    if not inside.any():
        nodes, weights = _fewest_nodes(distinct, largest_eigenvalues, error)
        return Nodes(nodes, place, weights)
    assert usual is not None
    nodes, usual_weights = usual.interpolation(distinct[inside], error)
    if inside.all():
        return Nodes(nodes, place, usual_weights)
    further, further_weights = _fewest_nodes(distinct[~inside], largest_eigenvalues, error)
    weights = np.zeros((len(distinct), len(nodes) + len(further)))
    weights[inside, : len(nodes)] = usual_weights
    weights[~inside, len(nodes) :] = np.eye(len(further)) if further_weights is None else further_weights
    return Nodes(np.vstack([nodes, further]), place, weights)


def _fewest_nodes(distinct: Array, largest_eigenvalues: Array, error: float) -> tuple[Array, Array | None]:
    box = Box.round(largest_eigenvalues, distinct)
    return (distinct, None) if len(distinct) <= math.prod(box.counts(error)) else box.interpolation(distinct, error)
