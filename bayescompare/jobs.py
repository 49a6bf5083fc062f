"""What comparisons and selections share: their settings, their account of the data, and strict JSON."""

import math
import platform
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import numpy as np

from bayescompare.data.dataset import Dataset
from bayescompare.data.weights import require_standard_errors
from bayescompare.errors import require_integer
from bayescompare.model.problem import Problem
from bayescompare.options import DEFAULT_OPTIONS, SCORED_ROWS, Options
from bayescompare.phrases import counted, listing
from bayescompare.posterior.fit import Fit
from bayescompare.scores.folds import (
    Fold,
    require_splits,
    s_folds,
    sample_rows,
    score_folds,
    score_test,
    validation_split,
)
from bayescompare.scores.score import Score

FORMAT = 1
LIBRARIES = ("bayescompare", "numpy", "scipy", "pymc", "pytensor", "nutpie", "numba", "arviz", "arviz-stats")
SCORE_NAMES = {
    "kfold": "S-fold",
    "loo": "LOO",
    "psis": "PSIS-LOO",
    "waic": "WAIC",
    "validation": "validation",
    "test": "test",
}

type Scores = dict[str, dict[str, Score]]
type Progress = Callable[[str, int, int], None]
"""Told what is being done, and how many of how many steps are finished."""


@dataclass(frozen=True)
class Settings:
    methods: tuple[str, ...]
    folds: int = 10
    validation: float = 0.0
    seed: int = 0
    scored_rows: int = SCORED_ROWS
    options: Options = DEFAULT_OPTIONS

    def __post_init__(self) -> None:
        require_splits(self.folds, self.validation)
        require_integer("seed", self.seed, 0)
        require_integer("scored_rows", self.scored_rows, 10)

    def sampling_notes(self, *datasets: Dataset | None) -> list[str]:
        sizes = [f"{len(data):,}" for data in datasets if data is not None and len(data) > self.scored_rows]
        note = (
            f"Fits use every row. Predictive scores are estimated from {self.scored_rows:,} random rows of "
            f"{listing(sizes)}, and their errors allow for that; --scored-rows changes the number."
        )
        return [note] if sizes else []


@cache
def library_versions() -> dict[str, str]:
    from importlib.metadata import version

    return {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}


@dataclass(frozen=True)
class Provenance:
    versions: dict[str, str] = field(default_factory=library_versions)
    command: str | None = None
    """The command line that gives this result again, if it came from one."""


@dataclass
class Steps:
    progress: Progress | None
    total: int
    done: int = 0

    def start(self, label: str) -> None:
        if self.progress:
            self.progress(label, self.done, self.total)

    def finish(self, label: str) -> None:
        self.done += 1
        self.start(label)


def make_splits(problem: Problem, settings: Settings) -> dict[str, list[Fold]]:
    return {
        "kfold": s_folds(problem, settings.folds, settings.seed, settings.scored_rows),
        "validation": validation_split(problem, settings.validation, settings.seed, settings.scored_rows),
    }


def score_splits(
    fits: dict[str, Fit],
    splits: dict[str, list[Fold]],
    test: Dataset | None,
    settings: Settings,
    steps: Steps | None = None,
) -> tuple[Scores, list[str]]:
    """Each fit's scores on held-out rows, and a note for each score that could not be had."""
    scores: Scores = {method: {} for method in fits}
    steps, notes = steps or Steps(None, 0), []
    for key, folds in splits.items():
        if folds:
            steps.start(label := f"Refitting for {SCORE_NAMES[key]}")
            advance = partial(steps.finish, label)
            found, failures = score_folds(folds, list(fits), settings.seed, settings.options, advance)
            for method, score in found.items():
                scores[method][key] = score
            notes += [f"{method} has no {SCORE_NAMES[key]} score: {reason}" for method, reason in failures.items()]
    if test is not None:
        for method, fit in fits.items():
            require_standard_errors(test.inputs.weights, fit.data.inputs.known_noise)
            scores[method]["test"] = score_test(fit, test, sample_rows(len(test), settings.seed, settings.scored_rows))
    return scores, notes


def describe_data(problem: Problem, test: Dataset | None = None) -> str:
    data, design = problem.data, problem.design
    uses = [f"numeric: {listing(design.numeric_names)}"] if design.numeric_names else []
    if design.levels:
        uses.append(f"text: {listing([f'{name} ({len(levels)} levels)' for name, levels in design.levels.items()])}")
    features = f"{counted(len(design.features), 'feature')}{f' ({"; ".join(uses)})' if uses else ''}"
    text = [f"{data.source or 'Data'}: {counted(len(data), 'row')}, target {data.target_name}, {features}."]
    if test is not None:
        text.append(" ".join(filter(None, [f"Test set: {counted(len(test), 'row')}.", test.dropped_note, *test.notes])))
    return "\n".join([*text, *problem.notes])


def data_summary(problem: Problem, test: Dataset | None = None) -> dict[str, Any]:
    data, design = problem.data, problem.design
    summary = {
        "source": data.source,
        "rows": len(data),
        "target": data.target_name,
        "features": design.features,
        "text_features": {name: levels.tolist() for name, levels in design.levels.items()},
        "left_out": problem.left_out,
        "dropped_rows": data.dropped_rows,
        "dropped_for": dict(data.dropped_for),
        "notes": data.notes,
    }
    if test is not None:
        summary["test"] = {
            "source": test.source,
            "rows": len(test),
            "dropped_rows": test.dropped_rows,
            "dropped_for": dict(test.dropped_for),
            "notes": test.notes,
        }
    return summary


def score_summary(scores: dict[str, Score]) -> dict[str, Any]:
    summary: dict[str, Any] = {}
    for key, score in scores.items():
        summary |= {f"elpd_{key}": score.elpd, f"elpd_{key}_se": score.se, f"elpd_{key}_reliable": score.reliable}
        if key != "waic":
            summary |= {f"rmse_{key}": score.rmse, f"coverage_{key}": score.coverage}
        summary[f"elpd_{key}_warning"] = score.warning
        if score.pareto_k is not None:
            summary["pareto_k_max"] = score.pareto_k.max()
    return summary


def strict(value: Any) -> Any:
    """As strict JSON values: infinity becomes "inf", and what is None or NaN is absent from an object."""
    if hasattr(value, "__dataclass_fields__"):
        value = {name: getattr(value, name) for name in value.__dataclass_fields__}
    elif hasattr(value, "_asdict"):
        value = value._asdict()
    elif isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: plain for key, item in value.items() if (plain := strict(item)) is not None}
    if isinstance(value, list | tuple):
        return [strict(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value
