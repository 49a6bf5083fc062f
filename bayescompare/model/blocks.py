"""Blocks of a design's columns. Each holds, as plain fields, what it learnt from the training inputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Protocol

import numpy as np

from bayescompare.basics.arrays import Array, Indices
from bayescompare.basics.errors import InputError
from bayescompare.data.inputs import Inputs
from bayescompare.model.basis import FAMILIES, LINEAR, Term, parse_basis
from bayescompare.model.levels import UNSEEN, Labels, LevelFinder, learn_levels, positions_in


class Block(Protocol):
    """Some columns of a design. A block is a frozen dataclass, and `kind` is its name in saved results."""

    kind: ClassVar[str]

    @property
    def width(self) -> int:
        """The number of columns, found without building them or their names."""

    @property
    def names(self) -> tuple[str, ...]:
        """A name for each column."""

    @property
    def features(self) -> tuple[str, ...]:
        """The input columns that the block reads."""

    def columns(self, inputs: Inputs) -> Array:
        """Rows × width. It may be a view of the inputs, so copy it before writing to it."""

    def unseen(self, inputs: Inputs) -> Array | float:
        """Each row's squared length along the weights of levels that training never saw."""


def numeric_column(inputs: Inputs, name: str) -> Array:
    """The values of one column that must hold numbers."""
    if name in inputs.text:
        raise InputError(f"Column {name!r} holds text, but the model was fitted to numbers there.")
    return inputs.numeric[:, inputs.numeric_names.index(name)]


@dataclass(frozen=True, eq=False)
class Ones:
    """The intercept."""

    kind: ClassVar[str] = "ones"
    width: ClassVar[int] = 1
    names: ClassVar[tuple[str, ...]] = ("intercept",)
    features: ClassVar[tuple[str, ...]] = ()

    def columns(self, inputs: Inputs) -> Array:
        return np.ones((len(inputs), 1))

    def unseen(self, inputs: Inputs) -> float:
        return 0.0


@dataclass(frozen=True, eq=False)
class Expanded:
    """Numeric features, standardised and then expanded by a basis such as "poly_2,rbf".

    `low` and `high` are the training range in standardised units, and may be empty if the basis does not use it.
    Splines go on straight beyond it, or stay constant if `straight_beyond` is false.
    """

    kind: ClassVar[str] = "expanded"
    features: tuple[str, ...]
    basis: str
    centre: Array
    scale: Array
    low: Array
    high: Array
    straight_beyond: bool = True

    @property
    def terms(self) -> tuple[Term, ...]:
        return parse_basis(self.basis)

    @cached_property
    def width(self) -> int:
        return sum(term.width(len(self.features)) for term in self.terms)

    @cached_property
    def names(self) -> tuple[str, ...]:
        if self.terms == LINEAR:
            return self.features
        return tuple(name for term in self.terms for name in term.names(self.features))

    def columns(self, inputs: Inputs) -> Array:
        if self.width == 0:
            return np.empty((len(inputs), 0))
        x = self._select(inputs)
        if self._standardises:
            x = x - self.centre
            x /= self.scale
        with np.errstate(over="ignore"):  # the decomposition names the overflow
            parts = [self._expand(term, x) for term in self.terms if term.width(len(self.features))]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)

    def unseen(self, inputs: Inputs) -> float:
        return 0.0

    @cached_property
    def _standardises(self) -> bool:
        return bool(np.any(self.centre != 0) or np.any(self.scale != 1))

    def _select(self, inputs: Inputs) -> Array:
        if inputs.numeric_names == self.features:
            return inputs.numeric
        if len(self.features) == 1:
            return numeric_column(inputs, self.features[0])[:, None]
        position = {name: index for index, name in enumerate(inputs.numeric_names)}
        return inputs.numeric[:, [position[name] for name in self.features]]

    def _expand(self, term: Term, x: Array) -> Array:
        if not self.straight_beyond and term.family == FAMILIES["spline"]:
            x = np.clip(x, self.low, self.high)
        return term.columns(x, (self.low, self.high))


