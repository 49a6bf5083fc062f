"""Whether a method agrees with full Bayes, and if not, the likely causes."""

from dataclasses import dataclass

import numpy as np

from bayescompare.methods import METHODS
from bayescompare.model.maxima import find_maxima
from bayescompare.posterior.fit import Fit
from bayescompare.scores.distance import Distance

RATIO_PERCENTILES = (10.0, 90.0)
LARGEST_WEIGHT_SHIFT = 0.25
SD_RATIOS = (0.8, 1.25)
LARGEST_KL = 0.01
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


def ratio_agrees(percentile: float) -> bool:
    return RATIO_PERCENTILES[0] <= percentile <= RATIO_PERCENTILES[1]


def judge(distance: Distance) -> Agreement:
    sds_agree = SD_RATIOS[0] <= distance.sd_ratio_min and distance.sd_ratio_max <= SD_RATIOS[1]
    return Agreement(
        ratio=ratio_agrees(distance.ratio_percentile),
        weights=distance.weight_shift < LARGEST_WEIGHT_SHIFT and sds_agree,
        predictions=distance.kl < LARGEST_KL,
    )


def likely_causes(fit: Fit, reference: Fit, has_outliers: bool, prior_conflicts: bool) -> tuple[str, ...]:
    method, spectrum, gaussian = METHODS[fit.method], fit.problem.spectrum, fit.model.gaussian
    if not method.infers:
        return ()
    if prior_conflicts and method.point_estimate and fit.converged:
        return ("hyperprior",)
    heights, determined = find_maxima(spectrum).log_evidence, reference.effective_parameters
    missed_the_highest = method.point_estimate and (fit.log_evidence or 0) < heights[0] - SAME_MAXIMUM_NATS
    correlated = method.mean_field and _conditional_sd_share(reference) < SD_RATIOS[0]
    present = {
        "unconverged": not fit.converged,
        "boundary": fit.on_boundary,
        "several_maxima": gaussian
        and len(heights) > 1
        and (missed_the_highest or heights[0] - heights[1] < RIVAL_MAXIMUM_NATS),
        "correlated_weights": correlated,
        "mean_field": method.mean_field and not correlated,
        "few_parameters": method.point_estimate and determined < FEW_PARAMETERS,
        "few_rows": method.point_estimate and spectrum.count - determined < FEW_SPARE_ROWS,
        "influential_rows": gaussian and has_outliers,
    }
    return tuple(cause for cause, holds in present.items() if holds)


def evidence_given_up(reference: Fit) -> float:
    """The highest log evidence less its posterior mean: about one nat, unless the hyperprior fights the data."""
    spectrum, (prior, noise, weight) = reference.problem.spectrum, reference.posterior.variances
    average = weight @ spectrum.log_evidence(np.log(noise / prior), -np.log(noise))
    return float(find_maxima(spectrum).log_evidence[0] - average)


def _conditional_sd_share(reference: Fit) -> float:
    """The least that any weight's sd keeps when the other weights are held fixed, as mean field in effect does."""
    spectrum, ratio = reference.problem.spectrum, reference.ratio.median
    squares = spectrum.directions**2
    marginal = squares @ (1 / (ratio + spectrum.eigenvalues))
    if spectrum.rank < spectrum.width:
        marginal += np.maximum(1 - squares.sum(axis=1), 0) / ratio
    return float((marginal * (ratio + spectrum.column_ss)).max() ** -0.5)
