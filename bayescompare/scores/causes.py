"""Why a method departs from full Bayes."""

import numpy as np

from bayescompare.posterior import marginals
from bayescompare.posterior.fit import Fit
from bayescompare.posterior.posteriors import Conditional
from bayescompare.posterior.precisions import Points
from bayescompare.scores.agreement import FEW_PARAMETERS, FEW_SPARE_ROWS, SAME_MAXIMUM_NATS
from bayescompare.scores.distance import Distance
from bayescompare.scores.intervals import LENGTH_RATIOS
from bayescompare.scores.pruning import is_point_estimate, selected_groups

RIVAL_MAXIMUM_NATS = PRIOR_CONFLICT_NATS = 6.0
UNCERTAIN_SD = 1.5
"""An sd is uncertain if its 90% interval spans this factor."""
UNDETERMINED_PARAMETERS = 1.0


def likely_causes(
    fit: Fit, reference: Fit, distance: Distance, has_outliers: bool, prior_conflicts: bool
) -> tuple[str, ...]:
    """Keys of `verdict.on_causes.CAUSES`. There may be none."""
    traits, problem, is_point = fit.traits, fit.problem, is_point_estimate(fit)
    if not traits.infers:
        return ("given",)
    if prior_conflicts and is_point and fit.converged:
        return ("hyperprior",)
    if traits.full_bayes:
        return () if fit.converged else ("unconverged",)
    weights_are_free = not isinstance(fit.posterior, Conditional)
    correlated = traits.mean_field and weights_are_free and _conditional_sd_share(reference) < LENGTH_RATIOS[0]
    spare_rows = problem.count - reference.effective_parameters
    present = {
        "unconverged": not fit.converged,
        "boundary": fit.on_boundary,
        "several_maxima": _has_rival_maxima(fit),
        "correlated_weights": correlated,
        "mean_field": traits.mean_field and not correlated,
        "few_parameters": is_point and bool(poorly_determined(reference)),
        "few_rows": is_point and not problem.noise.known and spare_rows < FEW_SPARE_ROWS,
        "influential_rows": problem.noise.conjugate and has_outliers,
    }
    if causes := tuple(cause for cause, holds in present.items() if holds):
        return causes
    if is_point and any(group.sd.q95 > UNCERTAIN_SD * group.sd.q05 for group in reference.groups.values()):
        undetermined = problem.design.width - reference.effective_parameters > UNDETERMINED_PARAMETERS
        return ("undetermined_weights" if undetermined else "uncertain_precisions",)
    if not is_point and any(group.ratio_width < LENGTH_RATIOS[0] for group in distance.groups.values()):
        return ("narrow_precisions",)
    return ()


def poorly_determined(reference: Fit) -> list[str]:
    """The groups in which the data determine few parameters."""
    parameters = reference.problem.solver.determined(reference.median_log_ratios).parameters[0]
    return [name for name, count in zip(reference.groups, parameters, strict=False) if count < FEW_PARAMETERS]


def _has_rival_maxima(fit: Fit) -> bool:
    """With ARD the search is dear, and a second maximum is the rule, so only a fit that found one is blamed on it."""
    if selected_groups(fit) and not fit.other_maxima:
        return False
    maxima = fit.problem.maxima
    if maxima is None or len(heights := maxima.log_evidence) == 1:
        return False
    at_a_lower = (
        is_point_estimate(fit) and fit.log_evidence is not None and fit.log_evidence < heights[0] - SAME_MAXIMUM_NATS
    )
    return bool(at_a_lower or heights[0] - heights[1] < RIVAL_MAXIMUM_NATS)


def evidence_given_up(reference: Fit) -> float:
    """The highest log evidence less its posterior mean: about one nat, unless the hyperprior fights the data.

    Each group after the first is allowed one more. With ARD the maximum overfits by design, and says nothing of this.
    """
    problem, (prior, noise, weight) = reference.problem, reference.posterior.variances
    if len(selected_groups(reference)) > 3 or not problem.design.groups or problem.maxima is None:
        return 0.0
    if prior.shape[1] > 3:  # draws, of which a sample is enough
        step = max(len(weight) // 200, 1)
        prior, noise, weight = prior[::step], noise[::step], weight[::step] / weight[::step].sum()
    average = weight @ problem.log_evidence(np.log(noise[:, None] / prior), -np.log(noise))
    return float(problem.maxima.log_evidence[0] - average) - (prior.shape[1] - 1)


def _conditional_sd_share(reference: Fit) -> float:
    """The least that any weight's sd keeps when the other weights are held fixed, as mean field in effect does."""
    problem, log_ratios = reference.problem, reference.median_log_ratios[0]
    marginal = marginals.weights(Conditional(problem.solver, Points.at(log_ratios, 0.0)), problem.design).sd
    conditional = (np.exp(log_ratios)[problem.design.group_of_column] + problem.column_ss) ** -0.5
    return float((conditional / marginal).min(initial=1.0))
