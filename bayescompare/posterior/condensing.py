"""A few weighted points in place of thousands, for the central quantiles of very many weights."""

import heapq
from itertools import count

import numpy as np

from bayescompare.algebra.solver import Variances
from bayescompare.basics.arrays import Array

CELLS_PER_GROUP, MOST_GROUPS = 20, 3


def condensed(variances: Variances) -> Variances:
    """The points are cut into small cells, and each cell keeps the mean and covariance of its log variances.

    Quantiles from 5% to 95% move by about a thousandth of their interval's length. Far tails are not kept.
    """
    prior, noise, weight = variances
    groups, values = prior.shape[1], np.column_stack([prior, noise])
    cells = CELLS_PER_GROUP * groups
    if groups > MOST_GROUPS or len(weight) <= 4 * cells * (groups + 1) or not (values > 0).all():
        return variances
    points, weights = [], []
    for mass, centre, axes in _cut(np.log(values), weight, cells):
        steps = np.sqrt(len(axes)) * axes
        points += [centre + steps, centre - steps]
        weights.append(np.full(2 * len(axes), mass / (2 * len(axes))))
    values = np.exp(np.concatenate(points))
    return Variances(values[:, :-1], values[:, -1], np.concatenate(weights))


def _cut(logs: Array, weight: Array, cells: int) -> list[tuple[float, Array, Array]]:
    """Each cell's mass, centre and principal axes. The one that holds the most variance is halved next."""
    queue: list = []
    order = count()

    def add(logs: Array, weight: Array) -> None:
        mass = weight.sum()
        centre = weight @ logs / mass
        variance, directions = np.linalg.eigh((logs - centre).T * weight @ (logs - centre) / mass)
        sds = np.sqrt(np.maximum(variance, 0))
        heapq.heappush(queue, (-mass * sds[-1] ** 2, next(order), logs, weight, centre, (directions * sds).T))

    add(logs[weight > 0], weight[weight > 0])
    while len(queue) < cells and queue[0][0] < -1e-12:
        _, _, logs, weight, centre, axes = heapq.heappop(queue)
        above = (logs - centre) @ axes[-1] > 0
        add(logs[above], weight[above])
        add(logs[~above], weight[~above])
    return [(weight.sum(), centre, axes) for _, _, _, weight, centre, axes in queue]
