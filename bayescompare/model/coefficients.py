"""Coefficients in the user's own units, as linear functions of the weights w and the flat coefficients b."""

from dataclasses import dataclass

import numpy as np

from bayescompare.basics.arrays import Array, Indices
from bayescompare.model.blocks import Block, Levels, Ones
from bayescompare.model.design import Design


@dataclass(frozen=True, eq=False)
class CoefficientMap:
    """The intercept, if one is shown, then the other flat columns, then the weights in `columns`."""

    names: tuple[str, ...]
    origin: Array | None
    """What multiplies w in the intercept, which is the fit where every feature is zero, at the mean of any levels."""
    flat: Array
    """What multiplies b in each of the leading coefficients."""
    columns: Indices
    per_unit: Array
    features_of_levels: list[slice]
    """The weights of each feature whose levels are shown as deviations from their mean."""

    def vectors(self, rows: slice) -> tuple[Array, Array]:
        """What multiplies w, and what multiplies b, in those coefficients."""
        places, leading = np.arange(rows.start, rows.stop), len(self.flat)
        vectors, flat = np.zeros((len(places), len(self.per_unit))), np.zeros((len(places), self.flat.shape[1]))
        is_weight = places >= leading
        columns = self.columns[places[is_weight] - leading]
        vectors[is_weight, columns] = self.per_unit[columns]
        for levels in self.features_of_levels:
            vectors[:, levels] -= vectors[:, levels].mean(axis=1, keepdims=True)
        flat[~is_weight] = self.flat[places[~is_weight]]
        if self.origin is not None:
            vectors[places == 0] = self.origin
        return vectors, flat

    def apply(self, weights: Array, flat: Array) -> Array:
        """The coefficients at one w and b."""
        leading, slopes = self.flat @ flat, weights * self.per_unit
        if self.origin is not None:
            leading[0] += self.origin @ weights
        for levels in self.features_of_levels:
            slopes[levels] -= slopes[levels].mean()
        return np.append(leading, slopes[self.columns])


def _holds_effects(design: Design, block: Block, columns: slice) -> bool:
    """A formula's levels and smooths have weights, but no coefficients."""
    whole_group = design.sizes[design.group_of_column[columns.start]] == block.width
    return bool(design.model.formula) and whole_group and block.kind in ("levels", "slopes", "smooth")


def coefficient_map(design: Design) -> CoefficientMap:
    origin, per_unit = np.zeros(design.width), np.ones(design.width)
    shown, features_of_levels = np.zeros(design.width, dtype=bool), []
    for block, columns in design.placed_blocks():
        if not block.width or _holds_effects(design, block, columns):
            continue
        shown[columns] = not isinstance(block, Ones)
        if isinstance(block, Ones):
            origin[columns] = 1.0
        elif isinstance(block, Levels):
            if design.centres_levels:
                origin[columns] = 1 / block.width
                features_of_levels.append(columns)
        else:
            centre, scale = block.centre, block.scale  # type: ignore[attr-defined]
            origin[columns], per_unit[columns] = -centre / scale, 1 / scale
    flat, names = np.eye(design.flat_width), design.flat_names
    has_origin = design.has_intercept or not design.model.formula
    if has_origin and not design.has_intercept:
        flat, names = np.vstack([np.zeros(design.flat_width), flat]), ("intercept", *names)
    columns_shown = np.flatnonzero(shown)
    names += tuple(design.names[column] for column in columns_shown)
    return CoefficientMap(names, origin if has_origin else None, flat, columns_shown, per_unit, features_of_levels)
