"""Flat terms as blocks, with R's rules for when a factor takes treatment contrasts."""

from collections.abc import Sequence

from bayescompare.model.formula.blocks import FlatTerm
from bayescompare.model.formula.limits import MOST_FLAT_COLUMNS
from bayescompare.model.formula.terms import Interaction
from bayescompare.model.formula.training import Training
from bayescompare.model.formula.variables import Variable


def learn_flat(terms: Sequence[Interaction], intercept: bool, training: Training) -> list[FlatTerm]:
    """A block for each term, apart from the intercept.

    A factor drops its first level if the rest of its term is empty, or lies within an earlier term.
    Without an intercept, the first factor of all keeps every level.
    """
    blocks = []
    earlier: list[set[Variable]] = [set()]
    intercept_owed = not intercept
    width = int(intercept)
    for term in terms:
        contrasted = []
        for variable in filter(training.factor_of, term.variables):
            rest = set(term.variables) - {variable}
            if intercept_owed:
                intercept_owed = False
            elif any(rest <= other for other in earlier):
                contrasted.append(variable)
        blocks.append(_block(term, contrasted, training))
        earlier.append(set(term.variables))
        width += blocks[-1].width
        if width > MOST_FLAT_COLUMNS:
            raise term.place.error(
                f"{term.label} brings the flat columns to {width:,}, and the limit is {MOST_FLAT_COLUMNS:,}. "
                "A factor with many levels belongs in a group, as (1 | g)."
            )
    return blocks


def _block(term: Interaction, contrasted: Sequence[Variable], training: Training) -> FlatTerm:
    factors = tuple(training.factor_of(variable) or "" for variable in term.variables)
    numeric = tuple(variable for variable, factor in zip(term.variables, factors, strict=True) if not factor)
    levels = tuple(
        tuple(training.levels((factor,), variable.place)[:, 0].tolist()) if factor else ()
        for variable, factor in zip(term.variables, factors, strict=True)
    )
    return FlatTerm(
        label=term.label,
        steps=training.product_of(Interaction(numeric, term.place)).steps,
        parts=tuple(variable.label for variable in term.variables),
        factors=factors,
        levels=levels,
        skipped=tuple(int(variable in contrasted) for variable in term.variables),
    )
