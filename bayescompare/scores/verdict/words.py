"""Intervals and names as the verdict and the tables say them."""

import math
from collections.abc import Sequence

from bayescompare.basics.phrases import listing, number
from bayescompare.model.design import Design
from bayescompare.posterior.records import Interval
from bayescompare.scores.intervals import LENGTH_RATIOS, IntervalPair

MOST_NAMED = 3
LARGE_SHIFT = 0.5
PLURALS = {
    "coefficient": "coefficients",
    "weight": "weights",
    "level": "levels' effects",
    "smooth": "points on smooths",
}


def rounded(value: float, length: float) -> str:
    """To the place that gives an interval of that length two digits, or three if it starts with 1 or 2."""
    if value == 0 or not (math.isfinite(value) and 0 < length < math.inf):
        return number(value + 0.0)
    places = 1 - math.floor(math.log10(length / 3))
    if -4 <= places <= 6:
        return f"{round(value, places):z.{max(places, 0)}f}"
    digits = math.floor(math.log10(abs(value))) + places + 1
    return number(round(value, places) + 0.0, min(max(digits, 1), 15))


def span(interval: Interval, length: float | None = None) -> str:
    """As in "1.2 to 3.4". An end that is not zero never reads as zero, since its side may be the point."""
    length = length or interval.q95 - interval.q05
    ends = []
    for end in (interval.q05, interval.q95):
        text = rounded(end, length)
        ends.append(text if text.strip("0.") or end == 0 else number(end, 1))
    return " to ".join(ends)


def spans(pair: IntervalPair) -> tuple[str, str]:
    """A method's interval and that of full Bayes, to the same place."""
    lengths = [interval.q95 - interval.q05 for interval in (pair.own, pair.full)]
    length = min(lengths) or max(lengths)
    return span(pair.own, length) if lengths[0] else f"exactly {number(pair.own.median + 0.0)}", span(pair.full, length)


def sd_span(interval: Interval) -> str:
    digits = 2 if interval.q95 > 1.5 * interval.q05 else 4
    return f"{number(interval.q05, digits)} to {number(interval.q95, digits)}"


def how_it_differs(pair: IntervalPair) -> str:
    """As in "27% too short". A shift is given too if it is large, or if it is all that differs."""
    ratio, phrases = pair.length_ratio, []
    if ratio < LENGTH_RATIOS[0]:
        phrases.append(f"{1 - ratio:.0%} too short" if ratio > 0.01 else "over 99% too short")
    elif ratio > LENGTH_RATIOS[1]:
        phrases.append(f"{ratio - 1:.0%} too long" if ratio < 2 else f"{number(ratio, 2)} times too long")
    if abs(pair.shift) > LARGE_SHIFT or not phrases:
        phrases.append(f"too {'high' if pair.shift > 0 else 'low'} by {number(abs(pair.shift), 2)} sd")
    return " and ".join(phrases)


def some_of(phrases: Sequence[str], total: int) -> str:
    """The phrases, and how many more there are."""
    return listing([*phrases, f"{total - len(phrases):,} more"] if total > len(phrases) else phrases)


def verb(subjects: Sequence[object], singular: str, plural: str) -> str:
    return singular if len(subjects) == 1 else plural


def precisions_name(design: Design) -> str:
    if not design.reads_by_sd:
        return "α/β"
    if design.model.ard:
        return "the weights' prior sds"
    return f"the sd of {next(iter(design.groups))}" if len(design.groups) == 1 else "the groups' sds"
