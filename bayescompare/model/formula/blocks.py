"""The blocks that only formulas make. Their arithmetic, or a flat factor's levels, can rule out a new row."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import ClassVar

import numpy as np

from bayescompare.basics.arrays import Array, Mask
from bayescompare.basics.errors import InputError
from bayescompare.basics.phrases import listing
from bayescompare.data.inputs import Inputs
from bayescompare.model.blocks import Block, Levels, numeric_column
from bayescompare.model.formula.arithmetic import Steps, columns_read, evaluate, on_line, why_not_finite
from bayescompare.model.levels import UNSEEN, LevelFinder, level_label


@dataclass(frozen=True, eq=False)
class Computed:
    """The part of a block that computes one number for each row."""

    label: str
    steps: Steps

    @property
    def features(self) -> tuple[str, ...]:
        return columns_read(self.steps)

    def values(self, inputs: Inputs) -> Array:
        values = evaluate(self.steps, inputs)
        if not np.isfinite(values).all():
            raise InputError(self.why_unusable(inputs, int(np.argmin(np.isfinite(values))), "in a row"))
        return values

    def unusable(self, inputs: Inputs) -> Mask:
        """The rows for which `columns` would raise an error."""
        return ~np.isfinite(evaluate(self.steps, inputs))

    def why_unusable(self, inputs: Inputs, row: int, where: str) -> str:
        return why_not_finite(self.label, self.steps, inputs.take(slice(row, row + 1)), where)

    def unseen(self, inputs: Inputs) -> Array | float:
        return 0.0


@dataclass(frozen=True, eq=False)
class Standardised(Computed):
    """A function of columns inside ridge() or ard(), such as log(x)."""

    kind: ClassVar[str] = "standardised"
    width: ClassVar[int] = 1
    centre: float
    scale: float

    @property
    def names(self) -> tuple[str, ...]:
        return (self.label,)

    def columns(self, inputs: Inputs) -> Array:
        return ((self.values(inputs) - self.centre) / self.scale)[:, None]


@dataclass(frozen=True, eq=False, kw_only=True)
class Slopes(Levels, Computed):
    """Each level's slope on a function of columns, as in (0 + log(x) | g). `slope` is the function's label."""

    kind: ClassVar[str] = "slopes"

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*columns_read(self.steps), *self.factors)))

    def values(self, inputs: Inputs) -> Array:
        return Computed.values(self, inputs)


@dataclass(frozen=True, eq=False)
class FlatTerm(Computed):
    """One term of R's model matrix: the product of its numeric variables, times the indicators of its factors.

    `parts`, `factors`, `levels` and `skipped` have an entry for each variable: its label, its column if it is a factor
    (else ""), its levels, and how many of those have no column, which is 1 under treatment contrasts and otherwise 0.
    """

    kind: ClassVar[str] = "term"
    parts: tuple[str, ...]
    factors: tuple[str, ...]
    levels: tuple[tuple[str, ...], ...]
    skipped: tuple[int, ...]

    @property
    def width(self) -> int:
        return math.prod(len(finder.levels) - skipped for _, finder, skipped in self._coded)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The first factor's levels vary fastest, as in R."""
        choices = [
            [f"{part}[{level}]" for level in levels[skipped:]] if levels else [part]
            for part, levels, skipped in zip(self.parts, self.levels, self.skipped, strict=True)
        ]
        return tuple(":".join(reversed(chosen)) for chosen in product(*reversed(choices)))

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*columns_read(self.steps), *filter(None, self.factors))))

    def columns(self, inputs: Inputs) -> Array:
        values = self.values(inputs)
        if not self._coded:
            return values[:, None]
        column = np.zeros(len(inputs), dtype=np.intp)
        has_column = np.ones(len(inputs), dtype=bool)
        stride = 1
        for factor, finder, skipped in self._coded:
            codes = finder.codes(inputs, factor)
            if np.any(codes == UNSEEN):
                raise InputError(self.why_unusable(inputs, int(np.argmin(codes)), "in a row"))
            has_column &= codes >= skipped
            column += stride * (codes - skipped)
            stride *= len(finder.levels) - skipped
        matrix = np.zeros((len(inputs), self.width))
        matrix[has_column, column[has_column]] = values[has_column]
        return matrix

    def unusable(self, inputs: Inputs) -> Mask:
        unusable = super().unusable(inputs)
        for factor, finder, _ in self._coded:
            unusable |= finder.codes(inputs, factor) == UNSEEN
        return unusable

    def why_unusable(self, inputs: Inputs, row: int, where: str) -> str:
        one = inputs.take(slice(row, row + 1))
        for factor, finder, _ in self._coded:
            if finder.codes(one, factor)[0] == UNSEEN:
                level = str(one.text[factor][0]) if factor in one.text else level_label(numeric_column(one, factor)[0])
                return (
                    f"{factor} has the new level {level!r} {where}. As a flat term it can predict only the levels "
                    f"that were fitted: {listing(finder.levels.tolist(), 10)}. (1 | {factor}) would allow new ones."
                )
        return super().why_unusable(inputs, row, where)

    @cached_property
    def _coded(self) -> list[tuple[str, LevelFinder, int]]:
        return [
            (factor, LevelFinder(np.array(levels)), skipped)
            for factor, levels, skipped in zip(self.factors, self.levels, self.skipped, strict=True)
            if levels
        ]


def unusable_rows(blocks: Iterable[Block], inputs: Inputs) -> Mask:
    """The rows that cannot be predicted: those with a new level of a flat factor, or arithmetic that has no value."""
    unusable = np.zeros(len(inputs), dtype=bool)
    unusable[list(why_unusable(blocks, inputs))] = True
    return unusable


def why_unusable(blocks: Iterable[Block], inputs: Inputs) -> dict[int, str]:
    """By position, the first reason of each of the `unusable_rows`."""
    reasons: dict[int, str] = {}
    for block in blocks:
        if isinstance(block, Computed):
            for row in np.flatnonzero(block.unusable(inputs)).tolist():
                if row not in reasons:
                    reasons[row] = block.why_unusable(inputs, row, "in this row")
    return reasons


def require_usable(blocks: Iterable[Block], inputs: Inputs, lines: Sequence[int] | np.ndarray | None = None) -> None:
    """Raise an `InputError` that names one of the `unusable_rows`, by its entry in `lines`, if there are any."""
    for block in blocks:
        if isinstance(block, Computed) and (unusable := block.unusable(inputs)).any():
            row = int(np.argmax(unusable))
            raise InputError(block.why_unusable(inputs, row, on_line(row, lines)))
