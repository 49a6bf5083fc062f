"""What other hyperpriors would do to the exact posterior, and to the conclusions drawn from it."""

from dataclasses import dataclass, field

import numpy as np

from bayescompare.algebra.problem import Problem
from bayescompare.basics.arrays import Array, Indices
from bayescompare.model.model import Model
from bayescompare.model.priors import Priors
from bayescompare.posterior.exact import exact_posterior
from bayescompare.posterior.fit import Fit
from bayescompare.posterior.records import Interval
from bayescompare.scores.intervals import MOST_KEPT, IntervalPair, crosses_zero, pair, severity, zero_matters
from bayescompare.scores.terms import NO_COLUMN, Terms

MOST_REFINED = 30
CLEAR_OF_ZERO = 0.02
"""An end must move by this share of its interval for a step across zero to count."""


@dataclass(frozen=True)
class PriorVariant:
    """The exact posterior under another hyperprior. `ratio`, `q10` and `q90` are of the first group's α/β."""

    name: str
    ratio: Interval
    q10: float
    q90: float
    sds: dict[str, Interval] = field(default_factory=dict)
    """Each group's, in a model that is read by its sds."""
    changes: tuple[IntervalPair, ...] = ()
    """Terms that move beyond the thresholds of agreement or across zero. `own` is under this hyperprior."""


def prior_sensitivity(reference: Fit) -> tuple[PriorVariant, ...]:
    problem, full, results = reference.problem, Terms(reference), []
    for name, priors in _other_priors(problem).items():
        fit = Fit(problem, exact_posterior(problem, priors))
        levels = np.array([0.05, 0.5, 0.95, 0.1, 0.9])
        *interval, q10, q90 = np.exp(fit.posterior.precisions.log_quantiles("ratio", levels)).tolist()
        sds = {group: found.sd for group, found in fit.groups.items()} if problem.design.reads_by_sd else {}
        results.append(PriorVariant(name, Interval(*interval), q10, q90, sds, _changes(Terms(fit), full)))
    return tuple(results)


def _other_priors(problem: Problem) -> dict[str, Priors]:
    variants = {f"scales × {factor:g}": problem.priors.rescaled(factor) for factor in (0.1, 10)}
    all_half_normal = all(spec.family == "half-normal" for spec in problem.model.prior_specs)
    family = "half-cauchy" if all_half_normal else "half-normal"
    if problem.maxima is not None:  # or else only the hyperprior as given keeps β finite
        name = f"{family} scaled to the data" if any(spec.parameters for spec in problem.model.prior_specs) else family
        variants[name] = problem.priors_of(Model(prior=family))
    return variants


def _changes(own: Terms, full: Terms) -> tuple[IntervalPair, ...]:
    chosen = _likeliest_to_change(own, full)
    found = [estimates.take(indices.tolist()).condensed().central for estimates, indices in own.sources(chosen)]
    now, before = np.hstack(found), full.central[:, chosen]
    across_zero = crosses_zero(now, before, CLEAR_OF_ZERO) & zero_matters(full)[chosen]
    how_bad = severity(now, before)
    changed = [place for place in np.argsort(-how_bad) if how_bad[place] > 1 or across_zero[place]]
    changed.sort(key=lambda place: full.kinds[chosen[place]] != "coefficient")
    return tuple(pair(full, chosen[place], now[:, place], before[:, place]) for place in changed[:MOST_KEPT])


def _likeliest_to_change(own: Terms, full: Terms) -> Indices:
    """Of many terms: the flat ones, those whose means move most, the widest, and those that end nearest to zero."""
    if len(full.names) <= MOST_REFINED:
        return np.arange(len(full.names))
    low, _, high = full.central
    length = np.maximum(high - low, 1e-300)
    orders: list[Array] = [-np.abs(own.means - full.means) / length, -length, np.minimum(abs(low), abs(high)) / length]
    flat = np.flatnonzero(full.columns == NO_COLUMN)[:MOST_REFINED]
    return np.union1d(flat, [np.argsort(order)[: MOST_REFINED // 3] for order in orders])
