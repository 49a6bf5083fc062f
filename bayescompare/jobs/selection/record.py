"""The result of a selection: each candidate's criteria, and each criterion's choice."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from bayescompare.algebra.problem import Problem
from bayescompare.basics.errors import InputError, require_choice
from bayescompare.basics.strict_json import strict
from bayescompare.basics.tables import Page, Table, as_html, as_text
from bayescompare.data.dataset import Dataset
from bayescompare.jobs.describing import FORMAT, data_summary, describe_data, describe_model, score_summary
from bayescompare.jobs.selection.criteria import CRITERIA, EVIDENCES
from bayescompare.jobs.selection.table import comparability_notes, criteria_table
from bayescompare.jobs.settings import Provenance, Settings
from bayescompare.model.model import Model
from bayescompare.model.target import transform_of
from bayescompare.posterior.fit import Fit
from bayescompare.scores.score import Score, paired

if TYPE_CHECKING:
    import pandas as pd

CLOSE_NATS = 1.0
"""Stands in for the standard error where a criterion has none."""
TIED_NATS = 1e-8


def _first_highest(heights: dict[str, float]) -> str:
    """Candidates whose weights all vanish tie exactly, and rounding error must not choose among them."""
    top = max(heights.values())
    return next(name for name, height in heights.items() if not height < top - TIED_NATS)


def _formula_summary(fit: Fit) -> dict[str, Any]:
    if fit.model.formula is None:
        return {}
    return {"formula": fit.model.formula, "target": fit.data.target_name}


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
    """What `select` returns: the candidates' fits and criteria, and each criterion's choice. It prints as a table.

    Dictionaries are keyed by a candidate's name, which is its basis or formula unless other settings differ too.

    Example:
        >>> selection = select([Model("poly_1"), Model("poly_2")], outliers())
        >>> selection.choose(selection.best["elpd_loo"]).predict([[50.0]])
    """

    models: dict[str, Model]
    candidates: dict[str, Candidate]
    """The models that could be fitted."""
    failures: dict[str, str]
    test: Dataset | None
    settings: Settings
    provenance: Provenance = field(default_factory=Provenance)
    raw: Dataset | None = None
    """The rows with their target as it is, if the candidates transform it differently."""

    @property
    def data(self) -> Dataset:
        """The rows, with the target on the scale of the held-out scores."""
        return next(iter(self.candidates.values())).fit.data if self.raw is None else self.raw

    @cached_property
    def labels(self) -> dict[str, str]:
        """Short names for tables and figures. Formulas are long, so they go by their numbers."""
        if not any(model.formula for model in self.models.values()):
            return {name: name for name in self.models}
        return {name: str(position) for position, name in enumerate(self.models, start=1)}

    @cached_property
    def comparable(self) -> list[list[str]]:
        """The candidates, in sets that share their flat columns and target. Evidences compare only within one."""
        sets: dict[Hashable, list[str]] = {}
        for name, found in self.candidates.items():
            key = transform_of(found.fit.model), frozenset(found.fit.problem.design.flat_names)
            sets.setdefault(key, []).append(name)
        return list(sets.values())

    def can_rank(self, criterion: str) -> bool:
        return criterion not in EVIDENCES or len(self.comparable) == 1

    def heights(self, criterion: str) -> dict[str, float]:
        found = {name: candidate.height(criterion) for name, candidate in self.candidates.items()}
        return {name: height for name, height in found.items() if height is not None}

    def ranked(self, criterion: str) -> dict[str, float]:
        if not self.can_rank(criterion):
            return {}
        scores = {name: candidate.score(criterion) for name, candidate in self.candidates.items()}
        unreliable = {name for name, score in scores.items() if score and not score.reliable}
        return {name: height for name, height in self.heights(criterion).items() if name not in unreliable}

    @cached_property
    def best(self) -> dict[str, str]:
        """Each criterion's choice. Unreliable scores are not ranked, nor are evidences that cannot be compared."""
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
        """That candidate's fit, by its name or a formula's number.

        By default the choice of LOO, or of the nearest criterion to it. With clusters, S-fold comes first.
        """
        if not name:
            preferred = ["elpd_loo", "elpd_kfold", *CRITERIA]
            if self.data.clusters is not None:
                preferred = ["elpd_kfold", "elpd_validation", *preferred]
            name = next((self.best[key] for key in preferred if key in self.best), next(iter(self.candidates)))
        if name not in self.models:
            spellings = {"".join(full.split()): full for full in self.models}
            spellings |= {label: full for full, label in self.labels.items()}
            name = spellings.get("".join(str(name).split()), name)
        if name in self.failures:
            raise InputError(f"The candidate {name!r} could not be fitted. {self.failures[name]}")
        require_choice("candidate in this result", name, self.candidates)
        return self.candidates[name].fit

    @property
    def overview(self) -> Problem:
        """For describing the data alone: the chosen problem, with every candidate's features."""
        problem, designs = self.choose().problem, [found.fit.problem.design for found in self.candidates.values()]
        design = replace(
            problem.design,
            model=problem.model if self.raw is None else Model(),
            numeric_names=tuple(dict.fromkeys(name for design in designs for name in design.numeric_names)),
            levels={name: levels for design in designs for name, levels in design.levels.items()},
        )
        return replace(problem, design=design, data=self.data)

    @property
    def notes(self) -> list[str]:
        """What holds for all candidates."""
        return [*comparability_notes(self), *self.settings.sampling_notes(self.data, self.test)]

    def _rows(self) -> list[dict[str, Any]]:
        return [
            {"name": name, "basis": candidate.fit.model.basis, "weights": candidate.fit.problem.design.width}
            | _formula_summary(candidate.fit)
            | {key: interval._asdict() for key, interval in candidate.fit.intervals.items()}
            | candidate.criteria
            | score_summary(candidate.scores)
            | {"converged": candidate.fit.converged, "notes": candidate.notes}
            for name, candidate in self.candidates.items()
        ]

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        models = [
            {"model": candidate.fit.model, "groups": candidate.fit.groups} for candidate in self.candidates.values()
        ]
        summary = {
            "format": FORMAT,
            "kind": "selection",
            "data": data_summary(self.overview, self.test),
            "settings": self.settings,
            "candidates": [row | model for row, model in zip(self._rows(), models, strict=True)],
            "failures": self.failures,
            "best": self.best,
            "within_one_se": self.close,
            "comparable_evidences": self.comparable,
            "notes": self.notes,
            **vars(self.provenance),
        }
        return strict(summary)

    def to_frame(self) -> "pd.DataFrame":
        """A row for each candidate."""
        import pandas as pd

        return pd.json_normalize(self._rows(), sep="_").set_index("name")

    def table(self) -> Table:
        return criteria_table(self)

    def _page(self) -> Page:
        shared = {describe_model(candidate.fit.model) for candidate in self.candidates.values()}
        models = f"\nEvery candidate has {shared.pop()}." if len(shared) == 1 else ""
        return [describe_data(self.overview, self.test) + models, self.table()]

    def __repr__(self) -> str:
        return as_text(self._page())

    def _repr_html_(self) -> str:
        return as_html(self._page())
