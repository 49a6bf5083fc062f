"""Where the search for modes starts.

Heavy tails alone resist a bad target, but not a bad feature: a row of high leverage pulls the fit onto itself and
never looks outlying. So most starts are fits to a few rows, some of which will all be good ones, improved by the
concentration steps of Rousseeuw and Van Driessen's (2006) FAST-LTS.
"""

import numpy as np

from bayescompare.basics.arrays import Array
from bayescompare.methods.modes.climb import Fits, distinct, join, step
from bayescompare.methods.modes.regression import SMALLEST_SCALE, Regression, typical_deviation

SUBSETS = 64
"""With a fifth of many rows bad and ten columns, all of these are spoilt once in 1,400 searches."""
SUBSET_WORK = 2e7
"""A bound on subsets × rows × columns². On wider matrices a random subset is hardly ever clean anyway."""
SCREENED_ROWS, SCREENED_ROWS_PER_COLUMN = 400, 10
CONCENTRATION_STEPS, SCREENING_STEPS = 2, 4
MOST_KEPT = 12
CONCENTRATED_SHARES = (0.5, 0.25)
"""Of the spare rows, those that a start is refitted to. With ν below one, a mode need not fit most rows."""
CENTRAL_SHARES = (0.5, 0.75, 0.9)
"""Besides the random subsets, there is one for each of these shares of the rows with the least extreme features."""
LIGHT_DOF = 20.0
LEFT_OUT = 1e-9
"""The weight of an ordinary row outside a subset. Zero could leave a flat column with no row."""


def propose_starts(regression: Regression, rng: np.random.Generator) -> Fits:
    plain = _plain_starts(regression)
    if regression.width == 0:
        return plain
    return join(plain, _resistant_starts(regression, rng))


def _plain_starts(regression: Regression) -> Fits:
    """Least squares with light and with heavy tails, and the median with free and with shrunken weights."""
    ones, near_median = np.ones(regression.rows), _near_median(regression.target)
    loose = _loose_log_ratios(regression)
    tight = np.log((regression.matrix**2).sum(axis=0) @ regression.membership + np.exp(loose))
    scales = np.full(4, typical_deviation(regression.target))
    row_weights, log_ratios = np.array([ones, ones, near_median, near_median]), np.array([loose, loose, loose, tight])
    fits = _begin(regression, row_weights, log_ratios, scales)
    fits.log_dof[0] = np.log(LIGHT_DOF)
    return fits


def _resistant_starts(regression: Regression, rng: np.random.Generator) -> Fits:
    """The best few fits to subsets, chosen on a sample of the rows if there are many."""
    sample, most_rows = regression, max(SCREENED_ROWS, SCREENED_ROWS_PER_COLUMN * regression.width)
    if regression.rows > most_rows:
        sample = regression.take(rng.choice(regression.rows, most_rows, replace=False))
        if np.linalg.matrix_rank(sample.matrix[:, : sample.flat]) < sample.flat:
            sample = regression
    extremity = _extremity(sample.matrix)
    chosen = extremity <= np.quantile(extremity, CENTRAL_SHARES)[:, None]
    left_out = LEFT_OUT * _near_median(sample.target) * _cauchy_weights(extremity)
    loose, spare = _loose_log_ratios(sample), sample.rows - sample.width
    if spare < 2:  # any rows can be fitted exactly, so their residuals cannot rank them
        scales = np.full(len(chosen), typical_deviation(sample.target))
        return _begin(sample, np.where(chosen, 1.0, left_out), np.tile(loose, (len(chosen), 1)), scales)

    count = min(SUBSETS, int(SUBSET_WORK / (sample.rows * sample.width**2)))
    subsets = rng.permuted(np.tile(np.arange(sample.rows) < sample.width, (count, 1)), axis=1)
    chosen = np.vstack([chosen, subsets])
    log_ratios = np.tile(loose, (len(chosen), 1))
    shares = np.resize(CONCENTRATED_SHARES, len(chosen))
    last_kept = sample.width + (shares * spare).astype(int)
    for _ in range(1 + CONCENTRATION_STEPS):
        residuals = sample.ridges(np.where(chosen, 1.0, left_out), log_ratios).residuals
        scales = np.sort(np.abs(residuals), axis=1)[np.arange(len(chosen)), last_kept]
        chosen = np.abs(residuals) <= scales[:, None]
    scales = np.maximum(scales, SMALLEST_SCALE * typical_deviation(sample.target))
    fits = _begin(sample, _cauchy_weights(residuals / scales[:, None]), log_ratios, scales)
    fits = fits._replace(log_dof=np.log(2 * shares))  # the fewer rows it fits, the heavier the tails
    for _ in range(SCREENING_STEPS):
        fits = step(sample, fits, free_dof=True)
    fits = distinct(fits, MOST_KEPT)
    residuals = regression.target - fits.coefficients @ regression.matrix.T
    dof = np.exp(fits.log_dof)[:, None]
    return fits._replace(row_weights=(dof + 1) / (dof + np.exp(fits.log_beta)[:, None] * residuals**2))


def _extremity(matrix: Array) -> Array:
    """Each row's largest distance from a column's median, in that column's median deviations."""
    deviations = np.abs(matrix - np.median(matrix, axis=0))
    spreads = np.median(deviations, axis=0)
    varied = spreads > 0  # a level's column is no measure of distance
    return (deviations[:, varied] / spreads[varied]).max(axis=1, initial=0)


def _near_median(target: Array) -> Array:
    return _cauchy_weights((target - np.median(target)) / typical_deviation(target))


def _cauchy_weights(standardised: Array) -> Array:
    return 2 / (1 + standardised**2)


def _loose_log_ratios(regression: Regression) -> Array:
    """For each group, a ln α/β that hardly shrinks any column, even one whose size is due to a few bad rows."""
    spreads = np.median(np.abs(regression.matrix - np.median(regression.matrix, axis=0)), axis=0)
    sizes = np.where(spreads > 0, spreads**2, (regression.matrix**2).mean(axis=0))
    smallest = [min(sizes[(members > 0) & (sizes > 0)], default=1.0) for members in regression.membership.T]
    return np.log(1e-3 * np.array(smallest))


def _begin(regression: Regression, row_weights: Array, log_ratios: Array, scales: Array) -> Fits:
    """Fits with Cauchy noise of these scales, before their first step."""
    count = len(scales)
    log_beta = np.zeros(count) if regression.beta_prior is None else -2 * np.log(scales)
    return Fits(
        row_weights,
        log_precisions=log_ratios + log_beta[:, None],
        log_beta=log_beta,
        log_dof=np.zeros(count),
        coefficients=np.zeros((count, regression.width)),
        bound=np.full(count, -np.inf),
    )
