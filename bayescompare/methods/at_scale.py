"""Log densities at many points, sooner than by one point after another."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from bayescompare.algebra.problem import Problem
from bayescompare.algebra.spectrum import LOG_2PI
from bayescompare.basics.arrays import Array, group_sums
from bayescompare.basics.workers import THREADS
from bayescompare.methods.elbo import LogDensity
from bayescompare.methods.forms import Layout


def gaussian_log_density(problem: Problem, layout: Layout, points: Array) -> Array:
    """That of the variational PyMC model under Gaussian noise, in one matrix product for all the points."""
    priors, sizes = problem.priors, problem.solver.sizes
    weights, log_alpha = points[:, layout.w], points[:, layout.log_alpha]
    log_beta = points[:, layout.log_beta].sum(axis=1)
    of_targets = problem.count * (log_beta - LOG_2PI) - np.exp(log_beta) * problem.solver.error_ss(weights)
    of_weights = np.array(sizes) * (log_alpha - LOG_2PI) - np.exp(log_alpha) * group_sums(weights**2, sizes)
    return (of_targets + of_weights.sum(axis=1)) / 2 + priors.log_density(log_alpha - log_beta[:, None], log_beta)


def on_every_core(log_density: LogDensity) -> LogDensity:
    """The same values, with the points shared among threads."""
    from loky import cpu_count

    threads = THREADS.get() or cpu_count()

    def shared(points: Array) -> tuple[Array, Array]:
        with ThreadPoolExecutor(threads) as pool:
            values, gradients = zip(*pool.map(log_density, np.array_split(points, threads)), strict=True)
        return np.concatenate(values), np.concatenate(gradients)

    return shared
