"""Closing rows of sums, means or sds, which would pass for observations. They are known by their numbers."""

from collections.abc import Sequence

import numpy as np

from bayescompare.arrays import Array, Indices
from bayescompare.data.options import flag
from bayescompare.data.reading.cells import matches, trim
from bayescompare.data.reading.sheet import Sheet

_MOST_ROWS = 10
_FEWEST_ABOVE = 3
_COINCIDENCE = 1e-4
"""A row is a summary only if the chance that an observation would agree as well is below this."""
_LABEL = r"(?i:(?:grand )?totals?|sum|mean|average):?"


def first_closing_row(target: Array, others: Sequence[Array]) -> int | None:
    """Where the summaries start, if the table ends in any. NaN is a cell without a number."""
    filled = np.flatnonzero(~np.isnan(target))
    with np.errstate(all="ignore"):
        for start in filled[_FEWEST_ABOVE:][-_MOST_ROWS:]:
            closing = filled[filled >= start]
            # The target alone clears nearly every table, at a small part of the cost.
            above = _Above(target[:start])
            if any(above.chance(target[row]) < 1 for row in closing) and _summarise(closing, [target, *others]):
                return int(start)
    return None


def _summarise(closing: Indices, columns: list[Array]) -> bool:
    """Whether each row is some statistic of the rows above the first, and one of them beyond coincidence."""
    aboves = [(_Above(column[: closing[0]]), column) for column in columns]
    least_chance = 1.0
    for row in closing:
        cells = [
            (above, float(column[row])) for above, column in aboves if above.count > 1 and np.isfinite(column[row])
        ]
        agreeing = [above.has_statistic(value) for above, value in cells]
        # A total may have a running number, or a rate, beside its sums.
        if aboves[0][0].count < 2 or np.isinf(columns[0][row]) or not agreeing[0] or 2 * sum(agreeing) < len(cells):
            return False
        chances = [above.chance(value) for above, value in cells]
        is_total = aboves[0][0].is_sum(columns[0][row])
        if is_total or 3 * sum(agreeing) >= 2 * len(cells):
            least_chance = min(least_chance, float(np.prod(chances)))
    return least_chance < _COINCIDENCE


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

    def is_sum(self, value: float) -> bool:
        return bool(abs(value - self.total) <= self._sum_tolerance(value))

    def chance(self, value: float) -> float:
        """Roughly how often an observation would be this near the sum, mean or sd. It is 1 if it is not near."""
        distance = max(self.sd, abs(value - self.mean))
        population_sd = self.sd * np.sqrt(1 - 1 / self.count)
        if self.is_sum(value):
            chance = 2 * self._sum_tolerance(value) / distance
            if not self.values.min() <= value <= self.values.max():
                chance /= self.count  # how often the last observation is the most extreme
        elif _is_near(value, [self.mean, self.sd, population_sd]):
            chance = 2 * _rounding(value) / distance
        else:
            return 1.0
        return float(np.fmin(max(chance, np.mean(self.values == value)), 1.0))

    def has_statistic(self, value: float) -> bool:
        spreads = [self.sd, self.sd * np.sqrt(1 - 1 / self.count), self.sd**2, self.sd / np.sqrt(self.count)]
        quantiles = np.quantile(self.values, [0, 0.25, 0.5, 0.75, 1])
        return self.is_sum(value) or _is_near(value, [self.mean, self.count, *spreads, *quantiles])

    def _sum_tolerance(self, value: float) -> float:
        """The sum may have been taken before the cells above were rounded."""
        last = self.values[-20:]
        if (last == np.round(last)).all():
            return _rounding(value)
        return _rounding(value) + 2 * min(map(_rounding, last)) * np.sqrt(self.count)


def _is_near(value: float, statistics: list[float]) -> bool:
    return any(abs(value - statistic) <= _rounding(value) for statistic in statistics)


def _rounding(value: float) -> float:
    """Half a unit in the last place that the value shows, and a little for the arithmetic."""
    decimals = len(np.format_float_positional(value, trim="-").partition(".")[2])
    return 0.5 * 10.0**-decimals + 1e-12 * abs(value)


def refuse_labelled_summary(sheet: Sheet, row: int, target_name: str) -> None:
    """A last row that calls itself a total is not fitted even if its numbers are out of date."""
    for column in sheet.columns[:5]:
        if isinstance(column.values, np.ndarray) or not matches(trim(column.values[row : row + 1]), _LABEL).any():
            continue
        rows = np.flatnonzero(matches(trim(column.values), _LABEL))
        if rows[0] >= max(row - 2, 2) and len(set(column.values[rows[0] :].to_pylist())) >= len(rows):
            advice = f"Delete that row, or if it is an observation, add {flag('as-is', target_name)}."
            raise sheet.cell_error(column, rows[0], f"looks like a summary of the rows above. {advice}")
