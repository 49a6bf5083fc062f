"""The feature columns of some rows."""

from collections.abc import Sequence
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
        )
