"""Variational EM from many starts at once, with Student-t noise as a scale mixture of normals.

w and each row's precision are integrated out approximately. The joint density's own maxima would not do: it has a
spike wherever some rows are fitted exactly, and another at w = 0, which hold next to no mass.
"""

from typing import NamedTuple

import numpy as np

from bayescompare.basics.arrays import Array, Indices, Mask
from bayescompare.methods.modes.regression import (
    LOG_2PI,
    SMALLEST_SCALE,
    Regression,
    largest_log_beta,
    log_noise_density,
    require_scale,
    typical_deviation,
)
from bayescompare.model.priors import Prior

MOST_STEPS = 300
HEAVY_STEPS = 4
"""ν is held at its start for these, because outliers inflate the scale until they look ordinary."""
SETTLED = 1e-3
"""A step that moves the bound by fewer nats than this, and no logarithm by ten times as much, is the last."""
HOPELESS_NATS, HOPEFUL_STEPS = 30.0, 50
"""A fit is dropped if it would still be this far below the best after so many more steps like its last."""
SAME_WEIGHT, SAME_LOG = 0.1, 0.2
LOG_DOF_RANGE = np.log(0.1), np.log(200)


class Fits(NamedTuple):
    """Every field has a line for each fit."""

    row_weights: Array
    log_precisions: Array
    log_beta: Array
    log_dof: Array
    coefficients: Array
    bound: Array
    """A lower bound on ln p(t, ln α, ln β, ln ν), or −∞ before the first step."""

    @property
    def log_ratios(self) -> Array:
        return self.log_precisions - self.log_beta[:, None]

    @property
    def logs(self) -> Array:
        return np.column_stack([self.log_precisions, self.log_beta, self.log_dof])

    def take(self, which: int | Indices | Mask) -> "Fits":
        return Fits(*(field[which] for field in self))


def join(*batches: Fits) -> Fits:
    return Fits(*map(np.concatenate, zip(*batches, strict=True)))


def climb(regression: Regression, fits: Fits) -> Fits:
    """The peaks that these starts lead to, highest first."""
    peaks, ceiling = fits.take(np.arange(0)), largest_log_beta(regression.target)
    for count in range(MOST_STEPS):
        before, fits = fits, step(regression, fits, free_dof=count >= HEAVY_STEPS)
        collapsed = (fits.log_beta > ceiling) & (regression.beta_prior is not None)
        if collapsed.any():
            # A spike on a few tied rows is an artefact of rounding, unless there is no ordinary mode beside it.
            nothing_else = collapsed.all() and len(peaks.bound) == 0
            if nothing_else or _fits_most_rows(regression, fits.coefficients[collapsed]):
                require_scale(regression.target, fits.log_beta.max())
            before, fits = before.take(~collapsed), fits.take(~collapsed)
        if count > HEAVY_STEPS:
            gain = np.abs(fits.bound - before.bound)
            settled = (gain < SETTLED) & (np.abs(fits.logs - before.logs).max(axis=1) < 10 * SETTLED)
            peaks = join(peaks, fits.take(settled))
            # Only a settled fit sets the bar, since one that still rises may be falling into a spike.
            hopeful = fits.bound + HOPEFUL_STEPS * gain > peaks.bound.max(initial=-np.inf) - HOPELESS_NATS
            fits = distinct(fits.take(hopeful & ~settled))
        if len(fits.bound) == 0:
            break
    return distinct(join(peaks, fits))


def _fits_most_rows(regression: Regression, coefficients: Array) -> bool:
    errors = np.abs(regression.target - coefficients @ regression.matrix.T)
    exact = errors < 1e3 * SMALLEST_SCALE * typical_deviation(regression.target)
    return bool(exact.sum(axis=1).max() > (regression.rows + regression.width) / 2)


def distinct(fits: Fits, most: int | None = None) -> Fits:
    """Highest first, without those that repeat a higher one."""
    logs, left = fits.logs, np.argsort(-fits.bound, kind="stable")
    kept: list[int] = []
    while len(left) and len(kept) != most:
        best, left = left[0], left[1:]
        kept.append(best)
        same_weights = np.abs(fits.row_weights[left] - fits.row_weights[best]).max(axis=1) < SAME_WEIGHT
        same_logs = np.abs(logs[left] - logs[best]).max(axis=1) < SAME_LOG
        left = left[~(same_weights & same_logs)]
    return fits.take(np.array(kept, dtype=np.intp))


def step(regression: Regression, fits: Fits, free_dof: bool) -> Fits:
    """Update w, then ν and the row weights, then the precisions as in PRML 3.92 and 3.95."""
    ridges, membership = regression.ridges(fits.row_weights, fits.log_ratios), regression.membership
    beta = np.exp(fits.log_beta)[:, None]
    squares = beta * ridges.residuals**2 + ridges.row_variances
    log_dof = _better_dof(squares, fits.log_dof) if free_dof else fits.log_dof
    dof = np.exp(log_dof)[:, None]
    row_weights = (dof + 1) / (dof + squares)

    coefficient_squares = ridges.coefficients**2 + ridges.variances / beta
    entropy = (regression.width * (1 + LOG_2PI - fits.log_beta) - ridges.log_determinant) / 2
    bound = entropy + regression.log_joint(squares, coefficient_squares, fits.log_precisions, fits.log_beta, log_dof)

    determined = np.maximum((1 - ridges.variances * (np.exp(fits.log_ratios) @ membership.T)) @ membership, 0)
    sums = ridges.coefficients**2 @ membership
    log_precisions, log_beta = fits.log_precisions.copy(), fits.log_beta
    for group, prior in enumerate(regression.priors):
        log_precisions[:, group] = _better_precision(
            prior, determined[:, group], sums[:, group], log_precisions[:, group]
        )
    if regression.beta_prior is not None:
        spare = np.maximum(regression.rows - regression.flat - determined.sum(axis=1), 0)
        misfit = (row_weights * ridges.residuals**2).sum(axis=1)
        log_beta = _better_precision(regression.beta_prior, spare, misfit, log_beta)
    return Fits(row_weights, log_precisions, log_beta, log_dof, ridges.coefficients, bound)


def _better_precision(prior: Prior, count: Array, sum_of_squares: Array, log_precision: Array) -> Array:
    """Damped Newton steps towards the y that maximises (count·y − eʸ·sum_of_squares)/2 + ln prior(y)."""
    for _ in range(8):
        pull = np.exp(log_precision) * sum_of_squares / 2
        slope, curvature = prior.slope_and_curvature(log_precision)
        move = (count / 2 - pull + slope) / np.maximum(pull + curvature, 0.25)
        log_precision = log_precision + np.copysign(np.log1p(np.abs(move)), move)
        if np.abs(move).max() < 0.1:
            break
    return log_precision


def _better_dof(squares: Array, log_dof: Array) -> Array:
    """One bounded Newton step in ln ν."""
    gap = 0.02
    below, here, above = log_noise_density(squares, log_dof + np.array([[-gap], [0], [gap]]))
    slope, curvature = (above - below) / (2 * gap), (2 * here - above - below) / gap**2
    move = slope / np.maximum(curvature, np.abs(slope) + 1e-9)
    return np.clip(log_dof + move, *LOG_DOF_RANGE)
