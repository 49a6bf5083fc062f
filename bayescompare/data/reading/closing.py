"""Closing rows of sums, means or sds, which would pass for observations. They are known by their numbers."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np

from bayescompare.basics.arrays import Array, Indices
from bayescompare.data.options import flag
from bayescompare.data.reading.cells import matches, trim
from bayescompare.data.reading.sheet import Sheet

_MOMENTS = ("sum", "mean", "sd")
_MOST_ROWS = 10
_FEWEST_ABOVE = 3
_COINCIDENCE = 1e-4
"""A row is a summary only if the chance that an observation would agree as well is below this."""
_LABEL = r"(?i:(?:grand )?totals?|sum|mean|average):?"


def first_closing_row(target: Array, others: Sequence[Array]) -> int | None:
    """Where the summaries start, if the table ends in any. NaN is a cell without a number."""
    filled = np.flatnonzero(np.isfinite(target))
    with np.errstate(all="ignore"):
        for start in filled[max(_FEWEST_ABOVE, len(filled) // 2) :][-_MOST_ROWS:]:
            closing = filled[filled >= start]
            # The target alone clears nearly every table, at a small part of the cost.
            above, values = _Above(target[:start]), target[closing].tolist()
            could_be = any(map(above.moments, values)) and all(map(above.statistics, values))
            if could_be and _chance_of_agreeing(closing, [target, *others]) < _COINCIDENCE:
                return int(start)
    return None


def _chance_of_agreeing(closing: Indices, columns: list[Array]) -> float:
    """That observations would agree this well with the rows above. It is 1 unless each row is another statistic."""
    aboves = [(_Above(column[: closing[0]]), column) for column in columns]
    chance = 1.0
    taken: set[str] = set()
    for row in closing:
        cells = [(above, float(column[row])) for above, column in aboves if np.isfinite(column[row])]
        matched = [above.statistics(value) for above, value in cells]
        if any("sum" in names and above.is_beyond(value) for names, (above, value) in zip(matched, cells, strict=True)):
            # A row of totals may give the mean of a rate, and may have a running number.
            matched = [names | {"sum"} if "mean" in names else names for names in matched]
        votes = Counter(name for names in matched for name in names)
        statistic = max(sorted(matched[0] - taken), key=lambda name: (votes[name], name in _MOMENTS), default=None)
        if statistic is None or votes[statistic] < (1 / 2 if statistic == "sum" else 2 / 3) * len(cells):
            return 1.0
        taken.add(statistic)
        for names, (above, value) in zip(matched, cells, strict=True):
            if statistic in _MOMENTS and statistic in names:
                chance *= above.chance(value)
    return chance


class _Above:
    """A column's numbers above a row."""

    def __init__(self, column: Array) -> None:
        finite = np.isfinite(column)
        self.values = column if finite.all() else column[finite]
        self.count = np.float64(len(self.values))
        self.total: float = self.values.sum()
        self.mean: float = self.total / self.count
        deviations = self.values - self.mean
        self.sd = np.float64(np.sqrt(deviations @ deviations / (self.count - 1)))
        self.population_sd = self.sd * np.sqrt(1 - 1 / self.count)

    def moments(self, value: float) -> set[str]:
        """Which of the sum, the mean and the sd it could be."""
        agrees = {
            "sum": self._is_sum(value),
            "mean": _is_near(value, self.mean),
            "sd": _is_near(value, self.sd) or _is_near(value, self.population_sd),
        }
        return {name for name in _MOMENTS if agrees[name]}

    def statistics(self, value: float) -> set[str]:
        """Those, and the others that come with them."""
        return self.moments(value) | {name for name, other in self._others.items() if _is_near(value, other)}

    def is_beyond(self, value: float) -> bool:
        return len(self.values) > 1 and not self.values.min() <= value <= self.values.max()

    def chance(self, moment: float) -> float:
        """Roughly how often an observation would come this near to the sum, the mean or the sd."""
        if not self.sd > 0 or moment in self.values:
            return 1.0
        is_sum = "sum" in self.moments(moment)
        tolerance = self._sum_tolerance(moment) if is_sum else _rounding(moment)
        chance = 2 * tolerance / max(self.sd, abs(moment - self.mean))
        if is_sum and self.is_beyond(moment):
            chance /= self.count  # the last observation is seldom the most extreme
        decimals = _decimals(moment)
        if 0 < decimals < 15 and (self.values == np.round(self.values, decimals - 1)).all():
            chance /= self.count  # no observation has as many decimals
        return float(np.fmin(chance, 1.0))

    @cached_property
    def _others(self) -> dict[str, float]:
        others = {"count": self.count, "variance": self.sd**2, "standard error": self.sd / np.sqrt(self.count)}
        if self.count:
            quartiles = np.quantile(self.values, [0, 0.25, 0.5, 0.75, 1])
            others |= zip(("least", "lower quartile", "median", "upper quartile", "greatest"), quartiles, strict=True)
        return others

    def _is_sum(self, value: float) -> bool:
        miss = abs(value - self.total)
        plainly_not = miss > 1 + self.count**0.5 + 1e-9 * abs(value)  # beyond any rounding, which is dear to find
        return not plainly_not and miss <= self._sum_tolerance(value)

    def _sum_tolerance(self, value: float) -> float:
        """The sum may have been taken before the cells above were rounded."""
        last = self.values[-20:]
        if (last == np.round(last)).all():
            return _rounding(value)
        return _rounding(value) + 2 * min(map(_rounding, last)) * np.sqrt(self.count)


def _is_near(value: float, statistic: float) -> bool:
    return bool(abs(value - statistic) <= _rounding(value))


def _rounding(value: float) -> float:
    """Half a unit in the last place that the value shows, and a little for the arithmetic."""
    return 0.5 * 10.0 ** -_decimals(value) + 1e-12 * abs(value)


@lru_cache(maxsize=256)
def _decimals(value: float) -> int:
    return len(np.format_float_positional(value, trim="-").partition(".")[2])


def refuse_labelled_summary(sheet: Sheet, row: int, target_name: str) -> None:
    """A last row that calls itself a total is not fitted even if its numbers are out of date."""
    for column in sheet.columns[:5]:
        if isinstance(column.values, np.ndarray) or not matches(trim(column.values[row : row + 1]), _LABEL).any():
            continue
        rows = np.flatnonzero(matches(trim(column.values), _LABEL))
        if rows[0] >= max(row - 2, 2) and len(set(column.values[rows[0] :].to_pylist())) >= len(rows):
            advice = f"Delete that row, or if it is an observation, add {flag('as-is', target_name)}."
            raise sheet.cell_error(column, rows[0], f"looks like a summary of the rows above. {advice}")
