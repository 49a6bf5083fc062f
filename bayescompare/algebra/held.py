"""The evidence's maximum when some of the precisions or ratios are held."""

import numpy as np
from scipy.optimize import minimize_scalar

from bayescompare.algebra.ascent import Climbers
from bayescompare.algebra.cholesky import CholeskySolver
from bayescompare.algebra.search import climb, reach, spread_starts
from bayescompare.algebra.solver import Maxima
from bayescompare.algebra.spectrum import Spectrum
from bayescompare.basics.arrays import Array

BETA_STEP, BETA_REACH = 1.0, 40.0


def maximise_the_rest(
    spectrum: Spectrum, sizes: tuple[int, ...], log_alpha: Array, log_ratio: Array, log_beta: float | None
) -> Maxima:
    """`log_alpha` and `log_ratio` are NaN for the groups that they do not hold."""
    solver = CholeskySolver(spectrum, sizes)
    held = ~np.isnan(np.fmax(log_alpha, log_ratio))
    spread = spread_starts(*reach(solver))[: 1 if held.all() else 6]

    def best_at(log_betas: Array | None) -> Maxima:
        """One maximum for each of those ln β, or one at the best β."""
        dataset = np.repeat(np.arange(1 if log_betas is None else len(log_betas)), len(spread))
        own_log_beta = np.zeros(len(dataset)) if log_betas is None else log_betas[dataset]
        held_variances = np.exp(-np.fmax(log_ratio, log_alpha - own_log_beta[:, None]))
        starts = np.where(held, held_variances, np.resize(spread, held_variances.shape))
        beta = None if log_betas is None else np.exp(own_log_beta)
        return climb(solver, Climbers(spectrum, solver.arrowhead, beta=beta, held=held), starts, dataset).highest()

    if log_beta is not None:
        return best_at(np.array([log_beta]))
    if np.isnan(log_alpha).all():
        return best_at(None)
    # A held α ties its group's ratio to β, so β is searched for by itself. It cannot be below the no-weights β.
    lowest = np.log(spectrum.count / spectrum.target_ss) - np.log(spectrum.count) - BETA_STEP
    highest = lowest + BETA_REACH
    if not spectrum.interpolates:
        highest = np.log(spectrum.count / spectrum.residual_ss) + 2 * BETA_STEP
    grid = np.arange(lowest, highest, BETA_STEP)
    scanned = best_at(grid)
    if spectrum.interpolates and scanned.log_evidence[-1] > scanned.log_evidence.max() - 1e-8:
        return scanned.take(np.array([-1]))._replace(noiseless=np.array([True]))
    centre = grid[scanned.log_evidence.argmax()]
    polished = minimize_scalar(
        lambda value: -best_at(np.array([value])).log_evidence[0],
        bounds=(centre - BETA_STEP, centre + BETA_STEP),
        options={"xatol": 1e-8},
    )
    return best_at(np.array([polished.x]))
