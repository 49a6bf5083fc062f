"""The result of a comparison."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from bayescompare.comparison import summary, tables
from bayescompare.data.dataset import Dataset
from bayescompare.errors import InputError, require_choice
from bayescompare.jobs import Provenance, Settings
from bayescompare.model.model import Model
from bayescompare.model.problem import Problem
from bayescompare.posterior.fit import Fit
from bayescompare.scores.distance import Distance
from bayescompare.scores.ratio_path import RatioPath, Surface
from bayescompare.scores.score import Difference, Score
from bayescompare.scores.verdict import Verdict
from bayescompare.tables import as_html, as_text

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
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

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return summary.comparison_summary(self)

    def to_frame(self) -> "pd.DataFrame":
        """A row for each method."""
        import pandas as pd

        rows = [summary.method_summary(self, method) for method in self.settings.methods]
        return pd.json_normalize(rows, sep="_").set_axis(pd.Index(self.settings.methods, name="method"))

    def __repr__(self) -> str:
        return as_text(tables.page(self))

    def _repr_html_(self) -> str:
        return as_html(tables.page(self))