@dataclass(frozen=True, eq=False)
class Indicator:
    """A feature with two levels, as one standardised column that marks the second.

    A third level sits at the training mean, and may differ from it by as much as the two levels do.
    """

    kind: ClassVar[str] = "indicator"
    width: ClassVar[int] = 1
    feature: str
    levels: Labels | tuple[str, ...]
    centre: float
    scale: float

    @property
    def names(self) -> tuple[str, ...]:
        return (f"{self.feature}[{self.levels[1]}]",)

    @property
    def features(self) -> tuple[str, ...]:
        return (self.feature,)

    def columns(self, inputs: Inputs) -> Array:
        codes = self._finder.codes(inputs, self.feature)
        return np.where(codes == UNSEEN, 0.0, (codes - self.centre) / self.scale)[:, None]

    def unseen(self, inputs: Inputs) -> Array:
        return (self._finder.codes(inputs, self.feature) == UNSEEN) / self.scale**2

    @cached_property
    def _finder(self) -> LevelFinder:
        return LevelFinder(np.asarray(self.levels))


@dataclass(frozen=True, eq=False)
class Levels:
    """A 0/1 column for each level of one factor, or each combination of several, times the column `slope` if given.

    `levels` has a row for each column of the block and a column for each factor, in any order of rows.
    A row of the block has at most one entry that is not 0: `codes` and `values` give it without the zeros.

    >>> Levels(("g",), np.array([["a"], ["b"]])).names
    ('g[a]', 'g[b]')
    """

    kind: ClassVar[str] = "levels"
    factors: tuple[str, ...]
    levels: Labels
    slope: str | None = None

    @property
    def width(self) -> int:
        return len(self.levels)

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """Each column's level, such as "308" or "I:Victory"."""
        return tuple(":".join(level) for level in self.levels.tolist())

    @cached_property
    def names(self) -> tuple[str, ...]:
        stem = ":".join(self.factors if self.slope is None else (self.slope, *self.factors))
        return tuple(f"{stem}[{label}]" for label in self.labels)

    @property
    def features(self) -> tuple[str, ...]:
        return self.factors if self.slope is None else tuple(dict.fromkeys((self.slope, *self.factors)))

    def codes(self, inputs: Inputs) -> Indices:
        """Each row's column, or -1 for a level that training never saw."""
        finders, pairs_seen, column_of = self._lookup
        codes = finders[0].codes(inputs, self.factors[0])
        for factor, finder, seen in zip(self.factors[1:], finders[1:], pairs_seen, strict=True):
            inner = finder.codes(inputs, factor)
            known = (codes != UNSEEN) & (inner != UNSEEN)
            codes = positions_in(seen, np.where(known, codes * len(finder.levels) + inner, UNSEEN))
        return np.where(codes == UNSEEN, UNSEEN, column_of[codes])

    def values(self, inputs: Inputs) -> Array:
        """Each row's entry in its column."""
        return np.ones(len(inputs)) if self.slope is None else numeric_column(inputs, self.slope)

    def columns(self, inputs: Inputs) -> Array:
        codes = self.codes(inputs)
        rows = np.flatnonzero(codes != UNSEEN)
        matrix = np.zeros((len(inputs), self.width))
        matrix[rows, codes[rows]] = self.values(inputs)[rows]
        return matrix

    def unseen(self, inputs: Inputs) -> Array:
        return np.where(self.codes(inputs) == UNSEEN, self.values(inputs) ** 2, 0.0)

    @cached_property
    def _lookup(self) -> tuple[list[LevelFinder], list[Indices], Indices]:
        """Factors are joined one at a time and renumbered, so that the codes cannot overflow."""
        first, codes = np.unique(self.levels[:, 0], return_inverse=True)
        finders, pairs_seen = [LevelFinder(first)], []
        for labels in self.levels.T[1:]:
            distinct, inner = np.unique(labels, return_inverse=True)
            seen, codes = np.unique(codes * len(distinct) + inner, return_inverse=True)
            finders.append(LevelFinder(distinct))
            pairs_seen.append(seen)
        return finders, pairs_seen, np.argsort(codes)


def learn_combinations(inputs: Inputs, factors: Sequence[str]) -> Labels:
    """The `levels` of a `Levels` block: the combinations that occur, sorted by the first factor, then the next."""
    learnt = [learn_levels(inputs, factor) for factor in factors]
    combined = np.zeros(len(inputs), dtype=np.intp)
    for levels, codes in learnt:
        _, first_rows, combined = np.unique(combined * len(levels) + codes, return_index=True, return_inverse=True)
    return np.column_stack([levels[codes[first_rows]] for levels, codes in learnt])
