"""A design's columns in two parts: blocks of many levels, which are sparse, and the narrow rest."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from bayescompare.basics.arrays import Array, Indices
from bayescompare.data.inputs import Inputs
from bayescompare.model.blocks import Block, Levels
from bayescompare.model.design import Design, fill_columns
from bayescompare.model.levels import UNSEEN

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MANY_LEVELS, SOME_LEVELS = 200, 50
"""One block of many levels calls for `algebra/levels`. Any other of at least some is then sparse too."""
NODES_AN_AXIS = 7
MOST_GROUPS = 8
"""The search for the maximum takes differences in every pair of groups."""


@dataclass(frozen=True, eq=False)
class Columns:
    design: Design
    sparse: tuple[tuple[Levels, slice], ...]
    """Blocks with their places in Φ, the widest first."""

    @classmethod
    def of(cls, design: Design) -> "Columns | None":
        """None unless the design suits the solver for levels."""
        if design.width < MANY_LEVELS or not design.noise.conjugate or len(design.groups) > MOST_GROUPS:
            return None
        sparse = [
            (block, place)
            for block, place in design.placed_blocks()
            if isinstance(block, Levels) and block.width >= max(SOME_LEVELS, 2 * design.flat_width)
        ]
        sparse.sort(key=lambda placed: -placed[0].width)
        if not sparse:
            return None
        columns = cls(design, tuple(sparse))
        return columns if columns.block_sizes[0] >= max(MANY_LEVELS, columns.narrow_width) else None

    @classmethod
    def at(cls, design: Design, starts: list[int]) -> "Columns":
        """With the blocks that start at those places in Φ, as a saved solver has them."""
        placed = {place.start: (block, place) for block, place in design.placed_blocks() if isinstance(block, Levels)}
        return cls(design, tuple(placed[start] for start in starts))

    @property
    def block_sizes(self) -> tuple[int, ...]:
        return tuple(block.width for block, _ in self.sparse)

    @cached_property
    def level_places(self) -> Indices:
        """Each sparse column's place in Φ."""
        return np.concatenate([np.arange(place.start, place.stop) for _, place in self.sparse])

    @cached_property
    def narrow(self) -> tuple[Block, ...]:
        return tuple(block for block in self.design.blocks if all(block is not other for other, _ in self.sparse))

    @property
    def narrow_width(self) -> int:
        return self.design.width - sum(self.block_sizes)

    @property
    def factored_width(self) -> int:
        """The levels that need a dense factor, as far as the design alone shows."""
        (first, _), *others = self.sparse
        if len(others) == 1 and set(others[0][0].factors) <= set(first.factors):  # slopes, or a nesting
            return 0
        return sum(self.block_sizes[1:])

    @property
    def nodes(self) -> int:
        """About how many such factors a posterior keeps."""
        return NODES_AN_AXIS ** len({self.design.group_of_column[place.start] for _, place in self.sparse})

    def sparse_matrix(self, inputs: Inputs) -> "csr_array":
        """Z for these rows."""
        from scipy.sparse import csr_array

        codes = np.column_stack([block.codes(inputs) for block, _ in self.sparse])
        values = np.column_stack([block.values(inputs) for block, _ in self.sparse])
        values[codes == UNSEEN] = 0.0
        columns = np.maximum(codes, 0) + np.cumsum((0, *self.block_sizes[:-1]))
        row_starts = np.arange(len(inputs) + 1) * len(self.sparse)
        return csr_array((values.ravel(), columns.ravel(), row_starts), (len(inputs), len(self.level_places)))

    def narrow_matrix(self, inputs: Inputs) -> Array:
        return fill_columns(self.narrow, inputs, np.empty((len(inputs), self.narrow_width)))
