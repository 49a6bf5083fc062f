"""The result of a selection: each candidate's criteria, and each criterion's choice."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from bayescompare.basics.errors import require_choice
from bayescompare.basics.phrases import number
from bayescompare.basics.strict_json import strict
from bayescompare.basics.tables import Page, Table, as_html, as_text
from bayescompare.data.dataset import Dataset
from bayescompare.jobs.describing import FORMAT, data_summary, describe_data, describe_model, score_summary
from bayescompare.jobs.settings import Provenance, Settings
from bayescompare.model.model import Model
from bayescompare.posterior.fit import Fit
from bayescompare.scores.score import SCORE_NAMES, Score, paired

if TYPE_CHECKING:
    import pandas as pd

CRITERIA = {
    **{f"elpd_{key}": SCORE_NAMES[key] for key in ("test", "validation", "kfold", "loo", "psis")},
    "aic": "−AIC/2",
    "bic": "−BIC/2",
    "log_evidence_max": "max evidence",
    "log_evidence_marginal": "marginal evidence",
}
CLOSE_NATS = 1.0
"""Stands in for the standard error where a criterion has none."""
TIED_NATS = 1e-8


def _first_highest(heights: dict[str, float]) -> str:
    """Candidates whose weights all vanish tie exactly, and rounding error must not choose among them."""
    top = max(heights.values())
    return next(name for name, height in heights.items() if not height < top - TIED_NATS)


@dataclass(frozen=True, eq=False)
class Candidate:
    fit: Fit
    criteria: dict[str, float]
    scores: dict[str, Score]
    notes: tuple[str, ...]

    def height(self, criterion: str) -> float | None:
        """The criterion in nats, with higher better, or None where it is undefined."""
        if score := self.score(criterion):
            return score.elpd
        value = self.criteria.get(criterion)
        return -value / 2 if value is not None and criterion in ("aic", "bic") else value

    def score(self, criterion: str) -> Score | None:
        return self.scores.get(criterion.removeprefix("elpd_"))


@dataclass(frozen=True, eq=False, repr=False)
class Selection:
    """Dictionaries are keyed by a candidate's name, which is its basis unless other settings differ too."""

    models: dict[str, Model]
    candidates: dict[str, Candidate]
    """The models that could be fitted."""
    failures: dict[str, str]
    test: Dataset | None
    settings: Settings
    provenance: Provenance = field(default_factory=Provenance)

    @property
    def data(self) -> Dataset:
        return next(iter(self.candidates.values())).fit.data

    def heights(self, criterion: str) -> dict[str, float]:
        found = {name: candidate.height(criterion) for name, candidate in self.candidates.items()}
        return {name: height for name, height in found.items() if height is not None}

    def ranked(self, criterion: str) -> dict[str, float]:
        scores = {name: candidate.score(criterion) for name, candidate in self.candidates.items()}
        unreliable = {name for name, score in scores.items() if score and not score.reliable}
        return {name: height for name, height in self.heights(criterion).items() if name not in unreliable}

    @cached_property
    def best(self) -> dict[str, str]:
        """Each criterion's choice. Unreliable scores are not ranked."""
        ranked = {criterion: self.ranked(criterion) for criterion in CRITERIA}
        fewest = min(len(self.candidates), 2)  # one candidate left of several is no choice
        return {criterion: _first_highest(found) for criterion, found in ranked.items() if len(found) >= fewest}

    @cached_property
    def close(self) -> dict[str, tuple[str, ...]]:
        """The other candidates within a paired standard error of each choice."""
        return {criterion: self._close_to(criterion, best) for criterion, best in self.best.items()}

    def _close_to(self, criterion: str, best: str) -> tuple[str, ...]:
        heights, top, close = self.ranked(criterion), self.candidates[best].score(criterion), []
        for name, height in heights.items():
            own = self.candidates[name].score(criterion)
            margin = paired(top, own)[2] if top and own else CLOSE_NATS
            if name != best and heights[best] - height <= margin < float("inf"):
                close.append(name)
        return tuple(close)

    def choose(self, name: str | None = None) -> Fit:
        """That candidate's fit. By default the choice of LOO, or of the nearest criterion to it."""
        preferred = ("elpd_loo", "elpd_kfold", *CRITERIA)
        name = name or next((self.best[key] for key in preferred if key in self.best), next(iter(self.candidates)))
        require_choice("candidate in this result", name, self.candidates)
        return self.candidates[name].fit

    def _rows(self) -> list[dict[str, Any]]:
        return [
            {"name": name, "basis": candidate.fit.model.basis, "weights": candidate.fit.problem.design.width}
            | {key: interval._asdict() for key, interval in candidate.fit.intervals.items()}
            | candidate.criteria
            | score_summary(candidate.scores)
            | {"converged": candidate.fit.converged, "notes": candidate.notes}
            for name, candidate in self.candidates.items()
        ]

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        models = [{"model": candidate.fit.model} for candidate in self.candidates.values()]
        summary = {
            "format": FORMAT,
            "kind": "selection",
            "data": data_summary(self.choose().problem, self.test),
            "settings": self.settings,
            "candidates": [row | model for row, model in zip(self._rows(), models, strict=True)],
            "failures": self.failures,
            "best": self.best,
            "within_one_se": self.close,
            "notes": self.settings.sampling_notes(self.data, self.test),
            **vars(self.provenance),
        }
        return strict(summary)

    def to_frame(self) -> "pd.DataFrame":
        """A row for each candidate."""
        import pandas as pd

        return pd.json_normalize(self._rows(), sep="_").set_index("name")

    def table(self) -> Table:
        shown = [criterion for criterion in CRITERIA if self.heights(criterion)]

        def cell(name: str, criterion: str) -> str:
            height, score = self.candidates[name].height(criterion), self.candidates[name].score(criterion)
            mark = "*" if self.best.get(criterion) == name else "+" if name in self.close.get(criterion, ()) else " "
            if height is None:
                return ""
            return (f"{height:.1f}" if abs(height) < 1e9 else number(height)) + (
                " ?" if score and not score.reliable else f" {mark}"
            )

        rows = [
            (
                name,
                number(found.fit.ratio.median, 3) if "ratio" in found.fit.intervals else "",
                *(cell(name, criterion) for criterion in shown),
            )
            for name, found in self.candidates.items()
        ]
        rows.append(("choice", "", *(self.best.get(criterion, "none") + "  " for criterion in shown)))
        notes = ["* the choice; + within a paired standard error of it, or 1 nat for AIC, BIC and the evidence."]
        notes += [f"{name}: {note}" for name, candidate in self.candidates.items() for note in candidate.notes]
        notes += [f"{name} could not be fitted. {error}" for name, error in self.failures.items()]
        notes += self.settings.sampling_notes(self.data, self.test)
        title = f"Candidates (log scale, higher is better; held-out scores by {self.settings.names[0]})"
        return Table(title, ("", "α/β", *(CRITERIA[criterion] for criterion in shown)), tuple(rows), tuple(notes))

    def _page(self) -> Page:
        fit = self.choose()
        shared = {describe_model(candidate.fit.model) for candidate in self.candidates.values()}
        models = f"\nEvery candidate has {shared.pop()}." if len(shared) == 1 else ""
        return [describe_data(fit.problem, self.test) + models, self.table()]

    def __repr__(self) -> str:
        return as_text(self._page())

    def _repr_html_(self) -> str:
        return as_html(self._page())
