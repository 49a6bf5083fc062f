"""The levels of a column that holds text or numbers: naming them, ordering them and finding them again."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bayescompare.basics.arrays import Array, Indices
from bayescompare.basics.errors import InputError
from bayescompare.data.inputs import Inputs

type Labels = NDArray[np.str_]

UNSEEN = -1
_NUMERAL = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.ASCII)
_EXACT_INTEGERS = 2.0**53


def level_label(value: float) -> str:
    """A number as a level's name, so 308.0 is "308"."""
    return repr(float(value) + 0.0).removesuffix(".0")


def learn_levels(inputs: Inputs, name: str) -> tuple[Labels, Indices]:
    """A column's levels, and each row's place among them. Numbers, and text that is all numbers, sort by value."""
    if name not in inputs.text:
        values, codes = np.unique(inputs.numeric[:, inputs.numeric_names.index(name)], return_inverse=True)
        if np.any(np.abs(values) >= _EXACT_INTEGERS):
            raise InputError(
                f"The codes in {name!r} have too many digits to be told apart as numbers. Put a letter before each."
            )
        return np.array([level_label(value) for value in values.tolist()]), codes
    levels, codes = np.unique(inputs.text[name], return_inverse=True)
    if all(_NUMERAL.fullmatch(level) for level in levels):
        order = np.argsort(_numbers(levels), kind="stable")
        return levels[order], np.argsort(order)[codes]
    return levels, codes


def positions_in(ordered: np.ndarray, values: np.ndarray) -> Indices:
    """Each value's position in a sorted array, or UNSEEN."""
    if len(ordered) == 0:
        return np.full(len(values), UNSEEN)
    positions = np.minimum(np.searchsorted(ordered, values), len(ordered) - 1)
    return np.where(ordered[positions] == values, positions, UNSEEN)


@dataclass(frozen=True, eq=False)
class LevelFinder:
    """Finds cells among distinct levels in any order. Codes may be text in one table and numbers in another."""

    levels: Labels

    def codes(self, inputs: Inputs, name: str) -> Indices:
        """Each row's position in `levels`, or UNSEEN."""
        if name not in inputs.text:
            return _look_up(self._by_value, inputs.numeric[:, inputs.numeric_names.index(name)])
        cells = inputs.text[name]
        codes = _look_up(self._by_text, cells)
        missed = codes == UNSEEN
        if missed.any() and self._are_numbers:
            codes[missed] = _look_up(self._by_value, _numbers(cells[missed]))
        return codes

    @cached_property
    def _by_text(self) -> tuple[Labels, Indices]:
        order = np.argsort(self.levels)
        return self.levels[order], np.append(order, UNSEEN)

    @cached_property
    def _by_value(self) -> tuple[Array, Indices]:
        """Leaves out a number that could be either of two levels, such as "1.1" and "1.10"."""
        values = _numbers(self.levels)
        counts = Counter(values.tolist())
        usable = np.flatnonzero([not np.isnan(value) and counts[value] == 1 for value in values.tolist()])
        order = usable[np.argsort(values[usable])]
        return values[order], np.append(order, UNSEEN)

    @cached_property
    def _are_numbers(self) -> bool:
        """Whether the levels are written as those of a numeric column are."""
        values = _numbers(self.levels)
        exact = bool(np.all(np.abs(values) < _EXACT_INTEGERS))
        return exact and self.levels.tolist() == [level_label(value) for value in values.tolist()]


def _look_up(table: tuple[np.ndarray, Indices], cells: np.ndarray) -> Indices:
    """The table's codes end with UNSEEN, which is where the position UNSEEN points."""
    keys, codes = table
    return codes[positions_in(keys, cells)]


def _numbers(labels: Labels) -> Array:
    """NaN where a label is not a number."""
    return np.array([float(label) if _NUMERAL.fullmatch(label) else np.nan for label in labels.tolist()])
