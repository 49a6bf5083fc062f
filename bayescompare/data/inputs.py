"""The feature columns of some rows."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from bayescompare.arrays import Array, Indices


@dataclass(frozen=True, eq=False)
class Inputs:
    """Finite float64 columns with their names, and text columns by name. No value is missing."""

    numeric: Array
    numeric_names: tuple[str, ...]
    text: dict[str, NDArray[np.str_]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.numeric)

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.numeric_names, *self.text)

    def take(self, rows: slice | Indices) -> "Inputs":
        return Inputs(self.numeric[rows], self.numeric_names, {name: cells[rows] for name, cells in self.text.items()})
