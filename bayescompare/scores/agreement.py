"""Whether a method agrees with full Bayes."""

import math
from dataclasses import dataclass

from bayescompare.scores.distance import LARGEST_KL, Distance, GroupDistance
from bayescompare.scores.intervals import LARGEST_SHIFT
from bayescompare.scores.monte_carlo import ALLOWED_ERRORS

RATIO_PERCENTILES = (10.0, 90.0)
FEW_PARAMETERS, FEW_SPARE_ROWS = 5.0, 25.0
SAME_MAXIMUM_NATS = 1e-3


@dataclass(frozen=True)
class Agreement:
    """On every group's α/β, on the medians and 90% intervals of the weights, and on predictions."""

    ratio: bool
    weights: bool
    predictions: bool
    causes: tuple[str, ...] = ()
    """Keys, as listed in docs/scores.md."""

    @property
    def agrees(self) -> bool:
        return self.ratio and self.weights and self.predictions


def ratio_agrees(percentile: float, error: float = 0.0) -> bool:
    """`error` is the percentile's Monte Carlo standard error."""
    low, high = RATIO_PERCENTILES
    return low - ALLOWED_ERRORS * error <= percentile <= high + ALLOWED_ERRORS * error


def group_agrees(group: GroupDistance) -> bool:
    return ratio_agrees(group.ratio_percentile, group.percentile_error)


def passes_by_allowance(distance: Distance, agreement: Agreement) -> bool:
    """Whether it agrees on something only because Monte Carlo error is allowed for."""
    precisions = all(ratio_agrees(group.ratio_percentile) for group in distance.groups.values())
    weights = distance.lengths_within_limits and distance.weight_shift <= LARGEST_SHIFT
    return (
        (agreement.ratio and not precisions)
        or (agreement.weights and not weights)
        or (agreement.predictions and distance.kl >= LARGEST_KL)
    )


def judge(distance: Distance) -> Agreement:
    """A method is faulted only for what lies beyond a threshold by more than Monte Carlo error."""
    assert distance.intervals is not None, "A result of format 1 keeps the verdict that it was saved with."
    # KL grows as the square of a small error, so its roots add.
    largest_kl = (math.sqrt(LARGEST_KL) + ALLOWED_ERRORS * math.sqrt(distance.kl_error)) ** 2
    return Agreement(
        ratio=all(map(group_agrees, distance.groups.values())),
        weights=not distance.intervals.departing,
        predictions=distance.kl < largest_kl,
    )
