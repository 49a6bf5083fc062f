"""The blocks of each term that has a precision."""

import numpy as np

from bayescompare.basics.arrays import Array
from bayescompare.basics.phrases import counted
from bayescompare.model.blocks import Block, Expanded, Levels
from bayescompare.model.formula.blocks import Slopes, Standardised
from bayescompare.model.formula.limits import LEAST_SPLINES
from bayescompare.model.formula.smooth import Smooth, learn_smooth
from bayescompare.model.formula.terms import GroupTerm, LevelTerm, RidgeTerm, SmoothTerm
from bayescompare.model.formula.training import Training, is_constant
from bayescompare.model.formula.variables import Variable


def learn_group(term: GroupTerm, training: Training) -> tuple[Block, ...]:
    match term:
        case LevelTerm():
            return (_levels(term, training),)
        case SmoothTerm():
            return (_smooth(term, training),)
        case RidgeTerm():
            return _ridge(term, training)


def _levels(term: LevelTerm, training: Training) -> Levels:
    levels = training.levels(term.factors, term.place)
    if term.slope is None:
        return Levels(term.factors, levels)
    slope = training.product_of(term.slope)
    if slope.column is not None:
        return Levels(term.factors, levels, slope.column)
    return Slopes(label=slope.label, steps=slope.steps, factors=term.factors, levels=levels, slope=slope.label)


def _smooth(term: SmoothTerm, training: Training) -> Smooth:
    variable = term.variable
    x = training.numbers(variable)
    distinct = len(np.unique(x))
    if distinct < LEAST_SPLINES:
        raise term.place.error(
            f"{variable.label} has {counted(distinct, 'distinct value')}, and a smooth needs at least {LEAST_SPLINES}. "
            "Use it as a flat term, or in factor()."
        )
    _moments(variable, x)
    return learn_smooth(variable.label, variable.steps, x, term.splines)


def _ridge(term: RidgeTerm, training: Training) -> tuple[Block, ...]:
    """Plain numeric columns in one block, then functions of columns, then levels."""
    plain: dict[str, tuple[float, float]] = {}
    computed: list[Block] = []
    levels: list[Block] = []
    for variable in term.variables:
        if factor := training.factor_of(variable):
            levels.append(Levels((factor,), training.levels((factor,), variable.place)))
            continue
        moments = _moments(variable, training.numbers(variable))
        if variable.column is None:
            computed.append(Standardised(variable.label, variable.steps, *moments))
        else:
            plain[variable.column] = moments
    if not plain:
        return (*computed, *levels)
    centre, scale = (np.array(values) for values in zip(*plain.values(), strict=True))
    return (Expanded(tuple(plain), "linear", centre, scale, np.empty(0), np.empty(0)), *computed, *levels)


def _moments(variable: Variable, x: Array) -> tuple[float, float]:
    """The mean and the population sd, of a variable that must vary."""
    if is_constant(x):
        raise variable.place.error(f"{variable.label} is {x[0]:g} in every row. Leave it out.")
    with np.errstate(all="ignore"):
        mean, sd = float(x.mean()), float(x.std())
    if not 0 < sd < np.inf:
        raise variable.place.error(f"The values of {variable.label} are too large or small to square. Rescale them.")
    return mean, sd
