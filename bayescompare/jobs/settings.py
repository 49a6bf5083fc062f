"""A job's settings, its progress, and where its result came from."""

import platform
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from bayescompare.algebra.problem import Problem
from bayescompare.basics.errors import require_integer
from bayescompare.basics.options import DEFAULT_OPTIONS, SCORED_ROWS
from bayescompare.basics.phrases import listing
from bayescompare.data.dataset import Dataset
from bayescompare.methods import reference_method
from bayescompare.methods.method import Method, Outline
from bayescompare.model.model import Model
from bayescompare.scores.folds import require_splits

LIBRARIES = ("bayescompare", "numpy", "scipy", "pymc", "pytensor", "nutpie", "numba", "arviz", "arviz-stats")

type Progress = Callable[[str, int, int], None]
"""Told what is being done, and how many of how many steps are finished."""


@dataclass(frozen=True)
class Settings:
    methods: tuple[Method, ...]
    folds: int = 10
    validation: float = 0.0
    seed: int = 0
    scored_rows: int = SCORED_ROWS
    options: dict[str, Any] = field(default_factory=dict)
    """The methods' options that differ from their defaults."""

    def __post_init__(self) -> None:
        require_splits(self.folds, self.validation)
        require_integer("seed", self.seed, 0)
        require_integer("scored_rows", self.scored_rows, 10)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(method.name for method in self.methods)

    def reference_for(self, problem: Problem) -> Method:
        """What stands for full Bayes."""
        return reference_method(Outline.of(problem.design, len(problem.data)), self.options)

    def as_plain(self) -> dict[str, Any]:
        plain = vars(self) | {"methods": self.names, "options": DEFAULT_OPTIONS | self.options}
        versions = {method.name: method.version for method in self.methods if method.version}
        return plain | {"method_versions": versions or None}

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


@dataclass(frozen=True, eq=False)
class Job[Result]:
    """A comparison or a selection that is checked and ready to run."""

    models: Model | dict[str, Model]
    settings: Settings
    data: Dataset
    test: Dataset | None
    run: Callable[[Progress | None], Result]
    width: int
    """The weights of its largest model."""
    warnings: tuple[str, ...] = ()
    """What the user should hear before it starts."""
    compilations: tuple[Callable[[], object], ...] = ()
    """Those that the run will make, in order. Another process may make them sooner, since they are kept on disk."""
