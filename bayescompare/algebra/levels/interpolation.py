"""A few sets of the levels' variances, whose results give those at very many by Chebyshev interpolation.

Whatever the elimination yields is analytic in a group's v, but for v ≤ −1/s², where s² is the largest eigenvalue of
the group's ZᵀZ. In u = ln(1 + v·s²) that leaves a strip of half-width π round the real line, so the error falls
geometrically with the nodes (Trefethen 2013, theorem 8.2). Many levels fix v closely, so a handful of nodes is enough.
"""

import math
from typing import NamedTuple

import numpy as np

from bayescompare.basics.arrays import Array, Indices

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


def choose_nodes(variances: Array, largest_eigenvalues: Array, error: float) -> Nodes:
    """For points × groups of v. The points are their own nodes if that takes no more."""
    distinct, place = distinct_rows(variances)
    positions = np.log1p(distinct * largest_eigenvalues)
    axes = [_axis(along, error) for along in positions.T]
    if len(distinct) <= math.prod(map(len, axes)):
        return Nodes(distinct, place, None)
    weights = np.ones((len(distinct), 1))
    for axis, along in zip(axes, positions.T, strict=True):
        weights = (weights[:, :, None] * _lagrange(axis, along)[:, None, :]).reshape(len(distinct), -1)
    grid = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))
    return Nodes(np.expm1(grid) / largest_eigenvalues, place, weights)


def _axis(positions: Array, error: float) -> Array:
    low, high = math.floor(positions.min() / ROUNDING) * ROUNDING, (positions.max() // ROUNDING + 1) * ROUNDING
    count = math.ceil(-math.log(error) / math.asinh(2 * STRIP / (high - low)))
    if len(own := np.unique(positions)) <= min(count, 2):
        return own
    return (low + high) / 2 + (high - low) / 2 * np.polynomial.chebyshev.chebpts1(count)


def _lagrange(axis: Array, positions: Array) -> Array:
    """Positions × nodes: each node's weight."""
    if len(axis) == 1:
        return np.ones((len(positions), 1))
    centre, half = (axis[0] + axis[-1]) / 2, (axis[-1] - axis[0]) / 2
    at_nodes, at_positions = (
        np.polynomial.chebyshev.chebvander((values - centre) / half, len(axis) - 1) for values in (axis, positions)
    )
    return np.linalg.solve(at_nodes.T, at_positions.T).T
