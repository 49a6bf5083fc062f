"""What a comparison found."""

from dataclasses import dataclass, field

from bayescompare.algebra.problem import Problem
from bayescompare.basics.errors import InputError, require_choice
from bayescompare.data.dataset import Dataset
from bayescompare.jobs.settings import Provenance, Settings
from bayescompare.model.model import Model
from bayescompare.posterior.fit import Fit
from bayescompare.scores.distance import Distance
from bayescompare.scores.ratio_path import RatioPath, Surface
from bayescompare.scores.score import Difference, Score
from bayescompare.scores.verdict import Verdict


@dataclass(frozen=True, eq=False, repr=False)
class ComparisonRecord:
    """Dictionaries are keyed by method."""

    problem: Problem
    test: Dataset | None
    settings: Settings
    fits: dict[str, Fit]
    failures: dict[str, str]
    reference: Fit | None
    """Full Bayes, fitted even if it is not among the methods. None if that failed."""
    scores: dict[str, dict[str, Score]]
    """Then by "kfold", "loo", "psis", "waic", "validation" or "test"."""
    differences: tuple[Difference, ...]
    distances: dict[str, Distance]
    chain_misses: dict[str, float]
    """How far a chain's quantiles of α/β are from the exact ones, in Monte Carlo errors."""
    verdict: Verdict
    surface: Surface | None
    path: RatioPath | None
    notes: tuple[str, ...]
    """What was subsampled, or could not be scored."""
    provenance: Provenance = field(default_factory=Provenance)

    @property
    def model(self) -> Model:
        return self.problem.model

    @property
    def data(self) -> Dataset:
        return self.problem.data

    def choose(self, method: str | None = None) -> Fit:
        """That method's fit. By default full Bayes, or failing that the first."""
        if method is None:
            return self.fits.get(self.reference.method if self.reference else "") or next(iter(self.fits.values()))
        if method in self.failures:
            raise InputError(f"The method {method!r} failed in this comparison. {self.failures[method]}")
        require_choice("method in this result", method, self.fits)
        return self.fits[method]
