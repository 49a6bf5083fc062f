"""The small records that a fit is made of."""

from dataclasses import dataclass
from typing import NamedTuple

from bayescompare.basics.arrays import Array
from bayescompare.basics.phrases import legible, number


class Interval(NamedTuple):
    """A median and central 90% interval. A point estimate has three equal values."""

    q05: float
    median: float
    q95: float

    def as_sd(self) -> "Interval":
        """The interval of 1/√x, for one of a precision x."""
        return Interval(*(precision**-0.5 if precision else float("inf") for precision in reversed(self)))

    def __str__(self) -> str:
        span = "" if self.q05 == self.q95 else f" ({number(self.q05)} to {number(self.q95)})"
        return legible(number(self.median) + span)


class GroupFit(NamedTuple):
    """One group of weights: their sd, which is 1/√α, their precision α, and α/β."""

    sd: Interval
    alpha: Interval
    ratio: Interval


class Maximum(NamedTuple):
    """A local maximum of the evidence. `ratio` and `alpha` are the first group's."""

    ratio: float
    alpha: float
    beta: float
    log_evidence: float
    kept: tuple[str, ...] | None = None
    """With several groups, those whose sd is not zero."""


class Chains(NamedTuple):
    """What is known of a Markov chain's run."""

    number: int
    draws: int
    """In each chain."""
    divergences: int | None = None
    e_bfmi: float | None = None


class Iterates(NamedTuple):
    """The steps of an iteration, from its start: α as steps × groups, and β."""

    alpha: Array
    beta: Array


@dataclass(frozen=True)
class Traits:
    """What kind of answer a method gives, which decides how it is scored, judged and shown.

    Example:
        >>> fit(Model(), outliers(), "evidence").traits.point_estimate
        True
    """

    description: str = ""
    """As in "The model was fitted by …"."""
    infers: bool = True
    """False if the user set the precisions."""
    point_estimate: bool = False
    mean_field: bool = False
    full_bayes: bool = False
    """Whether it would give the exact posterior if it ran for ever."""
    markov_chains: bool = False
    stochastic: bool = False
    """Whether its numbers carry Monte Carlo error."""
