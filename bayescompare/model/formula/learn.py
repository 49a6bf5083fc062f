"""From a formula and its training inputs to blocks of columns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayescompare.basics.errors import InputError
from bayescompare.data.inputs import Inputs
from bayescompare.model.blocks import Block, Ones
from bayescompare.model.formula.blocks import FlatTerm
from bayescompare.model.formula.flat import learn_flat
from bayescompare.model.formula.formula import Formula
from bayescompare.model.formula.groups import learn_group
from bayescompare.model.formula.limits import MOST_COLUMNS
from bayescompare.model.formula.others import find_others, without
from bayescompare.model.formula.place import Place
from bayescompare.model.formula.reading import read_terms
from bayescompare.model.formula.terms import RidgeTerm, SmoothTerm, Terms
from bayescompare.model.formula.training import Training, is_constant


@dataclass(frozen=True, eq=False)
class FormulaBlocks:
    """A formula's design, and where in the formula each part of it came from."""

    flat: tuple[Block, ...]
    """The intercept first, if there is one, and then the terms in R's order."""
    groups: dict[str, tuple[Block, ...]]
    constant_features: tuple[str, ...]
    """The columns that a dot or a pattern left out because they do not vary."""
    flat_places: tuple[Place, ...]
    group_places: dict[str, Place]

    def column_error(self, name: str, message: str) -> InputError:
        """An error with this message that points at the term of the flat column `name`."""
        for block, place in zip(self.flat, self.flat_places, strict=True):
            if name in block.names:
                return place.error(message)
        return InputError(message)

    def group_error(self, name: str, message: str) -> InputError:
        """An error with this message that points at the term of the group `name`."""
        return self.group_places[name].error(message)


def learn_blocks(formula: Formula, inputs: Inputs, lines: Sequence[int] | np.ndarray | None = None) -> FormulaBlocks:
    """The blocks of `formula`, with levels, ranges and scales taken from `inputs`, the training rows' features.

    `lines` gives each row's line in its file, for errors. No matrix is built.

    >>> blocks = learn_blocks(parse_formula("Reaction ~ Days + (Days || Subject)"), data.inputs)
    >>> [block.names for block in blocks.flat], list(blocks.groups)
    ([('intercept',), ('Days',)], ['Subject', 'Days | Subject'])
    """
    training = Training(inputs, lines)
    terms, constant = _terms(formula, training)
    flat_terms = learn_flat(terms.flat, terms.intercept, training)
    flat: list[Block] = list(flat_terms)
    flat_places = [term.place for term in terms.flat]
    if terms.intercept:
        flat.insert(0, Ones())
        flat_places.insert(0, formula.right.place)
    else:
        _require_level_for_smooths(terms, flat_terms)
        _refuse_centred_groups(terms)
    groups = {}
    width = sum(block.width for block in flat)
    for term in terms.groups:
        groups[term.name] = learn_group(term, training)
        width += sum(block.width for block in groups[term.name])
        if width > MOST_COLUMNS:
            raise term.place.error(f"{term.name} brings the columns to {width:,}, and the limit is {MOST_COLUMNS:,}.")
    group_places = {term.name: term.place for term in terms.groups}
    return FormulaBlocks(tuple(flat), groups, constant, tuple(flat_places), group_places)


def _terms(formula: Formula, training: Training) -> tuple[Terms, tuple[str, ...]]:
    """The terms in the table's own names, and the constant columns that dots and patterns left out."""
    inputs = training.inputs
    excluded = [name for name in inputs.reading.exclude if name not in inputs.names] if formula.removed_columns else []
    spelling = formula.spelling((*inputs.names, *excluded))
    named = {formula.target, *spelling.values()}
    others = find_others(formula.right, [name for name in inputs.names if name not in named])
    offered = inputs.in_order([name for names in others.values() for name in names])
    constant = tuple(name for name in offered if is_constant(training.columns[name]))
    return read_terms(formula.right, spelling, without(others, set(constant))), constant


def _refuse_centred_groups(terms: Terms) -> None:
    """Without an intercept the fit would be zero at the columns' means, where users expect the origin."""
    for term in terms.groups:
        if isinstance(term, RidgeTerm):
            raise term.place.error(
                "ridge and ard centre their columns, so they need the intercept. Remove the 0 or - 1."
            )


def _require_level_for_smooths(terms: Terms, flat: Sequence[FlatTerm]) -> None:
    """A smooth's height is free, so the flat columns must be able to make a constant."""
    if any(not block.steps and not any(block.skipped) for block in flat):
        return
    for term in terms.groups:
        if isinstance(term, SmoothTerm):
            raise term.place.error("A smooth needs the intercept, or a flat factor in its place. Remove the 0 or - 1.")
