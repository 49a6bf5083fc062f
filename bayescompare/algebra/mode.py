"""The posterior mode of the log precisions. Unlike the evidence's maximum, it is finite."""

from typing import NamedTuple

import numpy as np

from bayescompare.algebra.quadrature import FOR_INTEGRALS, locate, on_a_line
from bayescompare.algebra.ridge import log_posterior
from bayescompare.algebra.solver import Solver, cancelling_variances, noise_variance
from bayescompare.basics.arrays import Array
from bayescompare.model.priors import Priors


class Mode(NamedTuple):
    """To a fraction of an sd, with rough sds."""

    log_ratio: Array
    log_beta: float
    log_ratio_sd: Array
    log_beta_sd: float
    """Given λ."""

    @property
    def log_alpha(self) -> Array:
        return self.log_ratio + self.log_beta


def find_mode(solver: Solver, priors: Priors) -> Mode:
    return _on_line(solver, priors) if on_a_line(solver) else _by_ascent(solver, priors)


def _on_line(solver: Solver, priors: Priors) -> Mode:
    ridge = locate(solver.spectrum, priors, FOR_INTEGRALS)
    axis, best = ridge.log_ratios[:, 0], int(np.argmax(ridge.height[0, 1:-1])) + 1
    before, top, after = ridge.height[0, best - 1 : best + 2]
    curvature = (2 * top - before - after) / (axis[1] - axis[0]) ** 2
    ratio_sd, beta_sd = max(curvature, 0.25) ** -0.5, float(ridge.curvature[0, best] ** -0.5)
    return Mode(axis[[best]], float(ridge.log_beta[0, best]), np.array([ratio_sd]), beta_sd)


@np.errstate(over="ignore", invalid="ignore")
def _by_ascent(solver: Solver, priors: Priors) -> Mode:
    """From a small and a large noise, since wide data can be explained by either, and from where weights cancel."""
    from scipy.optimize import minimize

    sums, groups = solver.sums, len(solver.sizes)
    ranks = np.array([max(len(found), 1) for found in solver.group_eigenvalues])
    units = np.append(ranks, sums.count) ** -0.5  # roughly each one's sd

    with np.errstate(divide="ignore"):
        least_log_ratios = -np.log(10 * solver.most_variances)

    def loss(scaled: Array) -> tuple[float, Array]:
        log_alpha, log_beta = np.split(scaled * units, [groups])
        log_alpha = np.maximum(log_alpha, log_beta + least_log_ratios)  # a trial step may go wild
        log_ratios = (log_alpha - log_beta)[None]
        height = log_posterior(sums.count, *solver.terms(log_ratios), priors, log_ratios, log_beta)[0]
        found = solver.determined(log_ratios)
        in_alpha = (found.parameters[0] - np.exp(log_alpha) * found.weight_ss[0]) / 2
        in_alpha += priors.alpha.slope_and_curvature(log_alpha)[0]
        in_beta = np.zeros(1)
        if priors.beta is not None:
            in_beta = (found.left_over - np.exp(log_beta) * found.error_ss) / 2
            in_beta += priors.beta.slope_and_curvature(log_beta)[0]
        return -height, -np.append(in_alpha, in_beta) * units

    noises = [sums.count / sums.target_ss] if sums.target_ss else []
    noises += [sums.count / max(sums.residual_ss, 1e-3 * sums.target_ss)] if noises else []
    column_ss = np.array([found.sum() or 1.0 for found in solver.group_eigenvalues])
    by_data = np.log(groups * column_ss / max(sums.target_ss, sums.count if sums.known_noise else 0))
    starts = [np.append(by_data, log_beta) for log_beta in ([0.0] if priors.beta is None else np.log(noises))]
    for variances in cancelling_variances(solver):
        log_beta = -np.log(noise_variance(sums))
        starts.append(np.append(log_beta - np.log(np.maximum(variances, 1 / column_ss)), log_beta))
    ends = []
    for start in starts:
        bounds = np.column_stack([start - 80, start + 80]) / units[:, None]
        ends.append(minimize(loss, start / units, jac=True, method="L-BFGS-B", bounds=bounds, options={"gtol": 1e-3}))
    log_alpha, log_beta = np.split(min(ends, key=lambda end: end.fun).x * units, [groups])

    # A group's information about ln α is half the sum of its directions' squared shares in γ.
    parameters = solver.determined((log_alpha - log_beta)[None]).parameters[0]
    curvature = parameters**2 / (2 * ranks) + priors.alpha.slope_and_curvature(log_alpha)[1]
    beta_sd = 0.0 if priors.beta is None else (sums.count / 2 + priors.beta.slope_and_curvature(log_beta)[1][0]) ** -0.5
    return Mode(log_alpha - log_beta, float(log_beta[0]), np.maximum(curvature, 0.25) ** -0.5, float(beta_sd))
