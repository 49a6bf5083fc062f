"""The feature columns of some rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bayescompare.basics.arrays import Array, Indices
from bayescompare.data.options import NO_OPTIONS, ReadOptions
from bayescompare.data.weights import unstated_weight


@dataclass(frozen=True, eq=False)
class Inputs:
    """Finite float64 columns with their names, and text columns by name. No value is missing."""

    numeric: Array
    numeric_names: tuple[str, ...]
    text: dict[str, NDArray[np.str_]] = field(default_factory=dict)
    weights: Array | None = None
    """Each row's precision ω, so that its noise variance is 1/(βω). A new row without noise has ω = ∞."""
    known_noise: bool = False
    """Whether ω is 1/se² for known standard errors, so that β is 1."""
    weights_column: str | None = None
    """The table's column that held the weights or the standard errors."""
    reading: ReadOptions = NO_OPTIONS
    """How their table was read, which holds for new rows too."""

    def __len__(self) -> int:
        return len(self.numeric)

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.numeric_names, *self.text)

    @cached_property
    def levels(self) -> dict[str, set[str]]:
        """The distinct values of each text column."""
        return {name: set(cells.tolist()) for name, cells in self.text.items()}

    def take(self, rows: slice | Indices) -> "Inputs":
        text = {name: cells[rows] for name, cells in self.text.items()}
        weights = None if self.weights is None else self.weights[rows]
        return Inputs(
            self.numeric[rows], self.numeric_names, text, weights, self.known_noise, self.weights_column, self.reading
        )

    def in_order(self, needed: Sequence[str]) -> tuple[str, ...]:
        """The `needed` names in the order of `names`."""
        wanted = set(needed)
        return tuple(name for name in self.names if name in wanted)

    def only(self, needed: Sequence[str]) -> "Inputs":
        """The `needed` columns, without a copy if those are all the numeric ones."""
        wanted = set(needed)
        kept = [position for position, name in enumerate(self.numeric_names) if name in wanted]
        return Inputs(
            self.numeric if len(kept) == len(self.numeric_names) else self.numeric.take(kept, axis=1),
            tuple(self.numeric_names[position] for position in kept),
            {name: cells for name, cells in self.text.items() if name in wanted},
            self.weights,
            self.known_noise,
            self.weights_column,
            self.reading,
        )

    def weighted_like(self, trained_on: "Inputs") -> "Inputs":
        """New rows with their own weights if they have any, and else with those of rows that state none."""
        if self.weights is not None or trained_on.weights is None:
            return self
        weights = np.full(len(self), unstated_weight(trained_on.known_noise))
        return replace(
            self, weights=weights, known_noise=trained_on.known_noise, weights_column=trained_on.weights_column
        )
