"""A design: the flat columns X and the groups of Φ, as named blocks of columns."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING

import numpy as np

from bayescompare.basics.arrays import Array, Indices
from bayescompare.basics.errors import InputError
from bayescompare.data.inputs import Inputs
from bayescompare.model.basis import LINEAR
from bayescompare.model.blocks import Block, Ones
from bayescompare.model.levels import Labels
from bayescompare.model.model import Model
from bayescompare.model.noise import Noise

if TYPE_CHECKING:
    from bayescompare.model.formula import FormulaBlocks

MOST_COLUMNS = 100_000
MOST_CELLS = 2_000_000_000
MOST_DECOMPOSED_CELLS = 100_000_000
"""On M × min(N, M), the size of the decomposition."""
MOST_GROUPS = 5000


@dataclass(frozen=True, eq=False)
class Design:
    """What a model learnt from its training inputs."""

    model: Model
    noise: Noise
    flat: tuple[Block, ...]
    """The blocks of X, an intercept first."""
    blocks: tuple[Block, ...]
    """The blocks of Φ."""
    groups: dict[str, int]
    """How many of Φ's columns each precision governs, in the columns' order. None is empty."""
    numeric_names: tuple[str, ...]
    levels: dict[str, Labels]
    """The features that are used as numbers, and those that are used as levels."""
    constant_features: tuple[str, ...] = ()
    centres_levels: bool = True
    """Whether the coefficients of a feature's levels are deviations from their mean."""
    places: "FormulaBlocks | None" = field(default=None, repr=False)
    """Where each part stands in the formula, for errors."""

    @cached_property
    def features(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.numeric_names, *self.levels)))

    @cached_property
    def width(self) -> int:
        """M."""
        return sum(self.groups.values())

    @cached_property
    def flat_width(self) -> int:
        """p."""
        return sum(block.width for block in self.flat)

    @property
    def has_intercept(self) -> bool:
        """Whether X starts with a column of ones."""
        return bool(self.flat) and isinstance(self.flat[0], Ones)

    @property
    def is_linear(self) -> bool:
        """Whether there are coefficients in the user's units, as there are for every formula."""
        return self.model.terms == LINEAR

    @property
    def reads_by_sd(self) -> bool:
        """Whether its users think in the groups' sds, as those of mixed models do, rather than in α/β."""
        return len(self.groups) > 1 or self.model.formula is not None or self.noise.known

    @cached_property
    def sizes(self) -> tuple[int, ...]:
        """Each group's width. A model without weights counts as one empty group, whose α does nothing."""
        return tuple(self.groups.values()) or (0,)

    @cached_property
    def group_of_column(self) -> Indices:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @cached_property
    def group_columns(self) -> dict[str, slice]:
        ends = accumulate(self.groups.values())
        return {name: slice(end - size, end) for (name, size), end in zip(self.groups.items(), ends, strict=True)}

    def placed_blocks(self) -> Iterator[tuple[Block, slice]]:
        """Φ's blocks, each with its columns."""
        return _placed(self.blocks)

    @cached_property
    def flat_names(self) -> tuple[str, ...]:
        if self.flat_width == 1 and self.has_intercept:
            return Ones.names
        return distinct_names(self.flat, ())

    @cached_property
    def names(self) -> tuple[str, ...]:
        """A name for each column of Φ, distinct from all others."""
        return distinct_names(self.blocks, self.flat_names)

    def matrix(self, inputs: Inputs, out: Array | None = None) -> Array:
        """Φ for these rows, written into `out` if that is given."""
        return fill_columns(self.blocks, inputs, np.empty((len(inputs), self.width)) if out is None else out)

    def flat_matrix(self, inputs: Inputs) -> Array:
        """X for these rows."""
        return fill_columns(self.flat, inputs, np.empty((len(inputs), self.flat_width)))

    def unseen(self, inputs: Inputs) -> Array:
        """Rows × groups: the squared length along the weights of new levels, which only the prior speaks of."""
        unseen = np.zeros((len(inputs), len(self.sizes)))
        for block, columns in self.placed_blocks():
            if block.width:
                unseen[:, self.group_of_column[columns.start]] += block.unseen(inputs)
        return unseen

    def flat_error(self, name: str, message: str) -> InputError:
        return self.places.column_error(name, message) if self.places else InputError(message)

    def group_error(self, name: str, message: str) -> InputError:
        return self.places.group_error(name, message) if self.places else InputError(message)

    def require_within_limits(self, rows: int, sparse_width: int = 0) -> None:
        """`sparse_width` columns are never built for all the rows."""
        width = self.width + max(self.flat_width - 1, 0)
        for size, limit, what in (
            (width, MOST_COLUMNS, "basis functions"),
            ((width - sparse_width) * rows, MOST_CELLS, "rows × basis functions"),
            (
                width * min(rows, width),
                MOST_DECOMPOSED_CELLS,
                "basis functions × the smaller of rows and basis functions",
            ),
            (len(self.groups), MOST_GROUPS, "precisions"),
        ):
            if size > limit:
                kind = "formula" if self.model.formula else "basis"
                raise InputError(
                    f"The {kind} {self.model.name!r} gives {width:,} basis functions on {rows:,} rows. "
                    f"The limit on {what} is {limit:,}. Use a smaller {kind} or fewer features."
                )


def _placed(blocks: tuple[Block, ...]) -> Iterator[tuple[Block, slice]]:
    start = 0
    for block in blocks:
        yield block, slice(start, start + block.width)
        start += block.width


def fill_columns(blocks: tuple[Block, ...], inputs: Inputs, out: Array) -> Array:
    for block, columns in _placed(blocks):
        out[:, columns] = block.columns(inputs)
    return out


def distinct_names(blocks: tuple[Block, ...], taken: tuple[str, ...]) -> tuple[str, ...]:
    """A repeated name is numbered, and "intercept" is kept for the intercept."""
    given = [name for block in blocks for name in block.names]
    if len(distinct := set(given)) == len(given) and distinct.isdisjoint(taken) and "intercept" not in distinct:
        return tuple(given)
    seen, names = Counter({*taken, "intercept"}), []
    for block in blocks:
        for name in block.names:
            seen[name] += 1
            names.append(name if seen[name] == 1 or isinstance(block, Ones) else f"{name} ({seen[name]})")
    return tuple(names)
