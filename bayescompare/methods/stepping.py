"""ADVI's stochastic ascent. It travels in long natural-gradient steps, and then settles by averaging short ones."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from bayescompare.basics.arrays import Array
from bayescompare.methods.elbo import Elbo, Normals

TOLERANCE, AIM = 0.1, 0.04
"""Distances from the optimum, in its sds: the one that counts as converged, and the one at which to stop early."""
TRAVEL_RATE, SETTLE_RATE, ROUND = 0.5, 0.15, 100
STILL_TRAVELLING = 0.5
MOST_WEIGHTS_FOR_COLD_START = 100


@dataclass(eq=False)
class Ascent:
    """Stochastic ascent of the ELBO, with a record of its estimate at every step."""

    elbo: Elbo
    nearest_optimum: Callable[[Normals], Normals]
    noise: Callable[[], Array]
    """Gives the standard normal draws of one step."""
    most_steps: int
    history: list[float] = field(default_factory=list)
    known_optimum: Normals | None = None

    @property
    def steps_left(self) -> int:
        return self.most_steps - len(self.history)

    def optimum(self, q: Normals) -> Normals:
        """The one nearest to q. If q is already at the last that was found, there is no need to search again."""
        if self.known_optimum is None or not self.elbo.distance(q, self.known_optimum) < AIM:
            self.known_optimum = self.nearest_optimum(q)
        return self.known_optimum

    def distance(self, q: Normals) -> float:
        return self.elbo.distance(q, self.optimum(q))

    def run(self, q: Normals, rate: float, steps: int) -> tuple[Normals, Normals]:
        """The last iterate of that many steps, and their average."""
        elbo, size, logs = self.elbo, self.elbo.layout.size, self.elbo.layout.logarithms
        mean_total, variance_total = np.zeros(size), np.zeros(size)
        for _ in range(steps):
            value, in_mean, in_log_sd = elbo.estimate(q, self.noise())
            move = rate * elbo.rescaled(in_mean, elbo.weight_covariance(q).times, q.sd**2)
            move[logs] = np.minimum(np.maximum(move[logs], -1), 1)  # a wild step in a logarithm would overflow
            q = Normals(q.mean + move, q.sd * np.exp(np.minimum(np.maximum(rate * in_log_sd / 2, -1), 0.5)))
            if not math.isfinite(q.mean.sum() + q.sd.sum()):
                raise FloatingPointError("ADVI's steps overflowed.")
            mean_total += q.mean
            variance_total += q.sd**2
            self.history.append(value)
        return q, Normals(mean_total / steps, np.sqrt(variance_total / steps))


def travel(ascent: Ascent, q: Normals, may_jump: bool) -> tuple[Normals, bool]:
    """Long steps until the optimum is near. Also tells whether it gave up on them and jumped there."""
    if may_jump and ascent.elbo.guide.solver.sums.width > MOST_WEIGHTS_FOR_COLD_START:
        return ascent.optimum(q), True
    while True:
        q, average = ascent.run(q, TRAVEL_RATE, min(ROUND, ascent.steps_left))
        if not ascent.steps_left:
            return average, False
        optimum = ascent.optimum(average)
        if not ascent.elbo.distance(average, optimum) > STILL_TRAVELLING:
            return q, False
        if may_jump:
            return optimum, True
        if ascent.steps_left <= ascent.most_steps / 2:
            return q, False


def settle(ascent: Ascent, q: Normals) -> tuple[Normals, float]:
    """Average short steps, in rounds that double, until the average is at the optimum. Also gives its distance."""
    if not ascent.steps_left:
        return q, ascent.distance(q)
    averages: list[Normals] = []
    lengths: list[int] = []
    while True:
        lengths.append(min(max(ROUND, sum(lengths)), ascent.steps_left))
        q, of_round = ascent.run(q, SETTLE_RATE, lengths[-1])
        averages.append(of_round)
        average = Normals(*np.average(averages, axis=0, weights=lengths))
        distance = ascent.distance(average)
        if distance < (AIM if sum(lengths) < 8 * ROUND else TOLERANCE) or not ascent.steps_left:
            return average, distance
