"""What full Bayes makes of the weights that a fit with a precision for each has pruned or kept."""

from dataclasses import dataclass

import numpy as np

from bayescompare.basics.arrays import Array, Indices
from bayescompare.model.coefficients import coefficient_map
from bayescompare.posterior.fit import Fit
from bayescompare.scores.intervals import IntervalPair, excludes_zero, pair
from bayescompare.scores.terms import NO_COLUMN, Terms

NEGLIGIBLE_EFFECT = 0.05
"""In sds of the target for one sd of the weight's column."""


@dataclass(frozen=True)
class Pruning:
    """Of the weights that have a precision to themselves. Intervals are in the user's units."""

    pruned: int
    kept: int
    not_ruled_out: tuple[IntervalPair, ...]
    """Pruned, though full Bayes' 90% interval excludes zero or holds more than a negligible effect. Largest first."""
    doubted: tuple[IntervalPair, ...]
    """Kept, though full Bayes' 90% interval holds zero. Those nearest to zero are first."""


def is_point_estimate(fit: Fit) -> bool:
    """Of the precisions, whatever its method says of itself."""
    return all(group.alpha.q05 == group.alpha.q95 for group in fit.groups.values())


def selected_groups(fit: Fit) -> list[str]:
    """The groups of one weight in a model with ARD."""
    groups = fit.problem.design.groups
    single = [name for name, size in groups.items() if size == 1]
    has_ard = fit.model.ard or (fit.model.formula is not None and len(single) > 1)
    return single if has_ard else []


def find_pruning(fit: Fit, reference: Fit) -> Pruning | None:
    """None unless the model has ARD and the fit is a point estimate, which alone can prune."""
    design, selected = fit.problem.design, selected_groups(fit)
    if not (selected and is_point_estimate(fit)):
        return None
    own, full = Terms(fit), Terms(reference)
    columns = {design.group_columns[name].start: fit.groups[name].sd.median == 0 for name in selected}
    is_selected = np.array([column in columns for column in full.columns.tolist()])
    is_pruned = np.array([columns.get(column, False) for column in full.columns.tolist()])
    low, median, high = full.central
    effect, clear = np.maximum(-low, high) * _effect_of_a_unit(full), excludes_zero(full.central)

    def pairs(terms: Indices, key: Array) -> tuple[IntervalPair, ...]:
        ordered = terms[np.argsort(key[terms])]
        return tuple(pair(full, term, own.central[:, term], full.central[:, term]) for term in ordered)

    return Pruning(
        pruned=int(is_pruned.sum()),
        kept=int((is_selected & ~is_pruned).sum()),
        not_ruled_out=pairs(np.flatnonzero(is_pruned & (clear | (effect > NEGLIGIBLE_EFFECT))), -effect),
        doubted=pairs(np.flatnonzero(is_selected & ~is_pruned & ~clear), np.abs(median) / (high - low)),
    )


def _effect_of_a_unit(terms: Terms) -> Array:
    """The sds of the target that one unit of each term gives for one sd of its column."""
    problem, weights = terms.fit.problem, terms.fit.data.inputs.weights
    column_sd = np.sqrt(problem.column_ss / (len(problem.data) if weights is None else weights.sum()))
    if problem.design.is_linear:
        column_sd = column_sd / coefficient_map(problem.design).per_unit
    return np.where(terms.columns == NO_COLUMN, 0.0, column_sd[terms.columns]) / problem.data.t.std()
