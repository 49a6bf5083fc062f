"""How much of a difference may be a sampler's noise. Errors come from batch means, which allow for autocorrelation."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bayescompare.basics.arrays import Array, Indices, Mask
from bayescompare.posterior.fit import Fit
from bayescompare.posterior.marginals import LEVELS
from bayescompare.posterior.mixture import Mixture
from bayescompare.posterior.precisions import Points
from bayescompare.scores.terms import Terms

ALLOWED_ERRORS = 3.0
BATCHES = 40
FEWEST_EFFECTIVE_DRAWS = 400
"""Of chains that pass their diagnostics."""


def is_sampled(fit: Fit) -> bool:
    """Whether its posterior is a set of draws, whatever its method says of itself."""
    precisions = fit.posterior.precisions
    return isinstance(precisions, Points) and precisions.log_beta.size > 1


def error_of_mean(values: Array | Mask) -> Array:
    """The standard error of the mean along the last axis, on which draws stand in the order that they were made."""
    batches = np.array_split(values, min(BATCHES, values.shape[-1]), axis=-1)
    return np.std([batch.mean(axis=-1) for batch in batches], axis=0, ddof=1) / math.sqrt(len(batches))


def percentile_error(fit: Fit, log_ratio: float, group: int) -> float:
    """Of the percentile of that ln α/β among the fit's draws."""
    precisions = fit.posterior.precisions
    if not (isinstance(precisions, Points) and is_sampled(fit)):
        return 0.0
    return 100 * float(error_of_mean(precisions.logs("ratio", group).ravel() <= log_ratio))


def elpd_error(fit: Fit) -> float:
    """Roughly that of a total elpd: over draws, the log likelihood's variance is about the number of parameters."""
    if not is_sampled(fit):
        return 0.0
    parameters = fit.effective_parameters + fit.problem.design.flat_width + 1
    return math.sqrt(parameters / FEWEST_EFFECTIVE_DRAWS)


def halves(mixture: Mixture) -> Iterator[Mixture]:
    """The first and the second half of its draws."""
    for kept in np.array_split(np.arange(len(mixture.weight)), 2):
        weight, dof = np.full(len(kept), 1 / len(kept)), None if mixture.dof is None else mixture.dof[kept]
        yield replace(mixture, location=mixture.location[:, kept], scale=mixture.scale[:, kept], weight=weight, dof=dof)


def quantile_bounds(terms: Terms, chosen: Indices) -> tuple[Array, Array]:
    """The least and the most that those terms' three quantiles may be, given the Monte Carlo error."""
    central = terms.central[:, chosen]
    if not (is_sampled(terms.fit) and len(chosen)):
        return central, central
    bounds, done = [], 0
    for estimates, indices in terms.sources(chosen):
        for mixture in estimates.mixtures_of(indices):
            rows = len(mixture.location)
            bounds.append(_bounds(mixture, central[:, done : done + rows]))
            done += rows
    low, high = np.concatenate(bounds, axis=2)
    return np.minimum(low, central), np.maximum(high, central)


def _bounds(mixture: Mixture, central: Array) -> Array:
    """The error is taken in probability, since a quantile's own is lopsided where the density is thin."""
    bounds = np.empty((2, *central.shape))
    for index, level in enumerate(LEVELS):
        reach = ALLOWED_ERRORS * error_of_mean(mixture.component_cdfs(central[index]))
        for side, probability in enumerate((level - reach, level + reach)):
            bounds[side, index] = mixture.quantile(np.clip(probability, 1e-3, 1 - 1e-3))
    return bounds
