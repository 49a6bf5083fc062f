"""The quantities that users read off a fit: coefficients in their own units, the levels' effects, and smooths."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayescompare.basics.arrays import Array, Indices
from bayescompare.basics.phrases import number
from bayescompare.model.coefficients import coefficient_map
from bayescompare.posterior.fit import Fit
from bayescompare.posterior.marginals import Estimates, noiseless

SMOOTH_POINTS = 9
NO_COLUMN = -1


class Part(NamedTuple):
    """Some of a fit's estimates. `kind` is "coefficient", "weight", "level" or "smooth"."""

    kind: str
    estimates: Estimates
    chosen: Indices
    columns: Indices
    """The column of Φ behind each, or NO_COLUMN."""


@dataclass(frozen=True, eq=False)
class Terms:
    """A basis other than the linear one has weights in place of coefficients.

    A smooth's weights mean nothing one by one, so it is read at even steps along its range.
    """

    fit: Fit

    @cached_property
    def parts(self) -> list[Part]:
        fit, design = self.fit, self.fit.problem.design
        if not design.is_linear:
            flat, columns = np.arange(design.flat_width), np.arange(design.width)
            return [
                Part("coefficient", fit.flat_coefficients, flat, np.full(len(flat), NO_COLUMN)),
                Part("weight", fit.weights, columns, columns),
            ]
        mapping = coefficient_map(design)
        columns = np.append(np.full(len(mapping.flat), NO_COLUMN), mapping.columns)
        parts = [Part("coefficient", fit.coefficients, np.arange(len(columns)), columns)]
        levels = np.zeros(design.width, dtype=bool)
        for block, place in design.placed_blocks():
            levels[place] = block.kind in ("levels", "slopes")
        levels[mapping.columns] = False
        if levels.any():
            parts.append(Part("level", fit.weights, np.flatnonzero(levels), np.flatnonzero(levels)))
        if smooths := _smooths(fit):
            parts.append(smooths)
        return parts

    @cached_property
    def names(self) -> list[str]:
        return [part.estimates.names[index] for part in self.parts for index in part.chosen]

    @cached_property
    def kinds(self) -> list[str]:
        return [part.kind for part in self.parts for _ in part.chosen]

    @cached_property
    def columns(self) -> Indices:
        return np.concatenate([part.columns for part in self.parts])

    @cached_property
    def means(self) -> Array:
        return np.concatenate([part.estimates.mean[part.chosen] for part in self.parts])

    @cached_property
    def central(self) -> Array:
        """The 5%, 50% and 95% quantiles, as 3 × terms."""
        return np.hstack([part.estimates.central[:, part.chosen] for part in self.parts])

    def sources(self, terms: Indices) -> Iterator[tuple[Estimates, Indices]]:
        """Where those terms, given in rising order, are found."""
        start = 0
        for part in self.parts:
            inside = terms[(terms >= start) & (terms < start + len(part.chosen))]
            if len(inside):
                yield part.estimates, part.chosen[inside - start]
            start += len(part.chosen)


def _smooths(fit: Fit) -> Part | None:
    """Each smooth with its straight part, centred on the training rows."""
    design = fit.problem.design
    if not any(block.kind == "smooth" for block in design.blocks):
        return None
    from bayescompare.model.formula.smooth import Smooth

    names, vectors, flat, columns = [], [], [], []
    for block, place in design.placed_blocks():
        if not isinstance(block, Smooth):
            continue
        x = np.linspace(block.low, block.high, SMOOTH_POINTS)
        digits = next((digits for digits in range(3, 17) if len({number(at, digits) for at in x}) == len(x)), 17)
        names += [f"s({block.label}) at {number(at, digits)}" for at in x]
        vectors.append(np.zeros((len(x), design.width)))
        vectors[-1][:, place] = block.at(x)
        flat.append(np.zeros((len(x), design.flat_width)))
        if block.label in design.flat_names:
            flat[-1][:, design.flat_names.index(block.label)] = x - block.mean
        columns += [place.start] * len(x)
    query = noiseless(design, np.vstack(vectors), np.vstack(flat))
    estimates = Estimates(fit.posterior, design, len(names), query.take, tuple(names), fit.posterior.mean(query))
    return Part("smooth", estimates, np.arange(len(names)), np.array(columns))
