"""A grid point, which holds all that a worker needs, and the shape of the rows that it yields."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from bayescompare.data.simulators import Simulation
from bayescompare.jobs.settings import Settings
from bayescompare.model.model import Model
from bayescompare.study.identity import Value
from bayescompare.study.sources import Sampling

type Row = dict[str, Any]
"""By column. What is absent is null."""
type Runner = Callable[[Cell, Simulation, int, tuple[str, ...]], dict[str, Row | Exception]]
"""Given one replicate's data and seed, the outcome for each label."""


@dataclass(frozen=True, eq=False)
class Cell:
    key: str
    """A digest of everything that its results depend on, the code included."""
    where: tuple[Value, ...]
    """Its value on each axis."""
    sampling: Sampling
    seed_key: str
    models: dict[str, Model]
    """One, unless these are a selection's candidates."""
    settings: Settings
    scores: tuple[str, ...]
    labels: tuple[str, ...]
    """Each replicate has a row for each: its methods, or a selection's criteria."""
    run: Runner
    compiles: bool
    """Whether any of its methods, or the reference, needs a compiled model."""

    @property
    def model(self) -> Model:
        return next(iter(self.models.values()))

    @cached_property
    def stored_labels(self) -> dict[str, str]:
        """A method from outside is stored with its version, so that an edit reruns its trials and no others."""
        versions = {
            method.name: f"{method.name} {method.version}" for method in self.settings.methods if method.version
        }
        return {label: versions.get(label, label) for label in self.labels}


@dataclass(frozen=True)
class Layout:
    label: str
    columns: dict[str, type]

    @property
    def schema(self) -> dict[str, type]:
        """The columns that follow the axes."""
        return {"replicate": int, self.label: str, **self.columns, "seed": int, "error": str}
