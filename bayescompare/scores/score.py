"""A predictive score, and the difference between two of them."""

import math
from dataclasses import dataclass

import numpy as np

from bayescompare.basics.arrays import Array, Indices
from bayescompare.basics.phrases import legible, lines
from bayescompare.data.dataset import Dataset
from bayescompare.posterior.posteriors import RowScores

SCORE_NAMES = {
    "kfold": "S-fold",
    "loo": "LOO",
    "psis": "PSIS-LOO",
    "waic": "WAIC",
    "validation": "validation",
    "test": "test",
}
FEWEST_DRAWS = 5
"""A density that rests on fewer effective draws than this can be wrong by any amount."""
WINNING_ERRORS, WINNING_NATS = 2.0, 0.5
"""A winner leads by this many paired standard errors, and by this many nats."""


def _total_and_error(values: Array, population: int, clusters: Indices | None) -> tuple[float, float]:
    """The sum over the whole population of rows, and its standard error. Rows of one cluster are not independent."""
    with np.errstate(invalid="ignore", over="ignore"):
        total, deviations = float(population * values.mean()), values - values.mean()
        if clusters is not None:
            deviations = np.bincount(clusters, deviations)
        units, error = len(deviations), math.inf
        if units > 1 and math.isfinite(total):
            error = population / len(values) * math.sqrt(deviations @ deviations * units / (units - 1))
    return -math.inf if math.isnan(total) else total, error


@dataclass(frozen=True, eq=False, repr=False)
class Score:
    """Log predictive densities in the target's own units. Higher is better."""

    lines: Indices
    pointwise: Array
    error: Array
    """The target minus the predictive mean."""
    pit: Array
    population: int
    """The number of rows that the total stands for: more than were scored, if those are a random sample."""
    pareto_k: Array | None = None
    warning: str | None = None
    """Why the score is unreliable, if it is."""
    clusters: Indices | None = None
    """A code from 0 for each row, where whole clusters were held out."""

    def __post_init__(self) -> None:
        # Rounding can leave one above 1. ArviZ would then take them for ranks, and rescale them all.
        object.__setattr__(self, "pit", self.pit.clip(0, 1))
        undefined = self.lines[np.isnan(self.pointwise)].tolist()
        if undefined and self.warning is None:
            object.__setattr__(self, "warning", f"the density is not a number at {lines(undefined)}")

    @classmethod
    def of(cls, data: Dataset, scores: RowScores, population: int, warning: str | None = None) -> "Score":
        thin = data.lines[~(scores.support >= FEWEST_DRAWS)].tolist()
        if thin:
            warning = "; ".join(filter(None, [warning, f"it rests on a handful of draws at {lines(thin)}"]))
        return cls(data.lines, scores.log_density, data.t - scores.mean, scores.pit, population, warning=warning)

    @property
    def elpd(self) -> float:
        return _total_and_error(self.pointwise, self.population, self.clusters)[0]

    @property
    def se(self) -> float:
        return _total_and_error(self.pointwise, self.population, self.clusters)[1]

    @property
    def rmse(self) -> float:
        return float(np.sqrt(np.mean(self.error**2)))

    @property
    def coverage(self) -> float:
        """The share of targets inside their central 90% interval."""
        return float(np.mean(np.abs(self.pit - 0.5) <= 0.45))

    @property
    def reliable(self) -> bool:
        return self.warning is None

    def __repr__(self) -> str:
        text = f"elpd {self.elpd:.2f} ± {self.se:.2f}, RMSE {self.rmse:.4g}, 90% coverage {self.coverage:.1%}"
        return legible(text if self.reliable else f"{text}; unreliable: {self.warning}")


def paired(first: Score, second: Score) -> tuple[Array, float, float]:
    """The row-by-row differences, their total and its standard error."""
    with np.errstate(invalid="ignore"):
        by_row = np.where(first.pointwise == second.pointwise, 0.0, first.pointwise - second.pointwise)
    return by_row, *_total_and_error(by_row, first.population, first.clusters)


@dataclass(frozen=True)
class Difference:
    """`first`'s elpd minus `second`'s on the same rows."""

    score: str
    first: str
    second: str
    elpd: float
    se: float
    winner: str | None
    driving_lines: tuple[int, ...]
    """Up to five rows that each hold over a twentieth of the differences' absolute sum, largest first."""


def difference(key: str, scores: dict[str, Score], sampling_noise: float = 0.0) -> Difference:
    """`sampling_noise` is the largest lead, in nats, that Monte Carlo error could give."""
    (first, ahead), (second, behind) = scores.items()
    by_row, total, error = paired(ahead, behind)
    margin = max(WINNING_ERRORS * error, WINNING_NATS, sampling_noise)
    decisive = ahead.reliable and behind.reliable and abs(total) > margin
    size = np.abs(by_row)
    largest = [row for row in np.argsort(-size)[:5] if size[row] >= size.sum() / 20 > 0]
    winner = (first if total > 0 else second) if decisive else None
    return Difference(key, first, second, total, error, winner, tuple(ahead.lines[largest].tolist()))
