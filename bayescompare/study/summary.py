"""Statistics of trials, with Monte Carlo errors.

Models share their data, so rows are not independent. Replicates are, and every error is taken across them.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayescompare.arrays import Array, Indices
from bayescompare.methods import reference_method
from bayescompare.model.model import Model
from bayescompare.selection.record import CRITERIA
from bayescompare.study.result import StudyResult

CRITERION_NAMES = CRITERIA | {"aic": "AIC", "bic": "BIC"}
ERRORS = 2.0
"""An interval reaches this many standard errors each way."""


class Statistic(NamedTuple):
    """The ends are NaN where there is no error to be had."""

    value: float
    low: float
    high: float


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
    centre, low, high = mean(values, replicates)
    return Statistic(centre, *np.clip([low, high], 0, 1).tolist())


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
        labels = trials[self.result.manifest.label].replace(CRITERION_NAMES)
        return labels + " (" + trials[noise] + ")" if noise and trials[noise].nunique() > 1 else labels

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
        if self._noise_axis:
            noises = trials[self._noise_axis]
        else:
            noises = pd.Series(saved.study["model"].get("noise", Model.noise), trials.index)
        references = noises.map({noise: reference_method(Model(noise=noise)) for noise in noises.unique()})
        is_reference = (trials["method"] == references).to_numpy()
        own = pd.Series(np.where(is_reference, scores, np.nan), trials.index)
        full_bayes = own.groupby([trials[key] for key in (*saved.axes, "replicate")]).transform("first").to_numpy()
        return np.where(is_reference, np.nan, scores - full_bayes)

    def groups(self, axes: Sequence[str] = ()) -> dict[tuple[Any, ...], Indices]:
        """The rows at each (series, *values of these axes), in the table's order."""
        trials = self.result.trials
        found = trials.groupby([self.series.to_numpy(), *(trials[axis] for axis in axes)], sort=False).indices
        ordered = sorted(found.items(), key=lambda item: item[1][0])
        return {key if axes else (key,): rows for key, rows in ordered}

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
