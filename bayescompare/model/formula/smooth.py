"""s(x): the P-spline of Eilers and Marx (1996), as a flat straight line plus penalised weights.

The smooth is Bc, for k cubic B-splines B on even knots. The prior is on the second differences w = Dc, which leaves
straight lines free. So Bc = a + bx + BZw for any Z with DZ = I. The intercept and the flat column x carry a + bx, and
the block is BZ. Z is chosen to make BZ orthogonal to 1 and x on the training rows, so that b is the overall trend.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from bayescompare.basics.arrays import Array, row_blocks
from bayescompare.data.inputs import Inputs
from bayescompare.model.formula.arithmetic import Steps
from bayescompare.model.formula.blocks import Computed


@dataclass(frozen=True, eq=False)
class Smooth(Computed):
    """The penalised part of a smooth. `label` is also the name of the flat column that is its straight part.

    On a grid x from `low` to `high`, the whole smooth is that column's coefficient times x, plus `at(x)` times this
    block's weights. Subtract the coefficient times `mean` to centre it on the training rows.
    """

    kind: ClassVar[str] = "smooth"
    low: float
    high: float
    mean: float
    mixing: Array
    """Z, which is k × (k − 2)."""

    @property
    def width(self) -> int:
        return self.mixing.shape[1]

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(f"s({self.label})[{index + 1}]" for index in range(self.width))

    def at(self, x: Array) -> Array:
        """The columns at these values of the smooth's variable."""
        return _splines((x - self.low) / (self.high - self.low), len(self.mixing)) @ self.mixing

    def columns(self, inputs: Inputs) -> Array:
        return self.at(self.values(inputs))


def learn_smooth(label: str, steps: Steps, x: Array, count: int) -> Smooth:
    """The smooth of `count` splines for the training values x."""
    low, high = float(x.min()), float(x.max())
    position = (x - low) / (high - low)
    centred = position - position.mean()
    means, slopes = np.zeros((2, count))
    for rows in row_blocks(len(x), count):
        splines = _splines(position[rows], count)
        means += splines.sum(axis=0) / len(x)
        slopes += centred[rows] @ splines
    # DZ = I, and the columns of BZ have no mean and no slope.
    conditions = np.vstack([np.diff(np.eye(count), n=2, axis=0), means, slopes / (centred @ centred)])
    mixing = np.linalg.solve(conditions, np.eye(count, count - 2))
    return Smooth(label, steps, low, high, float(x.mean()), mixing)


def _splines(position: Array, count: int) -> Array:
    """Cubic B-splines on even knots that cover 0 to 1. Beyond those ends they follow their tangents."""
    knots_passed = position * (count - 3)
    inside = np.clip(knots_passed, 0, count - 3)
    interval = np.minimum(inside.astype(np.intp), count - 4)
    u = inside - interval
    v = 1 - u
    values = np.column_stack([v**3, 3 * u**3 - 6 * u**2 + 4, 3 * v**3 - 6 * v**2 + 4, u**3]) / 6
    tangents = np.column_stack([-(v**2), 3 * u**2 - 4 * u, 4 * v - 3 * v**2, u**2]) / 2
    splines = np.zeros((len(position), count))
    nonzero = values + (knots_passed - inside)[:, None] * tangents
    np.put_along_axis(splines, interval[:, None] + np.arange(4), nonzero, axis=1)
    return splines
