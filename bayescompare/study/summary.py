"""Statistics of trials, with Monte Carlo errors.

Models share their data, so rows are not independent. Replicates are, and every error is taken across them.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayescompare.basics.arrays import Array, Indices
from bayescompare.jobs.selection.criteria import CRITERIA
from bayescompare.methods import FULL_BAYES
from bayescompare.study.result import StudyResult

CRITERION_NAMES = CRITERIA | {"aic": "AIC", "bic": "BIC"}
ERRORS = 2.0
"""An interval reaches this many standard errors each way."""
ROUNDING = 1e-12
FEW_REPLICATES = 10
"""A statistic that rests on fewer is marked in a report."""


class Statistic(NamedTuple):
    """The ends are NaN where there is no error to be had."""

    value: float
    low: float
    high: float


type Point = Mapping[str, Any]
"""A value for each of some axes."""


class Cell(NamedTuple):
    """A statistic of one series at one grid point."""

    series: str
    point: Point
    found: Statistic
    replicates: int

    @property
    def rests_on_few(self) -> bool:
        return self.replicates < FEW_REPLICATES


type Estimator = Callable[[Array, Indices], Statistic]
"""Of values, and the replicate of each."""


@np.errstate(invalid="ignore", over="ignore")
def _mean_error(values: Array, replicates: Indices) -> float:
    _, group = np.unique(replicates, return_inverse=True)
    totals = np.bincount(group, values - values.mean())
    count = len(totals)
    return math.sqrt(totals @ totals * count / (count - 1)) / len(values) if count > 1 else math.nan


@np.errstate(invalid="ignore", over="ignore")
def mean(values: Array, replicates: Indices) -> Statistic:
    centre, reach = float(values.mean()), ERRORS * _mean_error(values, replicates)
    return Statistic(centre, centre - reach, centre + reach)


def share(values: Array, replicates: Indices) -> Statistic:
    """Wilson's interval, which keeps a width at 0% and 100%.

    Its count is that of the independent yes-or-no trials that would have the error seen across replicates.
    """
    centre, error = float(values.mean()), _mean_error(values, replicates)
    if math.isnan(error):
        return Statistic(centre, math.nan, math.nan)
    count: float = len(np.unique(replicates))
    if error > ROUNDING:
        count = max(count, centre * (1 - centre) / error**2)
    pull = ERRORS**2 / count
    middle = (centre + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * centre * (1 - centre) + pull**2 / 4) / (1 + pull)
    return Statistic(centre, *np.clip([middle - reach, middle + reach], [0, centre], [centre, 1]).tolist())


@np.errstate(invalid="ignore")
def median(values: Array, replicates: Indices) -> Statistic:
    """Woodruff's interval, from the error of the share below the median. It holds for 0 and ∞ too."""
    centre = float(np.median(values))
    error = max(_mean_error(below.astype(float), replicates) for below in (values < centre, values <= centre))
    if math.isnan(error):
        return Statistic(centre, math.nan, math.nan)
    reach = min(ERRORS * error, 0.5)
    ends = np.quantile(values, 0.5 - reach, method="lower"), np.quantile(values, 0.5 + reach, method="higher")
    return Statistic(centre, *map(float, ends))


