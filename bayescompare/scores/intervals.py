"""Which of a fit's medians and 90% intervals differ from those of full Bayes. Unlike sds, these always exist."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from bayescompare.basics.arrays import Array, Indices, Mask
from bayescompare.posterior.records import Interval
from bayescompare.scores.monte_carlo import quantile_bounds
from bayescompare.scores.terms import Terms

LARGEST_SHIFT = 0.25
LENGTH_RATIOS = (0.8, 1.25)
SDS_IN_AN_INTERVAL = 3.2897
"""Of a normal distribution's central 90%."""
QUANTILE_ERROR = 0.005
"""The accuracy of an exact quantile, as a share of its interval's length."""
MOST_KEPT = 20


@dataclass(frozen=True)
class IntervalPair:
    """One term's median and 90% interval in the user's units, by some method and by full Bayes."""

    name: str
    kind: str
    """"coefficient", "weight", "level" or "smooth"."""
    own: Interval
    full: Interval

    @property
    def length_ratio(self) -> float:
        return float(length_ratios(np.array(self.own), np.array(self.full)))

    @property
    def shift(self) -> float:
        return float(median_shifts(np.array(self.own), np.array(self.full)))


@dataclass(frozen=True)
class Differing:
    """The terms that lie beyond a threshold by more than Monte Carlo error."""

    compared: dict[str, int]
    departing: dict[str, int]
    too_short: dict[str, int]
    """Each counts terms by kind, and leaves out a kind that has none."""
    worst: tuple[IntervalPair, ...]
    """Of those departing, the worst first: for each kind, up to 20 that are held at zero and 20 others."""
    zero_changes: int
    """How many intervals exclude zero under one method and not under the other."""
    across_zero: tuple[IntervalPair, ...]
    """Up to 20 of those, the worst first."""


def length_ratios(own: Array, full: Array) -> Array:
    both_held = (own[2] == own[0]) & (full[2] == full[0])
    return np.where(both_held, 1.0, (own[2] - own[0]) / _length(full))


def median_shifts(own: Array, full: Array) -> Array:
    return SDS_IN_AN_INTERVAL * (own[1] - full[1]) / _length(full)


def _length(central: Array) -> Array:
    """A term that the model holds at zero has no length."""
    return np.maximum(central[2] - central[0], 1e-300)


def excludes_zero(central: Array) -> Mask:
    return (central[0] > 0) | (central[2] < 0)


def crosses_zero(own: Array, full: Array, least_move: float) -> Mask:
    """Whether just one interval excludes zero, by ends that differ by more than that share of the full one's length."""
    moved = np.abs(own - full) > least_move * _length(full)
    return (excludes_zero(own) != excludes_zero(full)) & np.where(own[1] + full[1] > 0, moved[0], moved[2])


@np.errstate(divide="ignore")
def severity(own: Array, full: Array) -> Array:
    """How far each term is from full Bayes, on a scale where the thresholds are at 1."""
    of_length = np.abs(np.log(length_ratios(own, full))) / np.log(LENGTH_RATIOS[1])
    found = np.maximum(of_length, np.abs(median_shifts(own, full)) / LARGEST_SHIFT)
    return np.where((own == full).all(axis=0), 0.0, found)


def zero_matters(terms: Terms) -> Mask:
    """Not for a point of a smooth, nor for an intercept that no formula asked for."""
    matters = np.array(terms.kinds) != "smooth"
    if not terms.fit.model.formula and terms.names[0] == "intercept":
        matters[0] = False
    return matters


def pair(terms: Terms, term: int, own: Array, full: Array) -> IntervalPair:
    return IntervalPair(terms.names[term], terms.kinds[term], Interval(*own.tolist()), Interval(*full.tolist()))


def find_differing(own: Terms, full: Terms) -> Differing:
    """All terms are screened on their quantiles, and only the suspects' Monte Carlo errors are found."""
    how_bad = severity(own.central, full.central)
    changes = crosses_zero(own.central, full.central, QUANTILE_ERROR) & zero_matters(full)
    suspects = np.flatnonzero(~(how_bad < 1) | changes)
    (own_low, own_high), (full_low, full_high) = quantile_bounds(own, suspects), quantile_bounds(full, suspects)

    longest_full, shortest_full = full_high[2] - full_low[0], full_low[2] - full_high[0]
    too_short = own_high[2] - own_low[0] < LENGTH_RATIOS[0] * shortest_full
    too_long = own_low[2] - own_high[0] > LENGTH_RATIOS[1] * longest_full
    least_gap = np.maximum(own_low[1] - full_high[1], full_low[1] - own_high[1])
    shifted = SDS_IN_AN_INTERVAL * least_gap > LARGEST_SHIFT * _length(full.central[:, suspects])
    undefined = np.isnan(how_bad[suspects])
    settled = _side_is_settled(own_low, own_high) & _side_is_settled(full_low, full_high)

    def worst_first(terms: Indices) -> list[int]:
        # Pruned weights tie, as infinitely bad, so the furthest from zero lead.
        order = np.lexsort((-np.abs(median_shifts(own.central, full.central))[terms], -how_bad[terms]))
        return terms[order].tolist()

    def pairs(terms: list[int]) -> tuple[IntervalPair, ...]:
        return tuple(pair(full, term, own.central[:, term], full.central[:, term]) for term in terms)

    departing = worst_first(suspects[too_short | too_long | shifted | undefined])
    across_zero = worst_first(suspects[changes[suspects] & settled])
    seen: Counter[tuple[str, bool]] = Counter()
    worst = []
    for term in departing:
        sort = full.kinds[term], own.central[0, term] == own.central[2, term]
        seen[sort] += 1
        if seen[sort] <= MOST_KEPT:
            worst.append(term)
    return Differing(
        compared=dict(Counter(full.kinds)),
        departing=dict(Counter(full.kinds[term] for term in departing)),
        too_short=dict(Counter(full.kinds[term] for term in suspects[too_short])),
        worst=pairs(worst),
        zero_changes=len(across_zero),
        across_zero=pairs(across_zero[:MOST_KEPT]),
    )


def _side_is_settled(low: Array, high: Array) -> Mask:
    """Whether Monte Carlo error could move neither end of an interval across zero."""
    return ((low[0] > 0) == (high[0] > 0)) & ((low[2] < 0) == (high[2] < 0))
