"""Whether a method agrees with full Bayes, and if not, the likely causes."""

import math
from dataclasses import dataclass

import numpy as np

from bayescompare.posterior import marginals
from bayescompare.posterior.fit import Fit
from bayescompare.posterior.posteriors import Conditional
from bayescompare.posterior.precisions import Points
from bayescompare.scores.distance import LARGEST_KL, Distance
from bayescompare.scores.intervals import LENGTH_RATIOS
from bayescompare.scores.monte_carlo import ALLOWED_ERRORS

RATIO_PERCENTILES = (10.0, 90.0)
FEW_PARAMETERS, FEW_SPARE_ROWS = 5.0, 25.0
SAME_MAXIMUM_NATS, RIVAL_MAXIMUM_NATS = 1e-3, 6.0
PRIOR_CONFLICT_NATS = 6.0

CAUSES = {
    "unconverged": "it did not converge",
    "hyperprior": "the hyperprior overrules the data",
    "boundary": "its α or β is infinite, on the boundary",
    "several_maxima": "the evidence has several maxima",
    "correlated_weights": "mean field ignores the correlations between the weights",
    "mean_field": "mean field ignores that α and the weights depend on each other",
    "few_parameters": "few parameters are well determined, so the data say little about α",
    "few_rows": "few rows are left over to determine β",
    "influential_rows": "a few rows are influential",
}


@dataclass(frozen=True)
class Agreement:
    ratio: bool
    weights: bool
    predictions: bool
    causes: tuple[str, ...] = ()
    """Keys of CAUSES."""

    @property
    def agrees(self) -> bool:
        return self.ratio and self.weights and self.predictions


def ratio_agrees(percentile: float, error: float = 0.0) -> bool:
    """`error` is the percentile's Monte Carlo standard error."""
    low, high = RATIO_PERCENTILES
    return low - ALLOWED_ERRORS * error <= percentile <= high + ALLOWED_ERRORS * error


def judge(distance: Distance) -> Agreement:
    """A method is faulted only for what lies beyond a threshold by more than Monte Carlo error."""
    assert distance.intervals is not None, "A result of format 1 keeps the verdict that it was saved with."
    return Agreement(
        ratio=all(ratio_agrees(group.ratio_percentile, group.percentile_error) for group in distance.groups.values()),
        weights=not distance.intervals.departing,
        predictions=distance.kl < (math.sqrt(LARGEST_KL) + ALLOWED_ERRORS * math.sqrt(distance.kl_error)) ** 2,
    )


def likely_causes(fit: Fit, reference: Fit, has_outliers: bool, prior_conflicts: bool) -> tuple[str, ...]:
    traits, problem, determined = fit.traits, fit.problem, reference.effective_parameters
    if not traits.infers:
        return ()
    if prior_conflicts and traits.point_estimate and fit.converged:
        return ("hyperprior",)
    several_maxima = False
    if problem.maxima is not None and len(heights := problem.maxima.log_evidence) > 1:
        missed_the_highest = traits.point_estimate and (fit.log_evidence or 0) < heights[0] - SAME_MAXIMUM_NATS
        several_maxima = missed_the_highest or heights[0] - heights[1] < RIVAL_MAXIMUM_NATS
    correlated = traits.mean_field and _conditional_sd_share(reference) < LENGTH_RATIOS[0]
    by_group = problem.solver.determined(reference.median_log_ratios).parameters
    present = {
        "unconverged": not fit.converged,
        "boundary": fit.on_boundary,
        "several_maxima": several_maxima,
        "correlated_weights": correlated,
        "mean_field": traits.mean_field and not correlated,
        "few_parameters": traits.point_estimate and by_group.min() < FEW_PARAMETERS,
        "few_rows": traits.point_estimate and not problem.noise.known and problem.count - determined < FEW_SPARE_ROWS,
        "influential_rows": problem.noise.conjugate and has_outliers,
    }
    return tuple(cause for cause, holds in present.items() if holds)


def evidence_given_up(reference: Fit) -> float:
    """The highest log evidence less its posterior mean: about one nat, unless the hyperprior fights the data.

    Each group after the first is allowed one more.
    """
    problem, (prior, noise, weight) = reference.problem, reference.posterior.variances
    if problem.maxima is None:
        return 0.0
    average = weight @ problem.log_evidence(np.log(noise[:, None] / prior), -np.log(noise))
    return float(problem.maxima.log_evidence[0] - average) - (prior.shape[1] - 1)


def _conditional_sd_share(reference: Fit) -> float:
    """The least that any weight's sd keeps when the other weights are held fixed, as mean field in effect does."""
    problem, log_ratios = reference.problem, reference.median_log_ratios[0]
    marginal = marginals.weights(Conditional(problem.solver, Points.at(log_ratios, 0.0)), problem.design).sd
    conditional = (np.exp(log_ratios)[problem.design.group_of_column] + problem.column_ss) ** -0.5
    return float((conditional / marginal).min())