@dataclass(frozen=True, eq=False)
class Summary:
    """A study's trials, by series: a method or criterion, with the kind of noise if that varies."""

    result: StudyResult

    @cached_property
    def _noise_axis(self) -> str | None:
        saved = self.result.manifest
        if not isinstance(saved.study["model"].get("noise"), list):
            return None
        return "model_noise" if "model_noise" in saved.axes else "noise"

    @cached_property
    def axes(self) -> dict[str, list[Any]]:
        """The values of each axis that varies within a series."""
        trials, axes = self.result.trials, self.result.manifest.axes
        values = {axis: trials[axis].unique().tolist() for axis in axes if axis != self._noise_axis}
        return {axis: found for axis, found in values.items() if len(found) > 1}

    @cached_property
    def series(self) -> pd.Series:
        """Each row's. α/β and the reference differ between kinds of noise, so those are never pooled."""
        trials, noise = self.result.trials, self._noise_axis
        labels = trials[self.result.manifest.label]
        if self.result.manifest.label == "criterion":
            labels = labels.replace(CRITERION_NAMES)
        return labels + " (" + trials[noise] + ")" if noise and trials[noise].nunique() > 1 else labels

    @cached_property
    def reads_by_sd(self) -> bool:
        """Whether some model is one whose users think in its groups' sds, rather than in α/β."""
        return "formula" in self.result.manifest.study["model"] or not np.isnan(self.values("sd_median")).all()

    def values(self, column: str) -> Array:
        """A column of the table, or one derived from it, with NaN where it has no value."""
        if column not in self._values:
            self._values[column] = self._derive(column)
        return self._values[column]

    @cached_property
    def _values(self) -> dict[str, Array]:
        return {}

    def _derive(self, column: str) -> Array:
        trials = self.result.trials
        if column in ("ratio_zero", "ratio_infinite"):
            ratio = self.values("ratio_median")
            return np.where(np.isnan(ratio), np.nan, ratio == (0 if column == "ratio_zero" else np.inf))
        if column == "test_gain" and "method" in trials:
            return self._gain(self.values("test_log_score"))
        if column not in trials or column in self.result.manifest.axes:
            return np.full(len(trials), np.nan)
        return trials[column].to_numpy(dtype=float, na_value=np.nan)

    @np.errstate(invalid="ignore")
    def _gain(self, scores: Array) -> Array:
        """Each score minus that of full Bayes on the same data, if that is among the methods."""
        trials, saved = self.result.trials, self.result.manifest
        same_data = [trials[key] for key in (*saved.axes, "replicate")]
        preference = trials["method"].map({name: place for place, name in enumerate(FULL_BAYES)})
        is_reference = (preference == preference.groupby(same_data).transform("min")).to_numpy()
        own = pd.Series(np.where(is_reference, scores, np.nan), trials.index)
        full_bayes = own.groupby(same_data).transform("first").to_numpy()
        return np.where(is_reference, np.nan, scores - full_bayes)

    def groups(self, axes: Sequence[str] = (), held: Point | None = None) -> dict[tuple[Any, ...], Indices]:
        """The rows at each (series, *values of these axes), in the table's order.

        `held` keeps other axes at one value each. An axis that is in neither is pooled.
        """
        trials = self.result.trials
        kept = np.ones(len(trials), dtype=bool)
        for axis, value in (held or {}).items():
            kept &= (trials[axis] == value).to_numpy()
        found = trials.groupby([self.series.to_numpy(), *(trials[axis] for axis in axes)], sort=False).indices
        chosen = {key: rows[kept[rows]] for key, rows in found.items() if kept[rows].any()}
        ordered = sorted(chosen.items(), key=lambda item: item[1][0])
        return {key if axes else (key,): rows for key, rows in ordered}

    @cached_property
    def points(self) -> dict[tuple[Any, ...], Indices]:
        """The groups with nothing pooled: each series at each grid point."""
        return self.groups(list(self.axes))

    def cells(self, column: str, estimator: Estimator) -> list[Cell]:
        """For each series and grid point where the statistic is defined."""
        if (column, estimator) not in self._cells:
            cells = []
            for (series, *values), rows in self.points.items():
                found = self.estimate(column, estimator, rows)
                if found and not math.isnan(found.value):
                    point = dict(zip(self.axes, values, strict=True))
                    cells.append(Cell(series, point, found, self.replicates(column, rows)))
            self._cells[column, estimator] = cells
        return self._cells[column, estimator]

    @cached_property
    def _cells(self) -> dict[tuple[str, Estimator], list[Cell]]:
        return {}

    def replicates(self, column: str, rows: Indices) -> int:
        """How many of them have a value among these rows."""
        has_value = ~np.isnan(self.values(column)[rows])
        return len(np.unique(self.values("replicate")[rows][has_value]))

    def rests_on_few(self, column: str, rows: Indices) -> bool:
        return 0 < self.replicates(column, rows) < FEW_REPLICATES

    def estimate(self, column: str, estimator: Estimator, rows: Indices) -> Statistic | None:
        """Over those of the rows that have a value."""
        values = self.values(column)
        rows = rows[~np.isnan(values[rows])]
        return estimator(values[rows], self.values("replicate")[rows].astype(np.intp)) if len(rows) else None

    def count(self, column: str, value: float, rows: Indices) -> int:
        return int((self.values(column)[rows] == value).sum())

    def failed(self, rows: Indices) -> int:
        return int(self.result.trials["error"].iloc[rows].notna().sum())

    def choices(self, rows: Indices) -> dict[str, float]:
        """The share of selections that chose each candidate, commonest first."""
        return self.result.trials["basis"].iloc[rows].value_counts(normalize=True).to_dict()
